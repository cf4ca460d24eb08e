/*
 * recheck: each suspect meets a few ports that were good, and those meet each other, which shows
 * what a healthy pair reads today. Pairs that were bad for another reason are measured as they
 * were.
 */
#include "listed.h"

enum {
    PARTNERS = 3
};

typedef struct {
    const rb_cluster *cluster;
    const rb_plan *plan;
    uint32_t *island;  /* by worker */
    uint32_t *uses;    /* by port */
    const bool *among; /* by host: partners come from these; NULL for any */
    rb_pair *pairs;
    uint32_t count;
} choosing;

static bool can_meet(const choosing *work, uint32_t a, uint32_t b)
{
    const rb_port *ports = work->cluster->ports;
    return a != b && work->island[ports[a].worker] == work->island[ports[b].worker];
}

static void add_pair(choosing *work, uint32_t a, uint32_t b)
{
    *RB_APPEND(work->pairs, work->count) =
        (rb_pair){work->cluster->ports[a].worker, work->cluster->ports[b].worker};
}

/* Each virtue outweighs all that follow it. */
static uint64_t merit(const choosing *work, uint32_t port, uint32_t other, const uint32_t *chosen,
                      uint32_t count)
{
    const rb_cluster *cluster = work->cluster;
    const rb_port *own = &cluster->ports[port], *partner = &cluster->ports[other];
    const rb_port_past *past = work->plan->past;
    bool new_host = true;
    for (uint32_t i = 0; i < count; i++)
        new_host &= cluster->ports[chosen[i]].host != partner->host;
    const bool virtues[] = {
        partner->info.active,
        partner->host != own->host,
        past[other].standing != RB_SUSPECT,
        past[other].standing == RB_WAS_GOOD,
        rb_same_model(&own->info, rb_adapter_of(cluster, own), &partner->info,
                      rb_adapter_of(cluster, partner)),
        new_host,
        /* Neighbours test the port alone, and the last partner its way to other switches. */
        (past[other].group == past[port].group) == (count + 1 < PARTNERS),
    };
    uint64_t sum = 1;
    for (size_t i = 0; i < RB_COUNT(virtues); i++)
        sum = 2 * sum + virtues[i];
    return sum << 32 | (UINT32_MAX - 2 * work->uses[other] - (partner->rail != own->rail));
}

/* Pairs the port with the best that is not `chosen` yet, and returns that one or RB_NONE. */
static uint32_t add_partner(choosing *work, uint32_t port, const uint32_t *chosen, uint32_t count)
{
    const rb_cluster *cluster = work->cluster;
    uint32_t partner = RB_NONE;
    uint64_t best = 0;
    for (uint32_t other = 0; other < cluster->driven_count; other++) {
        bool taken = work->among && !work->among[cluster->ports[other].host];
        for (uint32_t i = 0; i < count; i++)
            taken |= chosen[i] == other;
        uint64_t own =
            taken || !can_meet(work, port, other) ? 0 : merit(work, port, other, chosen, count);
        partner = own > best ? other : partner;
        best = RB_MAX(best, own);
    }
    if (best) {
        work->uses[partner]++;
        add_pair(work, port, partner);
    }
    return partner;
}

static void choose_partners(choosing *work, uint32_t port)
{
    const rb_cluster *cluster = work->cluster;
    uint32_t chosen[PARTNERS] = {0}, count = 0;
    while (count < PARTNERS && (chosen[count] = add_partner(work, port, chosen, count)) != RB_NONE)
        count++;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < i; j++)
            if (cluster->ports[chosen[i]].host != cluster->ports[chosen[j]].host)
                add_pair(work, chosen[j], chosen[i]);
}

static choosing choose(const rb_rounds *rounds)
{
    const rb_cluster *cluster = &rounds->result->cluster;
    const rb_plan *plan = rounds->plan;
    choosing work = {cluster, plan, rb_find_islands(cluster, plan),
                     .uses = rb_alloc(cluster->port_count, sizeof *work.uses)};
    RB_EACH (const rb_pair, pair, plan->listed, plan->listed_count)
        *RB_APPEND(work.pairs, work.count) = *pair;
    for (uint32_t port = 0; port < cluster->driven_count; port++)
        if (plan->past[port].standing == RB_SUSPECT)
            choose_partners(&work, port);
    return work;
}

static void forget(choosing *work)
{
    free(work->island);
    free(work->uses);
    free(work->pairs);
}

static bool *find_hosts(const choosing *work)
{
    const rb_worker *workers = work->cluster->workers;
    bool *met = rb_alloc(work->cluster->host_count, sizeof *met);
    RB_EACH (const rb_pair, pair, work->pairs, work->count)
        met[workers[pair->src].host] = met[workers[pair->dst].host] = true;
    return met;
}

bool *rb_find_rechecked_hosts(const rb_rounds *rounds)
{
    choosing work = choose(rounds);
    bool *met = find_hosts(&work);
    forget(&work);
    return met;
}

/* A host's load is weighed against what each of its ports carries alone. */
static void pair_other_ports(choosing *work)
{
    const rb_cluster *cluster = work->cluster;
    RB_AUTO bool *among = find_hosts(work);
    work->among = among;
    for (uint32_t port = 0; port < cluster->driven_count; port++) {
        const rb_port *own = &cluster->ports[port];
        if (work->uses[port] || !among[own->host] || !own->info.active ||
            work->plan->past[port].standing == RB_SUSPECT)
            continue;
        work->uses[port]++;
        add_partner(work, port, NULL, 0);
    }
    work->among = NULL;
}

static void *choose_pairs(const rb_rounds *rounds)
{
    const rb_step *step = &rounds->result->steps[rounds->step];
    choosing work = choose(rounds);
    if (rb_has_load_phases(rounds->result) && step->kind == RB_BANDWIDTH && !step->gpu)
        pair_other_ports(&work);
    void *order = rb_order_pairs(rounds, work.pairs, work.count, work.count);
    forget(&work);
    return order;
}

const rb_pattern_code rb_recheck_pattern = {rb_listed_count, rb_listed_round,
                                            .prepare = choose_pairs};
