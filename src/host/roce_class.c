/* The traffic class that a host has set up for RoCE, and whether that is lossless. */
#include "sysfs.h"

const char *const rb_pfc_names[] = {"unknown", "off", "on", NULL};

/* A traffic class is a DSCP above two bits for ECN. */
enum {
    USUAL_DSCP = 26,
    ECN_CAPABLE = 2
};

static uint32_t class_in(const char *text)
{
    uint64_t value;
    return rb_parse_count(text, &value) && value <= UINT8_MAX ? (uint32_t)value : 0;
}

/*
 * NVIDIA's own driver has this file, and imposes even a class of 0. Other lines are for addresses.
 */
static rb_roce_class class_of_driver(const char *device_path, uint32_t number)
{
    static const char prefix[] = "Global tclass=";
    char line[64];
    rb_sysfs_line(line, sizeof line, "%s/tc/%u/traffic_class", device_path, number);
    if (strncmp(line, prefix, strlen(prefix)) != 0)
        return (rb_roce_class){0};
    return (rb_roce_class){.traffic_class = class_in(line + strlen(prefix)), .source = "tc"};
}

static uint32_t class_of_rdma_cm(const char *device_path, uint32_t number)
{
    char line[16];
    const char *below_root = strstr(device_path, "/class/infiniband/");
    if (!below_root)
        return 0;
    rb_sysfs_line(line, sizeof line, "%.*s/kernel/config/rdma_cm/%s/ports/%u/default_roce_tos",
                  (int)(below_root - device_path), device_path, rb_last_name(device_path), number);
    return class_in(line);
}

static bool is_lossless(const rb_dcb *dcb, uint32_t dscp)
{
    return dcb->priority[dscp] >= 0 && dcb->lossless >> dcb->priority[dscp] & 1;
}

static uint32_t class_of_dcb(const rb_dcb *dcb)
{
    if (is_lossless(dcb, 0))
        return 0;
    uint32_t dscp = is_lossless(dcb, USUAL_DSCP) ? USUAL_DSCP : 1;
    while (dscp < RB_DSCPS && !is_lossless(dcb, dscp))
        dscp++;
    return dscp < RB_DSCPS ? dscp << 2 | ECN_CAPABLE : 0;
}

static void offer(rb_roce_class *found, uint32_t traffic_class, const char *source)
{
    if (*found->source || !traffic_class)
        return;
    found->traffic_class = traffic_class;
    RB_SET(found->source, "%s", source);
}

rb_roce_class rb_roce_class_find(const char *device_path, uint32_t number)
{
    char function[PATH_MAX], netdev[PATH_MAX];
    bool named = rb_pci_physical(function, device_path) && rb_netdev_find(netdev, function, number);
    rb_dcb dcb = rb_dcb_read(named ? rb_last_name(netdev) : NULL);
    rb_roce_class found = class_of_driver(device_path, number);
    offer(&found, class_of_rdma_cm(device_path, number), "rdma_cm");
    offer(&found, class_of_dcb(&dcb), "DCB");
    uint32_t dscp = found.traffic_class >> 2;
    found.priority = dcb.priority[dscp];
    if (dcb.tells_pfc && (found.priority >= 0 || !dcb.lossless))
        found.pfc = is_lossless(&dcb, dscp) ? RB_PFC_ON : RB_PFC_OFF;
    return found;
}
