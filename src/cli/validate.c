/* Refuses options that contradict each other, whatever the devices. */
#include "options.h"

bool rb_is_given(const rb_options *options, const char *name)
{
    return options->given[rb_option_find(name, strlen(name)) - rb_option_table];
}

static bool suits_command(rb_command command, const rb_option *option)
{
    static const char *const of_devices[] = {"json",           "topology",     "stall-timeout",
                                             "expect-hosts",   "expect-ports", "limits",
                                             "write-contract", "force",        NULL};
    static const char *const of_compare[] = {"json", "csv",   "html",    "title",
                                             "note", "quiet", "verbose", NULL};
    static const char *const not_of_check[] = {"resume", "expect-hosts",   "topology",
                                               "routes", "write-contract", NULL};
    if (option->group >= RB_HABIT_GROUP)
        return true;
    if (command == RB_MEASURE_COMMAND)
        return strcmp(option->name, "write-contract") != 0;
    if (command == RB_CHECK_COMMAND)
        return option->group == RB_PATTERN_GROUP
                   ? !strcmp(option->name, "soak") || !strcmp(option->name, "rails")
                   : rb_name_index(not_of_check, option->name) == RB_NONE;
    if (command == RB_REPORT_COMMAND)
        return option->group == RB_VERDICT_GROUP || option->group == RB_OUTPUT_GROUP;
    if (command == RB_COMPARE_COMMAND)
        return rb_name_index(of_compare, option->name) != RB_NONE;
    return option->group == RB_PORT_GROUP || option->group == RB_PATH_GROUP ||
           rb_name_index(of_devices, option->name) != RB_NONE;
}

static bool check_command(const rb_options *options, rb_error *error)
{
    static const char *const usage[] = {
        "", "mpirun ... rdmabench devices", "rdmabench report RESULT...",
        "rdmabench compare RESULT RESULT...", "rdmabench check [OPTION...]"};
    rb_command command = options->command;
    uint32_t fewest = command == RB_COMPARE_COMMAND ? 2U : command == RB_REPORT_COMMAND;
    if (options->file_count < fewest || (options->file_count && !fewest))
        return rb_fail(error, "use it as '%s'", usage[command]);
    for (const rb_option *option = rb_option_table; option->name; option++)
        if (options->given[option - rb_option_table] && !suits_command(command, option))
            return command == RB_MEASURE_COMMAND
                       ? rb_fail(error, "--%s goes with 'rdmabench devices'", option->name)
                       : rb_fail(error, "--%s does not apply to 'rdmabench %s'", option->name,
                                 rb_command_names[command]);
    return true;
}

static bool check_clashes(const rb_options *options, rb_error *error)
{
    static const char *const clashes[][2] = {
        {"iters", "duration"},          {"size", "all"},      {"tclass", "tos"},
        {"pkey", "pkey_index"},         {"resume", "save"},   {"pairs", "rails"},
        {"no-retest", "retest-budget"}, {"verbose", "quiet"}, {"recheck", "pairs"},
        {"use_cuda", "use_cuda_bus_id"}};
    for (size_t i = 0; i < RB_COUNT(clashes); i++)
        if (rb_is_given(options, clashes[i][0]) && rb_is_given(options, clashes[i][1]))
            return rb_fail(error, "give --%s or --%s, not both", clashes[i][0], clashes[i][1]);
    const rb_test_options *request = &options->tests.options;
    if (request->mtu & (request->mtu - 1))
        return rb_fail(error, "-m takes 256, 512, 1024, 2048 or 4096, not %u", request->mtu);
    if (request->use_cm && request->transport == RB_UC)
        return rb_fail(error, "rdma_cm cannot connect UC; leave out -R, or use -c RC or -c UD");
    return true;
}

static bool check_gpu(rb_options *options, rb_error *error)
{
    static const struct {
        const char *name;
        rb_gpu_vendor vendor;
    } askers[] = {{"use_cuda", RB_CUDA},        {"use_cuda_bus_id", RB_CUDA},
                  {"use_cuda_dmabuf", RB_CUDA}, {"use_cuda_pcie_mapping", RB_CUDA},
                  {"use_data_direct", RB_CUDA}, {"use_rocm", RB_ROCM},
                  {"use_rocm_dmabuf", RB_ROCM}};
    rb_memory_options *memory = &options->workers.memory;
    const char *first = NULL;
    for (size_t i = 0; i < RB_COUNT(askers); i++) {
        if (!rb_is_given(options, askers[i].name))
            continue;
        if (first && memory->vendor != askers[i].vendor)
            return rb_fail(error, "give --%s or --%s, not both", first, askers[i].name);
        first = first ? first : askers[i].name;
        memory->vendor = askers[i].vendor;
    }
    options->tests.gpu = first;
    return true;
}

static bool check_pattern(rb_options *options, rb_error *error)
{
    if (options->command == RB_CHECK_COMMAND) {
        options->tests.pattern = RB_OWN_HOST;
        options->plan.concurrency = 1;
        options->plan.must_meet = rb_is_given(options, "rails");
        if (options->rails)
            return rb_fail(error, "--rails within does not apply to 'rdmabench check'");
        options->workers.needs_adapter =
            !options->workers.devices &&
            (rb_is_given(options, "expect-ports") || rb_is_given(options, "baseline") ||
             rb_is_given(options, "limits"));
        options->timeouts.brief = !rb_is_given(options, "timeout");
    } else if (options->tests.pattern == RB_OWN_HOST) {
        return rb_fail(
            error,
            "--pattern own-host is what 'rdmabench check' runs; type that, with no launcher");
    }
    if (options->pairs && !rb_is_given(options, "pattern"))
        options->tests.pattern = RB_LISTED_PAIRS;
    if (options->recheck && !rb_is_given(options, "pattern"))
        options->tests.pattern = RB_RECHECK;
    if (!options->recheck == (options->tests.pattern == RB_RECHECK))
        return rb_fail(error, options->recheck
                                  ? "--recheck chooses its own pairs; leave out --pattern"
                                  : "--pattern recheck needs --recheck RESULT");
    const rb_pattern_traits *pattern = &rb_patterns[options->tests.pattern];
    /* Flows that must overlap run all at once, for equal times, without pauses. */
    bool apart = !pattern->contends && !pattern->under_load && !pattern->own_host;
    const struct {
        const char *name;
        bool applies;
    } narrow[] = {
        {"rounds", pattern->seeded},
        {"seed", pattern->seeded},
        {"root", pattern->rooted},
        {"fan-in", pattern->one_target},
        {"peers", pattern->fans},
        {"pairs", pattern->listed},
        {"concurrency", apart},
        {"iters", apart},
        {"verify", apart},
        {"bidirectional", !pattern->one_target && !pattern->under_load},
    };
    for (size_t i = 0; i < RB_COUNT(narrow); i++)
        if (rb_is_given(options, narrow[i].name) && !narrow[i].applies)
            return rb_fail(error, "--%s does not apply to %s%s", narrow[i].name,
                           pattern->own_host ? "'rdmabench check'" : "--pattern ",
                           pattern->own_host ? "" : rb_pattern_names[options->tests.pattern]);
    return options->pairs || !pattern->listed ||
           rb_fail(error, "--pattern pairs needs --pairs FILE");
}

static bool check_test(const rb_test_choice *choice, const rb_kernel *kernel, rb_error *error)
{
    const rb_test_options *request = &choice->options;
    const rb_pattern_traits *pattern = &rb_patterns[choice->pattern];
    /* The data check that a run adds by itself is always on RC. */
    if (kernel->kind == RB_CHECK && (!choice->named_count || choice->soak))
        return true;
    if (request->transport > kernel->loosest)
        return rb_fail(error,
                       "%s cannot run on %s, only on %s; send_lat and send_bw run on all three",
                       kernel->name, rb_transport_names[request->transport],
                       kernel->loosest == RB_RC ? "RC" : "RC and UC");
    if ((pattern->one_target || pattern->fans) &&
        (kernel->kind != RB_BANDWIDTH || kernel->op != RB_WRITE || request->transport != RB_RC ||
         request->with_immediate))
        return rb_fail(error, "--pattern %s runs plain write_bw on RC, and nothing else",
                       rb_pattern_names[choice->pattern]);
    if ((pattern->contends && kernel->kind != RB_BANDWIDTH) ||
        (pattern->under_load && kernel->kind != RB_LATENCY))
        return rb_fail(error, "--pattern %s cannot run %s, only %s tests",
                       rb_pattern_names[choice->pattern], kernel->name,
                       pattern->contends ? "bandwidth" : "latency");
    return true;
}

static bool check_tests(const rb_test_choice *choice, rb_error *error)
{
    const rb_kernel *tests[RB_MAX_TESTS + 1];
    const rb_test_options *request = &choice->options;
    bool streams = rb_patterns[choice->pattern].under_load, sized = false;
    for (uint32_t i = rb_chosen_tests(choice, tests); i-- > 0;) {
        if (!check_test(choice, tests[i], error))
            return false;
        streams |= tests[i]->kind == RB_BANDWIDTH;
        sized |= tests[i]->op != RB_ATOMIC;
    }
    if (!streams && (request->bidirectional || request->qps > 1 || choice->qps.count > 1 ||
                     request->post_list > 1))
        return rb_fail(error, "-b, -q and -l apply to bandwidth tests, and none is named");
    if (choice->qps.count > 1 &&
        (rb_patterns[choice->pattern].under_load || rb_patterns[choice->pattern].own_host))
        return rb_fail(error,
                       "-q takes one number here; to compare several, name a bandwidth test");
    if (rb_patterns[choice->pattern].fans && request->events)
        return rb_fail(
            error, "-e does not apply to --pattern all-to-all, which waits on many queues at once");
    if (!sized && choice->sizes.count && (choice->sizes.count > 1 || choice->sizes.bytes[0] != 8))
        return rb_fail(error, "an atomic operation is always 8 bytes; leave out -s");
    return true;
}

bool rb_options_check(rb_options *options, rb_error *error)
{
    rb_test_options *request = &options->tests.options;
    rb_port_choice *choice = &options->workers.choice;
    rb_complete_timeouts(&options->timeouts);
    options->plan.rails_within = options->rails;
    options->tests.soak = options->passes.soak_s > 0;
    request->qps = options->tests.qps.count == 1 ? (uint32_t)*options->tests.qps.bytes : 0;
    options->tests.tree_width = options->workers.tree_width;
    choice->use_cm = request->use_cm;
    choice->inline_size = request->inline_size;
    request->gid_chosen = choice->gid_index != RB_NONE;
    request->pkey_chosen = choice->pkey != RB_NONE || choice->pkey_index != RB_NONE;
    return check_command(options, error) && check_clashes(options, error) &&
           check_gpu(options, error) && check_pattern(options, error) &&
           check_tests(&options->tests, error);
}
