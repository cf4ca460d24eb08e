/* Runs batches on the workers. */
#include "coordinator.h"
#include "progress.h"

#include "rdmabench/judge.h"

typedef struct {
    rb_coordinator *coordinator;
    const rb_steps *steps;
    rb_saver *saver;
    rb_progress_line line;
    rb_outcome *outcomes;
    rb_trace *traces;
    uint32_t *job_of; /* by worker: the job that it leads, or RB_NONE */
    uint64_t serial;
    uint32_t stalled; /* a worker whose peer fell silent, or RB_NONE */
    bool counted_before;
    rb_note *congestion; /* summed over the run, so that a soak does not grow by it */
    uint32_t congestion_count;
    rb_lookup congestion_index;
    uint64_t date_at_zero_ms; /* of the monotonic clock */
} running;

static void take_outcome(void *context, uint32_t worker, const rb_message *body)
{
    running *run = context;
    uint32_t job = run->job_of[worker], status = *(const uint32_t *)body->data;
    if (job != RB_NONE) {
        memcpy(&run->outcomes[job], body->data, body->bytes);
        status = run->outcomes[job].cells[0].status;
    }
    if (status == RB_RANK_LOST)
        run->stalled = worker;
    if (status == RB_INTERRUPTED)
        rb_stop_for_signal(run->coordinator);
}

/* False where a device cannot run the job, which is then its outcome. */
static bool resolve(running *run, const rb_batch *batch, uint32_t index, rb_pair_settings *settings)
{
    const rb_coordinator *coordinator = run->coordinator;
    rb_job job = batch->jobs[index];
    rb_error why;
    if (rb_resolve_job(run->steps, job, settings, &why) != RB_READY) {
        rb_outcome_blank(&run->outcomes[index], job.pair, RB_UNSUPPORTED);
        run->outcomes[index].detail = why;
        return false;
    }
    const rb_cluster *cluster = &coordinator->result->cluster;
    rb_set_pair_deadlines(
        settings, rb_timeouts_of(coordinator->rank.timeouts, cluster, job.pair, batch->together),
        rb_freeze_s(cluster, job.pair, batch->together), batch->impatient);
    settings->probe = batch->probe;
    if (batch->probe && !rb_port_of(cluster, job.pair.src)->info.software &&
        run->steps->options->qp_timeout == RB_NONE)
        settings->conn.qp_timeout = RB_PROBE_QP_TIMEOUT;
    settings->together = batch->together;
    settings->delay_s = batch->together ? settings->delay_s : 0;
    settings->seed = coordinator->token + ++run->serial * 0x100000001b3;
    settings->conn.token = coordinator->token;
    /* Either end may lead the retest of a bidirectional pair, which must keep its path. */
    bool swap = settings->bidirectional && job.pair.src > job.pair.dst;
    rb_pair ends = swap ? (rb_pair){job.pair.dst, job.pair.src} : job.pair;
    settings->conn.flow = ((uint64_t)ends.src << 21 | ends.dst) * RB_MAX_QPS;
    if (batch->label_index) {
        settings->conn.qps = 1;
        settings->conn.flow += batch->label_index[job.pair.src];
    }
    return true;
}

/*
 * Where workers outnumber cores, those that measure borrow one each. Left to the scheduler, two
 * that wake each other end up on one core, and read its time slice as their latency.
 */
static uint32_t lend_core(const rb_coordinator *coordinator, const rb_batch *batch, rb_cpus *lent,
                          uint32_t worker)
{
    const rb_cluster *cluster = &coordinator->result->cluster;
    const rb_binding *binding = &coordinator->workers[worker].binding;
    const rb_inventory *rank = &coordinator->hellos[cluster->workers[worker].rank]->inventory;
    const rb_host *host = &cluster->hosts[cluster->workers[worker].host];
    if (binding->own_core || rank->keep_binding || host->machine_cores < 2 ||
        (batch->together && binding->workers_a_core > 1))
        return RB_NONE;
    rb_cpus cores = rb_cpus_without(&rank->host.cores, &lent[host->machine]);
    cores = rb_cpus_both(&cores, &binding->cpus);
    uint32_t cpu = rb_cpus_last(&cores);
    rb_cpus_add(&lent[host->machine], cpu);
    return cpu;
}

/* An incast's target gets all its jobs in one order. */
static void give_orders(running *run, const rb_batch *batch)
{
    rb_coordinator *coordinator = run->coordinator;
    RB_AUTO rb_assignment *jobs = rb_alloc(batch->count, sizeof *jobs);
    rb_assignment following[RB_MAX_FAN_IN];
    bool one_target = rb_patterns[coordinator->result->pattern].one_target;
    RB_AUTO bool *open = rb_alloc(batch->count, sizeof *open);
    RB_AUTO rb_cpus *lent =
        rb_alloc(coordinator->result->cluster.host_count, sizeof *lent); /* by machine */
    for (uint32_t i = 0; i < batch->count; i++) {
        rb_pair pair = batch->jobs[i].pair;
        jobs[i] = (rb_assignment){coordinator->workers[pair.dst].address, true, pair,
                                  .cpu = lend_core(coordinator, batch, lent, pair.src)};
        open[i] = resolve(run, batch, i, &jobs[i].settings);
        run->job_of[pair.src] = i;
        run->job_of[pair.dst] = RB_NONE;
        if (open[i])
            rb_send_order(coordinator, pair.src, RB_MEASURE, &jobs[i], sizeof jobs[i]);
    }
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t target = batch->jobs[i].pair.dst, count = 0;
        for (uint32_t j = i; j < (one_target ? batch->count : i + 1); j++) {
            if (!open[j] || batch->jobs[j].pair.dst != target)
                continue;
            following[count++] =
                (rb_assignment){coordinator->workers[jobs[j].pair.src].address, false, jobs[j].pair,
                                lend_core(coordinator, batch, lent, target), jobs[j].settings};
            open[j] = false;
        }
        if (count)
            rb_send_order(coordinator, target, RB_MEASURE, following, count * sizeof *following);
    }
}

/* Both ends answered the coordinator, but not each other. */
static bool blame_stall(running *run, const rb_batch *batch)
{
    rb_coordinator *coordinator = run->coordinator;
    const rb_job *job = batch->jobs;
    while (job->pair.src != run->stalled && job->pair.dst != run->stalled)
        job++;
    const char *words = "MPI stalled between it and its peer; keep MPI off the fabric under test";
    rb_result_add_note(coordinator->result, RB_NOTE_RANK_LOST, job->pair.src, rb_date_ms(), words);
    rb_result_add_note(coordinator->result, RB_NOTE_RANK_LOST, job->pair.dst, rb_date_ms(), words);
    coordinator->broken = true;
    const rb_cluster *cluster = &coordinator->result->cluster;
    const rb_worker *src = &cluster->workers[job->pair.src],
                    *dst = &cluster->workers[job->pair.dst];
    return rb_fail(&coordinator->stop, "MPI stalled between rank %u on %s and rank %u on %s",
                   src->rank, cluster->hosts[src->host].name, dst->rank,
                   cluster->hosts[dst->host].name);
}

static bool run_batch(void *self, const rb_batch *batch, rb_outcome *outcomes)
{
    running *run = self;
    run->outcomes = outcomes;
    run->stalled = RB_NONE;
    give_orders(run, batch);
    run->coordinator->with_barrier = batch->together;
    bool answered = rb_gather(run->coordinator, take_outcome, run);
    run->coordinator->with_barrier = false;
    return answered && (run->stalled == RB_NONE || blame_stall(run, batch));
}

static void take_trace(void *context, uint32_t worker, const rb_message *body)
{
    running *run = context;
    memcpy(&run->traces[run->job_of[worker]].answer, body->data, sizeof(rb_ttl_answer));
}

static bool trace(void *self, rb_trace *traces, uint32_t count)
{
    running *run = self;
    run->traces = traces;
    for (uint32_t i = 0; i < count; i++) {
        run->job_of[traces[i].pair.src] = i;
        rb_send_order(run->coordinator, traces[i].pair.src, RB_TRACE, &traces[i].probe,
                      sizeof traces[i].probe);
    }
    return rb_gather(run->coordinator, take_trace, run);
}

static bool recorded(void *self, const rb_progress *progress)
{
    running *run = self;
    rb_worker_heartbeat(&run->coordinator->worker);
    rb_progress_show(&run->line, progress);
    return rb_saver_update(run->saver, &run->coordinator->stop);
}

static void note_counter(running *run, rb_note_kind kind, uint32_t worker,
                         const rb_counter *counter, rb_label words)
{
    rb_note *note =
        rb_result_add_note(run->coordinator->result, kind, worker, rb_date_ms(), words.text);
    note->value = counter->value;
    RB_SET(note->name, "%s", counter->name);
}

static void add_congestion(running *run, uint32_t worker, const rb_counter *counter)
{
    uint32_t *index = rb_lookup_slot(&run->congestion_index, "%u %s", worker, counter->name);
    if (*index == RB_NONE) {
        *index = run->congestion_count;
        rb_note *note = RB_APPEND(run->congestion, run->congestion_count);
        *note = (rb_note){.endpoint = worker};
        RB_SET(note->name, "%s", counter->name);
    }
    run->congestion[*index].value += counter->value;
}

static void note_congestion(running *run)
{
    RB_EACH (const rb_note, sum, run->congestion, run->congestion_count) {
        rb_counter counter = {.value = sum->value};
        RB_SET(counter.name, "%s", sum->name);
        note_counter(run, RB_NOTE_CONGESTION, sum->endpoint, &counter,
                     rb_label_of("%s rose by %" PRIu64, sum->name, sum->value));
    }
    free(run->congestion);
    rb_lookup_free(&run->congestion_index);
}

static void take_counters(void *context, uint32_t worker, const rb_message *body)
{
    running *run = context;
    if (!run)
        return;
    const rb_counter *counters = body->data;
    size_t count = body->bytes / sizeof *counters;
    if (!count && !run->counted_before)
        note_counter(run, RB_NOTE_NO_COUNTERS, worker, &(rb_counter){0},
                     (rb_label){"it has no error counters"});
    RB_EACH (const rb_counter, counter, counters, count) {
        if (rb_counter_kind_of(counter->name) == RB_COUNTS_CONGESTION) {
            if (counter->value)
                add_congestion(run, worker, counter);
            continue;
        }
        if (counter->value)
            note_counter(run, RB_NOTE_COUNTER, worker, counter,
                         rb_label_of("%s rose by %" PRIu64, counter->name, counter->value));
        if (counter->full && (counter->value || !run->counted_before))
            note_counter(run, RB_NOTE_COUNTER_FULL, worker, counter,
                         rb_label_of("%s is saturated", counter->name));
    }
}

static bool count_errors(void *self, bool keep)
{
    running *run = self;
    rb_coordinator *coordinator = run->coordinator;
    const rb_cluster *cluster = &coordinator->result->cluster;
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        if (!*port->info.open_error)
            rb_send_order(coordinator, port->worker, RB_COUNT, NULL, 0);
    bool counted = rb_gather(coordinator, take_counters, keep ? run : NULL);
    run->counted_before |= keep;
    return counted && rb_saver_update(run->saver, &run->coordinator->stop);
}

/* A date that cannot jump: setting the host's clock must not shorten a soak. */
static uint64_t now_ms(void *self)
{
    const running *run = self;
    return run->date_at_zero_ms + rb_monotonic_ns() / 1000000;
}

static running start_running(rb_coordinator *coordinator, const rb_steps *steps)
{
    coordinator->running = true;
    return (running){coordinator, steps,
                     .job_of = rb_alloc(coordinator->worker_count, sizeof(uint32_t)),
                     .date_at_zero_ms = rb_date_ms() - rb_monotonic_ns() / 1000000};
}

rb_probed rb_probe_fabric(rb_coordinator *coordinator, const rb_steps *steps, const rb_plan *plan)
{
    rb_result *result = coordinator->result;
    if ((rb_patterns[result->pattern].listed && !plan->matched_count) || plan->must_meet ||
        !rb_needs_probes(coordinator->seen))
        return RB_AS_PLANNED;
    running run = start_running(coordinator, steps);
    rb_reach reach;
    rb_probed probed = RB_AS_PLANNED;
    bool reached = rb_probe_reach(
        result, plan, &(rb_executor){&run, run_batch, NULL, count_errors, now_ms, NULL}, &reach);
    if (reached && rb_patterns[result->pattern].own_host) {
        probed = rb_sort_own_ports(coordinator->seen, &result->cluster, &reach) ? RB_PLAN_AGAIN
                                                                                : RB_RENUMBERED;
    } else if (reached) {
        probed = rb_find_networks(result, plan, &reach) ? RB_RENUMBERED : probed;
        probed =
            rb_revise_ports(coordinator->seen, &result->cluster, &reach) ? RB_PLAN_AGAIN : probed;
    }
    rb_reach_free(&reach);
    free(run.job_of);
    return probed;
}

void rb_measure(rb_coordinator *coordinator, const rb_steps *steps, const rb_plan *plan,
                const rb_pass_options *options, rb_saver *saver)
{
    rb_result *result = coordinator->result;
    running run = start_running(coordinator, steps);
    run.saver = saver;
    run.line = (rb_progress_line){result, steps->steps, .soak_s = options->soak_s};
    rb_executor executor = {&run, run_batch, recorded, count_errors, now_ms, trace};
    bool finished = !*coordinator->stop.text && rb_run_passes(result, plan, options, &executor);
    rb_progress_end(&run.line);
    note_congestion(&run);
    result->sweep_cells_at_end = result->sweep_cells;
    result->ending = finished ? RB_FINISHED : RB_STOPPED;
    result->ended_ms = rb_date_ms();
    RB_SET(result->stop_reason, "%s", finished ? "" : coordinator->stop.text);
    free(run.job_of);
}
