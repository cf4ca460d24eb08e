/* The payload rate that healthy hardware reaches. */
#include "rdmabench/fabric.h"

#include <strings.h>

/* Bytes on the wire around each packet's payload. */
enum {
    INFINIBAND_OVERHEAD = 30, /* local route and transport headers, two CRCs, delimiters */
    ETHERNET_OVERHEAD = 82,   /* preamble, gap, MAC, IPv4, UDP and transport headers, two CRCs */
};

enum {
    MOST_BOND_MEMBERS = 64 /* bounds the work that a damaged result can ask for */
};

/* What packet headers and flow control leave of a PCIe link, and of that with both ways busy. */
#define PCIE_PAYLOAD_SHARE 0.83
#define PCIE_DUPLEX_SHARE 0.8

static double pcie_link_gbit_s(double gt_s, uint32_t lanes)
{
    if (!(gt_s > 0) || !lanes)
        return NAN;
    /* From PCIe 6.0 on, 14 bytes of each flit are checksum and error correction. */
    double coding = gt_s < 8 ? 8.0 / 10 : gt_s < 64 ? 128.0 / 130 : 242.0 / 256;
    return gt_s * coding * lanes * PCIE_PAYLOAD_SHARE;
}

double rb_pcie_gbit_s(const rb_adapter_info *adapter)
{
    return fmin(pcie_link_gbit_s(adapter->pcie_gt_s, adapter->pcie_lanes),
                pcie_link_gbit_s(adapter->upstream.gt_s, adapter->upstream.lanes));
}

/* On Omni-Path and TrueScale the processor does the work of verbs, far below the link's rate. */
static bool verbs_fill_the_link(const rb_port_info *port, const rb_adapter_info *adapter)
{
    return !port->software && !port->unsupported && strcmp(adapter->driver, "hfi1") != 0 &&
           strcmp(adapter->driver, "ib_qib") != 0;
}

double rb_bond_share(const rb_port_info *port, uint32_t qps)
{
    uint32_t sure = 1;
    while (sure < RB_MIN(port->bond_members, MOST_BOND_MEMBERS) &&
           qps >= rb_qps_to_fill_bond(sure + 1))
        sure++;
    return (double)sure / RB_MAX(port->bond_members, 1);
}

double rb_link_payload_gbit_s(const rb_port_info *port, uint32_t mtu)
{
    double overhead = port->fabric == RB_INFINIBAND ? INFINIBAND_OVERHEAD : ETHERNET_OVERHEAD;
    return port->link_gbit_s * (mtu / (mtu + overhead));
}

double rb_expected_of_qps_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu,
                                 bool both_ways, uint32_t qps)
{
    const rb_adapter_info *adapter = rb_adapter_of(cluster, port);
    if (!verbs_fill_the_link(&port->info, adapter) || !(port->info.link_gbit_s > 0) || !mtu)
        return NAN;

    return fmin(rb_link_payload_gbit_s(&port->info, mtu) * rb_bond_share(&port->info, qps),
                rb_pcie_gbit_s(adapter) * (both_ways ? PCIE_DUPLEX_SHARE : 1));
}

double rb_pcie_duplex_gbit_s(double gt_s, uint32_t lanes)
{
    return pcie_link_gbit_s(gt_s, lanes) * PCIE_DUPLEX_SHARE;
}

/* By what the narrowest link can do, so that one which has trained low excuses nothing. */
double rb_expected_of_gpu_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu,
                                 bool both_ways, uint32_t qps)
{
    const rb_pci_link *link = &port->info.gpu.link;
    double of_host = rb_expected_of_qps_gbit_s(cluster, port, mtu, both_ways, qps);
    if (isnan(of_host) || !link->lanes)
        return of_host;
    return fmin(rb_link_payload_gbit_s(&port->info, mtu) * rb_bond_share(&port->info, qps),
                pcie_link_gbit_s(link->max_gt_s, link->max_lanes) *
                    (both_ways ? PCIE_DUPLEX_SHARE : 1));
}

double rb_expected_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu,
                          bool both_ways)
{
    return rb_expected_of_qps_gbit_s(cluster, port, mtu, both_ways, UINT32_MAX);
}

double rb_lane_gbit_s(const char *speed)
{
    static const struct {
        const char *name;
        double gbit_s;
    } lanes[] = {{"SDR", 2.5}, {"DDR", 5},  {"QDR", 10},  {"FDR10", 10}, {"FDR", 14},
                 {"EDR", 25},  {"HDR", 50}, {"NDR", 100}, {"XDR", 200}};
    for (size_t i = 0; i < RB_COUNT(lanes); i++)
        if (!strcasecmp(speed, lanes[i].name))
            return lanes[i].gbit_s;
    return 0;
}

/* From HDR on, split cables give ports two lanes by design. */
bool rb_is_narrow_cable(uint32_t lanes, const char *speed)
{
    return lanes == 1 || (lanes == 2 && rb_lane_gbit_s(speed) < rb_lane_gbit_s("HDR"));
}

double rb_lanes_short_by(const rb_port_info *port)
{
    bool narrow = port->fabric == RB_INFINIBAND && !port->software &&
                  rb_is_narrow_cable(port->lanes, port->speed);
    return narrow ? 4.0 / port->lanes : 1;
}

double rb_nominal_gbit_s(const rb_port_info *port)
{
    double signal = port->fabric == RB_INFINIBAND ? port->lanes * rb_lane_gbit_s(port->speed) : 0;
    return port->software ? 0 : fmax(signal, port->link_gbit_s);
}

uint32_t rb_pcie_generation(float gt_s)
{
    return gt_s > 7 ? (uint32_t)lroundf(log2f(gt_s)) : gt_s > 4 ? 2 : gt_s > 0;
}

double rb_cable_gbit_s(uint32_t lanes, const char *speed)
{
    double lane = rb_lane_gbit_s(speed);
    double coding = !strcmp(speed, "FDR10") ? 1 : lane <= 10 ? 8.0 / 10 : lane < 25 ? 64.0 / 66 : 1;
    return lanes * lane * coding;
}
