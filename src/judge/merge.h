/* Makes one result of several, in which the latest measurement of each thing stands. */
#pragma once

#include "owed.h"

/* One of the results. Ports go by their index in the merged cluster. */
typedef struct {
    const rb_result *result;
    const rb_judgement *judgement;
    uint32_t *port; /* by port of its own */
    bool base;      /* the whole is judged as this one was */
    bool soak;
    bool long_soak; /* as long as any earlier one that found a fault which needs a soak */

    bool *blamed, *fails;
    bool *in_failure; /* its own, or one that it shares with others, such as its switch's */
    bool *throughout; /* a few later pairs of that port stand for all */
    bool *passing;    /* a soak found a fault there that a short run may miss */
    bool *cut_off;    /* it is only looped back here, and was paired with another port before */
    bool *renewed;    /* a later run has measured it anew, in every step of this one */
    bool *measured;   /* this run has, in every step */
} rb_part;

/*
 * The parts come in the order of their dates. It fills in all but their first two members. The
 * whole is judged as `base` was, or with NULL as the widest run.
 */
bool rb_merge(rb_part *parts, size_t count, const rb_result *base, rb_result *merged,
              rb_error *error);
void rb_part_free(rb_part *part);

/* A port of the merged cluster in the part's own, or RB_NONE. */
static inline uint32_t rb_own_port(const rb_part *part, uint32_t port)
{
    for (uint32_t i = 0; i < part->result->cluster.port_count; i++)
        if (part->port[i] == port)
            return i;
    return RB_NONE;
}

/* The ports of two of the part's workers, in the merged cluster. */
static inline rb_pair rb_merged_pair(const rb_part *part, uint32_t src, uint32_t dst)
{
    const rb_worker *workers = part->result->cluster.workers;
    return (rb_pair){part->port[workers[src].port], part->port[workers[dst].port]};
}

/* Whether it drives each port that the other does, but those that were found bad throughout. */
static inline bool rb_has_the_ports_of(const rb_part *part, const rb_part *other,
                                       uint32_t merged_ports)
{
    RB_AUTO bool *driven = rb_alloc(merged_ports, sizeof *driven);
    for (uint32_t i = 0; i < part->result->cluster.driven_count; i++)
        driven[part->port[i]] = true;
    for (uint32_t i = 0; i < other->result->cluster.driven_count; i++)
        if (!driven[other->port[i]] && !other->throughout[other->port[i]])
            return false;
    return true;
}

/* The length of soak that was asked for, or 0. */
static inline double rb_soak_s(const rb_result *result)
{
    const char *setting = rb_result_setting(result, "soak");
    double seconds = 0;
    return setting && rb_parse_time(setting, 1, &seconds) ? seconds : 0;
}

static inline bool rb_has_chosen_ports(const rb_result *result)
{
    return rb_result_setting(result, "ib-dev") || rb_result_setting(result, "ib-port");
}

/* Hosts, ports or GPUs that should be there, and are not. */
static inline bool rb_is_a_lack(const rb_finding *finding)
{
    rb_check_id id = finding->check->id;
    return finding->at.place == RB_AT_RUN || id == RB_CHECK_PORT_COUNT ||
           id == RB_CHECK_FEW_CABLES || id == RB_CHECK_GPU_COUNT || id == RB_CHECK_EXPECTED_PORTS ||
           id == RB_CHECK_GONE_PORTS;
}

/* merge_paths.c. After the steps have been merged. */
void rb_merge_paths(const rb_part *parts, size_t count, rb_result *merged);

/* gaps_of_runs.c. For the judging of the merged result. */
void rb_find_gaps_of_runs(rb_judging *judging, const rb_part *parts, size_t count);

/* latecomers.c. `listed` goes by port, and grows: those that a gap names already. */
void rb_find_latecomers(rb_judging *judging, const rb_part *parts, size_t count, bool *listed);
