/* Both posting APIs build messages in the send queue, check them, and ring the same doorbell. */
#include "simnic.h"

/* Building touches only entries that the engine does not own yet, so it needs no mutex. */
static inline void open_batch(struct qp *qp)
{
    /* Latency counts from here, so that building and checking are part of it. */
    qp->opened_at = qp->waited ? now() : 0;
    qp->misbuilt = 0;
    if (!qp->engine->engaged)
        qp->completed = qp->delivered = qp->queued = qp->built = 0;
}

static inline struct message *newest(struct qp *qp)
{
    return qp->misbuilt ? &qp->spare : &qp->queue[(qp->built - 1) & qp->mask];
}

static inline struct message *begin(struct qp *qp, enum ibv_wr_opcode opcode, uint64_t wr_id,
                                    unsigned flags)
{
    if (qp->posted - qp->retired < qp->attr.cap.max_send_wr) {
        qp->built += !qp->misbuilt;
        qp->posted += !qp->misbuilt;
    } else if (!qp->misbuilt) {
        violation("sq-overrun", "more than %u sends are outstanding", qp->attr.cap.max_send_wr);
        qp->misbuilt = ENOMEM;
    }
    struct message *message = newest(qp);
    message->wr_id = wr_id;
    message->opcode = opcode;
    message->flags =
        (flags & ~(unsigned)IBV_SEND_INLINE) | (qp->signal_all ? IBV_SEND_SIGNALED : 0);
    message->sequence = qp->posted;
    message->status = IBV_WC_SUCCESS;
    message->length = 0;
    message->ah = NULL;
    return message;
}

static void refuse(struct qp *qp, const char *rule, const char *what)
{
    if (!qp->misbuilt)
        qp->misbuilt = violation(rule, "%s", what);
}

static inline void add_inline(struct qp *qp, const void *data, size_t length)
{
    struct message *message = newest(qp);
    size_t room = qp->attr.cap.max_inline_data;

    if (message->length + length > room || fetches(message->opcode))
        refuse(qp, "inline", "inline data beyond the QP's limit, or on a read or an atomic");
    if (qp->misbuilt)
        return;
    message->lkey = 0;
    message->local = qp->inline_data + (size_t)(message - qp->queue) * room;
    if (length == 8)
        memcpy(message->local + message->length, data, 8);
    else
        memcpy(message->local + message->length, data, length);
    message->length += (uint32_t)length;
}

/* As on hardware, a bad local key shows in the completion. */
static inline void add_buffer(struct qp *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
    struct message *message = newest(qp);
    uint32_t access = fetches(message->opcode) ? IBV_ACCESS_LOCAL_WRITE : 0;
    const char *problem;

    message->length = length;
    message->lkey = lkey;
    message->local =
        memory_reach(qp->engine, lkey, qp->verbs.pd->handle, address, length, access, &problem);
    if (!message->local && length) {
        violation(problem ? problem : "key", "a request of %u bytes with lkey %#x", length, lkey);
        message->status = IBV_WC_LOC_PROT_ERR;
    }
}

static inline void check(struct qp *qp, const struct message *message, uint32_t opcodes)
{
    if (qp->verbs.state != IBV_QPS_RTS && qp->verbs.state != IBV_QPS_ERR)
        refuse(qp, "state", "a send was posted before RTS");
    else if (message->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD || !(opcodes >> message->opcode & 1))
        refuse(qp, "opcode", "an opcode that the transport, the device or send_ops_flags lacks");
    else if (message->length > qp->port->max_msg)
        refuse(qp, "size", "a message is longer than max_msg_sz");
    else if (is_atomic(message->opcode) && (message->length != 8 || message->remote % 8))
        refuse(qp, "request", "an atomic is not of 8 aligned bytes");
    else if (fetches(message->opcode) && qp->attr.max_rd_atomic == 0)
        refuse(qp, "request", "a read or an atomic with max_rd_atomic 0");
    else if (qp->verbs.qp_type == IBV_QPT_UD && !message->ah)
        refuse(qp, "request", "a datagram has no address");
    else if (message->ah && message->length > 128U << qp->port->mtu)
        refuse(qp, "size", "a datagram is longer than the MTU");
}

static void unbuild(struct qp *qp, uint32_t keep)
{
    qp->posted -= qp->built - keep;
    qp->built = keep;
}

/* What costs nothing is done here and now; the engine takes the rest. */
static inline void ring_doorbell(struct qp *qp)
{
    while (!qp->engine->engaged && qp->queued != qp->built) {
        struct message *message = &qp->queue[qp->queued & qp->mask];

        if (qp->verbs.state != IBV_QPS_RTS || !address_of(qp, message)->costless ||
            deliver(qp, message, NULL) != DELIVERED)
            break;
        qp->engine->messages++;
        qp->completed = qp->delivered = ++qp->queued;
        complete(qp, message);
        if (message->status != IBV_WC_SUCCESS)
            qp_enter(qp, IBV_QPS_ERR);
    }
    qp->waited = qp->queued != qp->built;
    if (qp->waited)
        engine_submit(qp, qp->opened_at > 0 ? qp->opened_at : now());
}

static inline void build(struct qp *qp, const struct ibv_send_wr *wr)
{
    struct message *message = begin(qp, wr->opcode, wr->wr_id, wr->send_flags);
    const struct ibv_sge *sge = wr->sg_list;

    message->imm = wr->imm_data;
    if (qp->verbs.qp_type == IBV_QPT_UD) {
        message->ah = (struct ah *)wr->wr.ud.ah;
        message->qpn = wr->wr.ud.remote_qpn;
        message->qkey = wr->wr.ud.remote_qkey;
    } else if (is_atomic(wr->opcode)) {
        message->remote = wr->wr.atomic.remote_addr;
        message->rkey = wr->wr.atomic.rkey;
        message->operand = wr->wr.atomic.compare_add;
        message->swap = wr->wr.atomic.swap;
    } else {
        message->remote = wr->wr.rdma.remote_addr;
        message->rkey = wr->wr.rdma.rkey;
    }
    if ((uint32_t)wr->num_sge > qp->attr.cap.max_send_sge)
        refuse(qp, "request", "a send has more SGEs than its QP");
    else if (wr->num_sge && wr->send_flags & IBV_SEND_INLINE)
        add_inline(qp, (const void *)(uintptr_t)sge->addr, sge->length);
    else if (wr->num_sge)
        add_buffer(qp, sge->lkey, sge->addr, sge->length);
    check(qp, message, qp->opcodes);
}

int post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
    struct qp *qp = (struct qp *)verbs;

    if (qp->building) {
        *bad = wr;
        return violation("builder", "ibv_post_send between ibv_wr_start and ibv_wr_complete");
    }
    open_batch(qp);
    for (; wr; wr = wr->next) {
        uint32_t sound = qp->built;

        build(qp, wr);
        if (qp->misbuilt) {
            unbuild(qp, sound);
            *bad = wr;
            break;
        }
    }
    ring_doorbell(qp);
    return qp->misbuilt;
}

static void wr_start(struct ibv_qp_ex *ex)
{
    struct qp *qp = (struct qp *)ex;

    if (qp->building) {
        refuse(qp, "builder", "ibv_wr_start was called twice");
        return;
    }
    open_batch(qp);
    qp->building = true;
}

static void wr_abort(struct ibv_qp_ex *ex)
{
    struct qp *qp = (struct qp *)ex;

    unbuild(qp, qp->queued);
    qp->building = qp->needs_data = false;
}

static inline void check_builder(struct qp *qp)
{
    if (!qp->building || qp->needs_data)
        refuse(qp, "builder", "ibv_wr_start is missing, or a request was given no data setter");
}

static int wr_complete(struct ibv_qp_ex *ex)
{
    struct qp *qp = (struct qp *)ex;

    check_builder(qp);
    for (uint32_t i = qp->queued; i != qp->built; i++)
        check(qp, &qp->queue[i & qp->mask], qp->builders);
    if (qp->misbuilt) {
        wr_abort(ex);
        return qp->misbuilt;
    }
    qp->building = false;
    ring_doorbell(qp);
    return 0;
}

static inline struct message *wr_begin(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode,
                                       uint32_t rkey, uint64_t remote)
{
    struct qp *qp = (struct qp *)ex;

    check_builder(qp);
    struct message *message = begin(qp, opcode, ex->wr_id, ex->wr_flags);
    message->rkey = rkey;
    message->remote = remote;
    qp->needs_data = true;
    return message;
}

static void wr_send(struct ibv_qp_ex *ex)
{
    wr_begin(ex, IBV_WR_SEND, 0, 0);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 imm)
{
    wr_begin(ex, IBV_WR_SEND_WITH_IMM, 0, 0)->imm = imm;
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote)
{
    wr_begin(ex, IBV_WR_RDMA_WRITE, rkey, remote);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote, __be32 imm)
{
    wr_begin(ex, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, remote)->imm = imm;
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote)
{
    wr_begin(ex, IBV_WR_RDMA_READ, rkey, remote);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote, uint64_t add)
{
    wr_begin(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, remote)->operand = add;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote,
                              uint64_t compare, uint64_t swap)
{
    struct message *message = wr_begin(ex, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, remote);

    message->operand = compare;
    message->swap = swap;
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
    struct qp *qp = (struct qp *)ex;

    if (qp->built == qp->queued || qp->verbs.qp_type != IBV_QPT_UD)
        refuse(qp, "builder", "ibv_wr_set_ud_addr with no datagram to address");
    struct message *message = newest(qp);
    message->ah = (struct ah *)ah;
    message->qpn = qpn;
    message->qkey = qkey;
}

static inline struct qp *wr_data(struct ibv_qp_ex *ex)
{
    struct qp *qp = (struct qp *)ex;

    if (!qp->needs_data)
        refuse(qp, "builder", "a data setter follows no request");
    qp->needs_data = false;
    return qp;
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
    add_buffer(wr_data(ex), lkey, address, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list)
{
    struct qp *qp = wr_data(ex);

    if (count > qp->attr.cap.max_send_sge)
        refuse(qp, "request", "a send has more SGEs than its QP");
    else if (count)
        add_buffer(qp, list->lkey, list->addr, list->length);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *data, size_t length)
{
    add_inline(wr_data(ex), data, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
                                    const struct ibv_data_buf *list)
{
    struct qp *qp = wr_data(ex);

    for (size_t i = 0; i < count; i++)
        add_inline(qp, list[i].addr, list[i].length);
}

void post_install_builders(struct ibv_qp_ex *ex)
{
    ex->wr_start = wr_start;
    ex->wr_complete = wr_complete;
    ex->wr_abort = wr_abort;
    ex->wr_send = wr_send;
    ex->wr_send_imm = wr_send_imm;
    ex->wr_rdma_write = wr_rdma_write;
    ex->wr_rdma_write_imm = wr_rdma_write_imm;
    ex->wr_rdma_read = wr_rdma_read;
    ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
    ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
    ex->wr_set_ud_addr = wr_set_ud_addr;
    ex->wr_set_sge = wr_set_sge;
    ex->wr_set_sge_list = wr_set_sge_list;
    ex->wr_set_inline_data = wr_set_inline_data;
    ex->wr_set_inline_data_list = wr_set_inline_data_list;
}
