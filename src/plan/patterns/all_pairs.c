/* all-pairs; and quick and loaded-latency, which are its first rounds over shuffled workers. */
#include "pattern.h"

enum {
    MOST_IN_A_CIRCLE = 128
};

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

/*
 * A fat tree's static routes keep flows apart if neighbours send to neighbours. The circle's fixed
 * player breaks that in every round, which among many costs more retests than one further round.
 */
static bool mirrors(const rb_rounds *rounds, uint32_t size)
{
    return rounds->result->pattern == RB_ALL_PAIRS && size > MOST_IN_A_CIRCLE;
}

/* Pairs the players whose numbers add up to the round's, modulo their count. */
static uint32_t mirror_round(uint32_t players, uint32_t round, rb_pair *pairs)
{
    uint32_t count = 0;
    for (uint32_t a = 0; 2 * a < round; a++)
        pairs[count++] = (rb_pair){a, round - a};
    for (uint32_t a = round + 1; 2 * a < players + round; a++)
        pairs[count++] = (rb_pair){a, players + round - a};
    return count;
}

static uint32_t all_count(const rb_rounds *rounds, uint32_t size)
{
    return mirrors(rounds, size) ? size : rb_schedule_rounds(size);
}

static uint32_t all_round(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                          rb_pair *pairs)
{
    uint32_t count = (mirrors(rounds, island->count) ? mirror_round : rb_schedule_round)(
        island->count, round, pairs);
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
