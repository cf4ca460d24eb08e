/* A RoCE fabric of leaves and spines that hash flows, measured and traced by the real passes. */
#ifndef TESTS_SYNTHETIC_ROUTED_H
#define TESTS_SYNTHETIC_ROUTED_H

#include "rdmabench/run.h"

/* Leaf L is 10.0.L.1 to its hosts. On their link it is 10.1.S.(4L+1), and spine S has the next. */
typedef struct {
    uint32_t leaves, hosts, spines; /* hosts a leaf */
    uint64_t seed;
    enum {
        ALL_PROBES,
        SINGLE_PROBES,
        NO_PROBES
    } answered;
    bool broadcom; /* whose flows take a new path with each connection */
    struct {
        uint32_t leaf, spine;
        double up, down; /* the share of the rate that it loses; 1: it drops everything */
    } faults[2];
    uint32_t slow_host;    /* counted from 1; it has a third of the rate */
    uint32_t collided_pct; /* of the streams that run beside others */
    double budget_s;
    rb_pattern pattern;
    rb_plan plan;
    const char *limits;
} routed;

rb_result routed_measure(const routed *clos);

#endif
