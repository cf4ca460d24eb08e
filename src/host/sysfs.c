/* What sysfs says of a port: its adapter, its rate and its error counters. */
#include "rdmabench/host.h"

#include <dirent.h>
#include <limits.h>

const char *const rb_fabric_names[] = {"InfiniBand", "RoCE", "iWARP", NULL};
const char *const rb_pfc_names[] = {"unknown", "off", "on", NULL};

bool rb_sysfs_line(char *line, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    RB_WITH_ARGUMENTS(vsnprintf(path, sizeof path, format, arguments));
    FILE *file = fopen(path, "r");
    bool read = file && fgets(line, (int)size, file);
    if (file)
        fclose(file);
    line[read ? strcspn(line, "\n") : 0] = '\0';
    return read;
}

/* "16.0 GT/s PCIe" is 16, and "Unknown" is 0. */
static double pci_number(const char *device_path, const char *name, double absent)
{
    char line[64];
    return rb_sysfs_line(line, sizeof line, "%s/device/%s", device_path, name) ? strtod(line, NULL)
                                                                               : absent;
}

/* Verbs give an Ethernet rate as the nearest of InfiniBand's, on older kernels 100 Gb/s at most. */
static void describe_ethernet(const char *device_path, rb_port_info *port)
{
    char path[PATH_MAX], line[32];
    RB_SET(path, "%s/device/net", device_path);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    double gbit_s = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (rb_sysfs_line(line, sizeof line, "%s/%s/dev_port", path, entry->d_name) &&
            (strtoul(line, NULL, 10) == port->number - 1) &&
            rb_sysfs_line(line, sizeof line, "%s/%s/speed", path, entry->d_name))
            gbit_s = RB_MAX(gbit_s, strtod(line, NULL) / 1000);
    closedir(folder);
    if (gbit_s > 0 && gbit_s < 1e4 && rb_figure(gbit_s) != port->link_gbit_s) {
        port->link_gbit_s = rb_figure(gbit_s);
        port->lanes = 1;
        RB_SET(port->speed, "%gG", gbit_s);
    }
}

void rb_sysfs_describe(const char *device_path, rb_found_port *found)
{
    rb_port_info *port = &found->port;
    rb_adapter_info *adapter = &found->adapter;
    rb_sysfs_line(adapter->board, sizeof adapter->board, "%s/board_id", device_path);
    port->numa_node = port->roce.priority = -1;
    char link[PATH_MAX], target[PATH_MAX];
    RB_SET(link, "%s/device", device_path);
    if (port->software || !realpath(link, target))
        return;
    const char *name = strrchr(target, '/') + 1, *function = strrchr(name, '.');
    if (!function || !strchr(name, ':'))
        return;
    RB_SET(port->pci, "%s", name);
    if (port->fabric != RB_INFINIBAND)
        describe_ethernet(device_path, port);
    /* The functions of one PCI device share its link. */
    for (adapter->id = 1; name < function; name++)
        adapter->id = adapter->id * 67 + (unsigned char)*name;
    port->numa_node = (int32_t)pci_number(device_path, "numa_node", -1);
    adapter->pcie_gt_s = rb_figure(pci_number(device_path, "current_link_speed", 0));
    adapter->pcie_max_gt_s = rb_figure(pci_number(device_path, "max_link_speed", 0));
    adapter->pcie_lanes = (uint32_t)pci_number(device_path, "current_link_width", 0);
    adapter->pcie_max_lanes = (uint32_t)pci_number(device_path, "max_link_width", 0);
    if (adapter->pcie_lanes > 32) /* what a virtual function reports */
        adapter->pcie_lanes = 0;
}

int rb_port_order(const void *left, const void *right)
{
    const rb_port_info *a = left, *b = right;
    int order = !*a->pci - !*b->pci;
    order = order ? order : strcmp(a->pci, b->pci);
    order = order ? order : strverscmp(a->device, b->device);
    return order ? order : (int)a->number - (int)b->number;
}

/*
 * Drivers name their counters freely. Congestion and traffic counters move on healthy links, and
 * so do those of failed completions, which count the receives that closing a connection flushes.
 */
static bool counts_errors(const char *name)
{
    static const char *const signs[] = {"err",     "discard",  "drop",         "downed",
                                        "retry",   "retrans",  "out_of_seq",   "out_of_buffer",
                                        "timeout", "timedout", "duplicate_req"};
    for (size_t i = 0; i < RB_COUNT(signs); i++)
        if (strcasestr(name, signs[i]) && !strstr(name, "deferred") && !strstr(name, "cqe_"))
            return true;
    return false;
}

/* InfiniBand's port counters stop at the top of their few bits. */
static bool is_full(const rb_counter *counter)
{
    static const struct {
        const char *name;
        uint64_t top;
    } narrow[] = {{"link_error_recovery", 0xff},         {"link_downed", 0xff},
                  {"port_xmit_constraint_errors", 0xff}, {"port_rcv_constraint_errors", 0xff},
                  {"local_link_integrity_errors", 0xf},  {"excessive_buffer_overrun_errors", 0xf}};
    for (size_t i = 0; i < RB_COUNT(narrow); i++)
        if (!strcmp(counter->name, narrow[i].name))
            return counter->value == narrow[i].top;
    return counter->value == 0xffff || counter->value == 0xffffffff;
}

size_t rb_sysfs_counters(const char *device_path, uint32_t port, rb_counter **counters)
{
    size_t count = 0;
    *counters = NULL;
    for (int standard = 1; standard >= 0; standard--) {
        char path[PATH_MAX], line[32];
        RB_SET(path, "%s/ports/%u/%s", device_path, port, standard ? "counters" : "hw_counters");
        DIR *folder = opendir(path);
        if (!folder)
            continue;
        for (struct dirent *entry; (entry = readdir(folder));) {
            rb_counter counter = {0};
            if (!counts_errors(entry->d_name) ||
                !rb_sysfs_line(line, sizeof line, "%s/%s", path, entry->d_name) ||
                !rb_parse_count(line, &counter.value))
                continue;
            RB_SET(counter.name, "%s", entry->d_name);
            counter.full = standard && is_full(&counter);
            *RB_APPEND(*counters, count) = counter;
        }
        closedir(folder);
    }
    return count;
}
