/* What the kernels share. Posting and waiting are inlined into the timed loops. */
#pragma once

#include "rdmabench/session.h"

#define RB_LEAD_ONLY_KERNEL(name, summary, kind, op, loosest, lead) \
    bool lead(rb_session *, uint64_t);
#define RB_KERNEL(name, summary, kind, op, loosest, lead, follow) \
    bool lead(rb_session *, uint64_t), follow(rb_session *);
#include "rdmabench/kernels.def"
#undef RB_KERNEL
#undef RB_LEAD_ONLY_KERNEL

enum {
    RB_MOST_CONTROLS = RB_SPARE_SENDS / 2, /* in flight on a queue pair */
    RB_SPARE_RECEIVES = 4,                 /* that credits leave for marks */
};

/* Both record the failure and return false. */
bool rb_bad_completion(rb_session *session, enum ibv_wc_status status, uint32_t vendor_error);
bool rb_bad_call(rb_session *session, const char *doing, int failure);

/* A control request is one that is not measured. A read or write goes to the peer's rb_control. */
struct ibv_send_wr rb_control_request(const rb_session *session, const rb_qp_state *qp,
                                      enum ibv_wr_opcode opcode, struct ibv_sge *sge, void *from,
                                      uint32_t bytes);
bool rb_post_control(rb_session *session, rb_qp_state *qp, struct ibv_send_wr *request);

/* Counts the messages and marks that a poll returned, and reposts their receives. */
bool rb_take_receives(rb_session *session, const struct ibv_wc *completions, int count);
int rb_reap_receives(rb_session *session); /* how many completed, or -1 */
bool rb_grant_credit(rb_session *session, rb_qp_state *qp);

/* The address, for the adapter, of an offset in the buffer. */
RB_INLINE char *rb_at(const rb_session *session, uint64_t offset)
{
    return session->resources.buffer->start + offset;
}

RB_INLINE uint64_t rb_now(const rb_session *session, bool fast)
{
    return rb_ticks(fast || session->worker->clock.cycles);
}

/* Calls `body(..., fast, new_api)` with both as constants, wherever speed can show. */
#define RB_SPECIALISED(session, body, ...)                                                           \
    (!(session)->mode.fast              ? body(__VA_ARGS__, false, (session)->settings.conn.new_api) \
     : (session)->settings.conn.new_api ? body(__VA_ARGS__, true, true)                              \
                                        : body(__VA_ARGS__, true, false))

/* What a waiting loop polls itself. rb_wait_slow_path() polls the other completion queues. */
enum {
    RB_WATCH_SENDS = 1,
    RB_WATCH_RECEIVES = 2,
    RB_WATCH_MEMORY = 4
};

/* Looks for errors, keeps the deadline, and yields or sleeps. False on failure. */
bool rb_wait_slow_path(rb_session *session, unsigned watched, bool first);

/*
 * Call after each poll with how many things it `found`, or -1 if it failed. `spins` starts at 0
 * and counts the empty polls in a row. False on failure.
 */
RB_INLINE bool rb_keep_waiting(rb_session *session, uint64_t *spins, int found, unsigned watched)
{
    *spins = found ? 0 : *spins + 1;
    return found ? found > 0
                 : *spins & session->wait.spin_mask ||
                       rb_wait_slow_path(session, watched, *spins == session->wait.spin_mask + 1);
}

/* Returns how many completed, or -1. */
RB_INLINE int rb_reap_sends(rb_session *session)
{
    struct ibv_wc completions[RB_POLL];
    int count = ibv_poll_cq(session->resources.conn->send_cq, RB_POLL, completions);
    bool good = count >= 0 || rb_bad_call(session, "poll for completions", count);
    for (const struct ibv_wc *done = completions; done - completions < count; done++) {
        if (RB_UNLIKELY(done->status != IBV_WC_SUCCESS)) {
            good = rb_bad_completion(session, done->status, done->vendor_err);
            continue;
        }
        /* The id holds the queue pair and the messages completed, 0 for a control request. */
        rb_qp_state *qp = &session->resources.qps[done->wr_id >> 32];
        uint32_t messages = (uint32_t)done->wr_id;
        qp->completed += messages;
        session->traffic.completed += messages;
        if (RB_UNLIKELY(!messages)) {
            qp->controls--;
            good = good && rb_grant_credit(session, qp);
        }
    }
    return good ? count : -1;
}

RB_INLINE bool rb_post_list(rb_session *session, struct ibv_qp *qp, struct ibv_send_wr *first)
{
    struct ibv_send_wr *bad;
    int failure = ibv_post_send(qp, first, &bad);
    return !RB_UNLIKELY(failure) || rb_bad_call(session, "post a request", failure);
}

#if HAVE_DECL_IBV_WR_START
/* The id and flags hold for every request built from here on. */
RB_INLINE void rb_set_id_and_flags(struct ibv_qp_ex *qp, const struct ibv_send_wr *request)
{
    qp->wr_id = request->wr_id;
    qp->wr_flags = request->send_flags; /* rxe needs the inline flag here too */
}

/* Posts through ibv_wr_*. A caller that knows the last two arguments saves their branches. */
RB_INLINE bool rb_post_extended(rb_session *session, struct ibv_qp_ex *qp,
                                const struct ibv_send_wr *wr, enum ibv_wr_opcode opcode,
                                bool inlined)
{
    ibv_wr_start(qp);
    if (opcode == IBV_WR_RDMA_WRITE) {
        ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
    } else if (opcode == IBV_WR_RDMA_READ) {
        ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
    } else if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
        ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
    } else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
                                wr->wr.atomic.compare_add);
    } else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
        ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
                              wr->wr.atomic.compare_add, wr->wr.atomic.swap);
    } else {
        if (opcode == IBV_WR_SEND)
            ibv_wr_send(qp);
        else
            ibv_wr_send_imm(qp, wr->imm_data);
        if (session->mode.header)
            ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
    }
    const struct ibv_sge *sge = wr->sg_list;
    if (inlined)
        ibv_wr_set_inline_data(qp, (void *)(uintptr_t)sge->addr, sge->length);
    else
        ibv_wr_set_sge(qp, sge->lkey, sge->addr, sge->length);
    int failure = ibv_wr_complete(qp);
    return !RB_UNLIKELY(failure) || rb_bad_call(session, "post a request", failure);
}
#else /* Without ibv_wr_*, no port offers the new API and these are never reached. */
#define rb_set_id_and_flags(qp, request) ((void)(qp), (void)(request))
#define rb_post_extended(session, qp, wr, opcode, inlined) ((void)(opcode), (void)(inlined), false)
#endif

/* Posts a ping-pong's next message. The requests take turns, so none is built here. */
RB_INLINE bool rb_post_next(rb_session *session, rb_qp_state *qp, bool new_api)
{
    struct ibv_send_wr *request = &qp->requests[qp->posted++ % RB_RING];
    if (!new_api)
        return rb_post_list(session, qp->verbs, request);
    rb_set_id_and_flags(qp->extended, request);
    return rb_post_extended(session, qp->extended, request, request->opcode,
                            request->send_flags & IBV_SEND_INLINE);
}

bool rb_make_room(rb_session *session, rb_qp_state *qp);

/* Reaps a ping-pong's signalled request half a ring later, when that needs no waiting. */
RB_INLINE bool rb_keep_room(rb_session *session, rb_qp_state *qp)
{
    return qp->posted % RB_RING != RB_RING / 2 || rb_make_room(session, qp);
}

/* Whether a receive is the test's, not a mark. */
RB_INLINE bool rb_is_message(const rb_session *session, const struct ibv_wc *completion)
{
    return completion->status == IBV_WC_SUCCESS &&
           (completion->byte_len != session->mode.header || completion->opcode != IBV_WC_RECV);
}

RB_INLINE bool rb_phase_is_over(const rb_session *session)
{
    return session->traffic.peer_marks > session->traffic.marks || session->wait.gave_up;
}

/*
 * Waits for the next message, which the caller passes to rb_take_receives() once it has replied.
 * Returns 1, or 0 at the peer's mark or on giving up, or -1 on failure.
 */
RB_INLINE int rb_await_message(rb_session *session, struct ibv_wc *completion)
{
    struct ibv_cq *cq = session->resources.conn->receive_cq;
    for (uint64_t spins = 0;;) {
        int count = ibv_poll_cq(cq, 1, completion);
        if (count > 0 && rb_is_message(session, completion))
            return 1;
        if ((count && !rb_take_receives(session, completion, count)) ||
            !rb_keep_waiting(session, &spins, count, RB_WATCH_RECEIVES))
            return -1;
        if (rb_phase_is_over(session))
            return 0;
    }
}
