/* Builds a session's work requests, once, before anything is timed. */
#include "fastpath.h"

#include <endian.h>

static enum ibv_wr_opcode opcode_of(const rb_session *session)
{
    switch (session->kernel->op) {
    case RB_WRITE:
        return session->mode.uses_receives ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
    case RB_READ:
        return IBV_WR_RDMA_READ;
    case RB_ATOMIC:
        return session->settings.compare_and_swap ? IBV_WR_ATOMIC_CMP_AND_SWP
                                                  : IBV_WR_ATOMIC_FETCH_AND_ADD;
    default: /* a reply that may be late or lost must say which message it answers */
        return session->mode.unreliable && !session->mode.streams ? IBV_WR_SEND_WITH_IMM
                                                                  : IBV_WR_SEND;
    }
}

static void address_datagram(const rb_session *session, const rb_qp_state *qp,
                             struct ibv_send_wr *request)
{
    const rb_queue_pair *queue = &session->resources.conn->queues[qp->index];
    request->wr.ud.ah = queue->ah;
    request->wr.ud.remote_qpn = queue->remote_qp;
    request->wr.ud.remote_qkey = queue->qkey;
}

/* One message between an `out` slot at one end and an `in` slot at the other. */
static void build(const rb_session *session, const rb_qp_state *qp, struct ibv_send_wr *request,
                  uint32_t out, uint32_t in)
{
    rb_op op = session->kernel->op;
    bool fetches = op == RB_READ || op == RB_ATOMIC;
    uint64_t source = rb_out_offset(session, out), sink = rb_in_offset(session, in);
    const rb_keys *keys = &session->resources.conn->peer.keys;
    struct ibv_sge *sge = &qp->sges[request - qp->requests];
    *sge = (struct ibv_sge){(uintptr_t)rb_at(session, fetches ? sink : source),
                            (uint32_t)session->mode.size, session->resources.buffer->mr->lkey};
    *request = (struct ibv_send_wr){.sg_list = sge, .num_sge = 1, .opcode = opcode_of(session)};
    request->imm_data = htobe32(in);
    if (!fetches && session->mode.size <= session->settings.conn.inline_size)
        request->send_flags = IBV_SEND_INLINE;
    if (op == RB_ATOMIC) {
        request->wr.atomic.remote_addr = keys->data + source;
        request->wr.atomic.rkey = keys->data_key;
        request->wr.atomic.compare_add = !session->settings.compare_and_swap;
    } else if (op == RB_SEND) {
        address_datagram(session, qp, request);
    } else {
        request->wr.rdma.remote_addr = keys->data + (fetches ? source : sink);
        request->wr.rdma.rkey = keys->data_key;
    }
}

static void signal_for(const rb_qp_state *qp, struct ibv_send_wr *request, uint32_t messages)
{
    request->send_flags |= IBV_SEND_SIGNALED;
    request->wr_id = (uint64_t)qp->index << 32 | messages;
}

/* Two sources alternate, so that no message equals the one before it. */
static void build_ring(const rb_session *session, const rb_qp_state *qp)
{
    for (uint32_t i = 0; i < RB_RING; i++) {
        build(session, qp, &qp->requests[i], i % 2, 0);
        if ((i + 1) % session->settings.signal_every == 0)
            signal_for(qp, &qp->requests[i], session->settings.signal_every);
    }
}

/* On iWARP a write or send completes once TCP has it. A read behind it proves that it arrived. */
static void build_proof(const rb_session *session, const rb_qp_state *qp)
{
    struct ibv_send_wr *proof = &qp->requests[session->settings.batch];
    *proof = rb_control_request(session, qp, IBV_WR_RDMA_READ, &qp->sges[session->settings.batch],
                                &session->resources.control->scratch, 1);
    signal_for(qp, proof, session->settings.batch);
    proof[-1].next = proof;
}

static void build_batch(const rb_session *session, const rb_qp_state *qp)
{
    const rb_pair_settings *pair = &session->settings;
    for (uint32_t i = 0; i < pair->batch; i++) {
        struct ibv_send_wr *request = &qp->requests[i];
        uint32_t in = (qp->index * session->mode.layout.ins_per_qp + i) % session->mode.layout.ins;
        build(session, qp, request, in % session->mode.layout.outs, in);
        request->next = (i + 1) % pair->post_list ? request + 1 : NULL;
        if (!pair->proven_by_read && (i + 1) % pair->signal_every == 0)
            signal_for(qp, request, pair->signal_every);
    }
    if (pair->proven_by_read)
        build_proof(session, qp);
}

void rb_requests_build(rb_session *session, uint64_t size)
{
    size_t count = session->mode.streams ? session->settings.batch + 1 : RB_RING;
    session->mode.size = size;
    RB_EACH (rb_qp_state, qp, session->resources.qps, session->settings.conn.qps) {
        if (!qp->requests) {
            qp->requests = rb_alloc(count, sizeof *qp->requests);
            qp->sges = rb_alloc(count, sizeof *qp->sges);
        }
        (session->mode.streams ? build_batch : build_ring)(session, qp);
    }
}

struct ibv_send_wr rb_control_request(const rb_session *session, const rb_qp_state *qp,
                                      enum ibv_wr_opcode opcode, struct ibv_sge *sge, void *from,
                                      uint32_t bytes)
{
    *sge = (struct ibv_sge){(uintptr_t)from, bytes, session->resources.control_mr->lkey};
    struct ibv_send_wr request = {.sg_list = sge, .num_sge = bytes > 0, .opcode = opcode};
    if (opcode == IBV_WR_RDMA_READ || opcode == IBV_WR_RDMA_WRITE) {
        request.wr.rdma.remote_addr = session->resources.conn->peer.keys.control;
        request.wr.rdma.rkey = session->resources.conn->peer.keys.control_key;
    } else {
        address_datagram(session, qp, &request);
    }
    return request;
}

bool rb_post_control(rb_session *session, rb_qp_state *qp, struct ibv_send_wr *request)
{
    signal_for(qp, request, 0);
    qp->controls++;
    return rb_post_list(session, qp->verbs, request);
}
