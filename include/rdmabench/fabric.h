/* Hosts, ports, switches and cables, and the readers of the files that describe them. */
#pragma once

#include "rdmabench/host.h"

/* ---- cluster.c. These refer to each other by index. ---- */

typedef struct {
    char name[128];
    char node_name[128]; /* Slurm's for it, or "" */
    uint32_t machine;    /* dense; containers on one kernel share it, and its cores */
    uint32_t machine_cores;
    uint32_t port_count, first_adapter;
    bool outsider; /* it has only a model that other hosts leave out. Not saved. */
} rb_host;

typedef struct {
    uint32_t host;
    rb_adapter_info info;
} rb_adapter;

/* A port of the fabric under test, whether or not anything drives it. */
typedef struct {
    uint32_t host, adapter, rail;
    uint32_t worker; /* its first, which measures its bandwidth; or RB_NONE */
    rb_port_info info;
    uint32_t network; /* it is paired only with ports of the same */
} rb_port;

/* An MPI process. */
typedef struct {
    uint32_t worker_count;
} rb_rank;

/* Drives one port from one core. */
typedef struct {
    uint32_t rank, host, port;
    rb_placement placement;
    char gid[48], gid_kind[24]; /* ranks that share a port may each choose their own */
    int32_t gid_index;
} rb_worker;

/* Worker R is the first of rank R; ranks' further workers follow. Driven ports come first. */
typedef struct {
    rb_host *hosts;
    rb_adapter *adapters;
    rb_port *ports;
    rb_rank *ranks;
    rb_worker *workers;
    uint32_t host_count, adapter_count, port_count, driven_count, rank_count, worker_count;
    bool switchless; /* networks are cables. Not saved. */
} rb_cluster;

/* Start from {0}. Each returns the new index. Add ports in the order of their first workers. */
uint32_t rb_cluster_add_host(rb_cluster *cluster, const char *name, uint32_t machine);
uint32_t rb_cluster_add_port(rb_cluster *cluster, uint32_t host, uint32_t rail,
                             const rb_found_port *found);
uint32_t rb_cluster_add_worker(rb_cluster *cluster, uint32_t rank, uint32_t host, uint32_t port);
/* Takes in what a worker found when it opened its port. */
void rb_cluster_update(rb_cluster *cluster, uint32_t worker, const rb_found_port *found);
void rb_cluster_free(rb_cluster *cluster);

static inline const rb_port *rb_port_of(const rb_cluster *cluster, uint32_t worker)
{
    return &cluster->ports[cluster->workers[worker].port];
}

static inline const rb_adapter_info *rb_adapter_of(const rb_cluster *cluster, const rb_port *port)
{
    return &cluster->adapters[port->adapter].info;
}

static inline bool rb_on_one_host(const rb_cluster *cluster, uint32_t worker, uint32_t other)
{
    return cluster->workers[worker].host == cluster->workers[other].host;
}

/* A port that waits for a subnet manager has a cable, and so is meant to work. */
bool rb_has_link(const rb_port_info *port);
bool rb_same_model(const rb_port_info *a, const rb_adapter_info *of_a, const rb_port_info *b,
                   const rb_adapter_info *of_b);
/* Whether a link on the way to the processor, and not the adapter's own, limits it. */
bool rb_is_narrower_above(const rb_adapter_info *adapter);
/* Whether two ports share a PCIe link, as a port does with itself. */
bool rb_share_adapter(const rb_cluster *cluster, const rb_port *a, const rb_port *b);

#define RB_NO_DEVICE "(none)" /* stands for the adapters of a host that has lost them all */
/* "node17 mlx5_2 port 1" */
rb_label rb_found_label(const char *host, const rb_port_info *port);
rb_label rb_port_label(const rb_cluster *cluster, uint32_t port);
rb_label rb_worker_label(const rb_cluster *cluster, uint32_t worker);
/* Adds "a, b and 5 more", of ports or of their hosts. */
void rb_list_ports(rb_text *text, const rb_cluster *cluster, const uint32_t *ports, size_t count,
                   bool hosts);
/* The launch that gives each port one rank, for mpirun and for srun. */
rb_label rb_launch_advice(const rb_cluster *cluster);

/* What outputs call the things that they number: "rank", unless some rank has several workers. */
static inline const char *rb_worker_noun(const rb_cluster *cluster)
{
    return cluster->worker_count > cluster->rank_count ? "worker" : "rank";
}

/* Finds ports by the names that another run knew them by. */
typedef struct {
    rb_lookup hosts, ports;
} rb_port_names;
rb_port_names rb_port_names_open(const rb_cluster *cluster);
/* RB_NONE if absent. A host is found whatever its letter case, with or without its domain. */
uint32_t rb_port_names_find(const rb_port_names *names, const char *host, const char *device,
                            uint32_t number);
void rb_port_names_close(rb_port_names *names);

/* ---- rate.c ---- */

/* The payload rate of the narrowest PCIe link between an adapter and the processor, or NAN. */
double rb_pcie_gbit_s(const rb_adapter_info *adapter);
uint32_t rb_pcie_generation(float gt_s); /* 0: unknown */
/* The rates that links are sold by, which up to FDR are before line coding; 0 if unknown. */
double rb_lane_gbit_s(const char *speed);
double rb_nominal_gbit_s(const rb_port_info *port);
/* What packet headers leave of the link. */
double rb_link_payload_gbit_s(const rb_port_info *port, uint32_t mtu);
/* The payload rate that a healthy port should reach, or NAN where there is none to expect. */
double rb_expected_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu,
                          bool both_ways);
/* The share of a bond's members that so many QPs are sure to use; 1 if the port is no bond. */
double rb_bond_share(const rb_port_info *port, uint32_t qps);
/* As rb_expected_gbit_s(), of that share. */
double rb_expected_of_qps_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu,
                                 bool both_ways, uint32_t qps);
/* What a healthy path to the port's GPU carries of its link. */
double rb_expected_of_gpu_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu,
                                 bool both_ways, uint32_t qps);
/* What a PCIe link carries each way while both are busy, or NAN. */
double rb_pcie_duplex_gbit_s(double gt_s, uint32_t lanes);

/* ---- gpu_words.c ---- */

static inline bool rb_has_gpu(const rb_port_info *port)
{
    return *port->gpu.pci || *port->gpu.error;
}

rb_label rb_gpu_label(const rb_gpu_info *gpu); /* "GPU 3 at 0000:5d:00.0" */
rb_label rb_gpu_way_words(const rb_gpu_info *gpu);
rb_label rb_gpu_link_words(const rb_gpu_info *gpu);
rb_label rb_gpu_acs_words(const rb_gpu_info *gpu);
/* All of those, and the IOMMU's state. */
void rb_add_gpu_path(rb_text *text, const rb_gpu_info *gpu);

/* ---- topology.c: how the fabric is cabled, as a file from the site says ---- */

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

/* Private to rb_topology_find. */
typedef struct {
    rb_lookup guids, ports; /* to attachments */
    rb_lookup hosts;        /* to `cables` */
    struct rb_host_cables *cables;
    uint32_t host_count;
} rb_topology_index;

typedef struct {
    rb_switch *switches;
    uint32_t switch_count;
    rb_switch_link *links;
    uint32_t link_count;
    rb_attachment *attachments;
    uint32_t attachment_count;
    bool hint; /* a scheduler's file, which tells of distance and is no cabling plan */
    rb_topology_index index;
} rb_topology;

/*
 * ibnetdiscover output, topology.conf or topology.yaml. Errors begin "ORIGIN:LINE: " and leave
 * nothing to free. A flat topology, or adapters cabled back to back, has no switches.
 */
bool rb_topology_parse(const char *text, const char *origin, rb_topology *topology,
                       rb_error *error);
void rb_topology_free(rb_topology *topology);

/*
 * Where a port's cable ends: matched by GUID, then by name. NULL if the file does not say, or
 * leaves a choice of switches. The answer is valid as long as the topology, but need not be one
 * of its `attachments`.
 */
const rb_attachment *rb_topology_find(const rb_topology *topology, const char *host_name,
                                      const rb_port_info *port);

/* The same for a port of a run. A scheduler's file goes by NodeName. */
static inline const rb_attachment *rb_cable_of(const rb_topology *topology,
                                               const rb_cluster *cluster, const rb_port *port)
{
    const rb_host *host = &cluster->hosts[port->host];
    const rb_attachment *cable = topology->hint && *host->node_name
                                     ? rb_topology_find(topology, host->node_name, &port->info)
                                     : NULL;
    return cable ? cable : rb_topology_find(topology, host->name, &port->info);
}
