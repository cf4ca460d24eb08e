/* Sorts pairs into classes of like pairs, and finds the healthy figure and the noise of each. */
#include "like_pairs.h"

/* Of the normal distribution: a quantile, and the median and lower quartile of absolute values. */
#define ONE_SIGMA_BELOW 0.16
#define MEDIAN_IN_SIGMAS 0.6745F
#define QUARTILE_IN_SIGMAS 0.3186F

bool rb_alike_but_for_ends(const rb_class *a, const rb_class *b)
{
    return a->tier == b->tier && a->fabric == b->fabric && a->software == b->software &&
           (a->method == b->method || !strcmp(a->method, b->method));
}

/* How many of the two ends are of other models. */
static int other_ends(const rb_class *a, const rb_class *b)
{
    return RB_MIN((a->models[0] != b->models[0]) + (a->models[1] != b->models[1]),
                  (a->models[0] != b->models[1]) + (a->models[1] != b->models[0]));
}

bool rb_alike_but_for_span(const rb_class *a, const rb_class *b)
{
    return !other_ends(a, b) && rb_alike_but_for_ends(a, b);
}

static void note_ends(const rb_matrix *matrix, const rb_edge *edge, rb_class *own)
{
    const rb_context *context = matrix->context;
    uint32_t a = rb_port_index(context, edge->from), b = rb_port_index(context, edge->to);
    const rb_port_info *from = &context->cluster->ports[a].info,
                       *to = &context->cluster->ports[b].info;
    own->fabric = (uint8_t)from->fabric;
    own->software = from->software || to->software;
    if (rb_step_collides(matrix->step))
        own->tier = RB_MIN(context->tier[a], context->tier[b]);
    own->most_gbit_s = fminf(context->able_gbit_s[a], context->able_gbit_s[b]);
    own->least_gbit_s =
        own->most_gbit_s * (float)fmin(rb_bond_share(from, 1), rb_bond_share(to, 1));
    if (own->software)
        return;
    /* A replacement often has another board, and streams as its chip does. */
    const uint8_t *models = matrix->streams ? context->chip : context->kin;
    own->models[0] = models[a];
    own->models[1] = models[b];
}

/* Returns the count of classes if it is of none, and leaves its own in `own`. */
static unsigned search_classes(const rb_matrix *matrix, const rb_classes *classes,
                               const rb_edge *edge, const rb_cell *cell, rb_class *own)
{
    *own = (rb_class){rb_edge_span(matrix->context, edge), .method = ""};
    note_ends(matrix, edge, own);
    if (matrix->step->kind == RB_BANDWIDTH) /* switches add no limit to a stream */
        own->span = RB_MIN(own->span, RB_UNKNOWN_PATH);
    else if (cell->setup != RB_NO_SETUP)
        own->method = matrix->context->result->setups[cell->setup].method;
    unsigned i = 0;
    while (i < classes->count &&
           (classes->items[i].span != own->span || !rb_alike_but_for_span(&classes->items[i], own)))
        i++;
    return i;
}

bool rb_look_up_class(const rb_matrix *matrix, const rb_classes *classes, rb_edge *edge,
                      const rb_cell *cell)
{
    unsigned i = search_classes(matrix, classes, edge, cell, &(rb_class){0});
    edge->class = (uint8_t)RB_MIN(i, RB_MAX_CLASSES - 1);
    return edge->class < classes->count;
}

static void classify(rb_matrix *matrix, rb_classes *classes)
{
    classes->count = 0;
    memset(classes->known, 0, sizeof classes->known);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value))
            continue;
        const rb_cell *cell = rb_edge_cell(matrix, edge);
        if (!rb_find_class(matrix, classes, edge, cell)) {
            search_classes(matrix, classes, edge, cell, &classes->items[classes->count]);
            classes->count++;
        }
        double *margin = &classes->items[edge->class].healthy_margin;
        *margin = fmax(*margin, rb_healthy_margin(matrix, edge->from, edge->to));
    }
}

static void by_class(const rb_matrix *matrix RB_UNUSED, const rb_edge *edge, uint32_t bins[2])
{
    bins[0] = edge->class;
}

/*
 * The median of the readings that lie near the best. Faults and collisions only make readings
 * worse, so it is the healthy figure even where most pairs are bad, and its better side gives the
 * noise.
 */
static void find_centre(rb_class *class, float *values, size_t count, size_t start, double share,
                        double floor)
{
    class->centre = rb_select(values, count, start);
    class->sigma = 0;
    for (int i = 0; i < RB_RECENTRINGS; i++) {
        double reach =
            fmax(fmax(floor, share * fabsf(class->centre)), RB_HEALTHY_SIGMAS * class->sigma);
        size_t healthy = 0;
        for (size_t j = 0; j < count; j++)
            healthy += values[j] <= class->centre + reach;
        size_t middle = (healthy - 1) / 2;
        class->centre = rb_select(values, count, middle);
        class->sigma = class->centre - rb_lower_quantile(values, middle + 1, 2 * ONE_SIGMA_BELOW);
    }
}

void rb_find_classes(rb_matrix *matrix, rb_classes *classes, double reach, double floor)
{
    classify(matrix, classes);
    rb_bins bins = rb_bins_fill(matrix, classes->count, by_class);
    bool shares = rb_step_runs_together(matrix->context->result, matrix->step);
    for (unsigned i = 0; i < classes->count; i++) {
        size_t count = rb_bin_size(&bins, i), start = (size_t)((double)count * RB_HEALTHY_START);
        if (shares) /* the best of contending flows took from the others, so it is no measure */
            start = count / 2;
        else if (rb_step_collides(matrix->step)) /* few pairs may have run undisturbed */
            start = RB_MIN(start,
                           (size_t)(RB_UNDISTURBED_PAIRS * matrix->context->cluster->driven_count));
        rb_class *class = &classes->items[i];
        if (!shares && !class->software && matrix->step->kind == RB_BANDWIDTH &&
            matrix->context->cluster->driven_count <= RB_MOST_FOR_ONE_PAIR)
            start = RB_MIN(start, 1U); /* that pair has a reading each way */
        if (class->software && count >= RB_FEWEST_FOR_LUCK)
            start = RB_MAX(start, 1U);
        bool tail = matrix->check->id == RB_CHECK_TAIL;
        find_centre(class, bins.values + bins.first[i], count, start,
                    tail ? reach : reach * class->healthy_margin, floor);
    }
    rb_bins_free(&bins);
}

/* The worst centre that `own` may have, going by `other`. Rates are negated here. */
static double cap_by(const rb_matrix *matrix, const rb_class *own, const rb_class *other)
{
    bool same_tier = own->tier == other->tier, latency = matrix->step->kind == RB_LATENCY;
    if (other->span != own->span || other->fabric != own->fabric ||
        other->software != own->software || (own->software && !rb_alike_but_for_ends(own, other)) ||
        (matrix->streams && same_tier)) /* those are held to the best model */
        return INFINITY;
    double slower = same_tier ? 1 : fmax(1, other->most_gbit_s / own->least_gbit_s);
    if (!latency)
        return other->centre * (1 - RB_OTHER_MODEL_SHARE) / slower;
    int differences = other_ends(own, other) + !same_tier + !!strcmp(own->method, other->method);
    return slower * (other->centre +
                     differences * fmax(RB_OTHER_MODEL_US, other->centre * RB_OTHER_MODEL_SHARE));
}

/* A host must not hide a fault behind being the only one of its model, rate, MTU or method. */
void rb_cap_classes(const rb_matrix *matrix, rb_classes *classes)
{
    RB_EACH (rb_class, own, classes->items, classes->count)
        RB_EACH (const rb_class, other, classes->items, classes->count)
            own->centre = (float)fmin(own->centre, cap_by(matrix, own, other));
}

float rb_spread_of_better(float *residues, size_t count)
{
    size_t better = 0;
    for (size_t i = 0; i < count; i++)
        if (residues[i] <= 0)
            residues[better++] = -residues[i];
    return better >= RB_FEWEST_FOR_NOISE
               ? rb_lower_quantile(residues, better, 0.5) / MEDIAN_IN_SIGMAS
               : 0;
}

void rb_find_residual_noise(const rb_matrix *matrix, rb_classes *classes)
{
    rb_bins bins = rb_bins_fill(matrix, classes->count, by_class);
    for (unsigned i = 0; i < classes->count; i++)
        classes->items[i].sigma =
            rb_spread_of_better(bins.values + bins.first[i], rb_bin_size(&bins, i));
    rb_bins_free(&bins);
}

float *rb_find_terms(const rb_matrix *matrix, size_t count, rb_sorter *sorter, double quantile,
                     size_t fewest)
{
    float *terms = rb_alloc(count, sizeof *terms);
    rb_bins bins = rb_bins_fill(matrix, count, sorter);
    for (size_t i = 0; i < count; i++) {
        size_t size = rb_bin_size(&bins, i);
        terms[i] =
            size >= fewest ? rb_lower_quantile(bins.values + bins.first[i], size, quantile) : NAN;
    }
    rb_bins_free(&bins);
    return terms;
}

float rb_spread_around(const float *values, size_t count, float centre)
{
    RB_AUTO float *distances = rb_alloc(count, sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = fabsf(values[i] - centre);
    return fmaxf(0, rb_known_quantile(distances, count, 0.25) / QUARTILE_IN_SIGMAS);
}
