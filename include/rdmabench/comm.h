/* Messages between workers. No call waits past its deadline, and waiting sleeps. */
#pragma once

#include "rdmabench/core.h"

typedef enum {
    RB_ORDERS,  /* from the coordinator */
    RB_REPORTS, /* to the coordinator */
    RB_PEERS,   /* between the two ends of a pair */
    RB_CLOSING, /* for rb_comm_stop() alone */
    RB_CHANNELS
} rb_channel;

typedef struct {
    uint32_t rank, tag; /* the rank at the other end */
    void *bytes;
    size_t size;
} rb_packet;

/* What carries bytes between ranks. Its functions are called by one thread at a time. */
typedef struct {
    /* False if no thread but this one may call the others. */
    bool (*start)(uint32_t *rank, uint32_t *rank_count);
    /* Takes over the packet's `bytes`, which come from malloc(). */
    void (*send)(rb_packet packet);
    /* The next that has arrived, whose `bytes` the caller frees. It never waits. */
    bool (*poll)(rb_packet *packet);
    void (*stop)(void);
    void (*abort)(int status); /* ends every rank; any thread may call it at any time */
    void (*version)(char *text, size_t size);
} rb_comm_backend;
extern const rb_comm_backend rb_mpi_backend;

/* ---- mailbox.c ---- */

/* One worker's end, for one thread. A rank's Tth worker has the address T * ranks + rank. */
typedef struct rb_comm rb_comm;

/* Returns the end of this rank's first worker. With no backend, this process is the only rank. */
rb_comm *rb_comm_start(const rb_comm_backend *backend, uint32_t tree_width);
/*
 * Closes all of the rank's ends, once its other workers have finished. Every rank calls it, and it
 * first takes in, and drops, whatever is still on its way.
 */
void rb_comm_stop(rb_comm *comm);
/* It waits for any thread that is inside the backend, so set a watchdog first. */
_Noreturn void rb_comm_abort(rb_comm *comm, int status);
/* To be asked before a second thread uses an end. */
bool rb_comm_allows_threads(const rb_comm *comm, rb_error *error);
/* The end of another worker of the same rank. It outlives its thread, and so does unread mail. */
rb_comm *rb_comm_of_worker(rb_comm *comm, uint32_t thread);

uint32_t rb_comm_address(const rb_comm *comm);
uint32_t rb_comm_rank_count(const rb_comm *comm);
rb_tree rb_comm_tree(const rb_comm *comm);

/*
 * For a machine with more workers than cores, where polling would disturb those that measure:
 * senders wake receivers through a local socket named after `name`. With `everyone` on this
 * machine, workers then hardly poll at all. A further call replaces the earlier one.
 */
void rb_comm_share_cores(rb_comm *comm, uint64_t name, double workers_a_core, bool everyone);

/* For an end with a core of its own: where ranks relay for each other, it polls without a pause. */
void rb_comm_keep_awake(rb_comm *comm, bool awake);

/* Has this end send on RB_PEERS straight to the other's rank, which costs MPI a connection. */
void rb_comm_go_direct(rb_comm *comm, bool direct);

/* `data` is valid until this end receives the next. */
typedef struct {
    uint32_t from;
    size_t bytes;
    const void *data;
    bool is_bundle;    /* of reports, for rb_next_report() */
    uint32_t arrivals; /* with a bundle: further workers that are at a barrier */
} rb_message;

/* The message is `head` then `body`, both copied. Those between two workers stay in order. */
void rb_comm_send(rb_comm *comm, uint32_t to, rb_channel channel, const void *head,
                  size_t head_bytes, const void *body, size_t body_bytes);
/* `from` may be RB_NONE for anyone. False at the deadline. A rank relays only within this call. */
bool rb_comm_receive(rb_comm *comm, uint32_t from, rb_channel channel, double deadline,
                     rb_message *message);

/* ---- scatter.c and bundles.c: orders go down the tree, and reports come up ---- */

/* A part for the first workers of several ranks in a row. Each gets it with a count of 1. */
typedef struct {
    uint32_t address;
    uint16_t count;
    uint16_t skipped; /* the workers that came before `address`, until the run was split */
} rb_run_head;

/* Each part begins with a worker's address, as a uint32_t. A worker's parts are adjacent. */
typedef struct {
    const void *head, *parts;
    size_t head_bytes, part_bytes, count; /* `head_bytes` is a multiple of 8 */
    bool in_runs;                         /* each part begins with a whole rb_run_head */
} rb_scatter;

static inline rb_run_head rb_run_at(const rb_scatter *orders, size_t part)
{
    const void *start = (const char *)orders->parts + part * orders->part_bytes;
    return orders->in_runs ? *(const rb_run_head *)start
                           : (rb_run_head){*(const uint32_t *)start, .count = 1};
}

/*
 * Each of those workers gets the head and its own parts on RB_ORDERS, and owes one answer. Without
 * a head it gets an empty message, and owes none.
 */
void rb_comm_scatter(rb_comm *comm, const rb_scatter *orders);
/* In place of that answer: the worker is at a barrier. These go up as a count. */
void rb_comm_arrive(rb_comm *comm);
/* The workers of the last scatter that had a head get this one, and owe an answer again. */
void rb_comm_release(rb_comm *comm, const void *head, size_t head_bytes);

typedef enum {
    RB_AS_ANSWER,   /* it goes up once the subtree owes no more */
    RB_WITH_ANSWER, /* it waits for that too */
    RB_NEXT_HOP,    /* it goes to the parent now, with all that is waiting */
    RB_AT_ONCE,
} rb_haste;

/* To worker 0, on RB_REPORTS. */
void rb_comm_report(rb_comm *comm, rb_haste haste, uint8_t type, const void *body, size_t bytes);
/* Whether a worker of this rank's subtree has not answered yet. */
bool rb_comm_awaits_answers(rb_comm *comm);

/* In a bundle, each report's body follows this, and is padded to a multiple of 8. */
typedef struct {
    uint32_t from;
    uint32_t bytes : 24, type : 8;
} rb_report_head;

/* Takes the next report off a bundle; NULL at its end. */
static inline const rb_report_head *rb_next_report(rb_message *bundle)
{
    const rb_report_head *head = bundle->data;
    if (!bundle->bytes)
        return NULL;
    size_t bytes = sizeof *head + ((size_t)head->bytes + 7) / 8 * 8;
    bundle->data = (const char *)head + bytes;
    bundle->bytes -= bytes;
    return head;
}
