/* write_bw, read_bw, send_bw and atomic_bw: keeps a window of messages in flight on every lane. */
#include "fastpath.h"

typedef enum {
    LISTS,
    EXTENDED, /* singly, through ibv_wr_* */
    EXTENDED_INLINE_WRITES,
} posting;

/* Posts from `request` to the end of the lane's batch. */
RB_INLINE bool post_from(rb_session *session, const rb_qp_state *qp, struct ibv_send_wr *request,
                         uint32_t first_list, posting how)
{
    struct ibv_send_wr *last = qp->requests + session->settings.batch - 1;
    if (how == LISTS) {
        struct ibv_qp *verbs = qp->verbs;
        for (uint32_t list = first_list; request <= last; list = session->settings.post_list) {
            if (!rb_post_list(session, verbs, request))
                return false;
            request += list;
        }
        return true;
    }
    struct ibv_qp_ex *verbs = qp->extended;
    enum ibv_wr_opcode opcode = how == EXTENDED ? last->opcode : IBV_WR_RDMA_WRITE;
    bool inlined = how != EXTENDED || last->send_flags & IBV_SEND_INLINE;
    rb_set_id_and_flags(verbs, request);
    for (; request != last; request++)
        if (!rb_post_extended(session, verbs, request, opcode, inlined))
            return false;
    rb_set_id_and_flags(verbs, last);
    return rb_post_extended(session, verbs, last, opcode, inlined);
}

/* Less than a batch is the batch's tail, whose first completion then vouches for fewer. */
static bool post_tail(rb_session *session, const rb_qp_state *qp, uint32_t count)
{
    const rb_pair_settings *settings = &session->settings;
    uint32_t first = settings->batch - count;
    struct ibv_send_wr *signalled = &qp->requests[first];
    while (!(signalled->send_flags & IBV_SEND_SIGNALED))
        signalled++;
    uint64_t whole = signalled->wr_id;
    signalled->wr_id -= first % (uint32_t)whole;
    bool posted = post_from(session, qp, &qp->requests[first],
                            settings->post_list - first % settings->post_list,
                            settings->link.new_api ? EXTENDED : LISTS);
    signalled->wr_id = whole;
    return posted;
}

RB_INLINE bool has_credit(const rb_session *session, const rb_qp_state *qp, uint32_t count)
{
    uint64_t credit = ((const volatile uint64_t *)session->control->credit)[qp - session->qps];
    return qp->posted + session->marks + count + RB_SPARE_RECEIVES <=
           credit + session->settings.link.receive_depth;
}

/* A burst to each lane in turn, until the next has no room. Returns what to watch, 0 on failure. */
RB_INLINE unsigned fill_qps(rb_session *session, rb_qp_state **next, uint64_t *left, posting how)
{
    rb_qp_state *qp = *next, *end = session->qps + session->settings.link.qps;
    unsigned watched = RB_WATCH_SENDS;
    for (uint32_t full = 0; *left && full < session->settings.link.qps;) {
        uint32_t count = (uint32_t)RB_MIN(*left, session->burst);
        if (qp->posted - qp->completed + count > session->window) {
            full++;
        } else if (session->uses_credits && !has_credit(session, qp, count)) {
            full++;
            watched |= RB_WATCH_MEMORY;
        } else {
            if (RB_UNLIKELY(count != session->settings.batch)
                    ? !post_tail(session, qp, count)
                    : !post_from(session, qp, qp->requests, session->settings.post_list, how))
                return 0;
            qp->posted += count;
            *left -= count;
            full = 0;
        }
        qp = qp + 1 == end ? session->qps : qp + 1;
    }
    *next = qp;
    return watched;
}

RB_INLINE bool stream(rb_session *session, uint64_t count, posting how)
{
    const bool receives = session->settings.bidirectional && session->uses_receives;
    const uint64_t before = session->completed, start = rb_now(session, false);
    uint64_t left = count, seen = before, now = start, report_at = start, spins = 0;
    rb_qp_state *qp = session->qps;
    bool counting = true;
    while (seen - before < count) {
        unsigned watched = fill_qps(session, &qp, &left, how);
        int received = receives ? rb_reap_receives(session) : 0;
        if (!watched || received < 0 || rb_reap_sends(session) < 0)
            return false;
        if (session->completed == seen) {
            spins = received ? 0 : spins + 1;
            if (spins &&
                !rb_keep_waiting(session, spins, watched | (receives ? RB_WATCH_RECEIVES : 0)))
                return false;
            continue;
        }
        spins = 0;
        seen = session->completed;
        if (!counting)
            continue;
        now = rb_now(session, false);
        session->stamped = seen - before;
        if (RB_UNLIKELY(now >= report_at)) {
            report_at = now + rb_close_window(session, now - start, seen - before);
            if (now - start >= session->stop_after || rb_interrupted()) {
                count -= left;
                left = 0;
                /* Among flows that contend, the last to drain would have the link to itself. */
                counting = !session->settings.together;
            }
        }
    }
    session->stamps[0] = start;
    session->stamps[1] = now;
    return true;
}

bool rb_stream_lead(rb_session *session, uint64_t count)
{
    const struct ibv_send_wr *request = session->requests;
    if (!session->settings.link.new_api)
        return stream(session, count, LISTS);
    if (request->opcode == IBV_WR_RDMA_WRITE && request->send_flags & IBV_SEND_INLINE)
        return stream(session, count, EXTENDED_INLINE_WRITES);
    return stream(session, count, EXTENDED);
}
