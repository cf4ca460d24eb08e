/* Everything that a run found, and its file. The verdict and every output come from this alone. */
#pragma once

#include "rdmabench/fabric.h"

typedef enum {
#define PATTERN(id, ...) RB_##id,
#include "rdmabench/patterns.def"
#undef PATTERN
} rb_pattern;

/* All that the options, the judge and the outputs need to know of a pattern. */
typedef struct {
    bool complete;   /* every pair meets */
    bool listed;     /* the user names the pairs */
    bool chosen;     /* its pairs are listed or picked, so no port is owed a part */
    bool seeded;     /* it takes --rounds and --seed */
    bool rooted;     /* it takes --root */
    bool contends;   /* it runs bandwidth tests only, whose flows overlap on purpose */
    bool both_ways;  /* each pair streams both ways at once */
    bool one_target; /* a round's flows share their destination */
    bool under_load; /* it runs latency tests only, each also while other pairs stream */
    bool fans;       /* each port streams with several peers at once; it takes --peers */
    bool covers;     /* it has few rounds, whatever the fabric's size */
    bool own_host;   /* one process checks its host, to which every fault then belongs */
} rb_pattern_traits;
extern const rb_pattern_traits rb_patterns[];
extern const char *const rb_pattern_names[];

typedef enum {
    RB_SWEEP,
    RB_RETEST
} rb_phase;
extern const char *const rb_phase_names[];

/* One test at one size, and its cells in the order of their rounds. */
typedef struct {
    char test[24];
    rb_kind kind;
    rb_role role;
    rb_transport transport;
    uint64_t size;
    uint32_t qps;         /* where -q has several; else 0 */
    bool bidirectional;   /* both directions ran at once */
    bool gpu;             /* the data was in GPU memory at both ends */
    bool from_dst;        /* a read: the data flows from dst to src */
    bool half_round_trip; /* latency figures are half the round trip, else the whole */
    size_t cell_count;    /* see cells.c */
    rb_cell *loose;       /* those that are not packed, which in a small step are all */
    struct rb_packed_cells *packed;
    uint64_t histogram[RB_HISTOGRAM_BINS]; /* of the sweep's samples, where -H asked for it */
} rb_step;

/* One of the two that end an acceptance run. They meet few pairs, and have checks of their own. */
static inline bool rb_is_load_phase(const rb_step *step)
{
    return step->role == RB_HOST_LOAD || step->role == RB_INCAST_LOAD;
}

/* Its figures say nothing of single ports. */
static inline bool rb_is_load(const rb_step *step)
{
    return step->role == RB_LOAD || rb_is_load_phase(step);
}

/* ---- cells.c: a step's cells, which a large step packs without loss ---- */

/* Some of rb_cell's members, as bits. The pair, the round, the status and the setup always come. */
typedef uint32_t rb_members;
#define RB_MEMBER(name) \
    ((rb_members)((1U << sizeof((rb_cell *)NULL)->name / 4) - 1) << offsetof(rb_cell, name) / 4)
#define RB_NO_FIGURES ((rb_members)0)
#define RB_ALL_MEMBERS ((rb_members)(1U << sizeof(rb_cell) / 4) - 1)
/* Added to those, it allows cells that are not odd to be skipped. */
#define RB_MAINLY_ODD ((rb_members)1 << 31)

/* It failed, was not measured, or lacks its figure. */
static inline bool rb_is_odd(const rb_step *step, const rb_cell *cell)
{
    return cell->status != RB_OK ||
           (step->kind != RB_CHECK &&
            !isfinite(step->kind == RB_LATENCY ? cell->median_us : cell->gbit_s));
}

typedef struct {
    const rb_step *step;
    rb_members members;
    size_t index, end;   /* of the next cell, and after the last */
    const rb_cell *next; /* `ready` cells are there */
    size_t ready;
    struct rb_unpacked *room;
} rb_cursor;

bool rb_cursor_fill(rb_cursor *cursor);

static inline const rb_cell *rb_cursor_next(rb_cursor *cursor)
{
    if (!cursor->ready && !rb_cursor_fill(cursor))
        return NULL;
    cursor->ready--;
    cursor->index++;
    return cursor->next++;
}

static inline void rb_cursor_close(rb_cursor *cursor)
{
    free(cursor->room);
}

/* Points `cell` at each of `count` cells, for one turn of the loop. Other members may be blank. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define RB_EACH_CELL_FROM(cell, of_step, wanted, first, count)                           \
    for (__attribute__((cleanup(rb_cursor_close)))                                       \
         rb_cursor cell##_at = {(of_step), (wanted), (first), .end = (first) + (count)}; \
         cell##_at.step; cell##_at.step = NULL)                                          \
        for (const rb_cell *cell; (cell = rb_cursor_next(&cell##_at));)
/* NOLINTEND(bugprone-macro-parentheses) */
#define RB_EACH_CELL(cell, step, wanted) \
    RB_EACH_CELL_FROM (cell, step, wanted, 0, (step)->cell_count)
#define RB_INDEX_OF(cell) (cell##_at.index - 1)

rb_cell rb_cell_at(const rb_step *step, size_t index);
enum {
    RB_CELL_BLOCK = 256
};
/*
 * Gives bounds on the figures of so many cells from `first`, a multiple of that; NAN where none has
 * the figure. False if they are not packed, or any is odd.
 */
bool rb_bound_figures(const rb_step *step, size_t first, rb_cell *least, rb_cell *most);
/* Whether any cell is not ok. */
bool rb_has_failures(const rb_step *step);

typedef struct {
    const rb_cell *items;
    size_t count;
    rb_cell *copy; /* for the caller to free; NULL where `items` is the step's own */
} rb_cell_list;
rb_cell_list rb_unpack_cells(const rb_step *step, size_t first, size_t count);

/* The words in which any of the cells differs from the first. */
rb_members rb_varying_members(const rb_cell *cells, size_t count);

void rb_step_add_cell(rb_step *step, const rb_cell *cell, uint32_t worker_count);
/* A large step packs what it has. Until then its last round can be saved without unpacking it. */
void rb_step_pack_cells(rb_step *step);
void rb_step_free_cells(rb_step *step);

struct rb_packed_cells {
    struct rb_cell_block **blocks;
    size_t block_count;
    size_t side;          /* of these two, which have a bit for each source and destination */
    uint8_t *met, *again; /* `again` is NULL until some pair has a second cell */
};

/* Of a packed step: whether a cell's pair has others. Only a stream's two ways are two pairs. */
static inline bool rb_is_repeated(const rb_step *step, const rb_cell *cell)
{
    return step->packed->again &&
           rb_has_bit(step->packed->again, cell->src * step->packed->side + cell->dst);
}

/* Pairs that ran at once. Its cells are contiguous in its step. */
typedef struct {
    uint32_t step;
    rb_phase phase;
    uint32_t pass;       /* of a soak, from 0 */
    uint32_t plan_round; /* of the pattern; it takes several rounds where cores are short */
    uint32_t concurrent_pairs;
    uint64_t time_ms; /* when it ended, since 1970 */
    size_t first_cell, cell_count;
} rb_round;

/* What a run learnt besides its cells. `text` is a sentence for people, without the endpoint. */
typedef enum {
    RB_NOTE_FLAP,            /* `endpoint` went down, or its address changed, during the run */
    RB_NOTE_EVENT,           /* another asynchronous event at `endpoint` */
    RB_NOTE_COUNTER,         /* error or retry counter `name` of `endpoint` rose by `value` */
    RB_NOTE_COUNTER_FULL,    /* that counter is saturated, so it cannot show errors */
    RB_NOTE_NO_COUNTERS,     /* `endpoint` has none, but for `value` of PCIe's */
    RB_NOTE_RAILS_APART,     /* some rails cannot reach each other, which is no fault */
    RB_NOTE_NARROWED,        /* part of the fabric was left out, on request or by its kind */
    RB_NOTE_MISSING_ADAPTER, /* `endpoint`'s host lacks rail `value`, which like hosts have */
    RB_NOTE_HOST_UNTESTED,   /* hosts of the allocation had no rank */
    RB_NOTE_UNPAIRED,        /* `endpoint` had no possible partner: incomplete */
    RB_NOTE_RANK_LOST,       /* `endpoint` stopped answering over MPI */
    RB_NOTE_OTHER_SLOTS,     /* the rails of `endpoint`'s host are not in the usual order */
    RB_NOTE_OTHER_NAME,      /* `text` is the name of a pod that shares `endpoint`'s host */
    RB_NOTE_SILENT_PORTS,    /* ports that might have been the fabric were left out */
    RB_NOTE_CONGESTION,      /* counter `name` of `endpoint` rose by `value` over the whole run */
    RB_NOTE_FREEZE,          /* `endpoint`, or its pair with `peer`, stood still for `value` ms */
    RB_NOTE_SHORT_FREEZE,    /* the pair did, too briefly to tell whose fault that was */
    RB_NOTE_SWITCH_PORT,     /* the error counters of switch port `name` that are not zero */
    RB_NOTE_SURVEY, /* `value` is 1 if flow labels are still owed; the last such note counts */
    RB_NOTE_INCAST_COUNTER, /* counter `name` of `endpoint` rose by `value` during an incast */
    RB_NOTE_LOAD_OWED, /* a recheck must see `endpoint`'s host carry `value` Mb/s, or without one an
                          incast of so many */
} rb_note_kind;
extern const char *const rb_note_names[];
/* The `name` of a freeze in which neither end reached a third port. */
#define RB_BOTH_ENDS_FROZE "both_ends"
/* That of one which a collapse would explain. */
#define RB_FROZE_IN_INCAST "incast"
/* That of a missing adapter whose host has only ports of other networks. */
#define RB_HAD_NO_PORT "no_port"

typedef struct {
    rb_note_kind kind;
    uint32_t endpoint; /* see rb_endpoint; or RB_NONE */
    uint64_t time_ms;
    uint64_t value;
    char name[64];
    char *text;
    uint32_t peer; /* a second endpoint, or RB_NONE */
} rb_note;

enum {
    RB_MOST_ROUTERS = 7
};
#define RB_SILENT_ROUTER "*"

/* A RoCE pair on one flow label. */
typedef struct {
    uint32_t step, src, dst;
    uint32_t label_index;          /* which of the pair's labels */
    uint32_t flow_label, udp_port; /* 0: unknown */
    uint32_t concurrent_pairs;
    rb_status status;
    uint64_t samples, time_ms;
    float gbit_s;                                      /* 0 if it failed */
    char routers[RB_MOST_ROUTERS * sizeof(rb_router)]; /* with blanks between; "" if not traced */
} rb_path_reading;

/* How much of `routers` is the label's own way. The last router was asked once for the pair. */
static inline int rb_own_routers_length(const rb_path_reading *path)
{
    const char *blank = strrchr(path->routers, ' ');
    return blank ? (int)(blank - path->routers) : 0;
}

/* Trains of probes on such a path, which expired at its router number `ttl`. */
typedef struct {
    uint32_t src, dst, udp_port, ttl;
    uint32_t probes, answered;
    float train_ms; /* the median, until a train's last answer */
} rb_train_reading;

/* A file that the verdict depends on, kept whole so that a saved run is judged alike anywhere. */
typedef enum {
    RB_LIMITS_INPUT,
    RB_TOPOLOGY_INPUT,
    RB_ROUTES_INPUT,
    RB_BASELINE_INPUT,
    RB_HELD_INPUT, /* of a recheck: what the earlier run's faults are held to */
    RB_INPUTS
} rb_input_kind;
extern const char *const rb_input_names[];

typedef struct {
    char *origin; /* its path, for messages */
    char *text;   /* NULL: not given */
} rb_input;

typedef struct {
    char *name, *value;
} rb_setting;

typedef enum {
    RB_CUT_SHORT, /* no end was recorded */
    RB_STOPPED,   /* it ended early; `stop_reason` says why */
    RB_FINISHED,
} rb_ending;
extern const char *const rb_ending_names[];

typedef struct {
    char version[32];
    char mpi_version[128];
    char clock[32];
    char *command;
    uint64_t started_ms, ended_ms;
    bool acceptance; /* no test was named, so a port without a rank leaves the run incomplete */
    rb_pattern pattern;
    rb_setting *settings; /* as requested */
    size_t setting_count;
    rb_input inputs[RB_INPUTS];
    rb_topology topology;    /* that input, parsed; empty if there is none, or if it has an error */
    rb_error topology_error; /* or "" */

    rb_cluster cluster;
    rb_step *steps;
    uint32_t step_count;

    rb_round *rounds;
    uint32_t round_count;
    rb_setup *setups;
    uint32_t setup_count;
    char **details;
    uint32_t detail_count;
    rb_note *notes;
    size_t note_count;
    rb_path_reading *paths;
    rb_train_reading *trains;
    size_t path_count, train_count;

    uint64_t sweep_cells;        /* ever added */
    uint64_t sweep_cells_at_end; /* as the end record has it; 0: it does not say */
    size_t cells_after_fold;     /* 0: no cell has been forgotten */
    uint64_t forgotten_rounds;   /* those that folding has emptied */

    rb_ending ending;
    char stop_reason[256];

    /* Not saved: */
    char *file;          /* that holds it, or NULL */
    uint64_t file_stamp; /* which changes if that does; 0 unless it is a regular file */
} rb_result;

/* Start from {0}; arrays grow by RB_APPEND, and the result owns every pointer in it. */
void rb_result_free(rb_result *result);

static inline bool rb_has_load_phases(const rb_result *result)
{
    return result->step_count && rb_is_load_phase(&result->steps[result->step_count - 1]);
}

static inline bool rb_has_sound_topology(const rb_result *result, rb_error *error)
{
    return !*result->topology_error.text || rb_fail(error, "%s", result->topology_error.text);
}

/* Forgets the cluster, the steps and the notes of a result that has no rounds yet. */
void rb_result_unplan(rb_result *result);
/* Copies both strings. */
void rb_result_add_setting(rb_result *result, const char *name, const char *value);
/* The last value of a setting, or NULL. */
const char *rb_result_setting(const rb_result *result, const char *name);
/* When the run ended or, if it was cut short, its last round. */
uint64_t rb_last_time_ms(const rb_result *result);

/* Starts a round; the cells that are added next belong to it. */
void rb_result_add_round(rb_result *result, rb_round round);
/* `setup` and `detail` may be NULL. */
void rb_result_add_cell(rb_result *result, rb_cell cell, const rb_setup *setup, const char *detail);
/* The two halves of that, for many cells that share a setup. */
uint16_t rb_result_add_setup(rb_result *result, const rb_setup *setup);
void rb_result_put_cell(rb_result *result, const rb_cell *cell);
/* The host whose adapter the note misses, or RB_NONE. */
uint32_t rb_host_lacking(const rb_cluster *cluster, const rb_note *note);
/* Copies `text`. The note returned is valid until the next one is added. */
rb_note *rb_result_add_note(rb_result *result, rb_note_kind kind, uint32_t endpoint,
                            uint64_t time_ms, const char *text);
/* Adds a copy, unless the result has the same already, as a resumed one may. */
void rb_result_note_once(rb_result *result, const rb_note *note);
/* Copies both strings, replacing any earlier input of that kind. */
void rb_result_set_input(rb_result *result, rb_input_kind kind, const char *origin,
                         const char *text);

/*
 * To be called before a round of `pass` is added. If that round begins a pass and the result has
 * grown large, forgets each pair's passes but its worst, and returns true.
 */
bool rb_result_fold(rb_result *result, uint32_t pass);

/* Whether a sweep's flows contend on purpose. */
static inline bool rb_step_runs_together(const rb_result *result, const rb_step *step)
{
    /* The data check that a soak adds keeps both its workers busy, so no pattern overlaps it. */
    return step->role != RB_PLAIN ||
           (rb_patterns[result->pattern].contends && step->kind != RB_CHECK);
}

/* The bytes of each of the cell's messages. */
uint64_t rb_cell_size(const rb_result *result, const rb_step *step, const rb_cell *cell);

/* From the worker that sends a cell's data to the one that gets it. It is its own inverse. */
static inline rb_pair rb_flow(const rb_step *step, uint32_t src, uint32_t dst)
{
    return step->from_dst && step->kind == RB_BANDWIDTH ? (rb_pair){dst, src} : (rb_pair){src, dst};
}

typedef enum {
    RB_BY_FLOW,   /* as rb_flow() has it */
    RB_BY_POSTER, /* `src` first */
    RB_EITHER_WAY
} rb_pair_order;

/*
 * Numbers the pairs of some of a step's cells by their first worker, and then as they first occur.
 * Returns each cell's pair, for the caller to free.
 */
uint32_t *rb_number_pairs(const rb_result *result, const rb_step *step, rb_cell_list cells,
                          rb_pair_order order, uint32_t *count);

/* Higher is worse: wrong data, then other faults, then a cell that could not be measured. */
double rb_failure_badness(rb_status status);
/* Whether two steps differ in nothing but their size. */
bool rb_same_series(const rb_step *a, const rb_step *b);
/* The first step of the same series and size, or RB_NONE. */
uint32_t rb_find_step(const rb_result *result, const rb_step *like);
const char *rb_step_unit(const rb_step *step);
rb_label rb_series_name(const rb_step *step); /* for programs: "write_bw.gpu.q4" */
rb_label rb_qps_words(const rb_step *step);   /* " on 4 QPs", where -q has several; else "" */
rb_label rb_step_title(const rb_step *step);  /* "write_bw at 1 MiB" */

/* What an earlier result says of a port, for a recheck. */
typedef struct {
    enum {
        RB_UNTRIED,
        RB_WAS_GOOD,
        RB_SUSPECT
    } standing;
    uint32_t group;    /* equal for the ports of one switch; RB_NONE if unknown */
    float owed_gbit_s; /* on the first port of a host that failed to carry this with all at once; or
                          0 */
    bool gpu_failed;
} rb_port_past;

/* ---- endpoints.c ---- */

/* The cluster as files list it: a row for each worker, then one for each port that has none. */
typedef struct {
    int32_t rank; /* -1: none */
    char host[128], node_name[128];
    uint32_t host_index, machine, machine_cores, rail, network;
    uint32_t first_on_port; /* the lowest endpoint of the same port */
    rb_found_port found;
    rb_placement placement;
} rb_endpoint;

/* Takes in where a worker runs now. Returns whether that has changed. */
bool rb_place_worker(rb_cluster *cluster, uint32_t worker, const rb_endpoint *now);
uint32_t rb_endpoint_count(const rb_cluster *cluster);
uint32_t rb_endpoint_port(const rb_cluster *cluster, uint32_t endpoint);
uint32_t rb_first_endpoint(const rb_cluster *cluster, uint32_t port);
rb_endpoint rb_endpoint_at(const rb_cluster *cluster, uint32_t endpoint);
/* Fills a cluster that has only its `rank_count`. It refuses rows that contradict each other. */
bool rb_cluster_from_endpoints(rb_cluster *cluster, const rb_endpoint *endpoints, uint32_t count,
                               rb_error *error);

/* ---- host_names.c: finds a host by its own name, by Slurm's, or by that of a pod on it ---- */

typedef struct {
    rb_lookup own, nodes, pods;
} rb_host_names;
rb_host_names rb_host_names_open(const rb_result *result);
/* Whatever the letter case, with or without the domain. May give RB_NONE or RB_AMBIGUOUS. */
uint32_t rb_host_names_find(const rb_host_names *names, const char *name);
void rb_host_names_close(rb_host_names *names);

/* ---- save.c and read.c: the result file ---- */

#define RB_RESULT_FORMAT 1

/* A result file past any of these is refused. */
enum {
    RB_MOST_ENDPOINTS = 65536,
    RB_MOST_RAILS = 1024,
    RB_MOST_STEPS = 4096,
    RB_MOST_SETTINGS = 4096,
    RB_MOST_SETUPS = 16384,
    RB_MOST_PATHS = 1 << 20,
    RB_MOST_TRAINS = 16384,
    RB_MOST_CELLS = 200000000,
    RB_LONGEST_LINE = 256 << 20,
};

/* Appends a growing result to a file, whole records at a time. A NULL saver does nothing. */
typedef struct rb_saver rb_saver;

/*
 * `fd` stays the caller's. With `resumed`, all that the result holds is in the file already, and
 * `fd` is best open for reading too, to see whether the last line has its end.
 */
rb_saver *rb_saver_new(int fd, const char *name, const rb_result *result, bool resumed);
/* Writes what the result has gained. Every round must be written before a fold can forget it. */
bool rb_saver_update(rb_saver *saver, rb_error *error);
/* Writes where the workers now run, for a resumed run whose launch has changed that. */
void rb_saver_add_placements(rb_saver *saver);
/* Whether a write has failed, after which nothing more is written. */
bool rb_saver_has_failed(const rb_saver *saver);
void rb_saver_free(rb_saver *saver);

/*
 * Reads every whole record. `whole_bytes`, unless NULL, is set to where the last one ends. Records
 * after an end record, which a resumed run appends, cancel that ending. A failure leaves `result`
 * empty.
 */
bool rb_result_read(FILE *file, const char *name, rb_result *result, uint64_t *whole_bytes,
                    rb_error *error);

/* checksum.c. For `file_stamp`. */
uint64_t rb_file_stamp(int fd);
/* Reads the result's file again for its SHA-256; "" unless it is a regular file, and has not
 * changed since. */
rb_label rb_result_checksum(const rb_result *result);

/* The same as rb_result_read(), but it stops after the first record. */
bool rb_result_read_header(FILE *file, rb_result *result, rb_error *error);

typedef enum {
    RB_FIELD_CHARS,  /* char[size] */
    RB_FIELD_STRING, /* char * */
    RB_FIELD_FLAG,
    RB_FIELD_COUNT, /* uint32_t or uint64_t */
    RB_FIELD_INDEX, /* 32 bits; -1 and RB_NONE are null */
    RB_FIELD_GUID,
    RB_FIELD_FLOAT,
    RB_FIELD_NAME, /* an enumeration */
} rb_field_type;

typedef struct {
    const char *name; /* NULL ends a table */
    size_t offset, size;
    rb_field_type type;
    bool required; /* else a file may leave it out, and it is zero, empty or null */
    const char *const *names;
} rb_field;

extern const rb_field rb_run_fields[], rb_end_fields[], rb_setting_fields[], rb_input_fields[],
    rb_endpoint_fields[], rb_step_fields[], rb_round_fields[], rb_setup_fields[], rb_note_fields[],
    rb_placement_fields[], rb_path_fields[], rb_train_fields[];

/* The members of rb_cell that are figures. */
extern const rb_field rb_figure_fields[];
static inline float rb_cell_figure(const rb_cell *cell, const rb_field *field)
{
    return *(const float *)((const char *)cell + field->offset);
}

/* The value of a flag, a count, an index, a GUID or an enumeration. */
uint64_t rb_field_integer(const rb_field *field, const void *record);

/* As members of the object that is open. */
void rb_emit_fields(rb_emitter *json, const rb_field *fields, const void *record);
/* As an object. */
void rb_emit_record(rb_emitter *json, const char *key, const rb_field *fields, const void *record);
/* As an array of objects. */
void rb_emit_records(rb_emitter *json, const char *key, const rb_field *fields, const void *records,
                     size_t count, size_t size);
