/* What the checks know about a run apart from the figures that they judge. */
#pragma once

#include "baseline_text.h"
#include "held.h"

enum {
    RB_MAX_GROUPS = 1024,
    RB_NO_PATH = UINT8_MAX
};

/* A cut is some groups, and the links that all traffic between them and the others must cross. */
typedef struct {
    bool *inside; /* by group */
    uint32_t size;
    uint32_t *switches; /* at the ends of those links, in the topology */
    uint32_t switch_count;
} rb_cut;

#define RB_OTHER_MODEL RB_NONE

/* What every pair asks of a worker, packed so that it stays in the processor's cache. */
typedef struct {
    uint32_t port, host, group;
    uint32_t kind; /* equal where pairs with the same partner are of one class */
    bool software, noisy;
} rb_worker_facts;

typedef struct rb_context {
    const rb_result *result;
    const rb_cluster *cluster;
    const rb_pattern_traits *pattern;
    rb_worker_facts *facts; /* by worker */
    rb_limits limits;
    rb_topology topology; /* the result's, but for its `links` */
    rb_baseline baseline;
    rb_held held;

    /* Of a capture; else NULL. */
    rb_switch_shape *shapes; /* by switch */
    rb_cable_rate *able;     /* by link */
    rb_routes routes;
    rb_attachment *ends;               /* by port, where routes lead to it; NULL without routes */
    const rb_switch_link *slower_link; /* one that is built for less than the fastest port */

    /* A group is the ports of one switch. Group `group_count` takes those of no known switch. */
    uint32_t *group, *switch_port; /* by port */
    uint32_t group_count;
    bool inferred;   /* from latencies, rather than read from the topology */
    uint32_t *moved; /* the ports whose latencies overruled Slurm's file */
    uint32_t moved_count;
    uint32_t *group_switch; /* by group: its index in the topology */
    uint8_t *distance;      /* by group, then by switch of the topology: in links */
    rb_cut *cuts;
    uint32_t cut_count;

    uint8_t *tier;      /* by port: those of equal rate and MTU share one; lower is slower */
    float *able_gbit_s; /* by port: its expected rate, or about 0 if it has none */
    uint8_t *model;     /* by port: of its adapter */
    uint8_t *chip;      /* by port: the first model with the same vendor and part */
    bool *lone;         /* by port: only one host has its model, or in a check only one adapter */
    uint8_t *kin;       /* by port: its model or, if that is lone, another of its chip */
    /* By host: 0 for the usual, RB_OTHER_MODEL, or the number of ports that several hosts have. */
    uint32_t *build;
    uint32_t usual_port_count;
    uint32_t *active_ports; /* by host */
    uint32_t *few_cables;   /* by host: its cables, if its halves stand for others' ports; or 0 */
    bool *as_bought; /* by host: it has the active ports that its own section of the contract gives
                        it */
    struct rb_context *unhinted; /* where the topology is only a hint: the same without it */
    bool software;               /* every port under test */
    bool noisy, all_noisy;       /* some workers, or all, have software devices or share cores */
    bool retesting; /* to choose pairs, the good ones of a very large step's sample are enough */
    bool soak, bonds;
    bool sleeps; /* hardware's completions were waited for with -e */
    bool crosses_hosts;
    bool own_ports_apart; /* no host's Ethernet ports reach each other, as is Linux's default */
} rb_context;

bool rb_context_open(rb_context *context, const rb_result *result, rb_error *error);
void rb_context_close(rb_context *context);
rb_label rb_group_name(const rb_context *context, uint32_t group);

/* builds.c. Sets `model`, `chip`, `lone`, `kin`, `build`, `usual_port_count`, `active_ports`,
 * `few_cables` and `as_bought`. */
void rb_find_builds(rb_context *context);
/* 0 if nothing says. Where the contract does, this leaves its words in `quote`. */
double rb_ports_wanted(const rb_context *context, uint32_t host, rb_label *quote);

/* wiring.c. Sets `topology`, and what a capture and its routes give. */
void rb_find_wiring(rb_context *context);

/* topology_groups.c and infer_groups.c. Each sets the groups, with RB_NONE for unknown. */
void rb_groups_from_topology(rb_context *context);
void rb_infer_groups(rb_context *context);
const rb_step *rb_short_latency_step(const rb_result *result); /* or NULL */
/* Slurm's file may be stale. This puts a port with those that latencies show on its leaf. */
void rb_correct_hint(rb_context *context);
/* Gives each group a cut of its own, since a topology need not say what is above its leaves. */
void rb_add_uplink_cuts(rb_context *context);

/* Links between two known groups' switches; RB_NO_PATH where the topology does not say. */
static inline uint8_t rb_group_hops(const rb_context *context, uint32_t a, uint32_t b)
{
    return context->inferred ? RB_NO_PATH
                             : context->distance[(size_t)a * context->topology.switch_count +
                                                 context->group_switch[b]];
}
/* The same from a group to a switch of the topology. */
uint8_t rb_switch_hops(const rb_context *context, uint32_t group, uint32_t switch_index);
/* Whether a switch of the topology is on a shortest path between two groups. */
bool rb_is_on_path(const rb_context *context, uint32_t a, uint32_t b, uint32_t switch_index);
/* The same for a link, and any two groups. */
bool rb_link_is_between(const rb_context *context, const rb_switch_link *link, uint32_t a,
                        uint32_t b);

/* Whether a port is down that the contract does not ask for. */
static inline bool rb_is_spare(const rb_context *context, const rb_port *port)
{
    return !port->info.active && context->as_bought[port->host];
}

static inline uint32_t rb_port_index(const rb_context *context, uint32_t worker)
{
    return context->facts[worker].port;
}

static inline uint32_t rb_group_of(const rb_context *context, uint32_t worker)
{
    return context->facts[worker].group;
}

/* A software device's latencies are too unsteady to go by. */
static inline bool rb_knows_leaves(const rb_context *context)
{
    return context->group_count > 1 && !(context->inferred && context->software);
}

static inline bool rb_share_a_leaf(const rb_context *context, uint32_t a, uint32_t b)
{
    return rb_knows_leaves(context) && rb_group_of(context, a) < context->group_count &&
           rb_group_of(context, a) == rb_group_of(context, b);
}

static inline bool rb_keeps_within_rails(const rb_result *result)
{
    const char *rails = rb_result_setting(result, "rails");
    return rails && !strcmp(rails, "within");
}

/* Whether a run of all pairs pairs these two ports. */
static inline bool rb_are_paired(const rb_result *result, uint32_t a, uint32_t b)
{
    const rb_port *ports = result->cluster.ports;
    return ports[a].network == ports[b].network && ports[a].info.fabric == ports[b].info.fabric &&
           (ports[a].rail == ports[b].rail || !rb_keeps_within_rails(result));
}

/* Whether a cell is between two Ethernet ports of one host. */
static inline bool rb_is_between_own_ports(const rb_cluster *cluster, const rb_cell *cell)
{
    return rb_on_one_host(cluster, cell->src, cell->dst) &&
           rb_port_of(cluster, cell->src) != rb_port_of(cluster, cell->dst) &&
           rb_port_of(cluster, cell->src)->info.fabric != RB_INFINIBAND;
}

static inline bool rb_is_software_pair(const rb_cluster *cluster, uint32_t a, uint32_t b)
{
    return rb_port_of(cluster, a)->info.software || rb_port_of(cluster, b)->info.software;
}

static inline bool rb_is_noisy(const rb_cluster *cluster, uint32_t worker)
{
    return rb_port_of(cluster, worker)->info.software ||
           !cluster->workers[worker].placement.own_core;
}

static inline bool rb_cell_is_noisy(const rb_context *context, const rb_cell *cell)
{
    return context->facts[cell->src].noisy || context->facts[cell->dst].noisy;
}

/* The hosts disturb the median. But on events, the minimum is a rare wake-up that came early. */
static inline bool rb_goes_by_minimum(const rb_context *context, const rb_cell *cell)
{
    return rb_cell_is_noisy(context, cell) && !context->sleeps;
}

/* The latency that pairs are compared by. */
static inline float rb_compared_latency_us(const rb_context *context, const rb_cell *cell)
{
    return rb_goes_by_minimum(context, cell) && !isnan(cell->min_us) ? cell->min_us
                                                                     : cell->median_us;
}

/* The lower quantile of the values that are not NAN, which it leaves in their order. */
static inline float rb_known_quantile(const float *values, size_t count, double quantile)
{
    RB_AUTO float *known = rb_alloc(count, sizeof *known);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            known[kept++] = values[i];
    return rb_lower_quantile(known, kept, quantile);
}

/* Whether the step's messages are long enough for concurrent flows to slow each other. */
static inline bool rb_step_collides(const rb_step *step)
{
    return step->kind == RB_BANDWIDTH ||
           (step->kind == RB_LATENCY && step->size > RB_LARGEST_SHORT_MESSAGE);
}
