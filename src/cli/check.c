#include "options.h"

#include <string.h>

static bool is_given(const rb_options *options, const char *name)
{
    return options->given[rb_option_find(name, strlen(name)) - rb_option_table];
}

static bool suits_command(rb_command command, const rb_option *option)
{
    if (command == RB_MEASURE_COMMAND || option->group >= RB_HABIT_GROUP)
        return true;
    if (command == RB_REPORT_COMMAND)
        return option->group == RB_VERDICT_GROUP || option->group == RB_OUTPUT_GROUP;
    return command == RB_DEVICES_COMMAND &&
           (option->group == RB_PORT_GROUP || option->group == RB_PATH_GROUP ||
            !strcmp(option->name, "json") || !strcmp(option->name, "topology") ||
            !strcmp(option->name, "stall-timeout"));
}

static bool check_command(const rb_options *options, rb_error *error)
{
    static const char *const usage[] = {"", "mpirun ... rdmabench devices",
                                        "rdmabench report RESULT", "rdmabench compare OLD NEW"};
    rb_command command = options->command;
    if (options->file_count != (command == RB_COMPARE_COMMAND ? 2U : command == RB_REPORT_COMMAND))
        return rb_fail(error, "use it as '%s'", usage[command]);
    for (const rb_option *option = rb_option_table; option->name; option++)
        if (options->given[option - rb_option_table] && !suits_command(command, option))
            return rb_fail(error, "--%s does not apply to 'rdmabench %s'", option->name,
                           rb_command_names[command]);
    return true;
}

static bool check_clashes(const rb_options *options, rb_error *error)
{
    static const char *const clashes[][2] = {
        {"iters", "duration"},         {"size", "all"},    {"tclass", "tos"},
        {"pkey", "pkey_index"},        {"resume", "save"}, {"pairs", "rails"},
        {"no-retest", "retest-budget"}};
    for (size_t i = 0; i < RB_COUNT(clashes); i++)
        if (is_given(options, clashes[i][0]) && is_given(options, clashes[i][1]))
            return rb_fail(error, "give --%s or --%s, not both", clashes[i][0], clashes[i][1]);
    const rb_test_options *request = &options->wishes.request;
    if (request->mtu & (request->mtu - 1))
        return rb_fail(error, "-m takes 256, 512, 1024, 2048 or 4096, not %u", request->mtu);
    if (request->use_cm && request->transport == RB_UC)
        return rb_fail(error, "rdma_cm cannot connect UC; leave out -R, or use -c RC or -c UD");
    return true;
}

static bool check_pattern(rb_options *options, rb_error *error)
{
    static const struct {
        const char *name;
        unsigned patterns;
    } narrow[] = {
        {"rounds", 1 << RB_QUICK | 1 << RB_BISECTION | 1 << RB_LOADED_LATENCY},
        {"seed", 1 << RB_QUICK | 1 << RB_BISECTION | 1 << RB_LOADED_LATENCY},
        {"root", 1 << RB_ONE_TO_ALL | 1 << RB_INCAST},
        {"fan-in", 1 << RB_INCAST},
        {"pairs", 1 << RB_LISTED_PAIRS},
        /* Flows that must overlap run all at once, for equal times, without pauses. */
        {"concurrency", (1 << RB_BISECTION) - 1},
        {"iters", (1 << RB_BISECTION) - 1},
        {"verify", (1 << RB_BISECTION) - 1},
        {"bidirectional", (1 << RB_INCAST) - 1},
    };
    rb_wishes *wishes = &options->wishes;
    if (options->pairs && !is_given(options, "pattern"))
        wishes->pattern = RB_LISTED_PAIRS;
    wishes->plan.rails_within = options->rails;
    for (size_t i = 0; i < RB_COUNT(narrow); i++)
        if (is_given(options, narrow[i].name) && !(narrow[i].patterns >> wishes->pattern & 1))
            return rb_fail(error, "--%s does not apply to --pattern %s", narrow[i].name,
                           rb_pattern_names[wishes->pattern]);
    return options->pairs || wishes->pattern != RB_LISTED_PAIRS ||
           rb_fail(error, "--pattern pairs needs --pairs FILE");
}

static bool check_test(const rb_wishes *wishes, const rb_kernel *kernel, rb_error *error)
{
    const rb_test_options *request = &wishes->request;
    /* The data check that a run adds by itself is always on RC. */
    if (kernel->kind == RB_CHECK && (!wishes->test_count || wishes->plan.soak_s > 0))
        return true;
    if (request->transport > kernel->loosest)
        return rb_fail(error,
                       "%s cannot run on %s, only on %s; send_lat and send_bw run on all three",
                       kernel->name, rb_transport_names[request->transport],
                       kernel->loosest == RB_RC ? "RC" : "RC and UC");
    if (wishes->pattern == RB_INCAST && (kernel->kind != RB_BANDWIDTH || kernel->op != RB_WRITE ||
                                         request->transport != RB_RC || request->with_immediate))
        return rb_fail(error, "--pattern incast runs plain write_bw on RC, and nothing else");
    if ((wishes->pattern == RB_BISECTION && kernel->kind != RB_BANDWIDTH) ||
        (wishes->pattern == RB_LOADED_LATENCY && kernel->kind != RB_LATENCY))
        return rb_fail(error, "--pattern %s cannot run %s, only %s tests",
                       rb_pattern_names[wishes->pattern], kernel->name,
                       wishes->pattern == RB_BISECTION ? "bandwidth" : "latency");
    return true;
}

static bool check_tests(const rb_wishes *wishes, rb_error *error)
{
    const rb_kernel *tests[RB_MAX_TESTS + 1];
    const rb_test_options *request = &wishes->request;
    bool streams = wishes->pattern == RB_LOADED_LATENCY, sized = false;
    for (uint32_t i = rb_wished_tests(wishes, tests); i-- > 0;) {
        if (!check_test(wishes, tests[i], error))
            return false;
        streams |= tests[i]->kind == RB_BANDWIDTH;
        sized |= tests[i]->op != RB_ATOMIC;
    }
    if (!streams && (request->bidirectional || request->qps > 1 || request->post_list > 1))
        return rb_fail(error, "-b, -q and -l apply to bandwidth tests, and none is named");
    if (!sized && wishes->sizes.count && (wishes->sizes.count > 1 || wishes->sizes.bytes[0] != 8))
        return rb_fail(error, "an atomic operation is always 8 bytes; leave out -s");
    return true;
}

bool rb_options_check(rb_options *options, rb_error *error)
{
    /* A rank is silent while it connects, for up to a pair's timeout. */
    rb_wishes *wishes = &options->wishes;
    wishes->stall_s = RB_MAX(wishes->stall_s, RB_MAX(3 * wishes->timeout_s, 1));
    wishes->choice.use_cm = wishes->request.use_cm;
    wishes->choice.inline_size = wishes->request.inline_size;
    wishes->request.gid_chosen = wishes->choice.gid_index != RB_NONE;
    wishes->request.pkey_chosen =
        wishes->choice.pkey != RB_NONE || wishes->choice.pkey_index != RB_NONE;
    return check_command(options, error) && check_clashes(options, error) &&
           check_pattern(options, error) && check_tests(wishes, error);
}
