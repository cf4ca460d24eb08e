/*
 * Ports, switches and pairs whose latency is above their like by too little for one reading to
 * show. Between switches such a delay may be distance, so a port must show it within its own
 * switch.
 */
#include "like_pairs.h"

static void by_port(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    const rb_context *context = matrix->context;
    if (rb_edge_span(context, edge) >= RB_SAME_SWITCH && !rb_edge_is_software(context, edge)) {
        bins[0] = rb_port_index(context, edge->from);
        bins[1] = rb_port_index(context, edge->to);
    }
}

static void by_near_port(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    if (rb_edge_is_near(matrix->context, edge))
        by_port(matrix, edge, bins);
}

rb_latency_levels rb_find_near_levels(const rb_matrix *matrix)
{
    uint32_t ports = matrix->context->cluster->driven_count;
    float *near = rb_find_terms(matrix, ports, by_near_port, RB_SWITCH_DELAY_QUANTILE, 1);
    return (rb_latency_levels){near, .usual = rb_known_quantile(near, ports, 0.5)};
}

void rb_find_overall_levels(const rb_matrix *matrix, rb_latency_levels *levels)
{
    levels->all = rb_find_terms(matrix, matrix->context->cluster->driven_count, by_port,
                                RB_SWITCH_DELAY_QUANTILE, 2);
}

/* How late each port and each switch is; 0 unless beyond the margin. */
typedef struct {
    float *ports, *groups;
    double margin_us;
} delays;

struct rb_lateness {
    delays delays; /* without `ports` where no levels apply */
    double harmless;
    bool single_pairs, even_paths;
    float route_us;
    delays by_neighbours;   /* with no switches known, in `cover`; of ports only */
    float *best_us, far_us; /* with no switches known: by port, and of far ports */
};

typedef struct {
    uint32_t ports, late_nearby, late_overall;
    float least_us, least_overall_us;
} group_count;

/*
 * Where all of a switch's own pairs are late, the pairs beyond it tell whether some ports are the
 * cause, or else the switch.
 */
static void find_delays(const rb_context *context, const rb_latency_levels *levels, delays *late)
{
    uint32_t ports = context->cluster->driven_count;

    RB_AUTO group_count *groups = rb_alloc(context->group_count + 1, sizeof *groups);
    for (uint32_t i = 0; i < ports; i++) {
        group_count *group = &groups[context->group[i]];
        float near_us = levels->near[i] - levels->usual;
        if (isnan(near_us))
            continue;
        group->least_overall_us =
            group->ports ? fminf(group->least_overall_us, levels->all[i]) : levels->all[i];
        group->least_us = group->ports++ ? fminf(group->least_us, near_us) : near_us;
        group->late_nearby += near_us > late->margin_us;
    }
    for (uint32_t i = 0; i < ports; i++) {
        group_count *group = &groups[context->group[i]];
        group->late_overall +=
            !isnan(levels->near[i]) && levels->all[i] - group->least_overall_us > late->margin_us;
    }
    float usual_overall_us = rb_known_quantile(levels->all, ports, 0.5);
    for (uint32_t i = 0; i < ports; i++) {
        const group_count *group = &groups[context->group[i]];
        float near_us = levels->near[i] - levels->usual;
        if (!(near_us > late->margin_us))
            continue;
        if (group->late_nearby < group->ports) {
            /* In a sparse pattern, its only partner on its switch may be the late one. */
            bool only_nearby =
                !context->pattern->complete && levels->all[i] - usual_overall_us < near_us / 2;
            late->ports[i] = only_nearby ? 0 : near_us;
        } else if (group->late_overall && group->late_overall < group->ports) {
            late->ports[i] =
                levels->all[i] - group->least_overall_us > late->margin_us ? near_us : 0;
        } else if (group->ports >= RB_FEWEST_ON_A_PORT &&
                   group->least_us > RB_LATE_PATH_US * RB_LEVEL_PRECISION) {
            late->groups[context->group[i]] = group->least_us;
        }
    }
}

static float delay_of(const rb_context *context, const delays *late, const rb_edge *edge)
{
    uint32_t a = rb_port_index(context, edge->from), b = rb_port_index(context, edge->to);
    return late->ports[a] + late->ports[b] +
           RB_MAX(late->groups[context->group[a]], late->groups[context->group[b]]);
}

/* Takes a delay out of what is expected, which has absorbed it as harmless. */
static void expect_no_delay(rb_edge *edge, const rb_class *class, float usual_us, float delay_us,
                            double harmless)
{
    float wide_us = edge->wide - edge->expected, undelayed = edge->value - delay_us;
    if (class->span == RB_SAME_SWITCH) {
        edge->expected = class->centre + usual_us;
        if (edge->expected - undelayed <= RB_LEVEL_SIGMAS * class->sigma)
            edge->expected = fminf(edge->expected, undelayed);
    } else if (delay_us <= 2 * harmless) {
        edge->expected = fminf(edge->expected, undelayed);
    }
    edge->wide = edge->expected + wide_us;
}

static bool is_sharp(const rb_classes *classes, const rb_edge *edge)
{
    return !isnan(edge->value) && classes->items[edge->class].span >= RB_SAME_SWITCH &&
           !classes->items[edge->class].software;
}

static float pair_limit(const rb_class *class, const rb_edge *edge)
{
    double margin_us =
        RB_MAX(RB_LATE_PATH_US * RB_LEVEL_PRECISION, RB_NAMED_SHARE * edge->expected);
    float limit = (float)(edge->expected + RB_MAX(RB_LATENCY_SIGMAS * class->sigma, margin_us));
    return RB_MIN(limit, edge->wide);
}

/* A longer cable between switches delays many pairs, and is no fault. */
static bool has_few_late_pairs(const rb_matrix *matrix, const rb_classes *classes,
                               const delays *late)
{
    uint32_t count = 0;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        count += edge->value > edge->expected && edge->value <= edge->wide &&
                 is_sharp(classes, edge) &&
                 edge->value > pair_limit(&classes->items[edge->class], edge) &&
                 !(delay_of(matrix->context, late, edge) > 0);
    return count <= RB_MOST_LATE_PAIRS;
}

/* Whether the parallel cables between switches are of one length. */
static bool has_even_paths(const rb_classes *classes)
{
    RB_EACH (const rb_class, class, classes->items, classes->count)
        if (class->span > RB_SAME_SWITCH && class->sigma > RB_EVEN_PATHS_US)
            return false;
    return true;
}

/* How late a pair between switches may be by its route: a good deal more than the next latest. */
static float route_margin_us(const rb_matrix *matrix, const rb_classes *classes, const delays *late)
{
    float latest = 0, next = 0;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (!is_sharp(classes, edge) || edge->value > edge->wide ||
            delay_of(matrix->context, late, edge) > 0)
            continue;
        next = fmaxf(next, fminf(latest, edge->value - edge->expected));
        latest = fmaxf(latest, edge->value - edge->expected);
    }
    return (float)fmax(RB_LATE_PATH_US, RB_LONE_LATE_FACTOR * next);
}

static void find_lateness(rb_matrix *matrix, const rb_classes *classes,
                          const rb_latency_levels *levels)
{
    const rb_context *context = matrix->context;
    uint32_t ports = context->cluster->driven_count;
    float *room = rb_alloc(ports + context->group_count + 1, sizeof *room);
    delays late = {room, room + ports,
                   fmax(RB_NAMED_US * RB_LEVEL_PRECISION,
                        RB_LEVEL_SIGMAS * rb_spread_around(levels->near, ports, levels->usual))};
    RB_EACH (const rb_class, class, classes->items, classes->count)
        if (class->span == RB_SAME_SWITCH && !class->software)
            late.margin_us = fmax(late.margin_us, RB_NAMED_SHARE * class->centre);
    find_delays(context, levels, &late);
    matrix->level_margin = late.margin_us;
    levels->late->delays = late;
    /* In a sparse pattern a pair's own cables are not known from its ends' other pairs. */
    levels->late->single_pairs =
        context->pattern->complete && has_few_late_pairs(matrix, classes, &late);
    levels->late->even_paths = has_even_paths(classes);
    levels->late->route_us =
        context->pattern->complete ? route_margin_us(matrix, classes, &late) : INFINITY;
}

static void narrow_limit(const rb_context *context, const rb_class *class,
                         const rb_latency_levels *levels, rb_edge *edge)
{
    const struct rb_lateness *late = levels->late;
    float delay_us = delay_of(context, &late->delays, edge);
    if (delay_us > 0) {
        expect_no_delay(edge, class, levels->usual, delay_us, late->harmless);
        edge->limit = fminf(edge->wide, (float)(edge->expected + late->delays.margin_us));
    } else if (late->single_pairs && (class->span == RB_SAME_SWITCH || late->even_paths)) {
        edge->limit = pair_limit(class, edge);
    } else {
        edge->limit = RB_MIN(edge->expected + late->route_us, edge->wide);
    }
}

static void by_unplaced_port(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    const rb_context *context = matrix->context;
    if (rb_edge_span(context, edge) == RB_UNKNOWN_PATH && !rb_edge_is_software(context, edge)) {
        bins[0] = rb_port_index(context, edge->from);
        bins[1] = rb_port_index(context, edge->to);
    }
}

/*
 * With no switches known, distance cannot explain a port whose best pair is later than far pairs.
 */
static void find_far_level(const rb_matrix *matrix, const rb_classes *classes,
                           struct rb_lateness *late)
{
    uint32_t ports = matrix->context->cluster->driven_count;
    RB_AUTO rb_edge *edges = memcpy(rb_alloc(matrix->edge_count, sizeof *edges), matrix->edges,
                                    matrix->edge_count * sizeof *edges);
    rb_matrix plain = *matrix; /* it expects nothing of single ports */
    plain.edges = edges;
    plain.end = edges + matrix->edge_count;
    for (rb_edge *edge = plain.edges; edge < plain.end; edge++)
        edge->expected = isnan(edge->value) ? NAN : classes->items[edge->class].centre;
    late->best_us = rb_find_terms(&plain, ports, by_unplaced_port, 0, 1);
    bool covers = matrix->context->pattern->covers;
    /* There half of a port's partners are near, and its worst may be late itself. */
    RB_AUTO float *usual = rb_find_terms(&plain, ports, by_unplaced_port, covers ? 0.75 : 0.5, 1);
    if (covers)
        late->by_neighbours.ports = rb_find_late_neighbours(matrix, &late->by_neighbours.margin_us);
    late->far_us = rb_known_quantile(usual, ports, RB_FAR_PORTS_QUANTILE);
}

static void narrow_without_switches(const rb_matrix *matrix, float centre,
                                    const struct rb_lateness *late, rb_edge *edge)
{
    uint32_t ends[2] = {RB_NONE, RB_NONE};
    by_unplaced_port(matrix, edge, ends);
    if (ends[0] == RB_NONE)
        return;
    double margin_us =
        RB_MAX(rb_margin(matrix, edge->from, edge->to) * centre, RB_LATENCY_FLOOR_US);
    double most_us = late->far_us + margin_us;
    if ((late->best_us[ends[0]] > most_us || late->best_us[ends[1]] > most_us) &&
        centre + late->far_us + margin_us < edge->limit) {
        edge->expected = centre + late->far_us;
        edge->limit = (float)(edge->expected + margin_us);
    }
    const float *ports = late->by_neighbours.ports;
    float delay_us = ports ? ports[ends[0]] + ports[ends[1]] : 0;
    if (delay_us > 0) {
        edge->expected = edge->value - delay_us;
        edge->limit = fminf(edge->wide, (float)(edge->expected + late->by_neighbours.margin_us));
    }
}

void rb_apply_latency_levels_to(const rb_matrix *matrix, const rb_classes *classes,
                                const rb_latency_levels *levels, rb_edge *edge)
{
    const rb_class *class = &classes->items[edge->class];
    if (levels->late->delays.ports && is_sharp(classes, edge))
        narrow_limit(matrix->context, class, levels, edge);
    if (levels->late->best_us && !isnan(edge->value))
        narrow_without_switches(matrix, class->centre, levels->late, edge);
}

void rb_apply_latency_levels(rb_matrix *matrix, const rb_classes *classes,
                             rb_latency_levels *levels, double harmless)
{
    levels->late = rb_alloc(1, sizeof *levels->late);
    levels->late->harmless = harmless;
    if (rb_given_margin(matrix) > 0)
        return;
    if (!isnan(levels->usual))
        find_lateness(matrix, classes, levels);
    if (!matrix->context->group_count)
        find_far_level(matrix, classes, levels->late);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        rb_apply_latency_levels_to(matrix, classes, levels, edge);
}

void rb_latency_levels_free(rb_latency_levels *levels)
{
    if (levels->late) {
        free(levels->late->delays.ports);
        free(levels->late->by_neighbours.ports);
        free(levels->late->best_us);
    }
    free(levels->late);
    free(levels->near);
    free(levels->all);
}
