/* Chooses the cells of a very large step from which the checks learn what is usual. */
#include "matrix.h"

enum {
    KIND_BITS = 14,
    MOST_TRIES = 16
};

typedef struct {
    uint64_t kind;
    uint32_t count;
} tally;

/* Every class needs pairs of its own. A kind that finds no room in the table is always rare. */
static bool is_rare(tally *tallies, uint64_t kind)
{
    for (size_t tries = 0, at = rb_slot_of_kind(kind, KIND_BITS); tries < MOST_TRIES; tries++) {
        tally *own = &tallies[(at + tries) % (1U << KIND_BITS)];
        own->kind = own->kind ? own->kind : kind;
        if (own->kind == kind)
            return own->count < RB_SAMPLED_OF_A_KIND && ++own->count;
    }
    return true;
}

/* These neither collide nor differ by their distance, so much rests on them. */
static bool are_neighbours(const rb_context *context, const uint32_t *group_size,
                           const rb_edge *pair)
{
    const rb_worker_facts *a = &context->facts[pair->from], *b = &context->facts[pair->to];
    if (a->host == b->host)
        return true;
    if (a->group < context->group_count)
        return a->group == b->group && group_size[a->group] <= RB_SAMPLED_NEIGHBOURS;
    return RB_MAX(a->host, b->host) - RB_MIN(a->host, b->host) <= RB_SAMPLED_NEIGHBOURS / 4 &&
           context->cluster->ports[a->port].rail == context->cluster->ports[b->port].rail;
}

void rb_choose_cells(rb_matrix *matrix)
{
    const rb_context *context = matrix->context;
    const rb_step *step = matrix->step;
    if (!step->packed || step->cell_count <= RB_MOST_UNSAMPLED || !context->pattern->complete ||
        context->soak) {
        matrix->cells = rb_unpack_cells(step, 0, step->cell_count);
        return;
    }
    RB_AUTO tally *tallies = rb_alloc(1U << KIND_BITS, sizeof *tallies);
    RB_AUTO uint32_t *group_size = rb_alloc(context->group_count + 1, sizeof *group_size);
    RB_EACH (const uint32_t, group, context->group, context->cluster->driven_count)
        group_size[*group]++;
    uint64_t share = UINT64_MAX / context->cluster->worker_count * RB_SAMPLED_PARTNERS;
    size_t count = 0;
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        rb_pair flow = rb_flow(step, cell->src, cell->dst);
        rb_edge pair = {flow.src, .to = flow.dst};
        uint64_t draw = ((uint64_t)flow.src << 32 | flow.dst) * 0x9e3779b97f4a7c15;
        draw = (draw ^ draw >> 29) * 0xbf58476d1ce4e5b9;
        if (draw < share || cell->status != RB_OK || rb_is_repeated(step, cell) ||
            context->result->rounds[cell->round].phase != RB_SWEEP ||
            are_neighbours(context, group_size, &pair) ||
            is_rare(tallies, rb_kind_of_pair(context, &pair, cell)))
            *RB_APPEND(matrix->origin, count) = (uint32_t)RB_INDEX_OF(cell);
    }
    rb_cell *cells = rb_resize(NULL, count + 1, sizeof *cells);
    for (size_t i = 0; i < count; i++)
        cells[i] = rb_cell_at(step, matrix->origin[i]);
    matrix->cells = (rb_cell_list){cells, count, cells};
}
