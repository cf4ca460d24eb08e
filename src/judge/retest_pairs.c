/* Which pairs to measure again to test a suspect. */
#include "suspects.h"

/* A pair that read best is likeliest to clear the suspect; one with new ends tells most. */
static double worth(const rb_matrix *matrix, const rb_edge *edge, const uint8_t *uses)
{
    double share = edge->value / edge->limit;
    if (matrix->check->quantity != RB_OF_RATE)
        share = 1 / share;
    if (matrix->check->quantity == RB_OF_CONTACT)
        share = edge->firm ? 0.5 : 0; /* the pairs that really failed come first */
    return share + (edge->alone > 0) - uses[edge->from] - uses[edge->to];
}

/* Each direction of a suspect, for each switch behind it, is a part that must be measured alone. */
static size_t part_of(const rb_context *context, const rb_suspect *at, const rb_edge *edge)
{
    bool leaves = rb_passes(context, edge, at, RB_OUTBOUND);
    size_t group =
        at->place == RB_AT_CUT ? rb_group_of(context, leaves ? edge->from : edge->to) : 0;
    return 2 * group + (leaves && at->direction == RB_BOTH_WAYS);
}

static void plan_parts(const rb_matrix *matrix, const rb_suspect *at, const uint32_t *edges,
                       size_t count, rb_doubts *doubts)
{
    RB_AUTO bool *seen = rb_alloc(2 * (size_t)(matrix->context->group_count + 1), sizeof *seen);
    for (size_t i = 0; i < count; i++)
        if (matrix->edges[edges[i]].alone)
            seen[part_of(matrix->context, at, &matrix->edges[edges[i]])] = true;
    for (size_t i = 0; i < count; i++) {
        const rb_edge *edge = &matrix->edges[edges[i]];
        bool *own = &seen[part_of(matrix->context, at, edge)];
        if (!*own)
            *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){edge->from, edge->to};
        *own = true;
    }
}

/* Collisions can slow every pair in the sweep, so the spines are tried from and to every leaf. */
static void plan_every_leaf(const rb_matrix *matrix, const uint32_t *edges, size_t count,
                            rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    RB_AUTO bool *sent = rb_alloc(context->group_count + 1, sizeof *sent);
    RB_AUTO bool *received = rb_alloc(context->group_count + 1, sizeof *received);
    for (int planning = 0; planning < 2; planning++) {
        for (size_t i = 0; i < count; i++) {
            const rb_edge *edge = &matrix->edges[edges[i]];
            bool *from = &sent[rb_group_of(context, edge->from)],
                 *to = &received[rb_group_of(context, edge->to)];
            if (planning ? *from || *to : !edge->alone)
                continue;
            if (planning)
                *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){edge->from, edge->to};
            *from = *to = true;
        }
    }
}

/* Busy hosts only make a reading worse, so a slight or disturbed one is tried several times. */
static bool is_retested(const rb_matrix *matrix, const rb_edge *edge)
{
    bool unsure = (rb_is_slight(matrix->check, edge) && rb_edge_is_noisy(matrix->context, edge)) ||
                  (matrix->check->code->disturbed && !edge->firm && !edge->closed);
    return edge->alone >= (unsure ? RB_NOISY_PAIR_RETESTS : 1);
}

void rb_plan_retests(const rb_matrix *matrix, const rb_suspect *at, const uint32_t *edges,
                     size_t count, rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    uint32_t done[2] = {0}, have[2] = {0}; /* beyond the switch, and within it */
    RB_AUTO uint8_t *uses = rb_alloc(context->cluster->worker_count, sizeof *uses);
    RB_AUTO bool *reached = rb_alloc(context->cluster->worker_count, sizeof *reached);
    for (size_t i = 0; i < count; i++) {
        const rb_edge *edge = &matrix->edges[edges[i]];
        bool near = rb_edge_is_near(context, edge), retested = is_retested(matrix, edge);
        /* Flows to one port may share a route, so beyond a port they count as one. */
        bool again = retested && !near && at->place > RB_AT_PORT && reached[edge->to];
        reached[edge->to] |= retested && !near;
        have[near] += !again;
        done[near] += retested && !again;
    }
    uint32_t wanted = at->place == RB_AT_PORT ? RB_PORT_RETESTS : RB_WIDE_RETESTS;
    uint32_t quota[2] = {0, RB_MIN(have[1], have[0] ? RB_NEAR_RETESTS : wanted)};
    quota[0] = RB_MIN(have[0], wanted - quota[1] + (at->place > RB_AT_PORT ? RB_FAR_RETESTS : 0));
    if (done[0] >= quota[0] && done[1] >= quota[1]) {
        if (at->place == RB_AT_CORE && rb_step_collides(matrix->step))
            plan_every_leaf(matrix, edges, count, doubts);
        else
            plan_parts(matrix, at, edges, count, doubts);
    }
    for (int near = 1; near >= 0; near--) {
        for (; done[near] < quota[near]; done[near]++) {
            const rb_edge *best = NULL;
            for (size_t i = 0; i < count; i++) {
                const rb_edge *edge = &matrix->edges[edges[i]];
                if (!is_retested(matrix, edge) && rb_edge_is_near(context, edge) == near &&
                    (!best || worth(matrix, edge, uses) > worth(matrix, best, uses)))
                    best = edge;
            }
            if (!best)
                break;
            uses[best->from]++;
            uses[best->to]++;
            *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){best->from, best->to};
        }
    }
}

void rb_plan_other_senders(const rb_matrix *matrix, const rb_edge *edge, rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    RB_AUTO bool *tried = rb_alloc(context->group_count + 1, sizeof *tried);
    RB_AUTO rb_pair *untried = NULL;
    uint32_t count = 0, good = 0, bad = 0;
    tried[rb_group_of(context, edge->from)] = tried[rb_group_of(context, edge->to)] = true;
    for (const rb_edge *other = matrix->edges; other < matrix->end; other++) {
        if (other->to != edge->to || tried[rb_group_of(context, other->from)])
            continue;
        good += other->grade == RB_GOOD;
        bad += other->grade == RB_BAD && other->alone;
        if (other->grade == RB_BAD && !other->alone)
            *RB_APPEND(untried, count) = (rb_pair){other->from, other->to};
    }
    uint32_t wanted = RB_MIN(count, good > bad || bad >= 2 * RB_FEWEST_ON_LINKS ? 0U
                                    : bad                                       ? RB_FEWEST_ON_LINKS
                                                                                : 1U);
    for (uint32_t i = 0; i < wanted; i++)
        *RB_APPEND(doubts->alone, doubts->alone_count) =
            untried[(2 * i + 1) * count / (2 * wanted)];
}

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

void rb_plan_without_root(const rb_matrix *matrix, uint32_t port, const uint32_t *edges,
                          size_t count, rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if ((edge->alone || edge->grade == RB_GOOD) && rb_port_index(context, edge->from) != port &&
            rb_port_index(context, edge->to) != port)
            return;
    RB_AUTO bool *taken = rb_alloc(context->cluster->worker_count, sizeof *taken);
    uint32_t waiting = RB_NONE, planned = 0;
    for (size_t i = 0; i < count && planned < RB_PORT_RETESTS; i++) {
        const rb_edge *edge = &matrix->edges[edges[i]];
        uint32_t other = rb_port_index(context, edge->from) == port ? edge->to : edge->from;
        if (taken[other] ||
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

void rb_plan_fellows(const rb_matrix *matrix, const rb_edge *edge, bool sender, rb_doubts *doubts)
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
