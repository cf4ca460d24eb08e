/* Changes the choice of ports where the probes show that it was wrong. */
#include "hosts.h"

static bool has_spare(const rb_seen_host *host)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (rb_is_candidate(port) && port->info.active && !port->worker_count)
            return true;
    return false;
}

bool rb_needs_probes(const rb_seen *seen)
{
    if (seen->request.own_host && seen->settled)
        return false;
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count) {
        uint32_t driven = 0;
        RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
            driven += port->worker_count > 0;
        if (driven > 1 || host->outsider || has_spare(host))
            return true;
    }
    RB_EACH_SEEN (seen, host, port)
        if (port->exclusion == RB_REACHES_NOBODY)
            return true;
    return false;
}

static bool was_probed(const rb_seen_port *port)
{
    return port->worker_count && port->info.active;
}

/* Where ranks drive only some ports, the first on one host may not be the first on the others. */
static bool needs_every_port(const rb_seen *seen, const rb_reach *reach)
{
    uint32_t of_rail[RB_MOST_RAILS];
    memset(of_rail, 0xff, sizeof of_rail);
    bool broken = false, idle = false;
    RB_EACH_SEEN (seen, host, port) {
        idle |= port->wanted && port->info.active && !port->worker_count;
        if (!was_probed(port))
            continue;
        uint32_t *first = &of_rail[port->rail], own = reach->set[port->index];
        broken |= *first != RB_NONE && *first != own;
        *first = own;
    }
    return broken && idle;
}

/* The probed ports of one model, or of one rail. */
typedef struct {
    uint32_t hosts, last_host;
    bool needed;  /* one reaches another host, is named, or is all that its host has */
    float gbit_s; /* of the fastest */
} group;

static bool has_other_model(const rb_seen_host *host, uint32_t model)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (rb_is_candidate(port) && port->info.active && port->model != model)
            return true;
    return false;
}

static void add_to(group *own, uint32_t host, const rb_seen_port *port, bool needed)
{
    own->hosts += !own->hosts || own->last_host != host;
    own->last_host = host;
    own->needed |= needed || port->named;
    own->gbit_s = fmaxf(own->gbit_s, port->info.link_gbit_s);
}

static bool is_dispensable(const group *own)
{
    return own->hosts > 1 && !own->needed;
}

/*
 * A model that reaches no other host anywhere is not the fabric. Nor is such a rail of the same
 * model, if it is also slower; at the same rate it is a dead rail.
 */
static bool exclude_silent(rb_seen *seen, const rb_reach *reach, bool *any_reach)
{
    RB_AUTO group *models = rb_alloc(seen->model_count, sizeof *models);
    RB_AUTO group *rails = rb_alloc(RB_MOST_RAILS, sizeof *rails);
    float gbit_s = 0;
    bool excluded = false;
    RB_EACH_SEEN (seen, host, port) {
        if (!was_probed(port))
            continue;
        uint32_t index = (uint32_t)(host - seen->hosts);
        bool reaches = reach->size[reach->set[port->index]] > 1;
        add_to(&models[port->model], index, port, reaches || !has_other_model(host, port->model));
        add_to(&rails[port->rail], index, port, reaches);
        gbit_s = fmaxf(gbit_s, reaches ? port->info.link_gbit_s : 0);
        *any_reach |= reaches;
    }
    RB_EACH_SEEN (seen, host, port) {
        const group *rail = &rails[port->rail];
        if (port->built_in && !port->exclusion &&
            (is_dispensable(&models[port->model]) ||
             (is_dispensable(rail) && rail->gbit_s < gbit_s))) {
            port->exclusion = RB_REACHES_NOBODY;
            excluded = true;
        }
    }
    return excluded;
}

/* Adapters that reach each other on several hosts, and none of the usual ones, replace nothing. */
static bool exclude_strangers(rb_seen *seen, const rb_cluster *cluster, const rb_reach *reach)
{
    RB_AUTO bool *has_usual = rb_alloc(cluster->port_count, sizeof *has_usual);
    bool excluded = false;
    RB_EACH_SEEN (seen, host, port)
        if (was_probed(port))
            has_usual[reach->set[port->index]] |= !port->stands_in;
    RB_EACH_SEEN (seen, host, port) {
        if (!was_probed(port) || port->exclusion || has_usual[reach->set[port->index]] ||
            reach->hosts[reach->set[port->index]] < 2)
            continue;
        port->exclusion = RB_ON_ANOTHER_NETWORK;
        excluded = true;
    }
    return excluded;
}

/* If nothing reaches anything, the first choice is the fabric, and is broken. */
static bool restore(rb_seen *seen)
{
    bool any = false;
    RB_EACH_SEEN (seen, host, port) {
        any |= port->exclusion == RB_REACHES_NOBODY;
        port->exclusion = port->exclusion == RB_REACHES_NOBODY ? RB_CANDIDATE : port->exclusion;
    }
    return any;
}

bool rb_revise_ports(rb_seen *seen, const rb_cluster *cluster, const rb_reach *reach)
{
    if (seen->settled || seen->host_count < 2)
        return false;
    if (!seen->widened && needs_every_port(seen, reach))
        return seen->widened = true;
    bool any_reach = false;
    if (exclude_silent(seen, reach, &any_reach) || exclude_strangers(seen, cluster, reach))
        return true;
    bool restored = !any_reach && restore(seen), widened = seen->widened;
    RB_EACH_SEEN (seen, host, port)
        if (widened && !restored && port->index != RB_NONE)
            port->found_rail = cluster->ports[port->index].rail;
    seen->widened = false;
    seen->settled = true;
    return restored || widened;
}
