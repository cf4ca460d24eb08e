/* Turns a batch into the workers' orders, and their answers into its outcomes. */
#include "executor.h"

#include "rdmabench/judge.h"

/* The jobs of one step between two kinds of worker. */
typedef struct {
    uint32_t step, src_kind, dst_kind;
    uint32_t settings; /* in the order; RB_NONE where a device cannot run them */
    rb_error why;
} job_kind;

typedef struct {
    rb_running *run;
    const rb_batch *batch;
    rb_measure_order *order;
    job_kind *kinds;
    size_t kind_count;
    rb_cpus *lent; /* by machine */
} ordering;

static bool are_alike(const rb_coordinator *coordinator, uint32_t a, uint32_t b)
{
    const rb_cluster *cluster = &coordinator->result->cluster;
    /* Padding could only tell workers apart that are alike. */
    return !memcmp((const char *)&coordinator->caps[a], (const char *)&coordinator->caps[b],
                   sizeof(rb_caps)) &&
           rb_port_of(cluster, a)->info.software == rb_port_of(cluster, b)->info.software &&
           cluster->workers[a].placement.own_core == cluster->workers[b].placement.own_core;
}

void rb_sort_workers(rb_running *run)
{
    const rb_coordinator *coordinator = run->coordinator;
    RB_AUTO uint32_t *first = NULL; /* by kind */
    uint32_t count = 0;
    run->kind = rb_alloc(coordinator->worker_count, sizeof *run->kind);
    for (uint32_t worker = 0; worker < coordinator->worker_count; worker++) {
        uint32_t *kind = &run->kind[worker];
        while (*kind < count && !are_alike(coordinator, worker, first[*kind]))
            ++*kind;
        if (*kind == count)
            *RB_APPEND(first, count) = worker;
        run->lends_cores |= !coordinator->bindings[worker].own_core;
    }
}

static size_t bytes_of(uint32_t settings_count)
{
    return sizeof(rb_measure_order) + settings_count * sizeof(rb_pair_settings);
}

static bool resolve(const ordering *work, rb_job job, rb_pair_settings *settings, rb_error *why)
{
    const rb_coordinator *coordinator = work->run->coordinator;
    const rb_cluster *cluster = &coordinator->result->cluster;
    const rb_batch *batch = work->batch;
    if (rb_resolve_job(work->run->steps, job, settings, why) != RB_READY)
        return false;
    rb_set_pair_deadlines(
        settings, rb_timeouts_of(coordinator->rank.timeouts, cluster, job.pair, batch->together),
        rb_freeze_s(cluster, job.pair, batch->together), batch->impatient);
    settings->probe = batch->probe;
    if (batch->probe && !rb_port_of(cluster, job.pair.src)->info.software &&
        work->run->steps->options->qp_timeout == RB_NONE)
        settings->conn.qp_timeout = RB_PROBE_QP_TIMEOUT;
    /* A large fabric has many suspects, and a sparse pattern would give each a long time. */
    if (!batch->sweep && !batch->together && !batch->label_index &&
        cluster->driven_count > RB_MOST_LEISURELY_PORTS &&
        !(work->run->steps->options->duration_s > 0))
        settings->duration_s = fmin(settings->duration_s, RB_HURRIED_RETEST_S);
    settings->together = batch->together;
    settings->fanned &= batch->together;
    /* Such ends must talk while other ranks time or block, and flows that overlap cannot wait for
     * that. */
    settings->direct =
        batch->together && (settings->conn.transport != RB_RC || settings->conn.use_cm);
    settings->relayed =
        coordinator->rank.timeouts.levels > 1 && batch->count > 1 && !settings->direct;
    work->order->waits_to_connect |= settings->relayed && settings->conn.use_cm;
    work->order->waits_to_time |= settings->relayed && !batch->probe;
    settings->delay_s = batch->together ? settings->delay_s : 0;
    settings->conn.token = coordinator->token;
    settings->conn.reuses = batch->sweep;
    settings->conn.keep_key = rb_keeps_connection(settings) ? job.step + 1 : 0;
    settings->conn.qps = batch->label_index ? 1 : settings->conn.qps;
    return true;
}

static const job_kind *kind_of(ordering *work, rb_job job)
{
    uint32_t src = work->run->kind[job.pair.src], dst = work->run->kind[job.pair.dst];
    RB_EACH (const job_kind, kind, work->kinds, work->kind_count)
        if (kind->step == job.step && kind->src_kind == src && kind->dst_kind == dst)
            return kind;
    job_kind *kind = RB_APPEND(work->kinds, work->kind_count);
    uint32_t index = work->order->settings_count;
    *kind = (job_kind){job.step, src, dst, .settings = RB_NONE};
    work->order = rb_resize(work->order, bytes_of(index + 1), 1);
    if (resolve(work, job, &work->order->settings[index], &kind->why))
        kind->settings = work->order->settings_count++;
    return kind;
}

/*
 * Where workers outnumber cores, those that measure borrow one each. Left to the scheduler, two
 * that wake each other end up on one core, and read its time slice as their latency.
 */
static uint16_t lend_core(const ordering *work, uint32_t worker)
{
    const rb_coordinator *coordinator = work->run->coordinator;
    const rb_cluster *cluster = &coordinator->result->cluster;
    const rb_binding *binding = &coordinator->bindings[worker];
    const rb_inventory *rank = &coordinator->hellos[cluster->workers[worker].rank]->inventory;
    const rb_host *host = &cluster->hosts[cluster->workers[worker].host];
    if (binding->own_core || rank->keep_binding || host->machine_cores < 2 ||
        (work->batch->together && binding->workers_a_core > 1))
        return RB_NO_CPU;
    rb_cpus cores = rb_cpus_without(&rank->host.cores, &work->lent[host->machine]);
    cores = rb_cpus_both(&cores, &binding->cpus);
    uint32_t cpu = rb_cpus_last(&cores);
    rb_cpus_add(&work->lent[host->machine], cpu);
    return (uint16_t)RB_MIN(cpu, RB_NO_CPU);
}

/* How many jobs from this one on follow the rule of rb_own_assignment(), and are of its kind. */
static uint16_t measure_run(const ordering *work, uint32_t index)
{
    const rb_batch *batch = work->batch;
    const rb_job *first = &batch->jobs[index];
    const uint32_t *kind = work->run->kind, ranks = work->run->coordinator->rank_count;
    if (batch->together || batch->label_index || work->lent || index + 1 == batch->count ||
        RB_MAX(first->pair.src, first->pair.dst) >= ranks)
        return 1;
    uint32_t slope = first[1].pair.src > first->pair.src ? 1 : UINT32_MAX;
    uint32_t count = 1, most = RB_MIN(batch->count - index, UINT16_MAX);
    for (; count < most; count++) {
        rb_pair pair = first[count].pair;
        if (first[count].step != first->step || pair.src != first->pair.src + slope * count ||
            pair.dst != first->pair.dst - slope * count || RB_MAX(pair.src, pair.dst) >= ranks ||
            kind[pair.src] != kind[first->pair.src] || kind[pair.dst] != kind[first->pair.dst])
            break;
    }
    return (uint16_t)count;
}

/* For one end of `count` jobs. A run begins with its lowest worker. */
static rb_assignment assign(const ordering *work, const job_kind *kind, uint32_t index,
                            uint16_t count, bool lead)
{
    const rb_worker_record *workers = work->run->coordinator->workers;
    const uint32_t *labels = work->batch->label_index;
    const rb_job *jobs = work->batch->jobs;
    uint32_t last = index + count - 1;
    bool jobs_fall = count > 1 && (jobs[last].pair.src < jobs[index].pair.src) == lead;
    uint32_t job = jobs_fall ? last : index;
    rb_pair pair = jobs[job].pair;
    uint32_t own = lead ? pair.src : pair.dst, peer = lead ? pair.dst : pair.src;
    return (rb_assignment){{workers[own].address, .count = count},
                           workers[peer].address,
                           job,
                           (uint16_t)pair.src,
                           (uint16_t)pair.dst,
                           (uint16_t)kind->settings,
                           (uint16_t)(labels ? labels[pair.src] : 0),
                           work->lent ? lend_core(work, own) : RB_NO_CPU,
                           lead,
                           jobs_fall};
}

/* Returns how many it has written. A job that a device cannot run gets none. */
static size_t assign_all(ordering *work, rb_assignment *ends)
{
    const rb_batch *batch = work->batch;
    size_t count = 0;
    for (uint32_t i = 0; i < batch->count;) {
        const job_kind *kind = kind_of(work, batch->jobs[i]);
        if (kind->settings == RB_NONE) {
            rb_outcome_blank(&work->run->outcomes[i], batch->jobs[i].pair, RB_UNSUPPORTED);
            work->run->outcomes[i++].detail = kind->why;
            continue;
        }
        uint16_t jobs = measure_run(work, i);
        ends[count++] = assign(work, kind, i, jobs, true);
        ends[count++] = assign(work, kind, i, jobs, false);
        i += jobs;
    }
    return count;
}

/* Workers with several jobs all take them in the batch's order, so none waits for another in a
 * ring. */
static int by_worker(const void *left, const void *right)
{
    const rb_assignment *a = left, *b = right;
    uint64_t keys[] = {(uint64_t)a->run.address << 32 | a->job,
                       (uint64_t)b->run.address << 32 | b->job};
    return rb_by_value(&keys[0], &keys[1]);
}

static void give_orders(rb_running *run, const rb_batch *batch)
{
    rb_coordinator *coordinator = run->coordinator;
    RB_AUTO rb_assignment *ends = rb_resize(NULL, 2 * (size_t)batch->count, sizeof *ends);
    ordering work = {run, batch, .order = rb_alloc(1, bytes_of(0))};
    if (run->lends_cores)
        work.lent = rb_alloc(coordinator->result->cluster.host_count, sizeof *work.lent);
    work.order->seed = coordinator->token + (++run->serial << 40);
    size_t count = assign_all(&work, ends);
    if (batch->together)
        qsort(ends, count, sizeof *ends, by_worker);
    rb_send_orders(coordinator, RB_MEASURE,
                   (rb_scatter){work.order, ends, bytes_of(work.order->settings_count),
                                sizeof *ends, count, .in_runs = true});
    coordinator->barriers =
        (uint32_t)(work.order->waits_to_connect + work.order->waits_to_time + batch->together);
    free(work.order);
    free(work.kinds);
    free(work.lent);
}

static void take_outcomes(void *context, uint32_t worker, const rb_message *body)
{
    rb_running *run = context;
    const rb_outcome_head *head = body->data;
    while ((const char *)head < (const char *)body->data + body->bytes) {
        if (head->status == RB_RANK_LOST)
            run->stalled = worker;
        if (head->status == RB_INTERRUPTED)
            rb_stop_for_signal(run->coordinator);
        head = head->job == RB_NONE ? head + 1
                                    : rb_unpack_outcome(head, &run->coordinator->setups[worker],
                                                        &run->outcomes[head->job]);
    }
}

/* Both ends answered the coordinator, but not each other. */
static bool blame_stall(rb_running *run, const rb_batch *batch)
{
    rb_coordinator *coordinator = run->coordinator;
    rb_order_everyone(coordinator, RB_ROLL_CALL, NULL, 0); /* a rank between them may be lost */
    if (!rb_gather(coordinator, NULL, NULL))
        return false;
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

bool rb_run_batch(void *self, const rb_batch *batch, rb_outcome *outcomes)
{
    rb_running *run = self;
    run->outcomes = outcomes;
    run->stalled = RB_NONE;
    give_orders(run, batch);
    return rb_gather(run->coordinator, take_outcomes, run) &&
           (run->stalled == RB_NONE || blame_stall(run, batch));
}
