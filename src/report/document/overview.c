/* The two tables that sum a run up: a row for each test, and a row for each port. */
#include "document.h"

#include "../words.h"

void rb_describe_spreads(const rb_document *document)
{
    const rb_result *result = document->result;
    rb_table table =
        rb_table_new("lrrrlrrr", "test|lowest|median|highest||measured|failed|not measured");
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        if (rb_is_load_phase(step) && !step->cell_count)
            continue;
        rb_summary summary = rb_choose_shown(result, step);
        summary.spread = rb_whole_spread(&summary, rb_cell_value);
        rb_table_add(&table, "%s%s", rb_step_title(step).text,
                     step->kind == RB_CHECK         ? " (data check)"
                     : step->role == RB_INCAST_LOAD ? " (a sender)"
                                                    : "");
        rb_table_figure(&table, summary.spread.min);
        rb_table_figure(&table, summary.spread.median);
        rb_table_figure(&table, summary.spread.max);
        rb_table_text(&table, rb_step_unit(step));
        rb_table_add(&table, "%zu %s",
                     summary.shown_count - summary.spread.failed - summary.unmeasured,
                     step->kind == RB_BANDWIDTH ? "flows" : "pairs");
        rb_table_count(&table, summary.spread.failed);
        rb_table_count(&table, summary.unmeasured);
        rb_summary_free(&summary);
    }
    rb_document_table(document, NULL, &table);
}

const rb_step *rb_main_step(const rb_result *result, rb_kind kind)
{
    const rb_step *best = NULL;
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        if (step->kind == kind && step->role == RB_PLAIN && step->cell_count &&
            (!best || (rb_same_series(step, best) &&
                       (kind == RB_BANDWIDTH ? step->size > best->size : step->size < best->size))))
            best = step;
    return best;
}

static const rb_step *twin_on_gpu(const rb_result *result, const rb_step *step)
{
    if (!step || step->gpu)
        return NULL;
    rb_step like = *step;
    like.gpu = true;
    uint32_t index = rb_find_step(result, &like);
    return index == RB_NONE ? NULL : &result->steps[index];
}

/* By port; NULL without such a test. */
static rb_port_spread *find_spreads(const rb_document *document, const rb_step *step)
{
    const rb_result *result = document->result;
    if (!step)
        return NULL;
    rb_summary summary = rb_choose_shown(result, step);
    rb_port_spread *spreads = rb_own_spreads(&summary, document->judgement);
    rb_summary_free(&summary);
    return spreads;
}

/* Retries are left out, since a healthy port counts those for a dead partner. -1: it has no
 * counters. */
static double *count_errors(const rb_result *result)
{
    double *errors = rb_alloc(result->cluster.port_count, sizeof *errors);
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (note->endpoint == RB_NONE)
            continue;
        double *own = &errors[rb_endpoint_port(&result->cluster, note->endpoint)];
        if (note->kind == RB_NOTE_NO_COUNTERS && *own == 0)
            *own = -1;
        if (note->kind == RB_NOTE_COUNTER && rb_counter_kind_of(note->name) > RB_COUNTS_LOSS)
            *own = fmax(*own, 0) + (double)note->value;
    }
    return errors;
}

/* From the best. */
typedef enum {
    UNTESTED,
    PASSES,
    WARNED,
    IN_A_FAULT,
    FAILS
} standing;

static standing *find_standings(const rb_result *result, const rb_judgement *judgement)
{
    const rb_cluster *cluster = &result->cluster;
    standing *ports = rb_alloc(cluster->port_count, sizeof *ports);
    RB_AUTO bool *tested = rb_tested_ports(result);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        ports[i] = tested[i] ? PASSES : UNTESTED;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        standing own = !finding->fails ? WARNED : rb_blames_ports(finding) ? FAILS : IN_A_FAULT;
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            ports[*port] = RB_MAX(ports[*port], own);
        for (uint32_t i = 0;
             finding->fails && finding->at.place == RB_AT_FABRIC && i < cluster->driven_count; i++)
            ports[i] = RB_MAX(ports[i], own);
    }
    return ports;
}

rb_table rb_port_table(const rb_document *document, const uint32_t *order, const rb_strings *beside,
                       bool all)
{
    static const char *const words[] = {"not tested", "pass", "warn", "fail (shared)", "fail"};
    const rb_result *result = document->result;
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO standing *standings = find_standings(result, document->judgement);
    bool any = all;
    RB_EACH (const standing, own, standings, cluster->port_count)
        any |= *own == WARNED || *own == FAILS;
    const rb_step *stream = any ? rb_main_step(result, RB_BANDWIDTH) : NULL;
    RB_AUTO rb_port_spread *rates = find_spreads(document, stream);
    RB_AUTO rb_port_spread *gpu_rates = find_spreads(document, twin_on_gpu(result, stream));
    RB_AUTO rb_port_spread *times =
        find_spreads(document, any ? rb_main_step(result, RB_LATENCY) : NULL);
    RB_AUTO double *errors = count_errors(result);
    RB_AUTO rb_text headings = {0};
    rb_text_add(&headings,
                "|host|device|state|Gb/s in|Gb/s out|GPU in|GPU out|latency us|errors|result|%s",
                beside ? *beside->items : "");
    rb_table table = rb_table_new("rlllrrrrrrll", headings.data);
    for (uint32_t row = 0; row < cluster->port_count; row++) {
        uint32_t i = order ? order[row] : row;
        const rb_port *port = &cluster->ports[i];
        if (!all && standings[i] != WARNED && standings[i] != FAILS)
            continue;
        rb_table_text(&table, beside ? rb_label_of("%u", row).text : "");
        rb_table_text(&table, cluster->hosts[port->host].name);
        rb_table_add(&table, "%s%s%.0u", port->info.device, port->info.number > 1 ? ":" : "",
                     port->info.number > 1 ? port->info.number : 0);
        rb_table_text(&table, port->info.state);
        rb_table_figure(&table, rates ? rates[i].received.median : NAN);
        rb_table_figure(&table, rates ? rates[i].sent.median : NAN);
        rb_table_figure(&table, gpu_rates ? gpu_rates[i].received.median : NAN);
        rb_table_figure(&table, gpu_rates ? gpu_rates[i].sent.median : NAN);
        rb_table_figure(&table, times ? times[i].sent.median : NAN);
        rb_table_add(&table, errors[i] < 0 || port->worker == RB_NONE ? "?" : "%.0f", errors[i]);
        rb_table_text(&table, words[standings[i]]);
        rb_table_text(&table, beside ? beside->items[row + 1] : "");
    }
    return table;
}

static int by_host(const void *left, const void *right, void *cluster)
{
    const rb_port *ports = ((const rb_cluster *)cluster)->ports;
    return rb_compare_ports(&ports[*(const uint32_t *)left], &ports[*(const uint32_t *)right]);
}

void rb_describe_port_results(const rb_document *document, bool all)
{
    const rb_cluster *cluster = &document->result->cluster;
    RB_AUTO uint32_t *order = rb_alloc(cluster->port_count, sizeof *order);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        order[i] = i;
    qsort_r(order, cluster->port_count, sizeof *order, by_host, (void *)cluster);
    if (all)
        document->heading(document, "Ports, by the median over their partners");
    rb_table table = rb_port_table(document, order, NULL, all);
    rb_document_table(document, NULL, &table);
}
