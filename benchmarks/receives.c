/* The receive side: posting receives, taking their completions, and granting credits. */
#include "fastpath.h"

#include <endian.h>

static void aim_receives(rb_session *session, uint32_t slot)
{
    session->resources.receives[RB_POLL - 1].wr_id = slot;
    session->resources.receive_sge.addr =
        (uintptr_t)rb_at(session, rb_in_offset(session, slot)) - session->mode.header;
}

/* Builds one list, whose tail of any length can be posted. */
void rb_receives_build(rb_session *session)
{
    struct ibv_recv_wr *list = session->resources.receives;
    struct ibv_sge *sge = &session->resources.receive_sge;
    uint64_t room = session->kernel->op == RB_SEND ? session->mode.size
                                                   : sizeof session->resources.control->message;
    sge->length = (uint32_t)room + session->mode.header;
    sge->lkey = session->resources.buffer->mr->lkey;
    for (size_t i = 0; i < RB_POLL; i++)
        list[i] = (struct ibv_recv_wr){0, i + 1 < RB_POLL ? &list[i + 1] : NULL, sge, 1};
    aim_receives(session, 0);
}

static bool repost(rb_session *session, rb_qp_state *qp, uint32_t count)
{
    const rb_layout *layout = &session->mode.layout;
    struct ibv_srq *srq = session->resources.conn->srq;
    /* To be verified, each message of a burst must land in a slot of its own. */
    bool apart = session->settings.verify && session->kernel->op == RB_SEND;
    for (uint32_t some; count; count -= some) {
        some = apart ? 1 : RB_MIN(count, RB_POLL);
        if (apart && srq)
            aim_receives(session, session->resources.qps[0].next_slot++ % layout->ins);
        else if (apart)
            aim_receives(session,
                         qp->index * layout->ins_per_qp + qp->next_slot++ % layout->ins_per_qp);
        struct ibv_recv_wr *first = &session->resources.receives[RB_POLL - some], *bad;
        int failure =
            srq ? ibv_post_srq_recv(srq, first, &bad) : ibv_post_recv(qp->verbs, first, &bad);
        if (failure)
            return rb_bad_call(session, "post a receive", failure);
    }
    return true;
}

bool rb_post_first_receives(void *context, uint32_t queue, bool kept)
{
    rb_session *session = context;
    rb_qp_state *qp = &session->resources.qps[queue];
    qp->index = queue;
    qp->verbs = session->resources.conn->queues[queue].qp;
    qp->extended = session->resources.conn->queues[queue].extended;
    if (kept)
        return true;
    if (qp->has_receives && session->resources.conn->srq)
        return true; /* the queue pair was made anew, but its receives are still there */
    qp->has_receives = true;
    return repost(session, qp, session->settings.conn.receive_depth);
}

/* An adapter acknowledges a send before the receiver has reposted, so only credits pace it. */
bool rb_grant_credit(rb_session *session, rb_qp_state *qp)
{
    uint64_t *granted = &session->resources.control->granted[qp->index];
    if (!session->mode.uses_credits ||
        qp->reposted - *granted < session->settings.conn.receive_depth / 4 ||
        qp->controls >= RB_MOST_CONTROLS)
        return true;
    *granted = qp->reposted;
    struct ibv_sge sge;
    struct ibv_send_wr request =
        rb_control_request(session, qp, IBV_WR_RDMA_WRITE, &sge, granted, sizeof *granted);
    request.wr.rdma.remote_addr += qp->index * sizeof *granted;
    return rb_post_control(session, qp, &request);
}

static rb_qp_state *find_qp(rb_session *session, uint32_t qp_number)
{
    uint32_t count = session->settings.conn.qps, *last = &session->traffic.last_qp;
    for (uint32_t i = 1; i < count && session->resources.qps[*last].verbs->qp_num != qp_number; i++)
        *last = (*last + 1) % count;
    return &session->resources.qps[*last];
}

/* Where marks can be lost they carry their number. */
static void take_mark(rb_session *session, rb_qp_state *qp, const struct ibv_wc *completion)
{
    uint32_t number = session->mode.unreliable ? be32toh(completion->imm_data) : qp->peer_marks + 1;
    qp->peer_marks = RB_MAX(qp->peer_marks, number);
    session->traffic.peer_marks = qp->peer_marks;
    RB_EACH (const rb_qp_state, each, session->resources.qps, session->settings.conn.qps)
        session->traffic.peer_marks = RB_MIN(session->traffic.peer_marks, each->peer_marks);
}

static void record_slot(rb_session *session, const struct ibv_wc *completion)
{
    uint32_t slot = (uint32_t)completion->wr_id;
    if (completion->opcode == IBV_WC_RECV_RDMA_WITH_IMM && session->mode.streams)
        slot = be32toh(completion->imm_data);
    if (session->verify.slot_count < session->mode.layout.ins)
        session->verify.slots[session->verify.slot_count++] = slot % session->mode.layout.ins;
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
            if (session->verify.slots)
                record_slot(session, &completions[end]);
        }
        qp->reposted += (uint64_t)(end - first);
        good = repost(session, qp, (uint32_t)(end - first)) && rb_grant_credit(session, qp);
        if (good && qp->controls >= RB_MOST_CONTROLS / 2)
            good = rb_reap_sends(session) >= 0;
    }
    if (session->mode.unreliable && session->results.arrived > before) {
        session->traffic.last_arrival = rb_now(session, false);
        if (!session->traffic.first_arrival)
            session->traffic.first_arrival = session->traffic.last_arrival;
    }
    return good;
}

int rb_reap_receives(rb_session *session)
{
    struct ibv_wc completions[RB_POLL];
    int count = ibv_poll_cq(session->resources.conn->receive_cq, RB_POLL, completions);
    return !count || rb_take_receives(session, completions, count) ? count : -1;
}
