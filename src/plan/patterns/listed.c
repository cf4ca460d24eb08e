/* pairs: those that the file of --pairs lists. */
#include "listed.h"

typedef struct {
    uint32_t rounds, count;
    struct {
        rb_pair pair;
        uint32_t round;
    } items[];
} listing;

/* Puts each pair in the first round after those of its two ends. */
void *rb_order_pairs(const rb_rounds *rounds, const rb_pair *pairs, uint32_t count,
                     uint32_t first_optional)
{
    const rb_cluster *cluster = &rounds->result->cluster;
    size_t workers = cluster->worker_count;
    RB_AUTO uint32_t *free_from = rb_alloc(workers, sizeof *free_from);
    RB_AUTO bool *seen = rb_alloc(workers * workers, sizeof *seen);
    listing *list = rb_alloc(1, sizeof *list + count * sizeof *list->items);
    RB_EACH (const rb_pair, pair, pairs, count) {
        if (pair - pairs >= first_optional &&
            rb_port_of(cluster, pair->src)->network != rb_port_of(cluster, pair->dst)->network)
            continue;
        rb_pair ends = *pair;
        if (rounds->by_port)
            ends = (rb_pair){rb_port_of(cluster, ends.src)->worker,
                             rb_port_of(cluster, ends.dst)->worker};
        bool *met = &seen[RB_MIN(ends.src, ends.dst) * workers + RB_MAX(ends.src, ends.dst)];
        if (*met)
            continue;
        *met = true;
        uint32_t round = RB_MAX(free_from[ends.src], free_from[ends.dst]);
        free_from[ends.src] = free_from[ends.dst] = round + 1;
        list->rounds = RB_MAX(list->rounds, round + 1);
        list->items[list->count].pair = ends.src == ends.dst ? *pair : ends;
        list->items[list->count++].round = round;
    }
    return list;
}

uint32_t rb_listed_count(const rb_rounds *rounds, uint32_t size RB_UNUSED)
{
    return ((const listing *)rounds->own)->rounds;
}

uint32_t rb_listed_round(const rb_rounds *rounds, const rb_island *island RB_UNUSED, uint32_t round,
                         rb_pair *pairs)
{
    const listing *list = rounds->own;
    uint32_t count = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].round == round)
            pairs[count++] = list->items[i].pair;
    return count;
}

static void *order_pairs(const rb_rounds *rounds)
{
    const rb_plan *plan = rounds->plan;
    return rb_order_pairs(rounds, plan->listed, plan->listed_count,
                          plan->listed_count - plan->matched_count);
}

const rb_pattern_code rb_listed_pattern = {rb_listed_count, rb_listed_round,
                                           .prepare = order_pairs};
