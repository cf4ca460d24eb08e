/* Cables and routes a fat tree, and prints it as the real tools would. */
#include "wired.h"

enum {
    SWITCH_GUIDS = 0x200000,
    HOST_GUIDS = 0x100000,
    FAR = 99
};

typedef struct {
    rb_label name;
    uint32_t ports, next[256], load[256]; /* by port; `next` is RB_NONE for a host */
} box;

typedef struct {
    const fat_tree *tree;
    box *boxes;
    uint32_t count, leaves, hosts;
    rb_text cables;
} builder;

static uint32_t add_boxes(builder *work, const char *kind, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        RB_APPEND(work->boxes, work->count)->name = rb_label_of("%s%u", kind, i);
    return work->count - count;
}

/* Hosts have the first LIDs. */
static uint32_t add_port(builder *work, uint32_t at, uint32_t next)
{
    box *own = &work->boxes[at];
    own->next[++own->ports] = next;
    return own->ports;
}

static rb_label end_text(const builder *work, uint32_t at, uint32_t port)
{
    return rb_label_of("SW %5u %2u 0x%016x", work->hosts + 1 + at, port, SWITCH_GUIDS + at);
}

static void join(builder *work, uint32_t a, uint32_t b)
{
    rb_text_add(&work->cables, "%s 4x HDR - %s ( '%s' - '%s' )\n",
                end_text(work, a, add_port(work, a, b)).text,
                end_text(work, b, add_port(work, b, a)).text, work->boxes[a].name.text,
                work->boxes[b].name.text);
}

static void build(builder *work)
{
    const fat_tree *tree = work->tree;
    add_boxes(work, "leaf", work->leaves);
    uint32_t spines = add_boxes(work, "spine", tree->pods * tree->spines),
             cores = add_boxes(work, "core", tree->spines * tree->cores);
    for (uint32_t host = 0; host < work->hosts; host++) {
        uint32_t leaf = host / tree->hosts;
        rb_text_add(&work->cables, "%s 4x HDR - CA %5u  1 0x%016x ( 'leaf%u' - 'node%u mlx5_0' )\n",
                    end_text(work, leaf, add_port(work, leaf, RB_NONE)).text, host + 1,
                    HOST_GUIDS + host, leaf, host);
    }
    for (uint32_t leaf = 0; leaf < work->leaves; leaf++)
        for (uint32_t i = 0; i < tree->spines * tree->parallel; i++)
            join(work, leaf, spines + leaf / tree->leaves * tree->spines + i % tree->spines);
    for (uint32_t spine = 0; spine < tree->pods * tree->spines; spine++)
        for (uint32_t i = 0; i < tree->cores; i++)
            join(work, spines + spine, cores + spine % tree->spines * tree->cores + i);
}

static void find_distances(const builder *work, uint32_t leaf, uint8_t *distance)
{
    memset(distance, FAR, work->count);
    distance[leaf] = 0;
    for (uint8_t step = 0; step < 4; step++)
        for (uint32_t at = 0; at < work->count; at++)
            for (uint32_t port = 1; distance[at] == step && port <= work->boxes[at].ports; port++)
                if (work->boxes[at].next[port] != RB_NONE &&
                    distance[work->boxes[at].next[port]] == FAR)
                    distance[work->boxes[at].next[port]] = step + 1;
}

static uint32_t choose_port(const builder *work, uint32_t at, uint32_t host,
                            const uint8_t *distance, uint64_t *state)
{
    const fat_tree *tree = work->tree;
    box *own = &work->boxes[at];
    uint32_t ways[256], count = 0, least = 0;
    for (uint32_t port = 1; port <= own->ports; port++)
        if (own->next[port] != RB_NONE && distance[own->next[port]] < distance[at])
            ways[count++] = port;
    if (!count)
        return host % tree->hosts + 1;
    for (uint32_t i = 0; i < count; i++)
        least = own->load[ways[i]] < own->load[ways[least]] ? i : least;
    uint32_t port = ways[tree->routing == LEAST_LOADED ? least
                         : tree->routing == AT_RANDOM
                             ? rb_random_below(state, count)
                             : (at < work->leaves ? host : host / tree->spines) % count];
    own->load[port]++;
    return port;
}

void fat_tree_texts(const fat_tree *tree, char **cables, char **routes)
{
    builder work = {tree, .leaves = tree->pods * tree->leaves,
                    .hosts = tree->pods * tree->leaves * tree->hosts};
    build(&work);
    RB_AUTO uint8_t *distances = rb_alloc(work.leaves, work.count);
    for (uint32_t leaf = 0; leaf < work.leaves; leaf++)
        find_distances(&work, leaf, distances + (size_t)leaf * work.count);
    rb_text text = {0};
    uint64_t state = tree->seed;
    for (uint32_t at = 0; at < work.count; at++) {
        rb_text_add(&text,
                    "Unicast lids [0x0-0x%x] of switch Lid %u guid 0x%016x (%s):\n  Lid  Out   "
                    "Destination\n       Port     Info \n",
                    work.hosts, work.hosts + 1 + at, SWITCH_GUIDS + at, work.boxes[at].name.text);
        for (uint32_t host = 0; host < work.hosts; host++)
            rb_text_add(&text,
                        "0x%04x %03u : (Channel Adapter portguid 0x%016x: 'node%u mlx5_0')\n",
                        host + 1,
                        choose_port(&work, at, host,
                                    distances + (size_t)(host / tree->hosts) * work.count, &state),
                        HOST_GUIDS + host, host);
        rb_text_add(&text, "%u valid lids dumped \n", work.hosts);
    }
    free(work.boxes);
    *cables = rb_text_take(&work.cables);
    *routes = rb_text_take(&text);
}
