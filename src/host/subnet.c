/*
 * Asks InfiniBand subnets for their cables, forwarding tables and error counters. It sets nothing.
 */
#include "rdmabench/host.h"

#define INSTEAD                                                                                  \
    "As root on a host of the fabric, run 'ibnetdiscover >cables' and 'dump_fts >routes'; then " \
    "give '--topology cables --routes routes'"

#ifdef HAVE_IBNETDISC
#include <ctype.h>
#include <infiniband/ibnetdisc.h>
#include <infiniband/umad.h>

enum {
    ACTIVE = 4,
    LIDS_A_BLOCK = 64,
    FIRST_MULTICAST_LID = 0xc000,
    /* Of PortInfo's two capability masks. Older headers have no names for XDR's parts. */
    HAS_EXTENDED_SPEEDS = 1 << 14,
    HAS_SECOND_MASK = 1 << 15,
    HAS_XDR = 1 << 11,
    XDR_BYTE = 56,
    XDR_ACTIVE = 0x60
};

static const char *speed_of(ibnd_port_t *port)
{
    static const char *const plain[] = {[1] = "SDR", [2] = "DDR", [4] = "QDR"};
    static const char *const extended[] = {[1] = "FDR", [2] = "EDR", [4] = "HDR", [8] = "NDR"};
    /* A switch has its abilities on its management port. */
    ibnd_port_t *able = port->node->type == IB_NODE_SWITCH ? port->node->ports[0] : port;
    uint32_t mask = able ? mad_get_field(able->info, 0, IB_PORT_CAPMASK_F) : 0;
    uint32_t speed = mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_ACTIVE_F);
    uint32_t faster = mask & HAS_EXTENDED_SPEEDS
                          ? mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F)
                          : 0;
    if (mask & HAS_SECOND_MASK && mad_get_field(able->info, 0, IB_PORT_CAPMASK2_F) & HAS_XDR &&
        port->info[XDR_BYTE] & XDR_ACTIVE)
        return "XDR";
    if (faster)
        return faster < RB_COUNT(extended) ? extended[faster] : NULL;
    if (mad_get_field(port->ext_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1)
        return "FDR10";
    return speed < RB_COUNT(plain) ? plain[speed] : NULL;
}

static void add_end(rb_text *text, const ibnd_port_t *port)
{
    int type = port->node->type;
    rb_text_add(text, "%s %u %d 0x%016" PRIx64,
                type == IB_NODE_SWITCH   ? "SW"
                : type == IB_NODE_ROUTER ? "RT"
                                         : "CA",
                type == IB_NODE_SWITCH ? port->node->smalid : port->base_lid, port->portnum,
                port->guid);
}

/* Any host may call itself anything. */
static rb_label description_of(const ibnd_node_t *node)
{
    rb_label words = rb_label_of("%.*s", IB_SMP_DATA_SIZE, node->nodedesc);
    for (char *at = words.text; *at; at++)
        if (iscntrl((unsigned char)*at) || *at == '\'')
            *at = ' ';
    return words;
}

/* As `ibnetdiscover -p` prints it. */
static void add_cable(rb_text *text, ibnd_port_t *port)
{
    static const uint8_t lanes[] = {[1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2};
    uint32_t width = mad_get_field(port->info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F);
    const char *speed = speed_of(port);
    add_end(text, port);
    rb_text_add(text, " %ux %s - ", width < RB_COUNT(lanes) ? lanes[width] : 0U,
                speed ? speed : "???");
    add_end(text, port->remoteport);
    rb_text_add(text, " ( '%s' - '%s' )\n", description_of(port->node).text,
                description_of(port->remoteport->node).text);
}

/* In the short form. A switch that stops answering leaves its table short, which a remark tells. */
static void add_table(rb_text *text, ibnd_node_t *node, const struct ibmad_port *via)
{
    uint32_t top = RB_MIN(mad_get_field(node->switchinfo, 0, IB_SW_LINEAR_FDB_TOP_F),
                          FIRST_MULTICAST_LID - 1U);
    uint8_t block[IB_SMP_DATA_SIZE] = {0};
    rb_text_add(text, "LFT 0x%016" PRIx64 " ", node->guid);
    for (uint32_t lid = 0; lid <= top; lid++) {
        if (lid % LIDS_A_BLOCK == 0 &&
            !smp_query_via(block, &node->path_portid, IB_ATTR_LINEARFORWTBL, lid / LIDS_A_BLOCK, 0,
                           via))
            break;
        rb_text_add(text, "%02x", block[lid % LIDS_A_BLOCK]);
    }
    rb_text_add(text, "\n");
}

static void add_node(rb_subnets *subnets, ibnd_node_t *node, const struct ibmad_port *via)
{
    for (int i = 0; i <= node->numports; i++) {
        ibnd_port_t *port = node->ports[i];
        if (port)
            *rb_lookup_slot(&subnets->entry_of, "%" PRIx64, port->guid) = subnets->entry_count - 1;
        if (port && port->remoteport)
            add_cable(&subnets->cables, port);
    }
    if (node->type == IB_NODE_SWITCH)
        add_table(&subnets->routes, node, via);
}

static bool scan_from(rb_subnets *subnets, rb_subnet_entry entry, void (*heartbeat)(void *),
                      void *self, rb_error *error)
{
    int classes[] = {IB_SMI_CLASS, IB_SMI_DIRECT_CLASS};
    int fd =
        umad_open_port(entry.device, entry.port); /* which, unlike the others, prints nothing */
    if (fd < 0)
        return rb_fail(
            error,
            "cannot open the management device of %s port %d (/dev/infiniband/umad*), which "
            "needs root or a udev rule",
            entry.device, entry.port);
    umad_close_port(fd);
    ibnd_fabric_t *fabric = ibnd_discover_fabric(entry.device, entry.port, NULL,
                                                 &(ibnd_config_t){.flags = IBND_CONFIG_MLX_EPI});
    struct ibmad_port *via =
        fabric && fabric->switches
            ? mad_rpc_open_port(entry.device, entry.port, classes, RB_COUNT(classes))
            : NULL;
    if (via) {
        *RB_APPEND(subnets->entries, subnets->entry_count) = entry;
        for (ibnd_node_t *node = fabric->nodes; node; node = node->next) {
            add_node(subnets, node, via);
            if (heartbeat)
                heartbeat(self);
        }
        mad_rpc_close_port(via);
    }
    if (fabric)
        ibnd_destroy_fabric(fabric);
    return via || rb_fail(error,
                          "no switch answers %s port %d; a virtual function may not ask, and a "
                          "subnet may have "
                          "a management key",
                          entry.device, entry.port);
}

bool rb_scan_subnets(rb_subnets *subnets, void (*heartbeat)(void *), void *self, rb_error *error)
{
    char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];
    int count = umad_get_cas_names(names, UMAD_MAX_DEVICES);
    (void)rb_fail(error, "this host has no active InfiniBand port");
    for (int i = 0; i < count; i++) {
        umad_ca_t adapter;
        if (umad_get_ca(names[i], &adapter) < 0)
            continue;
        for (int number = 1; number < UMAD_CA_MAX_PORTS; number++) {
            const umad_port_t *port = adapter.ports[number];
            rb_subnet_entry entry = {.port = number};
            RB_SET(entry.device, "%s", names[i]);
            if (port && port->state == ACTIVE && strcmp(port->link_layer, "Ethernet") != 0 &&
                rb_lookup_get(&subnets->entry_of, "%" PRIx64, be64toh(port->port_guid)) == RB_NONE)
                scan_from(subnets, entry, heartbeat, self, error);
        }
        umad_release_ca(&adapter);
    }
    return subnets->entry_count || rb_fail(error, "%s. " INSTEAD, error->text);
}

char *rb_switch_port_errors(const rb_subnets *subnets, uint64_t guid, uint32_t lid, uint32_t port)
{
    static const enum MAD_FIELDS counters[] = {
        IB_PC_ERR_SYM_F,     IB_PC_LINK_RECOVERS_F, IB_PC_LINK_DOWNED_F,    IB_PC_ERR_RCV_F,
        IB_PC_ERR_PHYSRCV_F, IB_PC_XMT_DISCARDS_F,  IB_PC_ERR_LOCALINTEG_F, IB_PC_ERR_EXCESS_OVR_F};
    uint32_t index = rb_lookup_get(&subnets->entry_of, "%" PRIx64, guid);
    if (index == RB_NONE || !lid)
        return NULL;
    rb_subnet_entry entry = subnets->entries[index];
    struct ibmad_port *via =
        mad_rpc_open_port(entry.device, entry.port, &(int){IB_PERFORMANCE_CLASS}, 1);
    if (!via)
        return NULL;
    uint8_t answer[IB_MAD_SIZE] = {0};
    bool answered = pma_query_via(answer, &(ib_portid_t){.lid = (int)lid}, (int)port, 0,
                                  IB_GSI_PORT_COUNTERS, via);
    mad_rpc_close_port(via);
    rb_text text = {0};
    RB_EACH (const enum MAD_FIELDS, counter, counters, answered ? RB_COUNT(counters) : 0) {
        uint32_t value = mad_get_field(answer, 0, *counter);
        if (value)
            rb_text_add(&text, "%s%s %u", text.length ? ", " : "", mad_field_name(*counter), value);
    }
    return answered ? rb_text_take(&text) : NULL;
}

#else

bool rb_scan_subnets(rb_subnets *subnets RB_UNUSED, void (*heartbeat)(void *) RB_UNUSED,
                     void *self RB_UNUSED, rb_error *error)
{
    return rb_fail(error, "this rdmabench was built without libibnetdisc. " INSTEAD);
}

char *rb_switch_port_errors(const rb_subnets *subnets RB_UNUSED, uint64_t guid RB_UNUSED,
                            uint32_t lid RB_UNUSED, uint32_t port RB_UNUSED)
{
    return NULL;
}

#endif
