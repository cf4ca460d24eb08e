/* Which ranks talk to each other. */
#include "rdmabench/core.h"

enum {
    MOST_FLAT = 64, /* ranks */
    USUAL_WIDTH = 16,
    MOST_CHILDREN = 5 /* each costs its parent four messages in every round */
};

rb_tree rb_tree_of(uint32_t ranks, uint32_t width)
{
    return (rb_tree){ranks, width ? width : ranks <= MOST_FLAT ? MOST_FLAT : USUAL_WIDTH};
}

uint32_t rb_tree_levels(rb_tree tree)
{
    uint32_t levels = 1;
    for (uint64_t reached = tree.width; reached < tree.ranks; reached *= tree.width)
        levels++;
    return levels;
}

/* Digits fall before any rises, so that no hop is to a rank beyond the job's. */
uint32_t rb_tree_next_hop(rb_tree tree, uint32_t from, uint32_t to)
{
    uint64_t rise = 0;
    for (uint64_t place = 1; place < tree.ranks; place *= tree.width) {
        uint64_t own = from / place % tree.width, wanted = to / place % tree.width;
        if (own > wanted)
            return (uint32_t)(from - (own - wanted) * place);
        rise = own < wanted ? (wanted - own) * place : rise;
    }
    return (uint32_t)(from + rise);
}

uint32_t rb_tree_fan(rb_tree tree)
{
    return tree.ranks <= tree.width ? RB_MAX(tree.ranks, 2) - 1 : RB_MIN(tree.width, MOST_CHILDREN);
}

/* The ranks in each child's subtree but the last, of `size` in all. */
static uint32_t share_of(rb_tree tree, uint32_t size)
{
    return (size - 1 + rb_tree_fan(tree) - 1) / rb_tree_fan(tree);
}

uint32_t rb_tree_depth(rb_tree tree)
{
    uint32_t depth = 1;
    for (uint32_t size = share_of(tree, tree.ranks); size > 1; size = share_of(tree, size))
        depth++;
    return depth;
}

rb_tree_place rb_place_in_tree(rb_tree tree, uint32_t rank)
{
    rb_tree_place place = {0, tree.ranks};
    for (uint32_t at = 0; at != rank;) {
        uint32_t share = share_of(tree, place.end - at);
        place.parent = at;
        at += 1 + (rank - at - 1) / share * share;
        place.end = RB_MIN(at + share, place.end);
    }
    return place;
}
