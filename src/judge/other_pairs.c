/*
 * What a baseline asks of a port that has other partners now. They may be slower or farther away
 * than those that set its level, and that is no fault of the port.
 */
#include "check.h"

/* Latencies of the baseline, over all its ports. */
typedef struct {
    float quickest, farthest;
} extremes;

static extremes find_extremes(const rb_matrix *matrix, const rb_step_levels *old)
{
    extremes found = {INFINITY, 0};
    RB_EACH (const rb_levels, own, old->ports, matrix->context->cluster->driven_count) {
        found.quickest = own->sends > 0 ? fminf(found.quickest, own->sends) : found.quickest;
        found.farthest = fmaxf(found.farthest, own->slowest);
    }
    found.farthest = found.farthest > 0 ? found.farthest : INFINITY;
    return found;
}

static float across_switches(const rb_matrix *matrix, extremes all, float near_us)
{
    return fmaxf(near_us,
                 fminf(all.farthest, near_us + (float)rb_unknown_path_us(matrix->context)));
}

static void keep_least(float *least, float value)
{
    *least = *least > 0 ? fminf(*least, value) : value;
}

static void keep_most(float *most, float value)
{
    *most = fmaxf(*most, value);
}

rb_levels *rb_find_due_levels(const rb_matrix *matrix, const rb_step_levels *old)
{
    const rb_context *context = matrix->context;
    rb_levels *due = rb_alloc(context->cluster->port_count, sizeof *due);
    extremes all = find_extremes(matrix, old);
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        uint32_t from = rb_port_index(context, edge->from), to = rb_port_index(context, edge->to);
        const rb_levels *a = &old->ports[from], *b = &old->ports[to];
        if (!rb_tests_ports(context, edge) || !rb_has_figures(old, from) ||
            !rb_has_figures(old, to))
            continue;
        if (matrix->step->kind == RB_BANDWIDTH) {
            keep_most(&due[from].sends, fminf(a->sends, fmaxf(b->receives, b->best_receives)));
            keep_most(&due[to].receives, fminf(b->receives, fmaxf(a->sends, a->best_sends)));
            continue;
        }
        /* The delays of two adapters add up. */
        float near_us = a->sends + b->sends - all.quickest;
        float us = context->group_count && rb_edge_is_near(context, edge)
                       ? near_us
                       : across_switches(matrix, all, near_us);
        keep_least(&due[from].sends, us);
        keep_least(&due[to].sends, us);
    }
    for (uint32_t i = 0; i < context->cluster->driven_count; i++)
        if (old->ports[i].median > 0)
            due[i].slowest =
                fmaxf(due[i].sends, across_switches(matrix, all, old->ports[i].median));
    return due;
}
