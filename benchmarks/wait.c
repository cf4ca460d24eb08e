/* What a timed loop does when nothing has come for a while. */
#include "fastpath.h"

/* A thread that has not looked for longer was off its CPU, which says nothing of the fabric. */
static const double LONGEST_LOOK_AWAY_S = 0.02;

/* Returns for how long the wait has outlasted what is in flight. */
static double watch_silence(rb_session *session, double now, bool first)
{
    rb_end_results *results = &session->results;
    double away_s = fmin(now - session->wait.looked_at, LONGEST_LOOK_AWAY_S);
    session->wait.watched_s = first ? 0 : session->wait.watched_s + away_s;
    session->wait.looked_at = now;
    double idle_s = now - session->wait.idle_since;
    double late_s = session->wait.watched_s - session->wait.transit_s;
    bool frozen = late_s > session->settings.deadlines.freeze_s;
    results->late_s = fmax(results->late_s, session->mode.unreliable ? 0 : late_s);
    if (frozen == results->froze ? idle_s > results->silent_s : frozen) {
        results->silent_s = idle_s;
        results->silent_since = session->wait.idle_since;
        results->froze = frozen;
    }
    return idle_s - session->wait.transit_s;
}

static bool keep_deadline(rb_session *session, bool first)
{
    const rb_pair_deadlines *deadlines = &session->settings.deadlines;
    double now = rb_now_s();
    if (first)
        session->wait.idle_since = now;
    double idle_s = now - session->wait.idle_since, unasked_s = now - session->wait.asked_at;
    if ((idle_s > deadlines->quiet_s && unasked_s > deadlines->quiet_s) ||
        unasked_s > deadlines->unasked_s) {
        if (!rb_oob_poll(session))
            return false;
        /* The lead has gone on to its next out-of-band message, so its marks were lost. */
        session->wait.gave_up |=
            session->mode.unreliable && session->wait.has_message && idle_s > deadlines->quiet_s;
    }
    session->wait.gave_up |= session->wait.give_up_s > 0 && idle_s > session->wait.give_up_s;
    double late_s = watch_silence(session, now, first);
    if (late_s < deadlines->idle_s &&
        !(session->mode.lead && session->settings.impatient && session->results.froze))
        return true;
    return rb_session_fail(session, RB_SYMPTOM, RB_TIMEOUT,
                           "nothing arrived for %s; check the cables and the switch ports",
                           rb_time_text(deadlines->idle_s).text);
}

/* One call asks for events and the next sleeps, so that a poll between them misses nothing. */
static bool await_event(rb_session *session, unsigned watched)
{
    const rb_connection *conn = session->resources.conn;
    if (!session->wait.armed) {
        session->wait.armed = true;
        int failure = ibv_req_notify_cq(conn->send_cq, 0);
        failure = failure ? failure : ibv_req_notify_cq(conn->receive_cq, 0);
        return !failure || rb_bad_call(session, "ask for a completion event", failure);
    }
    struct ibv_cq *cq;
    void *context;
    if (rb_sleep_on(conn->channel->fd, watched & RB_WATCH_MEMORY ? 50e-6 : 0.01) &&
        !ibv_get_cq_event(conn->channel, &cq, &context)) {
        ibv_ack_cq_events(cq, 1);
        session->wait.armed = false;
    }
    return true;
}

bool rb_wait_slow_path(rb_session *session, unsigned watched, bool first)
{
    int sends = watched & RB_WATCH_SENDS ? 0 : rb_reap_sends(session);
    int receives = watched & RB_WATCH_RECEIVES ? 0 : rb_reap_receives(session);
    if (sends < 0 || receives < 0 || !keep_deadline(session, first || receives))
        return false;
    if (sends || receives)
        return true;
    if (session->settings.conn.events)
        return await_event(session, watched);
    rb_yield_shared_core(session);
    return true;
}

bool rb_make_room(rb_session *session, rb_qp_state *qp)
{
    /* Receives count as watched, since the reply is the caller's to find. */
    for (uint64_t spins = 0; qp->posted - qp->completed >= RB_RING;)
        if (!rb_keep_waiting(session, &spins, rb_reap_sends(session),
                             RB_WATCH_SENDS | RB_WATCH_RECEIVES))
            return false;
    return true;
}

bool rb_await_controls(rb_session *session)
{
    RB_EACH (const rb_qp_state, qp, session->resources.qps, session->settings.conn.qps)
        for (uint64_t spins = 0; qp->controls;)
            if (rb_reap_sends(session) < 0 ||
                (qp->controls && !rb_keep_waiting(session, &spins, 0, RB_WATCH_SENDS)))
                return false;
    return true;
}
