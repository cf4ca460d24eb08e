/* What a capture of the fabric shows by itself, and what its routes leave out. */
#include "../check.h"

/* A capture may hold other subnets too. If it has none of the run's ports, all of it counts. */
static bool is_in_use(const rb_context *context, uint32_t index)
{
    for (uint32_t group = 0; !context->inferred && group < context->group_count; group++)
        if (rb_switch_hops(context, group, index) != RB_NO_PATH)
            return true;
    return context->inferred || !context->group_count;
}

static void accuse_slow_cables(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context;
    for (uint32_t i = 0; context->able && i < context->topology.link_count; i++) {
        const rb_switch_link *link = &context->topology.links[i];
        rb_edge rates = {.value = (float)rb_cable_gbit_s(link->rate.lanes, link->rate.speed),
                         .expected =
                             (float)rb_cable_gbit_s(context->able[i].lanes, context->able[i].speed),
                         .limit = NAN};
        if (rates.value < rates.expected && is_in_use(context, link->a))
            rb_causes_add(&work->causes, (rb_suspect){RB_AT_CABLE, i, .direction = RB_BOTH_WAYS},
                          check, (rb_symptom){.example = rates}, true)
                ->candidates = (rb_candidates){1, {i}};
    }
}

static char *rate_text(const rb_cable_rate *rate)
{
    return rb_strdup(rb_label_of("%ux %s", rate->lanes, rate->speed).text);
}

static void spell_rates(rb_judging *work, const rb_check *check)
{
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count) {
        RB_EACH (rb_evidence, evidence, finding->evidence, finding->evidence_count) {
            if (evidence->check != check)
                continue;
            evidence->found = rate_text(&work->context->topology.links[finding->at.a].rate);
            evidence->usual = rate_text(&work->context->able[finding->at.a]);
            evidence->step = RB_NONE;
        }
    }
}

const rb_check_code rb_slow_cable_check = {.accuse = accuse_slow_cables, .find = spell_rates};

typedef struct {
    uint32_t index, hosts, uplinks;
    uint32_t kind; /* equal for leaves under the same switches, with uplinks of one rate */
} leaf;

static leaf *list_leaves(const rb_context *context, uint32_t *count)
{
    const rb_topology *topology = &context->topology;
    RB_AUTO leaf *all = rb_alloc(topology->switch_count, sizeof *all);
    RB_AUTO uint32_t *parent = rb_alloc(topology->switch_count, sizeof *parent);
    RB_AUTO double *rate = rb_alloc(topology->switch_count, sizeof *rate);
    for (uint32_t i = 0; i < topology->switch_count; i++)
        parent[i] = i;
    for (uint32_t i = 0; i < topology->link_count; i++) {
        const rb_switch_link *link = &topology->links[i];
        parent[rb_root_of(parent, link->a)] = rb_root_of(parent, link->b);
        all[link->a].uplinks += context->shapes[link->b].tier > 0;
        rate[link->a] = fmax(rate[link->a], rb_lane_gbit_s(context->able[i].speed));
    }
    leaf *leaves = NULL;
    rb_lookup kinds = {0};
    for (uint32_t i = 0; i < topology->switch_count && *count < RB_MAX_GROUPS; i++) {
        if (context->shapes[i].tier || !all[i].uplinks || !is_in_use(context, i))
            continue;
        uint32_t *kind = rb_lookup_slot(&kinds, "%u %g", rb_root_of(parent, i), rate[i]);
        *kind = RB_MIN(*kind, i);
        *RB_APPEND(leaves, *count) = (leaf){i, context->shapes[i].hosts, all[i].uplinks, *kind};
    }
    rb_lookup_free(&kinds);
    return leaves;
}

/* A leaf with half the hosts may be built with half the uplinks. */
static bool is_like(const leaf *own, const leaf *other)
{
    return own->kind == other->kind &&
           (2 * own->hosts > other->hosts || 2 * own->uplinks > other->uplinks);
}

static void compare_uplinks(rb_judging *work, const rb_check *check)
{
    uint32_t count = 0;
    RB_AUTO leaf *leaves = work->context->shapes ? list_leaves(work->context, &count) : NULL;
    RB_EACH (const leaf, own, leaves, count) {
        rb_evidence evidence = rb_evidence_of(check);
        uint32_t having[RB_SWITCH_PORTS] = {0}, usual = 0;
        RB_EACH (const leaf, other, leaves, count) {
            evidence.total += is_like(own, other);
            having[other->uplinks % RB_SWITCH_PORTS] += is_like(own, other);
        }
        for (uint32_t i = 0; i < RB_SWITCH_PORTS; i++)
            usual = having[i] >= having[usual] ? i : usual;
        evidence.measured = own->uplinks;
        evidence.expected = usual;
        evidence.count = having[usual];
        if (own->uplinks >= usual || 2 * evidence.count < evidence.total)
            continue;
        rb_finding *finding =
            rb_add_finding(work, (rb_suspect){RB_AT_CABLES, .a = own->index}, false, evidence);
        rb_add_switch(finding, work->context->topology.switches[own->index].name);
    }
}

/* Fault location and bad_paths.c give the evidence of these. */
const rb_check_code rb_off_route_check = {0};
const rb_check_code rb_one_entry_check = {0};
const rb_check_code rb_paths_untried_check = {0};
const rb_check_code rb_bad_link_check = {0};
const rb_check_code rb_bad_paths_check = {0};

const rb_check_code rb_uplinks_check = {.find = compare_uplinks};

/* The latest reading of that port's counters, or NULL. */
static const char *errors_at(const rb_result *result, const rb_cable_end *end)
{
    const char *errors = NULL;
    rb_label key = rb_cable_end_key(end);
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_SWITCH_PORT && !strcmp(note->name, key.text))
            errors = note->text;
    return errors;
}

static void quote_switch_errors(rb_judging *work, const rb_check *check)
{
    RB_EACH (rb_finding, finding, work->judgement->findings, work->judgement->finding_count) {
        rb_evidence evidence = rb_evidence_of(check);
        uint32_t clean = 0;
        for (uint32_t i = 0; i < 2 * finding->cable_count; i++) {
            const rb_cable_end *end = &finding->cables[i / 2].ends[i % 2];
            const char *errors = errors_at(work->context->result, end);
            clean += errors && !*errors;
            if (!errors || !*errors)
                continue;
            rb_label where = rb_label_of("%s port %u", end->name, end->port);
            evidence.found = errors;
            evidence.usual = where.text;
            rb_add_evidence(finding, evidence);
        }
        evidence.found = NULL;
        evidence.usual = finding->cable_count > 1 ? "any of these cables' ends" : "either end";
        if (clean && clean == 2 * finding->cable_count)
            rb_add_evidence(finding, evidence);
    }
}

const rb_check_code rb_switch_errors_check = {.find = quote_switch_errors};

/* From every leaf of its subnet. */
static bool is_routed(const rb_context *context, uint32_t port)
{
    uint32_t legs[RB_MOST_LEGS];
    const rb_attachment *end = &context->ends[port];
    for (uint32_t group = 0; !context->inferred && group < context->group_count; group++)
        if (end->switch_index != RB_NONE &&
            rb_switch_hops(context, group, end->switch_index) != RB_NO_PATH &&
            rb_route(&context->routes, context->group_switch[group], end, legs) == RB_NONE)
            return false;
    return end->switch_index != RB_NONE;
}

/* A capture does not tell an older switch from one whose every cable has trained low. */
static void report_slower_links(const rb_judging *work)
{
    const rb_context *context = work->context;
    const rb_switch_link *link = context->slower_link;
    const rb_cable_rate *able = &context->able[context->slower_link - context->topology.links];
    rb_add_sentence(&work->judgement->remarks,
                    "Some switches run no cable as fast as the fastest host's, and are taken to be "
                    "older: %s to %s is %ux %s. Pairs that cross them are held to their rate, "
                    "unless you set min_bw.",
                    context->topology.switches[link->a].name,
                    context->topology.switches[link->b].name, able->lanes, able->speed);
}

void rb_report_routes(const rb_judging *work)
{
    const rb_context *context = work->context;
    const char *origin = context->result->inputs[RB_ROUTES_INPUT].origin;
    rb_strings *remarks = &work->judgement->remarks;
    if (origin && !context->ends)
        rb_add_sentence(remarks, "The routes (%s) do not fit the topology, and were not used.",
                        origin);
    RB_AUTO uint32_t *lost = NULL, *moved = NULL;
    uint32_t lost_count = 0, moved_count = 0;
    for (uint32_t i = 0; context->ends && i < context->cluster->driven_count; i++) {
        const rb_port_info *port = &context->cluster->ports[i].info;
        if (port->active && !is_routed(context, i))
            *RB_APPEND(lost, lost_count) = i;
        else if (port->active && port->lid != context->ends[i].lid)
            *RB_APPEND(moved, moved_count) = i;
    }
    rb_add_port_list(remarks, context->cluster, "The routes lack some of the ways to", lost,
                     lost_count);
    rb_add_port_list(remarks, context->cluster,
                     "The routes may be out of date, since they have other LIDs for", moved,
                     moved_count);
    if (context->slower_link)
        report_slower_links(work);
    if (work->predicted)
        rb_add_sentence(remarks,
                        "%" PRIu64 " low reading%s no fault: by the routes, flows that ran at once "
                        "shared a cable, which other pairs show to be healthy.",
                        work->predicted, work->predicted == 1 ? " is" : "s are");
}
