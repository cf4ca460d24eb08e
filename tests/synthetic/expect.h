/* Assertions on the verdict of a made-up fabric. */
#ifndef TESTS_SYNTHETIC_EXPECT_H
#define TESTS_SYNTHETIC_EXPECT_H

#include "../unit/unit.h"

#include "model.h"

rb_result measured(const fabric *model);
/* Valid until the next call. */
const rb_judgement *judged(const rb_result *result);
/* Of a finding of the last judgement. */
const char *message_of(const rb_finding *finding);
const rb_judgement *verdict_of(const fabric *model);

size_t failure_count(const rb_judgement *judgement);
/* The failures that put a host on the drain list. */
size_t drained_count(const rb_judgement *judgement);
/* Every fault is located, nothing else fails, and nothing is left open. */
bool is_exact(const fabric *model, const rb_judgement *judgement);
void assert_exact(const fabric *model, const rb_judgement *judgement);

/* So many, and it fails; or none, and it passes. */
void assert_findings(const rb_judgement *judgement, size_t count);
/* The only finding of that kind. */
const rb_finding *finding_of(const rb_judgement *judgement, const char *kind);
void assert_blames(const rb_finding *finding, bool fails, rb_scope scope, uint32_t port);
void assert_any_contains(rb_strings sentences, const char *part);

/* So many rails that cannot reach each other, each with leaves of `leaf_size` hosts. */
fabric separate_rails(uint32_t hosts, uint32_t rails, uint32_t leaf_size);
fabric with_fault(fabric model, fault what);

#endif
