/* Turns what the probes reached into the networks within which ports are paired. */
#include "reach.h"

/* An outsider that reaches the fabric under test is part of it. */
static bool *find_outsiders(const rb_cluster *cluster, const rb_reach *reach)
{
    RB_AUTO bool *inside = rb_alloc(cluster->port_count, sizeof *inside); /* by set */
    bool *outside = rb_alloc(cluster->port_count, sizeof *outside);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        inside[reach->set[i]] |= !cluster->hosts[cluster->ports[i].host].outsider;
    RB_AUTO bool *joined = rb_alloc(cluster->host_count, sizeof *joined);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        joined[cluster->ports[i].host] |= inside[reach->set[i]];
    for (uint32_t i = 0; i < cluster->port_count; i++)
        outside[i] = !joined[cluster->ports[i].host];
    return outside;
}

/* From 0, in the order of the ports. Returns how many there are. */
static uint32_t number_networks(rb_cluster *cluster)
{
    rb_lookup numbers = {0};
    uint32_t count = 0;
    RB_EACH (rb_port, port, cluster->ports, cluster->port_count) {
        uint32_t *number = rb_lookup_slot(&numbers, "%d %u", port->info.fabric, port->network);
        port->network = *number = *number == RB_NONE ? count++ : *number;
    }
    rb_lookup_free(&numbers);
    return count;
}

bool rb_find_networks(rb_result *result, const rb_plan *plan, const rb_reach *reach)
{
    rb_cluster *cluster = &result->cluster;
    RB_AUTO bool *outside = find_outsiders(cluster, reach);
    RB_AUTO uint64_t *by_host = rb_alloc(cluster->port_count, sizeof *by_host);
    RB_AUTO uint32_t *ports = rb_alloc(cluster->port_count, sizeof *ports);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        rb_port *port = &cluster->ports[i];
        by_host[i] = (uint64_t)port->host << 32 | i;
        if (!outside[i])
            continue;
        port->network = RB_NONE;
        if (port->worker != RB_NONE)
            rb_note_reach(result, RB_NOTE_UNPAIRED, port->worker,
                          "its host has no port that reaches the fabric under test");
    }
    qsort(by_host, cluster->port_count, sizeof *by_host, rb_by_value);
    bool moved = false;
    for (rb_fabric fabric = RB_INFINIBAND; fabric <= RB_IWARP; fabric++) {
        uint32_t count = 0;
        RB_EACH (const uint64_t, item, by_host, cluster->port_count)
            if (cluster->ports[(uint32_t)*item].info.fabric == fabric && !outside[(uint32_t)*item])
                ports[count++] = (uint32_t)*item;
        if (count && !rb_fit_cables(result, reach, ports, count))
            moved |= rb_fit_rails(result, plan, reach, ports, count);
    }
    return number_networks(cluster) > 1 || moved;
}
