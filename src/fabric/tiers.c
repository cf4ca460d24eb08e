/* What a capture shows of its switches: their tiers, and what their cables should run at. */
#include "rdmabench/fabric.h"

enum {
    USUAL_LANES = 4,       /* twelve need a cable of another kind */
    LINKS_A_STRAY_HOST = 8 /* a spine may have a management host, or an aggregation node */
};

rb_switch_shape *rb_switch_shapes(const rb_topology *topology)
{
    rb_switch_shape *shapes = rb_alloc(topology->switch_count, sizeof *shapes);
    RB_EACH (const rb_attachment, cable, topology->attachments, topology->attachment_count)
        shapes[cable->switch_index].hosts++;
    RB_EACH (const rb_switch_link, link, topology->links, topology->link_count) {
        shapes[link->a].links++;
        shapes[link->b].links++;
    }
    RB_EACH (rb_switch_shape, shape, shapes, topology->switch_count)
        shape->tier =
            shape->hosts && shape->hosts * LINKS_A_STRAY_HOST >= shape->links ? 0 : RB_TOP_TIER;
    for (uint32_t tier = 1; tier < RB_TOP_TIER; tier++) {
        RB_EACH (const rb_switch_link, link, topology->links, topology->link_count) {
            uint32_t *a = &shapes[link->a].tier, *b = &shapes[link->b].tier;
            if (RB_MIN(*a, *b) == tier - 1 && RB_MAX(*a, *b) > tier)
                *(*a > *b ? a : b) = tier;
        }
    }
    return shapes;
}

static void raise_to(rb_cable_rate *best, const rb_cable_rate *rate)
{
    best->lanes = RB_MAX(best->lanes, RB_MIN(rate->lanes, (uint32_t)USUAL_LANES));
    if (rb_cable_gbit_s(1, rate->speed) > rb_cable_gbit_s(1, best->speed))
        memcpy(best->speed, rate->speed, sizeof best->speed);
}

rb_cable_rate *rb_able_rates(const rb_topology *topology)
{
    RB_AUTO rb_cable_rate *best = rb_alloc(topology->switch_count, sizeof *best);
    RB_EACH (const rb_attachment, cable, topology->attachments, topology->attachment_count)
        raise_to(&best[cable->switch_index], &cable->rate);
    RB_EACH (const rb_switch_link, link, topology->links, topology->link_count) {
        raise_to(&best[link->a], &link->rate);
        raise_to(&best[link->b], &link->rate);
    }
    rb_cable_rate *able = rb_alloc(topology->link_count, sizeof *able);
    for (uint32_t i = 0; i < topology->link_count; i++) {
        const rb_switch_link *link = &topology->links[i];
        const rb_cable_rate *a = &best[link->a], *b = &best[link->b];
        if (!link->rate.lanes)
            continue;
        able[i] = rb_cable_gbit_s(1, a->speed) < rb_cable_gbit_s(1, b->speed) ? *a : *b;
        able[i].lanes = RB_MAX(RB_MIN(a->lanes, b->lanes), link->rate.lanes);
        if (rb_is_narrow_cable(able[i].lanes, able[i].speed))
            able[i].lanes = USUAL_LANES;
    }
    return able;
}
