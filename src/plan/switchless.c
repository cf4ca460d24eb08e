/* Recognises hosts that are cabled to each other, and makes a network of each cable. */
#include "reach.h"

typedef struct {
    const rb_cluster *cluster;
    rb_pair *cables;
    uint32_t count;
    uint32_t loose; /* ports that reach nobody */
} cabling;

static const rb_port *end_of(const cabling *found, uint32_t end)
{
    return &found->cluster
                ->ports[end % 2 ? found->cables[end / 2].dst : found->cables[end / 2].src];
}

static uint32_t count_neighbours(const cabling *found, uint32_t host)
{
    RB_AUTO bool *met = rb_alloc(found->cluster->host_count, sizeof *met);
    uint32_t count = 0;
    for (uint32_t end = 0; end < 2 * found->count; end++) {
        uint32_t other = end_of(found, end ^ 1)->host;
        if (end_of(found, end)->host == host && !met[other])
            count += met[other] = true;
    }
    return count;
}

/*
 * Rails too have sets of two, where their other ports are dead; but each has one, of its own ports.
 */
static bool could_be_rails(const cabling *found)
{
    bool taken[RB_MOST_RAILS] = {0};
    for (uint32_t end = 0; end < 2 * found->count; end += 2) {
        uint32_t rail = end_of(found, end)->rail;
        if (taken[rail] || end_of(found, end + 1)->rail != rail)
            return false;
        taken[rail] = true;
    }
    return true;
}

static bool joins_all_hosts(const rb_cluster *cluster, const rb_reach *reach, const uint32_t *ports,
                            uint32_t count)
{
    RB_AUTO bool *host_met = rb_alloc(cluster->host_count, sizeof *host_met);
    RB_AUTO bool *set_met = rb_alloc(cluster->port_count, sizeof *set_met);
    host_met[cluster->ports[*ports].host] = true;
    for (uint32_t before = RB_NONE, met = 0; met != before;) {
        before = met;
        met = 0;
        RB_EACH (const uint32_t, port, ports, count) {
            bool *host = &host_met[cluster->ports[*port].host], *set = &set_met[reach->set[*port]];
            met += *host = *set = *host || *set;
        }
        if (met == count)
            return true;
    }
    return false;
}

static void note_cabling(const cabling *found, const char *shape, rb_result *result)
{
    RB_AUTO rb_text text = {0};
    rb_listing list = {0};
    RB_EACH (const rb_pair, cable, found->cables, found->count)
        rb_listing_add(&list,
                       rb_label_of("%s to %s", rb_port_label(found->cluster, cable->src).text,
                                   rb_port_label(found->cluster, cable->dst).text)
                           .text);
    rb_text_add(
        &text,
        "the hosts are cabled to each other with no switch%s, so pairs stay on a cable:  ", shape);
    rb_listing_end(&list, &text);
    if (found->loose)
        rb_text_add(&text, "; the ports that reach nobody were paired with each other");
    rb_note_reach(result, RB_NOTE_RAILS_APART, RB_NONE, text.data);
}

bool rb_fit_cables(rb_result *result, const rb_reach *reach, const uint32_t *ports, uint32_t count)
{
    rb_cluster *cluster = &result->cluster;
    RB_AUTO rb_pair *cables = rb_alloc(count, sizeof *cables);
    RB_AUTO bool *listed = rb_alloc(cluster->port_count, sizeof *listed); /* by set */
    cabling found = {cluster, .cables = cables};
    RB_EACH (const uint32_t, port, ports, count) {
        uint32_t set = reach->set[*port];
        found.loose += reach->size[set] == 1 && cluster->ports[*port].worker != RB_NONE;
        /* Each end of a cable may be two devices, as on a DGX Spark. */
        if (reach->hosts[set] != 2 || listed[set] ||
            cluster->ports[set].host == cluster->ports[*port].host)
            continue;
        cables[found.count++] = (rb_pair){set, *port};
        listed[set] = true;
    }
    uint32_t fewest = RB_NONE, most = 0;
    for (uint32_t host = 0; found.count && host < cluster->host_count; host++) {
        uint32_t neighbours = count_neighbours(&found, host);
        fewest = RB_MIN(fewest, neighbours);
        most = RB_MAX(most, neighbours);
    }
    /* Parts that nothing joins are a broken fabric, unless loose ports will show the break. */
    if (most < 2 || could_be_rails(&found) ||
        (!found.loose && !joins_all_hosts(cluster, reach, ports, count)))
        return false;
    RB_EACH (const uint32_t, port, ports, count) {
        uint32_t set = reach->set[*port];
        cluster->ports[*port].network = reach->size[set] > 1 ? set : cluster->port_count;
    }
    cluster->switchless = true;
    note_cabling(&found,
                 fewest == 2 && most == 2            ? ", in a ring"
                 : fewest + 1 == cluster->host_count ? ", in a full mesh"
                                                     : "",
                 result);
    return true;
}
