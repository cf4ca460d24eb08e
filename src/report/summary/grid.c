/* Chooses the cell that stands for each square of a matrix. */
#include "summary.h"

/* Keeps a rank's workers together, and so a host's ports. */
static int by_rank(const void *left, const void *right, void *cluster)
{
    const rb_worker *workers = ((const rb_cluster *)cluster)->workers;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return workers[a].rank != workers[b].rank ? (workers[a].rank > workers[b].rank ? 1 : -1)
                                              : (a > b) - (a < b);
}

rb_grid rb_grid_new(const rb_summary *summary)
{
    const rb_result *result = summary->result;
    rb_grid grid = {summary,
                    .workers = rb_alloc(result->cluster.worker_count, sizeof *grid.workers)};
    RB_AUTO bool *measured = rb_alloc(result->cluster.worker_count, sizeof *measured);
    RB_EACH_SHOWN (cell, summary, RB_NO_FIGURES)
        measured[cell->src] = measured[cell->dst] = true;
    for (uint32_t worker = 0; worker < result->cluster.worker_count; worker++)
        if (measured[worker] || rb_port_of(&result->cluster, worker)->worker == worker)
            grid.workers[grid.worker_count++] = worker;
    if (result->cluster.worker_count > result->cluster.rank_count)
        qsort_r(grid.workers, grid.worker_count, sizeof *grid.workers, by_rank,
                (void *)&result->cluster);
    return grid;
}

int rb_compare_ports(const rb_port *a, const rb_port *b)
{
    int order = a->host != b->host ? (a->host > b->host ? 1 : -1)
                                   : strverscmp(a->info.device, b->info.device);
    return order ? order : (a > b) - (a < b);
}

static int by_host(const void *left, const void *right, void *cluster)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = rb_compare_ports(rb_port_of(cluster, a), rb_port_of(cluster, b));
    return order ? order : (a > b) - (a < b);
}

void rb_grid_sort_by_host(rb_grid *grid)
{
    qsort_r(grid->workers, grid->worker_count, sizeof *grid->workers, by_host,
            (void *)&grid->summary->result->cluster);
}

void rb_grid_fill(rb_grid *grid, rb_cell_reading *reading)
{
    const rb_summary *summary = grid->summary;
    const rb_step *step = summary->step;
    free(grid->cells);
    grid->side = (grid->worker_count + grid->fold - 1) / grid->fold;
    size_t squares = (size_t)grid->side * grid->side;
    grid->cells =
        memset(rb_alloc(squares, sizeof *grid->cells), 0xff, squares * sizeof *grid->cells);
    RB_AUTO float *worst = rb_alloc(squares, sizeof *worst);
    RB_AUTO size_t *place = rb_alloc(summary->result->cluster.worker_count, sizeof *place);
    for (uint32_t i = 0; i < grid->worker_count; i++)
        place[grid->workers[i]] = i / grid->fold;
    RB_EACH_SHOWN (cell, summary, rb_members_read(reading)) {
        rb_pair flow = rb_flow(step, cell->src, cell->dst);
        size_t at = place[flow.src] * grid->side + place[flow.dst];
        size_t mirrored =
            step->kind == RB_BANDWIDTH ? at : place[flow.dst] * grid->side + place[flow.src];
        float badness = (float)rb_cell_badness(step, cell, reading);
        if (grid->cells[at] == RB_NONE || badness > worst[at]) {
            grid->cells[at] = grid->cells[mirrored] = (uint32_t)RB_INDEX_OF(cell);
            worst[at] = worst[mirrored] = badness;
        }
    }
}

const rb_cell *rb_grid_cell(const rb_grid *grid, uint32_t row, uint32_t column, rb_cell *room)
{
    uint32_t index = grid->cells[(size_t)row * grid->side + column];
    if (index == RB_NONE)
        return NULL;
    *room = rb_cell_at(grid->summary->step, index);
    return room;
}

void rb_grid_free(rb_grid *grid)
{
    free(grid->cells);
    free(grid->workers);
}
