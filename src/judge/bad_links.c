/*
 * Finds the links between routers that bad flow labels have in common. A router answers from the
 * interface that the probe came in by, so each leaf knows a spine by another address.
 */
#include "labels.h"

typedef struct {
    rb_router_link link;
    uint32_t bad, total, open;     /* labels that cross it; the open ones are bad and unexplained */
    uint32_t flows_bad, flows_all; /* labels of the flows that use it */
    const rb_labelled_flow *last_flow;
} tally;

typedef struct {
    const rb_labelled_flow *flow;
    const rb_graded_label *label;
    uint32_t count, tallies[RB_MOST_ROUTER_LINKS];
    bool open;
} witness;

typedef struct {
    rb_router *leaves; /* by worker */
    tally *tallies;
    witness *witnesses; /* the bad labels */
    uint32_t tally_count, witness_count;
    rb_lookup index;
} tracing;

/* Leaves go by their workers, since all of them may share one gateway address. */
static uint32_t find_tally(tracing *work, const rb_labelled_flow *flow,
                           const rb_graded_label *label, uint32_t hop)
{
    rb_router_link link = {
        {label->routers[hop], label->routers[hop + 1]}, RB_NONE, .upwards = !hop};
    bool last = hop + 2 == label->router_count;
    if (link.upwards || last)
        link.leaf = link.upwards ? flow->leaves.src : flow->leaves.dst;
    if (last && *work->leaves[flow->leaves.dst].text)
        link.ends[1] = work->leaves[flow->leaves.dst];
    uint32_t *slot =
        rb_lookup_slot(&work->index, "%u %s %s", link.leaf, link.upwards ? "" : link.ends[0].text,
                       last ? "" : link.ends[1].text);
    if (*slot == RB_NONE) {
        *slot = work->tally_count;
        RB_APPEND(work->tallies, work->tally_count)->link = link;
    }
    return *slot;
}

static void count_label(tracing *work, const rb_labelled_flow *flow, const rb_graded_label *label)
{
    witness seen = {flow, label, .open = true};
    for (; seen.count + 1 < label->router_count; seen.count++) {
        seen.tallies[seen.count] = find_tally(work, flow, label, seen.count);
        tally *own = &work->tallies[seen.tallies[seen.count]];
        own->total++;
        own->bad += label->bad;
        own->open += label->bad;
        own->flows_bad += own->last_flow == flow ? 0 : flow->bad_count;
        own->flows_all += own->last_flow == flow ? 0 : flow->label_count;
        own->last_flow = flow;
    }
    if (label->bad)
        *RB_APPEND(work->witnesses, work->witness_count) = seen;
}

/* A flow that is slower on every path than the bad ones are would clear them falsely. */
static void count_labels(tracing *work, const rb_labels *labels)
{
    float best_bad = 0;
    RB_EACH (const rb_labelled_flow, flow, labels->flows, labels->flow_count) {
        RB_EACH (const rb_graded_label, label, flow->labels, flow->label_count) {
            best_bad = label->bad ? fmaxf(best_bad, label->best->gbit_s) : best_bad;
            if (label->router_count && !*work->leaves[flow->leaves.src].text)
                work->leaves[flow->leaves.src] = label->routers[0];
        }
    }
    RB_EACH (const rb_labelled_flow, flow, labels->flows, labels->flow_count)
        RB_EACH (const rb_graded_label, label, flow->labels, flow->label_count)
            if (label->bad == label->low && (flow->bad_count || flow->least_gbit_s > best_bad))
                count_label(work, flow, label);
}

static double log_choose(double n, double k)
{
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/* That so many of its labels would be bad if bad ones fell at random: Fisher's exact test. */
static double chance_of(const tally *own)
{
    double chance = 0;
    uint32_t good = own->flows_all - own->flows_bad;
    for (uint32_t bad = own->bad; bad <= RB_MIN(own->total, own->flows_bad); bad++)
        if (own->total - bad <= good)
            chance += exp(log_choose(own->flows_bad, bad) + log_choose(good, own->total - bad) -
                          log_choose(own->flows_all, own->total));
    return chance;
}

static bool is_guilty(const tally *own)
{
    return 2 * own->open > own->bad && own->bad >= RB_BAD_LABELS_SHARE * own->total &&
           chance_of(own) < RB_LABELS_CHANCE;
}

static bool crosses(const witness *seen, uint32_t index)
{
    RB_EACH (const uint32_t, own, seen->tallies, seen->count)
        if (*own == index)
            return true;
    return false;
}

/* Explains the open labels of one link. Any guilty link that has them all would do as well. */
static rb_bad_link take_link(tracing *work, uint32_t index)
{
    const witness *first = work->witnesses;
    while (!first->open || !crosses(first, index))
        first++;
    rb_bad_link suspect = {.flow = first->flow,
                           .example = first->label,
                           .bad = work->tallies[index].bad,
                           .total = work->tallies[index].total};
    RB_EACH (const uint32_t, other, first->tallies, first->count) {
        bool has_all = is_guilty(&work->tallies[*other]);
        RB_EACH (const witness, seen, work->witnesses, work->witness_count)
            has_all &= !seen->open || !crosses(seen, index) || crosses(seen, *other);
        if (has_all)
            suspect.links[suspect.count++] = work->tallies[*other].link;
    }
    RB_EACH (witness, seen, work->witnesses, work->witness_count) {
        if (!seen->open || !crosses(seen, index))
            continue;
        seen->open = false;
        RB_EACH (const uint32_t, other, seen->tallies, seen->count)
            work->tallies[*other].open--;
    }
    return suspect;
}

static bool is_named(const rb_router_link *link)
{
    return strcmp(link->ends[0].text, RB_SILENT_ROUTER) != 0 &&
           strcmp(link->ends[1].text, RB_SILENT_ROUTER) != 0;
}

/* Keeps the links at the leaves that both suspect, each as its own leaf sees it if that does. */
static bool join(rb_bad_link *old, const rb_bad_link *seen)
{
    rb_bad_link both = *old;
    bool reversed = old->flow->leaves.src == seen->flow->leaves.dst &&
                    old->flow->leaves.dst == seen->flow->leaves.src;
    both.count = 0;
    RB_EACH (const rb_router_link, link, old->links,
             old->flow->leaves.src == seen->flow->leaves.src ? 0 : old->count) {
        const rb_router_link *same = NULL;
        RB_EACH (const rb_router_link, other, seen->links, seen->count)
            same = other->leaf == link->leaf && (link->leaf != RB_NONE || reversed) ? other : same;
        if (same)
            both.links[both.count++] =
                is_named(same) && (same->upwards || !is_named(link)) ? *same : *link;
    }
    both.bad += seen->bad;
    both.total += seen->total;
    if (both.count)
        *old = both;
    return both.count;
}

static uint32_t worst_link(const tracing *work)
{
    uint32_t worst = RB_NONE;
    for (uint32_t i = 0; i < work->tally_count; i++)
        if ((worst == RB_NONE || work->tallies[i].open > work->tallies[worst].open) &&
            is_guilty(&work->tallies[i]))
            worst = i;
    return worst;
}

typedef struct {
    uint32_t suspect, sender;
} sighting;

/* One sender sees a link by one name, so its second sighting is of another link. */
static bool has_seen(const sighting *sightings, uint32_t count, sighting sought)
{
    RB_EACH (const sighting, old, sightings, count)
        if (old->suspect == sought.suspect && old->sender == sought.sender)
            return true;
    return false;
}

/* The sure ones go first, so that a doubtful one cannot take their place. */
static rb_bad_link *join_sightings(const rb_bad_link *all, uint32_t seen_count, uint32_t *count)
{
    rb_bad_link *suspects = NULL;
    RB_AUTO sighting *sightings = NULL;
    uint32_t taken = 0;
    *count = 0;
    for (uint32_t candidates = 1; candidates <= RB_MOST_ROUTER_LINKS; candidates++) {
        RB_EACH (const rb_bad_link, seen, all, seen_count) {
            if (seen->count != candidates)
                continue;
            sighting own = {0, seen->flow->leaves.src};
            while (own.suspect < *count &&
                   (has_seen(sightings, taken, own) || !join(&suspects[own.suspect], seen)))
                own.suspect++;
            if (own.suspect == *count)
                *RB_APPEND(suspects, *count) = *seen;
            *RB_APPEND(sightings, taken) = own;
        }
    }
    return suspects;
}

rb_bad_link *rb_find_bad_links(const rb_context *context, const rb_labels *labels, uint32_t *count)
{
    RB_AUTO rb_router *leaves = rb_alloc(context->cluster->worker_count, sizeof *leaves);
    tracing work = {.leaves = leaves};
    count_labels(&work, labels);
    RB_AUTO rb_bad_link *seen = NULL;
    uint32_t taken = 0;
    for (uint32_t worst; taken < RB_MOST_BAD_CABLES && (worst = worst_link(&work)) != RB_NONE;)
        *RB_APPEND(seen, taken) = take_link(&work, worst);
    rb_bad_link *suspects = join_sightings(seen, taken, count);
    RB_EACH (rb_bad_link, suspect, suspects, *count)
        rb_narrow_by_trains(context->result, labels, suspect);
    free(work.tallies);
    free(work.witnesses);
    rb_lookup_free(&work.index);
    return suspects;
}
