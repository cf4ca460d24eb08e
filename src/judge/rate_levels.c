/*
 * Each port's bandwidth over all its partners, which is far sharper than any one pair's. Collisions
 * and faults elsewhere only lower readings, so a level is the middle of the port's best ones.
 */
#include "like_pairs.h"

/* The standard error of a median, in standard errors of a mean. */
#define MEDIAN_ERROR 1.25

static size_t sides_of(const rb_matrix *matrix)
{
    return 2 * (size_t)matrix->context->cluster->driven_count;
}

/* In each class, a bin for each port's sending and the next for its receiving. */
static void by_side(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    uint32_t first = edge->class * (uint32_t)sides_of(matrix);
    bins[0] = first + 2 * rb_port_index(matrix->context, edge->from);
    bins[1] = first + 2 * rb_port_index(matrix->context, edge->to) + 1;
}

bool rb_has_rate_levels(const rb_matrix *matrix, const rb_class *class)
{
    return (matrix->streams || class->software) && class->span == RB_UNKNOWN_PATH &&
           !rb_step_runs_together(matrix->context->result, matrix->step);
}

/* Where the best but `rank` of `count` normal readings is expected, in standard deviations. */
static double normal_score(size_t rank, size_t count)
{
    double share = ((double)(count - rank) - 0.375) / ((double)count + 0.25);
    return 4.91 * (pow(share, 0.14) - pow(1 - share, 0.14));
}

/* Moves the readings within `reach` of the best one to the front, and counts them. */
static size_t gather_best(float *values, size_t count, double share, double reach)
{
    float best = INFINITY;
    for (size_t i = 0; i < count; i++)
        best = fminf(best, values[i]);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        float value = values[i];
        if (value > best + fmax(reach, -best * share))
            continue;
        values[i] = values[kept];
        values[kept++] = value;
    }
    return kept;
}

/* From the best quarter of one port's readings, which slow partners do not widen. */
static float noise_of_side(float *values, size_t count)
{
    count = gather_best(values, count, RB_UNCOLLIDED_SHARE, 0);
    if (count < 2)
        return NAN;
    size_t rank = RB_MAX(count / 4, 1U);
    float last = rb_select(values, count, rank), best = rb_select(values, rank, 0);
    return (float)((last - best) / (normal_score(0, count) - normal_score(rank, count)));
}

/* One class's bins. */
typedef struct {
    rb_bins bins;
    size_t sides;
    float *levels, *scratch;
} class_sides;

static float *values_of(const class_sides *own, size_t side)
{
    return own->bins.values + own->bins.first[side];
}

/* False if there are too few readings to tell noise from a fault. */
static bool find_noise(const class_sides *own, rb_class *class)
{
    size_t known = 0;
    for (size_t i = 0; i < own->sides; i++) {
        own->scratch[known] = noise_of_side(values_of(own, i), rb_bin_size(&own->bins, i));
        if (!isnan(own->scratch[known]))
            known++;
    }
    /* Among three ports, one that is slow parts both readings of each of the others. */
    double quantile = own->sides > 2 * (size_t)3 ? 0.5 : 0.25;
    /* Few ports may agree by chance. */
    if (known)
        class->sigma =
            rb_lower_quantile(own->scratch, known, quantile) * (float)(1 + 2 / sqrt((double)known));
    return known ||
           own->bins.first[own->sides] - own->bins.first[0] >= 2 * (size_t)RB_FEWEST_FOR_NOISE;
}

/* Returns how many readings the usual level rests on. */
static float find_levels(const class_sides *own, const rb_class *class)
{
    double reach = class->software ? INFINITY : RB_LEVEL_SIGMAS * class->sigma;
    for (size_t i = 0; i < own->sides; i++) {
        size_t count =
            gather_best(values_of(own, i), rb_bin_size(&own->bins, i), RB_LEVEL_REACH, reach);
        own->levels[i] = rb_lower_quantile(values_of(own, i), count, 0.5);
        own->scratch[i] = count ? (float)count : NAN;
    }
    return rb_known_quantile(own->scratch, own->sides, 0.5);
}

/* A majority far behind the best pairs is sound only if it meets its expected rate. */
static bool sets_the_standard(const rb_matrix *matrix, const rb_class *class, unsigned index,
                              float usual)
{
    if (usual <= class->centre * (1 - RB_HEALTHY_RATE_SHARE * RB_BANDWIDTH_MARGIN))
        return true;
    const rb_edge *edge = matrix->edges;
    while (isnan(edge->value) || edge->class != index)
        edge++;
    double expected, floor = rb_default_floor(matrix, rb_edge_cell(matrix, edge), &expected);
    return -usual >= expected * floor;
}

/* Returns the margin of the class's levels. */
static double study_class(const rb_matrix *matrix, const class_sides *own, rb_class *class,
                          unsigned index, rb_rate_levels *found)
{
    bool knows_noise = class->software || find_noise(own, class);
    float readings = find_levels(own, class);
    float usual = rb_known_quantile(own->levels, own->sides, 0.5);
    double spread = rb_spread_around(own->levels, own->sides, usual);
    if (!class->software && sets_the_standard(matrix, class, index, usual))
        class->centre = usual;
    found->usual[index] = class->software ? usual : class->centre;
    for (size_t i = 0; i < own->sides; i++)
        if (rb_bin_size(&own->bins, i) < RB_FEWEST_TO_SUSPECT)
            own->levels[i] = NAN;
    if (class->software)
        return RB_SOFTWARE_LEVEL_MARGIN;
    if (!knows_noise)
        return INFINITY;
    double error = fmax(spread, MEDIAN_ERROR * class->sigma / sqrtf(readings));
    return fmax(RB_NAMED_SHARE * RB_LEVEL_PRECISION, RB_LEVEL_SIGMAS * error / -class->centre);
}

rb_rate_levels rb_find_rate_levels(const rb_matrix *matrix, rb_classes *classes)
{
    size_t sides = sides_of(matrix);
    rb_rate_levels found = {.levels = rb_alloc(classes->count * sides, sizeof *found.levels)};
    rb_bins bins = rb_bins_fill(matrix, classes->count * sides, by_side);
    RB_AUTO float *scratch = rb_alloc(sides, sizeof *scratch);
    for (unsigned i = 0; i < classes->count; i++) {
        class_sides own = {
            {bins.values, bins.first + i * sides}, sides, found.levels + i * sides, scratch};
        if (rb_has_rate_levels(matrix, &classes->items[i]))
            found.margins[i] = (float)study_class(matrix, &own, &classes->items[i], i, &found);
    }
    rb_bins_free(&bins);
    return found;
}

void rb_apply_rate_levels(const rb_matrix *matrix, const rb_rate_levels *levels,
                          const rb_class *class, rb_edge *edge)
{
    uint32_t sides[2];
    by_side(matrix, edge, sides);
    float a = levels->levels[sides[0]], b = levels->levels[sides[1]];
    float level = -(a > b || isnan(b) ? a : b);
    float usual = -levels->usual[edge->class], limit = usual * (1 - levels->margins[edge->class]);
    if (!(level < limit && limit > edge->wide))
        return;
    edge->expected = usual;
    edge->limit = fmaxf(edge->limit, limit);
    /* A reading that noise explains stands for the level. One that is plainly better does not. */
    if (!class->software && fabsf(edge->value - level) <=
                                fmin(RB_LEVEL_SIGMAS * class->sigma, RB_BANDWIDTH_MARGIN * usual))
        edge->value = level;
}
