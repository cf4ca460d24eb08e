/* The report command, on one saved run or on several. */
#include "cli.h"

static int by_date(const void *left, const void *right)
{
    const rb_result *a = left, *b = right;
    return rb_by_value(&a->started_ms, &b->started_ms);
}

/* A finding must not come or go merely because the runs were judged by different files. */
static void share_latest_input(rb_result *results, size_t count, rb_input_kind kind)
{
    size_t latest = count;
    while (latest && !rb_is_a_record(&results[latest - 1], kind))
        latest--;
    latest = latest ? latest : count;
    while (latest && !results[latest - 1].inputs[kind].text)
        latest--;
    for (size_t i = 0; latest && i < count; i++)
        if (i != latest - 1 && !(kind == RB_LIMITS_INPUT && results[i].inputs[kind].text) &&
            !rb_is_a_record(&results[i], kind))
            rb_result_set_input(&results[i], kind, results[latest - 1].inputs[kind].origin,
                                results[latest - 1].inputs[kind].text);
}

/* A recheck has few hosts on purpose, so what must be there is asked of all runs together. */
static bool judge_alike(const rb_options *options, rb_result *results, size_t count,
                        rb_error *error)
{
    qsort(results, count, sizeof *results, by_date);
    share_latest_input(results, count, RB_LIMITS_INPUT);
    share_latest_input(results, count, RB_TOPOLOGY_INPUT);
    share_latest_input(results, count, RB_ROUTES_INPUT);
    for (size_t i = 0; i < count; i++) {
        rb_options own = *options;
        if (count > 1 && results[i].pattern == RB_RECHECK)
            own.expected_hosts = own.inputs[RB_BASELINE_INPUT] = NULL;
        if (!rb_load_inputs(&own, &results[i], error) ||
            (i && !rb_check_same_settings(results, &results[i], error)))
            return false;
        rb_read_suspect_cables(&results[i]);
        const char *first = results->inputs[RB_LIMITS_INPUT].text;
        if (first && strcmp(first, results[i].inputs[RB_LIMITS_INPUT].text) != 0)
            return rb_fail(error,
                           "%s and %s were held to different limits; give --limits FILE, which "
                           "then holds for all",
                           results->file, results[i].file);
    }
    return true;
}

static int sign_off(const rb_options *options, const rb_result *results, size_t count)
{
    rb_history history;
    rb_error error;
    if (!rb_sign_off(results, count, &history, &error))
        return rb_refuse(&error);
    int status = rb_check_limit_options(options, &history.merged, &error)
                     ? rb_deliver(options, &history.merged, &history.judgement, true)
                     : rb_refuse(&error);
    rb_history_free(&history);
    return status;
}

int rb_report_command(const rb_options *options)
{
    size_t count = options->file_count;
    RB_AUTO rb_result *results = rb_alloc(count, sizeof *results);
    rb_error error;
    bool loaded = rb_check_outputs(options, &error);
    for (size_t i = 0; loaded && i < count; i++)
        loaded = rb_load_result(options->files[i], &results[i], NULL, &error);
    loaded = loaded && judge_alike(options, results, count, &error) &&
             (count > 1 || rb_check_limit_options(options, results, &error));
    int status = !loaded     ? rb_refuse(&error)
                 : count > 1 ? sign_off(options, results, count)
                             : rb_conclude(options, results, true);
    RB_EACH (rb_result, result, results, count)
        rb_result_free(result);
    return status;
}
