/* A section for each test: its sizes, its matrix, its spread and its worst pairs. */
#include "document.h"

#include "../words.h"

/* A cell has either latencies or rates, and the columns that stay empty are not drawn. */
static rb_table cell_table(void)
{
    return rb_table_new("rlrrrrrrrrrrrrrl", "size|pair|samples|min|median|mean|p99|p99.9|max|stdev|"
                                            "Gb/s|worst window|Mmsg/s|+/-|lost|note");
}

static void add_percent(rb_table *table, double percent)
{
    if (isfinite(percent))
        rb_table_add(table, percent < 10 ? "%.2g%%" : "%.1f%%", percent);
    else
        rb_table_text(table, "");
}

/* A row of the table by size, which has every figure, or else of the worst pairs. */
static void add_cell(rb_table *table, const rb_summary *summary, const rb_cell *cell, bool by_size)
{
    const rb_step *step = summary->step;
    uint64_t size = rb_cell_size(summary->result, step, cell);
    rb_pair flow = rb_flow(step, cell->src, cell->dst);
    rb_table_text(table, by_size || size != step->size ? rb_size_text(size).text : "");
    if (!by_size)
        rb_table_pair(table, summary, cell);
    else if (step->kind == RB_BANDWIDTH)
        rb_table_add(table, "%u -> %u", flow.src, flow.dst);
    else
        rb_table_text(table, "");
    rb_table_count(table, by_size ? cell->samples : 0);
    rb_table_figure(table, by_size ? cell->min_us : NAN);
    rb_table_figure(table, cell->median_us);
    rb_table_figure(table, by_size ? cell->mean_us : NAN);
    rb_table_figure(table, cell->p99_us);
    rb_table_figure(table, by_size ? cell->p999_us : NAN);
    rb_table_figure(table, cell->max_us);
    rb_table_figure(table, by_size ? cell->stdev_us : NAN);
    rb_table_figure(table, cell->gbit_s);
    rb_table_figure(table, cell->worst_gbit_s);
    rb_table_figure(table, rb_mmsg_s(cell->gbit_s, size));
    add_percent(table, cell->interval_pct);
    add_percent(table, cell->lost_pct);
    const char *note = summary->result->rounds[cell->round].phase == RB_RETEST ? "retest" : "";
    rb_table_text(table, cell->status == RB_OK ? note : rb_status_names[cell->status]);
}

/* The error message of the worst cell, if that failed. */
static void describe_failure(const rb_document *document, const rb_summary *steps, size_t count)
{
    const rb_result *result = document->result;
    rb_text text = {0};
    for (const rb_summary *summary = steps; summary < steps + count && !text.length; summary++) {
        const rb_cell *cell = summary->worst_count ? summary->worst : NULL;
        if (cell && cell->status != RB_OK && cell->detail != RB_NONE)
            rb_text_add(&text, "%s and %s, %s: %s",
                        rb_worker_label(&result->cluster, cell->src).text,
                        rb_worker_label(&result->cluster, cell->dst).text,
                        rb_status_names[cell->status], result->details[cell->detail]);
    }
    rb_document_paragraph(document, &text);
}

static void describe_two_ranks(const rb_document *document, const rb_summary *steps, size_t count)
{
    rb_table table = cell_table();
    RB_EACH (const rb_summary, summary, steps, count)
        RB_EACH_SHOWN (cell, summary, RB_ALL_MEMBERS)
            add_cell(&table, summary, cell, true);
    rb_document_table(document, NULL, &table);
}

static void describe_sizes(const rb_document *document, const rb_summary *steps, size_t count)
{
    bool bandwidth = steps->step->kind == RB_BANDWIDTH;
    rb_table table = rb_table_new(
        "rrrrrrrrr", bandwidth ? "size|pairs|lowest|median|highest|worst window|median Mmsg/s|"
                                 "failed|unmeasured"
                               : "size|pairs|lowest|median|highest|highest p99|median p99|failed|"
                                 "unmeasured");
    RB_EACH (const rb_summary, summary, steps, count) {
        rb_table_text(&table, rb_size_text(summary->step->size).text);
        rb_table_add(&table, "%zu", summary->shown_count);
        rb_table_figure(&table, summary->spread.min);
        rb_table_figure(&table, summary->spread.median);
        rb_table_figure(&table, summary->spread.max);
        rb_table_figure(&table, bandwidth ? summary->tail.min : summary->tail.max);
        rb_table_figure(&table, bandwidth ? rb_mmsg_s(summary->spread.median, summary->step->size)
                                          : summary->tail.median);
        rb_table_count(&table, summary->spread.failed);
        rb_table_count(&table, summary->unmeasured);
    }
    rb_document_table(document, NULL, &table);
}

static void add_counts(rb_text *text, const rb_summary *summary)
{
    size_t count = summary->shown_count;
    rb_text_add(text, "%zu %s%s: %zu ok", count,
                summary->step->kind == RB_BANDWIDTH ? "direction" : "pair", rb_plural(count),
                count - summary->spread.failed - summary->unmeasured);
    if (summary->spread.failed)
        rb_text_add(text, ", %zu failed", summary->spread.failed);
    if (summary->unmeasured)
        rb_text_add(text, ", %zu unmeasured", summary->unmeasured);
    if (summary->retested)
        rb_text_add(text, "; %zu shown as retested", summary->retested);
    rb_text_add(text, ".");
}

static void describe_spread(const rb_document *document, const rb_summary *summary)
{
    const rb_spread *spread = &summary->spread;
    const rb_step *step = summary->step;
    const char *unit = rb_step_unit(step);
    rb_text text = {0};
    add_counts(&text, summary);
    if (spread->count)
        rb_text_add(&text, " Lowest %s, median %s, highest %s %s", rb_figure_text(spread->min).text,
                    rb_figure_text(spread->median).text, rb_figure_text(spread->max).text, unit);
    if (spread->count > 20)
        rb_text_add(&text, "; nine in ten from %s to %s", rb_figure_text(spread->p5).text,
                    rb_figure_text(spread->p95).text);
    rb_text_add(&text, "%s", spread->count ? "." : "");
    if (step->kind == RB_LATENCY && summary->tail.count)
        rb_text_add(&text, " p99: median %s, highest %s us.",
                    rb_figure_text(summary->tail.median).text,
                    rb_figure_text(summary->tail.max).text);
    if (step->kind == RB_BANDWIDTH && summary->worst_moment != RB_NONE &&
        !rb_patterns[document->result->pattern].fans) {
        rb_cell moment = rb_cell_at(step, summary->worst_moment);
        rb_pair flow = rb_flow(step, moment.src, moment.dst);
        rb_text_add(&text, " Worst window: %s Gb/s, from %s %u to %u%s.",
                    rb_figure_text(moment.worst_gbit_s).text,
                    rb_worker_noun(&document->result->cluster), flow.src, flow.dst,
                    moment.worst_gbit_s < summary->tail.min ? ", in a measurement that was repeated"
                                                            : "");
    }
    rb_document_paragraph(document, &text);
}

/* All of a failed port's pairs are bad, so it gets one row. */
static void add_worst(rb_table *table, const rb_document *document, const rb_summary *summary)
{
    const rb_cluster *cluster = &summary->result->cluster;
    rb_blame *blame = rb_blame_ports(summary->result, document->judgement);
    RB_AUTO bool *shown = rb_alloc(cluster->port_count, sizeof *shown);
    size_t rows[RB_WORST_PAIRS];
    for (size_t count = 0; count < summary->worst_count; count++) {
        rb_cell worst;
        bool found = false;
        RB_EACH_SHOWN (cell, summary, rb_members_read(rb_cell_value)) {
            if (!rb_worse_cell(summary->step, cell, found ? &worst : NULL, rb_cell_value) ||
                shown[cluster->workers[cell->src].port] ||
                shown[cluster->workers[cell->dst].port] ||
                (summary->step->kind == RB_CHECK && cell->status == RB_OK))
                continue;
            size_t row = 0;
            while (row < count && rows[row] != RB_INDEX_OF(cell))
                row++;
            if (row == count) {
                worst = rb_cell_at(summary->step, rows[count] = RB_INDEX_OF(cell));
                found = true;
            }
        }
        if (!found)
            break;
        add_cell(table, summary, &worst, false);
        const uint32_t ends[] = {cluster->workers[worst.src].port,
                                 cluster->workers[worst.dst].port};
        RB_EACH (const uint32_t, port, ends, RB_COUNT(ends))
            shown[*port] = blame[*port].failures;
    }
    rb_blame_free(blame, summary->result);
}

static void describe_pairs(const rb_document *document, const rb_summary *summary)
{
    if (summary->worst_count)
        document->matrix(document, summary);
    if (document->result->cluster.worker_count == 2 && summary->step->kind != RB_CHECK)
        return;
    describe_spread(document, summary);
    rb_table table = cell_table();
    add_worst(&table, document, summary);
    rb_document_table(document, "The worst:", &table);
    rb_describe_rails(document, summary);
}

/* The size that says most about a fabric: the smallest for latency, the largest for bandwidth. */
static const rb_summary *main_size(const rb_summary *steps, size_t count)
{
    const rb_summary *best = steps;
    RB_EACH (const rb_summary, summary, steps, count) {
        uint64_t size = summary->step->size, held = best->step->size;
        bool beyond = steps->step->kind == RB_BANDWIDTH ? size > held : size < held;
        if (summary->shown_count &&
            (!best->shown_count || (beyond && (summary->spread.count || summary->spread.failed))))
            best = summary;
    }
    return best;
}

static void describe_series(const rb_document *document, const rb_summary *steps, size_t count)
{
    const rb_step *step = steps->step;
    const rb_summary *main_step = main_size(steps, count);
    bool two_ranks = document->result->cluster.worker_count == 2;
    rb_text text = {0};
    rb_text_add(&text, "%s, %s%s%s: %s", rb_step_label(step).text, rb_size_text(step->size).text,
                count > 1 ? " to " : "",
                count > 1 ? rb_size_text(steps[count - 1].step->size).text : "",
                rb_step_meaning(step));
    document->heading(document, text.data);
    free(rb_text_take(&text));
    if (!main_step->shown_count) {
        document->paragraph(document, "Not measured.");
        return;
    }
    rb_describe_setups(document, steps, count);
    if (count > 1 && step->kind != RB_CHECK && document->curve)
        document->curve(document, steps, count);
    if (count > 1 && !two_ranks) {
        describe_sizes(document, steps, count);
        rb_text_add(&text, "At %s:", rb_size_text(main_step->step->size).text);
        rb_document_paragraph(document, &text);
    }
    if (rb_is_load(step))
        describe_spread(document, main_step);
    else if (count == 1 || !two_ranks)
        describe_pairs(document, main_step);
    if (two_ranks && (step->kind != RB_CHECK || count > 1))
        describe_two_ranks(document, steps, count);
    describe_failure(document, steps, count);
    rb_describe_flow_groups(document, steps, count);
    RB_EACH (const rb_summary, summary, steps, count)
        rb_describe_fan(document, summary, summary == main_step);
    rb_describe_load(document, steps, count);
    if (!rb_is_load(step) && rb_pass_count(document->result) > 1)
        rb_describe_moments(document, main_step);
    for (size_t i = 0; i < count; i++)
        document->histogram(document, steps[i].step);
}

void rb_describe_tests(const rb_document *document)
{
    const rb_result *result = document->result;
    RB_AUTO rb_summary *series = rb_alloc(result->step_count, sizeof *series);
    RB_AUTO bool *done = rb_alloc(result->step_count, sizeof *done);
    for (uint32_t first = 0; first < result->step_count; first++) {
        size_t count = 0;
        if (done[first] ||
            (rb_is_load_phase(&result->steps[first]) && !result->steps[first].cell_count))
            continue;
        for (uint32_t i = first; i < result->step_count; i++) {
            if (!rb_same_series(&result->steps[first], &result->steps[i]))
                continue;
            series[count++] = rb_summarise(result, &result->steps[i]);
            done[i] = true;
        }
        describe_series(document, series, count);
        while (count)
            rb_summary_free(&series[--count]);
    }
    rb_describe_qps(document);
}
