/* Everything that a run found. The verdict and every output are functions of this alone. */
#ifndef RDMABENCH_RESULT_H
#define RDMABENCH_RESULT_H

#include "rdmabench/base.h"
#include "rdmabench/schedule.h"

/* Each enumeration has a table of its public names, ended by NULL. */
uint32_t rb_name_index(const char *const *names, const char *name); /* RB_NONE if absent */

typedef enum {
    RB_OK,
    /* The fabric failed. */
    RB_PORT_DOWN,        /* an end was not active, so nothing was tried */
    RB_PORT_DEAD,        /* not tried: an end had failed with every partner it was given */
    RB_CONNECT_FAILED,   /* no connection could be made */
    RB_TIMEOUT,          /* nothing arrived before the deadline */
    RB_UNREACHABLE,      /* the transport ran out of retries */
    RB_COMPLETION_ERROR, /* any other failed completion */
    RB_CORRUPT,          /* wrong bytes arrived */
    /* Nothing was learnt about the fabric: the run is incomplete. */
    RB_HOST_ERROR,  /* a rank could not get a resource */
    RB_UNSUPPORTED, /* a device cannot run the test */
    RB_RANK_LOST,   /* a rank did not answer over MPI */
    RB_INTERRUPTED,
} rb_status;
extern const char *const rb_status_names[];
bool rb_status_is_fault(rb_status status);   /* any of the first group */
bool rb_status_is_silence(rb_status status); /* a fault in which the two ends lost touch */

typedef enum {
    RB_INFINIBAND,
    RB_ROCE,
    RB_IWARP
} rb_fabric;
extern const char *const rb_fabric_names[];

typedef enum {
    RB_RC,
    RB_UC,
    RB_UD
} rb_transport;
extern const char *const rb_transport_names[];

typedef enum {
    RB_LATENCY,
    RB_BANDWIDTH,
    RB_CHECK /* ping: a status and a number of exchanges, no figures */
} rb_kind;
extern const char *const rb_kind_names[];

typedef enum {
    RB_ALL_PAIRS,
    RB_QUICK,
    RB_ONE_TO_ALL,
    RB_RING,
    RB_LISTED_PAIRS,
    RB_BISECTION, /* a round is a cut, with every pair streaming both ways at once */
    RB_INCAST,    /* a round's flows share one dst */
    RB_LOADED_LATENCY,
} rb_pattern;
extern const char *const rb_pattern_names[];

typedef enum {
    RB_SWEEP,
    RB_RETEST
} rb_phase;
extern const char *const rb_phase_names[];

/* A port as it was before any traffic. Zero or "" stands for unknown. */
typedef struct {
    char device[64];
    uint32_t number;
    rb_fabric fabric;
    bool software; /* rxe or siw: it has no real rate */
    bool active;
    char state[16];
    uint64_t guid;    /* the port's */
    uint64_t adapter; /* equal for ports of one host that share a PCIe link */
    uint32_t lid;
    char gid[48]; /* its preferred GID */
    int32_t gid_index;
    char gid_kind[24];
    uint32_t mtu; /* bytes of payload in a packet */
    uint32_t lanes;
    char speed[8];     /* "EDR" */
    float link_gbit_s; /* all lanes, after line coding and before packet headers */
    char firmware[64];
    char board[32];
    uint32_t vendor_id, part_id;
    char pci[16];
    float pcie_gt_s, pcie_max_gt_s;
    uint32_t pcie_lanes, pcie_max_lanes;
    int32_t numa_node; /* -1: unknown */
} rb_port_info;

typedef enum {
    RB_LOCALITY_UNKNOWN,
    RB_LOCAL,
    RB_REMOTE
} rb_locality;
extern const char *const rb_locality_names[];

/* Where a rank and its buffers really were. */
typedef struct {
    char cpus[48];        /* "4-5" */
    bool own_core;        /* no other rank of the machine runs there */
    int32_t memory_node;  /* -1: unknown, or on several nodes */
    rb_locality locality; /* of the CPUs and the pages, to the port */
} rb_placement;

/* Endpoint i is rank i; after the ranks come the ports of the fabric under test that have none. */
typedef struct {
    int32_t rank; /* -1: none */
    char host[128];
    uint32_t host_index; /* dense, from 0 */
    uint32_t machine;    /* dense; hosts that are containers on one kernel share it, and cores */
    uint32_t machine_cores;
    uint32_t speaker; /* the lowest endpoint on the same port, which measures its bandwidth */
    uint32_t rail;
    rb_port_info port;
    rb_placement placement;
} rb_endpoint;

/* The settings that a measurement really ran with. Zero it before filling it in. */
typedef struct {
    uint64_t size; /* below the step's where a slow link cut the ramp short */
    uint32_t mtu, qps, tx_depth, rx_depth, post_list, signal_every, inline_size, outstanding_reads;
    uint32_t service_level, traffic_class, pkey;
    char method[16];     /* how arrival was proven; only equal methods are comparable */
    char addressing[24]; /* "lid", "RoCE v2 IPv4", "rdma_cm", ... */
    char wait[8];        /* "spin", "yield" or "events" */
    bool new_post_api, extended_cq, srq, relaxed_ordering, huge_pages, verified;
} rb_setup;

/*
 * One measurement. `src` posts. Latency and checks have one cell a pair; bandwidth has one a
 * direction. What was not measured is NAN, so start from rb_cell_blank().
 */
typedef struct {
    uint32_t src, dst;
    uint32_t round;  /* index into the result's rounds */
    uint32_t detail; /* index into details, the failure in words; or RB_NONE */
    uint64_t samples;
    uint16_t status; /* an rb_status */
    uint16_t setup;  /* index into setups, or RB_NO_SETUP */
    float min_us, median_us, mean_us, p99_us, p999_us, max_us, stdev_us;
    float gbit_s, worst_gbit_s; /* the whole, and its worst hundredth */
    float interval_pct;         /* half the 95% interval of median_us or gbit_s */
    float lost_pct;             /* UC and UD only */
    float off_cpu_pct;          /* of the timed time, a polling rank was not running */
} rb_cell;
#define RB_NO_SETUP UINT16_MAX

typedef enum {
    RB_PLAIN,
    RB_LOADED, /* latency while others stream; the plain step of that test and size is its quiet */
    RB_LOAD,   /* that streaming: recorded, and no measure of a port */
} rb_role;
extern const char *const rb_role_names[];

/* Bin i counts the latencies from 2^(i/4) ns up to the next bin's. */
enum {
    RB_HISTOGRAM_BINS = 144,
    RB_HISTOGRAM_BINS_AN_OCTAVE = 4
};

/* What measuring one pair yields. */
typedef struct {
    rb_cell cells[2]; /* src to dst, and in a bidirectional step the reverse */
    rb_setup setup;   /* size 0: it never got that far */
    rb_error detail;
    uint64_t histogram[RB_HISTOGRAM_BINS];
} rb_outcome;

/* One test at one size, and its cells in the order of their rounds. */
typedef struct {
    char test[24];
    rb_kind kind;
    rb_role role;
    rb_transport transport;
    uint64_t size;
    bool bidirectional;   /* both directions ran at once */
    bool from_dst;        /* a read: the data flows from dst to src */
    bool half_round_trip; /* latency figures are half the round trip, else the whole */
    rb_cell *cells;
    size_t cell_count;
    uint64_t histogram[RB_HISTOGRAM_BINS]; /* of the sweep's samples, where -H asked for it */
} rb_step;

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
    RB_NOTE_NO_COUNTERS,     /* `endpoint` has none */
    RB_NOTE_RAILS_APART,     /* some rails cannot reach each other, which is no fault */
    RB_NOTE_NARROWED,        /* part of the fabric was left out, on request or by its kind */
    RB_NOTE_MISSING_ADAPTER, /* `endpoint`'s host lacks rail `value`, which like hosts have */
    RB_NOTE_HOST_UNTESTED,   /* hosts of the allocation had no rank */
    RB_NOTE_UNPAIRED,        /* `endpoint` had no possible partner: incomplete */
    RB_NOTE_RANK_LOST,       /* `endpoint` stopped answering over MPI */
} rb_note_kind;
extern const char *const rb_note_names[];

typedef struct {
    rb_note_kind kind;
    uint32_t endpoint; /* or RB_NONE */
    uint64_t time_ms;
    uint64_t value;
    char name[48];
    char *text;
} rb_note;

/* A file that the verdict depends on, kept whole so that a saved run is judged alike anywhere. */
typedef enum {
    RB_LIMITS_INPUT,
    RB_TOPOLOGY_INPUT,
    RB_BASELINE_INPUT,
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

    rb_endpoint *endpoints;
    uint32_t endpoint_count, rank_count;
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

    size_t cells_after_fold; /* 0: no cell has been forgotten */

    rb_ending ending;
    char stop_reason[256];
} rb_result;

/* Start from {0}; arrays grow by RB_APPEND, and the result owns every pointer in it. */
void rb_result_free(rb_result *result);

rb_cell rb_cell_blank(rb_pair pair, rb_status status);
void rb_outcome_blank(rb_outcome *outcome, rb_pair pair, rb_status status);
/* Starts a round; the cells that are added next belong to it. */
void rb_result_add_round(rb_result *result, rb_round round);
/* `setup` and `detail` may be NULL. */
void rb_result_add_cell(rb_result *result, rb_cell cell, const rb_setup *setup, const char *detail);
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
bool rb_step_runs_together(const rb_result *result, const rb_step *step);

/* The bytes of each of the cell's messages. */
uint64_t rb_cell_size(const rb_result *result, const rb_step *step, const rb_cell *cell);

/* "node17 mlx5_2 port 1", to be used within one expression. */
typedef struct {
    char text[224];
} rb_label;
rb_label rb_endpoint_label(const rb_endpoint *endpoint);

/* The launch that gives each port one rank, for mpirun and for srun. */
rb_label rb_launch_advice(const rb_result *result);

#endif
