/* The job's hosts with every port that their ranks see, under test or not. */
#pragma once

#include "rdmabench/plan.h"

/* Why a port cannot be in the fabric under test, unless -d names it. */
typedef enum {
    RB_CANDIDATE,
    RB_MANAGES,
    RB_NOT_SUPPORTED,
    RB_SHARES_A_CABLE,
    RB_REACHES_NOBODY,
    RB_ON_ANOTHER_NETWORK,
    RB_LEFT_OUT_BEFORE, /* by the run that is resumed or rechecked */
    RB_EXCLUSIONS
} rb_exclusion;

typedef struct {
    rb_port_info info;
    rb_adapter_info adapter;
    uint32_t model;     /* of adapter, among the job's */
    bool chosen, named; /* by the options of some rank; by -d in particular */
    bool in_use;        /* it has a link, or its like on other hosts have */
    rb_exclusion exclusion;
    uint32_t found_rail;  /* by probes, or by the run that is resumed; else RB_NONE */
    uint32_t own_network; /* in a check of one host, by its probes */

    /* Of the latest plan: */
    bool built_in;  /* it is of a model under test, and so has a rail, even if it is unused */
    bool stands_in; /* it is built in as a replacement for one of those */
    bool wanted;    /* part of the fabric under test */
    uint32_t rail, worker_count;
    uint32_t index; /* in the cluster, or RB_NONE */
} rb_seen_port;

typedef struct {
    const rb_host_info *info; /* of its first rank */
    uint32_t machine;
    uint32_t *ranks, rank_count;
    rb_seen_port *ports; /* in PCI order */
    uint32_t port_count;
    uint32_t expected_ports;      /* by the option or the contract; or 0 */
    bool resumed;                 /* the run that is resumed has chosen its ports */
    rb_seen_port **driven_before; /* then, by each rank's first worker; or NULL */

    /* Of the latest plan: */
    uint32_t model, built_in; /* its main model, and how many ports are built in */
    bool outsider;            /* it has only a model that the other hosts leave out */
    uint32_t fuller;          /* a like host that has adapters which it lacks, or RB_NONE */
} rb_seen_host;

typedef struct {
    const rb_seen_port *example;
    double gbit_s;      /* of its fastest port */
    double full_gbit_s; /* the same, had its links all their lanes */
} rb_model;

struct rb_seen {
    const rb_inventory *ranks;
    uint32_t rank_count;
    rb_port_request request;
    rb_seen_host *hosts;
    uint32_t host_count, machine_count;
    rb_model *models;
    uint32_t model_count;
    rb_fabric fabric; /* under test */
    bool resumed;
    bool widened; /* every port gets a worker until the probes are done */
    bool settled; /* probes will not change the choice again */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define RB_EACH_SEEN(seen, host, port)                              \
    RB_EACH (rb_seen_host, host, (seen)->hosts, (seen)->host_count) \
        RB_EACH (rb_seen_port, port, host->ports, host->port_count)
/* NOLINTEND(bugprone-macro-parentheses) */

/* hosts.c */
bool rb_same_port(const rb_port_info *a, const rb_port_info *b);
/* Whether two hosts' ports sit in the same place. Software devices have only their names. */
bool rb_same_place(const rb_port_info *a, const rb_port_info *b);
/* Whether it could be tested as it is, without -d. */
static inline bool rb_is_candidate(const rb_seen_port *port)
{
    return port->chosen && port->in_use && !port->exclusion;
}

/* models.c. Sets each port's `model`, once its `exclusion` is known. */
void rb_find_models(rb_seen *seen);

/* unused.c. Sets each port's `in_use`. */
void rb_find_ports_in_use(rb_seen *seen);
bool rb_is_on_a_working_adapter(const rb_seen_host *host, const rb_seen_port *own);

/* ports.c. Decides which ports are built in and wanted. */
void rb_choose_ports(rb_seen *seen);

/* builds.c */
/* Finds the hosts that lack adapters, and numbers the rails by PCI order, as far as that tells. */
void rb_compare_builds(rb_seen *seen);
void rb_note_missing_adapters(const rb_seen *seen, rb_result *result);

/* left_out.c. Notes the ports and hosts that are not tested, once there are workers. */
void rb_note_left_out(const rb_seen *seen, rb_result *result);

/* gpus.c */
uint8_t rb_least_gpu_distance(const rb_inventory *rank, uint32_t place);
void rb_give_gpus(const rb_seen *seen, const rb_cluster *cluster, rb_binding *bindings);

/* own_host.c */
/* Whether a port that is down was meant to work, going by its host's other adapters. */
bool rb_is_missed_on_own_host(const rb_seen_host *host, const rb_seen_port *own);
/* Whether a port has only itself to measure with, and so needs a second worker. */
bool rb_needs_loopback(const rb_seen_host *host, const rb_seen_port *own);

/* node_names.c. Gives the cluster's hosts Slurm's names, and notes those that got no rank. */
void rb_match_allocation(const rb_seen *seen, rb_result *result);
