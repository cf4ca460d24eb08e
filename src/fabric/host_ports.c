/* Lists each host's ports, and pairs those of two hosts. */
#include "rdmabench/fabric.h"

rb_host_ports rb_host_ports_open(const rb_cluster *cluster)
{
    rb_host_ports lists = {cluster, rb_alloc(cluster->host_count + 2, sizeof *lists.first),
                           rb_alloc(cluster->driven_count, sizeof *lists.ports)};
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        lists.first[cluster->ports[i].host + 2]++;
    for (uint32_t host = 0; host < cluster->host_count; host++)
        lists.first[host + 2] += lists.first[host + 1];
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        lists.ports[lists.first[cluster->ports[i].host + 1]++] = i;
    return lists;
}

void rb_host_ports_close(rb_host_ports *lists)
{
    free(lists->first);
    free(lists->ports);
}

uint32_t rb_pair_hosts(const rb_host_ports *lists, uint32_t a, uint32_t b, bool within,
                       rb_pair *pairs)
{
    const rb_port *ports = lists->cluster->ports;
    uint32_t own_count = lists->first[a + 1] - lists->first[a],
             other_count = lists->first[b + 1] - lists->first[b], count = 0;
    RB_AUTO bool *taken = rb_alloc(own_count + other_count, sizeof *taken);
    for (uint32_t turn = 0; turn < own_count << !within; turn++) {
        uint32_t i = turn % own_count;
        const rb_port *own = &ports[lists->ports[lists->first[a] + i]];
        for (uint32_t j = 0; own->info.active && !taken[i] && j < other_count; j++) {
            const rb_port *other = &ports[lists->ports[lists->first[b] + j]];
            if (taken[own_count + j] || !other->info.active ||
                (turn == i && other->rail != own->rail) || other->network != own->network ||
                other->info.fabric != own->info.fabric)
                continue;
            taken[i] = taken[own_count + j] = true;
            pairs[count++] = (rb_pair){own->worker, other->worker};
        }
    }
    return count;
}

/* Two ports of one adapter, or two halves of one port, carry less than two that are apart. */
static uint64_t count_sharers(const rb_host_ports *lists, const rb_port *own)
{
    uint64_t count = 0;
    for (uint32_t i = lists->first[own->host]; i < lists->first[own->host + 1]; i++) {
        const rb_port *port = &lists->cluster->ports[lists->ports[i]];
        count += port != own && port->info.active && rb_share_a_link(lists->cluster, own, port);
    }
    return count;
}

uint64_t rb_host_build(const rb_host_ports *lists, uint32_t host)
{
    uint64_t count = 0, sum = 0;
    for (uint32_t i = lists->first[host]; i < lists->first[host + 1]; i++) {
        const rb_port *port = &lists->cluster->ports[lists->ports[i]];
        uint64_t state = count_sharers(lists, port) << 56 ^ (uint64_t)port->network << 40 ^
                         (uint64_t)port->info.link_gbit_s << 24 ^
                         rb_adapter_of(lists->cluster, port)->part_id << 2 ^ port->info.fabric;
        count += port->info.active;
        sum += port->info.active ? rb_random(&state) : 0;
    }
    return count << 32 | (sum & UINT32_MAX);
}

static bool is_physical(const rb_port_info *port)
{
    return port->active && !port->virtual_function;
}

rb_host_cables rb_cables_of_host(const rb_host_ports *lists, uint32_t host)
{
    rb_host_cables sum = {0};
    for (uint32_t i = lists->first[host]; i < lists->first[host + 1]; i++) {
        const rb_port_info *own = &lists->cluster->ports[lists->ports[i]].info;
        bool first = is_physical(own);
        for (uint32_t j = lists->first[host]; j < i; j++) {
            const rb_port_info *other = &lists->cluster->ports[lists->ports[j]].info;
            first &= !is_physical(other) || !rb_on_one_cable(own, other);
        }
        sum.ports += is_physical(own);
        sum.cables += first;
        sum.gbit_s += first ? own->link_gbit_s : 0;
    }
    return sum;
}
