/* Compares two runs: each is judged against the other, and their findings are matched. */
#include "check.h"

/* By port of the new run: its index in the old one, or a number past all of those. */
static uint32_t *match_ports(rb_comparison *runs)
{
    const rb_cluster *before = &runs->before.result->cluster, *after = &runs->after.result->cluster;
    RB_AUTO rb_old_port *old = rb_alloc(before->port_count, sizeof *old);
    for (uint32_t i = 0; i < before->port_count; i++) {
        const rb_port *port = &before->ports[i];
        old[i] = (rb_old_port){.number = port->info.number, .guid = port->info.guid};
        RB_SET(old[i].host, "%s", before->hosts[port->host].name);
        RB_SET(old[i].device, "%s", port->info.device);
    }
    rb_match_ports(old, before->port_count, after);
    uint32_t *old_port = rb_alloc(after->port_count, sizeof *old_port);
    for (uint32_t i = 0; i < after->port_count; i++)
        old_port[i] = before->port_count + i;
    for (uint32_t i = 0; i < before->port_count; i++)
        if (old[i].now != RB_NONE)
            old_port[old[i].now] = i;
    for (uint32_t i = 0; i < after->driven_count; i++)
        if (old_port[i] >= before->driven_count)
            *RB_APPEND(runs->after.lone_ports, runs->after.lone_count) = i;
    for (uint32_t i = 0; i < before->driven_count; i++)
        if (old[i].now >= after->driven_count)
            *RB_APPEND(runs->before.lone_ports, runs->before.lone_count) = i;

    return old_port;
}

/* A sorted key for each cell: its two ports, then a bit for failure. `old_port` may be NULL. */
static uint64_t *list_pairs(const rb_result *result, const rb_step *step, const uint32_t *old_port,
                            size_t *count)
{
    uint64_t *pairs = rb_alloc(step->cell_count, sizeof *pairs);
    *count = 0;
    RB_EACH_CELL (cell, step, RB_ALL_MEMBERS) {
        uint64_t a = result->cluster.workers[cell->src].port,
                 b = result->cluster.workers[cell->dst].port;
        a = old_port ? old_port[a] : a;
        b = old_port ? old_port[b] : b;
        if (cell->status == RB_OK || rb_status_is_fault(cell->status))
            pairs[(*count)++] = (step->kind == RB_BANDWIDTH || a < b ? a << 32 | b : b << 32 | a)
                                    << 1 |
                                (cell->status != RB_OK);
    }
    qsort(pairs, *count, sizeof *pairs, rb_by_value);
    return pairs;
}

static rb_step_match match_step(const rb_comparison *runs, const rb_step *step,
                                const uint32_t *old_port)
{
    const rb_result *before = runs->before.result, *after = runs->after.result;
    rb_step_match match = {.state = RB_LACKING, .new_step = rb_find_step(after, step)};
    if (match.new_step == RB_NONE)
        return match;
    const rb_step *again = &after->steps[match.new_step];
    if (strcmp(rb_step_key(before, step).text, rb_step_key(after, again).text) != 0)
        return (rb_step_match){.state = RB_OTHER_PATTERN};
    if (rb_has_other_method(after, again, rb_step_methods(before, step)) ||
        rb_checks_less_data(after, before))
        return (rb_step_match){.state = RB_OTHER_METHOD};
    match.state = RB_COMPARED;
    size_t old_count, new_count;
    RB_AUTO uint64_t *old = list_pairs(before, step, NULL, &old_count);
    RB_AUTO uint64_t *new = list_pairs(after, again, old_port, &new_count);
    for (size_t i = 0, j = 0; i < old_count; i++) {
        if (i && old[i] / 2 == old[i - 1] / 2)
            continue;
        while (j < new_count && new[j] / 2 < old[i] / 2)
            j++;
        bool shared = j < new_count && new[j] / 2 == old[i] / 2;
        ++*(shared ? &match.shared : &match.missing);
        match.broken += shared && new[j] > old[i];
    }
    return match;
}

/* Equal for findings of one kind about the same thing, whatever the order of the ranks. */
static uint64_t identity(const rb_finding *finding, const uint32_t *old_port)
{
    uint64_t sum = rb_hash(finding->scope, finding->check->kind);
    bool by_switch = finding->scope == RB_SCOPE_SWITCH || finding->scope == RB_SCOPE_LINK;
    sum += by_switch ? rb_link_identity(finding) : 0;
    for (uint32_t i = 0; finding->scope <= RB_SCOPE_PAIR && i < finding->port_count; i++)
        sum += rb_hash(old_port ? old_port[finding->ports[i]] : finding->ports[i], "port");
    return sum;
}

/* Whether the same check now reads worse than it did, by more than its own margin. */
static bool has_worsened(const rb_evidence *is, const rb_evidence *was)
{
    double margin = fmax(fabs(log(is->limit / is->expected)), log1p(RB_WORSENED_FAULT_SHARE));
    double change = log(is->measured / was->measured);
    return is->check == was->check && is->check->needs &&
           (is->check->quantity == RB_OF_RATE ? -change : change) > margin;
}

static bool is_no_worse(const rb_finding *finding, const rb_finding *than)
{
    RB_EACH (const rb_evidence, is, finding->evidence, finding->evidence_count)
        RB_EACH (const rb_evidence, was, than->evidence, than->evidence_count)
            if (has_worsened(is, was))
                return false;
    bool directed = finding->scope <= RB_SCOPE_HOST && than->at.direction;
    return (than->fails || !finding->fails) &&
           !(directed && finding->at.direction & ~than->at.direction);
}

static bool has_kind(const rb_judgement *judgement, const char *kind)
{
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        if (!strcmp(finding->check->kind, kind))
            return true;
    return false;
}

/* A fault has gone if a sign-off says so, whether the new run has all of the old one or not. */
static void find_repairs(rb_comparison *runs)
{
    const rb_result both[] = {*runs->before.result, *runs->after.result};
    rb_history history;
    rb_error error;
    if (!rb_sign_off(both, RB_COUNT(both), &history, &error))
        return;
    RB_EACH (const rb_fault, fault, history.faults, history.fault_count) {
        if (fault->last_run)
            continue;
        rb_fate *fate = &runs->before.fates[fault->last - history.judgements->findings];
        if (fault->repair_run != RB_NONE)
            *fate = RB_GONE;
        else if (fault->last->fails && !has_kind(&runs->after.judgement, fault->last->check->kind))
            *fate = RB_UNSEEN;
    }
    rb_history_free(&history);
}

/* A run of chosen pairs leaves no doubt if it has settled each fault. */
static void weigh_repairs(rb_comparison *runs)
{
    const rb_judgement *before = &runs->before.judgement;
    bool unseen = runs->after.judgement.gaps.count;
    for (size_t i = 0; i < before->finding_count; i++)
        unseen |= runs->before.fates[i] == RB_UNSEEN && before->findings[i].fails;
    runs->of_repairs = rb_patterns[runs->after.result->pattern].chosen && before->finding_count;
    runs->doubtful = unseen || (runs->doubtful && !runs->of_repairs);
}

static void match_findings(rb_comparison *runs, const uint32_t *old_port)
{
    const rb_judgement *before = &runs->before.judgement, *after = &runs->after.judgement;
    RB_AUTO uint64_t *identities = rb_alloc(before->finding_count, sizeof *identities);
    rb_fate *old = runs->before.fates = rb_alloc(before->finding_count, sizeof *old);
    runs->after.fates = rb_alloc(after->finding_count, sizeof *runs->after.fates);
    for (size_t i = 0; i < before->finding_count; i++) {
        identities[i] = identity(&before->findings[i], NULL);
        old[i] = runs->doubtful ? RB_UNSEEN : RB_GONE;
    }
    if (before->finding_count)
        find_repairs(runs);
    for (size_t i = 0; i < after->finding_count; i++) {
        uint64_t wanted = identity(&after->findings[i], old_port);
        size_t match = 0;
        while (match < before->finding_count &&
               (old[match] == RB_STILL || identities[match] != wanted))
            match++;
        bool matched = match < before->finding_count;
        if (matched)
            old[match] = RB_STILL;
        runs->after.fates[i] = matched && is_no_worse(&after->findings[i], &before->findings[match])
                                   ? RB_STILL
                                   : RB_NEW;
        runs->regressions += runs->after.fates[i] == RB_NEW && after->findings[i].fails;
    }
    for (size_t i = 0; i < before->finding_count; i++)
        runs->improvements += old[i] == RB_GONE && before->findings[i].fails;
}

static bool judge_side(rb_side *side, const rb_result *other, rb_error *error)
{
    return rb_judge(side->result, &side->judgement, error) &&
           rb_judge_against(side->result, other, &side->behind, error);
}

bool rb_compare(const rb_result *before, const rb_result *after, rb_comparison *runs,
                rb_error *error)
{
    *runs = (rb_comparison){.before.result = before, .after.result = after};
    if (!judge_side(&runs->before, after, error) || !judge_side(&runs->after, before, error)) {
        rb_comparison_free(runs);
        return false;
    }
    RB_AUTO uint32_t *old_port = match_ports(runs);
    runs->doubtful = runs->before.lone_count || runs->after.judgement.gaps.count;
    runs->steps = rb_alloc(before->step_count, sizeof *runs->steps);
    for (uint32_t i = 0; i < before->step_count; i++) {
        if (rb_is_load(&before->steps[i]) || !before->steps[i].cell_count)
            continue;
        runs->steps[i] = match_step(runs, &before->steps[i], old_port);
        runs->doubtful |= runs->steps[i].state != RB_COMPARED || runs->steps[i].missing;
        runs->shared += runs->steps[i].shared;
        runs->regressions += runs->steps[i].broken > 0;
    }
    runs->regressions += runs->after.behind.finding_count;
    runs->improvements = runs->before.behind.finding_count;
    match_findings(runs, old_port);
    weigh_repairs(runs);
    runs->verdict = runs->regressions                 ? RB_FAIL
                    : runs->doubtful || !runs->shared ? RB_INCOMPLETE
                                                      : RB_PASS;
    return true;
}

static void free_side(rb_side *side)
{
    rb_judgement_free(&side->judgement);
    rb_judgement_free(&side->behind);
    free(side->fates);
    free(side->lone_ports);
}

void rb_comparison_free(rb_comparison *runs)
{
    free_side(&runs->before);
    free_side(&runs->after);
    free(runs->steps);
}
