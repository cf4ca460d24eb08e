/* Which cables between switches explain bad pairs. All of this needs routes. */
#pragma once

#include "cause.h"

typedef struct {
    rb_suspect at; /* a cable, or all of one switch's */
    rb_candidates candidates;
} rb_cable_suspect;

typedef struct {
    rb_cable_suspect *suspects;
    uint32_t count;
    bool contradicted; /* many bad pairs cross only healthy cables, so there is no suspect */
} rb_cover;

/* cover.c. Each takes bad edges, and passes over those that are covered. */
/* The fewest cables that explain them and carry no healthy pair. The caller frees `suspects`. */
rb_cover rb_find_cover(const rb_matrix *matrix, const uint32_t *edges, size_t count);
/* How many of them one such cable explains at most. */
uint32_t rb_most_on_a_cable(const rb_matrix *matrix, const uint32_t *edges, size_t count);
/* The cables that each would explain all of them, covered or not. */
rb_candidates rb_common_cables(const rb_matrix *matrix, const uint32_t *edges, size_t count);

/* Whether an edge crosses any suspect but this one. */
bool rb_crosses_another(const rb_matrix *matrix, const rb_cover *cover,
                        const rb_cable_suspect *suspect, const rb_edge *edge);

/* retest_cables.c. Adds pairs that tell the candidates apart, and enough that cross them all. */
void rb_plan_crossings(const rb_matrix *matrix, const rb_cover *cover,
                       const rb_cable_suspect *suspect, const rb_causes *causes, size_t bad_count,
                       rb_doubts *doubts);
