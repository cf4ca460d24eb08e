/* What a port presents and costs: its defaults, and the settings that change them. */
#include "simfab.h"

#include <arpa/inet.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct field fields[] = {
    FIELD(port, "layer", layer, CHOICE, "ib=0 roce=1 efa=2"),
    FIELD(port, "state", down, BOOL, "active=0 down=1"),
    FIELD(port, "missing", missing, BOOL, NULL),
    FIELD(port, "open", open_error, CHOICE, "yes=0 fail=5 withheld=1"), /* EIO, EPERM */
    FIELD(port, "broken", broken, CHOICE, "no=0 query=1 pd=2 qp=3"),
    FIELD(port, "guid", guid, COUNT, NULL),
    FIELD(port, "lid", lid, INT, NULL),
    FIELD(port, "subnet", subnet, INT, NULL),
    FIELD(port, "mtu", mtu, CHOICE, "256=1 512=2 1024=3 2048=4 4096=5"),
    FIELD(port, "speed", speed, CHOICE,
          "SDR=1 DDR=2 QDR=4 FDR10=8 FDR=16 EDR=32 HDR=64 NDR=128 XDR=256"),
    FIELD(port, "width", width, CHOICE, "1=1 2=2 4=4 8=8 12=12"),
    FIELD(port, "firmware", firmware, TEXT, NULL),
    FIELD(port, "board", board, TEXT, NULL),
    FIELD(port, "serial", serial, TEXT, NULL),
    FIELD(port, "pci", pci, TEXT, NULL),
    FIELD(port, "numa", numa, INT, NULL),
    FIELD(port, "pcie", pcie, BOOL, NULL),
    FIELD(port, "pcie_gen", own_link.gen, CHOICE, GENERATIONS),
    FIELD(port, "pcie_max_gen", own_link.max_gen, CHOICE, GENERATIONS),
    FIELD(port, "pcie_width", own_link.width, INT, NULL),
    FIELD(port, "pcie_max_width", own_link.max_width, INT, NULL),
    FIELD(port, "upstream_gen", upstream.gen, CHOICE, GENERATIONS),
    FIELD(port, "upstream_max_gen", upstream.max_gen, CHOICE, GENERATIONS),
    FIELD(port, "upstream_width", upstream.width, INT, NULL),
    FIELD(port, "upstream_max_width", upstream.max_width, INT, NULL),
    FIELD(port, "bridges", bridges, CHOICE, BRIDGE_KINDS),
    FIELD(port, "pcie_switch", pcie_switch, INT, NULL),
    FIELD(port, "data_direct", data_direct, INT, NULL),
    FIELD(port, "iommu", iommu, CHOICE, "off=0 pt=1 on=2"),
    FIELD(port, "dmabuf", dmabuf, BOOL, NULL),
    FIELD(port, "vendor", vendor, INT, NULL),
    FIELD(port, "part", part, INT, NULL),
    FIELD(port, "driver", driver, TEXT, NULL),
    FIELD(port, "management", management, BOOL, NULL),
    FIELD(port, "representors", representors, INT, NULL),
    FIELD(port, "netdev_mbit", netdev_mbit, INT, NULL),
    FIELD(port, "bond", bond, CHOICE, "no=0 2=2 3=3 4=4"),
    FIELD(port, "bond_down", bond_down, CHOICE, "0=0 1=1 2=2 3=3"),
    FIELD(port, "bond_mode", active_backup, BOOL, "802.3ad=0 active-backup=1"),
    FIELD(port, "bond_hash", hashes_macs, BOOL, "layer3+4=0 layer2=1"),
    FIELD(port, "tclass", tclass, INT, NULL),
    FIELD(port, "cm_tos", cm_tos, INT, NULL),
    FIELD(port, "pfc", pfc, INT, NULL),
    FIELD(port, "counters", counters, BOOL, NULL),
    FIELD(port, "gid_table", gid_table, INT, NULL),
    FIELD(port, "grh_required", grh_required, BOOL, NULL),
    FIELD(port, "max_msg", max_msg, COUNT, NULL),
    FIELD(port, "max_inline", max_inline, INT, NULL),
    FIELD(port, "max_wr", max_wr, INT, NULL),
    FIELD(port, "max_rd_atomic", max_rd_atomic, INT, NULL),
    FIELD(port, "memlock", memlock, COUNT, NULL),
    FIELD(port, "create_time", create_time, TIME, NULL),
    FIELD(port, "modify_time", modify_time, TIME, NULL),
    FIELD(port, "rc", rc, BOOL, NULL),
    FIELD(port, "atomics", atomics, BOOL, NULL),
    FIELD(port, "extended", extended, BOOL, NULL),
    FIELD(port, "in_order", in_order, BOOL, NULL),
    FIELD(port, "rnr", rnr_wait, BOOL, "fail=0 wait=1"),
};

/* Until port_finish() knows the GUID, the first byte of a generated GID holds its form. */
enum gid_form {
    FORM_LINK = 0xf1,
    FORM_IPV4,
    FORM_IPV6
};

void port_init(struct port *port, const char *host, int unit)
{
    int index = (int)(port - fabric->ports);
    char name[2 * NAME_SIZE];

    *port = (struct port){
        .firmware = "1.0.0-simulated",
        .board = "SIMULATED",
        .driver = "simnic",
        .guid = 0x0200000000000001 + ((uint64_t)index << 8),
        .memlock = UINT64_MAX,
        .max_msg = 1 << 30,
        .unit = unit,
        .lid = index + 2,
        .in = fabric->lane_count,
        .out = fabric->lane_count + 1,
        .mtu = IBV_MTU_4096,
        .speed = 4,
        .width = 4,
        .vendor = 0x53494d, /* "SIM" */
        .own_link = {5, 16, 5, 16},
        .owner = index,
        .tclass = -1,
        .cm_tos = -1,
        .pfc = -1,
        .max_inline = 256,
        .max_wr = 16384,
        .max_rd_atomic = 16,
        .gid_table = 32,
        .rc = true,
        .atomics = true,
        .extended = true,
        .in_order = true,
        .pcie = true,
        .dmabuf = true,
        .counters = true,
        .pkey_count = 1,
        .pkeys = {0xffff},
    };
    fabric->lane_count += 2;
    memset(port->priorities, -1, sizeof(port->priorities));
    copy_text(port->host, sizeof(port->host), host);
    snprintf(name, sizeof(name), "%s:sim%d", port->host, unit);
    copy_text(port->name, sizeof(port->name), name);
    snprintf(port->pci, sizeof(port->pci), "0000:%02x:00.0", (0x10 + unit) & 0xff);
}

static void map_ipv4(union ibv_gid *gid, uint32_t address)
{
    gid->global.subnet_prefix = 0;
    gid->global.interface_id = htobe64(0xffff00000000 | address);
}

/* SLOT/VERSION/ADDRESS, and perhaps /foreign */
static void add_gid(struct port *port, char *text)
{
    const char *slot = strsep(&text, "/"), *version = strsep(&text, "/");
    struct in_addr ipv4;

    if (!text || port->gid_count == MAX_GIDS)
        refuse("gids takes up to %d entries such as 3/v2/ipv4", MAX_GIDS);
    struct gid_slot *entry = &port->gids[port->gid_count++];
    *entry = (struct gid_slot){.index = (uint32_t)parse_count(slot),
                               .type = (uint32_t)parse_choice(version, "v1=1 v2=2")};
    char *mark = text;
    strsep(&mark, "/");
    entry->foreign = mark && parse_choice(mark, "foreign=1");
    if (inet_pton(AF_INET, text, &ipv4) == 1)
        map_ipv4(&entry->gid, ntohl(ipv4.s_addr));
    else if (inet_pton(AF_INET6, text, entry->gid.raw) != 1)
        entry->gid.raw[0] = (uint8_t)(FORM_LINK + parse_choice(text, "link=0 ipv4=1 ipv6=2"));
}

static void add_pkey(struct port *port, char *text)
{
    if (port->pkey_count == MAX_PKEYS)
        refuse("pkeys takes up to %d keys", MAX_PKEYS);
    port->pkeys[port->pkey_count++] = (uint16_t)parse_count(text);
}

static void set_list(struct port *port, const char *list, int *count,
                     void (*add)(struct port *, char *))
{
    char copy[1024], *rest = copy;

    copy_text(copy, sizeof(copy), list);
    *count = 0;
    while (rest)
        add(port, strsep(&rest, ","));
}

static bool set_cost(struct port *port, struct setting setting)
{
    if (strncasecmp(setting.key, "in_", 3) == 0)
        return set_lane(port->in, (struct setting){setting.key + 3, setting.value});
    if (strncasecmp(setting.key, "out_", 4) == 0)
        return set_lane(port->out, (struct setting){setting.key + 4, setting.value});
    if (strcasecmp(setting.key, "rate") == 0) {
        port->link_rate = strcasecmp(setting.value, "link") == 0;
        if (port->link_rate)
            setting.value = "0";
    }
    return set_lane(port->in, setting) && set_lane(port->out, setting);
}

/* DSCP/PRIORITY,... or "all", which is mlx5's map of eight values to a priority. */
static void set_priorities(struct port *port, const char *list)
{
    char copy[1024], *rest = copy;
    bool all = strcasecmp(list, "all") == 0;

    for (int dscp = 0; dscp < DSCPS; dscp++)
        port->priorities[dscp] = (int8_t)(all ? dscp / 8 : -1);
    copy_text(copy, sizeof(copy), list);
    while (rest && !all) {
        char *priority = strsep(&rest, ",");
        uint64_t dscp = parse_count(strsep(&priority, "/"));

        if (!priority || dscp >= DSCPS || parse_count(priority) > 7)
            refuse("dscp takes 'all', or entries such as 26/3");
        port->priorities[dscp] = (int8_t)parse_count(priority);
    }
}

void port_set(struct port *port, struct setting setting)
{
    if (strcasecmp(setting.key, "gids") == 0)
        set_list(port, setting.value, &port->gid_count, add_gid);
    else if (strcasecmp(setting.key, "pkeys") == 0)
        set_list(port, setting.value, &port->pkey_count, add_pkey);
    else if (strcasecmp(setting.key, "switch") == 0)
        port->leaf = find_switch(setting.value);
    else if (strcasecmp(setting.key, "dscp") == 0)
        set_priorities(port, setting.value);
    else if (strchr(setting.key, '/'))
        sysfs_preset(port, setting);
    else if (!set_field(port, fields, COUNT(fields), setting) && !adapter_set(port, setting) &&
             !set_cost(port, setting))
        refuse("a port has no setting '%s'", setting.key);
}

static void generate_gid(const struct port *port, union ibv_gid *gid)
{
    int form = gid->raw[0];

    if (form == FORM_IPV4) {
        /* 198.18.0.0/15 is set aside for benchmarks. */
        map_ipv4(gid, 0xc6120001 + (uint32_t)(port - fabric->ports));
    } else if (form == FORM_LINK || form == FORM_IPV6) {
        gid->global.subnet_prefix =
            htobe64(form == FORM_LINK ? 0xfe80ULL << 48 : 0x20010db8ULL << 32);
        gid->global.interface_id = htobe64(port->guid);
    }
}

static void follow_link_rate(const struct port *port, int lane)
{
    static const double gbit_per_lane[] = {2, 4, 8, 10, 13.636, 25, 50, 100, 200};
    double gbit = port->netdev_mbit ? port->netdev_mbit / 1e3
                                    : gbit_per_lane[ffs(port->speed) - 1] * port->width;

    if (port->link_rate && fabric->lanes[lane].rate == 0)
        fabric->lanes[lane].rate = gbit / 8;
}

void port_finish(struct port *port)
{
    port->roce = port->layer == LAYER_ROCE;
    if (port->layer == LAYER_EFA) {
        port->lid = 0;
        port->rc = port->atomics = false;
        port->vendor = 0x1d0f;
        copy_text(port->driver, sizeof(port->driver), "efa");
    }
    if (port->gid_table == 0) {
        port->gid_count = 0;
    } else if (!port->roce) {
        port->gid_count = 1;
        port->gids[0] = (struct gid_slot){.type = IBV_GID_TYPE_IB, .gid.raw = {FORM_LINK}};
    } else if (port->gid_count == 0) {
        set_list(port, "0/v1/link,1/v2/link,2/v1/ipv4,3/v2/ipv4", &port->gid_count, add_gid);
    }
    for (int i = 0; i < port->gid_count; i++) {
        if (port->gids[i].index >= (uint32_t)port->gid_table)
            refuse("%s: GID slot %u is beyond gid_table", port->name, port->gids[i].index);
        generate_gid(port, &port->gids[i].gid);
    }
    follow_link_rate(port, port->in);
    follow_link_rate(port, port->out);
    adapter_finish(port);
}
