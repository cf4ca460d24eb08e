/* Finds workers by the names that users give them. */
#pragma once

#include "rdmabench/plan.h"

typedef struct {
    const rb_cluster *cluster;
    rb_lookup hosts, ports; /* to their first workers */
} rb_ends;

rb_ends rb_ends_open(const rb_cluster *cluster);
void rb_ends_close(rb_ends *ends);
/* As rb_find_worker(). */
bool rb_ends_find(const rb_ends *ends, const char *name, uint32_t *worker, rb_error *error);
/* The first worker of each port that a name with * fits, for the caller to free. */
uint32_t *rb_ends_match(const rb_ends *ends, const char *pattern, uint32_t *count);
