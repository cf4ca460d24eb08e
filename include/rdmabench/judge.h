/* From measurements to a verdict: pure functions of a result. */
#ifndef RDMABENCH_JUDGE_H
#define RDMABENCH_JUDGE_H

#include "rdmabench/result.h"

#define RB_LIMITS_MAX_BYTES ((size_t)1 << 20)

/* Zero: not set. */
typedef struct {
    double min_bw_gbit_s, min_bw_pct; /* one or the other; the percentage is of the expected rate */
    double max_lat_us, max_p99_us;
    double bw_margin_pct, lat_margin_pct; /* how far a pair may fall behind its like */
    double max_loss_pct;                  /* UC and UD */
} rb_limit_set;

static inline bool rb_has_min_bw(const rb_limit_set *set)
{
    return set->min_bw_gbit_s > 0 || set->min_bw_pct > 0;
}

/* The limits under one `[TEST]` or `[TEST SIZE]` heading, or before any. */
typedef struct {
    char test[24]; /* "": every test */
    uint64_t size; /* 0: every size */
    rb_limit_set set;
} rb_limit_rule;

typedef struct {
    rb_limit_rule *rules;
    size_t count;
} rb_limits;

/*
 * Lines of `KEY = VALUE`: min_bw, max_lat, max_p99, bw_margin, lat_margin, max_loss. Errors begin
 * "ORIGIN:LINE: ".
 */
bool rb_limits_parse(const char *text, const char *origin, rb_limits *limits, rb_error *error);
void rb_limits_free(rb_limits *limits);

/* Sets one key for every test, over whatever a file said: what a command-line option does. */
bool rb_limits_override(rb_limits *limits, const char *key, const char *value, rb_error *error);
/* Text that parses back to the same limits, or "" if there are none; the caller frees it. */
char *rb_limits_text(const rb_limits *limits);

/* For each key, the most specific rule wins. */
rb_limit_set rb_limits_for(const rb_limits *limits, const char *test, uint64_t size);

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

/*
 * Measures pairs of one step at once and appends their cells to the result, in retest rounds. No
 * port is in two of the pairs. False means stop: time is up, or the run was interrupted.
 */
typedef bool rb_measure_fn(void *context, uint32_t step, const rb_pair *pairs, uint32_t count);

/* Measures suspects again until each is confirmed or cleared. `measure` grows the result. */
void rb_retest(const rb_result *result, rb_measure_fn *measure, void *context);

#endif
