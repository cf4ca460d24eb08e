/* What the files of src/pair share. */
#pragma once

#include "rdmabench/pair.h"
#include "rdmabench/session.h"

/* How much to measure: whichever runs out first. */
typedef struct {
    uint64_t count;
    double seconds;
} rb_run_length;

/* What runs one kind of kernel, and turns its runs into figures. */
typedef struct {
    bool (*warm_up)(rb_session *session);
    bool (*segment)(rb_session *session, rb_run_length length);
    void (*figures)(const rb_session *session, const rb_end_results *peer, rb_outcome *outcome);
} rb_measurement_ops;
extern const rb_measurement_ops rb_latency_measurement, rb_bandwidth_measurement;

RB_INLINE const rb_measurement_ops *rb_measurement_of(const rb_session *session)
{
    return session->mode.streams ? &rb_bandwidth_measurement : &rb_latency_measurement;
}

RB_INLINE float rb_lost_pct(const rb_end_results *sender, const rb_end_results *receiver)
{
    return rb_figure(100 * fmax(0, 1 - (double)receiver->arrived / (double)sender->sent));
}

rb_layout rb_buffer_layout(const rb_pair_settings *pair);
void rb_verify_prepare(rb_session *session);
bool rb_verify_check(rb_session *session, uint64_t count);
