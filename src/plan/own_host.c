/* The choices of a check of one host, which has no other hosts to go by. */
#include "hosts.h"

static bool is_on_one_adapter(const rb_seen_port *a, const rb_seen_port *b)
{
    return a == b || (a->adapter.id && a->adapter.id == b->adapter.id);
}

/* Whether two ports are the same connector of their adapters. */
static bool is_same_connector(const rb_port_info *a, const rb_port_info *b)
{
    const char *functions[] = {strchr(a->pci, '.'), strchr(b->pci, '.')};
    return a->number == b->number &&
           (!functions[0] || !functions[1] || !strcmp(functions[0], functions[1]));
}

static bool works_on_another_adapter(const rb_seen_host *host, const rb_seen_port *own)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->model == own->model && rb_has_link(&port->info) &&
            !is_on_one_adapter(port, own) && is_same_connector(&port->info, &own->info))
            return true;
    return false;
}

/*
 * Many adapters have a second connector that is never cabled, and it need not be the same on each.
 */
bool rb_is_missed_on_own_host(const rb_seen_host *host, const rb_seen_port *own)
{
    bool any_link = false, cabled_beside = false;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
        if (!rb_has_link(&port->info))
            continue;
        any_link |= port->chosen && !port->exclusion;
        cabled_beside |= is_on_one_adapter(port, own) && !works_on_another_adapter(host, port);
    }
    return !any_link || (works_on_another_adapter(host, own) && !cabled_beside);
}

bool rb_needs_loopback(const rb_seen_host *host, const rb_seen_port *own)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port != own && port->wanted && port->info.active &&
            port->info.fabric == own->info.fabric && port->own_network == own->own_network)
            return false;
    return own->info.active;
}

/*
 * Ports that reach each other are a network. One that reaches nobody has failed if at least half
 * of the ports meet, and stays with them. Otherwise the host's rails are apart, and it is looped
 * back.
 */
bool rb_sort_own_ports(rb_seen *seen, rb_cluster *cluster, const rb_reach *reach)
{
    uint32_t largest = 0, probed = 0, meeting = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        largest = reach->size[reach->set[i]] > reach->size[largest] ? reach->set[i] : largest;
        probed += rb_is_probed(&cluster->ports[i]);
        meeting += reach->size[reach->set[i]] > 1;
    }
    bool looped = false;
    RB_EACH_SEEN (seen, host, port) {
        if (port->index == RB_NONE)
            continue;
        uint32_t set = reach->set[port->index];
        bool stray = reach->size[set] == 1 && (2 * meeting >= probed || !port->info.active);
        cluster->ports[port->index].network = port->own_network =
            stray || set == largest ? 0 : set + 1;
        looped |= reach->size[set] == 1 && !stray;
    }
    seen->settled = true;
    return looped && probed > 1;
}
