/* Finds out which rails reach each other, so that rails built apart are not taken for faults. */
#include "dispatch.h"

#include "rdmabench/judge.h"

typedef struct {
    uint32_t number;
    uint32_t planned;            /* its island before the probes */
    uint32_t *ports, port_count; /* the first worker of each that is active */
    uint32_t island;             /* the first rail that it is known to reach */
} rail;

typedef struct {
    rail *rails;
    uint32_t count;
    uint32_t *of_worker;
} rail_set;

static rail_set find_rails(const rb_result *result, const uint32_t *island_of)
{
    rail_set set = {.rails = rb_alloc(result->cluster.worker_count, sizeof *set.rails),
                    .of_worker = rb_alloc(result->cluster.worker_count, sizeof *set.of_worker)};
    for (uint32_t worker = 0; worker < result->cluster.worker_count; worker++) {
        const rb_port *port = rb_port_of(&result->cluster, worker);
        uint32_t i = 0;
        while (i < set.count &&
               (set.rails[i].number != port->rail || set.rails[i].planned != island_of[worker]))
            i++;
        if (i == set.count)
            set.rails[set.count++] = (rail){port->rail, island_of[worker], .island = i};
        if (port->worker == worker && port->info.active)
            *RB_APPEND(set.rails[i].ports, set.rails[i].port_count) = worker;
        set.of_worker[worker] = i;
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
    return a->planned == b->planned && a->island != b->island && a->port_count && b->port_count;
}

static rb_pair probe_pair(const rb_result *result, const rail *a, const rail *b, uint32_t turn)
{
    uint32_t src = a->ports[turn % a->port_count], dst = b->ports[(turn + 1) % b->port_count];
    if (rb_on_one_host(&result->cluster, src, dst))
        dst = b->ports[(turn + 2) % b->port_count];
    return (rb_pair){src, dst};
}

static bool probe_once(rb_dispatch *dispatch, rail_set *set, uint32_t attempt)
{
    RB_AUTO rb_job *jobs = NULL;
    size_t count = 0;
    for (uint32_t a = 0; a < set->count; a++)
        for (uint32_t b = a + 1; b < set->count; b++)
            if (undecided(&set->rails[a], &set->rails[b]))
                RB_APPEND(jobs, count)->pair =
                    probe_pair(dispatch->result, &set->rails[a], &set->rails[b], a + b + attempt);
    bool going = true;
    for (size_t done = 0; going && done < count;) {
        rb_job *next = jobs + done;
        if (!undecided(&set->rails[set->of_worker[next->pair.src]],
                       &set->rails[set->of_worker[next->pair.dst]])) {
            done++;
            continue;
        }
        uint32_t taken = rb_batcher_next(&dispatch->batcher, next, count - done);
        going = rb_dispatch_try(dispatch, &(rb_batch){next, taken, .probe = true});
        for (uint32_t i = 0; going && i < taken; i++)
            if (rb_status_is_silence(dispatch->outcomes[i].cells[0].status))
                dispatch->probe_failure = dispatch->outcomes[i].detail;
            else
                join(set, set->of_worker[next[i].pair.src], set->of_worker[next[i].pair.dst]);
        done += taken;
    }
    return going;
}

/*
 * An island of one port cannot show that it works within itself, so it is taken for a dead port
 * and measured, unless no rail of several reaches any other.
 */
static void rejoin_lone_ports(rail_set *set)
{
    RB_AUTO uint32_t *ports = rb_alloc(set->count, sizeof *ports);
    uint32_t lone = 0, largest = 0;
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
            if (set->rails[j].planned == set->rails[i].planned &&
                (home == RB_NONE || ports[j] > ports[home]))
                home = j;
        join(set, i, home);
    }
}

static void note_once(rb_dispatch *dispatch, rb_note_kind kind, uint32_t endpoint, char *text)
{
    uint64_t now_ms = dispatch->executor->now_ms(dispatch->executor->self);
    rb_result_note_once(dispatch->result, &(rb_note){kind, endpoint, now_ms, .text = text});
}

static void split_islands(rb_dispatch *dispatch, const rail_set *set, uint32_t *island_of)
{
    bool apart = false;
    for (uint32_t worker = 0; worker < dispatch->cluster->worker_count; worker++) {
        uint32_t island = set->rails[set->of_worker[worker]].island, leader = 0;
        while (set->rails[set->of_worker[leader]].island != island)
            leader++;
        apart |= leader != island_of[worker];
        island_of[worker] = leader;
    }
    if (!apart)
        return;
    RB_AUTO rb_text text = {0};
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
}

static void note_unpaired(rb_dispatch *dispatch, const uint32_t *island_of)
{
    const rb_result *result = dispatch->result;
    RB_AUTO uint32_t *size = rb_alloc(result->cluster.worker_count, sizeof *size);
    for (uint32_t worker = 0; worker < result->cluster.worker_count; worker++)
        size[island_of[worker]]++;
    for (uint32_t worker = 0; worker < result->cluster.worker_count; worker++)
        if (size[worker] == 1)
            note_once(dispatch, RB_NOTE_UNPAIRED, worker,
                      "no other rank is on a port that it can be paired with");
}

/* Rails that met before a run was resumed have failed if they no longer do. */
static void join_those_that_met(const rb_result *result, rail_set *set)
{
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
            uint32_t a = set->of_worker[cell->src], b = set->of_worker[cell->dst];
            if (undecided(&set->rails[a], &set->rails[b]))
                join(set, a, b);
        }
    }
}

bool rb_probe_rails(rb_dispatch *dispatch, const rb_plan *plan, uint32_t *island_of)
{
    if (rb_patterns[dispatch->result->pattern].listed)
        return true;
    rail_set set = find_rails(dispatch->result, island_of);
    join_those_that_met(dispatch->result, &set);
    bool going = true;
    for (uint32_t attempt = 0; going && attempt < RB_RAIL_PROBES; attempt++)
        going = probe_once(dispatch, &set, attempt);
    if (going) {
        rejoin_lone_ports(&set);
        split_islands(dispatch, &set, island_of);
        note_unpaired(dispatch, island_of);
        if (plan->rails_within && set.count > 1)
            note_once(dispatch, RB_NOTE_NARROWED, RB_NONE,
                      "only pairs within a rail were measured, so spine links may be untested");
    }
    for (uint32_t i = 0; i < set.count; i++)
        free(set.rails[i].ports);
    free(set.rails);
    free(set.of_worker);
    return going;
}
