/* Writes the result file. docs/outputs.md describes the format. */
#include "rdmabench/result.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const size_t MOST_CACHED_BYTES = 32 << 20;

struct rb_saver {
    int fd;
    char *name;
    const rb_result *result;
    int failure;    /* an errno, which is kept: writing after a cut line would damage the file */
    bool open_line; /* the file may lack its last line end */

    size_t cached; /* bytes, since the page cache was last told to drop them */

    /* What is in the file: */
    bool header;
    uint64_t rounds; /* counting those that the result has since forgotten */
    size_t notes, paths, trains;
    rb_ending ending;
    uint64_t ended_ms;
    uint64_t (*histograms)[RB_HISTOGRAM_BINS];

    rb_emitter json; /* the record being made */
    char *line;
    size_t length;
};

static bool ends_with_line_end(int fd)
{
    char last;
    off_t size = lseek(fd, 0, SEEK_END);
    return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last == '\n';
}

rb_saver *rb_saver_new(int fd, const char *name, const rb_result *result, bool resumed)
{
    rb_saver *saver = rb_alloc(1, sizeof *saver);
    *saver = (rb_saver){.fd = fd, .name = rb_strdup(name), .result = result, .header = resumed};
    saver->json.out = rb_allocated(open_memstream(&saver->line, &saver->length));
    saver->histograms = rb_alloc(result->step_count, sizeof *saver->histograms);
    if (!resumed)
        return saver;
    saver->open_line = !ends_with_line_end(fd);
    saver->rounds = result->forgotten_rounds + result->round_count;
    saver->notes = result->note_count;
    saver->paths = result->path_count;
    saver->trains = result->train_count;
    saver->ending = result->ending;
    saver->ended_ms = result->ended_ms;
    for (uint32_t i = 0; i < result->step_count; i++)
        memcpy(saver->histograms[i], result->steps[i].histogram, sizeof *saver->histograms);
    return saver;
}

bool rb_saver_has_failed(const rb_saver *saver)
{
    return saver && saver->failure;
}

void rb_saver_free(rb_saver *saver)
{
    if (!saver)
        return;
    fclose(saver->json.out);
    free(saver->line);
    free(saver->histograms);
    free(saver->name);
    free(saver);
}

static rb_emitter *begin_record(rb_saver *saver, const char *type)
{
    rewind(saver->json.out);
    if (saver->open_line)
        fputc('\n', saver->json.out);
    saver->open_line = saver->json.after_value = false;
    rb_emit_open(&saver->json, NULL, '{');
    rb_emit_text(&saver->json, "record", type);
    return &saver->json;
}

static void end_record(rb_saver *saver)
{
    fputs("}\n", saver->json.out);
    if (fflush(saver->json.out) != 0 || ferror(saver->json.out))
        saver->failure = ENOMEM;
    for (size_t done = 0; done < saver->length && !saver->failure;) {
        ssize_t written = write(saver->fd, saver->line + done, saver->length - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            saver->failure = written ? errno : ENOSPC;
    }
    /* Gigabytes would fill the page cache. This starts writing, and drops what is written. */
    if ((saver->cached += saver->length) > MOST_CACHED_BYTES) {
        posix_fadvise(saver->fd, 0, 0, POSIX_FADV_DONTNEED);
        saver->cached = 0;
    }
}

static void save_plain(rb_saver *saver, const char *type, const rb_field *fields,
                       const void *record)
{
    rb_emit_fields(begin_record(saver, type), fields, record);
    end_record(saver);
}

static void save_header(rb_saver *saver)
{
    const rb_result *result = saver->result;
    rb_emitter *json = begin_record(saver, "rdmabench");
    rb_emit_count(json, "format", RB_RESULT_FORMAT);
    rb_emit_fields(json, rb_run_fields, result);
    rb_emit_records(json, "settings", rb_setting_fields, result->settings, result->setting_count,
                    sizeof(rb_setting));
    rb_emit_records(json, "steps", rb_step_fields, result->steps, result->step_count,
                    sizeof(rb_step));
    rb_emit_open(json, "endpoints", '[');
    for (uint32_t i = 0; i < rb_endpoint_count(&result->cluster); i++) {
        rb_endpoint endpoint = rb_endpoint_at(&result->cluster, i);
        rb_emit_record(json, NULL, rb_endpoint_fields, &endpoint);
    }
    rb_emit_close(json, ']');
    rb_emit_open(json, "inputs", '{');
    for (size_t i = 0; i < RB_INPUTS; i++)
        if (result->inputs[i].text)
            rb_emit_record(json, rb_input_names[i], rb_input_fields, &result->inputs[i]);
    rb_emit_close(json, '}');
    end_record(saver);
    saver->header = true;
}

void rb_saver_add_placements(rb_saver *saver)
{
    const rb_cluster *cluster = &saver->result->cluster;
    rb_emitter *json = begin_record(saver, "placement");
    rb_emit_open(json, "endpoints", '[');
    for (uint32_t i = 0; i < cluster->worker_count; i++) {
        rb_endpoint endpoint = rb_endpoint_at(cluster, i);
        rb_emit_record(json, NULL, rb_placement_fields, &endpoint);
    }
    rb_emit_close(json, ']');
    end_record(saver);
}

/* One member of every cell of a round. NAN stands for null. */
typedef struct {
    double *values;
    size_t count;
} column;

static bool is_uniform(column cells)
{
    for (size_t i = 1; i < cells.count; i++)
        if (cells.values[i] != *cells.values && !(isnan(cells.values[i]) && isnan(*cells.values)))
            return false;
    return true;
}

/* A column of nulls is left out, and one of equal values is written as that value. */
static void put_numbers(rb_emitter *json, const char *key, column cells, bool figures)
{
    if (!is_uniform(cells))
        rb_emit_numbers(json, key, cells.values, cells.count, figures);
    else if (cells.count && figures && !isnan(*cells.values))
        rb_emit_figure(json, key, *cells.values);
    else if (cells.count && !isnan(*cells.values))
        rb_emit_count(json, key, (uint64_t)*cells.values);
}

static void put_statuses(rb_emitter *json, column cells)
{
    if (!is_uniform(cells)) {
        rb_emit_open(json, "status", '[');
        RB_EACH (const double, status, cells.values, cells.count)
            rb_emit_text(json, NULL, rb_status_names[(int)*status]);
        rb_emit_close(json, ']');
    } else if (cells.count) {
        rb_emit_text(json, "status", rb_status_names[(int)*cells.values]);
    }
}

/* The setups or the details that a round uses, as indices into the result's. */
typedef struct {
    uint32_t *indices;
    size_t count;
} used_list;

static double place_in(used_list *used, uint32_t index, uint32_t none)
{
    if (index == none)
        return NAN;
    for (size_t i = used->count; i-- > 0;)
        if (used->indices[i] == index)
            return (double)i;
    *RB_APPEND(used->indices, used->count) = index;
    return (double)(used->count - 1);
}

/* Fills the column with `value`, an expression of `cell`; once, if its `members` do not vary. */
#define GATHER(members, value)                                                 \
    values.count = varying & (members) ? cells.count : RB_MIN(cells.count, 1); \
    for (size_t i = 0; i < values.count; i++) {                                \
        const rb_cell *cell = &cells.items[i];                                 \
        values.values[i] = (double)(value);                                    \
    }

/* The columns, and then the two lists that the columns 'setup' and 'detail' refer to. */
static void put_cells(rb_emitter *json, const rb_result *result, const rb_round *round)
{
    rb_cell_list cells =
        rb_unpack_cells(&result->steps[round->step], round->first_cell, round->cell_count);
    column values = {rb_alloc(round->cell_count, sizeof(double)), round->cell_count};
    used_list setups = {0}, details = {0};
    rb_members varying =
                   rb_varying_members(cells.items, cells.count) | RB_MEMBER(src) | RB_MEMBER(dst),
               status_and_setup = 1U << offsetof(rb_cell, status) / 4;
    rb_emit_open(json, "cells", '{');
    GATHER(RB_MEMBER(src), cell->src)
    rb_emit_numbers(json, "src", values.values, values.count, false);
    GATHER(RB_MEMBER(dst), cell->dst)
    rb_emit_numbers(json, "dst", values.values, values.count, false);
    GATHER(status_and_setup, cell->status)
    put_statuses(json, values);
    GATHER(RB_MEMBER(samples), RB_MIN(cell->samples, RB_EXACT_COUNT))
    put_numbers(json, "samples", values, false);
    GATHER(RB_MEMBER(flow_label), cell->flow_label ? (double)cell->flow_label : NAN)
    put_numbers(json, "flow_label", values, false);
    GATHER(status_and_setup, place_in(&setups, cell->setup, RB_NO_SETUP))
    put_numbers(json, "setup", values, false);
    GATHER(RB_MEMBER(detail), place_in(&details, cell->detail, RB_NONE))
    put_numbers(json, "detail", values, false);
    for (const rb_field *field = rb_figure_fields; field->name; field++) {
        /* Rounding can take a share below zero, for which the reader would refuse the file. */
        GATHER(1U << field->offset / 4,
               rb_cell_figure(cell, field) < 0 ? 0 : rb_cell_figure(cell, field))
        put_numbers(json, field->name, values, true);
    }
    rb_emit_close(json, '}');

    rb_emit_open(json, "setups", '[');
    RB_EACH (const uint32_t, index, setups.indices, setups.count)
        rb_emit_record(json, NULL, rb_setup_fields, &result->setups[*index]);
    rb_emit_close(json, ']');
    rb_emit_open(json, "details", '[');
    RB_EACH (const uint32_t, index, details.indices, details.count)
        rb_emit_text(json, NULL, result->details[*index]);
    rb_emit_close(json, ']');
    free(details.indices);
    free(setups.indices);
    free(values.values);
    free(cells.copy);
}

static void save_round(rb_saver *saver, const rb_round *round)
{
    const rb_step *step = &saver->result->steps[round->step];
    rb_emitter *json = begin_record(saver, "round");
    rb_emit_fields(json, rb_round_fields, round);
    put_cells(json, saver->result, round);

    uint64_t gained[RB_HISTOGRAM_BINS], *saved = saver->histograms[round->step];
    for (size_t i = 0; i < RB_HISTOGRAM_BINS; i++) {
        gained[i] = RB_MIN(step->histogram[i] - saved[i], RB_EXACT_COUNT);
        saved[i] = step->histogram[i];
    }
    rb_emit_histogram(json, gained, RB_HISTOGRAM_BINS);
    end_record(saver);
}

static void save_additions(rb_saver *saver)
{
    const rb_result *result = saver->result;
    if (!saver->header)
        save_header(saver);
    uint64_t rounds = result->forgotten_rounds + result->round_count;
    if (saver->rounds < rounds || saver->notes < result->note_count ||
        saver->paths < result->path_count)
        saver->ending = RB_CUT_SHORT;
    while (saver->rounds < rounds)
        save_round(saver, &result->rounds[saver->rounds++ - result->forgotten_rounds]);
    while (saver->paths < result->path_count)
        save_plain(saver, "path", rb_path_fields, &result->paths[saver->paths++]);
    while (saver->trains < result->train_count)
        save_plain(saver, "train", rb_train_fields, &result->trains[saver->trains++]);
    while (saver->notes < result->note_count)
        save_plain(saver, "note", rb_note_fields, &result->notes[saver->notes++]);
    if (result->ending != RB_CUT_SHORT &&
        (result->ending != saver->ending || result->ended_ms != saver->ended_ms))
        save_plain(saver, "end", rb_end_fields, result);
    saver->ending = result->ending;
    saver->ended_ms = result->ended_ms;
}

bool rb_saver_update(rb_saver *saver, rb_error *error)
{
    if (saver && !saver->failure)
        save_additions(saver);
    return !rb_saver_has_failed(saver) ||
           rb_fail(error, "cannot write %s: %s", saver->name, strerror(saver->failure));
}
