/* Runs a campaign's batches on the ranks. */
#include "director.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    rb_team *team;
    rb_keeper keeper;
    rb_progress_line line;
    rb_outcome *outcomes;
    uint32_t *job_of; /* by rank: the job that it leads, or RB_NONE */
    uint64_t serial;
    uint32_t stalled; /* a rank whose peer fell silent, or RB_NONE */
    bool counted_before;
    uint64_t date_at_zero_ms; /* of the monotonic clock */
} running;

static void take_outcome(void *context, uint32_t rank, const rb_message *body)
{
    running *run = context;
    uint32_t job = run->job_of[rank], status = *(const uint32_t *)body->data;
    if (job != RB_NONE) {
        memcpy(&run->outcomes[job], body->data, body->bytes);
        status = run->outcomes[job].cells[0].status;
    }
    if (status == RB_RANK_LOST)
        run->stalled = rank;
    if (status == RB_INTERRUPTED) {
        run->team->broken = true;
        rb_fail(&run->team->stop, "interrupted by a signal");
    }
}

/* False where a device cannot run the job, which is then its outcome. */
static bool make_work(running *run, const rb_batch *batch, uint32_t index, rb_pair_settings *work)
{
    const rb_team *team = run->team;
    rb_job job = batch->jobs[index];
    rb_error why;
    if (rb_team_resolve(team, team->result, job, work, &why) != RB_READY) {
        rb_outcome_blank(&run->outcomes[index], job.pair, RB_UNSUPPORTED);
        run->outcomes[index].detail = why;
        return false;
    }
    work->probe = batch->probe;
    work->together = batch->together;
    work->delay_s = batch->together ? work->delay_s : 0;
    work->seed = team->token + ++run->serial * 0x100000001b3;
    work->link.token = team->token;
    work->link.flow = ((uint64_t)job.pair.src << 21 | job.pair.dst) * RB_MAX_QPS;
    return true;
}

/*
 * Where ranks outnumber cores, those that measure borrow one each. Left to the scheduler, two that
 * wake each other end up on one core, and read its time slice as their latency.
 */
static uint32_t lend_core(const rb_team *team, const rb_batch *batch, rb_cpus *lent, uint32_t rank)
{
    const rb_seat *seat = &team->members[rank].seat;
    const rb_hello *hello = team->hellos[rank];
    const rb_endpoint *endpoint = &team->result->endpoints[rank];
    if (seat->own_core || hello->keep_binding || endpoint->machine_cores < 2 ||
        (batch->together && seat->ranks_a_core > 1))
        return RB_NONE;
    rb_cpus cores = rb_cpus_without(&hello->site.cores, &lent[endpoint->machine]);
    cores = rb_cpus_both(&cores, &seat->cpus);
    uint32_t cpu = rb_cpus_last(&cores);
    rb_cpus_add(&lent[endpoint->machine], cpu);
    return cpu;
}

/* An incast's target gets all its jobs in one order. */
static void give_orders(running *run, const rb_batch *batch)
{
    rb_team *team = run->team;
    rb_assignment *jobs = rb_alloc(batch->count, sizeof *jobs), following[RB_MAX_FAN_IN];
    bool *open = rb_alloc(batch->count, sizeof *open);
    rb_cpus *lent = rb_alloc(team->size, sizeof *lent); /* by machine */
    for (uint32_t i = 0; i < batch->count; i++) {
        rb_pair pair = batch->jobs[i].pair;
        jobs[i] = (rb_assignment){pair.dst, true, .cpu = lend_core(team, batch, lent, pair.src)};
        open[i] = make_work(run, batch, i, &jobs[i].work);
        run->job_of[pair.src] = i;
        run->job_of[pair.dst] = RB_NONE;
        if (open[i])
            rb_team_order(team, pair.src, RB_MEASURE, &jobs[i], sizeof jobs[i]);
    }
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t target = batch->jobs[i].pair.dst, count = 0;
        for (uint32_t j = i; j < (team->result->pattern == RB_INCAST ? batch->count : i + 1); j++) {
            if (!open[j] || batch->jobs[j].pair.dst != target)
                continue;
            following[count++] = (rb_assignment){
                batch->jobs[j].pair.src, false, lend_core(team, batch, lent, target), jobs[j].work};
            open[j] = false;
        }
        if (count)
            rb_team_order(team, target, RB_MEASURE, following, count * sizeof *following);
    }
    free(lent);
    free(open);
    free(jobs);
}

/* Both ends answered rank 0, but not each other. */
static bool blame_stall(running *run, const rb_batch *batch)
{
    rb_team *team = run->team;
    const rb_job *job = batch->jobs;
    while (job->pair.src != run->stalled && job->pair.dst != run->stalled)
        job++;
    const char *words = "MPI stalled between it and its peer; keep MPI off the fabric under test";
    rb_result_add_note(team->result, RB_NOTE_RANK_LOST, job->pair.src, rb_date_ms(), words);
    rb_result_add_note(team->result, RB_NOTE_RANK_LOST, job->pair.dst, rb_date_ms(), words);
    team->broken = true;
    return rb_fail(&team->stop, "MPI stalled between rank %u on %s and rank %u on %s",
                   job->pair.src, team->result->endpoints[job->pair.src].host, job->pair.dst,
                   team->result->endpoints[job->pair.dst].host);
}

static bool run_batch(void *self, const rb_batch *batch, rb_outcome *outcomes)
{
    running *run = self;
    run->outcomes = outcomes;
    run->stalled = RB_NONE;
    give_orders(run, batch);
    run->team->gated = batch->together;
    bool answered = rb_team_gather(run->team, take_outcome, run);
    run->team->gated = false;
    return answered && (run->stalled == RB_NONE || blame_stall(run, batch));
}

static bool save(running *run)
{
    return run->keeper.update(run->keeper.self, &run->team->stop);
}

static bool recorded(void *self, const rb_progress *progress)
{
    running *run = self;
    rb_worker_pulse(&run->team->worker);
    rb_progress_show(&run->line, run->team, progress);
    return save(run);
}

static void add_counter_note(running *run, rb_note_kind kind, uint32_t rank,
                             const rb_counter *counter, const char *text)
{
    rb_note *note = rb_result_add_note(run->team->result, kind, rank, rb_date_ms(), text);
    note->value = counter->value;
    RB_SET(note->name, "%s", counter->name);
}

static void take_counters(void *context, uint32_t rank, const rb_message *body)
{
    running *run = context;
    if (!run)
        return;
    const rb_counter *counters = body->data;
    size_t count = body->bytes / sizeof *counters;
    if (!count && !run->counted_before)
        add_counter_note(run, RB_NOTE_NO_COUNTERS, rank, &(rb_counter){0},
                         "it has no error counters");
    RB_EACH (const rb_counter, counter, counters, count) {
        rb_error text;
        rb_fail(&text, "%s rose by %llu", counter->name, (unsigned long long)counter->value);
        if (counter->value)
            add_counter_note(run, RB_NOTE_COUNTER, rank, counter, text.text);
        rb_fail(&text, "%s is saturated", counter->name);
        if (counter->full && (counter->value || !run->counted_before))
            add_counter_note(run, RB_NOTE_COUNTER_FULL, rank, counter, text.text);
    }
}

static bool count_errors(void *self, bool keep)
{
    running *run = self;
    rb_team *team = run->team;
    for (uint32_t rank = 0; rank < team->size; rank++)
        if (team->result->endpoints[rank].speaker == rank)
            rb_team_order(team, rank, RB_COUNT, NULL, 0);
    bool counted = rb_team_gather(team, take_counters, keep ? run : NULL);
    run->counted_before |= keep;
    return counted && save(run);
}

static void folded(void *self)
{
    running *run = self;
    run->keeper.folded(run->keeper.self);
}

/* A date that cannot jump: setting the host's clock must not shorten a soak. */
static uint64_t now_ms(void *self)
{
    const running *run = self;
    return run->date_at_zero_ms + rb_monotonic_ns() / 1000000;
}

void rb_team_run(rb_team *team, rb_result *result, const rb_plan *plan, rb_keeper keeper)
{
    running run = {.team = team,
                   .keeper = keeper,
                   .job_of = rb_alloc(team->size, sizeof *run.job_of),
                   .date_at_zero_ms = rb_date_ms() - rb_monotonic_ns() / 1000000};
    rb_executor executor = {&run, run_batch, recorded, count_errors, folded, now_ms};
    team->result = result;
    team->running = true;
    bool finished = rb_campaign_run(result, plan, &executor);
    rb_progress_end(&run.line);
    result->ending = finished ? RB_FINISHED : RB_STOPPED;
    result->ended_ms = rb_date_ms();
    RB_SET(result->stop_reason, "%s", finished ? "" : team->stop.text);
    free(run.job_of);
}
