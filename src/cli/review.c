/* The commands that read saved runs. */
#include "cli.h"

int rb_report_command(const rb_options *options)
{
    rb_result result = {0};
    rb_judgement judgement;
    rb_error error;
    int status = RB_EXIT_USAGE;
    if (rb_check_outputs(options, &error) &&
        rb_load_result(options->files[0], &result, NULL, &error) &&
        rb_load_inputs(options, &result, &error) && rb_judge(&result, &judgement, &error)) {
        if (rb_write_outputs(options, rb_write_text, &result, &judgement))
            status = (int)judgement.verdict;
        rb_judgement_free(&judgement);
    } else {
        rb_refuse(&error);
    }
    rb_result_free(&result);
    return status;
}

int rb_compare_command(const rb_options *options)
{
    rb_result runs[2] = {0};
    rb_judgement judgements[2];
    rb_error error;
    size_t judged = 0;
    while (judged < 2 && rb_load_result(options->files[judged], &runs[judged], NULL, &error) &&
           rb_judge(&runs[judged], &judgements[judged], &error))
        judged++;
    int status = judged < 2
                     ? rb_refuse(&error)
                     : (int)rb_compare(stdout, &runs[0], &judgements[0], &runs[1], &judgements[1]);
    while (judged)
        rb_judgement_free(&judgements[--judged]);
    rb_result_free(&runs[0]);
    rb_result_free(&runs[1]);
    return fflush(stdout) ? RB_EXIT_USAGE : status;
}
