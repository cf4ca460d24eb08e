/*
 * Finds a cause for each bad pair of a matrix. It tries suspects all of whose pairs are bad, cables
 * among them, then those with more than their share of bad pairs, and last the pairs themselves.
 */
#include "cover.h"
#include "paths.h"
#include "suspects.h"

typedef struct {
    rb_matrix *matrix;
    const rb_check *check;
    rb_causes *causes;
    rb_doubts *doubts;
    rb_scores scores;
    uint32_t *bad;   /* the bad edges, by sender */
    uint32_t *row;   /* by sender: its first in `bad` */
    uint32_t *taken; /* those that the last suspect covered */
    size_t open_count, taken_count;
    bool off_route; /* the routes contradict the readings */
} locator;

/* Pairs and blocks can be suspects by the thousand, so only their own senders are searched. */
static bool may_send_through(const rb_context *context, const rb_suspect *at, uint32_t sender)
{
    uint32_t own =
        at->place == RB_AT_BLOCK ? rb_group_of(context, sender) : rb_port_index(context, sender);
    return (at->place != RB_AT_BLOCK && at->place != RB_AT_PAIR) || own == at->a || own == at->b;
}

/* Covers the bad edges that pass the suspect and were not covered yet. */
static void take_some(locator *work, const rb_suspect *at, bool only_slight)
{
    const rb_context *context = work->matrix->context;
    work->taken_count = 0;
    for (uint32_t from = 0; from < context->cluster->worker_count; from++) {
        if (!may_send_through(context, at, from))
            continue;
        for (uint32_t i = work->row[from]; i < work->row[from + 1]; i++) {
            rb_edge *edge = &work->matrix->edges[work->bad[i]];
            if (!edge->covered && (!only_slight || rb_is_slight(work->check, edge)) &&
                rb_passes(context, edge, at, at->direction)) {
                rb_scores_count(&work->scores, edge, -1);
                edge->covered = true;
                work->taken[work->taken_count++] = work->bad[i];
            }
        }
    }
    work->open_count -= work->taken_count;
}

static void take(locator *work, const rb_suspect *at)
{
    take_some(work, at, false);
}

/* A slight delay is only named, and so is a rate that is barely behind its like. */
static bool is_serious(const rb_matrix *matrix, const rb_edge *edge)
{
    const rb_check *check = matrix->check;
    const rb_cell *cell = rb_edge_cell(matrix, edge);
    /* Where PCIe sets the rate, healthy ports have read 4.8% apart. */
    double precision = rb_is_link_bound(matrix, cell) ? RB_LEVEL_PRECISION : 1;
    return !rb_is_slight(check, edge) || !rb_is_relative(check) ||
           (check->quantity == RB_OF_RATE && !edge->unlike &&
            edge->value < edge->expected * (1 - RB_FAILING_SHARE * precision));
}

/* Higher is worse. */
static double badness(const locator *work, const rb_edge *edge)
{
    double share = edge->value / edge->limit;
    return work->check->quantity == RB_OF_RATE ? -share : share;
}

/*
 * The example comes from the readings that were confirmed alone, or failing that from the firm
 * ones. It is the least bad of them, or for a sticky check the worst.
 */
static rb_symptom symptom_of(const locator *work, const uint32_t *edges, size_t count)
{
    rb_symptom symptom = {.step = work->matrix->step_index, .bad = (uint32_t)count};
    int best_standing = -1;
    uint32_t example = edges[0], gross = 0, serious = 0;
    bool unmended = false;
    double sign = work->check->sticky ? -1 : 1;
    for (size_t i = 0; i < count; i++) {
        const rb_edge *edge = &work->matrix->edges[edges[i]];
        int standing = edge->firm + (edge->firm && edge->repeated);
        gross += !rb_is_slight(work->check, edge);
        unmended |= edge->held && edge->firm && !rb_is_slight(work->check, edge);
        symptom.firm += standing > 0;
        symptom.repeated += standing == 2;
        serious += standing == 2 && is_serious(work->matrix, edge);
        if (standing > best_standing ||
            (standing == best_standing &&
             sign * badness(work, edge) < sign * badness(work, &work->matrix->edges[example]))) {
            best_standing = standing;
            example = edges[i];
        }
    }
    symptom.example = rb_matrix_quote(work->matrix, example);
    /* With no switches known, its other pairs are allowed a longer path. */
    symptom.fails = (unmended && !work->matrix->context->group_count) ||
                    is_serious(work->matrix, &work->matrix->edges[example]) ||
                    (!rb_edge_is_noisy(work->matrix->context, &symptom.example) &&
                     2 * serious > symptom.repeated) ||
                    (2 * (size_t)gross > count && !rb_step_collides(work->matrix->step));
    symptom.total = symptom.bad;
    return symptom;
}

/* Healthy fabrics have slight readings too, so those leave no gap unless they have `weight`, or
 * failed before. */
static void doubt(locator *work, const uint32_t *edges, size_t count, bool weight)
{
    rb_doubts *doubts = work->doubts;
    const rb_edge *all = work->matrix->edges;
    for (size_t i = 0; i < count; i++) {
        const rb_edge *edge = &all[edges[i]];
        doubts->held |= edge->held;
        if (!weight && !edge->held && rb_is_slight(work->check, edge))
            doubts->slight++;
        else if (!doubts->doubted++ ||
                 badness(work, edge) > badness(work, &all[doubts->worst_doubt]))
            doubts->worst_doubt = edges[i];
    }
}

static bool can_fail(const locator *work)
{
    return work->check->severity == RB_FAILS ||
           (work->check->severity == RB_FAILS_IN_SOAK && work->matrix->context->soak);
}

static rb_cause *blame(locator *work, rb_suspect at, rb_symptom symptom, bool settled)
{
    const rb_check *check = work->check;
    bool fails = can_fail(work) && symptom.fails;
    rb_cause *cause = rb_causes_add(work->causes, at, check, symptom, fails);
    cause->settled |= settled && fails;
    cause->off_route |= work->off_route && at.place != RB_AT_PORT &&
                        !rb_edge_is_near(work->matrix->context, &symptom.example);
    return cause;
}

/* A port or a pair that was never tried without some cable cannot be told from it. */
static void name_common_cables(const locator *work, rb_cause *cause, const uint32_t *edges,
                               size_t count)
{
    if (work->matrix->context->ends && !work->off_route && !cause->candidates.count)
        cause->candidates = rb_common_cables(work->matrix, edges, count);
}

/*
 * Before new suspects are sought, a known cause explains only bad readings of its own quantity, so
 * that another fault in the same place is still found. Afterwards (`late`) it explains any.
 */
static bool may_explain(const locator *work, const rb_cause *cause, bool late)
{
    const rb_check *check = work->check;
    if (!cause->fails && can_fail(work))
        return false;
    /* A port has so few partners there that all may be pairs which were bad before. */
    if (rb_is_load_phase(work->matrix->step) && cause->symptoms[check->id].check)
        return true;
    if (cause->at.place == RB_AT_CORE || cause->at.place == RB_AT_FABRIC)
        return late && (cause->symptoms[check->id].check ||
                        (!rb_is_relative(work->check) && rb_cause_concerns(cause, check)));
    if (late)
        return !check->own_fault || cause->at.place == RB_AT_PORT;
    return cause->at.place != RB_AT_PAIR && rb_cause_concerns(cause, check);
}

static void explain_by_known(locator *work, bool late)
{
    const rb_check *check = work->check;
    for (size_t i = 0; i < work->causes->count && work->open_count; i++) {
        rb_cause *cause = &work->causes->items[i];
        /*
         * A place that is named for lagging its like is not failed by the floor for the same. One
         * that lags another chip may be any distance below it.
         */
        const rb_symptom *lag = &cause->symptoms[RB_CHECK_BANDWIDTH];
        if (!cause->fails && !late && check->id == RB_CHECK_MIN_BW && lag->check &&
            !lag->example.unlike)
            take_some(work, &cause->at, true);
        if (!may_explain(work, cause, late))
            continue;
        rb_suspect at = cause->at;
        if (late && (at.place != RB_AT_PAIR || !work->scores.directed))
            at.direction = RB_NO_DIRECTION;
        take(work, &at);
        /* Its finding also tells of failed pairs, and of broken limits that the user set. */
        if (!work->taken_count || !work->matrix->binds || cause->symptoms[check->id].check)
            continue;
        rb_symptom symptom = symptom_of(work, work->taken, work->taken_count);
        symptom.check = symptom.example.firm ? check : NULL;
        symptom.fails = check->own_fault; /* a failing symptom may name the finding */
        symptom.total = 0;                /* unknown */
        cause->symptoms[check->id] = symptom;
    }
}

/* Whether the sweep is enough to blame a suspect whose pairs are all bad. */
static bool speaks_for_itself(const locator *work, const rb_candidate *suspect)
{
    const rb_matrix *matrix = work->matrix;
    const rb_context *context = matrix->context;
    uint32_t firm = 0, unfirm_alone = 0, unsure = 0;
    for (size_t i = 0; i < work->taken_count; i++) {
        const rb_edge *edge = &matrix->edges[work->taken[i]];
        /* A busy host slows a stream slightly without leaving a trace. */
        bool needs_retest = rb_is_slight(work->check, edge) && rb_edge_is_noisy(context, edge);
        unsure += needs_retest;
        firm += edge->firm && (!needs_retest || (edge->repeated && !matrix->drifting));
        unfirm_alone += edge->alone && !edge->firm;
    }
    if (firm >= RB_FEWEST_TO_SUSPECT)
        return suspect->at.place != RB_AT_PORT ||
               rb_find_untried_partner(matrix, suspect->at.a) == RB_NONE;
    if (unfirm_alone || unsure == work->taken_count || work->check->quantity == RB_OF_CONTACT ||
        rb_step_runs_together(context->result, matrix->step))
        return false;
    if (!rb_step_collides(matrix->step))
        return true;
    /* Without real switches to go by, only a full row is sure to hold a port's neighbours. */
    bool meets_neighbours =
        (context->group_count && !context->unhinted) ||
        (context->pattern->complete &&
         work->taken_count >= (size_t)(RB_NEIGHBOURS_SHARE * context->cluster->driven_count));
    return suspect->near.bad >= RB_FEWEST_TO_SUSPECT && meets_neighbours;
}

/* On a fabric whose flows collide there are very many such suspects, and nearly all are sound. */
static bool may_be_collisions(const locator *work, const rb_candidate *suspect)
{
    return rb_step_collides(work->matrix->step) && work->check->quantity != RB_OF_CONTACT &&
           !suspect->near.bad && !suspect->far.alone;
}

/* Asks for one retest, of the pair that is likeliest to clear the suspect. */
static void probe(locator *work, rb_place place)
{
    const rb_edge *edges = work->matrix->edges;
    uint32_t best = work->taken[0];
    for (size_t i = 1; i < work->taken_count; i++) {
        const rb_edge *edge = &edges[work->taken[i]];
        if (edge->tries != edges[best].tries ? edge->tries > edges[best].tries
                                             : badness(work, edge) < badness(work, &edges[best]))
            best = work->taken[i];
    }
    *RB_APPEND(work->doubts->low, work->doubts->low_count) = best;
    work->doubts->probe_count++;
    /* In a tree, two leaves that each reach others have no link of their own. */
    const rb_context *context = work->matrix->context;
    work->doubts->suspected |=
        !rb_is_slight(work->check, &edges[best]) &&
        (place != RB_AT_BLOCK || context->group_count <= RB_MOST_DIRECT_GROUPS) &&
        !rb_step_runs_together(context->result, work->matrix->step);
    doubt(work, work->taken, work->taken_count, false);
}

/* A port that is good on its own switch, and bad with just one other, has a bad route. */
static rb_suspect place_of(const locator *work, const rb_candidate *suspect, bool whole)
{
    const rb_context *context = work->matrix->context;
    rb_suspect at = suspect->at;
    if (rb_may_be_its_path(work->matrix, suspect))
        return (rb_suspect){.place = context->group_count > 1 ? RB_AT_CORE : RB_AT_FABRIC};
    if (whole || at.place != RB_AT_PORT || suspect->near.bad || !suspect->near.good)
        return at;
    uint32_t own = context->group[at.a], other = RB_NONE, size = 0;
    RB_EACH (const uint32_t, index, work->taken, work->taken_count) {
        const rb_edge *edge = &work->matrix->edges[*index];
        uint32_t far = rb_group_of(
            context, rb_port_index(context, edge->from) == at.a ? edge->to : edge->from);
        if (other != RB_NONE && far != other)
            return at;
        other = far;
    }
    for (uint32_t i = 0; i < context->cluster->driven_count; i++)
        size += context->group[i] == other;
    if (RB_MAX(own, other) >= context->group_count || work->taken_count < size)
        return at;
    if (own > other && (at.direction == RB_INBOUND || at.direction == RB_OUTBOUND))
        at.direction = at.direction == RB_INBOUND ? RB_OUTBOUND : RB_INBOUND;
    return (rb_suspect){RB_AT_BLOCK, RB_MIN(own, other), RB_MAX(own, other), at.direction};
}

/* A port that all of those pairs have may have died after its good ones. */
static void doubt_the_ends(const locator *work, const uint32_t *edges, size_t count)
{
    const rb_matrix *matrix = work->matrix;
    const uint32_t ends[] = {matrix->edges[*edges].from, matrix->edges[*edges].to};
    RB_EACH (const uint32_t, end, ends, RB_COUNT(ends)) {
        size_t same = 0;
        while (same < count &&
               (matrix->edges[edges[same]].from == *end || matrix->edges[edges[same]].to == *end))
            same++;
        if (same == count)
            rb_seek_sign_of_life(matrix, rb_port_index(matrix->context, *end), work->doubts);
    }
}

/* Blames a suspect, or asks for the retests that would. With `whole`, all of its pairs are bad. */
static void accuse(locator *work, const rb_candidate *suspect, bool whole)
{
    take(work, &suspect->at);
    rb_symptom symptom = symptom_of(work, work->taken, work->taken_count);
    symptom.total = (uint32_t)(rb_pair_total(suspect->near) + rb_pair_total(suspect->far));
    const rb_cause *cause = rb_cause_at(work->causes, &suspect->at);
    bool known = cause && cause->settled;
    size_t planned = work->doubts->alone_count;
    symptom.partial = !whole;
    if (!whole) /* the others may only have collided */
        symptom.bad = symptom.firm;
    if (!known && whole && may_be_collisions(work, suspect)) {
        probe(work, suspect->at.place);
        return;
    }
    if (!known && !work->check->sticky)
        rb_plan_retests(work->matrix, &suspect->at, work->taken, work->taken_count, work->doubts);
    if (!known && rb_asks_for_partners(work->check)) {
        rb_plan_missing_pairs(
            work->matrix,
            &(rb_accusation){suspect, whole, &symptom.example, work->taken, work->taken_count},
            work->doubts);
        if (suspect->at.place != RB_AT_PORT)
            doubt_the_ends(work, work->taken, work->taken_count);
    }
    rb_suspect at = place_of(work, suspect, whole);
    if (!known && at.place == RB_AT_PORT)
        at = rb_allow_for_change(&work->scores, at, &symptom.example, work->doubts);
    if (known || !whole || speaks_for_itself(work, suspect)) {
        rb_cause *own = blame(work, at, symptom, whole && planned == work->doubts->alone_count);
        name_common_cables(work, own, work->taken, work->taken_count);
    } else {
        bool weight =
            !rb_is_slight(work->check, &symptom.example) ||
            (symptom.fails && (symptom.firm || !symptom.example.alone || !work->matrix->drifting));
        doubt(work, work->taken, work->taken_count, weight);
        work->doubts->suspected |= weight;
        if (!weight && suspect->at.place == RB_AT_PORT && !work->doubts->slight_port)
            work->doubts->slight_port = suspect->at.a + 1;
    }
}

static bool may_be_long_cables(const rb_matrix *matrix, const rb_edge *edge)
{
    return matrix->check->id == RB_CHECK_LATENCY &&
           rb_edge_span(matrix->context, edge) >= RB_SAME_SWITCH + 4 &&
           edge->value <= edge->expected + RB_UNEVEN_ROUTES_US;
}

typedef struct {
    const rb_context *context;
    const rb_suspect *at;
    rb_symptom *symptom;
} crossings;

static void count_crossing(void *self, const rb_edge *edge)
{
    crossings *count = self;
    bool crosses =
        edge->grade == RB_FAIR && rb_passes(count->context, edge, count->at, count->at->direction);
    count->symptom->total += crosses;
    count->symptom->healthy += edge->grade == RB_GOOD || (edge->grade == RB_FAIR && !crosses);
}

/* Counts the pairs that cross it and are not explained otherwise, and the good ones elsewhere. */
static void count_crossings(const locator *work, const rb_suspect *at, rb_symptom *symptom)
{
    const rb_matrix *matrix = work->matrix;
    crossings count = {matrix->context, at, symptom};
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        count_crossing(&count, edge);
    rb_visit_unsampled(matrix, count_crossing, &count);
}

/* Returns whether its pairs are accounted for. */
static bool accuse_cable(locator *work, const rb_cover *cover, const rb_cable_suspect *suspect)
{
    const rb_matrix *matrix = work->matrix;
    const rb_cause *earlier = rb_cause_at(work->causes, &suspect->at);
    bool known = earlier && earlier->settled;
    size_t planned = work->doubts->alone_count;
    uint32_t *own = work->taken, unshared = 0, proven = 0;
    work->taken_count = 0;
    /* A pair that crosses two suspects says nothing of either. */
    RB_EACH (const uint32_t, index, work->bad, matrix->bad_count) {
        const rb_edge *edge = &matrix->edges[*index];
        if (edge->covered ||
            !rb_passes(matrix->context, edge, &suspect->at, suspect->at.direction) ||
            rb_crosses_another(matrix, cover, suspect, edge))
            continue;
        own[work->taken_count++] = *index;
        proven += rb_edge_is_proven(matrix, edge);
        unshared += rb_is_trusted(matrix, edge) && !rb_is_slight(work->check, edge) &&
                    !rb_edge_is_noisy(matrix->context, edge);
    }
    if (!known && !work->check->sticky) {
        rb_plan_retests(matrix, &suspect->at, own, work->taken_count, work->doubts);
        rb_plan_crossings(matrix, cover, suspect, work->causes, work->taken_count, work->doubts);
    }
    if (work->taken_count < RB_FEWEST_TO_SUSPECT)
        return false; /* it is judged as a pair */
    rb_symptom symptom = symptom_of(work, own, work->taken_count);
    count_crossings(work, &suspect->at, &symptom);
    if (symptom.bad < RB_ALL_BAD_SHARE * symptom.total)
        return false;
    symptom.fails &= !may_be_long_cables(matrix, &symptom.example);
    if (known || proven >= RB_FEWEST_TO_SUSPECT || unshared >= RB_FEWEST_ON_A_CABLE ||
        (symptom.firm >= RB_FEWEST_TO_SUSPECT &&
         !rb_edge_is_noisy(matrix->context, &symptom.example))) {
        rb_cause *cause = blame(work, suspect->at, symptom, planned == work->doubts->alone_count);
        if (!cause->candidates.count || suspect->candidates.count < cause->candidates.count)
            cause->candidates = suspect->candidates;
        cause->one_entry = rb_is_directed(matrix);
        RB_EACH (const uint32_t, index, own, work->taken_count)
            cause->one_entry &= matrix->edges[*index].to == symptom.example.to;
    } else {
        doubt(work, own, work->taken_count, false);
        work->doubts->suspected |= !rb_is_slight(work->check, &symptom.example);
    }
    return true;
}

static void accuse_cables(locator *work)
{
    rb_cover cover = rb_find_cover(work->matrix, work->bad, work->matrix->bad_count);
    work->off_route = work->causes->off_route |= cover.contradicted;
    cover.count = work->off_route ? 0 : cover.count;
    RB_AUTO bool *accused = rb_alloc(cover.count, sizeof *accused);
    for (uint32_t i = 0; i < cover.count; i++)
        accused[i] = accuse_cable(work, &cover, &cover.suspects[i]);
    for (uint32_t i = 0; i < cover.count; i++)
        if (accused[i])
            take(work, &cover.suspects[i].at);
    free(cover.suspects);
}

/* Bad pairs within a switch cross no cable, and no few cables explain all of a wide suspect. */
static bool goes_before_cables(const locator *work, const rb_candidate *best)
{
    return best->score > 0 &&
           (best->near.distinct ||
            (best->at.place > RB_AT_CABLE &&
             best->far.bad > RB_WIDER_THAN_CABLES * rb_most_on_a_cable(work->matrix, work->bad,
                                                                       work->matrix->bad_count)));
}

/* Lists the proven and unexplained pairs of ports. It stops at RB_MOST_SINGLE_PAIRS + 1. */
static size_t find_single_pairs(const locator *work, rb_pair *pairs)
{
    const rb_worker *ends = work->matrix->context->cluster->workers;
    size_t count = 0;
    for (size_t i = 0; i < work->matrix->bad_count && count <= RB_MOST_SINGLE_PAIRS; i++) {
        const rb_edge *edge = &work->matrix->edges[work->bad[i]];
        if (edge->covered || !rb_edge_is_proven(work->matrix, edge))
            continue;
        uint32_t a = ends[edge->from].port, b = ends[edge->to].port;
        pairs[count] = (rb_pair){RB_MIN(a, b), RB_MAX(a, b)};
        size_t same = 0;
        while (pairs[same].src != pairs[count].src || pairs[same].dst != pairs[count].dst)
            same++;
        count += same == count;
    }
    return count;
}

/* A port that every pair has: one of its several workers is slow. */
static uint32_t common_port(const rb_pair *pairs, size_t count)
{
    uint32_t port =
        pairs[0].src == pairs[1].src || pairs[0].src == pairs[1].dst ? pairs[0].src : pairs[0].dst;
    for (size_t i = 0; i < count; i++)
        if (pairs[i].src != port && pairs[i].dst != port)
            return RB_NONE;
    return port;
}

/* Many pairs that share no suspect are one finding, on the spines or on the fabric. */
static void accuse_scattered(locator *work)
{
    rb_pair pairs[RB_MOST_SINGLE_PAIRS + 1];
    for (size_t count; (count = find_single_pairs(work, pairs)) > RB_MOST_SINGLE_PAIRS;) {
        const rb_context *context = work->matrix->context;
        rb_suspect at = {.place = context->group_count > 1 ? RB_AT_CORE : RB_AT_FABRIC};
        for (size_t i = 0; i < count; i++)
            if (context->group[pairs[i].src] == context->group[pairs[i].dst])
                at.place = RB_AT_FABRIC;
        if (common_port(pairs, count) != RB_NONE)
            at = (rb_suspect){RB_AT_PORT, .a = common_port(pairs, count)};
        rb_candidate suspect = rb_candidate_at(&work->scores, at);
        accuse(work, &suspect, false);
    }
}

static uint8_t retests_owed(const locator *work, const rb_edge *edge)
{
    if (work->check->sticky)
        return 0;
    if (work->matrix->unsteady)
        return RB_UNSTEADY_PAIR_RETESTS;
    return work->check->quantity == RB_OF_CONTACT          ? 1
           : rb_edge_is_noisy(work->matrix->context, edge) ? RB_NOISY_PAIR_RETESTS
                                                           : RB_PAIR_RETESTS;
}

static void accuse_pair(locator *work, uint32_t index, size_t *retested)
{
    const rb_matrix *matrix = work->matrix;
    const rb_edge *edge = &matrix->edges[index];
    rb_doubts *doubts = work->doubts;
    bool owed = edge->alone < retests_owed(work, edge), proven = rb_edge_is_proven(matrix, edge);
    size_t planned = doubts->alone_count;
    if (owed && !edge->alone && !edge->firm) {
        *RB_APPEND(doubts->low, doubts->low_count) = index;
    } else if (owed && (*retested)++ < RB_MOST_PAIRS_RETESTED) {
        *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){edge->from, edge->to};
    } else if (!owed && proven && rb_asks_for_partners(work->check) && rb_is_sparse(matrix)) {
        rb_plan_new_partner(matrix, edge, true, false, doubts);
        rb_plan_new_partner(matrix, edge, false, false, doubts);
    }
    if (!owed && proven)
        doubt_the_ends(work, &index, 1);
    if (proven && work->scores.directed && rb_step_collides(matrix->step) &&
        !rb_edge_is_near(matrix->context, edge) && rb_is_relative(work->check) &&
        !work->check->sticky)
        rb_plan_other_senders(matrix, edge, doubts);
    if (!proven) {
        doubts->disturbed |=
            edge->alone && !rb_is_slight(work->check, edge) && (!edge->firm || matrix->unsteady);
        doubt(work, &index, 1, false);
        return;
    }
    rb_suspect at = {RB_AT_PAIR, rb_port_index(matrix->context, edge->from),
                     rb_port_index(matrix->context, edge->to),
                     work->scores.directed ? RB_OUTBOUND : RB_NO_DIRECTION};
    if (at.a == at.b)
        at = (rb_suspect){RB_AT_PORT, .a = at.a};
    rb_symptom symptom = symptom_of(work, &index, 1);
    symptom.fails &= !may_be_long_cables(matrix, edge);
    name_common_cables(work, blame(work, at, symptom, !owed && planned == doubts->alone_count),
                       &index, 1);
}

/* On busy hosts any pair may have a long tail. Like pairs judge a pair just under the floor. */
static void excuse_strays(locator *work)
{
    for (size_t i = 0; i < work->matrix->bad_count; i++) {
        rb_edge *edge = &work->matrix->edges[work->bad[i]];
        bool stray = work->check->id == RB_CHECK_TAIL
                         ? rb_edge_is_noisy(work->matrix->context, edge)
                         : !rb_is_relative(work->check) && rb_is_slight(work->check, edge);
        if (stray && !edge->covered) {
            rb_scores_count(&work->scores, edge, -1);
            edge->covered = true;
        }
    }
}

/* If all of a port's bad flows have a suspect at their other end too, gives one of those. */
static bool is_needless(const locator *work, rb_suspect at, rb_suspect *other)
{
    const rb_context *context = work->matrix->context;
    if (at.place != RB_AT_PORT || (at.direction != RB_INBOUND && at.direction != RB_OUTBOUND))
        return false;
    bool inbound = at.direction == RB_INBOUND;
    for (size_t i = 0; i < work->matrix->bad_count; i++) {
        const rb_edge *edge = &work->matrix->edges[work->bad[i]];
        if (edge->covered || !rb_passes(context, edge, &at, at.direction))
            continue;
        *other = (rb_suspect){RB_AT_PORT, rb_port_index(context, inbound ? edge->from : edge->to),
                              .direction = inbound ? RB_OUTBOUND : RB_INBOUND};
        if (!rb_is_all_bad(&work->scores, *other))
            return false;
    }
    return true;
}

/* The only good sender receives from none but bad ones, and must not be blamed for them. */
static rb_candidate prefer_the_needed(const locator *work, rb_candidate best)
{
    rb_suspect other = best.at, third;
    bool swap = is_needless(work, best.at, &other) && !is_needless(work, other, &third);
    return swap ? rb_candidate_at(&work->scores, other) : best;
}

static void accuse_wholes(locator *work)
{
    for (bool cables_owed = work->matrix->context->ends;;) {
        rb_candidate best = rb_best_suspect(&work->scores, true);
        if (cables_owed && !goes_before_cables(work, &best)) {
            accuse_cables(work);
            cables_owed = false;
        } else if (best.score > 0) {
            best = prefer_the_needed(work, best);
            accuse(work, &best, true);
        } else {
            return;
        }
    }
}

rb_doubts rb_locate(rb_matrix *matrix, rb_causes *causes)
{
    rb_doubts doubts = {0};
    if (!matrix->bad_count)
        return doubts;
    uint32_t ends = matrix->context->cluster->worker_count;
    locator work = {matrix,
                    matrix->check,
                    causes,
                    &doubts,
                    rb_scores_open(matrix),
                    .bad = rb_alloc(matrix->bad_count, sizeof *work.bad),
                    .row = rb_alloc(ends + 2, sizeof *work.row),
                    .taken = rb_alloc(matrix->bad_count, sizeof *work.taken)};
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        work.row[edge->from + 2] += edge->grade == RB_BAD;
    for (uint32_t from = 0; from < ends; from++)
        work.row[from + 2] += work.row[from + 1];
    for (uint32_t i = 0; i < matrix->edge_count; i++)
        if (matrix->edges[i].grade == RB_BAD)
            work.bad[work.row[matrix->edges[i].from + 1]++] = i;
    work.open_count = matrix->bad_count;
    explain_by_known(&work, false);
    accuse_wholes(&work);
    explain_by_known(&work, true);
    excuse_strays(&work);
    for (rb_candidate best; (best = rb_best_suspect(&work.scores, false)).score > 0;)
        accuse(&work, &best, false);
    accuse_scattered(&work);
    for (size_t i = 0, retested = 0; i < matrix->bad_count; i++)
        if (!matrix->edges[work.bad[i]].covered)
            accuse_pair(&work, work.bad[i], &retested);
    rb_scores_close(&work.scores);
    free(work.bad);
    free(work.row);
    free(work.taken);
    return doubts;
}

void rb_doubts_free(rb_doubts *doubts)
{
    free(doubts->alone);
    free(doubts->low);
}
