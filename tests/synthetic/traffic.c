/* What the pairs of a made-up fabric read: routes, collisions, faults and noise. */
#include "model.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH_MS = 100,
    EMULATED_BATCH_MS = 300,
    TIMEOUT_MS = 1000,
    LONGEST_PATH = 6
};

#define START_MS UINT64_C(1700000000000)
#define FIBRE_US_A_METRE 0.005
#define SWITCH_US 0.13
#define RETRANSMISSION_US 33500 /* half a round trip that waited 67 ms */

typedef struct {
    const fabric *model;
    const rb_result *result;
    uint64_t random, elapsed_ms;
    uint32_t flows[]; /* by link: those that cross it now */
} simulation;

static uint32_t route(const fabric *model, uint32_t from, uint32_t to)
{
    return model->hashed_routes    ? (uint32_t)(fabric_hash(model, 'r', from, to) * (1 << 24))
           : model->rail_optimised ? to / fabric_rails(model)
                                   : to;
}

static bool crosses(const fault *what, bool leaves, bool enters)
{
    return (leaves && what->direction != RB_INBOUND) || (enters && what->direction != RB_OUTBOUND);
}

bool fault_touches(const fabric *model, const fault *what, uint32_t from, uint32_t to)
{
    uint32_t a = fabric_leaf_of(model, from), b = fabric_leaf_of(model, to);
    switch (what->place) {
    case AT_PORT:
        return crosses(what, from == what->a, to == what->a);
    case AT_HOST:
        return crosses(what, from / fabric_rails(model) == what->a,
                       to / fabric_rails(model) == what->a);
    case AT_PAIR:
        return crosses(what, from == what->a && to == what->b, from == what->b && to == what->a);
    case AT_SWITCH:
        return a == what->a || b == what->a;
    case AT_UPLINKS:
    case AT_CABLE:
        return a != b && crosses(what, a == what->a, b == what->a) &&
               (what->place == AT_UPLINKS || route(model, from, to) % model->uplinks == what->b);
    case AT_POD:
        a = fabric_pod_of(model, from);
        b = fabric_pod_of(model, to);
        return a != b && crosses(what, a == what->a, b == what->a);
    default:
        return true;
    }
}

typedef struct {
    uint32_t cable; /* unique in the fabric */
    uint32_t row;   /* cables of one row may be of one length */
    bool up;
} hop;

static uint32_t cable_count(const fabric *model)
{
    return model->ports + (2 * fabric_leaves(model) + model->pod_size) * model->uplinks;
}

/* The first two hops are the ports' own cables. */
static size_t find_path(const fabric *model, uint32_t from, uint32_t to, hop *path)
{
    uint32_t leaves = fabric_leaves(model), way = route(model, from, to), count = 0;
    bool other_leaf = fabric_leaf_of(model, from) != fabric_leaf_of(model, to);
    bool other_pod = fabric_pod_of(model, from) != fabric_pod_of(model, to);
    for (int tier = 0; tier <= other_leaf + other_pod; tier++) {
        for (int up = 1; up >= 0; up--) {
            uint32_t port = up ? from : to, leaf = fabric_leaf_of(model, port);
            uint32_t pod = fabric_pod_of(model, port), first = model->ports;
            if (tier == 0)
                path[count] = (hop){port, port, up};
            else if (tier == 1)
                path[count] =
                    (hop){first + leaf * model->uplinks + way % model->uplinks, first + leaf, up};
            else
                path[count] = (hop){first + (leaves + pod * model->pod_size) * model->uplinks +
                                        way % (model->uplinks * model->pod_size),
                                    first + leaves + pod, up};
            count++;
        }
    }
    return count;
}

static double one_way_us(const fabric *model, uint32_t from, uint32_t to)
{
    hop path[LONGEST_PATH];
    size_t hops = find_path(model, from, to, path);
    double us = SWITCH_US * (double)(hops - 1);
    for (size_t i = 0; i < hops; i++) {
        uint32_t key = model->cables == CABLES_BY_ROW ? path[i].row : path[i].cable;
        double longest = model->real_spread && i < 2 ? 20 : model->cables == SHORT_CABLES ? 3 : 100;
        us += FIBRE_US_A_METRE * (1 + (longest - 1) * fabric_hash(model, 'c', key, 0));
    }
    return us + (fabric_has_new_adapter(model, from) ? 0.45 : 0.65) +
           (fabric_has_new_adapter(model, to) ? 0.45 : 0.65);
}

static uint32_t *flows_on(simulation *run, hop link)
{
    return &run->flows[2 * (size_t)link.cable + link.up];
}

static void count_flow(simulation *run, uint32_t from, uint32_t to, bool starts)
{
    hop path[LONGEST_PATH];
    for (size_t i = find_path(run->model, from, to, path); i-- > 0;)
        *flows_on(run, path[i]) = starts ? *flows_on(run, path[i]) + 1 : 0;
}

static double share_gbit_s(simulation *run, uint32_t from, uint32_t to)
{
    hop path[LONGEST_PATH];
    double rate = INFINITY;
    for (size_t i = find_path(run->model, from, to, path); i-- > 0;) {
        bool old = i < 2 && !fabric_has_new_adapter(run->model, path[i].cable);
        rate = fmin(rate, (old ? 97.0 : 193.0) / *flows_on(run, path[i]));
    }
    return rate;
}

static double uniform(simulation *run)
{
    return (rb_random_below(&run->random, 1 << 30) + 0.5) / (1 << 30);
}

static double normal(simulation *run)
{
    double radius = sqrt(-2 * log(uniform(run)));
    return radius * cos(2 * M_PI * uniform(run));
}

/*
 * How single readings of a real fabric stray from their ports' levels, by quantile. The figures are
 * those of the noisier of StackHPC's two 56-host matrices (stackhpc/hpc-tests, Apache-2.0). In
 * those and in a third, ports differ by up to 0.1 us, and an eighth of them are up to 1.4% slower.
 */
static const struct {
    double quantile, rate_pct, latency_us;
} strays[] = {{0, -6.6, -0.14},    {0.001, -0.95, -0.11}, {0.01, -0.64, -0.07},
              {0.1, -0.19, -0.02}, {0.25, -0.05, -0.01},  {0.5, 0, 0},
              {0.75, 0.04, 0.01},  {0.9, 0.08, 0.05},     {0.99, 0.34, 0.08},
              {0.999, 0.7, 0.1},   {1, 0.76, 0.16}};

static double stray(simulation *run, bool rate)
{
    double quantile = uniform(run);
    size_t i = 1;
    while (strays[i].quantile < quantile)
        i++;
    double part =
        (quantile - strays[i - 1].quantile) / (strays[i].quantile - strays[i - 1].quantile);
    return rate ? (strays[i - 1].rate_pct * (1 - part) + strays[i].rate_pct * part) / 100
                : strays[i - 1].latency_us * (1 - part) + strays[i].latency_us * part;
}

static double own_lag(const fabric *model, uint32_t port)
{
    return fabric_hash(model, 'l', port, 0) < 0.125 ? 0.014 * fabric_hash(model, 'l', port, 1) : 0;
}

static double noisy(simulation *run, double value)
{
    return value * fmax(0.05, 1 + run->model->noise * normal(run));
}

/* What the faults on a pair's paths add up to. */
typedef struct {
    double rate_share, delay_us;
    bool effects[EFFECTS];
} damage;

static damage damage_of(const simulation *run, uint32_t from, uint32_t to)
{
    const fabric *model = run->model;
    damage sum = {.rate_share = 1};
    sum.effects[BLACK_HOLE] = model->rails_apart && from % model->rails != to % model->rails;
    for (uint32_t i = 0; i < model->fault_count + (model->port_faults ? 2 : 0); i++) {
        const fault *what = i < model->fault_count
                                ? &model->faults[i]
                                : &model->port_faults[i == model->fault_count ? from : to];
        if ((i >= model->fault_count && !(what->amount > 0)) || run->elapsed_ms < what->from_ms ||
            (what->until_ms && run->elapsed_ms >= what->until_ms))
            continue;
        bool out = fault_touches(model, what, from, to),
             back = fault_touches(model, what, to, from);
        sum.effects[what->effect] |= out || back;
        if (what->effect == DELAYED && (out || back))
            sum.delay_us += what->amount;
        if ((what->effect == SLOW || what->effect == LOSSY) && out)
            sum.rate_share *= 1 - what->amount;
    }
    return sum;
}

static void read_latency(simulation *run, const damage *harm, rb_cell *cell)
{
    const fabric *model = run->model;
    double least, median, tail;
    if (model->emulated) {
        bool busy = uniform(run) < 0.05;
        least = 90 * exp(0.25 * normal(run)) * (busy ? 1 + 9 * uniform(run) : 1) + harm->delay_us;
        median = least + (busy ? 4000 : 20 + 250 * uniform(run));
        tail = median + 2000 * exp(1.2 * normal(run));
        cell->samples = 20 + rb_random_below(&run->random, 480);
    } else {
        double path =
            (one_way_us(model, cell->src, cell->dst) + one_way_us(model, cell->dst, cell->src)) / 2;
        median = model->real_spread ? path + harm->delay_us + stray(run, false)
                                    : noisy(run, path + harm->delay_us);
        least = 0.93 * median;
        tail = median + (uniform(run) < 1e-4 ? 30 : 0.2) * exp(0.3 * normal(run));
        cell->samples = 10000;
    }
    tail += harm->effects[LOSSY] ? RETRANSMISSION_US : 0;
    cell->min_us = (float)least;
    cell->median_us = (float)median;
    cell->mean_us = (float)(median + (tail - median) / 50);
    cell->p99_us = cell->samples >= 100 ? (float)tail : NAN;
    cell->p999_us = cell->samples >= 1000 ? (float)(tail * 1.1) : NAN;
    cell->max_us = (float)(tail * 1.2);
    cell->stdev_us = (float)((tail - median) / 3);
}

static void read_bandwidth(simulation *run, const damage *harm, bool from_dst, rb_cell *cell)
{
    double rate;
    if (run->model->emulated) {
        rate = 0.28 * exp(0.35 * normal(run)) * (uniform(run) < 0.05 ? 0.15 : 1);
        if (harm->rate_share < 1)
            rate = fmin(rate, 0.28 * harm->rate_share);
        if (harm->delay_us > 0)
            rate = fmin(rate, 0.03 + 0.12 * fabric_hash(run->model, 'd', 0, 0));
    } else {
        double share = from_dst ? share_gbit_s(run, cell->dst, cell->src)
                                : share_gbit_s(run, cell->src, cell->dst);
        rate = share * harm->rate_share;
        double lag = fmax(own_lag(run->model, cell->src), own_lag(run->model, cell->dst));
        rate = run->model->real_spread ? rate * (1 - lag + stray(run, true)) : noisy(run, rate);
    }
    cell->samples = 1000;
    cell->gbit_s = (float)rate;
    cell->worst_gbit_s = (float)(rate * (harm->effects[STALLS] ? 0.01 : 0.9));
}

static bool is_busy(const fabric *model, uint32_t port)
{
    return port < 32 && model->busy_ports >> port & 1;
}

static void read_cell(simulation *run, const rb_step *step, rb_outcome *outcome, rb_cell *cell)
{
    damage harm = step->from_dst ? damage_of(run, cell->dst, cell->src)
                                 : damage_of(run, cell->src, cell->dst);
    cell->status = RB_OK;
    cell->off_cpu_pct = run->model->emulated ? (float)(90 * uniform(run)) : 0;
    if (harm.effects[BLACK_HOLE]) {
        cell->status = RB_UNREACHABLE;
        rb_fail(&outcome->detail, "the other end never answered");
    } else if (step->kind == RB_CHECK && harm.effects[CORRUPT]) {
        cell->status = RB_CORRUPT;
        rb_fail(&outcome->detail, "byte 17 differs");
    } else if (step->kind == RB_CHECK) {
        cell->samples = 16;
    } else if (step->kind == RB_LATENCY) {
        read_latency(run, &harm, cell);
    } else {
        read_bandwidth(run, &harm, step->from_dst, cell);
        if (is_busy(run->model, cell->src) || is_busy(run->model, cell->dst)) {
            cell->off_cpu_pct = 50;
            cell->gbit_s *= harm.rate_share < 0.5 ? 1 : 0.7F;
        }
    }
}

static void count_flows(simulation *run, const rb_batch *batch, bool starts)
{
    RB_EACH (const rb_job, job, batch->jobs, batch->count) {
        const rb_step *step = &run->result->steps[job->step];
        if (step->kind == RB_BANDWIDTH && (!step->from_dst || step->bidirectional))
            count_flow(run, job->pair.src, job->pair.dst, starts);
        if (step->kind == RB_BANDWIDTH && (step->from_dst || step->bidirectional))
            count_flow(run, job->pair.dst, job->pair.src, starts);
    }
}

static bool run_batch(void *self, const rb_batch *batch, rb_outcome *outcomes)
{
    simulation *run = self;
    uint64_t took_ms = run->model->emulated ? EMULATED_BATCH_MS : BATCH_MS;
    count_flows(run, batch, true);
    for (uint32_t i = 0; i < batch->count; i++) {
        const rb_step *step = &run->result->steps[batch->jobs[i].step];
        rb_setup *setup = &outcomes[i].setup;
        setup->size = step->size;
        setup->mtu = RB_MIN(rb_port_of(&run->result->cluster, batch->jobs[i].pair.src)->info.mtu,
                            rb_port_of(&run->result->cluster, batch->jobs[i].pair.dst)->info.mtu);
        setup->qps = step->kind == RB_BANDWIDTH ? 4 : 1;
        setup->tx_depth = step->kind == RB_BANDWIDTH ? 16 : 1;
        for (int way = 0; way <= step->bidirectional; way++)
            read_cell(run, step, &outcomes[i], &outcomes[i].cells[way]);
        if (rb_status_is_silence(outcomes[i].cells[0].status))
            took_ms = TIMEOUT_MS;
    }
    count_flows(run, batch, false);
    run->elapsed_ms += took_ms;
    return true;
}

static uint64_t now_ms(void *self)
{
    const simulation *run = self;
    return START_MS + run->model->day * (uint64_t)86400000 + run->elapsed_ms;
}

rb_executor fabric_executor(const fabric *model, const rb_result *result)
{
    simulation *run =
        rb_alloc(1, sizeof *run + 2 * (size_t)cable_count(model) * sizeof *run->flows);
    *run = (simulation){model, result, .random = ~model->seed};
    return (rb_executor){.self = run, .run = run_batch, .now_ms = now_ms};
}

void fabric_run(const fabric *model, rb_result *result)
{
    rb_executor executor = fabric_executor(model, result);
    result->started_ms = now_ms(executor.self);
    if (fabric_rails(model) > 1 && !rb_patterns[result->pattern].listed) {
        rb_reach reach;
        rb_probe_reach(result, &model->plan, &executor, &reach);
        rb_find_networks(result, &model->plan, &reach);
        rb_reach_free(&reach);
    }
    rb_run_passes(result, &model->plan, &model->passes, &executor);
    result->ended_ms = now_ms(executor.self);
    result->ending = RB_FINISHED;
    free(executor.self);
}
