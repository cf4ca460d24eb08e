/* Drops the failures that arise only from setting readings of different days side by side. */
#include "sign_off.h"

/* The run that a merged finding's example was read in. */
static uint32_t run_of(const rb_signing *work, const rb_evidence *evidence)
{
    const rb_result *merged = &work->history->merged;
    rb_cell cell = rb_cell_at(&merged->steps[evidence->step], evidence->cell);
    uint32_t run = (uint32_t)work->history->count - 1;
    while (run && work->parts[run].result->started_ms > merged->rounds[cell.round].time_ms)
        run--;
    return run;
}

/* If no run had this failure, the wider fault that its readings were blamed on; else NULL. */
static const rb_fault *find_whole(const rb_signing *work, const rb_finding *now)
{
    const rb_fault *whole = NULL;
    if (!now->fails || rb_breadth(now) > 1)
        return NULL;
    uint32_t run = now->evidence->cell == RB_NONE ? RB_NONE : run_of(work, now->evidence);
    RB_EACH (const rb_fault, fault, work->history->faults, work->history->fault_count) {
        const rb_finding *own = fault->last;
        uint32_t common = rb_count_common_ports(now, &work->parts[fault->last_run], own);
        if (!own->fails || rb_is_a_lack(own))
            continue;
        if (rb_breadth(own) == rb_breadth(now) && common >= (rb_breadth(now) ? 1U : 2U))
            return NULL;
        if (rb_breadth(own) > rb_breadth(now) && (common || !own->port_count) &&
            (run == RB_NONE || (fault->first_run <= run && run <= fault->last_run)) &&
            !strcmp(own->check->kind, now->check->kind))
            whole = fault;
    }
    return whole;
}

bool *rb_drop_splinters(rb_judgement *judgement, const rb_signing *work)
{
    bool *splintered = rb_alloc(work->history->fault_count, sizeof *splintered);
    size_t kept = 0;
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count) {
        const rb_fault *whole = find_whole(work, finding);
        if (whole) {
            splintered[whole - work->history->faults] = true;
            rb_finding_free(finding);
        } else {
            judgement->findings[kept++] = *finding;
        }
    }
    judgement->finding_count = kept;
    return splintered;
}

/* Whether it is the other runs' readings that may make the quoted one look poor. */
static bool rests_on_comparison(const rb_signing *work, const rb_evidence *seen)
{
    if (seen->cell == RB_NONE ||
        !(rb_is_relative(seen->check) || seen->check->id == RB_CHECK_MIN_BW))
        return false;
    /* A topology that came later can show more in the same readings. */
    return !work->history->merged.inputs[RB_TOPOLOGY_INPUT].text ||
           work->parts[run_of(work, seen)].result->inputs[RB_TOPOLOGY_INPUT].text;
}

/* Whether it rests on readings that their own run passed, and only later ones make look poor. */
static bool is_outdated(const rb_signing *work, const rb_finding *now)
{
    const rb_history *history = work->history;
    if (!rests_on_comparison(work, now->evidence))
        return false;
    uint32_t run = run_of(work, now->evidence);
    if (!work->parts[run].base || run + 1 == history->count)
        return false;
    RB_EACH (const rb_fault, fault, history->faults, history->fault_count)
        if (fault->last->fails && !fault->last->port_count == !now->port_count &&
            rb_accounts_for(now, &work->parts[fault->last_run], fault->last))
            return false;
    return true;
}

void rb_drop_outdated(rb_judging *judging, const rb_signing *work)
{
    rb_judgement *judgement = judging->judgement;
    const rb_result *outdated = NULL;
    size_t kept = 0;
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count) {
        if (finding->fails && is_outdated(work, finding)) {
            outdated = work->parts[run_of(work, finding->evidence)].result;
            rb_finding_free(finding);
        } else {
            judgement->findings[kept++] = *finding;
        }
    }
    judgement->finding_count = kept;
    const rb_open_pairs *poor = &judging->unsettled;
    if (poor->count) {
        uint32_t run = run_of(work, &(rb_evidence){.step = poor->step, .cell = poor->cell});
        if (run + 1 < work->history->count && !work->parts[run].judgement->gaps.count &&
            work->parts[run].base)
            outdated = work->parts[run].result;
    }
    if (outdated)
        rb_add_sentence(
            &judgement->gaps,
            "Readings that passed in %s are poor beside later ones, as when the whole "
            "fabric has been tuned since. Run the whole test again, and add that result.",
            outdated->file);
}

static bool has_failed_in_a_run(const rb_signing *work, const rb_finding *now)
{
    RB_EACH (const rb_part, part, work->parts, work->history->count)
        RB_EACH (const uint32_t, port, now->ports, now->port_count)
            if (part->fails[*port])
                return true;
    return false;
}

void rb_drop_new_drains(rb_judging *judging, const rb_signing *work)
{
    rb_judgement *judgement = judging->judgement;
    RB_AUTO bool *doubted = rb_alloc(judging->context->cluster->port_count, sizeof *doubted);
    size_t kept = 0;
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count) {
        if (!finding->fails || rb_breadth(finding) != 1 || has_failed_in_a_run(work, finding) ||
            !rests_on_comparison(work, finding->evidence)) {
            judgement->findings[kept++] = *finding;
            continue;
        }
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            doubted[*port] = true;
        rb_finding_free(finding);
    }
    judgement->finding_count = kept;
    rb_add_gap(
        judging,
        "These failed in no run, but look bad beside the other runs' readings. Run the whole "
        "test again, and add that result:",
        doubted);
}
