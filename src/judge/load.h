/* What ports carry while others stream, against what they carry alone. */
#pragma once

#include "context.h"

/* In Gb/s. */
typedef struct {
    float sent, received; /* its best; 0 if it has none */
    float pcie_share;     /* of the links that it has in common with others of its host, or NAN */
} rb_alone;

/* Whether it is the same stream, one pair to a port. */
static inline bool rb_is_alone_like(const rb_step *step, const rb_step *loaded)
{
    return step->role == RB_PLAIN && step->kind == RB_BANDWIDTH && step->gpu == loaded->gpu &&
           step->size == loaded->size;
}

/* alone.c. By port, for the caller to free, from the plain steps that are like this one. */
rb_alone *rb_find_rates_alone(const rb_result *result, const rb_step *loaded);
/* RB_NONE if the result has no cell of that role. */
uint32_t rb_find_load_phase(const rb_result *result, rb_role role);

/* ---- host_load.c ---- */

/* A host in one round, with both directions added up. */
typedef struct {
    uint32_t host, partner, flows;
    bool alone;                                  /* no other host streamed, and it is a retest */
    double gbit_s, alone_gbit_s, allowed_gbit_s; /* the last is within the PCIe links too */
} rb_host_round;

typedef struct {
    rb_host_round
        best; /* the most that it carried, and that was asked of it; none, if `flows` is 0 */
    double able_gbit_s; /* the sum of its ports' rates alone */
    uint64_t build;
    double expected;       /* as a share of its rates alone */
    double named, failing; /* below these shares */
    bool by_its_like;      /* similar hosts set that, and not its PCIe links */
    uint32_t good_with;    /* the partner of its last good round, or RB_NONE */
    double last_share;     /* of its rates alone, in its last round */
    bool slowed;           /* it has since failed with that very partner, so `best` starts there */
} rb_host_load;

typedef struct {
    const rb_context *context;
    uint32_t step;
    rb_host_ports lists;
    rb_alone *alone;
    uint8_t *near; /* in a sparse pattern with no leaves known, a bit for each two hosts; or NULL */
    rb_host_round *rounds;
    size_t round_count;
    rb_host_load *hosts;
    double most_gbit_s, second_gbit_s; /* of the hosts' `able_gbit_s` */
} rb_host_loads;

/* False if the run had no such phase. */
bool rb_host_loads_open(rb_host_loads *loads, const rb_context *context);
/* Takes in the rounds that have run since. */
void rb_host_loads_weigh(rb_host_loads *loads);
void rb_host_loads_close(rb_host_loads *loads);

static inline double rb_load_share(const rb_host_round *round)
{
    return round->gbit_s / round->alone_gbit_s;
}

static inline bool rb_falls_short(const rb_host_load *host)
{
    return host->best.flows && rb_load_share(&host->best) < host->named;
}

/* Its last round failed after a good one, perhaps for its partner or for other flows. */
static inline bool rb_may_have_slowed(const rb_host_load *host)
{
    return host->good_with != RB_NONE && !host->slowed &&
           host->last_share < RB_AT_ONCE_FAILING_SHARE * host->expected;
}

/* Whether the hosts that fall short are so few that each is to be retested. */
static inline bool rb_stand_out(const rb_host_loads *loads, uint32_t count)
{
    return count <= RB_MOST_LOADED_ALONE && 2 * count < loads->context->cluster->host_count;
}

/* Whether the partner is able to ask about as much of the host as any other is. */
bool rb_can_load(const rb_host_loads *loads, uint32_t host, uint32_t partner);
/* Whether its partners have asked less of it than another host could have. */
bool rb_was_spared(const rb_host_loads *loads, uint32_t host);
bool rb_was_loaded_alone(const rb_host_loads *loads, uint32_t host);
/* Whether the partner has carried what is expected of the host. */
bool rb_can_witness(const rb_host_loads *loads, uint32_t host, uint32_t partner);
/* Whether the machine's cores or the whole fabric could be what held it back. */
bool rb_needs_a_control(const rb_host_loads *loads, uint32_t host);
/* The healthy hosts with which it has fallen short while no other streamed. */
uint32_t rb_count_witnesses(const rb_host_loads *loads, uint32_t host);
/* Whether a port of each is known to be on one leaf, or they are as near as neighbours are. */
bool rb_are_neighbours(const rb_host_loads *loads, uint32_t a, uint32_t b);

/* ---- retest_hosts.c ---- */

void rb_retest_host_load(const rb_context *context, rb_measure_fn *load, void *caller);
/* Retests of single pairs can raise what a host should carry. Returns whether any was left. */
bool rb_retest_hosts_left(const rb_context *context, rb_measure_fn *load, void *caller);

/* ---- incast.c ---- */

/* The flows to one target in one round. */
typedef struct {
    uint32_t round, target; /* a worker */
    uint32_t senders;
    bool failed; /* some flow has */
    double gbit_s, expected_gbit_s;
    double slowest_gbit_s; /* of the senders that are not much slower than the target */
    bool starves;          /* that one gets far less than its share, and packets were lost */
} rb_incast;

typedef struct {
    uint32_t most_senders;
    rb_incast worst;    /* of those that fell short in the sweep, and were not retested; or none */
    rb_incast collapse; /* the best retest of a target whose retests all fell short; or none */
} rb_incasts;

/* It leaves out the flows of ports that have failed, if `judgement` is not NULL. */
rb_incasts rb_weigh_incasts(const rb_context *context, const rb_judgement *judgement);
void rb_retest_incast(const rb_context *context, rb_measure_fn *load, void *caller);

/* ---- spot_checks.c: of a step of all-to-all ---- */

void rb_spot_check(const rb_context *context, uint32_t step, rb_measure_fn *measure, void *caller);
