/* The ranks of a job. Rank 0 directs; every rank, that one too, measures what it is told to. */
#ifndef RDMABENCH_TEAM_H
#define RDMABENCH_TEAM_H

#include "rdmabench/bench.h"
#include "rdmabench/campaign.h"

#include <stdio.h>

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
    rb_request request;
    rb_plan plan;
    double stall_s;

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
