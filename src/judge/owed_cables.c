/*
 * A subnet manager routes anew when a cable is touched. The pairs that showed a bad cable may then
 * go round it, and read well whether it was repaired or not.
 */
#include "owed.h"
#include "paths.h"

/* RB_NONE if the run has no routes, or its capture has no cable on that port. */
static uint32_t find_leg(const rb_context *context, const char *name, uint64_t guid, uint32_t port)
{
    const rb_topology *topology = &context->topology;
    for (uint32_t i = 0; context->ends && i < topology->switch_count; i++) {
        const rb_switch *own = &topology->switches[i];
        if (context->routes.tables[i] && port < RB_SWITCH_PORTS &&
            ((guid && own->guid == guid) || !strcmp(own->name, name)))
            return context->routes.tables[i]->exits[port].leg;
    }
    return RB_NONE;
}

/* By leg, for the caller to free: a bad pair crosses it, and no healthy pair clears it. */
static bool *find_bad_legs(const rb_context *context, const rb_evidence *evidence)
{
    bool *bad = rb_alloc(rb_leg_count(context), sizeof *bad);
    rb_matrix matrix = rb_matrix_open(context, evidence->step);
    bool graded = rb_matrix_grade(&matrix, evidence->check);
    for (const rb_edge *edge = matrix.edges; graded && edge < matrix.end; edge++) {
        rb_path path;
        if (edge->grade == RB_BAD && rb_edge_path(&matrix, edge, &path))
            RB_EACH (const uint32_t, leg, path.legs, path.count)
                bad[*leg] |= !rb_is_cleared(&matrix, *leg, edge);
    }
    rb_matrix_close(&matrix);
    return bad;
}

static void add_legs(const rb_context *context, const rb_finding *finding,
                     const rb_evidence *evidence, rb_failed_legs *legs)
{
    RB_AUTO bool *bad = find_bad_legs(context, evidence);
    for (uint32_t i = 0; i < 2 * finding->cable_count; i++) {
        const rb_cable_end *ends = finding->cables[i / 2].ends, *from = &ends[i % 2];
        uint32_t leg = find_leg(context, from->name, from->guid, from->port);
        if (leg != RB_NONE && bad[leg])
            *RB_APPEND(legs->items, legs->count) = (rb_failed_leg){
                rb_label_of("%s", from->name), from->guid, from->port, evidence->step,
                rb_label_of("%s port %u to %s port %u", ends[0].name, ends[0].port, ends[1].name,
                            ends[1].port)};
    }
}

void rb_add_failed_legs(const rb_result *result, const rb_finding *finding, rb_failed_legs *legs)
{
    rb_context context;
    if (!finding->fails || finding->at.place != RB_AT_CABLE ||
        !rb_context_open(&context, result, &(rb_error){""}))
        return;
    RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count)
        if (context.ends && evidence->check->code->read && evidence->step != RB_NONE)
            add_legs(&context, finding, evidence, legs);
    rb_context_close(&context);
}

static bool crosses(const rb_context *context, rb_pair flow, bool and_back, uint32_t wanted)
{
    rb_path path;
    bool known = rb_find_path(context, flow, and_back, &path);
    RB_EACH (const uint32_t, leg, path.legs, known ? path.count : 0)
        if (*leg == wanted)
            return true;
    return false;
}

/* Pairs that share no end, so that the cable is all that they have in common. */
static bool list_pairs(const rb_context *context, uint32_t leg, rb_pair **pairs, uint32_t *count)
{
    const rb_cluster *cluster = context->cluster;
    RB_AUTO bool *taken = rb_alloc(cluster->driven_count, sizeof *taken);
    uint32_t before = *count;
    for (uint32_t a = 0; a < cluster->driven_count && *count < before + RB_CABLE_PAIRS; a++) {
        for (uint32_t b = 0; b < cluster->driven_count && !taken[a]; b++) {
            rb_pair flow = {cluster->ports[a].worker, cluster->ports[b].worker};
            if (taken[b] || !rb_are_paired(context->result, a, b) ||
                !crosses(context, flow, false, leg))
                continue;
            *RB_APPEND(*pairs, *count) = flow;
            taken[a] = taken[b] = true;
        }
    }
    return *count > before;
}

const rb_failed_leg *rb_cross_failed_legs(const rb_failed_legs *legs, const rb_result *result,
                                          rb_pair **pairs, uint32_t *count)
{
    const rb_failed_leg *missed = NULL;
    rb_context context;
    if (!legs->count || !rb_context_open(&context, result, &(rb_error){""}))
        return NULL;
    RB_EACH (const rb_failed_leg, own, legs->items, legs->count) {
        uint32_t leg = find_leg(&context, own->name.text, own->guid, own->port);
        if (leg != RB_NONE && !list_pairs(&context, leg, pairs, count))
            missed = own;
    }
    rb_context_close(&context);
    return missed;
}

rb_leg_trial rb_find_leg_trial(const rb_failed_leg *own, const rb_result *failed,
                               const rb_result *later)
{
    rb_context context;
    if (!later->inputs[RB_ROUTES_INPUT].text || !rb_context_open(&context, later, &(rb_error){""}))
        return RB_LEG_UNKNOWN;
    uint32_t leg = find_leg(&context, own->name.text, own->guid, own->port),
             index = rb_find_step(later, &failed->steps[own->step]);
    rb_leg_trial trial = leg == RB_NONE ? RB_LEG_UNKNOWN : RB_LEG_AVOIDED;
    if (leg != RB_NONE && index != RB_NONE) {
        const rb_step *step = &later->steps[index];
        RB_EACH_CELL (cell, step, RB_NO_FIGURES)
            if (trial != RB_LEG_CROSSED && cell->status == RB_OK &&
                crosses(&context, rb_flow(step, cell->src, cell->dst), step->kind != RB_BANDWIDTH,
                        leg))
                trial = RB_LEG_CROSSED;
    }
    rb_context_close(&context);
    return trial;
}
