/* The bandwidth that each pair should reach, going by like pairs. */
#include "like_pairs.h"

/* What all pairs of a class are held to. */
typedef struct {
    float best;             /* of any model */
    double noise;           /* as a margin */
    float narrow_limit;     /* or NAN */
    float usual, lag_limit; /* of the usual chip, if this class lags that; else NAN */
    bool has_levels;
} class_terms;

typedef struct {
    rb_classes classes;
    rb_rate_levels levels;
    class_terms terms[RB_MAX_CLASSES];
} rate_model;

static void free_model(void *model)
{
    free(((rate_model *)model)->levels.levels);
    free(model);
}

/* Any model fills a link of the same rate, so each class is also held to the best of the others. */
static float best_of_other_models(const rb_classes *classes, const rb_class *own)
{
    float best = own->centre;
    RB_EACH (const rb_class, other, classes->items, classes->count)
        if (other->span == own->span && rb_alike_but_for_ends(other, own))
            best = fminf(best, other->centre);
    return -best;
}

/* The narrower limit, beyond which a pair is bad once retests or its neighbours bear that out. */
static float narrow_limit(const rb_class *class, float level_margin)
{
    float like = -class->centre;
    double margin =
        fmax(RB_NAMED_SHARE * RB_LEVEL_PRECISION, RB_LEVEL_SIGMAS * class->sigma / like);
    return !class->software && isfinite(level_margin) ? (float)(like * (1 - margin)) : NAN;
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
                               class_terms *terms)
{
    terms->usual = terms->lag_limit = NAN;
    RB_EACH (const rb_class, usual, classes->items, own->software ? 0 : classes->count) {
        if (usual->models[0] != chip || usual->models[1] != chip || usual->span != own->span ||
            !rb_alike_but_for_ends(usual, own))
            continue;
        float limit =
            (float)(-usual->centre - fmax(-usual->centre * RB_FAILING_SHARE * RB_LEVEL_PRECISION,
                                          RB_LEVEL_SIGMAS * usual->sigma));
        if (-own->centre < limit && !(limit <= terms->lag_limit)) {
            terms->usual = -usual->centre;
            terms->lag_limit = limit;
        }
    }
}

/* Once the edge has its class. Returns its margin. */
RB_INLINE double apply_model(const rb_matrix *matrix, const rate_model *model, rb_edge *edge,
                             const rb_cell *cell)
{
    const rb_class *class = &model->classes.items[edge->class];
    const class_terms *terms = &model->terms[edge->class];
    edge->expected = -class->centre;
    if (matrix->streams && terms->best > edge->expected)
        edge->expected =
            (float)fmax(edge->expected, fmin(terms->best, rb_expected_of_cell(matrix, cell)));
    double margin = rb_margin(matrix, edge->from, edge->to);
    margin = terms->noise > margin ? terms->noise : margin;
    if (class->span < RB_UNKNOWN_PATH) /* within a host, its PCIe paths set the rate */
        margin = RB_MAX(margin, RB_CPU_BOUND_MARGIN);
    edge->limit = edge->wide = (float)(edge->expected * (1 - margin));
    if (!terms->has_levels)
        return margin;
    if (terms->narrow_limit > edge->wide) {
        edge->expected = -class->centre;
        edge->limit = terms->narrow_limit;
    }
    rb_apply_rate_levels(matrix, &model->levels, class, edge);
    if (edge->limit < terms->lag_limit) {
        edge->unlike = edge->value >= edge->limit;
        edge->expected = terms->usual;
        edge->limit = terms->lag_limit;
    }
    return margin;
}

void rb_expect_bandwidth_of(const rb_matrix *matrix, rb_edge *edge, const rb_cell *cell)
{
    rate_model *model = matrix->model;
    if (rb_find_class(matrix, &model->classes, edge, cell))
        apply_model(matrix, model, edge, cell);
}

bool rb_expect_bandwidth(rb_matrix *matrix)
{
    rate_model *model = matrix->model = rb_alloc(1, sizeof *model);
    rb_classes *classes = &model->classes;
    matrix->free_model = free_model;
    rb_find_classes(matrix, classes, RB_HEALTHY_RATE_SHARE, 0);
    model->levels = rb_find_rate_levels(matrix, classes);
    rb_cap_classes(matrix, classes);
    uint32_t chip = find_usual_chip(matrix->context);
    for (unsigned i = 0; i < classes->count; i++) {
        const rb_class *class = &classes->items[i];
        model->terms[i] = (class_terms){
            best_of_other_models(classes, class),
            fmin(RB_BANDWIDTH_SIGMAS * class->sigma / (class->sigma - class->centre),
                 RB_WIDEST_BANDWIDTH_MARGIN),
            narrow_limit(class, model->levels.margins[i]),
            .has_levels = rb_has_rate_levels(matrix, class) && !(rb_given_margin(matrix) > 0)};
        hold_to_usual_chip(classes, class, chip, &model->terms[i]);
    }
    bool widened = false;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value))
            continue;
        double margin = apply_model(matrix, model, edge, rb_edge_cell(matrix, edge));
        const class_terms *terms = &model->terms[edge->class];
        bool noisy = terms->noise > rb_margin(matrix, edge->from, edge->to) + 0.005;
        widened |= noisy;
        if (terms->has_levels)
            margin = fmin(model->levels.margins[edge->class], margin);
        if (terms->has_levels || noisy)
            matrix->level_margin = fmax(matrix->level_margin, margin);
    }
    return widened;
}
