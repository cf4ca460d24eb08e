/* The compare command: two saved runs, or the trend of more, of which it holds one at a time. */
#include "cli.h"

static int deliver(const rb_options *options, const rb_trend *trend, const rb_comparison *two)
{
    static rb_changes_writer *const writers[RB_OUTPUTS] = {[RB_CSV] = rb_write_changes_csv,
                                                           [RB_JSON] = rb_write_changes_json,
                                                           [RB_HTML] = rb_write_changes_html};
    RB_AUTO char *notes = rb_option_value(options, rb_option_find("note", strlen("note")));
    rb_changes changes = {trend, two, options->title, notes, options->verbose, options->quiet};
    bool good = true;
    for (size_t i = 0; i < RB_OUTPUTS; i++) {
        const char *path = writers[i] ? options->outputs[i] : NULL; /* the others are refused */
        FILE *file = path ? rb_output_open(path) : NULL;
        if (file)
            writers[i](file, &changes);
        good &= !path || rb_output_close(path, file);
    }
    rb_write_changes(rb_takes_stdout(options) ? stderr : stdout, &changes);
    good &= rb_output_close("-", stdout);
    return !good ? RB_EXIT_USAGE : (int)(two ? two->verdict : trend->verdict);
}

/* A finding must not come or go merely because the two runs were judged by different files. */
static void share_input(const rb_options *options, rb_result runs[2], rb_input_kind kind)
{
    bool from_new = rb_is_a_record(&runs[1], kind) ||
                    (runs[1].inputs[kind].text && !rb_is_a_record(&runs[0], kind));
    const rb_input *chosen = &runs[from_new].inputs[kind], *other = &runs[!from_new].inputs[kind];
    if (!chosen->text || rb_is_a_record(&runs[!from_new], kind) ||
        (other->text && !strcmp(chosen->text, other->text)))
        return;
    rb_result_set_input(&runs[!from_new], kind, chosen->origin, chosen->text);
    fprintf(options->quiet || rb_takes_stdout(options) ? stderr : stdout,
            "Both runs are judged by the %s of the %s one.\n", rb_input_names[kind],
            from_new ? "new" : "old");
}

static int compare_two(const rb_options *options, rb_trend *trend, rb_error *error)
{
    rb_result runs[2] = {0};
    rb_comparison comparison;
    bool loaded = rb_load_result(options->files[0], &runs[0], NULL, error) &&
                  rb_load_result(options->files[1], &runs[1], NULL, error);
    if (loaded) {
        share_input(options, runs, RB_LIMITS_INPUT);
        share_input(options, runs, RB_TOPOLOGY_INPUT);
        share_input(options, runs, RB_ROUTES_INPUT);
    }
    int status;
    if (loaded && rb_trend_add(trend, &runs[0], false, error) &&
        rb_trend_add(trend, &runs[1], false, error) &&
        rb_compare(&runs[0], &runs[1], &comparison, error)) {
        status = deliver(options, trend, &comparison);
        rb_comparison_free(&comparison);
    } else {
        status = rb_refuse(error);
    }
    rb_result_free(&runs[0]);
    rb_result_free(&runs[1]);
    return status;
}

typedef struct {
    uint64_t started_ms;
    uint32_t index;
} dated;

static int by_date(const void *left, const void *right)
{
    const dated *a = left, *b = right;
    int order = rb_by_value(&a->started_ms, &b->started_ms);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* A pipe can be read only once, so with one among them the order stays as given. */
static dated *sort_files(const rb_options *options)
{
    dated *order = rb_alloc(options->file_count, sizeof *order);
    bool known = true;
    for (uint32_t i = 0; i < options->file_count; i++) {
        rb_result header = {0};
        known = known && !rb_is_special(options->files[i]) &&
                rb_load_header(options->files[i], &header);
        order[i] = (dated){header.started_ms, i};
        rb_result_free(&header);
    }
    if (known)
        qsort(order, options->file_count, sizeof *order, by_date);
    return order;
}

static int compare_many(const rb_options *options, rb_trend *trend, rb_error *error)
{
    RB_AUTO dated *order = sort_files(options);
    rb_result first = {0}; /* only its name and settings */
    rb_result result = {0};
    bool good = true;
    for (uint32_t i = 0; good && i < options->file_count; i++) {
        rb_result_free(&result);
        result = (rb_result){0};
        good = rb_load_result(options->files[order[i].index], &result, NULL, error) &&
               (!i || rb_check_same_settings(&first, &result, error)) &&
               (rb_trend_add(trend, &result, true, error) ||
                rb_fail(error, "%s cannot be combined with %s: %s", result.file,
                        i ? first.file : "the others", error->text));
        RB_EACH (const rb_setting, setting, result.settings, i ? 0 : result.setting_count)
            rb_result_add_setting(&first, setting->name, setting->value);
        first.file = first.file || !good ? first.file : rb_strdup(result.file);
    }
    if (good)
        rb_trend_conclude(trend);
    int status = good ? deliver(options, trend, NULL) : rb_refuse(error);
    rb_result_free(&first);
    rb_result_free(&result);
    return status;
}

int rb_compare_command(const rb_options *options)
{
    rb_trend trend = {0};
    rb_error error;
    if (!rb_check_outputs(options, &error))
        return rb_refuse(&error);
    int status = (options->file_count == 2 ? compare_two : compare_many)(options, &trend, &error);
    rb_trend_free(&trend);
    return status;
}
