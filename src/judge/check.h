/* What a check is made of, and what it builds its findings with. */
#pragma once

#include "cause.h"

#define RB_RETEST_ADVICE \
    "To retest further, launch the same run with --resume and a longer --retest-budget."

/* Bad pairs that were neither blamed nor cleared, with one of them. */
typedef struct {
    uint64_t count;
    uint32_t step, cell;
} rb_open_pairs;

/* A judgement in the making. */
typedef struct {
    const rb_context *context;
    rb_judgement *judgement;
    rb_causes causes;
    uint64_t recovered, pauses;        /* pairs that a retest cleared; doubted tails and stalls */
    uint64_t predicted;                /* low readings that the routes show to be collisions */
    uint64_t slight;                   /* doubted readings that leave no gap */
    uint32_t slight_port;              /* as in rb_doubts */
    rb_open_pairs collided, unsettled; /* those that are most likely collisions, and the others */
    bool collapsed;                    /* an incast has */
    bool graded[RB_CHECKS];            /* the check applied to some pair */
} rb_judging;

/*
 * A check of cells has `read`, and `limit` or `expect`; either of these may put the limit into
 * words, in the matrix's `limit_words`. Any other check has `accuse` or `find`.
 */
typedef struct rb_check_code {
    /* The figure to judge, or NAN. It sees failed cells only if its check needs RB_FAILED_CELL. */
    float (*read)(const rb_matrix *matrix, const rb_cell *cell);
    /* One limit for all of the step's pairs; 0 where the check does not apply. */
    double (*limit)(rb_matrix *matrix);
    /* Sets each edge's `expected` and `limit`, once all are read. */
    void (*expect)(rb_matrix *matrix);
    /* Whether spending the share `off` of the time off the CPU explains a bad reading. */
    bool (*disturbed)(const rb_edge *edge, const rb_cell *cell, double off);
    /* Amends the evidence, which comes with the figures of one cell. */
    void (*quote)(const rb_context *context, const rb_cell *cell, rb_evidence *evidence);
    const double *fixed_limit; /* a threshold, in place of `limit` */

    /* Does what `expect` did for a pair outside the sample, whose cell has only the `members`. */
    rb_expectation *expect_of;
    /* The worst that `read` can give within these bounds, so that good cells are passed in bulk. */
    float (*worst_within)(const rb_cell *least, const rb_cell *most);
    rb_members members; /* that `read` and `expect_of` need; 0: all */

    /* Adds causes, which are then merged with those of the other checks. */
    void (*accuse)(rb_judging *work, const rb_check *check);
    /* Adds findings or evidence, once the causes have become findings. */
    void (*find)(rb_judging *work, const rb_check *check);
} rb_check_code;

#define CHECK(id, name, ...) extern const rb_check_code rb_##name##_check;
#include "rdmabench/checks.def"
#undef CHECK

/* checks.c. Runs the checks that read no cell and come first. */
rb_causes rb_causes_before_cells(const rb_context *context);

/* outages.c. Makes one finding of those of a whole rail or switch that is down or silent, or has
 * flapped. */
void rb_join_outages(rb_judging *work);

/* neighbours.c. All by port. The `unknown` ports, which may be NULL, count for neither side. */
/* A switch in Slurm's file may stand for a leaf of each rail, or for several that latencies show.
 */
void rb_mark_unlisted_leaves(const rb_context *context, const bool *out, const bool *unknown,
                             bool *shared);
/* For the caller to free: it is `out`, and so is all of its switch, on several hosts. */
bool *rb_whole_switches(const rb_context *context, const bool *out, const bool *unknown);
void rb_mark_whole_rails(const rb_cluster *cluster, const bool *out, const bool *unknown,
                         bool *shared);
/* Where no switches are known: ports of one rail, on hosts that follow each other in the launch. */
void rb_mark_rows(const rb_context *context, const bool *out, bool *shared);

/* join.c. Makes one finding of those of one kind that together are of whole rails. */
void rb_join_rails(rb_judging *work, const char *kind);
/* The same, and also for rows and for most of a rail. */
void rb_join_neighbours(rb_judging *work, const char *kind);

/* own_host.c */
bool rb_loops_back(const rb_result *result);
/* Makes every failure the host's own, and says what such a check cannot show. */
void rb_conclude_own_host(rb_judging *work);

static inline bool rb_is_of_load(const rb_finding *finding)
{
    rb_check_id id = finding->check->id;
    return id == RB_CHECK_HOST_LOAD || id == RB_CHECK_SHARED_LOAD || id == RB_CHECK_INCAST ||
           id == RB_CHECK_INCAST_LOSS;
}

/* checks/gpu.c */
void rb_report_untested_gpus(const rb_judging *work);

/* checks/shortfalls.c. Whether its link or its slot is narrower than it is made for. */
bool rb_is_degraded(const rb_context *context, const rb_port *port);

/* judge.c. As rb_judge(), with `last` called before the verdict is drawn. */
bool rb_judge_then(const rb_result *result, void (*last)(rb_judging *, void *), void *context,
                   rb_judgement *judgement, rb_error *error);

/* extent.c */
rb_coverage rb_find_coverage(const rb_context *context);

/* levels.c. Of the pairs that the run `old`, which may be NULL, is likely to have too. */
rb_step_levels rb_find_step_levels(rb_matrix *matrix, const rb_step_levels *old);
/* other_pairs.c. By port, for the caller to free: what its present partners should give. */
rb_levels *rb_find_due_levels(const rb_matrix *matrix, const rb_step_levels *old);

/*
 * checks/contract.c. Whether the contract says what findings of that kind would guess from others.
 */
bool rb_contract_decides(const rb_context *context, const rb_port *port, const char *kind);

/* finding.c */
/* Adds nothing if the list has that sentence already. */
void rb_add_sentence(rb_strings *list, const char *format, ...) RB_PRINTF(2, 3);
/* Adds "LEAD a, b and 5 more.", unless there is no port. */
void rb_add_port_list(rb_strings *list, const rb_cluster *cluster, const char *lead,
                      const uint32_t *ports, size_t count);
/* The same as a gap, for the ports that `which` marks. */
void rb_add_gap(rb_judging *judging, const char *lead, const bool *which);
rb_evidence rb_evidence_of(const rb_check *check);
/* Blames the ports at that place. The finding is valid until the next one is added. */
rb_finding *rb_add_finding(rb_judging *work, rb_suspect at, bool fails, rb_evidence evidence);
/* Copies the evidence's texts. */
void rb_add_evidence(rb_finding *finding, rb_evidence evidence);
void rb_add_switch(rb_finding *finding, const char *name);
void rb_finding_free(rb_finding *finding);
/* Equal for findings of any run about the same switches and cables. */
uint64_t rb_link_identity(const rb_finding *finding);
bool rb_blames(const rb_finding *finding, uint32_t port);
/* The failure that blames this port or its host, or NULL. */
rb_finding *rb_failure_of(const rb_judgement *judgement, uint32_t port);

/* One finding for all these ports, which drains nobody. */
void rb_add_shared_finding(rb_judging *work, bool fails, rb_evidence evidence,
                           const uint32_t *ports, size_t count);
/*
 * A finding for each port, or one for many warnings. Where a port has failed already, a new failure
 * joins that finding as its likely reason.
 */
void rb_report_ports(rb_judging *work, bool fails, rb_evidence evidence, const uint32_t *ports,
                     size_t count);

/* explain.c. Turns the causes into findings. */
void rb_explain_causes(rb_judging *work);

/* suspect_cables.c */
void rb_add_cables(const rb_context *context, const rb_cause *cause, rb_finding *finding);

/* bad_paths.c */
/* Whether one bad path among many could cause this. `partly`: some of its pairs are good. */
bool rb_may_be_a_path(rb_place place, const rb_check *check, bool partly);
/* Adds the findings of bad paths, and drops the causes that they explain. */
void rb_judge_labels(rb_judging *work);

/* checks/cabling.c */
void rb_report_routes(const rb_judging *work);

/* doubts.c */
typedef struct {
    uint32_t recovered, predicted, pauses, slight, slight_port;
    rb_open_pairs open; /* of the check that left most */
    bool collided;      /* those are most likely collisions */
} rb_step_doubts;
void rb_weigh_doubts(const rb_matrix *matrix, const rb_doubts *doubts, rb_step_doubts *sum);
void rb_add_doubts(rb_judging *work, const rb_step_doubts *sum);
void rb_report_doubts(const rb_judging *work);

/* coverage.c: what was not measured, and which limits could not be checked. */
void rb_report_coverage(const rb_judging *work);
void rb_report_notes(const rb_judging *work);
void rb_report_missing_rate(const rb_judging *work);
/* in_host.c */
void rb_report_pairs_in_hosts(const rb_judging *work);
/* owed_load.c */
void rb_report_owed_load(const rb_judging *work);
/* lacking.c */
void rb_report_lacking_cells(const rb_judging *work);

/* How far a port's level and its extremes are behind its baseline; NAN if unknown. */
typedef struct {
    float level, best, slowest;
    float gbit_s;    /* its best rate now, in the worse direction; 0 unless rates are compared */
    bool downgraded; /* its link or slot cannot carry what it once did */
} rb_lag;

/*
 * behind.c. Blames the `ports`, which are behind, unless their neighbours or another cause explain
 * that. `lags` go by port.
 */
void rb_accuse_behind(rb_judging *work, const rb_check *check, const rb_matrix *matrix,
                      const rb_causes *ports, const rb_lag *lags);

/* checks/baseline.c. Adds the causes of one step's regressions. */
void rb_accuse_regressions(rb_judging *work, const rb_check *check, uint32_t step);

/* judge.c. The baseline's check alone, with a finding for each step and place. */
bool rb_judge_against(const rb_result *result, const rb_result *baseline, rb_judgement *judgement,
                      rb_error *error);
