/* Runs a stream: ramps it up to what the link carries, and turns its counts into rates. */
#include "measuring.h"

enum {
    INTERVALS = 100,
    FIRST_SIZE = 16 << 10,
    CONTENDING_FLOWS = 32, /* may share a link with a stream that warmed up alone */
};

/* A stream may become so many times slower than it was, and no wait counts towards a deadline. */
static const double SLOWDOWN = 4;
/* A run that could wait for longer is preceded by one message, to time the link. */
static const double LONGEST_GUESS_S = 0.5;

static double last_run_s(const rb_session *session)
{
    return rb_seconds_in(session, session->stamps[1] - session->stamps[0]);
}

/* The longest that the first completion of so many messages may take. */
static double transit_s(const rb_session *session, uint64_t count)
{
    const rb_pair_settings *pair = &session->settings;
    double slowdown = SLOWDOWN * (pair->together ? CONTENDING_FLOWS : 1);
    double s_a_byte = pair->deadlines.slowest_s_a_byte;
    if (session->measure.s_a_byte > 0)
        s_a_byte = fmin(s_a_byte, slowdown * session->measure.s_a_byte);
    uint64_t messages = RB_MIN(count, (uint64_t)session->mode.burst * pair->conn.qps);
    return (double)messages * (double)session->mode.size * s_a_byte;
}

static bool run(rb_session *session, rb_run_length length)
{
    session->measure.stop_after = rb_ticks_in(session, length.seconds);
    session->wait.transit_s = transit_s(session, length.count);
    if (!session->kernel->lead(session, length.count))
        return false;
    session->measure.s_a_byte =
        last_run_s(session) / ((double)session->stamped * (double)session->mode.size);
    return true;
}

/* Takes the better of two runs, as the first meets cold caches. A slow link gets only one. */
static bool time_messages(rb_session *session, uint64_t count, double *seconds)
{
    *seconds = INFINITY;
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!run(session, (rb_run_length){count, INFINITY}))
            return false;
        *seconds = fmin(*seconds, last_run_s(session));
        if (*seconds > 2 * RB_DRAIN_S || *seconds < RB_DRAIN_S / 10)
            break;
    }
    return true;
}

/* Stops where a larger message would take so long that the transport might give up on it. */
static bool ramp_size(rb_session *session)
{
    double first_s = 0, seconds;
    for (uint64_t size = FIRST_SIZE; size < session->settings.size; size *= 4) {
        rb_requests_build(session, size);
        if (!time_messages(session, 1, &seconds))
            return false;
        first_s = size == FIRST_SIZE ? seconds : first_s;
        if (4 * (seconds - first_s) > RB_DRAIN_S || seconds > 10 * RB_DRAIN_S)
            return true;
    }
    rb_requests_build(session, session->settings.size);
    return true;
}

/* Each further message of a burst costs its time on the wire, without the round trip. */
static bool ramp_depth(rb_session *session)
{
    const rb_pair_settings *pair = &session->settings;
    double one_s, four_s;
    session->mode.burst = 1;
    if (!time_messages(session, 1, &one_s) || !time_messages(session, 4, &four_s))
        return false;
    double each_s = fmax(four_s - one_s, four_s / 100) / 3;
    double fitting = fmin(RB_DRAIN_S / each_s, RB_MOST_IN_FLIGHT / (double)session->mode.size);
    session->mode.window = (uint32_t)fmin(fmax(fitting / pair->conn.qps, 2), pair->depth);
    session->mode.burst = session->mode.window == pair->depth
                              ? pair->batch
                              : RB_MIN(pair->batch, session->mode.window / 2);
    return true;
}

static bool warm_up(rb_session *session)
{
    const rb_pair_settings *pair = &session->settings;
    if ((pair->ramp_size && !ramp_size(session)) || (pair->ramp_depth && !ramp_depth(session)))
        return false;
    if (!(session->measure.s_a_byte > 0) && transit_s(session, UINT64_MAX) > LONGEST_GUESS_S &&
        !run(session, (rb_run_length){1, INFINITY}))
        return false;
    uint64_t count = pair->iterations ? pair->iterations / 10 + pair->conn.qps : UINT64_MAX;
    /* The ramps may have sent as much already. */
    if (session->traffic.completed < count &&
        !run(session, (rb_run_length){count, fmin(pair->duration_s / 10, 0.1)}))
        return false;
    double expected_s =
        pair->iterations ? last_run_s(session) / (double)session->stamped * (double)pair->iterations
                         : pair->duration_s;
    session->measure.intervals.length = rb_ticks_in(session, expected_s / INTERVALS);
    return true;
}

static bool run_segment(rb_session *session, rb_run_length length)
{
    if (!run(session, length))
        return false;
    if (!session->measure.timed)
        return true;
    rb_end_results *results = &session->results;
    const rb_intervals *intervals = &session->measure.intervals;
    session->measure.timed_ticks += session->stamps[1] - session->stamps[0];
    results->sent += session->stamped;
    results->seconds += last_run_s(session);
    double count = (double)intervals->count, mean = intervals->sum / count;
    if (intervals->count >= 4 && !session->mode.unreliable) {
        /* What is left after the last interval counts too, if a stall has made it long. */
        double rest_s = rb_seconds_in(session, session->measure.timed_ticks - intervals->opened_at);
        double rest = (double)(results->sent - intervals->opened_with);
        results->worst_rate = fmin(intervals->worst, (double)results->sent / results->seconds);
        if (rest > 0 && rest_s >= results->seconds / count)
            results->worst_rate = fmin(results->worst_rate, rest / rest_s);
        double variance = fmax(0, intervals->squares / count - mean * mean) * count / (count - 1);
        /* The first factor approximates Student's t for 95%. */
        results->interval = (1.96 + 5 / count) * sqrt(variance / count) / mean;
    }
    return true;
}

static void fill_cell(const rb_session *session, const rb_end_results *sender,
                      const rb_end_results *receiver, rb_cell *cell)
{
    double size = (double)session->mode.size;
    /* On UC and UD only the receiver knows what arrived, and a queue may spread that out. */
    cell->samples = session->mode.unreliable ? receiver->arrived : sender->sent;
    double seconds = fmax(sender->seconds, session->mode.unreliable ? receiver->arrival_s : 0);
    cell->gbit_s = rb_figure(rb_gbit_s((double)cell->samples * size, seconds));
    if (sender->worst_rate > 0) {
        cell->worst_gbit_s = rb_figure(rb_gbit_s(sender->worst_rate * size, 1));
        cell->interval_pct = rb_figure(100 * sender->interval);
    }
    if (session->mode.unreliable)
        cell->lost_pct = rb_lost_pct(sender, receiver);
}

static void figures(const rb_session *session, const rb_end_results *peer, rb_outcome *outcome)
{
    fill_cell(session, &session->results, peer, &outcome->cells[0]);
    if (session->settings.bidirectional)
        fill_cell(session, peer, &session->results, &outcome->cells[1]);
}

const rb_measurement_ops rb_bandwidth_measurement = {warm_up, run_segment, figures};

/* Leaves in `living` those that can go on. They ask for their peers in turn, and so send
 * heartbeats. */
static uint32_t find_living(rb_session **sessions, uint32_t count, rb_session **living)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!sessions[i]->results.failure && rb_oob_poll(sessions[i]))
            living[kept++] = sessions[i];
    return kept;
}

void rb_sessions_stream(rb_session **sessions, uint32_t count, bool timed)
{
    const rb_pair_settings *pair = &sessions[0]->settings;
    RB_AUTO rb_session **living = rb_alloc(count, sizeof(rb_session *));
    double left_s = timed ? pair->duration_s : fmin(pair->duration_s / 10, 0.1);
    double end_s = rb_now_s() + left_s;
    for (uint32_t some; left_s > 0 && (some = find_living(sessions, count, living));) {
        for (uint32_t i = 0; i < some; i++) {
            rb_session *session = living[i];
            session->measure.stop_after =
                rb_ticks_in(session, fmin(left_s, pair->deadlines.segment_s));
            session->wait.transit_s = transit_s(session, UINT64_MAX) * count;
        }
        rb_stream_fan(living, some);
        for (uint32_t i = 0; i < some; i++) {
            living[i]->results.sent += timed ? living[i]->stamped : 0;
            living[i]->results.seconds += timed ? last_run_s(living[i]) : 0;
        }
        left_s = end_s - rb_now_s();
    }
}
