/* own-host: every pair of one host's ports, and then all of those ports at once. */
#include "pattern.h"

/* Of two tries at once the better counts, and an odd port rests in only one of them. */
static uint32_t own_count(const rb_rounds *rounds, uint32_t size)
{
    return rounds->together ? 2 : rb_all_pairs_pattern.count(rounds, size);
}

static uint32_t own_round(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                          rb_pair *pairs)
{
    return rb_all_pairs_pattern.round(rounds, island, round % rb_schedule_rounds(island->count),
                                      pairs);
}

const rb_pattern_code rb_own_host_pattern = {own_count, .round = own_round};
