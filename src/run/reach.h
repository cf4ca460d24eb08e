/* Which ranks can be paired. A rank's group is the lowest rank that it may meet, or itself. */
#ifndef RUN_REACH_H
#define RUN_REACH_H

#include "dispatch.h"

/* By the kind of fabric, and by rail where the plan says so. The caller frees the array. */
uint32_t *rb_reach_groups(const rb_result *result, const rb_plan *plan);

/* Splits the groups where rails cannot reach each other, and notes what will not be measured. */
bool rb_reach_probe(rb_dispatch *dispatch, const rb_plan *plan, uint32_t *group);

#endif
