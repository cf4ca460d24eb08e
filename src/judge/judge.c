/* Runs every check, and sums up. */
#include "equals.h"
#include "load.h"

static void state_limit(rb_judging *work, const rb_matrix *matrix)
{
    const rb_edge *edge = matrix->edges;
    while (edge < matrix->end && edge->grade == RB_UNGRADED)
        edge++;
    work->graded[matrix->check->id] |= edge < matrix->end;
    if (edge < matrix->end && *matrix->limit_words.text)
        rb_add_sentence(&work->judgement->limits, "%s%s: %s.", matrix->step->test,
                        matrix->step->gpu ? " on GPU memory" : "", matrix->limit_words.text);
    /* A reader must not take a noisy run's pass for a sharp one. */
    double usual = matrix->step->kind == RB_LATENCY ? RB_NAMED_US : RB_NAMED_SHARE;
    if (edge < matrix->end && matrix->level_margin > usual && !matrix->context->software)
        rb_add_sentence(&work->judgement->blind_spots, "%s%s: %.*s.", matrix->step->test,
                        matrix->step->gpu ? " on GPU memory" : "",
                        (int)strcspn(matrix->limit_words.text, ";"), matrix->limit_words.text);
}

static void state_fall(rb_judging *work, const rb_matrix *matrix)
{
    if (matrix->fallen)
        rb_add_sentence(&work->judgement->gaps,
                        "%s: pairs that were good now miss the earlier run's limits too, so this "
                        "shows no repair. Find what has changed, and run the whole test again.",
                        rb_step_title(matrix->step).text);
}

/* A quicker minority condemns nobody, but most hosts may have a setting wrong. */
static void state_lead(rb_judging *work, const rb_matrix *matrix)
{
    if (matrix->check->id == RB_CHECK_LATENCY && matrix->lead_us >= RB_LATENCY_FLOOR_US &&
        !work->context->software && !rb_step_collides(matrix->step))
        rb_add_sentence(&work->judgement->remarks,
                        "%s: most ports are %.1f us later than %s. If no longer path explains "
                        "that, compare the hosts' BIOS and power settings.",
                        rb_step_title(matrix->step).text, matrix->lead_us,
                        rb_worker_label(work->context->cluster, matrix->quickest).text);
}

/* The same for bandwidth. Where no rate is expected, nothing else shows that most ports are slow.
 */
static void state_far_ahead(rb_judging *work, const rb_matrix *matrix)
{
    const rb_context *context = work->context;
    if (matrix->check->id != RB_CHECK_BANDWIDTH || context->software ||
        rb_step_runs_together(context->result, matrix->step))
        return;
    const rb_edge *best = NULL;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if (edge->value > RB_FAR_AHEAD_FACTOR * edge->expected &&
            rb_edge_span(context, edge) >= RB_UNKNOWN_PATH && (!best || edge->value > best->value))
            best = edge;
    if (best)
        rb_add_sentence(&work->judgement->remarks,
                        "%s: %s reaches %.3g Gb/s to %s, and similar pairs only %.3g. If the hosts "
                        "are alike, most are slow: set min_bw to hold them to more.",
                        rb_step_title(matrix->step).text,
                        rb_worker_label(context->cluster, best->from).text, best->value,
                        rb_worker_label(context->cluster, best->to).text, best->expected);
}

static void judge_step(rb_judging *work, uint32_t step)
{
    if (!rb_has_cell_checks(&work->context->result->steps[step]))
        return;
    rb_matrix matrix = rb_matrix_open(work->context, step);
    rb_step_doubts sum = {0};
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS) {
        /* A collapse explains the flows that failed in it, and worked alone. */
        if ((check->id == RB_CHECK_OUTAGE && matrix.step->role == RB_INCAST_LOAD &&
             work->collapsed) ||
            !rb_matrix_grade(&matrix, check))
            continue;
        rb_doubts doubts = rb_locate(&matrix, &work->causes);
        state_limit(work, &matrix);
        state_fall(work, &matrix);
        state_lead(work, &matrix);
        state_far_ahead(work, &matrix);
        rb_weigh_doubts(&matrix, &doubts, &sum);
        rb_doubts_free(&doubts);
    }
    rb_matrix_close(&matrix);
    rb_add_doubts(work, &sum);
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

static void add_repairs(rb_text *text, const rb_history *history)
{
    size_t repaired = 0;
    if (!history)
        return;
    RB_EACH (const rb_fault, fault, history->faults, history->fault_count)
        repaired += fault->last->fails && fault->repair_run != RB_NONE;
    rb_text_add(text, ", after %zu runs", history->count);
    if (repaired)
        rb_text_add(text, " and %zu repair%s", repaired, rb_plural(repaired));
}

static void add_coverage(rb_text *text, rb_coverage covered)
{
    rb_text_add(text, "; measured ");
    if (covered.ports_measured < covered.ports)
        rb_text_add(text, "%u of %u ports and ", covered.ports_measured, covered.ports);
    if (covered.pairs_measured == covered.pairs && covered.pairs > 1)
        rb_text_add(text, "all %" PRIu64 " pairs", covered.pairs);
    else
        rb_text_add(text, "%" PRIu64 " of %" PRIu64 " pair%s", covered.pairs_measured,
                    covered.pairs, rb_plural(covered.pairs));
    if (covered.fewest_partners)
        rb_text_add(text, ", each port with %u partner%s or more", covered.fewest_partners,
                    rb_plural(covered.fewest_partners));
    if (covered.cables)
        rb_text_add(text, ", and loaded %u of %u cables between switches both ways",
                    covered.cables_loaded, covered.cables);
}

static void sum_up(const rb_judging *work)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    rb_judgement *judgement = work->judgement;
    size_t failures = put_failures_first(judgement), warnings = judgement->finding_count - failures;
    judgement->verdict = failures ? RB_FAIL : judgement->gaps.count ? RB_INCOMPLETE : RB_PASS;

    rb_text text = {0};
    if (failures)
        rb_text_add(&text, "%zu fault%s", failures, rb_plural(failures));
    else
        rb_text_add(&text, "no fault%s",
                    judgement->gaps.count || context->result->pattern == RB_RECHECK
                        ? " in what was measured"
                        : "");
    rb_text_add(&text, " on %u port%s of %u host%s", cluster->driven_count,
                rb_plural(cluster->driven_count), cluster->host_count,
                rb_plural(cluster->host_count));
    if (warnings)
        rb_text_add(&text, ", %zu warning%s", warnings, rb_plural(warnings));
    add_repairs(&text, judgement->history);
    judgement->coverage = rb_find_coverage(context);
    if (context->result->step_count && (judgement->coverage.pairs || !context->pattern->own_host))
        add_coverage(&text, judgement->coverage);
    if (context->pattern->own_host && rb_loops_back(context->result))
        rb_text_add(&text, "; loopback tests no cable");
    if (failures && judgement->gaps.count)
        rb_text_add(&text, "; the run is also incomplete");
    if (work->collided.count)
        rb_text_add(&text, "; %llu low reading%s not retested",
                    (unsigned long long)work->collided.count,
                    work->collided.count > 1 ? "s were" : " was");
    if (context->result->round_count && !context->crosses_hosts && !context->pattern->own_host)
        rb_text_add(&text, "; no pair crossed hosts, so the fabric was not tested: %s",
                    rb_launch_advice(cluster).text);
    RB_EACH (const rb_note, note, context->result->notes, context->result->note_count)
        if (note->kind == RB_NOTE_SILENT_PORTS && note->text)
            rb_text_add(&text, "; %s", note->text);
    if (context->result->round_count && context->software)
        rb_text_add(&text, "; the figures are a software device's, with no expected rate");
    judgement->summary = rb_text_take(&text);
}

static void export_groups(const rb_context *context, rb_judgement *judgement)
{
    uint32_t count = context->cluster->port_count;
    judgement->group = rb_alloc(count, sizeof *judgement->group);
    judgement->switch_port = rb_alloc(count, sizeof *judgement->switch_port);
    for (uint32_t i = 0; i < count; i++) {
        judgement->group[i] =
            context->group[i] < context->group_count ? context->group[i] : RB_NONE;
        judgement->switch_port[i] = context->switch_port[i];
    }
    for (uint32_t group = 0; group < context->group_count; group++)
        *RB_APPEND(judgement->group_names, judgement->group_count) =
            rb_strdup(rb_group_name(context, group).text);
    judgement->inferred = context->inferred;
}

static bool judge_by(void (*run_checks)(rb_judging *), void (*last)(rb_judging *, void *),
                     void *own, const rb_result *result, rb_judgement *judgement, rb_error *error)
{
    rb_context context;
    *judgement = (rb_judgement){0};
    if (!rb_context_open(&context, result, error))
        return false;
    rb_judging work = {&context, .judgement = judgement};
    run_checks(&work);
    if (last)
        last(&work, own);
    sum_up(&work);
    export_groups(&context, judgement);
    free(work.causes.items);
    rb_context_close(&context);
    return true;
}

static void run_all_checks(rb_judging *work)
{
    work->collapsed = rb_weigh_incasts(work->context, NULL).collapse.senders;
    work->causes = rb_causes_before_cells(work->context);
    for (uint32_t step = 0; step < work->context->result->step_count; step++)
        judge_step(work, step);
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS)
        if (check->code->accuse && !check->before_cells)
            check->code->accuse(work, check);
    rb_judge_labels(work);
    rb_causes_reduce(&work->causes, work->context);
    rb_explain_causes(work);
    rb_join_outages(work);
    static const rb_check_id of_switches[] = {
        RB_CHECK_CORRUPTION, RB_CHECK_MAX_LOSS, RB_CHECK_LATENCY, RB_CHECK_TAIL,
        RB_CHECK_BANDWIDTH,  RB_CHECK_STALL,    RB_CHECK_BASELINE};
    RB_EACH (const rb_check_id, id, of_switches, RB_COUNT(of_switches))
        rb_join_neighbours(work, rb_checks[*id].kind);

    rb_report_coverage(work);
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS)
        if (check->code->find)
            check->code->find(work, check);
    rb_report_notes(work);
    rb_report_owed_load(work);
    rb_report_unmatched(work);
    rb_report_flanked(work);
    rb_report_doubts(work);
    rb_report_routes(work);
    rb_report_missing_rate(work);
    rb_report_pairs_in_hosts(work);
    if (work->context->pattern->own_host)
        rb_conclude_own_host(work);
}

bool rb_judge(const rb_result *result, rb_judgement *judgement, rb_error *error)
{
    return judge_by(run_all_checks, NULL, NULL, result, judgement, error);
}

bool rb_judge_then(const rb_result *result, void (*last)(rb_judging *, void *), void *context,
                   rb_judgement *judgement, rb_error *error)
{
    return judge_by(run_all_checks, last, context, result, judgement, error);
}

static void run_baseline_check(rb_judging *work)
{
    for (uint32_t step = 0; step < work->context->result->step_count; step++) {
        rb_accuse_regressions(work, &rb_checks[RB_CHECK_BASELINE], step);
        rb_explain_causes(work);
        work->causes.count = 0;
    }
}

bool rb_judge_against(const rb_result *result, const rb_result *baseline, rb_judgement *judgement,
                      rb_error *error)
{
    rb_result held = *result; /* it borrows all but the baseline */
    held.inputs[RB_BASELINE_INPUT] = (rb_input){"the other run", rb_baseline_text(baseline)};
    bool judged = judge_by(run_baseline_check, NULL, NULL, &held, judgement, error);
    free(held.inputs[RB_BASELINE_INPUT].text);
    return judged;
}
