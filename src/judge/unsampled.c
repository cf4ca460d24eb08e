/* Grades the cells of a very large step that are outside its sample, in a stream. */
#include "grading.h"

/* Of a pair outside the sample, which has this one cell. */
RB_INLINE rb_edge grade_cell(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_check_code *code = matrix->check->code;
    rb_pair flow = rb_flow(matrix->step, cell->src, cell->dst);
    rb_edge edge = {
        flow.src, flow.dst, .value = rb_read_cell(matrix, cell), NAN, (float)matrix->limit, NAN};
    if (!isfinite(edge.value))
        return edge;
    if (matrix->unhinted) {
        rb_edge plain = edge;
        code->expect_of(matrix->unhinted, &plain, cell);
        code->expect_of(matrix, &edge, cell);
        rb_prefer_unhinted(&edge, &plain);
    } else if (code->expect_of) {
        code->expect_of(matrix, &edge, cell);
    }
    rb_finish_limits(matrix, &edge);
    edge.grade = rb_grade_of(matrix->check, &edge) & 3U;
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

/* Of cells that are not odd, and whose figures lie between these. */
RB_INLINE bool may_be_bad(const rb_matrix *matrix, const rb_cell *least, const rb_cell *most,
                          float strictest)
{
    const rb_check *check = matrix->check;
    if (check->needs == RB_FAILED_CELL)
        return false;
    float worst = check->code->worst_within && !matrix->context->bonds
                      ? check->code->worst_within(least, most)
                      : NAN;
    return !rb_is_worse(check, strictest, worst);
}

static bool may_have_bad(const rb_matrix *matrix, size_t first, float strictest)
{
    rb_cell least, most;
    return !rb_bound_figures(matrix->step, first, &least, &most) ||
           may_be_bad(matrix, &least, &most, strictest);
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

void rb_grade_unsampled(rb_matrix *matrix)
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
            if (is_sampled(matrix, RB_INDEX_OF(cell), &next) ||
                (!rb_is_odd(step, cell) && !may_be_bad(matrix, cell, cell, review.strictest)))
                continue;
            rb_edge edge = grade_cell(matrix, cell);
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
