/* Reads the files that options name. */
#include "cli.h"

#include <errno.h>

bool rb_load_result(const char *path, rb_result *result, uint64_t *whole_bytes, rb_error *error)
{
    FILE *file = strcmp(path, "-") ? fopen(path, "r") : stdin;
    if (!file)
        return rb_fail(error, "cannot read %s: %s", path, strerror(errno));
    uint64_t stamp =
        file == stdin ? 0 : rb_file_stamp(fileno(file)); /* a run may be adding to it */
    bool loaded = rb_result_read(file, path, result, whole_bytes, error);
    if (loaded) {
        result->file = rb_strdup(path);
        result->file_stamp = stamp;
    }
    if (file != stdin)
        fclose(file);
    return loaded;
}

bool rb_load_header(const char *path, rb_result *result)
{
    FILE *file = fopen(path, "r");
    rb_error ignored;
    bool loaded = file && rb_result_read_header(file, result, &ignored);
    if (file)
        fclose(file);
    return loaded;
}

static bool override(rb_limits *limits, const char *option, const char *value, rb_error *error)
{
    return !value || rb_limits_override(limits, option, value, error) ||
           rb_fail(error, "--%s: %s", option, error->text);
}

/* Options go over a --limits file, or else over the limits that a saved run was judged by. */
static bool load_limits(const rb_options *options, rb_result *result, rb_error *error)
{
    const char *path = options->inputs[RB_LIMITS_INPUT];
    if (!path && !options->min_bw && !options->max_lat && !options->max_p99)
        return true;
    RB_AUTO char *file = path ? rb_read_text_file(path, RB_LIMITS_MAX_BYTES, error) : NULL;
    if (path && !file)
        return false;
    const rb_input *saved = &result->inputs[RB_LIMITS_INPUT];
    const char *text = path ? file : saved->text, *origin = path ? path : saved->origin;
    rb_limits limits = {0};
    bool good = (!text || rb_limits_parse(text, origin, &limits, error)) &&
                override(&limits, "min-bw", options->min_bw, error) &&
                override(&limits, "max-lat", options->max_lat, error) &&
                override(&limits, "max-p99", options->max_p99, error);
    RB_AUTO char *merged = good ? rb_limits_text(&limits) : NULL;
    if (merged)
        rb_result_set_input(result, RB_LIMITS_INPUT, origin ? origin : "the command line", merged);
    rb_limits_free(&limits);
    return good;
}

static bool keep_topology(const char *text, const char *origin, rb_result *result, rb_error *error)
{
    rb_result_set_input(result, RB_TOPOLOGY_INPUT, origin, text);
    return rb_has_sound_topology(result, error);
}

/* They are kept in their short form, which is a fortieth of the size. */
static bool keep_routes(const char *text, const char *origin, rb_result *result, rb_error *error)
{
    const rb_topology *topology = &result->topology;
    rb_routes routes = {0};
    bool good = rb_has_sound_topology(result, error) &&
                rb_routes_parse(text, origin, topology, &routes, error) &&
                (rb_routes_check(&routes, topology, error) ||
                 rb_fail(error, "%s: %s", origin, error->text));
    RB_AUTO char *kept = good ? rb_routes_text(&routes, topology) : NULL;
    if (kept)
        rb_result_set_input(result, RB_ROUTES_INPUT, origin, kept);
    rb_routes_free(&routes);
    return good;
}

bool rb_is_a_record(const rb_result *result, rb_input_kind kind)
{
    if (kind == RB_TOPOLOGY_INPUT)
        return result->topology.switch_count && !result->topology.hint;
    return kind == RB_ROUTES_INPUT && result->inputs[kind].text;
}

static bool load_topology(const char *path, rb_result *result, rb_error *error)
{
    RB_AUTO char *text = rb_read_text_file(path, RB_TOPOLOGY_MAX_BYTES, error);
    return text && keep_topology(text, path, result, error);
}

static bool load_routes(const char *path, rb_result *result, rb_error *error)
{
    RB_AUTO char *text = rb_read_text_file(path, RB_ROUTES_MAX_BYTES, error);
    return text && keep_routes(text, path, result, error);
}

static bool load_live(const char *name, rb_result *result, rb_error *error)
{
    const rb_subnets *subnets = rb_ask_subnets(NULL, NULL, error);
    return subnets && keep_topology(subnets->cables.data, name, result, error) &&
           keep_routes(subnets->routes.data, name, result, error);
}

static bool load_baseline(const char *path, rb_result *result, rb_error *error)
{
    rb_result old = {0};
    if (!rb_load_result(path, &old, NULL, error))
        return false;
    RB_AUTO char *text = rb_baseline_text(&old);
    rb_result_set_input(result, RB_BASELINE_INPUT, path, text);
    rb_result_free(&old);
    return true;
}

/* They are kept as settings, of which the last counts, and so are a title and notes. */
static bool load_expectations(const rb_options *options, rb_result *result, rb_error *error)
{
    rb_strings hosts = {0};
    const char *list = options->expected_hosts;
    bool good = !list || (rb_hostlist_expand(list, &hosts, error) &&
                          (hosts.count || rb_fail(error, "the list is empty")));
    rb_strings_free(&hosts);
    if (!good)
        return rb_fail(error, "--expect-hosts: %s", error->text);
    if (options->command != RB_REPORT_COMMAND)
        return true;
    static const char *const kept[] = {"expect-hosts", "expect-ports", "title", "note", NULL};
    for (const char *const *name = kept; *name; name++) {
        RB_AUTO char *value = rb_is_given(options, *name)
                                  ? rb_option_value(options, rb_option_find(*name, strlen(*name)))
                                  : NULL;
        if (value)
            rb_result_add_setting(result, *name, value);
    }
    return true;
}

bool rb_load_inputs(const rb_options *options, rb_result *result, rb_error *error)
{
    const char *topology = options->inputs[RB_TOPOLOGY_INPUT];
    const char *routes = options->inputs[RB_ROUTES_INPUT];
    const char *baseline = options->inputs[RB_BASELINE_INPUT];
    return load_expectations(options, result, error) && load_limits(options, result, error) &&
           (!topology ||
            (rb_is_live(options) ? load_live : load_topology)(topology, result, error)) &&
           (!routes || load_routes(routes, result, error)) &&
           (!baseline || load_baseline(baseline, result, error));
}

bool rb_load_pairs(const char *path, const char *text, rb_result *result, rb_plan *plan,
                   rb_error *error)
{
    bool good = rb_pairs_parse(text, path, &result->cluster, plan, error);
    /* So that a run is resumed only with the same pairs. */
    uint64_t sum = 0;
    for (uint32_t i = 0; good && i < plan->listed_count; i++)
        sum += rb_random(&(uint64_t){(uint64_t)plan->listed[i].src << 32 | plan->listed[i].dst});
    rb_result_add_setting(result, "checksum of the pairs", rb_label_of("%016" PRIx64, sum).text);
    return good;
}

/* A file may hold limits for many runs, but an option is meant for this one. */
bool rb_check_limit_options(const rb_options *options, const rb_result *result, rb_error *error)
{
    if (!result->step_count)
        return true;
    bool judged[RB_CHECK + 1] = {0}, figures = false;
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        judged[step->kind] |= !rb_step_runs_together(result, step);
        figures |= rb_has_matrix(step);
    }
    if (options->outputs[RB_MATRIX] && !figures)
        return rb_fail(error,
                       "--matrix has nothing to show: the run has no latency or bandwidth test");
    if (options->min_bw && !judged[RB_BANDWIDTH])
        return rb_fail(error, "--min-bw cannot be checked: the run has no bandwidth test, or only "
                              "flows that contend on purpose");
    return judged[RB_LATENCY] || (!options->max_lat && !options->max_p99) ||
           rb_fail(error, "%s cannot be checked: the run has no latency test",
                   options->max_lat ? "--max-lat" : "--max-p99");
}
