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
/* Of two ports of one host: halves of a Socket Direct port, or functions of one. */
static inline bool rb_on_one_cable(const rb_port_info *a, const rb_port_info *b)
{
    return a->physical_port && a->physical_port == b->physical_port;
}

/* Whether two ports share a PCIe link, as a port does with itself. */
bool rb_share_adapter(const rb_cluster *cluster, const rb_port *a, const rb_port *b);
/* A PCIe link, or as the halves of a split adapter do, a cable. */
bool rb_share_a_link(const rb_cluster *cluster, const rb_port *a, const rb_port *b);
/* The devices that one port is split into, which divide the adapter's lanes. */
uint32_t rb_count_parts(const rb_cluster *cluster, const rb_port *own);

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

/* ---- host_ports.c: each host's driven ports ---- */

typedef struct {
    const rb_cluster *cluster;
    uint32_t *first; /* by host, and one more: where its ports begin */
    uint32_t *ports;
} rb_host_ports;
rb_host_ports rb_host_ports_open(const rb_cluster *cluster);
void rb_host_ports_close(rb_host_ports *lists);
/* Pairs the workers of two hosts' active ports, rail by rail, and then any that are left, unless
 * they must stay `within` rails. Returns how many pairs. */
uint32_t rb_pair_hosts(const rb_host_ports *lists, uint32_t a, uint32_t b, bool within,
                       rb_pair *pairs);
/* Equal for hosts that can load each other fully, and higher for those with more ports. */
uint64_t rb_host_build(const rb_host_ports *lists, uint32_t host);

/* Of a host's active physical functions. The halves of a Socket Direct port are on one cable. */
typedef struct {
    uint32_t ports, cables;
    double gbit_s; /* of the cables */
} rb_host_cables;

rb_host_cables rb_cables_of_host(const rb_host_ports *lists, uint32_t host);

/* ---- rate.c ---- */

/* The payload rate of the narrowest PCIe link between an adapter and the processor, or NAN. */
double rb_pcie_gbit_s(const rb_adapter_info *adapter);
uint32_t rb_pcie_generation(float gt_s); /* 0: unknown */
/* The rates that links are sold by, which up to FDR are before line coding; 0 if unknown. */
double rb_lane_gbit_s(const char *speed);
double rb_nominal_gbit_s(const rb_port_info *port);
/* What line coding leaves of an InfiniBand cable; 0 if unknown. */
double rb_cable_gbit_s(uint32_t lanes, const char *speed);
/* Whether it has fewer lanes than any InfiniBand cable of that speed is made with. */
bool rb_is_narrow_cable(uint32_t lanes, const char *speed);
/* How many times its rate a narrow InfiniBand link would have on four lanes; 1 for any other. */
double rb_lanes_short_by(const rb_port_info *port);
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
    uint32_t lid;  /* likewise */
} rb_switch;

/* What a cable ran at when the file was made. */
typedef struct {
    uint32_t lanes; /* 0: unknown */
    char speed[8];
} rb_cable_rate;

/* One cable between two switches; the same two may have many. */
typedef struct {
    uint32_t a, b;
    uint32_t a_port, b_port; /* 0: unknown */
    rb_cable_rate rate;
} rb_switch_link;

/* A host, or one port of it, on a switch. */
typedef struct {
    char *host;    /* "" where the file gives no usable name */
    char *device;  /* "" for every port of the host */
    uint64_t guid; /* the port's; 0: unknown */
    uint32_t switch_index, switch_port;
    uint32_t port; /* of the device; 0: unknown */
    uint32_t lid;  /* likewise */
    rb_cable_rate rate;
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
const rb_attachment *rb_cable_of(const rb_topology *topology, const rb_cluster *cluster,
                                 const rb_port *port);

/* ---- tiers.c. The caller frees each array. ---- */

enum {
    RB_TOP_TIER = 7 /* also of switches that are farther from any leaf */
};

typedef struct {
    uint32_t hosts, links; /* its cables */
    uint32_t tier;         /* 0: a leaf */
} rb_switch_shape;

rb_switch_shape *rb_switch_shapes(const rb_topology *topology);
/* By link: the best that both of its switches show on any cable. */
rb_cable_rate *rb_able_rates(const rb_topology *topology);

/* ---- routes.c and route_tables.c: the switches' forwarding tables ---- */

#define RB_ROUTES_MAX_BYTES ((size_t)512 << 20)

enum {
    RB_SWITCH_PORTS = 256,
    RB_MOST_LEGS = 16 /* of a route */
};

/* A leg is one direction of a link: twice its index from `a` to `b`, and one more back. */
typedef struct {
    uint8_t *ports; /* by LID; 0: no way out */
    uint32_t lid_count;
    struct {
        uint32_t leg, next; /* RB_NONE where no switch is on that port */
    } exits[RB_SWITCH_PORTS];
} rb_route_table;

typedef struct {
    rb_route_table **tables; /* by switch of the topology; NULL where the file has none */
    uint32_t switch_count, table_count;
} rb_routes;

/* As ibroute, dump_fts, OpenSM or rb_routes_text() write them. Errors leave nothing to free. */
bool rb_routes_parse(const char *text, const char *origin, const rb_topology *topology,
                     rb_routes *routes, rb_error *error);
void rb_routes_free(rb_routes *routes);
/* In two characters an entry. The caller frees it. */
char *rb_routes_text(const rb_routes *routes, const rb_topology *topology);
/* Fails, with the switches, where the way to an adapter goes round in a circle. */
bool rb_routes_check(const rb_routes *routes, const rb_topology *topology, rb_error *error);

/* Where the routes lead to for a port; `switch_index` is RB_NONE if the topology lacks it. */
rb_attachment rb_routed_end(const rb_routes *routes, const rb_topology *topology,
                            const rb_cluster *cluster, const rb_port *port);

/*
 * Writes the legs from a switch to an adapter, and returns their number; RB_NONE if they miss it.
 */
static inline uint32_t rb_route(const rb_routes *routes, uint32_t at, const rb_attachment *to,
                                uint32_t *legs)
{
    for (uint32_t count = 0; at != RB_NONE; count++) {
        const rb_route_table *table = routes->tables[at];
        uint32_t port = table && to->lid < table->lid_count ? table->ports[to->lid] : 0;
        if (at == to->switch_index && (!table || port == to->switch_port || !to->switch_port))
            return count;
        if (!port || count == RB_MOST_LEGS)
            break;
        legs[count] = table->exits[port].leg;
        at = table->exits[port].next;
    }
    return RB_NONE;
}

/* ---- entropy.c ---- */

/* The UDP source port by which a RoCE v2 queue pair sends, which routers hash; 0 if unknown. */
uint32_t rb_udp_source_port(const rb_cluster *cluster, const rb_port *port, uint32_t flow_label);
/* Whether a new connection with the same flow label takes the same path. */
bool rb_label_sets_path(const rb_cluster *cluster, const rb_port *port);
