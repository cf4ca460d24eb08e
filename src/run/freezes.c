/*
 * A round waits for a frozen pair, so only that one pair sees the freeze, and either end may be the
 * cause, or a switch or link between them. The pair therefore breaks off, and while the freeze
 * lasts both ends try a neighbour of each. An end has frozen if it alone does not reach its own
 * neighbour. Then the pair runs again and sits it out.
 */
#include "deadlines.h"
#include "dispatch.h"

/* A shorter wait of the second attempt is the traffic's own, and not the rest of the freeze. */
static const float SHORTEST_REST_S = 0.05F;
static const float UNMEASURED_US = 1e5F;

typedef struct {
    uint32_t index; /* in the batch */
    uint64_t from_ms, until_ms;
    /* By end, then by whose neighbour it has tried. The source is 0, and the destination 1. */
    enum {
        UNTRIED,
        REACHED,
        SILENT
    } tried[2][2];
} freeze;

static uint64_t now_ms(const rb_dispatch *dispatch)
{
    return dispatch->executor->now_ms(dispatch->executor->self);
}

static freeze silence_of(const rb_dispatch *dispatch, const rb_outcome *outcome)
{
    uint64_t from_ms = now_ms(dispatch) - (uint64_t)(outcome->silence.ago_s * 1e3);
    return (freeze){.from_ms = from_ms,
                    .until_ms = from_ms + (uint64_t)(outcome->silence.seconds * 1e3)};
}

static void note_freeze(rb_dispatch *dispatch, rb_note_kind kind, rb_pair pair, const freeze *own)
{
    bool source = own->tried[0][0] == SILENT && own->tried[1][0] == REACHED,
         destination = own->tried[1][1] == SILENT && own->tried[0][1] == REACHED;
    uint64_t lasted_ms = own->until_ms - own->from_ms;
    rb_label words = rb_label_of("nothing moved for %.1f s", (double)lasted_ms / 1e3);
    if (!source && !destination)
        RB_SET(words.text, "nothing moved between it and %s for %.1f s",
               rb_worker_label(dispatch->cluster, pair.dst).text, (double)lasted_ms / 1e3);
    rb_note *note = rb_result_add_note(dispatch->result, kind, destination ? pair.dst : pair.src,
                                       own->from_ms, words.text);
    note->value = lasted_ms;
    if (own->tried[0][0] == SILENT && own->tried[1][0] == SILENT)
        RB_SET(note->name, "%s", RB_BOTH_ENDS_FROZE);
    note->peer = source || destination ? RB_NONE : pair.dst;
}

/*
 * By port: the least latency that `end` has had with it; before any, how far it is down the list.
 */
static float *find_distances(const rb_dispatch *dispatch, uint32_t end, uint32_t partner)
{
    const rb_cluster *cluster = dispatch->cluster;
    float *distances = rb_alloc(cluster->port_count, sizeof *distances);
    float own = (float)cluster->workers[end].port, away = end < partner ? -0.25F : 0.25F;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        distances[i] = UNMEASURED_US + fabsf((float)i - own - away);
    RB_EACH (const rb_step, step, dispatch->result->steps, dispatch->result->step_count) {
        RB_EACH_CELL_FROM (cell, step, RB_MEMBER(min_us), 0,
                           step->kind == RB_LATENCY ? step->cell_count : 0) {
            if (cell->src != end && cell->dst != end)
                continue;
            float *distance =
                &distances[cluster->workers[cell->src == end ? cell->dst : cell->src].port];
            *distance = fminf(*distance, cell->min_us);
        }
    }
    return distances;
}

/* The worker that is likeliest to share a switch with `end`, on neither end's host; or RB_NONE. */
static uint32_t find_neighbour(const rb_dispatch *dispatch, uint32_t end, uint32_t partner,
                               const bool *taken)
{
    const rb_cluster *cluster = dispatch->cluster;
    const rb_port *like = rb_port_of(cluster, end);
    RB_AUTO float *distances = find_distances(dispatch, end, partner);
    uint32_t best = RB_NONE;
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_port *port = &cluster->ports[i];
        if (!taken[port->worker] && port->info.active && !dispatch->health[i].failures &&
            port->network == like->network && port->rail == like->rail &&
            !rb_on_one_host(cluster, port->worker, end) &&
            !rb_on_one_host(cluster, port->worker, partner) &&
            (best == RB_NONE || distances[i] < distances[best]))
            best = i;
    }
    return best == RB_NONE ? RB_NONE : cluster->ports[best].worker;
}

/* A silent try takes as long as a freeze, so only those are made that can still convict an end. */
static bool is_telling(const freeze *own, size_t side, size_t near)
{
    if (!near)
        return !side || own->tried[0][0] == SILENT;
    return side ? own->tried[0][1] == REACHED : own->tried[0][0] != SILENT;
}

static bool try_ends(rb_dispatch *dispatch, const rb_job *jobs, freeze *frozen, uint32_t count,
                     size_t side, size_t near)
{
    RB_AUTO bool *taken = rb_alloc(dispatch->cluster->worker_count, sizeof *taken);
    RB_AUTO rb_job *probes = rb_alloc(count, sizeof *probes);
    RB_AUTO uint32_t *owner = rb_alloc(count, sizeof *owner);
    RB_EACH (const rb_job, job, jobs, count)
        taken[job->pair.src] = taken[job->pair.dst] = true;
    uint32_t probe_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t ends[] = {jobs[i].pair.src, jobs[i].pair.dst};
        uint32_t third = is_telling(&frozen[i], side, near)
                             ? find_neighbour(dispatch, ends[near], ends[1 - near], taken)
                             : RB_NONE;
        if (third == RB_NONE)
            continue;
        taken[third] = true;
        owner[probe_count] = i;
        probes[probe_count++] = (rb_job){jobs[i].step, {ends[side], third}};
    }
    if (probe_count && !rb_dispatch_try(dispatch, &(rb_batch){probes, probe_count, .probe = true,
                                                              .impatient = true}))
        return false;
    for (uint32_t i = 0; i < probe_count; i++) {
        freeze *own = &frozen[owner[i]];
        rb_status status = dispatch->outcomes[i].cells[0].status;
        bool silent =
            rb_status_is_silence(status) || dispatch->outcomes[i].silence.late_s > SHORTEST_REST_S;
        own->tried[side][near] = silent ? SILENT : status == RB_OK ? REACHED : UNTRIED;
        own->until_ms = silent ? now_ms(dispatch) : own->until_ms;
    }
    return true;
}

static bool complete(rb_dispatch *dispatch, const rb_batch *batch, freeze *frozen, uint32_t count)
{
    size_t bytes = batch->count * sizeof *dispatch->outcomes;
    RB_AUTO rb_outcome *kept = memcpy(rb_alloc(bytes, 1), dispatch->outcomes, bytes);
    RB_AUTO rb_job *jobs = rb_alloc(count, sizeof *jobs);
    for (uint32_t i = 0; i < count; i++)
        jobs[i] = batch->jobs[frozen[i].index];
    for (size_t near = 0; near < 2; near++)
        for (size_t side = 0; side < 2; side++)
            if (!try_ends(dispatch, jobs, frozen, count, side, near))
                return false;
    if (!rb_dispatch_try(dispatch, &(rb_batch){jobs, .count = count}))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const rb_outcome *again = &dispatch->outcomes[i];
        freeze *own = &frozen[i];
        if (again->silence.seconds > SHORTEST_REST_S)
            own->until_ms = silence_of(dispatch, again).until_ms;
        else if (own->tried[1][0] == REACHED) /* it may have ended before the destination tried */
            own->tried[1][0] = UNTRIED;
        if (again->cells[0].status == RB_OK)
            note_freeze(dispatch, RB_NOTE_FREEZE, jobs[i].pair, own);
        kept[own->index] = *again;
    }
    memcpy(dispatch->outcomes, kept, bytes);
    return true;
}

bool rb_follow_freezes(rb_dispatch *dispatch, const rb_batch *batch)
{
    RB_AUTO freeze *frozen = NULL;
    uint32_t count = 0;
    size_t notes = dispatch->result->note_count;
    for (uint32_t i = 0; i < batch->count; i++) {
        const rb_outcome *outcome = &dispatch->outcomes[i];
        if (!outcome->silence.froze && !(outcome->silence.late_s > 0))
            continue;
        freeze own = silence_of(dispatch, outcome);
        own.index = i;
        if (!outcome->silence.froze) {
            if (outcome->cells[0].status == RB_OK && !batch->together &&
                outcome->silence.late_s > rb_short_freeze_s(dispatch->cluster, batch->jobs[i].pair))
                note_freeze(dispatch, RB_NOTE_SHORT_FREEZE, batch->jobs[i].pair, &own);
            continue;
        }
        if (outcome->cells[0].status == RB_OK)
            note_freeze(dispatch, RB_NOTE_FREEZE, batch->jobs[i].pair, &own);
        else if (outcome->silence.broke_off && outcome->cells[0].status == RB_TIMEOUT)
            *RB_APPEND(frozen, count) = own;
    }
    if (batch->together && dispatch->result->steps[batch->jobs->step].role == RB_INCAST_LOAD)
        for (; notes < dispatch->result->note_count; notes++)
            RB_SET(dispatch->result->notes[notes].name, "%s", RB_FROZE_IN_INCAST);
    return !count || complete(dispatch, batch, frozen, count);
}
