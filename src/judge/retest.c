/* Measures suspects again: the most telling pairs alone, then the merely low ones in groups. */
#include "cause.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_TURNS = 200,    /* of judging and measuring one step */
    LOOSE_ALONE = 8,     /* most loose pairs that a turn measures singly */
    FEWEST_BATCHES = 16, /* of a turn, so that groups shrink as the loose pairs dwindle */
    A_TRY = 1 << 16,     /* what each retest that a pair stayed low in adds to its priority */
    LOOK_AHEAD = 32,     /* times a group's size, for pairs whose ports are free */
};

typedef struct {
    const rb_survey *survey;
    rb_measure_fn *measure;
    void *context;
    rb_causes settled;
    uint64_t random;
    bool going;
    uint32_t step;
    double group_size;
    size_t was_loose, grouped; /* in the last turn: loose pairs, and those measured in groups */
} retester;

typedef struct {
    rb_pair flow;
    uint32_t priority;
    uint8_t tries;
} loose_pair;

/* What one turn is to measure. */
typedef struct {
    rb_pair *alone;
    size_t alone_count;
    loose_pair *loose, *probes;
    size_t loose_count, probe_count;
} agenda;

static void measure_flows(retester *work, rb_pair *flows, uint32_t count)
{
    const rb_step *step = &work->survey->result->steps[work->step];
    for (uint32_t i = 0; step->kind == RB_BANDWIDTH && step->from_dst && i < count; i++)
        flows[i] = (rb_pair){flows[i].dst, flows[i].src};
    work->going = work->going && work->measure(work->context, work->step, flows, count);
}

static void add_alone(agenda *turn, const rb_step *step, rb_pair flow)
{
    RB_EACH (const rb_pair, pair, turn->alone, turn->alone_count)
        if ((pair->src == flow.src && pair->dst == flow.dst) ||
            (step->bidirectional && pair->src == flow.dst && pair->dst == flow.src))
            return;
    *RB_APPEND(turn->alone, turn->alone_count) = flow;
}

/*
 * First come pairs that may share a route with one known to be bad, then those that stayed low most
 * often. Flows that collide split a link evenly, so a reading that is no such share is next, and so
 * is one that would take very many of them.
 */
static uint32_t priority_of(retester *work, const rb_edge *edge, bool kindred)
{
    double flows = edge->expected / edge->value;
    bool odd = !(flows > 1.5 && flows < 5.5 && fabs(flows / round(flows) - 1) < 0.1);
    return A_TRY * (edge->tries + (kindred ? UINT8_MAX + 1U : 0)) + (odd ? A_TRY / 2U : 0) +
           rb_random_below(&work->random, A_TRY / 2);
}

/* By endpoint, from 1: the group of a partner with which it is bad for no known reason. */
static uint32_t *find_bad_routes(const rb_matrix *matrix)
{
    uint32_t *from = rb_alloc(matrix->survey->result->endpoint_count, sizeof *from);
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (edge->firm && edge->repeated && !edge->covered) {
            from[edge->to] = matrix->survey->group[edge->from] + 1;
            from[edge->from] = matrix->survey->group[edge->to] + 1;
        }
    }
    return from;
}

/* A good pair, measured last, shows whether busy hosts have slowed everything meanwhile. */
static bool find_control(retester *work, const rb_matrix *matrix, rb_pair *control)
{
    uint32_t seen = 0;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if (edge->grade == RB_GOOD && !rb_random_below(&work->random, ++seen))
            *control = (rb_pair){edge->from, edge->to};
    return seen > 0;
}

static void note_doubts(retester *work, const rb_matrix *matrix, const rb_doubts *doubts,
                        bool *listed, agenda *turn)
{
    for (size_t i = 0; i < doubts->alone_count; i++)
        add_alone(turn, matrix->step, doubts->alone[i]);
    if (!doubts->probe_count && !doubts->loose_count)
        return;
    uint32_t *bad_routes = find_bad_routes(matrix);
    for (size_t i = 0; i < doubts->probe_count + doubts->loose_count; i++) {
        bool probe = i < doubts->probe_count;
        uint32_t index = probe ? doubts->probes[i] : doubts->loose[i - doubts->probe_count];
        const rb_edge *edge = &matrix->edges[index];
        if (listed[index])
            continue;
        listed[index] = true;
        bool kindred = !probe && work->survey->group_count &&
                       bad_routes[edge->to] == work->survey->group[edge->from] + 1;
        *(probe ? RB_APPEND(turn->probes, turn->probe_count)
                : RB_APPEND(turn->loose, turn->loose_count)) =
            (loose_pair){{edge->from, edge->to}, priority_of(work, edge, kindred), edge->tries};
    }
    free(bad_routes);
}

static rb_causes copy_causes(const rb_causes *causes, bool only_settled)
{
    rb_causes copy = {0};
    for (size_t i = 0; i < causes->count; i++)
        if (causes->items[i].settled || !only_settled)
            *RB_APPEND(copy.items, copy.count) = causes->items[i];
    return copy;
}

/* Judges the step afresh, and returns the causes with those settled before. */
static rb_causes draw_up(retester *work, agenda *turn)
{
    rb_causes causes = copy_causes(&work->settled, false);
    rb_matrix matrix;
    rb_matrix_open(&matrix, work->survey, work->step);
    bool *listed = rb_alloc(matrix.edge_count, sizeof *listed), controlled = false;
    rb_pair control = {0};
    for (const rb_check *check = rb_check_order; *check != RB_CHECKS; check++) {
        if (rb_checks[*check].sticky || !rb_matrix_grade(&matrix, *check))
            continue;
        rb_doubts doubts = {0};
        rb_locate(&matrix, &causes, &doubts);
        note_doubts(work, &matrix, &doubts, listed, turn);
        if (work->survey->noisy && rb_checks[*check].relative && !controlled &&
            (doubts.alone_count || doubts.loose_count))
            controlled = find_control(work, &matrix, &control);
        rb_doubts_free(&doubts);
    }
    if (controlled && turn->alone_count)
        add_alone(turn, matrix.step, control);
    free(listed);
    rb_matrix_close(&matrix);
    return causes;
}

static int by_priority(const void *left, const void *right)
{
    const loose_pair *a = left, *b = right;
    return (a->priority < b->priority) - (a->priority > b->priority);
}

/* Takes pairs from near the front, whose ports are free and whose switches are evenly loaded. */
static uint32_t take_group(const retester *work, loose_pair *loose, size_t count, uint32_t size,
                           rb_pair *flows)
{
    const rb_survey *survey = work->survey;
    const rb_endpoint *ends = survey->result->endpoints;
    bool *busy = rb_alloc(survey->result->endpoint_count, sizeof *busy);
    rb_pair *load = rb_alloc(survey->group_count + 1, sizeof *load); /* flows out and in */
    uint32_t taken = 0, most = (size - 1) / RB_MAX(survey->group_count, 1) + 1;
    for (size_t i = 0; i < RB_MIN(count, LOOK_AHEAD * (size_t)size) && taken < size; i++) {
        rb_pair flow = loose[i].flow;
        bool *from = &busy[ends[flow.src].speaker], *to = &busy[ends[flow.dst].speaker];
        uint32_t *out = &load[survey->group[flow.src]].src,
                 *in = &load[survey->group[flow.dst]].dst;
        if (*from || *to || *out == most || *in == most)
            continue;
        *from = *to = true;
        ++*out;
        ++*in;
        loose[i] = loose[taken];
        flows[taken++] = flow;
    }
    free(busy);
    free(load);
    return taken;
}

/* Returns how many pairs were measured. */
static size_t measure_groups(retester *work, loose_pair *loose, size_t count, size_t size,
                             size_t batches)
{
    rb_pair *flows = rb_alloc(size, sizeof *flows);
    size_t done = 0;
    for (size_t i = 0; work->going && done < count && i < batches; i++) {
        uint32_t taken = take_group(work, loose + done, count - done, (uint32_t)size, flows);
        measure_flows(work, flows, taken);
        done += taken;
    }
    free(flows);
    return done;
}

/* Groups clear most pairs in a given time when about half of their flows still collide. */
static void adapt_group_size(retester *work, size_t loose)
{
    double cleared = (double)work->was_loose - (double)loose, grouped = (double)work->grouped;
    if (work->grouped && cleared >= 0 && cleared < 0.35 * grouped)
        work->group_size = fmax(1, work->group_size * 0.6);
    else if (work->grouped && cleared > 0.65 * grouped)
        work->group_size = fmin(work->survey->port_count / 2.0, work->group_size * 1.5);
    work->was_loose = loose;
}

/* A turn is short, so that pairs that stay low soon show a common cause, which spares the rest. */
static void measure_loose(retester *work, loose_pair *loose, size_t count)
{
    qsort(loose, count, sizeof *loose, by_priority);
    adapt_group_size(work, count);
    /* With one flow to each switch, few can collide. */
    size_t sparse = RB_MIN(work->survey->group_count, count / 4);
    size_t size =
        (size_t)fmax(1, fmin(work->group_size, (double)RB_MAX(count / FEWEST_BATCHES, sparse)));
    size_t batches = RB_MAX(2 * FEWEST_BATCHES, work->survey->port_count / 8);
    size_t stubborn = 0;
    while (stubborn < RB_MIN(count, LOOSE_ALONE) && loose[stubborn].priority >= 2 * A_TRY)
        stubborn++;
    size_t done = measure_groups(work, loose, count, 1, stubborn);
    work->grouped = measure_groups(work, loose + done, count - done, size, batches);
}

/* Each time that a probe stays low it gets a smaller group, until it runs alone. */
static void measure_probes(retester *work, loose_pair *probes, size_t count)
{
    qsort(probes, count, sizeof *probes, by_priority);
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint8_t tries = probes[first].tries;
        while (end < count && probes[end].tries == tries)
            end++;
        size_t size = tries > 2 ? 1 : RB_MIN(work->survey->group_count / 2, end - first) >> tries;
        measure_groups(work, probes + first, end - first, RB_MAX(size, 1), SIZE_MAX);
    }
}

/* False if there was nothing to measure. */
static bool take_turn(retester *work, agenda *turn, bool with_loose)
{
    for (size_t i = 0; work->going && i < turn->alone_count; i++)
        measure_flows(work, &turn->alone[i], 1);
    if (turn->probe_count) {
        measure_probes(work, turn->probes, turn->probe_count);
        work->grouped = 0;
        return true;
    }
    if (!turn->loose_count || (!with_loose && turn->loose_count > LOOSE_ALONE))
        return turn->alone_count > 0;
    measure_loose(work, turn->loose, turn->loose_count);
    return true;
}

/* True if loose pairs are left. */
static bool retest_step(retester *work, uint32_t step, bool with_loose)
{
    work->step = step;
    work->group_size = work->survey->port_count / 2.0;
    work->grouped = 0;
    bool busy = true, loose = false;
    for (int i = 0; busy && work->going && i < MOST_TURNS; i++) {
        agenda turn = {0};
        rb_causes causes = draw_up(work, &turn);
        loose = turn.loose_count > 0;
        busy = take_turn(work, &turn, with_loose);
        if (!busy) {
            free(work->settled.items);
            work->settled = copy_causes(&causes, true);
        }
        free(causes.items);
        free(turn.alone);
        free(turn.loose);
        free(turn.probes);
    }
    return loose;
}

void rb_retest(const rb_result *result, rb_measure_fn *measure, void *context)
{
    rb_survey survey;
    rb_error error;
    if (!rb_survey_open(&survey, result, &error))
        return; /* the verdict reports it */
    retester work = {&survey, measure, context, rb_causes_of_ports(&survey), .going = true};
    bool *loose = rb_alloc(result->step_count, sizeof *loose);
    for (uint32_t step = 0; step < result->step_count; step++)
        loose[step] = retest_step(&work, step, false);
    for (uint32_t step = 0; step < result->step_count; step++)
        if (loose[step])
            retest_step(&work, step, true);
    free(loose);
    free(work.settled.items);
    rb_survey_close(&survey);
}
