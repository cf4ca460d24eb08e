/* incast: many workers stream to the root at once. */
#include "pattern.h"

static const uint32_t DEFAULT_FAN_IN = 16;

static uint32_t incast_count(const rb_rounds *rounds, uint32_t size)
{
    uint32_t fan_in = rounds->plan->fan_in ? rounds->plan->fan_in : DEFAULT_FAN_IN;
    return (size - 2) / fan_in + 1;
}

static uint32_t incast_round(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                             rb_pair *pairs)
{
    uint32_t count = 0, stride = incast_count(rounds, island->count);
    for (uint32_t i = 1 + round; i < island->count; i += stride)
        pairs[count++] = (rb_pair){island->workers[i], island->workers[0]};
    return count;
}

const rb_pattern_code rb_incast_pattern = {incast_count, .round = incast_round};
