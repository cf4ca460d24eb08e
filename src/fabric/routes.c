/* Finds routing loops. */
#include "rdmabench/fabric.h"

static uint32_t next_switch(const rb_routes *routes, uint32_t at, uint32_t lid)
{
    const rb_route_table *table = routes->tables[at];
    return table && lid < table->lid_count ? table->exits[table->ports[lid]].next : RB_NONE;
}

static bool refuse_loop(const rb_routes *routes, const rb_topology *topology,
                        const rb_attachment *to, uint32_t first, rb_error *error)
{
    RB_AUTO rb_text names = {0};
    uint32_t at = first;
    do {
        rb_text_add(&names, "%s port %u to ", topology->switches[at].name,
                    routes->tables[at]->ports[to->lid]);
        at = next_switch(routes, at, to->lid);
    } while (at != first);
    return rb_fail(error,
                   "the route to LID %u%s%s is a loop: %.450s%s. Dump the tables again once the "
                   "subnet manager has settled; if it stays, read that manager's log",
                   to->lid, *to->host ? " on " : "", to->host, names.data,
                   topology->switches[first].name);
}

bool rb_routes_check(const rb_routes *routes, const rb_topology *topology, rb_error *error)
{
    RB_AUTO uint64_t *walk_of = rb_alloc(routes->switch_count, sizeof *walk_of); /* the last */
    RB_AUTO bool *checked = rb_alloc(UINT16_MAX + 1, sizeof *checked);           /* by LID */
    RB_AUTO uint32_t *starts = NULL;
    uint32_t count = 0;
    uint64_t walk = 0;
    for (uint32_t i = 0; i < routes->switch_count; i++)
        if (routes->tables[i])
            *RB_APPEND(starts, count) = i;
    RB_EACH (const rb_attachment, to, topology->attachments, topology->attachment_count) {
        uint64_t before = walk; /* the walks of other LIDs */
        RB_EACH (const uint32_t, start, starts, checked[to->lid] ? 0 : count) {
            uint32_t at = *start;
            for (walk++; at != RB_NONE && walk_of[at] <= before;
                 at = next_switch(routes, at, to->lid))
                walk_of[at] = walk;
            if (at != RB_NONE && walk_of[at] == walk)
                return refuse_loop(routes, topology, to, at, error);
        }
        checked[to->lid] = true;
    }
    return true;
}

/* The tables may be as old as the capture or as new as the run, and LIDs can change between. */
rb_attachment rb_routed_end(const rb_routes *routes, const rb_topology *topology,
                            const rb_cluster *cluster, const rb_port *port)
{
    const rb_attachment *cable = rb_cable_of(topology, cluster, port);
    if (!cable)
        return (rb_attachment){.switch_index = RB_NONE};
    rb_attachment now = *cable;
    uint32_t legs[RB_MOST_LEGS];
    now.lid = port->info.lid;
    bool reached =
        routes->tables[now.switch_index] && rb_route(routes, now.switch_index, &now, legs) == 0;
    return reached || !cable->lid ? now : *cable;
}
