/* From measurements to a verdict: pure functions of a result. */
#pragma once

#include "rdmabench/result.h"

/* ---- The thresholds, each as a constant ---- */

#define TOPIC(title)
#define FIGURE(name, value, unit, reason) static const double RB_##name = (value);
#define COUNT(name, value, unit, reason) \
    enum {                               \
        RB_##name = (value)              \
    };
#include "rdmabench/thresholds.def"
#undef TOPIC
#undef FIGURE
#undef COUNT

/* ---- limits.c: the limits that a contract or a command line sets ---- */

#define RB_LIMITS_MAX_BYTES ((size_t)1 << 20)

/* Zero: not set. */
typedef struct {
    double min_bw_gbit_s, min_bw_pct; /* one or the other; the percentage is of the expected rate */
    double min_gpu_bw_gbit_s, min_gpu_bw_pct; /* in their place on GPU memory */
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

/* What a contract can say of each host's hardware. */
typedef enum {
    RB_TERM_PORTS,
    RB_TERM_LINK_RATE,
    RB_TERM_LINK_WIDTH,
    RB_TERM_MTU,
    RB_TERM_PCIE_GEN,
    RB_TERM_PCIE_WIDTH,
    RB_TERM_FIRMWARE,
    RB_TERMS
} rb_term;
extern const char *const rb_term_names[];
/* Whether a contract can name this firmware. */
bool rb_is_version(const char *text);
/* What a port has of a term that is a figure of ports; 0 if unknown. */
double rb_term_figure(const rb_cluster *cluster, const rb_port *port, rb_term term);

/* The terms under one `[hosts LIST]` heading, or before any. */
typedef struct {
    char *hosts;          /* NULL: all */
    char *text[RB_TERMS]; /* as written; NULL: not set */
    double least[RB_TERMS];
    bool rate_of_a_lane; /* the link's rate was given as a speed, such as NDR */
} rb_section;

typedef struct {
    char *hosts;         /* the list of those that must be there, or NULL */
    uint32_t host_count; /* or else their number, or 0 */
    rb_section all, *sections;
    uint32_t section_count;
    rb_lookup section_of; /* by host name */
    size_t listed;        /* names in it */
} rb_contract;

/*
 * The ports that a host must have, or 0: by its own section, or else by `given`, which is
 * --expect-ports, or else by the contract's top. Quotes the contract where that decides.
 */
uint32_t rb_ports_due(const rb_contract *contract, const rb_host *host, uint32_t given,
                      rb_label *quote);

typedef struct {
    rb_limit_rule *rules;
    size_t count;
    rb_contract contract;
} rb_limits;

/* Lines of `KEY = VALUE`, as docs/input-files.md has them. Errors begin "ORIGIN:LINE: ". */
bool rb_limits_parse(const char *text, const char *origin, rb_limits *limits, rb_error *error);
void rb_limits_free(rb_limits *limits);

/* Sets one key for every test, over whatever a file said: what a command-line option does. */
bool rb_limits_override(rb_limits *limits, const char *key, const char *value, rb_error *error);
/* Text that parses back to the same limits, or "" if there are none; the caller frees it. */
char *rb_limits_text(const rb_limits *limits);

/* For each key, the most specific rule wins. */
rb_limit_set rb_limits_for(const rb_limits *limits, const char *test, uint64_t size);
/* The same, with the minimum for the step's kind of memory as min_bw. */
rb_limit_set rb_limits_of_step(const rb_limits *limits, const rb_step *step);

/* ---- judge.c ---- */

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

/*
 * The way that data moves, seen from what is blamed; for a pair or a link, from the first one
 * named. The values are bits, so directions can be joined with |.
 */
typedef enum {
    RB_NO_DIRECTION,
    RB_INBOUND,
    RB_OUTBOUND,
    RB_BOTH_WAYS
} rb_direction;

/* What a finding blames, from the narrowest to the widest, and what `a` and `b` are then. */
typedef enum {
    RB_AT_PAIR,   /* two ports */
    RB_AT_PORT,   /* the port */
    RB_AT_HOST,   /* the host, all of whose ports are bad */
    RB_AT_CABLE,  /* a link of the topology; or RB_NONE, for one between routers */
    RB_AT_BLOCK,  /* two groups, the paths between which are bad */
    RB_AT_CABLES, /* a switch of the topology, for its links to others */
    RB_AT_CUT,    /* a cut's links: `a` is the cut; in a finding, its first group, of `b` */
    RB_AT_SWITCH, /* its group */
    RB_AT_CORE,   /* the paths between all groups */
    RB_AT_FABRIC,
    /* Fault location never suspects these: */
    RB_AT_PORTS,    /* many with the same warning */
    RB_AT_HARDWARE, /* the host, for what it is built of */
    RB_AT_RUN,      /* nothing in particular */
} rb_place;

typedef struct {
    rb_place place;
    uint32_t a, b;
    rb_direction direction;
} rb_suspect;

typedef enum {
#define CHECK(id, ...) RB_CHECK_##id,
#include "rdmabench/checks.def"
#undef CHECK
    RB_CHECKS
} rb_check_id;

/* The steps whose cells a check reads. */
typedef enum {
    RB_NO_CELLS,
    RB_FAILED_CELL,
    RB_LATENCY_TEST,
    RB_BANDWIDTH_TEST,
    RB_STEADY_STREAM, /* it fills the port, and no worker shares a core */
    RB_SOAKED_LATENCY,
    RB_SOAKED_BANDWIDTH,
    RB_UNRELIABLE_TEST,
    RB_CONTENDING_FLOWS,
} rb_need;

/* Where the expected value comes from. */
typedef enum {
    RB_NO_SOURCE,
    RB_LIKE_PAIRS,
    RB_LIKE_PORTS,
    RB_OTHER_FLOWS, /* that contend with it */
    RB_LIMIT,
    RB_PORT_RATE,
    RB_OWN_MEAN,
    RB_OWN_BEST,
    RB_BASELINE,
} rb_source;
extern const char *const rb_source_names[];

/* A row of checks.def. */
typedef struct {
    rb_check_id id;
    const char *name, *kind;
    const struct rb_check_code *code;
    enum {
        RB_FAILS,
        RB_WARNS,
        RB_FAILS_IN_SOAK
    } severity;
    unsigned priority; /* of several checks that blame one thing, the lowest names the finding */
    rb_need needs;
    rb_source source;
    /* A known fault explains later bad readings of its quantity. For a rate, lower is worse. */
    enum {
        RB_OF_CONTACT,
        RB_OF_DATA,
        RB_OF_TIME,
        RB_OF_RATE
    } quantity;
    bool before_cells; /* it runs first, and in retesting too */
    bool directed;     /* it tells the two directions of a pair apart */
    bool sticky;       /* the worst reading stands, so nothing is retested */
    bool own_fault;    /* no fault of a port's switch explains it */
    bool pause;        /* a busy host can cause it, so an unconfirmed reading is only a remark */
    bool explains;     /* as further evidence it is the likely cause, so its remedy comes first */
    const char *unit;  /* of its figures */
    const char *says;  /* its evidence in words; src/report/sentences.c has the notation */
    const char *remedy;
} rb_check;
extern const rb_check rb_checks[RB_CHECKS];

/* What one check saw. Absent parts are NAN, RB_NONE, NULL or 0; start from rb_evidence_of(). */
typedef struct {
    const rb_check *check;
    rb_direction direction;
    rb_source source;
    const char *figure, *unit; /* `figure` says what was read, where the check has a choice */
    double measured, expected, limit;
    double bit_error_rate;
    const char *found, *usual; /* where the values are text, such as a firmware version */
    uint32_t step, cell;       /* the cell is the one quoted */
    uint32_t port;             /* whose counter or event it is */
    uint32_t count;     /* the pairs, ports or hosts that show it, or that have the usual value */
    uint32_t total;     /* out of how many */
    uint32_t confirmed; /* pairs that were bad again when measured alone */
    uint32_t healthy;   /* pairs that do not cross the cable, and are good */
    uint64_t time_ms;
} rb_evidence;

/* A switch's port, or a router's address. Zero: unknown. */
typedef struct {
    char *name;
    uint64_t guid;
    uint32_t lid, port;
} rb_cable_end;

/* As a note names it. */
static inline rb_label rb_cable_end_key(const rb_cable_end *end)
{
    return rb_label_of("0x%016" PRIx64 " port %u", end->guid, end->port);
}

typedef struct {
    rb_cable_end ends[2]; /* the one nearer to the hosts first */
} rb_cable;

typedef struct {
    const rb_check *check; /* which gives its kind and its remedy */
    bool fails;            /* else a warning */
    rb_scope scope;
    rb_suspect at;
    uint32_t *ports, port_count; /* those to fix */
    char **switches;
    uint32_t switch_count;
    rb_cable *cables; /* the one at fault, or all that the evidence cannot tell apart */
    uint32_t cable_count;
    rb_evidence *evidence; /* the main piece first */
    uint32_t evidence_count;
} rb_finding;

/* Out of the ports under test, and the pairs of them that can reach each other. */
typedef struct {
    uint32_t ports_measured, ports;
    uint64_t pairs_measured, pairs;
    uint32_t fewest_partners; /* of any port that was measured; these three are for `cover` only */
    uint32_t cables_loaded, cables; /* between switches, both ways, going by the routes */
} rb_coverage;

typedef struct rb_history rb_history;

typedef struct {
    rb_verdict verdict;
    char *summary;        /* the verdict line, after its first word */
    rb_finding *findings; /* failures first */
    size_t finding_count;
    rb_strings gaps;        /* why the run is incomplete */
    rb_strings limits;      /* those that were applied */
    rb_strings blind_spots; /* the parts of those that say what noise has hidden */
    rb_strings remarks; /* worth knowing and no fault: contention, rails apart, absent counters */

    rb_coverage coverage;
    float *borne_gbit_s; /* by port, or NULL: what its host carried on all ports at once, if it kept
                            its rate; else 0 */
    uint32_t incast_borne;     /* the most senders of an incast, if none collapsed */
    const rb_history *history; /* where it is of several runs; else NULL */

    /* A group is the ports of one switch. By port: */
    uint32_t *group;       /* RB_NONE if unknown */
    uint32_t *switch_port; /* 0: unknown */
    char **group_names;
    uint32_t group_count;
    bool inferred; /* the groups come from latencies, and not from a topology */
} rb_judgement;

/* Fails only where one of the result's inputs is malformed. */
bool rb_judge(const rb_result *result, rb_judgement *judgement, rb_error *error);
void rb_judgement_free(rb_judgement *judgement);

/* What a later run needs of this one to be judged against it, as text for the caller to free. */
char *rb_baseline_text(const rb_result *result);

/* ---- roll.c: the ports of several runs ---- */

/* Start from {0}. The caller frees `ports`. */
typedef struct {
    rb_endpoint *ports;
    uint32_t count;
} rb_roll;

/* Returns each port's index in the roll, for the caller to free. Given `error`, it refuses another
 * cluster with NULL. */
uint32_t *rb_roll_add(rb_roll *roll, const rb_cluster *cluster, rb_error *error);
/* Gives each port a worker and a rank of the same index. */
void rb_roll_to_cluster(const rb_roll *roll, rb_cluster *cluster);
bool rb_check_same_cluster(const rb_cluster *before, const rb_cluster *after, rb_error *error);
/*
 * By port of `before`: the port of `after` that is in its place, or RB_NONE. The caller frees it.
 */
uint32_t *rb_find_places(const rb_cluster *before, const rb_cluster *after);
/* Likewise: whether it was measured, and its adapter has since been replaced or moved. */
bool *rb_find_refitted(const rb_cluster *before, const rb_cluster *after);

/* equals.c. By port of `after`, to be freed: a suspect whose partners as fast are all absent. */
bool *rb_find_lost_equals(const rb_result *before, const rb_result *after,
                          const rb_port_past *past);

/* ---- owed.c: what a recheck must measure ---- */

/* What one check expected of a flow between two ports, which failed it. */
typedef struct {
    uint32_t step;
    rb_check_id check;
    rb_pair ports;
    float expected, limit, wide; /* beyond `wide`, a reading is not slight */
} rb_held_pair;

/* A counter that has failed a port. */
typedef struct {
    uint32_t port;
    char name[sizeof((rb_note){0}).name];
} rb_held_counter;

/* A link, slot, bond or address that failed against those of `count` of `total` ports. */
typedef struct {
    uint32_t port;
    rb_check_id check;
    float amount; /* see rb_part_amount() */
    uint32_t count, total;
    char usual[96];
} rb_held_part;

typedef struct {
    rb_held_pair *pairs;
    rb_held_part *parts;
    rb_held_counter *counters;
    size_t pair_count, part_count, counter_count;
    uint32_t *group; /* by port, if inferred switches or their links were blamed; or NULL */
    bool rows;       /* the fabric was blamed, so slow hosts in a row are one finding */
} rb_held;

/* One direction of a cable that failed, by the switch port that it leaves. */
typedef struct {
    rb_label name;
    uint64_t guid;
    uint32_t port;
    uint32_t step; /* in which it failed */
    rb_label cable;
} rb_failed_leg;

typedef struct {
    rb_failed_leg *items;
    size_t count;
} rb_failed_legs;

typedef struct {
    rb_held held;
    rb_failed_legs legs;
    bool regressed;     /* something fell behind the baseline */
    bool *failed_steps; /* by step: a failure rests on its readings; never a load phase */
    rb_port_past *ports;
    rb_pair *pairs; /* of ports, whose readings were bad or missing for no fault of one port */
    uint32_t pair_count;
    rb_pair *controls; /* of ports: further pairs that tell much, but need not be in the job */
    uint32_t control_count;
    uint32_t surveyed_count; /* the first of them had bad flow labels */
    rb_role load;            /* the last load phase that is owed, or RB_PLAIN */
    uint32_t incast_senders; /* of one that collapsed; or 0 */
} rb_owed;

/* Whether the result has the same test, at the same size, as that step of another. */
bool rb_has_step_like(const rb_result *result, const rb_result *other, const rb_step *step);

bool rb_find_owed(const rb_result *result, rb_owed *owed, rb_error *error);
void rb_owed_free(rb_owed *owed);
/* owed_gpus.c. Whether a port's readings with the `later` GPU can clear the `failed` one. */
bool rb_stands_for_gpu(const rb_gpu_info *later, const rb_gpu_info *failed);
/* held.c. Of the ports that `after` has too, as text for the caller to free. */
char *rb_held_text(const rb_held *held, const rb_result *before, const rb_cluster *after);

/* ---- owed_cables.c: a cable that failed is cleared only by pairs that cross it ---- */

/* Appends pairs of workers that cross the legs. Returns a leg that none crosses, or NULL. */
const rb_failed_leg *rb_cross_failed_legs(const rb_failed_legs *legs, const rb_result *result,
                                          rb_pair **pairs, uint32_t *count);

/* ---- sign_off.c: one verdict from several runs ---- */

/* A finding that one or more runs in a row have had. */
typedef struct {
    const rb_finding *first, *last;
    uint32_t first_run, last_run;
    uint32_t repair_run; /* the one that showed it gone; RB_NONE while it is open */
} rb_fault;

struct rb_history {
    const rb_result *results; /* by date */
    rb_judgement *judgements; /* of each by itself */
    size_t count;
    rb_fault *faults;
    size_t fault_count;
    rb_result merged; /* the latest measurement of each thing */
    rb_judgement judgement;
};

/* Whether it could not have shown wrong data that the other could. */
bool rb_checks_less_data(const rb_result *result, const rb_result *than);
/* Whether the figures of two results can stand in for each other. */
bool rb_check_same_method(const rb_result *a, const rb_result *b, rb_error *error);
/* The history borrows the results, and must not move. It refuses other clusters and methods. */
bool rb_sign_off(const rb_result *results, size_t count, rb_history *history, rb_error *error);
void rb_history_free(rb_history *history);

/* ---- compare.c ---- */

typedef enum {
    RB_STILL,  /* in both runs */
    RB_NEW,    /* only in the new run, or worse there */
    RB_GONE,   /* only in the old one */
    RB_UNSEEN, /* likewise, but the new run did not measure it again */
} rb_fate;

/* One of two runs that are compared. */
typedef struct {
    const rb_result *result;
    rb_judgement judgement;
    rb_judgement behind; /* a finding for each step and place in which the other run did better */
    rb_fate *fates;      /* by finding of `judgement` */
    uint32_t *lone_ports, lone_count; /* driven in this run only */
} rb_side;

/* How much of one of the old run's steps the new run repeated. */
typedef struct {
    enum {
        RB_NOT_COMPARED,
        RB_LACKING,
        RB_OTHER_PATTERN,
        RB_OTHER_METHOD,
        RB_COMPARED
    } state;
    uint32_t new_step;
    size_t shared, missing, broken; /* pairs of ports; the broken ones worked, and now fail */
} rb_step_match;

typedef struct {
    rb_side before, after;
    rb_step_match *steps;
    size_t regressions, improvements, shared;
    bool of_repairs; /* the new run has chosen pairs, and is held only to the old one's faults */
    bool doubtful;   /* something was left out, so a regression cannot be ruled out */
    rb_verdict verdict;
} rb_comparison;

/* Judges both runs, and each with the other as its baseline. Fails as rb_judge() does. */
bool rb_compare(const rb_result *before, const rb_result *after, rb_comparison *comparison,
                rb_error *error);
void rb_comparison_free(rb_comparison *comparison);

/* ---- trend.c: each port over time. Ports go by their index in the roll. ---- */

typedef struct {
    char *file;
    char sha256[65];
    uint64_t started_ms;
    rb_verdict verdict;
    char *summary;
    uint32_t port_count; /* that the roll had by then */
    bool *fails;         /* by port */
    bool chosen; /* it measured chosen pairs, so a healthy port may have met only a faulty one */
} rb_trend_run;

/* One figure of every port. */
typedef struct {
    rb_step step; /* without cells */
    rb_label key;
    rb_direction direction;
    uint64_t methods;
    double margin, floor_us;
    float **runs; /* see rb_trend_level() */
    uint32_t run_count;
    uint64_t pairs;   /* a checksum of the first run's */
    bool other_pairs; /* some run's differ */
    float *last_best; /* by port, in the series' last run; NAN if it met only slower ports */
    bool *declined;   /* by port, once the trend is concluded */
} rb_series;

typedef struct {
    uint32_t series, port; /* RB_NONE: most ports */
    float usual, now;      /* NAN: it has no figure, and fails */
} rb_decline;

/* Start from {0}. */
typedef struct {
    rb_roll roll;
    rb_trend_run *runs;
    rb_series *series;
    uint32_t run_count, series_count;

    rb_decline *declines;
    uint32_t *lacking; /* ports with a figure that the last run lacks */
    uint32_t decline_count, lacking_count;
    size_t compared;
    rb_side last;       /* its result is the caller's; its failures are new or still there */
    rb_lookup failures; /* what the last run failed */
    rb_verdict verdict;
} rb_trend;

/* Keeps nothing of the result. With `alike`, it refuses another cluster or method. */
bool rb_trend_add(rb_trend *trend, const rb_result *result, bool alike, rb_error *error);
/* Holds the last run against the others. */
void rb_trend_conclude(rb_trend *trend);
float rb_trend_level(const rb_trend *trend, const rb_series *series, uint32_t run,
                     uint32_t port); /* or NAN */
void rb_trend_free(rb_trend *trend);

/* ---- retest.c ---- */

/*
 * Measures pairs of one step at once and appends their cells to the result, in retest rounds. No
 * port is in two of the pairs. False means stop: time is up, or the run was interrupted.
 */
typedef bool rb_measure_fn(void *context, uint32_t step, const rb_pair *pairs, uint32_t count);

/* Measures suspects again until each is confirmed or cleared. `load` is for the load phases: its
 * pairs must all run at once, and may share a target. */
void rb_retest(const rb_result *result, rb_measure_fn *measure, rb_measure_fn *load, void *context);

/* ---- survey.c: RoCE pairs on many flow labels ---- */

typedef enum {
    RB_ONE_LEAF,
    RB_OTHER_LEAF,
    RB_BEHIND_SILENT_ROUTERS,
    RB_UNTRACEABLE
} rb_distance;

/* Each adds its readings to the result. False means stop. */
typedef struct {
    void *self;
    rb_distance (*distance)(void *self, rb_pair pair);
    /* Pairs that share no port, each on the label of that index. */
    bool (*measure)(void *self, uint32_t step, const rb_pair *pairs, const uint32_t *labels,
                    uint32_t count);
    bool (*send_trains)(void *self, const rb_path_reading *path, uint32_t ttl);
} rb_survey_calls;

/* bad_paths.c. Whether the last survey ran out of time. */
bool rb_owes_labels(const rb_result *result);
/*
 * Tries the paths of every leaf, of the `owed` pairs, and of suspect ones. False if it was stopped.
 */
bool rb_survey(const rb_result *result, const rb_pair *owed, uint32_t owed_count, bool rails_within,
               const rb_survey_calls *calls);
