/* Lists the cables that a finding may mean. */
#include "check.h"

static rb_cable_end end_of(const rb_topology *topology, uint32_t index, uint32_t port)
{
    const rb_switch *own = &topology->switches[index];
    return (rb_cable_end){rb_strdup(own->name), own->guid, own->lid, port};
}

static void add_cable(const rb_context *context, rb_finding *finding, uint32_t index)
{
    const rb_switch_link *link = &context->topology.links[index];
    *RB_APPEND(finding->cables, finding->cable_count) =
        (rb_cable){{end_of(&context->topology, link->a, link->a_port),
                    end_of(&context->topology, link->b, link->b_port)}};
}

/* Whether the groups that are nearer to `near` than to `far` are just those of the cut. */
static bool parts(const rb_context *context, const rb_cut *cut, uint32_t near, uint32_t far)
{
    for (uint32_t group = 0; group < context->group_count; group++)
        if (cut->inside[group] !=
            (rb_switch_hops(context, group, near) < rb_switch_hops(context, group, far)))
            return false;
    return true;
}

static bool may_be_meant(const rb_context *context, const rb_cause *cause,
                         const rb_switch_link *link)
{
    rb_suspect at = cause->at;
    switch (at.place) {
    case RB_AT_PAIR:
        return cause->off_route &&
               rb_link_is_between(context, link, context->group[at.a], context->group[at.b]);
    case RB_AT_BLOCK:
        return rb_link_is_between(context, link, at.a, at.b);
    case RB_AT_CABLES:
        return link->a == at.a || link->b == at.a;
    case RB_AT_CUT:
        return parts(context, &context->cuts[at.a], link->a, link->b) ||
               parts(context, &context->cuts[at.a], link->b, link->a);
    default:
        return false;
    }
}

void rb_add_cables(const rb_context *context, const rb_cause *cause, rb_finding *finding)
{
    RB_EACH (const uint32_t, link, cause->candidates.links, cause->candidates.count)
        add_cable(context, finding, *link);
    if (cause->candidates.count || context->inferred || context->topology.hint)
        return;
    for (uint32_t i = 0; i < context->topology.link_count; i++)
        if (may_be_meant(context, cause, &context->topology.links[i]))
            add_cable(context, finding, i);
}
