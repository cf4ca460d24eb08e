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
    rb_setup reported_setup;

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
    rb_haste haste = type == RB_SIGNALLED   ? RB_AT_ONCE
                     : type == RB_HEARTBEAT ? RB_NEXT_HOP
                     : type == RB_EVENTS    ? RB_WITH_ANSWER
                                            : RB_AS_ANSWER;
    rb_comm_report(worker->comm, haste, (uint8_t)type, body, bytes);
}

/* waiting.c */
/* Shows those who wait for this worker that it lives. Cheap when called often. */
void rb_worker_heartbeat(rb_worker_state *worker);
/* Waits for a message that is more than a heartbeat, for as long as those keep coming. */
bool rb_worker_await(rb_worker_state *worker, uint32_t from, rb_channel channel, double patience_s,
                     rb_message *message);
rb_order rb_worker_await_order(rb_worker_state *worker, rb_message *body);
_Noreturn void rb_worker_abort(rb_worker_state *worker, int status);

/* worker_measure.c */
void rb_worker_measure(rb_worker_state *worker, const rb_message *body);
void rb_worker_report_events(rb_worker_state *worker);

/* worker.c */
/* Waits for the next order and carries it out. False once dismissed. */
bool rb_worker_obey(rb_worker_state *worker);
/* Waits for the workers that it started, and closes its port. */
void rb_worker_close(rb_worker_state *worker);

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
