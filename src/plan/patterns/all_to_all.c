/* all-to-all: several rounds of all pairs at once, over shuffled workers. */
#include "pattern.h"

/* The data check of a soak takes one peer at a time. */
static uint32_t width_of(const rb_rounds *rounds)
{
    return rounds->together ? rb_peers_of(rounds->plan) : 1;
}

static uint32_t fan_count(const rb_rounds *rounds, uint32_t size)
{
    return RB_MIN(RB_MAX(rounds->plan->rounds, 1) * (rb_peers_of(rounds->plan) / width_of(rounds)),
                  (rb_schedule_rounds(size) - 1) / width_of(rounds) + 1);
}

/* A last round is filled up with peers from the first, so that all rounds load the ports alike. */
static uint32_t fan_round(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                          rb_pair *pairs)
{
    uint32_t all = rb_schedule_rounds(island->count), width = width_of(rounds), count = 0;
    for (uint32_t i = 0; i < RB_MIN(width, all); i++)
        count +=
            rb_all_pairs_pattern.round(rounds, island, (round * width + i) % all, pairs + count);
    return count;
}

static void shuffle(const rb_rounds *rounds, rb_island *island)
{
    rb_quick_pattern.arrange(rounds, island);
}

const rb_pattern_code rb_all_to_all_pattern = {fan_count, fan_round, .arrange = shuffle};
