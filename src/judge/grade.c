/* Applies one check to a matrix: which reading stands for each pair, and whether it is bad. */
#include "grading.h"

static bool any_fault(const rb_step *step)
{
    RB_EACH_CELL (cell, step, RB_MAINLY_ODD)
        if (rb_status_is_fault(cell->status))
            return true;
    return false;
}

static bool meets_need(const rb_matrix *matrix, rb_need need)
{
    const rb_step *step = matrix->step;
    bool plain = step->role == RB_PLAIN, bandwidth = plain && step->kind == RB_BANDWIDTH;
    switch (need) {
    case RB_FAILED_CELL:
        return any_fault(step);
    case RB_LATENCY_TEST:
        return plain && step->kind == RB_LATENCY;
    case RB_BANDWIDTH_TEST:
        return bandwidth;
    case RB_STEADY_STREAM:
        return bandwidth && matrix->streams && !matrix->context->all_noisy;
    case RB_SOAKED_LATENCY:
        return plain && step->kind == RB_LATENCY && matrix->context->soak;
    case RB_SOAKED_BANDWIDTH:
        return bandwidth && matrix->context->soak;
    case RB_UNRELIABLE_TEST:
        return plain && step->transport != RB_RC;
    case RB_CONTENDING_FLOWS:
        return bandwidth && rb_step_runs_together(matrix->context->result, step);
    default:
        return false;
    }
}

/*
 * Of two cells that read the same, the one with less time off the CPU shows that to be no excuse.
 */
static uint32_t calmer_cell(const rb_matrix *matrix, uint32_t better, uint32_t other, float a,
                            float b)
{
    const rb_cell *cells = matrix->cells.items;
    bool same = fabsf(a - b) < RB_SAME_READING_SHARE * a;
    return same && cells[other].off_cpu_pct < cells[better].off_cpu_pct ? other : better;
}

/* A pair's worst reading in sweeps counts, unless a retest is better: it may have collided. */
static void take_reading(const rb_matrix *matrix, rb_edge *edge, uint32_t cell, float value)
{
    const rb_check *check = matrix->check;
    const rb_round *round = &matrix->context->result->rounds[matrix->cells.items[cell].round];
    bool retest = round->phase == RB_RETEST;
    /* Other flows do not disturb a data check. */
    bool alone = round->concurrent_pairs == 1 || (retest && matrix->step->kind == RB_CHECK);
    /* Once one pass of a soak has confirmed a bad pair, no later pass forgives it. */
    edge->closed |= !retest && edge->repeated && rb_is_worse(check, edge->value, edge->wide);
    if (edge->closed)
        return;
    edge->tries = (uint8_t)(edge->tries + (retest && edge->tries < UINT8_MAX));
    edge->alone = (uint8_t)(edge->alone + (retest && alone && edge->alone < UINT8_MAX));
    if (!isfinite(value))
        return;
    bool stands = isnan(edge->value) || rb_is_worse(check, value, edge->value);
    if (retest && !check->sticky) {
        /* A lost connection counts whenever it happens, so there the latest reading stands. */
        stands = isnan(edge->value) || check->needs == RB_FAILED_CELL ||
                 rb_is_worse(check, edge->value, value);
        if (!stands && alone)
            edge->cell = calmer_cell(matrix, edge->cell, cell, edge->value, value);
        else if (edge->repeated && stands)
            cell = calmer_cell(matrix, cell, edge->cell, value, edge->value);
        edge->repeated |= alone;
        edge->firm |= alone;
    } else if (stands) {
        edge->tries = edge->alone = 0;
        edge->repeated = false;
        edge->firm = alone;
    }
    if (stands) {
        edge->value = value;
        edge->cell = cell;
    }
}

static void read_edges(rb_matrix *matrix)
{
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        *edge =
            (rb_edge){edge->from, edge->to, .value = NAN, edge->expected, edge->limit, edge->wide};
    for (uint32_t i = 0; i < matrix->own_cells; i++)
        take_reading(matrix, &matrix->edges[matrix->edge_of[i]], i,
                     rb_read_cell(matrix, &matrix->cells.items[i]));
}

void rb_matrix_read(rb_matrix *matrix, const rb_check *check)
{
    rb_matrix_reset(matrix);
    matrix->check = check;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        edge->expected = edge->limit = edge->wide = NAN;
    read_edges(matrix);
}

rb_edge rb_matrix_quote(const rb_matrix *matrix, uint32_t index)
{
    rb_edge edge = matrix->edges[index];
    for (uint32_t i = matrix->own_cells; edge.repeated && !edge.closed && i-- > edge.cell;) {
        const rb_cell *cell = &matrix->cells.items[i];
        const rb_round *round = &matrix->context->result->rounds[cell->round];
        if (matrix->edge_of[i] != index || round->phase != RB_RETEST ||
            (round->concurrent_pairs != 1 && matrix->step->kind != RB_CHECK))
            continue;
        float value = rb_read_cell(matrix, cell);
        if (rb_is_worse(matrix->check, value, edge.limit)) {
            edge.cell = i;
            edge.value = value;
            break;
        }
    }
    edge.cell = rb_index_in_step(matrix, edge.cell);
    return edge;
}

static bool is_firm(const rb_matrix *matrix, const rb_edge *edge)
{
    const rb_cell *cell = rb_edge_cell(matrix, edge);
    const rb_check *check = matrix->check;
    bool disturbed = check->code->disturbed &&
                     !rb_is_software_pair(matrix->context->cluster, edge->from, edge->to) &&
                     cell->off_cpu_pct > 0 &&
                     check->code->disturbed(edge, cell, cell->off_cpu_pct / 100.0);
    if (cell->status == RB_PORT_DEAD || disturbed)
        return false;
    return edge->firm || check->sticky || check->needs == RB_FAILED_CELL ||
           (!rb_is_relative(check) && !rb_step_collides(matrix->step));
}

/* Counts the pairs that a retest cleared, and sees whether the last retest misread a good pair. */
static void review_retests(rb_matrix *matrix)
{
    for (uint32_t i = 0; i < matrix->own_cells; i++) {
        const rb_cell *cell = &matrix->cells.items[i];
        const rb_edge *edge = &matrix->edges[matrix->edge_of[i]];
        float value = rb_read_cell(matrix, cell);
        bool cleared = edge->tries && edge->grade != RB_BAD;
        bool misread = cleared && rb_is_worse(matrix->check, value, edge->wide);
        bool retest = matrix->context->result->rounds[cell->round].phase == RB_RETEST;
        if (misread && !retest &&
            (!matrix->recovered++ || rb_is_worse(matrix->check, value, matrix->worst_recovered)))
            matrix->worst_recovered = value;
        bool control =
            retest && rb_is_relative(matrix->check) && rb_edge_is_noisy(matrix->context, edge);
        matrix->unsteady = control && misread;
        matrix->drifting = control && cleared && rb_is_worse(matrix->check, value, edge->limit);
    }
}

static void expect(rb_matrix *matrix)
{
    const rb_check *check = matrix->check;
    if (!matrix->context->unhinted || !rb_is_relative(check) || check->quantity != RB_OF_TIME) {
        check->code->expect(matrix);
        return;
    }
    size_t bytes = matrix->edge_count * sizeof(rb_edge);
    RB_AUTO rb_edge *edges = memcpy(rb_alloc(bytes, 1), matrix->edges, bytes);
    rb_matrix plain = *matrix;
    plain.context = matrix->context->unhinted;
    plain.edges = edges;
    plain.end = edges + matrix->edge_count;
    check->code->expect(&plain);
    check->code->expect(matrix);
    for (uint32_t i = 0; i < matrix->edge_count; i++)
        rb_prefer_unhinted(&matrix->edges[i], &edges[i]);
    plain.edges = plain.end = NULL;
    matrix->unhinted = memcpy(rb_alloc(1, sizeof plain), &plain, sizeof plain);
}

/*
 * Whether several pairs miss their earlier limits, and the best of the others misses those too.
 * Distance is not why: in a tree, two partners are no farther apart than one is from the suspect.
 */
static bool has_fallen(const rb_matrix *matrix)
{
    const rb_check *check = matrix->check;
    const rb_edge *first = NULL;
    float loosest = NAN, best = NAN;
    bool several = false;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value) || !rb_tests_ports(matrix->context, edge))
            continue;
        const rb_held_pair *held = rb_held_of(matrix, edge);
        if (!held) {
            best = isnan(best) || rb_is_worse(check, best, edge->value) ? edge->value : best;
        } else if (rb_is_worse(check, edge->value, held->limit)) {
            loosest = !first || rb_is_worse(check, held->limit, loosest) ? held->limit : loosest;
            several |= first && (edge->from != first->to || edge->to != first->from);
            first = first ? first : edge;
        }
    }
    return several && rb_is_worse(check, best, loosest);
}

static void set_limits(rb_matrix *matrix, double limit)
{
    rb_matrix_reset(matrix);
    matrix->limit = limit;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        edge->expected = edge->wide = NAN;
        edge->limit = (float)limit;
    }
    matrix->level_margin = 0;
    if (matrix->check->code->expect)
        expect(matrix);
    matrix->fallen = matrix->context->held.pair_count && has_fallen(matrix);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        rb_finish_limits(matrix, edge);
}

bool rb_has_cell_checks(const rb_step *step)
{
    return step->kind != RB_CHECK || any_fault(step);
}

bool rb_matrix_grade(rb_matrix *matrix, const rb_check *check)
{
    if (!meets_need(matrix, check->needs))
        return false;
    *matrix->limit_words.text = '\0';
    double limit = check->code->fixed_limit ? *check->code->fixed_limit : NAN;
    limit = check->code->limit ? check->code->limit(matrix) : limit;
    if (limit <= 0)
        return false;
    matrix->binds = !rb_is_relative(check) && check->severity == RB_FAILS;
    matrix->bad_count = matrix->recovered = matrix->predicted = 0;
    matrix->unsteady = matrix->drifting = false;
    rb_matrix_read(matrix, check);
    set_limits(matrix, limit);
    if (matrix->context->soak) { /* again, now that the limits tell which pairs were confirmed */
        read_edges(matrix);
        set_limits(matrix, limit);
    }
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        edge->grade = rb_grade_of(check, edge) & 3U;
    if (matrix->origin)
        rb_grade_unsampled(matrix);
    bool retested = false;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        edge->firm = edge->grade == RB_BAD && is_firm(matrix, edge);
        matrix->bad_count += edge->grade == RB_BAD;
        retested |= edge->tries > 0;
    }
    if (retested)
        review_retests(matrix);
    if (matrix->context->ends && matrix->bad_count) {
        rb_open_legs(matrix);
        rb_visit_unsampled(matrix, rb_clear_legs, matrix);
        rb_excuse_collisions(matrix);
    }
    return true;
}
