/* Splits a round where its pairs share adapters, or a machine has too few cores for them. */
#include "rdmabench/plan.h"

enum {
    MOST_COUNTED_ROUNDS = 256
};

static bool share_a_gpu(const rb_port *a, const rb_port *b)
{
    return a->host == b->host && *a->info.gpu.pci && !strcmp(a->info.gpu.pci, b->info.gpu.pci);
}

static uint32_t *find_first_sharers(const rb_cluster *cluster, bool gpus)
{
    uint32_t *first = rb_alloc(cluster->worker_count, sizeof *first);
    rb_host_ports lists = rb_host_ports_open(cluster);
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++) {
        const rb_port *own = rb_port_of(cluster, worker);
        first[worker] = own->worker;
        for (uint32_t i = lists.first[own->host]; i < lists.first[own->host + 1]; i++) {
            const rb_port *other = &cluster->ports[lists.ports[i]];
            if (rb_share_a_link(cluster, other, own) || (gpus && share_a_gpu(other, own)))
                first[worker] = RB_MIN(first[worker], other->worker);
        }
    }
    rb_host_ports_close(&lists);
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
        .machine = rb_alloc(workers, sizeof *batcher->machine),
        .cores = rb_alloc(cluster->host_count, sizeof *batcher->cores),
    };
    RB_AUTO uint32_t *crowd = rb_alloc(cluster->host_count, sizeof *crowd); /* by machine */
    RB_EACH (const rb_worker, worker, cluster->workers, workers)
        crowd[cluster->hosts[worker->host].machine]++;
    for (uint32_t i = 0; i < workers; i++) {
        const rb_host *host = &cluster->hosts[cluster->workers[i].host];
        batcher->cores[host->machine] = host->machine_cores;
        batcher->machine[i] = host->machine_cores && crowd[host->machine] > host->machine_cores
                                  ? host->machine
                                  : RB_NONE;
    }
}

/* Ports of one adapter, or of one GPU, share its PCIe link, so they stream in turns. */
RB_INLINE bool *busy_flag(const rb_batcher *batcher, const rb_job *job, uint32_t worker)
{
    const rb_step *step = &batcher->result->steps[job->step];
    const uint32_t *first = step->gpu ? batcher->adapter_or_gpu : batcher->adapter;
    return &batcher->busy[step->kind == RB_BANDWIDTH ? first[worker] : worker];
}

RB_INLINE bool has_cores(const rb_batcher *batcher, uint32_t machine, uint32_t wanted)
{
    return machine == RB_NONE || !batcher->load[machine] ||
           batcher->load[machine] + wanted <= batcher->cores[machine] * batcher->workers_a_core;
}

RB_INLINE bool fits(const rb_batcher *batcher, const rb_job *job)
{
    uint32_t src = batcher->machine[job->pair.src], dst = batcher->machine[job->pair.dst];
    uint32_t wanted = src == dst ? 2 : 1;
    return !*busy_flag(batcher, job, job->pair.src) && !*busy_flag(batcher, job, job->pair.dst) &&
           has_cores(batcher, src, wanted) && has_cores(batcher, dst, wanted);
}

RB_INLINE void occupy(rb_batcher *batcher, const rb_job *job, uint32_t worker, bool busy)
{
    uint32_t machine = batcher->machine[worker];
    if (machine != RB_NONE)
        batcher->load[machine] = busy ? batcher->load[machine] + 1 : 0;
    *busy_flag(batcher, job, worker) = busy;
}

uint32_t rb_batcher_next(rb_batcher *batcher, rb_job *jobs, size_t count)
{
    uint32_t taken = 0;
    for (size_t i = 0; i < count && taken < batcher->limit; i++) {
        rb_job job = jobs[i];
        if (!fits(batcher, &job))
            continue;
        occupy(batcher, &job, job.pair.src, true);
        occupy(batcher, &job, job.pair.dst, true);
        jobs[i] = jobs[taken];
        jobs[taken++] = job;
    }
    for (uint32_t i = 0; i < taken; i++) {
        occupy(batcher, &jobs[i], jobs[i].pair.src, false);
        occupy(batcher, &jobs[i], jobs[i].pair.dst, false);
    }
    return taken;
}

void rb_batcher_close(rb_batcher *batcher)
{
    free(batcher->adapter);
    free(batcher->adapter_or_gpu);
    free(batcher->load);
    free(batcher->busy);
    free(batcher->machine);
    free(batcher->cores);
}

/* All pairs of a large fabric are too many to go through, and their rounds are much alike. */
rb_workload rb_count_work(const rb_result *result, const rb_plan *plan, const uint32_t *island,
                          uint32_t step, rb_batcher *batcher)
{
    rb_workload work = {0};
    RB_AUTO rb_job *jobs = rb_alloc(rb_most_jobs(result, plan), sizeof *jobs);
    rb_rounds rounds;
    rb_rounds_open(&rounds, result, plan, island, step);
    uint32_t stride = result->pattern == RB_ALL_PAIRS && !rounds.ends
                          ? rounds.count / MOST_COUNTED_ROUNDS + 1
                          : 1;
    for (uint32_t round = 0; round < rounds.count; round += stride) {
        uint32_t count = rb_rounds_jobs(&rounds, round, jobs);
        work.jobs += count;
        for (uint32_t done = 0; batcher && done < count;) {
            done += rounds.together ? count : rb_batcher_next(batcher, jobs + done, count - done);
            work.batches += RB_MIN(stride, rounds.count - round);
        }
    }
    work.jobs = stride > 1 ? 0 : work.jobs;
    RB_EACH (const rb_island, own, rounds.islands, stride > 1 ? rounds.island_count : 0)
        work.jobs += (uint64_t)own->count * (own->count - 1) / 2 << rounds.each_way;
    rb_rounds_close(&rounds);
    return work;
}
