#include "tally.h"

#include <math.h>
#include <stdlib.h>

enum {
    BAD_FOR_EACH_GOOD = 50, /* one good pair clears a suspect of fewer pairs than this */
    FEWEST_ON_A_PORT = 3,
    FEWEST_ON_LINKS = 7,
};

#define CLEAR_EXCESS 9.0 /* a log likelihood ratio that chance seldom gives any suspect */

static rb_tally plus(rb_tally a, rb_tally b, int32_t times)
{
    return (rb_tally){a.good + times * b.good,     a.fair + times * b.fair,
                      a.bad + times * b.bad,       a.distinct + times * b.distinct,
                      a.alone + times * b.alone,   a.proven + times * b.proven,
                      a.stayed + times * b.stayed, a.recovered + times * b.recovered};
}

static void add(rb_tally *to, rb_tally more)
{
    *to = plus(*to, more, 1);
}

int32_t rb_tally_total(rb_tally tally)
{
    return tally.good + tally.fair + tally.bad;
}

bool rb_edge_is_proven(const rb_matrix *matrix, const rb_edge *edge)
{
    if (!edge->firm || !rb_checks[matrix->check].relative || rb_checks[matrix->check].sticky)
        return edge->firm;
    if (matrix->survey->noisy)
        return edge->repeated && !matrix->unsteady;
    /* Among many pairs, chance takes a single reading just past the limit. */
    return edge->alone > 1 ||
           fabsf(edge->value - edge->limit) > fabsf(edge->limit - edge->expected) / 2;
}

bool rb_edge_is_near(const rb_survey *survey, const rb_edge *edge)
{
    uint32_t group = survey->group[edge->from];
    return group == survey->group[edge->to] &&
           (group < survey->group_count || !survey->group_count);
}

static rb_tally *block(const rb_tallies *tallies, uint32_t from, uint32_t to)
{
    return &tallies->blocks[(size_t)from * (tallies->matrix->survey->group_count + 1) + to];
}

static void count_edge(rb_tallies *tallies, const rb_edge *edge, int32_t times)
{
    const rb_survey *survey = tallies->matrix->survey;
    const rb_endpoint *from = &survey->result->endpoints[edge->from];
    const rb_endpoint *to = &survey->result->endpoints[edge->to];
    bool bad = edge->grade == RB_BAD, one_port = from->speaker == to->speaker;
    /* Traffic within a host may never reach the cable, so it clears nothing. */
    if (!bad && (one_port || (from->host_index == to->host_index && survey->crosses_hosts)))
        return;
    bool distinct = bad && !one_port && from->speaker == edge->from && to->speaker == edge->to;
    rb_tally own = {.good = edge->grade == RB_GOOD,
                    .fair = edge->grade == RB_FAIR,
                    .bad = bad,
                    .distinct = distinct,
                    .alone = bad && (edge->firm || edge->alone),
                    .proven = distinct && rb_edge_is_proven(tallies->matrix, edge),
                    .stayed = bad && edge->tries,
                    .recovered = !bad && edge->tries};
    own = plus((rb_tally){0}, own, times);
    bool near = rb_edge_is_near(survey, edge);
    rb_evidence *sender = &tallies->ports[from->speaker], *receiver = &tallies->ports[to->speaker];
    add(&(near ? sender->near : sender->far)[RB_LEAVING], own);
    add(&(near ? receiver->near : receiver->far)[RB_ENTERING], own);
    add(block(tallies, survey->group[edge->from], survey->group[edge->to]), own);
}

void rb_tallies_open(rb_tallies *tallies, const rb_matrix *matrix)
{
    size_t groups = matrix->survey->group_count + 1;
    *tallies = (rb_tallies){
        .matrix = matrix,
        .directed = rb_checks[matrix->check].directed && matrix->step->kind == RB_BANDWIDTH,
        .ports = rb_alloc(matrix->survey->result->endpoint_count, sizeof *tallies->ports),
        .blocks = rb_alloc(groups * groups, sizeof *tallies->blocks),
    };
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if (edge->grade != RB_UNGRADED && !edge->covered)
            count_edge(tallies, edge, 1);
}

void rb_tallies_close(rb_tallies *tallies)
{
    free(tallies->ports);
    free(tallies->blocks);
}

void rb_tallies_remove(rb_tallies *tallies, const rb_edge *edge)
{
    count_edge(tallies, edge, -1);
}

static void add_between(rb_evidence *evidence, const rb_tallies *tallies, uint32_t own,
                        uint32_t other)
{
    add(&evidence->far[RB_LEAVING], *block(tallies, own, other));
    add(&evidence->far[RB_ENTERING], *block(tallies, other, own));
}

static rb_evidence evidence_of_all(const rb_tallies *tallies, bool with_near)
{
    uint32_t groups = tallies->matrix->survey->group_count;
    rb_evidence evidence = {0};
    for (uint32_t g = 0; g < groups + with_near; g++)
        for (uint32_t h = 0; h < groups + with_near; h++)
            if (g != h || with_near)
                add(g == h ? evidence.near : evidence.far, *block(tallies, g, h));
    return evidence;
}

static rb_evidence evidence_of(const rb_tallies *tallies, const rb_suspect *at)
{
    const rb_survey *survey = tallies->matrix->survey;
    rb_evidence evidence = {0};
    switch (at->place) {
    case RB_AT_PORT:
        return tallies->ports[at->a];
    case RB_AT_BLOCK:
        add_between(&evidence, tallies, at->a, at->b);
        return evidence;
    case RB_AT_CUT:
        for (uint32_t g = 0; g < survey->group_count; g++)
            for (uint32_t h = 0; survey->cuts[at->a].inside[g] && h < survey->group_count; h++)
                if (!survey->cuts[at->a].inside[h])
                    add_between(&evidence, tallies, g, h);
        return evidence;
    case RB_AT_SWITCH:
        evidence.near[RB_LEAVING] = evidence.near[RB_ENTERING] = *block(tallies, at->a, at->a);
        for (uint32_t h = 0; h <= survey->group_count; h++)
            if (h != at->a)
                add_between(&evidence, tallies, at->a, h);
        return evidence;
    default:
        return evidence_of_all(tallies, at->place == RB_AT_FABRIC);
    }
}

static rb_candidate facing(const rb_evidence *evidence, rb_suspect at, rb_direction direction)
{
    at.direction = direction;
    rb_candidate candidate = {.at = at};
    if (direction != RB_INBOUND) {
        candidate.near = evidence->near[RB_LEAVING];
        candidate.far = evidence->far[RB_LEAVING];
    }
    if (direction != RB_OUTBOUND) {
        if (at.place != RB_AT_SWITCH || direction == RB_INBOUND) /* its own pairs count once */
            add(&candidate.near, evidence->near[RB_ENTERING]);
        add(&candidate.far, evidence->far[RB_ENTERING]);
    }
    return candidate;
}

rb_candidate rb_candidate_at(const rb_tallies *tallies, rb_suspect at)
{
    rb_evidence evidence = evidence_of(tallies, &at);
    return facing(&evidence, at, at.direction);
}

typedef struct search search;
/* How well a suspect fits, or 0. */
typedef double scorer(const search *best, const rb_candidate *candidate);

struct search {
    const rb_tallies *tallies;
    scorer *score;
    rb_tally all;
    rb_candidate found;
};

static scorer score_partial;

/* The narrower suspect comes first, and keeps a tie. */
static bool offer(search *best, rb_candidate candidate)
{
    candidate.score = best->score(best, &candidate);
    if (candidate.score > best->found.score)
        best->found = candidate;
    return candidate.score > 0;
}

/* Trouble that only one of a cut's switches has is that switch's. */
static bool is_shared(const search *best, const rb_cut *cut)
{
    uint32_t groups = best->tallies->matrix->survey->group_count, troubled = 0;
    for (uint32_t g = 0; g < groups; g++) {
        rb_evidence own = {0};
        for (uint32_t h = 0; cut->inside[g] && h < groups; h++)
            if (!cut->inside[h])
                add_between(&own, best->tallies, g, h);
        rb_tally both = plus(own.far[RB_LEAVING], own.far[RB_ENTERING], 1);
        troubled += (best->score == score_partial ? both.proven : both.bad) > 0;
    }
    return troubled >= RB_MIN(cut->size, 2);
}

static void consider(search *best, rb_place place, uint32_t a, uint32_t b)
{
    rb_suspect at = {place, a, b, RB_NO_DIRECTION};
    rb_evidence evidence = evidence_of(best->tallies, &at);
    bool island = place == RB_AT_SWITCH && !rb_tally_total(evidence.far[RB_LEAVING]) &&
                  !rb_tally_total(evidence.far[RB_ENTERING]);
    if (!best->tallies->directed || place >= RB_AT_CORE || island) {
        offer(best, facing(&evidence, at, RB_NO_DIRECTION));
        return;
    }
    bool in = offer(best, facing(&evidence, at, RB_INBOUND));
    bool out = offer(best, facing(&evidence, at, RB_OUTBOUND));
    bool scattered = best->score == score_partial && place != RB_AT_PORT &&
                     evidence.far[RB_LEAVING].proven > 1 && evidence.far[RB_ENTERING].proven > 1;
    if ((in && out) || scattered)
        offer(best, facing(&evidence, at, RB_BOTH_WAYS));
}

static rb_candidate find_best(const rb_tallies *tallies, scorer *score)
{
    const rb_survey *survey = tallies->matrix->survey;
    rb_candidate all = rb_candidate_at(tallies, (rb_suspect){.place = RB_AT_FABRIC});
    search best = {tallies, score, .all = plus(all.near, all.far, 1)};
    if (!best.all.bad)
        return best.found;
    for (uint32_t i = 0; i < survey->result->rank_count; i++)
        consider(&best, RB_AT_PORT, i, 0);
    for (uint32_t g = 0; g < survey->group_count; g++)
        for (uint32_t h = g + 1; h < survey->group_count; h++)
            if (block(tallies, g, h)->bad || block(tallies, h, g)->bad)
                consider(&best, RB_AT_BLOCK, g, h);
    for (uint32_t i = 0; i < survey->cut_count; i++)
        if (is_shared(&best, &survey->cuts[i]))
            consider(&best, RB_AT_CUT, i, 0);
    /* The only switch is the fabric. */
    for (uint32_t g = 0; survey->group_count > 1 && g < survey->group_count; g++)
        consider(&best, RB_AT_SWITCH, g, 0);
    consider(&best, RB_AT_CORE, 0, 0);
    consider(&best, RB_AT_FABRIC, 0, 0);
    return best.found;
}

static bool all_bad(rb_tally tally)
{
    int32_t total = rb_tally_total(tally);
    return tally.good <= total / BAD_FOR_EACH_GOOD && tally.bad >= 0.6 * total &&
           (!tally.recovered || tally.stayed > tally.recovered);
}

static double score_whole(const search *best, const rb_candidate *candidate)
{
    const rb_matrix *matrix = best->tallies->matrix;
    rb_tally both = plus(candidate->near, candidate->far, 1);
    rb_place place = candidate->at.place;
    /* It takes two pairs, where each direction of one may have an edge. */
    bool twice = matrix->step->kind == RB_BANDWIDTH && candidate->at.direction == RB_NO_DIRECTION;
    if (both.distinct < 2 + twice || !all_bad(candidate->near) || !all_bad(candidate->far))
        return 0;
    if (place == RB_AT_FABRIC && rb_checks[matrix->check].relative &&
        matrix->check != RB_CHECK_TAIL)
        return 0;
    if (place == RB_AT_SWITCH && !candidate->near.distinct)
        return 0;
    /* Collisions cannot mimic bad pairs within a switch, so those suspects go first. */
    return both.bad + (candidate->near.distinct ? (double)UINT32_MAX : 0);
}

rb_candidate rb_best_whole(const rb_tallies *tallies)
{
    return find_best(tallies, score_whole);
}

static double surprise(double found, double expected)
{
    return found > 0 ? found * log(found / expected) : 0;
}

/* One bad cable between switches can slow a port's every distant pair, but none of its near ones.
 */
static bool cleared_nearby(const rb_candidate *port)
{
    double density = (double)port->far.bad / RB_MAX(rb_tally_total(port->far), 1);
    return !port->near.bad && density * port->near.good >= 0.9;
}

static double score_partial(const search *best, const rb_candidate *candidate)
{
    rb_place place = candidate->at.place;
    rb_tally own = candidate->near;
    if (place != RB_AT_SWITCH)
        add(&own, candidate->far);
    int32_t fewest = place == RB_AT_PORT ? FEWEST_ON_A_PORT : FEWEST_ON_LINKS;
    if (place == RB_AT_SWITCH && 2 * own.bad > rb_tally_total(own))
        fewest = FEWEST_ON_A_PORT;
    if (place >= RB_AT_CORE || own.proven < fewest ||
        (place == RB_AT_PORT && cleared_nearby(candidate)))
        return 0;
    double all = best->all.proven, found = fmin(own.proven, all);
    double expected = all * fmin(0.99, (double)rb_tally_total(own) / rb_tally_total(best->all));
    double score = surprise(found, expected) + surprise(all - found, all - expected);
    bool stands_out =
        score > CLEAR_EXCESS || (found >= 0.4 * all && found >= 1.5 * expected) || found == all;
    return found > expected && stands_out ? score : 0;
}

rb_candidate rb_best_partial(const rb_tallies *tallies)
{
    return find_best(tallies, score_partial);
}
