/* Posts and polls, through both APIs of each. */
#include "trace.h"

#include <inttypes.h>
#include <stdlib.h>

#define DRIVER(verbs) (traced_find(verbs)->real.context.context.ops)

/* Returns what to XOR into this request's rkey: TRACE_BAD_RKEY=N spoils the Nth that has one. */
static uint32_t spoiler(const struct ibv_qp *qp)
{
    static long left = -1;

    if (left < 0) {
        const char *setting = getenv("TRACE_BAD_RKEY");
        left = setting ? strtol(setting, NULL, 10) : 0;
    }
    if (left <= 0 || --left > 0)
        return 0;
    log_line("inject %d", number_of(qp));
    return 0x400055;
}

static void log_send(const struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint64_t length,
                     unsigned flags)
{
    static const char *const names[] = {"write", "write_imm", "send",     "send_imm",
                                        "read",  "cmp_swap",  "fetch_add"};
    const struct traced *traced = traced_find(qp);

    log_line("send %d %s %" PRIu64 " %d", traced->number,
             opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD ? names[opcode] : "other", length,
             traced->signal_all || flags & IBV_SEND_SIGNALED);
}

static uint64_t total_length(const struct ibv_sge *list, size_t count)
{
    uint64_t length = 0;

    for (size_t i = 0; i < count; i++)
        length += list[i].length;
    return length;
}

static uint32_t *rkey_of(struct ibv_send_wr *wr)
{
    if (wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM)
        return NULL;
    return wr->opcode >= IBV_WR_ATOMIC_CMP_AND_SWP ? &wr->wr.atomic.rkey : &wr->wr.rdma.rkey;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad)
{
    uint32_t *spoiled = NULL, change = 0;

    for (struct ibv_send_wr *wr = list; wr && !spoiled; wr = wr->next)
        if (rkey_of(wr) && wr->num_sge && (change = spoiler(qp)))
            spoiled = rkey_of(wr);
    if (spoiled)
        *spoiled ^= change;
    int error = DRIVER(qp->context).post_send(qp, list, bad);
    if (spoiled)
        *spoiled ^= change;
    for (const struct ibv_send_wr *wr = list; wr && !(error && wr == *bad); wr = wr->next)
        log_send(qp, wr->opcode, total_length(wr->sg_list, (size_t)wr->num_sge), wr->send_flags);
    return error;
}

static int log_receives(const void *queue, const struct ibv_recv_wr *wr, int error,
                        struct ibv_recv_wr **bad)
{
    int count = 0;

    for (; wr && !(error && wr == *bad); wr = wr->next)
        count++;
    log_line("recv %d %d", number_of(queue), count);
    return error;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    return log_receives(qp, wr, DRIVER(qp->context).post_recv(qp, wr, bad), bad);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    return log_receives(srq, wr, DRIVER(srq->context).post_srq_recv(srq, wr, bad), bad);
}

static void log_completion(const struct ibv_context *context, const struct ibv_wc *wc)
{
    static const char *const sends[] = {"send", "write", "read", "cmp_swap", "fetch_add"};
    const char *name = wc->opcode <= IBV_WC_FETCH_ADD ? sends[wc->opcode] : "other";

    if (wc->status != IBV_WC_SUCCESS)
        name = "error"; /* its opcode and length are undefined */
    else if (wc->opcode & IBV_WC_RECV)
        name = wc->opcode == IBV_WC_RECV ? "recv" : "recv_imm";
    log_line("wc %d %s %d %u", number_of_qp(context, wc->qp_num), name, wc->status,
             wc->status == IBV_WC_SUCCESS ? wc->byte_len : 0);
}

static int poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc)
{
    int count = DRIVER(cq->context).poll_cq(cq, wanted, wc);

    if (count <= 0)
        log_empty_poll();
    for (int i = 0; i < count; i++)
        log_completion(cq->context, &wc[i]);
    return count;
}

void divert_data_path(struct ibv_context *context)
{
    context->ops.post_send = post_send;
    context->ops.post_recv = post_recv;
    context->ops.post_srq_recv = post_srq_recv;
    context->ops.poll_cq = poll_cq;
}

static int log_polled(struct ibv_cq_ex *cq, int error)
{
    if (error) {
        log_empty_poll();
        return error;
    }
    log_completion(cq->context, &(struct ibv_wc){.status = cq->status,
                                                 .opcode = ibv_wc_read_opcode(cq),
                                                 .byte_len = ibv_wc_read_byte_len(cq),
                                                 .qp_num = ibv_wc_read_qp_num(cq)});
    return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
    return log_polled(cq, traced_find(cq)->real.cq.start_poll(cq, attr));
}

static int next_poll(struct ibv_cq_ex *cq)
{
    return log_polled(cq, traced_find(cq)->real.cq.next_poll(cq));
}

void divert_polling(struct ibv_cq_ex *cq)
{
    traced_add(cq)->real.cq = *cq;
    cq->start_poll = start_poll;
    cq->next_poll = next_poll;
}

static const struct ibv_qp_ex *begin(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode)
{
    struct traced *traced = traced_find(qp);

    traced->opcode = opcode;
    return &traced->real.qp;
}

static void wr_send(struct ibv_qp_ex *qp)
{
    begin(qp, IBV_WR_SEND)->wr_send(qp);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 imm)
{
    begin(qp, IBV_WR_SEND_WITH_IMM)->wr_send_imm(qp, imm);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote)
{
    begin(qp, IBV_WR_RDMA_WRITE)->wr_rdma_write(qp, rkey ^ spoiler(&qp->qp_base), remote);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote, __be32 imm)
{
    begin(qp, IBV_WR_RDMA_WRITE_WITH_IMM)
        ->wr_rdma_write_imm(qp, rkey ^ spoiler(&qp->qp_base), remote, imm);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote)
{
    begin(qp, IBV_WR_RDMA_READ)->wr_rdma_read(qp, rkey ^ spoiler(&qp->qp_base), remote);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote,
                              uint64_t compare, uint64_t swap)
{
    begin(qp, IBV_WR_ATOMIC_CMP_AND_SWP)
        ->wr_atomic_cmp_swp(qp, rkey ^ spoiler(&qp->qp_base), remote, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote, uint64_t add)
{
    begin(qp, IBV_WR_ATOMIC_FETCH_AND_ADD)
        ->wr_atomic_fetch_add(qp, rkey ^ spoiler(&qp->qp_base), remote, add);
}

/* A request is logged with its data, the last part that every request has. */
static const struct ibv_qp_ex *finish(struct ibv_qp_ex *qp, uint64_t length)
{
    const struct traced *traced = traced_find(qp);

    log_send(&qp->qp_base, traced->opcode, length, qp->wr_flags);
    return &traced->real.qp;
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
    finish(qp, length)->wr_set_sge(qp, lkey, address, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
    finish(qp, total_length(list, count))->wr_set_sge_list(qp, count, list);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
    finish(qp, length)->wr_set_inline_data(qp, data, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                    const struct ibv_data_buf *list)
{
    uint64_t length = 0;

    for (size_t i = 0; i < count; i++)
        length += list[i].length;
    finish(qp, length)->wr_set_inline_data_list(qp, count, list);
}

void divert_builders(struct ibv_qp_ex *qp)
{
    traced_find(qp)->real.qp = *qp;
    qp->wr_send = wr_send;
    qp->wr_send_imm = wr_send_imm;
    qp->wr_rdma_write = wr_rdma_write;
    qp->wr_rdma_write_imm = wr_rdma_write_imm;
    qp->wr_rdma_read = wr_rdma_read;
    qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
    qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
    qp->wr_set_sge = wr_set_sge;
    qp->wr_set_sge_list = wr_set_sge_list;
    qp->wr_set_inline_data = wr_set_inline_data;
    qp->wr_set_inline_data_list = wr_set_inline_data_list;
}
