/* The outputs: renderers of figures and findings, with no judging. */
#pragma once

#include "rdmabench/judge.h"

/* The caller checks the stream for errors. */
typedef void rb_writer(FILE *out, const rb_result *result, const rb_judgement *judgement);
rb_writer rb_write_text, rb_write_csv, rb_write_json, rb_write_html, rb_write_junit,
    rb_write_prometheus, rb_write_drain_list;

/* Every endpoint's port and placement, and the findings that need no traffic. */
rb_writer rb_write_devices;

void rb_write_comparison(FILE *out, const rb_comparison *comparison);

/* A finding as one line, or only the part that names what is blamed. The caller frees it. */
char *rb_finding_text(const rb_result *result, const rb_judgement *judgement,
                      const rb_finding *finding);
char *rb_culprit_text(const rb_result *result, const rb_judgement *judgement,
                      const rb_finding *finding);
