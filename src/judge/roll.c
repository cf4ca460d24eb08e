/* The ports that several runs of one cluster have had, each as it was seen last. */
#include "old_ports.h"

static rb_old_port name_of(const rb_endpoint *row)
{
    rb_old_port old = {.number = row->found.port.number, .guid = row->found.port.guid};
    RB_SET(old.host, "%s", row->host);
    RB_SET(old.device, "%s", row->found.port.device);
    return old;
}

static rb_endpoint row_of(const rb_cluster *cluster, uint32_t port)
{
    rb_endpoint row = rb_endpoint_at(cluster, rb_first_endpoint(cluster, port));
    const rb_host *host = &cluster->hosts[cluster->ports[port].host];
    RB_SET(row.host, "%s", host->name); /* and not that of a container which drives it */
    RB_SET(row.node_name, "%s", host->node_name);
    return row;
}

static uint32_t count_like(const rb_endpoint *rows, uint32_t count, const rb_port_info *port,
                           const rb_adapter_info *adapter)
{
    uint32_t like = 0;
    RB_EACH (const rb_endpoint, row, rows, count)
        like += rb_same_model(port, adapter, &row->found.port, &row->found.adapter);
    return like;
}

/* A new port of the host that is no slower, and whose model was the commoner; or RB_NONE. */
static uint32_t find_heir(const rb_endpoint *rows, uint32_t count, const rb_cluster *cluster,
                          const bool *taken, const rb_endpoint *gone, uint32_t host)
{
    const rb_port_info *was = &gone->found.port;
    uint32_t heir = RB_NONE;
    for (uint32_t i = 0; was->active && i < cluster->port_count; i++) {
        const rb_port *port = &cluster->ports[i];
        const rb_adapter_info *adapter = rb_adapter_of(cluster, port);
        if (rb_same_model(&port->info, adapter, was, &gone->found.adapter))
            return RB_NONE;
        if (heir == RB_NONE && port->host == host && !taken[i] &&
            port->info.link_gbit_s >= was->link_gbit_s &&
            count_like(rows, count, &port->info, adapter) >
                count_like(rows, count, was, &gone->found.adapter))
            heir = i;
    }
    return heir;
}

/*
 * A host without its adapter has had only a front-end port to show. So where a model is no longer
 * tested anywhere, a new port of the usual one takes its place, whatever their names.
 */
static rb_old_port *match_rows(const rb_endpoint *rows, uint32_t count, const rb_cluster *cluster)
{
    rb_old_port *old = rb_alloc(count, sizeof *old);
    RB_AUTO bool *taken = rb_alloc(cluster->port_count, sizeof *taken);
    for (uint32_t i = 0; i < count; i++)
        old[i] = name_of(&rows[i]);
    rb_match_ports(old, count, cluster);
    for (uint32_t i = 0; i < count; i++)
        if (old[i].place != RB_NONE)
            taken[old[i].place] = true;
    for (uint32_t i = 0; i < count; i++) {
        if (old[i].place != RB_NONE || old[i].host_now == RB_NONE)
            continue;
        old[i].place = find_heir(rows, count, cluster, taken, &rows[i], old[i].host_now);
        if (old[i].place != RB_NONE)
            taken[old[i].place] = old[i].replaced = true;
    }
    return old;
}

static rb_old_port *match(const rb_cluster *before, const rb_cluster *after)
{
    RB_AUTO rb_endpoint *rows = rb_alloc(before->port_count, sizeof *rows);
    for (uint32_t i = 0; i < before->port_count; i++)
        rows[i] = row_of(before, i);
    return match_rows(rows, before->port_count, after);
}

uint32_t *rb_find_places(const rb_cluster *before, const rb_cluster *after)
{
    RB_AUTO rb_old_port *old = match(before, after);
    uint32_t *places = rb_alloc(before->port_count, sizeof *places);
    for (uint32_t i = 0; i < before->port_count; i++)
        places[i] = old[i].place;
    return places;
}

/* Another address alone shows nothing, since a new BIOS may number the buses anew. */
static bool took_a_neighbours_slot(const rb_cluster *before, const rb_port *port, const char *pci)
{
    if (!*pci || !strcmp(pci, port->info.pci))
        return false;
    RB_EACH (const rb_port, other, before->ports, before->port_count)
        if (other->host == port->host && !strcmp(pci, other->info.pci))
            return true;
    return false;
}

bool *rb_find_refitted(const rb_cluster *before, const rb_cluster *after)
{
    RB_AUTO rb_old_port *old = match(before, after);
    bool *refitted = rb_alloc(before->port_count, sizeof *refitted);
    for (uint32_t i = 0; i < before->driven_count; i++) {
        if (!before->ports[i].info.active)
            continue;
        if (old[i].place == RB_NONE)
            refitted[i] = old[i].now != RB_NONE; /* another host has its adapter */
        else
            refitted[i] =
                old[i].replaced || took_a_neighbours_slot(before, &before->ports[i],
                                                          after->ports[old[i].place].info.pci);
    }
    return refitted;
}

/* Names repeat from cluster to cluster, and virtual adapters' GUIDs do, so it takes both. */
static bool check_cluster(const rb_old_port *old, uint32_t count, const rb_cluster *cluster,
                          rb_error *error)
{
    bool same_host = false, same_adapter = false;
    RB_EACH (const rb_old_port, port, old, count) {
        same_host |= port->host_now != RB_NONE;
        same_adapter |= port->now != RB_NONE &&
                        (!port->guid || port->guid == cluster->ports[port->now].info.guid);
    }
    if (count && !same_host)
        return rb_fail(
            error,
            "they are of different clusters, with no host in common (%s in one, %s in the other)",
            old->host, cluster->hosts->name);
    return !count || same_adapter ||
           rb_fail(error, "they are of different clusters: their hosts have the same names, but no "
                          "adapter has the same GUID");
}

/* A later run may number its rails and networks otherwise. Ports that both have tell how. */
static void renumber(rb_endpoint *row, const rb_roll *roll, const rb_cluster *cluster,
                     const uint32_t *index)
{
    uint32_t rail = row->rail, network = row->network;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        if (index[i] == RB_NONE)
            continue;
        row->rail = cluster->ports[i].rail == rail ? roll->ports[index[i]].rail : row->rail;
        row->network =
            cluster->ports[i].network == network ? roll->ports[index[i]].network : row->network;
    }
}

uint32_t *rb_roll_add(rb_roll *roll, const rb_cluster *cluster, rb_error *error)
{
    uint32_t known = roll->count;
    RB_AUTO rb_old_port *old = match_rows(roll->ports, known, cluster);
    if (error && !check_cluster(old, known, cluster, error))
        return NULL;
    uint32_t *index = rb_alloc(cluster->port_count, sizeof *index);
    memset(index, 0xff, cluster->port_count * sizeof *index);
    for (uint32_t i = 0; i < known; i++)
        if (old[i].place != RB_NONE)
            index[old[i].place] = i;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        rb_endpoint row = row_of(cluster, i);
        if (index[i] >= known) {
            if (known)
                renumber(&row, roll, cluster, index);
            index[i] = roll->count;
            *RB_APPEND(roll->ports, roll->count) = row;
            continue;
        }
        const rb_endpoint *was = &roll->ports[index[i]];
        row.rail = was->rail;
        if (!rb_has_gpu(&row.found.port)) /* a run on host memory says nothing of it */
            row.found.port.gpu = was->found.port.gpu;
        row.network = was->network;
        row.placement = row.rank < 0 ? was->placement : row.placement;
        row.placement.own_core &= was->rank < 0 || was->placement.own_core;
        row.rank = RB_MAX(row.rank, was->rank);
        roll->ports[index[i]] = row;
    }
    return index;
}

void rb_roll_to_cluster(const rb_roll *roll, rb_cluster *cluster)
{
    rb_lookup hosts = {0};
    RB_EACH (const rb_endpoint, row, roll->ports, roll->count) {
        uint32_t host = rb_lookup_find_host(&hosts, row->host);
        if (host >= cluster->host_count) {
            host = rb_cluster_add_host(cluster, row->host, cluster->host_count);
            rb_lookup_add_host(&hosts, row->host, host);
            RB_SET(cluster->hosts[host].node_name, "%s", row->node_name);
        }
        uint32_t port = rb_cluster_add_port(cluster, host, row->rail, &row->found);
        cluster->ports[port].network = row->network;
        rb_cluster_add_worker(cluster, port, host, port);
        rb_cluster_update(cluster, port, &row->found);
        rb_place_worker(cluster, port, row);
    }
    rb_lookup_free(&hosts);
}

bool rb_check_same_cluster(const rb_cluster *before, const rb_cluster *after, rb_error *error)
{
    rb_roll roll = {0};
    free(rb_roll_add(&roll, before, NULL));
    RB_AUTO uint32_t *index = rb_roll_add(&roll, after, error);
    free(roll.ports);
    return index;
}
