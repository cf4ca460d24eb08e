/* Chooses pairs by their routes, to test a suspect cable. */
#include "cover.h"
#include "paths.h"

/* Which of the candidates a pair would test, as bits; 0 if something else may spoil its reading. */
static uint32_t tested_by(const rb_matrix *matrix, const rb_cover *cover,
                          const rb_cable_suspect *suspect, const rb_edge *edge)
{
    const rb_candidates *candidates = &suspect->candidates;
    rb_path path;
    uint32_t bits = 0;
    if (!rb_edge_path(matrix, edge, &path))
        return 0;
    RB_EACH (const uint32_t, leg, path.legs, path.count)
        for (uint32_t i = 0; i < candidates->count; i++)
            bits |= (uint32_t)(*leg / 2 == candidates->links[i] && !matrix->carried[*leg]) << i;
    return bits && !rb_crosses_another(matrix, cover, suspect, edge) ? bits : 0;
}

/* The edge that the matrix has for a flow, or NULL. */
static const rb_edge *find_edge(const rb_matrix *matrix, uint32_t from, uint32_t to)
{
    const rb_edge *first = matrix->edges, *end = first + matrix->own_edges;
    while (first < end) {
        const rb_edge *middle = first + (end - first) / 2;
        first = middle->from < from ? middle + 1 : first;
        end = middle->from < from ? end : middle;
    }
    for (; first < matrix->edges + matrix->own_edges && first->from == from; first++)
        if (first->to == to)
            return first;
    return NULL;
}

static bool is_explained(const rb_context *context, const rb_causes *causes, const rb_edge *edge,
                         const rb_cable_suspect *suspect)
{
    RB_EACH (const rb_cause, cause, causes->items, causes->count)
        if ((cause->at.place != suspect->at.place || cause->at.a != suspect->at.a) &&
            cause->at.place <= RB_AT_CABLE && rb_passes(context, edge, &cause->at, RB_NO_DIRECTION))
            return true;
    return false;
}

/* By group: a port that is known to work, as its worker; or RB_NONE. */
static uint32_t *find_senders(const rb_matrix *matrix)
{
    const rb_context *context = matrix->context;
    uint32_t *senders = rb_alloc(context->group_count + 1, sizeof *senders);
    memset(senders, 0xff, (context->group_count + 1) * sizeof *senders);
    for (uint32_t port = 0; port < context->cluster->driven_count; port++)
        if (matrix->carried[2 * (size_t)(context->topology.link_count + port)] > 0)
            senders[context->group[port]] = context->cluster->ports[port].worker;
    return senders;
}

void rb_plan_crossings(const rb_matrix *matrix, const rb_cover *cover,
                       const rb_cable_suspect *suspect, const rb_causes *causes, size_t bad_count,
                       rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    const rb_cluster *cluster = context->cluster;
    uint32_t all = (1U << suspect->candidates.count) - 1;
    if (suspect->candidates.count < 2 && (!all || bad_count >= RB_WIDE_RETESTS))
        return;
    RB_AUTO uint32_t *senders = find_senders(matrix); /* a switch's ports all take the same way */
    RB_AUTO bool *asked = rb_alloc(all + 1, sizeof *asked);
    RB_EACH (const uint32_t, from, senders, context->group_count) {
        RB_EACH (const rb_port, port, cluster->ports,
                 *from == RB_NONE ? 0 : cluster->driven_count) {
            rb_edge flow = {*from, .to = port->worker};
            uint32_t bits = tested_by(matrix, cover, suspect, &flow);
            if (!bits || (bits == all ? bad_count >= RB_WIDE_RETESTS : asked[bits]) ||
                port->network != rb_port_of(cluster, *from)->network ||
                rb_on_one_host(cluster, *from, flow.to) ||
                is_explained(context, causes, &flow, suspect))
                continue;
            const rb_edge *known = find_edge(matrix, flow.from, flow.to);
            if (!known && matrix->step->kind != RB_BANDWIDTH)
                known = find_edge(matrix, flow.to, flow.from);
            if (known && (bits == all || known->alone))
                continue;
            asked[bits] = true;
            bad_count += bits == all;
            *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){flow.from, flow.to};
        }
    }
}
