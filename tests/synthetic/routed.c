#include "routed.h"

enum {
    QPS = 4,
    PROBES = 192
};

typedef struct {
    const routed *clos;
    const rb_result *result;
    uint64_t random, elapsed_ms;
} simulation;

static uint32_t spine_of(const routed *clos, rb_pair pair, uint32_t udp_port)
{
    uint64_t state = clos->seed ^ (uint64_t)pair.src << 48 ^ (uint64_t)pair.dst << 32 ^ udp_port;
    return rb_random_below(&state, clos->spines);
}

/* The share of the rate that the first `links` of a path leave. */
static double kept_share(const routed *clos, rb_pair pair, uint32_t spine, uint32_t links)
{
    uint32_t from = pair.src / clos->hosts, to = pair.dst / clos->hosts;
    double kept = 1;
    for (size_t i = 0; from != to && i < RB_COUNT(clos->faults); i++) {
        if (clos->faults[i].spine != spine)
            continue;
        kept *= clos->faults[i].leaf == from && links > 0 ? 1 - clos->faults[i].up : 1;
        kept *= clos->faults[i].leaf == to && links > 1 ? 1 - clos->faults[i].down : 1;
    }
    return kept;
}

static uint32_t label_of(rb_pair pair, uint32_t index)
{
    uint64_t state = (uint64_t)pair.src << 40 | (uint64_t)pair.dst << 20 | index;
    return 1 + rb_random_below(&state, 0xfffff);
}

/* A stream goes at the pace of its slowest QP. */
static void read_cell(simulation *run, const rb_step *step, uint32_t first, uint32_t qps,
                      rb_cell *cell)
{
    const routed *clos = run->clos;
    rb_pair pair = {cell->src, cell->dst};
    double kept = pair.src + 1 == clos->slow_host || pair.dst + 1 == clos->slow_host ? 0.33 : 1,
           jitter = rb_random_below(&run->random, 1000) / 1e5;
    for (uint32_t i = first; i < first + qps; i++) {
        uint32_t label = clos->broadcom ? (uint32_t)rb_random(&run->random) : label_of(pair, i);
        kept = fmin(kept,
                    kept_share(clos, pair,
                               spine_of(clos, pair, 0xc000 | ((label & 0x3fff) ^ label >> 14)), 2));
    }
    cell->flow_label = label_of(pair, first);
    cell->status = kept > 0 ? RB_OK : RB_UNREACHABLE;
    if (cell->status != RB_OK)
        return;
    cell->samples = 10000;
    cell->off_cpu_pct = 0;
    if (step->kind == RB_BANDWIDTH)
        cell->worst_gbit_s = cell->gbit_s = (float)(196 * kept * (1 - jitter));
    else
        cell->min_us = cell->median_us = cell->mean_us = cell->p99_us = cell->max_us =
            (float)((pair.src / clos->hosts == pair.dst / clos->hosts ? 2 : 3.2) + jitter);
}

static bool run_batch(void *self, const rb_batch *batch, rb_outcome *outcomes)
{
    simulation *run = self;
    for (uint32_t i = 0; i < batch->count; i++) {
        const rb_step *step = &run->result->steps[batch->jobs[i].step];
        uint32_t qps = batch->label_index || step->kind != RB_BANDWIDTH ? 1 : QPS;
        outcomes[i].setup = (rb_setup){step->size, .mtu = 4096, .qps = qps, .tx_depth = 16};
        read_cell(run, step, batch->label_index ? batch->label_index[batch->jobs[i].pair.src] : 0,
                  qps, outcomes[i].cells);
        if (batch->count > 1 && rb_random_below(&run->random, 100) < run->clos->collided_pct)
            outcomes[i].cells->worst_gbit_s = outcomes[i].cells->gbit_s /= 2;
    }
    run->elapsed_ms += 30;
    return true;
}

static void answer(const routed *clos, rb_trace *trace)
{
    uint32_t from = trace->pair.src / clos->hosts, to = trace->pair.dst / clos->hosts,
             ttl = trace->probe.ttl;
    uint32_t spine = spine_of(clos, trace->pair, trace->probe.udp_port);
    /* Without a port of its own, each try of a probe takes another path. */
    for (uint32_t try = 1;
         !trace->probe.udp_port && try < 4 && kept_share(clos, trace->pair, spine, ttl - 1) <= 0;
         try++)
        spine = spine_of(clos, trace->pair, try);
    double kept = kept_share(clos, trace->pair, spine, ttl - 1);
    rb_ttl_answer *own = &trace->answer;
    own->probes = trace->probe.train_bytes ? PROBES : 1;
    own->arrived = kept > 0 && ttl > (from == to ? 1 : 3);
    if (own->arrived && trace->probe.udp_port)
        abort(); /* an adapter has got a probe on RoCE's port */
    if (own->arrived || kept <= 0 || clos->answered == NO_PROBES)
        return;
    own->answered = clos->answered == SINGLE_PROBES ? 1 : own->probes;
    own->train_ms = (float)(1 / kept);
    if (ttl == 1)
        RB_SET(own->router.text, "10.0.%u.1", from);
    else
        RB_SET(own->router.text, "10.1.%u.%u", spine, ttl == 2 ? 4 * from + 2 : 4 * to + 1);
}

static bool trace(void *self, rb_trace *traces, uint32_t count)
{
    simulation *run = self;
    RB_EACH (rb_trace, own, traces, count)
        answer(run->clos, own);
    return true;
}

static uint64_t now_ms(void *self)
{
    return ((simulation *)self)->elapsed_ms;
}

static void add_host(const routed *clos, rb_cluster *cluster)
{
    uint32_t index = cluster->host_count;
    rb_found_port found = {
        .port = {.device = "mlx5_0",
                 .number = 1,
                 .active = true,
                 .state = "active",
                 .mtu = 4096,
                 .fabric = RB_ROCE,
                 .guid = index + 1,
                 .lanes = 4,
                 .speed = "HDR",
                 .link_gbit_s = 200},
        .adapter = {.id = index + 1, .vendor_id = clos->broadcom ? 0x14e4 : 0x2c9}};
    rb_cluster_add_host(cluster, rb_label_of("node%u", index).text, index);
    cluster->hosts[index].machine_cores = 64;
    rb_cluster_add_port(cluster, index, 0, &found);
    rb_cluster_add_worker(cluster, index, index, index);
    cluster->workers[index].placement.own_core = true;
    RB_SET(cluster->workers[index].gid_kind, "RoCE v2 IPv4");
}

rb_result routed_measure(const routed *clos)
{
    rb_result result = {.version = "synthetic",
                        .command = rb_strdup("synthetic fabric: a model, not a measurement"),
                        .pattern = clos->pattern};
    while (result.cluster.host_count < clos->leaves * clos->hosts)
        add_host(clos, &result.cluster);
    *RB_APPEND(result.steps, result.step_count) =
        (rb_step){"write_lat", RB_LATENCY, .size = 8, .half_round_trip = true};
    *RB_APPEND(result.steps, result.step_count) =
        (rb_step){"write_bw", RB_BANDWIDTH, .size = 1 << 20};
    if (clos->limits)
        rb_result_set_input(&result, RB_LIMITS_INPUT, "limits", clos->limits);
    simulation run = {clos, &result, .random = clos->seed};
    rb_run_passes(&result, &clos->plan, &(rb_pass_options){.retest_budget_s = clos->budget_s},
                  &(rb_executor){.self = &run, .run = run_batch, .now_ms = now_ms, .trace = trace});
    result.ended_ms = now_ms(&run);
    result.ending = RB_FINISHED;
    return result;
}
