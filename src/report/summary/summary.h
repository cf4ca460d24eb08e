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
     * A cell stands for each pair: the sweep's, or a retest that ran without contention. In a soak
     * it comes from the worst pass. Go through them with RB_EACH_SHOWN.
     */
    uint32_t *shown; /* of a small step: their indices, by rising source */
    uint8_t *hidden; /* of a packed one: a bit for each cell that is not shown; may be NULL */
    size_t shown_count;
    size_t retested, failed,
        unmeasured; /* among those; unmeasured: neither ok nor the fabric's fault */

    /* Only from rb_summarise(): */
    rb_spread spread; /* of rb_cell_value */
    rb_spread tail;   /* of rb_cell_tail */
    rb_cell worst[RB_WORST_PAIRS];
    size_t worst_count;
    uint32_t worst_moment; /* the cell's index, over every pass; or RB_NONE */
} rb_summary;

rb_summary rb_choose_shown(const rb_result *result, const rb_step *step);
rb_summary rb_summarise(const rb_result *result, const rb_step *step);
void rb_summary_free(rb_summary *summary);

/* With `shown`, the cursor's `end` counts those that are left. */
static inline const rb_cell *rb_next_shown(const rb_summary *summary, rb_cursor *cursor)
{
    if (summary->shown) {
        if (!cursor->end)
            return NULL;
        cursor->index = summary->shown[summary->shown_count - cursor->end--];
        return &summary->step->loose[cursor->index++];
    }
    const rb_cell *cell;
    while ((cell = rb_cursor_next(cursor)) && summary->hidden &&
           rb_has_bit(summary->hidden, cursor->index - 1))
        continue;
    return cell;
}

/* As RB_EACH_CELL. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define RB_EACH_SHOWN(cell, summary, wanted)                                            \
    for (__attribute__((cleanup(rb_cursor_close)))                                      \
         rb_cursor cell##_at = {(summary)->step, (wanted),                              \
                                .end = (summary)->shown ? (summary)->shown_count        \
                                                        : (summary)->step->cell_count}; \
         cell##_at.step; cell##_at.step = NULL)                                         \
        for (const rb_cell *cell; (cell = rb_next_shown((summary), &cell##_at));)
/* NOLINTEND(bugprone-macro-parentheses) */

/* These are NAN unless the cell is ok and has the figure. */
typedef double rb_cell_reading(const rb_step *step, const rb_cell *cell);
rb_cell_reading rb_cell_value;  /* the median latency or the bandwidth */
rb_cell_reading rb_cell_tail;   /* the 99th percentile or the worst window */
rb_cell_reading rb_cell_moment; /* the longest latency or the worst window */

rb_members rb_members_read(rb_cell_reading *reading);

/* Millions of messages a second. */
double rb_mmsg_s(double gbit_s, uint64_t size);

/* Higher is worse: a fault, then a cell that could not be measured, then a reading. */
double rb_cell_badness(const rb_step *step, const rb_cell *cell, rb_cell_reading *reading);
/* Any is worse than NULL. */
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
/* `left_out` is NULL, or by port: its pairs do not count for its partners. */
rb_port_spread *rb_port_spreads(const rb_summary *summary, rb_cell_reading *reading,
                                const bool *left_out);
/* The same, without the pairs that a healthy port has with one that fails. */
rb_port_spread *rb_own_spreads(const rb_summary *summary, const rb_judgement *judgement);
/* By port: the cell of its worst moment in any pass. Where there is none, it is not ok. */
rb_cell *rb_port_moments(const rb_summary *summary);

/* By port: whether anything was learnt about it. */
bool *rb_tested_ports(const rb_result *result);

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
    rb_cell slowest;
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
    uint32_t *cells; /* the index of the worst of each block, or RB_NONE; data flows from the row */
} rb_grid;

/* Holds only the workers, rising. The caller may reorder them, and must set `fold`. */
rb_grid rb_grid_new(const rb_summary *summary);
/* These put each host's ports together, by their names. */
int rb_compare_ports(const rb_port *a, const rb_port *b);
void rb_grid_sort_by_host(rb_grid *grid);
/* May be called again, for another reading. */
void rb_grid_fill(rb_grid *grid, rb_cell_reading *reading);
/* Returns `room`, filled in, or NULL. */
const rb_cell *rb_grid_cell(const rb_grid *grid, uint32_t row, uint32_t column, rb_cell *room);
void rb_grid_free(rb_grid *grid);

/* fan.c. Each is a mean over the rounds, and a total counts every flow once. Unknown is NAN. */
typedef struct {
    struct {
        double sent, received;
    } * ports; /* in Gb/s; for the caller to free */
    double total_gbit_s, allowed_gbit_s, fairness;
    double crossing_gbit_s, uplinks_gbit_s; /* between leaves */
} rb_fan;
/* False if the step is none of all-to-all. */
bool rb_find_fan(const rb_summary *summary, rb_fan *fan);

/* Jain's index, from the sum of the flows' rates and of their squares. */
static inline double rb_fairness(double total, double squares, double flows)
{
    return squares > 0 ? total * total / flows / squares : NAN;
}
