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

/* One worker's end, for one thread. A rank's Tth worker has the address T * ranks + rank. */
typedef struct rb_comm rb_comm;

/* Returns the end of this rank's first worker. With no backend, this process is the only rank. */
rb_comm *rb_comm_start(const rb_comm_backend *backend);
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

/*
 * For a machine with more workers than cores, where polling would disturb those that measure:
 * senders wake receivers through a local socket named after `name`. With `everyone` on this
 * machine, workers then hardly poll at all. A further call replaces the earlier one.
 */
void rb_comm_share_cores(rb_comm *comm, uint64_t name, double workers_a_core, bool everyone);

/* `data` is valid until this end receives the next. */
typedef struct {
    uint32_t from;
    size_t bytes;
    const void *data;
} rb_message;

/* The message is `head` then `body`, both copied. Those between two workers stay in order. */
void rb_comm_send(rb_comm *comm, uint32_t to, rb_channel channel, const void *head,
                  size_t head_bytes, const void *body, size_t body_bytes);
/* `from` may be RB_NONE for anyone. False at the deadline. */
bool rb_comm_receive(rb_comm *comm, uint32_t from, rb_channel channel, double deadline,
                     rb_message *message);
