/* How far a run has come, on stderr. */
#pragma once

#include "rdmabench/run.h"

/* Set the first three, and zero the rest. */
typedef struct {
    const rb_result *result;
    const rb_step_plan *steps;
    double soak_s;
    double started_s, shown_s;
    double first_share; /* a resumed run does not start at 0 */
    bool on_terminal, open;
} rb_progress_line;

void rb_progress_show(rb_progress_line *line, const rb_progress *progress);
void rb_progress_end(rb_progress_line *line);
