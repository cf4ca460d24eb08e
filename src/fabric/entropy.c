/*
 * What RoCE drivers put in the UDP source port. Soft-RoCE has followed the rule since Linux 5.17.
 */
#include "rdmabench/fabric.h"

enum {
    BROADCOM = 0x14e4, /* it goes by the QP's number, in a way that it does not publish */
    FIRST_PORT = 0xc000,
    PORT_BITS = 14
};

bool rb_label_sets_path(const rb_cluster *cluster, const rb_port *port)
{
    return rb_adapter_of(cluster, port)->vendor_id != BROADCOM;
}

uint32_t rb_udp_source_port(const rb_cluster *cluster, const rb_port *port, uint32_t flow_label)
{
    return flow_label && rb_label_sets_path(cluster, port)
               ? FIRST_PORT | ((flow_label & ((1U << PORT_BITS) - 1)) ^ flow_label >> PORT_BITS)
               : 0;
}
