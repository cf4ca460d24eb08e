/* Finds the ports of an earlier run among those of a later one. */
#include "old_ports.h"

static uint32_t unless_ambiguous(uint32_t index)
{
    return index == RB_AMBIGUOUS ? RB_NONE : index;
}

/* Virtual functions and containers may repeat a GUID, which then identifies nothing. */
static void match_guids(rb_old_port *old, uint32_t count, const rb_cluster *cluster)
{
    rb_lookup then = {0}, now = {0};
    for (uint32_t i = 0; i < cluster->port_count; i++)
        rb_lookup_claim(rb_lookup_slot(&now, "%" PRIx64, cluster->ports[i].info.guid), i);
    for (uint32_t i = 0; i < count; i++)
        rb_lookup_claim(rb_lookup_slot(&then, "%" PRIx64, old[i].guid), i);
    RB_EACH (rb_old_port, port, old, count) {
        bool unique = port->guid && rb_lookup_get(&then, "%" PRIx64, port->guid) != RB_AMBIGUOUS;
        port->now =
            unique ? unless_ambiguous(rb_lookup_get(&now, "%" PRIx64, port->guid)) : RB_NONE;
    }
    rb_lookup_free(&then);
    rb_lookup_free(&now);
}

void rb_match_ports(rb_old_port *old, uint32_t count, const rb_cluster *cluster)
{
    rb_port_names names = rb_port_names_open(cluster);
    RB_AUTO bool *known_host = rb_alloc(cluster->host_count, sizeof *known_host);
    RB_AUTO struct {
        bool matched; /* by its GUID */
        bool stayed;  /* and it has not come from another of the earlier hosts */
    } *ports = rb_alloc(cluster->port_count, sizeof *ports);
    match_guids(old, count, cluster);
    RB_EACH (rb_old_port, port, old, count) {
        port->host_now = unless_ambiguous(rb_lookup_find_host(&names.hosts, port->host));
        if (port->host_now != RB_NONE)
            known_host[port->host_now] = true;
    }
    RB_EACH (rb_old_port, port, old, count) {
        port->place = RB_NONE;
        port->gone = port->now == RB_NONE;
        if (port->gone)
            continue;
        uint32_t host = cluster->ports[port->now].host;
        port->gone = host != port->host_now && known_host[host];
        ports[port->now].matched = true;
        ports[port->now].stayed |= !port->gone;
        port->place = port->gone ? RB_NONE : port->now;
    }
    RB_EACH (rb_old_port, port, old, count) {
        uint32_t named = rb_port_names_find(&names, port->host, port->device, port->number);
        if (!port->gone || named == RB_NONE || ports[named].stayed)
            continue;
        port->gone = false;
        port->place = named;
        port->replaced = port->guid && cluster->ports[named].info.guid &&
                         port->guid != cluster->ports[named].info.guid;
        if (port->now == RB_NONE && !ports[named].matched)
            port->now = named;
    }
    rb_port_names_close(&names);
}
