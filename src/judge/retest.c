/* Measures suspects again: the most telling pairs alone, then the merely low ones in groups. */
#include "equals.h"
#include "load.h"
#include "paths.h"

enum {
    RETEST_WEIGHT = 1 << 16, /* each retest that leaves a pair low adds this to its priority */
    LOOK_AHEAD = 32,         /* times a group's size, for pairs whose ports are free */
};

typedef struct {
    const rb_context *context;
    rb_measure_fn *measure;
    void *caller;
    rb_causes settled;
    uint64_t random;
    bool going;
    uint32_t step;
    double group_size;
    size_t was_loose, grouped; /* in the last turn: loose pairs, and those measured in groups */
} retester;

/* A pair that read badly among others, and has no suspect in common with other bad pairs. */
typedef struct {
    rb_pair flow;
    uint32_t priority;
    uint8_t tries;
} loose_pair;

/* What one turn of judging and measuring is to measure. */
typedef struct {
    rb_pair *alone;
    size_t alone_count;
    loose_pair *loose, *probes;
    size_t loose_count, probe_count;
} retests;

static void measure_flows(retester *work, rb_pair *flows, uint32_t count)
{
    const rb_step *step = &work->context->result->steps[work->step];
    for (uint32_t i = 0; i < count; i++)
        flows[i] = rb_flow(step, flows[i].src, flows[i].dst);
    work->going = work->going && work->measure(work->caller, work->step, flows, count);
}

static void add_alone(retests *turn, const rb_step *step, rb_pair flow)
{
    RB_EACH (const rb_pair, pair, turn->alone, turn->alone_count)
        if ((pair->src == flow.src && pair->dst == flow.dst) ||
            (step->bidirectional && pair->src == flow.dst && pair->dst == flow.src))
            return;
    *RB_APPEND(turn->alone, turn->alone_count) = flow;
}

/*
 * First come pairs that may share a route with one known to be bad, or stay too low for collisions,
 * then those that stayed low most often. Flows that collide split a link evenly, so pairs that read
 * about a half to a fifth of the expected rate are the likeliest to be healthy, and come last.
 */
static uint32_t priority_of(retester *work, const rb_edge *edge, bool same_route)
{
    double flows = edge->expected / edge->value;
    bool odd = !(round(flows) >= 2 && round(flows) <= RB_MOST_COLLIDING &&
                 fabs(flows / round(flows) - 1) <
                     fmin(RB_EVEN_SPLIT, fabsf(1 - edge->limit / edge->expected)));
    bool urgent = same_route || (edge->tries && flows > 1.5 * RB_MOST_COLLIDING);
    return RETEST_WEIGHT * (edge->tries + (urgent ? UINT8_MAX + 1U : 0)) +
           (odd ? RETEST_WEIGHT / 2U : 0) + rb_random_below(&work->random, RETEST_WEIGHT / 2);
}

/* By worker: 1 + the group of a partner with which it is bad for no known reason, or 0. */
static uint32_t *find_bad_routes(const rb_matrix *matrix)
{
    uint32_t *from = rb_alloc(matrix->context->cluster->worker_count, sizeof *from);
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (edge->firm && edge->repeated && !edge->covered) {
            from[edge->to] = rb_group_of(matrix->context, edge->from) + 1;
            from[edge->from] = rb_group_of(matrix->context, edge->to) + 1;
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
                        bool *listed, retests *turn)
{
    for (size_t i = 0; i < doubts->alone_count; i++)
        add_alone(turn, matrix->step, doubts->alone[i]);
    if (!doubts->low_count)
        return;
    RB_AUTO uint32_t *bad_routes = find_bad_routes(matrix);
    for (size_t i = 0; i < doubts->low_count; i++) {
        bool probe = i < doubts->probe_count;
        uint32_t index = doubts->low[i];
        const rb_edge *edge = &matrix->edges[index];
        /* Each check numbers the pairs outside a sample anew. */
        bool *own = &listed[index < matrix->own_edges
                                ? index
                                : matrix->own_edges + rb_index_in_step(matrix, edge->cell)];
        if (*own)
            continue;
        *own = true;
        bool same_route = !probe && work->context->group_count &&
                          bad_routes[edge->to] == rb_group_of(work->context, edge->from) + 1;
        *(probe ? RB_APPEND(turn->probes, turn->probe_count)
                : RB_APPEND(turn->loose, turn->loose_count)) =
            (loose_pair){{edge->from, edge->to}, priority_of(work, edge, same_route), edge->tries};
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
static rb_causes choose_retests(retester *work, retests *turn)
{
    rb_causes causes = copy_causes(&work->settled, false);
    rb_matrix matrix = rb_matrix_open(work->context, work->step);
    RB_AUTO bool *listed = rb_alloc(matrix.own_edges + matrix.step->cell_count, sizeof *listed);
    bool controlled = false;
    rb_pair control = {0};
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS) {
        if (!rb_asks_for_partners(check) || !rb_matrix_grade(&matrix, check))
            continue;
        rb_doubts doubts = rb_locate(&matrix, &causes);
        note_doubts(work, &matrix, &doubts, listed, turn);
        if (work->context->noisy && rb_is_relative(check) && !controlled &&
            (doubts.alone_count || doubts.low_count > doubts.probe_count))
            controlled = find_control(work, &matrix, &control);
        rb_doubts_free(&doubts);
    }
    if (controlled && turn->alone_count)
        add_alone(turn, matrix.step, control);
    rb_matrix_close(&matrix);
    return causes;
}

static int by_priority(const void *left, const void *right)
{
    const loose_pair *a = left, *b = right;
    return (a->priority < b->priority) - (a->priority > b->priority);
}

/* With routes: claims the legs of a flow, unless another of its group has one. */
static bool claim_legs(const retester *work, rb_pair flow, bool *claimed)
{
    const rb_step *step = &work->context->result->steps[work->step];
    rb_path path;
    rb_find_path(work->context, flow, step->bidirectional || step->kind != RB_BANDWIDTH, &path);
    RB_EACH (const uint32_t, leg, path.legs, path.count)
        if (claimed[*leg])
            return false;
    RB_EACH (const uint32_t, leg, path.legs, path.count)
        claimed[*leg] = true;
    return true;
}

/* Takes pairs from near the front, whose ports are free and whose switches are evenly loaded. */
static uint32_t take_group(const retester *work, loose_pair *loose, size_t count, uint32_t size,
                           rb_pair *flows)
{
    const rb_context *context = work->context;

    RB_AUTO bool *busy = rb_alloc(context->cluster->port_count, sizeof *busy);
    RB_AUTO rb_pair *load = rb_alloc(context->group_count + 1, sizeof *load); /* flows out and in */
    RB_AUTO bool *claimed = rb_alloc(rb_leg_count(context), sizeof *claimed);
    uint32_t taken = 0, most = (size - 1) / RB_MAX(context->group_count, 1) + 1;
    for (size_t i = 0; i < RB_MIN(count, LOOK_AHEAD * (size_t)size) && taken < size; i++) {
        rb_pair flow = loose[i].flow;
        bool *from = &busy[rb_port_index(context, flow.src)],
             *to = &busy[rb_port_index(context, flow.dst)];
        uint32_t *out = &load[rb_group_of(context, flow.src)].src,
                 *in = &load[rb_group_of(context, flow.dst)].dst;
        if (*from || *to || *out == most || *in == most ||
            (context->ends && !claim_legs(work, flow, claimed)))
            continue;
        *from = *to = true;
        ++*out;
        ++*in;
        loose[i] = loose[taken];
        flows[taken++] = flow;
    }
    return taken;
}

/* Returns how many pairs were measured. */
static size_t measure_groups(retester *work, loose_pair *loose, size_t count, size_t size,
                             size_t batches)
{
    RB_AUTO rb_pair *flows = rb_alloc(size, sizeof *flows);
    size_t done = 0;
    for (size_t i = 0; work->going && done < count && i < batches; i++) {
        uint32_t taken = take_group(work, loose + done, count - done, (uint32_t)size, flows);
        measure_flows(work, flows, taken);
        done += taken;
    }
    return done;
}

/* A group here is pairs that run at once. They clear fastest when about half still collide. */
static void adapt_group_size(retester *work, size_t loose)
{
    double cleared = (double)work->was_loose - (double)loose, grouped = (double)work->grouped;
    if (work->grouped && cleared >= 0 && cleared < RB_FEW_CLEARED * grouped)
        work->group_size = fmax(1, work->group_size * RB_GROUP_SHRINKING);
    else if (work->grouped && cleared > RB_MANY_CLEARED * grouped)
        work->group_size =
            fmin(work->context->cluster->driven_count / 2.0, work->group_size * RB_GROUP_GROWTH);
    work->was_loose = loose;
}

/* A turn is short, so that pairs that stay low soon show a common cause, which spares the rest. */
static void measure_loose(retester *work, loose_pair *loose, size_t count)
{
    qsort(loose, count, sizeof *loose, by_priority);
    adapt_group_size(work, count);
    /* With one flow to each switch, few can collide. */
    size_t sparse = RB_MIN(work->context->group_count, count / RB_FEWEST_SPARSE_GROUPS);
    size_t size =
        (size_t)fmax(1, fmin(work->group_size, (double)RB_MAX(count / RB_FEWEST_GROUPS, sparse)));
    size_t batches =
        RB_MAX(2 * RB_FEWEST_GROUPS, work->context->cluster->driven_count / RB_PORTS_A_GROUP);
    size_t stubborn = 0;
    while (stubborn < RB_MIN(count, RB_MOST_LOW_PAIRS_ALONE) &&
           loose[stubborn].priority >= RB_STUBBORN_RETESTS * RETEST_WEIGHT)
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
        size_t size = tries > RB_STUBBORN_RETESTS
                          ? 1
                          : RB_MIN(work->context->group_count / 2, end - first) >> tries;
        measure_groups(work, probes + first, end - first, RB_MAX(size, 1), SIZE_MAX);
    }
}

/* Each dead port takes a timeout, and many of those one after another would use up the budget. */
static void check_in_groups(retester *work, const rb_pair *pairs, size_t count)
{
    RB_AUTO loose_pair *loose = rb_alloc(count, sizeof *loose);
    for (size_t i = 0; i < count; i++)
        loose[i].flow = pairs[i];
    measure_groups(work, loose, count, RB_MIN(count, work->context->cluster->driven_count / 2),
                   SIZE_MAX);
}

/* False if there was nothing to measure. */
static bool take_turn(retester *work, retests *turn, bool with_loose)
{
    if (work->context->result->steps[work->step].kind == RB_CHECK &&
        turn->alone_count > RB_MOST_LOW_PAIRS_ALONE)
        check_in_groups(work, turn->alone, turn->alone_count);
    else
        for (size_t i = 0; work->going && i < turn->alone_count; i++)
            measure_flows(work, &turn->alone[i], 1);
    if (turn->probe_count) {
        measure_probes(work, turn->probes, turn->probe_count);
        work->grouped = 0;
        return true;
    }
    if (!turn->loose_count || (!with_loose && turn->loose_count > RB_MOST_LOW_PAIRS_ALONE))
        return turn->alone_count > 0;
    measure_loose(work, turn->loose, turn->loose_count);
    return true;
}

/* True if loose pairs are left. */
static bool retest_step(retester *work, uint32_t step, bool with_loose)
{
    work->step = step;
    work->group_size = work->context->cluster->driven_count / 2.0;
    work->grouped = 0;
    bool busy = true, loose = false;
    for (int i = 0; busy && work->going && i < RB_MOST_TURNS; i++) {
        retests turn = {0};
        rb_causes causes = choose_retests(work, &turn);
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

/* True if ports that had met only bad ones have been measured with others. */
static bool meet_flanked(const retester *work)
{
    const rb_context *context = work->context;
    rb_judgement judgement;
    rb_error error;
    if (!work->going || !context->result->step_count ||
        !rb_is_sparse_sweep(context, context->result->steps) ||
        !rb_judge(context->result, &judgement, &error))
        return false;
    bool any = rb_meet_flanked(context, &judgement, work->measure, work->caller);
    rb_judgement_free(&judgement);
    return any;
}

void rb_retest(const rb_result *result, rb_measure_fn *measure, rb_measure_fn *load, void *caller)
{
    rb_context context;
    rb_error error;
    if (!rb_context_open(&context, result, &error))
        return; /* the verdict reports it */
    context.retesting = true;
    /* These come first, so that a pair which fails under load is last measured alone. */
    rb_retest_host_load(&context, load, caller);
    rb_retest_incast(&context, load, caller);
    rb_meet_equals(&context, measure, caller);
    for (uint32_t step = 0; context.pattern->fans && step < result->step_count; step++)
        if (rb_step_streams(result, &result->steps[step]))
            rb_spot_check(&context, step, measure, caller);
    retester work = {&context, measure, caller, rb_causes_before_cells(&context), .going = true};
    RB_AUTO bool *loose = rb_alloc(result->step_count, sizeof *loose);
    for (uint32_t step = 0; step < result->step_count; step++)
        loose[step] = rb_has_cell_checks(&result->steps[step]) && retest_step(&work, step, false);
    for (uint32_t step = 0; step < result->step_count; step++)
        if (loose[step])
            retest_step(&work, step, true);
    if (meet_flanked(&work))
        for (uint32_t step = 0; step < result->step_count; step++)
            if (rb_has_cell_checks(&result->steps[step]))
                retest_step(&work, step, true);
    if (work.going && rb_retest_hosts_left(&context, load, caller))
        retest_step(&work, rb_find_load_phase(result, RB_HOST_LOAD), false);
    free(work.settled.items);
    rb_context_close(&context);
}
