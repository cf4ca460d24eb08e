/* Which ports, which cores, and which pairs in which round: pure functions. */
#pragma once

#include "rdmabench/pair.h"
#include "rdmabench/result.h"

/*
 * ---- hosts.c, ports.c and workers.c: the ports under test, and the worker and core for each ----
 */

typedef struct {
    rb_found_port found;
    rb_cpus near;                       /* or those of --numa-node */
    bool chosen;                        /* by -d and -i */
    uint8_t gpu_distances[RB_MAX_GPUS]; /* to each that its rank lists */
} rb_visible_port;

/* What one rank finds on its host. */
typedef struct {
    rb_host_info host;
    bool named_devices, keep_binding;
    const rb_visible_port *ports;
    uint32_t port_count;
    rb_gpus gpus;
} rb_inventory;

/* Where one worker is to run. */
typedef struct {
    uint32_t port; /* in its rank's inventory */
    uint32_t gpu;  /* likewise, or RB_NONE */
    rb_cpus cpus;  /* empty: where the launcher put it */
    bool own_core;
    double workers_a_core; /* on its machine */
} rb_binding;

typedef struct {
    bool every_port;  /* a port that is left without a rank gets a thread in one */
    bool every_model; /* the user names the pairs, so all of the main kind are offered */
    bool own_host;    /* the job checks one host by itself */
    const uint32_t *expected_ports; /* by rank, on its host, or 0 if nobody says; or NULL */
    const rb_cluster *earlier;      /* of the run that is resumed, whose choice stands; or NULL */
    const rb_result *rechecked;     /* the run whose choice of ports a recheck follows; or NULL */
    rb_strings allocation;          /* the hosts that the launcher was to use */
} rb_port_request;

/* The job's hosts and all their ports. It borrows the inventories and the allocation. */
typedef struct rb_seen rb_seen;
rb_seen *rb_seen_new(const rb_inventory *ranks, uint32_t rank_count, rb_port_request request);
void rb_seen_free(rb_seen *seen);

/*
 * Fills in the result's cluster, and notes what is missing or left out. Returns a binding for each
 * worker, for the caller to free.
 */
rb_binding *rb_plan_workers(rb_seen *seen, rb_result *result);

/* ---- patterns/all_pairs.c: all pairs of N players in the fewest rounds ---- */

/* N - 1, or N where N is odd and one player rests each round. */
uint32_t rb_schedule_rounds(uint32_t players);
/* Writes the round's `players / 2` pairs, each with src < dst, and returns their number. */
uint32_t rb_schedule_round(uint32_t players, uint32_t round, rb_pair *pairs);

/* ---- rounds.c: the rounds that a pattern makes of a step ---- */

#define RB_MAX_FAN_IN 32

/* The options of a pattern, which itself is in the result. Zero gives the default. */
typedef struct {
    uint64_t seed;
    uint32_t rounds;      /* of a seeded pattern */
    uint32_t root;        /* the worker in the middle of a rooted one */
    uint32_t fan_in;      /* incast's senders at a time */
    uint32_t peers;       /* of each port in all-to-all */
    uint32_t concurrency; /* most pairs at once */
    bool rails_within;
    bool must_meet;  /* in a check, ports that do not reach each other have failed */
    rb_pair *listed; /* of --pairs, or those that a recheck repeats as they were */
    uint32_t listed_count;
    uint32_t
        matched_count; /* the last of them come from a *, and count only if they reach each other */
    rb_pair *surveyed; /* a recheck measures these on many flow labels again */
    uint32_t surveyed_count;
    rb_role rechecked_load; /* the last load phase that a recheck runs, or RB_PLAIN */
    rb_port_past *past;     /* by port, for a recheck */
} rb_plan;

static inline uint32_t rb_peers_of(const rb_plan *plan)
{
    return plan->peers ? plan->peers : 16;
}

/* One pair of workers in one step. */
typedef struct {
    uint32_t step;
    rb_pair pair;
} rb_job;

/* Workers that can all reach each other. */
typedef struct {
    uint32_t *workers, count;
} rb_island;

typedef struct {
    const rb_result *result;
    const rb_plan *plan;
    uint32_t step, count;
    bool together;      /* a round's flows must overlap */
    bool by_port;       /* only each port's first worker takes part */
    bool each_way;      /* each round runs again, with its streams reversed or its load swapped */
    rb_island *islands; /* all run at once */
    uint32_t island_count;
    rb_pair *pairs; /* in place of those, where all rounds are laid out beforehand */
    uint32_t *ends, pair_count, end_count; /* where each round's pairs end */
    void *own; /* what the pattern keeps between rounds; it is freed with free() */
} rb_rounds;

/* Each worker's island, named by its lowest worker: one for each network, or each rail. */
uint32_t *rb_find_islands(const rb_cluster *cluster, const rb_plan *plan);
void rb_rounds_open(rb_rounds *rounds, const rb_result *result, const rb_plan *plan,
                    const uint32_t *island, uint32_t step);
/* The most jobs that a round can have. */
size_t rb_most_jobs(const rb_result *result, const rb_plan *plan);
/* Returns how many it has written. */
uint32_t rb_rounds_jobs(const rb_rounds *rounds, uint32_t round, rb_job *jobs);
void rb_rounds_close(rb_rounds *rounds);

/* ---- networks.c and revise.c: what follows from the probes ---- */

/* By port. A set is ports that reach each other, and is named by the lowest. */
typedef struct {
    uint32_t *set;
    uint32_t *size;   /* of the set with that name */
    uint32_t *hosts;  /* that it has ports on */
    rb_error failure; /* of the last probe that failed */
} rb_reach;

static inline void rb_reach_free(rb_reach *reach)
{
    free(reach->set);
    free(reach->size);
    free(reach->hosts);
}

static inline bool rb_is_probed(const rb_port *port)
{
    return port->worker != RB_NONE && port->info.active;
}

/* Whether probes could tell anything, of the latest plan. */
bool rb_needs_probes(const rb_seen *seen);
/* Sets each port's network and rail, and notes how they are cabled. False if all is as guessed. */
bool rb_find_networks(rb_result *result, const rb_plan *plan, const rb_reach *reach);
/* After that. True if the workers must be planned, and the ports probed, again. */
bool rb_revise_ports(rb_seen *seen, const rb_cluster *cluster, const rb_reach *reach);

/* own_host.c. In place of those two for a check of one host; true if the workers must be planned
 * again. */
bool rb_sort_own_ports(rb_seen *seen, rb_cluster *cluster, const rb_reach *reach);

/* ---- batches.c: the jobs of a round that have the cores and adapters to run at once ---- */

typedef struct {
    const rb_result *result;
    uint32_t limit, workers_a_core;
    uint32_t *adapter;        /* by worker: the first worker behind the same PCIe link */
    uint32_t *machine;        /* by worker; RB_NONE where it has a core for every worker */
    uint32_t *cores;          /* by machine */
    uint32_t *load;           /* by machine: its workers in the batch */
    uint32_t *adapter_or_gpu; /* the same, for GPU memory */
    bool *busy;               /* by worker, or for bandwidth by adapter */
} rb_batcher;

void rb_batcher_open(rb_batcher *batcher, const rb_result *result, const rb_plan *plan);
/* Moves the next batch to the front of `jobs` and returns its size, which is at least 1. */
uint32_t rb_batcher_next(rb_batcher *batcher, rb_job *jobs, size_t count);
void rb_batcher_close(rb_batcher *batcher);

typedef struct {
    uint64_t jobs, batches;
} rb_workload;

/* What one pass over a step takes on a healthy fabric. Without a batcher, only its jobs. */
rb_workload rb_count_work(const rb_result *result, const rb_plan *plan, const uint32_t *island,
                          uint32_t step, rb_batcher *batcher);

/* ---- costs.c: what --dry-run expects of hardware. docs/performance.md has the reasons. ---- */

typedef struct {
    double hop_s, message_s,
        byte_s;                /* MPI: a message's latency, its time on a CPU, and each byte's */
    double create_s, modify_s; /* to make or destroy a queue, and to change a QP's state */
    double round_trip_s;       /* on the fabric */
    double cell_s;             /* for rank 0 to record, save and judge a measurement */
} rb_costs;
extern const rb_costs rb_hardware_costs;

/* What the ends of a pair spend, whose messages take so many `hops`. */
double rb_connecting_s(const rb_costs *costs, const rb_pair_settings *pair, bool kept,
                       uint32_t hops);
double rb_measuring_s(const rb_costs *costs, const rb_pair_settings *pair, double gbit_s,
                      uint32_t hops);
/* A whole batch of so many pairs like that, with ports like this one. */
double rb_batch_s(const rb_cluster *cluster, const rb_port *port, rb_tree tree,
                  const rb_pair_settings *pair, double pairs);

/* ---- steps.c: the tests and sizes of a run ---- */

enum {
    RB_MAX_TESTS = 32,
    RB_MAX_SIZES = 100
};

typedef struct {
    uint64_t bytes[RB_MAX_SIZES];
    uint32_t count;
} rb_sizes;

typedef struct {
    const rb_kernel *named[RB_MAX_TESTS];
    uint32_t named_count; /* 0: the pattern's own, by default the acceptance run */
    rb_sizes sizes, qps;
    bool all_sizes, soak, no_load;
    uint32_t tree_width;
    bool gpu; /* the tests are of GPU memory; those that nobody has named, of the host's as well */
    uint32_t pattern; /* an rb_pattern */
    rb_test_options options;
} rb_test_choice;

static inline bool rb_is_acceptance(const rb_test_choice *choice)
{
    return !choice->named_count && !rb_patterns[choice->pattern].listed;
}

/* The tests that a run will make, named or not, and their number. */
uint32_t rb_chosen_tests(const rb_test_choice *choice, const rb_kernel **tests);

typedef struct {
    rb_test test;
    rb_workload workload;
    double seconds; /* an estimate of one pass */
    rb_error skipped;
} rb_step_plan;

typedef struct {
    const rb_test_options *options;
    const rb_caps *caps; /* by worker */
    rb_step_plan *steps; /* for the caller to free */
    rb_memory_need need; /* of each worker */
    uint64_t cells;      /* the most that the result will hold */
} rb_steps;

/* Fills in the result's steps, and refuses what cannot run. */
bool rb_plan_steps(const rb_test_choice *choice, const rb_plan *plan, const rb_caps *caps,
                   rb_result *result, rb_steps *steps, rb_error *error);
/* The estimate of one pass. */
double rb_planned_s(const rb_result *result, const rb_steps *steps);
rb_resolution rb_resolve_job(const rb_steps *steps, rb_job job, rb_pair_settings *settings,
                             rb_error *why);

/* ---- ends.c and pairs_file.c ---- */

/*
 * By a rank, HOST, HOST:DEVICE or HOST:DEVICE:PORT. A name stands for the first worker that fits.
 */
bool rb_find_worker(const rb_cluster *cluster, const char *name, uint32_t *worker, rb_error *error);

#define RB_PAIRS_MAX_BYTES ((size_t)16 << 20)

/*
 * Replaces the plan's listed pairs. A line is two ends, each named as above or with *. Pairs keep
 * the order and direction of their first mention. Errors begin "ORIGIN:LINE: " and leave nothing to
 * free.
 */
bool rb_pairs_parse(const char *text, const char *origin, const rb_cluster *cluster, rb_plan *plan,
                    rb_error *error);
