/* Which pairs are measured, in what order, and what happens when they fail. */
#ifndef RDMABENCH_CAMPAIGN_H
#define RDMABENCH_CAMPAIGN_H

#include "rdmabench/result.h"

/* How to go over the fabric. Zero gives the default. The pattern itself is in the result. */
typedef struct {
    uint64_t seed;
    uint32_t rounds;      /* of quick, bisection and loaded-latency */
    uint32_t root;        /* the rank in the middle of one-to-all and incast */
    uint32_t fan_in;      /* incast's senders at a time */
    uint32_t concurrency; /* most pairs at once */
    bool rails_within;
    bool no_retest;
    double retest_budget_s;
    double soak_s;
    rb_pair *listed; /* --pairs */
    uint32_t listed_count;
} rb_plan;

#define RB_MAX_FAN_IN 32

typedef struct {
    uint32_t step;
    rb_pair pair;
} rb_job;

/* Jobs that run at once. */
typedef struct {
    const rb_job *jobs;
    uint32_t count;
    bool together; /* the flows must overlap: nobody starts until everybody is connected */
    bool probe;    /* only finds out whether the pairs can connect */
} rb_batch;

typedef struct {
    uint64_t done, total; /* jobs of this pass's sweep */
    uint32_t step, pass;
    rb_phase phase;
} rb_progress;

/* What a campaign runs on: the ranks of an MPI job, or a model in a test. */
typedef struct {
    void *self;
    /* Fills in an outcome a job, each blank on entry. False ends the run; the batch is dropped. */
    bool (*run)(void *self, const rb_batch *batch, rb_outcome *outcomes);
    /* The result has grown. False ends the run. May be NULL. */
    bool (*recorded)(void *self, const rb_progress *progress);
    /* Reads the error counters, and may note their gains. False ends the run. May be NULL. */
    bool (*count_errors)(void *self, bool keep);
    /* The result has been folded. May be NULL. */
    void (*folded)(void *self);
    uint64_t (*now_ms)(void *self);
} rb_executor;

/*
 * Measures what the result's steps still lack, then retests suspects. The result comes with its
 * endpoints, steps, pattern and inputs. False if the executor ended the run early.
 */
bool rb_campaign_run(rb_result *result, const rb_plan *plan, const rb_executor *executor);

typedef struct {
    uint64_t jobs, batches;
} rb_workload;

/* What one pass over a step takes on a healthy fabric whose rails all reach each other. */
rb_workload rb_campaign_workload(const rb_result *result, const rb_plan *plan, uint32_t step);

#endif
