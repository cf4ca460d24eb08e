/* The timed kernels, and what a worker gives them to run with. */
#pragma once

#include "rdmabench/verbs.h"

/* One end of one measurement between two workers. One end leads and the other follows. */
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
    /* Runs up to `count` iterations or messages. False if the session has failed. */
    bool (*lead)(rb_session *session, uint64_t count);
    /* Answers until the lead ends the phase; NULL if the follower's adapter does it all. */
    bool (*follow)(rb_session *session);
} rb_kernel;

extern const rb_kernel rb_kernels[]; /* the last has no name */
const rb_kernel *rb_kernel_find(const char *name);

/* How long a pair waits for each thing. rb_set_pair_deadlines() gives the values and reasons. */
typedef struct {
    double connect_s, idle_s, find_cause_s, freeze_s;
    double slowest_s_a_byte; /* assumed of a link until it has been timed */
    double segment_s, pause_s, quiet_s, unasked_s, relay_s;
    double lost_marks_s, lost_reply_least_s, lost_reply_most_s;
} rb_pair_deadlines;

/* One measurement with every default resolved; the same at both ends. */
typedef struct {
    uint32_t kernel; /* index into rb_kernels */
    uint64_t size, seed;
    uint64_t iterations;        /* 0: run for duration_s */
    double duration_s, delay_s; /* a latency under load is delayed until the load is under way */
    double load_s;              /* how long that load is sure to last, the delay included */
    bool until_settled;         /* a latency may stop early, once its median is known */
    bool ramp_size, ramp_depth; /* the warm-up lowers these to what the link carries */
    bool together, probe;       /* other pairs run at the same time; the pair only connects */
    bool relayed;   /* other pairs need these ranks to relay, which they cannot while they time */
    bool direct;    /* its ends talk over MPI without them */
    bool fanned;    /* its workers stream to other peers too */
    bool impatient; /* it fails as soon as it has frozen */
    bool gpu;       /* the data is in GPU memory */
    bool bidirectional, compare_and_swap, verify, histogram;
    bool uses_receives;  /* a send, or a write with immediate data */
    bool proven_by_read; /* a read follows each batch, to show that the batch arrived */
    uint32_t depth, post_list, signal_every;
    uint32_t batch; /* the larger of post_list and signal_every */
    rb_conn_settings conn;
    rb_pair_deadlines deadlines;
} rb_pair_settings;

/* Each is in host memory, and may be in a GPU's as well. */
enum {
    RB_STRICT_BUFFER, /* for latency and ping: in strict PCIe order, since it may be polled */
    RB_STREAM_BUFFER, /* for bandwidth */
    RB_BUFFERS
};

/* What a worker keeps for the whole run. No two threads share one. */
typedef struct {
    rb_open_port port;
    rb_gpu gpu;
    rb_buffer buffers[2][RB_BUFFERS]; /* the host's, then the GPU's */
    rb_clock clock;
    rb_label label; /* the host and port, for errors */
    bool own_core;
} rb_resources;

/* Carries messages to the other end out of band. It is never used while a sample is timed. */
typedef struct {
    void *self;
    void (*send)(void *self, const void *message, size_t bytes);
    /* False if none has come; with `wait`, that means a lost peer or an interrupted run. */
    bool (*receive)(void *self, void *message, size_t room, bool wait);
} rb_peer;
