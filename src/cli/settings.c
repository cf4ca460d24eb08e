/* The options as a result records them, and whether two runs' are the same. */
#include "cli.h"

static char *test_names(const rb_options *options)
{
    rb_text names = {0};
    for (uint32_t i = 0; i < options->tests.named_count; i++)
        rb_text_add(&names, "%s%s", i ? "," : "", options->tests.named[i]->name);
    return rb_text_take(&names);
}

void rb_record_settings(const rb_options *options, char **argv, rb_result *result)
{
    result->command = rb_command_line(argv, NULL);
    if (options->tests.named_count)
        *RB_APPEND(result->settings, result->setting_count) =
            (rb_setting){rb_strdup("tests"), test_names(options)};
    for (const rb_option *option = rb_option_table; option->name; option++)
        if (options->given[option - rb_option_table] && option->group < RB_HABIT_GROUP)
            *RB_APPEND(result->settings, result->setting_count) =
                (rb_setting){rb_strdup(option->name), rb_option_value(options, option)};
}

char *rb_shared_settings(const rb_options *options)
{
    rb_text text = {0};
    RB_AUTO char *tests = test_names(options);
    if (*tests || options->command != RB_MEASURE_COMMAND)
        rb_text_add(&text, "%s%s\n", rb_command_names[options->command], tests);
    if (options->tests.gpu) /* each rank may have another GPU */
        rb_text_add(&text, "--use_cuda or --use_rocm\n");
    for (const rb_option *option = rb_option_table; option->name; option++) {
        if (!options->given[option - rb_option_table] || option->group == RB_PORT_GROUP ||
            option->group >= RB_HABIT_GROUP)
            continue;
        RB_AUTO char *value = option->type == RB_FLAG ? NULL : rb_option_value(options, option);
        rb_text_add(&text, "--%s%s%s\n", option->name, value ? " " : "", value ? value : "");
    }
    return rb_text_take(&text);
}

static const char *setting_of(const rb_result *result, const char *name)
{
    const char *value = rb_result_setting(result, name);
    return value ? value : "not given";
}

/* Deadlines, limits and outputs change no figure, so they may differ. */
static bool check_settings(const rb_result *listing, const rb_result *old, const rb_result *fresh,
                           rb_error *error)
{
    for (size_t i = 0; i < listing->setting_count; i++) {
        const char *name = listing->settings[i].name;
        const rb_option *option = rb_option_find(name, strlen(name));
        const char *then = setting_of(old, name), *now = setting_of(fresh, name);
        if ((!option || option->group < RB_RUN_GROUP ||
             (listing == fresh && !strncmp(name, "expect-", 7))) &&
            strcmp(then, now) != 0)
            return rb_fail(error,
                           "it has other settings (%s%s: %s there, %s here); it was run as: %s",
                           option ? "--" : "", name, then, now, old->command);
    }
    return true;
}

bool rb_sets_the_method(const rb_option *option)
{
    static const char *const others[] = {
        "size", "all", "iters", "duration", "report-histogram", "qp-timeout", NULL};
    return option->group <= RB_PATH_GROUP && rb_name_index(others, option->name) == RB_NONE;
}

bool rb_check_same_settings(const rb_result *a, const rb_result *b, rb_error *error)
{
    for (const rb_option *option = rb_option_table; option->name; option++) {
        const char *then = setting_of(a, option->name), *now = setting_of(b, option->name);
        if (rb_sets_the_method(option) && strcmp(then, now) != 0)
            return rb_fail(error,
                           "%s cannot be combined with %s: they used different methods (--%s: %s "
                           "in the first, %s in the second)",
                           b->file, a->file, option->name, now, then);
    }
    return true;
}

/* The result keeps its first inventory, and is judged by that. Earlier releases saved less of it.
 */
static const char *find_change(const rb_found_port *then, const rb_found_port *now)
{
    const rb_port_info *a = &then->port, *b = &now->port;
    const rb_adapter_info *was = &then->adapter, *is = &now->adapter;
    if (a->link_gbit_s != b->link_gbit_s || a->mtu != b->mtu || was->pcie_gt_s != is->pcie_gt_s ||
        was->pcie_lanes != is->pcie_lanes ||
        (was->path_known &&
         (was->upstream.lanes != is->upstream.lanes || was->upstream.gt_s != is->upstream.gt_s)))
        return "link, MTU or PCIe link";
    if (strcmp(was->firmware, is->firmware) != 0)
        return "firmware";
    if (a->no_address != b->no_address && strcmp(a->gid, b->gid) != 0)
        return "IP address";
    if (a->bond_members && strcmp(a->bond_down, b->bond_down) != 0)
        return "bond";
    return a->host_gpus && a->host_gpus != b->host_gpus ? "number of GPUs on the host" : NULL;
}

/* An earlier version wrote the same baseline under another heading, and with fewer figures. */
static bool is_same_input(const rb_input *old, const rb_input *fresh, bool baseline)
{
    if (old->text && baseline && strncmp(old->text, fresh->text, strcspn(fresh->text, "\n")) != 0)
        return old->origin && !strcmp(old->origin, fresh->origin);
    return old->text && !strcmp(old->text, fresh->text);
}

bool rb_check_resumable(const rb_result *old, const rb_result *fresh, rb_error *error)
{
    if (!check_settings(old, old, fresh, error) || !check_settings(fresh, old, fresh, error))
        return false;
    const rb_cluster *was = &old->cluster, *is = &fresh->cluster;
    if (was->rank_count != is->rank_count)
        return rb_fail(error, "it has %u ranks and this job has %u", was->rank_count,
                       is->rank_count);
    if (was->worker_count != is->worker_count)
        return rb_fail(error, "it drives %u ports and this job drives %u", was->driven_count,
                       is->driven_count);
    for (uint32_t worker = 0; worker < was->worker_count; worker++) {
        rb_found_port then = rb_endpoint_at(was, worker).found,
                      now = rb_endpoint_at(is, worker).found;
        rb_label there = rb_worker_label(was, worker), here = rb_worker_label(is, worker);
        if (strcmp(there.text, here.text) != 0)
            return rb_fail(error, "it is from other hosts or ports (rank %u: %s there, %s here)",
                           is->workers[worker].rank, there.text, here.text);
        if (then.port.guid != now.port.guid || (now.port.active && !then.port.active))
            return rb_fail(error, "%s has been replaced or has come up since; start a new run",
                           here.text);
        if (*now.port.open_error && !*then.port.open_error)
            return rb_fail(error, "%s no longer opens (%s); repair it, or start a new run",
                           here.text, now.port.open_error);
        if (strcmp(then.port.gpu.pci, now.port.gpu.pci) != 0 ||
            !*then.port.gpu.error != !*now.port.gpu.error)
            return rb_fail(
                error,
                "%s has another GPU now, or its GPU has broken or been repaired; start a new run",
                here.text);
        const char *change = now.port.active ? find_change(&then, &now) : NULL;
        if (change)
            return rb_fail(error, "the %s of %s has changed since; start a new run", change,
                           here.text);
    }
    /* An earlier release had no load phases, which come last. */
    bool same = old->step_count == fresh->step_count ||
                (old->step_count && old->step_count < fresh->step_count &&
                 rb_is_load_phase(&fresh->steps[old->step_count]));
    for (uint32_t i = 0; same && i < old->step_count; i++)
        same = rb_same_series(&old->steps[i], &fresh->steps[i]) &&
               old->steps[i].size == fresh->steps[i].size;
    if (!same || old->pattern != fresh->pattern)
        return rb_fail(error, "it has other tests or sizes than this run would have");
    for (size_t i = 0; i <= RB_BASELINE_INPUT; i++)
        if (fresh->inputs[i].text &&
            !is_same_input(&old->inputs[i], &fresh->inputs[i], i == RB_BASELINE_INPUT))
            return rb_fail(
                error,
                "it was not started with this %s; apply that afterwards with 'rdmabench report'",
                i == RB_LIMITS_INPUT ? "set of limits" : rb_input_names[i]);
    return true;
}
