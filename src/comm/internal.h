/* What the files of src/comm share. */
#pragma once

#include "rdmabench/comm.h"
#include "rdmabench/host.h"

#include <pthread.h>

/*
 * A tag holds the two ends' threads and the channel. Between first workers it is the bare channel,
 * as in every version, so that a job of mixed versions can be refused. The tree has tags that no
 * worker uses, since only first workers close.
 */
enum {
    RB_MOST_THREADS = 256,
    RB_RELAYED_TAG = RB_CLOSING + RB_CHANNELS,     /* the message, and then rb_relay_tail */
    RB_SCATTER_TAG = RB_RELAYED_TAG + RB_CHANNELS, /* rb_scatter_head, the head and the parts */
    RB_BUNDLE_TAG = RB_SCATTER_TAG + RB_CHANNELS,  /* reports, and then rb_bundle_tail */
};

typedef struct {
    uint32_t from, to, channel; /* addresses */
    uint32_t width;             /* the sender's, since ranks may turn out to disagree */
} rb_relay_tail;

typedef struct {
    uint32_t head_bytes;
    uint16_t part_bytes; /* 0 for a release, which has no parts */
    uint16_t in_runs;
} rb_scatter_head;

typedef struct {
    uint32_t answers, urgent;
    uint32_t arrivals; /* those of the answers that are no report */
} rb_bundle_tail;

typedef struct rb_envelope {
    struct rb_envelope *next;
    rb_message message;
} rb_envelope;

typedef struct {
    char *data;
    size_t length, capacity;
} rb_bytes;

/* Returns where it has put them, and leaves as much room again as the tail of any packet takes. */
RB_INLINE void *rb_bytes_add(rb_bytes *bytes, const void *more, size_t size)
{
    if (!bytes->data || bytes->length + size + sizeof(rb_relay_tail) > bytes->capacity) {
        bytes->capacity = 2 * (bytes->length + size) + sizeof(rb_relay_tail);
        bytes->data = rb_resize(bytes->data, bytes->capacity, 1);
    }
    bytes->length += size;
    return size ? memcpy(bytes->data + bytes->length - size, more, size) : NULL;
}

typedef struct {
    const rb_comm_backend *backend;
    pthread_mutex_t lock; /* over the backend, every queue, and all below */
    uint32_t rank;
    rb_tree tree;
    rb_comm *ends;   /* a list */
    int64_t balance; /* messages sent less messages received, but for RB_CLOSING and the tree's */
    bool one_thread, closing;

    uint32_t parent, *children, child_count;
    uint32_t subtree_end;
    int64_t owed;  /* answers of the subtree that have not reached this rank */
    rb_bytes held; /* reports that wait for those */
    rb_bundle_tail held_tail;
    bool at_barrier; /* some of the subtree are, and will owe an answer again */

    /* Who got the last order: */
    bool *ordered_children;
    uint32_t *ordered_here, ordered_here_count; /* addresses */
    uint32_t ordered_count;                     /* in the whole subtree */
} rb_process;

struct rb_comm {
    rb_process *shared;
    rb_comm *next;
    uint32_t address;
    rb_envelope *queues[RB_CHANNELS], **tails[RB_CHANNELS];
    void *received;   /* the bytes of the last message */
    double active_at; /* when something last came or went */
    double longest_nap_s;
    int waker; /* a local socket by which senders wake this end, or -1 */
    uint64_t waker_name;
    bool all_wake, was_woken, awake, direct;
};

/* ends.c. These need the lock, but for the last. */
rb_comm *rb_end_at(rb_process *shared, uint32_t address);
/* Takes over the message's data. */
void rb_deliver_mail(const rb_comm *by, uint32_t to, rb_channel channel, rb_message message);
void rb_wake(const rb_comm *by, uint32_t address);
void rb_nap(rb_comm *comm, double now, double deadline);

static inline void rb_send_packet(rb_comm *by, rb_packet packet, uint32_t to_wake)
{
    by->shared->backend->send(packet);
    rb_wake(by, to_wake);
}

/* The rest need the lock, but for the first, and take over the bytes. */

/* scatter.c */
void rb_find_children(rb_process *shared);
void rb_take_orders(rb_comm *by, rb_packet packet);
/* bundles.c */
void rb_take_bundle(rb_comm *by, rb_packet packet);
/* relay.c. `bytes` has room for an rb_relay_tail after its `size`. */
void rb_route_mail(rb_comm *by, rb_relay_tail way, void *bytes, size_t size);
void rb_take_packet(rb_comm *by, rb_packet packet);
