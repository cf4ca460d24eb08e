/* ring: each worker meets its two neighbours. */
#include "pattern.h"

static uint32_t ring_count(const rb_rounds *rounds RB_UNUSED, uint32_t size)
{
    return size == 2 ? 1 : 2 + size % 2;
}

/* Even edges, then odd ones; the edge that closes an odd ring touches both kinds. */
static uint32_t ring_round(const rb_rounds *rounds RB_UNUSED, const rb_island *island,
                           uint32_t round, rb_pair *pairs)
{
    uint32_t size = island->count, count = 0;
    for (uint32_t i = 0; i < size; i++)
        if (round == (size % 2 && i == size - 1 ? 2 : i % 2))
            pairs[count++] = (rb_pair){island->workers[i], island->workers[(i + 1) % size]};
    return count;
}

/* The first of each host, then the second, and so on: then a ring's edges cross the fabric. */
static void interleave_hosts(const rb_rounds *rounds, rb_island *island)
{
    RB_AUTO uint32_t *seen = rb_alloc(rounds->result->cluster.host_count, sizeof *seen);
    RB_AUTO uint64_t *line = rb_alloc(island->count, sizeof *line);
    for (uint32_t i = 0; i < island->count; i++) {
        uint32_t worker = island->workers[i];
        line[i] = (uint64_t)seen[rounds->result->cluster.workers[worker].host]++ << 32 | worker;
    }
    qsort(line, island->count, sizeof *line, rb_by_value);
    for (uint32_t i = 0; i < island->count; i++)
        island->workers[i] = (uint32_t)line[i];
}

const rb_pattern_code rb_ring_pattern = {ring_count, ring_round, .arrange = interleave_hosts};
