/* Small made-up results, and what the writers make of them. */
#ifndef TESTS_REPORT_FIXTURE_H
#define TESTS_REPORT_FIXTURE_H

#include "rdmabench/report.h"

#define FIXTURE_START_MS UINT64_C(1700000000000) /* 2023-11-14 22:13:20 UTC */

/* Hosts node0, node1, ... with `rails` EDR ports each and a rank on every port; no steps. */
rb_result fixture_hosts(uint32_t hosts, uint32_t rails);
uint32_t fixture_step(rb_result *result, const char *test, rb_kind kind, uint64_t size);
void fixture_round(rb_result *result, uint32_t step, rb_phase phase, uint32_t pass);
/* Adds a good cell to the last round: a median in us or a rate in Gb/s, by the step's kind. */
rb_cell *fixture_cell(rb_result *result, uint32_t src, uint32_t dst, double value);
/* Every pair, in each direction for bandwidth. */
void fixture_sweep(rb_result *result, uint32_t step, uint32_t pass, double value);
/* Step 0 is write_lat at 1.5 us and step 1 is write_bw at 96 Gb/s, over all pairs. */
rb_result fixture_run(uint32_t hosts, uint32_t rails);
/* The pair's first cell. */
rb_cell *fixture_find(const rb_result *result, uint32_t step, uint32_t src, uint32_t dst);

/* A finding whose whole message is the evidence's `found`. */
rb_finding fixture_finding(bool fails, rb_scope scope, uint32_t *ports, uint32_t count,
                           rb_evidence *evidence);
/* A pass, or with a `message` a failure of that port. Valid until the next call. */
const rb_judgement *fixture_judgement(const char *message, uint32_t port);
/* What a writer prints; a NULL judgement is a pass. Valid until the next call. */
const char *fixture_output(rb_writer *writer, const rb_result *result,
                           const rb_judgement *judgement);

/* The caller frees these. */
char *fixture_contents(FILE *file); /* closes it */
char *fixture_saved(const rb_result *result);

#endif
