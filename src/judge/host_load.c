/*
 * Weighs each host's rate with all ports at once. Other flows and a bad partner can only lower a
 * reading, so a host's best counts, unless a repeat of that round shows it to have slowed since.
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

static void set_margins(rb_host_loads *loads, rb_host_load *host, double usual)
{
    double allowed = host->best.allowed_gbit_s / host->best.alone_gbit_s;
    host->expected = fmax(usual, allowed);
    host->by_its_like = usual > allowed;
    host->named = RB_AT_ONCE_NAMED_SHARE * host->expected;
    host->failing = RB_AT_ONCE_FAILING_SHARE * host->expected;
    rb_host_cables own = rb_cables_of_host(&loads->lists, (uint32_t)(host - loads->hosts));
    if (loads->context->noisy || own.cables == own.ports)
        return;
    host->named = fmax(host->named, RB_HALVES_NAMED_SHARE * usual);
    host->failing = fmax(host->failing, RB_HALVES_FAILING_SHARE * usual);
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
        RB_EACH (rb_host_load, host, first, rest)
            if (host->build == first->build && host->best.flows)
                set_margins(loads, host, usual);
    }
}

static void add_host(rb_host_loads *loads, uint32_t host)
{
    rb_host_load *own = &loads->hosts[host];
    *own = (rb_host_load){.build = rb_host_build(&loads->lists, host), .good_with = RB_NONE};
    for (uint32_t i = loads->lists.first[host]; i < loads->lists.first[host + 1]; i++)
        own->able_gbit_s +=
            loads->alone[loads->lists.ports[i]].sent + loads->alone[loads->lists.ports[i]].received;
    loads->second_gbit_s = fmax(loads->second_gbit_s, fmin(loads->most_gbit_s, own->able_gbit_s));
    loads->most_gbit_s = fmax(loads->most_gbit_s, own->able_gbit_s);
}

static bool is_about(double gbit_s, double wanted)
{
    return gbit_s >= RB_AT_ONCE_NAMED_SHARE * wanted;
}

/* A slow partner asks little, so keeping up with that one clears no host. */
static void keep_best(rb_host_round *best, const rb_host_round *round)
{
    double gbit_s = fmax(best->gbit_s, round->gbit_s);
    *best = round->alone_gbit_s > best->alone_gbit_s ? *round : *best;
    best->gbit_s = gbit_s;
}

static void follow(rb_host_load *host, const rb_host_round *round)
{
    host->last_share = rb_load_share(round);
    if (host->slowed) {
        keep_best(&host->best, round);
    } else if (is_about(host->last_share, host->expected) && !rb_falls_short(host)) {
        host->good_with = round->partner;
    } else if (round->alone && round->partner == host->good_with && rb_may_have_slowed(host)) {
        host->slowed = true;
        host->best = *round;
    }
}

void rb_host_loads_weigh(rb_host_loads *loads)
{
    list_rounds(loads);
    loads->most_gbit_s = loads->second_gbit_s = 0;
    for (uint32_t host = 0; host < loads->context->cluster->host_count; host++)
        add_host(loads, host);
    RB_EACH (const rb_host_round, round, loads->rounds, loads->round_count)
        keep_best(&loads->hosts[round->host].best, round);
    set_expectations(loads);
    RB_EACH (const rb_host_round, round, loads->rounds, loads->round_count)
        follow(&loads->hosts[round->host], round);
}

static double most_to_ask(const rb_host_loads *loads, uint32_t host)
{
    return fmin(loads->hosts[host].able_gbit_s, loads->second_gbit_s);
}

bool rb_can_load(const rb_host_loads *loads, uint32_t host, uint32_t partner)
{
    return is_about(loads->hosts[partner].able_gbit_s, most_to_ask(loads, host));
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
    rb_host_loads_weigh(loads);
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
    return other->best.flows && other->best.gbit_s >= own->named * own->best.alone_gbit_s;
}

bool rb_needs_a_control(const rb_host_loads *loads, uint32_t host)
{
    return loads->context->noisy || loads->hosts[host].slowed;
}

/* The next round of two other hosts shows that not everything was slow at that time. */
static bool is_controlled(const rb_host_loads *loads, uint32_t host, const rb_host_round *last)
{
    const rb_host_round *next = last + 1, *end = loads->rounds + loads->round_count;
    while (next < end && (next->host == host || next->partner == host))
        next++;
    return !rb_needs_a_control(loads, host) ||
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
