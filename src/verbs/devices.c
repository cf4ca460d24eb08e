/* What ports a host has, and what each says of itself. */
#include "internal.h"

#include <endian.h>

enum {
    RXE_VENDOR = 0xffffff,
    SIW_VENDOR = 0x626d74
};

static void describe_rate(const struct ibv_port_attr *attr, rb_port_info *info)
{
    /* Width and speed each have one bit set. A lane's rate is after its line coding. */
    static const uint32_t lanes[] = {1, 4, 8, 12, 2};
    static const struct {
        const char *name;
        double infiniband_gbit_s, ethernet_gbit_s;
    } speeds[] = {{"SDR", 2, 2.5},   {"DDR", 4, 5},           {"QDR", 8, 10},
                  {"FDR10", 10, 10}, {"FDR", 150.0 / 11, 14}, {"EDR", 25, 25},
                  {"HDR", 50, 50},   {"NDR", 100, 100},       {"XDR", 200, 200}};
    uint32_t speed = attr->active_speed;
#ifdef HAVE_STRUCT_IBV_PORT_ATTR_ACTIVE_SPEED_EX
    speed = attr->active_speed_ex ? attr->active_speed_ex : speed;
#endif
    for (size_t i = 0; i < RB_COUNT(lanes); i++)
        if (attr->active_width == 1U << i)
            info->lanes = lanes[i];
    for (size_t i = 0; i < RB_COUNT(speeds); i++) {
        if (speed != 1U << i)
            continue;
        RB_SET(info->speed, "%s", speeds[i].name);
        info->link_gbit_s =
            rb_figure(info->lanes * (info->fabric == RB_INFINIBAND ? speeds[i].infiniband_gbit_s
                                                                   : speeds[i].ethernet_gbit_s));
    }
}

static void describe_address(const rb_address *address, rb_port_info *info)
{
    info->active = address->active;
    info->lid = address->lid;
    info->mtu = address->mtu;
    info->gid_index = -1;
    if (!address->gid_count)
        return;
    const rb_gid *gid = &address->gids[0];
    inet_ntop(AF_INET6, gid->value.raw, info->gid, sizeof info->gid);
    info->gid_index = (int32_t)gid->index;
    RB_SET(info->gid_kind, "%s", rb_gid_kind_names[gid->kind]);
    if (gid->kind == RB_GID_INFINIBAND)
        info->guid = be64toh(gid->value.global.interface_id);
}

bool rb_port_describe(struct ibv_context *context, uint8_t number, uint32_t gid_index,
                      rb_found_port *found, rb_address *address)
{
    static const char *const states[] = {"unknown", "down", "initializing", "armed", "active"};
    struct ibv_device_attr device;
    struct ibv_port_attr attr = {0};
    if (ibv_query_device(context, &device) || ibv_query_port(context, number, &attr))
        return false;
    memset(found, 0, sizeof *found);
    rb_port_info *info = &found->port;
    RB_SET(info->device, "%s", ibv_get_device_name(context->device));
    info->number = number;
    if (context->device->transport_type == IBV_TRANSPORT_IWARP)
        info->fabric = RB_IWARP;
    else
        info->fabric = attr.link_layer == IBV_LINK_LAYER_ETHERNET ? RB_ROCE : RB_INFINIBAND;
    info->software = device.vendor_id == RXE_VENDOR || device.vendor_id == SIW_VENDOR ||
                     !strncmp(context->device->name, "rxe", 3);
    RB_SET(info->state, "%s", states[attr.state < RB_COUNT(states) ? attr.state : 0]);
    info->guid = found->adapter.id = be64toh(device.node_guid);
    RB_SET(found->adapter.firmware, "%.63s", device.fw_ver);
    found->adapter.vendor_id = device.vendor_id;
    found->adapter.part_id = device.vendor_part_id;
    if (!info->software)
        describe_rate(&attr, info);
    rb_address_read(context, number, &attr, gid_index, address);
    describe_address(address, info);
    rb_sysfs_describe(context->device->ibdev_path, found);
    return true;
}

static bool list_device(struct ibv_device *device, rb_found_port **ports, uint32_t *count)
{
    struct ibv_context *context = ibv_open_device(device);
    if (!context)
        return false;
    struct ibv_device_attr attr;
    bool listed = !ibv_query_device(context, &attr);
    for (unsigned number = 1; listed && number <= attr.phys_port_cnt; number++) {
        rb_address address;
        struct ibv_port_attr port = {0};
        /* In switchdev mode, each virtual function has a port here that carries no RDMA. */
        if (number > 1 && !ibv_query_port(context, (uint8_t)number, &port) && !port.gid_tbl_len)
            continue;
        listed = rb_port_describe(context, (uint8_t)number, RB_NONE, RB_APPEND(*ports, *count),
                                  &address);
    }
    ibv_close_device(context);
    return listed;
}

bool rb_ports_list(rb_found_port **ports, uint32_t *count, rb_error *error)
{
    *ports = NULL;
    *count = 0;
    struct ibv_device **devices = ibv_get_device_list(NULL);
    bool listed = true;
    for (struct ibv_device **device = devices; listed && device && *device; device++) {
        uint32_t before = *count;
        if (list_device(*device, ports, count))
            continue;
        *count = before;
        /* A device that a cgroup or container withholds is not this job's. */
        if (errno != EPERM && errno != EACCES && errno != ENOENT)
            listed = rb_fail(error, "cannot open %s: %s; see dmesg", ibv_get_device_name(*device),
                             strerror(errno));
    }
    if (devices)
        ibv_free_device_list(devices);
    if (listed && !*count)
        return rb_fail(error, "no RDMA device can be opened. Check ibv_devinfo: the driver must be "
                              "loaded, and a container needs /dev/infiniband");
    if (listed && *count > RB_MAX_PORTS)
        listed =
            rb_fail(error, "the host has %u ports, above the limit of %d", *count, RB_MAX_PORTS);
    if (listed)
        qsort(*ports, *count, sizeof **ports, rb_port_order);
    return listed;
}
