/* Holds each port to its own levels in an earlier run, for --baseline and for compare. */
#include "../check.h"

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

/* Whether the port's switch, or the run's only pair, has failed already. */
static bool is_explained(const rb_judging *work, uint32_t port)
{
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count) {
        bool in_pair =
            cause->at.place == RB_AT_PAIR && (cause->at.a == port || cause->at.b == port);
        if (cause->fails && (in_pair ? work->context->cluster->driven_count == 2
                                     : cause->at.place == RB_AT_SWITCH &&
                                           work->context->group[port] == cause->at.a))
            return true;
    }
    return false;
}

/* How far a figure has fallen behind, in us or as a share; NAN if one run lacks it. */
static float lag_of(const rb_matrix *matrix, float was, float is)
{
    if (!(was > 0 && is > 0))
        return NAN;
    return matrix->step->kind == RB_BANDWIDTH ? 1 - is / was : is - was;
}

/* If all of a switch's ports kept their best pairs and lost others, its uplinks slowed. */
static bool accuse_uplinks(rb_judging *work, const rb_check *check, const rb_symptom *groups)
{
    bool any = false;
    const rb_context *context = work->context;
    for (uint32_t cut = 0; cut < context->cut_count; cut++)
        for (uint32_t group = 0; context->cuts[cut].size == 1 && group < context->group_count;
             group++)
            if (context->cuts[cut].inside[group] && groups[group].bad > 1 &&
                groups[group].bad == groups[group].total) {
                rb_causes_add(&work->causes, (rb_suspect){RB_AT_CUT, .a = cut}, check,
                              groups[group], true);
                any = true;
            }
    return any;
}

static void count_port(rb_symptom *sum, uint32_t step, bool behind, rb_edge example)
{
    sum->step = step;
    sum->total++;
    if (behind && !sum->bad++)
        sum->example = example;
}

/* A level is far steadier than one reading, unless the port's worker shares a core. */
static double margin_of(const rb_matrix *matrix, uint32_t worker)
{
    bool sharp = matrix->streams && !rb_is_noisy(matrix->context->cluster, worker) &&
                 !rb_step_runs_together(matrix->context->result, matrix->step) &&
                 !(rb_given_margin(matrix) > 0);
    return sharp ? RB_FAILING_SHARE * RB_LEVEL_PRECISION : rb_margin(matrix, worker, worker);
}

static void accuse_tails(rb_judging *work, const rb_check *check, const rb_matrix *matrix,
                         const rb_step_levels *old, const rb_step_levels *now)
{
    const rb_cluster *cluster = work->context->cluster;
    uint32_t step = matrix->step_index;
    RB_AUTO rb_lag *lags = rb_alloc(cluster->driven_count, sizeof *lags);
    rb_causes ports = {0};
    rb_symptom all = {0};
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        uint32_t worker = cluster->ports[i].worker;
        float was = old->ports[i].tail, is = now->ports[i].tail;
        lags[i] = (rb_lag){lag_of(matrix, was, is), NAN, .slowest = NAN};
        if (isnan(lags[i].level))
            continue;
        double floor = cluster->ports[i].info.software ? RB_NOISY_TAIL_FLOOR_US
                       : rb_is_noisy(cluster, worker)  ? RB_SHARED_CORE_TAIL_US
                                                       : RB_TAIL_FLOOR_US;
        rb_edge example = {worker, worker, .value = is, was,
                           .limit = (float)fmax(RB_TAIL_FACTOR * was, was + floor)};
        bool behind = is > example.limit && !is_explained(work, i);
        count_port(&all, step, behind, example);
        if (behind)
            rb_causes_add(&ports, (rb_suspect){RB_AT_PORT, .a = i}, check,
                          (rb_symptom){.step = step, .bad = 1, .example = example}, true);
    }
    if (all.bad > 1 && all.bad > RB_MOST_PORTS_SHARE * all.total)
        rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, all, true);
    else
        rb_accuse_behind(work, check, matrix, &ports, lags);
    free(ports.items);
}

/*
 * By port: among chosen pairs, all its partners have more partners, and read no better with those.
 */
static bool *find_followers(const rb_matrix *matrix, const rb_step_levels *now)
{
    const rb_context *context = matrix->context;
    uint32_t ports = context->cluster->port_count;
    RB_AUTO uint32_t *pairs = rb_alloc(ports, sizeof *pairs);
    bool *follows = memset(rb_alloc(ports, sizeof *follows), context->pattern->chosen, ports);
    bool rate = matrix->step->kind == RB_BANDWIDTH;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        pairs[rb_port_index(context, edge->from)]++;
        pairs[rb_port_index(context, edge->to)]++;
    }
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        uint32_t from = rb_port_index(context, edge->from), to = rb_port_index(context, edge->to);
        const rb_levels *a = &now->ports[from], *b = &now->ports[to];
        double received = rate ? b->receives : b->sends,
               slack = 1 + (rate ? 1 : -1) * rb_margin(matrix, edge->from, edge->to) / 2;
        follows[from] &= pairs[to] > RB_MAX(pairs[from], 2U << rate) &&
                         !rb_is_worse(matrix->check, a->sends * slack, received);
        follows[to] &= pairs[from] > RB_MAX(pairs[to], 2U << rate) &&
                       !rb_is_worse(matrix->check, received * slack, a->sends);
    }
    return follows;
}

/*
 * In a sparse pattern, or with two switches, too few of a port's pairs may leave its switch to move
 * its median. A late port explains its partners' too.
 */
static void accuse_long_paths(rb_judging *work, const rb_check *check, const rb_matrix *matrix,
                              const rb_step_levels *old, const rb_step_levels *now)
{
    const rb_cluster *cluster = work->context->cluster;
    rb_symptom all = {0};
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count)
        if (cause->symptoms[check->id].check || cause->symptoms[RB_CHECK_LATENCY].check)
            return;
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        uint32_t worker = cluster->ports[i].worker;
        rb_edge example = {0};
        bool behind = is_behind(matrix, (tolerance){margin_of(matrix, worker), RB_LATENCY_FLOOR_US},
                                old->ports[i].slowest, now->ports[i].slowest, &example);
        example.from = example.to = worker;
        count_port(&all, matrix->step_index, behind, example);
    }
    if (all.bad > 2) /* more than the ends of one pair */
        rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, all,
                      all.bad > RB_MOST_PORTS_SHARE * all.total);
}

typedef struct {
    const rb_matrix *matrix;
    const rb_step_levels *old, *now;
    bool same_pairs;
    rb_levels *due; /* by port, where the pairs differ and run alone; else NULL */
    double noise;
    float usual_best; /* of this run */
} comparing;

typedef struct {
    bool behind, unsure;
    bool on_routes;      /* it has lost some pairs, and is not to blame for them */
    rb_direction own;    /* the ways in which all its pairs are behind */
    rb_direction blamed; /* and by more than chance */
    rb_edge example;
} standing;

static float find_usual_best(const rb_matrix *matrix, const rb_step_levels *now)
{
    uint32_t ports = matrix->context->cluster->driven_count;
    RB_AUTO float *bests = rb_alloc(ports, sizeof *bests);
    for (uint32_t i = 0; i < ports; i++)
        bests[i] = rb_has_figures(now, i) ? now->ports[i].best_sends : NAN;
    return rb_known_quantile(bests, ports, 0.5);
}

/* A level does not show this if the port has few partners as fast as itself. */
static bool is_downgraded(const comparing *runs, uint32_t port, rb_edge *example)
{
    const rb_matrix *matrix = runs->matrix;
    const rb_cluster *cluster = matrix->context->cluster;
    const rb_port *own = &cluster->ports[port];
    float was = runs->old->ports[port].best_sends, is = runs->now->ports[port].best_sends;
    return matrix->step->kind == RB_BANDWIDTH && !matrix->step->bidirectional &&
           was > RB_DOWNGRADE_FACTOR * rb_expected_gbit_s(cluster, own, own->info.mtu, false) &&
           is_behind(matrix, (tolerance){.margin = rb_margin(matrix, own->worker, own->worker)},
                     was, is, example);
}

static standing weigh_port(const comparing *runs, uint32_t port)
{
    const rb_matrix *matrix = runs->matrix;
    const rb_levels *was = &runs->old->ports[port], *is = &runs->now->ports[port];
    uint32_t worker = matrix->context->cluster->ports[port].worker;
    bool noisy = rb_is_noisy(matrix->context->cluster, worker);
    tolerance usual = {margin_of(matrix, worker),
                       runs->same_pairs ? RB_SAME_PAIRS_FLOOR_US : RB_LATENCY_FLOOR_US};
    standing found = {0};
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
    if (!found.blamed && is_downgraded(runs, port, &found.example))
        found = (standing){true, .own = RB_BOTH_WAYS, RB_BOTH_WAYS, found.example};
    found.example.from = found.example.to = worker;
    return found;
}

static rb_lag lag_of_levels(const comparing *runs, uint32_t port)
{
    const rb_matrix *matrix = runs->matrix;
    const rb_levels *was = &runs->old->ports[port], *is = &runs->now->ports[port];
    return (rb_lag){
        fmaxf(lag_of(matrix, was->sends, is->sends), lag_of(matrix, was->receives, is->receives)),
        fmaxf(lag_of(matrix, was->best_sends, is->best_sends),
              lag_of(matrix, was->best_receives, is->best_receives)),
        runs->same_pairs ? lag_of(matrix, was->slowest, is->slowest) : NAN,
        matrix->step->kind == RB_BANDWIDTH ? fminf(is->best_sends, is->best_receives) : 0,
        is_downgraded(runs, port, &(rb_edge){0})};
}

static void accuse_levels(rb_judging *work, const rb_check *check, const comparing *runs)
{
    const rb_context *context = work->context;
    const rb_matrix *matrix = runs->matrix;
    uint32_t step = matrix->step_index, unsure_count = 0;
    RB_AUTO uint32_t *unsure = NULL;
    RB_AUTO bool *follows = find_followers(matrix, runs->now);
    RB_AUTO rb_symptom *groups = rb_alloc(context->group_count + 1, sizeof *groups);
    RB_AUTO rb_lag *lags = rb_alloc(context->cluster->driven_count, sizeof *lags);
    rb_causes ports = {0};
    rb_symptom all = {0}, routes = {0};
    for (uint32_t i = 0; i < context->cluster->driven_count; i++) {
        lags[i] = lag_of_levels(runs, i);
        if (!rb_has_figures(runs->old, i) || follows[i])
            continue;
        standing port = weigh_port(runs, i);
        bool explained = (port.behind || port.unsure) && is_explained(work, i),
             behind = port.behind && !explained;
        if (port.unsure && !explained) {
            *RB_APPEND(unsure, unsure_count) = i;
            continue;
        }
        count_port(&all, step, behind, port.example);
        count_port(&groups[context->group[i]], step, behind && !port.own, port.example);
        count_port(&routes, step, behind && port.on_routes, port.example);
        if (behind && port.blamed)
            rb_causes_add(
                &ports,
                (rb_suspect){RB_AT_PORT, i, 0,
                             matrix->step->kind == RB_LATENCY ? RB_NO_DIRECTION : port.blamed},
                check, (rb_symptom){.step = step, .bad = 1, .example = port.example}, true);
    }
    if (all.bad > 1 && all.bad > RB_MOST_PORTS_SHARE * all.total) {
        rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, all, true);
    } else if (!rb_step_runs_together(context->result, matrix->step)) { /* a share is luck there */
        rb_accuse_behind(work, check, matrix, &ports, lags);
        if (!(runs->same_pairs && accuse_uplinks(work, check, groups)) && !ports.count &&
            routes.bad > 1)
            rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, routes, false);
    }
    rb_label lead =
        rb_label_of("%s: slower or farther partners may be why these are behind the baseline:",
                    rb_step_title(matrix->step).text);
    rb_add_port_list(&work->judgement->remarks, context->cluster, lead.text, unsure, unsure_count);
    free(ports.items);
}

void rb_accuse_regressions(rb_judging *work, const rb_check *check, uint32_t step)
{
    const rb_context *context = work->context;
    const rb_step_levels *old = &context->baseline.steps[step];
    if (!old->ports ||
        rb_has_other_method(context->result, &context->result->steps[step], old->methods))
        return;
    rb_matrix matrix = rb_matrix_open(context, step);
    rb_step_levels now = rb_find_step_levels(&matrix, old);
    bool same_pairs = old->pairs == now.pairs,
         together = rb_step_runs_together(context->result, matrix.step);
    RB_AUTO rb_levels *due = same_pairs || together ? NULL : rb_find_due_levels(&matrix, old);
    accuse_levels(work, check,
                  &(comparing){&matrix, old, &now, same_pairs, due, find_noise(&matrix, old, &now),
                               find_usual_best(&matrix, &now)});
    if (same_pairs && !together && (!context->pattern->complete || context->group_count == 2))
        accuse_long_paths(work, check, &matrix, old, &now);
    if (!together) /* both checks are rows of one table */
        accuse_tails(work, check + (RB_CHECK_BASELINE_TAIL - RB_CHECK_BASELINE), &matrix, old,
                     &now);
    free(now.ports);
    rb_matrix_close(&matrix);
}

static void say_what_was_compared(const rb_context *context, rb_judgement *judgement)
{
    const rb_result *result = context->result;
    const rb_baseline *baseline = &context->baseline;
    const char *origin = result->inputs[RB_BASELINE_INPUT].origin;
    RB_AUTO uint32_t *missing = NULL;
    uint32_t count = 0;
    for (uint32_t port = 0; port < context->cluster->driven_count; port++) {
        uint32_t step = 0;
        while (step < result->step_count && !rb_has_figures(&baseline->steps[step], port))
            step++;
        if (step == result->step_count)
            *RB_APPEND(missing, count) = port;
    }
    bool any = count < context->cluster->driven_count;
    if (any) {
        rb_add_sentence(&judgement->limits,
                        "Each port is held to its own figures in %s, by the same margins.", origin);
        if (context->noisy)
            rb_add_sentence(&judgement->limits, "A port whose worker shares a core may fall behind "
                                                "its baseline by the margin of one reading.");
        rb_add_port_list(&judgement->remarks, context->cluster, "The baseline has no figures for",
                         missing, count);
    } else {
        rb_add_sentence(&judgement->gaps,
                        "The baseline %s has no test, size and port in common with this run.",
                        origin);
    }
    for (uint32_t i = 0; any && i < result->step_count; i++) {
        const rb_step *step = &result->steps[i];
        if (!baseline->steps[i].ports && rb_has_levels(step) &&
            !rb_step_runs_together(result, step))
            rb_add_sentence(&judgement->gaps, "The baseline has no %s to compare with.",
                            rb_step_title(step).text);
        else if (rb_has_other_method(result, step, baseline->steps[i].methods))
            rb_add_sentence(&judgement->gaps, "The baseline measured %s by another method.",
                            rb_step_title(step).text);
    }
}

static void accuse(rb_judging *work, const rb_check *check)
{
    for (uint32_t step = 0; step < work->context->baseline.step_count; step++)
        rb_accuse_regressions(work, check, step);
    if (work->context->baseline.step_count)
        say_what_was_compared(work->context, work->judgement);
}

const rb_check_code rb_baseline_check = {.accuse = accuse};
const rb_check_code rb_baseline_tail_check = {0}; /* the check above accuses for it */
