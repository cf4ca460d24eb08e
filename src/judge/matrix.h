/* One step's cells, gathered by pair and graded by one check at a time. */
#pragma once

#include "context.h"

typedef enum {
    RB_UNGRADED,
    RB_GOOD,
    RB_FAIR, /* within the limit, but so near that it does not clear its ends */
    RB_BAD
} rb_grade;

/* A pair of workers, in the direction of its data. */
typedef struct {
    uint32_t from, to;
    uint32_t cell; /* whose reading stands: the worst sweep's, unless a retest was better */
    float value, expected, limit;
    uint8_t class; /* of like pairs */
    uint8_t tries; /* retests */
    uint8_t alone; /* of those, with no other pair running */
    uint8_t grade : 2;
    bool firm : 1;     /* neither other traffic nor a busy CPU can explain the reading */
    bool repeated : 1; /* a retest alone gave a reading */
    bool closed : 1;   /* confirmed bad in a soak, so later readings do not count */
    bool covered : 1;  /* a cause explains it */
} rb_edge;

typedef struct {
    const rb_context *context;
    const rb_step *step;
    uint32_t step_index;
    rb_limit_set limits;
    bool streams;         /* the port, rather than the CPU, sets its bandwidth */
    rb_edge *edges, *end; /* ordered by `from` */
    uint32_t edge_count;
    uint32_t *edge_of; /* by cell */

    /* Of the last grading: */
    const rb_check *check;
    bool binds; /* its limit is the user's or a fixed one, rather than a margin or a default */
    uint32_t bad_count;
    uint32_t recovered;    /* pairs that a retest cleared */
    float worst_recovered; /* of their readings in the sweep */
    rb_label limit_words;  /* for the list of limits applied; "" to leave it out */
    bool unsteady;         /* the last retest read badly on a pair that is known to be good */
} rb_matrix;

/* matrix.c */
rb_matrix rb_matrix_open(const rb_context *context, uint32_t step);
void rb_matrix_close(rb_matrix *matrix);
bool rb_step_streams(const rb_result *result, const rb_step *step);

static inline bool rb_is_relative(const rb_check *check)
{
    return check->source == RB_LIKE_PAIRS;
}

static inline bool rb_is_worse(const rb_check *check, double value, double than)
{
    return check->quantity == RB_OF_RATE ? value < than : value > than;
}

/* grade.c. False if the check does not apply to the step. */
bool rb_matrix_grade(rb_matrix *matrix, const rb_check *check);
/* Only the reading of each edge, without limits. */
void rb_matrix_read(rb_matrix *matrix, const rb_check *check);
/* A bad edge to quote, with its last bad retest alone: its best of many would look too good. */
rb_edge rb_matrix_quote(const rb_matrix *matrix, uint32_t index);

/* like_pairs.c. Each sets `expected` and `limit` from the readings of like pairs. */
double rb_expect_bandwidth(rb_matrix *matrix); /* returns the widest margin that it applied */
void rb_expect_latency(rb_matrix *matrix);
void rb_expect_tail(rb_matrix *matrix);
/* How far a pair may fall behind its like before the run's noise widens it, as a share. */
double rb_matrix_margin(const rb_matrix *matrix);
/* The standard deviation, from the residues up to 0: the better readings, which no fault widens. */
float rb_spread_of_better(float *residues, size_t count);

/* How far apart the two ends of a pair are. */
typedef enum {
    RB_SAME_PORT,
    RB_SAME_ADAPTER,
    RB_SAME_HOST,
    RB_UNKNOWN_PATH,
    RB_SAME_SWITCH, /* each link between switches adds one */
    RB_FARTHEST = RB_SAME_SWITCH + 8
} rb_span;
rb_span rb_edge_span(const rb_context *context, const rb_edge *edge);

/* Whether a pair says something of its ports. One within a host does only if no pair leaves one. */
static inline bool rb_tests_ports(const rb_context *context, const rb_edge *edge)
{
    return !context->crosses_hosts || !rb_on_one_host(context->cluster, edge->from, edge->to);
}

/*
 * The readings of edges, sorted into bins: bin i holds `first[i]` up to `first[i + 1]`. What is
 * expected so far has been subtracted, and rates are negated, so lower is always better.
 */
typedef struct {
    float *values;
    size_t *first;
} rb_bins;

/* Names up to two bins for an edge, which start as RB_NONE. */
typedef void rb_sorter(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2]);
rb_bins rb_bins_fill(const rb_matrix *matrix, size_t count, rb_sorter *sorter);
size_t rb_bin_size(const rb_bins *bins, size_t bin);
void rb_bins_free(rb_bins *bins);
