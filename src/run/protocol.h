/*
 * What the coordinator and the workers say to each other. A message is a type and a body. An empty
 * one is a heartbeat. Most orders are answered by one RB_ANSWER.
 */
#pragma once

#include "rdmabench/run.h"

/* Ranks of other versions must understand the first of each list, and a hello's version. */
typedef enum {
    RB_DISMISS,
    RB_OPEN_PORT,  /* rb_open_order; answered by rb_opened */
    RB_REGISTER,   /* rb_register_order; answered by rb_registered */
    RB_MEASURE,    /* rb_assignment[]; answered by the lead's rb_outcome, or a follower's status */
    RB_COUNT,      /* answered by rb_counter[], holding what each has gained */
    RB_GO,         /* ends the barrier before flows that must overlap */
    RB_CLOSE_PORT, /* before ports are shared out anew; a rank's further workers then end */
    RB_TRACE,      /* rb_ttl_probe; answered by rb_ttl_answer */
} rb_order;

typedef enum {
    RB_ANSWER,
    RB_PROBLEM,    /* in place of an answer: text */
    RB_EVENTS,     /* rb_event[] */
    RB_AT_BARRIER, /* waiting for RB_GO */
    RB_SIGNALLED,
} rb_report;

/* Every rank's first answer, which it sends unasked. */
typedef struct {
    char version[32];
    char options[2048];
    rb_error problem;       /* why this rank cannot go on, if it cannot */
    bool bad_usage;         /* that is no fault of its host */
    rb_inventory inventory; /* whose `ports` the receiver must point at the ones below */
    rb_visible_port ports[];
} rb_hello;

typedef struct {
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
    uint32_t peer; /* its address */
    bool lead;
    rb_pair pair;
    uint32_t cpu; /* lent for this job, where workers take turns on the cores; or RB_NONE */
    rb_pair_settings settings;
} rb_assignment;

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
