/* Marks: the empty messages with which the two ends begin and end each phase of a test. */
#include "fastpath.h"

#include <endian.h>

static const int UNRELIABLE_COPIES = 4; /* of a mark, where it may be lost */

/* Takes what arrives until the peer's next mark. */
bool rb_serve(rb_session *session)
{
    for (uint64_t spins = 0; !rb_phase_is_over(session);)
        if (!rb_keep_waiting(session, &spins, rb_reap_receives(session), RB_WATCH_RECEIVES))
            return false;
    return true;
}

static bool send_marks(rb_session *session)
{
    enum ibv_wr_opcode opcode = session->mode.unreliable ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
    RB_EACH (rb_qp_state, qp, session->resources.qps, session->settings.conn.qps) {
        struct ibv_sge sge;
        struct ibv_send_wr request = rb_control_request(session, qp, opcode, &sge, NULL, 0);
        request.imm_data = htobe32(session->traffic.marks + 1);
        if (qp->controls >= RB_MOST_CONTROLS / 2 && !rb_await_controls(session))
            return false;
        for (int copy = 0; copy < (session->mode.unreliable ? UNRELIABLE_COPIES : 1); copy++)
            if (!rb_post_control(session, qp, &request))
                return false;
    }
    return true;
}

bool rb_exchange_marks(rb_session *session)
{
    /* The first marks must arrive, to show that there is a path. Later ones may be lost. */
    if (session->mode.unreliable && session->mode.lead && session->traffic.marks)
        session->wait.give_up_s = session->settings.deadlines.lost_marks_s;
    bool good = session->mode.lead
                    ? send_marks(session) && rb_serve(session) && rb_await_controls(session)
                    : rb_serve(session) && send_marks(session);
    session->traffic.marks++;
    session->wait.give_up_s = 0;
    session->wait.gave_up = false;
    return good;
}

/*
 * A mark arrives after the write before it. The peer may write its next count before this is read.
 */
bool rb_exchange_counts(rb_session *session, uint64_t own, uint64_t *peers)
{
    rb_control *control = session->resources.control;
    rb_qp_state *qp = session->resources.qps;
    size_t turn = session->traffic.counts++ % 2;
    if (!rb_await_controls(session))
        return false;
    control->own_wanted = own;
    struct ibv_sge sge;
    struct ibv_send_wr request =
        rb_control_request(session, qp, IBV_WR_RDMA_WRITE, &sge, &control->own_wanted, sizeof own);
    request.wr.rdma.remote_addr += offsetof(rb_control, wanted) + turn * sizeof own;
    if (!rb_post_control(session, qp, &request) || !rb_exchange_marks(session))
        return false;
    *peers = ((const volatile uint64_t *)control->wanted)[turn];
    return true;
}
