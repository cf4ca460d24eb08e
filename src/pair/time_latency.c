/* Runs a latency kernel in chunks, and keeps the statistics between them. */
#include "measuring.h"

enum {
    SAMPLES_FOR_TAIL = 1000 /* the fewest that support p99.9 */
};

/* No loop reads the clock to stop, so a chunk is sized to take a share of the time left. */
static uint64_t next_chunk(const rb_session *session, rb_run_length left)
{
    uint64_t last = session->stamped;
    double each_s =
        last ? rb_seconds_in(session, session->stamps[last] - session->stamps[0]) / (double)last
             : 1;
    double fitting = fmin(fmin(left.seconds / 2, 0.1) / each_s, RB_CHUNK);
    uint64_t count = RB_MIN((uint64_t)fitting, 4 * last);
    return RB_MIN(RB_MAX(count, 1), left.count);
}

static void take_samples(rb_session *session, uint64_t tried)
{
    rb_stats *stats = session->measure.stats;
    rb_stats_add_gaps(stats, session->stamps, session->stamped);
    session->results.sent += session->mode.unreliable ? 1 : tried;
    /* Working out the median's interval costs a few hundred samples, so it is done rarely. */
    if (session->settings.until_settled &&
        stats->count >= RB_MAX(session->measure.next_look, SAMPLES_FOR_TAIL)) {
        session->measure.settled = rb_stats_median_interval(stats) <= 0.01;
        session->measure.next_look = stats->count + stats->count / 4;
    }
}

/*
 * Samples that follow each other at once crowd into the moments when a load's queue is empty, and
 * set the median. A random pause, on average as long as a sample, spreads them over the time.
 */
static void pause_under_load(rb_session *session, double end_s)
{
    const rb_pair_settings *pair = &session->settings;
    if (!session->stamped)
        return;
    session->measure.loaded_ticks += session->stamps[1] - session->stamps[0];
    uint64_t state = pair->seed + ++session->measure.loaded_samples;
    double share = ldexp((double)rb_random(&state), -64);
    /* The first samples may all be short, so pauses have a floor, low enough to reach p99.9. */
    double floor_s = fmin(pair->duration_s / (2 * SAMPLES_FOR_TAIL), 1e-3);
    double mean_s = rb_seconds_in(session, session->measure.loaded_ticks) /
                    (double)session->measure.loaded_samples;
    double pause_s = 2 * share * fmax(mean_s, floor_s);
    double until_s = fmin(rb_now_s() + fmin(pause_s, pair->deadlines.pause_s), end_s);
    while (rb_now_s() < until_s && !rb_interrupted())
        rb_yield_shared_core(session);
}

static bool run_segment(rb_session *session, rb_run_length left)
{
    double end_s = rb_now_s() + left.seconds;
    bool loaded = session->settings.load_s > 0;
    do {
        uint64_t count = loaded ? 1 : next_chunk(session, left);
        if (!session->kernel->lead(session, count))
            return false;
        if (session->measure.timed)
            take_samples(session, count);
        if (loaded)
            pause_under_load(session, end_s);
        left.count -= session->mode.unreliable ? 1 : count;
        left.seconds = end_s - rb_now_s();
    } while (left.count && left.seconds > 0 && !session->measure.settled && !rb_interrupted());
    return true;
}

static bool warm_up(rb_session *session)
{
    const rb_pair_settings *pair = &session->settings;
    uint64_t count = pair->iterations ? RB_MIN(pair->iterations / 10 + 2, RB_CHUNK) : RB_CHUNK / 4;
    return run_segment(session, (rb_run_length){2, INFINITY}) &&
           run_segment(session, (rb_run_length){count, fmin(pair->duration_s / 10, 0.1)});
}

static void fill_histogram(const rb_stats *stats, double us_a_tick, uint64_t *bins)
{
    memset(bins, 0, RB_HISTOGRAM_BINS * sizeof *bins);
    for (size_t bucket = 0; bucket < RB_STATS_BUCKETS; bucket++) {
        double ns = fmax(1, rb_stats_bucket_value(stats, bucket) * us_a_tick * 1e3);
        bins[(size_t)fmin(log2(ns) * RB_HISTOGRAM_BINS_AN_OCTAVE, RB_HISTOGRAM_BINS - 1)] +=
            stats->buckets[bucket];
    }
}

static void figures(const rb_session *session, const rb_end_results *peer RB_UNUSED,
                    rb_outcome *outcome)
{
    const rb_stats *stats = session->measure.stats;
    rb_cell *cell = &outcome->cells[0];
    cell->samples = stats->count;
    if (session->kernel->kind != RB_LATENCY || !stats->count)
        return;
    /* Where the follower answers, the figure is half the round trip. */
    double us = rb_seconds_in(session, 1) * (session->kernel->follow ? 0.5e6 : 1e6);
    cell->min_us = rb_figure((double)stats->min * us);
    cell->median_us = rb_figure(rb_stats_quantile(stats, 0.5) * us);
    cell->mean_us = rb_figure(rb_stats_mean(stats) * us);
    cell->p99_us = rb_figure(rb_stats_quantile(stats, 0.99) * us);
    cell->p999_us = rb_figure(rb_stats_quantile(stats, 0.999) * us);
    cell->max_us = rb_figure((double)stats->max * us);
    cell->stdev_us = rb_figure(rb_stats_stdev(stats) * us);
    cell->interval_pct = rb_figure(100 * rb_stats_median_interval(stats));
    if (session->mode.unreliable)
        cell->lost_pct = rb_lost_pct(&session->results, &session->results);
    outcome->has_histogram = session->settings.histogram;
    if (outcome->has_histogram)
        fill_histogram(stats, us, outcome->histogram);
}

const rb_measurement_ops rb_latency_measurement = {warm_up, run_segment, figures};
