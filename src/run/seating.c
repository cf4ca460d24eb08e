/* Matches ranks to ports host by host, and to cores machine by machine. */
#include "census.h"

#include <stdlib.h>

static const rb_cpus *usable(const rb_hello *hello)
{
    return hello->keep_binding ? &hello->site.bound : &hello->site.allowed;
}

/* The rank's own offer of a port, or RB_NONE if its options or its container rule that out. */
static uint32_t offer_of(const rb_hello *hello, const rb_host_port *port)
{
    for (uint32_t i = 0; i < hello->offer_count; i++)
        if (hello->offers[i].chosen && rb_same_port(&hello->offers[i].info, &port->info))
            return i;
    return RB_NONE;
}

static bool is_near(const rb_hello *hello, uint32_t offer)
{
    rb_cpus near = rb_cpus_both(usable(hello), &hello->offers[offer].near);
    return rb_cpus_count(&near);
}

/* What a pass over a host's ranks asks of a port, strictest first. */
typedef enum {
    NEAR,
    WANTED,
    CHOSEN
} demand;

static void seat_rank(const rb_census *census, rb_host *host, uint32_t rank, uint32_t load,
                      demand asked, rb_seat *seat, rb_endpoint *endpoint)
{
    const rb_hello *hello = census->hellos[rank];
    /* Too few ranks are better spent on ports that work. */
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < host->port_count; i++)
        wanted += host->ports[i].wanted;
    for (int down = host->rank_count >= wanted; down < 2; down++) {
        RB_EACH (rb_host_port, port, host->ports, host->port_count) {
            uint32_t offer = offer_of(hello, port);
            if (offer == RB_NONE || port->load > load || (!down && !port->info.active) ||
                (asked != CHOSEN && !port->wanted) || (asked == NEAR && !is_near(hello, offer)))
                continue;
            port->load++;
            port->wanted = true;
            seat->offer = offer;
            endpoint->rail = port->rail;
            endpoint->port = hello->offers[offer].info;
            endpoint->adapter = hello->offers[offer].adapter;
            return;
        }
    }
}

/* Every port gets a rank before any gets a second, and ranks that are near one choose first. */
static void seat_host(const rb_census *census, rb_host *host, rb_seat *seats,
                      rb_endpoint *endpoints)
{
    for (uint32_t load = 0; load <= host->rank_count; load++)
        for (demand asked = NEAR; asked <= (load == host->rank_count ? CHOSEN : WANTED); asked++)
            RB_EACH (const uint32_t, rank, host->ranks, host->rank_count)
                if (seats[*rank].offer == RB_NONE)
                    seat_rank(census, host, *rank, load, asked, &seats[*rank], &endpoints[*rank]);
}

static bool take_core(const rb_hello *hello, const rb_cpus *within, rb_cpus *taken, rb_seat *seat)
{
    rb_cpus free_cores = rb_cpus_without(&hello->site.cores, taken);
    free_cores = rb_cpus_both(&free_cores, within);
    /* From the top, since the first cores take most interrupts. */
    uint32_t cpu = rb_cpus_last(&free_cores);
    rb_cpus_add(&seat->cpus, cpu);
    rb_cpus_add(taken, cpu);
    return cpu != RB_NONE;
}

/* With its binding kept, a rank has a core if no more ranks meet its CPUs than they have cores. */
static bool keeps_own_core(const rb_census *census, const uint32_t *ranks, uint32_t count,
                           const rb_hello *hello)
{
    uint32_t sharers = 0;
    for (uint32_t i = 0; i < count; i++) {
        rb_cpus shared = rb_cpus_both(usable(census->hellos[ranks[i]]), usable(hello));
        sharers += rb_cpus_count(&shared) > 0;
    }
    rb_cpus cores = rb_cpus_both(&hello->site.cores, usable(hello));
    return sharers <= RB_MAX(rb_cpus_count(&cores), 1);
}

static bool give_own_cores(const rb_census *census, const uint32_t *ranks, uint32_t count,
                           rb_seat *seats)
{
    rb_cpus taken = {0};
    bool enough = true;
    for (int near = 1; near >= 0; near--) {
        for (uint32_t i = 0; i < count; i++) {
            const rb_hello *hello = census->hellos[ranks[i]];
            rb_seat *seat = &seats[ranks[i]];
            if (hello->keep_binding)
                seat->own_core = keeps_own_core(census, ranks, count, hello);
            else if (!seat->own_core)
                seat->own_core = take_core(
                    hello, near ? &hello->offers[seat->offer].near : usable(hello), &taken, seat);
            enough &= near || seat->own_core;
        }
    }
    return enough;
}

static void seat_machine(const rb_census *census, const uint32_t *ranks, uint32_t count,
                         rb_seat *seats, rb_endpoint *endpoints)
{
    bool enough = give_own_cores(census, ranks, count, seats);
    rb_cpus all = {0};
    for (uint32_t i = 0; i < count; i++) {
        const rb_hello *hello = census->hellos[ranks[i]];
        rb_cpus cores = rb_cpus_both(&hello->site.cores, usable(hello));
        all = rb_cpus_either(&all, &cores);
    }
    uint32_t cores = enough ? RB_MAX(rb_cpus_count(&all), count) : RB_MAX(rb_cpus_count(&all), 1);
    for (uint32_t i = 0; i < count; i++) {
        const rb_hello *hello = census->hellos[ranks[i]];
        rb_seat *seat = &seats[ranks[i]];
        endpoints[ranks[i]].machine_cores = cores;
        seat->ranks_a_core = (double)count / cores;
        seat->one_machine = census->machine_count == 1;
        if (enough)
            continue;
        /* Ranks that take turns on the cores may run on any near one; a pair needs two. */
        seat->own_core = false;
        seat->cpus = rb_cpus_both(usable(hello), &hello->offers[seat->offer].near);
        if (hello->keep_binding || rb_cpus_count(&seat->cpus) < 2)
            seat->cpus = *usable(hello);
    }
}

static void describe_host(const rb_census *census, const rb_host *host, rb_endpoint *endpoint)
{
    RB_SET(endpoint->host, "%s", host->site->host);
    endpoint->host_index = (uint32_t)(host - census->hosts);
    endpoint->machine = host->machine;
    endpoint->placement.memory_node = -1;
}

/* Containers with names of their own may share a port, which must still have one speaker. */
static uint32_t find_speaker(const rb_result *result, uint32_t machine, const rb_port_info *port)
{
    for (uint32_t i = 0; i < result->endpoint_count; i++)
        if (result->endpoints[i].machine == machine &&
            rb_same_port(&result->endpoints[i].port, port))
            return i;
    return RB_NONE;
}

static void add_rankless_ports(const rb_census *census, const rb_host *host, rb_result *result)
{
    RB_EACH (const rb_host_port, port, host->ports, host->port_count) {
        if (!port->wanted || port->load ||
            find_speaker(result, host->machine, &port->info) != RB_NONE)
            continue;
        rb_endpoint *endpoint = RB_APPEND(result->endpoints, result->endpoint_count);
        describe_host(census, host, endpoint);
        endpoint->rank = -1;
        endpoint->speaker = result->endpoint_count - 1;
        endpoint->rail = port->rail;
        endpoint->port = port->info;
        endpoint->adapter = port->adapter;
    }
}

void rb_seat_ranks(rb_census *census, rb_seat *seats, rb_result *result)
{
    result->rank_count = census->rank_count;
    for (uint32_t rank = 0; rank < census->rank_count; rank++) {
        seats[rank] = (rb_seat){.offer = RB_NONE};
        RB_APPEND(result->endpoints, result->endpoint_count)->rank = (int32_t)rank;
    }
    rb_endpoint *endpoints = result->endpoints;
    RB_EACH (rb_host, host, census->hosts, census->host_count) {
        seat_host(census, host, seats, endpoints);
        for (uint32_t i = 0; i < host->rank_count; i++)
            describe_host(census, host, &endpoints[host->ranks[i]]);
    }
    uint32_t *ranks = rb_alloc(census->rank_count, sizeof *ranks);
    for (uint32_t machine = 0; machine < census->machine_count; machine++) {
        uint32_t count = 0;
        for (uint32_t rank = 0; rank < census->rank_count; rank++)
            if (endpoints[rank].machine == machine)
                ranks[count++] = rank;
        seat_machine(census, ranks, count, seats, endpoints);
    }
    free(ranks);
    for (uint32_t rank = 0; rank < census->rank_count; rank++) {
        endpoints[rank].speaker =
            find_speaker(result, endpoints[rank].machine, &endpoints[rank].port);
        seats[rank].speaks = endpoints[rank].speaker == rank;
    }
    for (uint32_t i = 0; i < census->host_count; i++)
        add_rankless_ports(census, &census->hosts[i], result);
}
