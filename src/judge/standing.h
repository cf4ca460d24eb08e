/* How one port stands against its own levels in an earlier run. */
#pragma once

#include "check.h"

/* One step's levels, in the baseline and in this run. */
typedef struct {
    const rb_matrix *matrix;
    const rb_step_levels *old;
    rb_step_levels now;
    bool same_pairs;
    rb_levels *due; /* by port, where the pairs differ and run alone; else NULL */
    double noise;
    float usual_best; /* of this run */
} rb_two_runs;

typedef struct {
    bool behind, unsure;
    bool on_routes;      /* it has lost some pairs, and is not to blame for them */
    rb_direction own;    /* the ways in which all its pairs are behind */
    rb_direction blamed; /* and by more than chance */
    rb_edge example;
    rb_lag lag;
} rb_standing;

rb_two_runs rb_two_runs_of(rb_matrix *matrix, const rb_step_levels *old);
void rb_two_runs_free(rb_two_runs *runs);

rb_standing rb_weigh_port(const rb_two_runs *runs, uint32_t port);
/* Whether the port's slowest pair has fallen behind. If so, `example` has its figures. */
bool rb_is_slowest_behind(const rb_two_runs *runs, uint32_t port, rb_edge *example);
/* How far a figure has fallen behind, in us or as a share; NAN if one run lacks it. */
float rb_lag_of(const rb_matrix *matrix, float was, float is);
