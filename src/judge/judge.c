/* Runs every check on every step, and sums up. */
#include "verdict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECOVERIES_TO_SHOW_CONTENTION = 16
};

static const char retest_advice[] =
    "To retest further, launch the same run with --resume and a longer --retest-budget.";

typedef struct {
    const rb_survey *survey;
    rb_judgement *judgement;
    rb_causes causes;
    uint64_t recovered, pauses, crowded, unsettled; /* pairs */
    rb_label first_crowded, first_unsettled;
    bool rate_applied;
} judge;

static void state_margin(judge *work, const rb_matrix *matrix)
{
    rb_text text = {0};
    double base = rb_matrix_margin(matrix);
    rb_text_add(&text, "%s: ", matrix->step->test);
    if (matrix->check == RB_CHECK_LATENCY)
        rb_text_add(&text,
                    "the %s may exceed that of like pairs by %.0f%%, %.0f us (%.0f us where the "
                    "path is unknown) or the run's noise, whichever is most.",
                    work->survey->software ? "minimum"
                    : work->survey->noisy  ? "median (the minimum where a rank shares a core)"
                                           : "median",
                    100 * base, RB_LATENCY_FLOOR_US, RB_UNKNOWN_PATH_US);
    else
        rb_text_add(&text, "bandwidth may be below that of like pairs by %.0f%%%s%s.", 100 * base,
                    matrix->streams || work->survey->software ? "" : " where the CPU sets the rate",
                    matrix->margin > base + 0.005 ? ", widened for this run's noise" : "");
    rb_add_limit(work->judgement, &text);
}

static bool any_graded(const rb_matrix *matrix)
{
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if (edge->grade != RB_UNGRADED)
            return true;
    return false;
}

static void state_limit(judge *work, const rb_matrix *matrix)
{
    const rb_limit_set *limits = &matrix->limits;
    rb_check check = matrix->check;
    rb_text text = {0};
    if (!any_graded(matrix))
        return;
    if (check == RB_CHECK_LATENCY || check == RB_CHECK_BANDWIDTH)
        state_margin(work, matrix);
    else if (check == RB_CHECK_MAX_LAT)
        rb_text_add(&text, "%s: median at most %g us.", matrix->step->test, limits->max_lat_us);
    else if (check == RB_CHECK_MAX_P99)
        rb_text_add(&text, "%s: 99th percentile at most %g us.", matrix->step->test,
                    limits->max_p99_us);
    else if (check == RB_CHECK_MAX_LOSS)
        rb_text_add(&text, "%s: at most %g%% lost.", matrix->step->test, limits->max_loss_pct);
    else if (check == RB_CHECK_MIN_BW && limits->min_bw_gbit_s > 0)
        rb_text_add(&text, "%s: at least %g Gb/s.", matrix->step->test, limits->min_bw_gbit_s);
    else if (check == RB_CHECK_MIN_BW)
        rb_text_add(&text, "%s: at least %g%% of the expected rate, where it can fill the port.",
                    matrix->step->test,
                    limits->min_bw_pct > 0 ? limits->min_bw_pct : RB_DEFAULT_MIN_BW_PCT);
    work->rate_applied |= check == RB_CHECK_MIN_BW;
    if (text.length)
        rb_add_limit(work->judgement, &text);
}

/* The doubts that a step's checks leave, of which the most numerous stand for all. */
typedef struct {
    uint32_t recovered, doubted;
    uint32_t pauses; /* long tails and stalls, which any host may cause */
    bool crowded;    /* they are most likely collisions */
    rb_label example;
} step_doubts;

/* Enough pairs have recovered to show collisions, and from about as poor a reading as this. */
static bool looks_like_a_collision(const rb_matrix *matrix, const rb_edge *edge)
{
    if (matrix->recovered < RECOVERIES_TO_SHOW_CONTENTION)
        return false;
    double ratio = edge->value / matrix->worst_recovered;
    return rb_checks[matrix->check].quantity == RB_OF_RATE ? ratio > 0.5 : ratio < 2;
}

static void weigh_doubts(const rb_matrix *matrix, const rb_doubts *doubts, step_doubts *sum)
{
    const rb_result *result = matrix->survey->result;
    rb_check check = matrix->check;
    if (check == RB_CHECK_TAIL || check == RB_CHECK_STALL || rb_checks[check].sticky) {
        sum->pauses += rb_checks[check].sticky ? 0 : doubts->doubted;
        return;
    }
    if (rb_checks[check].quantity != RB_OF_CONTACT)
        sum->recovered = RB_MAX(sum->recovered, matrix->recovered);
    if (!doubts->doubted)
        return;
    const rb_edge *worst = &matrix->edges[doubts->worst_doubt];
    bool on_purpose = rb_step_runs_together(result, matrix->step);
    /* A limit that the user set is a contract: a likely collision does not show that it is met. */
    bool crowded = rb_checks[check].quantity != RB_OF_CONTACT && rb_step_collides(matrix->step) &&
                   !doubts->suspected && !doubts->disturbed && !rb_matrix_binds(matrix) &&
                   (on_purpose || looks_like_a_collision(matrix, worst));
    if (sum->doubted && (crowded != sum->crowded ? crowded : doubts->doubted <= sum->doubted))
        return;
    sum->doubted = doubts->doubted;
    sum->crowded = crowded;
    RB_SET(sum->example.text, "%s from %s to %s", rb_step_title(matrix->step).text,
           rb_endpoint_label(&result->endpoints[worst->from]).text,
           rb_endpoint_label(&result->endpoints[worst->to]).text);
}

static void judge_step(judge *work, uint32_t step)
{
    rb_matrix matrix;
    rb_matrix_open(&matrix, work->survey, step);
    step_doubts sum = {0};
    for (const rb_check *check = rb_check_order; *check != RB_CHECKS; check++) {
        if (!rb_matrix_grade(&matrix, *check))
            continue;
        rb_doubts doubts = {0};
        rb_locate(&matrix, &work->causes, &doubts);
        state_limit(work, &matrix);
        weigh_doubts(&matrix, &doubts, &sum);
        rb_doubts_free(&doubts);
    }
    rb_matrix_close(&matrix);
    work->recovered += sum.recovered;
    work->pauses += sum.pauses;
    uint64_t *count = sum.crowded ? &work->crowded : &work->unsettled;
    if (!*count)
        *(sum.crowded ? &work->first_crowded : &work->first_unsettled) = sum.example;
    *count += sum.doubted;
}

static void report_doubts(const judge *work)
{
    rb_text text = {0};
    if (work->recovered) {
        rb_text_add(&text,
                    "%llu poor reading%s did not come back on retest: flows that ran at once "
                    "shared a link, or a host was busy.",
                    (unsigned long long)work->recovered, work->recovered > 1 ? "s" : "");
        rb_add_remark(work->judgement, &text);
    }
    if (work->pauses) {
        rb_text_add(&text, "Long tails or stalls that no undisturbed retest settled: %llu.",
                    (unsigned long long)work->pauses);
        rb_add_remark(work->judgement, &text);
    }
    if (work->crowded) {
        rb_text_add(&text,
                    "%llu pairs read low while others ran and were not measured alone, such as %s; "
                    "collisions are the likely cause, but a slow pair could hide among them",
                    (unsigned long long)work->crowded, work->first_crowded.text);
        rb_add_finding(
            work->judgement,
            (rb_finding){.scope = RB_SCOPE_FABRIC, .kind = "unconfirmed", .advice = retest_advice},
            &text);
    }
    if (work->unsettled) {
        rb_text_add(&text,
                    "%llu poor reading%s neither confirmed nor cleared, for want of an undisturbed "
                    "retest, such as %s. %s",
                    (unsigned long long)work->unsettled, work->unsettled > 1 ? "s were" : " was",
                    work->first_unsettled.text, retest_advice);
        rb_add_gap(work->judgement, &text);
    }
}

static void report_unrated_ports(const judge *work, bool asked)
{
    const rb_result *result = work->survey->result;
    uint32_t *ports = NULL, count = 0;
    for (uint32_t i = 0; i < result->rank_count; i++) {
        const rb_port_info *port = &result->endpoints[i].port;
        if (port->active &&
            isnan(rb_expected_gbit_s(port, &result->endpoints[i].adapter, port->mtu, false)))
            *RB_APPEND(ports, count) = i;
    }
    if (!count)
        return;
    rb_text text = {0};
    rb_text_add(&text, "These report no link rate, so they were held to no share of one: ");
    rb_list_endpoints(&text, result, ports, count, false);
    rb_text_add(&text, ".");
    (asked ? rb_add_gap : rb_add_remark)(work->judgement, &text);
    free(ports);
}

/* Says where no expected rate was applied; a limit that could not be checked is not met. */
static void report_missing_rate(const judge *work)
{
    const rb_survey *survey = work->survey;
    const rb_result *result = survey->result;
    bool bandwidth = false, asked = false, shares = false;
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        if (step->kind != RB_BANDWIDTH || step->role != RB_PLAIN || !step->cell_count)
            continue;
        bandwidth = true;
        shares |= rb_step_runs_together(result, step);
        asked |= rb_limits_for(&survey->limits, step->test, step->size).min_bw_pct > 0;
    }
    rb_text text = {0};
    if (survey->software && result->step_count)
        rb_text_add(&text, "These are a software device's figures: there is no expected rate.");
    else if (bandwidth && !shares && !work->rate_applied)
        rb_text_add(&text, "No expected rate applies: it takes two hosts, ports of known rate, and "
                           "a size and depth that fill them.");
    if (text.length)
        rb_add_limit(work->judgement, &text);
    if (shares) {
        rb_text_add(&text, "Flows that contend on purpose are not held to a minimum bandwidth.");
        rb_add_limit(work->judgement, &text);
    } else if (asked && !work->rate_applied) {
        rb_text_add(&text,
                    "The minimum bandwidth is a share of the expected rate, and there is none "
                    "here: give it in Gb/s.");
        rb_add_gap(work->judgement, &text);
    } else if (work->rate_applied && !survey->software) {
        report_unrated_ports(work, asked);
    }
}

static size_t put_failures_first(rb_judgement *judgement)
{
    size_t failures = 0;
    for (size_t i = 0; i < judgement->finding_count; i++) {
        rb_finding finding = judgement->findings[i];
        if (!finding.fails)
            continue;
        memmove(&judgement->findings[failures + 1], &judgement->findings[failures],
                (i - failures) * sizeof finding);
        judgement->findings[failures++] = finding;
    }
    return failures;
}

static void sum_up(const judge *work)
{
    const rb_survey *survey = work->survey;
    rb_judgement *judgement = work->judgement;
    const rb_result *result = survey->result;
    size_t failures = put_failures_first(judgement), warnings = judgement->finding_count - failures;
    uint32_t hosts = 0;
    for (uint32_t i = 0; i < result->rank_count; i++)
        hosts = RB_MAX(hosts, result->endpoints[i].host_index + 1);
    judgement->verdict = failures ? RB_FAIL : judgement->gap_count ? RB_INCOMPLETE : RB_PASS;
    rb_text text = {0};
    if (failures)
        rb_text_add(&text, "%zu fault%s", failures, failures > 1 ? "s" : "");
    else
        rb_text_add(&text, "no fault%s", judgement->gap_count ? " in what was measured" : "");
    rb_text_add(&text, " on %u port%s of %u host%s", survey->port_count,
                survey->port_count == 1 ? "" : "s", hosts, hosts == 1 ? "" : "s");
    if (warnings)
        rb_text_add(&text, ", %zu warning%s", warnings, warnings > 1 ? "s" : "");
    if (failures && judgement->gap_count)
        rb_text_add(&text, "; the run is also incomplete");
    if (work->crowded)
        rb_text_add(&text, "; %llu low reading%s not retested", (unsigned long long)work->crowded,
                    work->crowded > 1 ? "s were" : " was");
    if (result->round_count && !survey->crosses_hosts)
        rb_text_add(&text, "; no pair crossed hosts, so the fabric was not tested: %s",
                    rb_launch_advice(result).text);
    if (result->round_count && survey->software)
        rb_text_add(&text, "; the figures are a software device's, with no expected rate");
    judgement->summary = rb_text_take(&text);
}

static void export_groups(const rb_survey *survey, rb_judgement *judgement)
{
    uint32_t count = survey->result->endpoint_count;
    judgement->group = rb_alloc(count, sizeof *judgement->group);
    judgement->switch_port = rb_alloc(count, sizeof *judgement->switch_port);
    for (uint32_t i = 0; i < count; i++) {
        judgement->group[i] = survey->group[i] < survey->group_count ? survey->group[i] : RB_NONE;
        judgement->switch_port[i] = survey->switch_port[i];
    }
    for (uint32_t group = 0; group < survey->group_count; group++)
        *RB_APPEND(judgement->group_names, judgement->group_count) =
            rb_strdup(rb_group_name(survey, group).text);
}

bool rb_judge(const rb_result *result, rb_judgement *judgement, rb_error *error)
{
    rb_survey survey;
    *judgement = (rb_judgement){0};
    if (!rb_survey_open(&survey, result, error))
        return false;
    judge work = {&survey, judgement, .causes = rb_causes_of_ports(&survey)};
    for (uint32_t step = 0; step < result->step_count; step++)
        judge_step(&work, step);
    bool good = rb_judge_baseline(&survey, &work.causes, judgement, error);
    if (good) {
        rb_causes_reduce(&work.causes, &survey);
        for (size_t i = 0; i < work.causes.count; i++)
            rb_describe_cause(&survey, &work.causes.items[i], judgement);
        rb_judge_inventory(&survey, judgement);
        rb_judge_coverage(&survey, judgement);
        rb_judge_notes(&survey, judgement);
        report_doubts(&work);
        report_missing_rate(&work);
        sum_up(&work);
        export_groups(&survey, judgement);
    } else {
        rb_judgement_free(judgement);
    }
    free(work.causes.items);
    rb_survey_close(&survey);
    return good;
}

static void free_strings(char **strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(strings[i]);
    free(strings);
}

void rb_judgement_free(rb_judgement *judgement)
{
    for (size_t i = 0; i < judgement->finding_count; i++) {
        free(judgement->findings[i].endpoints);
        free(judgement->findings[i].message);
        free_strings(judgement->findings[i].switches, judgement->findings[i].switch_count);
    }
    free_strings(judgement->gaps, judgement->gap_count);
    free_strings(judgement->limits, judgement->limit_count);
    free_strings(judgement->remarks, judgement->remark_count);
    free_strings(judgement->group_names, judgement->group_count);
    free(judgement->findings);
    free(judgement->summary);
    free(judgement->group);
    free(judgement->switch_port);
    *judgement = (rb_judgement){0};
}
