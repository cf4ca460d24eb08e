/* The spread of a figure over a step's pairs: all of them, a rail's, or a port's. */
#include "summary.h"

/* The readings of a group of cells, as they are collected; start from {0}. */
typedef struct {
    float *values;
    size_t count, failed;
} sample;

static void add_cell(sample *group, const rb_step *step, const rb_cell *cell,
                     rb_cell_reading *reading)
{
    double value = reading(step, cell);
    group->failed += rb_status_is_fault(cell->status);
    if (!isnan(value))
        *RB_APPEND(group->values, group->count) = (float)value;
}

/* By nearest rank. */
static double quantile(const sample *group, double share)
{
    size_t rank = (size_t)fmax(ceil(share * (double)group->count) - 1, 0);
    return group->count ? rb_select(group->values, group->count, rank) : NAN;
}

/* Frees the readings. */
static rb_spread take_spread(sample *group)
{
    rb_spread spread = {.count = group->count, .failed = group->failed};
    spread.min = quantile(group, 0);
    spread.p5 = quantile(group, 0.05);
    spread.median = quantile(group, 0.5);
    spread.p95 = quantile(group, 0.95);
    spread.max = quantile(group, 1);
    free(group->values);
    return spread;
}

rb_spread rb_whole_spread(const rb_summary *summary, rb_cell_reading *reading)
{
    sample all = {0};
    for (size_t i = 0; i < summary->shown_count; i++)
        add_cell(&all, summary->step, rb_shown_cell(summary, i), reading);
    return take_spread(&all);
}

rb_rail_spread *rb_rail_spreads(const rb_summary *summary, rb_cell_reading *reading, size_t *count)
{
    const rb_cluster *cluster = &summary->result->cluster;
    uint32_t between = 0; /* the group after the last rail's */
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        between = RB_MAX(between, port->rail + 1);
    RB_AUTO sample *groups = rb_alloc(between + 1, sizeof *groups);
    for (size_t i = 0; i < summary->shown_count; i++) {
        const rb_cell *cell = rb_shown_cell(summary, i);
        uint32_t rail = rb_port_of(cluster, cell->src)->rail;
        bool within = rail == rb_port_of(cluster, cell->dst)->rail;
        add_cell(&groups[within ? rail : between], summary->step, cell, reading);
    }
    rb_rail_spread *rails = NULL;
    *count = 0;
    for (uint32_t i = 0; i <= between; i++)
        if (groups[i].count || groups[i].failed)
            *RB_APPEND(rails, *count) =
                (rb_rail_spread){i < between ? i : RB_NONE, take_spread(&groups[i])};
    return rails;
}

rb_port_spread *rb_port_spreads(const rb_summary *summary, rb_cell_reading *reading)
{
    const rb_cluster *cluster = &summary->result->cluster;
    const rb_step *step = summary->step;
    RB_AUTO sample *sent = rb_alloc(cluster->port_count, sizeof *sent);
    RB_AUTO sample *received = rb_alloc(cluster->port_count, sizeof *received);
    for (size_t i = 0; i < summary->shown_count; i++) {
        const rb_cell *cell = rb_shown_cell(summary, i);
        rb_pair flow = rb_flow(step, cell->src, cell->dst);
        uint32_t from = cluster->workers[flow.src].port, to = cluster->workers[flow.dst].port;
        add_cell(&sent[from], step, cell, reading);
        if (step->kind == RB_BANDWIDTH)
            add_cell(&received[to], step, cell, reading);
        else if (to != from)
            add_cell(&sent[to], step, cell, reading);
    }
    rb_port_spread *ports = rb_alloc(cluster->port_count, sizeof *ports);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        ports[i] = (rb_port_spread){take_spread(&sent[i]), take_spread(&received[i])};
    return ports;
}

double rb_bin_start_us(size_t bin)
{
    return exp2((double)bin / RB_HISTOGRAM_BINS_AN_OCTAVE) / 1e3;
}
