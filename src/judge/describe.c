/* Turns a cause into a finding. */
#include "verdict.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_SWITCHES_NAMED = 6
};

static void add_switch(rb_finding *finding, const char *name)
{
    *RB_APPEND(finding->switches, finding->switch_count) = rb_strdup(name);
}

static void list_switches(rb_text *text, const rb_finding *finding, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < RB_MIN(end, first + MOST_SWITCHES_NAMED); i++)
        rb_text_add(text, "%s%s", i > first ? ", " : "", finding->switches[i]);
    if (end - first > MOST_SWITCHES_NAMED)
        rb_text_add(text, " and %u more", end - first - MOST_SWITCHES_NAMED);
}

/* An inferred group means nothing to the reader without its hosts. */
static void name_group(rb_text *text, const rb_survey *survey, uint32_t group)
{
    rb_text_add(text, "%s", rb_group_name(survey, group).text);
    if (!survey->inferred)
        return;
    uint32_t *members = NULL, count = 0;
    for (uint32_t i = 0; i < survey->result->endpoint_count; i++)
        if (survey->group[i] == group)
            *RB_APPEND(members, count) = i;
    rb_text_add(text, " (the switch of ");
    rb_list_endpoints(text, survey->result, members, count, true);
    rb_text_add(text, ")");
    free(members);
}

static void name_block(rb_text *text, const rb_survey *survey, const rb_suspect *at,
                       rb_finding *finding)
{
    add_switch(finding, rb_group_name(survey, at->a).text);
    add_switch(finding, rb_group_name(survey, at->b).text);
    rb_text_add(text, "the links between ");
    name_group(text, survey, at->a);
    rb_text_add(text, " and ");
    name_group(text, survey, at->b);
    for (uint32_t i = 0; !survey->inferred && i < survey->topology.switch_count; i++)
        if (i != survey->group_switch[at->a] && i != survey->group_switch[at->b] &&
            rb_survey_on_path(survey, at->a, at->b, i))
            add_switch(finding, survey->topology.switches[i].name);
    if (finding->switch_count > 2) {
        rb_text_add(text, " (by way of ");
        list_switches(text, finding, 2, finding->switch_count);
        rb_text_add(text, ")");
    }
}

static void name_cut(rb_text *text, const rb_survey *survey, const rb_cut *cut, rb_finding *finding)
{
    uint32_t first = 0;
    while (!cut->inside[first])
        first++;
    rb_text_add(text, "the uplinks of ");
    name_group(text, survey, first);
    if (cut->size > 1)
        rb_text_add(text, " and the %u other leaf switches on its side", cut->size - 1);
    if (survey->inferred)
        add_switch(finding, rb_group_name(survey, first).text);
    for (uint32_t i = 0; i < cut->switch_count; i++)
        add_switch(finding, survey->topology.switches[cut->switches[i]].name);
    if (finding->switch_count > 1) {
        rb_text_add(text, " (the candidates join ");
        list_switches(text, finding, 0, finding->switch_count);
        rb_text_add(text, ")");
    }
}

static void name_core(rb_text *text, const rb_survey *survey, rb_finding *finding)
{
    uint32_t switches = survey->inferred ? 0 : survey->topology.switch_count;
    bool *used = rb_alloc(switches, sizeof *used);
    RB_EACH (const rb_cut, cut, survey->cuts, survey->cut_count)
        for (uint32_t i = 0; i < cut->switch_count; i++)
            used[cut->switches[i]] = true;
    for (uint32_t group = 0; switches && group < survey->group_count; group++)
        used[survey->group_switch[group]] = false;
    for (uint32_t i = 0; i < switches; i++)
        if (used[i])
            add_switch(finding, survey->topology.switches[i].name);
    free(used);
    rb_text_add(text, "the paths between leaf switches");
    if (finding->switch_count) {
        rb_text_add(text, " (by way of ");
        list_switches(text, finding, 0, finding->switch_count);
        rb_text_add(text, ")");
    }
}

static void blame_members(const rb_survey *survey, const rb_suspect *at, rb_finding *finding)
{
    for (uint32_t i = 0; i < survey->result->endpoint_count; i++)
        if (at->a ==
            (at->place == RB_AT_HOST ? survey->result->endpoints[i].host_index : survey->group[i]))
            *RB_APPEND(finding->endpoints, finding->endpoint_count) = i;
}

static void name_culprit(rb_text *text, const rb_survey *survey, const rb_suspect *at,
                         rb_finding *finding)
{
    static const rb_scope scopes[] = {RB_SCOPE_PAIR, RB_SCOPE_PORT,  RB_SCOPE_HOST,
                                      RB_SCOPE_LINK, RB_SCOPE_LINK,  RB_SCOPE_SWITCH,
                                      RB_SCOPE_LINK, RB_SCOPE_FABRIC};
    const rb_result *result = survey->result;
    finding->scope = scopes[at->place];
    switch (at->place) {
    case RB_AT_PAIR:
        rb_blame_port(finding, result, at->a);
        rb_blame_port(finding, result, at->b);
        rb_text_add(text, "%s with %s", rb_endpoint_label(&result->endpoints[at->a]).text,
                    rb_endpoint_label(&result->endpoints[at->b]).text);
        break;
    case RB_AT_PORT:
        rb_blame_port(finding, result, at->a);
        rb_name_port(text, survey, at->a);
        if (!survey->inferred && survey->group[at->a] < survey->group_count)
            add_switch(finding, rb_group_name(survey, survey->group[at->a]).text);
        break;
    case RB_AT_HOST:
        blame_members(survey, at, finding);
        rb_list_endpoints(text, result, finding->endpoints, finding->endpoint_count, true);
        rb_text_add(text, ", every port");
        break;
    case RB_AT_SWITCH:
        blame_members(survey, at, finding);
        add_switch(finding, rb_group_name(survey, at->a).text);
        rb_text_add(text, "%s", survey->inferred ? "" : "switch ");
        name_group(text, survey, at->a);
        break;
    case RB_AT_BLOCK:
        name_block(text, survey, at, finding);
        break;
    case RB_AT_CUT:
        name_cut(text, survey, &survey->cuts[at->a], finding);
        break;
    case RB_AT_CORE:
        name_core(text, survey, finding);
        break;
    default:
        rb_text_add(text, "the whole fabric");
    }
}

static const char *flow_words(rb_place place, rb_direction direction)
{
    static const char *const own[] = {"runs", "receives", "sends", "sends and receives"};
    static const char *const between[] = {"data moves", "data moves from the second to the first",
                                          "data moves from the first to the second",
                                          "data moves both ways"};
    static const char *const across[] = {"data moves", "data enters", "data leaves",
                                         "data moves both ways"};
    if (place == RB_AT_PAIR || place == RB_AT_BLOCK)
        return between[direction];
    return (place == RB_AT_CUT || place == RB_AT_CORE ? across : own)[direction];
}

static void describe_failure(rb_text *text, const rb_result *result, rb_check check,
                             const rb_cell *cell)
{
    if (check == RB_CHECK_CORRUPTION)
        rb_text_add(text, "wrong data arrived");
    else if (check == RB_CHECK_OUTAGE)
        rb_text_add(text, "lost contact for a time, around %s,",
                    rb_date_text(result->rounds[cell->round].time_ms).text);
    else
        rb_text_add(text, rb_status_is_silence(cell->status) ? "no contact" : "transfers fail");
}

static void describe_latency(rb_text *text, const rb_survey *survey, rb_check check,
                             const rb_edge *edge)
{
    bool tail = check == RB_CHECK_TAIL;
    bool relative = rb_checks[check].relative && edge->expected < edge->limit;
    const char *figure = check == RB_CHECK_MAX_P99 ? "99th percentile"
                         : tail                    ? "99th percentile exceeds the median by"
                         : relative && rb_pair_is_noisy(survey, edge->from, edge->to)
                             ? "minimum latency"
                             : "median latency";
    rb_text_add(text, "%s %s where %s %s", figure, rb_latency_label(edge->value).text,
                relative ? "like pairs have" : "the limit is",
                rb_latency_label(relative ? edge->expected : edge->limit).text);
}

static void describe_figure(rb_text *text, const rb_survey *survey, const rb_cause *cause,
                            rb_check check, const rb_cell *cell)
{
    const rb_symptom *symptom = &cause->symptoms[check];
    const rb_edge *edge = &symptom->example;
    const char *flows = flow_words(cause->at.place, symptom->direction);
    double pct = 100.0 * edge->value / edge->expected;
    if (check <= RB_CHECK_OUTAGE)
        describe_failure(text, survey->result, check, cell);
    else if (rb_checks[check].quantity == RB_OF_TIME)
        describe_latency(text, survey, check, edge);
    else if (check == RB_CHECK_BANDWIDTH || check == RB_CHECK_STARVATION)
        rb_text_add(
            text, "%s at %.0f%% of like pairs (%s against %s)", flows, pct,
            rb_rate_label(cell->gbit_s).text,
            rb_rate_label(edge->value > 0 ? cell->gbit_s * 100 / pct : edge->expected).text);
    else if (check == RB_CHECK_MIN_BW && isnan(pct))
        rb_text_add(text, "%s at %s where the limit is %s", flows, rb_rate_label(edge->value).text,
                    rb_rate_label(edge->limit).text);
    else if (check == RB_CHECK_MIN_BW)
        rb_text_add(text, "%s at %.0f%% of the expected %s", flows, pct,
                    rb_rate_label(edge->expected).text);
    else if (rb_checks[check].quantity == RB_OF_RATE)
        rb_text_add(text, "stalls to %s in its worst window, from a mean of %s,",
                    rb_rate_label(cell->worst_gbit_s).text, rb_rate_label(cell->gbit_s).text);
    else
        rb_text_add(text, "%.3g%% of messages are lost", edge->value);
}

static bool was_repeated(const rb_cause *cause)
{
    for (rb_check check = 0; check < RB_CHECKS; check++)
        if (cause->symptoms[check].seen && cause->symptoms[check].repeated)
            return true;
    return false;
}

static void describe_measured(rb_text *text, const rb_survey *survey, const rb_cause *cause,
                              rb_check check, bool main)
{
    const rb_result *result = survey->result;
    const rb_symptom *symptom = &cause->symptoms[check];
    const rb_step *step = &result->steps[symptom->step];
    const rb_cell *cell = &step->cells[symptom->example.cell];
    describe_figure(text, survey, cause, check, cell);
    rb_text_add(text, " in %s", rb_step_title(step).text);
    if (main && cause->at.place != RB_AT_PAIR && symptom->total) {
        bool partners = cause->at.place == RB_AT_PORT && symptom->direction != RB_BOTH_WAYS &&
                        (step->kind != RB_BANDWIDTH || symptom->direction != RB_NO_DIRECTION);
        if (symptom->bad >= symptom->total)
            rb_text_add(text, ", with %s%u", symptom->bad > 1 ? "all " : "", symptom->bad);
        else
            rb_text_add(text, ", with at least %u of %u", symptom->bad, symptom->total);
        rb_text_add(text, " %s%s", partners ? "partner" : "pair", symptom->total > 1 ? "s" : "");
    }
    if (main && !rb_checks[check].sticky)
        rb_text_add(text, was_repeated(cause) ? "; confirmed alone" : "; not retested");
    if (check <= RB_CHECK_OUTAGE)
        rb_text_add(text, " (%s)",
                    cell->detail == RB_NONE ? rb_status_names[cell->status]
                                            : result->details[cell->detail]);
}

static void describe_symptom(rb_text *text, const rb_survey *survey, const rb_cause *cause,
                             rb_check check, bool main)
{
    const rb_result *result = survey->result;
    const rb_symptom *symptom = &cause->symptoms[check];
    const rb_edge *edge = &symptom->example;
    if (check == RB_CHECK_DOWN) {
        const char *state = result->endpoints[edge->from].port.state;
        rb_text_add(text, "not active (%s)", *state ? state : "state unknown");
    } else if (check == RB_CHECK_FLAP) {
        const rb_note *note = &result->notes[symptom->note];
        rb_text_add(text, "flapped at %s (%s)", rb_date_text(note->time_ms).text, note->text);
        if (symptom->bad > 1)
            rb_text_add(text, ", and %u more such events", symptom->bad - 1);
    } else if (check == RB_CHECK_BASELINE) {
        const rb_step *step = &result->steps[symptom->step];
        rb_label (*label)(double) = step->kind == RB_LATENCY ? rb_latency_label : rb_rate_label;
        rb_text_add(text, "%s reads %s where the baseline has %s", rb_step_title(step).text,
                    label(edge->value).text, label(edge->expected).text);
        if (symptom->bad > 1)
            rb_text_add(text, ", and %u of %u ports fell behind", symptom->bad, symptom->total);
    } else {
        describe_measured(text, survey, cause, check, main);
    }
}

/* A reliable connection hides loss, but for the timeouts in its latency's tail. */
static rb_check naming_check(const rb_cause *cause)
{
    rb_check main = rb_cause_main_check(cause);
    const rb_symptom *tail = &cause->symptoms[RB_CHECK_TAIL];
    bool slow = main >= RB_CHECK_BANDWIDTH;
    return slow && tail->seen && tail->example.value > RB_RETRANSMISSION_US ? RB_CHECK_MAX_LOSS
                                                                            : main;
}

void rb_describe_cause(const rb_survey *survey, const rb_cause *cause, rb_judgement *judgement)
{
    rb_check main = rb_cause_main_check(cause);
    const rb_check_info *info = &rb_checks[naming_check(cause)];
    rb_finding finding = {.fails = cause->fails,
                          .kind = info->kind,
                          .direction = cause->symptoms[main].direction,
                          .advice = info->advice};
    rb_text text = {0};
    name_culprit(&text, survey, &cause->at, &finding);
    rb_text_add(&text, ": ");
    describe_symptom(&text, survey, cause, main, true);
    /* That a port which is down reaches nobody is no news. */
    for (rb_check check = 0; main != RB_CHECK_DOWN && check < RB_CHECKS; check++) {
        if (check != main && cause->symptoms[check].seen) {
            rb_text_add(&text, "; ");
            describe_symptom(&text, survey, cause, check, false);
        }
    }
    rb_add_finding(judgement, finding, &text);
}
