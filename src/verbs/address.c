/* A port's LID and GIDs, and which of them two ports use to reach each other. */
#include "internal.h"

#include <netdb.h>

const char *const rb_gid_kind_names[] = {"RoCE v2 IPv4",       "RoCE v2 IPv6", "RoCE v2 IPv4 local",
                                         "RoCE v2 link-local", "RoCE v1",      "InfiniBand"};

static bool is_ipv4(const union ibv_gid *gid)
{
    return !memcmp(gid->raw, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
}

static bool is_link_local(const union ibv_gid *gid)
{
    return is_ipv4(gid) ? gid->raw[12] == 169 && gid->raw[13] == 254
                        : gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

static rb_gid_kind kind_of(const union ibv_gid *gid, bool ethernet, bool version_2)
{
    if (!ethernet)
        return RB_GID_INFINIBAND;
    if (!version_2)
        return RB_GID_V1;
    if (is_ipv4(gid))
        return is_link_local(gid) ? RB_GID_V2_IPV4_LOCAL : RB_GID_V2_IPV4;
    return is_link_local(gid) ? RB_GID_V2_LINK_LOCAL : RB_GID_V2_IPV6;
}

/* Keeps the best few, in the table's order within a kind. */
static void offer(rb_address *address, rb_gid gid, uint32_t only_index)
{
    if (!gid.value.global.interface_id)
        return;
    address->routable |= !is_link_local(&gid.value);
    if (only_index != RB_NONE && gid.index != only_index)
        return;
    uint32_t at = address->gid_count;
    while (at && address->gids[at - 1].kind > gid.kind)
        at--;
    if (at == RB_MAX_GIDS)
        return;
    address->gid_count = RB_MIN(address->gid_count + 1, RB_MAX_GIDS);
    memmove(&address->gids[at + 1], &address->gids[at], (address->gid_count - at - 1) * sizeof gid);
    address->gids[at] = gid;
}

/*
 * Verbs list the GIDs of every network namespace, such as the host's and other pods'. NVIDIA's
 * driver refuses to send from those, and shows them in sysfs as zeros.
 */
static bool is_foreign(const struct ibv_context *context, uint8_t number, uint32_t index)
{
    char line[64];
    return rb_sysfs_line(line, sizeof line, "%s/ports/%u/gids/%u", context->device->ibdev_path,
                         number, index) &&
           !line[strspn(line, "0:")];
}

/* Reads the whole table, which may have a thousand slots, in one call. False if it cannot. */
static bool read_table(struct ibv_context *context, uint8_t number, uint32_t slots,
                       uint32_t only_index, rb_address *address)
{
#if HAVE_DECL_IBV_QUERY_GID_EX
    /* The call gives its buffer's size in 16 bits. */
    size_t room =
        RB_MIN((size_t)slots * RB_MAX(number, 2U), UINT16_MAX / sizeof(struct ibv_gid_entry));
    struct ibv_gid_entry *entries = rb_alloc(room, sizeof *entries);
    ssize_t count = ibv_query_gid_table(context, entries, room, 0);
    for (const struct ibv_gid_entry *entry = entries; entry - entries < count; entry++) {
        rb_gid_kind kind = kind_of(&entry->gid, true, entry->gid_type == IBV_GID_TYPE_ROCE_V2);
        if (entry->port_num == number && !is_foreign(context, number, entry->gid_index))
            offer(address, (rb_gid){entry->gid, entry->gid_index, kind}, only_index);
    }
    free(entries);
    return count >= 0;
#else
    (void)context, (void)number, (void)slots, (void)only_index, (void)address;
    return false;
#endif
}

static void read_slot(struct ibv_context *context, uint8_t number, uint32_t index, bool ethernet,
                      uint32_t only_index, rb_address *address)
{
    rb_gid gid = {.index = index};
    char type[32] = "";
    if (ibv_query_gid(context, number, (int)index, &gid.value) || !gid.value.global.interface_id)
        return;
    if (ethernet && is_foreign(context, number, index))
        return;
    if (ethernet)
        rb_sysfs_line(type, sizeof type, "%s/ports/%u/gid_attrs/types/%u",
                      context->device->ibdev_path, number, index);
    gid.kind = kind_of(&gid.value, ethernet, strstr(type, "v2"));
    offer(address, gid, only_index);
}

void rb_address_read(struct ibv_context *context, uint8_t number, const struct ibv_port_attr *attr,
                     uint32_t gid_index, rb_address *address)
{
    memset(address, 0, sizeof *address);
    address->active = attr->state == IBV_PORT_ACTIVE;
    address->lid = attr->lid;
    address->mtu = attr->active_mtu ? 128U << attr->active_mtu : 0;
#if HAVE_DECL_IBV_QPF_GRH_REQUIRED
    address->needs_grh = attr->flags & IBV_QPF_GRH_REQUIRED;
#endif
    uint32_t slots = (uint32_t)attr->gid_tbl_len;
    if (context->device->transport_type == IBV_TRANSPORT_IWARP)
        return; /* addressed by IP alone */
    if (attr->link_layer != IBV_LINK_LAYER_ETHERNET) {
        read_slot(context, number, gid_index == RB_NONE ? 0 : gid_index, false, RB_NONE, address);
    } else if (!read_table(context, number, slots, gid_index, address)) {
        for (uint32_t index = 0; index < slots; index++)
            read_slot(context, number, index, true, gid_index, address);
    }
}

static int shared_bits(const union ibv_gid *a, const union ibv_gid *b)
{
    int bit = 0;
    while (bit < 128 && !((a->raw[bit / 8] ^ b->raw[bit / 8]) & 0x80 >> bit % 8))
        bit++;
    return bit;
}

/* Takes the best kind that both have, and in it the longest shared prefix: likely one subnet. */
bool rb_gids_match(const rb_address *a, const rb_address *b, const rb_gid **of_a,
                   const rb_gid **of_b)
{
    int best = -1;
    RB_EACH (const rb_gid, x, a->gids, a->gid_count) {
        RB_EACH (const rb_gid, y, b->gids, b->gid_count) {
            int score =
                (int)(RB_GID_INFINIBAND - x->kind) * 256 + shared_bits(&x->value, &y->value);
            if (x->kind == y->kind && score > best) {
                best = score;
                *of_a = x;
                *of_b = y;
            }
        }
    }
    return best >= 0;
}

/* The lead's table comes first at both ends, so that they break ties alike. */
static bool match_gids(const rb_connection *conn, const rb_gid **own, const rb_gid **peer)
{
    return conn->lead ? rb_gids_match(&conn->own.address, &conn->peer.address, own, peer)
                      : rb_gids_match(&conn->peer.address, &conn->own.address, peer, own);
}

static bool uses_gids(const rb_connection *conn)
{
    return conn->port->caps.fabric != RB_INFINIBAND || conn->settings.gid_chosen ||
           conn->own.address.needs_grh || conn->peer.address.needs_grh ||
           (conn->own.address.active && !conn->own.address.lid); /* EFA */
}

bool rb_conn_route(rb_connection *conn, uint32_t index, struct ibv_ah_attr *route)
{
    *route = (struct ibv_ah_attr){.dlid = conn->peer.address.lid,
                                  .sl = (uint8_t)conn->settings.service_level,
                                  .is_global = uses_gids(conn),
                                  .port_num = conn->port->number};
    conn->addressing = "LID";
    if (!route->is_global)
        return true;
    const rb_gid *own, *peer;
    if (!match_gids(conn, &own, &peer))
        return rb_conn_fail(
            conn, RB_CONNECT_FAILED,
            "the two ports have no kind of GID in common; check their IP addresses");
    /* Switches hash the flow label. It is fixed for a pair, so that a retest keeps its path. */
    uint64_t flow = conn->settings.flow + index;
    route->grh = (struct ibv_global_route){.dgid = peer->value,
                                           .flow_label = 1 + rb_random_below(&flow, 0xfffff),
                                           .sgid_index = (uint8_t)own->index,
                                           .hop_limit = 64,
                                           .traffic_class = (uint8_t)conn->settings.traffic_class};
    if (!index && own->kind < RB_GID_V1)
        conn->flow_label = route->grh.flow_label;
    conn->addressing =
        own->kind == RB_GID_INFINIBAND ? "LID and GRH" : rb_gid_kind_names[own->kind];
    return true;
}

static rb_label end_text(const rb_connection *conn, const rb_conn_info *info, const rb_gid *gid)
{
    char address[64] = "no address";
    if (info->ip.ss_family)
        getnameinfo((const struct sockaddr *)&info->ip, sizeof info->ip, address, sizeof address,
                    NULL, 0, NI_NUMERICHOST);
    else if (!uses_gids(conn))
        RB_SET(address, "LID %u", info->address.lid);
    else if (info->address.gid_count)
        inet_ntop(AF_INET6, gid->value.raw, address, sizeof address);
    return rb_label_of("%s (%s%s)", info->label.text,
                       !info->ip.ss_family && uses_gids(conn) ? "GID " : "", address);
}

rb_error rb_conn_path(const rb_connection *conn)
{
    const rb_gid *own = conn->own.address.gids, *peer = conn->peer.address.gids;
    match_gids(conn, &own, &peer);
    rb_error path;
    rb_fail(&path, "%s to %s, MTU %u", end_text(conn, &conn->own, own).text,
            end_text(conn, &conn->peer, peer).text, conn->mtu);
    if (conn->own.pkeys.count && conn->peer.pkeys.count && rb_shared_pkey(conn) == RB_NONE)
        rb_fail(&path,
                "%s, in different partitions or both limited members (0x%04x and 0x%04x): check "
                "the subnet manager's partitions, and any --pkey or --pkey_index",
                path.text, *conn->own.pkeys.keys, *conn->peer.pkeys.keys);
    return path;
}
