/* Which ranks talk to each other. */
#include "rdmabench/core.h"

enum {
    MOST_FLAT = 64, /* ranks */
    USUAL_WIDTH = 16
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

uint32_t rb_subtree_end(rb_tree tree, uint32_t rank)
{
    uint64_t span = 1;
    while (span < tree.ranks && rank % (span * tree.width) == 0)
        span *= tree.width;
    return (uint32_t)RB_MIN(rank + span, tree.ranks);
}
