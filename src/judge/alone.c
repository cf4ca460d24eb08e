/*
 * What each port carries by itself, and what its PCIe links leave it when all of its host stream.
 */
#include "load.h"

static double pcie_share_gbit_s(const rb_host_ports *lists, const rb_port *own, bool gpu)
{
    const rb_cluster *cluster = lists->cluster;
    const rb_adapter_info *adapter = rb_adapter_of(cluster, own);
    const rb_gpu_info *its = &own->info.gpu;
    uint32_t on_adapter = 0, on_uplink = 0, on_gpu = 0, on_cable = 0;
    for (uint32_t i = lists->first[own->host]; i < lists->first[own->host + 1]; i++) {
        const rb_port *port = &cluster->ports[lists->ports[i]];
        if (!port->info.active && port != own)
            continue;
        on_adapter += rb_share_adapter(cluster, own, port);
        on_uplink += !strcmp(rb_adapter_of(cluster, port)->upstream.pci, adapter->upstream.pci);
        on_gpu += !strcmp(port->info.gpu.pci, its->pci);
        on_cable += port == own || rb_on_one_cable(&own->info, &port->info);
    }
    double share =
        on_cable > 1 ? rb_link_payload_gbit_s(&own->info, own->info.mtu) / on_cable : NAN;
    if (gpu)
        share =
            fmin(share, rb_pcie_duplex_gbit_s(rb_awake_gt_s(&its->link), its->link.lanes) / on_gpu);
    if (!gpu || its->way != RB_VIA_SWITCH)
        share = fmin(share, rb_pcie_duplex_gbit_s(adapter->upstream.gt_s, adapter->upstream.lanes) /
                                on_uplink);
    if (!gpu || its->registration != RB_BY_DATA_DIRECT)
        share = fmin(share,
                     rb_pcie_duplex_gbit_s(adapter->pcie_gt_s, adapter->pcie_lanes) / on_adapter);
    return share;
}

rb_alone *rb_find_rates_alone(const rb_result *result, const rb_step *loaded)
{
    const rb_cluster *cluster = &result->cluster;
    rb_alone *ports = rb_alloc(cluster->port_count, sizeof *ports);
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        if (!rb_is_alone_like(step, loaded))
            continue;
        /* The first rounds of a very large step have enough partners for every port. */
        RB_EACH_CELL_FROM (cell, step, RB_MEMBER(gbit_s), 0,
                           RB_MIN(step->cell_count, 2 * (size_t)RB_MOST_UNSAMPLED)) {
            rb_alone *from = &ports[cluster->workers[cell->src].port],
                     *to = &ports[cluster->workers[cell->dst].port];
            from->sent = cell->status == RB_OK ? fmaxf(from->sent, cell->gbit_s) : from->sent;
            to->received = cell->status == RB_OK ? fmaxf(to->received, cell->gbit_s) : to->received;
        }
    }
    rb_host_ports lists = rb_host_ports_open(cluster);
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        ports[i].pcie_share = (float)pcie_share_gbit_s(&lists, &cluster->ports[i], loaded->gpu);
    rb_host_ports_close(&lists);
    return ports;
}

uint32_t rb_find_load_phase(const rb_result *result, rb_role role)
{
    for (uint32_t i = 0; i < result->step_count; i++)
        if (result->steps[i].role == role && result->steps[i].cell_count)
            return i;
    return RB_NONE;
}
