/* The limits that a contract or a command line sets. */
#ifndef RDMABENCH_LIMITS_H
#define RDMABENCH_LIMITS_H

#include "rdmabench/base.h"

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

#endif
