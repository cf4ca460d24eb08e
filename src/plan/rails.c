/*
 * Puts each port on the rail that it reaches, and each rail in a network. A port that does not
 * reach its network is paired with it all the same, so that the sweep shows the fault.
 */
#include "reach.h"

typedef struct {
    rb_cluster *cluster;
    const rb_reach *reach;
    uint32_t *ports, count;       /* those of one kind of fabric, host by host */
    uint32_t home[RB_MOST_RAILS]; /* by rail: the set that it reaches, or RB_NONE */
    bool *placed;                 /* by port: its rail's home is its set */
} fitting;

/* RB_NONE if it reaches nobody. */
static uint32_t set_of(const fitting *work, uint32_t port)
{
    uint32_t set = work->reach->set[port];
    return work->reach->size[set] > 1 ? set : RB_NONE;
}

/* Where the host that starts at `first` ends in the list. */
static uint32_t host_end(const fitting *work, uint32_t first)
{
    uint32_t end = first;
    while (end < work->count && work->cluster->ports[work->ports[end]].host ==
                                    work->cluster->ports[work->ports[first]].host)
        end++;
    return end;
}

/* The host to go by: the one whose way of cabling has the most ports, then the larger sets. */
static uint32_t find_usual_host(const fitting *work)
{
    rb_lookup ports_by_way = {0};
    uint32_t best = 0;
    uint64_t most = 0;
    for (int counted = 0; counted < 2; counted++) {
        for (uint32_t first = 0, end; first < work->count; first = end) {
            uint64_t way = 0, sizes = 0;
            uint32_t reaching = 0;
            end = host_end(work, first);
            RB_EACH (const uint32_t, port, work->ports + first, end - first) {
                uint32_t set = set_of(work, *port);
                way +=
                    rb_random(&(uint64_t){(uint64_t)work->cluster->ports[*port].rail << 32 | set});
                sizes += work->reach->size[work->reach->set[*port]];
                reaching += set != RB_NONE;
            }
            uint32_t *ports = rb_lookup_slot(&ports_by_way, "%" PRIx64, way);
            if (!counted)
                *ports = (*ports == RB_NONE ? 0 : *ports) + reaching;
            uint64_t score = counted ? (uint64_t)*ports << 32 | sizes : 0;
            best = score > most ? first : best;
            most = RB_MAX(most, score);
        }
    }
    rb_lookup_free(&ports_by_way);
    return best;
}

/* Gives a rail the set that most of its ports reach, if any does. */
static void vote(fitting *work, uint32_t rail)
{
    RB_AUTO uint32_t *votes = rb_alloc(work->cluster->port_count, sizeof *votes);
    uint32_t *home = &work->home[rail];
    RB_EACH (const uint32_t, port, work->ports, work->count) {
        uint32_t set = set_of(work, *port);
        if (work->cluster->ports[*port].rail != rail || set == RB_NONE)
            continue;
        votes[set]++;
        *home = *home == RB_NONE || votes[set] > votes[*home] ? set : *home;
    }
}

/* The host's port on that rail, or RB_NONE. */
static uint32_t port_on(const fitting *work, uint32_t first, uint32_t end, uint32_t rail)
{
    RB_EACH (const uint32_t, port, work->ports + first, end - first)
        if (work->cluster->ports[*port].rail == rail)
            return *port;
    return RB_NONE;
}

/* A stray port changes rails with the one that is in its place, unless that one belongs there. */
static void place_host(fitting *work, uint32_t first, uint32_t end)
{
    rb_port *ports = work->cluster->ports;
    RB_EACH (const uint32_t, port, work->ports + first, end - first)
        work->placed[*port] =
            set_of(work, *port) != RB_NONE && set_of(work, *port) == work->home[ports[*port].rail];
    RB_EACH (const uint32_t, port, work->ports + first, end - first) {
        uint32_t set = set_of(work, *port);
        for (uint32_t rail = 0; set != RB_NONE && !work->placed[*port] && rail < RB_MOST_RAILS;
             rail++) {
            if (work->home[rail] != set)
                continue;
            uint32_t other = port_on(work, first, end, rail);
            if (other != RB_NONE && work->placed[other])
                continue;
            if (other != RB_NONE)
                ports[other].rail = ports[*port].rail;
            ports[*port].rail = rail;
            work->placed[*port] = true;
        }
    }
}

static void place_hosts(fitting *work)
{
    for (uint32_t first = 0; first < work->count; first = host_end(work, first))
        place_host(work, first, host_end(work, first));
}

static void find_homes(fitting *work)
{
    memset(work->home, 0xff, sizeof work->home);
    uint32_t usual = find_usual_host(work), end = host_end(work, usual), rails = 0;
    RB_EACH (const uint32_t, port, work->ports + usual, end - usual) {
        uint32_t rail = work->cluster->ports[*port].rail;
        if ((work->home[rail] = set_of(work, *port)) == RB_NONE)
            vote(work, rail);
    }
    place_hosts(work);
    /* Hosts of a larger build have rails that the usual one lacks. */
    RB_EACH (const uint32_t, port, work->ports, work->count)
        rails = RB_MAX(rails, work->cluster->ports[*port].rail + 1);
    for (uint32_t rail = 0; rail < rails; rail++)
        if (work->home[rail] == RB_NONE)
            vote(work, rail);
    place_hosts(work);
}

/*
 * The only active port of a rail cannot show that it works, and nothing shows that it is dead.
 * Where no network has two, all are paired, unless they are a lone host's, which may rightly be
 * apart.
 */
static void set_networks(const fitting *work, rb_result *result)
{
    rb_cluster *cluster = work->cluster;
    RB_AUTO uint32_t *size = rb_alloc(cluster->port_count + RB_MOST_RAILS, sizeof *size);
    uint32_t largest = RB_NONE, active = 0;
    RB_EACH (const uint32_t, index, work->ports, work->count) {
        rb_port *port = &cluster->ports[*index];
        uint32_t home = work->home[port->rail];
        port->network = home == RB_NONE ? cluster->port_count + port->rail : home;
        size[port->network] += rb_is_probed(port);
        active += rb_is_probed(port);
        largest =
            largest == RB_NONE || size[port->network] > size[largest] ? port->network : largest;
    }
    uint32_t enough = cluster->host_count == 1 && size[largest] == 1 && active >= 3 ? 1 : 2;
    RB_EACH (const uint32_t, index, work->ports, work->count) {
        rb_port *port = &cluster->ports[*index];
        if (size[port->network] >= enough)
            continue;
        if (size[largest] > 1 && cluster->host_count > 1 && rb_is_probed(port))
            rb_note_reach(result, RB_NOTE_UNPAIRED, port->worker,
                          "it reaches nobody, but its rail has no other active port; if it should "
                          "have, check their switch");
        else
            port->network = largest;
    }
}

static void note_apart(const fitting *work, rb_result *result)
{
    uint32_t network[RB_MOST_RAILS], networks = 0; /* by rail */
    memset(network, 0xff, sizeof network);
    RB_EACH (const uint32_t, port, work->ports, work->count)
        if (work->cluster->ports[*port].worker != RB_NONE)
            network[work->cluster->ports[*port].rail] = work->cluster->ports[*port].network;
    RB_AUTO rb_text text = {0};
    rb_text_add(&text, "a probe found rails that cannot reach each other; pairs stay within");
    for (uint32_t first = 0; first < RB_MOST_RAILS; first++) {
        uint32_t own = network[first];
        for (uint32_t rail = first; own != RB_NONE && rail < RB_MOST_RAILS; rail++) {
            if (network[rail] != own)
                continue;
            rb_text_add(&text, "%s%u",
                        rail > first ? "+"
                        : networks++ ? ", rail "
                                     : " rail ",
                        rail);
            network[rail] = RB_NONE;
        }
    }
    rb_text_add(&text, " (%s)", work->reach->failure.text);
    if (networks > 1)
        rb_note_reach(result, RB_NOTE_RAILS_APART, RB_NONE, text.data);
}

/* A host's build, and with `guessed` also how its rails differ from PCI order. */
static rb_label build_of(const fitting *work, uint32_t first, uint32_t end, const uint32_t *guessed)
{
    uint64_t sum = 0;
    RB_EACH (const uint32_t, index, work->ports + first, end - first) {
        const rb_port *port = &work->cluster->ports[*index];
        const rb_adapter_info *adapter = rb_adapter_of(work->cluster, port);
        sum += rb_hash(guessed ? (uint64_t)guessed[*index] << 48 | (uint64_t)port->rail << 32 : 0,
                       rb_label_of("%x %s", adapter->part_id, adapter->board).text);
    }
    return rb_label_of("%s %" PRIx64, guessed ? "way" : "build", sum);
}

/* Names a host whose rails are not in PCI order, unless most hosts of its build have them so. */
static void note_other_slots(const fitting *work, const uint32_t *guessed, rb_result *result)
{
    rb_lookup hosts = {0};
    for (int counted = 0; counted < 2; counted++) {
        for (uint32_t first = 0, end; first < work->count; first = end) {
            end = host_end(work, first);
            uint32_t *built = rb_lookup_slot(&hosts, "%s", build_of(work, first, end, NULL).text);
            uint32_t *cabled =
                rb_lookup_slot(&hosts, "%s", build_of(work, first, end, guessed).text);
            if (!counted) {
                *built = *built == RB_NONE ? 1 : *built + 1;
                *cabled = *cabled == RB_NONE ? 1 : *cabled + 1;
            }
            RB_AUTO rb_text text = {0};
            RB_EACH (const uint32_t, index, work->ports + first, counted ? end - first : 0) {
                const rb_port *port = &work->cluster->ports[*index];
                if (port->rail != guessed[*index] && work->placed[*index] && 2 * *cabled <= *built)
                    rb_text_add(&text,
                                "%s%s port %u is on rail %u, where similar hosts have rail %u",
                                text.length ? "; " : "", port->info.device, port->info.number,
                                port->rail, guessed[*index]);
            }
            if (text.length)
                rb_note_reach(result, RB_NOTE_OTHER_SLOTS,
                              rb_first_endpoint(work->cluster, work->ports[first]), text.data);
        }
    }
    rb_lookup_free(&hosts);
}

bool rb_fit_rails(rb_result *result, const rb_plan *plan, const rb_reach *reach, uint32_t *ports,
                  uint32_t count)
{
    rb_cluster *cluster = &result->cluster;
    RB_AUTO bool *placed = rb_alloc(cluster->port_count, sizeof *placed);
    RB_AUTO uint32_t *guessed = rb_alloc(cluster->port_count, sizeof *guessed);
    fitting work = {cluster, reach, ports, count, .placed = placed};
    RB_EACH (const uint32_t, port, ports, count)
        guessed[*port] = cluster->ports[*port].rail;
    find_homes(&work);
    set_networks(&work, result);
    if (!plan->rails_within)
        note_apart(&work, result);
    note_other_slots(&work, guessed, result);
    RB_EACH (const uint32_t, port, ports, count)
        if (guessed[*port] != cluster->ports[*port].rail)
            return true;
    return false;
}
