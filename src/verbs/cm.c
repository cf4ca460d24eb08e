/* Connecting by rdma_cm, which iWARP requires. */
#include "internal.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>

/* rdma_cm picks port numbers without asking TCP, so on iWARP one may turn out to be taken. */
enum {
    PORT_ATTEMPTS = 8
};

/* The private data of a request and of its answer; a request has room for 56 bytes. */
typedef struct {
    uint64_t token;
    rb_keys keys;
    uint32_t qp_number;
} private_data;

/* What is needed of an event once it has been acknowledged. */
typedef struct {
    struct rdma_cm_event event;
    private_data private_data;
} cm_event;

static int address_preference(const struct ifaddrs *entry)
{
    const struct sockaddr *address = entry->ifa_addr;
    if (!address || entry->ifa_flags & IFF_LOOPBACK)
        return -1;
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 16 == 0xa9fe ? 2
                                                                                             : 0;
    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_scope_id ? -1 : 1;
    return -1;
}

/* -x names the address to use. */
static bool is_chosen(const rb_open_port *port, const struct sockaddr *address)
{
    if (port->gid_index == RB_NONE || port->address.gids[0].kind == RB_GID_INFINIBAND)
        return true;
    const uint8_t *gid = port->address.gids[0].value.raw;
    return address->sa_family == AF_INET
               ? !memcmp(gid + 12, &((const struct sockaddr_in *)address)->sin_addr, 4)
               : !memcmp(gid, &((const struct sockaddr_in6 *)address)->sin6_addr, 16);
}

static void try_address(rb_open_port *port, const char *device, struct sockaddr *address)
{
    struct rdma_cm_id *id;
    if (!is_chosen(port, address) || rdma_create_id(port->cm_channel, &id, NULL, RDMA_PS_TCP))
        return;
    if (rdma_bind_addr(id, address) || !id->verbs || id->port_num != port->number ||
        strcmp(ibv_get_device_name(id->verbs->device), device) != 0) {
        rdma_destroy_id(id);
        return;
    }
    memcpy(&port->ip, address,
           address->sa_family == AF_INET ? sizeof(struct sockaddr_in)
                                         : sizeof(struct sockaddr_in6));
    /* Its queue pairs must be made in librdmacm's own context. */
    port->own_context = port->context;
    port->context = id->verbs;
    fcntl(port->own_context->async_fd, F_SETFL, O_NONBLOCK);
    port->cm_id = id;
}

/* Binding is the one test that works for RoCE, iWARP and IPoIB alike. */
bool rb_cm_find_address(rb_open_port *port, const char *device)
{
    struct ifaddrs *all;
    port->cm_channel = rdma_create_event_channel();
    if (!port->cm_channel || getifaddrs(&all))
        return false;
    for (int preference = 0; preference <= 2; preference++)
        for (struct ifaddrs *entry = all; entry && !port->cm_id; entry = entry->ifa_next)
            if (address_preference(entry) == preference)
                try_address(port, device, entry->ifa_addr);
    freeifaddrs(all);
    return port->cm_id;
}

static bool make_id(const rb_connection *conn, struct rdma_cm_id **id)
{
    if (rdma_create_id(conn->cm_channel, id, NULL,
                       conn->settings.transport == RB_UD ? RDMA_PS_UDP : RDMA_PS_TCP))
        return false;
    uint8_t service = (uint8_t)conn->settings.traffic_class;
    /* Left unset, RoCE takes the kernel's default_roce_tos, so a chosen 0 must be set too. */
    bool given = service || (conn->settings.class_chosen && conn->port->caps.fabric == RB_ROCE);
    return !given || !rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &service, 1);
}

static bool make_qp(rb_connection *conn, uint32_t index)
{
#if HAVE_DECL_RDMA_OPTION_ID_ACK_TIMEOUT
    uint8_t timeout = (uint8_t)conn->settings.qp_timeout;
    if (conn->settings.transport == RB_RC && conn->port->caps.fabric != RB_IWARP &&
        rdma_set_option(conn->queues[index].id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT,
                        &timeout, 1) &&
        errno != ENOSYS)
        return false;
#endif
    return rb_conn_make_qp(conn, index) && conn->post_receives(conn->context, index, false);
}

bool rb_cm_open(rb_connection *conn)
{
    conn->own.ip = conn->port->ip;
    conn->cm_channel = rdma_create_event_channel();
    if (!conn->cm_channel)
        return rb_conn_cannot(conn, RB_HOST_ERROR, "open rdma_cm");
    fcntl(conn->cm_channel->fd, F_SETFL, O_NONBLOCK);
    for (int attempt = 1; !conn->lead; attempt++) {
        if (make_id(conn, &conn->listener) &&
            !rdma_bind_addr(conn->listener, (struct sockaddr *)&conn->port->ip) &&
            !rdma_listen(conn->listener, 64)) {
            conn->own.ip = conn->listener->route.addr.src_storage;
            break;
        }
        if (errno != EADDRINUSE || attempt == PORT_ATTEMPTS)
            return rb_conn_cannot(conn, RB_CONNECT_FAILED, "listen with rdma_cm");
        rdma_destroy_id(conn->listener);
        conn->listener = NULL;
    }
    return true;
}

/* False, with errno set, at the deadline. */
static bool next_event(const rb_connection *conn, cm_event *next)
{
    struct rdma_cm_event *event;
    while (rdma_get_cm_event(conn->cm_channel, &event)) {
        if (errno != EAGAIN && errno != EINTR)
            return false;
        if (rb_now_s() >= conn->deadline_s || rb_interrupted()) {
            errno = EINTR;
            return false;
        }
        /* A signal wakes only one thread, so the others must look for it. */
        rb_sleep_on(conn->cm_channel->fd, RB_MIN(conn->deadline_s - rb_now_s(), 0.1));
    }
    *next = (cm_event){.event = *event};
    /* Both kinds of parameters begin with the private data. */
    if (event->param.conn.private_data &&
        event->param.conn.private_data_len >= sizeof(private_data))
        memcpy(&next->private_data, event->param.conn.private_data, sizeof(private_data));
    rdma_ack_cm_event(event);
    return true;
}

static bool is_expected(const cm_event *next, enum rdma_cm_event_type type)
{
    int status = next->event.status;
    if (status < 0)
        errno = -status;
    else
        errno = next->event.event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED : ECONNRESET;
    return next->event.event == type;
}

static bool await(const rb_connection *conn, enum rdma_cm_event_type type, cm_event *next)
{
    return next_event(conn, next) && is_expected(next, type);
}

static struct rdma_conn_param parameters(const rb_connection *conn, uint32_t index,
                                         private_data *own)
{
    uint32_t qp_number = conn->queues[index].qp->qp_num;
    memset(own, 0, sizeof *own);
    own->token = conn->settings.token;
    own->keys = conn->own_keys;
    own->qp_number = qp_number;
    return (struct rdma_conn_param){.private_data = own,
                                    .private_data_len = sizeof *own,
                                    .responder_resources = (uint8_t)conn->settings.reads,
                                    .initiator_depth = (uint8_t)conn->settings.reads,
                                    .flow_control = 1,
                                    .retry_count = RB_RETRIES,
                                    .rnr_retry_count = RB_RETRIES,
                                    .srq = conn->settings.srq,
                                    .qp_num = qp_number};
}

static bool learn_peer(rb_connection *conn, rb_queue_pair *queue, const private_data *peer,
                       struct ibv_ah_attr *route)
{
    conn->peer.keys = peer->keys;
    return rb_conn_set_remote(conn, queue, peer->qp_number, RDMA_UDP_QKEY, route);
}

static bool connect_qp(rb_connection *conn, uint32_t index)
{
    rb_queue_pair *queue = &conn->queues[index];
    int timeout_ms = (int)(conn->timeout_s * 1e3);
    cm_event next;
    /* Without a source address, rdma_cm may choose another of the host's ports. */
    if (!make_id(conn, &queue->id) ||
        rdma_resolve_addr(queue->id, (struct sockaddr *)&conn->port->ip,
                          (struct sockaddr *)&conn->peer.ip, timeout_ms) ||
        !await(conn, RDMA_CM_EVENT_ADDR_RESOLVED, &next) ||
        rdma_resolve_route(queue->id, timeout_ms) ||
        !await(conn, RDMA_CM_EVENT_ROUTE_RESOLVED, &next))
        return rb_conn_cannot(conn, RB_CONNECT_FAILED, "find a route to the peer");
    if (!make_qp(conn, index))
        return rb_conn_cannot(conn, RB_HOST_ERROR, "make a queue pair");
    private_data own;
    struct rdma_conn_param request = parameters(conn, index, &own);
    if (rdma_connect(queue->id, &request) || !await(conn, RDMA_CM_EVENT_ESTABLISHED, &next) ||
        !learn_peer(conn, queue, &next.private_data, &next.event.param.ud.ah_attr))
        return rb_conn_cannot(conn, RB_CONNECT_FAILED, "connect by rdma_cm");
    return next.private_data.token == conn->settings.token ||
           rb_conn_fail(conn, RB_CONNECT_FAILED,
                        "something other than the peer answered at its address");
}

static bool connect_all(rb_connection *conn)
{
    for (uint32_t index = 0, attempt = 1; index < conn->settings.qps;) {
        if (connect_qp(conn, index))
            index++;
        else if (errno == EADDRINUSE && attempt++ < PORT_ATTEMPTS)
            rb_conn_drop_qp(&conn->queues[index]);
        else
            return false;
    }
    return true;
}

static bool accept_qp(rb_connection *conn, uint32_t index, const cm_event *request)
{
    rb_queue_pair *queue = &conn->queues[index];
    queue->id = request->event.id;
    if (!make_qp(conn, index))
        return rb_conn_cannot(conn, RB_HOST_ERROR, "make a queue pair");
    struct ibv_ah_attr route = {0}; /* a datagram request brings no way back */
    if (conn->settings.transport == RB_UD && !rb_conn_route(conn, index, &route))
        return false;
    private_data own;
    struct rdma_conn_param reply = parameters(conn, index, &own);
    if (!learn_peer(conn, queue, &request->private_data, &route) || rdma_accept(queue->id, &reply))
        return rb_conn_cannot(conn, RB_CONNECT_FAILED, "accept the connection");
    return true;
}

static bool accept_all(rb_connection *conn)
{
    uint32_t accepted = 0, established = 0;
    while ((conn->settings.transport == RB_UD ? accepted : established) < conn->settings.qps) {
        cm_event next;
        if (!next_event(conn, &next))
            return rb_conn_cannot(conn, RB_CONNECT_FAILED, "accept a connection");
        if (next.event.event != RDMA_CM_EVENT_CONNECT_REQUEST) {
            if (!is_expected(&next, RDMA_CM_EVENT_ESTABLISHED))
                return rb_conn_cannot(conn, RB_CONNECT_FAILED, "complete the connection");
            established++;
        } else if (next.private_data.token != conn->settings.token ||
                   accepted == conn->settings.qps) {
            rdma_reject(next.event.id, NULL, 0);
            rdma_destroy_id(next.event.id);
        } else if (!accept_qp(conn, accepted++, &next)) {
            return false;
        }
    }
    rdma_destroy_id(conn->listener);
    conn->listener = NULL;
    return true;
}

/* rdma_cm takes the MTU from the connecting side or the subnet manager, and offers no choice. */
static bool learn_path(rb_connection *conn)
{
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr initial;
    if (conn->settings.transport != RB_RC || conn->port->caps.fabric == RB_IWARP ||
        ibv_query_qp(conn->queues[0].qp, &attr, IBV_QP_PATH_MTU | IBV_QP_AV, &initial))
        return true;
    /* The kernel's default applies even where configfs does not show it. */
    if (conn->port->caps.fabric == RB_ROCE && !conn->settings.traffic_class)
        conn->settings.traffic_class = attr.ah_attr.grh.traffic_class;
    uint32_t smaller = conn->mtu;
    conn->mtu = 128U << attr.path_mtu;
    return conn->mtu <= smaller ||
           rb_conn_fail(
               conn, RB_CONNECT_FAILED,
               "rdma_cm chose a larger MTU than the %u that both ports take; give them one MTU, or "
               "leave out -R",
               smaller);
}

bool rb_cm_connect(rb_connection *conn, double timeout_s)
{
    conn->timeout_s = timeout_s;
    rb_break_calls_after(timeout_s);
    bool connected = conn->lead ? connect_all(conn) : accept_all(conn);
    rb_break_calls_after(0);
    connected = connected && learn_path(conn);
    conn->addressing = "rdma_cm";
    return connected;
}
