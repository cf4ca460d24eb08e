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
    float wide;    /* at or beyond `limit`. A reading between the two is slight, and no proof by
                      itself. */
    uint8_t class; /* of like pairs */
    uint8_t tries; /* retests */
    uint8_t alone; /* of those, with no other pair running */
    uint8_t grade : 2;
    bool firm : 1;     /* neither other traffic nor a busy CPU can explain the reading */
    bool repeated : 1; /* a retest alone gave a reading */
    bool closed : 1;   /* confirmed bad in a soak, so later readings do not count */
    bool unlike : 1;   /* `limit` comes from another model, so a slight reading only warns */
    bool held : 1;     /* it failed this check in the run that is rechecked */
    bool covered : 1;  /* a cause explains it */
} rb_edge;

/*
 * A very large step is sampled: what is usual is learnt from the edges of the sample, and of the
 * other pairs only those that a check finds bad get an edge, until the next check.
 */
typedef struct rb_matrix {
    const rb_context *context;
    const rb_step *step;
    uint32_t step_index;
    rb_limit_set limits;
    bool streams;         /* the port, rather than the CPU, sets its bandwidth */
    rb_edge *edges, *end; /* the first `own_edges` are ordered by `from` */
    uint32_t edge_count, own_edges;
    rb_cell_list cells; /* of those edges, in their step's order */
    uint32_t own_cells;
    uint32_t *edge_of; /* by cell */
    uint32_t *origin;  /* by cell, if the step is sampled: its index there; else NULL */
    uint8_t *sharing;  /* by index in the step, with routes: the most flows on a leg of its path; 0:
                          unknown */
    struct rb_port_rate *rates; /* by worker: what margins.c has worked out */

    /* Of the last grading: */
    const rb_check *check;
    double limit; /* of all pairs, if it has one */
    void *model;  /* what its `expect` has learnt, for `expect_of` */
    void (*free_model)(void *);
    struct rb_matrix *unhinted; /* the same without the topology, where that is only a hint */
    bool unsampled_good;        /* no pair without an edge is bad, and they are to be counted */
    uint64_t unsampled_bad;
    rb_edge worst_unsampled; /* of those; its `cell` is an index in the step */
    bool binds; /* its limit is the user's or a fixed one, rather than a margin or a default */
    uint32_t bad_count;
    float *carried;     /* by leg, with routes and bad edges: a good edge's best rate, or else 1; 0:
                           none crosses it */
    uint32_t predicted; /* pairs that collided, as the routes say they must */
    uint32_t recovered; /* pairs that a retest cleared */
    float worst_recovered; /* of their readings in the sweep */
    struct {
        char text[400];
    } limit_words;       /* for the list of limits applied; "" to leave it out */
    bool unsteady;       /* the last retest read badly on a pair that is known to be good */
    bool fallen;         /* in a recheck, ports that were good miss the earlier limits too */
    bool drifting;       /* the same, if only slightly */
    double level_margin; /* from which a port's level is named, as a share or in us; 0: it is not */
    float lead_us;       /* by which the quickest worker's latency is ahead of the usual one's */
    uint32_t quickest;
} rb_matrix;

/* matrix.c */
rb_matrix rb_matrix_open(const rb_context *context, uint32_t step);
void rb_matrix_close(rb_matrix *matrix);
bool rb_step_streams(const rb_result *result, const rb_step *step);
/* Drops what the last check has added. */
void rb_matrix_reset(rb_matrix *matrix);
/* Gives a pair outside the sample an edge. */
void rb_matrix_add(rb_matrix *matrix, const rb_edge *edge, const rb_cell *cell, uint32_t index);

static inline const rb_cell *rb_edge_cell(const rb_matrix *matrix, const rb_edge *edge)
{
    return &matrix->cells.items[edge->cell];
}

static inline uint32_t rb_index_in_step(const rb_matrix *matrix, uint32_t cell)
{
    return matrix->origin ? matrix->origin[cell] : cell;
}

/* sample.c. Sets `cells`, and `origin` if the step is sampled. */
void rb_choose_cells(rb_matrix *matrix);

/* Whether the step lacks some pairs. */
static inline bool rb_is_sparse(const rb_matrix *matrix)
{
    return !matrix->context->pattern->complete || rb_is_load_phase(matrix->step);
}

/* Wrong data is never measured again, but its ends may need more partners too. */
static inline bool rb_asks_for_partners(const rb_check *check)
{
    return !check->sticky || check->id == RB_CHECK_CORRUPTION;
}

static inline bool rb_is_relative(const rb_check *check)
{
    return check->source == RB_LIKE_PAIRS;
}

static inline bool rb_is_worse(const rb_check *check, double value, double than)
{
    return check->quantity == RB_OF_RATE ? value < than : value > than;
}

/* Of a bad edge. */
static inline bool rb_is_slight(const rb_check *check, const rb_edge *edge)
{
    return !rb_is_worse(check, edge->value, edge->wide);
}

/* grade.c. False if the check does not apply to the step. */
bool rb_matrix_grade(rb_matrix *matrix, const rb_check *check);
/* False where no check will apply, which spares opening a matrix. */
bool rb_has_cell_checks(const rb_step *step);
/* Only the reading of each edge, without limits. */
void rb_matrix_read(rb_matrix *matrix, const rb_check *check);
/* Visits each pair without an edge, if `unsampled_good`. */
typedef void rb_edge_visitor(void *self, const rb_edge *edge);
void rb_visit_unsampled(const rb_matrix *matrix, rb_edge_visitor *visit, void *self);
/*
 * A bad edge to quote, with its last bad retest alone: its best of many would look too good. Its
 * `cell` is an index in the step.
 */
rb_edge rb_matrix_quote(const rb_matrix *matrix, uint32_t index);

/* like_rates.c and like_latencies.c. Each sets `expected`, `limit` and `wide` from like pairs. */
bool rb_expect_bandwidth(rb_matrix *matrix); /* returns whether noise has widened a margin */
void rb_expect_latency(rb_matrix *matrix);
void rb_expect_tail(rb_matrix *matrix);
/* Afterwards, these do the same for a pair outside the sample. */
typedef void rb_expectation(const rb_matrix *matrix, rb_edge *edge, const rb_cell *cell);
rb_expectation rb_expect_bandwidth_of, rb_expect_latency_of, rb_expect_tail_of;
double rb_unknown_path_us(const rb_context *context);

/* margins.c */
struct rb_port_rate {
    uint64_t of; /* the MTU, the QPs and the directions that these are for; 0: none yet */
    double expected_gbit_s, link_gbit_s;
};

/* The user's margin against like pairs, as a share; 0 if there is none. */
double rb_given_margin(const rb_matrix *matrix);
/* How far one reading between two workers may fall behind, before the run's noise widens that. */
double rb_margin(const rb_matrix *matrix, uint32_t from, uint32_t to);
/* How far from the centre it counts as healthy. The user's margin may only narrow that. */
double rb_healthy_margin(const rb_matrix *matrix, uint32_t from, uint32_t to);
rb_label rb_margin_words(const rb_matrix *matrix);
/* What the slower of a cell's two ports should reach, or NAN. */
double rb_expected_of_cell(const rb_matrix *matrix, const rb_cell *cell);
/* Whether a link sets that, with data flowing one way. */
bool rb_is_link_bound(const rb_matrix *matrix, const rb_cell *cell);
/* The share of that which it must reach where the user has set no minimum. It sets the rate too. */
double rb_default_floor(const rb_matrix *matrix, const rb_cell *cell, double *expected);

/* like_pairs.c. The standard deviation, from the residues up to 0: the better readings, which no
 * fault widens. */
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

static inline rb_span rb_span_in_host(const rb_context *context, const rb_edge *edge)
{
    const rb_cluster *cluster = context->cluster;
    const rb_port *a = rb_port_of(cluster, edge->from), *b = rb_port_of(cluster, edge->to);
    return a == b                            ? RB_SAME_PORT
           : rb_share_adapter(cluster, a, b) ? RB_SAME_ADAPTER
           : context->pattern->own_host      ? RB_UNKNOWN_PATH
                                             : RB_SAME_HOST;
}

static inline rb_span rb_edge_span(const rb_context *context, const rb_edge *edge)
{
    const rb_worker_facts *from = &context->facts[edge->from], *to = &context->facts[edge->to];
    if (from->host == to->host)
        return rb_span_in_host(context, edge);
    if (from->group == context->group_count || to->group == context->group_count)
        return RB_UNKNOWN_PATH;
    uint8_t hops = from->group == to->group ? 0 : rb_group_hops(context, from->group, to->group);
    return (rb_span)RB_MIN(RB_SAME_SWITCH + hops, RB_FARTHEST);
}

/* Whether both ends are on one switch, as far as switches are known. */
static inline bool rb_edge_is_near(const rb_context *context, const rb_edge *edge)
{
    uint32_t group = rb_group_of(context, edge->from);
    return group == rb_group_of(context, edge->to) &&
           (group < context->group_count || !context->group_count);
}

/* Pairs that agree in this are of one class in every check. It is never 0. */
static inline uint64_t rb_kind_of_pair(const rb_context *context, const rb_edge *edge,
                                       const rb_cell *cell)
{
    uint64_t kinds =
        (uint64_t)context->facts[edge->from].kind << 24 | context->facts[edge->to].kind;
    return (kinds << 4 | (rb_edge_span(context, edge) + 1U)) << 12 | cell->setup % 4096U;
}

/* For a table of 2^`bits` entries. */
static inline size_t rb_slot_of_kind(uint64_t kind, unsigned bits)
{
    return kind * 0x9e3779b97f4a7c15 >> (64 - bits);
}

static inline bool rb_edge_is_software(const rb_context *context, const rb_edge *edge)
{
    return context->facts[edge->from].software || context->facts[edge->to].software;
}

static inline bool rb_edge_is_noisy(const rb_context *context, const rb_edge *edge)
{
    return context->facts[edge->from].noisy || context->facts[edge->to].noisy;
}

/* Whether a pair says something of its ports. One within a host does only if no pair leaves one. */
static inline bool rb_tests_ports(const rb_context *context, const rb_edge *edge)
{
    return !context->crosses_hosts ||
           context->facts[edge->from].host != context->facts[edge->to].host;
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
