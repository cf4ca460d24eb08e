/* How one port stands against its own levels in an earlier run. */
#include "standing.h"

/* How far chance moves one port's level. A sparse pattern gives a level from very few readings. */
static double find_noise(const rb_matrix *matrix, const rb_step_levels *old,
                         const rb_step_levels *now)
{
    uint32_t ports = matrix->context->cluster->driven_count;
    RB_AUTO float *changes = rb_alloc(ports, sizeof *changes);
    for (uint32_t i = 0; i < ports; i++) {
        float was = old->ports[i].sends, is = now->ports[i].sends;
        changes[i] = was > 0 && is > 0 ? is / was : NAN;
    }
    float usual = rb_known_quantile(changes, ports, 0.5);
    for (uint32_t i = 0; i < ports; i++)
        changes[i] = matrix->step->kind == RB_BANDWIDTH ? usual - changes[i] : changes[i] - usual;
    double sigma = rb_spread_of_better(changes, ports);
    return fmin(RB_BASELINE_SIGMAS * sigma, RB_WIDEST_BASELINE_NOISE);
}

typedef struct {
    double margin, floor_us;
} tolerance;

/* If the level has fallen behind, leaves its figures in `example`. */
static bool is_behind(const rb_matrix *matrix, tolerance allowed, float old, float now,
                      rb_edge *example)
{
    double limit = matrix->step->kind == RB_BANDWIDTH
                       ? old * (1 - allowed.margin)
                       : old + fmax(allowed.floor_us, allowed.margin * old);
    bool behind = old > 0 && now > 0 && rb_is_worse(matrix->check, now, limit);
    if (behind)
        *example = (rb_edge){.value = now, .expected = old, .limit = (float)limit};
    return behind;
}

static rb_direction ways_behind(const rb_matrix *matrix, tolerance allowed, const rb_levels *was,
                                const rb_levels *is, rb_edge *example)
{
    bool sends = is_behind(matrix, allowed, was->sends, is->sends, example);
    bool receives = is_behind(matrix, allowed, was->receives, is->receives, example);
    return (sends ? RB_OUTBOUND : 0) | (receives ? RB_INBOUND : 0);
}

static bool has_followed(float was, float is, float best_was, float best_is)
{
    return !(best_was > 0) || (best_is - best_was) / (is - was) > RB_BEST_FOLLOWS_SHARE;
}

/* A port's fault spoils its best pair too. On a small switch, its level is beyond the uplinks. */
static rb_direction ways_of_best(const rb_levels *was, const rb_levels *is)
{
    return (has_followed(was->sends, is->sends, was->best_sends, is->best_sends) ? RB_OUTBOUND
                                                                                 : 0) |
           (has_followed(was->receives, is->receives, was->best_receives, is->best_receives)
                ? RB_INBOUND
                : 0);
}

/*
 * When a host moves to another switch, its old neighbours have one more far partner, which can
 * move their level or median. Their best and slowest pairs stay as they were.
 */
static bool has_kept_its_range(const rb_levels *was, const rb_levels *is)
{
    double most = RB_BEST_FOLLOWS_SHARE * fmaxf(is->sends - was->sends, is->median - was->median);
    return was->slowest > 0 && was->best_sends > 0 && fabsf(is->slowest - was->slowest) < most &&
           is->best_sends - was->best_sends < most;
}

float rb_lag_of(const rb_matrix *matrix, float was, float is)
{
    if (!(was > 0 && is > 0))
        return NAN;
    return matrix->step->kind == RB_BANDWIDTH ? 1 - is / was : is - was;
}

/* A level is far steadier than one reading, unless the port's worker shares a core. */
static double margin_of(const rb_matrix *matrix, uint32_t worker)
{
    bool sharp = matrix->streams && !rb_is_noisy(matrix->context->cluster, worker) &&
                 !rb_step_runs_together(matrix->context->result, matrix->step) &&
                 !(rb_given_margin(matrix) > 0);
    return sharp ? RB_FAILING_SHARE * RB_LEVEL_PRECISION : rb_margin(matrix, worker, worker);
}

static float find_usual_best(const rb_matrix *matrix, const rb_step_levels *now)
{
    uint32_t ports = matrix->context->cluster->driven_count;
    RB_AUTO float *bests = rb_alloc(ports, sizeof *bests);
    for (uint32_t i = 0; i < ports; i++)
        bests[i] = rb_has_figures(now, i) ? now->ports[i].best_sends : NAN;
    return rb_known_quantile(bests, ports, 0.5);
}

rb_two_runs rb_two_runs_of(rb_matrix *matrix, const rb_step_levels *old)
{
    rb_two_runs runs = {matrix, old, .now = rb_find_step_levels(matrix, old)};
    runs.same_pairs = old->pairs == runs.now.pairs;
    if (!runs.same_pairs && !rb_step_runs_together(matrix->context->result, matrix->step))
        runs.due = rb_find_due_levels(matrix, old);
    runs.noise = find_noise(matrix, old, &runs.now);
    runs.usual_best = find_usual_best(matrix, &runs.now);
    return runs;
}

void rb_two_runs_free(rb_two_runs *runs)
{
    free(runs->now.ports);
    free(runs->due);
}

/* A level does not show this if the port has few partners as fast as itself. */
static bool is_downgraded(const rb_two_runs *runs, uint32_t port, rb_edge *example)
{
    const rb_matrix *matrix = runs->matrix;
    const rb_cluster *cluster = matrix->context->cluster;
    const rb_port *own = &cluster->ports[port];
    float was = runs->old->ports[port].best_sends, is = runs->now.ports[port].best_sends;
    return matrix->step->kind == RB_BANDWIDTH && !matrix->step->bidirectional &&
           was > RB_DOWNGRADE_FACTOR * rb_expected_gbit_s(cluster, own, own->info.mtu, false) &&
           is_behind(matrix, (tolerance){.margin = rb_margin(matrix, own->worker, own->worker)},
                     was, is, example);
}

static rb_lag lag_of_levels(const rb_two_runs *runs, uint32_t port, bool downgraded)
{
    const rb_matrix *matrix = runs->matrix;
    const rb_levels *was = &runs->old->ports[port], *is = &runs->now.ports[port];
    return (rb_lag){fmaxf(rb_lag_of(matrix, was->sends, is->sends),
                          rb_lag_of(matrix, was->receives, is->receives)),
                    fmaxf(rb_lag_of(matrix, was->best_sends, is->best_sends),
                          rb_lag_of(matrix, was->best_receives, is->best_receives)),
                    runs->same_pairs ? rb_lag_of(matrix, was->slowest, is->slowest) : NAN,
                    matrix->step->kind == RB_BANDWIDTH ? fminf(is->best_sends, is->best_receives)
                                                       : 0,
                    downgraded};
}

rb_standing rb_weigh_port(const rb_two_runs *runs, uint32_t port)
{
    const rb_matrix *matrix = runs->matrix;
    const rb_levels *was = &runs->old->ports[port], *is = &runs->now.ports[port];
    uint32_t worker = matrix->context->cluster->ports[port].worker;
    bool noisy = rb_is_noisy(matrix->context->cluster, worker);
    tolerance usual = {margin_of(matrix, worker),
                       runs->same_pairs ? RB_SAME_PAIRS_FLOOR_US : RB_LATENCY_FLOOR_US};
    rb_edge lost;
    bool downgraded = is_downgraded(runs, port, &lost);
    rb_standing found = {.lag = lag_of_levels(runs, port, downgraded)};
    if (runs->same_pairs && has_kept_its_range(was, is))
        return found;
    rb_edge unused;
    bool median = is_behind(matrix, usual, was->median, is->median, &found.example);
    /* A slow neighbour can move the level to a distant partner, but not the median. */
    tolerance level = {usual.margin, median ? usual.floor_us : RB_LATENCY_FLOOR_US};
    rb_direction way = ways_behind(matrix, level, was, is, &found.example);
    found.behind = way || median;
    if (runs->due && found.behind) {
        const rb_levels *due = &runs->due[port],
                        best = {is->best_sends, .receives = is->best_receives};
        way &= ways_behind(matrix, level, due, &best, &unused);
        found.behind = way || is_behind(matrix, usual, due->slowest, is->slowest, &unused);
        found.unsure = !found.behind;
        /* If all have slowed, it may be just the one that shows it. */
        bool like_the_rest = matrix->step->kind == RB_LATENCY &&
                             is->best_sends < runs->usual_best + RB_LATENCY_FLOOR_US;
        found.own = like_the_rest ? 0 : way;
    } else {
        found.own = matrix->context->facts[worker].software ? way : way & ways_of_best(was, is);
    }
    found.on_routes =
        !found.own && (way || (!noisy && is->median - was->median > RB_LATENCY_FLOOR_US / 2));
    /* Chance often moves one port of many, so blaming one alone takes a wider margin. */
    level.margin = fmax(level.margin, runs->noise);
    found.blamed = found.own & ways_behind(matrix, level, was, is, &found.example);
    if (!found.blamed && downgraded)
        found = (rb_standing){true, .own = RB_BOTH_WAYS, RB_BOTH_WAYS, lost, found.lag};
    found.example.from = found.example.to = worker;
    return found;
}

bool rb_is_slowest_behind(const rb_two_runs *runs, uint32_t port, rb_edge *example)
{
    uint32_t worker = runs->matrix->context->cluster->ports[port].worker;
    tolerance allowed = {margin_of(runs->matrix, worker), RB_LATENCY_FLOOR_US};
    bool behind = is_behind(runs->matrix, allowed, runs->old->ports[port].slowest,
                            runs->now.ports[port].slowest, example);
    example->from = example->to = worker;
    return behind;
}
