/* Whether a port has had a partner that is fast enough to show its rate. */
#pragma once

#include "owed.h"

static inline bool rb_is_equal(float partner_gbit_s, float own_gbit_s)
{
    return partner_gbit_s >= RB_TELLING_PARTNER_SHARE * own_gbit_s;
}

/* By port, for the caller to free: its expected rate; 0 if it has none, or is not in use. */
float *rb_port_rates(const rb_cluster *cluster);
/* The next such port of another host, or RB_NONE. Its own rate must not be 0. */
uint32_t rb_find_equal(const rb_result *result, const float *rates, uint32_t port);

/* Where a sparse pattern has given a port only slower partners. */
void rb_meet_equals(const rb_context *context, rb_measure_fn *measure, void *caller);
void rb_report_unmatched(const rb_judging *work);
