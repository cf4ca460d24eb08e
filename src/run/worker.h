/* A worker's side of the coordinator's orders. */
#pragma once

#include "deadlines.h"
#include "protocol.h"

#include <pthread.h>

/* What the workers of one rank share. It does not change once they run. */
typedef struct {
    const rb_worker_options *options;
    rb_timeouts timeouts;
    rb_machine *machine;
    rb_pci_map pci;
    rb_hello *hello;
} rb_rank_state;

typedef struct rb_worker_state {
    const rb_rank_state *rank;
    rb_comm *comm;
    rb_deadlines deadlines;
    rb_found_port found;
    rb_resources resources;
    rb_cpus home; /* where it runs between jobs */
    bool reads_counters, busy, told_of_signal;
    rb_counter *counters;
    size_t counter_count;

    uint32_t peers[RB_MAX_FAN_IN], peer_count; /* of the sessions under way */
    double beat_at;

    /* A rank's first worker starts the others, a thread each. */
    struct rb_worker_state *others;
    uint32_t other_count;
    pthread_t thread;

    /* The coordinator shares a thread with worker 0, and must go on with its duties through it. */
    struct {
        void *self;
        void (*heartbeat)(void *self);
        void (*end_barrier)(void *self);
    } coordinator;
} rb_worker_state;

static inline void rb_worker_report(rb_worker_state *worker, rb_report type, const void *body,
                                    size_t bytes)
{
    rb_send(worker->comm, 0, RB_REPORTS, type, body, bytes);
}

/* worker.c */
/* Shows those who wait for this worker that it lives. Cheap when called often. */
void rb_worker_heartbeat(rb_worker_state *worker);
/* Waits for the next order and carries it out. False once dismissed. */
bool rb_worker_obey(rb_worker_state *worker);
/* Waits for the workers that it started, and closes its port. */
void rb_worker_close(rb_worker_state *worker);
_Noreturn void rb_worker_abort(rb_worker_state *worker, int status);

/* worker_setup.c */
/* Fills in the rank's machine and hello, and returns the hello's size. */
size_t rb_take_inventory(rb_rank_state *rank, const char *shared_options, const char *problem);
/* These three answer the coordinator, unless they fail. */
bool rb_worker_open_port(rb_worker_state *worker, const rb_open_order *order, rb_error *error);
bool rb_worker_register(rb_worker_state *worker, const rb_register_order *order, rb_error *error);
void rb_worker_count(rb_worker_state *worker);
/* Whether a -d list names this port. */
bool rb_devices_match(const char *list, const rb_port_info *port);

/* trace.c */
rb_ttl_answer rb_trace_path(const rb_ttl_probe *probe, void (*heartbeat)(rb_worker_state *),
                            rb_worker_state *worker);

/* worker_gpu.c */
bool rb_take_gpu_inventory(rb_rank_state *rank, rb_error *error);
/* Once the port is open. `index` is in the rank's list, or RB_NONE. */
bool rb_worker_open_gpu(rb_worker_state *worker, uint32_t index, rb_error *error);
