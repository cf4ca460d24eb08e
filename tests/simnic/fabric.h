/* The state that all processes of one simulated fabric share: one sparse file, built by simfab. */
#ifndef SIMNIC_FABRIC_H
#define SIMNIC_FABRIC_H

#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define NEVER 1e300 /* times are nanoseconds, rates bytes a nanosecond */

enum {
    MAX_PORTS = 8192,
    MAX_SWITCHES = 512,
    MAX_LINKS = 16384,
    MAX_RULES = 8192, /* of pairs, and of routes */
    MAX_FAULTS = 1024,
    MAX_GPUS = 1024,
    MAX_MEMBERS = 4, /* of a bond */
    DSCPS = 64,
    MAX_LANES = 2 + (4 + 2 * MAX_MEMBERS) * MAX_PORTS + MAX_SWITCHES + 2 * MAX_LINKS + MAX_RULES +
                4 * MAX_GPUS,
    MAX_PATH_LANES = 30,
    MAX_GIDS = 16,
    MAX_PKEYS = 16,
    SLOT_BITS = 14, /* a handle is a slot number below a generation */
    SLOTS = 1 << SLOT_BITS,
    NAME_SIZE = 96,
    ARENA_BYTES = 256 << 20,
    UNREACHABLE = 255,
};

/* Something that traffic crosses in one direction. Lane 0 stands for the fabric as a whole. */
struct lane {
    double latency, jitter;
    double rate; /* 0 is unlimited */
    int flows;
    int unsettled; /* scratch space for sharing out the rate */
    double spare;
};

struct gid_slot {
    uint32_t index, type;
    bool foreign; /* of another network namespace */
    union ibv_gid gid;
};

enum layer {
    LAYER_IB,
    LAYER_ROCE,
    LAYER_EFA,
};

/* What fails on a device that opens. */
enum breakage {
    BROKEN_NOTHING,
    BROKEN_QUERY,
    BROKEN_PD,
    BROKEN_QP,
};

enum bridges {
    BRIDGES_REAL,
    BRIDGES_EMULATED,
    BRIDGES_NONE,
};

enum iommu {
    IOMMU_OFF,
    IOMMU_PASSES,
    IOMMU_TRANSLATES,
};

struct pcie_link {
    int gen, width, max_gen, max_width;
};

struct port {
    char name[NAME_SIZE]; /* HOST:simN */
    char host[NAME_SIZE];
    char firmware[32], board[32], serial[32], pci[16], driver[24];
    uint64_t guid, image_guid, memlock, max_msg;
    double create_time, modify_time; /* that its firmware takes for a queue, in ns */
    int unit, lid, subnet, leaf, in, out;
    int layer, mtu, speed, width, numa, vendor, part, bridges, broken, representors, netdev_mbit;
    struct pcie_link own_link, upstream; /* no switch is above it while upstream.gen is 0 */
    int owner;                           /* the port whose cable it is on; its own index for most */
    /*
     * The first of a pair of lanes, in and out, or 0 for none. A bond has a pair for each member.
     */
    int bus_lanes, member_lanes;
    int pcie_switch, data_direct; /* the switches that it and its second function are on, or 0 */
    int iommu;
    int bond, bond_down, carrying;
    int tclass, cm_tos, pfc;  /* -1 for none */
    int8_t priorities[DSCPS]; /* -1 for none */
    bool virtual_function, management, active_backup, hashes_macs, bus_follows_link;
    int max_inline, max_wr, max_rd_atomic, gid_table, open_error;
    bool roce, down, missing, grh_required, rc, atomics, extended, in_order, rnr_wait, pcie;
    bool counters, link_rate, faulty, dmabuf;
    int gid_count, pkey_count;
    struct gid_slot gids[MAX_GIDS];
    uint16_t pkeys[MAX_PKEYS];
    _Atomic uint64_t messages, calls;
};

struct gpu {
    char host[NAME_SIZE], pci[16];
    int state, numa, bridges, pcie_switch;
    int lanes, far_lanes; /* in, then out; ports of other PCIe switches cross the far ones too */
    struct pcie_link link;
    bool amd, acs, dmabuf, peermem;
};

struct hub {
    char name[NAME_SIZE];
    int lane;
};

struct link {
    int ends[2];
    int lanes[2]; /* lanes[i] leaves ends[i] */
};

struct rule {
    int from, to; /* a pair: two ports; a route: a switch and a port */
    int value;    /* a pair: its lane; a route: the next switch */
};

enum fault_kind {
    FAULT_ERROR,
    FAULT_EVENT,
    FAULT_STALL,
    FAULT_BLACKHOLE,
    FAULT_DOWN,
    FAULT_LOSS,
    FAULT_CORRUPT,
    FAULT_REORDER,
    FAULT_COUNTER,
    FAULT_RESOLVE,
};

struct fault {
    enum fault_kind kind;
    int port, peer; /* -1 for none */
    int lanes[2];   /* traffic that crosses either is affected; -1 for none */
    int status, event, gid_shift;
    bool flush_first, on_receive;
    double at, duration, period, delay, probability;
    uint64_t after_messages, after_calls, every, count, min_size, offset, by;
    char counter[NAME_SIZE];
    _Atomic double triggered; /* 0 until a count of messages or calls is reached */
    _Atomic uint64_t seen, hits, counted;
};

struct path {
    int from, to; /* to is -1 if the address leads nowhere */
    int count, lanes[MAX_PATH_LANES];
    int gid_shift;       /* of the source's table when the address was resolved */
    unsigned members[2]; /* a bit for the bond's member that it comes in by, and goes out by */
    bool gpus[2];        /* it ends in a GPU, and begins in one */
    double latency, jitter, rate;
};

/* A QP's backlog in one direction, served as a fluid: `served` bytes had left at time `at`. */
struct flow {
    struct path path;
    double offered, served, at, rate;
    bool active, settled;
};

struct shared_mr {
    _Atomic uint32_t key;
    uint32_t pd, access;
    int pid, fd;
    uint64_t address, iova, length; /* the address is an offset in the file */
    int gpu;                        /* counted from 1; 0 for host memory */
};

struct receive {
    _Alignas(64) uint64_t wr_id;
    uint64_t address;
    uint32_t length, lkey;
    uint32_t byte_len, imm, qpn, src_qp;
    uint16_t slid;
    uint8_t status, opcode, flags, sl;
    _Atomic bool done;
};

/* The owner posts at the tail; senders claim the head. Neither count is ever set back. */
struct shared_rq {
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
    _Alignas(64) uint32_t ring, mask;
};

struct shared_cq {
    _Alignas(64) _Atomic int armed;
    uint32_t channel;
};

struct shared_qp {
    _Alignas(64) _Atomic uint32_t qpn;
    _Atomic int state;
    int type, port, peer_port, gid_type, mtu, max_dest_rd_atomic;
    uint32_t dest_qpn, psn, qkey, pd, access, rq, cq;
    uint16_t pkey;
    bool notifies;
    _Alignas(64) _Atomic double posted_at;
};

enum table {
    TABLE_QP,
    TABLE_CQ,
    TABLE_RQ,
    TABLE_MR,
    TABLES
};

struct slots {
    uint32_t fresh, free_count, free[SLOTS], generation[SLOTS];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): busy fields have their own lines */
struct fabric {
    uint64_t size, seed;
    double queue_bytes;
    bool ecmp;     /* switches hash the flow label */
    bool reversed; /* the order of a host's devices */
    int port_count, switch_count, link_count, pair_count, route_count, fault_count, lane_count;
    int gpu_count;
    _Atomic int64_t origin; /* the monotonic clock when the first process attached */
    _Alignas(64) _Atomic int lock;
    _Atomic uint32_t serial;
    uint32_t arena_used, free_rings[32];
    int active_count, active[2 * SLOTS];
    _Alignas(64) _Atomic uint64_t epoch; /* changes with any flow's rate */
    _Atomic double next_drain;           /* no flow runs dry before this */
    _Alignas(64) struct port ports[MAX_PORTS];
    struct gpu gpus[MAX_GPUS];
    struct hub switches[MAX_SWITCHES];
    uint8_t hops[MAX_SWITCHES][MAX_SWITCHES];
    struct link links[MAX_LINKS];
    struct rule pairs[MAX_RULES], routes[MAX_RULES];
    struct fault faults[MAX_FAULTS];
    struct lane lanes[MAX_LANES];
    struct slots slots[TABLES];
    struct flow flows[2 * SLOTS];
    struct shared_qp qps[SLOTS];
    struct shared_cq cqs[SLOTS];
    struct shared_rq rqs[SLOTS];
    struct shared_mr mrs[SLOTS];
    struct receive arena[ARENA_BYTES / sizeof(struct receive)];
};

/* Of the port's network interface, or of a further member of its bond. */
#define NETDEV_NAME "sim%dp%d"
#define DATA_DIRECT_NAME "0000:6%x:00.0"

static inline uint32_t slot_of(uint32_t handle)
{
    return handle & (SLOTS - 1);
}

#endif
