/* Two runs, matched port by port. */
#ifndef REPORT_COMPARE_H
#define REPORT_COMPARE_H

#include "rdmabench/judge.h"

#include <stdio.h>

typedef struct {
    const rb_result *result;
    const rb_judgement *judgement;
    uint32_t *port; /* by endpoint: the port's speaker in the old run; past those if it is new */
} rb_side;

typedef struct {
    FILE *out;
    rb_side before, after;
    size_t worse, better, doubts; /* a doubt keeps a regression from being ruled out */
    size_t compared;              /* cells */
} rb_comparison;

/* Prints and counts what changed between two steps of the same test and size. */
void rb_compare_steps(rb_comparison *runs, const rb_step *old_step, const rb_step *new_step);

#endif
