/*
 * Finds the ports that share a switch from the latencies. What an adapter and its cable add is the
 * same to every partner, so it cancels in the distance between two clusters: their mean latency to
 * each other less their mean latencies within.
 */
#include "context.h"

typedef struct {
    double sum;
    uint32_t count;
} mean;

typedef struct {
    uint32_t ports;
    float *us;         /* by port and port; NAN if unmeasured */
    float *best_us;    /* by port */
    float near_us;     /* the usual port's best latency */
    uint32_t *cluster; /* by port: dense, or RB_NONE */
    uint32_t clusters;
    mean *between; /* by cluster and cluster */
} clustering;

static void add(mean *to, double value)
{
    if (!isnan(value)) {
        to->sum += value;
        to->count++;
    }
}

static double value_of(mean of)
{
    return of.count ? of.sum / of.count : NAN;
}

static float *row(const clustering *work, uint32_t port)
{
    return work->us + (size_t)port * work->ports;
}

static mean between(const clustering *work, uint32_t a, uint32_t b)
{
    return work->between[(size_t)a * work->clusters + b];
}

static void read_latencies(clustering *work, const rb_context *context, const rb_step *step)
{
    const rb_result *result = context->result;
    for (size_t i = 0; i < (size_t)work->ports * work->ports; i++)
        work->us[i] = NAN;
    RB_EACH_CELL (cell, step, RB_MEMBER(min_us) | RB_MEMBER(median_us)) {
        if (cell->status != RB_OK || result->rounds[cell->round].phase != RB_SWEEP ||
            rb_on_one_host(context->cluster, cell->src, cell->dst))
            continue;
        uint32_t a = rb_port_index(context, cell->src), b = rb_port_index(context, cell->dst);
        row(work, a)[b] = row(work, b)[a] =
            fminf(row(work, a)[b], rb_compared_latency_us(context, cell));
    }
}

/* Gives a cluster to each port but the slow and the unmeasured. */
static void choose_ports(clustering *work)
{
    float *best = work->best_us;
    for (uint32_t a = 0; a < work->ports; a++) {
        best[a] = NAN;
        for (uint32_t b = 0; b < work->ports; b++)
            best[a] = fminf(best[a], row(work, a)[b]);
    }
    work->near_us = rb_known_quantile(best, work->ports, RB_NEAR_QUANTILE);
    for (uint32_t a = 0; a < work->ports; a++)
        work->cluster[a] = best[a] <= RB_SLOW_PORT_FACTOR * work->near_us + RB_SLOW_PORT_US
                               ? work->clusters++
                               : RB_NONE;
}

/*
 * By port, for the caller to free: the parents of sets of slow ports. Two late ports add both their
 * delays to their own pair, whereas two on a slow switch add its delay once.
 */
static uint32_t *find_slow_switches(const clustering *work)
{
    uint32_t *parent = rb_alloc(work->ports, sizeof *parent);
    RB_AUTO float *lag_us = rb_alloc(work->ports, sizeof *lag_us); /* with the ports that are not */
    for (uint32_t a = 0; a < work->ports; a++) {
        parent[a] = a;
        lag_us[a] = NAN;
        for (uint32_t b = 0; work->cluster[a] == RB_NONE && b < work->ports; b++)
            if (work->cluster[b] != RB_NONE)
                lag_us[a] = fminf(lag_us[a], row(work, a)[b] - work->near_us);
        for (uint32_t b = 0; !isnan(lag_us[a]) && b < a; b++)
            if (!isnan(lag_us[b]) &&
                row(work, a)[b] - work->near_us <
                    fmaxf(lag_us[a], lag_us[b]) + fminf(lag_us[a], lag_us[b]) / 2)
                parent[rb_root_of(parent, a)] = rb_root_of(parent, b);
    }
    return parent;
}

/* `group` is that of the port's set, from 1. A set without one gets a new one, while any is left.
 */
static void put_in_group(rb_context *context, uint32_t port, uint32_t *group)
{
    if (!*group && context->group_count < RB_MAX_GROUPS)
        *group = ++context->group_count;
    if (*group)
        context->group[port] = *group - 1;
}

static void group_slow_switches(rb_context *context, uint32_t *parent, uint32_t ports)
{
    RB_AUTO uint32_t *size = rb_alloc(2 * (size_t)ports, sizeof *size);
    uint32_t *group = size + ports; /* by set */
    for (uint32_t i = 0; i < ports; i++)
        size[rb_root_of(parent, i)]++;
    for (uint32_t i = 0; i < ports; i++)
        if (size[rb_root_of(parent, i)] > 1)
            put_in_group(context, i, &group[rb_root_of(parent, i)]);
}

/* Drops outliers, then subtracts from each latency the mean latencies of its two ports. */
static void centre(clustering *work)
{
    RB_AUTO float *level = rb_alloc(2 * (size_t)work->ports, sizeof *level);
    float *sorted = level + work->ports;
    for (uint32_t a = 0; a < work->ports; a++) {
        size_t count = 0;
        for (uint32_t b = 0; b < work->ports; b++)
            if (work->cluster[b] != RB_NONE && !isnan(row(work, a)[b]))
                sorted[count++] = row(work, a)[b];
        float most = rb_lower_quantile(sorted, count, RB_OUTLIER_QUANTILE) + work->near_us;
        mean all = {0};
        for (uint32_t b = 0; b < work->ports; b++) {
            if (work->cluster[b] != RB_NONE && row(work, a)[b] > most)
                row(work, a)[b] = row(work, b)[a] = NAN;
            add(&all, work->cluster[b] == RB_NONE ? NAN : row(work, a)[b]);
        }
        level[a] = (float)value_of(all);
    }
    for (uint32_t a = 0; a < work->ports; a++)
        for (uint32_t b = 0; b < work->ports; b++)
            row(work, a)[b] -= level[a] + level[b];
}

/* Joins each cluster to the one that it names, if any, and sums the latencies between them anew. */
static void join(clustering *work, const uint32_t *wanted)
{
    uint32_t old = work->clusters;
    RB_AUTO uint32_t *parent = rb_alloc(2 * (size_t)old, sizeof *parent);
    uint32_t *number = parent + old; /* from 1 */
    for (uint32_t i = 0; i < old; i++)
        parent[i] = i;
    for (uint32_t i = 0; i < old; i++)
        if (wanted[i] != RB_NONE)
            parent[rb_root_of(parent, i)] = rb_root_of(parent, wanted[i]);
    work->clusters = 0;
    for (uint32_t a = 0; a < work->ports; a++) {
        if (work->cluster[a] == RB_NONE)
            continue;
        uint32_t root = rb_root_of(parent, work->cluster[a]);
        if (!number[root])
            number[root] = ++work->clusters;
        work->cluster[a] = number[root] - 1;
    }
    free(work->between);
    work->between = rb_alloc((size_t)work->clusters * work->clusters, sizeof *work->between);
    for (uint32_t a = 0; a < work->ports; a++)
        for (uint32_t b = 0; work->cluster[a] != RB_NONE && b < work->ports; b++)
            if (work->cluster[b] != RB_NONE)
                add(&work->between[(size_t)work->cluster[a] * work->clusters + work->cluster[b]],
                    row(work, a)[b]);
}

static void join_nearest_ports(clustering *work, uint32_t *wanted)
{
    for (uint32_t a = 0; a < work->ports; a++) {
        if (work->cluster[a] == RB_NONE)
            continue;
        float least = INFINITY;
        wanted[work->cluster[a]] = RB_NONE;
        for (uint32_t b = 0; b < work->ports; b++) {
            if (work->cluster[b] != RB_NONE && row(work, a)[b] < least) {
                least = row(work, a)[b];
                wanted[work->cluster[a]] = work->cluster[b];
            }
        }
    }
    join(work, wanted);
}

/* The greatest distance within a switch, when `count` latencies, each counted twice, give it. */
static double tolerance(const clustering *work, uint32_t count)
{
    return RB_SWITCH_HOP_US + RB_GROUPING_NOISE * work->near_us * sqrt(2.0 / count);
}

static bool join_close_clusters(clustering *work, uint32_t *wanted)
{
    bool any = false;
    for (uint32_t a = 0; a < work->clusters; a++) {
        double least = INFINITY;
        wanted[a] = RB_NONE;
        for (uint32_t b = 0; b < work->clusters; b++) {
            mean in_a = between(work, a, a), in_b = between(work, b, b);
            double distance = value_of(between(work, a, b)) - (value_of(in_a) + value_of(in_b)) / 2;
            if (a != b && distance < least &&
                distance < tolerance(work, RB_MIN(in_a.count, in_b.count))) {
                least = distance;
                wanted[a] = b;
                any = true;
            }
        }
    }
    if (any)
        join(work, wanted);
    return any;
}

/* The cluster that a port is as near to as its members are, or RB_NONE. */
static uint32_t home_of(const clustering *work, uint32_t port, mean *to)
{
    for (uint32_t i = 0; i < work->clusters; i++)
        to[i] = (mean){0};
    for (uint32_t b = 0; b < work->ports; b++)
        if (work->cluster[b] != RB_NONE)
            add(&to[work->cluster[b]], row(work, port)[b]);
    uint32_t home = RB_NONE;
    double least = INFINITY;
    for (uint32_t i = 0; i < work->clusters; i++) {
        double distance = value_of(to[i]) - value_of(between(work, i, i));
        if (distance < least) {
            least = distance;
            home = i;
        }
    }
    return least < 2 * RB_SWITCH_HOP_US + RB_GROUPING_NOISE * work->best_us[port] ? home : RB_NONE;
}

static void set_groups(rb_context *context, const clustering *work)
{
    RB_AUTO mean *scratch = rb_alloc(work->clusters, sizeof *scratch);
    RB_AUTO uint32_t *number = rb_alloc(work->clusters, sizeof *number); /* from 1 */
    for (uint32_t i = 0; i < context->cluster->port_count; i++) {
        uint32_t home = i < work->ports ? home_of(work, i, scratch) : RB_NONE;
        if (home != RB_NONE && !number[home] && context->group_count < RB_MAX_GROUPS)
            number[home] = ++context->group_count;
        context->group[i] = home == RB_NONE ? RB_NONE : number[home] - 1;
    }
    context->inferred = true;
}

/* Ports that reach each other and not the rest of their network are on a switch that is cut off. */
static void group_the_cut_off(rb_context *context, const rb_step *step)
{
    const rb_cluster *cluster = context->cluster;
    if (!rb_has_failures(step))
        return;
    uint32_t ports = cluster->port_count;
    RB_AUTO uint32_t *part = rb_alloc(3 * (size_t)ports, sizeof *part);
    uint32_t *size = part + ports, *group = size + ports; /* by part; the group is from 1 */

    RB_AUTO bool *cut_off = rb_alloc(ports, sizeof *cut_off);
    for (uint32_t i = 0; i < ports; i++)
        part[i] = i;
    RB_EACH_CELL (cell, step, RB_NO_FIGURES)
        if (cell->status == RB_OK && !rb_on_one_host(cluster, cell->src, cell->dst))
            part[rb_root_of(part, rb_port_index(context, cell->src))] =
                rb_root_of(part, rb_port_index(context, cell->dst));
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        uint32_t a = rb_root_of(part, rb_port_index(context, cell->src)),
                 b = rb_root_of(part, rb_port_index(context, cell->dst));
        if (a != b && !rb_on_one_host(cluster, cell->src, cell->dst))
            cut_off[a] = cut_off[b] = true;
    }
    for (uint32_t i = 0; i < ports; i++) {
        size[rb_root_of(part, i)]++;
        if (context->group[i] != RB_NONE && !group[rb_root_of(part, i)])
            group[rb_root_of(part, i)] = context->group[i] + 1;
    }
    for (uint32_t i = 0; i < ports; i++) {
        uint32_t own = rb_root_of(part, i);
        if (cut_off[own] && size[own] > 1 && 2 * size[own] <= ports && context->group[i] == RB_NONE)
            put_in_group(context, i, &group[own]);
    }
}

const rb_step *rb_short_latency_step(const rb_result *result)
{
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        if (step->kind == RB_LATENCY && step->role == RB_PLAIN && !rb_step_collides(step))
            return step;
    return NULL;
}

/* A recheck's job may lack some of them. */
static void take_held_groups(rb_context *context)
{
    RB_AUTO uint32_t *number = rb_alloc(RB_MAX_GROUPS, sizeof *number); /* from 1 */
    const uint32_t *held = context->held.group;
    for (uint32_t i = 0; i < context->cluster->port_count; i++)
        if (held[i] != RB_NONE)
            number[held[i]] = 1;
    RB_EACH (uint32_t, own, number, RB_MAX_GROUPS)
        *own = *own ? ++context->group_count : 0;
    for (uint32_t i = 0; i < context->cluster->port_count; i++)
        context->group[i] = held[i] == RB_NONE ? RB_NONE : number[held[i]] - 1;
    context->inferred = true;
}

void rb_infer_groups(rb_context *context)
{
    if (context->held.group) {
        take_held_groups(context);
        return;
    }
    const rb_result *result = context->result;
    const rb_step *step = rb_short_latency_step(result);
    if (!step || context->software || !context->pattern->complete ||
        context->cluster->driven_count < RB_FEWEST_TO_GROUP ||
        context->cluster->driven_count > RB_MOST_TO_GROUP)
        return;
    clustering work = {.ports = context->cluster->driven_count};
    work.us = rb_alloc((size_t)work.ports * work.ports, sizeof *work.us);
    work.best_us = rb_alloc(work.ports, sizeof *work.best_us);
    work.cluster = rb_alloc(work.ports, sizeof *work.cluster);
    RB_AUTO uint32_t *wanted = rb_alloc(work.ports, sizeof *wanted);
    read_latencies(&work, context, step);
    choose_ports(&work);
    RB_AUTO uint32_t *slow = find_slow_switches(&work);
    centre(&work);
    join_nearest_ports(&work, wanted);
    while (join_close_clusters(&work, wanted))
        continue;
    set_groups(context, &work);
    group_slow_switches(context, slow, work.ports);
    group_the_cut_off(context, step);

    free(work.us);
    free(work.best_us);
    free(work.cluster);
    free(work.between);
}
