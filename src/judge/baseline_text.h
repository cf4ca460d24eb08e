/* A baseline: an earlier run's figures by port, as text. docs/outputs.md has the format. */
#pragma once

#include "old_ports.h"

/*
 * Version 4 lacks the best pairs, and the slowest of all pairs; version 3 the slowest of any
 * pattern; version 2 also tails and GUIDs; version 1 also the lines of pairs, and flows that
 * contend.
 */
#define RB_BASELINE_HEADING(version) "rdmabench baseline " #version "\n"

/* A port's figures in one step, or 0. Latency has no direction, so its `receives` is 0. */
typedef struct {
    float sends, receives; /* near its best */
    float median;  /* of short latencies, which unlike the best cross links between switches */
    float tail;    /* the 99th percentile less the median, near its best */
    float slowest; /* of short latencies */
    float best_sends, best_receives;
} rb_levels;

typedef struct {
    rb_levels *ports; /* by port of the run that is judged; NULL if the step is absent */
    uint64_t pairs;   /* a checksum of the pairs that were measured; 0: unknown */
    uint64_t methods; /* of a step that was read from a baseline; see rb_step_methods() */
} rb_step_levels;

typedef struct {
    rb_step_levels *steps; /* by step of the run that is judged; NULL without a baseline */
    uint32_t step_count;
    rb_old_port *ports; /* all that have figures in it */
    uint32_t port_count;
    uint32_t networks; /* sets of ports that reached each other; 0: unknown */
} rb_baseline;

/* Whether a step has figures that can be held against those of another run. */
static inline bool rb_has_levels(const rb_step *step)
{
    return step->kind != RB_CHECK && !rb_is_load(step);
}

static inline bool rb_has_figures(const rb_step_levels *step, uint32_t port)
{
    return step->ports && (step->ports[port].sends > 0 || step->ports[port].receives > 0);
}

/* Equal for steps of two runs that measure the same. */
rb_label rb_step_key(const rb_result *result, const rb_step *step);
/* Of those that have levels; RB_NONE if there is none. */
uint32_t rb_step_with_key(const rb_result *result, const char *key);
/* A checksum of the set of ways in which the step's pairs proved arrival; 0: unknown. */
uint64_t rb_step_methods(const rb_result *result, const rb_step *step);
/* False where either method is unknown. */
bool rb_has_other_method(const rb_result *result, const rb_step *step, uint64_t methods);

/* Adds one step to a text that has its heading. */
void rb_baseline_write(rb_text *text, const rb_result *result, const rb_step *step,
                       const rb_step_levels *levels, uint32_t networks);
bool rb_baseline_parse(const rb_input *input, const rb_result *result, rb_baseline *baseline,
                       rb_error *error);
void rb_baseline_free(rb_baseline *baseline);
