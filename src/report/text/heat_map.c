/* A step's matrix in a terminal: numbers while they fit, then a heat map, then a folded one. */
#include "terminal.h"

enum {
    MOST_MARKS = 64,
    WIDEST_LABEL = 30
};

/* A mark is for cells up to this many times as slow as the median. */
static const struct {
    char mark;
    double slowdown;
} shades[] = {{'\'', 1 / 1.1}, {'.', 1.1}, {':', 1.25}, {'+', 1.5}, {'*', 2}, {'#', INFINITY}};

static rb_label row_label(const rb_grid *grid, uint32_t row)
{
    const rb_result *result = grid->summary->result;
    rb_label label, full = rb_row_label(result, grid->workers[row * grid->fold]);
    int digits = snprintf(NULL, 0, "%u", result->cluster.worker_count - 1);
    RB_SET(label.text, "%*s%s", digits - (int)strcspn(full.text, " "), "", full.text);
    if (strlen(label.text) > WIDEST_LABEL) {
        size_t end = WIDEST_LABEL - 1;
        while ((label.text[end] & 0xc0) == 0x80)
            end--;
        memcpy(label.text + end, "~", 2);
    }
    return label;
}

static rb_label number_at(const rb_grid *grid, uint32_t row, uint32_t column)
{
    const rb_cell *cell = rb_grid_cell(grid, row, column, &(rb_cell){0});
    if (!cell)
        return row == column ? (rb_label){"-"} : (rb_label){"?"};
    if (cell->status != RB_OK)
        return rb_status_is_fault(cell->status) ? (rb_label){"X"} : (rb_label){"?"};
    double value = rb_cell_value(grid->summary->step, cell);
    return isnan(value) ? (rb_label){"ok"} : rb_figure_text(value);
}

static char mark_at(const rb_grid *grid, uint32_t row, uint32_t column)
{
    const rb_summary *summary = grid->summary;
    const rb_cell *cell = rb_grid_cell(grid, row, column, &(rb_cell){0});
    if (!cell)
        return row == column ? '\\' : ' ';
    if (cell->status != RB_OK)
        return rb_status_is_fault(cell->status) ? 'X' : '?';
    double ratio = rb_cell_value(summary->step, cell) / summary->spread.median;
    double slowdown = summary->step->kind == RB_BANDWIDTH ? 1 / ratio : ratio;
    size_t shade = 0;
    while (slowdown > shades[shade].slowdown)
        shade++;
    return shades[isnan(slowdown) ? 1 : shade].mark;
}

static void start_row(rb_text *line, const char *label, int label_width)
{
    rb_text_add(line, "  ");
    rb_text_pad(line, label, -label_width - 1);
}

static int number_width(const rb_grid *grid)
{
    int width = 1 + snprintf(NULL, 0, "%u", grid->summary->result->cluster.worker_count);
    for (uint32_t row = 0; row < grid->side; row++)
        for (uint32_t column = 0; column < grid->side; column++)
            width = RB_MAX(width, 2 + (int)strlen(number_at(grid, row, column).text));
    return width;
}

rb_strings rb_grid_rows(const rb_grid *grid, bool numbers, bool by_worker)
{
    rb_strings rows = {0};
    rb_text line = {0};
    int width = numbers ? number_width(grid) : -8;
    for (uint32_t column = 0; column < grid->side; column += numbers ? 1 : 8)
        rb_text_add(&line, "%*u", width, by_worker ? grid->workers[column * grid->fold] : column);
    *RB_APPEND(rows.items, rows.count) = rb_text_take(&line);
    for (uint32_t row = 0; row < grid->side; row++) {
        for (uint32_t column = 0; column < grid->side; column++) {
            if (numbers)
                rb_text_add(&line, "%*s", width, number_at(grid, row, column).text);
            else
                rb_text_add(&line, "%c", mark_at(grid, row, column));
        }
        *RB_APPEND(rows.items, rows.count) = rb_text_take(&line);
    }
    return rows;
}

void rb_text_legend(FILE *out, const rb_grid *grid)
{
    const rb_summary *summary = grid->summary;
    bool bandwidth = summary->step->kind == RB_BANDWIDTH;
    rb_text line = {0};
    for (size_t i = 0; summary->spread.count && i + 1 < RB_COUNT(shades); i++) {
        double factor = bandwidth ? 1 / shades[i].slowdown : shades[i].slowdown;
        rb_text_add(&line, "  %c %s %s", shades[i].mark, bandwidth ? "from" : "to",
                    rb_figure_text(summary->spread.median * factor).text);
    }
    if (summary->spread.count)
        rb_text_add(&line, " %s  # %s", rb_step_unit(summary->step), bandwidth ? "less" : "more");
    else
        rb_text_add(&line, "  . ok");
    rb_text_flush(out, &line);
    rb_say(out, "  X failed  ? could not be measured  blank: not tried");
    if (grid->fold > 1)
        rb_say(out, "  A mark is the worst of %u by %u %ss, from the one named.", grid->fold,
               grid->fold, rb_worker_noun(&summary->result->cluster));
}

static rb_grid fold_grid(const rb_summary *summary)
{
    rb_grid grid = rb_grid_new(summary);
    grid.fold = (grid.worker_count + MOST_MARKS - 1) / MOST_MARKS;
    rb_grid_fill(&grid, rb_cell_value);
    return grid;
}

static int label_width(const rb_grid *grid)
{
    int width = 0;
    for (uint32_t row = 0; row < grid->side; row++)
        width = RB_MAX(width, (int)rb_text_width(row_label(grid, row).text));
    return width;
}

static bool has_room_for_numbers(const rb_document *document, const rb_grid *grid)
{
    return grid->fold == 1 &&
           3 + label_width(grid) + (int)grid->side * number_width(grid) <= (int)document->columns;
}

bool rb_text_matrix_has_numbers(const rb_document *document, const rb_step *step)
{
    rb_summary summary = rb_summarise(document->result, step);
    rb_grid grid = fold_grid(&summary);
    bool numbers = has_room_for_numbers(document, &grid);
    rb_grid_free(&grid);
    rb_summary_free(&summary);
    return numbers;
}

void rb_text_bare_matrix(const rb_document *document, const rb_summary *summary)
{
    rb_grid grid = fold_grid(summary);
    bool numbers = has_room_for_numbers(document, &grid), failed = false, unmeasured = false;
    int width = label_width(&grid);
    rb_strings rows = rb_grid_rows(&grid, numbers, true);
    for (uint32_t i = 0; i < rows.count; i++) {
        rb_text line = {0};
        start_row(&line, i ? row_label(&grid, i - 1).text : "", width);
        rb_text_add(&line, "%s", rows.items[i]);
        rb_text_flush(document->out, &line);
        failed |= strchr(rows.items[i], 'X') != NULL;
        unmeasured |= strchr(rows.items[i], '?') != NULL;
    }
    if (!numbers)
        rb_text_legend(document->out, &grid);
    else if (failed || unmeasured)
        rb_say(document->out, "  %s%s", failed ? "X failed   " : "",
               unmeasured ? "? not measured" : "");
    rb_strings_free(&rows);
    rb_grid_free(&grid);
}

void rb_text_matrix(const rb_document *document, const rb_summary *summary)
{
    fputc('\n', document->out);
    if (summary->step->kind == RB_BANDWIDTH)
        rb_say(document->out, "  Data flows from the row's %s to the column's.",
               rb_worker_noun(&summary->result->cluster));
    rb_text_bare_matrix(document, summary);
    fputc('\n', document->out);
}
