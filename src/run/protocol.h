/*
 * What the coordinator and the workers say to each other. An order is a type, what all who get it
 * share, and a worker's own parts. An empty one is a heartbeat. Most are answered by one RB_ANSWER.
 */
#pragma once

#include "rdmabench/run.h"

/* Ranks of other versions must understand the first of each list, and a hello's version. */
typedef enum {
    RB_DISMISS,
    RB_OPEN_PORT,  /* rb_open_order; answered by rb_opened */
    RB_REGISTER,   /* rb_register_order; answered by rb_registered */
    RB_MEASURE,    /* rb_measure_order and rb_assignment[]; answered as rb_pack_outcome() has it */
    RB_COUNT,      /* answered by rb_counter[], holding what each has gained */
    RB_GO,         /* ends a barrier */
    RB_CLOSE_PORT, /* before ports are shared out anew; a rank's further workers then end */
    RB_ROLL_CALL,  /* answered with nothing */
    RB_TRACE,      /* rb_trace_order; answered by rb_ttl_answer */
} rb_order;

typedef enum {
    RB_ANSWER,
    RB_PROBLEM, /* in place of an answer: text */
    RB_EVENTS,  /* rb_event[] */
    RB_SIGNALLED,
    RB_HEARTBEAT,
} rb_report;

/* Every rank's first answer, which it sends unasked, and by itself, after its type. */
typedef struct {
    char version[32];
    char options[2048];
    rb_error problem;       /* why this rank cannot go on, if it cannot */
    bool bad_usage;         /* that is no fault of its host */
    rb_inventory inventory; /* whose `ports` the receiver must point at the ones below */
    rb_visible_port ports[];
} rb_hello;

typedef struct {
    uint32_t address;
    rb_binding binding;
    uint32_t threads; /* the further workers that this one must start in its rank */
    bool reads_counters, one_machine;
    uint64_t socket_name; /* for rb_comm_share_cores() */
} rb_open_order;

typedef struct {
    rb_found_port found;
    rb_caps caps;
} rb_opened;

typedef struct {
    rb_memory_need need;
    uint64_t cells; /* the most that the result will hold */
} rb_register_order;

typedef struct {
    rb_placement placement;
    bool cycles;
} rb_registered;

typedef struct {
    uint32_t address;
    rb_ttl_probe probe;
} rb_trace_order;

/* A batch has few different settings, so each assignment names one of them. */
typedef struct {
    uint64_t seed;
    uint32_t settings_count;
    /*
     * Ranks that must relay wait at a barrier before they block in rdma_cm, and before they time.
     */
    bool waits_to_connect, waits_to_time;
    rb_pair_settings settings[];
} rb_measure_order;

#define RB_NO_CPU UINT16_MAX

typedef struct {
    rb_run_head run;
    uint32_t peer; /* its address */
    uint32_t job;
    uint16_t src, dst; /* the workers */
    uint16_t settings, label_index;
    uint16_t cpu; /* lent for this job, where workers take turns on the cores; or RB_NO_CPU */
    bool lead;
    bool jobs_fall; /* along the run */
} rb_assignment;

/*
 * A worker derives its job from its place in the run: in a round of all pairs, each next worker
 * meets the one before the last one's peer.
 */
static inline rb_assignment rb_own_assignment(rb_assignment first)
{
    uint16_t place = first.run.skipped;
    first.peer -= place;
    first.job = first.jobs_fall ? first.job - place : first.job + place;
    first.src = (uint16_t)(first.lead ? first.src + place : first.src - place);
    first.dst = (uint16_t)(first.lead ? first.dst - place : first.dst + place);
    first.run.skipped = 0;
    return first;
}

/* The answer has one for each job that the worker led, and a last one if any of its jobs failed. */
typedef struct {
    uint32_t job; /* RB_NONE for that, which has only the worst status */
    uint8_t status;
    bool has_reverse : 1, has_setup : 1, has_silence : 1, has_detail : 1, has_histogram : 1;
    uint16_t
        words; /* a bit for each of the cells' figures, and for their flow label, that is sent */
} rb_outcome_head;

/* outcomes.c. Both ends keep the worker's `last` setup, which is then not sent again. */
/* `room` holds an rb_outcome and its head. Returns the bytes written. */
size_t rb_pack_outcome(uint32_t job, const rb_outcome *outcome, bool bidirectional, rb_setup *last,
                       void *room);
/* Fills in a blank outcome, and returns the next head. */
const rb_outcome_head *rb_unpack_outcome(const rb_outcome_head *head, rb_setup *last,
                                         rb_outcome *outcome);

static inline void rb_send(rb_comm *comm, uint32_t to, rb_channel channel, uint64_t type,
                           const void *body, size_t bytes)
{
    rb_comm_send(comm, to, channel, &type, sizeof type, body, bytes);
}

/* Returns the type, and leaves the body in the message. */
static inline uint64_t rb_unwrap(rb_message *message)
{
    const uint64_t *type = message->data;
    message->data = type + 1;
    message->bytes -= sizeof *type;
    return *type;
}
