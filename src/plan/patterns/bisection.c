/* bisection: each round cuts the fabric in two at random, and pairs the halves. */
#include "pattern.h"

/* By worker: its switch, or without a topology its host. A cut keeps each of these on one side. */
static void *find_sides(const rb_rounds *rounds)
{
    const rb_cluster *cluster = &rounds->result->cluster;
    uint32_t *side = rb_alloc(cluster->worker_count, sizeof *side);
    for (uint32_t i = 0; i < cluster->worker_count; i++) {
        uint32_t host = cluster->workers[i].host;
        const rb_attachment *cable =
            rb_cable_of(&rounds->result->topology, cluster, rb_port_of(cluster, i));
        side[i] = cable ? cluster->worker_count + cable->switch_index : host;
    }
    return side;
}

static uint32_t cut_count(const rb_rounds *rounds, uint32_t size)
{
    return size == 2 ? 1 : rb_seeded_rounds(rounds);
}

/* Lines up the sides in random order, and pairs the workers of the line's two halves. */
static uint32_t cut_round(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                          rb_pair *pairs)
{
    uint64_t state = rounds->plan->seed + round, salt = rb_random(&state);
    RB_AUTO uint64_t *line = rb_alloc(island->count, sizeof *line);
    for (uint32_t i = 0; i < island->count; i++) {
        uint32_t worker = island->workers[i];
        uint64_t side = salt + ((const uint32_t *)rounds->own)[worker];
        line[i] = rb_random(&side) << 44 | (rb_random(&state) & 0xfff) << 32 | worker;
    }
    qsort(line, island->count, sizeof *line, rb_by_value);
    uint32_t half = island->count / 2;
    for (uint32_t i = 0; i < half; i++)
        pairs[i] = (rb_pair){(uint32_t)line[i], (uint32_t)line[island->count - half + i]};
    return half;
}

const rb_pattern_code rb_bisection_pattern = {cut_count, cut_round, .prepare = find_sides};
