/*
 * Every flow between two leaves that crosses one link of a spine crosses its other too. Trains of
 * probes that expire at the spine cross only one, and are held against those to other spines.
 */
#include "labels.h"

static const rb_graded_label *label_of(const rb_labelled_flow *flow, const rb_train_reading *train)
{
    RB_EACH (const rb_graded_label, label, flow ? flow->labels : NULL, flow ? flow->label_count : 0)
        if (label->best->udp_port == train->udp_port && train->ttl > 1 &&
            train->ttl <= label->router_count)
            return label;
    return NULL;
}

static double lost_share(const rb_train_reading *train)
{
    return 1 - (double)train->answered / RB_MAX(train->probes, 1U);
}

/* A router that rations its answers loses most probes, and shows nothing. */
static bool stands_out(const rb_result *result, const rb_train_reading *train)
{
    double lost = 0, ms = 0;
    RB_EACH (const rb_train_reading, other, result->trains, result->train_count) {
        if (other == train || other->src != train->src || other->ttl != train->ttl)
            continue;
        lost = fmax(lost, lost_share(other));
        ms = fmax(ms, other->train_ms);
    }
    return ms > 0 && lost_share(train) < 0.5 &&
           ((train->probes >= train->answered + RB_FEWEST_LOST_PROBES &&
             lost_share(train) >= RB_WORSE_TRAIN * lost) ||
            train->train_ms >= RB_WORSE_TRAIN * ms);
}

static bool is_same(const rb_router *a, const rb_router *b)
{
    return !strcmp(a->text, b->text);
}

/* The candidate that a train's last link is, or NULL. Its own leaf may know it by another name. */
static const rb_router_link *find_candidate(const rb_bad_link *suspect, rb_pair leaves,
                                            uint32_t ttl, const rb_graded_label *label)
{
    RB_EACH (const rb_router_link, link, suspect->links, suspect->count) {
        bool first = ttl == 2 && link->leaf == leaves.src &&
                     (!link->upwards || is_same(&link->ends[1], &label->routers[1]));
        bool last = ttl == label->router_count && link->leaf == leaves.dst && label->bad;
        if (first || last)
            return link;
    }
    return NULL;
}

/* The link that trains of this TTL single out; `found` counts such links. */
static rb_router_link find_worst(const rb_result *result, const rb_labels *labels,
                                 const rb_bad_link *suspect, uint32_t ttl, uint32_t *found)
{
    rb_router_link worst = {0};
    RB_EACH (const rb_train_reading, train, result->trains, result->train_count) {
        const rb_labelled_flow *flow = rb_find_flow(labels, (rb_pair){train->src, train->dst});
        const rb_graded_label *label = train->ttl == ttl ? label_of(flow, train) : NULL;
        const rb_router_link *link =
            label ? find_candidate(suspect, flow->leaves, ttl, label) : NULL;
        if (!link || !stands_out(result, train))
            continue;
        ++*found;
        worst =
            ttl == 2
                ? (rb_router_link){{label->routers[0], label->routers[1]}, flow->leaves.src, true}
                : *link;
    }
    return worst;
}

void rb_narrow_by_trains(const rb_result *result, const rb_labels *labels, rb_bad_link *suspect)
{
    uint32_t found = 0;
    for (uint32_t ttl = 2; suspect->count > 1 && ttl <= 3 && !found; ttl++) {
        rb_router_link worst = find_worst(result, labels, suspect, ttl, &found);
        if (found != 1)
            continue;
        suspect->links[0] = worst;
        suspect->count = 1;
        suspect->probed = true;
    }
}
