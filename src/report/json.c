/* The summary for programs. docs/outputs.md lists its fields. */
#include "rdmabench/report.h"

#include "summary/summary.h"
#include "words.h"

static const uint32_t SUMMARY_FORMAT = 1;

static void put_cell(rb_emitter *json, const char *key, const rb_result *result,
                     const rb_cell *cell)
{
    const rb_round *round = &result->rounds[cell->round];
    rb_emit_open(json, key, '{');
    rb_emit_count(json, "src_rank", result->cluster.workers[cell->src].rank);
    rb_emit_count(json, "dst_rank", result->cluster.workers[cell->dst].rank);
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

static void put_evidence(rb_emitter *json, const rb_result *result, const rb_evidence *seen)
{
    rb_cell quoted =
        seen->cell == RB_NONE ? (rb_cell){0} : rb_cell_at(&result->steps[seen->step], seen->cell);
    const rb_cell *cell = seen->cell == RB_NONE ? NULL : &quoted;
    rb_emit_open(json, NULL, '{');
    rb_emit_text(json, "check", seen->check->name);
    rb_emit_text(json, "direction", rb_direction_names[seen->direction]);
    rb_emit_text(json, "source", rb_source_names[seen->source]);
    rb_emit_text(json, "figure", seen->figure);
    if (seen->unit || isnan(seen->measured))
        rb_emit_figure(json, "measured", seen->measured);
    else /* a counter's gain keeps all its digits */
        rb_emit_count(json, "measured", (uint64_t)fmin(seen->measured, (double)RB_EXACT_COUNT));
    rb_emit_figure(json, "expected", seen->expected);
    rb_emit_figure(json, "limit", seen->limit);
    if (!isnan(seen->bit_error_rate))
        rb_emit_figure(json, "bit_error_rate", seen->bit_error_rate);
    rb_emit_text(json, "unit", seen->unit);
    rb_emit_text(json, "found", seen->found);
    rb_emit_text(json, "usual", seen->usual);
    rb_emit_index(json, "count", seen->count ? seen->count : RB_NONE);
    rb_emit_index(json, "total", seen->total ? seen->total : RB_NONE);
    rb_emit_count(json, "confirmed", seen->confirmed);
    if (seen->healthy)
        rb_emit_count(json, "healthy", seen->healthy);
    rb_emit_index(json, "endpoint",
                  seen->port == RB_NONE ? RB_NONE
                                        : rb_first_endpoint(&result->cluster, seen->port));
    rb_emit_index(json, "step", seen->step);
    if (seen->time_ms)
        rb_emit_count(json, "time_ms", seen->time_ms);
    if (cell)
        put_cell(json, "cell", result, cell);
    rb_emit_close(json, '}');
}

/* A pair's ports keep their order, from which its direction is seen. */
static void put_blamed(rb_emitter *json, const rb_cluster *cluster, const rb_finding *finding,
                       bool ranks)
{
    RB_AUTO bool *blamed = rb_alloc(cluster->port_count, sizeof *blamed);
    RB_AUTO bool *listed = rb_alloc(rb_endpoint_count(cluster), sizeof *listed);
    bool pair = finding->scope == RB_SCOPE_PAIR;
    RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
        blamed[*port] = true;
    rb_emit_open(json, ranks ? "ranks" : "endpoints", '[');
    for (uint32_t side = 0; side <= pair; side++) {
        for (uint32_t i = 0; i < (ranks ? cluster->worker_count : rb_endpoint_count(cluster));
             i++) {
            uint32_t port = rb_endpoint_port(cluster, i);
            /* A worker of another host, such as a container, may share a blamed host's port. */
            bool elsewhere = finding->scope == RB_SCOPE_HOST && i < cluster->worker_count &&
                             cluster->workers[i].host != finding->at.a;
            if (pair ? port != finding->ports[side] : !blamed[port] || elsewhere)
                continue;
            uint32_t item = ranks ? cluster->workers[i].rank : i;
            if (pair || !listed[item])
                rb_emit_count(json, NULL, item);
            listed[item] = true;
        }
    }
    rb_emit_close(json, ']');
}

static void put_cables(rb_emitter *json, const rb_finding *finding)
{
    rb_emit_open(json, "cables", '[');
    RB_EACH (const rb_cable, cable, finding->cables, finding->cable_count) {
        rb_emit_open(json, NULL, '{');
        rb_emit_open(json, "ends", '[');
        RB_EACH (const rb_cable_end, end, cable->ends, 2) {
            rb_emit_open(json, NULL, '{');
            rb_emit_text(json, "name", end->name);
            rb_emit_text(json, "guid",
                         end->guid ? rb_label_of("0x%016" PRIx64, end->guid).text : NULL);
            rb_emit_index(json, "lid", end->lid ? end->lid : RB_NONE);
            rb_emit_index(json, "port", end->port ? end->port : RB_NONE);
            rb_emit_close(json, '}');
        }
        rb_emit_close(json, ']');
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
}

static void put_finding(rb_emitter *json, const rb_result *result, const rb_judgement *judgement,
                        const rb_finding *finding)
{
    RB_AUTO char *message = rb_finding_text(result, judgement, finding);
    rb_emit_open(json, NULL, '{');
    rb_emit_text(json, "severity", rb_severity_name(finding));
    rb_emit_text(json, "scope", rb_scope_names[finding->scope]);
    rb_emit_text(json, "kind", finding->check->kind);
    put_blamed(json, &result->cluster, finding, true);
    put_blamed(json, &result->cluster, finding, false);
    rb_emit_text(json, "direction", rb_direction_names[finding->at.direction]);
    rb_emit_texts(json, "switches", finding->switches, finding->switch_count);
    put_cables(json, finding);
    rb_emit_text(json, "message", message);
    rb_emit_text(json, "advice", rb_advice(finding));
    RB_AUTO char *headline = rb_finding_title(result, judgement, finding);
    rb_emit_text(json, "headline", headline);
    rb_emit_open(json, "evidence", '[');
    RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count)
        put_evidence(json, result, evidence);
    rb_emit_close(json, ']');
    rb_emit_close(json, '}');
}

static void put_endpoints(rb_emitter *json, const rb_result *result, const rb_judgement *judgement)
{
    rb_emit_open(json, "endpoints", '[');
    for (uint32_t i = 0; i < rb_endpoint_count(&result->cluster); i++) {
        rb_endpoint endpoint = rb_endpoint_at(&result->cluster, i);
        uint32_t own = rb_endpoint_port(&result->cluster, i);
        uint32_t port = judgement->switch_port ? judgement->switch_port[own] : 0;
        rb_emit_open(json, NULL, '{');
        rb_emit_fields(json, rb_endpoint_fields, &endpoint);
        rb_emit_text(json, "switch", rb_switch_name(judgement, own));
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

static void put_setups(rb_emitter *json, const rb_summary *summary)
{
    rb_setups used = rb_used_setups(summary, 1);
    rb_emit_open(json, "setups", '[');
    for (size_t i = 0; i < used.count; i++)
        rb_emit_record(json, NULL, rb_setup_fields, used.items[i]);
    rb_emit_close(json, ']');
    free(used.items);
}

static void put_rails(rb_emitter *json, const rb_summary *summary)
{
    size_t count;
    RB_AUTO rb_rail_spread *rails = rb_rail_spreads(summary, rb_cell_value, &count);
    rb_emit_open(json, "rails", '[');
    RB_EACH (const rb_rail_spread, rail, rails, count) {
        rb_emit_open(json, NULL, '{');
        rb_emit_index(json, "rail", rail->rail);
        rb_emit_count(json, "failed", rail->spread.failed);
        put_spread(json, value_key(summary->step), &rail->spread);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
}

static void put_flow_groups(rb_emitter *json, const rb_summary *summary)
{
    size_t count;
    RB_AUTO rb_flow_group *groups = rb_flow_groups(summary, &count);
    if (!groups)
        return;
    rb_emit_open(json, rb_pattern_names[summary->result->pattern], '[');
    RB_EACH (const rb_flow_group, group, groups, count) {
        rb_emit_open(json, NULL, '{');
        rb_emit_count(json, "plan_round", group->plan_round);
        rb_emit_count(json, "pass", group->pass);
        rb_emit_index(json, "target_rank",
                      group->target == RB_NONE
                          ? RB_NONE
                          : summary->result->cluster.workers[group->target].rank);
        rb_emit_count(json, "flows", group->flows);
        rb_emit_count(json, "failed", group->failed);
        rb_emit_figure(json, "total_gbit_s", group->total_gbit_s);
        rb_emit_figure(json, "fairness", group->fairness);
        put_cell(json, "slowest", summary->result, &group->slowest);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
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
    RB_AUTO rb_cell *moments = rb_port_moments(summary);
    rb_emit_open(json, "worst_moments", '[');
    for (uint32_t i = 0; i < summary->result->cluster.driven_count; i++) {
        if (moments[i].status != RB_OK)
            continue;
        rb_emit_open(json, NULL, '{');
        rb_emit_count(json, "endpoint", rb_first_endpoint(&summary->result->cluster, i));
        put_cell(json, "cell", summary->result, &moments[i]);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
}

static void put_fan(rb_emitter *json, const rb_summary *summary)
{
    const rb_cluster *cluster = &summary->result->cluster;
    rb_fan fan;
    if (!rb_find_fan(summary, &fan))
        return;
    rb_emit_open(json, "all_to_all", '{');
    rb_emit_figure(json, "total_gbit_s", fan.total_gbit_s);
    rb_emit_figure(json, "allowed_gbit_s", fan.allowed_gbit_s);
    rb_emit_figure(json, "between_leaves_gbit_s", fan.crossing_gbit_s);
    rb_emit_figure(json, "uplinks_gbit_s", fan.uplinks_gbit_s);
    rb_emit_figure(json, "fairness", fan.fairness);
    rb_emit_open(json, "ports", '[');
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        rb_emit_open(json, NULL, '{');
        rb_emit_index(json, "endpoint", rb_first_endpoint(cluster, i));
        rb_emit_figure(json, "sent_gbit_s", fan.ports[i].sent);
        rb_emit_figure(json, "received_gbit_s", fan.ports[i].received);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
    rb_emit_close(json, '}');
    free(fan.ports);
}

static void put_step(rb_emitter *json, const rb_result *result, const rb_step *step, bool soak)
{
    rb_summary summary = rb_summarise(result, step);
    rb_emit_open(json, NULL, '{');
    rb_emit_fields(json, rb_step_fields, step);
    put_setups(json, &summary);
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
        put_cell(json, NULL, result, &summary.worst[i]);
    rb_emit_close(json, ']');
    put_flow_groups(json, &summary);
    put_fan(json, &summary);
    put_load_effect(json, &summary);
    if (soak)
        put_moments(json, &summary);
    rb_emit_histogram(json, step->histogram, RB_HISTOGRAM_BINS);
    rb_emit_close(json, '}');
    rb_summary_free(&summary);
}

static void put_coverage(rb_emitter *json, rb_coverage covered)
{
    rb_emit_open(json, "coverage", '{');
    rb_emit_count(json, "ports_measured", covered.ports_measured);
    rb_emit_count(json, "ports", covered.ports);
    rb_emit_count(json, "pairs_measured", covered.pairs_measured);
    rb_emit_count(json, "pairs", covered.pairs);
    rb_emit_close(json, '}');
}

static void put_fault(rb_emitter *json, const rb_history *history, const rb_fault *fault)
{
    const rb_result *first = &history->results[fault->first_run];
    RB_AUTO char *message =
        rb_finding_text(first, &history->judgements[fault->first_run], fault->first);
    bool open = fault->repair_run == RB_NONE;
    rb_emit_open(json, NULL, '{');
    rb_emit_text(json, "state", open ? "open" : "repaired");
    rb_emit_text(json, "severity", rb_severity_name(fault->first));
    rb_emit_text(json, "scope", rb_scope_names[fault->first->scope]);
    rb_emit_text(json, "kind", fault->first->check->kind);
    rb_emit_text(json, "message", message);
    rb_emit_count(json, "found_ms", first->started_ms);
    rb_emit_count(json, "last_seen_ms", history->results[fault->last_run].started_ms);
    if (open)
        rb_emit_text(json, "repaired_ms", NULL);
    else
        rb_emit_count(json, "repaired_ms", history->results[fault->repair_run].started_ms);
    rb_emit_close(json, '}');
}

void rb_emit_run(rb_emitter *json, const char *file, const char *sha256, uint64_t started_ms,
                 rb_verdict verdict, const char *summary)
{
    rb_emit_open(json, NULL, '{');
    rb_emit_text(json, "file", file);
    rb_emit_text(json, "sha256", *sha256 ? sha256 : NULL);
    rb_emit_count(json, "started_ms", started_ms);
    rb_emit_text(json, "verdict", rb_verdict_names[verdict]);
    rb_emit_text(json, "summary", summary);
    rb_emit_close(json, '}');
}

static void put_history(rb_emitter *json, const rb_history *history)
{
    rb_emit_open(json, "runs", '[');
    for (size_t i = 0; i < history->count; i++) {
        const rb_result *run = &history->results[i];
        rb_emit_run(json, run->file, rb_result_checksum(run).text, run->started_ms,
                    history->judgements[i].verdict, history->judgements[i].summary);
    }
    rb_emit_close(json, ']');
    rb_emit_open(json, "faults", '[');
    RB_EACH (const rb_fault, fault, history->faults, history->fault_count)
        put_fault(json, history, fault);
    rb_emit_close(json, ']');
}

void rb_write_json(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_emitter *json = &(rb_emitter){.out = out};
    uint64_t passes = rb_pass_count(result);
    rb_emit_open(json, NULL, '{');
    rb_emit_count(json, "format", SUMMARY_FORMAT);
    rb_emit_text(json, "verdict", rb_verdict_names[judgement->verdict]);
    rb_emit_text(json, "summary", judgement->summary);
    rb_emit_open(json, "findings", '[');
    for (size_t i = 0; i < judgement->finding_count; i++)
        put_finding(json, result, judgement, &judgement->findings[i]);
    rb_emit_close(json, ']');
    put_coverage(json, judgement->coverage);
    if (judgement->history)
        put_history(json, judgement->history);
    rb_emit_texts(json, "gaps", judgement->gaps.items, judgement->gaps.count);
    rb_emit_texts(json, "limits", judgement->limits.items, judgement->limits.count);
    rb_emit_texts(json, "remarks", judgement->remarks.items, judgement->remarks.count);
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
