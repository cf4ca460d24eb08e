/* Mean, deviation and percentiles of any number of samples, from a histogram of fixed size. */
#include "rdmabench/core.h"

enum {
    STEPS = 1 << RB_STATS_STEP_BITS
};

void rb_stats_reset(rb_stats *stats)
{
    memset(stats, 0, sizeof *stats);
    stats->min = UINT64_MAX;
}

/* Small values have a bucket each. Larger ones share by their top bits, like floating point. */
static size_t bucket_of(uint64_t value)
{
    if (value < (uint64_t)2 * STEPS)
        return value;
    unsigned shift = (unsigned)(63 - RB_STATS_STEP_BITS - __builtin_clzll(value));
    size_t bucket = (size_t)shift * STEPS + (value >> shift);
    return RB_MIN(bucket, (size_t)RB_STATS_BUCKETS - 1);
}

double rb_stats_bucket_value(const rb_stats *stats, size_t bucket)
{
    if (bucket < (size_t)2 * STEPS)
        return (double)bucket;
    size_t shift = bucket / STEPS - 1;
    uint64_t middle = ((bucket - shift * STEPS) << shift) + ((uint64_t)1 << shift) / 2;
    return (double)RB_MIN(RB_MAX(middle, stats->min), stats->max);
}

void rb_stats_add_gaps(rb_stats *stats, const uint64_t *stamps, size_t count)
{
    if (count && !stats->count)
        stats->origin = stamps[1] - stamps[0];
    uint64_t min = stats->min, max = stats->max, origin = stats->origin;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t gap = stamps[i + 1] - stamps[i];
        min = RB_MIN(min, gap);
        max = RB_MAX(max, gap);
        double offset = (double)(int64_t)(gap - origin);
        squares += offset * offset;
        stats->buckets[bucket_of(gap)]++;
    }
    stats->min = min;
    stats->max = max;
    stats->sum += (long double)(stamps[count] - stamps[0]) - (long double)origin * count;
    stats->squares += squares;
    stats->count += count;
}

double rb_stats_mean(const rb_stats *stats)
{
    return stats->count ? (double)(stats->origin + stats->sum / stats->count) : NAN;
}

double rb_stats_stdev(const rb_stats *stats)
{
    if (stats->count < 2)
        return NAN;
    long double spread = stats->squares - stats->sum * stats->sum / stats->count;
    return sqrt(fmax(0, (double)(spread / (stats->count - 1))));
}

/* The value of the `rank`th smallest sample, counted from 1. */
static double at_rank(const rb_stats *stats, double rank)
{
    uint64_t seen = 0;
    size_t bucket = bucket_of(stats->min), last = bucket_of(stats->max);
    for (; bucket < last; bucket++) {
        seen += stats->buckets[bucket];
        if ((double)seen >= rank)
            break;
    }
    return rb_stats_bucket_value(stats, bucket);
}

double rb_stats_quantile(const rb_stats *stats, double quantile)
{
    double count = (double)stats->count;
    double rank = ceil(quantile * count - 1e-6);
    if (!stats->count || (quantile > 0.5 && rank >= count))
        return NAN;
    return at_rank(stats, rank);
}

/* The interval lies between two ranks, so it assumes nothing about the distribution. */
double rb_stats_median_interval(const rb_stats *stats)
{
    if (stats->count < 6)
        return NAN;
    double count = (double)stats->count, reach = 0.98 * sqrt(count);
    double low = at_rank(stats, floor(count / 2 - reach));
    double high = at_rank(stats, ceil(count / 2 + reach + 1));
    double resolution = 0.5 / STEPS;
    return fmax(resolution, (high - low) / 2 / rb_stats_quantile(stats, 0.5));
}
