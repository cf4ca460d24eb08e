/*
 * Weighs each host's rate with all ports at once, and retests those that fall short. Other flows
 * and a bad partner can only lower a reading, so a host's best counts.
 */
#include "load.h"

static void add_flow(rb_host_loads *loads, const rb_cell *cell, size_t first, size_t *index_of)
{
    const rb_worker_facts *ends[] = {&loads->context->facts[cell->src],
                                     &loads->context->facts[cell->dst]};
    const rb_alone *from = &loads->alone[ends[0]->port], *to = &loads->alone[ends[1]->port];
    float alone = fminf(from->sent, to->received);
    for (size_t i = 0; cell->status == RB_OK && cell->gbit_s >= 0 && alone > 0 && i < 2; i++) {
        size_t *index = &index_of[ends[i]->host]; /* from 1 */
        if (*index <= first) {
            *RB_APPEND(loads->rounds, loads->round_count) =
                (rb_host_round){ends[i]->host, .partner = ends[1 - i]->host};
            *index = loads->round_count;
        }
        rb_host_round *own = &loads->rounds[*index - 1];
        own->flows++;
        own->gbit_s += cell->gbit_s;
        own->alone_gbit_s += alone;
        own->allowed_gbit_s += fminf(alone, fminf(from->pcie_share, to->pcie_share));
    }
}

static void list_rounds(rb_host_loads *loads)
{
    const rb_result *result = loads->context->result;
    RB_AUTO size_t *index_of = rb_alloc(result->cluster.host_count, sizeof *index_of);
    loads->round_count = 0;
    RB_EACH (const rb_round, round, result->rounds, result->round_count) {
        size_t first = loads->round_count;
        if (round->step != loads->step)
            continue;
        RB_EACH_CELL_FROM (cell, &result->steps[loads->step], RB_MEMBER(gbit_s), round->first_cell,
                           round->cell_count)
            add_flow(loads, cell, first, index_of);
        for (size_t i = first; i < loads->round_count; i++)
            loads->rounds[i].alone = round->phase == RB_RETEST && loads->round_count == first + 2;
    }
}

/* The median of hosts of the same build, rounded up. */
static void set_expectations(rb_host_loads *loads)
{
    uint32_t hosts = loads->context->cluster->host_count;
    RB_AUTO float *shares = rb_alloc(hosts, sizeof *shares);
    RB_EACH (rb_host_load, first, loads->hosts, hosts) {
        size_t count = 0, rest = hosts - (size_t)(first - loads->hosts);
        if (first->expected > 0 || !first->best.flows)
            continue;
        RB_EACH (const rb_host_load, host, first, rest)
            if (host->build == first->build && host->best.flows)
                shares[count++] = (float)rb_load_share(&host->best);
        double usual = fmin(rb_select(shares, count, count / 2), 1);
        RB_EACH (rb_host_load, host, first, rest) {
            if (host->build != first->build || !host->best.flows)
                continue;
            double allowed = host->best.allowed_gbit_s / host->best.alone_gbit_s;
            host->expected = fmax(usual, allowed);
            host->by_its_like = usual > allowed;
        }
    }
}

static void add_host(rb_host_loads *loads, uint32_t host)
{
    rb_host_load *own = &loads->hosts[host];
    *own = (rb_host_load){.build = rb_host_build(&loads->lists, host)};
    for (uint32_t i = loads->lists.first[host]; i < loads->lists.first[host + 1]; i++)
        own->able_gbit_s +=
            loads->alone[loads->lists.ports[i]].sent + loads->alone[loads->lists.ports[i]].received;
    loads->second_gbit_s = fmax(loads->second_gbit_s, fmin(loads->most_gbit_s, own->able_gbit_s));
    loads->most_gbit_s = fmax(loads->most_gbit_s, own->able_gbit_s);
}

/* A slow partner asks little, so keeping up with that one clears no host. */
static void weigh(rb_host_loads *loads)
{
    list_rounds(loads);
    loads->most_gbit_s = loads->second_gbit_s = 0;
    for (uint32_t host = 0; host < loads->context->cluster->host_count; host++)
        add_host(loads, host);
    RB_EACH (const rb_host_round, round, loads->rounds, loads->round_count) {
        rb_host_round *best = &loads->hosts[round->host].best;
        double gbit_s = fmax(best->gbit_s, round->gbit_s);
        *best = round->alone_gbit_s > best->alone_gbit_s ? *round : *best;
        best->gbit_s = gbit_s;
    }
    set_expectations(loads);
}

static bool is_about(double gbit_s, double wanted)
{
    return gbit_s >= RB_AT_ONCE_NAMED_SHARE * wanted;
}

static double most_to_ask(const rb_host_loads *loads, uint32_t host)
{
    return fmin(loads->hosts[host].able_gbit_s, loads->second_gbit_s);
}

bool rb_was_spared(const rb_host_loads *loads, uint32_t host)
{
    return !is_about(loads->hosts[host].best.alone_gbit_s, most_to_ask(loads, host));
}

bool rb_was_loaded_alone(const rb_host_loads *loads, uint32_t host)
{
    uint32_t count = 0;
    RB_EACH (const rb_host_round, round, loads->rounds, loads->round_count)
        count += round->host == host && round->alone;
    return count > 1;
}

/* Two hosts are near if they take no longer than most do with their nearest partner. */
static uint8_t *find_near_hosts(const rb_context *context)
{
    const rb_step *step = rb_short_latency_step(context->result);
    size_t hosts = context->cluster->host_count;
    if (!step || context->pattern->complete || rb_knows_leaves(context))
        return NULL;
    RB_AUTO float *best_us = rb_alloc(hosts, sizeof *best_us);
    for (size_t i = 0; i < hosts; i++)
        best_us[i] = NAN;
    RB_EACH_CELL (cell, step, RB_MEMBER(min_us)) {
        uint32_t ends[] = {context->facts[cell->src].host, context->facts[cell->dst].host};
        for (size_t i = 0; ends[0] != ends[1] && i < 2; i++)
            best_us[ends[i]] = fminf(best_us[ends[i]], cell->min_us);
    }
    double most_us = rb_known_quantile(best_us, hosts, 0.5) + RB_LEAVING_A_LEAF_US;
    uint8_t *near = rb_alloc(hosts * hosts / 8 + 1, 1);
    RB_EACH_CELL (cell, step, RB_MEMBER(min_us)) {
        size_t a = context->facts[cell->src].host, b = context->facts[cell->dst].host;
        if (cell->min_us < most_us) {
            rb_set_bit(near, a * hosts + b);
            rb_set_bit(near, b * hosts + a);
        }
    }
    return near;
}

bool rb_host_loads_open(rb_host_loads *loads, const rb_context *context)
{
    const rb_result *result = context->result;
    uint32_t step = rb_find_load_phase(result, RB_HOST_LOAD);
    if (step == RB_NONE)
        return false;
    *loads = (rb_host_loads){context,
                             step,
                             rb_host_ports_open(context->cluster),
                             rb_find_rates_alone(result, &result->steps[step]),
                             find_near_hosts(context),
                             .hosts = rb_alloc(context->cluster->host_count, sizeof *loads->hosts)};
    weigh(loads);
    return true;
}

void rb_host_loads_close(rb_host_loads *loads)
{
    rb_host_ports_close(&loads->lists);
    free(loads->alone);
    free(loads->near);
    free(loads->rounds);
    free(loads->hosts);
}

bool rb_can_witness(const rb_host_loads *loads, uint32_t host, uint32_t partner)
{
    const rb_host_load *own = &loads->hosts[host], *other = &loads->hosts[partner];
    return other->best.flows &&
           is_about(other->best.gbit_s, own->expected * own->best.alone_gbit_s);
}

/* Where cores are shared, the next round of two other hosts shows that the machine could keep up.
 */
static bool is_controlled(const rb_host_loads *loads, uint32_t host, const rb_host_round *last)
{
    const rb_host_round *next = last + 1, *end = loads->rounds + loads->round_count;
    while (next < end && (next->host == host || next->partner == host))
        next++;
    return !loads->context->noisy ||
           (next < end &&
            rb_load_share(next) >= RB_AT_ONCE_NAMED_SHARE * loads->hosts[host].expected &&
            rb_load_share(&loads->hosts[host].best) < RB_AT_ONCE_NAMED_SHARE * rb_load_share(next));
}

uint32_t rb_count_witnesses(const rb_host_loads *loads, uint32_t host)
{
    RB_AUTO bool *counted = rb_alloc(loads->context->cluster->host_count, sizeof *counted);
    const rb_host_round *last = NULL;
    uint32_t count = 0;
    RB_EACH (const rb_host_round, round, loads->rounds, loads->round_count) {
        if (round->host != host || !round->alone ||
            !is_about(round->alone_gbit_s, loads->hosts[host].best.alone_gbit_s) ||
            !rb_can_witness(loads, host, round->partner))
            continue;
        count += !counted[round->partner];
        counted[round->partner] = true;
        last = round;
    }
    return last && is_controlled(loads, host, last) ? count : 0;
}

bool rb_are_neighbours(const rb_host_loads *loads, uint32_t a, uint32_t b)
{
    const rb_host_ports *lists = &loads->lists;
    const rb_port *ports = loads->context->cluster->ports;
    if (loads->near)
        return rb_has_bit(loads->near, (size_t)a * loads->context->cluster->host_count + b);
    for (uint32_t i = lists->first[a]; i < lists->first[a + 1]; i++)
        for (uint32_t j = lists->first[b]; j < lists->first[b + 1]; j++)
            if (rb_share_a_leaf(loads->context, ports[lists->ports[i]].worker,
                                ports[lists->ports[j]].worker))
                return true;
    return false;
}

typedef struct {
    rb_host_loads loads;
    rb_measure_fn *load;
    void *caller;
    rb_pair *pairs;
    bool going;
} retester;

/* The nearest witness that is free; failing that, a neighbour that may only have had bad partners.
 */
static uint32_t choose_partner(const rb_host_loads *loads, uint32_t host, const bool *taken)
{
    uint32_t best = RB_NONE;
    uint64_t most = 0;
    for (uint32_t other = 0; other < loads->context->cluster->host_count; other++) {
        if (other == host || taken[other] ||
            !is_about(loads->hosts[other].able_gbit_s, most_to_ask(loads, host)))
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
    weigh(&work->loads);
}

static uint32_t count_short(const rb_host_loads *loads)
{
    uint32_t count = 0;
    RB_EACH (const rb_host_load, host, loads->hosts, loads->context->cluster->host_count)
        count += rb_falls_short(host);
    return count;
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
    if (count > 1 && loads->context->noisy && rb_falls_short(&loads->hosts[host]))
        run(work, pair_hosts(loads, witnesses[0], witnesses[1], work->pairs));
}

void rb_retest_host_load(const rb_context *context, rb_measure_fn *load, void *caller)
{
    RB_AUTO rb_pair *pairs = rb_alloc(context->cluster->driven_count, sizeof *pairs);
    retester work = {.load = load, caller, pairs, .going = true};
    if (!rb_host_loads_open(&work.loads, context))
        return;
    if (count_short(&work.loads) > RB_LOAD_PARTNERS && !context->noisy)
        retest_with_neighbours(&work);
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
