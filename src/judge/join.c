/*
 * Where nothing shows a switch, its fault is blamed on one port after another. This makes one
 * finding of those, which drains nobody.
 */
#include "check.h"

static bool drains(const rb_finding *finding)
{
    return finding->fails && finding->scope <= RB_SCOPE_HOST;
}

/* One fault shows in several ways, and each of its ports may be named for another of them. */
static bool is_of_kind(const rb_finding *finding, const char *kind)
{
    bool shows = !strcmp(finding->check->kind, kind) ||
                 (finding->check->id == RB_CHECK_MAX_LOSS && /* which slows a stream too */
                  !strcmp(kind, "low_bandwidth"));
    RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count)
        shows |= !strcmp(evidence->check->kind, kind) && !finding->check->own_fault &&
                 finding->check->quantity != RB_OF_CONTACT;
    return shows;
}

/* By port, for the caller to free: it fails in that way, or with `any` some finding names it. */
static bool *find_named(const rb_judging *work, const char *kind, bool any)
{
    bool *named = rb_alloc(work->context->cluster->port_count, sizeof *named);
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        if (is_of_kind(finding, kind) && (any || drains(finding)))
            RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
                named[*port] = true;
    return named;
}

static bool lies_within(const rb_finding *finding, const char *kind, const bool *shared)
{
    bool within = is_of_kind(finding, kind) && finding->scope <= RB_SCOPE_PAIR;
    RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
        within &= shared[*port];
    return within;
}

/* Returns the joint finding, or NULL if none of those ports would be drained. */
static const rb_finding *join(rb_judging *work, const char *kind, const bool *shared)
{
    rb_judgement *judgement = work->judgement;
    uint32_t ports = work->context->cluster->port_count;
    rb_finding *first = NULL;
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count)
        if (!first && drains(finding) && lies_within(finding, kind, shared))
            first = finding;
    if (!first)
        return NULL;
    rb_finding *all = first; /* which moves up as others go */
    RB_AUTO bool *joined = rb_alloc(ports, sizeof *joined);
    size_t kept = 0;
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count) {
        bool joins = lies_within(finding, kind, shared);
        RB_EACH (const uint32_t, port, finding->ports, joins ? finding->port_count : 0)
            joined[*port] = true;
        if (finding == first)
            all = &judgement->findings[kept];
        if (joins && finding != first)
            rb_finding_free(finding);
        else
            judgement->findings[kept++] = *finding;
    }
    judgement->finding_count = kept;
    all->at = (rb_suspect){.place = RB_AT_PORTS};
    all->scope = RB_SCOPE_FABRIC;
    all->evidence->total = 0; /* its partners say nothing of the others' */
    RB_EACH (const uint32_t, port, all->ports, all->port_count)
        joined[*port] = false;
    for (uint32_t i = 0; i < ports; i++)
        if (joined[i])
            *RB_APPEND(all->ports, all->port_count) = i;
    return all;
}

void rb_join_rails(rb_judging *work, const char *kind)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO bool *out = find_named(work, kind, false);
    RB_AUTO bool *shared = rb_alloc(cluster->port_count, sizeof *shared);
    rb_mark_whole_rails(cluster, out, NULL, shared);
    join(work, kind, shared);
}

/* In a sparse pattern, a port all of whose partners are blamed is named by no finding. */
static void mark_most_of_rails(const rb_context *context, const bool *out, bool *shared)
{
    const rb_cluster *cluster = context->cluster;
    uint32_t ports[RB_MOST_RAILS + 1] = {0}, named[RB_MOST_RAILS + 1] = {0};
    if (context->pattern->complete || context->pattern->chosen)
        return;
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        ports[RB_MIN(cluster->ports[i].rail, RB_MOST_RAILS)]++;
        named[RB_MIN(cluster->ports[i].rail, RB_MOST_RAILS)] += out[i];
    }
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        uint32_t rail = cluster->ports[i].rail;
        shared[i] |= out[i] && rail < RB_MOST_RAILS && named[rail] >= RB_FEWEST_TO_SHARE &&
                     named[rail] > RB_MOST_PORTS_SHARE * ports[rail];
    }
}

/* Whether the port, in a step that it failed in, has met another host on its switch. */
static bool has_met_a_neighbour(const rb_context *context, const rb_finding *finding)
{
    uint32_t port = *finding->ports;
    RB_EACH (const rb_evidence, seen, finding->evidence, finding->evidence_count) {
        if (seen->step == RB_NONE)
            continue;
        RB_EACH_CELL (cell, &context->result->steps[seen->step], RB_NO_FIGURES)
            if ((rb_port_index(context, cell->src) == port ||
                 rb_port_index(context, cell->dst) == port) &&
                rb_share_a_leaf(context, cell->src, cell->dst) &&
                !rb_on_one_host(context->cluster, cell->src, cell->dst))
                return true;
    }
    return false;
}

static bool has_a_neighbour(const rb_context *context, uint32_t port)
{
    const rb_port *ports = context->cluster->ports;
    for (uint32_t i = 0; i < context->cluster->driven_count; i++)
        if (ports[i].host != ports[port].host && ports[i].info.active &&
            rb_share_a_leaf(context, ports[i].worker, ports[port].worker))
            return true;
    return false;
}

/* InfiniBand routes by destination, so all that other leaves send to a port may take one cable. */
static void join_unretested(rb_judging *work, const char *kind)
{
    const rb_context *context = work->context;
    if (context->pattern->complete || context->inferred)
        return;
    RB_AUTO bool *unsure = rb_alloc(context->cluster->port_count, sizeof *unsure);
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count) {
        const rb_check *check = finding->evidence->check;
        if (drains(finding) && finding->at.place == RB_AT_PORT && is_of_kind(finding, kind) &&
            check->needs && rb_asks_for_partners(check) &&
            !(finding->at.direction & RB_OUTBOUND && check->quantity == RB_OF_RATE))
            unsure[finding->at.a] =
                has_a_neighbour(context, finding->at.a) && !has_met_a_neighbour(context, finding);
    }
    const rb_finding *all = join(work, kind, unsure);
    if (all)
        rb_add_port_list(&work->judgement->remarks, context->cluster,
                         "These met no host on their own switch, so a cable on the way to them may "
                         "be at fault, and they are not drained. Use --recheck to tell:",
                         all->ports, all->port_count);
}

/* A slow port slows all its pairs. Without the cabling, a few partners cannot show where else it
 * is. */
static void join_partly_slow(rb_judging *work, const char *kind)
{
    const rb_context *context = work->context;
    if (context->pattern->complete || context->topology.switch_count)
        return;
    RB_AUTO bool *unsure = rb_alloc(context->cluster->port_count, sizeof *unsure);
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        if (drains(finding) && finding->at.place == RB_AT_PORT && is_of_kind(finding, kind) &&
            finding->check->id == RB_CHECK_BANDWIDTH)
            unsure[finding->at.a] = finding->evidence->count < finding->evidence->total;
    const rb_finding *all = join(work, kind, unsure);
    if (all)
        rb_add_port_list(
            &work->judgement->remarks, context->cluster,
            "These are slow with only some partners, so a link between switches may be "
            "at fault, and they are not drained. Measure all pairs to tell:",
            all->ports, all->port_count);
}

static const char *why_spared(const rb_context *context)
{
    if (context->unhinted)
        return "These may share a switch that Slurm's file does not show, so they are not drained. "
               "Give the output of ibnetdiscover to tell:";
    if (context->group_count && !context->inferred)
        return "Most of their rail is bad, so a switch may be at fault, and these are not drained:";
    return "These share a rail or are next to each other in the launch, so their switch may be at "
           "fault, and they are not drained. Give --topology to tell:";
}

void rb_join_neighbours(rb_judging *work, const char *kind)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    RB_AUTO bool *out = find_named(work, kind, true);
    RB_AUTO bool *shared = rb_alloc(cluster->port_count, sizeof *shared);
    RB_AUTO bool *unknown = rb_alloc(cluster->port_count, sizeof *unknown);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        unknown[i] = i >= cluster->driven_count;
    /* Another fault may hide this one, but a mere delay does not. */
    RB_EACH (const rb_finding, other, work->judgement->findings, work->judgement->finding_count)
        RB_EACH (const uint32_t, port, other->ports, other->port_count)
            unknown[*port] |= !out[*port] && drains(other) && other->check->id != RB_CHECK_LATENCY;
    rb_mark_whole_rails(cluster, out, unknown, shared);
    mark_most_of_rails(context, out, shared);
    rb_mark_rows(context, out, shared);
    rb_mark_unlisted_leaves(context, out, unknown, shared);
    const rb_finding *all = join(work, kind, shared);
    if (all)
        rb_add_port_list(&work->judgement->remarks, cluster, why_spared(context), all->ports,
                         all->port_count);
    join_unretested(work, kind);
    join_partly_slow(work, kind);
}
