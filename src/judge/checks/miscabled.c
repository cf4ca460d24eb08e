/* Ports that are cabled to another rail's leaf, on a fabric that has leaves for each rail. */
#include "../check.h"

typedef struct {
    uint32_t rail; /* that of most of its ports; RB_NONE if they are mixed */
    uint32_t on_rail, ports;
} leaf;

/* A host of another build, such as a storage server, may be plugged in anywhere. */
static bool counts(const rb_context *context, uint32_t port)
{
    const rb_port *own = &context->cluster->ports[port];
    return context->group[port] < context->group_count && own->info.active &&
           !context->build[own->host] &&
           context->cluster->hosts[own->host].port_count == context->usual_port_count;
}

static leaf study_leaf(const rb_context *context, uint32_t group)
{
    uint32_t on_rail[RB_MOST_RAILS] = {0};
    leaf found = {0};
    for (uint32_t i = 0; i < context->cluster->port_count; i++) {
        if (context->group[i] != group || !counts(context, i))
            continue;
        uint32_t rail = context->cluster->ports[i].rail % RB_MOST_RAILS;
        found.ports++;
        found.rail = ++on_rail[rail] > found.on_rail ? rail : found.rail;
        found.on_rail = on_rail[found.rail];
    }
    if (found.on_rail < 2 || found.on_rail <= RB_RAIL_LEAF_SHARE * found.ports)
        found.rail = RB_NONE;
    return found;
}

/* Most ports are on a leaf of their own rail, and so it is for several rails. */
static bool has_rail_leaves(const leaf *leaves, uint32_t count)
{
    uint32_t all = 0, at_home = 0, first = RB_NONE;
    bool several = false;
    RB_EACH (const leaf, own, leaves, count) {
        all += own->ports;
        if (own->rail == RB_NONE)
            continue;
        at_home += own->on_rail;
        several |= first != RB_NONE && first != own->rail;
        first = own->rail;
    }
    return several && at_home > RB_RAIL_LEAF_SHARE * all;
}

static const char *device_of_rail(const rb_context *context, uint32_t group, uint32_t rail)
{
    uint32_t port = 0;
    while (context->group[port] != group ||
           context->cluster->ports[port].rail % RB_MOST_RAILS != rail)
        port++;
    return context->cluster->ports[port].info.device;
}

static void find_stray_ports(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context->unhinted ? work->context->unhinted : work->context;
    if (context->usual_port_count < 2 || (context->inferred && context->software))
        return;
    RB_AUTO leaf *leaves = rb_alloc(context->group_count, sizeof *leaves);
    for (uint32_t group = 0; group < context->group_count; group++)
        leaves[group] = study_leaf(context, group);
    if (!has_rail_leaves(leaves, context->group_count))
        return;
    for (uint32_t i = 0; i < context->cluster->port_count; i++) {
        const leaf *own = counts(context, i) ? &leaves[context->group[i]] : NULL;
        uint32_t rail = context->cluster->ports[i].rail;
        if (!own || own->rail == RB_NONE || own->rail == rail)
            continue;
        rb_label found = rb_label_of("rail %u (%s)", own->rail,
                                     device_of_rail(context, context->group[i], own->rail));
        rb_label usual = rb_label_of("rail %u", rail);
        rb_evidence evidence = rb_evidence_of(check);
        evidence.found = found.text;
        evidence.usual = usual.text;
        evidence.figure = context->inferred ? "its latencies" : "the topology";
        evidence.count = own->on_rail;
        evidence.total = own->ports;
        rb_add_finding(work, (rb_suspect){RB_AT_PORT, .a = i}, false, evidence);
    }
}

const rb_check_code rb_miscabled_check = {.find = find_stray_ports};
