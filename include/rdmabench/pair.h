/* One pair's life: connect, warm up, measure, part. */
#pragma once

#include "rdmabench/benchmarks.h"

/* A stream keeps in flight what drains in about this time, and at most these bytes, which are many
 * times any fabric's bandwidth-delay product. */
#define RB_DRAIN_S 0.05
#define RB_MOST_IN_FLIGHT (16.0 * (1 << 20))

/* What the user asked for. An option not given is zero, or RB_NONE where that is marked. */
typedef struct {
    uint64_t iterations;
    double duration_s;
    uint32_t transport; /* an rb_transport */
    uint32_t qps, tx_depth, rx_depth, post_list, signal_every, mtu, reads;
    uint32_t compare_and_swap;
    uint32_t qp_timeout, service_level, traffic_class, tos; /* RB_NONE */
    uint32_t inline_size;                                   /* RB_NONE */
    bool use_cm, gid_chosen, pkey_chosen;                   /* from the options that open a port */
    bool bidirectional, events, with_immediate, srq, old_post;
    bool verify, histogram;
} rb_test_options;

/* One test at one size, and what the run as a whole asks of it. */
typedef struct {
    const rb_kernel *kernel;
    uint64_t size;
    rb_transport transport;
    rb_role role;
    bool bidirectional, gpu;
    bool brief;       /* of a check of one host, which has seconds for all of its tests */
    bool fill;        /* choose the size and QPs that fill the port */
    bool added_check; /* a ping that the user did not name ignores -n and -D */
    bool together;    /* its flows overlap others' */
    uint32_t qps;     /* in place of the options', unless 0 */
    uint32_t peers;   /* with which each worker streams at once, in all-to-all; else 0 */
    uint64_t batches; /* of the whole run; the more there are, the less time each gets */
} rb_test;

typedef enum {
    RB_READY,
    RB_SKIPPED, /* the device cannot run the test */
    RB_REFUSED, /* it cannot honour something that the user gave */
} rb_resolution;

uint64_t rb_default_size(const rb_kernel *kernel, rb_transport transport, bool fill,
                         const rb_caps *caps);
rb_resolution rb_pair_resolve(const rb_test_options *request, const rb_test *test,
                              const rb_caps *caps, rb_pair_settings *pair, rb_error *why);

/* Whether the stream back, which comes next, can use the same connection. */
static inline bool rb_keeps_connection(const rb_pair_settings *pair)
{
    return rb_conn_is_reusable(&pair->conn) && rb_kernels[pair->kernel].kind == RB_BANDWIDTH &&
           !pair->bidirectional && !pair->together && !pair->verify;
}

/* The registered memory that a worker needs.  */
typedef struct {
    uint64_t bytes[2][RB_BUFFERS]; /* as rb_resources has them */
} rb_memory_need;
void rb_pair_need(const rb_pair_settings *pair, rb_memory_need *most);

/* Allocates and registers the buffers, once the port is open. */
bool rb_resources_register(rb_resources *resources, const rb_machine *machine,
                           const rb_memory_options *options, const rb_memory_need *need,
                           rb_error *error);
/* Where the host's buffers lie; -1 if unknown, or on several nodes. */
int32_t rb_resources_memory_node(const rb_resources *resources, const rb_machine *machine);
/* Frees the buffers, and closes the port. */
void rb_resources_close(rb_resources *resources);

/* Call all of these in order. After a failure the rest do nothing, and the last reports it. */
rb_session *rb_session_open(rb_resources *worker, const rb_pair_settings *pair, bool lead,
                            rb_peer peer);
void rb_session_connect(
    rb_session *session); /* under rdma_cm it waits for the peer, in the driver */
void rb_session_greet(rb_session *session);
void rb_session_warm_up(rb_session *session);
/* Only under load: keeps the measurement within the seconds that the load has left. */
void rb_session_end_within(rb_session *session, double left_s);
/* In place of the warm-up, and then before each is measured: streams on all of a fan at once. */
void rb_sessions_stream(rb_session **sessions, uint32_t count, bool timed);
void rb_session_measure(rb_session *session);
/* Frees the session. `outcome` comes blank; only the lead's holds figures. */
void rb_session_finish(rb_session *session, rb_outcome *outcome);
