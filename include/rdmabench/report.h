/* The outputs: renderers of figures and findings, with no judging. */
#pragma once

#include "rdmabench/judge.h"

/* The caller checks the stream for errors. */
typedef void rb_writer(FILE *out, const rb_result *result, const rb_judgement *judgement);
rb_writer rb_write_text, rb_write_csv, rb_write_json, rb_write_html, rb_write_junit,
    rb_write_prometheus, rb_write_drain_list;

/* Every endpoint's port and placement, and the findings that need no traffic. */
rb_writer rb_write_devices;

/* Only what was not tested, the findings and the verdict. */
rb_writer rb_write_quiet;
/* About a screen, for a terminal of so many columns; 0 if that is unknown. */
void rb_write_brief(FILE *out, const rb_result *result, const rb_judgement *judgement,
                    size_t columns);
/* A limits file that says what the hosts have. */
rb_writer rb_write_contract;

bool rb_has_matrix(const rb_step *step);
/*
 * What tells the step's file from those of the result's other steps: "write_bw", "write_bw.4096".
 */
rb_label rb_matrix_name(const rb_result *result, const rb_step *step);
void rb_write_matrix(FILE *out, const rb_result *result, const rb_step *step);

/* What `compare` has found. */
typedef struct {
    const rb_trend *trend;
    const rb_comparison *two;  /* where there are just two runs; else NULL */
    const char *title, *notes; /* may be NULL */
    bool verbose, quiet;
} rb_changes;
typedef void rb_changes_writer(FILE *out, const rb_changes *changes);
rb_changes_writer rb_write_changes, rb_write_changes_json, rb_write_changes_csv,
    rb_write_changes_html;

/* A finding as one line, or only the part that names what is blamed. The caller frees it. */
char *rb_finding_text(const rb_result *result, const rb_judgement *judgement,
                      const rb_finding *finding);
char *rb_culprit_text(const rb_result *result, const rb_judgement *judgement,
                      const rb_finding *finding);
/* "leaf3 port 17 to spine2 port 4" */
char *rb_cable_text(const rb_cable *cable);
/* Likewise: what is blamed with the headline, and the evidence alone. */
char *rb_finding_title(const rb_result *result, const rb_judgement *judgement,
                       const rb_finding *finding);
char *rb_evidence_text(const rb_result *result, const rb_judgement *judgement,
                       const rb_finding *finding);
