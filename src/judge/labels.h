/* What the flow labels of RoCE pairs read, and the links between routers that explain it. */
#pragma once

#include "matrix.h"

/* One path of a pair. */
typedef struct {
    const rb_path_reading *best;
    uint32_t tries;
    bool low; /* its best reading is */
    bool bad; /* and it has been tried as often as it can be */
    uint32_t router_count;
    rb_router routers[RB_MOST_ROUTERS];
} rb_graded_label;

/* One direction of a pair. */
typedef struct {
    rb_pair pair;
    rb_pair leaves; /* each as the first surveyed worker on it */
    rb_graded_label *labels;
    uint32_t label_count, bad_count;
    uint32_t next_index;              /* the first label that it has not tried */
    float usual_gbit_s, least_gbit_s; /* a label below the second is low */
    bool repeatable;                  /* a label takes the same path again */
} rb_labelled_flow;

typedef struct {
    rb_labelled_flow *flows;
    rb_graded_label *labels;
    uint32_t flow_count, label_count;
} rb_labels;

/* labels.c. It points into the result's readings, so it lasts until one is added. */
rb_labels rb_grade_labels(const rb_context *context);
void rb_labels_free(rb_labels *labels);
/* NULL if the pair has no reading. */
const rb_labelled_flow *rb_find_flow(const rb_labels *labels, rb_pair pair);

/* Between two routers. A leaf is named by the address that its own hosts see. */
typedef struct {
    rb_router ends[2]; /* in the data's direction */
    uint32_t leaf;     /* as in a flow, if a leaf is one of them; or RB_NONE */
    bool upwards;      /* that is the first */
} rb_router_link;

enum {
    RB_MOST_ROUTER_LINKS = RB_MOST_ROUTERS - 1
};

/* Any one of these links would explain some bad labels. */
typedef struct {
    rb_router_link links[RB_MOST_ROUTER_LINKS];
    uint32_t count;
    const rb_labelled_flow *flow; /* of the example */
    const rb_graded_label *example;
    uint32_t bad, total; /* labels that cross it */
    bool probed;         /* trains of probes have singled it out */
} rb_bad_link;

/* bad_links.c. The caller frees the array. */
rb_bad_link *rb_find_bad_links(const rb_context *context, const rb_labels *labels, uint32_t *count);

/*
 * trains.c. Narrows the candidates to the one whose own probes were lost or slow, if there is one.
 */
void rb_narrow_by_trains(const rb_result *result, const rb_labels *labels, rb_bad_link *suspect);
