/* The coordinator's view of the job. */
#pragma once

#include "worker.h"

typedef struct {
    uint32_t address;
    bool awaited;
    double heard_at;
} rb_worker_record;

struct rb_coordinator {
    const rb_comm_backend *backend;
    rb_rank_state rank;        /* rank 0's */
    rb_worker_state worker;    /* worker 0's */
    rb_hello **hellos;         /* by rank */
    rb_inventory *inventories; /* likewise */
    rb_strings allocation;
    rb_seen *seen;
    rb_worker_record *workers;
    rb_binding *bindings; /* by worker */
    rb_setup *setups;     /* likewise: the last that each has reported */
    rb_caps *caps;        /* by worker */
    uint32_t *worker_at;  /* by address */
    uint32_t rank_count, worker_count;
    uint64_t token;

    rb_result *result; /* once its cluster is known */
    bool running;
    struct rb_gathering *gathering; /* under way, or NULL */
    uint32_t awaited_count;
    uint32_t barriers; /* how often the workers that have orders will wait for RB_GO */
    bool host_failed;
    bool broken;   /* some workers cannot be dismissed in good order */
    rb_error stop; /* why the run cannot go on */
};

/* The head is what all share; the order's type is put before it. */
void rb_send_orders(rb_coordinator *coordinator, rb_order order, rb_scatter orders);
void rb_order_everyone(rb_coordinator *coordinator, rb_order order, const void *head, size_t bytes);
/* The same for the first worker of each port that is open. */
void rb_order_ports(rb_coordinator *coordinator, rb_order order);
typedef void rb_answer_fn(void *context, uint32_t worker, const rb_message *body);
/*
 * Carries out worker 0's own order, and waits for every answer. `take` may be NULL. False, with the
 * reason in `stop`, if a worker had a problem or was lost, or the run was interrupted.
 */
bool rb_gather(rb_coordinator *coordinator, rb_answer_fn *take, void *context);
/* Sets `stop` to a problem that may be many ranks'. `others` counts the rest of them. */
void rb_stop_for(rb_coordinator *coordinator, const char *who, uint32_t others,
                 const char *problem);
void rb_stop_for_signal(rb_coordinator *coordinator);
