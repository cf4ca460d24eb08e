/* The commands that read saved runs. */
#include "cli.h"

int rb_report_command(const rb_options *options)
{
    rb_result result = {0};
    rb_error error;
    bool loaded = rb_check_outputs(options, &error) &&
                  rb_load_result(options->files[0], &result, NULL, &error) &&
                  rb_load_inputs(options, &result, &error) &&
                  rb_check_limit_options(options, &result, &error);
    int status = loaded ? rb_conclude(options, &result, true) : rb_refuse(&error);
    rb_result_free(&result);
    return status;
}

/* A finding must not come or go merely because the two runs were judged by different files. */
static void share_input(rb_result runs[2], rb_input_kind kind)
{
    bool from_new = runs[1].inputs[kind].text;
    const rb_input *chosen = &runs[from_new].inputs[kind], *other = &runs[!from_new].inputs[kind];
    if (!chosen->text || (other->text && !strcmp(chosen->text, other->text)))
        return;
    rb_result_set_input(&runs[!from_new], kind, chosen->origin, chosen->text);
    printf("Both runs are judged by the %s of the %s one.\n", rb_input_names[kind],
           from_new ? "new" : "old");
}

int rb_compare_command(const rb_options *options)
{
    rb_result runs[2] = {0};
    rb_comparison comparison;
    rb_error error;
    bool loaded = rb_load_result(options->files[0], &runs[0], NULL, &error) &&
                  rb_load_result(options->files[1], &runs[1], NULL, &error);
    if (loaded) {
        share_input(runs, RB_LIMITS_INPUT);
        share_input(runs, RB_TOPOLOGY_INPUT);
    }
    int status;
    if (loaded && rb_compare(&runs[0], &runs[1], &comparison, &error)) {
        rb_write_comparison(stdout, &comparison);
        status = (int)comparison.verdict;
        rb_comparison_free(&comparison);
    } else {
        status = rb_refuse(&error);
    }
    rb_result_free(&runs[0]);
    rb_result_free(&runs[1]);
    return fflush(stdout) ? RB_EXIT_USAGE : status;
}
