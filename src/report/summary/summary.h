/* What the outputs say about a step or a port. All of them take it from here. */
#pragma once

#include "rdmabench/judge.h"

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
     * The cell that stands for each pair, as indices into the step's, by rising source. It is the
     * sweep's, or a retest that ran without contention. In a soak it comes from the worst pass.
     */
    uint32_t *shown;
    size_t shown_count;
    size_t retested, unmeasured; /* among those; unmeasured: neither ok nor the fabric's fault */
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

/* From the worst: a fault, a cell that could not be measured, a reading. Any is worse than NULL. */
bool rb_worse_cell(const rb_step *step, const rb_cell *cell, const rb_cell *than,
                   rb_cell_reading *reading);
/* Where a bin of a step's histogram starts. */
double rb_bin_start_us(size_t bin);

rb_spread rb_whole_spread(const rb_summary *summary, rb_cell_reading *reading);

typedef struct {
    uint32_t rail; /* RB_NONE: the pairs between rails, which come last */
    rb_spread spread;
} rb_rail_spread;
/* Only the rails that have a figure or a failure. The caller frees them. */
rb_rail_spread *rb_rail_spreads(const rb_summary *summary, rb_cell_reading *reading, size_t *count);

/* By port. Latency has no direction: it is all in `sent`. */
typedef struct {
    rb_spread sent, received;
} rb_port_spread;
rb_port_spread *rb_port_spreads(const rb_summary *summary, rb_cell_reading *reading);
/* The same, without the pairs that a healthy port has with one that fails. */
rb_port_spread *rb_own_spreads(const rb_summary *summary, const rb_judgement *judgement);
/* By port: the cell of its worst moment in any pass, or NULL. */
const rb_cell **rb_port_moments(const rb_summary *summary);

/* The findings that fall on one port. */
typedef struct {
    const rb_finding **findings;
    size_t count, failures;
} rb_blame;
/* Whether a finding is its ports' own. The ends of a bad pair, link or switch may be healthy. */
bool rb_blames_ports(const rb_finding *finding);
rb_blame *rb_blame_ports(const rb_result *result, const rb_judgement *judgement); /* by port */
void rb_blame_free(rb_blame *ports, const rb_result *result);

typedef struct {
    const rb_setup **items;
    size_t count;
    bool other_size; /* some cell ran with another message size than its step's */
} rb_setups;
/* Those that the steps' cells ran with, in order of first use. The caller frees `items`. */
rb_setups rb_used_setups(const rb_summary *steps, size_t count);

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

/* A step's matrix. Where that is too large to draw, a square stands for a block of pairs. */
typedef struct {
    const rb_summary *summary;
    uint32_t *workers, worker_count; /* along each side */
    uint32_t fold, side;             /* workers to a row, and rows */
    const rb_cell **cells;           /* the worst of each block, or NULL; data flows from the row */
} rb_grid;

/* Holds only the workers, rising. The caller may reorder them, and must set `fold`. */
rb_grid rb_grid_new(const rb_summary *summary);
/* These put each host's ports together, by their names. */
int rb_compare_ports(const rb_port *a, const rb_port *b);
void rb_grid_sort_by_host(rb_grid *grid);
/* May be called again, for another reading. */
void rb_grid_fill(rb_grid *grid, rb_cell_reading *reading);
const rb_cell *rb_grid_cell(const rb_grid *grid, uint32_t row, uint32_t column);
void rb_grid_free(rb_grid *grid);
