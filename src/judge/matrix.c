/* Gathers a step's cells by pair, and sorts the pairs' readings into bins. */
#include "matrix.h"

/* A pair on a slow link lowers its depth, so one pair that kept enough in flight decides. */
bool rb_step_streams(const rb_result *result, const rb_step *step)
{
    if (step->kind != RB_BANDWIDTH || step->size < RB_SMALLEST_STREAM_SIZE)
        return false;
    RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
        if (cell->setup == RB_NO_SETUP)
            continue;
        const rb_setup *setup = &result->setups[cell->setup];
        double depth = setup->tx_depth;
        if (step->from_dst && setup->outstanding_reads)
            depth = fmin(depth, setup->outstanding_reads);
        if (!setup->verified && (double)step->size * depth * setup->qps >= RB_BYTES_TO_FILL_A_PORT)
            return true;
    }
    return false;
}

rb_matrix rb_matrix_open(const rb_context *context, uint32_t step_index)
{
    const rb_step *step = &context->result->steps[step_index];
    rb_matrix matrix = {
        .context = context,
        .step = step,
        .step_index = step_index,
        .limits = rb_limits_of_step(&context->limits, step),
        .streams = rb_step_streams(context->result, step),
    };
    matrix.edge_of = rb_number_pairs(context->result, step, RB_BY_FLOW, &matrix.edge_count);
    matrix.edges = rb_alloc(matrix.edge_count, sizeof *matrix.edges);
    for (size_t i = 0; i < step->cell_count; i++) {
        rb_pair flow = rb_flow(step, step->cells[i].src, step->cells[i].dst);
        matrix.edges[matrix.edge_of[i]] = (rb_edge){.from = flow.src, .to = flow.dst};
    }
    matrix.end = matrix.edges + matrix.edge_count;
    return matrix;
}

void rb_matrix_close(rb_matrix *matrix)
{
    free(matrix->edges);
    free(matrix->edge_of);
    free(matrix->sharing);
    free(matrix->carried);
}

rb_span rb_edge_span(const rb_context *context, const rb_edge *edge)
{
    const rb_cluster *cluster = context->cluster;
    if (rb_on_one_host(cluster, edge->from, edge->to)) {
        const rb_port *a = rb_port_of(cluster, edge->from), *b = rb_port_of(cluster, edge->to);
        return a == b                            ? RB_SAME_PORT
               : rb_share_adapter(cluster, a, b) ? RB_SAME_ADAPTER
               : context->pattern->own_host      ? RB_UNKNOWN_PATH
                                                 : RB_SAME_HOST;
    }
    uint32_t from = rb_group_of(context, edge->from), to = rb_group_of(context, edge->to);
    if (from == context->group_count || to == context->group_count)
        return RB_UNKNOWN_PATH;
    uint8_t hops = from == to ? 0 : rb_group_hops(context, from, to);
    return (rb_span)RB_MIN(RB_SAME_SWITCH + hops, RB_FARTHEST);
}

bool rb_edge_is_near(const rb_context *context, const rb_edge *edge)
{
    uint32_t group = rb_group_of(context, edge->from);
    return group == rb_group_of(context, edge->to) &&
           (group < context->group_count || !context->group_count);
}

static void sort_edges(rb_bins *bins, const rb_matrix *matrix, rb_sorter *sorter)
{
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        float value = isnan(edge->expected) ? edge->value : edge->value - edge->expected;
        if (isnan(value))
            continue;
        uint32_t chosen[2] = {RB_NONE, RB_NONE};
        sorter(matrix, edge, chosen);
        for (size_t i = 0; i < 2; i++) {
            if (chosen[i] == RB_NONE)
                continue;
            if (bins->values)
                bins->values[bins->first[chosen[i] + 1]++] =
                    matrix->step->kind == RB_BANDWIDTH ? -value : value;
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

void rb_bins_free(rb_bins *bins)
{
    free(bins->values);
    free(bins->first);
}
