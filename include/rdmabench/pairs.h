/* The file of --pairs. */
#ifndef RDMABENCH_PAIRS_H
#define RDMABENCH_PAIRS_H

#include "rdmabench/result.h"

#define RB_PAIRS_MAX_BYTES ((size_t)16 << 20)

/*
 * A line is two ends, each a rank, HOST, HOST:DEVICE or HOST:DEVICE:PORT; a name stands for the
 * first rank that fits it. Pairs keep the order and direction of their first mention, and the
 * caller frees them. Errors begin "ORIGIN:LINE: " and leave nothing to free.
 */
bool rb_pairs_parse(const char *text, const char *origin, const rb_result *result, rb_pair **pairs,
                    uint32_t *count, rb_error *error);

#endif
