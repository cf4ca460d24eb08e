/* Queue pairs: creation, and the state machine with the attributes that each step takes. */
#include "simnic.h"

enum {
    SENDS = 1 << IBV_WR_SEND | 1 << IBV_WR_SEND_WITH_IMM,
    WRITES = 1 << IBV_WR_RDMA_WRITE | 1 << IBV_WR_RDMA_WRITE_WITH_IMM,
    ATOMICS = 1 << IBV_WR_ATOMIC_CMP_AND_SWP | 1 << IBV_WR_ATOMIC_FETCH_AND_ADD,
    PLACE = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
    PEER = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
    RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    REQUESTER = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
    ACCESS = IBV_QP_ACCESS_FLAGS,
    PSN_MASK = 0xffffff,
};

/* The columns are RC, UC and UD. Alternate paths and SQD are not offered. */
static const struct transition {
    enum ibv_qp_state from, to;
    int required[3], optional[3];
} transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, {PLACE | ACCESS, PLACE | ACCESS, PLACE | IBV_QP_QKEY}, {0}},
    {IBV_QPS_INIT, IBV_QPS_INIT, {0}, {PLACE | ACCESS, PLACE | ACCESS, PLACE | IBV_QP_QKEY}},
    {IBV_QPS_INIT,
     IBV_QPS_RTR,
     {PEER | RESPONDER, PEER, 0},
     {IBV_QP_PKEY_INDEX | ACCESS, IBV_QP_PKEY_INDEX | ACCESS, IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
    {IBV_QPS_RTR,
     IBV_QPS_RTS,
     {IBV_QP_SQ_PSN | REQUESTER, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN},
     {ACCESS | IBV_QP_MIN_RNR_TIMER, ACCESS, IBV_QP_QKEY}},
    {IBV_QPS_RTS, IBV_QPS_RTS, {0}, {ACCESS | IBV_QP_MIN_RNR_TIMER, ACCESS, IBV_QP_QKEY}},
};

/* Bits by opcode, which are also the bits of send_ops_flags; 0 if the port lacks the transport. */
static uint32_t opcodes_of(const struct port *port, enum ibv_qp_type type)
{
    if (type == IBV_QPT_RC && port->rc)
        return SENDS | WRITES | 1 << IBV_WR_RDMA_READ | (port->atomics ? ATOMICS : 0);
    if (type == IBV_QPT_UC && port->rc)
        return SENDS | WRITES;
    return type == IBV_QPT_UD ? SENDS : 0;
}

static bool fits(const struct port *port, const struct ibv_qp_init_attr *init)
{
    const struct ibv_qp_cap *cap = &init->cap;

    return init->send_cq && init->recv_cq && cap->max_send_wr <= (uint32_t)port->max_wr &&
           cap->max_send_sge <= 1 && cap->max_inline_data <= (uint32_t)port->max_inline &&
           (init->srq || (cap->max_recv_wr <= (uint32_t)port->max_wr && cap->max_recv_sge <= 1));
}

static void release(struct qp *qp)
{
    if (qp->rq) {
        cq_remove_source(qp->recv_cq, qp->rq);
        if (!qp->verbs.srq)
            rq_destroy(qp->rq);
    }
    free(qp->queue);
    free(qp->inline_data);
    free(qp);
}

static bool allocate_queues(struct qp *qp)
{
    const struct ibv_qp_cap *cap = &qp->attr.cap;
    size_t size = 1;

    while (size < cap->max_send_wr)
        size *= 2;
    qp->mask = (uint32_t)size - 1;
    qp->queue = malloc(size * sizeof(*qp->queue));
    qp->inline_data = malloc(size * cap->max_inline_data + 1);
    qp->rq = qp->verbs.srq ? (struct rq *)qp->verbs.srq : rq_create(qp->engine, cap->max_recv_wr);
    return qp->queue && qp->inline_data && qp->rq && cq_add_source(qp->recv_cq, qp->rq);
}

static void count_uses(const struct qp *qp, int change)
{
    pd_of(qp->verbs.pd)->users += change;
    qp->send_cq->users += change;
    qp->recv_cq->users += change;
    qp->rq->users += change;
    account(LIVE_QPS, change);
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
    CONTROL_CALL(pd->context);
    struct context *context = context_of(pd->context);

    await_firmware(context->port->create_time);
    if (!opcodes_of(context->port, init->qp_type))
        return fail_with(EOPNOTSUPP);
    if (context->port->broken == BROKEN_QP)
        return fail_with(EIO);
    struct qp *qp = fits(context->port, init) ? calloc(1, sizeof(*qp)) : fail_with(EINVAL);
    if (!qp)
        return NULL;
    qp->verbs = (struct ibv_qp){.context = pd->context,
                                .qp_context = init->qp_context,
                                .pd = pd,
                                .send_cq = init->send_cq,
                                .recv_cq = init->recv_cq,
                                .srq = init->srq,
                                .qp_type = init->qp_type};
    qp->engine = context->engine;
    qp->port = context->port;
    qp->send_cq = (struct cq *)init->send_cq;
    qp->recv_cq = (struct cq *)init->recv_cq;
    qp->attr.cap = init->cap;
    qp->signal_all = init->sq_sig_all;
    qp->opcodes = opcodes_of(qp->port, init->qp_type);
    if (!allocate_queues(qp) || !(qp->verbs.qp_num = handle_take(TABLE_QP))) {
        release(qp);
        return fail_with(ENOMEM);
    }
    qp->shared = &fabric->qps[slot_of(qp->verbs.qp_num)];
    *qp->shared = (struct shared_qp){.type = (int)init->qp_type,
                                     .port = context->index,
                                     .pd = pd->handle,
                                     .rq = qp->rq->handle,
                                     .cq = init->recv_cq->handle,
                                     .notifies = init->recv_cq->channel != NULL};
    qp->shared->qpn = qp->verbs.qp_num;
    qp->engine->qps[slot_of(qp->verbs.qp_num)] = qp;
    count_uses(qp, 1);
    return &qp->verbs;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
    if (init->comp_mask != (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) ||
        init->send_ops_flags & ~(uint64_t)opcodes_of(context_of(context)->port, init->qp_type))
        return fail_with(EOPNOTSUPP);
    struct qp *qp = (struct qp *)ibv_create_qp(init->pd, (struct ibv_qp_init_attr *)init);
    if (!qp)
        return NULL;
    qp->extended = true;
    qp->builders = (uint32_t)init->send_ops_flags;
    post_install_builders(&qp->ex);
    return &qp->verbs;
}

void qp_install(struct verbs_context *verbs)
{
    verbs->create_qp_ex = create_qp_ex;
}

EXPORT struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    return ((struct qp *)qp)->extended ? &((struct qp *)qp)->ex : NULL;
}

void qp_enter(struct qp *qp, enum ibv_qp_state state)
{
    qp->verbs.state = state;
    qp->shared->state = (int)state;
    if (state != IBV_QPS_ERR && state != IBV_QPS_RESET)
        return;
    engine_drop(qp, state == IBV_QPS_ERR);
    if (!qp->verbs.srq)
        rq_flush(qp->rq, state == IBV_QPS_ERR ? qp : NULL);
    if (state == IBV_QPS_RESET) {
        cq_disown(qp->send_cq, qp);
        qp->retired = qp->posted;
        qp->checked_peer = 0;
    }
}

EXPORT int ibv_destroy_qp(struct ibv_qp *verbs)
{
    CONTROL_CALL(verbs->context);
    struct qp *qp = (struct qp *)verbs;
    uint32_t qpn = verbs->qp_num;

    await_firmware(qp->port->create_time);
    qp->shared->qpn = 0;
    qp_enter(qp, IBV_QPS_RESET);
    event_forget(context_of(verbs->context), qp);
    qp->engine->qps[slot_of(qpn)] = NULL;
    count_uses(qp, -1);
    release(qp);
    handle_release(TABLE_QP, qpn);
    return 0;
}

static int check_transition(const struct qp *qp, enum ibv_qp_state to, int mask)
{
    enum ibv_qp_state from = qp->verbs.state;
    int column = (int)qp->verbs.qp_type - IBV_QPT_RC, required = 0, optional = 0;
    bool legal = to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET);

    for (size_t i = 0; i < COUNT(transitions); i++) {
        if (transitions[i].from == from && transitions[i].to == to) {
            legal = true;
            required = transitions[i].required[column];
            optional = transitions[i].optional[column];
        }
    }
    if (!legal)
        return violation("transition", "a QP cannot go from state %d to state %d", from, to);
    int missing = required & ~mask;
    int extra = mask & ~(required | optional | IBV_QP_STATE | IBV_QP_CUR_STATE);
    if (missing || extra)
        return violation("mask", "state %d to %d: attributes %#x are missing, %#x not allowed",
                         from, to, missing, extra);
    return 0;
}

static int take_attributes(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask,
                           const struct port *port)
{
#define TAKE(bit, field, least, most)                                                  \
    if (mask & (bit)) {                                                                \
        int64_t value = to->field = from->field;                                       \
        if (value < (least) || value > (most))                                         \
            return violation("attribute", #field " %ld is out of range", (long)value); \
    }
    TAKE(IBV_QP_PORT, port_num, 1, 1)
    TAKE(IBV_QP_PKEY_INDEX, pkey_index, 0, port->pkey_count - 1)
    TAKE(IBV_QP_ACCESS_FLAGS, qp_access_flags, 0, 15)
    TAKE(IBV_QP_QKEY, qkey, 0, UINT32_MAX)
    TAKE(IBV_QP_PATH_MTU, path_mtu, IBV_MTU_256, port->mtu)
    TAKE(IBV_QP_DEST_QPN, dest_qp_num, 0, PSN_MASK)
    TAKE(IBV_QP_RQ_PSN, rq_psn, 0, UINT32_MAX)
    TAKE(IBV_QP_SQ_PSN, sq_psn, 0, UINT32_MAX)
    TAKE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 0, port->max_rd_atomic)
    TAKE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, 0, port->max_rd_atomic)
    TAKE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer, 0, 31)
    TAKE(IBV_QP_TIMEOUT, timeout, 0, 31)
    TAKE(IBV_QP_RETRY_CNT, retry_cnt, 0, 7)
    TAKE(IBV_QP_RNR_RETRY, rnr_retry, 0, 7)
#undef TAKE
    return 0;
}

static void publish(const struct qp *qp)
{
    struct shared_qp *shared = qp->shared;

    shared->peer_port = qp->address.out.to;
    shared->gid_type = (int)qp->address.source.type;
    shared->mtu = (int)qp->attr.path_mtu;
    shared->max_dest_rd_atomic = qp->attr.max_dest_rd_atomic;
    shared->dest_qpn = qp->attr.dest_qp_num;
    shared->psn = qp->attr.rq_psn & PSN_MASK;
    shared->qkey = qp->attr.qkey;
    shared->access = qp->attr.qp_access_flags;
    shared->pkey = qp->port->pkeys[qp->attr.pkey_index];
}

EXPORT int ibv_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int attr_mask)
{
    CONTROL_CALL(verbs->context);
    struct qp *qp = (struct qp *)verbs;
    struct ibv_qp_attr next = qp->attr;
    enum ibv_qp_state state = attr_mask & IBV_QP_STATE ? attr->qp_state : verbs->state;
    int error = check_transition(qp, state, attr_mask);

    await_firmware(qp->port->modify_time);
    if (!error)
        error = take_attributes(&next, attr, attr_mask, qp->port);
    if (!error && attr_mask & IBV_QP_AV) {
        struct ibv_ah_attr route = attr->ah_attr;

        if (qp->port->tclass >= 0)
            route.grh.traffic_class = (uint8_t)qp->port->tclass;
        error = address_resolve(&qp->address, qp->shared->port, &route);
    }
    if (error)
        return error;
    next.sq_psn &= PSN_MASK;
    next.ah_attr = qp->address.attr;
    qp->attr = next;
    publish(qp);
    if (attr_mask & IBV_QP_PKEY_INDEX)
        note_usage(USED_PKEY, qp->shared->pkey);
    if (attr_mask & IBV_QP_PATH_MTU)
        note_usage(USED_MTU, 128U << next.path_mtu);
    qp_enter(qp, state);
    return 0;
}

EXPORT int ibv_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int attr_mask,
                        struct ibv_qp_init_attr *init)
{
    CONTROL_CALL(verbs->context);
    const struct qp *qp = (struct qp *)verbs;

    (void)attr_mask;
    *attr = qp->attr;
    attr->qp_state = attr->cur_qp_state = verbs->state;
    *init = (struct ibv_qp_init_attr){verbs->qp_context, verbs->send_cq, verbs->recv_cq, verbs->srq,
                                      qp->attr.cap,      verbs->qp_type, qp->signal_all};
    return 0;
}

/* Like mlx5, it promises nothing before RTS. */
EXPORT int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    CONTROL_CALL(qp->context);

    (void)op;
    return !flags && qp->state == IBV_QPS_RTS && ((struct qp *)qp)->port->in_order;
}
