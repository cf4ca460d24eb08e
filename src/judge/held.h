/* What a recheck keeps of the run before it. docs/outputs.md has the format of its text. */
#pragma once

#include "rdmabench/judge.h"

/* Reads the result's own input, if it has one. */
bool rb_held_parse(const rb_result *result, rb_held *held, rb_error *error);
void rb_held_free(rb_held *held);
/* The pair with that step, check and ports, or NULL. */
const rb_held_pair *rb_find_held(const rb_held *held, const rb_result *result, rb_held_pair wanted);
/* Whether that counter of the port could not have risen in this run. */
bool rb_is_blind(const rb_result *result, uint32_t port, const char *counter);
/* How much the port has of what that check compares; more is better. */
float rb_part_amount(const rb_cluster *cluster, uint32_t port, rb_check_id check);
bool rb_is_no_better(const rb_cluster *cluster, uint32_t port, rb_check_id check, float than);
/* If the port failed that check before and has no more now, how it failed; else NULL. */
const rb_held_part *rb_find_unrepaired(const rb_held *held, const rb_cluster *cluster,
                                       uint32_t port, rb_check_id check);
