/*
 * Each host's /sys, as hosts.sys/HOST under the current directory. For tests, sys/HOST:simN leads
 * straight to a device's folder.
 */
#include "simfab.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char *const counters[] = {
    "counters/symbol_error",
    "counters/link_downed",
    "counters/link_error_recovery",
    "counters/port_rcv_errors",
    "counters/port_rcv_remote_physical_errors",
    "counters/port_xmit_discards",
    "counters/local_link_integrity_errors",
    "counters/excessive_buffer_overrun_errors",
    "counters/port_xmit_wait",
    "hw_counters/local_ack_timeout_err",
    "hw_counters/packet_seq_err",
    "hw_counters/out_of_sequence",
    "hw_counters/rnr_nak_retry_err",
};

static struct {
    const struct port *port;
    char name[NAME_SIZE], value[32];
} presets[MAX_PORTS];
static size_t preset_count;

void sysfs_preset(const struct port *port, struct setting setting)
{
    if (preset_count == COUNT(presets))
        refuse("more than %zu preset counters", COUNT(presets));
    if (strstr(setting.key, ".."))
        refuse("'%s' is not a counter", setting.key);
    presets[preset_count].port = port;
    copy_text(presets[preset_count].name, sizeof(presets[0].name), setting.key);
    copy_text(presets[preset_count++].value, sizeof(presets[0].value), setting.value);
}

static struct folder in_host(const struct port *port, const char *path)
{
    return folder_at("hosts.sys/%s/%s", port->host, path);
}

/* A name, then read-only keywords, each with its length, then the end tag. */
static void write_vpd(const struct folder *function, const struct port *port)
{
    const char *text =
        port->management ? "MLX:MN=MLNX:MODL=SIM:SMDL=SW_MNG" : "MLX:MN=MLNX:MODL=SIM";
    int length = (int)strlen(text), padded = 32;
    char data[128];
    int size = snprintf(data, sizeof(data), "\x82\x03%cSIM\x90%c%cVA%c%sSN%c%-*s\x78", 0,
                        length + padded + 6, 0, length, text, padded, padded, port->serial);

    put_bytes(function, "vpd", data, (size_t)size);
}

static struct folder write_function(const struct port *port)
{
    const struct port *physical = port->virtual_function ? &fabric->ports[port->owner] : port;
    struct folder above = pci_write_path(&(struct pci_place){
                      port->host, physical->pci, physical->bridges, physical->pcie_switch, false,
                      physical->own_link, physical->upstream}),
                  function = folder_at("%s/%s", above.path, port->pci);
    struct folder driver = folder_at("%s/%s", in_host(port, "bus/pci/drivers").path, port->driver);
    struct pcie_link link = port->own_link;

    if (port->virtual_function) {
        struct folder parent = folder_at("%s/%s", above.path, physical->pci);

        put_link(&function, "physfn", &parent);
        link.gen = link.width = 0;
    } else {
        write_vpd(&function, port);
        pci_write_errors(&function);
    }
    pci_write_link(&function, link);
    /* Mellanox has one number with the IEEE, which verbs give, and another for PCI. */
    put(&function, "vendor", "0x%04x", port->vendor == 0x02c9 ? 0x15b3 : port->vendor);
    put(&function, "device", "0x%04x", port->part);
    put(&function, "numa_node", "%d", port->numa);
    put_link(&function, "driver", &driver);
    pci_list(port->host, port->pci, &function);
    if (port->iommu) {
        struct folder group =
            folder_at("%s/%d", in_host(port, "kernel/iommu_groups").path, port->unit);

        put(&group, "type", port->iommu == IOMMU_PASSES ? "identity" : "DMA-FQ");
        put_link(&function, "iommu_group", &group);
    }
    return function;
}

/* As sysfs gives it, which for the oldest speeds is before their line coding. */
static double signal_gbit(const struct port *port)
{
    static const double gbit_per_lane[] = {2.5, 5, 10, 10, 14, 25, 50, 100, 200};

    return gbit_per_lane[ffs(port->speed) - 1] * port->width;
}

static struct folder write_netdev(const struct port *port, const struct folder *function,
                                  int member, bool down)
{
    struct folder netdev = folder_at("%s/net/" NETDEV_NAME, function->path, port->unit, member);
    double mbit = port->netdev_mbit ? port->netdev_mbit : signal_gbit(port) * 1000;

    put(&netdev, "dev_port", "0");
    put(&netdev, "speed", "%.0f", down ? -1 : mbit);
    if (port->counters)
        put(&netdev, "statistics/rx_crc_errors", "0");
    if (!port->virtual_function)
        put(&netdev, "phys_port_name", "p%c", function->path[strlen(function->path) - 1]);
    put_link(&netdev, "device", function);
    return netdev;
}

/*
 * Further members are further functions, with no RDMA device. The first members are the ones down.
 */
static void write_bond(const struct port *port, const struct folder *first)
{
    struct folder bond =
        folder_at("%s/bond%d", in_host(port, "devices/virtual/net").path, port->unit);
    struct folder function = *first, names = {""};

    for (int i = 0; i < port->bond; i++, function.path[strlen(function.path) - 1]++) {
        bool down = i < port->bond_down, carries = !down && i < port->bond_down + port->carrying;
        struct folder netdev = write_netdev(port, &function, i, down);
        const char *name = strrchr(netdev.path, '/') + 1;

        put(&netdev, "bonding_slave/mii_status", down ? "down" : "up");
        put(&netdev, "bonding_slave/state", carries ? "active" : "backup");
        put_link(&netdev, "master", &bond);
        put_link(&bond, folder_at("lower_%s", name).path, &netdev);
        names = folder_at("%s%s%s", names.path, i ? " " : "", name);
    }
    put(&bond, "bonding/slaves", "%s", names.path);
    put(&bond, "bonding/mode", port->active_backup ? "active-backup 1" : "802.3ad 4");
    put(&bond, "bonding/xmit_hash_policy", port->hashes_macs ? "layer2 0" : "layer3+4 1");
}

static void write_netdevs(const struct port *port, const struct folder *function)
{
    if (port->bond)
        write_bond(port, function);
    else
        write_netdev(port, function, 0, port->down);
    for (int i = 0; i < port->representors; i++) {
        struct folder netdev = folder_at("%s/net/rep%dvf%d", function->path, port->unit, i);

        put(&netdev, "dev_port", "0");
        put(&netdev, "speed", "1000");
        put(&netdev, "phys_port_name", "pf0vf%d", i);
    }
}

static struct folder in_groups(uint64_t value)
{
    return folder_at("%04x:%04x:%04x:%04x", (uint16_t)(value >> 48), (uint16_t)(value >> 32),
                     (uint16_t)(value >> 16), (uint16_t)value);
}

static void write_device(const struct port *port, const struct folder *device)
{
    static const char *const layers[] = {"InfiniBand", "Ethernet", "Unknown"};
    static const char *const speeds[] = {"SDR", "DDR", "QDR", "FDR10", "FDR",
                                         "EDR", "HDR", "NDR", "XDR"};
    struct folder first = folder_at("%s/ports/1", device->path);
    const union ibv_gid *gid = &port->gids[0].gid;

    put(device, "board_id", "%s", port->board);
    put(device, "fw_ver", "%s", port->firmware);
    put(device, "sys_image_guid", "%s", in_groups(port->image_guid).path);
    put(&first, "link_layer", "%s", layers[port->layer]);
    put(&first, "rate", "%g Gb/sec (%dX %s)", signal_gbit(port), port->width,
        speeds[ffs(port->speed) - 1]);
    if (port->gid_count && port->gids[0].index == 0)
        put(&first, "gids/0", "%s:%s", in_groups(be64toh(gid->global.subnet_prefix)).path,
            in_groups(be64toh(gid->global.interface_id)).path);
    for (int i = 0; i < port->gid_count; i++)
        if (port->gids[i].foreign)
            put(&first, folder_at("gids/%u", port->gids[i].index).path, "%s:%s", in_groups(0).path,
                in_groups(0).path);
    for (size_t c = 0; port->counters && c < COUNT(counters); c++)
        put(&first, counters[c], "0");
    if (port->tclass >= 0)
        put(device, "tc/1/traffic_class", "Global tclass=%d", port->tclass);
}

/* The kernel has none of these. They let a description name any counter from the port's folder. */
static void link_counters(const struct port *port, const struct folder *device,
                          const struct folder *function)
{
    struct folder first = folder_at("%s/ports/1", device->path), bridge = *function;
    struct folder netdev =
        folder_at("%s/net/" NETDEV_NAME "/statistics", function->path, port->unit, 0);

    *strrchr(bridge.path, '/') = '\0';
    put_link(&first, "pcie", function);
    put_link(&first, "bridge", &bridge);
    if (port->roce && port->counters)
        put_link(&first, "netdev", &netdev);
}

static void write_data_direct(const struct port *port)
{
    struct folder name = folder_at(DATA_DIRECT_NAME, port->unit);
    struct folder function = pci_write_function(&(struct pci_place){
        port->host, name.path, BRIDGES_REAL, port->data_direct, false, {5, 16, 5, 16}});

    pci_write_link(&function, (struct pcie_link){5, 16, 5, 16});
    put(&(struct folder){"."}, "data-direct", "yes");
}

static void write_port(const struct port *port)
{
    const char *name = strchr(port->name, ':') + 1;
    struct folder parent = port->pcie ? write_function(port) : in_host(port, "devices/virtual");
    struct folder device = folder_at("%s/infiniband/%s", parent.path, name);
    struct folder class = in_host(port, "class/infiniband"), shortcuts = {"sys"};
    struct folder cm = folder_at("%s/%s", in_host(port, "kernel/config/rdma_cm").path, name);

    write_device(port, &device);
    put_link(&class, name, &device);
    put_link(&shortcuts, port->name, &device);
    if (port->pcie)
        put_link(&device, "device", &parent);
    if (port->pcie && port->roce)
        write_netdevs(port, &parent);
    if (port->pcie)
        link_counters(port, &device, &parent);
    if (port->data_direct)
        write_data_direct(port);
    if (port->cm_tos >= 0)
        put(&cm, "ports/1/default_roce_tos", "%d", port->cm_tos);
}

void sysfs_write(void)
{
    for (int i = 0; i < fabric->port_count; i++)
        write_port(&fabric->ports[i]);
    for (size_t i = 0; i < preset_count; i++) {
        struct folder first = folder_at("sys/%s/ports/1", presets[i].port->name);

        put(&first, presets[i].name, "%s", presets[i].value);
        if (strcmp(presets[i].value, "absent") == 0)
            unlink(folder_at("%s/%s", first.path, presets[i].name).path);
    }
}
