/* What ports a host has, and what each says of itself. */
#include "internal.h"

#include <endian.h>
#include <unistd.h>

enum {
    RXE_VENDOR = 0xffffff,
    SIW_VENDOR = 0x626d74,
    AMAZON_VENDOR = 0x1d0f,
    NDR_BIT = 128,
};

/* In the order of their bits. A lane's rate is after its line coding. */
static const struct {
    const char *name;
    double infiniband_gbit_s, ethernet_gbit_s;
} speeds[] = {{"SDR", 2, 2.5},   {"DDR", 4, 5},           {"QDR", 8, 10},
              {"FDR10", 10, 10}, {"FDR", 150.0 / 11, 14}, {"EDR", 25, 25},
              {"HDR", 50, 50},   {"NDR", 100, 100},       {"XDR", 200, 200}};

static void set_speed(rb_port_info *info, size_t speed)
{
    RB_SET(info->speed, "%s", speeds[speed].name);
    info->link_gbit_s =
        rb_figure(info->lanes * (info->fabric == RB_INFINIBAND ? speeds[speed].infiniband_gbit_s
                                                               : speeds[speed].ethernet_gbit_s));
}

/* "800 Gb/sec (4X XDR)" */
static void read_rate_file(const struct ibv_device *device, rb_port_info *info)
{
    char line[64], *name;
    rb_sysfs_line(line, sizeof line, "%s/ports/%u/rate", device->ibdev_path, info->number);
    const char *bracket = strchr(line, '(');
    if (!bracket)
        return;
    uint32_t lanes = (uint32_t)strtoul(bracket + 1, &name, 10);
    for (size_t i = 0; i < RB_COUNT(speeds); i++) {
        if (!strcmp(name, rb_label_of("X %s)", speeds[i].name).text)) {
            info->lanes = lanes;
            set_speed(info, i);
        }
    }
}

static void describe_rate(const struct ibv_device *device, const struct ibv_port_attr *attr,
                          rb_port_info *info)
{
    /* Width and speed each have one bit set. */
    static const uint32_t lanes[] = {1, 4, 8, 12, 2};
    uint32_t speed = attr->active_speed;
#ifdef HAVE_STRUCT_IBV_PORT_ATTR_ACTIVE_SPEED_EX
    speed = attr->active_speed_ex ? attr->active_speed_ex : speed;
#endif
    for (size_t i = 0; i < RB_COUNT(lanes); i++)
        if (attr->active_width == 1U << i)
            info->lanes = lanes[i];
    for (size_t i = 0; i < RB_COUNT(speeds); i++)
        if (speed == 1U << i)
            set_speed(info, i);
    if (speed == NDR_BIT) /* the most that fits into active_speed */
        read_rate_file(device, info);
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

/* Once the adapter's vendor is known. */
static void describe_kind(struct ibv_device *device, bool ethernet, rb_found_port *found)
{
    rb_port_info *info = &found->port;
    uint32_t vendor = found->adapter.vendor_id;
    RB_SET(info->device, "%s", ibv_get_device_name(device));
    if (device->transport_type == IBV_TRANSPORT_IWARP)
        info->fabric = RB_IWARP;
    else
        info->fabric = ethernet ? RB_ROCE : RB_INFINIBAND;
    info->software =
        vendor == RXE_VENDOR || vendor == SIW_VENDOR || !strncmp(device->name, "rxe", 3);
    info->unsupported = vendor == AMAZON_VENDOR ||
                        (device->transport_type != IBV_TRANSPORT_IB && info->fabric != RB_IWARP);
}

/* Queries return their error, and may leave errno as it was. */
static bool succeeds(int failure)
{
    errno = failure > 0 ? failure : errno;
    return !failure;
}

bool rb_port_describe(struct ibv_context *context, uint8_t number, uint32_t gid_index,
                      rb_found_port *found, rb_address *address)
{
    static const char *const states[] = {"unknown", "down", "initializing", "armed", "active"};
    struct ibv_device_attr device;
    struct ibv_port_attr attr = {0};
    if (!succeeds(ibv_query_device(context, &device)) ||
        !succeeds(ibv_query_port(context, number, &attr)))
        return false;
    memset(found, 0, sizeof *found);
    rb_port_info *info = &found->port;
    info->number = number;
    RB_SET(info->state, "%s", states[attr.state < RB_COUNT(states) ? attr.state : 0]);
    info->guid = found->adapter.id = be64toh(device.node_guid);
    RB_SET(found->adapter.firmware, "%.63s", device.fw_ver);
    found->adapter.vendor_id = device.vendor_id;
    found->adapter.part_id = device.vendor_part_id;
    describe_kind(context->device, attr.link_layer == IBV_LINK_LAYER_ETHERNET, found);
    if (!info->software)
        describe_rate(context->device, &attr, info);
    rb_address_read(context, number, &attr, gid_index, address);
    describe_address(address, info);
    rb_sysfs_describe(context->device->ibdev_path, found);
    rb_data_direct_find(context, found);
    if (info->fabric == RB_ROCE) {
        info->no_address = info->active && !address->routable;
        info->roce = rb_roce_class_find(context->device->ibdev_path, number);
    }
    return true;
}

/* A device that a cgroup or container withholds is not this job's. */
static bool is_withheld(int cause)
{
    return cause == EPERM || cause == EACCES || cause == ENOENT;
}

bool rb_is_device_fault(int cause)
{
    return !is_withheld(cause) && cause != EMFILE && cause != ENFILE;
}

void rb_port_mark_broken(rb_port_info *info, const char *doing, int cause)
{
    info->active = info->no_address = false;
    RB_SET(info->state, "will not open");
    RB_SET(info->open_error, "%s%s%s", doing, *doing ? ": " : "", strerror(cause));
}

static uint32_t pci_id(const struct ibv_device *device, const char *name)
{
    char line[16];
    rb_sysfs_line(line, sizeof line, "%s/device/%s", device->ibdev_path, name);
    return (uint32_t)strtoul(line, NULL, 16);
}

/* As a query would have it, so that the adapter can be compared with its like. */
static void describe_unopened(struct ibv_device *device, int cause, rb_found_port *found)
{
    rb_port_info *info = &found->port;
    rb_adapter_info *adapter = &found->adapter;
    char line[64];
    union ibv_gid gid;
    *found = (rb_found_port){.port = {.number = 1, .gid_index = -1}};
    adapter->vendor_id = pci_id(device, "vendor");
    adapter->part_id = pci_id(device, "device");
    rb_sysfs_line(adapter->firmware, sizeof adapter->firmware, "%s/fw_ver", device->ibdev_path);
    rb_sysfs_line(line, sizeof line, "%s/ports/1/link_layer", device->ibdev_path);
    describe_kind(device, !strcmp(line, "Ethernet"), found);
    info->guid = adapter->id = be64toh(ibv_get_device_guid(device));
    rb_sysfs_line(line, sizeof line, "%s/ports/1/gids/0", device->ibdev_path);
    if (info->fabric == RB_INFINIBAND && inet_pton(AF_INET6, line, gid.raw) == 1 &&
        gid.global.interface_id)
        info->guid = be64toh(gid.global.interface_id);
    if (!info->software)
        read_rate_file(device, info);
    rb_sysfs_describe(device->ibdev_path, found);
    /* These drivers name their vendor by its IEEE number, and not by its PCI one. */
    if (!strncmp(adapter->driver, "mlx", 3))
        adapter->vendor_id = 0x02c9;
    else if (!strcmp(adapter->driver, "hfi1") || !strcmp(adapter->driver, "ib_qib"))
        adapter->vendor_id = 0x1175;
    rb_port_mark_broken(info, "", cause);
}

/* libibverbs waits 5 s for udev before it gives up on a device that it may not open. */
static bool is_forbidden(const struct ibv_device *device)
{
    char path[sizeof "/dev/infiniband/" + sizeof device->dev_name];
    RB_SET(path, "/dev/infiniband/%s", device->dev_name);
    return access(path, R_OK | W_OK) && (errno == EPERM || errno == EACCES);
}

/* Returns 0, or why it failed. */
static int list_ports(struct ibv_device *device, rb_found_port **ports, uint32_t *count)
{
    if (is_forbidden(device))
        return errno;
    errno = 0;
    struct ibv_context *context = ibv_open_device(device);
    struct ibv_device_attr attr;
    bool listed = context && succeeds(ibv_query_device(context, &attr));
    for (unsigned number = 1; listed && number <= attr.phys_port_cnt; number++) {
        rb_address address;
        struct ibv_port_attr port = {0};
        /* Representors, and ports with RoCE turned off, carry no RDMA. */
        if (!ibv_query_port(context, (uint8_t)number, &port) && !port.gid_tbl_len)
            continue;
        listed = rb_port_describe(context, (uint8_t)number, RB_NONE, RB_APPEND(*ports, *count),
                                  &address);
    }
    int cause = errno ? errno : EIO;
    if (context)
        ibv_close_device(context);
    return listed ? 0 : cause;
}

static bool list_device(struct ibv_device *device, rb_found_port **ports, uint32_t *count,
                        rb_error *error)
{
    uint32_t first = *count;
    int cause = list_ports(device, ports, count);
    if (cause)
        *count = first;
    if (cause && rb_is_device_fault(cause))
        describe_unopened(device, cause, RB_APPEND(*ports, *count));
    else if (cause && !is_withheld(cause))
        return rb_fail(error, "cannot open %s: %s; see 'ulimit -n'", ibv_get_device_name(device),
                       strerror(cause));
    for (uint32_t i = first; i < *count; i++) {
        rb_port_info *port = &(*ports)[i].port;
        port->management =
            port->fabric == RB_INFINIBAND && rb_sysfs_manages_nvswitches(device->ibdev_path);
        rb_sysfs_serial(device->ibdev_path, &(*ports)[i].adapter);
    }
    return true;
}

static void open_map(const struct ibv_device *device, rb_pci_map *map)
{
    char sysfs[sizeof device->ibdev_path];
    const char *path = device->ibdev_path, *below = strstr(path, "/class/infiniband/");
    RB_SET(sysfs, "%.*s", below ? (int)(below - path) : -1, path);
    rb_pci_map_open(map, sysfs);
}

bool rb_ports_list(rb_found_port **ports, uint32_t *count, rb_pci_map *map, rb_error *error)
{
    *ports = NULL;
    *count = 0;
    struct ibv_device **devices = ibv_get_device_list(NULL);
    bool listed = true;
    for (struct ibv_device **device = devices; listed && device && *device; device++)
        listed = list_device(*device, ports, count, error);
    if (devices && *devices)
        open_map(*devices, map);
    if (devices)
        ibv_free_device_list(devices);
    if (listed && !*count)
        return rb_fail(
            error,
            "no RDMA device can be opened. Check ibv_devinfo: the driver must be "
            "loaded, an Ethernet adapter must have RoCE on, and a container needs /dev/infiniband");
    if (listed && *count > RB_MAX_PORTS)
        listed =
            rb_fail(error, "the host has %u ports, above the limit of %d", *count, RB_MAX_PORTS);
    if (listed)
        qsort(*ports, *count, sizeof **ports, rb_port_order);
    return listed;
}
