/* Finds what is near a port, and binds threads and pages there, through hwloc. */
#include "rdmabench/host.h"

#include <errno.h>
#include <hwloc.h>
#include <unistd.h>

const char *const rb_locality_names[] = {"unknown", "local", "remote", NULL};

struct rb_machine {
    hwloc_topology_t topology;
};

static void free_bitmap(hwloc_bitmap_t *bitmap)
{
    hwloc_bitmap_free(*bitmap);
}

/* Declares an empty bitmap that lasts until the end of the block. */
#define BITMAP(name) \
    __attribute__((cleanup(free_bitmap))) hwloc_bitmap_t name = hwloc_bitmap_alloc()

rb_machine *rb_machine_open(bool with_pci, rb_error *error)
{
    rb_machine *machine = rb_alloc(1, sizeof *machine);
    if (!hwloc_topology_init(&machine->topology)) {
        /* A port may lie near CPUs that the cgroup withholds, and a report must say so. */
        hwloc_topology_set_flags(machine->topology, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
        hwloc_topology_set_cache_types_filter(machine->topology, HWLOC_TYPE_FILTER_KEEP_NONE);
        if (with_pci)
            hwloc_topology_set_type_filter(machine->topology, HWLOC_OBJ_PCI_DEVICE,
                                           HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
        if (!hwloc_topology_load(machine->topology))
            return machine;
    }
    rb_fail(error, "hwloc cannot read this machine's topology: %s", strerror(errno));
    rb_machine_close(machine);
    return NULL;
}

void rb_machine_close(rb_machine *machine)
{
    if (machine && machine->topology)
        hwloc_topology_destroy(machine->topology);
    free(machine);
}

static rb_cpus from_bitmap(hwloc_const_bitmap_t bitmap)
{
    rb_cpus cpus = {0};
    for (int cpu = hwloc_bitmap_first(bitmap); cpu >= 0 && cpu < RB_MAX_CPUS;
         cpu = hwloc_bitmap_next(bitmap, cpu))
        rb_cpus_add(&cpus, (uint32_t)cpu);
    return cpus;
}

/* This thread's CPUs, which are left in `bitmap` as well. */
static rb_cpus binding(const rb_machine *machine, hwloc_bitmap_t bitmap)
{
    if (hwloc_get_cpubind(machine->topology, bitmap, HWLOC_CPUBIND_THREAD))
        hwloc_bitmap_copy(bitmap, hwloc_topology_get_allowed_cpuset(machine->topology));
    return from_bitmap(bitmap);
}

void rb_machine_describe(const rb_machine *machine, rb_host_info *info)
{
    *info = (rb_host_info){0};
    const char *name = getenv("RDMABENCH_HOSTNAME");
    if (name && *name)
        RB_SET(info->name, "%s", name);
    else
        gethostname(info->name, sizeof info->name - 1);
    if ((name = getenv("SLURMD_NODENAME")))
        RB_SET(info->node_name, "%s", name);
    if (!rb_sysfs_line(info->boot_id, sizeof info->boot_id, "/proc/sys/kernel/random/boot_id"))
        RB_SET(info->boot_id, "%s", info->name);

    BITMAP(bitmap);
    hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(machine->topology);
    info->allowed = from_bitmap(allowed);
    info->bound = binding(machine, bitmap);
    int depth = hwloc_get_type_or_below_depth(machine->topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = hwloc_get_obj_by_depth(machine->topology, depth, 0); core;
         core = core->next_cousin) {
        hwloc_bitmap_and(bitmap, core->cpuset, allowed);
        rb_cpus_add(&info->cores, (uint32_t)hwloc_bitmap_first(bitmap));
    }
}

static hwloc_obj_t find_node(const rb_machine *machine, int32_t node)
{
    return node < 0 ? NULL : hwloc_get_numanode_obj_by_os_index(machine->topology, (unsigned)node);
}

bool rb_machine_node_cpus(const rb_machine *machine, int32_t node, rb_cpus *cpus)
{
    hwloc_obj_t found = find_node(machine, node);
    *cpus = found ? from_bitmap(found->cpuset) : (rb_cpus){0};
    return found;
}

rb_cpus rb_machine_near(const rb_machine *machine, rb_port_info *port)
{
    hwloc_obj_t device =
        *port->pci ? hwloc_get_pcidev_by_busidstring(machine->topology, port->pci) : NULL;
    hwloc_obj_t home = device ? hwloc_get_non_io_ancestor_obj(machine->topology, device) : NULL;
    /* hwloc hangs a device of unknown locality on the root, which says nothing among nodes. */
    if (home && (home->parent || hwloc_bitmap_weight(home->nodeset) == 1)) {
        if (port->numa_node < 0 || !hwloc_bitmap_isset(home->nodeset, (unsigned)port->numa_node))
            port->numa_node = hwloc_bitmap_first(home->nodeset);
        if (hwloc_bitmap_weight(home->nodeset) == 1)
            return from_bitmap(home->cpuset);
    }
    rb_cpus cpus;
    rb_machine_node_cpus(machine, port->numa_node, &cpus);
    return cpus;
}

bool rb_machine_bind(const rb_machine *machine, const rb_cpus *cpus)
{
    BITMAP(bitmap);
    for (unsigned cpu = 0; cpu < RB_MAX_CPUS; cpu++)
        if (cpus->bits[cpu / 64] >> cpu % 64 & 1)
            hwloc_bitmap_set(bitmap, cpu);
    return !hwloc_set_cpubind(machine->topology, bitmap, HWLOC_CPUBIND_THREAD);
}

bool rb_machine_bind_memory(const rb_machine *machine, void *memory, size_t bytes, int32_t node)
{
    hwloc_obj_t found = find_node(machine, node);
    return found && !hwloc_set_area_membind(machine->topology, memory, bytes, found->nodeset,
                                            HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_BYNODESET);
}

int32_t rb_machine_memory_node(const rb_machine *machine, void *memory, size_t bytes)
{
    BITMAP(bitmap);
    bool known = !hwloc_get_area_memlocation(machine->topology, memory, bytes, bitmap,
                                             HWLOC_MEMBIND_BYNODESET);
    return known && hwloc_bitmap_weight(bitmap) == 1 ? hwloc_bitmap_first(bitmap) : -1;
}

rb_placement rb_machine_placement(const rb_machine *machine, rb_port_info port, int32_t memory_node)
{
    BITMAP(bitmap);
    rb_placement placement = {.memory_node = memory_node};
    rb_cpus near = rb_machine_near(machine, &port), bound = binding(machine, bitmap);
    hwloc_bitmap_list_snprintf(placement.cpus, sizeof placement.cpus, bitmap);
    rb_cpus far = rb_cpus_without(&bound, &near);
    if (!rb_cpus_count(&near))
        placement.locality = RB_LOCALITY_UNKNOWN;
    else if (rb_cpus_count(&far) || (memory_node >= 0 && memory_node != port.numa_node))
        placement.locality = RB_REMOTE;
    else
        placement.locality = memory_node < 0 ? RB_LOCALITY_UNKNOWN : RB_LOCAL;
    return placement;
}
