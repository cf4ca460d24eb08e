/*
 * A subnet given by the output of `ibnetdiscover -p` and `ibroute`, measured by the real passes. It
 * reads both by itself, so that the product's readers are under test too.
 */
#ifndef TESTS_SYNTHETIC_WIRED_H
#define TESTS_SYNTHETIC_WIRED_H

#include "rdmabench/judge.h"
#include "rdmabench/run.h"

enum {
    MOST_LEGS = 12
};

/* A port with a cable. As the sender, it also stands for that direction of the cable. */
typedef struct {
    uint64_t guid;
    uint32_t lid, port, lanes;
    char speed[8];
    uint32_t node, far; /* its switch, or RB_NONE on a host; and the jack at the other end */
    double lost_share, delay_us;
    bool dead;
} jack;

typedef struct {
    uint64_t guid;
    uint32_t jacks[256]; /* by port */
    uint8_t *table;      /* by LID */
} node;

typedef struct {
    const char *cables_text, *routes_text;
    jack *jacks;
    node *nodes;
    uint32_t *hosts; /* their jacks */
    uint32_t jack_count, node_count, host_count;
    uint64_t seed;
    rb_pattern pattern;
    bool adaptive; /* every flow takes any shortest path, whatever the tables say */
    bool no_retest;
} wired;

/* It borrows both texts. */
wired wired_read(const char *cables, const char *routes);
void wired_free(wired *subnet);
/* The jacks by which a flow between two hosts leaves, and their number. */
uint32_t wired_path(const wired *subnet, uint32_t from, uint32_t to, uint32_t *legs);
rb_result wired_measure(const wired *subnet);
/* The first of the two jacks of a finding's cable, or RB_NONE. */
uint32_t wired_find(const wired *subnet, const rb_cable *cable);

static inline bool is_between_switches(const wired *subnet, uint32_t index)
{
    const jack *own = &subnet->jacks[index];
    return own->node != RB_NONE && subnet->jacks[own->far].node != RB_NONE;
}

/* fat_tree.c */
typedef struct {
    uint32_t pods, leaves, hosts; /* leaves a pod, and hosts a leaf */
    uint32_t spines, parallel;    /* a pod, and cables from each leaf to each of them */
    uint32_t cores;               /* above each spine; 0 for two tiers */
    enum {
        LEAST_LOADED, /* as OpenSM's minhop */
        BY_DESTINATION,
        AT_RANDOM
    } routing;
    uint64_t seed;
} fat_tree;

/* For the caller to free. */
void fat_tree_texts(const fat_tree *tree, char **cables, char **routes);

#endif
