/* A round-robin tournament, computed a round at a time. */
#include "rdmabench/plan.h"

uint32_t rb_schedule_rounds(uint32_t players)
{
    return players < 2 ? 0 : (players - 1) | 1;
}

/* The circle method: an odd number of places pair off around the one whose turn it is to rest. */
uint32_t rb_schedule_round(uint32_t players, uint32_t round, rb_pair *pairs)
{
    uint32_t places = rb_schedule_rounds(players), count = 0;
    if (places && places < players)
        pairs[count++] = (rb_pair){round, players - 1};
    for (uint32_t i = 1; i <= places / 2; i++) {
        uint32_t a = (round + i) % places, b = (round + places - i) % places;
        pairs[count++] = (rb_pair){RB_MIN(a, b), RB_MAX(a, b)};
    }
    return count;
}
