/* The parts that put a judgement into words. */
#ifndef RDMABENCH_ANALYSIS_VERDICT_H
#define RDMABENCH_ANALYSIS_VERDICT_H

#include "cause.h"

/* Each takes the text, and drops a sentence that is there already. */
void rb_add_gap(rb_judgement *judgement, rb_text *text);
void rb_add_limit(rb_judgement *judgement, rb_text *text);
void rb_add_remark(rb_judgement *judgement, rb_text *text);

/* Takes the text as the message. The finding returned is valid until the next one is added. */
rb_finding *rb_add_finding(rb_judgement *judgement, rb_finding finding, rb_text *message);
/* Blames every rank on the port. */
void rb_blame_port(rb_finding *finding, const rb_result *result, uint32_t speaker);
/* The failure that blames this endpoint's port or host, or NULL. */
rb_finding *rb_failure_of(const rb_judgement *judgement, uint32_t endpoint);
/* Adds evidence to a finding's message, and takes the text. */
void rb_extend_finding(rb_finding *finding, rb_text *evidence);

/* "a, b and 5 more", of ports or of their hosts. */
void rb_list_endpoints(rb_text *text, const rb_result *result, const uint32_t *endpoints,
                       size_t count, bool hosts);
/* The port's label, with its place on the switch where that is known. */
void rb_name_port(rb_text *text, const rb_survey *survey, uint32_t endpoint);
/* "write_bw at 1 MiB" */
rb_label rb_step_title(const rb_step *step);
/* Three digits and a unit. */
rb_label rb_rate_label(double gbit_s);
rb_label rb_latency_label(double us);

void rb_describe_cause(const rb_survey *survey, const rb_cause *cause, rb_judgement *judgement);
void rb_judge_inventory(const rb_survey *survey, rb_judgement *judgement);
void rb_judge_notes(const rb_survey *survey, rb_judgement *judgement);
/* What was not measured, or not on the fabric. */
void rb_judge_coverage(const rb_survey *survey, rb_judgement *judgement);

#endif
