/* The bandwidth kernels: each keeps a window of messages in flight on every queue pair. */
#include "fastpath.h"

typedef enum {
    LISTS,
    EXTENDED, /* singly, through ibv_wr_* */
    EXTENDED_INLINE_WRITES,
} posting;

/* Posts from `request` to the end of the queue pair's batch. */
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

/* Posts a batch's last `count` requests. An id counts its messages, so the first one shrinks. */
static bool post_tail(rb_session *session, const rb_qp_state *qp, uint32_t count)
{
    const rb_pair_settings *pair = &session->settings;
    uint32_t first = pair->batch - count;
    struct ibv_send_wr *signalled = &qp->requests[first];
    while (!(signalled->send_flags & IBV_SEND_SIGNALED))
        signalled++;
    uint64_t whole = signalled->wr_id;
    signalled->wr_id -= first % (uint32_t)whole;
    bool posted =
        post_from(session, qp, &qp->requests[first], pair->post_list - first % pair->post_list,
                  pair->conn.new_api ? EXTENDED : LISTS);
    signalled->wr_id = whole;
    return posted;
}

RB_INLINE bool has_credit(const rb_session *session, const rb_qp_state *qp, uint32_t count)
{
    uint64_t credit = ((const volatile uint64_t *)session->resources.control->credit)[qp->index];
    return qp->posted + session->traffic.marks + count + RB_SPARE_RECEIVES <=
           credit + session->settings.conn.receive_depth;
}

/* Posts bursts to the queue pairs in turn until all are full. Returns RB_WATCH_*, 0 on failure. */
RB_INLINE unsigned fill_qps(rb_session *session, rb_qp_state **next, uint64_t *left, posting how)
{
    rb_qp_state *qp = *next, *end = session->resources.qps + session->settings.conn.qps;
    unsigned watched = RB_WATCH_SENDS;
    for (uint32_t full = 0; *left && full < session->settings.conn.qps;) {
        uint32_t count = (uint32_t)RB_MIN(*left, session->mode.burst);
        if (qp->posted - qp->completed + count > session->mode.window) {
            full++;
        } else if (session->mode.uses_credits && !has_credit(session, qp, count)) {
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
        qp = qp + 1 == end ? session->resources.qps : qp + 1;
    }
    *next = qp;
    return watched;
}

/* Ends the present interval if it is due. Returns the ticks until the stream should call again. */
__attribute__((noinline)) static uint64_t close_interval(rb_session *session, uint64_t ticks,
                                                         uint64_t messages)
{
    rb_intervals *intervals = &session->measure.intervals;
    uint64_t at = session->measure.timed_ticks + ticks, all = session->results.sent + messages;
    uint64_t lasted = at - intervals->opened_at, carried = all - intervals->opened_with;
    /* Completions come in clumps, so an interval holds at least all that can be in flight. */
    if (session->measure.timed && lasted >= RB_MAX(intervals->length, 1) &&
        carried >= (uint64_t)session->mode.window * session->settings.conn.qps) {
        double rate = (double)carried / rb_seconds_in(session, lasted);
        intervals->worst = intervals->count++ ? RB_MIN(intervals->worst, rate) : rate;
        intervals->sum += rate;
        intervals->squares += rate * rate;
        intervals->opened_at = at;
        intervals->opened_with = all;
        lasted = 0;
    }
    uint64_t next = rb_ticks_in(session, 0.1); /* to notice a signal */
    if (session->measure.timed)
        next = RB_MIN(next, intervals->length - RB_MIN(intervals->length, lasted));
    return RB_MIN(next, session->measure.stop_after - RB_MIN(session->measure.stop_after, ticks));
}

RB_INLINE bool stream(rb_session *session, uint64_t count, posting how)
{
    const bool receives = session->settings.bidirectional && session->mode.uses_receives;
    const uint64_t before = session->traffic.completed, start = rb_now(session, false);
    uint64_t left = count, seen = before, now = start, report_at = start, spins = 0;
    rb_qp_state *qp = session->resources.qps;
    bool counting = true;
    while (seen - before < count) {
        unsigned watched = fill_qps(session, &qp, &left, how);
        int received = receives ? rb_reap_receives(session) : 0;
        if (!watched || received < 0 || rb_reap_sends(session) < 0)
            return false;
        if (session->traffic.completed == seen) {
            if (!rb_keep_waiting(session, &spins, received,
                                 watched | (receives ? RB_WATCH_RECEIVES : 0)))
                return false;
            continue;
        }
        spins = 0;
        seen = session->traffic.completed;
        if (!counting)
            continue;
        now = rb_now(session, false);
        session->stamped = seen - before;
        if (RB_UNLIKELY(now >= report_at)) {
            report_at = now + close_interval(session, now - start, seen - before);
            if (now - start >= session->measure.stop_after || rb_interrupted()) {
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
    const struct ibv_send_wr *request = session->resources.qps->requests;
    if (!session->settings.conn.new_api)
        return stream(session, count, LISTS);
    if (request->opcode == IBV_WR_RDMA_WRITE && request->send_flags & IBV_SEND_INLINE)
        return stream(session, count, EXTENDED_INLINE_WRITES);
    return stream(session, count, EXTENDED);
}

typedef struct {
    rb_qp_state *qp;
    uint64_t left, before, spins;
    bool done;
} fan_flow;

/* Posts and polls once. False when the session has drained, or has failed. */
static bool advance(rb_session *session, fan_flow *flow)
{
    uint64_t seen = session->traffic.completed;
    unsigned watched = fill_qps(session, &flow->qp, &flow->left,
                                session->settings.conn.new_api ? EXTENDED : LISTS);
    if (!watched || rb_reap_sends(session) < 0)
        return false;
    if (session->traffic.completed == seen)
        return rb_keep_waiting(session, &flow->spins, 0, watched);
    flow->spins = 0;
    if (flow->left) {
        session->stamps[1] = rb_now(session, false);
        session->stamped = session->traffic.completed - flow->before;
        if (session->stamps[1] - session->stamps[0] < session->measure.stop_after &&
            !rb_interrupted())
            return true;
        flow->left = 0;
    }
    RB_EACH (const rb_qp_state, qp, session->resources.qps, session->settings.conn.qps)
        if (qp->posted != qp->completed)
            return true;
    return false;
}

void rb_stream_fan(rb_session **sessions, uint32_t count)
{
    RB_AUTO fan_flow *flows = rb_alloc(count, sizeof *flows);
    for (uint32_t i = 0; i < count; i++) {
        rb_session *session = sessions[i];
        flows[i] =
            (fan_flow){session->resources.qps, UINT64_MAX, .before = session->traffic.completed};
        session->stamps[0] = session->stamps[1] = rb_now(session, false);
        session->stamped = 0;
    }
    for (uint32_t active = count; active;) {
        for (uint32_t i = 0; i < count; i++) {
            if (!flows[i].done && !advance(sessions[i], &flows[i])) {
                flows[i].done = true;
                active--;
            }
        }
    }
}
