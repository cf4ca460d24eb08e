/* send_lat: each end sends, and polls for the receive that the answer completes. */
#include "fastpath.h"

#include <endian.h>

RB_INLINE bool lead(rb_session *session, uint64_t count, bool fast, bool new_api)
{
    rb_qp_state *qp = session->resources.qps;
    uint64_t *stamp = session->stamps, *end = stamp + count;
    struct ibv_wc reply;
    *stamp = rb_now(session, fast);
    while (stamp < end) {
        /* The last reply's receive is reposted while this message is on its way. */
        if (!rb_post_next(session, qp, new_api) ||
            (stamp > session->stamps && !rb_take_receives(session, &reply, 1)) ||
            !rb_keep_room(session, qp) || rb_await_message(session, &reply) <= 0)
            return false;
        *++stamp = rb_now(session, fast);
    }
    session->stamped = count;
    return !count || rb_take_receives(session, &reply, 1);
}

/* A reply counts as lost once it has taken far longer than the slowest so far. */
static double reply_timeout_s(const rb_session *session)
{
    const rb_pair_deadlines *deadlines = &session->settings.deadlines;
    double least = deadlines->lost_reply_least_s, most = deadlines->lost_reply_most_s;
    double usual = 20 * rb_seconds_in(session, session->measure.slowest);
    return session->measure.slowest ? RB_MIN(RB_MAX(usual, least), most) : most;
}

/* One round trip on UC or UD. It takes no sample if either message is lost. */
static bool lead_unreliable(rb_session *session)
{
    rb_qp_state *qp = session->resources.qps;
    __be32 number = htobe32((uint32_t)qp->posted);
    qp->requests[qp->posted % RB_RING].imm_data = number;
    session->wait.give_up_s = reply_timeout_s(session);
    session->stamps[0] = rb_now(session, false);
    if (!rb_post_next(session, qp, session->settings.conn.new_api) || !rb_keep_room(session, qp))
        return false;
    struct ibv_wc reply;
    int found;
    do {
        found = rb_await_message(session, &reply);
        session->stamps[1] = rb_now(session, false);
        if (found < 0 || (found && !rb_take_receives(session, &reply, 1)))
            return false;
    } while (found && reply.imm_data != number);
    session->stamped = (size_t)found;
    session->wait.give_up_s = 0;
    session->wait.gave_up = false;

    uint64_t took = session->stamps[1] - session->stamps[0];
    session->measure.slowest = RB_MAX(session->measure.slowest, found ? took : 0);
    session->measure.unanswered = found ? 0 : session->measure.unanswered + took;
    return session->measure.unanswered < rb_ticks_in(session, session->settings.deadlines.idle_s) ||
           rb_session_fail(session, RB_SYMPTOM, RB_UNREACHABLE, "every message was lost for %s",
                           rb_time_text(session->settings.deadlines.idle_s).text);
}

RB_INLINE bool follow(rb_session *session, bool new_api)
{
    rb_qp_state *qp = session->resources.qps;
    struct ibv_wc message;
    int found;
    while ((found = rb_await_message(session, &message)) > 0) {
        if (session->mode.unreliable) {
            struct ibv_send_wr *reply = &qp->requests[qp->posted % RB_RING];
            reply->imm_data = message.imm_data;
            /* --verify expects the slot that the lead used, and a loss shifts ours from it. */
            reply->sg_list->addr =
                (uintptr_t)rb_at(session, rb_out_offset(session, be32toh(message.imm_data) % 2));
        }
        if (!rb_post_next(session, qp, new_api) || !rb_take_receives(session, &message, 1) ||
            !rb_keep_room(session, qp))
            return false;
    }
    return !found;
}

bool rb_send_lat_lead(rb_session *session, uint64_t count)
{
    return session->mode.unreliable ? lead_unreliable(session)
                                    : RB_SPECIALISED(session, lead, session, count);
}

bool rb_send_lat_follow(rb_session *session)
{
    return session->settings.conn.new_api ? follow(session, true) : follow(session, false);
}
