/* Whether a port has had a partner that is sound, and fast enough to show its rate. */
#pragma once

#include "check.h"

/* Such a pattern is meant to test every port, and picks a few partners itself. */
static inline bool rb_is_sparse_sweep(const rb_context *context, const rb_step *step)
{
    const rb_pattern_traits *pattern = context->pattern;
    return !pattern->complete && !pattern->listed && !pattern->rooted && !pattern->contends &&
           step->role == RB_PLAIN;
}

static inline bool rb_is_equal(float partner_gbit_s, float own_gbit_s)
{
    return partner_gbit_s >= RB_TELLING_PARTNER_SHARE * own_gbit_s;
}

/* A good stream with a far slower partner does not show that the port can do more. */
static inline bool rb_asks_enough(const rb_matrix *matrix, uint32_t port, uint32_t partner)
{
    const float *able = matrix->context->able_gbit_s;
    return matrix->check->quantity != RB_OF_RATE || rb_is_equal(able[partner], able[port]);
}

/* By port, for the caller to free: its expected rate; 0 if it has none, or is not in use. */
float *rb_port_rates(const rb_cluster *cluster);
/* The next such port of another host, or RB_NONE. Its own rate must not be 0. */
uint32_t rb_find_equal(const rb_result *result, const float *rates, uint32_t port);

/* Where a sparse pattern has given a port only slower partners. */
void rb_meet_equals(const rb_context *context, rb_measure_fn *measure, void *caller);
void rb_report_unmatched(const rb_judging *work);

/* flanked.c. By port, for the caller to free: in some step, all its partners have failed. */
bool *rb_find_flanked(const rb_context *context, const rb_judgement *judgement);
/* Gives each sound partners. Returns whether there is anything new to judge. */
bool rb_meet_flanked(const rb_context *context, const rb_judgement *judgement,
                     rb_measure_fn *measure, void *caller);
void rb_report_flanked(const rb_judging *work);
