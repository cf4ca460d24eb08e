/*
 * Measures RoCE pairs on single flow labels, and traces each label's routers. A probe with a flow's
 * own ports must expire on the way, since an adapter would count it as a damaged packet.
 */
#include "dispatch.h"

#include "rdmabench/judge.h"

enum {
    ANY_DISTANCE = 64,
    MOST_SILENT_WAYS = 3 /* after which routers are asked no more */
};

/* What all labels of a pair have in common: the number of routers, and the first. */
typedef struct {
    rb_pair pair;
    uint32_t count;
    rb_router routers[RB_MOST_ROUTERS];
} way;

typedef struct {
    rb_dispatch *dispatch;
    uint64_t until_ms;
    bool going, untraceable;
    way *ways;
    uint32_t way_count, silent_ways;
    rb_lookup way_index;
} surveyor;

static uint64_t now_ms(const surveyor *work)
{
    return work->dispatch->executor->now_ms(work->dispatch->executor->self);
}

static bool goes_on(const surveyor *work)
{
    return work->going && now_ms(work) < work->until_ms;
}

static rb_trace trace_of(const surveyor *work, rb_pair pair, uint32_t ttl, uint32_t udp_port)
{
    const rb_cluster *cluster = work->dispatch->cluster;
    rb_trace trace = {pair, .probe = {.ttl = ttl, .udp_port = udp_port}};
    RB_SET(trace.probe.from, "%s", cluster->workers[pair.src].gid);
    RB_SET(trace.probe.to, "%s", cluster->workers[pair.dst].gid);
    trace.probe.traffic_class = rb_port_of(cluster, pair.src)->info.roce.traffic_class;
    return trace;
}

static void run_traces(surveyor *work, rb_trace *traces, uint32_t count)
{
    const rb_executor *executor = work->dispatch->executor;
    if (count && executor->trace && goes_on(work))
        work->going = executor->trace(executor->self, traces, count);
}

static rb_ttl_answer ask(surveyor *work, rb_pair pair, uint32_t ttl)
{
    rb_trace trace = trace_of(work, pair, ttl, 0);
    run_traces(work, &trace, 1);
    return trace.answer;
}

static rb_distance find_distance(void *self, rb_pair pair)
{
    surveyor *work = self;
    rb_ttl_answer answer = ask(work, pair, 2);
    if (answer.arrived || answer.answered)
        return answer.arrived ? RB_ONE_LEAF : RB_OTHER_LEAF;
    if (answer.probes && ask(work, pair, ANY_DISTANCE).arrived)
        return RB_BEHIND_SILENT_ROUTERS;
    work->untraceable = true;
    return RB_UNTRACEABLE;
}

/* It ends at the last router that answers before the host, or before a silence. */
static const way *find_way(surveyor *work, rb_pair pair)
{
    uint32_t *index = rb_lookup_slot(&work->way_index, "%u %u", pair.src, pair.dst);
    if (*index != RB_NONE)
        return &work->ways[*index];
    *index = work->way_count;
    way *found = RB_APPEND(work->ways, work->way_count);
    found->pair = pair;
    while (work->silent_ways < MOST_SILENT_WAYS && found->count < RB_MOST_ROUTERS) {
        rb_ttl_answer answer = ask(work, pair, found->count + 1);
        if (!answer.answered) {
            work->silent_ways = answer.arrived || found->count > 2 ? 0 : work->silent_ways + 1;
            break;
        }
        found->routers[found->count++] = answer.router;
    }
    return found;
}

/* Fills in the routers of readings whose senders all differ. */
static void trace_readings(surveyor *work, rb_path_reading *readings, uint32_t count)
{
    RB_AUTO way *ways = rb_alloc(count, sizeof *ways);
    RB_AUTO rb_trace *traces = rb_alloc(count, sizeof *traces);
    RB_AUTO rb_router **answers = rb_alloc(count, sizeof(rb_router *));
    for (uint32_t i = 0; i < count; i++)
        if (readings[i].udp_port)
            ways[i] = *find_way(work, (rb_pair){readings[i].src, readings[i].dst});
    for (uint32_t ttl = 2; ttl < RB_MOST_ROUTERS; ttl++) {
        uint32_t asked = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (ttl >= ways[i].count)
                continue;
            answers[asked] = &ways[i].routers[ttl - 1];
            traces[asked++] = trace_of(work, ways[i].pair, ttl, readings[i].udp_port);
        }
        run_traces(work, traces, asked);
        for (uint32_t i = 0; i < asked; i++)
            *answers[i] =
                traces[i].answer.answered ? traces[i].answer.router : (rb_router){RB_SILENT_ROUTER};
    }
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t hop = 0; ways[i].count > 2 && hop < ways[i].count; hop++) {
            size_t used = strlen(readings[i].routers);
            rb_format(readings[i].routers + used, sizeof readings[i].routers - used, "%s%s",
                      hop ? " " : "", ways[i].routers[hop].text);
        }
}

/* Routers ration their answers, so a label that is tried again keeps its first whole trace. */
static bool copy_trace(const rb_result *result, rb_path_reading *reading)
{
    for (size_t i = result->path_count - 1; reading->udp_port && i-- > 0;) {
        const rb_path_reading *old = &result->paths[i];
        if (old->src != reading->src || old->dst != reading->dst ||
            old->udp_port != reading->udp_port)
            continue;
        if (!*old->routers || strstr(old->routers, RB_SILENT_ROUTER))
            break;
        memcpy(reading->routers, old->routers, sizeof reading->routers);
        return true;
    }
    return false;
}

static bool record(surveyor *work)
{
    const rb_executor *executor = work->dispatch->executor;
    work->going = work->going && (!executor->recorded ||
                                  executor->recorded(executor->self, &work->dispatch->progress));
    return goes_on(work);
}

static void measure_batch(surveyor *work, const rb_batch *batch)
{
    rb_result *result = work->dispatch->result;
    size_t first = result->path_count;
    if (!(work->going = rb_dispatch_try(work->dispatch, batch)))
        return;
    for (uint32_t i = 0; i < batch->count; i++) {
        const rb_cell *cell = work->dispatch->outcomes[i].cells;
        const rb_port *port = rb_port_of(&result->cluster, cell->src);
        *RB_APPEND(result->paths, result->path_count) = (rb_path_reading){
            .step = batch->jobs[i].step,
            .src = cell->src,
            .dst = cell->dst,
            .label_index = batch->label_index[cell->src],
            .flow_label = cell->flow_label,
            .udp_port = rb_udp_source_port(&result->cluster, port, cell->flow_label),
            .concurrent_pairs = batch->count,
            .status = cell->status,
            .samples = cell->samples,
            .gbit_s = cell->status == RB_OK ? cell->gbit_s : 0,
            .time_ms = now_ms(work)};
    }
    if (batch->count > 1 || !copy_trace(result, result->paths + first))
        trace_readings(work, result->paths + first, batch->count);
    record(work);
}

static bool measure_labels(void *self, uint32_t step, const rb_pair *pairs, const uint32_t *labels,
                           uint32_t count)
{
    surveyor *work = self;
    RB_AUTO rb_job *jobs = rb_alloc(count, sizeof *jobs);
    RB_AUTO uint32_t *by_sender =
        rb_alloc(work->dispatch->cluster->worker_count, sizeof *by_sender);
    for (uint32_t i = 0; i < count; i++) {
        jobs[i] = (rb_job){step, pairs[i]};
        by_sender[pairs[i].src] = labels[i];
    }
    work->dispatch->progress.step = step;
    uint32_t done = 0;
    for (uint32_t taken; done < count && goes_on(work); done += taken) {
        taken = rb_batcher_next(&work->dispatch->batcher, jobs + done, count - done);
        measure_batch(work, &(rb_batch){jobs + done, taken, .label_index = by_sender});
    }
    return work->going && done == count;
}

static bool send_trains(void *self, const rb_path_reading *path, uint32_t ttl)
{
    surveyor *work = self;
    rb_result *result = work->dispatch->result;
    rb_trace trace = trace_of(work, (rb_pair){path->src, path->dst}, ttl, path->udp_port);
    trace.probe.train_bytes = RB_MIN(rb_port_of(&result->cluster, path->src)->info.mtu,
                                     rb_port_of(&result->cluster, path->dst)->info.mtu);
    run_traces(work, &trace, 1);
    if (trace.answer.probes)
        *RB_APPEND(result->trains, result->train_count) = (rb_train_reading){path->src,
                                                                             path->dst,
                                                                             path->udp_port,
                                                                             ttl,
                                                                             trace.answer.probes,
                                                                             trace.answer.answered,
                                                                             trace.answer.train_ms};
    return record(work) && 2 * trace.answer.answered > trace.answer.probes;
}

bool rb_survey_labels(rb_dispatch *dispatch, const rb_plan *plan, uint64_t until_ms)
{
    surveyor work = {dispatch, until_ms, .going = true};
    dispatch->progress.labels = true;
    bool owed =
        !rb_survey(dispatch->result, plan->surveyed, plan->surveyed_count, plan->rails_within,
                   &(rb_survey_calls){&work, find_distance, measure_labels, send_trains});
    if (owed != rb_owes_labels(dispatch->result))
        rb_result_add_note(dispatch->result, RB_NOTE_SURVEY, RB_NONE, now_ms(&work), "")->value =
            owed;
    if (work.untraceable && !dispatch->result->path_count)
        rb_result_note_once(
            dispatch->result,
            &(rb_note){RB_NOTE_NARROWED, RB_NONE, now_ms(&work),
                       .text = "no leaves are known or could be traced, so a bad link could hide "
                               "among equal paths; if there are spines, give --topology"});
    dispatch->progress.labels = false;
    free(work.ways);
    rb_lookup_free(&work.way_index);
    return work.going;
}
