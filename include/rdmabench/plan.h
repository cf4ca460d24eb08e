/* Which ports, which cores, and which pairs in which round: pure functions. */
#ifndef RDMABENCH_PLAN_H
#define RDMABENCH_PLAN_H

#include "rdmabench/result.h"

/* N - 1, or N where N is odd and one player rests each round. */
uint32_t rb_schedule_rounds(uint32_t players);
/* Writes the round's `players / 2` pairs, each with src < dst, and returns their number. */
uint32_t rb_schedule_round(uint32_t players, uint32_t round, rb_pair *pairs);

#define RB_PAIRS_MAX_BYTES ((size_t)16 << 20)

/*
 * A line is two ends, each a rank, HOST, HOST:DEVICE or HOST:DEVICE:PORT; a name stands for the
 * first rank that fits it. Pairs keep the order and direction of their first mention, and the
 * caller frees them. Errors begin "ORIGIN:LINE: " and leave nothing to free.
 */
bool rb_pairs_parse(const char *text, const char *origin, const rb_result *result, rb_pair **pairs,
                    uint32_t *count, rb_error *error);

#endif
