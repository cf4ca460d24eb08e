/* The findings that fall on each port, for the outputs that go port by port. */
#ifndef REPORT_BLAME_H
#define REPORT_BLAME_H

#include "rdmabench/judge.h"

typedef struct {
    const rb_finding **findings;
    size_t count, failures;
} rb_blame;

/* Whether a finding is its ports' own. The ends of a bad pair, link or switch may be healthy. */
bool rb_blames_ports(const rb_finding *finding);
/* By port. */
rb_blame *rb_blame_ports(const rb_result *result, const rb_judgement *judgement);
void rb_blame_free(rb_blame *ports, const rb_result *result);

#endif
