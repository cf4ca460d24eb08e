/* Runs jobs through the executor and records their cells. */
#pragma once

#include "rdmabench/run.h"

typedef struct {
    uint32_t failures;     /* partners in a row that it could not reach */
    uint32_t last_partner; /* of those */
    uint32_t reached;      /* the last port of another host that it reached, + 1; or 0 */
    bool has_failed;       /* with any partner, ever */
    uint32_t trials;       /* in this step, since it was last heard from */
} rb_health;

typedef struct {
    rb_result *result;
    const rb_cluster *cluster; /* the result's */
    const rb_executor *executor;
    rb_batcher batcher;
    rb_outcome *outcomes;
    rb_progress progress;
    uint32_t plan_round;
    rb_health *health; /* by port */
    bool troubled;    /* some port is down, or has failed; till then nobody's health need be read */
    rb_job *deferred; /* jobs of ports that seem dead */
    size_t deferred_count;
} rb_dispatch;

/* All of these reorder `jobs`, and return false if the executor ended the run. */

void rb_dispatch_open(rb_dispatch *dispatch, rb_result *result, const rb_plan *plan,
                      const rb_executor *executor);
void rb_dispatch_close(rb_dispatch *dispatch);

/* One batch, whose outcomes are left in `outcomes` and not recorded. */
static inline bool rb_dispatch_try(rb_dispatch *dispatch, const rb_batch *batch)
{
    for (uint32_t i = 0; i < batch->count; i++)
        rb_outcome_blank(&dispatch->outcomes[i], batch->jobs[i].pair, RB_RANK_LOST);
    return dispatch->executor->run(dispatch->executor->self, batch, dispatch->outcomes);
}

/* In as many batches as it takes. */
bool rb_dispatch_all(rb_dispatch *dispatch, rb_job *jobs, size_t count);
/* In one batch, however short the cores. */
bool rb_dispatch_together(rb_dispatch *dispatch, rb_job *jobs, size_t count);
/* Like rb_dispatch_all(), but puts off the jobs of ports that seem dead. */
bool rb_dispatch_living(rb_dispatch *dispatch, rb_job *jobs, size_t count);
/* Gives those ports a last chance, and records the jobs of the ones that miss it as not tried. */
bool rb_dispatch_deferred(rb_dispatch *dispatch);

/* freezes.c. Notes the freezes of the batch just tried, and completes the pairs that broke off. */
bool rb_follow_freezes(rb_dispatch *dispatch, const rb_batch *batch);

/* labels.c. Measures RoCE pairs on many flow labels, until that time at most. */
bool rb_survey_labels(rb_dispatch *dispatch, const rb_plan *plan, uint64_t until_ms);
