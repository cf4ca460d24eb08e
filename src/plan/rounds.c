/* Lays a pattern over each island of workers, and turns its pairs into jobs. */
#include "patterns/pattern.h"

static const rb_pattern_code *const patterns[] = {
#define PATTERN(id, code, ...) &rb_##code##_pattern,
#include "rdmabench/patterns.def"
#undef PATTERN
};

/* An island without the root centres on a port of the root's host, else on its first. */
static void put_root_first(const rb_rounds *rounds, rb_island *island)
{
    const rb_worker *workers = rounds->result->cluster.workers,
                    *root = &workers[rounds->plan->root];
    uint32_t best = 0;
    int best_score = 0;
    for (uint32_t i = 0; i < island->count; i++) {
        const rb_worker *own = &workers[island->workers[i]];
        int score = (own == root) + (own->port == root->port) + (own->host == root->host);
        best = score > best_score ? i : best;
        best_score = RB_MAX(best_score, score);
    }
    uint32_t worker = island->workers[best];
    memmove(island->workers + 1, island->workers, best * sizeof *island->workers);
    island->workers[0] = worker;
}

/* Without `island_of`, everybody. */
static rb_island find_members(const rb_rounds *rounds, const uint32_t *island_of, uint32_t first)
{
    const rb_cluster *cluster = &rounds->result->cluster;
    rb_island island = {0};
    uint32_t spare = RB_NONE;
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++) {
        if (island_of && island_of[worker] != first)
            continue;
        if (!rounds->by_port || rb_port_of(cluster, worker)->worker == worker)
            *RB_APPEND(island.workers, island.count) = worker;
        else if (spare == RB_NONE)
            spare = worker;
    }
    if (island.count == 1 && spare != RB_NONE) /* a lone port is looped back */
        *RB_APPEND(island.workers, island.count) = spare;
    return island;
}

void rb_rounds_open(rb_rounds *rounds, const rb_result *result, const rb_plan *plan,
                    const uint32_t *island_of, uint32_t step_index)
{
    const rb_step *step = &result->steps[step_index];
    const rb_pattern_traits *traits = &rb_patterns[result->pattern];
    const rb_pattern_code *pattern = patterns[result->pattern];
    *rounds = (rb_rounds){result, plan, .step = step_index};
    if (step->role == RB_LOAD)
        return; /* it runs within the loaded steps */
    rounds->together = rb_step_runs_together(result, step);
    /* Latency goes worker by worker; all else port by port, so that no two flows share a port. */
    rounds->by_port = step->kind != RB_LATENCY || traits->under_load || traits->covers;
    rounds->each_way = step->role == RB_LOADED ||
                       (step->kind == RB_BANDWIDTH && !step->bidirectional && !rounds->together);
    if (rb_is_load_phase(step) || pattern->lay_out) {
        (rb_is_load_phase(step) ? rb_lay_out_load : pattern->lay_out)(rounds, island_of);
        rounds->count = rounds->end_count << rounds->each_way;
        return;
    }
    rounds->own = pattern->prepare ? pattern->prepare(rounds) : NULL;
    for (uint32_t first = 0; first < (traits->chosen ? 1 : result->cluster.worker_count); first++) {
        if (island_of[first] != first)
            continue;
        rb_island island = find_members(rounds, traits->chosen ? NULL : island_of, first);
        if (island.count < 2) {
            free(island.workers);
            continue;
        }
        if (traits->rooted)
            put_root_first(rounds, &island);
        if (pattern->arrange)
            pattern->arrange(rounds, &island);
        *RB_APPEND(rounds->islands, rounds->island_count) = island;
        rounds->count =
            RB_MAX(rounds->count, pattern->count(rounds, island.count) << rounds->each_way);
    }
}

static uint32_t load_step(const rb_result *result)
{
    uint32_t step = 0;
    while (result->steps[step].role != RB_LOAD)
        step++;
    return step;
}

size_t rb_most_jobs(const rb_result *result, const rb_plan *plan)
{
    return (size_t)result->cluster.worker_count *
           (rb_patterns[result->pattern].fans ? (rb_peers_of(plan) + 1) / 2 : 1);
}

uint32_t rb_rounds_jobs(const rb_rounds *rounds, uint32_t round, rb_job *jobs)
{
    const rb_result *result = rounds->result;
    const rb_step *step = &result->steps[rounds->step];
    const rb_pattern_code *pattern = patterns[result->pattern];
    RB_AUTO rb_pair *pairs = rb_alloc(rb_most_jobs(result, rounds->plan), sizeof *pairs);
    uint32_t count = 0, index = round >> rounds->each_way;
    if (rounds->ends) {
        uint32_t first = index ? rounds->ends[index - 1] : 0;
        count = rounds->ends[index] - first;
        memcpy(pairs, rounds->pairs + first, count * sizeof *pairs);
    }
    RB_EACH (const rb_island, island, rounds->islands, rounds->island_count)
        if (index < pattern->count(rounds, island->count))
            count += pattern->round(rounds, island, index, pairs + count);
    for (uint32_t i = 0; i < count; i++) {
        rb_pair pair = pairs[i];
        bool reversed =
            step->kind == RB_BANDWIDTH ? rounds->each_way && round % 2 : pair.src > pair.dst;
        jobs[i] = (rb_job){rounds->step, reversed ? (rb_pair){pair.dst, pair.src} : pair};
        if (step->role == RB_LOADED && (i + round) % 2)
            jobs[i].step = load_step(result);
    }
    return count;
}

void rb_rounds_close(rb_rounds *rounds)
{
    RB_EACH (rb_island, island, rounds->islands, rounds->island_count)
        free(island->workers);
    free(rounds->islands);
    free(rounds->pairs);
    free(rounds->ends);
    free(rounds->own);
}
