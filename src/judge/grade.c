/* Applies one check to a matrix: which reading stands for each pair, and whether it is bad. */
#include "check.h"
#include "paths.h"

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

RB_INLINE float read_cell(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_context *context = matrix->context;
    if (cell->status != RB_OK && (rb_is_spare(context, rb_port_of(context->cluster, cell->src)) ||
                                  rb_is_spare(context, rb_port_of(context->cluster, cell->dst))))
        return NAN;

    if ((matrix->context->own_ports_apart &&
         rb_is_between_own_ports(matrix->context->cluster, cell)) ||
        (cell->status != RB_OK &&
         (matrix->check->needs != RB_FAILED_CELL || !rb_status_is_fault(cell->status))))
        return NAN;
    return matrix->check->code->read(matrix, cell);
}

/* Of two cells that read the same, the one with less time off the CPU shows that to be no excuse.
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
                     read_cell(matrix, &matrix->cells.items[i]));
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
        float value = read_cell(matrix, cell);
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

RB_INLINE rb_grade grade_of(const rb_check *check, const rb_edge *edge)
{
    if (isnan(edge->value) || isnan(edge->limit))
        return RB_UNGRADED;
    if (rb_is_worse(check, edge->value, edge->limit))
        return RB_BAD;
    /* Healthy ports are near the floor that a link sets. */
    double near = edge->limit == edge->wide ? RB_FAIR_SHARE : RB_LEVEL_REACH;
    double fair = check->quantity == RB_OF_RATE ? 1 + near : 1 - near;
    double margin = (double)edge->limit - edge->expected;
    double good =
        rb_is_relative(check) ? edge->expected + RB_GOOD_MARGIN_SHARE * margin : edge->limit * fair;
    return rb_is_worse(check, edge->value, (float)good) ? RB_FAIR : RB_GOOD;
}

/* Counts the pairs that a retest cleared, and sees whether the last retest misread a good pair. */
static void review_retests(rb_matrix *matrix)
{
    for (uint32_t i = 0; i < matrix->own_cells; i++) {
        const rb_cell *cell = &matrix->cells.items[i];
        const rb_edge *edge = &matrix->edges[matrix->edge_of[i]];
        float value = read_cell(matrix, cell);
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

/* A scheduler's topology may excuse a reading by its distance, but must not condemn one. */
static void prefer_unhinted(rb_edge *edge, const rb_edge *plain)
{
    if ((edge->value > edge->limit && edge->value <= plain->limit) ||
        (edge->value > edge->wide && edge->value <= plain->wide))
        *edge = *plain;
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
        prefer_unhinted(&matrix->edges[i], &edges[i]);
    plain.edges = plain.end = NULL;
    matrix->unhinted = memcpy(rb_alloc(1, sizeof plain), &plain, sizeof plain);
}

RB_INLINE void finish_limits(const rb_matrix *matrix, rb_edge *edge)
{
    edge->wide = isnan(edge->wide) ? edge->limit : edge->wide;
    if (matrix->context->slower_links)
        rb_allow_for_slower_links(matrix, edge);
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
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        finish_limits(matrix, edge);
}

/* Of a pair outside the sample, which has this one cell. */
RB_INLINE rb_edge grade_cell(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_check_code *code = matrix->check->code;
    rb_pair flow = rb_flow(matrix->step, cell->src, cell->dst);
    rb_edge edge = {flow.src, flow.dst, .value = read_cell(matrix, cell), NAN, (float)matrix->limit,
                    NAN};
    if (!isfinite(edge.value))
        return edge;
    if (matrix->unhinted) {
        rb_edge plain = edge;
        code->expect_of(matrix->unhinted, &plain, cell);
        code->expect_of(matrix, &edge, cell);
        prefer_unhinted(&edge, &plain);
    } else if (code->expect_of) {
        code->expect_of(matrix, &edge, cell);
    }
    finish_limits(matrix, &edge);
    edge.grade = grade_of(matrix->check, &edge) & 3U;
    return edge;
}

static rb_members members_of(const rb_check *check)
{
    return check->code->members ? check->code->members : RB_ALL_MEMBERS;
}

/* For cells in their order; `next` starts at 0. */
RB_INLINE bool is_sampled(const rb_matrix *matrix, size_t index, uint32_t *next)
{
    bool sampled = *next < matrix->own_cells && matrix->origin[*next] == index;
    *next += sampled;
    return sampled;
}

/* Higher is worse. */
static float badness(const rb_check *check, const rb_edge *edge)
{
    return check->quantity == RB_OF_RATE ? edge->limit / edge->value : edge->value / edge->limit;
}

typedef struct {
    float worst;     /* the badness of the worst pair in the sample */
    float strictest; /* the limit of any pair there, and a little more; the sample has every port */
    bool many;       /* too many are bad to give each an edge */
} sample_review;

static sample_review review_sample(const rb_matrix *matrix)
{
    const rb_check *check = matrix->check;
    sample_review review = {.strictest = NAN};
    uint32_t bad = 0;
    RB_EACH (const rb_edge, edge, matrix->edges, matrix->own_edges) {
        bad += edge->grade == RB_BAD && rb_edge_cell(matrix, edge)->status == RB_OK;
        review.worst =
            edge->grade == RB_BAD ? fmaxf(review.worst, badness(check, edge)) : review.worst;
        if (isnan(review.strictest) || rb_is_worse(check, review.strictest, edge->limit))
            review.strictest = edge->limit;
    }
    review.strictest *= (float)(check->quantity == RB_OF_RATE ? 1 + RB_SAMPLED_LIMIT_SLACK
                                                              : 1 - RB_SAMPLED_LIMIT_SLACK);
    review.many =
        (double)bad / matrix->own_edges * (double)matrix->step->cell_count > RB_MOST_BAD_UNSAMPLED;
    return review;
}

static bool may_have_bad(const rb_matrix *matrix, size_t first, float strictest)
{
    const rb_check *check = matrix->check;
    rb_cell least, most;
    if (!rb_bound_figures(matrix->step, first, &least, &most))
        return true;
    if (check->needs == RB_FAILED_CELL)
        return false;
    float worst = check->code->worst_within && !matrix->context->bonds
                      ? check->code->worst_within(&least, &most)
                      : NAN;
    return !rb_is_worse(check, strictest, worst);
}

static void take_bad(rb_matrix *matrix, const sample_review *review, rb_edge edge, size_t index)
{
    const rb_check *check = matrix->check;
    if ((review->many && badness(check, &edge) <= review->worst) ||
        matrix->edge_count - matrix->own_edges == 2 * RB_MOST_BAD_UNSAMPLED) {
        edge.cell = (uint32_t)index;
        if (!matrix->unsampled_bad++ ||
            badness(check, &edge) > badness(check, &matrix->worst_unsampled))
            matrix->worst_unsampled = edge;
        return;
    }
    rb_cell cell = rb_cell_at(matrix->step, index);
    edge.firm = matrix->context->result->rounds[cell.round].concurrent_pairs == 1;
    rb_matrix_add(matrix, &edge, &cell, (uint32_t)index);
}

/*
 * Gives the bad pairs outside the sample edges. Where the sample shows that they are too many,
 * only those get one that are worse than any in it.
 */
static void grade_unsampled(rb_matrix *matrix)
{
    const rb_step *step = matrix->step;
    sample_review review = review_sample(matrix);
    uint32_t next = 0;
    for (size_t first = 0, end = 0; first < step->cell_count; first = end + RB_CELL_BLOCK) {
        for (end = first; end < step->cell_count && may_have_bad(matrix, end, review.strictest);)
            end = RB_MIN(end + RB_CELL_BLOCK, step->cell_count);
        while (next < matrix->own_cells && matrix->origin[next] < first)
            next++;
        RB_EACH_CELL_FROM (cell, step, members_of(matrix->check), first, end - first) {
            rb_edge edge = is_sampled(matrix, RB_INDEX_OF(cell), &next) ? (rb_edge){0}
                                                                        : grade_cell(matrix, cell);
            if (edge.grade == RB_BAD)
                take_bad(matrix, &review, edge, RB_INDEX_OF(cell));
        }
    }
    matrix->unsampled_good = !matrix->unsampled_bad && !matrix->context->retesting;
}

void rb_visit_unsampled(const rb_matrix *matrix, rb_edge_visitor *visit, void *self)
{
    uint32_t next = 0;
    RB_EACH_CELL_FROM (cell, matrix->step, members_of(matrix->check), 0,
                       matrix->unsampled_good ? matrix->step->cell_count : 0) {
        if (is_sampled(matrix, RB_INDEX_OF(cell), &next))
            continue;
        rb_edge edge = grade_cell(matrix, cell);
        if (edge.grade == RB_GOOD || edge.grade == RB_FAIR)
            visit(self, &edge);
    }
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
        edge->grade = grade_of(check, edge) & 3U;
    if (matrix->origin)
        grade_unsampled(matrix);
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
