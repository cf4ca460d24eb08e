/* Gathers the ranks' inventories into hosts. */
#include "hosts.h"

bool rb_same_port(const rb_port_info *a, const rb_port_info *b)
{
    return a->number == b->number && a->guid == b->guid && !strcmp(a->device, b->device);
}

bool rb_same_place(const rb_port_info *a, const rb_port_info *b)
{
    return a->number == b->number && !strcmp(a->pci, b->pci) &&
           (*a->pci || !strcmp(a->device, b->device));
}

static rb_seen_port *find_port(const rb_seen_host *host, const rb_port_info *info)
{
    RB_EACH (rb_seen_port, port, host->ports, host->port_count)
        if (rb_same_port(&port->info, info))
            return port;
    return NULL;
}

/* Pods have names of their own, but those that would test the same port are one host. */
static bool is_on(const rb_seen_host *host, const rb_inventory *rank)
{
    RB_EACH (const rb_visible_port, port, rank->ports, rank->port_count) {
        const rb_seen_port *known = find_port(host, &port->found.port);
        if (port->found.port.guid && port->chosen && known && known->chosen)
            return true;
    }
    return !strcmp(host->info->name, rank->host.name);
}

static rb_seen_host *host_of(rb_seen *seen, const rb_inventory *rank)
{
    uint32_t machine = seen->machine_count;
    for (uint32_t i = seen->host_count; i-- > 0;) {
        rb_seen_host *host = &seen->hosts[i];
        if (strcmp(host->info->boot_id, rank->host.boot_id) != 0)
            continue;
        if (is_on(host, rank))
            return host;
        machine = host->machine;
    }
    seen->machine_count += machine == seen->machine_count;
    rb_seen_host *host = RB_APPEND(seen->hosts, seen->host_count);
    *host = (rb_seen_host){.info = &rank->host, .machine = machine};
    return host;
}

static void add_port(rb_seen_host *host, const rb_visible_port *visible, bool named)
{
    rb_seen_port *port = find_port(host, &visible->found.port);
    if (!port) {
        port = RB_APPEND(host->ports, host->port_count);
        *port = (rb_seen_port){visible->found.port, visible->found.adapter, .found_rail = RB_NONE};
    }
    port->chosen |= visible->chosen;
    port->named |= visible->chosen && named;
}

/* A cable is tested once: through its physical function, or else its first virtual one. */
static bool shares_a_cable(const rb_seen_host *host, const rb_seen_port *own)
{
    if (!own->info.virtual_function)
        return false;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->chosen && rb_on_one_cable(&own->info, &port->info) &&
            (!port->info.virtual_function || port < own))
            return true;
    return false;
}

static rb_exclusion exclusion_of(const rb_seen_host *host, const rb_seen_port *port)
{
    return port->named                  ? RB_CANDIDATE
           : port->info.management      ? RB_MANAGES
           : port->info.unsupported     ? RB_NOT_SUPPORTED
           : shares_a_cable(host, port) ? RB_SHARES_A_CABLE
                                        : RB_CANDIDATE;
}

/* A port that is new stays a candidate if it is like the others, so that the change is refused. */
static void follow_host(rb_seen_host *host, const rb_cluster *earlier, const rb_port_names *names,
                        bool same_job)
{
    RB_AUTO uint32_t *then = rb_alloc(host->port_count, sizeof *then);
    for (uint32_t i = 0; i < host->port_count; i++) {
        rb_seen_port *port = &host->ports[i];
        then[i] = rb_port_names_find(names, host->info->name, port->info.device, port->info.number);
        if (then[i] != RB_NONE && same_job)
            port->found_rail = earlier->ports[then[i]].rail;
        host->resumed |= then[i] != RB_NONE;
    }
    host->driven_before = rb_alloc(host->rank_count, sizeof(rb_seen_port *));
    for (uint32_t i = 0; host->resumed && i < host->port_count; i++) {
        rb_seen_port *port = &host->ports[i];
        for (uint32_t j = 0; same_job && j < host->rank_count; j++)
            if (host->ranks[j] < earlier->rank_count &&
                earlier->workers[host->ranks[j]].port == then[i])
                host->driven_before[j] = port;
        bool alike = then[i] != RB_NONE;
        for (uint32_t j = 0; j < host->port_count; j++)
            alike |= !port->exclusion && then[j] != RB_NONE &&
                     host->ports[j].model == port->model &&
                     host->ports[j].info.link_gbit_s == port->info.link_gbit_s;
        port->exclusion = alike ? RB_CANDIDATE : RB_LEFT_OUT_BEFORE;
    }
}

static void follow_resumed_run(rb_seen *seen, const rb_cluster *earlier)
{
    rb_port_names names = rb_port_names_open(earlier);
    RB_EACH (rb_seen_host, host, seen->hosts, seen->host_count)
        follow_host(host, earlier, &names, true);
    rb_port_names_close(&names);
    seen->request.every_port = earlier->worker_count > earlier->rank_count;
    seen->resumed = seen->settled = true;
}

/* How many of its earlier ports still have their names, or left them to their like in their slots.
 */
static uint32_t count_kept(const rb_seen_host *host, const rb_cluster *earlier,
                           const rb_port_names *names)
{
    uint32_t kept = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
        const rb_port_info *now = &port->info;
        uint32_t then = rb_port_names_find(names, host->info->name, now->device, now->number);
        if (then >= earlier->port_count)
            continue;
        const rb_port *old = &earlier->ports[then];
        kept += rb_same_place(now, &old->info) &&
                now->virtual_function == old->info.virtual_function &&
                (rb_same_port(now, &old->info) ||
                 rb_same_model(now, &port->adapter, &old->info, rb_adapter_of(earlier, old)));
    }
    return kept;
}

/*
 * A host has its ports chosen anew if it lacked an adapter, or had only ports of other networks. So
 * has one whose adapters have changed, since names such as mlx5_1 then pass to others.
 */
static void follow_rechecked_run(rb_seen *seen, const rb_result *earlier)
{
    const rb_cluster *cluster = &earlier->cluster;
    rb_port_names names = rb_port_names_open(cluster);
    RB_AUTO bool *anew = rb_alloc(cluster->host_count, sizeof *anew);
    RB_EACH (const rb_note, note, earlier->notes, earlier->note_count)
        if ((note->kind == RB_NOTE_MISSING_ADAPTER || note->kind == RB_NOTE_UNPAIRED) &&
            note->endpoint != RB_NONE)
            anew[rb_endpoint_at(cluster, note->endpoint).host_index] = true;
    RB_EACH (rb_seen_host, host, seen->hosts, seen->host_count) {
        uint32_t then = rb_lookup_find_host(&names.hosts, host->info->name);
        if (then >= cluster->host_count ||
            (!anew[then] && count_kept(host, cluster, &names) >= cluster->hosts[then].port_count))
            follow_host(host, cluster, &names, false);
    }
    rb_port_names_close(&names);
}

rb_seen *rb_seen_new(const rb_inventory *ranks, uint32_t rank_count, rb_port_request request)
{
    rb_seen *seen = rb_alloc(1, sizeof *seen);
    *seen = (rb_seen){ranks, rank_count, request, .settled = request.every_model};
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        rb_seen_host *host = host_of(seen, &ranks[rank]);
        *RB_APPEND(host->ranks, host->rank_count) = rank;
        RB_EACH (const rb_visible_port, port, ranks[rank].ports, ranks[rank].port_count)
            add_port(host, port, ranks[rank].named_devices);
    }
    RB_EACH (rb_seen_host, host, seen->hosts, seen->host_count) {
        host->expected_ports = request.expected_ports ? request.expected_ports[*host->ranks] : 0;
        if (host->port_count)
            qsort(host->ports, host->port_count, sizeof *host->ports, rb_port_order);
    }
    RB_EACH_SEEN (seen, host, port)
        port->exclusion = exclusion_of(host, port);
    rb_find_models(seen);
    rb_find_ports_in_use(seen);
    if (request.earlier)
        follow_resumed_run(seen, request.earlier);
    else if (request.rechecked)
        follow_rechecked_run(seen, request.rechecked);
    return seen;
}

void rb_seen_free(rb_seen *seen)
{
    if (!seen)
        return;
    RB_EACH (rb_seen_host, host, seen->hosts, seen->host_count) {
        free(host->ranks);
        free(host->driven_before);
        free(host->ports);
    }
    free(seen->hosts);
    free(seen->models);
    free(seen);
}
