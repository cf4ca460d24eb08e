/* A session's insides, and the calls that src/pair makes into benchmarks/. Only they include it. */
#pragma once

#include "rdmabench/benchmarks.h"

#include <sched.h>

enum {
    RB_CHUNK = 1024,     /* latency samples between two updates of the statistics */
    RB_RING = 16,        /* requests that a ping-pong posts in turn; the last is signalled */
    RB_SPARE_SENDS = 16, /* room in a send queue for control requests */
    RB_POLL = 32,        /* completions a poll */
};

/* Registered memory for what the two ends exchange besides the test's data. */
typedef struct {
    uint64_t credit[RB_MAX_QPS];  /* written by the peer: the receives that it has reposted */
    uint64_t granted[RB_MAX_QPS]; /* the source of this end's writes to the peer's `credit` */
    uint64_t wanted[2],
        own_wanted; /* the next segment's count: the peer's, in turns, and its source */
    uint64_t scratch, message[3]; /* where a proving read lands, and what ping sends */
} rb_control;

/* A buffer is cut into slots. Data leaves from `out` slots and lands in `in` slots. */
typedef struct {
    uint64_t first, stride, bytes; /* offsets within the buffer */
    uint32_t outs, ins;
    uint32_t ins_per_qp; /* 0 where the queue pairs share their slots */
} rb_layout;

/* One queue pair's requests, and how far its traffic has come. */
typedef struct {
    struct ibv_qp *verbs;
    struct ibv_qp_ex *extended;
    struct ibv_send_wr *requests;
    struct ibv_sge *sges;
    uint64_t posted, completed, reposted; /* messages of the test; receives */
    uint32_t controls;                    /* control requests that have not completed */
    uint32_t index, peer_marks, next_slot;
    bool has_receives;
} rb_qp_state;

/* How much a failure explains. It replaces a failure that comes earlier in this list. */
typedef enum {
    RB_NO_FAILURE,
    RB_PEER_LEFT,
    RB_SYMPTOM, /* a flush, a refused request or a deadline */
    RB_CAUSE,
    RB_FINAL_CAUSE,
} rb_failure;

/* What one end found. The two ends exchange these last. */
typedef struct {
    rb_failure failure;
    rb_status status;
    bool has_events;           /* asynchronous ones, which `why` names */
    uint64_t sent, arrived;    /* timed messages or iterations */
    double seconds, arrival_s; /* that sending them took; on UC and UD, receiving them */
    double worst_rate;         /* messages a second; 0: unknown */
    double interval;           /* half the rate's 95% interval, as a share; 0: unknown */
    double polled_s, on_cpu_s;
    double silent_s, silent_since; /* the longest wait for the fabric, and when it began */
    double late_s; /* the most by which a wait, on the CPU, has outlasted what was in flight */
    bool froze;
    rb_error why;
} rb_end_results;

typedef enum {
    RB_OOB_CONN_INFO,
    RB_OOB_READY,
    RB_OOB_SEGMENT,
    RB_OOB_RESULTS
} rb_oob_type;

/* An out-of-band message. The union has a member for each type, in their order. */
typedef struct {
    rb_oob_type type;
    union {
        rb_conn_info info;
        bool in_order;
        uint64_t count; /* of the next segment; 0: there is none */
        rb_end_results results;
    };
} rb_oob_message;

/* A stream's rates over short intervals of time. Times are in ticks. */
typedef struct {
    uint64_t length, opened_at, opened_with, count;
    double worst, sum, squares;
} rb_intervals;

/* How this end runs the test. It follows from the settings, the device and the warm-up. */
typedef struct {
    bool lead, sends, streams; /* a follower sends too if the stream is bidirectional */
    bool unreliable;           /* UC or UD */
    bool uses_receives;        /* each message takes a receive */
    bool uses_credits;         /* and the sender must wait for them to be reposted */
    bool follower_polls;       /* while the lead runs */
    bool fast;                 /* the loops may assume a cycle counter and no --verify */
    bool in_order;             /* a write's last byte lands last, at both ends */
    uint64_t size;             /* of a message; a ramp may leave it below the pair's */
    uint32_t header;           /* bytes before a received message */
    uint32_t window, burst;    /* messages in flight on a queue pair, and posted in one go */
    rb_layout layout;
} rb_session_mode;

struct rb_session {
    /* Settings: fixed before anything is timed. */
    rb_pair_settings settings;
    const rb_kernel *kernel;
    rb_session_mode mode;

    /* Resources: what the worker lends, and what the session makes and frees. */
    rb_resources *worker;
    struct {
        rb_peer peer;
        const rb_buffer *buffer;
        rb_control *control;
        const struct ibv_mr *control_mr;
        rb_connection *conn;
        rb_qp_state *qps;
        struct ibv_sge receive_sge;
        struct ibv_recv_wr receives[RB_POLL];
    } resources;

    /* State: of the traffic over all queue pairs, of the present wait, and of the measurement. */
    struct {
        uint32_t marks, peer_marks; /* exchanged, and received on every queue pair */
        uint32_t counts;            /* exchanged with marks */
        uint32_t last_qp;           /* that received something */
        uint64_t completed, first_arrival, last_arrival;
    } traffic;
    struct {
        uint64_t spin_mask; /* 0: the core is shared, so every empty poll yields it */
        double idle_since, asked_at, give_up_s;
        double transit_s; /* that what is in flight may take, beyond which a wait counts */
        double watched_s, looked_at; /* how much of the wait this thread has been running for */
        bool armed, gave_up, has_message, told;
        rb_oob_message message;
    } wait;
    struct {
        uint64_t epoch, unchecked;   /* bursts or pings so far; the last burst's messages */
        uint32_t *slots, slot_count; /* where those arrived, if completions tell */
    } verify;
    struct {
        bool timed, settled; /* the warm-up is over; the median is known well enough */
        double started_s;
        uint64_t next_look;  /* the sample at which to see whether it has settled */
        uint64_t slowest;    /* on UC and UD, the ticks of the slowest round trip */
        uint64_t unanswered; /* the ticks for which every message has been lost */
        uint64_t loaded_samples, loaded_ticks; /* under load, those of the warm-up too */
        uint64_t stop_after;                   /* the ticks for which a stream may run this time */
        double s_a_byte;                       /* of its last run; 0 before the first */
        uint64_t timed_ticks;                  /* those for which it has run so far */
        rb_intervals intervals;
        rb_stats *stats;
    } measure;

    /* Results: a kernel's last run, and the whole session's. */
    uint64_t stamped; /* the samples that have stamps, or the messages between a stream's two */
    uint64_t stamps[RB_CHUNK + 1];
    rb_end_results results;
};

RB_INLINE uint64_t rb_out_offset(const rb_session *session, uint64_t slot)
{
    return session->mode.layout.first + slot * session->mode.layout.stride;
}

RB_INLINE uint64_t rb_in_offset(const rb_session *session, uint64_t slot)
{
    return rb_out_offset(session, session->mode.layout.outs + slot);
}

RB_INLINE uint64_t rb_ticks_in(const rb_session *session, double seconds)
{
    return (uint64_t)(RB_MIN(seconds, 1e6) * session->worker->clock.ticks_per_s);
}

RB_INLINE double rb_seconds_in(const rb_session *session, uint64_t ticks)
{
    return (double)ticks / session->worker->clock.ticks_per_s;
}

RB_INLINE void rb_yield_shared_core(const rb_session *session)
{
    if (!session->wait.spin_mask)
        sched_yield();
}

/* stream.c. Streams on all of them for their `stop_after`, and leaves each as its kernel would. */
void rb_stream_fan(rb_session **sessions, uint32_t count);

/* After a follower has sent the message on which the lead goes on. */
RB_INLINE void rb_allow_for_relays(rb_session *session)
{
    if (session->settings.relayed && !session->mode.lead)
        session->wait.transit_s =
            fmax(session->wait.transit_s, session->settings.deadlines.relay_s);
}

void rb_requests_build(rb_session *session, uint64_t size);
void rb_receives_build(rb_session *session);
rb_post_receives_fn rb_post_first_receives;

/* Both ends send a mark on every queue pair, the lead first, and wait for the other's. */
bool rb_exchange_marks(rb_session *session);
/* Exchanges marks, and with them the count that each end wants of the next segment. RC only. */
bool rb_exchange_counts(rb_session *session, uint64_t own, uint64_t *peers);
bool rb_await_controls(rb_session *session);

/* Keeps the failure unless an earlier one explains as much. Always false. */
bool rb_session_fail(rb_session *session, rb_failure failure, rb_status status, const char *format,
                     ...) RB_PRINTF(4, 5);
void rb_find_cause(rb_session *session);
void rb_explain(const rb_session *session, const rb_end_results *peer, rb_outcome *outcome);

void rb_oob_send(rb_session *session, const rb_oob_message *message);
/* Waits for the peer's next message, which must be of this type, and leaves it in `wait`. */
bool rb_oob_receive(rb_session *session, rb_oob_type type);
/* Looks for a message without waiting. False if the peer has left or the run is interrupted. */
bool rb_oob_poll(rb_session *session);
/* Finds the cause of any failure and sends the results at once, since the peer may be waiting. */
void rb_tell_of_failure(rb_session *session);
/* Returns the peer's results, which are blank if it is lost. */
rb_end_results rb_oob_exchange_results(rb_session *session);

/* Copy to and from an offset in the buffer, whatever kind of memory it is. */
bool rb_buffer_fill(rb_session *session, uint64_t offset, const void *from, size_t bytes);
/* Where a GPU has other bytes than `expected`, it waits a moment and reads again. */
bool rb_buffer_read(rb_session *session, uint64_t offset, void *to, const void *expected,
                    size_t bytes);
/* A message's bytes, at an offset in the buffer. No byte is the same in two successive epochs. */
void rb_payload_fill(rb_session *session, uint64_t offset, uint64_t epoch);
bool rb_payload_check(rb_session *session, uint64_t offset, const char *what);
