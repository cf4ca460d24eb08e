/* From measurements to a verdict: pure functions of a result. */
#ifndef RDMABENCH_ANALYSIS_H
#define RDMABENCH_ANALYSIS_H

#include "rdmabench/result.h"

/* The values are the exit statuses. */
typedef enum {
    RB_PASS = 0,
    RB_FAIL = 1,
    RB_INCOMPLETE = 3
} rb_verdict;

typedef enum {
    RB_SCOPE_PORT,
    RB_SCOPE_HOST,
    RB_SCOPE_PAIR,
    RB_SCOPE_SWITCH,
    RB_SCOPE_LINK,
    RB_SCOPE_FABRIC,
} rb_scope;

/* Of the data, seen from what is blamed; for a pair or a link, from the first one named. */
typedef enum {
    RB_NO_DIRECTION,
    RB_INBOUND,
    RB_OUTBOUND,
    RB_BOTH_WAYS
} rb_direction;

typedef struct {
    bool fails; /* else a warning */
    rb_scope scope;
    const char *kind; /* a constant such as "low_bandwidth"; docs/faults.md lists them */
    rb_direction direction;
    uint32_t *endpoints; /* those blamed */
    uint32_t endpoint_count;
    char **switches;
    uint32_t switch_count;
    char *message;      /* one line that names the culprit and gives the evidence */
    const char *advice; /* a constant: what to check next */
} rb_finding;

typedef struct {
    rb_verdict verdict;
    char *summary;        /* the verdict line, after its first word */
    rb_finding *findings; /* failures first */
    size_t finding_count;
    char **gaps; /* why the run is incomplete, a sentence each */
    size_t gap_count;
    char **limits; /* the limits applied, a sentence each */
    size_t limit_count;
    char **remarks; /* worth knowing and no fault: contention, rails apart, absent counters */
    size_t remark_count;

    /* By endpoint: */
    uint32_t *group;       /* its switch, from the topology or inferred; RB_NONE if unknown */
    uint32_t *switch_port; /* 0: unknown */
    char **group_names;
    uint32_t group_count;
} rb_judgement;

/* Fails only where one of the result's inputs is malformed. */
bool rb_judge(const rb_result *result, rb_judgement *judgement, rb_error *error);
void rb_judgement_free(rb_judgement *judgement);

/* What a later run needs of this one to be judged against it, as text for the caller to free. */
char *rb_baseline_text(const rb_result *result);

/* The payload rate that a healthy port should reach, or NAN where there is none to expect. */
double rb_expected_gbit_s(const rb_port_info *port, uint32_t mtu);

/*
 * Measures pairs of one step at once and appends their cells to the result, in retest rounds. No
 * port is in two of the pairs. False means stop: time is up, or the run was interrupted.
 */
typedef bool rb_measure_fn(void *context, uint32_t step, const rb_pair *pairs, uint32_t count);

/* Measures suspects again until each is confirmed or cleared. `measure` grows the result. */
void rb_retest(const rb_result *result, rb_measure_fn *measure, void *context);

#endif
