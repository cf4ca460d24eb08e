/* What each pair should read, going by the pairs that are like it. */
#include "matrix.h"

enum {
    MAX_CLASSES = 256
};

/* Of the normal distribution: a quantile, and the median of absolute values. */
#define ONE_SIGMA_BELOW 0.16
#define MEDIAN_IN_SIGMAS 0.6745F

static double usual_margin(const rb_matrix *matrix)
{
    const rb_context *context = matrix->context;
    if (matrix->step->kind == RB_LATENCY)
        return context->software ? RB_SOFTWARE_LATENCY_MARGIN
               : context->noisy  ? RB_NOISY_LATENCY_MARGIN
                                 : RB_LATENCY_MARGIN;
    return context->software  ? RB_SOFTWARE_BANDWIDTH_MARGIN
           : !matrix->streams ? RB_CPU_BOUND_MARGIN
           : context->noisy   ? RB_NOISY_BANDWIDTH_MARGIN
                              : RB_BANDWIDTH_MARGIN;
}

double rb_matrix_margin(const rb_matrix *matrix)
{
    bool latency = matrix->step->kind == RB_LATENCY;
    double pct = latency ? matrix->limits.lat_margin_pct : matrix->limits.bw_margin_pct;
    return pct > 0 ? pct / 100 : usual_margin(matrix);
}

/* How far from the centre a reading counts as healthy. The user's margin may only narrow that. */
static double healthy_margin(const rb_matrix *matrix)
{
    return fmin(rb_matrix_margin(matrix), usual_margin(matrix));
}

typedef struct {
    rb_span span;
    uint8_t tier;
    uint8_t kind;      /* of fabric, and whether that is software */
    uint8_t models[2]; /* of the two adapters, where those set the figure */
    const char *method;
    float centre, sigma;
} pair_class;

typedef struct {
    pair_class items[MAX_CLASSES];
    unsigned count;
} class_list;

static bool alike_but_for_ends(const pair_class *a, const pair_class *b)
{
    return a->tier == b->tier && a->kind == b->kind &&
           (a->method == b->method || !strcmp(a->method, b->method));
}

/* How many of the two ends are of other models. */
static int other_ends(const pair_class *a, const pair_class *b)
{
    return RB_MIN((a->models[0] != b->models[0]) + (a->models[1] != b->models[1]),
                  (a->models[0] != b->models[1]) + (a->models[1] != b->models[0]));
}

static bool alike_but_for_span(const pair_class *a, const pair_class *b)
{
    return !other_ends(a, b) && alike_but_for_ends(a, b);
}

static void note_ends(const rb_matrix *matrix, const rb_edge *edge, pair_class *own)
{
    const rb_context *context = matrix->context;
    uint32_t a = rb_port_index(context, edge->from), b = rb_port_index(context, edge->to);
    const rb_port_info *from = &context->cluster->ports[a].info,
                       *to = &context->cluster->ports[b].info;
    own->kind = (uint8_t)(2 * from->fabric + (from->software || to->software));
    if (rb_step_collides(matrix->step))
        own->tier = RB_MIN(context->tier[a], context->tier[b]);
    if (matrix->streams || from->software) /* any model fills a link of the same rate */
        return;
    own->models[0] = context->model[a];
    own->models[1] = context->model[b];
}

static void classify(rb_matrix *matrix, class_list *classes)
{
    const rb_context *context = matrix->context;
    const rb_step *step = matrix->step;
    classes->count = 0;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value))
            continue;
        pair_class own = {rb_edge_span(context, edge), .method = ""};
        note_ends(matrix, edge, &own);
        if (step->kind == RB_BANDWIDTH) /* switches add no limit to a stream */
            own.span = RB_MIN(own.span, RB_UNKNOWN_PATH);
        else if (step->cells[edge->cell].setup != RB_NO_SETUP)
            own.method = context->result->setups[step->cells[edge->cell].setup].method;
        unsigned i = 0;
        while (i < classes->count && (classes->items[i].span != own.span ||
                                      !alike_but_for_span(&classes->items[i], &own)))
            i++;
        if (i == classes->count && i < MAX_CLASSES)
            classes->items[classes->count++] = own;
        edge->class = (uint8_t)RB_MIN(i, MAX_CLASSES - 1);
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
static void find_centre(pair_class *class, float *values, size_t count, size_t start, double share,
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

static void find_centres(rb_matrix *matrix, class_list *classes, double share, double floor)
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
        if (matrix->context->software && count >= RB_FEWEST_FOR_LUCK)
            start = RB_MAX(start, 1U);
        find_centre(&classes->items[i], bins.values + bins.first[i], count, start, share, floor);
    }
    rb_bins_free(&bins);
}

/* A host must not hide a fault behind being the only one of its model. Rates are negated here. */
static void cap_other_models(const rb_matrix *matrix, class_list *classes)
{
    double floor = matrix->step->kind == RB_LATENCY ? RB_OTHER_MODEL_US : 0;
    RB_EACH (pair_class, slow, classes->items, classes->count) {
        RB_EACH (const pair_class, fast, classes->items, classes->count) {
            double each = fmax(floor, fabsf(fast->centre) * RB_OTHER_MODEL_SHARE);
            if (fast->span == slow->span && alike_but_for_ends(fast, slow))
                slow->centre = (float)fmin(
                    slow->centre, fast->centre + (floor > 0 ? other_ends(fast, slow) : 1) * each);
        }
    }
}

double rb_expect_bandwidth(rb_matrix *matrix)
{
    class_list classes;
    double base = rb_matrix_margin(matrix), widest = 0;
    find_centres(matrix, &classes, RB_HEALTHY_RATE_SHARE * healthy_margin(matrix), 0);
    cap_other_models(matrix, &classes);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value))
            continue;
        const pair_class *class = &classes.items[edge->class];
        edge->expected = -class->centre;
        double noise = RB_BANDWIDTH_SIGMAS * class->sigma / (edge->expected + class->sigma);
        double margin = fmax(base, fmin(noise, RB_WIDEST_BANDWIDTH_MARGIN));
        widest = fmax(widest, margin);
        if (class->span < RB_UNKNOWN_PATH) /* within a host, its PCIe paths set the rate */
            margin = fmax(margin, RB_CPU_BOUND_MARGIN);
        edge->limit = (float)(edge->expected * (1 - margin));
    }
    return widest;
}

void rb_expect_tail(rb_matrix *matrix)
{
    class_list classes;
    double floor = matrix->context->noisy ? RB_NOISY_TAIL_FLOOR_US : RB_TAIL_FLOOR_US;
    find_centres(matrix, &classes, RB_TAIL_FACTOR - 1, floor);
    cap_other_models(matrix, &classes);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value))
            continue;
        const pair_class *class = &classes.items[edge->class];
        double median = matrix->step->cells[edge->cell].median_us;
        double allowed = fmax(fmax(floor, median), RB_LATENCY_SIGMAS * class->sigma);
        edge->expected = class->centre;
        edge->limit = (float)fmax(RB_TAIL_FACTOR * class->centre, class->centre + allowed);
        if (!matrix->context->noisy) /* retransmissions fail even if every pair has them */
            edge->limit = (float)fmin(edge->limit, fmax(RB_RETRANSMISSION_US, median));
    }
}

/*
 * A slow link may be on every path of a class. So a class is expected to be slower than a nearer
 * one by no more than its further switches can add.
 */
static void cap_far_classes(const rb_matrix *matrix, class_list *classes)
{
    bool infiniband = matrix->context->cluster->ports[0].info.fabric == RB_INFINIBAND;
    RB_EACH (pair_class, far, classes->items, classes->count) {
        RB_EACH (pair_class, near, classes->items, classes->count) {
            if (near->span < RB_SAME_SWITCH || !alike_but_for_span(near, far))
                continue;
            bool unknown = far->span == RB_UNKNOWN_PATH || far->span == RB_FARTHEST;
            int hops = unknown ? RB_UNKNOWN_PATH_HOPS : (int)far->span - (int)near->span;
            double hop = fmax(infiniband ? RB_INFINIBAND_HOP_US : RB_ETHERNET_HOP_US,
                              near->centre * RB_HOP_SHARE);
            if (hops > 0)
                far->centre = (float)fmin(far->centre, near->centre + hops * hop);
        }
    }
}

static void by_group(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    if (rb_edge_span(matrix->context, edge) > RB_SAME_SWITCH) {
        bins[0] = rb_group_of(matrix->context, edge->from);
        bins[1] = rb_group_of(matrix->context, edge->to);
    }
}

static void by_two_groups(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    uint32_t a = rb_group_of(matrix->context, edge->from),
             b = rb_group_of(matrix->context, edge->to);
    if (rb_edge_span(matrix->context, edge) >= RB_SAME_SWITCH)
        bins[0] = RB_MIN(a, b) * matrix->context->group_count + RB_MAX(a, b);
}

static void by_worker(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    if (rb_tests_ports(matrix->context, edge)) {
        bins[0] = edge->from;
        bins[1] = edge->to;
    }
}

/* A term is what a bin's worker or switches add to their pairs' latency; NAN if too few show it. */
static float *find_terms(const rb_matrix *matrix, size_t count, rb_sorter *sorter, double quantile)
{
    float *terms = rb_alloc(count, sizeof *terms);
    rb_bins bins = rb_bins_fill(matrix, count, sorter);
    for (size_t i = 0; i < count; i++) {
        size_t size = rb_bin_size(&bins, i);
        terms[i] = size > 1 ? rb_lower_quantile(bins.values + bins.first[i], size, quantile) : NAN;
    }
    rb_bins_free(&bins);
    return terms;
}

/* Adds the terms that are not NAN to what is expected, and frees them. */
static void absorb(rb_matrix *matrix, float *terms, size_t count, rb_sorter *sorter)
{
    float usual = rb_known_quantile(terms, count, 0.5);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        uint32_t bins[2] = {RB_NONE, RB_NONE};
        sorter(matrix, edge, bins);
        /* The term of each end includes what is usual for the other. */
        float shared = bins[1] == RB_NONE ? 0 : usual / 2;
        for (size_t i = 0; i < 2; i++)
            if (bins[i] != RB_NONE && !isnan(terms[bins[i]]))
                edge->expected += terms[bins[i]] - shared;
    }
    free(terms);
}

/* A term that is too large to be harmless must not be absorbed. */
static float up_to(float term, double most)
{
    return term > most ? NAN : term;
}

/*
 * Adds the harmless delays of switches to what is expected. Without a topology, a switch whose own
 * pairs are sound may just be far from the others, so it is allowed more.
 */
static void absorb_switches(rb_matrix *matrix, double harmless)
{
    size_t groups = matrix->context->group_count, blocks = groups * groups;
    RB_AUTO double *most = rb_alloc(groups, sizeof *most);
    float *terms = find_terms(matrix, blocks, by_two_groups, RB_SWITCH_DELAY_QUANTILE);
    for (size_t g = 0; g < groups; g++) {
        bool sound = !(terms[g * groups + g] > harmless);
        most[g] =
            matrix->context->inferred && sound ? fmax(harmless, RB_UNKNOWN_PATH_US) : harmless;
    }
    free(terms);
    terms = find_terms(matrix, groups, by_group, RB_SWITCH_DELAY_QUANTILE);
    for (size_t g = 0; g < groups; g++)
        terms[g] = up_to(terms[g], most[g]);
    absorb(matrix, terms, groups, by_group);
    terms = find_terms(matrix, blocks, by_two_groups, RB_SWITCH_DELAY_QUANTILE);
    for (size_t a = 0; a < groups; a++)
        for (size_t b = a; b < groups; b++)
            terms[a * groups + b] =
                up_to(terms[a * groups + b], a == b ? harmless : fmin(most[a], most[b]));
    absorb(matrix, terms, blocks, by_two_groups);
}

/* Cables and adapters differ. Whatever is too small to be a fault becomes what is expected. */
static void absorb_harmless(rb_matrix *matrix, double harmless)
{
    uint32_t workers = matrix->context->cluster->worker_count;
    if (matrix->context->group_count)
        absorb_switches(matrix, harmless);
    float *terms = find_terms(matrix, workers, by_worker, 0.5);
    for (uint32_t i = 0; i < workers; i++)
        terms[i] = up_to(terms[i], harmless);
    absorb(matrix, terms, workers, by_worker);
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

static void find_residual_noise(const rb_matrix *matrix, class_list *classes)
{
    rb_bins bins = rb_bins_fill(matrix, classes->count, by_class);
    for (unsigned i = 0; i < classes->count; i++)
        classes->items[i].sigma =
            rb_spread_of_better(bins.values + bins.first[i], rb_bin_size(&bins, i));
    rb_bins_free(&bins);
}

void rb_expect_latency(rb_matrix *matrix)
{
    class_list classes;
    double margin = rb_matrix_margin(matrix), nearest = INFINITY;
    find_centres(matrix, &classes, healthy_margin(matrix), RB_LATENCY_FLOOR_US);
    cap_far_classes(matrix, &classes);
    cap_other_models(matrix, &classes);
    for (unsigned i = 0; i < classes.count; i++)
        nearest = fmin(nearest, classes.items[i].centre);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        edge->expected = isnan(edge->value) ? NAN : classes.items[edge->class].centre;
    absorb_harmless(matrix, fmax(RB_LATENCY_FLOOR_US, healthy_margin(matrix) * nearest));
    find_residual_noise(matrix, &classes);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (isnan(edge->value))
            continue;
        const pair_class *class = &classes.items[edge->class];
        /* Two ports of a host may be on one switch or far apart. */
        bool known = class->span == RB_SAME_PORT || class->span >= RB_SAME_SWITCH;
        double floor = known ? RB_LATENCY_FLOOR_US : RB_UNKNOWN_PATH_US;
        double noise = RB_LATENCY_SIGMAS * class->sigma;
        edge->limit = (float)(edge->expected + fmax(fmax(floor, noise), margin * edge->expected));
    }
}
