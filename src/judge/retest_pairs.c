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
