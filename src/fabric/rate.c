/* The payload rate that healthy hardware reaches. */
#include "rdmabench/fabric.h"

/* Bytes on the wire around each packet's payload. */
enum {
    INFINIBAND_OVERHEAD = 30, /* local route and transport headers, two CRCs, delimiters */
    ETHERNET_OVERHEAD = 82,   /* preamble, gap, MAC, IPv4, UDP and transport headers, two CRCs */
};

/* What packet headers and flow control leave of a PCIe link, and of that with both ways busy. */
#define PCIE_PAYLOAD_SHARE 0.83
#define PCIE_DUPLEX_SHARE 0.8

double rb_pcie_gbit_s(const rb_adapter_info *adapter)
{
    if (!(adapter->pcie_gt_s > 0) || !adapter->pcie_lanes)
        return NAN;
    double coding = adapter->pcie_gt_s < 8 ? 8.0 / 10 : 128.0 / 130;
    return adapter->pcie_gt_s * coding * adapter->pcie_lanes * PCIE_PAYLOAD_SHARE;
}

double rb_expected_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu,
                          bool both_ways)
{
    if (port->info.software || !(port->info.link_gbit_s > 0) || !mtu)
        return NAN;
    double overhead = port->info.fabric == RB_INFINIBAND ? INFINIBAND_OVERHEAD : ETHERNET_OVERHEAD;
    return fmin(port->info.link_gbit_s * (mtu / (mtu + overhead)),
                rb_pcie_gbit_s(rb_adapter_of(cluster, port)) * (both_ways ? PCIE_DUPLEX_SHARE : 1));
}
