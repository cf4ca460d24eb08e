/* The host: its cores and memory, what sysfs says of its adapters, and the job's other hosts. */
#ifndef RDMABENCH_MACHINE_H
#define RDMABENCH_MACHINE_H

#include "rdmabench/result.h"
#include "rdmabench/textfile.h"

/* A set of CPUs by the kernel's numbers, of a fixed size so that it can be sent to rank 0. */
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

/* Where a rank stands. */
typedef struct {
    char host[128];
    char boot_id[40];
    rb_cpus allowed; /* by its cgroup */
    rb_cpus bound;   /* by the launcher */
    rb_cpus cores;   /* the first allowed CPU of each core */
} rb_site;

typedef struct rb_machine rb_machine;

/* Finding PCI devices is slow, so it is optional. NULL on failure. */
rb_machine *rb_machine_open(bool with_pci, rb_error *error);
void rb_machine_close(rb_machine *machine);
void rb_machine_site(const rb_machine *machine, rb_site *site);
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

typedef enum {
    RB_SMALL_PAGES,
    RB_HUGE_IF_FREE, /* transparent */
    RB_HUGE_PAGES,   /* from the reserved pool, or an error */
} rb_pages;

typedef struct {
    char *start;
    size_t bytes;
    bool huge;
} rb_buffer;

/* Zeroed and touched, on `node` if the cgroup allows; -1 leaves that to the kernel. */
bool rb_buffer_open(rb_buffer *buffer, const rb_machine *machine, size_t bytes, rb_pages pages,
                    int32_t node, rb_error *error);
void rb_buffer_close(rb_buffer *buffer);

/* The first line of a file, whose path is formatted. */
bool rb_sysfs_line(char *line, size_t size, const char *format, ...) RB_PRINTF(3, 4);
/* Adds the board, the PCI address and link, the NUMA node, and an Ethernet port's rate. */
void rb_sysfs_describe(const char *device_path, rb_port_info *port);

/* A counter of errors or retransmissions. */
typedef struct {
    char name[48];
    uint64_t value;
    bool full; /* it has saturated */
} rb_counter;

/* Returns how many the port has; the caller frees the array. */
size_t rb_sysfs_counters(const char *device_path, uint32_t port, rb_counter **counters);

/* The hosts that the scheduler or mpirun gave this job, as far as the environment tells. */
rb_names rb_allocation_hosts(void);
/* This process's rank by the launcher's environment, before MPI starts; -1 without a launcher. */
int rb_launcher_rank(void);

#endif
