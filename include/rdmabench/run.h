/* The coordinator, which directs a run, and the workers that measure. */
#ifndef RDMABENCH_RUN_H
#define RDMABENCH_RUN_H

#include "rdmabench/pair.h"
#include "rdmabench/plan.h"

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

enum {
    RB_MAX_TESTS = 32,
    RB_MAX_SIZES = 100,
    RB_EXIT_USAGE = 2,
};

typedef struct {
    uint64_t bytes[RB_MAX_SIZES];
    uint32_t count;
} rb_sizes;

/* Everything that the command line says about a run. */
typedef struct {
    const rb_kernel *tests[RB_MAX_TESTS];
    uint32_t test_count; /* 0: the pattern's own, by default the acceptance run */
    rb_sizes sizes;
    bool all_sizes;
    uint32_t pattern; /* an rb_pattern */
    rb_test_options request;
    rb_plan plan;
    rb_port_choice choice;
    rb_memory_options memory;
    double timeout_s, stall_s;

    const char *devices; /* "mlx5_0,mlx5_1:2"; NULL: any */
    uint32_t port;       /* 0: any */
    uint32_t numa_node;  /* RB_NONE: the port's */
    bool keep_binding;
} rb_wishes;

/* The tests that a run will make, named or not, and their number. */
uint32_t rb_wished_tests(const rb_wishes *wishes, const rb_kernel **tests);

typedef struct rb_team rb_team;

/*
 * Starts MPI and reports to rank 0. Ranks must agree on `shared_options`; `problem` is NULL, or why
 * this rank cannot go on. On rank 0 it returns the team. Elsewhere it serves rank 0 until the run
 * is over, and returns NULL.
 */
rb_team *rb_team_join(const rb_wishes *wishes, const char *shared_options, const char *problem);

/* Gives every rank a port and a core, and fills in the result's endpoints. */
bool rb_team_assemble(rb_team *team, rb_result *result, rb_error *error);
/* Fills in the result's steps, and refuses what cannot run. */
bool rb_team_plan(rb_team *team, rb_result *result, const rb_plan *plan, rb_error *error);
/* Has the ranks register their buffers, and notes where those lie. */
bool rb_team_equip(rb_team *team, rb_result *result, rb_error *error);
void rb_team_print_plan(const rb_team *team, const rb_result *result, FILE *out);

/* Keeps a growing result safe. */
typedef struct {
    void *self;
    bool (*update)(void *self, rb_error *error);
    void (*folded)(void *self);
} rb_keeper;

/* Measures, with progress on stderr, and sets how the result ended. */
void rb_team_run(rb_team *team, rb_result *result, const rb_plan *plan, rb_keeper keeper);

/* Dismisses the ranks. Where one is lost it ends the whole job with `status`, and never returns. */
void rb_team_leave(rb_team *team, int status);

#endif
