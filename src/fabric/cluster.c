/* The hosts, adapters, ports, ranks and workers of a run, and their names. */
#include "rdmabench/fabric.h"

uint32_t rb_cluster_add_host(rb_cluster *cluster, const char *name, uint32_t machine)
{
    rb_host *host = RB_APPEND(cluster->hosts, cluster->host_count);
    RB_SET(host->name, "%s", name);
    host->machine = machine;
    return cluster->host_count - 1;
}

/* A virtual function shares its parent's link but describes itself otherwise, and is kept apart. */
static bool is_same_adapter(const rb_adapter_info *a, const rb_adapter_info *b)
{
    return a->id && a->id == b->id && !strcmp(a->firmware, b->firmware) &&
           !strcmp(a->board, b->board) && a->vendor_id == b->vendor_id &&
           a->part_id == b->part_id && a->pcie_gt_s == b->pcie_gt_s &&
           a->pcie_max_gt_s == b->pcie_max_gt_s && a->pcie_lanes == b->pcie_lanes &&
           a->pcie_max_lanes == b->pcie_max_lanes;
}

uint32_t rb_cluster_add_port(rb_cluster *cluster, uint32_t host, uint32_t rail,
                             const rb_found_port *found)
{
    if (!cluster->hosts[host].port_count++)
        cluster->hosts[host].first_adapter = cluster->adapter_count;
    uint32_t adapter = cluster->hosts[host].first_adapter;
    while (adapter < cluster->adapter_count &&
           (cluster->adapters[adapter].host != host ||
            !is_same_adapter(&cluster->adapters[adapter].info, &found->adapter)))
        adapter++;
    if (adapter == cluster->adapter_count)
        *RB_APPEND(cluster->adapters, cluster->adapter_count) = (rb_adapter){host, found->adapter};
    *RB_APPEND(cluster->ports, cluster->port_count) =
        (rb_port){host, adapter, rail, RB_NONE, .info = found->port};
    return cluster->port_count - 1;
}

static void take_gid(rb_worker *worker, const rb_port_info *port)
{
    RB_SET(worker->gid, "%s", port->gid);
    RB_SET(worker->gid_kind, "%s", port->gid_kind);
    worker->gid_index = port->gid_index;
}

uint32_t rb_cluster_add_worker(rb_cluster *cluster, uint32_t rank, uint32_t host, uint32_t port)
{
    if (rank == cluster->rank_count)
        *RB_APPEND(cluster->ranks, cluster->rank_count) = (rb_rank){0};
    cluster->ranks[rank].worker_count++;
    if (cluster->ports[port].worker == RB_NONE) {
        cluster->ports[port].worker = cluster->worker_count;
        cluster->driven_count++;
    }
    rb_worker *worker = RB_APPEND(cluster->workers, cluster->worker_count);
    *worker = (rb_worker){rank, host, port, .placement.memory_node = -1};
    take_gid(worker, &cluster->ports[port].info);
    return cluster->worker_count - 1;
}

void rb_cluster_update(rb_cluster *cluster, uint32_t worker, const rb_found_port *found)
{
    rb_port *port = &cluster->ports[cluster->workers[worker].port];
    take_gid(&cluster->workers[worker], &found->port);
    /* A port is of use only if all of its workers have opened it. */
    if (*found->port.open_error || (port->worker == worker && !*port->info.open_error))
        port->info = found->port;
}

void rb_cluster_free(rb_cluster *cluster)
{
    free(cluster->hosts);
    free(cluster->adapters);
    free(cluster->ports);
    free(cluster->ranks);
    free(cluster->workers);
}

bool rb_has_link(const rb_port_info *port)
{
    return port->active || !strcmp(port->state, "initializing") || !strcmp(port->state, "armed");
}

bool rb_same_model(const rb_port_info *a, const rb_adapter_info *of_a, const rb_port_info *b,
                   const rb_adapter_info *of_b)
{
    return a->fabric == b->fabric && a->software == b->software &&
           of_a->vendor_id == of_b->vendor_id && of_a->part_id == of_b->part_id &&
           !strcmp(of_a->board, of_b->board);
}

bool rb_is_narrower_above(const rb_adapter_info *adapter)
{
    rb_adapter_info alone = *adapter;
    alone.upstream.lanes = 0;
    return adapter->upstream.lanes && !(rb_pcie_gbit_s(&alone) <= rb_pcie_gbit_s(adapter));
}

uint32_t rb_count_parts(const rb_cluster *cluster, const rb_port *own)
{
    uint32_t parts = 0;
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count)
        parts += port->host == own->host && rb_on_one_cable(&own->info, &port->info);
    return RB_MAX(parts, 1);
}

bool rb_share_a_link(const rb_cluster *cluster, const rb_port *a, const rb_port *b)
{
    return rb_share_adapter(cluster, a, b) ||
           (a->host == b->host && rb_on_one_cable(&a->info, &b->info));
}

bool rb_share_adapter(const rb_cluster *cluster, const rb_port *a, const rb_port *b)
{
    uint64_t id = rb_adapter_of(cluster, a)->id;
    return a == b || (a->host == b->host && id && id == rb_adapter_of(cluster, b)->id);
}

rb_label rb_found_label(const char *host, const rb_port_info *port)
{
    return strcmp(port->device, RB_NO_DEVICE)
               ? rb_label_of("%s %s port %u", host, port->device, port->number)
               : rb_label_of("%s", host);
}

rb_label rb_port_label(const rb_cluster *cluster, uint32_t port)
{
    return rb_found_label(cluster->hosts[cluster->ports[port].host].name,
                          &cluster->ports[port].info);
}

rb_label rb_worker_label(const rb_cluster *cluster, uint32_t worker)
{
    return rb_found_label(cluster->hosts[cluster->workers[worker].host].name,
                          &rb_port_of(cluster, worker)->info);
}

void rb_list_ports(rb_text *text, const rb_cluster *cluster, const uint32_t *ports, size_t count,
                   bool hosts)
{
    RB_AUTO bool *listed =
        rb_alloc(RB_MAX(cluster->port_count, cluster->host_count), sizeof *listed);
    rb_listing list = {0};
    RB_EACH (const uint32_t, port, ports, count) {
        uint32_t host = cluster->ports[*port].host;
        if (!listed[hosts ? host : *port])
            rb_listing_add(&list,
                           hosts ? cluster->hosts[host].name : rb_port_label(cluster, *port).text);
        listed[hosts ? host : *port] = true;
    }
    rb_listing_end(&list, text);
}

rb_label rb_launch_advice(const rb_cluster *cluster)
{
    uint32_t most = 1;
    RB_EACH (const rb_host, host, cluster->hosts, cluster->host_count)
        most = RB_MAX(most, host->port_count);
    return rb_label_of("launch with 'mpirun --map-by ppr:%u:node --bind-to none' or "
                       "'srun --ntasks-per-node=%u --cpu-bind=none'",
                       most, most);
}

rb_port_names rb_port_names_open(const rb_cluster *cluster)
{
    rb_port_names names = {0};
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        const rb_port *port = &cluster->ports[i];
        uint32_t host =
            rb_lookup_add_host(&names.hosts, cluster->hosts[port->host].name, port->host);
        *rb_lookup_slot(&names.ports, "%u %u %s", host, port->info.number, port->info.device) = i;
    }
    return names;
}

uint32_t rb_port_names_find(const rb_port_names *names, const char *host, const char *device,
                            uint32_t number)
{
    return rb_lookup_get(&names->ports, "%u %u %s", rb_lookup_find_host(&names->hosts, host),
                         number, device);
}

void rb_port_names_close(rb_port_names *names)
{
    rb_lookup_free(&names->hosts);
    rb_lookup_free(&names->ports);
}
