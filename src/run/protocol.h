/*
 * What rank 0 and the ranks say to each other. A message is a type and a body. An empty one only
 * shows that its sender lives. Most orders are answered by one RB_ANSWER.
 */
#ifndef RUN_PROTOCOL_H
#define RUN_PROTOCOL_H

#include "rdmabench/comm.h"

#include "rdmabench/run.h"

/* Ranks of other versions must understand the first of each list, and a hello's version. */
typedef enum {
    RB_DISMISS,
    RB_TAKE_SEAT, /* rb_seat; answered by rb_seated */
    RB_EQUIP,     /* rb_equipment; answered by rb_equipped */
    RB_MEASURE,   /* rb_assignment[]; answered by the lead's rb_outcome, or a follower's status */
    RB_COUNT,     /* answered by rb_counter[], holding what each has gained */
    RB_GO,        /* to flows that must overlap */
} rb_order;

typedef enum {
    RB_ANSWER,
    RB_PROBLEM, /* in place of an answer: text */
    RB_EVENTS,  /* rb_event[] */
    RB_AT_GATE, /* waiting for RB_GO */
    RB_SIGNALLED,
} rb_report;

typedef struct {
    rb_port_info info;
    rb_adapter_info adapter;
    rb_cpus near; /* or those of --numa-node */
    bool chosen;  /* by -d and -i */
} rb_offer;

/* Every rank's first answer, which it sends unasked. */
typedef struct {
    char version[32];
    char options[2048];
    rb_error problem; /* why this rank cannot go on, if it cannot */
    bool bad_usage;   /* that is no fault of its host */
    rb_site site;
    bool named_devices, keep_binding;
    uint32_t offer_count;
    rb_offer offers[];
} rb_hello;

typedef struct {
    uint32_t offer;
    rb_cpus cpus; /* empty: stay put */
    bool own_core, speaks, one_machine;
    double ranks_a_core;
    uint64_t bell;
} rb_seat;

typedef struct {
    rb_port_info info;
    rb_adapter_info adapter;
    rb_caps caps;
} rb_seated;

typedef struct {
    rb_memory_need need;
    uint64_t cells; /* the most that rank 0 will hold */
} rb_equipment;

typedef struct {
    rb_placement placement;
    bool cycles;
} rb_equipped;

typedef struct {
    uint32_t peer;
    bool lead;
    uint32_t cpu; /* lent for this job, where ranks take turns on the cores; or RB_NONE */
    rb_pair_settings work;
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

/* Starting takes long where many ranks share a core, or a file system is slow. */
#define RB_STARTING_S 120.0

#endif
