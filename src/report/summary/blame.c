/* Sorts findings by the port that they blame. */
#include "summary.h"

bool rb_blames_ports(const rb_finding *finding)
{
    return (finding->scope == RB_SCOPE_PORT || finding->scope == RB_SCOPE_HOST) &&
           finding->port_count;
}

rb_blame *rb_blame_ports(const rb_result *result, const rb_judgement *judgement)
{
    rb_blame *ports = rb_alloc(result->cluster.port_count, sizeof *ports);
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        for (uint32_t j = 0; rb_blames_ports(finding) && j < finding->port_count; j++) {
            rb_blame *port = &ports[finding->ports[j]];
            port->findings = rb_grow(port->findings, port->count, sizeof(const rb_finding *));
            port->findings[port->count++] = finding;
            port->failures += finding->fails;
        }
    }
    return ports;
}

void rb_blame_free(rb_blame *ports, const rb_result *result)
{
    for (uint32_t i = 0; i < result->cluster.port_count; i++)
        free(ports[i].findings);
    free(ports);
}

rb_port_spread *rb_own_spreads(const rb_summary *summary, const rb_judgement *judgement)
{
    const rb_cluster *cluster = &summary->result->cluster;
    rb_blame *blame = rb_blame_ports(summary->result, judgement);
    RB_AUTO bool *fails = rb_alloc(cluster->port_count, sizeof *fails);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        fails[i] = blame[i].failures;
    rb_blame_free(blame, summary->result);
    return rb_port_spreads(summary, rb_cell_value, fails);
}

bool *rb_tested_ports(const rb_result *result)
{
    const rb_cluster *cluster = &result->cluster;
    bool *tested = rb_alloc(cluster->port_count, sizeof *tested);
    uint32_t left = cluster->driven_count;
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
            const uint32_t ends[] = {cell->src, cell->dst};
            RB_EACH (const uint32_t, end, ends, cell->status == RB_OK ? RB_COUNT(ends) : 0) {
                left -= !tested[cluster->workers[*end].port];
                tested[cluster->workers[*end].port] = true;
            }
            if (!left)
                return tested;
        }
    }
    return tested;
}
