#include "reach.h"

#include <stdlib.h>

enum {
    PROBES = 3 /* on different hosts, so that one dead host does not part two rails */
};

typedef struct {
    uint32_t number, group;
    uint32_t *ports, port_count; /* the active ones' speakers */
    uint32_t island;             /* the first rail that it is known to reach */
} rail;

typedef struct {
    rail *rails;
    uint32_t count;
    uint32_t *of_rank;
} rail_set;

uint32_t *rb_reach_groups(const rb_result *result, const rb_plan *plan)
{
    uint32_t *group = rb_alloc(result->rank_count, sizeof *group);
    for (uint32_t rank = 0; rank < result->rank_count; rank++) {
        const rb_endpoint *own = &result->endpoints[rank], *other = result->endpoints;
        while (other->port.fabric != own->port.fabric ||
               (plan->rails_within && other->rail != own->rail))
            other++;
        group[rank] = (uint32_t)(other - result->endpoints);
    }
    return group;
}

static rail_set find_rails(const rb_result *result, const uint32_t *group)
{
    rail_set set = {.rails = rb_alloc(result->rank_count, sizeof *set.rails),
                    .of_rank = rb_alloc(result->rank_count, sizeof *set.of_rank)};
    for (uint32_t rank = 0; rank < result->rank_count; rank++) {
        const rb_endpoint *endpoint = &result->endpoints[rank];
        uint32_t i = 0;
        while (i < set.count &&
               (set.rails[i].number != endpoint->rail || set.rails[i].group != group[rank]))
            i++;
        if (i == set.count)
            set.rails[set.count++] = (rail){endpoint->rail, group[rank], .island = i};
        if (endpoint->speaker == rank && endpoint->port.active)
            *RB_APPEND(set.rails[i].ports, set.rails[i].port_count) = rank;
        set.of_rank[rank] = i;
    }
    return set;
}

static void join(rail_set *set, uint32_t a, uint32_t b)
{
    uint32_t kept = RB_MIN(set->rails[a].island, set->rails[b].island);
    uint32_t gone = RB_MAX(set->rails[a].island, set->rails[b].island);
    for (uint32_t i = 0; i < set->count; i++)
        if (set->rails[i].island == gone)
            set->rails[i].island = kept;
}

static bool undecided(const rail *a, const rail *b)
{
    return a->group == b->group && a->island != b->island && a->port_count && b->port_count;
}

static rb_pair probe_pair(const rb_result *result, const rail *a, const rail *b, uint32_t turn)
{
    uint32_t src = a->ports[turn % a->port_count], dst = b->ports[(turn + 1) % b->port_count];
    if (result->endpoints[src].host_index == result->endpoints[dst].host_index)
        dst = b->ports[(turn + 2) % b->port_count];
    return (rb_pair){src, dst};
}

static bool probe_once(rb_dispatch *dispatch, rail_set *set, uint32_t attempt)
{
    rb_job *jobs = NULL;
    size_t count = 0;
    for (uint32_t a = 0; a < set->count; a++)
        for (uint32_t b = a + 1; b < set->count; b++)
            if (undecided(&set->rails[a], &set->rails[b]))
                RB_APPEND(jobs, count)->pair =
                    probe_pair(dispatch->result, &set->rails[a], &set->rails[b], a + b + attempt);
    bool going = true;
    for (size_t done = 0; going && done < count;) {
        rb_job *next = jobs + done;
        if (!undecided(&set->rails[set->of_rank[next->pair.src]],
                       &set->rails[set->of_rank[next->pair.dst]])) {
            done++;
            continue;
        }
        uint32_t taken = rb_batcher_next(&dispatch->batcher, next, count - done);
        going = rb_dispatch_try(dispatch, &(rb_batch){next, taken, .probe = true});
        for (uint32_t i = 0; going && i < taken; i++)
            if (rb_status_is_silence(dispatch->outcomes[i].cells[0].status))
                dispatch->probe_failure = dispatch->outcomes[i].detail;
            else
                join(set, set->of_rank[next[i].pair.src], set->of_rank[next[i].pair.dst]);
        done += taken;
    }
    free(jobs);
    return going;
}

/*
 * An island of one port cannot show that it works within itself, so it is taken for a dead port
 * and measured, unless no rail of several reaches any other.
 */
static void rejoin_lone_ports(rail_set *set)
{
    uint32_t *ports = rb_alloc(set->count, sizeof *ports), lone = 0, largest = 0;
    for (uint32_t i = 0; i < set->count; i++)
        ports[set->rails[i].island] += set->rails[i].port_count;
    for (uint32_t i = 0; i < set->count; i++) {
        lone += ports[i] == 1;
        largest = RB_MAX(largest, ports[i]);
    }
    uint32_t enough = largest == 1 && lone >= 3 ? 1 : 2;
    for (uint32_t i = 0; i < set->count; i++) {
        if (set->rails[i].island != i || ports[i] >= enough)
            continue;
        uint32_t home = RB_NONE;
        for (uint32_t j = 0; j < set->count; j++)
            if (set->rails[j].group == set->rails[i].group &&
                (home == RB_NONE || ports[j] > ports[home]))
                home = j;
        join(set, i, home);
    }
    free(ports);
}

static void note_once(rb_dispatch *dispatch, rb_note_kind kind, uint32_t endpoint, char *text)
{
    uint64_t now_ms = dispatch->executor->now_ms(dispatch->executor->self);
    rb_result_note_once(dispatch->result, &(rb_note){kind, endpoint, now_ms, .text = text});
}

static void split_groups(rb_dispatch *dispatch, const rail_set *set, uint32_t *group)
{
    bool apart = false;
    for (uint32_t rank = 0; rank < dispatch->result->rank_count; rank++) {
        uint32_t island = set->rails[set->of_rank[rank]].island, leader = 0;
        while (set->rails[set->of_rank[leader]].island != island)
            leader++;
        apart |= leader != group[rank];
        group[rank] = leader;
    }
    if (!apart)
        return;
    rb_text text = {0};
    rb_text_add(&text, "a probe found rails that cannot reach each other; pairs stay within");
    for (uint32_t island = 0; island < set->count; island++) {
        for (uint32_t i = island; i < set->count; i++)
            if (set->rails[i].island == island)
                rb_text_add(&text, "%s%u",
                            i > island ? "+"
                            : island   ? ", rail "
                                       : " rail ",
                            set->rails[i].number);
    }
    rb_text_add(&text, " (%s)", dispatch->probe_failure.text);
    note_once(dispatch, RB_NOTE_RAILS_APART, RB_NONE, text.data);
    free(text.data);
}

static void note_unpaired(rb_dispatch *dispatch, const uint32_t *group)
{
    const rb_result *result = dispatch->result;
    uint32_t *size = rb_alloc(result->rank_count, sizeof *size);
    for (uint32_t rank = 0; rank < result->rank_count; rank++)
        size[group[rank]]++;
    for (uint32_t rank = 0; rank < result->rank_count; rank++)
        if (size[rank] == 1)
            note_once(dispatch, RB_NOTE_UNPAIRED, rank,
                      "no other rank is on a port that it can be paired with");
    free(size);
}

/* Rails that met before a run was resumed have failed if they no longer do. */
static void join_those_that_met(const rb_result *result, rail_set *set)
{
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
            uint32_t a = set->of_rank[cell->src], b = set->of_rank[cell->dst];
            if (undecided(&set->rails[a], &set->rails[b]))
                join(set, a, b);
        }
    }
}

bool rb_reach_probe(rb_dispatch *dispatch, const rb_plan *plan, uint32_t *group)
{
    if (dispatch->result->pattern == RB_LISTED_PAIRS)
        return true;
    rail_set set = find_rails(dispatch->result, group);
    join_those_that_met(dispatch->result, &set);
    bool going = true;
    for (uint32_t attempt = 0; going && attempt < PROBES; attempt++)
        going = probe_once(dispatch, &set, attempt);
    if (going) {
        rejoin_lone_ports(&set);
        split_groups(dispatch, &set, group);
        note_unpaired(dispatch, group);
        if (plan->rails_within && set.count > 1)
            note_once(dispatch, RB_NOTE_NARROWED, RB_NONE,
                      "only pairs within a rail were measured, so spine links may be untested");
    }
    for (uint32_t i = 0; i < set.count; i++)
        free(set.rails[i].ports);
    free(set.rails);
    free(set.of_rank);
    return going;
}
