/* Groups, distances and cuts from a topology file. */
#include "survey.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CUTS = 2 * RB_MAX_GROUPS
};

static void assign_groups(rb_survey *survey)
{
    const rb_result *result = survey->result;
    uint32_t *group_of = rb_alloc(survey->topology.switch_count, sizeof *group_of); /* from 1 */
    for (uint32_t i = 0; i < result->endpoint_count; i++) {
        const rb_attachment *cable = rb_topology_find(&survey->topology, &result->endpoints[i]);
        survey->group[i] = RB_NONE;
        if (!cable)
            continue;
        if (!group_of[cable->switch_index] && survey->group_count < RB_MAX_GROUPS) {
            *RB_APPEND(survey->group_switch, survey->group_count) = cable->switch_index;
            group_of[cable->switch_index] = survey->group_count;
        }
        survey->group[i] = group_of[cable->switch_index] - 1;
        survey->switch_port[i] = cable->switch_port;
    }
    for (uint32_t i = 0; i < result->endpoint_count; i++)
        survey->group[i] = RB_MIN(survey->group[i], survey->group_count);
    free(group_of);
}

/* Each switch's neighbours are `next[first[s]]` up to `next[first[s + 1]]`, each of them once. */
typedef struct {
    uint32_t *first, *next;
} graph;

static int by_ends(const void *left, const void *right)
{
    const rb_pair *a = left, *b = right;
    if (a->src != b->src)
        return a->src > b->src ? 1 : -1;
    return (a->dst > b->dst) - (a->dst < b->dst);
}

static graph build_graph(const rb_topology *topology)
{
    size_t count = 2 * (size_t)topology->link_count;
    rb_pair *ends = rb_alloc(count, sizeof *ends);
    for (size_t i = 0; i < topology->link_count; i++) {
        ends[2 * i] = (rb_pair){topology->links[i].a, topology->links[i].b};
        ends[2 * i + 1] = (rb_pair){topology->links[i].b, topology->links[i].a};
    }
    qsort(ends, count, sizeof *ends, by_ends);
    graph links = {rb_alloc(topology->switch_count + 1, sizeof *links.first),
                   rb_alloc(count, sizeof *links.next)};
    for (size_t i = 0, kept = 0; i < count; i++) {
        if (!i || by_ends(&ends[i - 1], &ends[i])) {
            links.next[kept++] = ends[i].dst;
            links.first[ends[i].src + 1]++;
        }
    }
    for (uint32_t i = 0; i < topology->switch_count; i++)
        links.first[i + 1] += links.first[i];
    free(ends);
    return links;
}

static uint8_t *distances(const rb_survey *survey, uint32_t group)
{
    return survey->distance + (size_t)group * survey->topology.switch_count;
}

static void measure_distances(rb_survey *survey, const graph *links)
{
    uint32_t switches = survey->topology.switch_count, *queue = rb_alloc(switches, sizeof *queue);
    survey->distance = rb_alloc(survey->group_count, switches);
    memset(survey->distance, RB_NO_PATH, (size_t)survey->group_count * switches);
    for (uint32_t group = 0; group < survey->group_count; group++) {
        uint8_t *distance = distances(survey, group);
        queue[0] = survey->group_switch[group];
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
    free(queue);
}

static rb_cut *find_cut(rb_survey *survey, const bool *inside, uint32_t size)
{
    RB_EACH (rb_cut, cut, survey->cuts, survey->cut_count)
        if (cut->size == size && !memcmp(cut->inside, inside, survey->group_count))
            return cut;
    if (survey->cut_count == MAX_CUTS)
        return NULL;
    rb_cut *cut = RB_APPEND(survey->cuts, survey->cut_count);
    cut->inside =
        memcpy(rb_alloc(survey->group_count, sizeof *inside), inside, survey->group_count);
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
static void add_cut(rb_survey *survey, uint32_t near, uint32_t far, bool *inside)
{
    uint32_t size = 0, beyond = 0;
    for (uint32_t group = 0; group < survey->group_count; group++) {
        const uint8_t *distance = distances(survey, group);
        inside[group] = distance[near] < distance[far];
        size += inside[group];
        beyond += distance[far] < distance[near];
    }
    rb_cut *cut = size && size <= beyond ? find_cut(survey, inside, size) : NULL;
    if (cut) {
        add_switch(cut, near);
        add_switch(cut, far);
    }
}

void rb_survey_map_topology(rb_survey *survey)
{
    if (!survey->topology.switch_count)
        return;
    assign_groups(survey);
    graph links = build_graph(&survey->topology);
    measure_distances(survey, &links);
    bool *inside = rb_alloc(survey->group_count, sizeof *inside);
    for (uint32_t near = 0; near < survey->topology.switch_count; near++)
        for (uint32_t i = links.first[near]; i < links.first[near + 1]; i++)
            add_cut(survey, near, links.next[i], inside);
    /* A file need not say what is above its leaves. */
    memset(inside, 0, survey->group_count);
    for (uint32_t group = 0; group < survey->group_count; group++) {
        inside[group] = true;
        rb_cut *cut = find_cut(survey, inside, 1);
        if (cut)
            add_switch(cut, survey->group_switch[group]);
        inside[group] = false;
    }
    free(inside);
    free(links.first);
    free(links.next);
}

uint8_t rb_survey_hops(const rb_survey *survey, uint32_t a, uint32_t b)
{
    if (survey->inferred || a == survey->group_count || b == survey->group_count)
        return RB_NO_PATH;
    return distances(survey, a)[survey->group_switch[b]];
}

bool rb_survey_on_path(const rb_survey *survey, uint32_t a, uint32_t b, uint32_t switch_index)
{
    uint8_t hops = rb_survey_hops(survey, a, b);
    if (hops == RB_NO_PATH)
        return switch_index == survey->group_switch[a] || switch_index == survey->group_switch[b];
    return distances(survey, a)[switch_index] + distances(survey, b)[switch_index] == hops;
}
