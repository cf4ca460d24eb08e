/* A made-up fat tree with known faults, measured by the real passes. */
#ifndef TESTS_SYNTHETIC_MODEL_H
#define TESTS_SYNTHETIC_MODEL_H

#include "rdmabench/judge.h"
#include "rdmabench/run.h"

typedef enum {
    AT_PORT,
    AT_HOST,
    AT_PAIR,
    AT_SWITCH,
    AT_UPLINKS, /* all of one leaf's */
    AT_CABLE,   /* uplink `b` of one leaf */
    AT_POD,     /* all of its links to the core */
    AT_FABRIC,
    PLACES
} fault_place;

typedef enum {
    SLOW,    /* `amount` is the share of bandwidth lost */
    DELAYED, /* `amount` is in us */
    LOSSY,   /* slow, with retransmission timeouts */
    BLACK_HOLE,
    DOWN,
    CORRUPT,
    STALLS,
    EFFECTS
} fault_effect;

typedef struct {
    fault_place place;
    fault_effect effect;
    uint32_t a, b; /* a port, a host, a leaf or a pod; or two ports */
    double amount;
    rb_direction direction;     /* of a slow one; none is both */
    uint64_t from_ms, until_ms; /* since the start; an `until_ms` of 0 is for ever */
} fault;

typedef enum {
    SHORT_CABLES,
    ANY_CABLES,   /* each from 1 to 100 m */
    CABLES_BY_ROW /* one such length for all that leave a switch upwards */
} cabling;

enum {
    MAX_FAULTS = 5,
    PING_STEP = 0,
    LATENCY_STEP,
    BANDWIDTH_STEP,
    HOST_LOAD_STEP,
    INCAST_STEP
};

/* Zero gives one switch, one port a host, short cables and no noise. */
typedef struct {
    uint64_t seed;
    uint32_t ports, rails;
    uint32_t leaf_size, uplinks; /* of each leaf, each to a switch of its own */
    uint32_t pod_size;           /* leaves; makes a third tier */
    uint32_t stray_every; /* one in so many hosts is racked elsewhere; a power of 2, as `ports` then
                             is */
    bool rail_optimised;  /* a leaf has one rail of its hosts, not every port of fewer */
    bool rails_apart;     /* and no rail reaches another */
    bool hashed_routes;   /* by pair, rather than by destination */
    bool mixed_adapters;
    bool shared_ports; /* a host's ranks all drive its first port */
    bool topology_file;
    bool loaded; /* the run has the load phases */
    bool shared_cores;
    bool emulated; /* software devices on two busy cores */
    uint32_t
        busy_ports; /* a bit for each of the first: its rank is off its core half of the time */
    cabling cables;
    double noise;     /* the standard deviation of each reading, as a share */
    bool real_spread; /* in place of that, and of long cables to hosts: see traffic.c */
    uint32_t day;     /* of the run, which orders several */
    rb_pattern pattern;
    rb_plan plan;
    rb_pass_options passes;
    fault faults[MAX_FAULTS];
    uint32_t fault_count;
    const fault *port_faults; /* more of them: NULL, or by port, with an `amount` of 0 for none */
} fabric;

/* The cluster, the acceptance run's steps and the topology: ready to be run. */
rb_result fabric_prepare(const fabric *model);
/* Reads batches of the result's steps. The caller frees `self`. */
rb_executor fabric_executor(const fabric *model, const rb_result *result);
void fabric_run(const fabric *model, rb_result *result);

uint32_t fabric_rails(const fabric *model);
uint32_t fabric_leaves(const fabric *model);
uint32_t fabric_leaf_of(const fabric *model, uint32_t port);
uint32_t fabric_pod_of(const fabric *model, uint32_t port);
bool fabric_has_new_adapter(const fabric *model, uint32_t port);
/* Whether the fault is on the path of data from one port to another. */
bool fault_touches(const fabric *model, const fault *what, uint32_t from, uint32_t to);

/* The same number from 0 to 1 for the same arguments. */
double fabric_hash(const fabric *model, uint64_t kind, uint64_t a, uint64_t b);

/* A fabric of the accuracy study: as steady as real ones, with faults from 5% and 0.5 us. */
fabric fabric_draw(uint64_t seed);
/* One of its faults, of that port. */
fault fabric_draw_port_fault(const fabric *model, uint32_t port, uint64_t *random);
/* With 1% to 3% noise, cables of any length to hosts, and faults from 15% and 2 us. */
fabric fabric_draw_rough(uint64_t seed);

/* Whether the finding blames exactly what the fault is in, and for the right thing. */
bool finding_locates(const fabric *model, const rb_judgement *judgement, const rb_finding *finding,
                     const fault *what);

#endif
