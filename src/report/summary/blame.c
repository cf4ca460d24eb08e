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
    RB_AUTO uint32_t *healthy = rb_alloc(summary->shown_count, sizeof *healthy);
    rb_summary part = *summary;
    part.shown = healthy;
    part.shown_count = 0;
    for (size_t i = 0; i < summary->shown_count; i++) {
        const rb_cell *cell = rb_shown_cell(summary, i);
        if (!blame[cluster->workers[cell->src].port].failures &&
            !blame[cluster->workers[cell->dst].port].failures)
            healthy[part.shown_count++] = summary->shown[i];
    }
    rb_port_spread *spreads = rb_port_spreads(summary, rb_cell_value);
    RB_AUTO rb_port_spread *own =
        part.shown_count < summary->shown_count ? rb_port_spreads(&part, rb_cell_value) : NULL;
    for (uint32_t i = 0; own && i < cluster->port_count; i++)
        spreads[i] = blame[i].failures ? spreads[i] : own[i];
    rb_blame_free(blame, summary->result);
    return spreads;
}
