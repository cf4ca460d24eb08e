/* all-pairs; and quick and loaded-latency, which are its first rounds over shuffled workers. */
#include "pattern.h"

static uint32_t all_count(const rb_rounds *rounds, uint32_t size)
{
    (void)rounds;
    return rb_schedule_rounds(size);
}

static uint32_t all_round(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                          rb_pair *pairs)
{
    (void)rounds;
    uint32_t count = rb_schedule_round(island->count, round, pairs);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t a = island->workers[pairs[i].src], b = island->workers[pairs[i].dst];
        pairs[i] = (rb_pair){RB_MIN(a, b), RB_MAX(a, b)};
    }
    return count;
}

static uint32_t quick_count(const rb_rounds *rounds, uint32_t size)
{
    return RB_MIN(rb_seeded_rounds(rounds), rb_schedule_rounds(size));
}

static void shuffle(const rb_rounds *rounds, rb_island *island)
{
    rb_shuffle(island->workers, island->count, &(uint64_t){rounds->plan->seed});
}

const rb_pattern_code rb_all_pairs_pattern = {all_count, .round = all_round};
const rb_pattern_code rb_quick_pattern = {quick_count, all_round, .arrange = shuffle};
const rb_pattern_code rb_loaded_latency_pattern = {quick_count, all_round, .arrange = shuffle};
