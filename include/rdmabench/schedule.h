/* All pairs of N players in the fewest rounds, computed a round at a time. */
#ifndef RDMABENCH_SCHEDULE_H
#define RDMABENCH_SCHEDULE_H

#include "rdmabench/base.h"

typedef struct {
    uint32_t src, dst;
} rb_pair;

/* N - 1, or N where N is odd and one player rests each round. */
uint32_t rb_schedule_rounds(uint32_t players);
/* Writes the round's `players / 2` pairs, each with src < dst, and returns their number. */
uint32_t rb_schedule_round(uint32_t players, uint32_t round, rb_pair *pairs);

#endif
