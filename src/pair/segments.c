/* Cuts a measurement into segments, between which the ends talk and verify data, untimed. */
#include "measuring.h"

static const uint64_t FEWEST_SAMPLES = 20; /* of a latency that no option limits */

/* A follower that neither polls nor verifies only needs to be told of the last segment. */
static bool is_in_step(const rb_session *session)
{
    return session->mode.follower_polls || session->settings.verify ||
           session->settings.bidirectional;
}

static uint64_t verified_burst(const rb_session *session)
{
    return (uint64_t)session->settings.batch * session->settings.conn.qps;
}

static rb_run_length length_left(const rb_session *session)
{
    const rb_pair_settings *pair = &session->settings;
    uint64_t sent = session->results.sent, fewest = pair->until_settled ? FEWEST_SAMPLES : 1;
    double left_s = pair->duration_s - (rb_now_s() - session->measure.started_s);
    rb_run_length length = {0, pair->deadlines.segment_s};
    if (pair->fanned) /* it has streamed already */
        return length;
    if (pair->iterations)
        length.count = pair->iterations - sent;
    else if (left_s > 0 && !session->measure.settled)
        length = (rb_run_length){UINT64_MAX, fmin(left_s, pair->deadlines.segment_s)};
    else if (sent < fewest)
        length.count = fewest - sent;
    if (pair->verify)
        length = (rb_run_length){RB_MIN(length.count, verified_burst(session)), INFINITY};
    return length;
}

static void send_count(rb_session *session, uint64_t count)
{
    rb_oob_send(session, &(rb_oob_message){.type = RB_OOB_SEGMENT, .count = count});
}

static bool do_own_part(rb_session *session, rb_run_length length)
{
    const rb_measurement_ops *measurement = rb_measurement_of(session);
    if (!session->mode.sends)
        return !session->mode.follower_polls || session->kernel->follow(session);
    if (!session->measure.timed && !session->settings.verify)
        return measurement->warm_up(session);
    return !length.count || measurement->segment(session, length);
}

/* N arrivals span N - 1 gaps. */
static void add_arrival_time(rb_session *session, uint64_t arrived)
{
    if (session->measure.timed && arrived > 1)
        session->results.arrival_s +=
            rb_seconds_in(session, session->traffic.last_arrival - session->traffic.first_arrival) *
            (double)arrived / (double)(arrived - 1);
}

static bool run_segment(rb_session *session, rb_run_length length)
{
    uint64_t arrived = session->results.arrived;
    session->traffic.first_arrival = session->traffic.last_arrival = 0;
    if (session->mode.follower_polls && !rb_exchange_marks(session))
        return false;
    double wall_s = rb_now_s(), cpu_s = rb_thread_cpu_s();
    if (!do_own_part(session, length))
        return false;
    if (session->measure.timed && !session->settings.conn.events &&
        (session->mode.sends || session->mode.follower_polls)) {
        session->results.on_cpu_s += rb_thread_cpu_s() - cpu_s;
        session->results.polled_s += rb_now_s() - wall_s;
    }
    if (session->mode.follower_polls && !rb_exchange_marks(session))
        return false;
    add_arrival_time(session, session->results.arrived - arrived);
    return true;
}

/* Through MPI it would wait for each rank on the way to end a segment of its own. */
static bool agree_in_band(rb_session *session, uint64_t *count)
{
    double transit_s = session->wait.transit_s;
    uint64_t peers = 0;
    if (session->settings.bidirectional && !session->mode.follower_polls)
        session->wait.transit_s += session->settings.deadlines.segment_s;
    bool agreed = rb_oob_poll(session) && rb_exchange_counts(session, *count, &peers);
    session->wait.transit_s = transit_s;
    *count = session->settings.bidirectional ? RB_MAX(*count, peers)
             : session->mode.lead            ? *count
                                             : peers;
    return agreed;
}

/* Both ends learn the lead's count. If both send, each first waits for the other to finish. */
static bool agree(rb_session *session, uint64_t *count, uint64_t verified)
{
    const rb_pair_settings *pair = &session->settings;
    if (pair->relayed && is_in_step(session) && !session->mode.unreliable && !pair->verify &&
        !pair->fanned)
        return agree_in_band(session, count);
    if (session->settings.bidirectional) {
        send_count(session, *count);
        if (!rb_oob_receive(session, RB_OOB_SEGMENT))
            return false;
        if (session->mode.lead && !session->settings.verify)
            *count = RB_MAX(*count, session->wait.message.count);
    }
    if (!session->mode.lead) {
        if (!rb_oob_receive(session, RB_OOB_SEGMENT))
            return false;
        *count = session->wait.message.count;
    }
    if (session->settings.verify && verified && !rb_verify_check(session, verified))
        return false;
    if (session->settings.verify && *count)
        rb_verify_prepare(session);
    send_count(session, *count);
    rb_allow_for_relays(session);
    return !session->mode.lead || rb_oob_receive(session, RB_OOB_SEGMENT);
}

/* Returns whether there was a segment to run, and it went well. */
static bool next_segment(rb_session *session, rb_run_length length)
{
    uint64_t count = length.count;
    bool talks = is_in_step(session) || !session->mode.lead || !count;
    if (!(talks ? agree(session, &count, session->verify.unchecked) : rb_oob_poll(session)))
        return false;
    session->verify.unchecked = count;
    length.count = session->settings.verify ? count : length.count;
    return count && run_segment(session, length);
}

void rb_session_warm_up(rb_session *session)
{
    if (session->results.failure || session->settings.probe || session->kernel->kind == RB_CHECK)
        return;
    if (session->mode.lead || is_in_step(session))
        next_segment(session, (rb_run_length){verified_burst(session), INFINITY});
    /* A follower whose last marks were lost waits for a message, and a barrier comes next. */
    if (session->mode.unreliable && session->settings.together && !session->results.failure) {
        if (session->mode.lead)
            send_count(session, 0);
        else
            rb_oob_receive(session, RB_OOB_SEGMENT);
    }
    rb_tell_of_failure(session);
}

/* Samples after the load are so much shorter that a moment of them would set the median. */
void rb_session_end_within(rb_session *session, double left_s)
{
    if (!session->mode.lead || session->results.failure)
        return;
    session->settings.duration_s = fmin(session->settings.duration_s, left_s);
    if (left_s <= 0)
        rb_session_fail(session, RB_FINAL_CAUSE, RB_UNSUPPORTED,
                        "the load ended during the warm-up; give a longer -D");
}

void rb_session_measure(rb_session *session)
{
    if (session->results.failure || session->settings.probe)
        return;
    session->results.arrived = 0;
    session->measure.timed = true;
    session->measure.started_s = rb_now_s();
    while (next_segment(session, length_left(session)))
        continue;
}
