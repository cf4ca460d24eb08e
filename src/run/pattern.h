/* The rounds that a pattern asks for. */
#ifndef RUN_PATTERN_H
#define RUN_PATTERN_H

#include "rdmabench/run.h"

typedef struct {
    uint32_t *ranks;
    uint32_t count;
} rb_players;

typedef struct {
    const rb_result *result;
    const rb_plan *plan;
    uint32_t step;
    uint32_t rounds;
    bool together; /* a round's flows must overlap */

    bool each_way;      /* every matching is played twice, the second time reversed or swapped */
    rb_players *groups; /* who can reach whom; all groups play at once */
    uint32_t group_count;
    uint32_t *side; /* by rank: its switch or host, which a bisection cuts between */
    rb_pair *listed;
    uint32_t *listed_round, listed_count;
} rb_rounds;

/* `group` gives each rank's group, a rank of it. */
void rb_rounds_open(rb_rounds *rounds, const rb_result *result, const rb_plan *plan,
                    const uint32_t *group, uint32_t step);
/* Writes at most a job a rank, and returns their number. */
uint32_t rb_rounds_jobs(const rb_rounds *rounds, uint32_t round, rb_job *jobs);
void rb_rounds_close(rb_rounds *rounds);

#endif
