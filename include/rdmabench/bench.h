/* The tests, and one rank's side of running one of them with a peer. */
#ifndef RDMABENCH_BENCH_H
#define RDMABENCH_BENCH_H

#include "rdmabench/clock.h"
#include "rdmabench/link.h"

typedef struct rb_session rb_session;

typedef enum {
    RB_WRITE,
    RB_READ,
    RB_SEND,
    RB_ATOMIC
} rb_op;

typedef struct {
    const char *name, *summary;
    rb_kind kind;
    rb_op op;
    rb_transport loosest; /* it runs on this transport and the more reliable ones */
    /* Up to `count` iterations or messages. False if the session has failed. */
    bool (*lead)(rb_session *session, uint64_t count);
    /* The other end's part, until the lead's next mark; NULL if the adapter does it all. */
    bool (*follow)(rb_session *session);
} rb_kernel;

extern const rb_kernel rb_kernels[]; /* the last has no name */
const rb_kernel *rb_kernel_find(const char *name);

/* What the user asked for. Zero leaves a choice to the defaults, except where RB_NONE does. */
typedef struct {
    uint64_t iterations;
    double duration_s, timeout_s;
    uint32_t transport; /* an rb_transport */
    uint32_t qps, tx_depth, rx_depth, post_list, signal_every, mtu, reads;
    uint32_t compare_and_swap;
    uint32_t qp_timeout, service_level, traffic_class, tos; /* RB_NONE */
    rb_port_choice port;
    bool bidirectional, events, with_immediate, srq, huge_pages, strict_ordering, old_post;
    bool verify, histogram;
} rb_request;

/* What the run as a whole asks of a step. */
typedef struct {
    bool fill;        /* choose the size and QPs that fill the port */
    bool added_check; /* a ping that the user did not name keeps its own length */
    bool together;    /* its flows overlap others' */
    uint64_t batches; /* the more there are, the less time each gets */
    double stall_s;   /* a rank that is silent for this long counts as lost */
} rb_circumstances;

/* One measurement with every default resolved; the same at both ends. */
typedef struct {
    uint32_t kernel;
    uint64_t size, seed;
    uint64_t iterations; /* 0: by time */
    double duration_s;   /* by time */
    double delay_s;      /* before it starts, so that a load is under way */
    double load_s;       /* how long that load is sure to last, the delay included */
    double segment_s;    /* between pauses in which a rank may talk over MPI */
    bool until_settled;  /* latency may stop early, once its median is known */
    bool ramp_size, ramp_depth, together, probe;
    bool bidirectional, with_immediate, compare_and_swap, verify, histogram;
    bool proven_by_read;
    uint32_t depth, post_list, signal_every;
    uint32_t batch; /* the larger of those two */
    rb_link_spec link;
} rb_work;

typedef enum {
    RB_WORK_READY,
    RB_WORK_SKIPPED, /* the device cannot run the test */
    RB_WORK_REFUSED, /* it cannot honour something that the user gave */
} rb_resolution;

/* What two ports can both do. */
rb_caps rb_caps_shared(const rb_caps *a, const rb_caps *b);
uint64_t rb_default_size(const rb_kernel *kernel, rb_transport transport, bool fill,
                         const rb_caps *caps);
rb_resolution rb_work_resolve(const rb_request *request, const rb_step *step,
                              const rb_circumstances *circumstances, const rb_caps *caps,
                              rb_work *work, rb_error *why);

/* The registered memory that a rank needs. Memory that is polled is never in `stream`. */
typedef struct {
    uint64_t strict, stream;
} rb_memory_need;
void rb_work_need(const rb_work *work, rb_memory_need *most);

/* What a rank keeps for the whole run. */
typedef struct {
    rb_port port;
    rb_region strict, stream;
    rb_clock clock;
    rb_label label;
    bool own_core;
} rb_rig;

/* The way to the other end outside the fabric. It is never used while a sample is timed. */
typedef struct {
    void *self;
    void (*tell)(void *self, const void *note, size_t bytes);
    /* False if no note has come; with `wait`, that the peer is lost or the run interrupted. */
    bool (*hear)(void *self, void *note, size_t room, bool wait);
} rb_peer;

/* Call all of these in order. After a failure the rest do nothing, and the last reports it. */
rb_session *rb_session_connect(rb_rig *rig, const rb_work *work, bool lead, rb_peer peer);
void rb_session_warm_up(rb_session *session);
/* Only under load: keeps the measurement within the seconds that the load has left. */
void rb_session_end_within(rb_session *session, double left_s);
void rb_session_measure(rb_session *session);
/* Frees the session. `outcome` comes blank; only the lead's holds figures. */
void rb_session_finish(rb_session *session, rb_outcome *outcome);

#endif
