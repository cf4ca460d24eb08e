/* A step's matrix in a terminal: numbers while they fit, then a heat map, then a folded one. */
#include "../document/document.h"
#include "../words.h"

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
    const rb_cell *cell = rb_grid_cell(grid, row, column);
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
    const rb_cell *cell = rb_grid_cell(grid, row, column);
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

static void put_numbers(FILE *out, const rb_grid *grid, int label_width, int width)
{
    rb_text line = {0};
    bool failed = false, unmeasured = false;
    start_row(&line, "", label_width);
    for (uint32_t column = 0; column < grid->side; column++)
        rb_text_add(&line, "%*u", width, grid->workers[column]);
    rb_text_flush(out, &line);
    for (uint32_t row = 0; row < grid->side; row++) {
        start_row(&line, row_label(grid, row).text, label_width);
        for (uint32_t column = 0; column < grid->side; column++) {
            rb_label number = number_at(grid, row, column);
            failed |= *number.text == 'X';
            unmeasured |= *number.text == '?';
            rb_text_add(&line, "%*s", width, number.text);
        }
        rb_text_flush(out, &line);
    }
    if (failed || unmeasured)
        rb_say(out, "  %s%s", failed ? "X failed   " : "", unmeasured ? "? not measured" : "");
}

static void put_legend(FILE *out, const rb_grid *grid)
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

static void put_marks(FILE *out, const rb_grid *grid, int label_width)
{
    rb_text line = {0};
    start_row(&line, "", label_width);
    for (uint32_t column = 0; column < grid->side; column += 8)
        rb_text_add(&line, "%-8u", grid->workers[column * grid->fold]);
    rb_text_flush(out, &line);
    for (uint32_t row = 0; row < grid->side; row++) {
        start_row(&line, row_label(grid, row).text, label_width);
        for (uint32_t column = 0; column < grid->side; column++)
            rb_text_add(&line, "%c", mark_at(grid, row, column));
        rb_text_flush(out, &line);
    }
    put_legend(out, grid);
}

void rb_text_matrix(const rb_document *document, const rb_summary *summary)
{
    rb_grid grid = rb_grid_new(summary);
    grid.fold = (grid.worker_count + MOST_MARKS - 1) / MOST_MARKS;
    rb_grid_fill(&grid, rb_cell_value);
    int label_width = 0, width = 1 + snprintf(NULL, 0, "%u", summary->result->cluster.worker_count);
    for (uint32_t row = 0; row < grid.side; row++) {
        label_width = RB_MAX(label_width, (int)rb_text_width(row_label(&grid, row).text));
        for (uint32_t column = 0; column < grid.side; column++)
            width = RB_MAX(width, 2 + (int)strlen(number_at(&grid, row, column).text));
    }
    fputc('\n', document->out);
    if (summary->step->kind == RB_BANDWIDTH)
        rb_say(document->out, "  Data flows from the row's %s to the column's.",
               rb_worker_noun(&summary->result->cluster));
    if (grid.fold == 1 && 3 + label_width + (int)grid.side * width <= RB_TEXT_COLUMNS)
        put_numbers(document->out, &grid, label_width, width);
    else
        put_marks(document->out, &grid, label_width);
    fputc('\n', document->out);
    rb_grid_free(&grid);
}
