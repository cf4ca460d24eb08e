/* Whether later runs show that a fault is gone. */
#include "held.h"
#include "sign_off.h"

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

bool rb_accounts_for(const rb_finding *now, const rb_part *part, const rb_finding *finding)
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
    return rb_count_common_ports(now, part, finding) &&
           ((same_kind && (!finding->fails || rb_breadth(now) >= rb_breadth(finding))) ||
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

static uint32_t find_load_borne(const rb_signing *work, uint32_t run, const rb_finding *finding)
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
static bool is_avoided(const rb_signing *work, uint32_t run, const rb_finding *finding)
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

uint32_t rb_find_repair(const rb_signing *work, uint32_t run, const rb_finding *finding)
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

static const char *host_of(const rb_result *result, const rb_finding *finding)
{
    const rb_cluster *cluster = &result->cluster;
    return finding->port_count ? cluster->hosts[cluster->ports[*finding->ports].host].name : "";
}

bool rb_is_made_good(const rb_signing *work, uint32_t run, const rb_finding *finding)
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
