/* Counts each suspect's good and bad pairs, and scores how well it explains the bad ones. */
#include "suspects.h"

#include "paths.h"

static rb_pair_counts plus(rb_pair_counts a, rb_pair_counts b, int32_t times)
{
    return (rb_pair_counts){a.good + times * b.good,     a.fair + times * b.fair,
                            a.bad + times * b.bad,       a.distinct + times * b.distinct,
                            a.alone + times * b.alone,   a.proven + times * b.proven,
                            a.stayed + times * b.stayed, a.recovered + times * b.recovered,
                            a.weak + times * b.weak};
}

static void add(rb_pair_counts *to, rb_pair_counts more)
{
    *to = plus(*to, more, 1);
}

int32_t rb_pair_total(rb_pair_counts counts)
{
    return counts.good + counts.fair + counts.bad;
}

bool rb_edge_is_proven(const rb_matrix *matrix, const rb_edge *edge)
{
    if (!edge->firm || !rb_is_relative(matrix->check) || matrix->check->sticky)
        return edge->firm;
    if (rb_is_slight(matrix->check, edge))
        return edge->alone >= RB_PAIR_RETESTS && !matrix->drifting;
    if (rb_edge_is_noisy(matrix->context, edge))
        return edge->repeated && !matrix->unsteady;
    /* Among many pairs, chance takes a single reading just past the limit. */
    return edge->alone > 1 ||
           fabsf(edge->value - edge->wide) > RB_PROVEN_EXCESS * fabsf(edge->wide - edge->expected);
}

static rb_pair_counts *block(const rb_scores *scores, uint32_t from, uint32_t to)
{
    return &scores->blocks[(size_t)from * (scores->matrix->context->group_count + 1) + to];
}

void rb_scores_count(rb_scores *scores, const rb_edge *edge, int32_t times)
{
    const rb_context *context = scores->matrix->context;
    const rb_cluster *cluster = context->cluster;
    const rb_worker *from = &cluster->workers[edge->from], *to = &cluster->workers[edge->to];
    bool bad = edge->grade == RB_BAD, one_port = from->port == to->port;
    /* Traffic within a host may never reach the cable, so it clears nothing. */
    if (!bad && (one_port || (from->host == to->host && context->crosses_hosts)))
        return;
    bool distinct = bad && !one_port && cluster->ports[from->port].worker == edge->from &&
                    cluster->ports[to->port].worker == edge->to;
    rb_pair_counts own = {.good = edge->grade == RB_GOOD,
                          .fair = edge->grade == RB_FAIR,
                          .bad = bad,
                          .distinct = distinct,
                          .alone = bad && (edge->firm || edge->alone),
                          .proven = distinct && rb_edge_is_proven(scores->matrix, edge),
                          .stayed = bad && edge->tries,
                          .recovered = !bad && edge->tries};
    own = plus((rb_pair_counts){0}, own, times);
    bool near = rb_edge_is_near(context, edge);
    rb_side_counts *sender = &scores->ports[from->port], *receiver = &scores->ports[to->port];
    rb_pair_counts weak = own;
    weak.weak = own.good;
    add(&(near ? sender->near : sender->far)[RB_LEAVING],
        rb_asks_enough(scores->matrix, from->port, to->port) ? own : weak);
    add(&(near ? receiver->near : receiver->far)[RB_ENTERING],
        rb_asks_enough(scores->matrix, to->port, from->port) ? own : weak);
    uint32_t source = rb_group_of(context, edge->from), target = rb_group_of(context, edge->to);
    add(block(scores, source, target), own);
    if (source != target) {
        add(&scores->groups[source].far[RB_LEAVING], own);
        add(&scores->groups[target].far[RB_ENTERING], own);
    }
}

/*
 * The short way for a good pair that was never retested, of which there may be a hundred million.
 */
static void count_unsampled(void *self, const rb_edge *edge)
{
    rb_scores *scores = self;
    const rb_context *context = scores->matrix->context;
    const rb_worker_facts *from = &context->facts[edge->from], *to = &context->facts[edge->to];
    bool near = rb_edge_is_near(context, edge), good = edge->grade == RB_GOOD;
    rb_side_counts *sender = &scores->ports[from->port], *receiver = &scores->ports[to->port];
    rb_pair_counts *sums[] = {&(near ? sender->near : sender->far)[RB_LEAVING],
                              &(near ? receiver->near : receiver->far)[RB_ENTERING],
                              block(scores, from->group, to->group),
                              &scores->groups[from->group].far[RB_LEAVING],
                              &scores->groups[to->group].far[RB_ENTERING]};
    for (size_t i = 0; i < RB_COUNT(sums) - (from->group == to->group ? 2 : 0); i++)
        ++*(good ? &sums[i]->good : &sums[i]->fair);
    sums[0]->weak += good && !rb_asks_enough(scores->matrix, from->port, to->port);
    sums[1]->weak += good && !rb_asks_enough(scores->matrix, to->port, from->port);
}

static bool has_bad(const rb_side_counts *sides)
{
    return sides->near[RB_LEAVING].bad || sides->near[RB_ENTERING].bad ||
           sides->far[RB_LEAVING].bad || sides->far[RB_ENTERING].bad;
}

static bool is_troubled(const rb_scores *scores, rb_pair groups)
{
    return block(scores, groups.src, groups.dst)->bad || block(scores, groups.dst, groups.src)->bad;
}

static void note_rate(rb_scores *scores, const rb_edge *edge)
{
    const rb_context *context = scores->matrix->context;
    if (scores->matrix->check->quantity != RB_OF_RATE || !(edge->firm || edge->alone) ||
        edge->grade == RB_GOOD || rb_on_one_host(context->cluster, edge->from, edge->to))
        return;
    const uint32_t ends[] = {[RB_LEAVING] = edge->from, [RB_ENTERING] = edge->to};
    for (size_t side = 0; side < 2; side++) {
        rb_fastest *places[] = {&scores->fastest[rb_port_index(context, ends[side])],
                                &scores->fastest_of_all};
        for (size_t i = 0; i < RB_COUNT(places); i++) {
            float *most = &(edge->firm ? places[i]->firm : places[i]->unsure)[side];
            *most = fmaxf(*most, edge->value);
        }
    }
}

/*
 * A busy host only lowers a reading, so one far above all firm ones shows another cause of those.
 */
static bool is_outrun(const rb_scores *scores, const rb_suspect *at)
{
    if (at->place != RB_AT_PORT && at->place != RB_AT_FABRIC)
        return false;
    const rb_fastest *port =
        at->place == RB_AT_PORT ? &scores->fastest[at->a] : &scores->fastest_of_all;
    size_t first = at->direction == RB_INBOUND ? RB_ENTERING : RB_LEAVING,
           last = at->direction == RB_OUTBOUND ? RB_LEAVING : RB_ENTERING;
    float firm = fmaxf(port->firm[first], port->firm[last]);
    return firm > 0 && fmaxf(port->unsure[first], port->unsure[last]) > RB_OUTRUNNING_FACTOR * firm;
}

rb_scores rb_scores_open(const rb_matrix *matrix)
{
    size_t groups = matrix->context->group_count + 1;
    rb_scores scores = {
        .matrix = matrix,
        .directed = rb_is_directed(matrix),
        .fastest = rb_alloc(matrix->context->cluster->port_count, sizeof *scores.fastest),
        .ports = rb_alloc(matrix->context->cluster->port_count, sizeof *scores.ports),
        .blocks = rb_alloc(groups * groups, sizeof *scores.blocks),
        .groups = rb_alloc(groups, sizeof *scores.groups),
    };
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (edge->grade == RB_UNGRADED || edge->covered)
            continue;
        rb_scores_count(&scores, edge, 1);
        note_rate(&scores, edge);
    }
    rb_visit_unsampled(matrix, count_unsampled, &scores);
    for (uint32_t g = 0; g + 1 < groups; g++)
        for (uint32_t h = g + 1; has_bad(&scores.groups[g]) && h + 1 < groups; h++)
            if (has_bad(&scores.groups[h]) && is_troubled(&scores, (rb_pair){g, h}))
                *RB_APPEND(scores.troubled, scores.troubled_count) = (rb_pair){g, h};
    return scores;
}

void rb_scores_close(rb_scores *scores)
{
    free(scores->fastest);
    free(scores->ports);
    free(scores->blocks);
    free(scores->groups);
    free(scores->troubled);
}

static void add_between(rb_side_counts *sides, const rb_scores *scores, uint32_t own,
                        uint32_t other, int32_t times)
{
    sides->far[RB_LEAVING] = plus(sides->far[RB_LEAVING], *block(scores, own, other), times);
    sides->far[RB_ENTERING] = plus(sides->far[RB_ENTERING], *block(scores, other, own), times);
}

/* Adds a group's pairs with all other known groups. */
static void add_beyond(rb_side_counts *sides, const rb_scores *scores, uint32_t group)
{
    add(&sides->far[RB_LEAVING], scores->groups[group].far[RB_LEAVING]);
    add(&sides->far[RB_ENTERING], scores->groups[group].far[RB_ENTERING]);
    add_between(sides, scores, group, scores->matrix->context->group_count, -1);
}

/* The first group inside the cut from `from` on, or RB_NONE. */
static uint32_t next_inside(const rb_scores *scores, const rb_cut *cut, uint32_t from)
{
    const bool *found =
        memchr(cut->inside + from, true, scores->matrix->context->group_count - from);
    return found ? (uint32_t)(found - cut->inside) : RB_NONE;
}

#define EACH_INSIDE(group, scores, cut)                                    \
    for (uint32_t group = next_inside(scores, cut, 0); (group) != RB_NONE; \
         (group) = next_inside(scores, cut, (group) + 1))

/* Adds the pairs that cross a cut from one of the groups inside it. */
static void add_crossing(rb_side_counts *sides, const rb_scores *scores, const rb_cut *cut,
                         uint32_t group)
{
    add_beyond(sides, scores, group);
    EACH_INSIDE (other, scores, cut)
        if (other != group)
            add_between(sides, scores, group, other, -1);
}

static rb_side_counts counts_of_all(const rb_scores *scores, bool with_near)
{
    uint32_t groups = scores->matrix->context->group_count;
    rb_side_counts sides = {0};
    for (uint32_t g = 0; g < groups + with_near; g++) {
        if (with_near) {
            add(sides.near, *block(scores, g, g));
            add(sides.far, scores->groups[g].far[RB_LEAVING]);
        } else {
            add_beyond(&sides, scores, g);
        }
    }
    sides.far[RB_ENTERING] = (rb_pair_counts){0}; /* they are the same pairs */
    return sides;
}

static rb_side_counts counts_of(const rb_scores *scores, const rb_suspect *at)
{
    const rb_context *context = scores->matrix->context;
    rb_side_counts sides = {0};
    switch (at->place) {
    case RB_AT_PORT:
        return scores->ports[at->a];
    case RB_AT_BLOCK:
        add_between(&sides, scores, at->a, at->b, 1);
        return sides;
    case RB_AT_CUT:
        EACH_INSIDE (g, scores, &context->cuts[at->a])
            add_crossing(&sides, scores, &context->cuts[at->a], g);
        return sides;
    case RB_AT_SWITCH:
        sides = scores->groups[at->a];
        sides.near[RB_LEAVING] = sides.near[RB_ENTERING] = *block(scores, at->a, at->a);
        return sides;
    default:
        return counts_of_all(scores, at->place == RB_AT_FABRIC);
    }
}

/* The suspect with the pairs that pass it in one direction, or in both. */
static rb_candidate facing(const rb_side_counts *sides, rb_suspect at, rb_direction direction)
{
    at.direction = direction;
    rb_candidate candidate = {.at = at};
    if (direction != RB_INBOUND) {
        candidate.near = sides->near[RB_LEAVING];
        candidate.far = sides->far[RB_LEAVING];
    }
    if (direction != RB_OUTBOUND) {
        if (at.place != RB_AT_SWITCH || direction == RB_INBOUND) /* its own pairs count once */
            add(&candidate.near, sides->near[RB_ENTERING]);
        add(&candidate.far, sides->far[RB_ENTERING]);
    }
    /*
     * Bad pairs within its switch are no collisions, so there it takes a telling pair to clear it.
     */
    if (candidate.near.distinct >= RB_FEWEST_TO_SUSPECT) {
        candidate.near.good -= candidate.near.weak;
        candidate.far.good -= candidate.far.weak;
    }
    return candidate;
}

rb_candidate rb_candidate_at(const rb_scores *scores, rb_suspect at)
{
    rb_side_counts sides = counts_of(scores, &at);
    return facing(&sides, at, at.direction);
}

typedef struct {
    const rb_scores *scores;
    bool whole;
    rb_pair_counts all;
    rb_candidate found;
    int32_t most_proven[2]; /* of any port, and of the next */
    bool has_bad_block[RB_MAX_GROUPS];
} search;

static bool all_bad(rb_pair_counts counts)
{
    int32_t total = rb_pair_total(counts);
    return counts.good <= total / RB_BAD_FOR_EACH_GOOD && counts.bad >= RB_ALL_BAD_SHARE * total &&
           (!counts.recovered || counts.stayed > counts.recovered);
}

/* Each score says how well a suspect fits, and is 0 if it does not. */
static double score_whole(const rb_scores *scores, const rb_candidate *candidate)
{
    const rb_matrix *matrix = scores->matrix;
    rb_pair_counts both = plus(candidate->near, candidate->far, 1);
    rb_place place = candidate->at.place;
    /* A bandwidth pair has an edge each way, and one pair must not make a suspect. */
    bool twice = matrix->step->kind == RB_BANDWIDTH && candidate->at.direction == RB_NO_DIRECTION;
    if (both.distinct < RB_FEWEST_TO_SUSPECT + twice || !all_bad(candidate->near) ||
        !all_bad(candidate->far))
        return 0;
    /* Collisions alone can leave all pairs across links low, so there few good ones clear them. */
    if (place > RB_AT_PORT && !candidate->near.bad && rb_step_collides(matrix->step) &&
        !matrix->context->noisy && RB_MIN(both.good, both.recovered) >= RB_FEWEST_TO_SUSPECT)
        return 0;
    if (place == RB_AT_FABRIC && rb_is_relative(matrix->check) &&
        matrix->check->id != RB_CHECK_TAIL)
        return 0;
    if (place == RB_AT_SWITCH && !candidate->near.distinct)
        return 0;
    /* One stray low pair beside all of the root's does not move the blame from it. */
    if (place == RB_AT_FABRIC && matrix->context->pattern->rooted)
        both.bad--;
    /* Collisions cannot mimic bad pairs within a switch, so those suspects go first. */
    return both.bad + (candidate->near.distinct ? (double)UINT32_MAX : 0);
}

bool rb_is_all_bad(const rb_scores *scores, rb_suspect at)
{
    rb_candidate candidate = rb_candidate_at(scores, at);
    return !is_outrun(scores, &at) && score_whole(scores, &candidate) > 0;
}

/* One term of a log likelihood ratio. */
static double surprise(double found, double expected)
{
    return found > 0 ? found * log(found / expected) : 0;
}

/* A bad cable between switches can slow all of a port's distant pairs, but no near one. */
static bool cleared_nearby(const rb_candidate *port)
{
    double density = (double)port->far.bad / RB_MAX(rb_pair_total(port->far), 1);
    return !port->near.bad && density * port->near.good >= RB_CLEARING_PAIRS;
}

bool rb_may_be_its_path(const rb_matrix *matrix, const rb_candidate *suspect)
{
    const rb_context *context = matrix->context;
    const rb_check *check = matrix->check;
    rb_pair_counts both = plus(suspect->near, suspect->far, 1);
    bool of_speed = !context->soak && !check->sticky &&
                    (check->quantity == RB_OF_TIME || check->quantity == RB_OF_RATE);
    if (suspect->at.place != RB_AT_PORT || context->pattern->complete || both.good <= both.weak)
        return false;
    /* The root is in every pair, so it has those of a bad neighbour too. */
    if (context->pattern->rooted)
        return of_speed || check->quantity == RB_OF_DATA;
    return of_speed && (!context->group_count || !suspect->near.bad);
}

static double score_partial(const search *best, const rb_candidate *candidate)
{
    rb_place place = candidate->at.place;
    rb_pair_counts own = candidate->near;
    if (place != RB_AT_SWITCH)
        add(&own, candidate->far);
    int32_t fewest = place == RB_AT_PORT ? RB_FEWEST_ON_A_PORT : RB_FEWEST_ON_LINKS;
    if (place == RB_AT_SWITCH && own.bad > RB_MOSTLY_BAD_SHARE * rb_pair_total(own))
        fewest = RB_FEWEST_ON_A_PORT;
    if (place >= RB_AT_CORE || own.proven < fewest ||
        (place == RB_AT_PORT && cleared_nearby(candidate)) ||
        rb_may_be_its_path(best->scores->matrix, candidate))
        return 0;
    double all = best->all.proven, found = fmin(own.proven, all);
    /* The share stays below 1, so that the logarithm for the other pairs is finite. */
    double expected = all * fmin(0.99, (double)rb_pair_total(own) / rb_pair_total(best->all));
    double score = surprise(found, expected) + surprise(all - found, all - expected);
    /* Among few ports, pairs that are scattered by chance give one of them such a share. */
    bool leaves_little = place != RB_AT_PORT || found >= RB_PORT_EXCESS_SHARE * all ||
                         best->most_proven[0] + best->most_proven[1] >= all;
    bool stands_out =
        score > RB_CLEAR_EXCESS || found == all ||
        (found >= RB_EXCESS_SHARE * all && found >= RB_EXCESS_FACTOR * expected && leaves_little);
    return found > expected && stands_out ? score : 0;
}

/* Keeps the candidate if it is the best so far. Narrower suspects come first, and win ties. */
static bool offer(search *best, rb_candidate candidate)
{
    if (is_outrun(best->scores, &candidate.at))
        return false;
    candidate.score =
        best->whole ? score_whole(best->scores, &candidate) : score_partial(best, &candidate);
    if (candidate.score > best->found.score)
        best->found = candidate;
    return candidate.score > 0;
}

/* Trouble that only one of a cut's switches has is that switch's. */
static bool is_shared(const search *best, const rb_cut *cut)
{
    uint32_t troubled = 0;
    EACH_INSIDE (g, best->scores, cut) {
        rb_side_counts own = {0};
        if (!best->has_bad_block[g] || troubled == 2)
            continue;
        add_crossing(&own, best->scores, cut, g);
        rb_pair_counts both = plus(own.far[RB_LEAVING], own.far[RB_ENTERING], 1);
        troubled += (best->whole ? both.bad : both.proven) > 0;
    }
    return troubled >= RB_MIN(cut->size, 2);
}

static void consider(search *best, rb_place place, uint32_t a, uint32_t b)
{
    rb_suspect at = {place, a, b, RB_NO_DIRECTION};
    rb_side_counts sides = counts_of(best->scores, &at);
    bool island = place == RB_AT_SWITCH && !rb_pair_total(sides.far[RB_LEAVING]) &&
                  !rb_pair_total(sides.far[RB_ENTERING]);
    if (!best->scores->directed || place >= RB_AT_CORE || island) {
        offer(best, facing(&sides, at, RB_NO_DIRECTION));
        return;
    }
    bool in = offer(best, facing(&sides, at, RB_INBOUND));
    bool out = offer(best, facing(&sides, at, RB_OUTBOUND));
    bool scattered = !best->whole && place != RB_AT_PORT &&
                     sides.far[RB_LEAVING].proven >= RB_FEWEST_TO_SUSPECT &&
                     sides.far[RB_ENTERING].proven >= RB_FEWEST_TO_SUSPECT;
    if ((in && out) || scattered)
        offer(best, facing(&sides, at, RB_BOTH_WAYS));
}

static void count_most_proven(search *best)
{
    int32_t *most = best->most_proven;
    RB_EACH (const rb_side_counts, port, best->scores->ports,
             best->whole ? 0 : best->scores->matrix->context->cluster->driven_count) {
        int32_t own = port->near[RB_LEAVING].proven + port->near[RB_ENTERING].proven +
                      port->far[RB_LEAVING].proven + port->far[RB_ENTERING].proven;
        most[1] = RB_MAX(most[1], RB_MIN(most[0], own));
        most[0] = RB_MAX(most[0], own);
    }
}

rb_candidate rb_best_suspect(const rb_scores *scores, bool whole)
{
    const rb_context *context = scores->matrix->context;
    rb_candidate all = rb_candidate_at(scores, (rb_suspect){.place = RB_AT_FABRIC});
    search best = {scores, whole, .all = plus(all.near, all.far, 1)};
    if (!best.all.bad)
        return best.found;
    count_most_proven(&best);
    for (uint32_t i = 0; i < context->cluster->driven_count; i++)
        if (has_bad(&scores->ports[i]))
            consider(&best, RB_AT_PORT, i, 0);
    RB_EACH (const rb_pair, groups, scores->troubled, scores->troubled_count) {
        if (!is_troubled(scores, *groups))
            continue;
        best.has_bad_block[groups->src] = best.has_bad_block[groups->dst] = true;
        consider(&best, RB_AT_BLOCK, groups->src, groups->dst);
    }
    for (uint32_t i = 0; i < context->cut_count; i++)
        if (is_shared(&best, &context->cuts[i]))
            consider(&best, RB_AT_CUT, i, 0);
    /* Where there is only one switch, its fault is reported as the fabric's. */
    for (uint32_t g = 0; context->group_count > 1 && g < context->group_count; g++)
        consider(&best, RB_AT_SWITCH, g, 0);
    consider(&best, RB_AT_CORE, 0, 0);
    consider(&best, RB_AT_FABRIC, 0, 0);
    return best.found;
}
