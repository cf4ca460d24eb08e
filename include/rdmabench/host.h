/* This host: its clocks, cores and memory, what sysfs says of its ports, and the launcher. */
#pragma once

#include "rdmabench/core.h"

typedef struct {
    bool cycles; /* the processor's counter; else the monotonic clock */
    double ticks_per_s;
} rb_clock;

/* Takes about 20 ms, to calibrate. */
rb_clock rb_clock_open(void);
uint64_t rb_monotonic_ns(void);

RB_INLINE uint64_t rb_ticks(bool cycles)
{
    if (!cycles)
        return rb_monotonic_ns();
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return rb_monotonic_ns();
#endif
}

double rb_now_s(void); /* monotonic */
uint64_t rb_date_ms(void);
double rb_thread_cpu_s(void);
/* Sleeps until `fd` can be read (true), a signal comes or the time is up. `fd` may be -1. */
bool rb_sleep_on(int fd, double seconds);

/* From here on, SIGINT, SIGTERM and SIGHUP only set this flag. */
void rb_catch_signals(void);
bool rb_interrupted(void);
void rb_interrupt(void); /* sets it too */

/* After `seconds`, blocking system calls of this thread fail with EINTR. Zero turns that off. */
void rb_break_calls_after(double seconds);

/*
 * The last resort against a call that never returns: unless this is called again within `seconds`,
 * the process prints `words` (a literal, or NULL) and exits with `status`. Zero seconds disarm it.
 */
void rb_watchdog(double seconds, const char *words, int status);
/*
 * Has another thread call `work` on a copy of the argument, and copies that back. False after so
 * many seconds or a signal, and the thread is then left to itself.
 */
bool rb_call_within(double seconds, void (*work)(void *), void *argument, size_t bytes);

typedef enum {
    RB_INFINIBAND,
    RB_ROCE,
    RB_IWARP
} rb_fabric;
extern const char *const rb_fabric_names[];

typedef enum {
    RB_PFC_UNKNOWN,
    RB_PFC_OFF,
    RB_PFC_ON
} rb_pfc;
extern const char *const rb_pfc_names[];

/* The class of service that a host has set up for RoCE. */
typedef struct {
    uint32_t traffic_class; /* 0: none is configured */
    char source[24];        /* where it was found: "tc", "rdma_cm" or "DCB" */
    int32_t priority;       /* that the class maps to; -1: unknown */
    rb_pfc pfc;             /* on that priority */
} rb_roce_class;

typedef struct {
    char pci[16];         /* of its lower end */
    float gt_s, max_gt_s; /* the most is what both ends can do */
    uint32_t lanes, max_lanes;
} rb_pci_link;

/* An idle GPU's link drops to the lowest speed, so that says nothing of what it carries. */
static inline float rb_awake_gt_s(const rb_pci_link *link)
{
    return link->gt_s > 2.5F ? link->gt_s : link->max_gt_s;
}

/* How data goes from one PCI function to another. */
typedef enum {
    RB_WAY_UNKNOWN,
    RB_VIA_SWITCH,
    RB_VIA_PROCESSOR,
    RB_VIA_OTHER_NODE
} rb_pci_way;
/* The ways to register a GPU's memory, the best first. */
typedef enum {
    RB_NOT_REGISTERED,
    RB_BY_DATA_DIRECT,
    RB_BY_DMABUF,
    RB_BY_PEER_MEMORY
} rb_registration;
typedef enum {
    RB_IOMMU_UNKNOWN,
    RB_IOMMU_OFF,
    RB_IOMMU_PASSES,
    RB_IOMMU_TRANSLATES
} rb_iommu;
extern const char *const rb_pci_way_names[], *const rb_registration_names[],
                                                 *const rb_iommu_names[];

/* The GPU whose memory a port is tested with, and the path to it. */
typedef struct {
    char pci[16];    /* "": none */
    uint32_t number; /* as its driver counts them */
    char error[112]; /* why it is broken; without `pci`, why the driver does not start */
    rb_registration registration;
    rb_pci_way way;
    rb_pci_link link; /* the narrowest */
    char acs[16];     /* a bridge that redirects, or "off", or "" if unknown */
    rb_iommu iommu;
    char nearer[16]; /* a GPU of the host that has a better way to the port */
    bool restricted; /* an option or a variable has kept the job from some GPUs */
    uint32_t listed; /* how many its driver offers the rank */
} rb_gpu_info;

/* A port as it was before any traffic. Zero or "" stands for unknown. */
typedef struct {
    char device[64];
    uint32_t number;
    rb_fabric fabric;
    bool software; /* rxe or siw: it has no real rate */
    bool active;
    char state[16];
    uint64_t guid; /* the port's */
    uint32_t lid;
    char gid[48]; /* its preferred GID */
    int32_t gid_index;
    char gid_kind[24];
    uint32_t mtu; /* bytes of payload in a packet */
    uint32_t lanes;
    char speed[8];     /* "EDR" */
    float link_gbit_s; /* all lanes, after line coding and before packet headers */
    char pci[16];      /* of its PCI function */
    int32_t numa_node; /* -1: unknown */

    char open_error[64]; /* why its device will not open, in which case it is not active */
    bool management;     /* it only manages the host's NVSwitches */
    bool unsupported;    /* EFA */
    bool virtual_function;
    uint64_t physical_port; /* equal for the devices of a host that are on one cable */
    bool no_address;        /* RoCE: it has no IP address but link-local ones */
    uint32_t bond_members;  /* those that carry traffic; `link_gbit_s` adds up their rates */
    char bond_down[48];     /* the names of those that are down */
    rb_roce_class roce;

    uint32_t host_gpus;   /* on its host's PCI bus */
    char data_direct[16]; /* the second PCI function by which it reaches GPUs */
    rb_gpu_info gpu;
} rb_port_info;

/*
 * The QPs that fill so many members of a bond. The sender hashes each to a member, and the switch
 * to one of the receiver's. One such combination is then left unused once in a million pairs.
 */
static inline uint32_t rb_qps_to_fill_bond(uint32_t members)
{
    return members > 1 ? 16 * members * members : 1;
}

/* The adapter that a port is on. Zero or "" stands for unknown. */
typedef struct {
    uint64_t id; /* equal for ports of one host that share a PCIe link */
    char firmware[64];
    char board[32];
    uint32_t vendor_id, part_id;
    float pcie_gt_s, pcie_max_gt_s;
    uint32_t pcie_lanes, pcie_max_lanes;
    char driver[24];
    char serial[32];      /* from its VPD, which only root may read */
    rb_pci_link upstream; /* the narrowest link between the adapter's own and the processor */
    bool path_known;      /* the bridges above it are a machine's own, and not a hypervisor's */
} rb_adapter_info;

/* What a host tells of one of its ports. */
typedef struct {
    rb_port_info port;
    rb_adapter_info adapter;
} rb_found_port;

typedef enum {
    RB_LOCALITY_UNKNOWN,
    RB_LOCAL,
    RB_REMOTE
} rb_locality;
extern const char *const rb_locality_names[];

/* Where a rank and its buffers really were. */
typedef struct {
    char cpus[48];        /* "4-5" */
    bool own_core;        /* no other rank of the machine runs there */
    int32_t memory_node;  /* -1: unknown, or on several nodes */
    rb_locality locality; /* of the CPUs and the pages, to the port */
} rb_placement;

/* A set of CPUs by the kernel's numbers, of a fixed size so that it can be sent in a message. */
enum {
    RB_MAX_CPUS = 2048
};
typedef struct {
    uint64_t bits[RB_MAX_CPUS / 64];
} rb_cpus;

void rb_cpus_add(rb_cpus *cpus, uint32_t cpu);
rb_cpus rb_cpus_both(const rb_cpus *a, const rb_cpus *b);
rb_cpus rb_cpus_either(const rb_cpus *a, const rb_cpus *b);
rb_cpus rb_cpus_without(const rb_cpus *a, const rb_cpus *b);
uint32_t rb_cpus_count(const rb_cpus *cpus);
uint32_t rb_cpus_last(const rb_cpus *cpus); /* RB_NONE if empty */

/* A rank's host, and the CPUs that it may use. */
typedef struct {
    char name[128];
    char node_name[128]; /* Slurm's for it, if known */
    char boot_id[40];
    rb_cpus allowed; /* by its cgroup */
    rb_cpus bound;   /* by the launcher */
    rb_cpus cores;   /* the first allowed CPU of each core */
} rb_host_info;

typedef struct rb_machine rb_machine; /* threads may share it; binding is each one's own */

/* Finding PCI devices is slow, so it is optional. NULL on failure. */
rb_machine *rb_machine_open(bool with_pci, rb_error *error);
void rb_machine_close(rb_machine *machine);
void rb_machine_describe(const rb_machine *machine, rb_host_info *info);
/* The CPUs near a port, empty if unknown. Sets its NUMA node where hwloc knows it. */
rb_cpus rb_machine_near(const rb_machine *machine, rb_port_info *port);
/* False if there is no such node. A node of memory alone has no CPUs. */
bool rb_machine_node_cpus(const rb_machine *machine, int32_t node, rb_cpus *cpus);
bool rb_machine_bind(const rb_machine *machine, const rb_cpus *cpus);
/* Applies to pages not touched yet. */
bool rb_machine_bind_memory(const rb_machine *machine, void *memory, size_t bytes, int32_t node);
/* Where touched pages lie; -1 if unknown, or on several nodes. */
int32_t rb_machine_memory_node(const rb_machine *machine, void *memory, size_t bytes);
/* Where this thread really runs, given where its pages are. */
rb_placement rb_machine_placement(const rb_machine *machine, rb_port_info port,
                                  int32_t memory_node);

/* The first line of a file, whose path is formatted. */
bool rb_sysfs_line(char *line, size_t size, const char *format, ...) RB_PRINTF(3, 4);
/*
 * Adds the board, the PCI function and its links, the cable, and an Ethernet port's rate and bond.
 */
void rb_sysfs_describe(const char *device_path, rb_found_port *found);
/* Slow, since it reads the adapter's product data; and only root may, so others get false. */
bool rb_sysfs_manages_nvswitches(const char *device_path);
void rb_sysfs_serial(const char *device_path, rb_adapter_info *adapter);
rb_roce_class rb_roce_class_find(const char *device_path, uint32_t number);

/* A host's PCI functions, by their addresses. */
typedef struct {
    char *sysfs;
    rb_strings gpus;
    rb_strings declared; /* paths from NCCL's topology file, which override those of sysfs */
} rb_pci_map;

void rb_pci_map_open(rb_pci_map *map, const char *sysfs);
void rb_pci_map_close(rb_pci_map *map);
/* Adds what the host's file says, if it has one. */
bool rb_nccl_topology_load(rb_pci_map *map, rb_error *error);
bool rb_nccl_topology_parse(const char *text, const char *origin, rb_pci_map *map, rb_error *error);
/* Writes an address as sysfs does, whatever its letter case and its domain's digits. */
bool rb_pci_address(const char *text, char address[16]);
/* Lower is nearer; UINT8_MAX if either is unknown. */
uint8_t rb_pci_distance(const rb_pci_map *map, const char *a, const char *b);
rb_pci_way rb_pci_way_between(const rb_pci_map *map, const char *a, const char *b);
/* Fills in the path, once the port's GPU and the way of registering are known. */
void rb_gpu_describe_path(const rb_pci_map *map, rb_port_info *port);

/* PCI order, for qsort() on anything that begins with an rb_port_info. */
int rb_port_order(const void *left, const void *right);

typedef enum {
    RB_COUNTS_TRAFFIC,    /* or whatever else moves on a healthy port; it is not read */
    RB_COUNTS_CONGESTION, /* which is no fault by itself */
    RB_COUNTS_LOSS,       /* and other errors that a fault elsewhere on the path can cause */
    RB_COUNTS_PCIE_RETRIES,
    RB_COUNTS_DAMAGE,     /* on the wire, of which the link's bit error rate allows some */
    RB_COUNTS_BREAKDOWNS, /* of the link or of PCIe, of which none is allowed */
} rb_counter_kind;
rb_counter_kind rb_counter_kind_of(const char *name);
/* Those are the kernel's, so a port has them even if its driver counts nothing. */
bool rb_is_aer_counter(const char *name);

/* The name of a network interface's or a PCI function's counter ends " of eth0" or the like. */
typedef struct {
    char name[64];
    uint64_t value;
    bool full; /* it has saturated */
} rb_counter;

/* Returns how many the port has; the caller frees the array. */
size_t rb_sysfs_counters(const char *device_path, uint32_t port, rb_counter **counters);

/* ---- subnet.c ---- */

/* A port of this host. */
typedef struct {
    char device[20];
    int port;
} rb_subnet_entry;

/* Start from {0}. */
typedef struct {
    rb_text cables, routes;   /* as the readers of their files take them */
    rb_subnet_entry *entries; /* one for each subnet */
    uint32_t entry_count;
    rb_lookup entry_of; /* by GUID */
} rb_subnets;

/* Every subnet that this host is on. It fails if none answers. `heartbeat` may be NULL. */
bool rb_scan_subnets(rb_subnets *subnets, void (*heartbeat)(void *), void *self, rb_error *error);
/* "SymbolErrorCounter 12, ...", or "" if all are zero, for the caller to free; NULL if unknown. */
char *rb_switch_port_errors(const rb_subnets *subnets, uint64_t guid, uint32_t lid, uint32_t port);

/* ---- ttl_probe.c ---- */

typedef struct {
    char text[16];
} rb_router; /* its IPv4 address */

typedef struct {
    char from[48], to[48]; /* GIDs */
    uint32_t udp_port; /* that of a RoCE flow, to take its path; 0: any path, and no RoCE port */
    uint32_t ttl, traffic_class;
    uint32_t train_bytes; /* trains of probes so large; 0: one small probe */
} rb_ttl_probe;

typedef struct {
    rb_router router;
    uint32_t probes, answered; /* by a router */
    bool arrived;              /* the host answered */
    float train_ms;
} rb_ttl_answer;

/* A socket; or -1, as for a GID that is no IPv4 address of this host. */
int rb_ttl_probe_open(const rb_ttl_probe *probe);
/*
 * Adds to `answer` until all are answered, or none is for `wait_s`. Returns the time to the last.
 */
double rb_ttl_probe_send(int fd, uint32_t count, uint32_t bytes, double wait_s,
                         rb_ttl_answer *answer);

/* ---- launcher.c and start_guard.c ---- */

/* The hosts that the launcher or scheduler was to use, as far as the environment tells. */
rb_strings rb_allocation_hosts(uint32_t hosts_with_ranks);
/* How many processes the launcher says that it started; 0 if it does not say. */
uint32_t rb_launcher_size(void);
/* This process's rank by the launcher's environment, before MPI starts; -1 without a launcher. */
int rb_launcher_rank(void);
bool rb_srun_without_pmix(void);

/*
 * Call these around the start of MPI, before any thread or timer. If MPI ends the process in
 * between because of how srun started it, the user is told so and the exit status is `refusal`.
 */
void rb_guard_start(const char *mpi_version, int refusal);
void rb_guard_started(void);
