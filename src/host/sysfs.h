/* What the readers of sysfs share. A `function` is the real path of a PCI function's folder. */
#pragma once

#include "rdmabench/host.h"

#include <glob.h>
#include <limits.h>

/* sysfs.c. The number that a file starts with: "16.0 GT/s PCIe" is 16, and "Unknown" is 0. */
double rb_sysfs_number(const char *folder, const char *name, double absent);
/* Where a link leads. */
bool rb_sysfs_follow(char target[PATH_MAX], const char *folder, const char *link);
/* The paths that match a formatted pattern. */
glob_t rb_sysfs_glob(const char *format, ...) RB_PRINTF(1, 2);
#define RB_AUTO_GLOB __attribute__((cleanup(globfree))) glob_t

static inline const char *rb_last_name(const char *path)
{
    return strrchr(path, '/') + 1;
}

/* pci.c. The physical function behind an RDMA device, which for most is the device's own. */
bool rb_pci_physical(char function[PATH_MAX], const char *device_path);
/* Cuts `path` to the bridge above it. False if there is none. */
bool rb_pci_go_up(char *path);
/* Whether two functions are of one PCI device. */
bool rb_pci_same_device(const char *a, const char *b);
/* Whether the path above it is a machine's own, and not a hypervisor's invention. */
bool rb_pci_path_is_real(const char *function);
/* The link as that one end reports it. */
rb_pci_link rb_pci_link_at(const char *function);
/* False if the RDMA device is no PCI function. */
bool rb_pci_describe(const char *device_path, rb_found_port *found);

/* pci_map.c */
bool rb_pci_locate(const rb_pci_map *map, const char *address, char function[PATH_MAX]);
/* Of the folder that holds both paths. */
size_t rb_pci_common_length(const char *a, const char *b);

/* netdev.c. The folder of the network interface of a function's port. */
bool rb_netdev_find(char netdev[PATH_MAX], const char *function, uint32_t number);
void rb_netdev_describe(const char *device_path, rb_port_info *port);
/* Visits the folder of the port's interface, or those of its bond's members. */
void rb_netdev_each(const char *device_path, uint32_t number,
                    void (*visit)(const char *netdev, void *context), void *context);

/* ethtool.c */
typedef void rb_statistic_fn(const char *interface, const char *name, uint64_t value,
                             void *context);
void rb_ethtool_statistics(const char *interface, rb_statistic_fn *visit, void *context);

/* dcb.c */
enum {
    RB_DSCPS = 64
};
typedef struct {
    bool tells_pfc;
    uint8_t lossless;           /* a bit for each priority that has PFC */
    int32_t priority[RB_DSCPS]; /* -1: not mapped */
} rb_dcb;
/* Tells nothing if the interface has no DCB, or is NULL. */
rb_dcb rb_dcb_read(const char *interface);
