/*
 * The ways in which ports may be cabled. Each takes the ports of one kind of fabric, host by host.
 */
#pragma once

#include "rdmabench/plan.h"

/* switchless.c. False, with nothing changed, unless hosts are cabled to each other. */
bool rb_fit_cables(rb_result *result, const rb_reach *reach, const uint32_t *ports, uint32_t count);
/* rails.c. Returns whether any port has changed its rail. */
bool rb_fit_rails(rb_result *result, const rb_plan *plan, const rb_reach *reach, uint32_t *ports,
                  uint32_t count);

static inline void rb_note_reach(rb_result *result, rb_note_kind kind, uint32_t endpoint,
                                 char *text)
{
    rb_result_note_once(result, &(rb_note){kind, endpoint, result->started_ms, .text = text});
}
