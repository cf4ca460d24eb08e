/* Gathers a step's cells by pair, and sorts the pairs' readings into bins. */
#include "matrix.h"

/* A pair on a slow link lowers its depth, so one pair that kept enough in flight decides. */
bool rb_step_streams(const rb_result *result, const rb_step *step)
{
    if (step->kind != RB_BANDWIDTH || step->size < RB_SMALLEST_STREAM_SIZE)
        return false;
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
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
    rb_choose_cells(&matrix);
    matrix.own_cells = (uint32_t)matrix.cells.count;
    matrix.edge_of =
        rb_number_pairs(context->result, step, matrix.cells, RB_BY_FLOW, &matrix.own_edges);
    matrix.edges = rb_alloc(matrix.own_edges, sizeof *matrix.edges);
    matrix.rates = rb_alloc(context->cluster->worker_count, sizeof *matrix.rates);
    for (size_t i = 0; i < matrix.cells.count; i++) {
        rb_pair flow = rb_flow(step, matrix.cells.items[i].src, matrix.cells.items[i].dst);
        matrix.edges[matrix.edge_of[i]] = (rb_edge){.from = flow.src, .to = flow.dst};
    }
    rb_matrix_reset(&matrix);
    return matrix;
}

static void drop_model(rb_matrix *matrix)
{
    if (matrix->model)
        matrix->free_model(matrix->model);
    matrix->model = NULL;
    if (matrix->unhinted)
        drop_model(matrix->unhinted);
    free(matrix->unhinted);
    matrix->unhinted = NULL;
}

void rb_matrix_reset(rb_matrix *matrix)
{
    drop_model(matrix);
    matrix->edge_count = matrix->own_edges;
    matrix->end = matrix->edges + matrix->edge_count;
    matrix->cells.count = matrix->own_cells;
    matrix->unsampled_good = false;
    matrix->unsampled_bad = 0;
}

void rb_matrix_add(rb_matrix *matrix, const rb_edge *edge, const rb_cell *cell, uint32_t index)
{
    size_t added = matrix->edge_count - matrix->own_edges, cells = matrix->cells.count;
    if (!(added & (added - 1))) {
        size_t more = RB_MAX(added, 1U);
        matrix->edges = rb_resize(matrix->edges, matrix->edge_count + more, sizeof *edge);
        matrix->cells.items = matrix->cells.copy =
            rb_resize(matrix->cells.copy, cells + more, sizeof *cell);
        matrix->edge_of = rb_resize(matrix->edge_of, cells + more, sizeof *matrix->edge_of);
        matrix->origin = rb_resize(matrix->origin, cells + more, sizeof *matrix->origin);
    }
    matrix->cells.copy[matrix->cells.count++] = *cell;
    matrix->origin[cells] = index;
    matrix->edge_of[cells] = matrix->edge_count;
    matrix->edges[matrix->edge_count] = *edge;
    matrix->edges[matrix->edge_count++].cell = (uint32_t)cells;
    matrix->end = matrix->edges + matrix->edge_count;
}

void rb_matrix_close(rb_matrix *matrix)
{
    drop_model(matrix);
    free(matrix->cells.copy);
    free(matrix->origin);
    free(matrix->rates);
    free(matrix->edges);
    free(matrix->edge_of);
    free(matrix->sharing);
    free(matrix->carried);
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
