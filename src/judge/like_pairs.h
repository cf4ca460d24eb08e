/* What each pair should read, going by the pairs that are like it. */
#pragma once

#include "matrix.h"

enum {
    RB_MAX_CLASSES = 256,
    RB_REMEMBERED_KIND_BITS = 10
};

typedef struct {
    rb_span span;
    uint8_t tier;
    uint8_t fabric;
    bool software;
    uint8_t models[2]; /* of the two adapters */
    const char *method;
    float least_gbit_s, most_gbit_s; /* that one of its pairs can carry; they differ on a bond */
    double healthy_margin;           /* how far from the centre a reading counts as healthy */
    float centre, sigma; /* a rate's centre is negated, so that lower is always better */
} rb_class;

typedef struct {
    rb_class items[RB_MAX_CLASSES];
    unsigned count;
    struct rb_known_kind {
        uint64_t kind;
        uint8_t class;
    } known[1 << RB_REMEMBERED_KIND_BITS];
} rb_classes;

/* like_pairs.c */
bool rb_look_up_class(const rb_matrix *matrix, const rb_classes *classes, rb_edge *edge,
                      const rb_cell *cell);

/* Sets a pair's class. False if there is none like it. */
static inline bool rb_find_class(const rb_matrix *matrix, rb_classes *classes, rb_edge *edge,
                                 const rb_cell *cell)
{
    uint64_t kind = rb_kind_of_pair(matrix->context, edge, cell);
    struct rb_known_kind *known = &classes->known[rb_slot_of_kind(kind, RB_REMEMBERED_KIND_BITS)];
    if (known->kind != kind) {
        if (!rb_look_up_class(matrix, classes, edge, cell))
            return false;
        *known = (struct rb_known_kind){kind, edge->class};
    }
    edge->class = known->class;
    return true;
}

/*
 * Sets each edge's class, and finds each class's healthy figure. Readings count as healthy within
 * `floor` of it, or within `reach` times the class's margin; for a tail, times the figure itself.
 */
void rb_find_classes(rb_matrix *matrix, rb_classes *classes, double reach, double floor);
bool rb_alike_but_for_ends(const rb_class *a, const rb_class *b);
bool rb_alike_but_for_span(const rb_class *a, const rb_class *b);
void rb_cap_classes(const rb_matrix *matrix, rb_classes *classes);
/* Sets each class's `sigma` from what its edges differ from what is expected of them. */
void rb_find_residual_noise(const rb_matrix *matrix, rb_classes *classes);
/* A quantile of each bin, for the caller to free; NAN where it has fewer than `fewest` readings. */
float *rb_find_terms(const rb_matrix *matrix, size_t count, rb_sorter *sorter, double quantile,
                     size_t fewest);
/* The standard deviation of the values that are not NAN, even if most of them are faulty. */
float rb_spread_around(const float *values, size_t count, float centre);

/* rate_levels.c. A level for each class, port and direction. */
typedef struct {
    float *levels;                 /* negated rates; NAN where too few pairs show one */
    float usual[RB_MAX_CLASSES];   /* the level of a healthy port */
    float margins[RB_MAX_CLASSES]; /* from which a level is behind that, as a share */
} rb_rate_levels;
/* It also takes the centre and the noise of the classes that have levels from those. */
rb_rate_levels rb_find_rate_levels(const rb_matrix *matrix, rb_classes *classes);
bool rb_has_rate_levels(const rb_matrix *matrix, const rb_class *class);
/* Holds the edge to its ends' levels, if one of them is behind. */
void rb_apply_rate_levels(const rb_matrix *matrix, const rb_rate_levels *levels,
                          const rb_class *class, rb_edge *edge);

/* late_ports.c. By port, in microseconds; NAN if unknown. */
typedef struct {
    float *near; /* its level within its switch, where no distance counts, above the classes' */
    float *all;  /* over all partners, once the switches' delays are expected */
    float usual; /* the median of `near` */
    struct rb_lateness *late; /* what narrows the limits */
} rb_latency_levels;
rb_latency_levels rb_find_near_levels(const rb_matrix *matrix);
void rb_find_overall_levels(const rb_matrix *matrix, rb_latency_levels *levels);
/* Narrows the limits of edges whose `wide` is set. */
void rb_apply_latency_levels(rb_matrix *matrix, const rb_classes *classes,
                             rb_latency_levels *levels, double harmless);
/* Then the same for a pair outside the sample. */
void rb_apply_latency_levels_to(const rb_matrix *matrix, const rb_classes *classes,
                                const rb_latency_levels *levels, rb_edge *edge);
void rb_latency_levels_free(rb_latency_levels *levels);

/* late_neighbours.c. By port, 0 unless beyond the margin; NULL if neighbours share no switch. */
float *rb_find_late_neighbours(const rb_matrix *matrix, double *margin_us);
