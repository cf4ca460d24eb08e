/* Tables for rails, bisection, incast, loaded latency and soaks. */
#include "document.h"

#include "../words.h"

enum {
    MOST_MOMENTS = 32,
    MOST_EVENTS = 40,
    SKEWED_MEAN = 4 /* times the median */
};

void rb_describe_rails(const rb_document *document, const rb_summary *summary)
{
    if (summary->step->kind == RB_CHECK)
        return;
    size_t count;
    RB_AUTO rb_rail_spread *rails = rb_rail_spreads(summary, rb_cell_value, &count);
    rb_table table = rb_table_new("lrrrrr", "rail|measured|lowest|median|highest|failed");
    for (size_t i = 0; count > 1 && i < count; i++) {
        rb_table_add(&table, rails[i].rail == RB_NONE ? "between rails" : "%u", rails[i].rail);
        rb_table_add(&table, "%zu", rails[i].spread.count);
        rb_table_figure(&table, rails[i].spread.min);
        rb_table_figure(&table, rails[i].spread.median);
        rb_table_figure(&table, rails[i].spread.max);
        rb_table_count(&table, rails[i].spread.failed);
    }
    rb_document_table(document, "By rail:", &table);
}

static void add_flow_group(rb_table *table, const rb_summary *summary, const rb_flow_group *group)
{
    bool incast = group->target != RB_NONE;
    rb_table_add(table, "%" PRIu64, (uint64_t)group->plan_round + 1);
    rb_table_add(table, "%zu", group->flows);
    rb_table_count(table, group->failed);
    rb_table_figure(table, group->total_gbit_s);
    rb_table_figure(table, incast ? group->fairness : NAN);
    if (group->slowest.status == RB_OK)
        rb_table_figure(table, group->slowest.gbit_s);
    else
        rb_table_text(table, rb_status_names[group->slowest.status]);
    rb_table_pair(table, summary, &group->slowest);
}

void rb_describe_flow_groups(const rb_document *document, const rb_summary *steps, size_t count)
{
    bool incast = rb_patterns[document->result->pattern].one_target;
    rb_table table = rb_table_new(
        "rrrrrrrl", incast ? "size|round|flows|failed|total Gb/s|fairness|slowest|slowest flow"
                           : "size|cut|flows|failed|total Gb/s||slowest|slowest flow");
    RB_EACH (const rb_summary, summary, steps, count) {
        size_t group_count;
        RB_AUTO rb_flow_group *groups = rb_flow_groups(summary, &group_count);
        for (size_t i = 0; i < group_count; i++) {
            rb_table_text(&table, count > 1 ? rb_size_text(summary->step->size).text : "");
            add_flow_group(&table, summary, &groups[i]);
        }
    }
    rb_document_table(document,
                      incast ? "Incast, with Jain's fairness, which is 1 for equal shares:"
                             : "Bisection, with the flows of both directions in each total:",
                      &table);
}

static void add_ratio(rb_table *table, double quiet, double loaded, double ratio)
{
    rb_table_figure(table, quiet);
    rb_table_figure(table, loaded);
    rb_table_add(table, isfinite(ratio) ? "%.2fx" : "unknown", ratio);
}

/* A long stall yields few samples, so it raises the mean and leaves the median alone. */
static size_t count_skewed(const rb_summary *summary)
{
    size_t count = 0;
    RB_EACH_SHOWN (cell, summary, RB_ALL_MEMBERS) {
        count += cell->status == RB_OK && cell->mean_us > SKEWED_MEAN * cell->median_us;
    }
    return count;
}

void rb_describe_load(const rb_document *document, const rb_summary *steps, size_t count)
{
    rb_table table = rb_table_new(
        "rrrrrrr", "size|quiet p50|loaded p50|p50 ratio|quiet p99|loaded p99|p99 ratio");
    size_t skewed = 0;
    RB_EACH (const rb_summary, summary, steps, count) {
        rb_load_effect effect;
        if (!rb_find_load_effect(summary, &effect))
            continue;
        rb_table_text(&table, rb_size_text(summary->step->size).text);
        add_ratio(&table, effect.quiet_median_us, summary->spread.median, effect.median_ratio);
        add_ratio(&table, effect.quiet_p99_us, summary->tail.median, effect.p99_ratio);
        skewed += count_skewed(summary);
    }
    rb_document_table(document, "Against the quiet fabric, by the median pair:", &table);
    rb_text text = {0};
    if (skewed)
        rb_text_add(&text,
                    "Readings under load with a mean over %d times the median: %zu. There a few "
                    "long waits took most of the time, so p50 understates the load's effect.",
                    SKEWED_MEAN, skewed);
    rb_document_paragraph(document, &text);
}

/* The port with the worst of these moments, or RB_NONE. */
static uint32_t worst_port(const rb_summary *summary, const rb_cell *moments)
{
    uint32_t worst = RB_NONE;
    for (uint32_t i = 0; i < summary->result->cluster.driven_count; i++)
        if (moments[i].status == RB_OK &&
            (worst == RB_NONE ||
             rb_worse_cell(summary->step, &moments[i], &moments[worst], rb_cell_moment)))
            worst = i;
    return worst;
}

void rb_describe_moments(const rb_document *document, const rb_summary *summary)
{
    const rb_result *result = document->result;
    bool bandwidth = summary->step->kind == RB_BANDWIDTH;
    RB_AUTO rb_cell *moments = rb_port_moments(summary);
    rb_table table = rb_table_new("lrrlrl", bandwidth ? "port|worst window|whole|flow|pass|when"
                                                      : "port|longest|median|pair|pass|when");
    uint32_t port;
    for (int row = 0; (port = worst_port(summary, moments)) != RB_NONE && row < MOST_MOMENTS;
         row++) {
        const rb_cell *cell = &moments[port];
        const rb_round *round = &result->rounds[cell->round];
        rb_pair flow = rb_flow(summary->step, cell->src, cell->dst);
        rb_table_text(&table, rb_row_label(result, result->cluster.ports[port].worker).text);
        rb_table_figure(&table, rb_cell_moment(summary->step, cell));
        rb_table_figure(&table, rb_cell_value(summary->step, cell));
        rb_table_add(&table, "%u %s %u", flow.src, bandwidth ? "->" : "<->", flow.dst);
        rb_table_add(&table, "%" PRIu64, (uint64_t)round->pass + 1);
        rb_table_text(&table, rb_date_text(round->time_ms).text);
        moments[port].status = RB_UNSUPPORTED;
    }
    rb_document_table(document,
                      port == RB_NONE ? "Each link's worst moment in the soak:"
                                      : "The links with the worst moments; --json has all:",
                      &table);
}

static bool is_event(const rb_note *note)
{
    return note->kind == RB_NOTE_FLAP || note->kind == RB_NOTE_EVENT ||
           note->kind == RB_NOTE_COUNTER || note->kind == RB_NOTE_RANK_LOST ||
           note->kind == RB_NOTE_FREEZE;
}

void rb_describe_events(const rb_document *document)
{
    const rb_result *result = document->result;
    rb_table table = rb_table_new("llll", "when|port|kind|what");
    size_t count = 0;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (!is_event(note) || ++count > MOST_EVENTS)
            continue;
        rb_table_text(&table, rb_date_text(note->time_ms).text);
        rb_label port = {""};
        if (note->endpoint != RB_NONE)
            port =
                rb_port_label(&result->cluster, rb_endpoint_port(&result->cluster, note->endpoint));
        rb_table_text(&table, port.text);
        rb_table_text(&table, rb_note_names[note->kind]);
        if (note->kind == RB_NOTE_COUNTER)
            rb_table_add(&table, "%s +%" PRIu64, note->name, note->value);
        else
            rb_table_text(&table, note->text);
    }
    if (count)
        document->heading(document, "Flaps, events and counters");
    rb_document_table(document, NULL, &table);
    if (count > MOST_EVENTS)
        document->paragraph(
            document, rb_label_of("And %zu more, which --json lists.", count - MOST_EVENTS).text);
}
