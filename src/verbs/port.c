/* Opening a port, and finding what it can do. */
#include "internal.h"

#include <fcntl.h>
#include <sys/resource.h>

static struct ibv_context *open_by_name(const char *name)
{
    struct ibv_context *context = NULL;
    struct ibv_device **devices = ibv_get_device_list(NULL);
    if (!devices)
        return NULL;
    errno = ENODEV;
    for (struct ibv_device **device = devices; !context && *device; device++)
        if (!strcmp(ibv_get_device_name(*device), name))
            context = ibv_open_device(*device);
    int cause = errno;
    ibv_free_device_list(devices);
    errno = cause;
    return context;
}

/* Fails by errno. */
static bool device_fails(rb_port_info *info, const char *missing, const char *doing,
                         rb_error *error)
{
    int cause = errno;
    if (rb_is_device_fault(cause))
        rb_port_mark_broken(info, missing, cause);
    return rb_fail(error, "cannot %s: %s", doing, strerror(cause));
}

/* Tells the provider that one thread uses the queues, so that it takes no locks. */
static void open_thread_domain(rb_open_port *port)
{
    port->qp_pd = port->pd;
#if HAVE_DECL_IBV_ALLOC_TD
    port->td = ibv_alloc_td(port->context, &(struct ibv_td_init_attr){0});
    struct ibv_parent_domain_init_attr attr = {.pd = port->pd, .td = port->td};
    struct ibv_pd *parent = port->td ? ibv_alloc_parent_domain(port->context, &attr) : NULL;
    if (parent)
        port->qp_pd = parent;
#endif
}

static bool open_context(rb_open_port *port, rb_found_port *found, const rb_port_choice *choice,
                         rb_error *error)
{
    rb_port_info *info = &found->port;
    int32_t node = info->numa_node;
    bool management = info->management;
    uint32_t host_gpus = info->host_gpus;
    rb_label serial = rb_label_of("%s", found->adapter.serial);
    port->context = open_by_name(info->device);
    if (!port->context ||
        !rb_port_describe(port->context, port->number, port->gid_index, found, &port->address))
        return device_fails(info, "", "open it", error);
    info->numa_node = node;
    info->management = management;
    info->host_gpus = host_gpus;
    RB_SET(found->adapter.serial, "%s", serial.text);
    if (info->active && choice->gid_index != RB_NONE && !port->address.gid_count)
        return rb_fail(error, "slot %u of its GID table is empty; leave out -x to let it choose",
                       choice->gid_index);
    if (choice->use_cm || info->fabric == RB_IWARP)
        port->caps.has_ip = rb_cm_find_address(port, info->device);
    fcntl(port->context->async_fd, F_SETFL, O_NONBLOCK);
    return true;
}

/* The most that the shortest queues pin, on pages of 64 KiB. */
static const size_t SMALL_QUEUES_BYTES = 512 << 10;

static void raise_memlock_limit(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_MEMLOCK, &limit))
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static unsigned long long pinned_bytes(void)
{
    static const char key[] = "VmPin:";
    unsigned long long value = 0;
    FILE *file = fopen("/proc/self/status", "r");
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (!strncmp(line, key, strlen(key)))
            value = strtoull(line + strlen(key), NULL, 10) << 10;
    if (file)
        fclose(file);
    return value;
}

/* Advice to append to an error; empty unless the limit on locked memory can have caused it. */
static rb_error memlock_advice(int cause, size_t wanted, size_t needed)
{
    rb_error advice = {0};
    struct rlimit limit;
    if ((cause != ENOMEM && cause != EPERM && cause != EAGAIN) ||
        getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY ||
        limit.rlim_cur >= pinned_bytes() + wanted)
        return advice;
    rb_fail(&advice,
            "; the locked-memory limit is %llu bytes and the run needs %zu and its queues. Set "
            "'ulimit -l unlimited' for the job (limits.conf, or slurmd's LimitMEMLOCK)",
            (unsigned long long)limit.rlim_cur, needed);
    return advice;
}

static bool can_make(rb_open_port *port, rb_transport transport, bool new_api, uint32_t inline_size)
{
    rb_conn_settings settings = {.transport = transport,
                                 .new_api = new_api,
                                 .qps = 1,
                                 .send_depth = 16,
                                 .receive_depth = 16,
                                 .inline_size = inline_size};
    rb_connection *conn = rb_conn_new(port, &settings, true, (rb_keys){0}, NULL, NULL);
    bool made = rb_conn_make_cqs(conn) && rb_conn_make_qp(conn, 0);
    int cause = errno;
    rb_conn_close(conn);
    errno = cause;
    return made;
}

/* Finds what the device grants by making queue pairs. Leaves errno set if it fails. */
static bool probe(rb_open_port *port, uint32_t inline_size)
{
    bool any = false;
    rb_transport last = port->caps.fabric == RB_IWARP ? RB_RC : RB_UD;
    for (rb_transport transport = RB_RC; transport <= last; transport++) {
        bool new_api = HAVE_DECL_IBV_WR_START && can_make(port, transport, true, 0);
        if (!new_api && !can_make(port, transport, false, 0)) {
            if (errno == ENOMEM)
                return false; /* not a missing feature */
            continue;
        }
        /* No query gives the largest inline size. */
        uint32_t granted = 0, refused = inline_size + 1;
        for (uint32_t size = inline_size; size > granted; size = (granted + refused) / 2)
            *(can_make(port, transport, new_api, size) ? &granted : &refused) = size;
        port->caps.transports[transport].works = any = true;
        port->caps.transports[transport].new_api = new_api;
        port->caps.transports[transport].max_inline = granted;
    }
    return any;
}

bool rb_port_open(rb_open_port *port, rb_found_port *found, const rb_port_choice *choice,
                  rb_error *error)
{
    rb_port_info *info = &found->port;
    raise_memlock_limit();
    port->number = (uint8_t)info->number;
    port->gid_index = choice->gid_index;
    if (!open_context(port, found, choice, error))
        return false;
    struct ibv_device_attr device;
    struct ibv_port_attr attr = {0};
    port->pd = ibv_alloc_pd(port->context);
    if (!port->pd || ibv_query_device(port->context, &device) ||
        ibv_query_port(port->context, port->number, &attr))
        return device_fails(info, "no protection domain", "make a protection domain", error);
    open_thread_domain(port);

    rb_caps *caps = &port->caps;
    caps->fabric = info->fabric;
    caps->software = info->software;
    caps->atomics = device.atomic_cap != IBV_ATOMIC_NONE;
    caps->mtu = info->mtu;
    caps->max_qp = (uint32_t)device.max_qp;
    caps->max_qp_wr = (uint32_t)device.max_qp_wr;
    caps->max_cqe = (uint32_t)device.max_cqe;
    caps->max_srq_wr = device.max_srq ? (uint32_t)device.max_srq_wr : 0;
    caps->max_reads = (uint32_t)RB_MIN(device.max_qp_rd_atom, device.max_qp_init_rd_atom);
    caps->max_message = attr.max_msg_sz;
    caps->bond_members = info->bond_members;
    port->traffic_class = info->roce.traffic_class;
    port->class_imposed = !strcmp(info->roce.source, "tc");
    if (probe(port, choice->inline_size))
        return rb_find_pkeys(port, choice, attr.pkey_tbl_len,
                             !strcmp(found->adapter.driver, "hfi1"), error);
    int cause = errno;
    rb_error advice = memlock_advice(cause, SMALL_QUEUES_BYTES, (size_t)8 << 20);
    if (*advice.text)
        return rb_fail(error, "cannot make a queue pair: %s%s", strerror(cause), advice.text);
    errno = cause;
    return device_fails(info, "no queue pair", "make a queue pair", error);
}

void rb_port_close(rb_open_port *port)
{
    if (port->closing)
        return; /* a thread still uses it, and the process is about to end */
    if (port->qp_pd != port->pd && port->qp_pd)
        ibv_dealloc_pd(port->qp_pd);
#if HAVE_DECL_IBV_ALLOC_TD
    if (port->td)
        ibv_dealloc_td(port->td);
#endif
    if (port->pd)
        ibv_dealloc_pd(port->pd);
    if (port->cm_id)
        rdma_destroy_id(port->cm_id);
    if (port->context)
        ibv_close_device(port->cm_id ? port->own_context : port->context);
    if (port->cm_channel)
        rdma_destroy_event_channel(port->cm_channel);
}

bool rb_port_register(const rb_open_port *port, rb_buffer *buffer, bool relaxed, size_t all_bytes,
                      rb_error *error)
{
    unsigned access = IBV_ACCESS_LOCAL_WRITE;
    if (port->caps.transports[RB_RC].works || port->caps.transports[RB_UC].works)
        access |= IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                  (port->caps.atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0);
#if HAVE_DECL_IBV_ACCESS_RELAXED_ORDERING
    if (relaxed)
        buffer->mr = buffer->kind->reg_mr(buffer, port->pd, access | IBV_ACCESS_RELAXED_ORDERING);
#endif
    buffer->relaxed = relaxed && buffer->mr;
    if (!buffer->mr)
        buffer->mr = buffer->kind->reg_mr(buffer, port->pd, access);
    int cause = errno;
    return buffer->mr ||
           rb_fail(error, "cannot register %zu bytes: %s%s", buffer->bytes, strerror(cause),
                   memlock_advice(cause, all_bytes + SMALL_QUEUES_BYTES, all_bytes).text);
}

rb_caps rb_caps_shared(const rb_caps *a, const rb_caps *b)
{
    rb_caps caps = *a;
    caps.software |= b->software;
    caps.atomics &= b->atomics;
    caps.has_ip &= b->has_ip;
    caps.gpu &= b->gpu;
    caps.mtu = RB_MIN(a->mtu, b->mtu);
    caps.max_qp = RB_MIN(a->max_qp, b->max_qp);
    caps.max_qp_wr = RB_MIN(a->max_qp_wr, b->max_qp_wr);
    caps.max_cqe = RB_MIN(a->max_cqe, b->max_cqe);
    caps.max_srq_wr = RB_MIN(a->max_srq_wr, b->max_srq_wr);
    caps.max_reads = RB_MIN(a->max_reads, b->max_reads);
    caps.bond_members = RB_MAX(a->bond_members, b->bond_members);
    caps.max_message = RB_MIN(a->max_message, b->max_message);
    for (size_t i = 0; i < RB_TRANSPORTS; i++) {
        caps.transports[i].works &= b->transports[i].works;
        caps.transports[i].new_api &= b->transports[i].new_api;
        caps.transports[i].max_inline =
            RB_MIN(a->transports[i].max_inline, b->transports[i].max_inline);
    }
    return caps;
}
