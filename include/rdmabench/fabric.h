/* Hosts, ports, switches and cables, and the readers of the files that describe them. */
#ifndef RDMABENCH_FABRIC_H
#define RDMABENCH_FABRIC_H

#include "rdmabench/host.h"

/* The payload rate of an adapter's PCIe link, or NAN. */
double rb_pcie_gbit_s(const rb_adapter_info *adapter);
/* The payload rate that a healthy port should reach, or NAN where there is none to expect. */
double rb_expected_gbit_s(const rb_port_info *port, const rb_adapter_info *adapter, uint32_t mtu,
                          bool both_ways);

/* Endpoint i is rank i; after the ranks come the ports of the fabric under test that have none. */
typedef struct {
    int32_t rank; /* -1: none */
    char host[128];
    uint32_t host_index; /* dense, from 0 */
    uint32_t machine;    /* dense; hosts that are containers on one kernel share it, and cores */
    uint32_t machine_cores;
    uint32_t speaker; /* the lowest endpoint on the same port, which measures its bandwidth */
    uint32_t rail;
    rb_port_info port;
    rb_adapter_info adapter;
    rb_placement placement;
} rb_endpoint;

rb_label rb_endpoint_label(const rb_endpoint *endpoint);

#define RB_TOPOLOGY_MAX_BYTES ((size_t)64 << 20)
#define RB_TOPOLOGY_MAX_SWITCHES 65536
#define RB_TOPOLOGY_MAX_CABLES 262144 /* links and attachments together */

typedef struct {
    char *name;    /* unique */
    uint64_t guid; /* 0: unknown */
} rb_switch;

/* One cable between two switches; the same two may have many. */
typedef struct {
    uint32_t a, b;
    uint32_t a_port, b_port; /* 0: unknown */
} rb_switch_link;

/* A host, or one port of it, on a switch. */
typedef struct {
    char *host;    /* "" where the file gives no usable name */
    char *device;  /* "" for every port of the host */
    uint64_t guid; /* the port's; 0: unknown */
    uint32_t switch_index, switch_port;
    uint32_t port; /* of the device; 0: unknown */
} rb_attachment;

typedef struct {
    rb_switch *switches;
    uint32_t switch_count;
    rb_switch_link *links;
    uint32_t link_count;
    rb_attachment *attachments;
    uint32_t attachment_count;
    struct rb_topology_index *index; /* for rb_topology_find */
} rb_topology;

/*
 * ibnetdiscover output, topology.conf or topology.yaml. Errors begin "ORIGIN:LINE: " and leave
 * nothing to free. A flat topology, or adapters cabled back to back, has no switches.
 */
bool rb_topology_parse(const char *text, const char *origin, rb_topology *topology,
                       rb_error *error);
void rb_topology_free(rb_topology *topology);

/*
 * Where an endpoint's cable ends: matched by GUID, then by name. NULL if the file does not say, or
 * leaves a choice of switches. The answer is valid as long as the topology, but need not be one
 * of its `attachments`.
 */
const rb_attachment *rb_topology_find(const rb_topology *topology, const rb_endpoint *endpoint);

#endif
