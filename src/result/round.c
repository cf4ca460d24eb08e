/* Reads a round's record. */
#include "records.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_FIGURE 1e15

typedef struct {
    const rb_parser *parser;
    const rb_node *columns;
    rb_cell *cells;
    size_t count;
    rb_error *error;
} round_reader;

static double value_at(const rb_column *column, size_t index)
{
    return column->values ? column->values[index] : column->single;
}

static bool is_index(double value, uint64_t bound)
{
    return value >= 0 && value < (double)bound && (double)(uint64_t)value == value;
}

static bool read_column(const round_reader *reader, const char *key, rb_column *column)
{
    if (!rb_parse_column(reader->parser, reader->columns, key, column, reader->error))
        return false;
    return !column->values || column->count == reader->count ||
           rb_fail(reader->error, "'%s' has %zu values for %zu cells", key, column->count,
                   reader->count);
}

static bool out_of_range(const round_reader *reader, const char *key, size_t cell)
{
    return rb_fail(reader->error, "'%s' of cell %zu is missing or out of range", key, cell);
}

/* Whole numbers below `bound`, or null where they are `optional`. */
static bool read_indices(const round_reader *reader, const char *key, uint64_t bound, bool optional,
                         rb_column *column)
{
    if (!read_column(reader, key, column))
        return false;
    for (size_t i = 0; i < reader->count; i++)
        if (isnan(value_at(column, i)) ? !optional : !is_index(value_at(column, i), bound))
            return out_of_range(reader, key, i);
    return true;
}

static bool read_statuses(const round_reader *reader)
{
    const rb_node *node = rb_node_member(reader->columns, "status");
    const char *single = rb_node_text(node);
    if (!single && rb_node_length(node) != reader->count)
        return rb_fail(reader->error, "'status' must be a name, or a name for each cell");
    for (size_t i = 0; i < reader->count; i++) {
        const char *name = single ? single : rb_node_text(rb_node_item(node, i));
        uint32_t status = name ? rb_name_index(rb_status_names, name) : RB_NONE;
        if (status == RB_NONE)
            return rb_fail(reader->error, "'status' of cell %zu is none that is known", i);
        reader->cells[i].status = (uint16_t)status;
    }
    return true;
}

static bool read_figures(const round_reader *reader)
{
    for (const rb_field *field = rb_figure_fields; field->name; field++) {
        rb_column column;
        if (!read_column(reader, field->name, &column))
            return false;
        for (size_t i = 0; i < reader->count; i++) {
            double value = value_at(&column, i);
            if (value < 0 || value > LARGEST_FIGURE)
                return out_of_range(reader, field->name, i);
            float figure = (float)value;
            memcpy((char *)&reader->cells[i] + field->offset, &figure, sizeof figure);
        }
    }
    return true;
}

/* Leaves `setup` and `detail` as indices into the round's own lists. */
static bool read_cells(const round_reader *reader, uint32_t ranks, size_t setups, size_t details)
{
    rb_column src, dst, samples, setup, detail;
    if (!read_indices(reader, "src", ranks, false, &src) ||
        !read_indices(reader, "dst", ranks, false, &dst) ||
        !read_indices(reader, "samples", RB_EXACT_COUNT + 2, true, &samples) ||
        !read_indices(reader, "setup", setups, true, &setup) ||
        !read_indices(reader, "detail", details, true, &detail))
        return false;
    for (size_t i = 0; i < reader->count; i++) {
        rb_cell *cell = &reader->cells[i];
        *cell = rb_cell_blank((rb_pair){(uint32_t)value_at(&src, i), (uint32_t)value_at(&dst, i)},
                              RB_OK);
        if (cell->src == cell->dst)
            return rb_fail(reader->error, "cell %zu pairs rank %u with itself", i, cell->src);
        if (!isnan(value_at(&samples, i)))
            cell->samples = (uint64_t)value_at(&samples, i);
        if (!isnan(value_at(&setup, i)))
            cell->setup = (uint16_t)value_at(&setup, i);
        if (!isnan(value_at(&detail, i)))
            cell->detail = (uint32_t)value_at(&detail, i);
    }
    return read_statuses(reader) && read_figures(reader);
}

static bool read_setups(const rb_node *list, rb_setup *setups, rb_error *error)
{
    for (size_t i = 0; i < rb_node_length(list); i++)
        if (!rb_parse_fields(rb_node_item(list, i), rb_setup_fields, &setups[i], error))
            return rb_fail(error, "setups[%zu]: %s", i, error->text);
    return true;
}

static bool read_details(const rb_node *list, rb_result *result, rb_error *error)
{
    for (size_t i = 0; i < rb_node_length(list); i++) {
        const char *text = rb_node_text(rb_node_item(list, i));
        if (!text)
            return rb_fail(error, "details[%zu] is not text", i);
        *RB_APPEND(result->details, result->detail_count) = rb_strdup(text);
    }
    return true;
}

static bool add_cells(round_reader *reader, rb_result *result, rb_step *step)
{
    const rb_node *setup_list = rb_node_member(reader->parser->root, "setups");
    const rb_node *detail_list = rb_node_member(reader->parser->root, "details");
    size_t setup_count = rb_node_length(setup_list);
    if (setup_count > RB_MOST_SETUPS)
        return rb_fail(reader->error, "there are more than %d setups", RB_MOST_SETUPS);
    uint32_t first_detail = result->detail_count;
    rb_setup *setups = rb_alloc(setup_count, sizeof *setups);
    reader->cells = rb_alloc(reader->count, sizeof *reader->cells);
    bool read = read_setups(setup_list, setups, reader->error) &&
                read_details(detail_list, result, reader->error) &&
                read_cells(reader, result->rank_count, setup_count, rb_node_length(detail_list));
    for (size_t i = 0; read && i < reader->count; i++) {
        const rb_cell *cell = &reader->cells[i];
        rb_result_add_cell(result, *cell, cell->setup == RB_NO_SETUP ? NULL : &setups[cell->setup],
                           NULL);
        if (cell->detail != RB_NONE)
            step->cells[step->cell_count - 1].detail = first_detail + cell->detail;
    }
    free(setups);
    free(reader->cells);
    return read && (result->setup_count <= RB_MOST_SETUPS ||
                    rb_fail(reader->error, "there are more than %d setups", RB_MOST_SETUPS));
}

static bool add_histogram(const rb_parser *parser, rb_step *step, rb_error *error)
{
    const rb_node *node = rb_node_member(parser->root, "histogram");
    rb_column first, counts;
    if (!node)
        return true;
    if (!rb_parse_column(parser, node, "first_bin", &first, error) ||
        !rb_parse_column(parser, node, "counts", &counts, error))
        return false;
    if (counts.count > RB_HISTOGRAM_BINS ||
        !is_index(first.single, RB_HISTOGRAM_BINS + 1 - counts.count))
        return rb_fail(error, "the histogram does not fit its %d bins", RB_HISTOGRAM_BINS);
    for (size_t i = 0; i < counts.count; i++) {
        if (!is_index(counts.values[i], RB_EXACT_COUNT + 2))
            return rb_fail(error, "the histogram holds what is not a count");
        step->histogram[(size_t)first.single + i] += (uint64_t)counts.values[i];
    }
    return true;
}

bool rb_read_round(const rb_parser *parser, rb_result *result, size_t *cell_total, rb_error *error)
{
    round_reader reader = {parser, rb_node_member(parser->root, "cells"), .error = error};
    rb_round round = {0};
    rb_column src;
    if (!rb_parse_fields(parser->root, rb_round_fields, &round, error) ||
        !rb_parse_column(parser, reader.columns, "src", &src, error))
        return false;
    if (round.step >= result->step_count)
        return rb_fail(error, "'step' is %u, and the header has %u", round.step,
                       result->step_count);
    if (!src.values)
        return rb_fail(error, "'cells' needs an array 'src'");
    /* Where the run did, so that both judge the same cells. */
    if (rb_result_fold(result, round.pass))
        *cell_total = result->cells_after_fold;
    reader.count = src.count;
    *cell_total += RB_MAX(src.count, 1);
    if (*cell_total > RB_MOST_CELLS)
        return rb_fail(error, "there are more than %d cells", RB_MOST_CELLS);
    rb_result_add_round(result, round);
    rb_step *step = &result->steps[round.step];
    return add_cells(&reader, result, step) && add_histogram(parser, step, error);
}
