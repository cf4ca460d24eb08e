#include "batcher.h"

#include <stdlib.h>

static bool same_adapter(const rb_endpoint *a, const rb_endpoint *b)
{
    return a->speaker == b->speaker ||
           (a->host_index == b->host_index && a->adapter.id && a->adapter.id == b->adapter.id);
}

void rb_batcher_open(rb_batcher *batcher, const rb_result *result, const rb_plan *plan)
{
    uint32_t ranks = result->rank_count;
    *batcher = (rb_batcher){
        .result = result,
        .limit = plan->concurrency ? plan->concurrency : ranks,
        .adapter = rb_alloc(ranks, sizeof *batcher->adapter),
        .load = rb_alloc(result->endpoint_count, sizeof *batcher->load),
        .busy = rb_alloc(ranks, sizeof *batcher->busy),
    };
    for (uint32_t rank = 0; rank < ranks; rank++)
        while (!same_adapter(&result->endpoints[batcher->adapter[rank]], &result->endpoints[rank]))
            batcher->adapter[rank]++;
}

/* Ports of one adapter share its PCIe link, so they stream in turns. */
static bool *busy_flag(const rb_batcher *batcher, const rb_job *job, uint32_t rank)
{
    bool streams = batcher->result->steps[job->step].kind == RB_BANDWIDTH;
    return &batcher->busy[streams ? batcher->adapter[rank] : rank];
}

static bool has_cores(const rb_batcher *batcher, const rb_endpoint *end, uint32_t wanted)
{
    uint32_t load = batcher->load[end->machine];
    return !load || !end->machine_cores || load + wanted <= end->machine_cores;
}

static bool fits(const rb_batcher *batcher, const rb_job *job)
{
    const rb_endpoint *src = &batcher->result->endpoints[job->pair.src];
    const rb_endpoint *dst = &batcher->result->endpoints[job->pair.dst];
    uint32_t wanted = src->machine == dst->machine ? 2 : 1;
    return !*busy_flag(batcher, job, job->pair.src) && !*busy_flag(batcher, job, job->pair.dst) &&
           has_cores(batcher, src, wanted) && has_cores(batcher, dst, wanted);
}

static void occupy(rb_batcher *batcher, const rb_job *job, bool busy)
{
    const uint32_t ends[] = {job->pair.src, job->pair.dst};
    for (size_t i = 0; i < RB_COUNT(ends); i++) {
        uint32_t *load = &batcher->load[batcher->result->endpoints[ends[i]].machine];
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
    free(batcher->load);
    free(batcher->busy);
}
