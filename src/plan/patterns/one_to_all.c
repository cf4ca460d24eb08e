/* one-to-all: the root meets each other worker in turn. */
#include "pattern.h"

static uint32_t star_count(const rb_rounds *rounds RB_UNUSED, uint32_t size)
{
    return size - 1;
}

/* The root's neighbours on its host would not touch a cable with it, so they meet other hosts. */
static uint32_t star_round(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                           rb_pair *pairs)
{
    const rb_worker *ends = rounds->result->cluster.workers;
    uint32_t root = island->workers[0], other = island->workers[round + 1];
    pairs[0] = (rb_pair){root, other};
    for (uint32_t i = 1; ends[other].host == ends[root].host && i < island->count; i++) {
        uint32_t far = island->workers[(round + 1 + i) % island->count];
        if (ends[far].host != ends[root].host) {
            pairs[0] = (rb_pair){other, far};
            break;
        }
    }
    return 1;
}

const rb_pattern_code rb_one_to_all_pattern = {star_count, .round = star_round};
