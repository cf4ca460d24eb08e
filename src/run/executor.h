/* What the executor keeps while the workers run its batches. */
#pragma once

#include "coordinator.h"
#include "progress.h"

typedef struct {
    rb_coordinator *coordinator;
    const rb_steps *steps;
    rb_saver *saver;
    rb_progress_line line;
    rb_outcome *outcomes;
    rb_trace *traces;
    uint32_t *trace_of; /* by worker */
    uint32_t *kind;     /* by worker: equal where jobs get the same settings; see orders.c */
    bool lends_cores;
    uint64_t serial;
    uint32_t stalled; /* a worker whose peer fell silent, or RB_NONE */
    rb_counting counting;
    bool counted_before;
    rb_note *congestion; /* summed over the run, so that a soak does not grow by it */
    uint32_t congestion_count;
    rb_lookup congestion_index;
    uint64_t date_at_zero_ms; /* of the monotonic clock */
} rb_running;

/* orders.c */
/* Sets `kind`, for the caller to free, and `lends_cores`. */
void rb_sort_workers(rb_running *run);
bool rb_run_batch(void *self, const rb_batch *batch, rb_outcome *outcomes);

/* counting.c */
bool rb_count_errors(void *self, rb_counting counting);
/* Once, at the end. */
void rb_note_congestion(rb_running *run);
