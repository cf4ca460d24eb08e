/* Measures suspects again: the most telling pairs alone, then the merely low ones in groups. */
#include "cause.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_TURNS = 40,     /* of judging and measuring one step */
    LOOSE_ALONE = 16,    /* loose pairs that each turn measures singly */
    FEWEST_BATCHES = 32, /* so that groups shrink as the loose pairs dwindle */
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
    size_t grouped; /* pairs that the last turn measured in groups */
} retester;

typedef struct {
    rb_pair flow;
    float priority;
} loose_pair;

/* What one turn is to measure. */
typedef struct {
    rb_pair *alone;
    size_t alone_count;
    loose_pair *loose;
    size_t loose_count;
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
    for (const rb_pair *pair = turn->alone; pair < turn->alone + turn->alone_count; pair++)
        if ((pair->src == flow.src && pair->dst == flow.dst) ||
            (step->bidirectional && pair->src == flow.dst && pair->dst == flow.src))
            return;
    *RB_APPEND(turn->alone, turn->alone_count) = flow;
}

/* Flows that collide split a link evenly, so a reading that is no such share is more suspect. */
static float priority_of(retester *work, const rb_edge *edge)
{
    double flows = edge->expected / edge->value;
    bool odd = !(flows > 1.5 && fabs(flows / round(flows) - 1) < 0.1);
    return (float)(2 * (edge->tries + odd) + rb_random_below(&work->random, 1 << 16) / 65536.0);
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
    for (size_t i = 0; i < doubts->loose_count; i++) {
        const rb_edge *edge = &matrix->edges[doubts->loose[i]];
        if (!listed[doubts->loose[i]])
            *RB_APPEND(turn->loose, turn->loose_count) =
                (loose_pair){{edge->from, edge->to}, priority_of(work, edge)};
        listed[doubts->loose[i]] = true;
    }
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

/* Takes pairs from the front whose ports are free, looking a bounded way ahead. */
static uint32_t take_group(const retester *work, loose_pair *loose, size_t count, uint32_t size,
                           rb_pair *flows)
{
    const rb_result *result = work->survey->result;
    bool *busy = rb_alloc(result->endpoint_count, sizeof *busy);
    uint32_t taken = 0;
    for (size_t i = 0; i < RB_MIN(count, 16 * (size_t)size) && taken < size; i++) {
        loose_pair pair = loose[i];
        bool *from = &busy[result->endpoints[pair.flow.src].speaker];
        bool *to = &busy[result->endpoints[pair.flow.dst].speaker];
        if (*from || *to)
            continue;
        *from = *to = true;
        loose[i] = loose[taken];
        flows[taken++] = pair.flow;
    }
    free(busy);
    return taken;
}

static void measure_loose(retester *work, loose_pair *loose, size_t count)
{
    qsort(loose, count, sizeof *loose, by_priority);
    if (work->grouped && 10 * count > 6 * work->grouped) /* most of them collided again */
        work->group_size /= 2;
    work->grouped = count;
    uint32_t size = (uint32_t)fmax(1, fmin(work->group_size, (double)count / FEWEST_BATCHES));
    rb_pair *flows = rb_alloc(size, sizeof *flows);
    /* Pairs measured singly soon show a common cause, which spares the rest. */
    size_t end = size == 1 ? RB_MIN(count, 4 * (size_t)LOOSE_ALONE) : count;
    for (size_t done = 0; work->going && done < end;) {
        uint32_t taken =
            take_group(work, loose + done, count - done, done < LOOSE_ALONE ? 1 : size, flows);
        measure_flows(work, flows, taken);
        done += taken;
    }
    free(flows);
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
        bool groups = loose && (with_loose || turn.loose_count <= LOOSE_ALONE);
        if (groups)
            measure_loose(work, turn.loose, turn.loose_count);
        for (size_t j = 0; work->going && j < turn.alone_count; j++)
            measure_flows(work, &turn.alone[j], 1);
        busy = groups || turn.alone_count;
        if (!busy) {
            free(work->settled.items);
            work->settled = copy_causes(&causes, true);
        }
        free(causes.items);
        free(turn.alone);
        free(turn.loose);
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
