/* One verdict from several runs, and what became of each fault that any of them found. */
#include "held.h"
#include "merge.h"

typedef struct {
    rb_history *history;
    rb_part *parts;
} signing;

/* Equal for findings of any run about the same thing. */
static uint64_t identity(const rb_part *part, const rb_finding *finding)
{
    bool own = finding->scope <= RB_SCOPE_PAIR && finding->fails;
    uint64_t sum = rb_hash(finding->scope, own ? "" : finding->check->kind);
    for (uint32_t i = 0; finding->scope != RB_SCOPE_FABRIC && i < finding->port_count; i++)
        sum += rb_hash(part->port[finding->ports[i]], "port");
    return sum + (finding->scope == RB_SCOPE_LINK ? rb_link_identity(finding) : 0);
}

static bool share_a_cable(const rb_finding *a, const rb_finding *b)
{
    RB_EACH (const rb_cable, one, a->cables, a->cable_count)
        RB_EACH (const rb_cable, other, b->cables, b->cable_count)
            if (one->ends->port == other->ends->port &&
                !strcmp(one->ends[0].name, other->ends[0].name) &&
                !strcmp(one->ends[1].name, other->ends[1].name))
                return true;
    return false;
}

/* A pair, then what is drained, then what several hosts share. */
static int breadth(const rb_finding *finding)
{
    return finding->scope == RB_SCOPE_PAIR ? 0 : finding->scope <= RB_SCOPE_HOST ? 1 : 2;
}

static uint32_t count_common_ports(const rb_finding *now, const rb_part *part,
                                   const rb_finding *finding)
{
    uint32_t count = 0;
    RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
        count += rb_blames(now, part->port[*port]);
    return count;
}

/* Whether a finding of the merged result is this one, or has taken it in. */
static bool accounts_for(const rb_finding *now, const rb_part *part, const rb_finding *finding)
{
    bool same_kind = !strcmp(now->check->kind, finding->check->kind);
    if (!now->port_count || !finding->port_count) {
        bool same_place = now->scope != RB_SCOPE_LINK || finding->scope != RB_SCOPE_LINK ||
                          part->judgement->inferred || !now->switch_count ||
                          !finding->switch_count || !strcmp(*now->switches, *finding->switches);
        if (now->at.place == RB_AT_CABLE && finding->at.place == RB_AT_CABLE)
            same_place = share_a_cable(now, finding);
        return same_kind && same_place &&
               (now->scope == finding->scope || now->at.place == RB_AT_FABRIC ||
                finding->at.place == RB_AT_FABRIC);
    }
    return count_common_ports(now, part, finding) &&
           ((same_kind && (!finding->fails || breadth(now) >= breadth(finding))) ||
            (now->fails && now->scope <= RB_SCOPE_HOST && finding->scope <= RB_SCOPE_HOST));
}

static bool has_borne(const rb_part *later, uint32_t port, double gbit_s)
{
    const float *borne = later->judgement->borne_gbit_s;
    uint32_t own = rb_own_port(later, port);
    return borne && own != RB_NONE && borne[own] > gbit_s;
}

/* A resumed run may have found its fault after a run that was started later. */
static bool began_before(const rb_part *later, const rb_part *part, const rb_finding *finding)
{
    const rb_result *own = part->result;
    const rb_evidence *seen = finding->evidence;
    uint64_t found_ms =
        seen->cell == RB_NONE
            ? rb_last_time_ms(own)
            : own->rounds[rb_cell_at(&own->steps[seen->step], seen->cell).round].time_ms;
    return own->started_ms < later->result->started_ms && later->result->started_ms < found_ms;
}

static uint32_t find_load_borne(const signing *work, uint32_t run, const rb_finding *finding)
{
    for (uint32_t later = run + 1; later < work->history->count; later++) {
        bool borne = finding->port_count ||
                     work->parts[later].judgement->incast_borne >= finding->evidence->count;
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            borne = borne && has_borne(&work->parts[later], work->parts[run].port[*port],
                                       rb_load_to_clear_gbit_s(finding));
        if (borne && !began_before(&work->parts[later], &work->parts[run], finding))
            return later;
    }
    return RB_NONE;
}

/* Whether the later runs' routes all lead round a cable of the finding. */
static bool is_avoided(const signing *work, uint32_t run, const rb_finding *finding)
{
    const rb_result *failed = work->parts[run].result;
    rb_failed_legs legs = {0};
    bool avoided = false;
    rb_add_failed_legs(failed, finding, &legs);
    RB_EACH (const rb_failed_leg, leg, legs.items, legs.count) {
        rb_leg_trial best = RB_LEG_UNKNOWN;
        for (size_t later = run + 1; later < work->history->count && best != RB_LEG_CROSSED;
             later++) {
            rb_leg_trial trial = rb_find_leg_trial(leg, failed, work->parts[later].result);
            best = RB_MAX(best, trial);
        }
        avoided |= best == RB_LEG_AVOIDED;
    }
    free(legs.items);
    return avoided;
}

/* These checks go by the majority, which may since have become as bad. */
static bool has_the_same_part(const rb_cluster *now, uint32_t port, const rb_part *part,
                              const rb_finding *finding, uint32_t own)
{
    rb_check_id id = finding->check->id;
    return finding->fails && finding->scope <= RB_SCOPE_HOST && own == *finding->ports &&
           (id == RB_CHECK_LINK || id == RB_CHECK_PCIE || id == RB_CHECK_BOND ||
            id == RB_CHECK_NO_ADDRESS) &&
           rb_is_no_better(now, port, id, rb_part_amount(&part->result->cluster, own, id));
}

/* Whether the `later` run has tried the finding's port, which is `own` in the part. */
static bool tries_again(const rb_part *later, const rb_part *part, const rb_finding *finding,
                        uint32_t own)
{
    const rb_cluster *now = &later->result->cluster;
    uint32_t port = part->port[own], there = rb_own_port(later, port);
    return there != RB_NONE && later->measured[port] && later->long_soak >= part->passing[port] &&
           !began_before(later, part, finding) &&
           !has_the_same_part(now, there, part, finding, own) &&
           (!rb_is_of_gpu(part->result, finding) ||
            rb_stands_for_gpu(&now->ports[there].info.gpu,
                              &part->result->cluster.ports[own].info.gpu));
}

/* The first run after `run` that measured all of the finding's ports, or RB_NONE. */
static uint32_t find_repair(const signing *work, uint32_t run, const rb_finding *finding)
{
    const rb_part *part = &work->parts[run];
    if (rb_is_of_load(finding))
        return find_load_borne(work, run, finding);
    uint32_t last = (uint32_t)work->history->count - 1,
             latest = finding->port_count || run == last ? run : last;
    RB_EACH (const uint32_t, own, finding->ports, finding->port_count) {
        uint32_t port = part->port[*own], later = run + 1;
        while (later <= last && !tries_again(&work->parts[later], part, finding, *own))
            later++;
        if (later > last || !part->renewed[port])
            return RB_NONE;
        latest = RB_MAX(latest, later);
    }
    return latest == run || began_before(&work->parts[latest], part, finding) ||
                   is_avoided(work, run, finding)
               ? RB_NONE
               : latest;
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

static const char *host_of(const rb_result *result, const rb_finding *finding)
{
    const rb_cluster *cluster = &result->cluster;
    return finding->port_count ? cluster->hosts[cluster->ports[*finding->ports].host].name : "";
}

/* The hosts and ports that a run lacks, a later one may have. An earlier one shows nothing. */
static bool is_made_good(const signing *work, uint32_t run, const rb_finding *finding)
{
    size_t count = work->history->count - run;
    const rb_result *own = work->parts[run].result;
    RB_AUTO rb_part *since = rb_alloc(count, sizeof *since);
    for (size_t i = 0; i < count; i++)
        since[i] =
            (rb_part){work->parts[run + i].result, .judgement = work->parts[run + i].judgement};
    rb_result merged = {0};
    rb_judgement judgement = {0};
    rb_error error;
    bool good = count > 1 && rb_merge(since, count, own, &merged, &error) &&
                rb_judge(&merged, &judgement, &error);
    RB_EACH (const rb_finding, now, judgement.findings, judgement.finding_count)
        good &= strcmp(now->check->kind, finding->check->kind) != 0 ||
                (now->port_count && finding->port_count &&
                 !rb_same_host(host_of(&merged, now), host_of(own, finding)));
    rb_judgement_free(&judgement);
    rb_result_free(&merged);
    RB_EACH (rb_part, part, since, count)
        rb_part_free(part);
    return good;
}

static void list_faults(const signing *work)
{
    rb_history *history = work->history;
    rb_lookup known = {0};
    for (uint32_t run = 0; run < history->count; run++) {
        const rb_judgement *own = &history->judgements[run];
        RB_EACH (const rb_finding, finding, own->findings, own->finding_count) {
            uint32_t *slot =
                rb_lookup_slot(&known, "%" PRIx64, identity(&work->parts[run], finding));
            if (*slot == RB_NONE || history->faults[*slot].last_run == run ||
                find_repair(work, history->faults[*slot].last_run, history->faults[*slot].last) <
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

/* The run that a merged finding's example was read in. */
static uint32_t run_of(const signing *work, const rb_evidence *evidence)
{
    const rb_result *merged = &work->history->merged;
    rb_cell cell = rb_cell_at(&merged->steps[evidence->step], evidence->cell);
    uint32_t run = (uint32_t)work->history->count - 1;
    while (run && work->parts[run].result->started_ms > merged->rounds[cell.round].time_ms)
        run--;
    return run;
}

/* If no run had this failure, the wider fault that its readings were blamed on; else NULL. */
static const rb_fault *find_whole(const signing *work, const rb_finding *now)
{
    const rb_fault *whole = NULL;
    if (!now->fails || breadth(now) > 1)
        return NULL;
    uint32_t run = now->evidence->cell == RB_NONE ? RB_NONE : run_of(work, now->evidence);
    RB_EACH (const rb_fault, fault, work->history->faults, work->history->fault_count) {
        const rb_finding *own = fault->last;
        uint32_t common = count_common_ports(now, &work->parts[fault->last_run], own);
        if (!own->fails || rb_is_a_lack(own))
            continue;
        if (breadth(own) == breadth(now) && common >= (breadth(now) ? 1U : 2U))
            return NULL;
        if (breadth(own) > breadth(now) && (common || !own->port_count) &&
            (run == RB_NONE || (fault->first_run <= run && run <= fault->last_run)) &&
            !strcmp(own->check->kind, now->check->kind))
            whole = fault;
    }
    return whole;
}

/*
 * Readings from before and after a switch went bad, or was mended, single out the ports that have
 * most of the bad ones. Returns, by fault, whether such findings were dropped in its favour.
 */
static bool *drop_splinters(rb_judgement *judgement, const signing *work)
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

/* Whether it rests on readings that their own run passed, and only later ones make look poor. */
static bool is_outdated(const signing *work, const rb_finding *now)
{
    const rb_evidence *seen = now->evidence;
    const rb_history *history = work->history;
    if (seen->cell == RB_NONE ||
        !(rb_is_relative(seen->check) || seen->check->id == RB_CHECK_MIN_BW))
        return false;
    uint32_t run = run_of(work, seen);
    const rb_part *part = &work->parts[run];
    /* A topology that came later can show more in the same readings. */
    if (!part->base || run + 1 == history->count ||
        (history->merged.inputs[RB_TOPOLOGY_INPUT].text &&
         !part->result->inputs[RB_TOPOLOGY_INPUT].text))
        return false;
    RB_EACH (const rb_fault, fault, history->faults, history->fault_count)
        if (fault->last->fails && !fault->last->port_count == !now->port_count &&
            accounts_for(now, &work->parts[fault->last_run], fault->last))
            return false;
    return true;
}

/* When the whole fabric has been tuned, the hosts that a recheck left out are no worse for it. */
static void drop_outdated(rb_judging *judging, const signing *work)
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

static void settle_faults(rb_judging *judging, const signing *work)
{
    const rb_judgement *now = judging->judgement;
    RB_AUTO bool *splintered = drop_splinters(judging->judgement, work);
    drop_outdated(judging, work);
    size_t judged = now->finding_count;
    RB_EACH (rb_fault, fault, work->history->faults, work->history->fault_count) {
        const rb_part *part = &work->parts[fault->last_run];
        bool open = false;
        for (size_t i = 0; i < judged; i++)
            open |= accounts_for(&now->findings[i], part, fault->last) &&
                    now->findings[i].fails >= fault->last->fails;
        if (open || splintered[fault - work->history->faults])
            fault->repair_run = RB_NONE;
        else if (!rb_is_a_lack(fault->last))
            fault->repair_run = find_repair(work, fault->last_run, fault->last);
        else
            fault->repair_run = is_made_good(work, fault->last_run, fault->last)
                                    ? (uint32_t)work->history->count - 1
                                    : RB_NONE;
        if (!open && fault->repair_run == RB_NONE)
            carry(judging, part, fault->last);
    }
}

static void look_back(rb_judging *judging, void *context)
{
    const signing *work = context;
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
           rb_judge_then(&history->merged, look_back, &(signing){history, parts},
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
