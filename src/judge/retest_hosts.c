/* Loads the hosts that fell short again, with partners that can tell whose fault that was. */
#include "load.h"

typedef struct {
    rb_host_loads loads;
    rb_measure_fn *load;
    void *caller;
    rb_pair *pairs;
    bool going;
} retester;

/*
 * The nearest witness that is free; failing that, a neighbour that may only have had bad partners.
 */
static uint32_t choose_partner(const rb_host_loads *loads, uint32_t host, const bool *taken)
{
    uint32_t best = RB_NONE;
    uint64_t most = 0;
    for (uint32_t other = 0; other < loads->context->cluster->host_count; other++) {
        if (other == host || taken[other] || !rb_can_load(loads, host, other))
            continue;
        uint64_t witness = rb_can_witness(loads, host, other);
        uint64_t merit = (uint64_t)rb_are_neighbours(loads, host, other) << 34 | witness << 33 |
                         (uint64_t)(loads->hosts[other].build == loads->hosts[host].build) << 32 |
                         (UINT32_MAX - (RB_MAX(host, other) - RB_MIN(host, other)));
        best = merit > most ? other : best;
        most = RB_MAX(most, merit);
    }
    return best;
}

static uint32_t pair_hosts(const rb_host_loads *loads, uint32_t a, uint32_t b, rb_pair *pairs)
{
    return rb_pair_hosts(&loads->lists, a, b, rb_keeps_within_rails(loads->context->result), pairs);
}

static void run(retester *work, uint32_t count)
{
    work->going =
        work->going && (!count || work->load(work->caller, work->loads.step, work->pairs, count));
    rb_host_loads_weigh(&work->loads);
}

static uint32_t count_short(const rb_host_loads *loads)
{
    uint32_t count = 0;
    RB_EACH (const rb_host_load, host, loads->hosts, loads->context->cluster->host_count)
        count += rb_falls_short(host);
    return count;
}

/* Returns the one with the worst last round, of those that are not `tried`; or RB_NONE. */
static uint32_t find_slowest(const rb_host_loads *loads, const bool *tried)
{
    uint32_t worst = RB_NONE;
    for (uint32_t host = 0; host < loads->context->cluster->host_count; host++)
        if (!tried[host] && rb_may_have_slowed(&loads->hosts[host]) &&
            (worst == RB_NONE || loads->hosts[host].last_share < loads->hosts[worst].last_share))
            worst = host;
    return worst;
}

/* Most that may have slowed are cleared at once, and only a round alone confirms the others. */
static void repeat_good_rounds(retester *work)
{
    const rb_host_loads *loads = &work->loads;
    uint32_t hosts = loads->context->cluster->host_count, count = 0;
    RB_AUTO bool *taken = rb_alloc(hosts, sizeof *taken);
    RB_AUTO bool *tried = rb_alloc(hosts, sizeof *tried);
    for (uint32_t host = 0; !loads->context->noisy && host < hosts; host++) {
        uint32_t partner = loads->hosts[host].good_with;
        if (!rb_may_have_slowed(&loads->hosts[host]) || taken[host] || taken[partner])
            continue;
        taken[host] = taken[partner] = true;
        count += pair_hosts(loads, host, partner, work->pairs + count);
    }
    run(work, count);
    for (uint32_t i = 0; work->going && i < RB_MOST_LOADED_ALONE; i++) {
        uint32_t host = find_slowest(loads, tried);
        if (host == RB_NONE)
            return;
        tried[host] = true;
        run(work, pair_hosts(loads, host, loads->hosts[host].good_with, work->pairs));
    }
}

/* The launch may have ordered the hosts so that the sweep paired them across the spines. */
static void retest_with_neighbours(retester *work)
{
    const rb_host_loads *loads = &work->loads;
    uint32_t hosts = loads->context->cluster->host_count, count = 0;
    RB_AUTO bool *taken = rb_alloc(hosts, sizeof *taken);
    for (uint32_t host = 0; host < hosts; host++) {
        uint32_t partner = !taken[host] && rb_falls_short(&loads->hosts[host])
                               ? choose_partner(loads, host, taken)
                               : RB_NONE;
        if (partner == RB_NONE || !rb_are_neighbours(loads, host, partner))
            continue;
        taken[host] = taken[partner] = true;
        count += pair_hosts(loads, host, partner, work->pairs + count);
    }
    run(work, count);
}

/* With no leaves known, hosts that a leaf's uplinks hold back show that only with each other. */
static void retest_with_each_other(retester *work)
{
    const rb_host_loads *loads = &work->loads;
    uint32_t slow[RB_MOST_LOADED_ALONE], count = 0;
    for (uint32_t host = 0; host < loads->context->cluster->host_count && count < RB_COUNT(slow);
         host++)
        if (rb_falls_short(&loads->hosts[host]) && rb_count_witnesses(loads, host) > 1)
            slow[count++] = host;
    for (uint32_t sum = 0; work->going && sum < count; sum++) {
        uint32_t flows = 0;
        for (uint32_t a = 0; a < count; a++) {
            uint32_t b = (count + sum - a) % count;
            if (a < b &&
                (rb_falls_short(&loads->hosts[slow[a]]) || rb_falls_short(&loads->hosts[slow[b]])))
                flows += pair_hosts(loads, slow[a], slow[b], work->pairs + flows);
        }
        run(work, flows);
    }
}

/* Where a host's two cables are swapped, both of its flows cross between the rails' switches. */
static uint32_t cross_pairs(const rb_host_loads *loads, rb_pair *pairs, uint32_t count)
{
    const rb_result *result = loads->context->result;
    if (count < 2 || !rb_are_paired(result, rb_port_index(loads->context, pairs[0].src),
                                    rb_port_index(loads->context, pairs[1].dst)))
        return 0;
    uint32_t first = pairs[0].dst;
    pairs[0].dst = pairs[1].dst;
    pairs[1].dst = first;
    return count;
}

static void retest_alone(retester *work, uint32_t host)
{
    const rb_host_loads *loads = &work->loads;
    RB_AUTO bool *taken = rb_alloc(loads->context->cluster->host_count, sizeof *taken);
    uint32_t witnesses[RB_LOAD_PARTNERS], count = 0;
    for (uint32_t tries = 0;
         work->going && count < RB_LOAD_PARTNERS && tries < RB_LOAD_PARTNERS + count; tries++) {
        uint32_t partner = choose_partner(loads, host, taken);
        if (partner == RB_NONE)
            break;
        taken[partner] = true;
        run(work, pair_hosts(loads, host, partner, work->pairs));
        if (!rb_falls_short(&loads->hosts[host]))
            return;
        if (rb_can_witness(loads, host, partner))
            witnesses[count++] = partner;
    }
    if (count > 1)
        run(work,
            cross_pairs(loads, work->pairs, pair_hosts(loads, host, *witnesses, work->pairs)));
    if (count > 1 && rb_needs_a_control(loads, host) && rb_falls_short(&loads->hosts[host]))
        run(work, pair_hosts(loads, witnesses[0], witnesses[1], work->pairs));
}

static bool have_met(const rb_host_loads *loads, uint32_t a, uint32_t b)
{
    RB_EACH (const rb_host_round, round, loads->rounds, loads->round_count)
        if (round->host == a && round->partner == b)
            return true;
    return false;
}

/* Among few hosts, each healthy one may so far have had only bad partners. */
static void seek_a_healthy_pair(retester *work)
{
    const rb_host_loads *loads = &work->loads;
    uint32_t hosts = loads->context->cluster->host_count;
    for (uint32_t b = hosts <= RB_MOST_ALL_LOADED ? hosts : 0; b-- > 0;)
        for (uint32_t a = 0; a < b && work->going && count_short(loads) == hosts; a++)
            if (!have_met(loads, a, b))
                run(work, pair_hosts(loads, a, b, work->pairs));
}

void rb_retest_host_load(const rb_context *context, rb_measure_fn *load, void *caller)
{
    RB_AUTO rb_pair *pairs = rb_alloc(context->cluster->driven_count, sizeof *pairs);
    retester work = {.load = load, caller, pairs, .going = true};
    if (!rb_host_loads_open(&work.loads, context))
        return;
    repeat_good_rounds(&work);
    if (count_short(&work.loads) > RB_LOAD_PARTNERS && !context->noisy)
        retest_with_neighbours(&work);
    seek_a_healthy_pair(&work);
    /* While hardly any host is healthy, a few tries show whether the load alone was the cause. */
    uint32_t hosts = context->cluster->host_count, fruitless = 0;
    for (uint32_t host = 0, tried = 0;
         work.going && host < hosts && tried < RB_MOST_LOADED_ALONE && fruitless < RB_LOAD_PARTNERS;
         host++) {
        if (!rb_falls_short(&work.loads.hosts[host]) && !rb_was_spared(&work.loads, host))
            continue;
        tried++;
        retest_alone(&work, host);
        fruitless +=
            rb_falls_short(&work.loads.hosts[host]) && !rb_count_witnesses(&work.loads, host);
    }
    if (!rb_knows_leaves(context))
        retest_with_each_other(&work);
    rb_host_loads_close(&work.loads);
}

bool rb_retest_hosts_left(const rb_context *context, rb_measure_fn *load, void *caller)
{
    RB_AUTO rb_pair *pairs = rb_alloc(context->cluster->driven_count, sizeof *pairs);
    retester work = {.load = load, caller, pairs, .going = true};
    if (!rb_host_loads_open(&work.loads, context))
        return false;
    bool few = rb_stand_out(&work.loads, count_short(&work.loads)), any = false;
    for (uint32_t host = 0; few && host < context->cluster->host_count; host++) {
        if (!rb_falls_short(&work.loads.hosts[host]) || rb_was_loaded_alone(&work.loads, host))
            continue;
        retest_alone(&work, host);
        any = true;
    }
    if (any && !rb_knows_leaves(context))
        retest_with_each_other(&work);
    rb_host_loads_close(&work.loads);
    return any;
}
