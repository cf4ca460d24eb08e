/* Tells a port that is down because it is broken from one that was never cabled. */
#include "hosts.h"

/* How many hosts have a port in some place, and on how many it works. */
typedef struct {
    rb_lookup present, live;
    rb_lookup most_live; /* on any host with so many ports of a model */
    rb_lookup spare;     /* such hosts have a place that is down on most of them */
} places;

/* Without a GID, a RoCE port has no network interface that could carry anything. */
static bool is_live(const rb_seen_port *port)
{
    return rb_has_link(&port->info) && (port->info.fabric != RB_ROCE || *port->info.gid);
}

static rb_label by_address(const rb_seen_port *port)
{
    return rb_label_of("%u at %s %u", port->model,
                       *port->info.pci ? port->info.pci : port->info.device, port->info.number);
}

/* For a host whose slots or names are its own: "the second of four". */
static rb_label by_order(const rb_seen_host *host, const rb_seen_port *own)
{
    uint32_t before = 0, all = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
        all += port->model == own->model && !port->exclusion;
        before += port->model == own->model && !port->exclusion && port < own;
    }
    return rb_label_of("%u is %u of %u", own->model, before, all);
}

static void count_in(rb_lookup *table, rb_label key, bool counts)
{
    uint32_t *slot = rb_lookup_slot(table, "%s", key.text);
    *slot = (*slot == RB_NONE ? 0 : *slot) + counts;
}

/* Of the other hosts with such a port, the share on which it works; NAN if there are none. */
static double live_share(const places *all, const rb_seen_host *host, const rb_seen_port *port)
{
    rb_label key = by_address(port);
    if (rb_lookup_get(&all->present, "%s", key.text) == 1)
        key = by_order(host, port);
    uint32_t others = rb_lookup_get(&all->present, "%s", key.text) - 1;
    return others ? (double)(rb_lookup_get(&all->live, "%s", key.text) - is_live(port)) / others
                  : NAN;
}

/* Whether -d names this device, none of its ports is active, and this is the first of them. */
static bool is_named_but_down(const rb_seen_host *host, const rb_seen_port *own)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->chosen && !strcmp(port->info.device, own->info.device) &&
            ((port->info.active && port != own) || port < own))
            return false;
    return own->named;
}

bool rb_is_on_a_working_adapter(const rb_seen_host *host, const rb_seen_port *own)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->adapter.id && port->adapter.id == own->adapter.id && port->info.active)
            return true;
    return false;
}

/* A cable may be in another port of the same adapter than on the other hosts. */
static bool is_cabled_beside(const places *all, const rb_seen_host *host, const rb_seen_port *own)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->adapter.id && port->adapter.id == own->adapter.id && rb_is_candidate(port) &&
            is_live(port) && live_share(all, host, port) == 0)
            return true;
    return false;
}

static rb_label by_count(const rb_seen_host *host, const rb_seen_port *own, uint32_t *live)
{
    uint32_t all = 0;
    *live = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
        all += port->model == own->model && !port->exclusion;
        *live += port->model == own->model && !port->exclusion && is_live(port);
    }
    return rb_label_of("%u has %u", own->model, all);
}

static void find_usual_spares(const rb_seen *seen, places *all)
{
    RB_EACH_SEEN (seen, host, port) {
        uint32_t live;
        rb_label place = by_order(host, port);
        if (!port->exclusion && 2 * rb_lookup_get(&all->live, "%s", place.text) <
                                    rb_lookup_get(&all->present, "%s", place.text))
            *rb_lookup_slot(&all->spare, "%s", by_count(host, port, &live).text) = 0;
    }
}

/*
 * Where most hosts have a spare port, one with as many working ports as any has it in another slot.
 */
static bool is_as_full_as_any(const places *all, const rb_seen_host *host, const rb_seen_port *port)
{
    uint32_t live;
    rb_label like = by_count(host, port, &live);
    return live && rb_lookup_get(&all->spare, "%s", like.text) != RB_NONE &&
           rb_lookup_get(&all->most_live, "%s", like.text) == live;
}

void rb_find_ports_in_use(rb_seen *seen)
{
    places all = {0};
    RB_EACH_SEEN (seen, host, port) {
        const rb_label keys[] = {by_address(port), by_order(host, port)};
        for (size_t i = 0; !port->exclusion && i < RB_COUNT(keys); i++) {
            count_in(&all.present, keys[i], true);
            count_in(&all.live, keys[i], is_live(port));
        }
        uint32_t live,
            *most = rb_lookup_slot(&all.most_live, "%s", by_count(host, port, &live).text);
        *most = *most == RB_NONE ? live : RB_MAX(*most, live);
        port->in_use = is_live(port) || *port->info.open_error || is_named_but_down(host, port);
    }
    find_usual_spares(seen, &all);
    RB_EACH_SEEN (seen, host, port)
        if (!port->in_use && !port->exclusion)
            port->in_use = seen->request.own_host ? rb_is_missed_on_own_host(host, port)
                                                  : live_share(&all, host, port) >= 0.5 &&
                                                        !is_cabled_beside(&all, host, port) &&
                                                        !is_as_full_as_any(&all, host, port);
    rb_lookup_free(&all.present);
    rb_lookup_free(&all.live);
    rb_lookup_free(&all.most_live);
    rb_lookup_free(&all.spare);
}
