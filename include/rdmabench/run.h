/* The coordinator, which directs a run, and the workers that measure. */
#pragma once

#include "rdmabench/comm.h"
#include "rdmabench/judge.h"
#include "rdmabench/plan.h"

enum {
    RB_EXIT_USAGE = 2
};

/* ---- deadlines.c ---- */

typedef struct {
    double timeout_s, stall_s;
    uint32_t levels; /* of the ranks' tree, once that is known */
    bool brief; /* hardware gets less than `timeout_s`, so that a check of one host ends soon */
} rb_timeouts;

/* Gives a zero its default, and raises --stall-timeout to what --timeout needs. */
void rb_complete_timeouts(rb_timeouts *timeouts);

/* ---- passes.c: the sweep, the retests and a soak's repeats ---- */

/* Zero gives the default. */
typedef struct {
    bool no_retest;
    double retest_budget_s, soak_s;
} rb_pass_options;

/* Jobs that run at once. */
typedef struct {
    const rb_job *jobs;
    uint32_t count;
    bool together;  /* the flows must overlap: nobody starts until everybody is connected */
    bool probe;     /* only finds out whether the pairs can connect */
    bool impatient; /* a pair that freezes may break off at once */
    bool sweep; /* it may reuse queue pairs; a retest gets new ones, in case those were at fault */
    const uint32_t *label_index; /* by sender: it has one QP, with that flow label; or NULL */
} rb_batch;

typedef struct {
    uint64_t done, total; /* jobs of this pass's sweep */
    uint32_t step, pass;
    rb_phase phase;
    bool labels; /* the survey of RoCE paths, which follows the retests */
} rb_progress;

typedef struct {
    rb_pair pair;
    rb_ttl_probe probe;
    rb_ttl_answer answer;
} rb_trace;

/* What becomes of the counters' gains since they were last read. */
typedef enum {
    RB_COUNT_NOTHING,
    RB_COUNT_ALL,
    RB_COUNT_INCAST, /* losses and pauses were provoked, and are noted apart */
} rb_counting;

/* What runs the batches: the workers of a job, or a model in a test. */
typedef struct {
    void *self;
    /* Fills in an outcome a job, each blank on entry. False ends the run; the batch is dropped. */
    bool (*run)(void *self, const rb_batch *batch, rb_outcome *outcomes);
    /* The result has grown. False ends the run. May be NULL. */
    bool (*recorded)(void *self, const rb_progress *progress);
    /* Reads the error counters, and may note their gains. False ends the run. May be NULL. */
    bool (*count_errors)(void *self, rb_counting counting);

    uint64_t (*now_ms)(void *self);
    /* Fills in the answers, of senders that all differ. False ends the run. May be NULL. */
    bool (*trace)(void *self, rb_trace *traces, uint32_t count);
} rb_executor;

/* probes.c. The caller frees the arrays of `reach`. False if the executor ended the run. */
bool rb_probe_reach(rb_result *result, const rb_plan *plan, const rb_executor *executor,
                    rb_reach *reach);

/*
 * Measures what the result's steps still lack, then retests suspects. The result comes with its
 * cluster, steps, pattern and inputs. False if the executor ended the run early.
 */
bool rb_run_passes(rb_result *result, const rb_plan *plan, const rb_pass_options *options,
                   const rb_executor *executor);

/* ---- coordinator.c, startup.c and executor.c: call these in order ---- */

/* Which ports a rank offers, and how its workers open them. */
typedef struct {
    const char *devices; /* "mlx5_0,mlx5_1:2"; NULL: any */
    uint32_t port;       /* 0: any */
    uint32_t numa_node;  /* RB_NONE: the port's */
    uint32_t tree_width; /* 0: the default */
    bool keep_binding;
    bool needs_adapter; /* a host that has none is at fault, and not the command */

    rb_port_choice choice;
    rb_memory_options memory;
} rb_worker_options;

typedef struct rb_coordinator rb_coordinator;

/*
 * Starts the backend and reports to rank 0. Ranks must agree on `shared_options`; `problem` is
 * NULL, or why this rank cannot go on. On rank 0 it returns the coordinator. Elsewhere it serves
 * the coordinator until the run is over, and returns NULL.
 */
rb_coordinator *rb_join_job(const rb_comm_backend *backend, const rb_worker_options *options,
                            rb_timeouts timeouts, const char *shared_options, const char *problem);

/* Takes in the ranks' inventories. */
bool rb_meet_ranks(rb_coordinator *coordinator, rb_result *result, rb_error *error);
/* Sorts them into hosts and models. It fills in the request's allocation and expected ports. */
void rb_take_stock(rb_coordinator *coordinator, rb_port_request request,
                   const rb_contract *contract, uint32_t expected_ports);
/*
 * Gives every worker a port and a core, and fills in the result's cluster, in place of any earlier
 * plan. Returns what each worker's port can do, or NULL on failure.
 */
const rb_caps *rb_open_ports(rb_coordinator *coordinator, rb_result *result, rb_error *error);
/* Has the workers register their buffers, and notes where those lie. */
bool rb_register_buffers(rb_coordinator *coordinator, const rb_steps *steps, rb_error *error);

typedef enum {
    RB_AS_PLANNED,
    RB_RENUMBERED, /* rails or networks have changed */
    RB_PLAN_AGAIN, /* go back to rb_open_ports() */
} rb_probed;
/* Sends the first traffic. If that ends the run, rb_measure() records why. */
rb_probed rb_probe_fabric(rb_coordinator *coordinator, const rb_steps *steps, const rb_plan *plan);

/* Measures, with progress on stderr, and sets how the result ended. `saver` may be NULL. */
void rb_measure(rb_coordinator *coordinator, const rb_steps *steps, const rb_plan *plan,
                const rb_pass_options *options, rb_saver *saver);

/* To be called often during a long task of the coordinator's own. */
void rb_keep_workers_waiting(void *coordinator);

/* Whether a host or a signal has stopped the job, rather than its options. */
bool rb_hosts_have_failed(const rb_coordinator *coordinator);

/* Dismisses the workers. If one is lost it aborts the job with `status`, and never returns. */
void rb_end_job(rb_coordinator *coordinator, int status);
