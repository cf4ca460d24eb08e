/* Ties the run's ports to a capture's cables, and to the forwarding tables. */
#include "context.h"

/* Findings name the end that is nearer to the hosts first. */
static void put_lower_ends_first(rb_context *context)
{
    RB_EACH (rb_switch_link, link, context->topology.links, context->topology.link_count)
        if (context->shapes[link->a].tier > context->shapes[link->b].tier)
            *link = (rb_switch_link){link->b, link->a, link->b_port, link->a_port, link->rate};
}

static const rb_switch_link *find_slower_link(const rb_context *context)
{
    double fastest = 0;
    RB_EACH (const rb_port, port, context->cluster->ports, context->cluster->driven_count)
        fastest = fmax(fastest, rb_cable_gbit_s(port->info.lanes, port->info.speed));
    RB_EACH (const rb_cable_rate, able, context->able, context->topology.link_count)
        if (able->lanes && rb_cable_gbit_s(able->lanes, able->speed) < fastest)
            return &context->topology.links[able - context->able];
    return NULL;
}

void rb_find_wiring(rb_context *context)
{
    const rb_input *routes = &context->result->inputs[RB_ROUTES_INPUT];
    rb_error error;
    const rb_topology *given = &context->result->topology;
    context->topology = *given;
    context->topology.links = rb_alloc(given->link_count, sizeof *given->links);
    for (uint32_t i = 0; i < given->link_count; i++)
        context->topology.links[i] = given->links[i];
    if (given->hint)
        return;
    context->shapes = rb_switch_shapes(&context->topology);
    put_lower_ends_first(context);
    context->able = rb_able_rates(&context->topology);
    /* A later --topology may not fit the routes that a result keeps. A remark then says so. */
    if (!routes->text || !rb_routes_parse(routes->text, routes->origin, &context->topology,
                                          &context->routes, &error))
        return;
    context->ends = rb_alloc(context->cluster->port_count, sizeof *context->ends);
    for (uint32_t i = 0; i < context->cluster->port_count; i++)
        context->ends[i] = rb_routed_end(&context->routes, &context->topology, context->cluster,
                                         &context->cluster->ports[i]);
    context->slower_link = find_slower_link(context);
}
