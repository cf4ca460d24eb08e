/* The summary for programs. docs/outputs.md lists its fields. */
#include "rdmabench/report.h"

#include "summary/summary.h"
#include "words.h"

#include <stdlib.h>

enum {
    SUMMARY_FORMAT = 1
};

static void put_finding(rb_emitter *json, const rb_result *result, const rb_finding *finding)
{
    rb_emit_open(json, NULL, '{');
    rb_emit_text(json, "severity", rb_severity_name(finding));
    rb_emit_text(json, "scope", rb_scope_name(finding->scope));
    rb_emit_text(json, "kind", finding->kind);
    rb_emit_open(json, "ranks", '[');
    for (uint32_t i = 0; i < finding->endpoint_count; i++)
        if (finding->endpoints[i] < result->rank_count)
            rb_emit_count(json, NULL, finding->endpoints[i]);
    rb_emit_close(json, ']');
    rb_emit_open(json, "endpoints", '[');
    for (uint32_t i = 0; i < finding->endpoint_count; i++)
        rb_emit_count(json, NULL, finding->endpoints[i]);
    rb_emit_close(json, ']');
    rb_emit_text(json, "direction", rb_direction_name(finding->direction));
    rb_emit_texts(json, "switches", finding->switches, finding->switch_count);
    rb_emit_text(json, "message", finding->message);
    rb_emit_text(json, "advice", finding->advice);
    rb_emit_close(json, '}');
}

static void put_endpoints(rb_emitter *json, const rb_result *result, const rb_judgement *judgement)
{
    rb_emit_open(json, "endpoints", '[');
    for (uint32_t i = 0; i < result->endpoint_count; i++) {
        uint32_t port = judgement->switch_port ? judgement->switch_port[i] : 0;
        rb_emit_open(json, NULL, '{');
        rb_emit_fields(json, rb_endpoint_fields, &result->endpoints[i]);
        rb_emit_text(json, "switch", rb_switch_name(judgement, i));
        rb_emit_index(json, "switch_port", port ? port : RB_NONE);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
}

static void put_spread(rb_emitter *json, const char *key, const rb_spread *spread)
{
    rb_emit_open(json, key, '{');
    rb_emit_count(json, "count", spread->count);
    rb_emit_figure(json, "min", spread->min);
    rb_emit_figure(json, "p5", spread->p5);
    rb_emit_figure(json, "median", spread->median);
    rb_emit_figure(json, "p95", spread->p95);
    rb_emit_figure(json, "max", spread->max);
    rb_emit_close(json, '}');
}

static const char *value_key(const rb_step *step)
{
    return step->kind == RB_BANDWIDTH ? "gbit_s" : "median_us";
}

static void put_cell(rb_emitter *json, const char *key, const rb_result *result,
                     const rb_cell *cell)
{
    const rb_round *round = &result->rounds[cell->round];
    rb_emit_open(json, key, '{');
    rb_emit_count(json, "src_rank", cell->src);
    rb_emit_count(json, "dst_rank", cell->dst);
    rb_emit_text(json, "status", rb_status_names[cell->status]);
    rb_emit_text(json, "phase", rb_phase_names[round->phase]);
    rb_emit_count(json, "pass", round->pass);
    rb_emit_count(json, "time_ms", round->time_ms);
    rb_emit_count(json, "samples", cell->samples);
    for (const rb_field *field = rb_figure_fields; field->name; field++)
        if (rb_cell_figure(cell, field) >= 0)
            rb_emit_figure(json, field->name, rb_cell_figure(cell, field));
    if (cell->detail != RB_NONE)
        rb_emit_text(json, "detail", result->details[cell->detail]);
    rb_emit_close(json, '}');
}

static void put_setups(rb_emitter *json, const rb_result *result, const rb_step *step)
{
    bool *seen = rb_alloc(result->setup_count, sizeof *seen);
    rb_emit_open(json, "setups", '[');
    for (size_t i = 0; i < step->cell_count; i++) {
        uint16_t setup = step->cells[i].setup;
        if (setup == RB_NO_SETUP || seen[setup])
            continue;
        seen[setup] = true;
        rb_emit_open(json, NULL, '{');
        rb_emit_fields(json, rb_setup_fields, &result->setups[setup]);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
    free(seen);
}

static void put_rails(rb_emitter *json, const rb_summary *summary)
{
    uint32_t rails = rb_rail_count(summary->result);
    rb_spread *spreads = rb_rail_spreads(summary);
    rb_emit_open(json, "rails", '[');
    for (uint32_t rail = 0; rail <= rails; rail++) {
        if (!spreads[rail].count && !spreads[rail].failed)
            continue;
        rb_emit_open(json, NULL, '{');
        rb_emit_index(json, "rail", rail < rails ? rail : RB_NONE);
        rb_emit_count(json, "failed", spreads[rail].failed);
        put_spread(json, value_key(summary->step), &spreads[rail]);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
    free(spreads);
}

static void put_crowds(rb_emitter *json, const rb_summary *summary)
{
    size_t count;
    rb_crowd *crowds = rb_crowds(summary, &count);
    if (!crowds)
        return;
    rb_emit_open(json, rb_pattern_names[summary->result->pattern], '[');
    RB_EACH (const rb_crowd, crowd, crowds, count) {
        rb_emit_open(json, NULL, '{');
        rb_emit_count(json, "plan_round", crowd->plan_round);
        rb_emit_count(json, "pass", crowd->pass);
        rb_emit_index(json, "target_rank", crowd->target);
        rb_emit_count(json, "flows", crowd->flows);
        rb_emit_count(json, "failed", crowd->failed);
        rb_emit_figure(json, "total_gbit_s", crowd->total_gbit_s);
        rb_emit_figure(json, "fairness", crowd->fairness);
        put_cell(json, "slowest", summary->result, crowd->slowest);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
    free(crowds);
}

static void put_load_effect(rb_emitter *json, const rb_summary *summary)
{
    rb_load_effect effect;
    if (!rb_find_load_effect(summary, &effect))
        return;
    rb_emit_open(json, "load_effect", '{');
    rb_emit_figure(json, "quiet_median_us", effect.quiet_median_us);
    rb_emit_figure(json, "quiet_p99_us", effect.quiet_p99_us);
    rb_emit_figure(json, "median_ratio", effect.median_ratio);
    rb_emit_figure(json, "p99_ratio", effect.p99_ratio);
    rb_emit_close(json, '}');
}

static void put_moments(rb_emitter *json, const rb_summary *summary)
{
    const rb_cell **moments = rb_port_moments(summary);
    rb_emit_open(json, "worst_moments", '[');
    for (uint32_t i = 0; i < summary->result->rank_count; i++) {
        if (!moments[i])
            continue;
        rb_emit_open(json, NULL, '{');
        rb_emit_count(json, "endpoint", i);
        put_cell(json, "cell", summary->result, moments[i]);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
    free(moments);
}

static void put_step(rb_emitter *json, const rb_result *result, const rb_step *step, bool soak)
{
    rb_summary summary = rb_summarise(result, step);
    rb_emit_open(json, NULL, '{');
    rb_emit_fields(json, rb_step_fields, step);
    put_setups(json, result, step);
    rb_emit_count(json, "pairs", summary.shown_count);
    rb_emit_count(json, "failed", summary.spread.failed);
    rb_emit_count(json, "unmeasured", summary.unmeasured);
    rb_emit_count(json, "retested", summary.retested);
    if (step->kind != RB_CHECK) {
        put_spread(json, value_key(step), &summary.spread);
        put_spread(json, step->kind == RB_BANDWIDTH ? "worst_gbit_s" : "p99_us", &summary.tail);
        put_rails(json, &summary);
    }
    rb_emit_open(json, "worst", '[');
    for (size_t i = 0; i < summary.worst_count; i++)
        put_cell(json, NULL, result, summary.worst[i]);
    rb_emit_close(json, ']');
    put_crowds(json, &summary);
    put_load_effect(json, &summary);
    if (soak)
        put_moments(json, &summary);
    rb_emit_histogram(json, step->histogram, RB_HISTOGRAM_BINS);
    rb_emit_close(json, '}');
    rb_summary_free(&summary);
}

void rb_write_json(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_emitter *json = &(rb_emitter){.out = out};
    uint64_t passes = rb_pass_count(result);
    rb_emit_open(json, NULL, '{');
    rb_emit_count(json, "format", SUMMARY_FORMAT);
    rb_emit_text(json, "verdict", rb_verdict_name(judgement->verdict));
    rb_emit_text(json, "summary", judgement->summary);
    rb_emit_open(json, "findings", '[');
    for (size_t i = 0; i < judgement->finding_count; i++)
        put_finding(json, result, &judgement->findings[i]);
    rb_emit_close(json, ']');
    rb_emit_texts(json, "gaps", judgement->gaps, judgement->gap_count);
    rb_emit_texts(json, "limits", judgement->limits, judgement->limit_count);
    rb_emit_texts(json, "remarks", judgement->remarks, judgement->remark_count);
    rb_emit_fields(json, rb_run_fields, result);
    rb_emit_fields(json, rb_end_fields, result);
    rb_emit_count(json, "passes", passes);
    rb_emit_records(json, "settings", rb_setting_fields, result->settings, result->setting_count,
                    sizeof(rb_setting));
    put_endpoints(json, result, judgement);
    rb_emit_open(json, "steps", '[');
    for (uint32_t i = 0; i < result->step_count; i++)
        put_step(json, result, &result->steps[i], passes > 1);
    rb_emit_close(json, ']');
    rb_emit_records(json, "notes", rb_note_fields, result->notes, result->note_count,
                    sizeof(rb_note));
    rb_emit_close(json, '}');
    fputc('\n', out);
}
