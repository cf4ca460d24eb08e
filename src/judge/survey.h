/* What is known about the fabric apart from the figures under judgement. */
#ifndef RDMABENCH_ANALYSIS_SURVEY_H
#define RDMABENCH_ANALYSIS_SURVEY_H

#include "rdmabench/judge.h"

enum {
    RB_MAX_GROUPS = 1024,
    RB_NO_PATH = UINT8_MAX
};

/* The groups on one side of some links, which all their traffic to the others must cross. */
typedef struct {
    bool *inside; /* by group */
    uint32_t size;
    uint32_t *switches; /* at the ends of those links, in the topology */
    uint32_t switch_count;
} rb_cut;

typedef struct {
    const rb_result *result;
    rb_limits limits;
    rb_topology topology;

    /* A group is the ports of one switch. Group `group_count` takes those of no known switch. */
    uint32_t *group, *switch_port; /* by endpoint */
    uint32_t group_count;
    bool inferred;          /* from latencies, rather than read from the topology */
    uint32_t *group_switch; /* by group: its index in the topology */
    uint8_t *distance;      /* by group, then by switch of the topology: in links */
    rb_cut *cuts;
    uint32_t cut_count;

    uint8_t *tier;       /* by endpoint: ports of equal rate and MTU share one; lower is slower */
    uint32_t port_count; /* that have a rank */
    bool software;
    bool noisy; /* software devices, or ranks that share cores */
    bool soak;
    bool crosses_hosts;
    bool own_ports_apart; /* on every host, which is how Linux routes unless told otherwise */
} rb_survey;

bool rb_survey_open(rb_survey *survey, const rb_result *result, rb_error *error);
void rb_survey_close(rb_survey *survey);

/* Each sets the groups and the cuts. */
void rb_survey_map_topology(rb_survey *survey);
void rb_survey_infer_groups(rb_survey *survey);

/* Links between two groups' switches; RB_NO_PATH where the topology does not say. */
uint8_t rb_survey_hops(const rb_survey *survey, uint32_t a, uint32_t b);
/* Whether a switch of the topology is on a shortest path between two groups. */
bool rb_survey_on_path(const rb_survey *survey, uint32_t a, uint32_t b, uint32_t switch_index);
rb_label rb_group_name(const rb_survey *survey, uint32_t group);

/* Two Ethernet ports of one host. */
bool rb_is_between_own_ports(const rb_result *result, const rb_cell *cell);
bool rb_pair_is_noisy(const rb_survey *survey, uint32_t a, uint32_t b);
/* The latency that pairs are compared by: the minimum where the hosts disturb the median. */
float rb_survey_latency_us(const rb_survey *survey, const rb_cell *cell);
/* Whether the step's messages are long enough for concurrent flows to slow each other. */
bool rb_step_collides(const rb_step *step);

/* Whether the port, rather than the CPU, sets a step's bandwidth. */
bool rb_step_streams(const rb_result *result, const rb_step *step);
/* What a cell of such a step should read, or NAN. */
double rb_cell_expected_gbit_s(const rb_result *result, const rb_step *step, const rb_cell *cell);

#endif
