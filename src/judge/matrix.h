/* One step's cells, gathered by pair and graded by one check at a time. */
#ifndef RDMABENCH_ANALYSIS_MATRIX_H
#define RDMABENCH_ANALYSIS_MATRIX_H

#include "survey.h"

/* In the order in which they name a finding that has several. */
typedef enum {
    RB_CHECK_DOWN,
    RB_CHECK_CORRUPTION,
    RB_CHECK_FLAP,
    RB_CHECK_CONNECTION,
    RB_CHECK_OUTAGE,
    RB_CHECK_MAX_LOSS,
    RB_CHECK_LATENCY,
    RB_CHECK_BANDWIDTH,
    RB_CHECK_MAX_LAT,
    RB_CHECK_MIN_BW,
    RB_CHECK_MAX_P99,
    RB_CHECK_TAIL,
    RB_CHECK_STALL,
    RB_CHECK_BASELINE,
    RB_CHECK_LOSS,
    RB_CHECK_ONE_STALL,
    RB_CHECK_STARVATION,
    RB_CHECKS
} rb_check;

typedef enum {
    RB_OF_CONTACT,
    RB_OF_DATA,
    RB_OF_TIME,
    RB_OF_RATE
} rb_quantity;

typedef struct {
    const char *kind, *advice;
    rb_quantity quantity;
    bool directed; /* it tells the two directions of a pair apart */
    bool relative; /* its limit comes from the other pairs */
    bool sticky;   /* the worst reading stands, so nothing is retested */
    bool warns;
} rb_check_info;
extern const rb_check_info rb_checks[RB_CHECKS];

typedef enum {
    RB_UNGRADED,
    RB_GOOD,
    RB_FAIR, /* within the limit, but so near that it does not clear its ends */
    RB_BAD
} rb_grade;

/* A pair, in the direction of its data. */
typedef struct {
    uint32_t from, to;
    uint32_t cell; /* whose reading stands: the worst sweep's, unless a retest was better */
    float value, expected, limit;
    uint8_t class; /* of like pairs */
    uint8_t tries; /* retests */
    uint8_t alone; /* of those, with no other pair running */
    uint8_t grade : 2;
    bool firm : 1;     /* no other traffic, and no scheduler, explains the reading */
    bool repeated : 1; /* a retest alone gave a reading */
    bool closed : 1;   /* to later readings */
    bool covered : 1;  /* a cause explains it */
} rb_edge;

typedef struct {
    const rb_survey *survey;
    const rb_step *step;
    uint32_t step_index;
    rb_limit_set limits;
    bool streams;
    rb_edge *edges, *end; /* ordered by `from` */
    uint32_t edge_count;
    uint32_t *edge_of; /* by cell */

    /* Of the last grading: */
    rb_check check;
    uint32_t bad_count;
    uint32_t recovered;    /* pairs that a retest cleared */
    float worst_recovered; /* of their readings in the sweep */
    double margin;         /* the widest that was applied, as a share */
    bool unsteady;         /* the last retest read badly on a pair that is known to be good */
} rb_matrix;

void rb_matrix_open(rb_matrix *matrix, const rb_survey *survey, uint32_t step);
void rb_matrix_close(rb_matrix *matrix);

/* The checks that read cells, in the order in which they run; RB_CHECKS ends them. */
extern const rb_check rb_check_order[];
/* False if the check does not apply to the step. */
bool rb_matrix_grade(rb_matrix *matrix, rb_check check);
/* Whether the last grading's limit is a fixed one, not a margin or our share of the port's rate. */
bool rb_matrix_binds(const rb_matrix *matrix);
/* Only the reading of each edge, without limits. */
void rb_matrix_read(rb_matrix *matrix, rb_check check);

/* A bad edge with its last reading alone, since the best of many readings flatters it. */
rb_edge rb_matrix_quote(const rb_matrix *matrix, uint32_t index);

/* Each sets `expected` and `limit` from the readings of like pairs. */
void rb_expect_bandwidth(rb_matrix *matrix);
void rb_expect_latency(rb_matrix *matrix);
void rb_expect_tail(rb_matrix *matrix);

/* How far a pair may fall behind its like before the run's noise widens it, as a share. */
double rb_matrix_margin(const rb_matrix *matrix);
#define RB_LATENCY_FLOOR_US 1.0
#define RB_UNKNOWN_PATH_US 3.0       /* what more switches and their fibre may add */
#define RB_RETRANSMISSION_US 10000.0 /* a tail this long is a timeout, not a queue */
#define RB_DEFAULT_MIN_BW_PCT 85.0
/* With one message in flight no receiver is overrun, so what is lost is the fabric's doing. */
#define RB_DEFAULT_LATENCY_LOSS_PCT 1.0

typedef enum {
    RB_SAME_PORT,
    RB_SAME_ADAPTER,
    RB_SAME_HOST,
    RB_UNKNOWN_PATH,
    RB_SAME_SWITCH, /* each link between switches adds one */
    RB_FARTHEST = RB_SAME_SWITCH + 8
} rb_span;
rb_span rb_edge_span(const rb_survey *survey, const rb_edge *edge);

/* The values of edges, sorted into bins: bin i holds `first[i]` up to `first[i + 1]`. */
typedef struct {
    float *values;
    size_t *first;
} rb_bins;

/* Names up to two bins for an edge, which start as RB_NONE, and returns what goes in them. */
typedef float rb_sorter(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2]);
rb_bins rb_bins_fill(const rb_matrix *matrix, size_t count, rb_sorter *sorter);
size_t rb_bin_size(const rb_bins *bins, size_t bin);
float rb_bin_quantile(const rb_bins *bins, size_t bin, double quantile);
void rb_bins_free(rb_bins *bins);

#endif
