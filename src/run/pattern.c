#include "pattern.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_ROUNDS = 6,
    DEFAULT_FAN_IN = 16
};

static uint32_t seeded_rounds(const rb_rounds *rounds)
{
    return rounds->plan->rounds ? rounds->plan->rounds : DEFAULT_ROUNDS;
}

static uint32_t all_count(const rb_rounds *rounds, uint32_t players)
{
    (void)rounds;
    return rb_schedule_rounds(players);
}

static uint32_t all_round(const rb_rounds *rounds, const rb_players *players, uint32_t round,
                          rb_pair *pairs)
{
    (void)rounds;
    uint32_t count = rb_schedule_round(players->count, round, pairs);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t a = players->ranks[pairs[i].src], b = players->ranks[pairs[i].dst];
        pairs[i] = (rb_pair){RB_MIN(a, b), RB_MAX(a, b)};
    }
    return count;
}

/* The first rounds of all pairs, over shuffled players. */
static uint32_t quick_count(const rb_rounds *rounds, uint32_t players)
{
    return RB_MIN(seeded_rounds(rounds), rb_schedule_rounds(players));
}

/* The root is first among the players. */
static uint32_t star_count(const rb_rounds *rounds, uint32_t players)
{
    (void)rounds;
    return players - 1;
}

/* The root's neighbours on its host would not touch a cable with it, so they meet other hosts. */
static uint32_t star_round(const rb_rounds *rounds, const rb_players *players, uint32_t round,
                           rb_pair *pairs)
{
    const rb_endpoint *ends = rounds->result->endpoints;
    uint32_t root = players->ranks[0], other = players->ranks[round + 1];
    pairs[0] = (rb_pair){root, other};
    for (uint32_t i = 1; ends[other].host_index == ends[root].host_index && i < players->count;
         i++) {
        uint32_t far = players->ranks[(round + 1 + i) % players->count];
        if (ends[far].host_index != ends[root].host_index) {
            pairs[0] = (rb_pair){other, far};
            break;
        }
    }
    return 1;
}

static uint32_t ring_count(const rb_rounds *rounds, uint32_t players)
{
    (void)rounds;
    return players == 2 ? 1 : 2 + players % 2;
}

/* Even edges, then odd ones; the edge that closes an odd ring touches both kinds. */
static uint32_t ring_round(const rb_rounds *rounds, const rb_players *players, uint32_t round,
                           rb_pair *pairs)
{
    (void)rounds;
    uint32_t size = players->count, count = 0;
    for (uint32_t i = 0; i < size; i++)
        if (round == (size % 2 && i == size - 1 ? 2 : i % 2))
            pairs[count++] = (rb_pair){players->ranks[i], players->ranks[(i + 1) % size]};
    return count;
}

static uint32_t cut_count(const rb_rounds *rounds, uint32_t players)
{
    return players == 2 ? 1 : seeded_rounds(rounds);
}

static int by_value(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Lines the players up, side by side in random order, and pairs the two halves of the line. */
static uint32_t cut_round(const rb_rounds *rounds, const rb_players *players, uint32_t round,
                          rb_pair *pairs)
{
    uint64_t state = rounds->plan->seed + round, salt = rb_random(&state);
    uint64_t *line = rb_alloc(players->count, sizeof *line);
    for (uint32_t i = 0; i < players->count; i++) {
        uint32_t rank = players->ranks[i];
        uint64_t side = salt + rounds->side[rank];
        line[i] = rb_random(&side) << 44 | (rb_random(&state) & 0xfff) << 32 | rank;
    }
    qsort(line, players->count, sizeof *line, by_value);
    uint32_t half = players->count / 2;
    for (uint32_t i = 0; i < half; i++)
        pairs[i] = (rb_pair){(uint32_t)line[i], (uint32_t)line[players->count - half + i]};
    free(line);
    return half;
}

static uint32_t incast_count(const rb_rounds *rounds, uint32_t players)
{
    uint32_t fan_in = rounds->plan->fan_in ? rounds->plan->fan_in : DEFAULT_FAN_IN;
    return (players - 2) / fan_in + 1;
}

static uint32_t incast_round(const rb_rounds *rounds, const rb_players *players, uint32_t round,
                             rb_pair *pairs)
{
    uint32_t count = 0, stride = incast_count(rounds, players->count);
    for (uint32_t i = 1 + round; i < players->count; i += stride)
        pairs[count++] = (rb_pair){players->ranks[i], players->ranks[0]};
    return count;
}

static const struct {
    uint32_t (*count)(const rb_rounds *, uint32_t players);
    uint32_t (*round)(const rb_rounds *, const rb_players *, uint32_t round, rb_pair *pairs);
    bool shuffled, rooted;
} shapes[] = {
    [RB_ALL_PAIRS] = {all_count, all_round, false, false},
    [RB_QUICK] = {quick_count, all_round, true, false},
    [RB_ONE_TO_ALL] = {star_count, star_round, false, true},
    [RB_RING] = {ring_count, ring_round, false, false},
    [RB_BISECTION] = {cut_count, cut_round, false, false},
    [RB_INCAST] = {incast_count, incast_round, false, true},
    [RB_LOADED_LATENCY] = {quick_count, all_round, true, false},
};

/* Latency is rank by rank; all else is port by port, so that no two flows share a port. */
static bool by_port(const rb_rounds *rounds)
{
    return rounds->result->steps[rounds->step].kind != RB_LATENCY ||
           rounds->result->pattern == RB_LOADED_LATENCY;
}

/* A group without the root centres on a port of the root's host, else on its first. */
static void put_root_first(const rb_rounds *rounds, rb_players *players)
{
    const rb_endpoint *endpoints = rounds->result->endpoints;
    const rb_endpoint *root = &endpoints[rounds->plan->root];
    uint32_t best = 0;
    int best_score = 0;
    for (uint32_t i = 0; i < players->count; i++) {
        const rb_endpoint *player = &endpoints[players->ranks[i]];
        int score = (player == root) + (player->speaker == root->speaker) +
                    (player->host_index == root->host_index);
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    uint32_t rank = players->ranks[best];
    memmove(players->ranks + 1, players->ranks, best * sizeof *players->ranks);
    players->ranks[0] = rank;
}

/* The first of each host, then the second, and so on: then a ring's edges cross the fabric. */
static void interleave_hosts(const rb_rounds *rounds, rb_players *players)
{
    uint32_t *seen = rb_alloc(rounds->result->endpoint_count, sizeof *seen);
    uint64_t *line = rb_alloc(players->count, sizeof *line);
    for (uint32_t i = 0; i < players->count; i++) {
        uint32_t rank = players->ranks[i];
        line[i] = (uint64_t)seen[rounds->result->endpoints[rank].host_index]++ << 32 | rank;
    }
    qsort(line, players->count, sizeof *line, by_value);
    for (uint32_t i = 0; i < players->count; i++)
        players->ranks[i] = (uint32_t)line[i];
    free(line);
    free(seen);
}

static rb_players find_players(const rb_rounds *rounds, const uint32_t *group, uint32_t leader)
{
    rb_players players = {0};
    uint32_t spare = RB_NONE;
    for (uint32_t rank = 0; rank < rounds->result->rank_count; rank++) {
        if (group[rank] != leader)
            continue;
        if (!by_port(rounds) || rounds->result->endpoints[rank].speaker == rank)
            *RB_APPEND(players.ranks, players.count) = rank;
        else if (spare == RB_NONE)
            spare = rank;
    }
    if (players.count == 1 && spare != RB_NONE) /* a lone port is looped back */
        *RB_APPEND(players.ranks, players.count) = spare;
    return players;
}

static uint32_t form_groups(rb_rounds *rounds, const uint32_t *group)
{
    rb_pattern pattern = rounds->result->pattern;
    uint32_t most = 0;
    for (uint32_t leader = 0; leader < rounds->result->rank_count; leader++) {
        if (group[leader] != leader)
            continue;
        rb_players players = find_players(rounds, group, leader);
        if (players.count < 2) {
            free(players.ranks);
            continue;
        }
        uint64_t state = rounds->plan->seed;
        if (shapes[pattern].shuffled)
            rb_shuffle(players.ranks, players.count, &state);
        if (pattern == RB_RING)
            interleave_hosts(rounds, &players);
        if (shapes[pattern].rooted)
            put_root_first(rounds, &players);
        *RB_APPEND(rounds->groups, rounds->group_count) = players;
        most = RB_MAX(most, shapes[pattern].count(rounds, players.count));
    }
    return most;
}

static void find_sides(rb_rounds *rounds)
{
    const rb_result *result = rounds->result;
    const rb_input *input = &result->inputs[RB_TOPOLOGY_INPUT];
    rb_topology topology = {0};
    rb_error error; /* the file was checked before the run began */
    bool known = input->text && rb_topology_parse(input->text, input->origin, &topology, &error);
    rounds->side = rb_alloc(result->rank_count, sizeof *rounds->side);
    for (uint32_t rank = 0; rank < result->rank_count; rank++) {
        const rb_endpoint *endpoint = &result->endpoints[rank];
        const rb_attachment *cable = known ? rb_topology_find(&topology, endpoint) : NULL;
        rounds->side[rank] =
            cable ? result->rank_count + cable->switch_index : endpoint->host_index;
    }
    if (known)
        rb_topology_free(&topology);
}

/* Puts each listed pair in the first round after those of its two ends. */
static uint32_t order_listed(rb_rounds *rounds)
{
    const rb_endpoint *endpoints = rounds->result->endpoints;
    size_t ranks = rounds->result->rank_count;
    uint32_t *free_from = rb_alloc(ranks, sizeof *free_from), most = 0;
    bool *seen = rb_alloc(ranks * ranks, sizeof *seen);
    rounds->listed = rb_alloc(rounds->plan->listed_count, sizeof *rounds->listed);
    rounds->listed_round = rb_alloc(rounds->plan->listed_count, sizeof *rounds->listed_round);
    for (uint32_t i = 0; i < rounds->plan->listed_count; i++) {
        rb_pair pair = rounds->plan->listed[i], ends = pair;
        if (by_port(rounds))
            ends = (rb_pair){endpoints[pair.src].speaker, endpoints[pair.dst].speaker};
        bool *met = &seen[RB_MIN(ends.src, ends.dst) * ranks + RB_MAX(ends.src, ends.dst)];
        if (*met)
            continue;
        *met = true;
        uint32_t round = RB_MAX(free_from[ends.src], free_from[ends.dst]);
        free_from[ends.src] = free_from[ends.dst] = round + 1;
        most = RB_MAX(most, round + 1);
        rounds->listed[rounds->listed_count] = ends.src == ends.dst ? pair : ends;
        rounds->listed_round[rounds->listed_count++] = round;
    }
    free(seen);
    free(free_from);
    return most;
}

void rb_rounds_open(rb_rounds *rounds, const rb_result *result, const rb_plan *plan,
                    const uint32_t *group, uint32_t step_index)
{
    const rb_step *step = &result->steps[step_index];
    *rounds = (rb_rounds){.result = result, .plan = plan, .step = step_index};
    if (step->role == RB_LOAD)
        return; /* it runs within the loaded steps */
    rounds->together = rb_step_runs_together(result, step);
    rounds->each_way = step->role == RB_LOADED ||
                       (step->kind == RB_BANDWIDTH && !step->bidirectional && !rounds->together);
    if (result->pattern == RB_BISECTION)
        find_sides(rounds);
    uint32_t matchings =
        result->pattern == RB_LISTED_PAIRS ? order_listed(rounds) : form_groups(rounds, group);
    rounds->rounds = matchings * (rounds->each_way ? 2 : 1);
}

static uint32_t matching(const rb_rounds *rounds, uint32_t index, rb_pair *pairs)
{
    rb_pattern pattern = rounds->result->pattern;
    uint32_t count = 0;
    for (uint32_t i = 0; i < rounds->listed_count; i++)
        if (rounds->listed_round[i] == index)
            pairs[count++] = rounds->listed[i];
    for (uint32_t i = 0; i < rounds->group_count; i++)
        if (index < shapes[pattern].count(rounds, rounds->groups[i].count))
            count += shapes[pattern].round(rounds, &rounds->groups[i], index, pairs + count);
    return count;
}

static uint32_t load_step(const rb_result *result)
{
    uint32_t step = 0;
    while (result->steps[step].role != RB_LOAD)
        step++;
    return step;
}

uint32_t rb_rounds_jobs(const rb_rounds *rounds, uint32_t round, rb_job *jobs)
{
    const rb_result *result = rounds->result;
    const rb_step *step = &result->steps[rounds->step];
    rb_pair *pairs = rb_alloc(result->rank_count, sizeof *pairs);
    uint32_t count = matching(rounds, rounds->each_way ? round / 2 : round, pairs);
    for (uint32_t i = 0; i < count; i++) {
        rb_pair pair = pairs[i];
        bool reversed =
            step->kind == RB_BANDWIDTH ? rounds->each_way && round % 2 : pair.src > pair.dst;
        jobs[i] = (rb_job){rounds->step, reversed ? (rb_pair){pair.dst, pair.src} : pair};
        if (step->role == RB_LOADED && (i + round) % 2)
            jobs[i].step = load_step(result);
    }
    free(pairs);
    return count;
}

void rb_rounds_close(rb_rounds *rounds)
{
    for (uint32_t i = 0; i < rounds->group_count; i++)
        free(rounds->groups[i].ranks);
    free(rounds->groups);
    free(rounds->side);
    free(rounds->listed);
    free(rounds->listed_round);
}
