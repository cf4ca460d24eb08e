/* Finds the ports of an earlier run among those of a later one. */
#pragma once

#include "rdmabench/judge.h"

typedef struct {
    char host[128], device[64];
    uint32_t number;
    uint64_t guid; /* 0: unknown */

    uint32_t now;      /* the port that it is now, or RB_NONE */
    uint32_t place;    /* the port that has its cable now, or RB_NONE */
    bool replaced;     /* that one has its name, and another GUID */
    bool gone;         /* nothing is in its place */
    uint32_t host_now; /* the host of its name, or RB_NONE */
} rb_old_port;

/* Fills in the second part of each: by GUID, and failing that by name. */
void rb_match_ports(rb_old_port *old, uint32_t count, const rb_cluster *cluster);
