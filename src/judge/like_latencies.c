/* The latency and the tail that each pair should have, going by like pairs and their distance. */
#include "like_pairs.h"

/* A busy host delays near pairs too, so far pairs that alone wait this long are in trouble. */
static void cap_far_tails(rb_classes *classes)
{
    RB_EACH (rb_class, far, classes->items, classes->count) {
        RB_EACH (const rb_class, near, classes->items, classes->count) {
            if (near->span != RB_SAME_SWITCH || far->span <= RB_SAME_SWITCH ||
                far->centre < RB_FAR_TAIL_US || !rb_alike_but_for_span(near, far))
                continue;
            far->centre = fminf(far->centre, near->centre);
            far->sigma = fminf(far->sigma, near->sigma);
        }
    }
}

/* However many pairs have such tails, one that has none shows what the ports can do. */
static void cap_common_tails(const rb_matrix *matrix, rb_classes *classes)
{
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (!(edge->value <= RB_TAIL_FLOOR_US) || rb_edge_is_noisy(matrix->context, edge))
            continue;
        rb_class *class = &classes->items[edge->class];
        if (class->centre >= RB_FAR_TAIL_US) {
            class->centre = edge->value;
            class->sigma = 0;
        }
    }
}

void rb_expect_tail_of(const rb_matrix *matrix, rb_edge *edge, const rb_cell *cell)
{
    rb_classes *classes = matrix->model;
    if (!rb_find_class(matrix, classes, edge, cell))
        return;
    const rb_class *class = &classes->items[edge->class];
    bool noisy = rb_edge_is_noisy(matrix->context, edge);
    double floor = noisy ? RB_NOISY_TAIL_FLOOR_US : RB_TAIL_FLOOR_US;
    double least = RB_MAX(cell->median_us, floor),
           allowed = RB_MAX(RB_LATENCY_SIGMAS * class->sigma, least);
    edge->expected = class->centre;
    edge->limit = (float)RB_MAX(RB_TAIL_FACTOR * class->centre, class->centre + allowed);
    if (!noisy) /* retransmissions fail even if every pair has them */
        edge->limit = (float)RB_MIN(edge->limit, RB_MAX(cell->median_us, RB_RETRANSMISSION_US));
}

void rb_expect_tail(rb_matrix *matrix)
{
    rb_classes *classes = matrix->model = rb_alloc(1, sizeof *classes);
    matrix->free_model = free;
    rb_find_classes(matrix, classes, RB_TAIL_FACTOR - 1,
                    matrix->context->all_noisy ? RB_NOISY_TAIL_FLOOR_US : RB_TAIL_FLOOR_US);
    cap_common_tails(matrix, classes);
    rb_cap_classes(matrix, classes);
    cap_far_tails(classes);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if (!isnan(edge->value))
            rb_expect_tail_of(matrix, edge, rb_edge_cell(matrix, edge));
}

/*
 * A term is what a bin's worker or switches add to their pairs' latency; NAN if it is not harmless.
 */
typedef struct {
    float *values, usual;
} term_set;

typedef struct {
    rb_classes classes;
    float uncapped[RB_MAX_CLASSES]; /* their centres */
    term_set of_groups, of_two_groups, of_class_blocks, of_workers;
    rb_latency_levels levels;
    float best_us;
} latency_model;

static void free_model(void *own)
{
    latency_model *model = own;
    free(model->of_groups.values);
    free(model->of_two_groups.values);
    free(model->of_class_blocks.values);
    free(model->of_workers.values);
    rb_latency_levels_free(&model->levels);
    free(model);
}

static float near_centre(const rb_classes *classes, const rb_class *like, uint8_t a, uint8_t b)
{
    rb_class wanted = *like;
    wanted.models[0] = a;
    wanted.models[1] = b;
    RB_EACH (const rb_class, near, classes->items, classes->count)
        if (near->span == RB_SAME_SWITCH && rb_alike_but_for_span(near, &wanted))
            return near->centre;
    return NAN;
}

/* What a class's models take within a switch, or NAN. Each end has half of a round trip. */
static float near_us(const rb_classes *classes, const rb_class *own)
{
    uint8_t a = own->models[0], b = own->models[1];
    float mixed = near_centre(classes, own, a, b);
    return isnan(mixed) ? (near_centre(classes, own, a, a) + near_centre(classes, own, b, b)) / 2
                        : mixed;
}

/*
 * Where a switch has a model to itself, all paths of a class cross its uplinks. So between switches
 * a model is allowed only the delay that it shows within one.
 */
static void cap_far_models(rb_classes *classes)
{
    float near[RB_MAX_CLASSES];
    for (unsigned i = 0; i < classes->count; i++)
        near[i] =
            classes->items[i].span > RB_SAME_SWITCH ? near_us(classes, &classes->items[i]) : NAN;
    for (unsigned i = 0; i < classes->count; i++) {
        rb_class *own = &classes->items[i];
        for (unsigned j = 0; j < classes->count; j++) {
            const rb_class *other = &classes->items[j];
            if (other->span == own->span && rb_alike_but_for_ends(other, own) &&
                !isnan(near[i] - near[j]))
                own->centre = fminf(own->centre, other->centre + fmaxf(near[i] - near[j], 0));
        }
    }
}

static void cap_by_nearer(rb_class *far, rb_span span, float centre, double hop_us)
{
    bool unknown = far->span == RB_UNKNOWN_PATH || far->span == RB_FARTHEST;
    int hops = unknown ? RB_UNKNOWN_PATH_HOPS : (int)far->span - (int)span;
    if (hops > 0)
        far->centre = (float)fmin(far->centre, centre + hops * fmax(hop_us, centre * RB_HOP_SHARE));
}

/*
 * A slow link may be on every path of a class. So a class is expected to be slower than a nearer
 * one by no more than its further switches can add.
 */
static void cap_far_classes(const rb_matrix *matrix, rb_classes *classes)
{
    bool infiniband = matrix->context->cluster->ports[0].info.fabric == RB_INFINIBAND;
    double hop_us = infiniband ? RB_INFINIBAND_HOP_US : RB_ETHERNET_HOP_US;
    RB_EACH (rb_class, far, classes->items, classes->count) {
        RB_EACH (rb_class, near, classes->items, classes->count)
            if (near->span >= RB_SAME_SWITCH && rb_alike_but_for_span(near, far))
                cap_by_nearer(far, near->span, near->centre, hop_us);
        cap_by_nearer(far, RB_SAME_SWITCH, near_us(classes, far), hop_us);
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

static void by_block_and_class(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    if (rb_edge_span(matrix->context, edge) > RB_SAME_SWITCH) {
        by_two_groups(matrix, edge, bins);
        bins[0] = bins[0] * RB_MAX_CLASSES + edge->class;
    }
}

static void by_worker(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    if (rb_tests_ports(matrix->context, edge)) {
        bins[0] = edge->from;
        bins[1] = edge->to;
    }
}

RB_INLINE void add_terms(const rb_matrix *matrix, const term_set *terms, rb_sorter *sorter,
                         rb_edge *edge)
{
    uint32_t bins[2] = {RB_NONE, RB_NONE};
    sorter(matrix, edge, bins);
    /* The term of each end includes what is usual for the other. */
    float shared = bins[1] == RB_NONE ? 0 : terms->usual / 2;
    for (size_t i = 0; i < 2; i++)
        if (bins[i] != RB_NONE && !isnan(terms->values[bins[i]]))
            edge->expected += terms->values[bins[i]] - shared;
}

/* Adds the terms to what is expected. */
static term_set absorb(rb_matrix *matrix, float *values, size_t count, rb_sorter *sorter)
{
    term_set terms = {values, rb_known_quantile(values, count, 0.5)};
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        add_terms(matrix, &terms, sorter, edge);
    return terms;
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
static void absorb_switches(rb_matrix *matrix, latency_model *model, double harmless)
{
    size_t groups = matrix->context->group_count, blocks = groups * groups;
    RB_AUTO double *most = rb_alloc(groups, sizeof *most);
    float *terms = rb_find_terms(matrix, blocks, by_two_groups, RB_SWITCH_DELAY_QUANTILE, 2);
    for (size_t g = 0; g < groups; g++) {
        bool sound = !(terms[g * groups + g] > harmless);
        most[g] =
            matrix->context->inferred && sound ? fmax(harmless, RB_UNKNOWN_PATH_US) : harmless;
    }
    free(terms);
    terms = rb_find_terms(matrix, groups, by_group, RB_SWITCH_DELAY_QUANTILE, 2);
    for (size_t g = 0; g < groups; g++)
        terms[g] = up_to(terms[g], most[g]);
    model->of_groups = absorb(matrix, terms, groups, by_group);
    terms = rb_find_terms(matrix, blocks, by_two_groups, RB_SWITCH_DELAY_QUANTILE, 2);
    for (size_t a = 0; a < groups; a++)
        for (size_t b = a; b < groups; b++)
            terms[a * groups + b] =
                up_to(terms[a * groups + b], a == b ? harmless : fmin(most[a], most[b]));
    model->of_two_groups = absorb(matrix, terms, blocks, by_two_groups);
    if (!matrix->context->inferred || groups > RB_FEW_GROUPS)
        return;
    /* A model that is only on distant switches has their distance in its centre, and others not. */
    float *own = rb_find_terms(matrix, blocks * RB_MAX_CLASSES, by_block_and_class,
                               RB_SWITCH_DELAY_QUANTILE, RB_FEWEST_ON_A_PORT);
    for (size_t i = 0; i < blocks * RB_MAX_CLASSES; i++) {
        size_t block = i / RB_MAX_CLASSES;
        double left = fmin(most[block / groups], most[block % groups]) - terms[block];
        own[i] = own[i] > RB_LATE_PATH_US && own[i] <= left ? own[i] : NAN;
    }
    model->of_class_blocks = absorb(matrix, own, blocks * RB_MAX_CLASSES, by_block_and_class);
}

/* Cables and adapters differ. Whatever is too small to fail becomes what is expected, and this
 * returns how much that is. */
static double absorb_workers(rb_matrix *matrix, latency_model *model, double harmless)
{
    float usual_near_us = model->levels.usual;
    uint32_t workers = matrix->context->cluster->worker_count;
    float *terms = rb_find_terms(matrix, workers, by_worker, 0.5, 2);
    /* A faster minority sets the centres. The usual port lags them at one end of its pairs, or
     * both. */
    float usual_us = rb_known_quantile(terms, workers, 0.5);
    double lag_us = fmax(usual_near_us <= 2 * RB_OTHER_MODEL_US ? 2 * usual_near_us : 0,
                         usual_us <= RB_OTHER_MODEL_US ? usual_us : 0);
    harmless += fmax(lag_us, 0);
    matrix->lead_us = 0;
    for (uint32_t i = 0; i < workers; i++) {
        if (usual_us - terms[i] > matrix->lead_us) {
            matrix->lead_us = usual_us - terms[i];
            matrix->quickest = i;
        }
        terms[i] = up_to(terms[i], harmless);
    }
    model->of_workers = absorb(matrix, terms, workers, by_worker);
    return harmless;
}

/*
 * What no cable can explain of a whole class must not be shared out among its switches and ports.
 */
RB_INLINE void release_far_class(const rb_matrix *matrix, const latency_model *model, rb_edge *edge)
{
    const rb_class *class = &model->classes.items[edge->class];
    if (matrix->context->inferred || class->span <= RB_SAME_SWITCH ||
        model->uncapped[edge->class] - class->centre < RB_LATENCY_FLOOR_US)
        return;
    float ends_us = model->levels.near[rb_port_index(matrix->context, edge->from)] +
                    model->levels.near[rb_port_index(matrix->context, edge->to)];
    edge->expected = fminf(edge->expected, class->centre + ends_us);
}

/* Where most ports are late, taking out their delays can leave less than any pair takes. */
RB_INLINE void keep_above_the_best(rb_edge *edge, float best_us)
{
    if (edge->expected < best_us / 2) {
        edge->limit += best_us - edge->expected;
        edge->wide += best_us - edge->expected;
        edge->expected = best_us;
    }
}

/* A completion comes before the worker sleeps or after, and a median can be of either kind. */
RB_INLINE void allow_for_waking(const rb_matrix *matrix, rb_edge *edge)
{
    float least = edge->expected + (float)RB_WAKE_UP_US;
    if (!matrix->context->sleeps || !(edge->limit < least) ||
        !rb_edge_is_noisy(matrix->context, edge))
        return;
    edge->limit = least;
    edge->wide = fmaxf(edge->wide, least);
}

static double find_harmless_us(const rb_classes *classes)
{
    const rb_class *nearest = classes->items;
    RB_EACH (const rb_class, class, classes->items, classes->count)
        nearest = class->centre < nearest->centre ? class : nearest;
    return fmax(RB_LATENCY_FLOOR_US, nearest->healthy_margin * nearest->centre);
}

/* Too few pairs show no switches, so one pair must be allowed all that a longer path can add. */
double rb_unknown_path_us(const rb_context *context)
{
    bool ethernet = context->cluster->ports[0].info.fabric != RB_INFINIBAND;
    return ethernet && !context->pattern->complete ? RB_UNKNOWN_PATH_HOPS * RB_ETHERNET_HOP_US
                                                   : RB_UNKNOWN_PATH_US;
}

RB_INLINE void set_wide_limit(const rb_matrix *matrix, const rb_class *class, rb_edge *edge)
{
    /* Two ports of a host may be on one switch or far apart. */
    bool known = class->span == RB_SAME_PORT || class->span >= RB_SAME_SWITCH;
    double floor = known ? RB_LATENCY_FLOOR_US : rb_unknown_path_us(matrix->context);
    floor = RB_MAX(RB_LATENCY_SIGMAS * class->sigma, floor);
    double margin = rb_margin(matrix, edge->from, edge->to) * edge->expected;
    edge->limit = edge->wide = (float)(edge->expected + RB_MAX(margin, floor));
}

void rb_expect_latency(rb_matrix *matrix)
{
    latency_model *model = matrix->model = rb_alloc(1, sizeof *model);
    rb_classes *classes = &model->classes;
    matrix->free_model = free_model;
    rb_find_classes(matrix, classes, 1, RB_LATENCY_FLOOR_US);
    if (!classes->count)
        return;
    for (unsigned i = 0; i < classes->count; i++)
        model->uncapped[i] = classes->items[i].centre;
    cap_far_classes(matrix, classes);
    rb_cap_classes(matrix, classes);
    cap_far_models(classes);
    model->best_us = INFINITY;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        edge->expected = isnan(edge->value) ? NAN : classes->items[edge->class].centre;
        model->best_us = edge->value < model->best_us ? edge->value : model->best_us;
    }
    double harmless = find_harmless_us(classes);
    model->levels = rb_find_near_levels(matrix);
    if (matrix->context->group_count)
        absorb_switches(matrix, model, harmless);
    rb_find_overall_levels(matrix, &model->levels);
    harmless = absorb_workers(matrix, model, harmless);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if (!isnan(edge->value))
            release_far_class(matrix, model, edge);
    rb_find_residual_noise(matrix, classes);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if (!isnan(edge->value))
            set_wide_limit(matrix, &classes->items[edge->class], edge);
    rb_apply_latency_levels(matrix, classes, &model->levels, harmless);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        keep_above_the_best(edge, model->best_us);
        allow_for_waking(matrix, edge);
    }
}

/* The same steps in the same order. */
void rb_expect_latency_of(const rb_matrix *matrix, rb_edge *edge, const rb_cell *cell)
{
    latency_model *model = matrix->model;
    if (!rb_find_class(matrix, &model->classes, edge, cell))
        return;
    const rb_class *class = &model->classes.items[edge->class];
    edge->expected = class->centre;
    if (matrix->context->group_count) {
        add_terms(matrix, &model->of_groups, by_group, edge);
        add_terms(matrix, &model->of_two_groups, by_two_groups, edge);
    }
    if (model->of_class_blocks.values)
        add_terms(matrix, &model->of_class_blocks, by_block_and_class, edge);
    add_terms(matrix, &model->of_workers, by_worker, edge);
    release_far_class(matrix, model, edge);
    set_wide_limit(matrix, class, edge);
    rb_apply_latency_levels_to(matrix, &model->classes, &model->levels, edge);
    keep_above_the_best(edge, model->best_us);
    allow_for_waking(matrix, edge);
}
