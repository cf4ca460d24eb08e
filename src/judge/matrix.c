#include "matrix.h"

#include <math.h>
#include <stdlib.h>

static rb_pair flow_of(const rb_step *step, const rb_cell *cell)
{
    bool reversed = step->kind == RB_BANDWIDTH ? step->from_dst : false;
    return reversed ? (rb_pair){cell->dst, cell->src} : (rb_pair){cell->src, cell->dst};
}

/* Sorts the cells by sender, so that one row of slots finds each pair's edge. */
static void gather_edges(rb_matrix *matrix)
{
    const rb_step *step = matrix->step;
    uint32_t ends = matrix->survey->result->endpoint_count, cells = (uint32_t)step->cell_count;
    uint32_t *next = rb_alloc(ends + 1, sizeof *next), *order = rb_alloc(cells, sizeof *order);
    uint32_t *slot = rb_alloc(ends, sizeof *slot); /* by receiver: its latest edge, from 1 */
    for (uint32_t i = 0; i < cells; i++)
        next[flow_of(step, &step->cells[i]).src + 1]++;
    for (uint32_t i = 0; i < ends; i++)
        next[i + 1] += next[i];
    for (uint32_t i = 0; i < cells; i++) {
        rb_pair flow = flow_of(step, &step->cells[i]);
        order[next[flow.src]++] = i;
        matrix->edge_of[i] = flow.dst;
    }
    for (uint32_t i = 0, from = 0; i < cells; i++) {
        while (i >= next[from])
            from++;
        uint32_t to = matrix->edge_of[order[i]];
        if (!slot[to] || matrix->edges[slot[to] - 1].from != from) {
            matrix->edges[matrix->edge_count++] = (rb_edge){.from = from, .to = to};
            slot[to] = matrix->edge_count;
        }
        matrix->edge_of[order[i]] = slot[to] - 1;
    }
    free(next);
    free(order);
    free(slot);
}

void rb_matrix_open(rb_matrix *matrix, const rb_survey *survey, uint32_t step_index)
{
    const rb_step *step = &survey->result->steps[step_index];
    *matrix = (rb_matrix){
        .survey = survey,
        .step = step,
        .step_index = step_index,
        .limits = rb_limits_for(&survey->limits, step->test, step->size),
        .streams = rb_step_streams(survey->result, step),
        .edges = rb_alloc(step->cell_count, sizeof *matrix->edges),
        .edge_of = rb_alloc(step->cell_count, sizeof *matrix->edge_of),
    };
    if (step->kind == RB_LATENCY && !(matrix->limits.max_loss_pct > 0))
        matrix->limits.max_loss_pct = RB_DEFAULT_LATENCY_LOSS_PCT;
    gather_edges(matrix);
    matrix->end = matrix->edges + matrix->edge_count;
}

void rb_matrix_close(rb_matrix *matrix)
{
    free(matrix->edges);
    free(matrix->edge_of);
}

rb_span rb_edge_span(const rb_survey *survey, const rb_edge *edge)
{
    const rb_endpoint *a = &survey->result->endpoints[edge->from];
    const rb_endpoint *b = &survey->result->endpoints[edge->to];
    if (a->host_index == b->host_index) {
        if (a->speaker == b->speaker)
            return RB_SAME_PORT;
        return a->adapter.id && a->adapter.id == b->adapter.id ? RB_SAME_ADAPTER : RB_SAME_HOST;
    }
    uint32_t from = survey->group[edge->from], to = survey->group[edge->to];
    if (from == survey->group_count || to == survey->group_count)
        return RB_UNKNOWN_PATH;
    uint8_t hops = from == to ? 0 : rb_survey_hops(survey, from, to);
    return (rb_span)RB_MIN(RB_SAME_SWITCH + hops, RB_FARTHEST);
}

static void sort_edges(rb_bins *bins, const rb_matrix *matrix, rb_sorter *sorter)
{
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value))
            continue;
        uint32_t chosen[2] = {RB_NONE, RB_NONE};
        float value = sorter(matrix, edge, chosen);
        for (size_t i = 0; i < 2 && !isnan(value); i++) {
            if (chosen[i] == RB_NONE)
                continue;
            if (bins->values)
                bins->values[bins->first[chosen[i] + 1]++] = value;
            else
                bins->first[chosen[i] + 2]++;
        }
    }
}

rb_bins rb_bins_fill(const rb_matrix *matrix, size_t count, rb_sorter *sorter)
{
    rb_bins bins = {.first = rb_alloc(count + 2, sizeof *bins.first)};
    sort_edges(&bins, matrix, sorter); /* only counts */
    for (size_t i = 0; i <= count; i++)
        bins.first[i + 1] += bins.first[i];
    bins.values = rb_alloc(bins.first[count + 1], sizeof *bins.values);
    sort_edges(&bins, matrix, sorter);
    return bins;
}

size_t rb_bin_size(const rb_bins *bins, size_t bin)
{
    return bins->first[bin + 1] - bins->first[bin];
}

float rb_bin_quantile(const rb_bins *bins, size_t bin, double quantile)
{
    return rb_lower_quantile(bins->values + bins->first[bin], rb_bin_size(bins, bin), quantile);
}

void rb_bins_free(rb_bins *bins)
{
    free(bins->values);
    free(bins->first);
}
