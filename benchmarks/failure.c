/* Records a session's failures, keeps the one that explains most, and puts it into words. */
#include "fastpath.h"

bool rb_session_fail(rb_session *session, rb_failure failure, rb_status status, const char *format,
                     ...)
{
    rb_end_results *results = &session->results;
    /* Losing a worker ends the whole run, whatever else went wrong. */
    if (failure <= results->failure && status != RB_RANK_LOST && status != RB_INTERRUPTED)
        return false;
    results->failure = failure;
    results->status = status;
    RB_WITH_ARGUMENTS(vsnprintf(results->why.text, sizeof results->why.text, format, arguments));
    return false;
}

static const char *advice_for(enum ibv_wc_status status)
{
    if (status == IBV_WC_RETRY_EXC_ERR)
        return "the peer never acknowledged; check the cables, the switch ports, and that the "
               "subnet, GID kind, MTU and partition agree";
    if (status == IBV_WC_RNR_RETRY_EXC_ERR)
        return "the peer had no receive posted; check whether its host is overloaded";
    if (status == IBV_WC_LOC_PROT_ERR || status == IBV_WC_REM_ACCESS_ERR ||
        status == IBV_WC_REM_OP_ERR)
        return "an adapter could not reach registered memory; check the IOMMU, PCIe ACS and dmesg";
    if (status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_REM_INV_REQ_ERR)
        return "a request was not understood; check that the MTUs and firmware agree";
    if (status == IBV_WC_WR_FLUSH_ERR)
        return "the connection broke and no request shows why; check the link and dmesg";
    return "check dmesg on both hosts";
}

bool rb_bad_completion(rb_session *session, enum ibv_wc_status status, uint32_t vendor_error)
{
    return rb_session_fail(session, status == IBV_WC_WR_FLUSH_ERR ? RB_SYMPTOM : RB_CAUSE,
                           status == IBV_WC_RETRY_EXC_ERR ? RB_UNREACHABLE : RB_COMPLETION_ERROR,
                           "%s (completion status %d, vendor code 0x%x): %s",
                           ibv_wc_status_str(status), (int)status, vendor_error,
                           advice_for(status));
}

/* Drivers refuse requests once a connection has broken. Some return the error negated. */
bool rb_bad_call(rb_session *session, const char *doing, int failure)
{
    return rb_session_fail(session, RB_SYMPTOM, RB_COMPLETION_ERROR, "cannot %s: %s", doing,
                           strerror(abs(failure)));
}

static bool drain(rb_session *session, struct ibv_cq *cq)
{
    struct ibv_wc completions[RB_POLL];
    int count = ibv_poll_cq(cq, RB_POLL, completions);
    for (int i = 0; i < count; i++)
        if (completions[i].status != IBV_WC_SUCCESS)
            rb_bad_completion(session, completions[i].status, completions[i].vendor_err);
    return count > 0;
}

/* A flush may be polled before the error that caused it, so this looks in both queues for that. */
void rb_find_cause(rb_session *session)
{
    const rb_connection *conn = session->resources.conn;
    double until = rb_now_s() + session->settings.deadlines.find_cause_s;
    while (conn->connected && session->results.failure < RB_CAUSE && rb_now_s() < until)
        if (!drain(session, conn->send_cq) && !drain(session, conn->receive_cq))
            rb_sleep_on(-1, 0.005);
    rb_error events = {0};
    /* A passive end has only the event, and its peer would take the silence for a freeze. */
    if (rb_port_take_events(&session->worker->port, &events))
        rb_session_fail(session, RB_CAUSE, RB_COMPLETION_ERROR,
                        "its adapter broke the connection; check dmesg on that host");
    if (!*events.text)
        return;
    rb_fail(&session->results.why, "%s%s", session->results.why.text, events.text);
    session->results.failure = RB_MAX(session->results.failure, RB_SYMPTOM);
    session->results.has_events = true;
}

void rb_explain(const rb_session *session, const rb_end_results *peer, rb_outcome *outcome)
{
    const rb_connection *conn = session->resources.conn;
    const rb_end_results *ends[] = {&session->results, peer};
    const char *names[] = {conn->own.label.text,
                           *conn->peer.label.text ? conn->peer.label.text : "its peer"};
    bool ends_run = ends[0]->status == RB_RANK_LOST || ends[0]->status == RB_INTERRUPTED;
    size_t first = !ends_run && peer->failure > ends[0]->failure;
    const rb_end_results *main = ends[first], *other = ends[1 - first];
    outcome->cells[0].status = outcome->cells[1].status = (uint16_t)main->status;

    rb_error *detail = &outcome->detail;
    rb_fail(detail, "at %s: %s", names[first], main->why.text);
    if (conn->mtu)
        rb_fail(detail, "%s. Path: %s", detail->text, rb_conn_path(conn).text);
    if (other->has_events || (other->failure >= RB_CAUSE && other->status != main->status))
        rb_fail(detail, "%s. At %s: %s", detail->text, names[1 - first], other->why.text);
}
