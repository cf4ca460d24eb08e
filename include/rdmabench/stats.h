/* Statistics of any number of samples in fixed memory. */
#ifndef RDMABENCH_STATS_H
#define RDMABENCH_STATS_H

#include "rdmabench/base.h"

/* 256 buckets an octave put every percentile within 0.2%. Longer samples share the last bucket. */
enum {
    RB_STATS_STEP_BITS = 8,
    RB_STATS_RANGE_BITS = 42,
    RB_STATS_BUCKETS = (RB_STATS_RANGE_BITS - RB_STATS_STEP_BITS + 1) << RB_STATS_STEP_BITS,
};

typedef struct {
    uint64_t count, min, max;
    long double sum, squares; /* of each sample less `origin`, which keeps the variance exact */
    uint64_t origin;
    uint64_t buckets[RB_STATS_BUCKETS];
} rb_stats;

void rb_stats_reset(rb_stats *stats);
/* Adds the `count` gaps between `count + 1` rising time stamps. */
void rb_stats_add_gaps(rb_stats *stats, const uint64_t *stamps, size_t count);

double rb_stats_mean(const rb_stats *stats);
double rb_stats_stdev(const rb_stats *stats);
/* Nearest rank. NAN unless there are enough samples to have one beyond it: 100 for 0.99. */
double rb_stats_quantile(const rb_stats *stats, double quantile);
/* Half the width of the median's 95% interval, as a share of the median; NAN below 6 samples. */
double rb_stats_median_interval(const rb_stats *stats);
/* The value that stands for a bucket's samples. */
double rb_stats_bucket_value(const rb_stats *stats, size_t bucket);

#endif
