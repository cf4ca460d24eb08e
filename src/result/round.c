/* Reads the record of one round, which holds its cells as a column for each field. */
#include "parse.h"

#define LARGEST_FIGURE 1e15

typedef struct {
    const rb_node *record, *columns;
    size_t count; /* of cells */
    rb_cell *cells;
    rb_error *error;
} round_reader;

typedef enum {
    INDEX, /* a whole number below the bound */
    INDEX_OR_NULL,
    FIGURE_OR_NULL /* any number from 0 up to the bound */
} value_kind;

static double value_at(const rb_column *column, size_t cell)
{
    return column->values[column->is_array ? cell : 0];
}

static bool is_index(double value, double bound)
{
    return value >= 0 && value < bound && (double)(int64_t)value == value;
}

static bool read_column(const round_reader *reader, const char *key, value_kind kind, double bound,
                        rb_column *column)
{
    if (!rb_parse_column(reader->columns, key, column, reader->error))
        return false;
    if (column->is_array && column->count != reader->count)
        return rb_fail(reader->error, "'%s' has %zu values for %zu cells", key, column->count,
                       reader->count);
    for (size_t i = 0; i < RB_MIN(column->count, reader->count); i++) {
        double value = column->values[i];
        bool fits = kind == FIGURE_OR_NULL ? value >= 0 && value <= bound : is_index(value, bound);
        if (!fits && (kind == INDEX || !isnan(value)))
            return rb_fail(reader->error, "'%s' of cell %zu is missing or out of range", key, i);
    }
    return true;
}

/* Makes the cells, without their figures. */
static bool make_cells(const round_reader *reader, const rb_setup *setups, size_t setup_count,
                       uint32_t first_detail, rb_result *result)
{
    double workers = result->cluster.worker_count;
    rb_column src, dst, samples, setup, detail, label;
    if (!read_column(reader, "src", INDEX, workers, &src) ||
        !read_column(reader, "dst", INDEX, workers, &dst) ||
        !read_column(reader, "samples", INDEX_OR_NULL, RB_EXACT_COUNT + 2, &samples) ||
        !read_column(reader, "flow_label", INDEX_OR_NULL, 1 << 20, &label) ||
        !read_column(reader, "setup", INDEX_OR_NULL, (double)setup_count, &setup) ||
        !read_column(reader, "detail", INDEX_OR_NULL, result->detail_count - first_detail, &detail))
        return false;
    const rb_node *statuses = rb_node_member(reader->columns, "status");
    const char *shared = rb_node_text(statuses);
    if (!shared && rb_node_length(statuses) != reader->count)
        return rb_fail(reader->error, "'status' must be a name, or a name for each cell");
    uint32_t status = RB_NONE;
    RB_AUTO uint32_t *known = rb_alloc(setup_count, sizeof *known); /* in the result, from 1 */
    rb_cell blank = rb_cell_blank((rb_pair){0}, RB_OK);
    blank.round = result->round_count - 1;
    for (size_t i = 0; i < reader->count; i++) {
        if (!shared || i == 0) {
            const char *name = shared ? shared : rb_node_text(rb_node_item(statuses, i));
            status = name ? rb_name_index(rb_status_names, name) : RB_NONE;
        }
        if (status == RB_NONE)
            return rb_fail(reader->error, "'status' of cell %zu is none that is known", i);
        rb_pair pair = {(uint32_t)value_at(&src, i), (uint32_t)value_at(&dst, i)};
        if (pair.src == pair.dst)
            return rb_fail(reader->error, "cell %zu pairs rank %u with itself", i, pair.src);
        rb_cell *cell = &reader->cells[i];
        *cell = blank;
        cell->src = pair.src;
        cell->dst = pair.dst;
        cell->status = (uint16_t)status;
        if (!isnan(value_at(&setup, i))) {
            uint32_t own = (uint32_t)value_at(&setup, i);
            known[own] = known[own] ? known[own] : rb_result_add_setup(result, &setups[own]) + 1U;
            cell->setup = (uint16_t)(known[own] - 1);
        }
        if (!isnan(value_at(&samples, i)))
            cell->samples = (uint64_t)value_at(&samples, i);
        if (!isnan(value_at(&label, i)))
            cell->flow_label = (uint32_t)value_at(&label, i);
        if (!isnan(value_at(&detail, i)))
            cell->detail = first_detail + (uint32_t)value_at(&detail, i);
    }
    return true;
}

static bool read_figures(const round_reader *reader)
{
    for (const rb_field *field = rb_figure_fields; field->name; field++) {
        rb_column column;
        if (!rb_node_member(reader->columns, field->name))
            continue;
        if (!read_column(reader, field->name, FIGURE_OR_NULL, LARGEST_FIGURE, &column))
            return false;
        for (size_t i = 0; i < reader->count; i++)
            *(float *)((char *)&reader->cells[i] + field->offset) = (float)value_at(&column, i);
    }
    return true;
}

/* The columns 'setup' and 'detail' are indices into two lists that each round has for itself. */
static bool read_cells(const round_reader *reader, rb_result *result)
{
    const rb_node *details = rb_node_member(reader->record, "details");
    uint32_t first_detail = result->detail_count;
    for (size_t i = 0; i < rb_node_length(details); i++) {
        const char *text = rb_node_text(rb_node_item(details, i));
        if (!text)
            return rb_fail(reader->error, "details[%zu] is not text", i);
        *RB_APPEND(result->details, result->detail_count) = rb_strdup(text);
    }
    rb_records setups = {0};
    bool read = rb_parse_records(reader->record, "setups", rb_setup_fields, sizeof(rb_setup),
                                 RB_MOST_SETUPS, &setups, reader->error) &&
                make_cells(reader, setups.items, setups.count, first_detail, result);
    free(setups.items);
    if (read && result->setup_count > RB_MOST_SETUPS)
        return rb_fail(reader->error, "there are more than %d setups", RB_MOST_SETUPS);
    read = read && read_figures(reader);
    RB_EACH (const rb_cell, cell, reader->cells, read ? reader->count : 0)
        rb_result_put_cell(result, cell);
    return read;
}

static bool add_histogram(const rb_node *histogram, rb_step *step, rb_error *error)
{
    rb_column first, counts;
    if (!rb_parse_column(histogram, "first_bin", &first, error) ||
        !rb_parse_column(histogram, "counts", &counts, error))
        return false;
    size_t bins = counts.is_array ? counts.count : 0;
    if (first.is_array || !is_index(first.values[0], RB_HISTOGRAM_BINS + 1 - (double)bins))
        return rb_fail(error, "the histogram does not fit its %d bins", RB_HISTOGRAM_BINS);
    for (size_t i = 0; i < bins; i++) {
        if (!is_index(counts.values[i], RB_EXACT_COUNT + 2))
            return rb_fail(error, "the histogram holds what is not a count");
        step->histogram[(size_t)first.values[0] + i] += (uint64_t)counts.values[i];
    }
    return true;
}

bool rb_read_round(const rb_node *record, rb_result *result, size_t *cell_total, rb_error *error)
{
    round_reader reader = {record, rb_node_member(record, "cells"), .error = error};
    rb_round round = {0};
    rb_column src;
    if (!rb_parse_fields(record, rb_round_fields, &round, error) ||
        !rb_parse_column(reader.columns, "src", &src, error))
        return false;
    if (round.step >= result->step_count)
        return rb_fail(error, "'step' is %u, and the header has %u", round.step,
                       result->step_count);
    if (!src.is_array)
        return rb_fail(error, "'cells' needs an array 'src'");
    /* Fold a soak at the same round as the run did, so that both judge the same cells. */
    if (rb_result_fold(result, round.pass))
        *cell_total = result->cells_after_fold;
    reader.count = src.count;
    *cell_total += RB_MAX(src.count, 1);
    if (*cell_total > RB_MOST_CELLS)
        return rb_fail(error, "there are more than %d cells", RB_MOST_CELLS);
    rb_result_add_round(result, round);
    rb_step *step = &result->steps[round.step];
    const rb_node *histogram = rb_node_member(record, "histogram");
    RB_AUTO rb_cell *cells = reader.cells = rb_resize(NULL, reader.count + 1, sizeof *cells);
    return read_cells(&reader, result) && (!histogram || add_histogram(histogram, step, error));
}
