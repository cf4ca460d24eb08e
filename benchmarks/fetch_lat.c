/* read_lat and atomic_lat: the peer's adapter answers, and the completion ends the round trip. */
#include "fastpath.h"

#include <errno.h>

RB_INLINE bool await_extended(rb_session *session, struct ibv_cq_ex *cq,
                              struct ibv_poll_cq_attr *attr)
{
    int failure = ibv_start_poll(cq, attr);
    for (uint64_t spins = 0; RB_UNLIKELY(failure);) {
        if (failure != ENOENT)
            return rb_bad_call(session, "poll for completions", failure);
        if (!rb_keep_waiting(session, &spins, 0, RB_WATCH_SENDS))
            return false;
        failure = ibv_start_poll(cq, attr);
    }
    bool good = !RB_UNLIKELY(cq->status != IBV_WC_SUCCESS) ||
                rb_bad_completion(session, cq->status, ibv_wc_read_vendor_err(cq));
    ibv_end_poll(cq);
    return good;
}

RB_INLINE bool await_classic(rb_session *session, struct ibv_cq *cq, struct ibv_wc *done)
{
    int count = ibv_poll_cq(cq, 1, done);
    for (uint64_t spins = 0; RB_UNLIKELY(count <= 0);) {
        if (count < 0)
            return rb_bad_call(session, "poll for completions", count);
        if (!rb_keep_waiting(session, &spins, 0, RB_WATCH_SENDS))
            return false;
        count = ibv_poll_cq(cq, 1, done);
    }
    return !RB_UNLIKELY(done->status != IBV_WC_SUCCESS) ||
           rb_bad_completion(session, done->status, done->vendor_err);
}

RB_INLINE bool lead(rb_session *session, uint64_t count, enum ibv_wr_opcode opcode, bool fast,
                    bool new_api)
{
    const rb_qp_state qp = session->resources.qps[0];
    struct ibv_cq *cq = session->resources.conn->send_cq;
    struct ibv_cq_ex *extended_cq = session->resources.conn->extended_send_cq;
    struct ibv_poll_cq_attr attr = {0};
    struct ibv_wc done;
    if (new_api)
        rb_set_id_and_flags(qp.extended, qp.requests);
    uint64_t *stamp = session->stamps, *end = stamp + count;
    *stamp = rb_now(session, fast);
    do {
        if (new_api ? !rb_post_extended(session, qp.extended, qp.requests, opcode, false) ||
                          !await_extended(session, extended_cq, &attr)
                    : !rb_post_list(session, qp.verbs, qp.requests) ||
                          !await_classic(session, cq, &done))
            return false;
        *++stamp = rb_now(session, fast);
    } while (stamp != end);
    session->stamped = count;
    return true;
}

bool rb_fetch_lat_lead(rb_session *session, uint64_t count)
{
    enum ibv_wr_opcode opcode = session->resources.qps->requests->opcode;
    return opcode == IBV_WR_RDMA_READ
               ? RB_SPECIALISED(session, lead, session, count, IBV_WR_RDMA_READ)
               : RB_SPECIALISED(session, lead, session, count, opcode);
}
