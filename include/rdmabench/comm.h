/* Messages between workers. No call waits past its deadline, and waiting sleeps. */
#ifndef RDMABENCH_COMM_H
#define RDMABENCH_COMM_H

#include "rdmabench/core.h"

typedef enum {
    RB_ORDERS,  /* from rank 0 */
    RB_REPORTS, /* to rank 0 */
    RB_NOTES,   /* between the two ends of a pair */
} rb_channel;

/* Valid until the next one is received. */
typedef struct {
    uint32_t from;
    size_t bytes;
    const void *data;
} rb_message;

typedef struct rb_comm rb_comm;

rb_comm *rb_comm_start(void);
void rb_comm_stop(rb_comm *comm);
_Noreturn void rb_comm_abort(int status);

uint32_t rb_comm_rank(const rb_comm *comm);
uint32_t rb_comm_size(const rb_comm *comm);
void rb_comm_version(char *text, size_t size);

/*
 * For a machine with more ranks than cores, where polling would disturb the ranks that measure:
 * senders wake receivers through a local socket named after `name`. With `everyone` on this
 * machine, ranks then hardly poll at all.
 */
void rb_comm_share_cores(rb_comm *comm, uint64_t name, double ranks_a_core, bool everyone);

/* The message is `head` then `body`, both copied. */
void rb_comm_send(rb_comm *comm, uint32_t to, rb_channel channel, const void *head,
                  size_t head_bytes, const void *body, size_t body_bytes);
/* `from` may be RB_NONE for anyone. False at the deadline. */
bool rb_comm_receive(rb_comm *comm, uint32_t from, rb_channel channel, double deadline,
                     rb_message *message);

#endif
