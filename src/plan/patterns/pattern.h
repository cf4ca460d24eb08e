/* What a pattern is made of. Each has a file here and a row in include/rdmabench/patterns.def. */
#pragma once

#include "rdmabench/plan.h"

typedef struct {
    /* How many rounds an island of `size` workers, at least 2, takes. */
    uint32_t (*count)(const rb_rounds *rounds, uint32_t size);
    /* Writes one round's pairs and returns their number. Only in a fan does a worker lead two. */
    uint32_t (*round)(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                      rb_pair *pairs);
    /* May reorder an island's workers, which come rising, or with the root first. May be NULL. */
    void (*arrange)(const rb_rounds *rounds, rb_island *island);
    /* Makes what `rounds->own` holds, before all else. May be NULL. */
    void *(*prepare)(const rb_rounds *rounds);
    /* In place of all those: makes every round at once, with the two functions below. */
    void (*lay_out)(rb_rounds *rounds, const uint32_t *island_of);
} rb_pattern_code;

static inline void rb_lay_pair(rb_rounds *rounds, rb_pair pair)
{
    *RB_APPEND(rounds->pairs, rounds->pair_count) = pair;
}

/* False, with nothing done, if the round has no pair. */
static inline bool rb_end_round(rb_rounds *rounds)
{
    if (rounds->pair_count == (rounds->end_count ? rounds->ends[rounds->end_count - 1] : 0))
        return false;
    *RB_APPEND(rounds->ends, rounds->end_count) = rounds->pair_count;
    return true;
}

/* load.c. The rounds of a load phase, whatever the pattern. */
void rb_lay_out_load(rb_rounds *rounds, const uint32_t *island_of);

/* recheck.c. By host, for the caller to free: a pair of the recheck has one of its ports. */
bool *rb_find_rechecked_hosts(const rb_rounds *rounds);

#define PATTERN(id, code, ...) extern const rb_pattern_code rb_##code##_pattern;
#include "rdmabench/patterns.def"
#undef PATTERN

static inline uint32_t rb_seeded_rounds(const rb_rounds *rounds)
{
    return rounds->plan->rounds ? rounds->plan->rounds : 6;
}
