/* Prints the progress line. */
#include "progress.h"

#include <unistd.h>

/* Steps differ in their time a pair, so each counts by its estimate. */
static double share_done(const rb_progress_line *line, const rb_progress *progress)
{
    double planned = 0, all_s = 0, done_s = 0;
    for (uint32_t i = 0; i < line->result->step_count; i++)
        planned += (double)line->steps[i].workload.jobs;
    double left = planned * (double)progress->done / (double)RB_MAX(progress->total, 1);
    RB_EACH (const rb_step_plan, step, line->steps, line->result->step_count) {
        double jobs = (double)step->workload.jobs, done = fmin(left, jobs);
        all_s += step->seconds;
        done_s += jobs > 0 ? step->seconds * done / jobs : 0;
        left -= done;
    }
    return all_s > 0 ? done_s / all_s : 1;
}

void rb_progress_show(rb_progress_line *line, const rb_progress *progress)
{
    double now = rb_now_s(), share = share_done(line, progress);
    if (line->started_s <= 0) {
        line->started_s = line->shown_s = now;
        line->first_share = share;
        line->on_terminal = isatty(STDERR_FILENO);
    }
    /* Under a launcher stderr is a pipe, where each line stays: space them out as time goes by. */
    double spent_s = now - line->started_s;
    if (now - line->shown_s < (line->on_terminal ? 0.2 : fmin(fmax(2, spent_s / 10), 60)))
        return;
    line->shown_s = now;

    const rb_step *step = &line->result->steps[progress->step];

    double left_s = spent_s * (1 - share) / fmax(share - line->first_share, 1e-9);
    char state[96];
    if (line->soak_s > 0)
        RB_SET(state, "pass %u, about %s left", progress->pass + 1,
               rb_time_text(fmax(line->soak_s - spent_s, 1)).text);
    else if (progress->phase == RB_RETEST)
        RB_SET(state, progress->labels ? "trying flow labels" : "retesting suspects");
    else
        RB_SET(state, "%.0f%% of the run, about %s left", floor(100 * share),
               rb_time_text(fmin(fmax(left_s, 1), 1e7)).text);
    fprintf(stderr, "%srdmabench: %s at %s: %s%s", line->on_terminal ? "\r\033[K" : "", step->test,
            rb_size_text(step->size).text, state, line->on_terminal ? "" : "\n");
    line->open = line->on_terminal;
}

void rb_progress_end(rb_progress_line *line)
{
    if (line->open)
        fputs("\r\033[K", stderr);
    line->open = false;
}
