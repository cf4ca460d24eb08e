/* A step's matrix in a terminal: numbers while they fit, then a heat map, then a folded one. */
#include "text.h"

#include "../escape.h"
#include "../words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_MARKS = 64,
    WIDEST_LABEL = 30
};

/* A mark is for cells up to this many times as slow as the median. */
static const struct {
    char mark;
    double slowdown;
} shades[] = {{'\'', 1 / 1.1}, {'.', 1.1}, {':', 1.25}, {'+', 1.5}, {'*', 2}, {'#', INFINITY}};

typedef struct {
    const rb_summary *summary;
    uint32_t *ranks, rank_count;
    uint32_t fold, side;   /* ranks to a row, and rows */
    const rb_cell **cells; /* side by side: the worst of each block, or NULL */
    int label_width;
} grid;

static void keep_worse(grid *map, uint32_t row, uint32_t column, const rb_cell *cell)
{
    const rb_step *step = map->summary->step;
    const rb_cell **held = &map->cells[row * map->side + column];
    if (!*held ||
        rb_cell_badness(step, cell, rb_cell_value) > rb_cell_badness(step, *held, rb_cell_value))
        *held = cell;
}

static rb_label row_label(const grid *map, uint32_t row)
{
    const rb_result *result = map->summary->result;
    rb_label label, full = rb_rank_label(result, map->ranks[row * map->fold]);
    int digits = snprintf(NULL, 0, "%u", result->rank_count - 1);
    RB_SET(label.text, "%*s%s", digits - (int)strcspn(full.text, " "), "", full.text);
    if (strlen(label.text) > WIDEST_LABEL) {
        size_t end = WIDEST_LABEL - 1;
        while ((label.text[end] & 0xc0) == 0x80)
            end--;
        memcpy(label.text + end, "~", 2);
    }
    return label;
}

static grid make_grid(const rb_summary *summary)
{
    grid map = {.summary = summary};
    map.ranks = rb_matrix_ranks(summary, &map.rank_count);
    map.fold = (map.rank_count + MOST_MARKS - 1) / MOST_MARKS;
    map.side = (map.rank_count + map.fold - 1) / map.fold;
    map.cells = rb_alloc((size_t)map.side * map.side, sizeof(const rb_cell *));
    uint32_t *place = rb_alloc(summary->result->rank_count, sizeof *place);
    for (uint32_t i = 0; i < map.rank_count; i++)
        place[map.ranks[i]] = i / map.fold;
    for (size_t i = 0; i < summary->shown_count; i++) {
        const rb_cell *cell = rb_shown_cell(summary, i);
        rb_pair flow = rb_cell_flow(summary->step, cell);
        keep_worse(&map, place[flow.src], place[flow.dst], cell);
        if (summary->step->kind != RB_BANDWIDTH)
            keep_worse(&map, place[flow.dst], place[flow.src], cell);
    }
    free(place);
    for (uint32_t row = 0; row < map.side; row++)
        map.label_width = RB_MAX(map.label_width, (int)rb_text_width(row_label(&map, row).text));
    return map;
}

static rb_word number_at(const grid *map, uint32_t row, uint32_t column)
{
    const rb_cell *cell = map->cells[row * map->side + column];
    if (!cell)
        return row == column ? (rb_word){"-"} : (rb_word){"?"};
    if (cell->status != RB_OK)
        return rb_status_is_fault(cell->status) ? (rb_word){"X"} : (rb_word){"?"};
    double value = rb_cell_value(map->summary->step, cell);
    return isnan(value) ? (rb_word){"ok"} : rb_figure_text(value);
}

static char mark_at(const grid *map, uint32_t row, uint32_t column)
{
    const rb_summary *summary = map->summary;
    const rb_cell *cell = map->cells[row * map->side + column];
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

static void start_row(rb_text *line, const grid *map, const char *label)
{
    rb_text_add(line, "  ");
    rb_text_pad(line, label, -map->label_width - 1);
}

static void put_numbers(FILE *out, const grid *map, int width)
{
    rb_text line = {0};
    bool failed = false, unmeasured = false;
    start_row(&line, map, "");
    for (uint32_t column = 0; column < map->side; column++)
        rb_text_add(&line, "%*u", width, map->ranks[column]);
    rb_text_flush(out, &line);
    for (uint32_t row = 0; row < map->side; row++) {
        start_row(&line, map, row_label(map, row).text);
        for (uint32_t column = 0; column < map->side; column++) {
            rb_word number = number_at(map, row, column);
            failed |= *number.text == 'X';
            unmeasured |= *number.text == '?';
            rb_text_add(&line, "%*s", width, number.text);
        }
        rb_text_flush(out, &line);
    }
    if (failed || unmeasured)
        rb_say(out, "  %s%s", failed ? "X failed   " : "", unmeasured ? "? not measured" : "");
}

static void put_legend(FILE *out, const grid *map)
{
    const rb_summary *summary = map->summary;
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
    if (map->fold > 1)
        rb_say(out, "  A mark is the worst of %u by %u ranks, from the one named.", map->fold,
               map->fold);
}

static void put_marks(FILE *out, const grid *map)
{
    rb_text line = {0};
    start_row(&line, map, "");
    for (uint32_t column = 0; column < map->side; column += 8)
        rb_text_add(&line, "%-8u", map->ranks[column * map->fold]);
    rb_text_flush(out, &line);
    for (uint32_t row = 0; row < map->side; row++) {
        start_row(&line, map, row_label(map, row).text);
        for (uint32_t column = 0; column < map->side; column++)
            rb_text_add(&line, "%c", mark_at(map, row, column));
        rb_text_flush(out, &line);
    }
    put_legend(out, map);
}

void rb_text_matrix(const rb_document *document, const rb_summary *summary)
{
    grid map = make_grid(summary);
    int width = 1 + snprintf(NULL, 0, "%u", summary->result->rank_count);
    for (uint32_t row = 0; row < map.side; row++)
        for (uint32_t column = 0; column < map.side; column++)
            width = RB_MAX(width, 2 + (int)strlen(number_at(&map, row, column).text));
    fputc('\n', document->out);
    if (summary->step->kind == RB_BANDWIDTH)
        rb_say(document->out, "  Data flows from the row's rank to the column's.");
    if (map.fold == 1 && 3 + map.label_width + (int)map.side * width <= RB_TEXT_COLUMNS)
        put_numbers(document->out, &map, width);
    else
        put_marks(document->out, &map);
    fputc('\n', document->out);
    free(map.cells);
    free(map.ranks);
}
