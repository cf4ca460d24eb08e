/* The spread of a figure over a step's pairs: all of them, a rail's, or a port's. */
#include "summary.h"

#include <math.h>
#include <stdlib.h>

double rb_quantile(float *values, size_t count, double share)
{
    return count ? rb_select(values, count, (size_t)fmax(ceil(share * (double)count) - 1, 0)) : NAN;
}

static void describe(rb_spread *spread, float *values)
{
    spread->min = rb_quantile(values, spread->count, 0);
    spread->p5 = rb_quantile(values, spread->count, 0.05);
    spread->median = rb_quantile(values, spread->count, 0.5);
    spread->p95 = rb_quantile(values, spread->count, 0.95);
    spread->max = rb_quantile(values, spread->count, 1);
}

/* Counts each group's cells; or, given `next`, puts each value where that says and moves it on. */
static void deal(const rb_summary *summary, rb_cell_reading *reading, rb_grouping *grouping,
                 rb_spread *spreads, float **next)
{
    for (size_t i = 0; i < summary->shown_count; i++) {
        const rb_cell *cell = rb_shown_cell(summary, i);
        double value = reading(summary->step, cell);
        rb_pair pair = grouping(summary, cell);
        const uint32_t groups[] = {pair.src, pair.dst == pair.src ? RB_NONE : pair.dst};
        for (size_t j = 0; j < RB_COUNT(groups) && groups[j] != RB_NONE; j++) {
            if (!next) {
                spreads[groups[j]].count += isnan(value) ? 0 : 1;
                spreads[groups[j]].failed += rb_status_is_fault(cell->status);
            } else if (!isnan(value)) {
                *next[groups[j]]++ = (float)value;
            }
        }
    }
}

rb_spread *rb_spreads(const rb_summary *summary, rb_cell_reading *reading, rb_grouping *grouping,
                      size_t groups)
{
    rb_spread *spreads = rb_alloc(groups, sizeof *spreads);
    deal(summary, reading, grouping, spreads, NULL);
    size_t total = 0;
    for (size_t i = 0; i < groups; i++)
        total += spreads[i].count;
    float *values = rb_alloc(total, sizeof *values), **next = rb_alloc(groups, sizeof *next);
    for (size_t i = 0; i < groups; i++)
        next[i] = i ? next[i - 1] + spreads[i - 1].count : values;
    deal(summary, reading, grouping, spreads, next);
    for (size_t i = 0; i < groups; i++)
        describe(&spreads[i], next[i] - spreads[i].count);
    free(next);
    free(values);
    return spreads;
}

uint32_t rb_rail_count(const rb_result *result)
{
    uint32_t count = 0;
    RB_EACH (const rb_port, port, result->cluster.ports, result->cluster.driven_count)
        count = RB_MAX(count, port->rail + 1);
    return count;
}

static rb_pair by_rail(const rb_summary *summary, const rb_cell *cell)
{
    const rb_cluster *cluster = &summary->result->cluster;
    uint32_t rail = rb_port_of(cluster, cell->src)->rail;
    return (rb_pair){rail == rb_port_of(cluster, cell->dst)->rail ? rail + 1 : 0, RB_NONE};
}

rb_spread *rb_rail_spreads(const rb_summary *summary, rb_cell_reading *reading)
{
    uint32_t rails = rb_rail_count(summary->result);
    rb_spread *spreads = rb_spreads(summary, reading, by_rail, rails + 1);
    rb_spread between = spreads[0];
    for (uint32_t rail = 0; rail < rails; rail++)
        spreads[rail] = spreads[rail + 1];
    spreads[rails] = between;
    return spreads;
}

static rb_pair by_port(const rb_summary *summary, const rb_cell *cell)
{
    const rb_worker *workers = summary->result->cluster.workers;
    rb_pair flow = rb_flow(summary->step, cell->src, cell->dst);
    return (rb_pair){2 * workers[flow.src].port,
                     2 * workers[flow.dst].port + (summary->step->kind == RB_BANDWIDTH)};
}

rb_port_spread *rb_port_spreads(const rb_summary *summary, rb_cell_reading *reading)
{
    size_t count = summary->result->cluster.port_count;
    rb_spread *spreads = rb_spreads(summary, reading, by_port, 2 * count);
    rb_port_spread *ports = rb_alloc(count, sizeof *ports);
    for (size_t i = 0; i < count; i++)
        ports[i] = (rb_port_spread){spreads[2 * i], spreads[2 * i + 1]};
    free(spreads);
    return ports;
}

double rb_bin_start_us(size_t bin)
{
    return exp2((double)bin / RB_HISTOGRAM_BINS_AN_OCTAVE) / 1e3;
}
