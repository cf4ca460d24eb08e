/* An adapter as a PCI device: its address, its links up to the processor, and its product data. */
#include "sysfs.h"

static bool is_function(const char *path)
{
    const char *name = strrchr(path, '/');
    int length = 0;
    if (name)
        sscanf(name, "/%*x:%*x:%*x.%*1[0-7]%n", &length);
    return length && !name[length];
}

bool rb_pci_go_up(char *path)
{
    *strrchr(path, '/') = '\0';
    return is_function(path);
}

bool rb_pci_physical(char function[PATH_MAX], const char *device_path)
{
    return (rb_sysfs_follow(function, device_path, "device/physfn") ||
            rb_sysfs_follow(function, device_path, "device")) &&
           is_function(function);
}

bool rb_pci_same_device(const char *a, const char *b)
{
    return strlen(a) == strlen(b) && !strncmp(a, b, strlen(a) - 1);
}

static bool is_emulated(const char *bridge)
{
    static const struct {
        uint32_t vendor, device; /* 0: any */
    } emulated[] = {
        {0x1b36, 0}, {0x8086, 0x3420}, {0x104c, 0x8232}, {0x104c, 0x8233}, /* QEMU */
        {0x15ad, 0},                                                       /* VMware */
        {0x1d0f, 0},                                                       /* Amazon */
    };
    double vendor = rb_sysfs_number(bridge, "vendor", 0);
    double device = rb_sysfs_number(bridge, "device", 0);
    for (size_t i = 0; i < RB_COUNT(emulated); i++)
        if (vendor == emulated[i].vendor && (!emulated[i].device || device == emulated[i].device))
            return true;
    return false;
}

/* Hyper-V shows no bridge at all. */
bool rb_pci_path_is_real(const char *function)
{
    char path[PATH_MAX];
    bool bridged = false;
    for (RB_SET(path, "%s", function); rb_pci_go_up(path); bridged = true)
        if (is_emulated(path))
            return false;
    return bridged;
}

/* A function without a link of its own gives its width as 0, 63 or 255. */
static uint32_t read_lanes(const char *function, const char *name)
{
    double lanes = rb_sysfs_number(function, name, 0);
    return lanes > 0 && lanes <= 32 ? (uint32_t)lanes : 0;
}

rb_pci_link rb_pci_link_at(const char *function)
{
    rb_pci_link link = {"", rb_figure(rb_sysfs_number(function, "current_link_speed", 0)),
                        rb_figure(rb_sysfs_number(function, "max_link_speed", 0)),
                        read_lanes(function, "current_link_width"),
                        read_lanes(function, "max_link_width")};
    RB_SET(link.pci, "%s", rb_last_name(function));
    return link;
}

/*
 * The two ends of a real link agree. 2.5 GT/s is what idle and invented links show: to believe it
 * would excuse any rate, while a link that really stays there fails the bandwidth check.
 */
static bool is_credible(rb_pci_link lower, rb_pci_link upper)
{
    return lower.gt_s == upper.gt_s && lower.lanes == upper.lanes && lower.lanes &&
           lower.gt_s > 2.5F;
}

/*
 * Above the adapter's own link, each switch adds two folders: the port that faces the adapter, and
 * the one that faces the processor. Between those two lies no link.
 */
static void find_upstream(const char *function, rb_adapter_info *adapter)
{
    char path[PATH_MAX];
    RB_SET(path, "%s", function);
    adapter->path_known = rb_pci_path_is_real(function);
    if (!adapter->path_known || !rb_pci_go_up(path))
        return;
    for (float least = INFINITY; rb_pci_go_up(path);) {
        rb_pci_link lower = rb_pci_link_at(path);
        if (!rb_pci_go_up(path))
            return;
        rb_pci_link upper = rb_pci_link_at(path);
        if (!is_credible(lower, upper) || lower.gt_s * (float)lower.lanes >= least)
            continue;
        least = lower.gt_s * (float)lower.lanes;
        adapter->upstream = lower;
        adapter->upstream.max_gt_s = RB_MIN(lower.max_gt_s, upper.max_gt_s);
        adapter->upstream.max_lanes = RB_MIN(lower.max_lanes, upper.max_lanes);
    }
}

bool rb_pci_describe(const char *device_path, rb_found_port *found)
{
    rb_adapter_info *adapter = &found->adapter;
    char own[PATH_MAX], function[PATH_MAX], driver[PATH_MAX];
    if (!rb_sysfs_follow(own, device_path, "device") || !rb_pci_physical(function, device_path))
        return false;
    RB_SET(found->port.pci, "%s", rb_last_name(own));
    found->port.numa_node = (int32_t)rb_sysfs_number(own, "numa_node", -1);
    found->port.virtual_function = strcmp(own, function) != 0;
    if (rb_sysfs_follow(driver, own, "driver"))
        RB_SET(adapter->driver, "%s", rb_last_name(driver));
    /* The functions of one PCI device share its link, and so do their virtual functions. */
    adapter->id = 1;
    for (const char *name = rb_last_name(function); *name != '.'; name++)
        adapter->id = adapter->id * 67 + (unsigned char)*name;
    rb_pci_link end = rb_pci_link_at(function);
    adapter->pcie_gt_s = end.gt_s;
    adapter->pcie_max_gt_s = end.max_gt_s;
    adapter->pcie_lanes = end.lanes;
    adapter->pcie_max_lanes = end.max_lanes;
    find_upstream(function, adapter);
    return true;
}
