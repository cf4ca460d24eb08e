/* The commands that run under a launcher, as rank 0 sees them. */
#include "cli.h"

#include <stdlib.h>

/* A verdict that could not be delivered is no pass. */
static int conclude(const rb_options *options, rb_writer *text, const rb_result *result, bool saved)
{
    rb_judgement judgement;
    rb_error error;
    if (!rb_judge(result, &judgement, &error))
        return rb_refuse(&error);
    bool written = rb_write_outputs(options, text, result, &judgement);
    rb_verdict verdict = judgement.verdict;
    rb_judgement_free(&judgement);
    if (options->command == RB_DEVICES_COMMAND)
        return !written ? RB_EXIT_USAGE : verdict == RB_FAIL ? RB_FAIL : RB_PASS;
    return verdict == RB_PASS && !(written && saved) ? RB_INCOMPLETE : (int)verdict;
}

static int run(rb_team *team, const rb_options *options, const rb_plan *plan, rb_result *result)
{
    rb_error error, closing;
    rb_store store;
    bool started = rb_store_open(&store, options, result, &error);
    if (started)
        rb_team_run(team, result, plan, rb_store_keeper(&store));
    bool saved = rb_store_close(&store, &closing);
    if (!started)
        return rb_refuse(&error);
    if (!saved)
        rb_refuse(&closing);
    return conclude(options, rb_write_text, result, saved);
}

static int direct(rb_team *team, const rb_options *options, rb_plan *plan, rb_result *result)
{
    rb_error error;
    bool measures = options->command == RB_MEASURE_COMMAND;
    if (!rb_team_assemble(team, result, &error) || !rb_check_outputs(options, &error) ||
        !rb_load_inputs(options, result, &error) ||
        (options->pairs && !rb_load_pairs(options->pairs, result, plan, &error)) ||
        (measures && (!rb_team_plan(team, result, plan, &error) ||
                      !rb_check_limit_options(options, result, &error))) ||
        !rb_team_equip(team, result, &error))
        return rb_refuse(&error);
    if (!measures)
        return conclude(options, rb_write_devices, result, true);
    if (!options->dry_run)
        return run(team, options, plan, result);
    rb_team_print_plan(team, result, stdout);
    return fflush(stdout) ? RB_EXIT_USAGE : EXIT_SUCCESS;
}

int rb_measure_command(const rb_options *options, char **argv, const char *problem)
{
    char *shared = problem ? rb_strdup("") : rb_shared_settings(options);
    rb_team *team = rb_team_join(&options->wishes, shared, problem);
    free(shared);
    if (!team)
        return EXIT_SUCCESS;
    rb_result result = {0};
    rb_plan plan = options->wishes.plan;
    if (!problem)
        rb_record_settings(options, argv, &result);
    int status = direct(team, options, &plan, &result);
    rb_team_leave(team, status);
    rb_result_free(&result);
    free(plan.listed);
    return status;
}
