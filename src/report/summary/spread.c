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
    group->failed += cell->status != RB_OK && rb_status_is_fault(cell->status);
    if (!isnan(value))
        *RB_APPEND(group->values, group->count) = (float)value;
}

/* The nearest. */
static size_t rank_of(double share, size_t count)
{
    return (size_t)fmax(ceil(share * (double)count) - 1, 0);
}

/* Frees the readings. */
static rb_spread take_spread(sample *group)
{
    rb_spread spread = {group->count, group->failed, NAN, NAN, NAN, NAN, NAN};
    float *values = group->values;
    size_t count = group->count, low = rank_of(0.05, count), middle = rank_of(0.5, count),
           high = rank_of(0.95, count);
    if (count) { /* each choice leaves the next a part to search */
        spread.median = rb_select(values, count, middle);
        spread.p5 = rb_select(values, middle + 1, low);
        spread.min = rb_select(values, low + 1, 0);
        spread.p95 = rb_select(values + middle, count - middle, high - middle);
        spread.max = rb_select(values + high, count - high, count - high - 1);
    }
    free(group->values);
    return spread;
}

enum {
    HALF_BITS = 16,
    QUANTILES = 5,
    MOST_READINGS_HELD = 8 << 20
};

/* Readings are not negative, so their bits are in their order. */
static uint32_t bits_of(double reading)
{
    uint32_t bits;
    memcpy(&bits, &(float){(float)reading + 0.0F}, sizeof bits);
    return bits;
}

/* Returns the bucket that holds the reading of that rank, and leaves its rank there. */
static uint32_t find_bucket(const uint32_t *counts, size_t *rank)
{
    uint32_t bucket = 0;
    for (; *rank >= counts[bucket]; bucket++)
        *rank -= counts[bucket];
    return bucket;
}

/* The same without holding the readings: it counts their upper halves, and then their lower. */
static rb_spread count_spread(const rb_summary *summary, rb_cell_reading *reading)
{
    static const double shares[QUANTILES] = {0, 0.05, 0.5, 0.95, 1};
    RB_AUTO uint32_t *counts = rb_alloc((QUANTILES + 1) << HALF_BITS, sizeof *counts);
    rb_spread spread = {0, summary->failed, NAN, NAN, NAN, NAN, NAN};
    RB_EACH_SHOWN (cell, summary, rb_members_read(reading)) {
        double value = reading(summary->step, cell);
        if (!isnan(value)) {
            spread.count++;
            counts[bits_of(value) >> HALF_BITS]++;
        }
    }
    if (!spread.count)
        return spread;
    size_t ranks[QUANTILES];
    uint32_t upper[QUANTILES];
    RB_AUTO uint8_t *table_of = rb_alloc(1U << HALF_BITS, sizeof *table_of); /* 0: of no use */
    for (size_t i = 0; i < QUANTILES; i++) {
        ranks[i] = rank_of(shares[i], spread.count);
        upper[i] = find_bucket(counts, &ranks[i]);
        table_of[upper[i]] = (uint8_t)(i + 1);
    }
    RB_EACH_SHOWN (cell, summary, rb_members_read(reading)) {
        uint32_t bits = bits_of(reading(summary->step, cell));
        counts[(uint32_t)table_of[bits >> HALF_BITS] << HALF_BITS | (uint16_t)bits]++;
    }
    double *figures[QUANTILES] = {&spread.min, &spread.p5, &spread.median, &spread.p95,
                                  &spread.max};
    for (size_t i = 0; i < QUANTILES; i++) {
        float figure;
        uint32_t bits = upper[i] << HALF_BITS |
                        find_bucket(counts + ((size_t)table_of[upper[i]] << HALF_BITS), &ranks[i]);
        memcpy(&figure, &bits, sizeof figure);
        *figures[i] = figure;
    }
    return spread;
}

rb_spread rb_whole_spread(const rb_summary *summary, rb_cell_reading *reading)
{
    if (summary->step->kind == RB_CHECK)
        return (rb_spread){0, summary->failed, NAN, NAN, NAN, NAN, NAN};
    if (summary->step->packed)
        return count_spread(summary, reading);
    sample all = {0};
    RB_EACH_SHOWN (cell, summary, RB_ALL_MEMBERS)
        add_cell(&all, summary->step, cell, reading);
    return take_spread(&all);
}

rb_rail_spread *rb_rail_spreads(const rb_summary *summary, rb_cell_reading *reading, size_t *count)
{
    const rb_cluster *cluster = &summary->result->cluster;
    uint32_t between = 0; /* the group after the last rail's */
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        between = RB_MAX(between, port->rail + 1);
    RB_AUTO sample *groups = rb_alloc(between + 1, sizeof *groups);
    RB_EACH_SHOWN (cell, summary, rb_members_read(reading)) {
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

/* Of the ports from `first` up to `end`. */
static void find_port_spreads(const rb_summary *summary, rb_cell_reading *reading,
                              const bool *left_out, uint32_t first, uint32_t end,
                              rb_port_spread *ports)
{
    const rb_cluster *cluster = &summary->result->cluster;
    const rb_step *step = summary->step;
    RB_AUTO sample *sent = rb_alloc(end - first, sizeof *sent);
    RB_AUTO sample *received = rb_alloc(end - first, sizeof *received);
    RB_EACH_SHOWN (cell, summary, rb_members_read(reading)) {
        rb_pair flow = rb_flow(step, cell->src, cell->dst);
        uint32_t from = cluster->workers[flow.src].port, to = cluster->workers[flow.dst].port;
        if (from >= first && from < end && !(left_out && left_out[to] && !left_out[from]))
            add_cell(&sent[from - first], step, cell, reading);
        if (to < first || to >= end || (left_out && left_out[from] && !left_out[to]))
            continue;
        if (step->kind == RB_BANDWIDTH)
            add_cell(&received[to - first], step, cell, reading);
        else if (to != from)
            add_cell(&sent[to - first], step, cell, reading);
    }
    for (uint32_t i = first; i < end; i++)
        ports[i] =
            (rb_port_spread){take_spread(&sent[i - first]), take_spread(&received[i - first])};
}

rb_port_spread *rb_port_spreads(const rb_summary *summary, rb_cell_reading *reading,
                                const bool *left_out)
{
    uint32_t count = summary->result->cluster.port_count;
    uint32_t at_once =
        count / (uint32_t)RB_MIN(2 * summary->shown_count / MOST_READINGS_HELD + 1, 4U) + 1;
    rb_port_spread *ports = rb_alloc(count, sizeof *ports);
    for (uint32_t first = 0; first < count; first += at_once)
        find_port_spreads(summary, reading, left_out, first, RB_MIN(first + at_once, count), ports);
    return ports;
}

double rb_bin_start_us(size_t bin)
{
    return exp2((double)bin / RB_HISTOGRAM_BINS_AN_OCTAVE) / 1e3;
}
