/* What the outputs say about a step. Text, JSON, HTML and the rest all take it from here. */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "rdmabench/result.h"

/* Of one figure over some cells. The figures are NAN where `count` is 0. */
typedef struct {
    size_t count;  /* cells that have the figure */
    size_t failed; /* cells in which the fabric failed */
    double min, p5, median, p95, max;
} rb_spread;

enum {
    RB_WORST_PAIRS = 5
};

typedef struct {
    const rb_result *result;
    const rb_step *step;
    /*
     * The cell that stands for each pair, as indices into the step's, by rising source: the
     * sweep's, or the retest that took the contention out of it; of a soak, the worst pass.
     */
    uint32_t *shown;
    size_t shown_count;
    size_t retested, unmeasured; /* of those; the latter were tried, and nothing was learnt */
    rb_spread spread;            /* of rb_cell_value */
    rb_spread tail;              /* of rb_cell_tail */
    const rb_cell *worst[RB_WORST_PAIRS];
    size_t worst_count;
    const rb_cell *worst_moment; /* over every pass; may be NULL */
} rb_summary;

rb_summary rb_summarise(const rb_result *result, const rb_step *step);
void rb_summary_free(rb_summary *summary);

static inline const rb_cell *rb_shown_cell(const rb_summary *summary, size_t index)
{
    return &summary->step->cells[summary->shown[index]];
}

/* These are NAN unless the cell is ok and has the figure. */
typedef double rb_cell_reading(const rb_step *step, const rb_cell *cell);
rb_cell_reading rb_cell_value;  /* the median latency or the bandwidth */
rb_cell_reading rb_cell_tail;   /* the 99th percentile or the worst window */
rb_cell_reading rb_cell_moment; /* the longest latency or the worst window */

/* Millions of messages a second. */
double rb_mmsg_s(double gbit_s, uint64_t size);

/* Higher is worse: any failure, then what taught nothing, then the reading. */
double rb_cell_badness(const rb_step *step, const rb_cell *cell, rb_cell_reading *reading);
/* By nearest rank, or NAN of no values. It reorders them. */
double rb_quantile(float *values, size_t count, double share);
/* Where a bin of a step's histogram starts. */
double rb_bin_start_us(size_t bin);

/* Names the one or two groups that a cell counts in, or RB_NONE. */
typedef rb_pair rb_grouping(const rb_summary *summary, const rb_cell *cell);
/* A spread for each group, over the cells shown, for the caller to free. */
rb_spread *rb_spreads(const rb_summary *summary, rb_cell_reading *reading, rb_grouping *grouping,
                      size_t groups);

uint32_t rb_rail_count(const rb_result *result);
/* The pairs within each rail, and last those between rails. */
rb_spread *rb_rail_spreads(const rb_summary *summary, rb_cell_reading *reading);

/* By port. Latency has no direction: it is all in `sent`. */
typedef struct {
    rb_spread sent, received;
} rb_port_spread;
rb_port_spread *rb_port_spreads(const rb_summary *summary, rb_cell_reading *reading);
/* By port: the cell of its worst moment in any pass, or NULL. */
const rb_cell **rb_port_moments(const rb_summary *summary);

/* Flows that ran together: a cut of a bisection or a round of an incast, in its worst pass. */
typedef struct {
    uint32_t plan_round, pass;
    uint32_t target; /* of an incast, else RB_NONE */
    size_t flows, failed;
    double total_gbit_s;
    double fairness; /* Jain's index: 1 where all are equal, 1/n where one takes all */
    const rb_cell *slowest;
} rb_flow_group;
/* None for other patterns. The caller frees them. */
rb_flow_group *rb_flow_groups(const rb_summary *summary, size_t *count);

/* A loaded step against its quiet one, each by the median over its pairs. */
typedef struct {
    double quiet_median_us, quiet_p99_us, median_ratio, p99_ratio;
} rb_load_effect;
/* False for other steps. */
bool rb_find_load_effect(const rb_summary *summary, rb_load_effect *effect);

uint64_t rb_pass_count(const rb_result *result);
/* When the run ended or, if it was cut short, its last round. */
uint64_t rb_last_time_ms(const rb_result *result);

#endif
