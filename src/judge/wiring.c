/* Ties the run's ports to a capture's cables, and to the forwarding tables. */
#include "context.h"

/* Findings name the end that is nearer to the hosts first. */
static void put_lower_ends_first(rb_context *context)
{
    RB_EACH (rb_switch_link, link, context->topology.links, context->topology.link_count)
        if (context->shapes[link->a].tier > context->shapes[link->b].tier)
            *link = (rb_switch_link){link->b, link->a, link->b_port, link->a_port, link->rate};
}

static bool has_slower_links(const rb_context *context)
{
    double fastest = 0;
    RB_EACH (const rb_port, port, context->cluster->ports, context->cluster->driven_count)
        fastest = fmax(fastest, rb_cable_gbit_s(port->info.lanes, port->info.speed));
    RB_EACH (const rb_cable_rate, able, context->able, context->topology.link_count)
        if (able->lanes && rb_cable_gbit_s(able->lanes, able->speed) < fastest)
            return true;
    return false;
}

/* The tables may be as old as the capture or as new as the run, and LIDs can change between. */
static rb_attachment find_end(const rb_context *context, const rb_port *port)
{
    const rb_attachment *cable = rb_cable_of(&context->topology, context->cluster, port);
    if (!cable)
        return (rb_attachment){.switch_index = RB_NONE};
    rb_attachment now = *cable;
    uint32_t legs[RB_MOST_LEGS];
    now.lid = port->info.lid;
    bool reached = context->routes.tables[now.switch_index] &&
                   rb_route(&context->routes, now.switch_index, &now, legs) == 0;
    return reached || !cable->lid ? now : *cable;
}

void rb_find_wiring(rb_context *context)
{
    const rb_input *routes = &context->result->inputs[RB_ROUTES_INPUT];
    rb_error error;
    if (context->topology.hint)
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
        context->ends[i] = find_end(context, &context->cluster->ports[i]);
    context->slower_links = has_slower_links(context);
}
