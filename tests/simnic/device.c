/* Listing, opening and querying devices. Each has one port that carries RDMA. */
#include "simnic.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#undef ibv_query_port

enum {
    MAX_DEVICES = 64
};

static struct device {
    struct ibv_device verbs;
    struct port *port;
} devices[MAX_DEVICES];

static struct ibv_device *present(struct port *port)
{
    struct ibv_device *verbs = &devices[port->unit].verbs;

    if (devices[port->unit].port)
        return verbs;
    devices[port->unit].port = port;
    verbs->node_type = port->layer == LAYER_EFA ? IBV_NODE_UNSPECIFIED : IBV_NODE_CA;
    verbs->transport_type = port->layer == LAYER_EFA ? IBV_TRANSPORT_UNSPECIFIED : IBV_TRANSPORT_IB;
    snprintf(verbs->name, sizeof(verbs->name), "sim%d", port->unit);
    snprintf(verbs->dev_name, sizeof(verbs->dev_name), "uverbs%d", port->unit);
    snprintf(verbs->ibdev_path, sizeof(verbs->ibdev_path), "%s/hosts.sys/%s/class/infiniband/sim%d",
             self.directory, port->host, port->unit);
    return verbs;
}

EXPORT struct ibv_device **ibv_get_device_list(int *num_devices)
{
    int count = 0;

    if (!attach())
        return fail_with(ENOSYS);
    struct ibv_device **list = calloc(MAX_DEVICES + 1, sizeof(struct ibv_device *));
    pthread_mutex_lock(&self.mutex);
    for (int i = 0; list && i < fabric->port_count; i++) {
        struct port *port = &fabric->ports[fabric->reversed ? fabric->port_count - 1 - i : i];

        if (!port->missing && strcmp(port->host, self.host) == 0)
            list[count++] = present(port);
    }
    pthread_mutex_unlock(&self.mutex);
    if (num_devices)
        *num_devices = count;
    return list;
}

EXPORT void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

EXPORT const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

EXPORT __be64 ibv_get_device_guid(struct ibv_device *device)
{
    return htobe64(((struct device *)device)->port->guid);
}

EXPORT int ibv_get_device_index(struct ibv_device *device)
{
    return ((struct device *)device)->port->unit;
}

EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
    CONTROL_CALL(context);
    const struct port *port = context_of(context)->port;

    if (port->broken == BROKEN_QUERY)
        return EIO;
    *attr = (struct ibv_device_attr){
        .node_guid = htobe64(port->guid),
        .sys_image_guid = htobe64(port->image_guid),
        .max_mr_size = UINT64_MAX,
        .page_size_cap = 4096,
        .vendor_id = (uint32_t)port->vendor,
        .vendor_part_id = (uint32_t)port->part,
        .max_qp = SLOTS,
        .max_qp_wr = port->max_wr,
        .max_sge = 1,
        .max_sge_rd = 1,
        .max_cq = SLOTS,
        .max_cqe = MAX_CQE,
        .max_mr = SLOTS,
        .max_pd = SLOTS,
        .max_ah = SLOTS,
        .max_qp_rd_atom = port->max_rd_atomic,
        .max_qp_init_rd_atom = port->max_rd_atomic,
        .max_res_rd_atom = SLOTS * port->max_rd_atomic,
        .atomic_cap = port->atomics ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
        .max_srq = SLOTS,
        .max_srq_wr = port->max_wr,
        .max_srq_sge = 1,
        .max_pkeys = (uint16_t)port->pkey_count,
        .phys_port_cnt = (uint8_t)(1 + port->representors),
    };
    memcpy(attr->fw_ver, port->firmware, sizeof(port->firmware));
    return 0;
}

static int query_port(struct ibv_context *context, uint8_t number, struct ibv_port_attr *attr,
                      size_t size)
{
    static const uint8_t width_codes[] = {[1] = 1, [2] = 16, [4] = 2, [8] = 4, [12] = 8};
    static const uint8_t layers[] = {IBV_LINK_LAYER_INFINIBAND, IBV_LINK_LAYER_ETHERNET,
                                     IBV_LINK_LAYER_UNSPECIFIED};
    CONTROL_CALL(context);
    const struct port *port = context_of(context)->port;
    bool down = port_is_down(port);
    struct ibv_port_attr answer = {
        .state = down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .phys_state = down ? 2 : 5,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = (enum ibv_mtu)port->mtu,
        .gid_tbl_len = number == 1 ? port->gid_table : 0,
        .pkey_tbl_len = (uint16_t)port->pkey_count,
        .max_msg_sz = (uint32_t)port->max_msg,
        .max_vl_num = 4,
        .lid = (uint16_t)(port->roce ? 0 : port->lid),
        .sm_lid = !port->roce && !down,
        .active_width = width_codes[port->width],
        .active_speed = (uint8_t)(port->speed < 128 ? port->speed : 128), /* XDR does not fit */
        .link_layer = layers[port->layer],
        .flags = port->roce || port->grh_required ? IBV_QPF_GRH_REQUIRED : 0,
    };

    if (number < 1 || number > 1 + port->representors)
        return errno = EINVAL;
    memset(attr, 0, size);
    memcpy(attr, &answer, size < sizeof(answer) ? size : sizeof(answer));
    return 0;
}

EXPORT int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                          struct _compat_ibv_port_attr *attr)
{
    return query_port(context, port_num, (struct ibv_port_attr *)attr,
                      offsetof(struct ibv_port_attr, port_cap_flags2));
}

bool gid_at(const struct port *port, uint32_t index, struct gid_slot *found)
{
    uint32_t shift = (uint32_t)gid_shift(port);

    *found = (struct gid_slot){0};
    for (int i = 0; i < port->gid_count; i++) {
        if ((port->gids[i].index + shift) % (uint32_t)port->gid_table == index) {
            *found = port->gids[i];
            return true;
        }
    }
    return false;
}

static int read_gid(const struct port *port, uint32_t number, uint32_t index,
                    struct ibv_gid_entry *entry)
{
    struct gid_slot slot;

    if (number != 1 || index >= (uint32_t)port->gid_table)
        return EINVAL;
    bool found = gid_at(port, index, &slot);
    *entry = (struct ibv_gid_entry){slot.gid, index, 1, slot.type, 0};
    return found ? 0 : ENODATA;
}

EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                             struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    CONTROL_CALL(context);

    if (flags || entry_size < sizeof(*entry))
        return EINVAL;
    return read_gid(context_of(context)->port, port_num, gid_index, entry);
}

EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                                    size_t max_entries, uint32_t flags, size_t entry_size)
{
    CONTROL_CALL(context);
    const struct port *port = context_of(context)->port;
    struct ibv_gid_entry entry;
    ssize_t count = 0;

    if (flags || entry_size != sizeof(entry) || max_entries < (size_t)port->gid_count ||
        max_entries * entry_size > UINT16_MAX)
        return -EINVAL;
    for (uint32_t index = 0; index < (uint32_t)port->gid_table; index++)
        if (read_gid(port, 1, index, &entry) == 0)
            entries[count++] = entry;
    return count;
}

EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index,
                         union ibv_gid *gid)
{
    struct ibv_gid_entry entry;

    if (_ibv_query_gid_ex(context, port_num, (uint32_t)index, &entry, 0, sizeof(entry)) == EINVAL) {
        errno = EINVAL;
        return -1;
    }
    *gid = entry.gid;
    return 0;
}

/* Private to rdma-core, and used by ibv_devinfo: the type is 1 for RoCE v2, else 0. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index, int *type);

EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index,
                              int *type)
{
    struct ibv_gid_entry entry;

    if (_ibv_query_gid_ex(context, port_num, index, &entry, 0, sizeof(entry)) == EINVAL)
        return -1;
    *type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return 0;
}

EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    CONTROL_CALL(context);
    const struct port *port = context_of(context)->port;

    if (port_num != 1 || index < 0 || index >= port->pkey_count) {
        errno = EINVAL;
        return -1;
    }
    *pkey = htobe16(port->pkeys[index]);
    return 0;
}

EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
    __be16 found;

    for (int index = 0; ibv_query_pkey(context, port_num, index, &found) == 0; index++)
        if (found == pkey)
            return index;
    return -1;
}

static void install(struct verbs_context *verbs, bool extended)
{
    verbs->sz = sizeof(*verbs);
    verbs->query_port = query_port;
    verbs->context.abi_compat = __VERBS_ABI_IS_EXTENDED; /* NOLINT(performance-no-int-to-ptr) */
    verbs->context.cmd_fd = -1;
    verbs->context.num_comp_vectors = 1;
    verbs->context.ops.post_send = post_send;
    cq_install(verbs, extended);
    rq_install(verbs);
    if (extended) {
        memory_install(verbs);
        qp_install(verbs);
    }
}

/* As a cgroup answers for the files of the devices that have been listed. */
EXPORT int access(const char *path, int mode)
{
    static const char prefix[] = "/dev/infiniband/uverbs";
    size_t unit = strncmp(path, prefix, strlen(prefix)) == 0
                      ? strtoul(path + strlen(prefix), NULL, 10)
                      : MAX_DEVICES;

    if (unit >= MAX_DEVICES || !devices[unit].port)
        return faccessat(AT_FDCWD, path, mode, 0);
    if (!mode || devices[unit].port->open_error != EPERM)
        return 0;
    errno = EPERM;
    return -1;
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct port *port = ((struct device *)device)->port;

    if (port->open_error == EPERM)
        sleep(5); /* libibverbs waits so long for udev */
    struct context *context =
        port->open_error ? fail_with(port->open_error) : calloc(1, sizeof(*context));

    if (!context)
        return NULL;
    struct ibv_context *verbs = &context->verbs.context;
    verbs->device = device;
    verbs->async_fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    if (verbs->async_fd < 0 || !engine_assign(context)) {
        if (verbs->async_fd >= 0)
            close(verbs->async_fd);
        free(context);
        return NULL;
    }
    context->port = port;
    context->index = (int)(context->port - fabric->ports);
    install(&context->verbs, context->port->extended);

    CONTROL_CALL(verbs);
    context->engine->context = context;
    account(LIVE_OTHERS, 1);
    fault_skip_history(context);
    if (context->port->faulty)
        engine_watch();
    return verbs;
}

EXPORT int ibv_close_device(struct ibv_context *verbs)
{
    CONTROL_CALL(verbs);
    struct context *context = context_of(verbs);

    /* Programs may leave the kernel to clean up. What they left counts as leaked. */
    close(verbs->async_fd);
    verbs->async_fd = -1;
    account(LIVE_OTHERS, -1);
    engine_release(context);
    if (context->objects == 0)
        free(context);
    return 0;
}
