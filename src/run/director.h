/* Rank 0's view of the job. */
#ifndef RUN_DIRECTOR_H
#define RUN_DIRECTOR_H

#include "worker.h"

typedef struct {
    bool awaited, at_gate;
    double heard_at;
    rb_caps caps;
    rb_seat seat;
} rb_member;

typedef struct {
    rb_test circumstances;
    rb_workload workload;
    double seconds; /* an estimate of one pass */
    rb_error skipped;
} rb_step_plan;

typedef struct {
    double started_s, shown_s;
    double first_share; /* a resumed run does not start at 0 */
    bool on_terminal, open;
} rb_progress_line;

struct rb_team {
    rb_worker worker; /* rank 0's own */
    const rb_wishes *wishes;
    uint32_t size;
    rb_member *members;
    rb_hello **hellos;
    rb_step_plan *steps;
    uint64_t cells;
    rb_memory_need need;
    uint64_t token;

    rb_result *result;
    bool running;
    bool gated;  /* the ranks that have orders will wait for RB_GO */
    bool broken; /* some ranks cannot be dismissed in good order */
    rb_error stop;
};

/* director.c */
void rb_team_order(rb_team *team, uint32_t rank, rb_order order, const void *body, size_t bytes);
typedef void rb_answer_fn(void *context, uint32_t rank, const rb_message *body);
/*
 * Carries out rank 0's own order, and waits for every answer. False, with the reason in `stop`, if
 * a rank had a problem or was lost, or the run was interrupted.
 */
bool rb_team_gather(rb_team *team, rb_answer_fn *take, void *context);
/* Adds to `stop` a problem that may be many ranks'. `others` counts the rest of them. */
void rb_team_blame(rb_team *team, const char *who, uint32_t others, const char *problem);

/* steps.c */
rb_resolution rb_team_resolve(const rb_team *team, const rb_result *result, rb_job job,
                              rb_pair_settings *work, rb_error *why);

/* progress.c */
void rb_progress_show(rb_progress_line *line, const rb_team *team, const rb_progress *progress);
void rb_progress_end(rb_progress_line *line);

#endif
