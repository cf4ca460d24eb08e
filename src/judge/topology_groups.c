/* Groups, distances and cuts from a topology file. */
#include "context.h"

static const uint32_t MAX_CUTS = 2 * RB_MAX_GROUPS;

static void assign_groups(rb_context *context)
{
    const rb_cluster *cluster = context->cluster;
    RB_AUTO uint32_t *group_of =
        rb_alloc(context->topology.switch_count, sizeof *group_of); /* from 1 */
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        const rb_port *port = &cluster->ports[i];
        const rb_attachment *cable = rb_cable_of(&context->topology, cluster, port);
        context->group[i] = RB_NONE;
        if (!cable)
            continue;
        if (!group_of[cable->switch_index] && context->group_count < RB_MAX_GROUPS) {
            *RB_APPEND(context->group_switch, context->group_count) = cable->switch_index;
            group_of[cable->switch_index] = context->group_count;
        }
        context->group[i] = group_of[cable->switch_index] - 1;
        context->switch_port[i] = cable->switch_port;
    }
}

/* Each switch's neighbours are `next[first[s]]` up to `next[first[s + 1]]`, each of them once. */
typedef struct {
    uint32_t *first, *next;
} graph;

static graph build_graph(const rb_topology *topology)
{
    size_t count = 2 * (size_t)topology->link_count;
    RB_AUTO uint64_t *ends = rb_alloc(count, sizeof *ends); /* the near switch in the upper half */
    for (size_t i = 0; i < topology->link_count; i++) {
        ends[2 * i] = (uint64_t)topology->links[i].a << 32 | topology->links[i].b;
        ends[2 * i + 1] = (uint64_t)topology->links[i].b << 32 | topology->links[i].a;
    }
    qsort(ends, count, sizeof *ends, rb_by_value);
    graph links = {rb_alloc(topology->switch_count + 1, sizeof *links.first),
                   rb_alloc(count, sizeof *links.next)};
    for (size_t i = 0, kept = 0; i < count; i++) {
        if (!i || ends[i - 1] != ends[i]) {
            links.next[kept++] = (uint32_t)ends[i];
            links.first[(ends[i] >> 32) + 1]++;
        }
    }
    for (uint32_t i = 0; i < topology->switch_count; i++)
        links.first[i + 1] += links.first[i];
    return links;
}

static uint8_t *distances(const rb_context *context, uint32_t group)
{
    return context->distance + (size_t)group * context->topology.switch_count;
}

static void measure_distances(rb_context *context, const graph *links)
{
    uint32_t switches = context->topology.switch_count;
    RB_AUTO uint32_t *queue = rb_alloc(switches, sizeof *queue);
    context->distance = rb_alloc(context->group_count, switches);
    memset(context->distance, RB_NO_PATH, (size_t)context->group_count * switches);
    for (uint32_t group = 0; group < context->group_count; group++) {
        uint8_t *distance = distances(context, group);
        queue[0] = context->group_switch[group];
        distance[queue[0]] = 0;
        for (uint32_t head = 0, tail = 1; head < tail; head++) {
            uint32_t at = queue[head];
            for (uint32_t i = links->first[at]; i < links->first[at + 1]; i++) {
                if (distance[links->next[i]] > distance[at] + 1) {
                    distance[links->next[i]] = (uint8_t)(distance[at] + 1);
                    queue[tail++] = links->next[i];
                }
            }
        }
    }
}

static rb_cut *find_cut(rb_context *context, const bool *inside, uint32_t size)
{
    RB_EACH (rb_cut, cut, context->cuts, context->cut_count)
        if (cut->size == size && !memcmp(cut->inside, inside, context->group_count))
            return cut;
    if (context->cut_count == MAX_CUTS)
        return NULL;
    rb_cut *cut = RB_APPEND(context->cuts, context->cut_count);
    cut->inside =
        memcpy(rb_alloc(context->group_count, sizeof *inside), inside, context->group_count);
    cut->size = size;
    return cut;
}

static void add_switch(rb_cut *cut, uint32_t index)
{
    for (uint32_t i = 0; i < cut->switch_count; i++)
        if (cut->switches[i] == index)
            return;
    *RB_APPEND(cut->switches, cut->switch_count) = index;
}

/* A link parts the groups that are nearer to one of its ends from the rest. */
static void add_cut(rb_context *context, uint32_t near, uint32_t far, bool *inside)
{
    uint32_t size = 0, beyond = 0;
    for (uint32_t group = 0; group < context->group_count; group++) {
        const uint8_t *distance = distances(context, group);
        inside[group] = distance[near] < distance[far];
        size += inside[group];
        beyond += distance[far] < distance[near];
    }
    rb_cut *cut = size && size <= beyond ? find_cut(context, inside, size) : NULL;
    if (cut) {
        add_switch(cut, near);
        add_switch(cut, far);
    }
}

void rb_groups_from_topology(rb_context *context)
{
    if (!context->topology.switch_count)
        return;
    assign_groups(context);
    graph links = build_graph(&context->topology);
    measure_distances(context, &links);
    RB_AUTO bool *inside = rb_alloc(context->group_count, sizeof *inside);
    for (uint32_t near = 0; near < context->topology.switch_count; near++)
        for (uint32_t i = links.first[near]; i < links.first[near + 1]; i++)
            add_cut(context, near, links.next[i], inside);
    free(links.first);
    free(links.next);
}

/* The file's switch that has most of a leaf's ports, by their counts, or RB_NONE. */
static uint32_t usual_switch(const uint32_t *ports, uint32_t switches)
{
    uint32_t best = 0, all = 0;
    for (uint32_t i = 0; i < switches; i++) {
        all += ports[i];
        best = ports[i] > ports[best] ? i : best;
    }
    return ports[best] > 1 && 2 * ports[best] > all ? best : RB_NONE;
}

void rb_correct_hint(rb_context *context)
{
    const rb_context *plain = context->unhinted;
    if (!rb_knows_leaves(plain))
        return;
    uint32_t ports = context->cluster->port_count;
    size_t leaves = plain->group_count, unlisted = context->group_count, width = unlisted + 1;
    RB_AUTO uint32_t *count = rb_alloc(leaves * width, sizeof *count); /* by leaf, then switch */
    RB_AUTO uint32_t *most = rb_alloc(width, sizeof *most);            /* by switch: on any leaf */
    for (uint32_t i = 0; i < ports; i++) {
        if (plain->group[i] >= leaves)
            continue;
        uint32_t own = context->group[i], sum = ++count[plain->group[i] * width + own];
        most[own] = RB_MAX(most[own], sum);
    }
    for (uint32_t i = 0; i < ports; i++) {
        if (plain->group[i] >= leaves)
            continue;
        const uint32_t *leaf = count + plain->group[i] * width;
        uint32_t own = context->group[i], usual = usual_switch(leaf, context->group_count);
        /* Latencies may fail to part two leaves, so a switch keeps the most of its ports. */
        if (usual == RB_NONE || usual == own || (own != unlisted && leaf[own] == most[own]))
            continue;
        context->group[i] = usual;
        *RB_APPEND(context->moved, context->moved_count) = i;
    }
    RB_EACH (rb_worker_facts, facts, context->facts, context->cluster->worker_count)
        facts->group = context->group[facts->port];
}

void rb_add_uplink_cuts(rb_context *context)
{
    bool inside[RB_MAX_GROUPS] = {0};
    for (uint32_t group = 0; group < context->group_count; group++) {
        inside[group] = true;
        rb_cut *cut = find_cut(context, inside, 1);
        if (cut && !context->inferred)
            add_switch(cut, context->group_switch[group]);
        inside[group] = false;
    }
}

uint8_t rb_switch_hops(const rb_context *context, uint32_t group, uint32_t switch_index)
{
    return distances(context, group)[switch_index];
}

bool rb_is_on_path(const rb_context *context, uint32_t a, uint32_t b, uint32_t switch_index)
{
    uint8_t hops = rb_group_hops(context, a, b);
    return hops != RB_NO_PATH &&
           distances(context, a)[switch_index] + distances(context, b)[switch_index] == hops;
}

bool rb_link_is_between(const rb_context *context, const rb_switch_link *link, uint32_t a,
                        uint32_t b)
{
    return !context->inferred && RB_MAX(a, b) < context->group_count &&
           rb_is_on_path(context, a, b, link->a) && rb_is_on_path(context, a, b, link->b) &&
           rb_switch_hops(context, a, link->a) != rb_switch_hops(context, a, link->b);
}
