/* How long each part of a run waits for another. */
#pragma once

#include "rdmabench/run.h"

/* In seconds. A wait for a message starts afresh at each heartbeat of the one who is awaited. */
typedef struct {
    double heartbeat_s;   /* between two heartbeats */
    double wake_s;        /* a waiting worker looks for signals this often */
    double peer_s;        /* a worker waits for the other end of its pair */
    double worker_s;      /* the coordinator waits for a worker */
    double coordinator_s; /* a worker waits for the coordinator */
    double gpu_s;         /* a worker waits for its GPU to start */
    /* After these the process exits, whatever call it is stuck in. */
    double start_s, stuck_s, stop_s, abort_s;
} rb_deadlines;

/* For the worker at an address. `cells` is the most that the result will hold, once `started`. */
rb_deadlines rb_deadlines_for(rb_timeouts timeouts, uint32_t address, bool started, uint64_t cells);
double rb_freeze_s(const rb_cluster *cluster, rb_pair pair, bool together);
/* From which a shorter freeze is noted. */
double rb_short_freeze_s(const rb_cluster *cluster, rb_pair pair);
void rb_set_pair_deadlines(rb_pair_settings *pair, rb_timeouts timeouts, double freeze_s,
                           bool impatient);
uint64_t rb_retest_budget_ms(const rb_pass_options *options, bool software, uint64_t sweep_ms);
bool rb_counters_are_due(uint64_t since_reading_ms, uint64_t since_start_ms, uint64_t reading_ms);
/* Those of one pair. */
rb_timeouts rb_timeouts_of(rb_timeouts run, const rb_cluster *cluster, rb_pair pair, bool together);
