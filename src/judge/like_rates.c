/* The bandwidth that each pair should reach, going by like pairs. */
#include "like_pairs.h"

/* Any model fills a link of the same rate, so each class is also held to the best of the others. */
static float best_of_other_models(const rb_classes *classes, const rb_class *own)
{
    float best = own->centre;
    RB_EACH (const rb_class, other, classes->items, classes->count)
        if (other->span == own->span && rb_alike_but_for_ends(other, own))
            best = fminf(best, other->centre);
    return -best;
}

static double wide_margin(const rb_matrix *matrix, const rb_class *class, const rb_edge *edge)
{
    double noise = RB_BANDWIDTH_SIGMAS * class->sigma / (class->sigma - class->centre);
    double margin = rb_margin(matrix, edge->from, edge->to);
    return fmax(margin, fmin(noise, RB_WIDEST_BANDWIDTH_MARGIN));
}

/* The narrower limit, beyond which a pair is bad once retests or its neighbours bear that out. */
static void narrow(const rb_matrix *matrix, const rb_rate_levels *levels, const rb_class *class,
                   rb_edge *edge)
{
    float like = -class->centre;
    double margin =
        fmax(RB_NAMED_SHARE * RB_LEVEL_PRECISION, RB_LEVEL_SIGMAS * class->sigma / like);
    if (!class->software && isfinite(levels->margins[edge->class]) &&
        like * (1 - margin) > edge->wide) {
        edge->expected = like;
        edge->limit = (float)(like * (1 - margin));
    }
    rb_apply_rate_levels(matrix, levels, class, edge);
}

static uint32_t find_usual_chip(const rb_context *context)
{
    uint32_t ports[UINT8_MAX + 1] = {0};
    for (uint32_t i = 0; i < context->cluster->driven_count; i++)
        if (2 * ++ports[context->chip[i]] >= context->cluster->driven_count)
            return context->chip[i];
    return RB_NONE;
}

/* A rarer chip has a class, and so a centre, of its own. It is still named if it lags the usual
 * one. */
static void hold_to_usual_chip(const rb_classes *classes, const rb_class *own, uint32_t chip,
                               rb_edge *edge)
{
    RB_EACH (const rb_class, usual, classes->items, own->software ? 0 : classes->count) {
        if (usual->models[0] != chip || usual->models[1] != chip || usual->span != own->span ||
            !rb_alike_but_for_ends(usual, own))
            continue;
        float limit =
            (float)(-usual->centre - fmax(-usual->centre * RB_FAILING_SHARE * RB_LEVEL_PRECISION,
                                          RB_LEVEL_SIGMAS * usual->sigma));
        if (-own->centre < limit && edge->limit < limit) {
            edge->unlike = edge->value >= edge->limit;
            edge->expected = -usual->centre;
            edge->limit = limit;
        }
    }
}

bool rb_expect_bandwidth(rb_matrix *matrix)
{
    rb_classes classes;
    rb_find_classes(matrix, &classes, RB_HEALTHY_RATE_SHARE, 0);
    rb_rate_levels levels = rb_find_rate_levels(matrix, &classes);
    if (!matrix->streams)
        rb_cap_other_models(matrix, &classes);
    float best[RB_MAX_CLASSES];
    for (unsigned i = 0; i < classes.count; i++)
        best[i] = best_of_other_models(&classes, &classes.items[i]);
    bool widened = false;
    uint32_t chip = find_usual_chip(matrix->context);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value))
            continue;
        const rb_class *class = &classes.items[edge->class];
        edge->expected = -class->centre;
        if (matrix->streams && best[edge->class] > edge->expected) {
            double able = rb_expected_of_cell(matrix, &matrix->step->cells[edge->cell]);
            edge->expected = (float)fmax(edge->expected, fmin(best[edge->class], able));
        }
        double margin = wide_margin(matrix, class, edge);
        widened |= margin > rb_margin(matrix, edge->from, edge->to) + 0.005;
        if (class->span < RB_UNKNOWN_PATH) /* within a host, its PCIe paths set the rate */
            margin = fmax(margin, RB_CPU_BOUND_MARGIN);
        edge->limit = edge->wide = (float)(edge->expected * (1 - margin));
        if (!rb_has_rate_levels(matrix, class) || rb_given_margin(matrix) > 0)
            continue;
        narrow(matrix, &levels, class, edge);
        hold_to_usual_chip(&classes, class, chip, edge);
        matrix->level_margin =
            fmax(matrix->level_margin, fmin(levels.margins[edge->class], margin));
    }
    free(levels.levels);
    return widened;
}
