/* Splits a round where its pairs share adapters, or a machine has too few cores for them. */
#include "rdmabench/plan.h"

/* A PCIe link, or as the halves of a split adapter do, a cable. */
static bool share_a_link(const rb_cluster *cluster, const rb_port *a, const rb_port *b)
{
    return rb_share_adapter(cluster, a, b) || (a->host == b->host && a->info.physical_port &&
                                               a->info.physical_port == b->info.physical_port);
}

static bool share_a_gpu(const rb_port *a, const rb_port *b)
{
    return a->host == b->host && *a->info.gpu.pci && !strcmp(a->info.gpu.pci, b->info.gpu.pci);
}

static uint32_t *find_first_sharers(const rb_cluster *cluster, bool gpus)
{
    uint32_t *first = rb_alloc(cluster->worker_count, sizeof *first);
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++) {
        const rb_port *own = rb_port_of(cluster, worker);
        while (!share_a_link(cluster, rb_port_of(cluster, first[worker]), own) &&
               !(gpus && share_a_gpu(rb_port_of(cluster, first[worker]), own)))
            first[worker]++;
    }
    /* Two ports that are split over the same two PCIe links share something with all four. */
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++)
        first[worker] = first[first[worker]];
    return first;
}

void rb_batcher_open(rb_batcher *batcher, const rb_result *result, const rb_plan *plan)
{
    const rb_cluster *cluster = &result->cluster;
    uint32_t workers = cluster->worker_count;
    bool gpus = false;
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        gpus |= step->gpu;
    *batcher = (rb_batcher){
        .result = result,
        .limit = plan->concurrency ? plan->concurrency : workers,
        .workers_a_core = 1,
        .adapter = find_first_sharers(cluster, false),
        .adapter_or_gpu = gpus ? find_first_sharers(cluster, true) : NULL,
        .load = rb_alloc(cluster->host_count, sizeof *batcher->load),
        .busy = rb_alloc(workers, sizeof *batcher->busy),
    };
}

/* Ports of one adapter, or of one GPU, share its PCIe link, so they stream in turns. */
static bool *busy_flag(const rb_batcher *batcher, const rb_job *job, uint32_t worker)
{
    const rb_step *step = &batcher->result->steps[job->step];
    const uint32_t *first = step->gpu ? batcher->adapter_or_gpu : batcher->adapter;
    return &batcher->busy[step->kind == RB_BANDWIDTH ? first[worker] : worker];
}

static const rb_host *host_of(const rb_batcher *batcher, uint32_t worker)
{
    return &batcher->result->cluster.hosts[batcher->result->cluster.workers[worker].host];
}

static bool has_cores(const rb_batcher *batcher, const rb_host *end, uint32_t wanted)
{
    uint32_t load = batcher->load[end->machine];
    return !load || !end->machine_cores ||
           load + wanted <= end->machine_cores * batcher->workers_a_core;
}

static bool fits(const rb_batcher *batcher, const rb_job *job)
{
    const rb_host *src = host_of(batcher, job->pair.src), *dst = host_of(batcher, job->pair.dst);
    uint32_t wanted = src->machine == dst->machine ? 2 : 1;
    return !*busy_flag(batcher, job, job->pair.src) && !*busy_flag(batcher, job, job->pair.dst) &&
           has_cores(batcher, src, wanted) && has_cores(batcher, dst, wanted);
}

static void occupy(rb_batcher *batcher, const rb_job *job, bool busy)
{
    const uint32_t ends[] = {job->pair.src, job->pair.dst};
    for (size_t i = 0; i < RB_COUNT(ends); i++) {
        uint32_t *load = &batcher->load[host_of(batcher, ends[i])->machine];
        *load = busy ? *load + 1 : 0;
        *busy_flag(batcher, job, ends[i]) = busy;
    }
}

uint32_t rb_batcher_next(rb_batcher *batcher, rb_job *jobs, size_t count)
{
    uint32_t taken = 0;
    for (size_t i = 0; i < count && taken < batcher->limit; i++) {
        rb_job job = jobs[i];
        if (!fits(batcher, &job))
            continue;
        occupy(batcher, &job, true);
        jobs[i] = jobs[taken];
        jobs[taken++] = job;
    }
    for (uint32_t i = 0; i < taken; i++)
        occupy(batcher, &jobs[i], false);
    return taken;
}

void rb_batcher_close(rb_batcher *batcher)
{
    free(batcher->adapter);
    free(batcher->adapter_or_gpu);
    free(batcher->load);
    free(batcher->busy);
}

rb_workload rb_count_work(const rb_result *result, const rb_plan *plan, const uint32_t *island,
                          uint32_t step, rb_batcher *batcher)
{
    rb_workload work = {0};
    RB_AUTO rb_job *jobs = rb_alloc(result->cluster.worker_count, sizeof *jobs);
    rb_rounds rounds;
    rb_rounds_open(&rounds, result, plan, island, step);
    for (uint32_t round = 0; round < rounds.count; round++) {
        uint32_t count = rb_rounds_jobs(&rounds, round, jobs);
        work.jobs += count;
        for (uint32_t done = 0; batcher && done < count; work.batches++)
            done += rounds.together ? count : rb_batcher_next(batcher, jobs + done, count - done);
    }
    rb_rounds_close(&rounds);
    return work;
}
