/* Which pairs to measure again to test a suspect. */
#include "tally.h"

#include <math.h>
#include <stdlib.h>

enum {
    ENOUGH_PARTNERS = 3
};

/* A pair that read best is likeliest to clear the suspect; one with new ends tells most. */
static double worth(const rb_matrix *matrix, const rb_edge *edge, const uint8_t *uses)
{
    double share = edge->value / edge->limit;
    if (rb_checks[matrix->check].quantity != RB_OF_RATE)
        share = 1 / share;
    if (rb_checks[matrix->check].quantity == RB_OF_CONTACT)
        share = edge->firm ? 0.5 : 0; /* the pairs that really failed come first */
    return share - uses[edge->from] - uses[edge->to];
}

/* Each direction of a suspect, and of each switch behind it, is a facet that must be seen alone. */
static size_t facet_of(const rb_survey *survey, const rb_suspect *at, const rb_edge *edge)
{
    rb_suspect outbound = {at->place, at->a, at->b, RB_OUTBOUND};
    bool leaves = rb_suspect_covers(survey, &outbound, edge->from, edge->to);
    size_t group = at->place == RB_AT_CUT ? survey->group[leaves ? edge->from : edge->to] : 0;
    return 2 * group + (leaves && at->direction == RB_BOTH_WAYS);
}

static void plan_facets(const rb_matrix *matrix, const rb_suspect *at, const uint32_t *edges,
                        size_t count, rb_doubts *doubts)
{
    bool *seen = rb_alloc(2 * (size_t)(matrix->survey->group_count + 1), sizeof *seen);
    for (size_t i = 0; i < count; i++)
        if (matrix->edges[edges[i]].alone)
            seen[facet_of(matrix->survey, at, &matrix->edges[edges[i]])] = true;
    for (size_t i = 0; i < count; i++) {
        const rb_edge *edge = &matrix->edges[edges[i]];
        bool *own = &seen[facet_of(matrix->survey, at, edge)];
        if (!*own)
            *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){edge->from, edge->to};
        *own = true;
    }
    free(seen);
}

void rb_plan_retests(const rb_matrix *matrix, const rb_suspect *at, const uint32_t *edges,
                     size_t count, uint32_t wanted, rb_doubts *doubts)
{
    const rb_survey *survey = matrix->survey;
    uint32_t done[2] = {0}, have[2] = {0}; /* beyond the switch, and within it */
    for (size_t i = 0; i < count; i++) {
        const rb_edge *edge = &matrix->edges[edges[i]];
        have[rb_edge_is_near(survey, edge)]++;
        done[rb_edge_is_near(survey, edge)] += edge->alone > 0;
    }
    uint32_t quota[2] = {0, RB_MIN(have[1], have[0] ? 2 : wanted)};
    quota[0] = RB_MIN(have[0], wanted - quota[1] + (at->place > RB_AT_PORT ? 2 : 0));
    if (done[0] >= quota[0] && done[1] >= quota[1])
        plan_facets(matrix, at, edges, count, doubts);
    uint8_t *uses = rb_alloc(survey->result->endpoint_count, sizeof *uses);
    for (int near = 1; near >= 0; near--) {
        for (; done[near] < quota[near]; done[near]++) {
            const rb_edge *best = NULL;
            for (size_t i = 0; i < count; i++) {
                const rb_edge *edge = &matrix->edges[edges[i]];
                if (!edge->alone && rb_edge_is_near(survey, edge) == near &&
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
    free(uses);
}

typedef struct {
    bool good, met;
} standing;

void rb_plan_new_partner(const rb_matrix *matrix, const rb_edge *edge, bool sender,
                         bool same_switch, rb_doubts *doubts)
{
    const rb_survey *survey = matrix->survey;
    const rb_endpoint *ends = survey->result->endpoints;
    uint32_t own = sender ? edge->from : edge->to, old = sender ? edge->to : edge->from;
    uint32_t met = 0, met_near = 0, best = RB_NONE;
    bool directed = matrix->step->kind == RB_BANDWIDTH;
    standing *others = rb_alloc(survey->result->endpoint_count, sizeof *others);
    for (rb_edge *other = matrix->edges; other < matrix->end; other++) {
        others[other->from].good |= other->grade == RB_GOOD;
        others[other->to].good |= other->grade == RB_GOOD;
        if ((other->from == own && (sender || !directed)) ||
            (other->to == own && (!sender || !directed))) {
            others[other->from + other->to - own].met = true;
            met++;
            met_near += rb_edge_is_near(survey, other);
        }
    }
    for (uint32_t i = 0; i < survey->result->rank_count; i++) {
        /* Only these rails are known to be within reach. */
        bool reachable = (ends[i].rail == ends[own].rail || ends[i].rail == ends[old].rail) &&
                         ends[i].port.fabric == ends[own].port.fabric;
        bool near = survey->group[i] == survey->group[own];
        if (reachable && others[i].good && !others[i].met && ends[i].speaker == i &&
            ends[i].host_index != ends[own].host_index &&
            (near || (!same_switch && best == RB_NONE)))
            best = i;
    }
    free(others);
    if (best != RB_NONE && (same_switch ? !met_near : met < ENOUGH_PARTNERS))
        *RB_APPEND(doubts->alone, doubts->alone_count) =
            sender ? (rb_pair){own, best} : (rb_pair){best, own};
}
