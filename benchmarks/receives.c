/* The receive side: reposting, credits, and the empty messages that mark a test's phases. */
#include "fastpath.h"

#include <endian.h>

enum {
    UNRELIABLE_COPIES = 4, /* of a mark */
    MOST_CONTROLS = RB_SPARE_SENDS / 2,
};

static bool post_receives(rb_session *session, const rb_qp_state *qp, uint32_t count)
{
    struct ibv_recv_wr *first = &session->receives[RB_POLL - count], *bad;
    int failure = session->conn->srq ? ibv_post_srq_recv(session->conn->srq, first, &bad)
                                     : ibv_post_recv(qp->verbs, first, &bad);
    return !failure || rb_bad_call(session, "post a receive", failure);
}

/* To be verified, each message of a burst must land in a slot of its own. */
static void aim_receive(rb_session *session, rb_qp_state *qp)
{
    const rb_layout *layout = &session->layout;
    uint64_t index = (uint64_t)(qp - session->qps);
    uint64_t slot = session->conn->srq
                        ? session->qps[0].next_slot++ % layout->ins
                        : index * layout->ins_per_qp + qp->next_slot++ % layout->ins_per_qp;
    session->receives[RB_POLL - 1].wr_id = slot;
    session->receive_sge.addr =
        (uintptr_t)rb_at(session, rb_in_offset(session, slot)) - session->header;
}

static bool repost(rb_session *session, rb_qp_state *qp, uint32_t count)
{
    bool apart = session->settings.verify && session->kernel->op == RB_SEND;
    for (uint32_t some; count; count -= some) {
        some = apart ? 1 : RB_MIN(count, RB_POLL);
        if (apart)
            aim_receive(session, qp);
        if (!post_receives(session, qp, some))
            return false;
    }
    return true;
}

bool rb_post_first_receives(void *context, uint32_t queue)
{
    rb_session *session = context;
    rb_qp_state *qp = &session->qps[queue];
    qp->verbs = session->conn->queues[queue].qp;
    qp->extended = session->conn->queues[queue].extended;
    if (qp->has_receives && session->conn->srq)
        return true; /* the queue pair was made anew, but its receives are still there */
    qp->has_receives = true;
    return repost(session, qp, session->settings.link.receive_depth);
}

/* An adapter acknowledges a send before the receiver has reposted, so only credits pace it. */
bool rb_grant_credit(rb_session *session, rb_qp_state *qp)
{
    size_t index = (size_t)(qp - session->qps);
    uint64_t *granted = &session->control->granted[index];
    if (!session->uses_credits ||
        qp->reposted - *granted < session->settings.link.receive_depth / 4 ||
        qp->controls >= MOST_CONTROLS)
        return true;
    *granted = qp->reposted;
    struct ibv_sge sge;
    struct ibv_send_wr request = rb_control_request(session, qp, &sge, granted, sizeof *granted);
    request.opcode = IBV_WR_RDMA_WRITE;
    request.wr.rdma.remote_addr = session->conn->peer.keys.control + index * sizeof *granted;
    request.wr.rdma.rkey = session->conn->peer.keys.control_key;
    return rb_post_control(session, qp, &request);
}

static rb_qp_state *find_qp(rb_session *session, uint32_t qp_number)
{
    uint32_t qps = session->settings.link.qps;
    for (uint32_t i = 1; i < qps && session->qps[session->last_qp].verbs->qp_num != qp_number; i++)
        session->last_qp = (session->last_qp + 1) % qps;
    return &session->qps[session->last_qp];
}

/* Where marks can be lost they carry their number. */
static void take_mark(rb_session *session, rb_qp_state *qp, const struct ibv_wc *completion)
{
    qp->peer_marks = session->unreliable ? RB_MAX(qp->peer_marks, be32toh(completion->imm_data))
                                         : qp->peer_marks + 1;
    session->peer_marks = qp->peer_marks;
    for (uint32_t i = 0; i < session->settings.link.qps; i++)
        session->peer_marks = RB_MIN(session->peer_marks, session->qps[i].peer_marks);
}

static void record_slot(rb_session *session, const struct ibv_wc *completion)
{
    uint32_t slot = (uint32_t)completion->wr_id;
    if (completion->opcode == IBV_WC_RECV_RDMA_WITH_IMM && session->kernel->kind == RB_BANDWIDTH)
        slot = be32toh(completion->imm_data);
    if (session->arrived_count < session->layout.ins)
        session->arrived_slots[session->arrived_count++] = slot % session->layout.ins;
}

bool rb_take_receives(rb_session *session, const struct ibv_wc *completions, int count)
{
    bool good = count >= 0 || rb_bad_call(session, "poll for completions", count);
    for (int i = 0; i < count; i++)
        if (RB_UNLIKELY(completions[i].status != IBV_WC_SUCCESS))
            good = rb_bad_completion(session, completions[i].status, completions[i].vendor_err);
    uint64_t before = session->results.arrived;
    for (int first = 0, end = 0; good && first < count; first = end) {
        rb_qp_state *qp = find_qp(session, completions[first].qp_num);
        for (; end < count && completions[end].qp_num == completions[first].qp_num; end++) {
            if (!rb_is_message(session, &completions[end])) {
                take_mark(session, qp, &completions[end]);
                continue;
            }
            session->results.arrived++;
            if (session->arrived_slots)
                record_slot(session, &completions[end]);
        }
        qp->reposted += (uint64_t)(end - first);
        good = repost(session, qp, (uint32_t)(end - first)) && rb_grant_credit(session, qp);
        if (good && qp->controls >= MOST_CONTROLS / 2)
            good = rb_reap_sends(session) >= 0;
    }
    if (session->unreliable && session->results.arrived > before) {
        session->last_arrival = rb_now(session, false);
        session->first_arrival =
            session->first_arrival ? session->first_arrival : session->last_arrival;
    }
    return good;
}

int rb_reap_receives(rb_session *session)
{
    struct ibv_wc completions[RB_POLL];
    int count = ibv_poll_cq(session->conn->receive_cq, RB_POLL, completions);
    return !count || rb_take_receives(session, completions, count) ? count : -1;
}

bool rb_serve(rb_session *session)
{
    for (uint64_t spins = 1; !rb_phase_is_over(session); spins++) {
        int count = rb_reap_receives(session);
        if (count < 0 || (!count && !rb_keep_waiting(session, spins, RB_WATCH_RECEIVES)))
            return false;
        spins = count ? 0 : spins;
    }
    return true;
}

static bool send_marks(rb_session *session)
{
    RB_EACH (rb_qp_state, qp, session->qps, session->settings.link.qps) {
        struct ibv_sge sge;
        struct ibv_send_wr request = rb_control_request(session, qp, &sge, NULL, 0);
        if (session->unreliable) {
            request.opcode = IBV_WR_SEND_WITH_IMM;
            request.imm_data = htobe32(session->marks + 1);
        }
        if (qp->controls >= MOST_CONTROLS / 2 && !rb_await_controls(session))
            return false;
        for (int copy = 0; copy < (session->unreliable ? UNRELIABLE_COPIES : 1); copy++)
            if (!rb_post_control(session, qp, &request))
                return false;
    }
    return true;
}

bool rb_exchange_marks(rb_session *session)
{
    /* The first marks must arrive, to show that there is a path. Later ones may be lost. */
    session->give_up_s = session->unreliable && session->lead && session->marks
                             ? session->settings.deadlines.lost_marks_s
                             : 0;
    bool good = session->lead
                    ? send_marks(session) && rb_serve(session) && rb_await_controls(session)
                    : rb_serve(session) && send_marks(session);
    session->marks++;
    session->give_up_s = 0;
    session->gave_up = false;
    return good;
}
