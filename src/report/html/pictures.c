/* The data of the page's pictures, in script elements, which maps.js and charts.js draw. */
#include "page.h"

#include "../words.h"
#include "rdmabench/report.h"

/*
 * A cell is 18 bits, written as three characters: a figure's four digits and its power of ten, or
 * one of the codes above those. maps.js reads them.
 */
enum {
    LOWEST_POWER = -9,
    STATUS_CODES = 250000,
    NO_CELL = (1 << 18) - 1,
    CHARACTERS_A_CELL = 3,
    MAP_BYTES = 16000000, /* of a page; beyond it the maps are folded */
    DISTRIBUTION_BINS = 48,
    MOST_TO_DOWNLOAD = 512, /* workers; a larger grid would outweigh the rest of the page */
};

rb_emitter rb_open_picture(FILE *out, const char *type)
{
    rb_emitter json = {.out = out};
    fprintf(out, "<div class=\"picture\" data-type=\"%s\"><script type=\"application/json\">",
            type);
    rb_emit_open(&json, NULL, '{');
    return json;
}

void rb_close_picture(rb_emitter *json)
{
    rb_emit_close(json, '}');
    fputs("</script></div>\n", json->out);
}

static long cell_code(const rb_step *step, const rb_cell *cell, rb_cell_reading *reading)
{
    if (!cell)
        return NO_CELL;
    double value = reading(step, cell);
    if (!isfinite(value))
        return STATUS_CODES + cell->status;
    double power = fmax(floor(log10(fmax(value, 1e-30) * 1.00005)) - 3, LOWEST_POWER);
    long digits = lround(fmax(value, 0) / pow(10, power));
    return RB_MIN((lround(power) - LOWEST_POWER) * 10000 + RB_MIN(digits, 9999), STATUS_CODES - 1);
}

/* Row by row; of a mirrored matrix, only from the diagonal on. */
static void put_layer(rb_emitter *json, rb_grid *grid, rb_cell_reading *reading, const char *name)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const rb_summary *summary = grid->summary;
    const rb_spread *spread = reading == rb_cell_value ? &summary->spread : &summary->tail;
    bool mirrored = summary->step->kind != RB_BANDWIDTH;
    rb_grid_fill(grid, reading);
    RB_AUTO char *codes = rb_alloc((size_t)grid->side * grid->side * CHARACTERS_A_CELL + 1, 1);
    char *end = codes;
    rb_emit_open(json, NULL, '{');
    rb_emit_open(json, "retested", '[');
    for (uint32_t row = 0; row < grid->side; row++) {
        for (uint32_t column = mirrored ? row : 0; column < grid->side; column++) {
            const rb_cell *cell = rb_grid_cell(grid, row, column, &(rb_cell){0});
            long code = cell_code(summary->step, cell, reading);
            for (int shift = 6 * (CHARACTERS_A_CELL - 1); shift >= 0; shift -= 6)
                *end++ = alphabet[code >> shift & 63];
            if (cell && reading == rb_cell_value &&
                summary->result->rounds[cell->round].phase == RB_RETEST)
                rb_emit_count(json, NULL, (uint64_t)row * grid->side + column);
        }
    }
    rb_emit_close(json, ']');
    rb_emit_text(json, "name", name);
    rb_emit_figure(json, "min", spread->min);
    rb_emit_figure(json, "median", spread->median);
    rb_emit_figure(json, "max", spread->max);
    rb_emit_text(json, "codes", codes);
    rb_emit_close(json, '}');
}

/* The least fold at which the maps of all the tests fit in MAP_BYTES. */
static uint32_t page_fold(const rb_result *result)
{
    double ranks = result->cluster.worker_count, ports = result->cluster.driven_count, cells = 0;
    for (uint32_t i = 0; i < result->step_count; i++) {
        const rb_step *step = &result->steps[i], *first = result->steps;
        while (!rb_same_series(first, step))
            first++;
        if (first == step && !rb_is_load(step))
            cells += step->kind == RB_LATENCY ? ranks * ranks
                                              : ports * ports * (step->kind == RB_CHECK ? 0.5 : 2);
    }
    return (uint32_t)fmax(1, ceil(sqrt(cells * CHARACTERS_A_CELL / MAP_BYTES)));
}

static int by_switch_and_rail(const void *left, const void *right, void *context)
{
    const rb_document *document = context;
    const uint32_t *group = document->judgement->group;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const rb_cluster *cluster = &document->result->cluster;
    uint32_t p = cluster->workers[a].port, q = cluster->workers[b].port;
    if (group && group[p] != group[q])
        return group[p] < group[q] ? -1 : 1;
    if (cluster->ports[p].rail != cluster->ports[q].rail)
        return cluster->ports[p].rail < cluster->ports[q].rail ? -1 : 1;
    return (a > b) - (a < b);
}

static void put_axis(rb_emitter *json, const rb_document *document, const rb_grid *grid)
{
    rb_emit_text(json, "noun", rb_worker_noun(&document->result->cluster));
    rb_emit_open(json, "axis", '[');
    for (uint32_t i = 0; i < grid->worker_count; i++) {
        uint32_t port = document->result->cluster.workers[grid->workers[i]].port;
        rb_emit_open(json, NULL, '{');
        rb_emit_text(json, "name", rb_row_label(document->result, grid->workers[i]).text);
        rb_emit_text(json, "host",
                     document->result->cluster
                         .hosts[document->result->cluster.workers[grid->workers[i]].host]
                         .name);
        rb_emit_text(json, "switch", rb_switch_name(document->judgement, port));
        rb_emit_count(json, "rail", document->result->cluster.ports[port].rail);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
}

static void put_statuses(rb_emitter *json)
{
    rb_emit_open(json, "statuses", '[');
    for (rb_status status = RB_OK; rb_status_names[status]; status++) {
        rb_emit_open(json, NULL, '{');
        rb_emit_text(json, "name", rb_status_names[status]);
        rb_emit_flag(json, "fault", rb_status_is_fault(status));
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
}

/* Bins of equal ratio from `low` to `high`. */
static void put_bars(FILE *out, const char *title, const char *unit, double low, double high,
                     const uint64_t *counts, size_t count)
{
    rb_emitter json = rb_open_picture(out, "bars");
    rb_emit_text(&json, "title", title);
    rb_emit_text(&json, "unit", unit);
    rb_emit_figure(&json, "low", low);
    rb_emit_figure(&json, "high", high);
    rb_emit_histogram(&json, counts, count);
    rb_emit_count(&json, "bins", count);
    rb_close_picture(&json);
}

static void put_distribution(FILE *out, const rb_summary *summary)
{
    if (summary->spread.count < 3 || !(summary->spread.max > 0))
        return;
    double high = summary->spread.max * 1.02;
    double low = fmax(summary->spread.min / 1.02, high / 1e6);
    uint64_t counts[DISTRIBUTION_BINS] = {0};
    RB_EACH_SHOWN (cell, summary, rb_members_read(rb_cell_value)) {
        double value = rb_cell_value(summary->step, cell);
        if (!isnan(value))
            counts[(size_t)(log(fmax(value / low, 1)) / log(high / low) * DISTRIBUTION_BINS)]++;
    }
    put_bars(out,
             summary->step->kind == RB_BANDWIDTH ? "Directions by bandwidth"
                                                 : "Pairs by median latency",
             rb_step_unit(summary->step), low, high, counts, DISTRIBUTION_BINS);
}

/* The same bytes as --matrix writes. */
static void put_download(FILE *out, const rb_summary *summary)
{
    if (summary->result->cluster.worker_count > MOST_TO_DOWNLOAD) {
        fputs("<p class=\"controls\">For this matrix as a spreadsheet, give --matrix FILE.</p>\n",
              out);
        return;
    }
    RB_AUTO char *grid = NULL;
    size_t bytes;
    FILE *memory = rb_allocated(open_memstream(&grid, &bytes));
    rb_write_matrix(memory, summary->result, summary->step);
    fclose(memory);
    fputs("<p class=\"controls\"><a download=\"", out);
    rb_put_markup(out, rb_matrix_name(summary->result, summary->step).text);
    fputs(".csv\" href=\"data:text/csv;charset=utf-8,", out);
    for (const char *at = grid; *at; at++) {
        if (strchr(RB_DIGITS ".,", *at))
            fputc(*at, out);
        else
            fprintf(out, "%%%02X", (unsigned char)*at);
    }
    fputs("\">Download this matrix as CSV</a></p>\n", out);
}

void rb_html_matrix(const rb_document *document, const rb_summary *summary)
{
    static const char *const layers[][2] = {[RB_LATENCY] = {"median", "p99"},
                                            [RB_BANDWIDTH] = {"bandwidth", "worst window"},
                                            [RB_CHECK] = {"data check"}};
    const rb_step *step = summary->step;
    rb_grid grid = rb_grid_new(summary);
    grid.fold = page_fold(document->result);
    qsort_r(grid.workers, grid.worker_count, sizeof *grid.workers, by_switch_and_rail,
            (void *)document);
    rb_emitter json = rb_open_picture(document->out, "maps");
    rb_emit_text(&json, "test", step->test);
    rb_emit_text(&json, "unit", rb_step_unit(step));
    rb_emit_flag(&json, "directed", step->kind == RB_BANDWIDTH);
    rb_emit_count(&json, "fold", grid.fold);
    put_statuses(&json);
    put_axis(&json, document, &grid);
    rb_emit_open(&json, "layers", '[');
    put_layer(&json, &grid, rb_cell_value, layers[step->kind][0]);
    if (summary->tail.count)
        put_layer(&json, &grid, rb_cell_tail, layers[step->kind][1]);
    rb_emit_close(&json, ']');
    rb_close_picture(&json);
    rb_grid_free(&grid);
    if (rb_has_matrix(step))
        put_download(document->out, summary);
    put_distribution(document->out, summary);
}

void rb_html_histogram(const rb_document *document, const rb_step *step)
{
    static const uint64_t empty[RB_HISTOGRAM_BINS];
    rb_label title = rb_label_of("Samples by latency at %s", rb_size_text(step->size).text);
    if (memcmp(step->histogram, empty, sizeof empty) != 0)
        put_bars(document->out, title.text, "us", rb_bin_start_us(0),
                 rb_bin_start_us(RB_HISTOGRAM_BINS), step->histogram, RB_HISTOGRAM_BINS);
}

void rb_html_curve(const rb_document *document, const rb_summary *by_size, size_t count)
{
    rb_emitter json = rb_open_picture(document->out, "curve");
    rb_emit_text(&json, "unit", rb_step_unit(by_size->step));
    rb_emit_open(&json, "points", '[');
    RB_EACH (const rb_summary, summary, by_size, count) {
        if (!(summary->spread.min > 0) || !summary->step->size)
            continue;
        rb_emit_open(&json, NULL, '{');
        rb_emit_figure(&json, "bytes", (double)summary->step->size);
        rb_emit_text(&json, "size", rb_size_text(summary->step->size).text);
        rb_emit_figure(&json, "min", summary->spread.min);
        rb_emit_figure(&json, "median", summary->spread.median);
        rb_emit_figure(&json, "max", summary->spread.max);
        rb_emit_close(&json, '}');
    }
    rb_emit_close(&json, ']');
    rb_close_picture(&json);
}
