/*
 * A round waits for a frozen pair, so only that one pair sees the freeze, and either end may be the
 * cause. The pair therefore breaks off, each end is tried with a third port while the freeze lasts,
 * and then the pair runs again and sits it out.
 */
#include "deadlines.h"
#include "dispatch.h"

/* A shorter wait of the second attempt is the traffic's own, and not the rest of the freeze. */
static const float SHORTEST_REST_S = 0.05F;

typedef struct {
    uint32_t index; /* in the batch */
    uint64_t from_ms, until_ms;
    bool reaches[2], is_silent[2]; /* with a third port: its source, and its destination */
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
    bool source = own->is_silent[0] && own->reaches[1],
         destination = own->is_silent[1] && own->reaches[0];
    uint64_t lasted_ms = own->until_ms - own->from_ms;
    rb_label words = rb_label_of("nothing moved for %.1f s", (double)lasted_ms / 1e3);
    if (!source && !destination)
        RB_SET(words.text, "nothing moved between it and %s for %.1f s",
               rb_worker_label(dispatch->cluster, pair.dst).text, (double)lasted_ms / 1e3);
    rb_note *note = rb_result_add_note(dispatch->result, kind, destination ? pair.dst : pair.src,
                                       own->from_ms, words.text);
    note->value = lasted_ms;
    if (own->is_silent[0] && own->is_silent[1])
        RB_SET(note->name, "%s", RB_BOTH_ENDS_FROZE);
    note->peer = source || destination ? RB_NONE : pair.dst;
}

/* A worker that can stand in for `partner`, on neither end's host; or RB_NONE. */
static uint32_t find_third(const rb_dispatch *dispatch, uint32_t end, uint32_t partner,
                           const bool *taken)
{
    const rb_cluster *cluster = dispatch->cluster;
    const rb_port *like = rb_port_of(cluster, partner);
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_port *port = &cluster->ports[i];
        if (!taken[port->worker] && port->info.active && !dispatch->health[i].failures &&
            port->network == like->network && port->rail == like->rail &&
            !rb_on_one_host(cluster, port->worker, end) &&
            !rb_on_one_host(cluster, port->worker, partner))
            return port->worker;
    }
    return RB_NONE;
}

static bool try_ends(rb_dispatch *dispatch, const rb_job *jobs, freeze *frozen, uint32_t count,
                     size_t side)
{
    RB_AUTO bool *taken = rb_alloc(dispatch->cluster->worker_count, sizeof *taken);
    RB_AUTO rb_job *probes = rb_alloc(count, sizeof *probes);
    RB_AUTO uint32_t *owner = rb_alloc(count, sizeof *owner);
    RB_EACH (const rb_job, job, jobs, count)
        taken[job->pair.src] = taken[job->pair.dst] = true;
    uint32_t probe_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t ends[] = {jobs[i].pair.src, jobs[i].pair.dst};
        uint32_t third = find_third(dispatch, ends[side], ends[1 - side], taken);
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
        own->reaches[side] = dispatch->outcomes[i].cells[0].status == RB_OK;
        own->is_silent[side] = rb_status_is_silence(dispatch->outcomes[i].cells[0].status);
        own->until_ms = own->is_silent[side] ? now_ms(dispatch) : own->until_ms;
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
    if (!try_ends(dispatch, jobs, frozen, count, 0) ||
        !try_ends(dispatch, jobs, frozen, count, 1) ||
        !rb_dispatch_try(dispatch, &(rb_batch){jobs, .count = count}))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const rb_outcome *again = &dispatch->outcomes[i];
        freeze *own = &frozen[i];
        if (again->silence.seconds > SHORTEST_REST_S)
            own->until_ms = silence_of(dispatch, again).until_ms;
        else if (own->is_silent[0]) /* it may have ended before the destination was tried */
            own->reaches[1] = false;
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
    for (uint32_t i = 0; i < batch->count; i++) {
        const rb_outcome *outcome = &dispatch->outcomes[i];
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
    return !count || complete(dispatch, batch, frozen, count);
}
