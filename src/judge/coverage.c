/* What a run left unmeasured. */
#include "verdict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void judge_ending(const rb_result *result, rb_judgement *judgement)
{
    rb_text text = {0};
    if (result->ending == RB_FINISHED)
        return;
    if (result->ending == RB_CUT_SHORT)
        rb_text_add(&text, "The run was cut short: its result has no end.");
    else
        rb_text_add(&text, "The run stopped early: %s", result->stop_reason);
    rb_add_gap(judgement, &text);
}

static void judge_idle_ports(const rb_result *result, rb_judgement *judgement)
{
    uint32_t *idle = NULL, count = 0;
    for (uint32_t i = result->rank_count; i < result->endpoint_count; i++)
        if (result->endpoints[i].port.active)
            *RB_APPEND(idle, count) = i;
    if (!count)
        return;
    rb_text text = {0};
    rb_text_add(&text, "%u active port%s no rank (", count, count > 1 ? "s have" : " has");
    rb_list_endpoints(&text, result, idle, count, false);
    rb_text_add(&text, "): %s.", rb_launch_advice(result).text);
    (result->acceptance ? rb_add_gap : rb_add_remark)(judgement, &text);
    free(idle);
}

static void judge_unplaced_ports(const rb_survey *survey, rb_judgement *judgement)
{
    const rb_result *result = survey->result;
    uint32_t *missing = NULL, count = 0;
    for (uint32_t i = 0; survey->topology.switch_count && i < result->endpoint_count; i++)
        if (survey->inferred || survey->group[i] == survey->group_count)
            *RB_APPEND(missing, count) = i;
    if (!count)
        return;
    rb_text text = {0};
    rb_text_add(&text, "%s does not say which switch these are on: ",
                result->inputs[RB_TOPOLOGY_INPUT].origin);
    rb_list_endpoints(&text, result, missing, count, false);
    rb_add_finding(judgement,
                   (rb_finding){.scope = RB_SCOPE_FABRIC,
                                .kind = "not_in_topology",
                                .endpoints = missing,
                                .endpoint_count = count,
                                .advice = "Bring the topology file up to date."},
                   &text);
}

static void judge_own_ports(const rb_survey *survey, rb_judgement *judgement)
{
    if (!survey->own_ports_apart)
        return;
    rb_text text = {0};
    rb_text_add(
        &text,
        "no two Ethernet ports of one host reach each other, so those pairs were not judged");
    rb_add_finding(
        judgement,
        (rb_finding){.scope = RB_SCOPE_FABRIC,
                     .kind = "host_routing",
                     .advice =
                         "Check accept_local, rp_filter, arp_ignore and each port's routing rule."},
        &text);
}

/* The cells of one test that one status kept from being measured. */
typedef struct {
    size_t count;
    const rb_cell *first;
} skipped;

static bool lacks_figure(const rb_step *step, const rb_cell *cell)
{
    return step->kind != RB_CHECK &&
           !isfinite(step->kind == RB_LATENCY ? cell->median_us : cell->gbit_s);
}

static void judge_test(const rb_result *result, const rb_step *first, rb_judgement *judgement)
{
    skipped causes[RB_INTERRUPTED + 1] = {0};
    bool empty = false;
    for (const rb_step *step = first; step < result->steps + result->step_count; step++) {
        if (strcmp(step->test, first->test) != 0)
            continue;
        empty |= !step->cell_count && step->role != RB_LOAD;
        RB_EACH (const rb_cell, cell, step->cells, step->cell_count)
            if (cell->status == RB_OK ? lacks_figure(step, cell)
                                      : !rb_status_is_fault(cell->status))
                if (!causes[cell->status].count++)
                    causes[cell->status].first = cell;
    }
    rb_text text = {0};
    for (size_t status = 0; status < RB_COUNT(causes); status++) {
        const rb_cell *cell = causes[status].first;
        if (!cell)
            continue;
        rb_text_add(&text, "%s: %zu measurement%s not made: %s", first->test, causes[status].count,
                    causes[status].count > 1 ? "s were" : " was",
                    cell->detail != RB_NONE ? result->details[cell->detail]
                    : status == RB_OK       ? "no figure was recorded"
                                            : rb_status_names[status]);
        rb_add_gap(judgement, &text);
    }
    if (empty && result->ending == RB_FINISHED) {
        rb_text_add(&text, "%s: no pair was measured; %s.", first->test,
                    rb_launch_advice(result).text);
        rb_add_gap(judgement, &text);
    }
}

/* A test may be left out on purpose, but a contract is not met at some other size than its own. */
static void judge_limit_section(const rb_result *result, const rb_limit_rule *rule,
                                rb_judgement *judgement)
{
    bool owed = result->acceptance && result->pattern < RB_BISECTION;
    const char *reason = "that was not measured";
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        if (step->role != RB_PLAIN || strcmp(step->test, rule->test) != 0)
            continue;
        owed = true;
        if (!rule->size)
            return;
        if (rule->size != step->size)
            continue;
        if (!(rule->set.min_bw_pct > 0) || rb_step_streams(result, step))
            return;
        reason = "no rate is expected of that size and depth: give it in Gb/s";
    }
    rb_text text = {0};
    rb_text_add(&text, "The limits for %s%s%s were not checked, since %s.", rule->test,
                rule->size ? " at " : "", rule->size ? rb_size_text(rule->size).text : "", reason);
    (owed ? rb_add_gap : rb_add_remark)(judgement, &text);
}

static void judge_limits(const rb_survey *survey, rb_judgement *judgement)
{
    const rb_result *result = survey->result;
    RB_EACH (const rb_limit_rule, rule, survey->limits.rules, survey->limits.count)
        if (*rule->test)
            judge_limit_section(result, rule, judgement);
    bool ran[RB_CHECK + 1] = {0};
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        ran[step->kind] |= step->role == RB_PLAIN;
    rb_limit_set set = rb_limits_for(&survey->limits, "", 0);
    bool rate = !ran[RB_BANDWIDTH] && rb_has_min_bw(&set);
    bool time = !ran[RB_LATENCY] && (set.max_lat_us > 0 || set.max_p99_us > 0);
    if (!rate && !time)
        return;
    rb_text text = {0};
    rb_text_add(&text, "The limits on %s were not checked, since no such test ran.",
                rate && time ? "bandwidth and latency"
                : rate       ? "bandwidth"
                             : "latency");
    rb_add_remark(judgement, &text);
}

void rb_judge_coverage(const rb_survey *survey, rb_judgement *judgement)
{
    const rb_result *result = survey->result;
    judge_ending(result, judgement);
    judge_idle_ports(result, judgement);
    judge_unplaced_ports(survey, judgement);
    judge_own_ports(survey, judgement);
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        const rb_step *first = result->steps;
        while (strcmp(first->test, step->test) != 0)
            first++;
        if (first == step)
            judge_test(result, step, judgement);
    }
    judge_limits(survey, judgement);
    if (!result->step_count) {
        rb_text text = {0};
        rb_text_add(&text, "Nothing was measured.");
        rb_add_gap(judgement, &text);
    }
}
