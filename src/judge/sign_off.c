/* One verdict from several runs, and what became of each fault that any of them found. */
#include "sign_off.h"

/* Equal for findings of any run about the same thing. */
static uint64_t identity(const rb_part *part, const rb_finding *finding)
{
    bool own = finding->scope <= RB_SCOPE_PAIR && finding->fails;
    uint64_t sum = rb_hash(finding->scope, own ? "" : finding->check->kind);
    for (uint32_t i = 0; finding->scope != RB_SCOPE_FABRIC && i < finding->port_count; i++)
        sum += rb_hash(part->port[finding->ports[i]], "port");
    return sum + (finding->scope == RB_SCOPE_LINK ? rb_link_identity(finding) : 0);
}

/* Beside other runs' readings a fault may stand out less, but it has not been cleared. */
static void carry(rb_judging *judging, const rb_part *part, const rb_finding *finding)
{
    rb_evidence evidence = rb_evidence_of(&rb_checks[RB_CHECK_CARRIED]);
    rb_suspect at = {.place = RB_AT_RUN};
    evidence.found = finding->check->kind;
    evidence.time_ms = part->result->started_ms;
    if (finding->at.place == RB_AT_PORT)
        at = (rb_suspect){RB_AT_PORT, .a = part->port[*finding->ports]};
    else if (finding->at.place == RB_AT_PAIR)
        at = (rb_suspect){RB_AT_PAIR, part->port[finding->ports[0]],
                          .b = part->port[finding->ports[1]]};
    else if (finding->at.place == RB_AT_FABRIC || (rb_is_of_load(finding) && !finding->port_count))
        at = finding->at;
    else if (finding->scope == RB_SCOPE_HOST && finding->port_count)
        at = (rb_suspect){RB_AT_HARDWARE,
                          .a = judging->context->cluster->ports[part->port[*finding->ports]].host};
    else if (finding->at.place == RB_AT_SWITCH)
        at.place = RB_AT_PORTS;
    rb_finding *carried = rb_add_finding(judging, at, finding->fails,
                                         (rb_is_a_lack(finding) || rb_is_of_load(finding)) &&
                                                 finding->evidence->step == RB_NONE &&
                                                 finding->evidence->port == RB_NONE
                                             ? *finding->evidence
                                             : evidence);
    RB_EACH (const uint32_t, port, finding->ports,
             at.place == RB_AT_PORTS ? finding->port_count : 0)
        *RB_APPEND(carried->ports, carried->port_count) = part->port[*port];
}

static void list_faults(const rb_signing *work)
{
    rb_history *history = work->history;
    rb_lookup known = {0};
    for (uint32_t run = 0; run < history->count; run++) {
        const rb_judgement *own = &history->judgements[run];
        RB_EACH (const rb_finding, finding, own->findings, own->finding_count) {
            uint32_t *slot =
                rb_lookup_slot(&known, "%" PRIx64, identity(&work->parts[run], finding));
            if (*slot == RB_NONE || history->faults[*slot].last_run == run ||
                rb_find_repair(work, history->faults[*slot].last_run, history->faults[*slot].last) <
                    run) {
                *slot = (uint32_t)history->fault_count;
                *RB_APPEND(history->faults, history->fault_count) =
                    (rb_fault){finding, .first_run = run};
            }
            history->faults[*slot].last = finding;
            history->faults[*slot].last_run = run;
        }
    }
    rb_lookup_free(&known);
}

static void settle_faults(rb_judging *judging, const rb_signing *work)
{
    const rb_judgement *now = judging->judgement;
    rb_history *history = work->history;
    RB_AUTO bool *splintered = rb_drop_splinters(judging->judgement, work);
    rb_drop_outdated(judging, work);
    rb_drop_new_drains(judging, work);
    RB_AUTO bool *open = rb_alloc(history->fault_count, sizeof *open);
    for (size_t i = 0; i < history->fault_count; i++) {
        rb_fault *fault = &history->faults[i];
        RB_EACH (const rb_finding, finding, now->findings, now->finding_count)
            open[i] |= rb_accounts_for(finding, &work->parts[fault->last_run], fault->last) &&
                       finding->fails >= fault->last->fails;
        if (open[i] || splintered[i])
            fault->repair_run = RB_NONE;
        else if (!rb_is_a_lack(fault->last))
            fault->repair_run = rb_find_repair(work, fault->last_run, fault->last);
        else
            fault->repair_run = rb_is_made_good(work, fault->last_run, fault->last)
                                    ? (uint32_t)history->count - 1
                                    : RB_NONE;
    }
    rb_reopen_unmended(judging, work);
    RB_EACH (const rb_fault, fault, history->faults, history->fault_count)
        if (!open[fault - history->faults] && fault->repair_run == RB_NONE)
            carry(judging, &work->parts[fault->last_run], fault->last);
}

static void look_back(rb_judging *judging, void *context)
{
    const rb_signing *work = context;
    list_faults(work);
    settle_faults(judging, work);
    rb_find_gaps_of_runs(judging, work->parts, work->history->count);
    judging->judgement->history = work->history;
}

static bool check_methods(const rb_result *results, size_t count, rb_error *error)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (!rb_check_same_method(&results[j], &results[i], error))
                return rb_fail(error, "%s cannot be combined with %s: %s", results[i].file,
                               results[j].file, error->text);
    return true;
}

bool rb_sign_off(const rb_result *results, size_t count, rb_history *history, rb_error *error)
{
    *history = (rb_history){results, rb_alloc(count, sizeof *history->judgements), .count = count};
    RB_AUTO rb_part *parts = rb_alloc(count, sizeof *parts);
    bool good = check_methods(results, count, error);
    for (size_t i = 0; good && i < count; i++) {
        parts[i] = (rb_part){&results[i], .judgement = &history->judgements[i]};
        good = rb_judge(&results[i], &history->judgements[i], error);
    }
    good = good && rb_merge(parts, count, NULL, &history->merged, error) &&
           rb_judge_then(&history->merged, look_back, &(rb_signing){history, parts},
                         &history->judgement, error);
    RB_EACH (rb_part, part, parts, count)
        rb_part_free(part);
    if (!good)
        rb_history_free(history);
    return good;
}

void rb_history_free(rb_history *history)
{
    RB_EACH (rb_judgement, judgement, history->judgements, history->count)
        rb_judgement_free(judgement);
    rb_judgement_free(&history->judgement);
    rb_result_free(&history->merged);
    free(history->judgements);
    free(history->faults);
    *history = (rb_history){0};
}
