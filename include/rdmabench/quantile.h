/* Order statistics in linear time. Each function reorders its values, none of which is NAN. */
#ifndef RDMABENCH_QUANTILE_H
#define RDMABENCH_QUANTILE_H

#include <stddef.h>

/* The value that `rank` others precede. */
float rb_select(float *values, size_t count, size_t rank);
/* Rounds towards the lower value; NAN if there are none. */
float rb_lower_quantile(float *values, size_t count, double quantile);

#endif
