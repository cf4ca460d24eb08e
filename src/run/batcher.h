/* Chooses jobs that may run at once. */
#ifndef RUN_BATCHER_H
#define RUN_BATCHER_H

#include "rdmabench/run.h"

typedef struct {
    const rb_result *result;
    uint32_t limit;
    uint32_t *adapter; /* by rank: the first rank behind the same PCIe link */
    uint32_t *load;    /* by machine: its ranks in the batch */
    bool *busy;        /* by rank, or for bandwidth by adapter */
} rb_batcher;

void rb_batcher_open(rb_batcher *batcher, const rb_result *result, const rb_plan *plan);
/* Moves the next batch to the front of `jobs` and returns its size, which is at least 1. */
uint32_t rb_batcher_next(rb_batcher *batcher, rb_job *jobs, size_t count);
void rb_batcher_close(rb_batcher *batcher);

#endif
