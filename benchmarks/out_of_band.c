/* The messages that the two ends of a session exchange outside the fabric under test. */
#include "rdmabench/session.h"

void rb_oob_send(rb_session *session, const rb_oob_message *message)
{
    size_t body = sizeof message->count;
    if (message->type == RB_OOB_CONN_INFO)
        body = offsetof(rb_conn_info, qp_numbers) + session->settings.conn.qps * sizeof(uint32_t);
    else if (message->type == RB_OOB_RESULTS)
        body = offsetof(rb_end_results, why) + strlen(message->results.why.text) + 1;
    session->resources.peer.send(session->resources.peer.self, message,
                                 offsetof(rb_oob_message, info) + body);
}

static void fetch(rb_session *session, bool wait)
{
    if (!session->wait.has_message || !wait) {
        /* A message that is held leaves no room, but asking shows that the worker is alive. */
        session->wait.has_message |= session->resources.peer.receive(
            session->resources.peer.self, &session->wait.message,
            session->wait.has_message ? 0 : sizeof session->wait.message, wait);
    }
    session->wait.asked_at = rb_now_s();
    if (rb_interrupted())
        rb_session_fail(session, RB_FINAL_CAUSE, RB_INTERRUPTED, "the run was interrupted");
    else if (wait && !session->wait.has_message)
        rb_session_fail(session, RB_FINAL_CAUSE, RB_RANK_LOST, "its peer did not answer over MPI");
    else if (session->wait.has_message && session->wait.message.type == RB_OOB_RESULTS &&
             session->wait.message.results.failure)
        rb_session_fail(session, RB_PEER_LEFT, RB_TIMEOUT, "its peer gave up");
}

bool rb_oob_poll(rb_session *session)
{
    fetch(session, false);
    return !session->results.failure;
}

bool rb_oob_receive(rb_session *session, rb_oob_type type)
{
    fetch(session, true);
    if (session->results.failure)
        return false;
    if (session->wait.message.type != type)
        return rb_session_fail(session, RB_FINAL_CAUSE, RB_HOST_ERROR,
                               "its peer is at another stage of the test");
    session->wait.has_message = false;
    return true;
}

static void send_results(rb_session *session)
{
    if (!session->wait.told)
        rb_oob_send(session,
                    &(rb_oob_message){.type = RB_OOB_RESULTS, .results = session->results});
    session->wait.told = true;
}

void rb_tell_of_failure(rb_session *session)
{
    if (!session->results.failure || session->wait.told)
        return;
    rb_find_cause(session);
    send_results(session);
}

rb_end_results rb_oob_exchange_results(rb_session *session)
{
    send_results(session);
    while (session->results.status != RB_RANK_LOST && !rb_interrupted()) {
        fetch(session, true);
        if (session->wait.has_message && session->wait.message.type == RB_OOB_RESULTS)
            return session->wait.message.results;
        session->wait.has_message = false;
    }
    fetch(session, false);
    return (rb_end_results){0};
}
