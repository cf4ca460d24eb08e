/* A port of a sparse pattern whose partners have all failed has shown nothing of its own. */
#include "equals.h"

enum {
    NEW_PARTNERS = 2 /* one pair would not tell which end is bad */
};

/* By port, for the caller to free: it spoils the readings of its pairs. */
static bool *find_spoilers(const rb_cluster *cluster, const rb_judgement *judgement)
{
    bool *spoils = rb_alloc(cluster->port_count, sizeof *spoils);
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        bool in_cells = false;
        RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count)
            in_cells |= evidence->check->needs != 0;
        if (!in_cells || !finding->fails || finding->scope > RB_SCOPE_HOST)
            continue;
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            spoils[*port] = true;
    }
    return spoils;
}

/* Whom a port has met in one step. */
typedef struct {
    bool met_bad, met_sound; /* of other hosts; if it is blamed, only of its own switch */
    bool tainted;            /* it is in a bad pair, so one more would accuse it */
} trial;

static bool is_flanked(const trial *own)
{
    return own->met_bad && !own->met_sound;
}

/* By port, for the caller to free. */
static trial *find_trials(const rb_context *context, const rb_step *step, const bool *spoils)
{
    trial *trials = rb_alloc(context->cluster->port_count, sizeof *trials);
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        uint32_t ends[] = {rb_port_index(context, cell->src), rb_port_index(context, cell->dst)};
        bool near = context->group[ends[0]] == context->group[ends[1]];
        bool across = !rb_on_one_host(context->cluster, cell->src, cell->dst);
        for (size_t i = 0; i < 2; i++) {
            trial *own = &trials[ends[i]];
            bool blamed = spoils[ends[i]], bad_partner = spoils[ends[1 - i]];
            bool tells = across && (near || !blamed); /* or the blame may be its uplinks' */
            own->met_bad |= tells && bad_partner;
            own->met_sound |= tells && !bad_partner;
            own->tainted |= blamed || bad_partner || cell->status != RB_OK;
        }
    }
    return trials;
}

bool *rb_find_flanked(const rb_context *context, const rb_judgement *judgement)
{
    const rb_cluster *cluster = context->cluster;
    RB_AUTO bool *spoils = find_spoilers(cluster, judgement);
    bool *flanked = rb_alloc(cluster->port_count, sizeof *flanked);
    RB_EACH (const rb_step, step, context->result->steps, context->result->step_count) {
        if (!rb_is_sparse_sweep(context, step))
            continue;
        RB_AUTO trial *trials = find_trials(context, step, spoils);
        for (uint32_t i = 0; i < cluster->driven_count; i++)
            flanked[i] |= is_flanked(&trials[i]) && !spoils[i];
    }
    return flanked;
}

/*
 * On its own switch, since uplinks may be bad; as fast; and near in the launch. A port that is
 * blamed already accounts for a bad pair, so it may meet a tainted one.
 */
static uint32_t choose_partner(const rb_context *context, const bool *spoils, const trial *trials,
                               uint32_t own)
{
    const rb_cluster *cluster = context->cluster;
    uint32_t best = RB_NONE;
    uint64_t most = 0;
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        if (spoils[i] || (trials[i].tainted && !spoils[own]) || !cluster->ports[i].info.active ||
            context->group[i] != context->group[own] ||
            cluster->ports[i].host == cluster->ports[own].host ||
            !rb_are_paired(context->result, own, i))
            continue;
        uint64_t as_fast = rb_is_equal(context->able_gbit_s[i], context->able_gbit_s[own]);
        uint64_t merit = as_fast << 33 | (uint64_t)!trials[i].tainted << 32 |
                         (UINT32_MAX - (RB_MAX(i, own) - RB_MIN(i, own)));
        best = merit > most ? i : best;
        most = RB_MAX(most, merit);
    }
    return best;
}

static bool meet_in_step(const rb_context *context, uint32_t index, const bool *spoils,
                         rb_measure_fn *measure, void *caller)
{
    const rb_cluster *cluster = context->cluster;
    const rb_step *step = &context->result->steps[index];
    RB_AUTO trial *trials = find_trials(context, step, spoils);
    bool any = false, directed = step->kind == RB_BANDWIDTH && !step->bidirectional;
    for (uint32_t own = 0; own < cluster->driven_count; own++) {
        for (int n = 0; is_flanked(&trials[own]) && n < NEW_PARTNERS; n++) {
            uint32_t other = choose_partner(context, spoils, trials, own);
            if (other == RB_NONE)
                break;
            trials[other].tainted = true;
            rb_pair out = {cluster->ports[own].worker, cluster->ports[other].worker},
                    back = {out.dst, out.src};
            if (!measure(caller, index, &out, 1) || (directed && !measure(caller, index, &back, 1)))
                return false;
            any = true;
        }
    }
    return any;
}

bool rb_meet_flanked(const rb_context *context, const rb_judgement *judgement,
                     rb_measure_fn *measure, void *caller)
{
    RB_AUTO bool *spoils = find_spoilers(context->cluster, judgement);
    bool any = false;
    for (uint32_t step = 0; step < context->result->step_count; step++)
        if (rb_is_sparse_sweep(context, &context->result->steps[step]))
            any |= meet_in_step(context, step, spoils, measure, caller);
    return any;
}

void rb_report_flanked(const rb_judging *work)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO bool *flanked = rb_find_flanked(work->context, work->judgement);
    RB_AUTO uint32_t *ports = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        if (flanked[i])
            *RB_APPEND(ports, count) = i;
    rb_add_port_list(&work->judgement->remarks, cluster,
                     "These have met only ports that failed, and may be as bad:", ports, count);
}
