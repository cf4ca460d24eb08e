/* What the choice of ports rests on: the weight of each model in the job. */
#pragma once

#include "hosts.h"

typedef struct {
    /* With each candidate at the model's best, so that faults do not count: */
    double gbit_s;      /* of all */
    double host_gbit_s; /* of as many as a host usually has */
    uint32_t users;     /* hosts that have a candidate */
    bool rival;         /* it is the largest, or most of that one's hosts have it too */
    bool main;          /* it is under test */
    uint32_t build;     /* the model that its hosts are compared under */
    bool beside;        /* it is not, and some host has it as well as a main one */
    bool extra;         /* the same, of a host that has the usual number of main ports */
    uint32_t hosts;     /* that have it */
} rb_weight;

typedef struct {
    rb_seen *seen;
    rb_weight *models;
    uint32_t usual_count;     /* of main ports on a host */
    const rb_seen_host *full; /* has so many; or NULL */
    double gbit_s;            /* of one */
} rb_choice;

static inline double rb_model_gbit_s(const rb_seen *seen, uint32_t model)
{
    return fmax(seen->models[model].full_gbit_s, 1);
}

/* Nothing is known of it, so it cannot be told from the fabric. */
static inline bool rb_is_unknown(const rb_seen *seen, const rb_seen_port *port)
{
    return *seen->models[port->model].example->info.open_error;
}

/* weights.c. The caller frees the choice's `models`. */
rb_choice rb_weigh_models(rb_seen *seen);
uint32_t rb_count_main(const rb_choice *work, const rb_seen_host *host);
