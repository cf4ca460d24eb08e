/* What a recheck and a sign-off agree on: which measurements settle a finding. */
#pragma once

#include "check.h"

/* By port, for the caller to free: a few partners stand for all its pairs. */
bool *rb_find_bad_throughout(const rb_judgement *judgement, uint32_t port_count);

/* Whether it blames a switch or a link that only its latencies have shown. */
bool rb_rests_on_inferred_groups(const rb_judgement *judgement);

/* What the finding's host must carry with all ports at once. Small partners ask less than that. */
static inline double rb_load_to_clear_gbit_s(const rb_finding *finding)
{
    return finding->check->id == RB_CHECK_HOST_LOAD
               ? fmax(RB_AT_ONCE_NAMED_SHARE * finding->evidence->expected,
                      finding->evidence->limit)
               : 0;
}

/* controls.c. For a matrix that has been graded. `by_pair`: its bad pairs are owed. */
void rb_choose_controls(const rb_matrix *matrix, const bool *throughout, bool by_pair,
                        rb_owed *owed);

/* hidden_pairs.c. As bits, for the caller to free: the step's bad pairs that no repair of a port
 * mends. */
uint8_t *rb_find_hidden_pairs(const rb_context *context, const rb_judgement *judgement,
                              const bool *throughout, uint32_t step);

/* owed_load.c. What a recheck has left unsettled, the next one owes. */
void rb_pass_on_load(const rb_context *context, const rb_judgement *judgement, rb_owed *owed);

/* owed_gpus.c */
bool rb_is_of_gpu(const rb_result *result, const rb_finding *finding);

/* owed_cables.c. Adds none unless the finding fails a cable by the result's routes. */
void rb_add_failed_legs(const rb_result *result, const rb_finding *finding, rb_failed_legs *legs);

/* Unknown: the run has no routes, or the cable has gone from its capture. */
typedef enum {
    RB_LEG_UNKNOWN,
    RB_LEG_AVOIDED,
    RB_LEG_CROSSED
} rb_leg_trial;

/* What the `later` run has tried of a leg of the `failed` one. */
rb_leg_trial rb_find_leg_trial(const rb_failed_leg *own, const rb_result *failed,
                               const rb_result *later);

/* A bit for each pair of ports, in either order. The caller frees them. */
static inline uint8_t *rb_new_pair_bits(const rb_cluster *cluster)
{
    return rb_alloc((size_t)cluster->port_count * cluster->port_count / 8 + 1, 1);
}

static inline size_t rb_pair_bit(const rb_cluster *cluster, uint32_t a, uint32_t b)
{
    return (size_t)RB_MIN(a, b) * cluster->port_count + RB_MAX(a, b);
}
