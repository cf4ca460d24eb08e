/* The totals of all-to-all: each port's, and the fabric's against what its cables allow. */
#include "summary.h"

typedef struct {
    double ports, with_near_peers; /* the sum of its ports' rates, and of those with a peer on it */
    double uplinks;
} leaf_rates;

/* The payload rate of each switch's cables to others. Zero stays where the file has no rates. */
static void add_uplinks(const rb_topology *topology, double payload_share, leaf_rates *leaves)
{
    RB_EACH (const rb_switch_link, link, topology->links, topology->link_count) {
        double gbit_s = payload_share * rb_cable_gbit_s(link->rate.lanes, link->rate.speed);
        leaves[link->a].uplinks += gbit_s > 0 ? gbit_s : INFINITY;
        leaves[link->b].uplinks += gbit_s > 0 ? gbit_s : INFINITY;
    }
}

/* A leaf's ports can fill each other, and beyond that only its uplinks. Higher tiers are not
 * counted. */
static void find_bounds(const rb_result *result, const rb_topology *topology,
                        const uint32_t *leaf_of, const bool *has_near_peer, rb_fan *fan)
{
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO leaf_rates *leaves = rb_alloc(topology->switch_count + 1, sizeof *leaves);
    const rb_port_info *some = &cluster->ports->info;
    add_uplinks(topology, rb_link_payload_gbit_s(some, some->mtu) / some->link_gbit_s, leaves);
    leaves[topology->switch_count].uplinks = INFINITY;
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_port *port = &cluster->ports[i];
        double gbit_s =
            port->info.active ? rb_expected_gbit_s(cluster, port, port->info.mtu, true) : 0;
        leaves[leaf_of[i]].ports += gbit_s;
        leaves[leaf_of[i]].with_near_peers += has_near_peer[i] ? gbit_s : 0;
    }
    RB_EACH (const leaf_rates, leaf, leaves, topology->switch_count + 1) {
        fan->allowed_gbit_s += RB_MIN(leaf->with_near_peers + leaf->uplinks, leaf->ports);
        fan->uplinks_gbit_s += leaf->ports > 0 ? leaf->uplinks : 0;
    }
}

static void add_flows(const rb_summary *summary, const uint32_t *leaf_of, bool *has_near_peer,
                      rb_fan *fan)
{
    const rb_result *result = summary->result;
    double squares = 0, flows = 0, rounds = 0;
    RB_EACH (const rb_round, round, result->rounds, result->round_count)
        rounds += &result->steps[round->step] == summary->step && round->phase == RB_SWEEP &&
                  round->concurrent_pairs;
    RB_EACH_CELL (cell, summary->step, RB_MEMBER(gbit_s)) {
        uint32_t from = result->cluster.workers[cell->src].port,
                 to = result->cluster.workers[cell->dst].port;
        if (result->rounds[cell->round].phase != RB_SWEEP || !(rounds > 0))
            continue;
        double gbit_s = fmax(rb_cell_value(summary->step, cell), 0) / rounds;
        fan->ports[from].sent += gbit_s;
        fan->ports[to].received += gbit_s;
        fan->total_gbit_s += gbit_s;
        fan->crossing_gbit_s += leaf_of[from] == leaf_of[to] ? 0 : gbit_s;
        has_near_peer[from] |= leaf_of[from] == leaf_of[to];
        squares += gbit_s * gbit_s;
        flows++;
    }
    fan->fairness = rb_fairness(fan->total_gbit_s, squares, flows);
}

bool rb_find_fan(const rb_summary *summary, rb_fan *fan)
{
    const rb_result *result = summary->result;
    const rb_cluster *cluster = &result->cluster;
    const rb_topology *topology = &result->topology;
    if (!rb_patterns[result->pattern].fans || summary->step->kind != RB_BANDWIDTH ||
        !summary->step->cell_count)
        return false;
    RB_AUTO uint32_t *leaf_of = rb_alloc(cluster->port_count, sizeof *leaf_of);
    RB_AUTO bool *has_near_peer = rb_alloc(cluster->port_count, sizeof *has_near_peer);
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_attachment *cable = rb_cable_of(topology, cluster, &cluster->ports[i]);
        leaf_of[i] = cable ? cable->switch_index : topology->switch_count;
    }
    *fan = (rb_fan){.ports = rb_alloc(cluster->port_count, sizeof *fan->ports)};
    add_flows(summary, leaf_of, has_near_peer, fan);
    find_bounds(result, topology, leaf_of, has_near_peer, fan);
    fan->crossing_gbit_s = topology->link_count ? fan->crossing_gbit_s : NAN;
    fan->uplinks_gbit_s =
        isfinite(fan->uplinks_gbit_s) && topology->link_count ? fan->uplinks_gbit_s : NAN;
    return true;
}
