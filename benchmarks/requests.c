/* Builds a session's work requests, once, before anything is timed. */
#include "fastpath.h"

#include <endian.h>

static enum ibv_wr_opcode opcode_of(const rb_session *session)
{
    switch (session->kernel->op) {
    case RB_WRITE:
        return session->consumes ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
    case RB_READ:
        return IBV_WR_RDMA_READ;
    case RB_ATOMIC:
        return session->work.compare_and_swap ? IBV_WR_ATOMIC_CMP_AND_SWP
                                              : IBV_WR_ATOMIC_FETCH_AND_ADD;
    default: /* a reply that may be late or lost must say which message it answers */
        return session->lossy && session->kernel->kind == RB_LATENCY ? IBV_WR_SEND_WITH_IMM
                                                                     : IBV_WR_SEND;
    }
}

static void address_datagram(const rb_session *session, const rb_lane *lane,
                             struct ibv_send_wr *request)
{
    const rb_queue *queue = &session->link->queues[lane - session->lanes];
    request->wr.ud.ah = queue->ah;
    request->wr.ud.remote_qpn = queue->remote_qp;
    request->wr.ud.remote_qkey = queue->qkey;
}

/* One message between an `out` slot at one end and an `in` slot at the other. */
static void build(const rb_session *session, const rb_lane *lane, struct ibv_send_wr *request,
                  uint32_t out, uint32_t in)
{
    rb_op op = session->kernel->op;
    bool fetches = op == RB_READ || op == RB_ATOMIC;
    uint64_t source = rb_out_offset(session, out), sink = rb_in_offset(session, in);
    const rb_keys *keys = &session->link->peer.keys;
    struct ibv_sge *piece = &session->pieces[request - session->requests];
    *piece = (struct ibv_sge){(uintptr_t)rb_at(session, fetches ? sink : source),
                              (uint32_t)session->size, session->region->mr->lkey};
    *request = (struct ibv_send_wr){.sg_list = piece, .num_sge = 1, .opcode = opcode_of(session)};
    request->imm_data = htobe32(in);
    if (!fetches && session->size <= session->work.link.inline_size)
        request->send_flags = IBV_SEND_INLINE;
    if (op == RB_ATOMIC) {
        request->wr.atomic.remote_addr = keys->data + source;
        request->wr.atomic.rkey = keys->data_key;
        request->wr.atomic.compare_add = !session->work.compare_and_swap;
    } else if (op == RB_SEND) {
        address_datagram(session, lane, request);
    } else {
        request->wr.rdma.remote_addr = keys->data + (fetches ? source : sink);
        request->wr.rdma.rkey = keys->data_key;
    }
}

static void signal_for(const rb_session *session, const rb_lane *lane, struct ibv_send_wr *request,
                       uint32_t messages)
{
    request->send_flags |= IBV_SEND_SIGNALED;
    request->wr_id = rb_request_id((uint64_t)(lane - session->lanes), messages);
}

/* Two sources alternate, so that no message equals the one before it. */
static void build_turns(const rb_session *session, const rb_lane *lane)
{
    for (uint32_t i = 0; i < RB_TURNS; i++) {
        build(session, lane, &lane->requests[i], i % 2, 0);
        if ((i + 1) % session->work.signal_every == 0)
            signal_for(session, lane, &lane->requests[i], session->work.signal_every);
    }
}

/* On iWARP a write or send completes once TCP has it. A read behind it proves that it arrived. */
static void build_proof(const rb_session *session, const rb_lane *lane)
{
    struct ibv_send_wr *proof = &lane->requests[session->work.batch];
    *proof = rb_control_request(session, lane, &session->pieces[proof - session->requests],
                                &session->control->scratch, 1);
    proof->opcode = IBV_WR_RDMA_READ;
    proof->wr.rdma.remote_addr = session->link->peer.keys.control;
    proof->wr.rdma.rkey = session->link->peer.keys.control_key;
    signal_for(session, lane, proof, session->work.batch);
    proof[-1].next = proof;
}

static void build_batch(const rb_session *session, const rb_lane *lane)
{
    const rb_pair_settings *work = &session->work;
    for (uint32_t i = 0; i < work->batch; i++) {
        struct ibv_send_wr *request = &lane->requests[i];
        uint32_t in = ((uint32_t)(lane - session->lanes) * session->layout.lane_ins + i) %
                      session->layout.ins;
        build(session, lane, request, in % session->layout.outs, in);
        request->next = (i + 1) % work->post_list ? request + 1 : NULL;
        if (!work->proven_by_read && (i + 1) % work->signal_every == 0)
            signal_for(session, lane, request, work->signal_every);
    }
    if (work->proven_by_read)
        build_proof(session, lane);
}

void rb_requests_build(rb_session *session, uint64_t size)
{
    bool streams = session->kernel->kind == RB_BANDWIDTH;
    size_t each = streams ? session->work.batch + 1 : RB_TURNS, lanes = session->work.link.qps;
    if (!session->requests) {
        session->requests = rb_alloc(lanes * each, sizeof *session->requests);
        session->pieces = rb_alloc(lanes * each, sizeof *session->pieces);
    }
    session->size = size;
    for (size_t i = 0; i < lanes; i++) {
        session->lanes[i].requests = session->requests + i * each;
        (streams ? build_batch : build_turns)(session, &session->lanes[i]);
    }
}

struct ibv_send_wr rb_control_request(const rb_session *session, const rb_lane *lane,
                                      struct ibv_sge *piece, void *from, uint32_t bytes)
{
    *piece = (struct ibv_sge){(uintptr_t)from, bytes, session->rig->strict.mr->lkey};
    struct ibv_send_wr request = {.sg_list = piece, .num_sge = bytes > 0, .opcode = IBV_WR_SEND};
    address_datagram(session, lane, &request);
    return request;
}

bool rb_post_chore(rb_session *session, rb_lane *lane, struct ibv_send_wr *request)
{
    signal_for(session, lane, request, 0);
    lane->chores++;
    return rb_post_list(session, lane->qp, request);
}
