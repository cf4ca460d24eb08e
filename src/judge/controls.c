/* The pairs that a recheck adds to those that it owes, to tell a port's fault from a link's. */
#include "owed.h"

typedef struct {
    uint32_t bad;
    const rb_edge *control;
    uint32_t merit;
} port_pairs;

/* Of a port that was bad throughout, a pair that failed; of any other, one that clears it. */
static uint32_t control_merit(const rb_matrix *matrix, const rb_edge *edge, bool throughout,
                              const port_pairs *partner)
{
    if (rb_on_one_host(matrix->context->cluster, edge->from, edge->to))
        return 0;
    if (throughout)
        return edge->grade == RB_BAD && rb_is_relative(matrix->check) ? 1U + edge->repeated : 0;
    /* A partner that has bad pairs too will be in the job. */
    return edge->grade == RB_GOOD
               ? 1 + 2U * rb_edge_is_near(matrix->context, edge) + (partner->bad > 0)
               : 0;
}

void rb_choose_controls(const rb_matrix *matrix, const bool *throughout, bool by_pair,
                        rb_owed *owed)
{
    const rb_context *context = matrix->context;
    /* A port's sending, and then its receiving where that differs. */
    RB_AUTO port_pairs *sides = rb_alloc(2 * (size_t)context->cluster->port_count, sizeof *sides);
    bool directed = matrix->step->kind == RB_BANDWIDTH;
    for (int choosing = 0; choosing < 2; choosing++) {
        for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
            const uint32_t ends[] = {2 * rb_port_index(context, edge->from),
                                     2 * rb_port_index(context, edge->to) + directed};
            for (size_t i = 0; i < 2; i++) {
                port_pairs *own = &sides[ends[i]];
                own->bad += !choosing && edge->grade == RB_BAD &&
                            (throughout[ends[i] / 2] || (by_pair && !throughout[ends[1 - i] / 2]));
                uint32_t merit = choosing && own->bad
                                     ? control_merit(matrix, edge, throughout[ends[i] / 2],
                                                     &sides[ends[1 - i] ^ directed])
                                     : 0;
                own->control = merit > own->merit ? edge : own->control;
                own->merit = RB_MAX(own->merit, merit);
            }
        }
    }
    RB_EACH (const port_pairs, own, sides, 2 * (size_t)context->cluster->port_count)
        if (own->control)
            *RB_APPEND(owed->controls, owed->control_count) =
                (rb_pair){rb_port_index(context, own->control->from),
                          rb_port_index(context, own->control->to)};
}
