/* One test's matrix as a square grid, for a spreadsheet. */
#include "rdmabench/report.h"

#include "summary/summary.h"

bool rb_has_matrix(const rb_step *step)
{
    return step->kind != RB_CHECK && !rb_is_load(step);
}

rb_label rb_matrix_name(const rb_result *result, const rb_step *step)
{
    bool sizes = false;
    RB_EACH (const rb_step, other, result->steps, result->step_count)
        sizes |= rb_same_series(step, other) && other->size != step->size;
    rb_label name = rb_label_of("%s%s%s%.0" PRIu64, rb_series_name(step).text,
                                step->role == RB_LOADED        ? ".loaded"
                                : step->role == RB_ALL_AT_ONCE ? ".together"
                                                               : "",
                                sizes ? "." : "", sizes ? step->size : 0);
    for (char *at = name.text; (at = strchr(at, '/'));) /* a result file may name a test anything */
        *at = '_';
    return name;
}

/* The colon keeps a spreadsheet from taking a name such as 1e5 for a number. */
static void put_name(FILE *out, const rb_cluster *cluster, uint32_t worker)
{
    const rb_port *port = rb_port_of(cluster, worker);
    RB_AUTO rb_text name = {0};
    rb_text_add(&name, "%s:%s", cluster->hosts[cluster->workers[worker].host].name,
                port->info.device);
    if (port->info.number > 1)
        rb_text_add(&name, ":%u", port->info.number);
    if (port->worker != worker)
        rb_text_add(&name, " rank %u", cluster->workers[worker].rank);
    rb_put_csv(out, name.data);
}

void rb_write_matrix(FILE *out, const rb_result *result, const rb_step *step)
{
    rb_summary summary = rb_choose_shown(result, step);
    rb_grid grid = rb_grid_new(&summary);
    grid.fold = 1;
    rb_grid_sort_by_host(&grid);
    rb_grid_fill(&grid, rb_cell_value);
    rb_put_csv(out, rb_label_of("%s %s", rb_step_title(step).text,
                                step->kind == RB_LATENCY ? "in us" : "in Gb/s from row to column")
                        .text);
    for (uint32_t column = 0; column < grid.side; column++) {
        fputc(',', out);
        put_name(out, &result->cluster, grid.workers[column]);
    }
    for (uint32_t row = 0; row < grid.side; row++) {
        fputc('\n', out);
        put_name(out, &result->cluster, grid.workers[row]);
        for (uint32_t column = 0; column < grid.side; column++) {
            const rb_cell *cell = rb_grid_cell(&grid, row, column, &(rb_cell){0});
            fputc(',', out);
            if (cell && rb_status_is_fault(cell->status))
                fputs(rb_status_names[cell->status], out);
            else if (cell && isfinite(rb_cell_value(step, cell)))
                fprintf(out, "%.*g", RB_FIGURE_DIGITS, rb_cell_value(step, cell));
        }
    }
    fputc('\n', out);
    rb_grid_free(&grid);
    rb_summary_free(&summary);
}
