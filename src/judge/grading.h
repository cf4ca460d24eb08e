/* The steps of grading one pair, whether it is in the sample or not. */
#pragma once

#include "check.h"
#include "paths.h"

RB_INLINE float rb_read_cell(const rb_matrix *matrix, const rb_cell *cell)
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

RB_INLINE rb_grade rb_grade_of(const rb_check *check, const rb_edge *edge)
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

/* A scheduler's topology may excuse a reading by its distance, but must not condemn one. */
static inline void rb_prefer_unhinted(rb_edge *edge, const rb_edge *plain)
{
    if ((edge->value > edge->limit && edge->value <= plain->limit) ||
        (edge->value > edge->wide && edge->value <= plain->wide))
        *edge = *plain;
}

static inline const rb_held_pair *rb_held_of(const rb_matrix *matrix, const rb_edge *edge)
{
    const rb_context *context = matrix->context;
    rb_pair ports = {rb_port_index(context, edge->from), rb_port_index(context, edge->to)};
    return rb_find_held(&context->held, context->result,
                        (rb_held_pair){matrix->step_index, matrix->check->id, .ports = ports});
}

/* In a recheck, a pair must meet the limit that it broke before. */
static inline void rb_hold_as_before(const rb_matrix *matrix, rb_edge *edge)
{
    const rb_held_pair *held = rb_held_of(matrix, edge);
    edge->held = held;
    if (held && rb_is_worse(matrix->check, edge->value, held->limit))
        edge->unlike = false; /* another chip is no excuse for reading as before */
    if (held && rb_is_worse(matrix->check, edge->wide, held->wide))
        edge->wide = held->wide;
    if (held && rb_is_worse(matrix->check, edge->limit, held->limit)) {
        edge->expected = held->expected;
        edge->limit = held->limit;
    }
}

RB_INLINE void rb_finish_limits(const rb_matrix *matrix, rb_edge *edge)
{
    edge->wide = isnan(edge->wide) ? edge->limit : edge->wide;
    if (matrix->context->held.pair_count && !matrix->fallen)
        rb_hold_as_before(matrix, edge);
    if (matrix->context->slower_link)
        rb_allow_for_slower_links(matrix, edge);
}

/*
 * unsampled.c. Gives the bad pairs outside the sample edges. Where the sample shows that they are
 * too many, only those get one that are worse than any in it.
 */
void rb_grade_unsampled(rb_matrix *matrix);
