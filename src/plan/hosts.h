/* The job's hosts with every port that their ranks see, under test or not. */
#pragma once

#include "rdmabench/plan.h"

typedef struct {
    rb_port_info info;
    rb_adapter_info adapter;
    uint32_t rail;
    bool chosen, named; /* by the options of some rank; by -d in particular */
    bool wanted;        /* part of the fabric under test */
    uint32_t worker_count;
} rb_seen_port;

typedef struct {
    const rb_host_info *info; /* of its first rank */
    uint32_t machine;
    uint32_t *ranks, rank_count;
    rb_seen_port *ports; /* in PCI order */
    uint32_t port_count;
    /* The host whose rails it shares: its like, or a fuller one if it lacks adapters. */
    uint32_t model;
} rb_seen_host;

typedef struct {
    const rb_inventory *ranks;
    rb_seen_host *hosts;
    uint32_t host_count, machine_count;
    rb_fabric fabric; /* the main one */
} rb_seen;

/* ports.c: groups ranks into hosts, numbers the rails, and decides which ports are wanted. */
rb_seen rb_choose_ports(const rb_inventory *ranks, uint32_t rank_count);
/* Notes missing adapters, and ports and hosts that are left out, once there are workers. */
void rb_note_left_out(const rb_seen *seen, const rb_strings *allocation, rb_result *result);
void rb_seen_free(rb_seen *seen);

bool rb_same_port(const rb_port_info *a, const rb_port_info *b);
