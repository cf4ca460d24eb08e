/* Turns a cluster into the flat rows that files and outputs list, and back. */
#include "rdmabench/result.h"

uint32_t rb_endpoint_count(const rb_cluster *cluster)
{
    return cluster->worker_count + cluster->port_count - cluster->driven_count;
}

uint32_t rb_endpoint_port(const rb_cluster *cluster, uint32_t endpoint)
{
    return endpoint < cluster->worker_count
               ? cluster->workers[endpoint].port
               : endpoint - cluster->worker_count + cluster->driven_count;
}

uint32_t rb_first_endpoint(const rb_cluster *cluster, uint32_t port)
{
    return port < cluster->driven_count ? cluster->ports[port].worker
                                        : port - cluster->driven_count + cluster->worker_count;
}

bool rb_place_worker(rb_cluster *cluster, uint32_t worker, const rb_endpoint *now)
{
    rb_placement *own = &cluster->workers[worker].placement;
    uint32_t *cores = &cluster->hosts[cluster->workers[worker].host].machine_cores;
    bool moved = *cores != now->machine_cores || strcmp(own->cpus, now->placement.cpus) != 0 ||
                 own->own_core != now->placement.own_core ||
                 own->memory_node != now->placement.memory_node ||
                 own->locality != now->placement.locality;
    *own = now->placement;
    *cores = now->machine_cores;
    return moved;
}

rb_endpoint rb_endpoint_at(const rb_cluster *cluster, uint32_t endpoint)
{
    const rb_port *port = &cluster->ports[rb_endpoint_port(cluster, endpoint)];
    rb_endpoint row = {.rank = -1,
                       .host_index = port->host,
                       .rail = port->rail,
                       .network = port->network,
                       .first_on_port = RB_MIN(port->worker, endpoint),
                       .found = {port->info, *rb_adapter_of(cluster, port)},
                       .placement.memory_node = -1};
    if (endpoint < cluster->worker_count) {
        const rb_worker *worker = &cluster->workers[endpoint];
        row.rank = (int32_t)worker->rank;
        row.host_index = worker->host;
        row.machine_cores = cluster->hosts[worker->host].machine_cores;
        row.placement = worker->placement;
        RB_SET(row.found.port.gid, "%s", worker->gid);
        RB_SET(row.found.port.gid_kind, "%s", worker->gid_kind);
        row.found.port.gid_index = worker->gid_index;
    }
    RB_SET(row.host, "%s", cluster->hosts[row.host_index].name);
    RB_SET(row.node_name, "%s", cluster->hosts[row.host_index].node_name);
    row.machine = cluster->hosts[row.host_index].machine;
    return row;
}

/* Returns the field that is out of range, or NULL. */
static const char *wrong_field(const rb_endpoint *rows, uint32_t index, uint32_t count,
                               uint32_t ranks)
{
    const rb_endpoint *row = &rows[index];
    if (index < ranks ? row->rank != (int32_t)index
                      : row->rank >= 0 && (row->rank >= (int32_t)ranks || row[-1].rank < 0))
        return "rank";
    if (row->host_index >= count)
        return "host_index";
    if (row->machine >= count)
        return "machine";
    if (row->first_on_port > index ||
        rows[row->first_on_port].first_on_port != row->first_on_port ||
        (row->rank < 0 && row->first_on_port != index))
        return "speaker";
    return row->rail < RB_MOST_RAILS ? NULL : "rail";
}

/* Adds the hosts in the order of their numbers. Returns the field that skips one, or NULL. */
static const char *add_hosts(rb_cluster *cluster, const rb_endpoint *rows, uint32_t count)
{
    RB_AUTO uint32_t *first_row = rb_alloc(count, sizeof *first_row); /* by host, from 1 */
    RB_AUTO bool *has_machine = rb_alloc(count, sizeof *has_machine);
    const char *skipping = NULL;
    for (uint32_t i = count; i-- > 0;) {
        first_row[rows[i].host_index] = i + 1;
        has_machine[rows[i].machine] = true;
    }
    for (uint32_t i = count; i-- > 1;) {
        skipping = !skipping && has_machine[i] && !has_machine[i - 1] ? "machine" : skipping;
        skipping = first_row[i] && !first_row[i - 1] ? "host_index" : skipping;
    }
    for (uint32_t host = 0; host < count && first_row[host]; host++) {
        const rb_endpoint *row = &rows[first_row[host] - 1];
        rb_cluster_add_host(cluster, row->host, row->machine);
        cluster->hosts[host].machine_cores = row->machine_cores;
        RB_SET(cluster->hosts[host].node_name, "%s", row->node_name);
    }
    return skipping;
}

bool rb_cluster_from_endpoints(rb_cluster *cluster, const rb_endpoint *endpoints, uint32_t count,
                               rb_error *error)
{
    uint32_t rank_count = cluster->rank_count;
    cluster->rank_count = 0; /* adding the workers counts their ranks again */
    const char *field;
    if (!rank_count || rank_count > count)
        return rb_fail(error, "there are %u ranks on %u endpoints", rank_count, count);
    for (uint32_t i = 0; i < count; i++)
        if ((field = wrong_field(endpoints, i, count, rank_count)))
            return rb_fail(error, "endpoints[%u]: '%s' is out of range", i, field);
    if ((field = add_hosts(cluster, endpoints, count)))
        return rb_fail(error, "the endpoints' '%s' skips a number", field);
    for (uint32_t i = 0; i < count; i++) {
        const rb_endpoint *row = &endpoints[i];
        uint32_t port = row->first_on_port == i
                            ? rb_cluster_add_port(cluster, row->host_index, row->rail, &row->found)
                            : cluster->workers[row->first_on_port].port;
        cluster->ports[port].network = row->network;
        if (row->rank < 0)
            continue;
        rb_cluster_add_worker(cluster, (uint32_t)row->rank, row->host_index, port);
        rb_cluster_update(cluster, i, &row->found);
        cluster->workers[i].placement = row->placement;
    }
    return true;
}
