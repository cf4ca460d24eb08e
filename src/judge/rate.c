/* The rate that healthy hardware reaches. */
#include "survey.h"

#include <math.h>

enum {
    /* Bytes on the wire around each packet's payload. */
    INFINIBAND_OVERHEAD = 30, /* local route and transport headers, two CRCs, delimiters */
    ETHERNET_OVERHEAD = 82,   /* preamble, gap, MAC, IPv4, UDP and transport headers, two CRCs */
    SMALLEST_STREAM_SIZE = 64 << 10,
    BYTES_TO_FILL_A_PORT = 1 << 20,
    FASTEST_SINGLE_QP_GBIT_S = 250,
};

/* What packet headers and flow control leave of a PCIe link, one way and with both ways busy. */
#define PCIE_PAYLOAD_SHARE 0.83
#define PCIE_DUPLEX_SHARE 0.8

double rb_pcie_gbit_s(const rb_port_info *port)
{
    if (!(port->pcie_gt_s > 0) || !port->pcie_lanes)
        return NAN;
    double coding = port->pcie_gt_s < 8 ? 8.0 / 10 : 128.0 / 130;
    return port->pcie_gt_s * coding * port->pcie_lanes * PCIE_PAYLOAD_SHARE;
}

static double port_rate(const rb_port_info *port, uint32_t mtu, double pcie_share)
{
    if (port->software || !(port->link_gbit_s > 0) || !mtu)
        return NAN;
    double overhead = port->fabric == RB_INFINIBAND ? INFINIBAND_OVERHEAD : ETHERNET_OVERHEAD;
    return fmin(port->link_gbit_s * (mtu / (mtu + overhead)), rb_pcie_gbit_s(port) * pcie_share);
}

double rb_expected_gbit_s(const rb_port_info *port, uint32_t mtu)
{
    return port_rate(port, mtu, 1);
}

/* A slow link cuts the ramp short, so the step is known by its fullest setup. */
bool rb_step_streams(const rb_result *result, const rb_step *step)
{
    if (step->kind != RB_BANDWIDTH || step->size < SMALLEST_STREAM_SIZE)
        return false;
    RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
        if (cell->setup == RB_NO_SETUP)
            continue;
        const rb_setup *setup = &result->setups[cell->setup];
        double depth = setup->tx_depth;
        if (step->from_dst && setup->outstanding_reads)
            depth = fmin(depth, setup->outstanding_reads);
        if (!setup->verified && (double)step->size * depth * setup->qps >= BYTES_TO_FILL_A_PORT)
            return true;
    }
    return false;
}

double rb_cell_expected_gbit_s(const rb_result *result, const rb_step *step, const rb_cell *cell)
{
    const rb_endpoint *src = &result->endpoints[cell->src], *dst = &result->endpoints[cell->dst];
    if (src->host_index == dst->host_index || cell->setup == RB_NO_SETUP)
        return NAN;
    const rb_setup *setup = &result->setups[cell->setup];
    uint32_t mtu = setup->mtu ? setup->mtu : RB_MIN(src->port.mtu, dst->port.mtu);
    double share = step->bidirectional ? PCIE_DUPLEX_SHARE : 1;
    double a = port_rate(&src->port, mtu, share), b = port_rate(&dst->port, mtu, share);
    if (isnan(a) || isnan(b))
        return NAN;
    return fmin(RB_MIN(a, b), (double)setup->qps * FASTEST_SINGLE_QP_GBIT_S);
}
