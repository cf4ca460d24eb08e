/* Making completion queues and queue pairs. */
#include "internal.h"

#include <fcntl.h>

static struct ibv_cq_ex *make_extended_cq(const rb_open_port *port, uint32_t depth,
                                          struct ibv_comp_channel *channel)
{
    struct ibv_cq_init_attr_ex attr = {.cqe = depth,
                                       .channel = channel,
                                       .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
                                       .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED};
    struct ibv_cq_ex *cq = ibv_create_cq_ex(port->context, &attr);
    attr.comp_mask = attr.flags = 0;
    return cq ? cq : ibv_create_cq_ex(port->context, &attr);
}

bool rb_conn_make_cqs(rb_connection *conn)
{
    const rb_conn_settings *settings = &conn->settings;
    struct ibv_context *context = conn->port->context;
    if (settings->events) {
        conn->channel = ibv_create_comp_channel(context);
        if (!conn->channel)
            return false;
        fcntl(conn->channel->fd, F_SETFL, O_NONBLOCK);
    }
    /* As deep as the queues: after an error every request completes, signalled or not. */
    uint32_t sends = settings->qps * settings->send_depth,
             receives = settings->qps * settings->receive_depth;
    if (settings->new_api) {
        conn->extended_send_cq = make_extended_cq(conn->port, sends, conn->channel);
        conn->send_cq = conn->extended_send_cq ? ibv_cq_ex_to_cq(conn->extended_send_cq) : NULL;
    } else {
        conn->send_cq = ibv_create_cq(context, (int)sends, NULL, conn->channel, 0);
    }
    if (conn->send_cq)
        conn->receive_cq = ibv_create_cq(context, (int)receives, NULL, conn->channel, 0);
    if (conn->receive_cq && settings->srq) {
        struct ibv_srq_init_attr attr = {.attr = {.max_wr = receives, .max_sge = 1}};
        conn->srq = ibv_create_srq(conn->port->pd, &attr);
    }
    return conn->receive_cq && (!settings->srq || conn->srq);
}

bool rb_conn_make_qp(rb_connection *conn, uint32_t index)
{
    static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD};
    const rb_conn_settings *settings = &conn->settings;
    rb_queue_pair *queue = &conn->queues[index];
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = conn->send_cq,
        .recv_cq = conn->receive_cq,
        .srq = conn->srq,
        .cap = {.max_send_wr = settings->send_depth,
                .max_recv_wr = conn->srq ? 0 : settings->receive_depth,
                .max_send_sge = 1,
                .max_recv_sge = conn->srq ? 0 : 1,
                .max_inline_data = settings->inline_size},
        .qp_type = types[settings->transport],
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = conn->port->qp_pd,
    };
#if HAVE_DECL_IBV_WR_START
    if (settings->new_api) {
        attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
        attr.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
        if (settings->transport != RB_UD)
            attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
        if (settings->transport == RB_RC)
            attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ;
        if (settings->transport == RB_RC && conn->port->caps.atomics)
            attr.send_ops_flags |=
                IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP;
    }
#endif
    if (queue->id)
        queue->qp = rdma_create_qp_ex(queue->id, &attr) ? NULL : queue->id->qp;
    else
        queue->qp = ibv_create_qp_ex(conn->port->context, &attr);
#if HAVE_DECL_IBV_WR_START
    if (queue->qp && settings->new_api)
        queue->extended = ibv_qp_to_qp_ex(queue->qp);
#endif
    if (queue->qp && (attr.cap.max_inline_data < settings->inline_size ||
                      (settings->new_api && !queue->extended))) {
        errno = EOPNOTSUPP;
        return false;
    }
    return queue->qp;
}

bool rb_conn_set_remote(const rb_connection *conn, rb_queue_pair *queue, uint32_t qp_number,
                        uint32_t qkey, struct ibv_ah_attr *route)
{
    queue->remote_qp = qp_number;
    queue->qkey = qkey;
    return conn->settings.transport != RB_UD || (queue->ah = ibv_create_ah(conn->port->pd, route));
}

void rb_conn_drop_qp(rb_queue_pair *queue)
{
    if (queue->qp && queue->id)
        rdma_destroy_qp(queue->id);
    else if (queue->qp)
        ibv_destroy_qp(queue->qp);
    if (queue->ah)
        ibv_destroy_ah(queue->ah);
    if (queue->id)
        rdma_destroy_id(queue->id);
    *queue = (rb_queue_pair){0};
}
