/* One rank's side of rank 0's orders. */
#ifndef RUN_WORKER_H
#define RUN_WORKER_H

#include "protocol.h"

typedef struct rb_worker {
    rb_comm *comm;
    const rb_wishes *wishes;
    rb_machine *machine;
    rb_hello *hello;
    rb_found_port found;
    rb_resources rig;
    rb_cpus home; /* where it runs between jobs */
    bool speaks;  /* for its port */
    bool equipped, busy, told_of_signal;
    rb_counter *counters;
    size_t counter_count;

    uint32_t peers[RB_MAX_FAN_IN], peer_count; /* of the sessions under way */
    double pulsed_at;

    /* On rank 0, which must go on directing while it measures. */
    void *director;
    void (*open_gate)(void *director);
    uint64_t cells; /* that rank 0 will have to judge */
} rb_worker;

/* worker.c */
void rb_worker_report(rb_worker *worker, rb_report type, const void *body, size_t bytes);
/* Shows those who wait for this rank that it lives. Cheap when called often. */
void rb_worker_pulse(rb_worker *worker);
/* Waits for rank 0's next order, or ends the job if there is none. */
rb_order rb_worker_await(rb_worker *worker, rb_message *body);
/* Carries out the next order. False once dismissed. */
bool rb_worker_obey(rb_worker *worker);

/* outfit.c: finding, opening and closing what a rank measures with. */
void rb_worker_greet(rb_worker *worker, const char *shared_options, const char *problem);
void rb_worker_take_seat(rb_worker *worker, const rb_seat *seat);
void rb_worker_equip(rb_worker *worker, const rb_equipment *equipment);
void rb_worker_count(rb_worker *worker);
void rb_worker_close(rb_worker *worker);

/* Whether a -d list names this port. */
bool rb_devices_match(const char *list, const rb_port_info *port);

#endif
