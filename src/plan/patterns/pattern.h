/* What a pattern is made of. Each has a file here and a row in include/rdmabench/patterns.def. */
#pragma once

#include "rdmabench/plan.h"

typedef struct {
    /* How many rounds an island of `size` workers, at least 2, takes. */
    uint32_t (*count)(const rb_rounds *rounds, uint32_t size);
    /* Writes one round's pairs and returns their number. No worker leads two of them. */
    uint32_t (*round)(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                      rb_pair *pairs);
    /* May reorder an island's workers, which come rising, or with the root first. May be NULL. */
    void (*arrange)(const rb_rounds *rounds, rb_island *island);
    /* Makes what `rounds->own` holds, before all else. May be NULL. */
    void *(*prepare)(const rb_rounds *rounds);
} rb_pattern_code;

#define PATTERN(id, code, ...) extern const rb_pattern_code rb_##code##_pattern;
#include "rdmabench/patterns.def"
#undef PATTERN

static inline uint32_t rb_seeded_rounds(const rb_rounds *rounds)
{
    return rounds->plan->rounds ? rounds->plan->rounds : 6;
}
