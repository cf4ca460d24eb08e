/* Each port's levels over many runs, taken a run at a time, and the ports that have declined. */
#include "check.h"
#include "equals.h"
#include "like_pairs.h"

static rb_series *find_series(rb_trend *trend, const rb_result *result, const rb_step *step,
                              rb_direction direction, rb_error *error)
{
    rb_label key = rb_step_key(result, step);
    RB_EACH (rb_series, series, trend->series, trend->series_count) {
        if (series->direction != direction || strcmp(series->key.text, key.text) != 0)
            continue;
        if (!rb_has_other_method(result, step, series->methods))
            return series;
        if (error) {
            rb_fail(error, "they used different methods: %s proved arrival in another way",
                    step->test);
            return NULL;
        }
    }
    rb_series *series = RB_APPEND(trend->series, trend->series_count);
    *series = (rb_series){*step, key, direction, .methods = rb_step_methods(result, step)};
    series->step.loose = NULL;
    series->step.packed = NULL;
    series->step.cell_count = 0;
    return series;
}

/* How far a level may fall from its best, as a share and in us. */
static void widen_margins(rb_series *series, const rb_matrix *matrix)
{
    const rb_context *context = matrix->context;
    bool together = rb_step_runs_together(context->result, matrix->step);
    double margin = RB_BANDWIDTH_MARGIN;
    if (matrix->step->kind == RB_LATENCY)
        margin = context->software ? RB_SOFTWARE_LATENCY_MARGIN : margin;
    else if (context->software)
        margin = RB_SOFTWARE_LEVEL_MARGIN;
    else if (!matrix->streams || together)
        margin = RB_CPU_BOUND_MARGIN;
    else
        margin = (context->noisy ? margin : RB_FAILING_SHARE) * RB_LEVEL_PRECISION;
    bool steady = context->pattern->complete && !context->noisy;
    series->margin = fmax(series->margin, margin);
    /* In a sparse pattern, a port's nearest partner may be another on each night. */
    if (series->other_pairs && !context->pattern->complete)
        series->floor_us = fmax(series->floor_us, rb_unknown_path_us(context));
    series->floor_us =
        fmax(series->floor_us, steady ? RB_NAMED_US * RB_LEVEL_PRECISION : RB_LATENCY_FLOOR_US);
}

static void keep_bests(rb_series *series, const rb_trend *trend, const rb_matrix *matrix,
                       const rb_levels *levels, const uint32_t *index)
{
    const rb_context *context = matrix->context;
    bool inbound = series->direction == RB_INBOUND;
    series->last_best = rb_resize(series->last_best, trend->roll.count, sizeof(float));
    for (uint32_t i = 0; i < trend->roll.count; i++)
        series->last_best[i] = NAN;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        const uint32_t ends[] = {rb_port_index(context, edge->from),
                                 rb_port_index(context, edge->to)};
        for (size_t i = 0; i < 2; i++)
            if ((!series->direction || i == inbound) &&
                rb_asks_enough(matrix, ends[i], ends[1 - i]))
                series->last_best[index[ends[i]]] =
                    inbound ? levels[ends[i]].best_receives : levels[ends[i]].best_sends;
    }
}

static bool add_step(rb_trend *trend, const rb_context *context, uint32_t step,
                     const uint32_t *index, rb_error *error)
{
    rb_matrix matrix = rb_matrix_open(context, step);
    rb_step_levels found = rb_find_step_levels(&matrix, NULL);
    RB_AUTO rb_levels *levels = found.ports;
    bool rate = matrix.step->kind == RB_BANDWIDTH, good = true;
    for (rb_direction way = rate; good && way <= (rate ? RB_OUTBOUND : RB_NO_DIRECTION); way++) {
        rb_series *series = find_series(trend, context->result, matrix.step, way, error);
        good = series;
        if (!series)
            break;
        series->pairs = series->run_count ? series->pairs : found.pairs;
        series->other_pairs |=
            series->pairs != found.pairs && !rb_step_runs_together(context->result, matrix.step);
        widen_margins(series, &matrix);
        keep_bests(series, trend, &matrix, levels, index);
        uint32_t run = trend->run_count - 1;
        while (series->run_count <= run)
            *RB_APPEND(series->runs, series->run_count) = NULL;
        float **own = &series->runs[run];
        *own = *own ? *own : rb_alloc(trend->roll.count, sizeof **own);
        for (uint32_t i = 0; i < context->cluster->port_count; i++)
            (*own)[index[i]] = way == RB_INBOUND ? levels[i].receives : levels[i].sends;
    }
    rb_matrix_close(&matrix);
    return good;
}

static void free_last(rb_trend *trend)
{
    rb_judgement_free(&trend->last.judgement);
    free(trend->last.fates);
    rb_lookup_free(&trend->failures);
}

/* Corruption, damage and absent hosts show in no level. This takes the judgement over. */
static void keep_last(rb_trend *trend, const rb_result *result, rb_judgement judgement,
                      const uint32_t *index)
{
    rb_fate *fates = rb_alloc(judgement.finding_count, sizeof *fates);
    rb_lookup failures = {0};
    for (size_t i = 0; i < judgement.finding_count; i++) {
        const rb_finding *finding = &judgement.findings[i];
        uint64_t identity = rb_hash(finding->scope, finding->check->kind);
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            identity += rb_hash(index[*port], "port");
        bool known = rb_lookup_get(&trend->failures, "%" PRIx64, identity) != RB_NONE;
        fates[i] = finding->fails && !known ? RB_NEW : RB_STILL;
        if (finding->fails)
            *rb_lookup_slot(&failures, "%" PRIx64, identity) = 0;
    }
    free_last(trend);
    trend->last = (rb_side){.result = result, .judgement = judgement, .fates = fates};
    trend->failures = failures;
}

bool rb_trend_add(rb_trend *trend, const rb_result *result, bool alike, rb_error *error)
{
    rb_judgement judgement;
    rb_context context;
    RB_AUTO uint32_t *index = rb_roll_add(&trend->roll, &result->cluster, alike ? error : NULL);
    if (!index || !rb_judge(result, &judgement, error))
        return false;
    rb_trend_run *run = RB_APPEND(trend->runs, trend->run_count);
    *run = (rb_trend_run){rb_strdup(result->file ? result->file : ""),
                          .started_ms = result->started_ms,
                          judgement.verdict,
                          rb_strdup(judgement.summary),
                          trend->roll.count,
                          rb_alloc(trend->roll.count, sizeof *run->fails)};
    run->chosen = rb_patterns[result->pattern].chosen;
    RB_SET(run->sha256, "%s", rb_result_checksum(result).text);
    RB_EACH (const rb_finding, finding, judgement.findings, judgement.finding_count)
        RB_EACH (const uint32_t, port, finding->ports, finding->fails ? finding->port_count : 0)
            run->fails[index[*port]] = true;
    keep_last(trend, result, judgement, index);
    bool good = rb_context_open(&context, result, error), open = good;
    for (uint32_t step = 0; good && step < result->step_count; step++)
        good = !rb_has_levels(&result->steps[step]) ||
               add_step(trend, &context, step, index, alike ? error : NULL);
    if (open)
        rb_context_close(&context);
    return good;
}

float rb_trend_level(const rb_trend *trend, const rb_series *series, uint32_t run, uint32_t port)
{
    bool known = run < series->run_count && series->runs[run] && port < trend->runs[run].port_count;
    return known && series->runs[run][port] > 0 ? series->runs[run][port] : NAN;
}

/* Its best before the last run, or of many runs its second best, since one may be lucky. */
static float usual_level(const rb_trend *trend, const rb_series *series, uint32_t port)
{
    RB_AUTO float *levels = rb_alloc(trend->run_count, sizeof *levels);
    float sign = series->step.kind == RB_BANDWIDTH ? -1 : 1;
    size_t count = 0;
    for (uint32_t run = 0; run + 1 < trend->run_count; run++)
        if (!isnan(levels[count] = sign * rb_trend_level(trend, series, run, port)))
            count++;
    return count ? sign * rb_select(levels, count, count >= RB_FEWEST_FOR_LUCK) : NAN;
}

static void find_declines(rb_trend *trend, uint32_t index, bool *lacking)
{
    rb_series *series = &trend->series[index];
    const rb_trend_run *last = &trend->runs[trend->run_count - 1];
    uint32_t ports = trend->roll.count, compared = 0, behind = 0;
    bool rate = series->step.kind == RB_BANDWIDTH;
    RB_AUTO float *usual = rb_alloc(ports, sizeof *usual);
    RB_AUTO float *now = rb_alloc(ports, sizeof *now);
    RB_AUTO float *loss = rb_alloc(ports, sizeof *loss);
    series->declined = rb_alloc(ports, sizeof *series->declined);
    for (uint32_t i = 0; i < ports; i++) {
        usual[i] = usual_level(trend, series, i);
        now[i] = rb_trend_level(trend, series, trend->run_count - 1, i);
        loss[i] = rate ? 1 - now[i] / usual[i] : now[i] / usual[i] - 1;
        /* With other partners its level may lie beyond its switch, so only its best pair tells. */
        float shown = series->other_pairs && !isnan(now[i]) ? series->last_best[i] : now[i];
        series->declined[i] =
            rate ? shown < usual[i] * (1 - series->margin)
                 : shown > usual[i] + fmax(usual[i] * series->margin, series->floor_us);
        if (!isnan(loss[i]))
            compared++;
        behind += series->declined[i];
    }
    trend->compared += compared;
    bool most = behind > 1 && behind > RB_MOST_PORTS_SHARE * compared;
    if (most)
        *RB_APPEND(trend->declines, trend->decline_count) =
            (rb_decline){index, RB_NONE, rb_known_quantile(usual, ports, 0.5),
                         rb_known_quantile(now, ports, 0.5)};
    /* One port is named only if it stands out from how far the others have moved. */
    float middle = rb_known_quantile(loss, ports, 0.5);
    double scatter =
        fmin(RB_LEVEL_SIGMAS * rb_spread_around(loss, ports, middle), RB_WIDEST_BASELINE_NOISE);
    for (uint32_t i = 0; i < ports; i++) {
        bool lost = !isnan(usual[i]) && isnan(now[i]);
        series->declined[i] &= loss[i] - middle > fmax(scatter, most ? series->margin : 0);
        series->declined[i] |= lost && last->fails[i];
        lacking[i] |= lost && !last->fails[i];
        if (series->declined[i])
            *RB_APPEND(trend->declines, trend->decline_count) =
                (rb_decline){index, i, usual[i], now[i]};
    }
}

void rb_trend_conclude(rb_trend *trend)
{
    const rb_trend_run *last = &trend->runs[trend->run_count - 1];
    RB_AUTO bool *lacking = rb_alloc(trend->roll.count, sizeof *lacking);
    for (uint32_t i = 0; i < trend->series_count; i++)
        find_declines(trend, i, lacking);
    for (uint32_t i = 0; i < trend->roll.count; i++)
        if (lacking[i])
            *RB_APPEND(trend->lacking, trend->lacking_count) = i;
    bool doubtful = trend->lacking_count || last->verdict == RB_INCOMPLETE || !trend->compared;
    bool worse = trend->decline_count;
    for (size_t i = 0; i < trend->last.judgement.finding_count; i++)
        worse |= trend->last.fates[i] == RB_NEW;
    trend->verdict = worse ? RB_FAIL : doubtful ? RB_INCOMPLETE : RB_PASS;
}

void rb_trend_free(rb_trend *trend)
{
    RB_EACH (rb_trend_run, run, trend->runs, trend->run_count) {
        free(run->file);
        free(run->summary);
        free(run->fails);
    }
    RB_EACH (rb_series, series, trend->series, trend->series_count) {
        for (uint32_t i = 0; i < series->run_count; i++)
            free(series->runs[i]);
        free(series->runs);
        free(series->last_best);
        free(series->declined);
    }
    free_last(trend);
    free(trend->runs);
    free(trend->series);
    free(trend->roll.ports);
    free(trend->declines);
    free(trend->lacking);
}
