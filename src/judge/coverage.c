/* Says what a run left unmeasured, and which limits it could not check. */
#include "check.h"

/* The cells of one test that one status kept from being measured. */
typedef struct {
    size_t count;
    uint32_t detail; /* of the first */
} skipped;

/* By cell: a resumed run has measured its pair since. NULL if no cell needs that. */
static bool *find_made_good(const rb_result *result, const rb_step *step)
{
    size_t errors = 0;
    RB_EACH_CELL (cell, step, RB_ALL_MEMBERS | RB_MAINLY_ODD)
        errors += cell->status == RB_HOST_ERROR;
    if (!errors)
        return NULL;
    rb_lookup open = {0}; /* by pair and pass: the cell of an error that has not been followed */
    bool *made_good = rb_alloc(step->cell_count, sizeof *made_good);
    RB_AUTO bool *erred = rb_alloc(result->cluster.worker_count, sizeof *erred);
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        erred[cell->src] |= cell->status == RB_HOST_ERROR;
        if (!erred[cell->src])
            continue;
        uint32_t pass = result->rounds[cell->round].pass;
        uint32_t earlier = rb_lookup_get(&open, "%u %u %u", cell->src, cell->dst, pass);
        if (earlier != RB_NONE)
            made_good[earlier] = true;
        if (cell->status == RB_HOST_ERROR)
            *rb_lookup_slot(&open, "%u %u %u", cell->src, cell->dst, pass) =
                (uint32_t)RB_INDEX_OF(cell);
    }
    rb_lookup_free(&open);
    return made_good;
}

static void judge_test(const rb_result *result, const rb_step *first, rb_judgement *judgement)
{
    skipped causes[RB_INTERRUPTED + 1] = {0};
    bool empty = false;
    for (const rb_step *step = first; step < result->steps + result->step_count; step++) {
        if (strcmp(step->test, first->test) != 0)
            continue;
        empty |= !step->cell_count && !rb_is_load(step);
        RB_AUTO bool *made_good = find_made_good(result, step);
        RB_EACH_CELL (cell, step, RB_ALL_MEMBERS | RB_MAINLY_ODD)
            if (cell->status == RB_OK ? rb_is_odd(step, cell)
                                      : !rb_status_is_fault(cell->status) &&
                                            !(made_good && made_good[RB_INDEX_OF(cell)]))
                if (!causes[cell->status].count++)
                    causes[cell->status].detail = cell->detail;
    }
    for (size_t status = 0; status < RB_COUNT(causes); status++) {
        uint32_t detail = causes[status].detail;
        if (!causes[status].count)
            continue;
        rb_add_sentence(&judgement->gaps, "%s: %zu measurement%s not made: %s", first->test,
                        causes[status].count, causes[status].count > 1 ? "s were" : " was",
                        detail != RB_NONE ? result->details[detail]
                        : status == RB_OK ? "no figure was recorded"
                                          : rb_status_names[status]);
    }
    if (empty && result->ending == RB_FINISHED)
        rb_add_sentence(&judgement->gaps, "%s: no pair was measured; %s.", first->test,
                        rb_launch_advice(&result->cluster).text);
}

/*
 * Limits for a test that was left out on purpose are only a remark. They leave a gap if the run
 * owed that test, or ran it only at other sizes.
 */
static void judge_limit_section(const rb_result *result, const rb_limit_rule *rule,
                                rb_judgement *judgement)
{
    const rb_pattern_traits *pattern = &rb_patterns[result->pattern];
    bool owed = result->acceptance && !pattern->contends && !pattern->under_load;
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
    rb_add_sentence(owed ? &judgement->gaps : &judgement->remarks,
                    "The limits for %s%s%s were not checked, since %s.", rule->test,
                    rule->size ? " at " : "", rule->size ? rb_size_text(rule->size).text : "",
                    reason);
}

static void judge_limits(const rb_context *context, rb_judgement *judgement)
{
    const rb_result *result = context->result;
    RB_EACH (const rb_limit_rule, rule, context->limits.rules, context->limits.count)
        if (*rule->test)
            judge_limit_section(result, rule, judgement);
    bool ran[RB_CHECK + 1] = {0};
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        ran[step->kind] |= step->role == RB_PLAIN;
    rb_limit_set set = rb_limits_for(&context->limits, "", 0);
    bool rate = !ran[RB_BANDWIDTH] && rb_has_min_bw(&set);
    bool time = !ran[RB_LATENCY] && (set.max_lat_us > 0 || set.max_p99_us > 0);
    if (rate || time)
        rb_add_sentence(&judgement->remarks,
                        "The limits on %s were not checked, since no such test ran.",
                        rate && time ? "bandwidth and latency"
                        : rate       ? "bandwidth"
                                     : "latency");
}

static void judge_idle_ports(const rb_result *result, rb_judgement *judgement)
{
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO uint32_t *idle = NULL;
    uint32_t count = 0;
    for (uint32_t i = cluster->driven_count; i < cluster->port_count; i++)
        if (cluster->ports[i].info.active)
            *RB_APPEND(idle, count) = i;
    RB_AUTO rb_text names = {0};
    rb_list_ports(&names, cluster, idle, count, false);
    if (count)
        rb_add_sentence(result->acceptance ? &judgement->gaps : &judgement->remarks,
                        "%u active port%s no rank (%s): %s.", count, count > 1 ? "s have" : " has",
                        names.data, rb_launch_advice(cluster).text);
}

static void judge_launch(const rb_result *result, rb_judgement *judgement)
{
    const rb_cluster *cluster = &result->cluster;
    if (result->acceptance && result->step_count && cluster->port_count == 1 &&
        !rb_patterns[result->pattern].own_host)
        rb_add_sentence(&judgement->gaps,
                        "There is only one port, and its traffic to itself "
                        "never reaches the cable: start ranks on two hosts or more.");
    bool crowded = false;
    RB_EACH (const rb_worker, worker, cluster->workers, cluster->worker_count)
        crowded |=
            cluster->ranks[worker->rank].worker_count > 1 && !worker->placement.own_core &&
            cluster->hosts[worker->host].machine_cores < cluster->hosts[worker->host].port_count;
    if (crowded)
        rb_add_sentence(
            &judgement->remarks,
            "The job has fewer cores than ports on some hosts, which makes it slower and "
            "its margins wider: allow it a core for each port (Slurm's --cpus-per-task).");
}

void rb_report_coverage(const rb_judging *work)
{
    const rb_result *result = work->context->result;
    rb_judgement *judgement = work->judgement;
    if (result->ending == RB_CUT_SHORT)
        rb_add_sentence(&judgement->gaps, "The run was cut short: its result has no end.");
    else if (result->ending == RB_STOPPED)
        rb_add_sentence(&judgement->gaps, "The run stopped early: %s", result->stop_reason);
    else
        rb_report_lacking_cells(work);
    judge_idle_ports(result, judgement);
    judge_launch(result, judgement);
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        const rb_step *first = result->steps;
        while (strcmp(first->test, step->test) != 0)
            first++;
        if (first == step)
            judge_test(result, step, judgement);
    }
    judge_limits(work->context, judgement);
    rb_report_untested_gpus(work);
    if (!result->step_count)
        rb_add_sentence(&judgement->gaps, "Nothing was measured.");
}

/* Where a note's own sentence goes; NULL if a check deals with it. */
static rb_strings *place_of(const rb_result *result, const rb_note *note, rb_judgement *judgement)
{
    switch (note->kind) {
    case RB_NOTE_RAILS_APART:
    case RB_NOTE_NARROWED:
        return &judgement->remarks;
    case RB_NOTE_HOST_UNTESTED:
        return result->acceptance && !rb_patterns[result->pattern].chosen ? &judgement->gaps
                                                                          : &judgement->remarks;
    case RB_NOTE_UNPAIRED:
        return &judgement->gaps;
    case RB_NOTE_RANK_LOST: /* a resumed run has made up for it */
        return result->ending == RB_FINISHED ? &judgement->remarks : &judgement->gaps;
    default:
        return NULL;
    }
}

void rb_report_notes(const rb_judging *work)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        rb_strings *list = place_of(result, note, work->judgement);
        if (note->kind == RB_NOTE_OTHER_NAME && note->endpoint != RB_NONE) {
            rb_add_sentence(&work->judgement->remarks,
                            "%s shares the ports of %s, so they count as one host.", note->text,
                            rb_endpoint_at(&result->cluster, note->endpoint).host);
        } else if (list && note->endpoint == RB_NONE) {
            rb_add_sentence(list, "%s", note->text);
        } else if (list) {
            rb_endpoint end = rb_endpoint_at(&result->cluster, note->endpoint);
            rb_label rank = {""};
            if (note->kind == RB_NOTE_RANK_LOST && end.rank >= 0)
                RB_SET(rank.text, "Rank %d, ", end.rank);
            rb_add_sentence(list, "%s%s: %s", rank.text,
                            rb_found_label(end.host, &end.found.port).text, note->text);
        }
    }
}

static void report_unrated_ports(const rb_cluster *cluster, rb_strings *list)
{
    RB_AUTO uint32_t *ports = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_port *port = &cluster->ports[i];
        if (port->info.active && isnan(rb_expected_gbit_s(cluster, port, port->info.mtu, false)))
            *RB_APPEND(ports, count) = i;
    }
    rb_add_port_list(list, cluster,
                     "These report no link rate, so they were held to no share of one:", ports,
                     count);
}

/* Says where no expected rate was applied; a limit that could not be checked is not met. */
void rb_report_missing_rate(const rb_judging *work)
{
    const rb_context *context = work->context;
    const rb_result *result = context->result;
    rb_judgement *judgement = work->judgement;
    bool bandwidth = false, asked = false, limited = false, contends = false,
         applied = work->graded[RB_CHECK_MIN_BW];
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        if (step->kind != RB_BANDWIDTH || step->role != RB_PLAIN || !step->cell_count)
            continue;
        bandwidth = true;
        contends |= rb_step_runs_together(result, step);
        rb_limit_set set = rb_limits_of_step(&context->limits, step);
        asked |= set.min_bw_pct > 0;
        limited |= rb_has_min_bw(&set);
    }
    if (context->software && result->step_count)
        rb_add_sentence(&judgement->limits,
                        "These are a software device's figures: there is no expected rate.");
    else if (bandwidth && !contends && !applied)
        rb_add_sentence(&judgement->limits, "No expected rate applies: it takes two hosts, ports "
                                            "of known rate, and a size and depth that fill them.");
    if (context->pattern->under_load)
        rb_add_sentence(&judgement->remarks,
                        "The rates of the streams that make the load are not judged: "
                        "the acceptance run does that.");
    if (context->pattern->fans)
        rb_add_sentence(&judgement->remarks,
                        "Where flows share links, a slow port or link can hide among them. "
                        "The default pattern and --pattern cover look for those.");
    if (contends && limited && !context->pattern->fans)
        rb_add_sentence(&judgement->remarks,
                        "The minimum bandwidth in the limits was not checked, but for pairs that "
                        "were retested alone, since these flows contend on purpose.");
    if (contends)
        rb_add_sentence(&judgement->limits,
                        "Flows that contend on purpose are not held to a minimum bandwidth.");
    else if (asked && !applied)
        rb_add_sentence(&judgement->gaps, "The minimum bandwidth is a share of the expected rate, "
                                          "and there is none here: give it in Gb/s.");
    else if (applied && !context->software)
        report_unrated_ports(context->cluster, asked ? &judgement->gaps : &judgement->remarks);
}
