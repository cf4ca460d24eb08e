/*
 * A measurement is cut into segments. Between them the two ends agree over MPI on what comes
 * next, verify data, and show rank 0 that they live; none of that is timed.
 */
#include "rdmabench/pair.h"

#include <math.h>

enum {
    FEWEST_SAMPLES = 20 /* of a latency that no option limits */
};

static bool is_sender(const rb_session *session)
{
    return session->lead || session->work.bidirectional;
}

/* A follower that neither polls nor verifies only needs to hear of the end. */
static bool is_in_step(const rb_session *session)
{
    return session->attended || session->work.verify || session->work.bidirectional;
}

static uint64_t verified_burst(const rb_session *session)
{
    return (uint64_t)session->work.batch * session->work.link.qps;
}

static rb_quota quota_left(const rb_session *session)
{
    const rb_pair_settings *work = &session->work;
    uint64_t sent = session->tally.sent, fewest = work->until_settled ? FEWEST_SAMPLES : 1;
    double left_s = work->duration_s - (rb_now_s() - session->started_s);
    rb_quota quota = {0, work->deadlines.segment_s};
    if (work->iterations)
        quota.count = work->iterations - sent;
    else if (left_s > 0 && !session->settled)
        quota = (rb_quota){UINT64_MAX, fmin(left_s, work->deadlines.segment_s)};
    else if (sent < fewest)
        quota.count = fewest - sent;
    if (work->verify)
        quota = (rb_quota){RB_MIN(quota.count, verified_burst(session)), INFINITY};
    return quota;
}

static void tell_segment(rb_session *session, uint64_t count)
{
    rb_session_note note;
    note.type = RB_SEGMENT_NOTE;
    note.count = count;
    rb_tell(session, &note);
}

static bool do_own_part(rb_session *session, rb_quota quota)
{
    const rb_meter *meter = rb_meter_of(session);
    if (!is_sender(session))
        return !session->attended || session->kernel->follow(session);
    if (!session->timed && !session->work.verify)
        return meter->warm_up(session);
    return !quota.count || meter->segment(session, quota);
}

/* N arrivals span N - 1 gaps. */
static void add_arrival_time(rb_session *session, uint64_t arrived)
{
    if (session->timed && arrived > 1)
        session->tally.arrival_s += (double)(session->last_arrival - session->first_arrival) /
                                    session->rig->clock.ticks_per_s * (double)arrived /
                                    (double)(arrived - 1);
}

static bool run_segment(rb_session *session, rb_quota quota)
{
    uint64_t arrived = session->tally.arrived;
    session->first_arrival = session->last_arrival = 0;
    if (session->attended && !rb_exchange_marks(session))
        return false;
    double wall_s = rb_now_s(), cpu_s = rb_thread_cpu_s();
    if (!do_own_part(session, quota))
        return false;
    if (session->timed && !session->work.link.events && (is_sender(session) || session->attended)) {
        session->tally.on_cpu_s += rb_thread_cpu_s() - cpu_s;
        session->tally.polled_s += rb_now_s() - wall_s;
    }
    if (session->attended && !rb_exchange_marks(session))
        return false;
    add_arrival_time(session, session->tally.arrived - arrived);
    return true;
}

/* Both ends learn the lead's count; where both send, first that the other has finished. */
static bool agree(rb_session *session, uint64_t *count, uint64_t verified)
{
    if (session->work.bidirectional) {
        tell_segment(session, *count);
        if (!rb_hear(session, RB_SEGMENT_NOTE))
            return false;
        if (session->lead && !session->work.verify)
            *count = RB_MAX(*count, session->note.count);
    }
    if (!session->lead) {
        if (!rb_hear(session, RB_SEGMENT_NOTE))
            return false;
        *count = session->note.count;
    }
    if (session->work.verify && verified && !rb_verify_check(session, verified))
        return false;
    if (session->work.verify && *count)
        rb_verify_prepare(session);
    tell_segment(session, *count);
    return !session->lead || rb_hear(session, RB_SEGMENT_NOTE);
}

/* Returns whether there was a segment to run, and it went well. */
static bool next_segment(rb_session *session, rb_quota quota)
{
    uint64_t count = quota.count;
    bool talks = is_in_step(session) || !session->lead || !count;
    if (!(talks ? agree(session, &count, session->unverified) : rb_look_up(session)))
        return false;
    session->unverified = count;
    quota.count = session->work.verify ? count : quota.count;
    return count && run_segment(session, quota);
}

void rb_session_warm_up(rb_session *session)
{
    if (session->tally.weight || session->work.probe || session->kernel->kind == RB_CHECK)
        return;
    if (session->lead || is_in_step(session))
        next_segment(session, (rb_quota){verified_burst(session), INFINITY});
}

/* Samples after the load are so much shorter that a moment of them would set the median. */
void rb_session_end_within(rb_session *session, double left_s)
{
    if (!session->lead || session->tally.weight)
        return;
    session->work.duration_s = fmin(session->work.duration_s, left_s);
    if (left_s <= 0)
        rb_session_fail(session, RB_FINAL_CAUSE, RB_UNSUPPORTED,
                        "the load ended during the warm-up; give a longer -D");
}

void rb_session_measure(rb_session *session)
{
    if (session->tally.weight || session->work.probe)
        return;
    session->tally.arrived = 0;
    session->timed = true;
    session->started_s = rb_now_s();
    while (next_segment(session, quota_left(session)))
        continue;
}
