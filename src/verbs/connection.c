/* A connection's life, and connecting its queue pairs by the addresses sent out of band. */
#include "internal.h"

#include <pthread.h>

enum {
    QKEY = 0x52424e43,
    RNR_TIMER_640_US = 12
};

static const double RETRY_SPACING_S = 0.05;

rb_connection *rb_conn_new(rb_open_port *port, const rb_conn_settings *settings, bool lead,
                           rb_keys keys, rb_post_receives_fn *post_receives, void *context)
{
    rb_connection *conn = rb_alloc(1, sizeof *conn);
    *conn = (rb_connection){port,
                            *settings,
                            lead,
                            post_receives,
                            context,
                            keys,
                            .queues = rb_alloc(settings->qps, sizeof *conn->queues),
                            .addressing = ""};
    if (!settings->class_chosen || (port->class_imposed && settings->transport != RB_UD))
        conn->settings.traffic_class = port->traffic_class;
    uint64_t now = rb_monotonic_ns();
    conn->own.nonce = (uint32_t)rb_random(&now);
    return conn;
}

static bool modify(const rb_queue_pair *queue, struct ibv_qp_attr *attr, int mask)
{
    int failure = ibv_modify_qp(queue->qp, attr, mask | IBV_QP_STATE);
    errno = failure > 0 ? failure : errno;
    return !failure;
}

static bool to_init(const rb_connection *conn, const rb_queue_pair *queue)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .pkey_index = conn->own.pkeys.slots[conn->pkey],
                               .port_num = conn->port->number,
                               .qkey = QKEY,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE};
    if (conn->settings.transport == RB_RC)
        attr.qp_access_flags |=
            IBV_ACCESS_REMOTE_READ | (conn->port->caps.atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0);
    return modify(queue, &attr,
                  IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                      (conn->settings.transport == RB_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
}

static bool have_same_queues(const rb_conn_settings *a, const rb_conn_settings *b)
{
    return a->qps == b->qps && a->send_depth == b->send_depth && a->new_api == b->new_api &&
           a->receive_depth == b->receive_depth && a->inline_size == b->inline_size;
}

/* An old completion would be taken for a new one. */
static bool reset_queues(rb_connection *conn)
{
    struct ibv_wc late;
    conn->connected = false;
    RB_EACH (const rb_queue_pair, queue, conn->queues, conn->settings.qps)
        if (!modify(queue, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, 0))
            return false;
    errno = EBUSY;
    return !ibv_poll_cq(conn->send_cq, 1, &late) && !ibv_poll_cq(conn->receive_cq, 1, &late);
}

/* Padding could only make equal addresses differ. */
static bool can_keep(const rb_connection *conn, const rb_connection *spare)
{
    return conn->settings.keep_key && conn->settings.keep_key == spare->settings.keep_key &&
           conn->settings.flow == spare->settings.flow &&
           !memcmp((const char *)&conn->own.address, (const char *)&spare->own.address,
                   sizeof(rb_address));
}

/* Firmware takes milliseconds to make and destroy queues, and far less to reset them. */
static bool take_spare_queues(rb_connection *conn)
{
    rb_connection *spare = conn->port->spare;
    if (!spare)
        return false;
    conn->port->spare = NULL;
    bool fits =
        rb_conn_is_reusable(&conn->settings) && have_same_queues(&conn->settings, &spare->settings);
    if (fits && can_keep(conn, spare)) {
        conn->own.kept = (spare->own.nonce ^ spare->peer.nonce) | 1;
    } else if (!fits || !reset_queues(spare)) {
        rb_conn_close(spare);
        return false;
    }
    memcpy(conn->queues, spare->queues, conn->settings.qps * sizeof *conn->queues);
    conn->send_cq = spare->send_cq;
    conn->extended_send_cq = spare->extended_send_cq;
    conn->receive_cq = spare->receive_cq;
    conn->flow_label = conn->own.kept ? spare->flow_label : 0;
    conn->addressing = conn->own.kept ? spare->addressing : "";
    free(spare->queues);
    free(spare);
    return true;
}

static bool prepare_qps(rb_connection *conn, bool kept)
{
    for (uint32_t i = 0; i < conn->settings.qps; i++) {
        if ((!conn->queues[i].qp && !rb_conn_make_qp(conn, i)) ||
            (!kept && !to_init(conn, &conn->queues[i])) ||
            !conn->post_receives(conn->context, i, kept))
            return rb_conn_cannot(conn, RB_HOST_ERROR, "make a queue pair");
        conn->own.qp_numbers[i] = conn->queues[i].qp->qp_num;
    }
    return true;
}

bool rb_conn_open(rb_connection *conn)
{
    rb_port_refresh(conn->port);
    conn->own.address = conn->port->address;
    if (!conn->settings.use_cm)
        conn->own.pkeys = conn->port->pkeys;
    if (!conn->own.address.active)
        return rb_conn_fail(conn, RB_PORT_DOWN, "the port is down");
    if (!take_spare_queues(conn) && !rb_conn_make_cqs(conn))
        return rb_conn_cannot(conn, RB_HOST_ERROR, "make completion queues");
    if (conn->settings.use_cm)
        return rb_cm_open(conn);
    conn->own.keys = conn->own_keys;
    return prepare_qps(conn, conn->own.kept);
}

/*
 * The kernel waits a second for the peer's MAC address, which a busy network may not give in time.
 * Another try must fit before the deadline, or the peer would give up first.
 */
static bool tries_again(rb_connection *conn, double tried_at_s)
{
    int cause = errno;
    double took_s = rb_now_s() - tried_at_s, pause_s = fmax(0, RETRY_SPACING_S - took_s);
    bool again = cause == ETIMEDOUT && conn->route_retries && !rb_interrupted() &&
                 rb_now_s() + pause_s + took_s < conn->deadline_s;
    if (again) {
        conn->route_retries--;
        rb_sleep_on(-1, pause_s);
    }
    errno = cause;
    return again;
}

static bool connect_qp(rb_connection *conn, uint32_t index)
{
    static const struct {
        int to_receive, to_send;
    } masks[] = {
        [RB_RC] = {IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                   IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                       IBV_QP_MAX_QP_RD_ATOMIC},
        [RB_UC] = {IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN, IBV_QP_SQ_PSN},
        [RB_UD] = {0, IBV_QP_SQ_PSN},
    };
    const rb_conn_settings *settings = &conn->settings;
    rb_queue_pair *queue = &conn->queues[index];
    /* QP numbers are reused, so a random first PSN keeps out an old connection's packets. */
    uint32_t first_packet = (conn->own.nonce ^ conn->peer.nonce) & 0xffffff;
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR,
                               .path_mtu = (enum ibv_mtu)(__builtin_ctz(conn->mtu) - 7),
                               .dest_qp_num = conn->peer.qp_numbers[index],
                               .rq_psn = first_packet,
                               .sq_psn = first_packet,
                               .max_dest_rd_atomic = (uint8_t)settings->reads,
                               .max_rd_atomic = (uint8_t)settings->reads,
                               .min_rnr_timer = RNR_TIMER_640_US,
                               .timeout = (uint8_t)settings->qp_timeout,
                               .retry_cnt = RB_RETRIES,
                               .rnr_retry = RB_RETRIES};
    /* It was made with the port's best key, before the peer's keys were known. */
    if (conn->pkey && !to_init(conn, queue))
        return rb_conn_cannot(conn, RB_HOST_ERROR, "set the queue pair's partition");
    if (!rb_conn_route(conn, index, &attr.ah_attr))
        return false;
    for (;;) {
        double tried_at_s = rb_now_s();
        if ((queue->ah || rb_conn_set_remote(conn, queue, attr.dest_qp_num, QKEY, &attr.ah_attr)) &&
            modify(queue, &attr, masks[settings->transport].to_receive))
            break;
        if (!tries_again(conn, tried_at_s))
            return rb_conn_cannot(conn, RB_CONNECT_FAILED, "find a route to the peer");
    }
    attr.qp_state = IBV_QPS_RTS;
    if (!modify(queue, &attr, masks[settings->transport].to_send))
        return rb_conn_cannot(conn, RB_CONNECT_FAILED, "make the queue pair ready to send");
    return true;
}

bool rb_conn_connect(rb_connection *conn, double timeout_s)
{
    conn->mtu = RB_MIN(conn->settings.mtu, RB_MIN(conn->own.address.mtu, conn->peer.address.mtu));
    conn->deadline_s = rb_now_s() + timeout_s;
    if (conn->settings.use_cm)
        return conn->connected = rb_cm_connect(conn, timeout_s);
    uint32_t shared = rb_shared_pkey(conn);
    conn->pkey = shared == RB_NONE ? 0 : shared;
    if (conn->own.kept && conn->own.kept == conn->peer.kept)
        return conn->connected = true;
    if (conn->own.kept && !(reset_queues(conn) && prepare_qps(conn, false)))
        return rb_conn_cannot(conn, RB_HOST_ERROR, "reset a queue pair");
    for (uint32_t i = 0; i < conn->settings.qps; i++)
        if (!connect_qp(conn, i))
            return false;
    return conn->connected = true;
}

static void tear_down(rb_connection *conn)
{
    for (uint32_t i = 0; i < conn->settings.qps; i++)
        rb_conn_drop_qp(&conn->queues[i]);
    if (conn->listener)
        rdma_destroy_id(conn->listener);
    if (conn->cm_channel)
        rdma_destroy_event_channel(conn->cm_channel);
    if (conn->srq)
        ibv_destroy_srq(conn->srq);
    if (conn->receive_cq)
        ibv_destroy_cq(conn->receive_cq);
    if (conn->send_cq)
        ibv_destroy_cq(conn->send_cq);
    if (conn->channel)
        ibv_destroy_comp_channel(conn->channel);
    free(conn->queues);
    free(conn);
}

static void *tear_down_slowly(void *argument)
{
    rb_open_port *port = ((rb_connection *)argument)->port;
    tear_down(argument);
    port->closing--;
    return NULL;
}

void rb_conn_close(rb_connection *conn)
{
    RB_EACH (rb_queue_pair, queue, conn->queues, conn->connected ? conn->settings.qps : 0) {
        if (queue->id && conn->settings.transport == RB_RC)
            rdma_disconnect(queue->id);
        /* Stuck work would otherwise hold up the destruction. */
        modify(queue, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, 0);
    }
    /* Destroying a half-made iWARP connection takes 10 s, and no signal shortens that. */
    pthread_t thread;
    if (conn->settings.use_cm && !conn->connected && conn->queues[0].id) {
        rb_open_port *port = conn->port;
        port->closing++;
        if (!pthread_create(&thread, NULL, tear_down_slowly, conn)) {
            pthread_detach(thread);
            return;
        }
        port->closing--;
    }
    tear_down(conn);
}

void rb_conn_retire(rb_connection *conn)
{
    if (rb_conn_is_reusable(&conn->settings) && !conn->port->spare)
        conn->port->spare = conn;
    else
        rb_conn_close(conn);
}

bool rb_conn_in_order(const rb_connection *conn)
{
#if HAVE_DECL_IBV_QUERY_QP_DATA_IN_ORDER
    return ibv_query_qp_data_in_order(conn->queues[0].qp, IBV_WR_RDMA_WRITE, 0) == 1;
#else
    (void)conn;
    return false;
#endif
}
