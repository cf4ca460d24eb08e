/* Holds each port to its own levels in an earlier run, for --baseline and for compare. */
#include "../standing.h"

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

static void accuse_tails(rb_judging *work, const rb_check *check, const rb_two_runs *runs)
{
    const rb_matrix *matrix = runs->matrix;
    const rb_cluster *cluster = work->context->cluster;
    uint32_t step = matrix->step_index;
    RB_AUTO rb_lag *lags = rb_alloc(cluster->driven_count, sizeof *lags);
    rb_causes ports = {0};
    rb_symptom all = {0};
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        uint32_t worker = cluster->ports[i].worker;
        float was = runs->old->ports[i].tail, is = runs->now.ports[i].tail;
        lags[i] = (rb_lag){rb_lag_of(matrix, was, is), NAN, .slowest = NAN};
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
static void accuse_long_paths(rb_judging *work, const rb_check *check, const rb_two_runs *runs)
{
    rb_symptom all = {0};
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count)
        if (cause->symptoms[check->id].check || cause->symptoms[RB_CHECK_LATENCY].check)
            return;
    for (uint32_t i = 0; i < work->context->cluster->driven_count; i++) {
        rb_edge example = {0};
        bool behind = rb_is_slowest_behind(runs, i, &example);
        count_port(&all, runs->matrix->step_index, behind, example);
    }
    if (all.bad > 2) /* more than the ends of one pair */
        rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, all,
                      all.bad > RB_MOST_PORTS_SHARE * all.total);
}

static void accuse_levels(rb_judging *work, const rb_check *check, const rb_two_runs *runs)
{
    const rb_context *context = work->context;
    const rb_matrix *matrix = runs->matrix;
    uint32_t step = matrix->step_index, unsure_count = 0;
    RB_AUTO uint32_t *unsure = NULL;
    RB_AUTO bool *follows = find_followers(matrix, &runs->now);
    RB_AUTO rb_symptom *groups = rb_alloc(context->group_count + 1, sizeof *groups);
    RB_AUTO rb_lag *lags = rb_alloc(context->cluster->driven_count, sizeof *lags);
    rb_causes ports = {0};
    rb_symptom all = {0}, routes = {0};
    for (uint32_t i = 0; i < context->cluster->driven_count; i++) {
        rb_standing port = rb_weigh_port(runs, i);
        lags[i] = port.lag;
        if (!rb_has_figures(runs->old, i) || follows[i])
            continue;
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
    rb_two_runs runs = rb_two_runs_of(&matrix, old);
    bool together = rb_step_runs_together(context->result, matrix.step);
    /* With other ports, a check's flows share otherwise: a port that is looped back has two. */
    if (runs.same_pairs || !together || !context->pattern->own_host)
        accuse_levels(work, check, &runs);
    if (runs.same_pairs && !together && (!context->pattern->complete || context->group_count == 2))
        accuse_long_paths(work, check, &runs);
    if (!together) /* both checks are rows of one table */
        accuse_tails(work, check + (RB_CHECK_BASELINE_TAIL - RB_CHECK_BASELINE), &runs);
    rb_two_runs_free(&runs);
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
