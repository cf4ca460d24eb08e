/* The timed kernels, and what they run with. */
#ifndef RDMABENCH_BENCHMARKS_H
#define RDMABENCH_BENCHMARKS_H

#include "rdmabench/verbs.h"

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

/* How long a pair waits for each thing. rb_set_pair_deadlines() gives the values and reasons. */
typedef struct {
    double connect_s, idle_s, find_cause_s;
    double segment_s, pause_s, quiet_s, unasked_s;
    double lost_marks_s, lost_reply_least_s, lost_reply_most_s;
} rb_pair_deadlines;

/* One measurement with every default resolved; the same at both ends. */
typedef struct {
    uint32_t kernel;
    uint64_t size, seed;
    uint64_t iterations; /* 0: by time */
    double duration_s;   /* by time */
    double delay_s;      /* before it starts, so that a load is under way */
    double load_s;       /* how long that load is sure to last, the delay included */
    bool until_settled;  /* latency may stop early, once its median is known */
    bool ramp_size, ramp_depth, together, probe;
    bool bidirectional, with_immediate, compare_and_swap, verify, histogram;
    bool proven_by_read;
    uint32_t depth, post_list, signal_every;
    uint32_t batch; /* the larger of those two */
    rb_conn_settings link;
    rb_pair_deadlines deadlines;
} rb_pair_settings;

/* What a rank keeps for the whole run. */
typedef struct {
    rb_open_port port;
    rb_region strict, stream;
    rb_clock clock;
    rb_label label;
    bool own_core;
} rb_resources;

/* The way to the other end outside the fabric. It is never used while a sample is timed. */
typedef struct {
    void *self;
    void (*send)(void *self, const void *message, size_t bytes);
    /* False if no note has come; with `wait`, that the peer is lost or the run interrupted. */
    bool (*receive)(void *self, void *message, size_t room, bool wait);
} rb_peer;

enum {
    RB_CHUNK = 1024,       /* latency samples between two updates of the statistics */
    RB_RING = 16,          /* a ping-pong signals one request in so many */
    RB_SPARE_SENDS = 16,   /* room in a send queue for marks and credits */
    RB_SPARE_RECEIVES = 4, /* that credits leave for marks */
    RB_POLL = 32,          /* completions a poll */
};

/* The start of the strict region. */
typedef struct {
    uint64_t credit[RB_MAX_QPS]; /* written by the peer: the receives that it has reposted */
    uint64_t granted[RB_MAX_QPS];
    uint64_t scratch;
    uint64_t message[3];
} rb_control;

/* Data leaves from the `out` slots and lands in the `in` slots, at both ends alike. */
typedef struct {
    uint64_t first, stride, bytes; /* offsets within the region */
    uint32_t outs, ins;
    uint32_t ins_per_qp; /* the slots of each queue where they have their own, else 0 */
} rb_layout;

/* One queue pair's traffic. */
typedef struct {
    struct ibv_qp *verbs;
    struct ibv_qp_ex *extended;
    struct ibv_send_wr *requests;
    uint64_t posted, completed; /* messages of the test */
    uint64_t reposted;          /* receives */
    uint32_t controls;          /* marks and credits that have not completed */
    uint32_t peer_marks;
    uint32_t next_slot;
    bool has_receives;
} rb_qp_state;

/* A failure replaces one that is lower in this list, since it explains more. */
typedef enum {
    RB_NO_FAILURE,
    RB_PEER_LEFT,
    RB_SYMPTOM, /* a flush, a refused request or a deadline */
    RB_CAUSE,
    RB_FINAL_CAUSE,
} rb_failure;

/* One end's account of a session, which both exchange last. */
typedef struct {
    rb_failure failure;
    rb_status status;
    bool has_events;        /* asynchronous ones, told in `why` */
    uint64_t sent, arrived; /* timed messages or iterations */
    double seconds;         /* that sending them took */
    double arrival_s;       /* that receiving them took, on UC and UD */
    double worst_rate;      /* messages a second; 0: unknown */
    double interval;        /* as a share; 0: unknown */
    double polled_s, on_cpu_s;
    rb_error why;
} rb_end_results;

typedef enum {
    RB_OOB_CONN_INFO,
    RB_OOB_READY,
    RB_OOB_SEGMENT,
    RB_OOB_RESULTS
} rb_oob_type;

typedef struct {
    rb_oob_type type;
    union {
        rb_conn_info info;
        bool in_order;
        uint64_t count; /* of the next segment; 0: there is none */
        rb_end_results results;
    };
} rb_oob_message;

/* The rates of a stream's short windows. Times are in ticks. */
typedef struct {
    uint64_t length, opened_at, opened_with;
    uint64_t count;
    double worst, sum, squares;
} rb_windows;

/* A latency's samples under load so far, those of the warm-up too. */
typedef struct {
    uint64_t samples, ticks;
} rb_pace;

struct rb_session {
    rb_resources *resources;
    rb_pair_settings settings;
    const rb_kernel *kernel;
    rb_peer peer;
    rb_connection *conn;
    bool lead;
    bool unreliable;     /* UC or UD */
    bool uses_receives;  /* each message takes a receive */
    bool uses_credits;   /* and the sender must wait for them to be reposted */
    bool follower_polls; /* the follower polls while the lead runs */
    bool fast;           /* nothing keeps it from the specialised loops */
    bool in_order;

    const rb_region *region;
    rb_layout layout;
    rb_control *control;
    uint64_t size; /* of a message; below the work's after a ramp */
    rb_qp_state *qps;
    uint32_t last_qp; /* that received something */
    struct ibv_send_wr *requests;
    struct ibv_sge *sges;
    struct ibv_recv_wr receives[RB_POLL];
    struct ibv_sge receive_sge;
    uint32_t header; /* bytes before a received message */

    uint32_t marks, peer_marks; /* exchanged, and received on every lane */
    uint64_t completed;         /* over all lanes */
    uint64_t first_arrival, last_arrival;

    /* Waiting. */
    uint64_t spin_mask;
    double idle_since, asked_at, give_up_s;
    bool armed, gave_up, has_message;
    rb_oob_message message;

    /* Measuring. */
    bool timed;
    double started_s;
    uint64_t epoch;      /* under --verify, of the pattern; in ping, the iteration */
    uint64_t unverified; /* messages of the last burst */
    uint32_t *arrived_slots, arrived_count;
    rb_stats *stats;
    uint64_t *stamps;
    uint64_t stamped; /* samples between the stamps; of a stream, messages between the first two */
    bool settled;
    uint64_t next_look;           /* at whether it has settled */
    uint64_t slowest, unanswered; /* in ticks, on UC and UD: a round trip, and a run of losses */
    uint32_t window, burst;       /* messages in flight on a lane, and posted in one go */
    uint64_t stop_after, timed_ticks;
    rb_windows windows;
    rb_pace pace;
    rb_end_results results;
};

RB_INLINE uint64_t rb_out_offset(const rb_session *session, uint64_t slot)
{
    return session->layout.first + slot * session->layout.stride;
}

RB_INLINE uint64_t rb_in_offset(const rb_session *session, uint64_t slot)
{
    return rb_out_offset(session, session->layout.outs + slot);
}

RB_INLINE char *rb_at(const rb_session *session, uint64_t offset)
{
    return session->region->buffer.start + offset;
}

RB_INLINE uint64_t rb_now(const rb_session *session, bool fast)
{
    return rb_ticks(fast || session->resources->clock.cycles);
}

RB_INLINE uint64_t rb_ticks_in(const rb_session *session, double seconds)
{
    return (uint64_t)(RB_MIN(seconds, 1e6) * session->resources->clock.ticks_per_s);
}

/* work.c */
rb_layout rb_buffer_layout(const rb_pair_settings *settings);

/* requests.c */
void rb_requests_build(rb_session *session, uint64_t size);
/* A send of `bytes` from the control block, not signalled. */
struct ibv_send_wr rb_control_request(const rb_session *session, const rb_qp_state *qp,
                                      struct ibv_sge *sge, void *from, uint32_t bytes);
bool rb_post_control(rb_session *session, rb_qp_state *qp, struct ibv_send_wr *request);

/* receives.c */
rb_post_receives_fn rb_post_first_receives;
bool rb_take_receives(rb_session *session, const struct ibv_wc *completions, int count);
int rb_reap_receives(rb_session *session);
bool rb_grant_credit(rb_session *session, rb_qp_state *qp);
/* Both ends send an empty message on every lane, the lead first, and see the other's. */
bool rb_exchange_marks(rb_session *session);
bool rb_serve(rb_session *session);
bool rb_await_controls(rb_session *session);

/* failure.c. Those that return anything return false. */
bool rb_session_fail(rb_session *session, rb_failure failure, rb_status status, const char *format,
                     ...) RB_PRINTF(4, 5);
bool rb_bad_completion(rb_session *session, enum ibv_wc_status status, uint32_t vendor_error);
bool rb_bad_call(rb_session *session, const char *doing, int failure);
void rb_find_cause(rb_session *session);
void rb_explain(const rb_session *session, const rb_end_results *peer, rb_outcome *outcome);

/* notes.c */
void rb_oob_send(rb_session *session, const rb_oob_message *message);
/* Waits for the peer's next note, which must be of this type, and leaves it in `note`. */
bool rb_oob_receive(rb_session *session, rb_oob_type type);
/* Looks for a note without waiting. False if the peer has left or the run is interrupted. */
bool rb_oob_poll(rb_session *session);
/* The last notes. The peer's tally is blank if it is lost. */
rb_end_results rb_oob_exchange_results(rb_session *session);

/* pattern.c. No byte is the same in two successive epochs. */
void rb_payload_fill(const rb_session *session, char *to, uint64_t epoch);
bool rb_payload_check(rb_session *session, const char *found, uint64_t epoch, const char *what);

/* verify.c */
void rb_verify_prepare(rb_session *session);
bool rb_verify_check(rb_session *session, uint64_t count);

/* How much to measure: whichever runs out first. */
typedef struct {
    uint64_t count;
    double seconds;
} rb_run_length;

/* latency.c and bandwidth.c: what turns a kernel's runs into figures. */
typedef struct {
    bool (*warm_up)(rb_session *session);
    bool (*segment)(rb_session *session, rb_run_length length);
    void (*figures)(const rb_session *session, const rb_end_results *peer, rb_outcome *outcome);
} rb_measurement_ops;
extern const rb_measurement_ops rb_latency_measurement, rb_bandwidth_measurement;

RB_INLINE const rb_measurement_ops *rb_measurement_of(const rb_session *session)
{
    return session->kernel->kind == RB_BANDWIDTH ? &rb_bandwidth_measurement
                                                 : &rb_latency_measurement;
}

/* A stream's report, now and then, of its messages so far. Returns the ticks until the next. */
uint64_t rb_close_window(rb_session *session, uint64_t ticks, uint64_t messages);

float rb_lost_pct(const rb_end_results *sender, const rb_end_results *receiver);

/* The kernels. */
bool rb_write_lat_lead(rb_session *session, uint64_t count);
bool rb_write_lat_follow(rb_session *session);
bool rb_send_lat_lead(rb_session *session, uint64_t count);
bool rb_send_lat_follow(rb_session *session);
bool rb_fetch_lat_lead(rb_session *session, uint64_t count);
bool rb_stream_lead(rb_session *session, uint64_t count);
bool rb_ping_lead(rb_session *session, uint64_t count);
bool rb_ping_follow(rb_session *session);

#endif
