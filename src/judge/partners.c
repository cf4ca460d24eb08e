/* New partners for a suspect to which a sparse pattern has given too few. */
#include "suspects.h"

typedef struct {
    bool good, met;
} partner;

/* A load phase has few pairs, and all of its good ones may lie beyond a dead link. */
static void take_known_partners(const rb_result *result, uint32_t own, partner *others)
{
    for (uint32_t i = 0; i < result->cluster.worker_count; i++)
        others[i].good = false;
    RB_EACH_CELL (cell, result->steps, RB_NO_FIGURES)
        if (cell->status == RB_OK && (cell->src == own || cell->dst == own))
            others[cell->src + cell->dst - own].good = true;
}

/* Where a good port is as fast, slower ones count neither as partners met nor as new ones. */
static void pass_over_slower(const rb_matrix *matrix, uint32_t own, partner *others)
{
    const rb_context *context = matrix->context;
    uint32_t workers = context->cluster->worker_count, port = rb_port_index(context, own);
    bool has_equal = false;
    for (uint32_t i = 0; i < workers; i++)
        has_equal |= others[i].good && !rb_on_one_host(context->cluster, i, own) &&
                     rb_asks_enough(matrix, port, rb_port_index(context, i));
    for (uint32_t i = 0; has_equal && i < workers; i++)
        if (!rb_asks_enough(matrix, port, rb_port_index(context, i)))
            others[i] = (partner){0};
}

/* Only the rails of a pair's ends are known to be within reach of `own`. */
static bool may_meet(const rb_cluster *cluster, uint32_t own, uint32_t old, uint32_t other)
{
    const rb_port *port = rb_port_of(cluster, other), *like = rb_port_of(cluster, own);
    return (port->rail == like->rail || port->rail == rb_port_of(cluster, old)->rail) &&
           port->network == like->network && port->info.fabric == like->info.fabric &&
           port->worker == other && port->info.active && !rb_on_one_host(cluster, other, own);
}

uint32_t rb_find_untried_partner(const rb_matrix *matrix, uint32_t port)
{
    const rb_context *context = matrix->context;
    if (matrix->check->quantity != RB_OF_CONTACT || matrix->check->sticky ||
        context->pattern->complete || rb_is_load(matrix->step))
        return RB_NONE;
    RB_AUTO bool *reached = rb_alloc(context->cluster->worker_count, sizeof *reached);
    uint32_t last = RB_NONE;
    RB_EACH (const rb_step, step, context->result->steps, matrix->step_index) {
        RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
            bool sends = rb_port_index(context, cell->src) == port;
            if (cell->status == RB_OK && (sends || rb_port_index(context, cell->dst) == port) &&
                !rb_on_one_host(context->cluster, cell->src, cell->dst))
                reached[last = sends ? cell->dst : cell->src] = true;
        }
    }
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if ((edge->firm || edge->alone) &&
            ((rb_port_index(context, edge->from) == port && reached[edge->to]) ||
             (rb_port_index(context, edge->to) == port && reached[edge->from])))
            return RB_NONE;
    return last;
}

/* Every pair has the root, so only pairs of its partners tell it from the fabric. */
static void plan_without_root(const rb_matrix *matrix, uint32_t port, const uint32_t *edges,
                              size_t count, rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    RB_AUTO bool *met = rb_alloc(2 * (size_t)context->cluster->worker_count, sizeof *met);
    bool *taken = met + context->cluster->worker_count;
    RB_EACH (const uint32_t, index, edges, count)
        met[matrix->edges[*index].from] = met[matrix->edges[*index].to] = true;
    /* Another rail has a root of its own, whose pairs tell nothing. */
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if ((edge->alone || edge->grade == RB_GOOD) && met[edge->from] && met[edge->to] &&
            rb_port_index(context, edge->from) != port && rb_port_index(context, edge->to) != port)
            return;
    uint32_t waiting = RB_NONE, planned = 0;
    /* Those on its switch go first, since that may be at fault. */
    for (size_t i = 0; i < 2 * count && planned < RB_PORT_RETESTS; i++) {
        const rb_edge *edge = &matrix->edges[edges[i % count]];
        uint32_t other = rb_port_index(context, edge->from) == port ? edge->to : edge->from;
        if (taken[other] || (i < count && !rb_edge_is_near(context, edge)) ||
            (waiting != RB_NONE && !may_meet(context->cluster, waiting, waiting, other)))
            continue;
        taken[other] = true;
        if (waiting != RB_NONE)
            *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){waiting, other};
        planned += waiting != RB_NONE;
        waiting = waiting == RB_NONE ? other : RB_NONE;
    }
}

typedef struct {
    uint32_t bad, others; /* its graded pairs, but for those with the suspect */
    bool met, chosen;
} fellow;

/* 0 if it is of no use. `cover` has met a neighbour already, and may have very many suspects. */
static uint64_t fellow_merit(const rb_matrix *matrix, uint32_t own, uint32_t other,
                             const fellow *seen, bool first)
{
    const rb_context *context = matrix->context;
    const rb_worker_facts *a = &context->facts[own], *b = &context->facts[other];
    if (seen->chosen || !may_meet(context->cluster, own, own, other) ||
        (context->pattern->covers &&
         (!seen->bad || RB_MAX(a->host, b->host) - RB_MIN(a->host, b->host) > RB_FELLOWS)))
        return 0;
    return (uint64_t)(first && rb_asks_enough(matrix, a->port, b->port)) << 33 |
           (uint64_t)(first && seen->bad > seen->others) << 32 |
           (UINT32_MAX - (RB_MAX(other, own) - RB_MIN(other, own)));
}

/* With no switches known: the ports likeliest to share one with that end, and so to clear it. */
static void plan_fellows(const rb_matrix *matrix, const rb_edge *edge, bool sender,
                         rb_doubts *doubts)
{
    uint32_t workers = matrix->context->cluster->worker_count, own = sender ? edge->from : edge->to;
    bool directed = matrix->step->kind == RB_BANDWIDTH;
    RB_AUTO fellow *seen = rb_alloc(workers, sizeof *seen);
    for (const rb_edge *other = matrix->edges; other < matrix->end; other++) {
        if (other->from == own || other->to == own) {
            seen[other->from + other->to - own].met |=
                other->alone && (!directed || (other->from == own) == sender);
            continue;
        }
        /* A fault in one direction leaves a fellow's other pairs good. */
        const uint32_t ends[] = {sender ? other->from : other->to,
                                 sender ? other->to : other->from};
        RB_EACH (const uint32_t, end, ends, other->grade == RB_UNGRADED ? 0 : directed ? 1U : 2U)
            ++*(other->grade == RB_BAD ? &seen[*end].bad : &seen[*end].others);
    }
    for (uint32_t n = 0; n < RB_FELLOWS; n++) {
        uint32_t best = RB_NONE;
        uint64_t most = 0;
        for (uint32_t i = 0; i < workers; i++) {
            uint64_t merit = fellow_merit(matrix, own, i, &seen[i], !n);
            best = merit > most ? i : best;
            most = RB_MAX(most, merit);
        }
        if (best == RB_NONE)
            return;
        seen[best].chosen = true;
        if (!seen[best].met)
            *RB_APPEND(doubts->alone, doubts->alone_count) =
                sender ? (rb_pair){own, best} : (rb_pair){best, own};
    }
}

void rb_plan_new_partner(const rb_matrix *matrix, const rb_edge *edge, bool sender,
                         bool same_switch, rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    const rb_cluster *cluster = context->cluster;
    uint32_t own = sender ? edge->from : edge->to, old = sender ? edge->to : edge->from;
    uint32_t met = 0, met_near = 0, best = RB_NONE;
    bool directed = matrix->step->kind == RB_BANDWIDTH;
    RB_AUTO partner *others = rb_alloc(context->cluster->worker_count, sizeof *others);
    for (rb_edge *other = matrix->edges; other < matrix->end; other++) {
        others[other->from].good |= other->grade == RB_GOOD;
        others[other->to].good |= other->grade == RB_GOOD;
        if (context->pattern->fans && other->grade == RB_UNGRADED && !other->tries)
            continue; /* it has only run among others */
        if ((other->from == own && (sender || !directed)) ||
            (other->to == own && (!sender || !directed))) {
            others[other->from + other->to - own].met = true;
            met_near += rb_edge_is_near(context, other);
        }
    }
    if (rb_is_load_phase(matrix->step))
        take_known_partners(context->result, own, others);
    pass_over_slower(matrix, own, others);
    for (uint32_t n = 0; n < cluster->worker_count; n++) {
        /* One port that met every suspect would become the next. */
        uint32_t i = (own + cluster->worker_count / 2 + n) % cluster->worker_count;
        met += others[i].met;
        bool near = rb_group_of(context, i) == rb_group_of(context, own);
        if (others[i].good && !others[i].met && may_meet(cluster, own, old, i) &&
            (near || (!same_switch && best == RB_NONE)))
            best = i;
    }
    if (best != RB_NONE && (same_switch ? !met_near : met < RB_ENOUGH_PARTNERS))
        *RB_APPEND(doubts->alone, doubts->alone_count) =
            sender ? (rb_pair){own, best} : (rb_pair){best, own};
}

/* The root has every pair, so the partners that it does not reach must be tried without it. */
static void plan_for_unreached(const rb_matrix *matrix, const rb_accusation *root,
                               rb_doubts *doubts)
{
    RB_EACH (const uint32_t, index, root->edges, RB_MIN(root->edge_count, RB_MOST_PAIRS_RETESTED)) {
        const rb_edge *edge = &matrix->edges[*index];
        rb_plan_new_partner(matrix, edge,
                            !rb_passes(matrix->context, edge, &root->suspect->at, RB_OUTBOUND),
                            false, doubts);
    }
}

void rb_plan_missing_pairs(const rb_matrix *matrix, const rb_accusation *against, rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    const rb_suspect *at = &against->suspect->at;
    const rb_edge *example = against->example;
    if (at->place > RB_AT_CUT || !rb_is_sparse(matrix))
        return;
    bool sender = rb_passes(context, example, at, RB_OUTBOUND);
    if (!rb_pair_total(against->suspect->near))
        rb_plan_new_partner(matrix, example, sender, true, doubts);
    if (at->place != RB_AT_PORT)
        return;
    if (context->pattern->fans)
        rb_plan_fastest_flow(matrix, at->a, doubts);
    else if (!context->group_count && !context->pattern->listed && !rb_is_load_phase(matrix->step))
        plan_fellows(matrix, example, sender, doubts);
    rb_plan_new_partner(matrix, example, sender, false, doubts);
    uint32_t reached = rb_find_untried_partner(matrix, at->a);
    if (reached != RB_NONE)
        *RB_APPEND(doubts->alone, doubts->alone_count) =
            sender ? (rb_pair){example->from, reached} : (rb_pair){reached, example->to};
    if (context->pattern->rooted && against->whole)
        plan_without_root(matrix, at->a, against->edges, against->edge_count, doubts);
    else if (context->pattern->rooted && matrix->check->quantity == RB_OF_CONTACT)
        plan_for_unreached(matrix, against, doubts);
}
