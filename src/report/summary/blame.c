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
