/* The outputs: renderers of figures and findings, with no judging. */
#ifndef RDMABENCH_REPORT_H
#define RDMABENCH_REPORT_H

#include "rdmabench/judge.h"

/* The caller checks the stream for errors. */
typedef void rb_writer(FILE *out, const rb_result *result, const rb_judgement *judgement);
rb_writer rb_write_text, rb_write_csv, rb_write_json, rb_write_html, rb_write_junit,
    rb_write_prometheus, rb_write_drain_list;

/* Every endpoint's port and placement, and the findings that need no traffic. */
rb_writer rb_write_devices;

/* Prints what changed: RB_FAIL on a regression, RB_INCOMPLETE where that cannot be ruled out. */
rb_verdict rb_compare(FILE *out, const rb_result *old_run, const rb_judgement *old_judgement,
                      const rb_result *new_run, const rb_judgement *new_judgement);

#endif
