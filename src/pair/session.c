/* A session's beginning and end: making it, connecting it, and reporting what it found. */
#include "measuring.h"

enum {
    ROUTE_RETRIES = 3
};

/* A wait takes the slow path once in so many empty polls, plus one: some microseconds. */
static const uint64_t SPIN_MASK = 0x3fff;

static bool polls_memory(const rb_session *session)
{
    return session->kernel->kind == RB_LATENCY && session->kernel->op == RB_WRITE &&
           !session->mode.uses_receives;
}

/* Whatever an earlier test left in the buffers must not look like an arrival. */
static void prepare_buffers(rb_session *session)
{
    memset(session->resources.control->credit, 0, session->settings.conn.qps * sizeof(uint64_t));
    memset(session->resources.control->granted, 0, session->settings.conn.qps * sizeof(uint64_t));
    for (uint32_t slot = 0; session->kernel->op == RB_ATOMIC && slot < session->mode.layout.outs;
         slot++)
        rb_buffer_fill(session, rb_out_offset(session, slot), &(uint64_t){0}, sizeof(uint64_t));
    if (!polls_memory(session))
        return;
    rb_payload_fill(session, rb_out_offset(session, 0), 0);
    rb_payload_fill(session, rb_out_offset(session, 1), 1);
    rb_payload_fill(session, rb_in_offset(session, 0), 1);
}

static void choose_mode(rb_session *session, bool lead)
{
    const rb_pair_settings *pair = &session->settings;
    bool streams = session->kernel->kind == RB_BANDWIDTH,
         unreliable = pair->conn.transport != RB_RC;
    session->mode = (rb_session_mode){.lead = lead,
                                      .sends = lead || pair->bidirectional,
                                      .streams = streams,
                                      .unreliable = unreliable,
                                      .uses_receives = pair->uses_receives,
                                      .uses_credits = streams && pair->uses_receives && !unreliable,
                                      .follower_polls = streams ? pair->uses_receives
                                                                : session->kernel->follow != NULL,
                                      .fast = session->worker->clock.cycles && !pair->verify,
                                      .size = pair->size,
                                      .header = pair->conn.transport == RB_UD ? RB_GRH_BYTES : 0,
                                      .window = pair->depth,
                                      .burst = pair->batch,
                                      .layout = rb_buffer_layout(pair)};
    /* A software device works on these same cores, and two ends that spin would delay it. */
    bool both_poll = session->mode.follower_polls || pair->bidirectional;
    if (session->worker->own_core && !pair->conn.events &&
        !(both_poll && session->worker->port.caps.software))
        session->wait.spin_mask = SPIN_MASK;
}

/* The CPU must reach what steers a session, so that is always in host memory. */
static void choose_buffers(rb_session *session, const rb_resources *worker)
{
    const rb_buffer *control = &worker->buffers[false][RB_STRICT_BUFFER];
    session->resources.buffer =
        &worker->buffers[session->settings.gpu]
                        [session->mode.streams ? RB_STREAM_BUFFER : RB_STRICT_BUFFER];
    session->resources.control = (rb_control *)control->start;
    session->resources.control_mr = control->mr;
}

static rb_session *session_new(rb_resources *worker, const rb_pair_settings *pair, bool lead,
                               rb_peer peer)
{
    rb_session *session = rb_alloc(1, sizeof *session);
    session->worker = worker;
    session->settings = *pair;
    session->kernel = &rb_kernels[pair->kernel];
    session->resources.peer = peer;
    session->wait.asked_at = rb_now_s();
    choose_mode(session, lead);
    choose_buffers(session, worker);
    session->resources.qps = rb_alloc(pair->conn.qps, sizeof(rb_qp_state));
    if (pair->verify)
        session->verify.slots = rb_alloc(session->mode.layout.ins, sizeof(uint32_t));
    /* The stamps and statistics are written here, so that no page faults in a timed sample. */
    memset(session->stamps, 0xff, sizeof session->stamps);
    if (lead && !session->mode.streams) {
        session->measure.stats = rb_alloc(1, sizeof(rb_stats));
        rb_stats_reset(session->measure.stats);
    }
    rb_receives_build(session);
    prepare_buffers(session);
    return session;
}

static bool fail_to_connect(rb_session *session)
{
    const rb_connection *conn = session->resources.conn;
    rb_failure failure = conn->status == RB_CONNECT_FAILED ? RB_CAUSE : RB_FINAL_CAUSE;
    return rb_session_fail(session, failure, conn->status, "%s", conn->why.text);
}

static void exchange_addresses(rb_session *session)
{
    rb_connection *conn = session->resources.conn;
    if (!rb_conn_open(conn)) {
        fail_to_connect(session);
        return;
    }
    rb_oob_send(session, &(rb_oob_message){.type = RB_OOB_CONN_INFO, .info = conn->own});
    if (rb_oob_receive(session, RB_OOB_CONN_INFO))
        conn->peer = session->wait.message.info;
}

rb_session *rb_session_open(rb_resources *worker, const rb_pair_settings *pair, bool lead,
                            rb_peer peer)
{
    rb_session *session = session_new(worker, pair, lead, peer);
    rb_keys keys = {(uintptr_t)session->resources.buffer->start,
                    (uintptr_t)session->resources.control, session->resources.buffer->mr->rkey,
                    session->resources.control_mr->rkey};
    session->resources.conn = rb_conn_new(&worker->port, &session->settings.conn, lead, keys,
                                          rb_post_first_receives, session);
    session->resources.conn->own.label = worker->label;
    exchange_addresses(session);
    rb_tell_of_failure(session);
    return session;
}

void rb_session_connect(rb_session *session)
{
    rb_connection *conn = session->resources.conn;
    /* Each try costs a dead peer a second, so few are spent where dead peers are looked for. */
    conn->route_retries = session->settings.probe ? 1 : ROUTE_RETRIES;
    if (!session->results.failure && !rb_conn_connect(conn, session->settings.deadlines.connect_s))
        fail_to_connect(session);
    rb_tell_of_failure(session);
}

/* A message that is relayed may be late, so the lead goes on last, and only the follower waits. */
static bool exchange_ready(rb_session *session)
{
    rb_oob_message message = {RB_OOB_READY, .in_order = rb_conn_in_order(session->resources.conn)};
    bool answers = session->settings.relayed && !session->mode.lead;
    if (!answers)
        rb_oob_send(session, &message);
    if (!rb_oob_receive(session, RB_OOB_READY))
        return false;
    if (answers)
        rb_oob_send(session, &message);
    rb_allow_for_relays(session);
    session->mode.in_order = message.in_order && session->wait.message.in_order;
    return true;
}

static void greet(rb_session *session)
{
    const rb_pair_settings *pair = &session->settings;
    const rb_resources *worker = session->worker;
    /* Polling every word costs more than a write with immediate data, which iWARP lacks. */
    if (polls_memory(session) && pair->size > 8 && !session->mode.in_order &&
        worker->port.caps.fabric != RB_IWARP)
        session->mode.uses_receives = true;
    rb_requests_build(session, pair->size);
    /* The lead's mark goes first, as iWARP requires of the side that connects. */
    rb_exchange_marks(session);
    session->wait.transit_s =
        (double)pair->size * pair->batch * pair->conn.qps * pair->deadlines.slowest_s_a_byte;
}

void rb_session_greet(rb_session *session)
{
    if (!session->results.failure && exchange_ready(session))
        greet(session);
    rb_tell_of_failure(session);
}

static const char *method_of(const rb_session *session)
{
    if (session->mode.streams)
        return session->settings.proven_by_read ? "read behind"
               : session->mode.unreliable       ? "receiver count"
                                                : "completion";
    if (!polls_memory(session))
        return session->kernel->op == RB_WRITE ? "immediate" : "completion";
    return session->mode.size <= 8  ? "direct"
           : session->mode.in_order ? "last byte"
                                    : "whole message";
}

static void describe_setup(const rb_session *session, rb_setup *setup)
{
    const rb_pair_settings *pair = &session->settings;
    const rb_conn_settings *conn = &pair->conn;
    setup->size = session->mode.size;
    setup->mtu = session->resources.conn->mtu;
    setup->qps = conn->qps;
    setup->tx_depth = session->mode.window;
    setup->rx_depth = conn->receive_depth;
    setup->post_list = RB_MIN(pair->post_list, session->mode.burst);
    setup->signal_every = session->mode.streams ? RB_MIN(pair->signal_every, session->mode.burst)
                                                : pair->signal_every;
    setup->inline_size = conn->inline_size;
    setup->outstanding_reads = conn->reads;
    setup->service_level = conn->service_level;
    setup->traffic_class = session->resources.conn->settings.traffic_class;
    setup->pkey = session->resources.conn->own.pkeys.keys[session->resources.conn->pkey];
    RB_SET(setup->method, "%s", method_of(session));
    RB_SET(setup->addressing, "%s", session->resources.conn->addressing);
    RB_SET(setup->wait, "%s", conn->events ? "events" : session->wait.spin_mask ? "spin" : "yield");
    setup->new_post_api = setup->extended_cq = conn->new_api;
    setup->srq = conn->srq;
    setup->relaxed_ordering = session->resources.buffer->relaxed;
    setup->huge_pages = session->resources.buffer->huge;
    setup->verified = pair->verify || session->kernel->kind == RB_CHECK;
}

static double off_cpu_share(const rb_end_results *results)
{
    return results->polled_s > 0 ? fmax(0, 1 - results->on_cpu_s / results->polled_s) : NAN;
}

static void report_figures(const rb_session *session, const rb_end_results *peer,
                           rb_outcome *outcome)
{
    outcome->cells[0].status = outcome->cells[1].status = RB_OK;
    if (!session->mode.lead || session->settings.probe)
        return;
    rb_measurement_of(session)->figures(session, peer, outcome);
    for (int i = 0; i <= session->settings.bidirectional; i++) {
        rb_cell *cell = &outcome->cells[i];
        if (session->kernel->kind != RB_CHECK)
            cell->off_cpu_pct = rb_figure(
                round(1000 * fmax(off_cpu_share(&session->results), off_cpu_share(peer))) / 10);
        if (cell->samples)
            continue;
        *cell = rb_cell_blank((rb_pair){cell->src, cell->dst}, RB_UNREACHABLE);
        rb_fail(&outcome->detail, "every message was lost. Path: %s",
                rb_conn_path(session->resources.conn).text);
    }
}

void rb_session_finish(rb_session *session, rb_outcome *outcome)
{
    session->mode.uses_credits = false; /* nothing may follow the last marks */
    /* On iWARP, leaving while the peer's last writes are in flight is an error at the peer. */
    if (!session->results.failure && rb_exchange_marks(session))
        rb_await_controls(session);
    rb_tell_of_failure(session);
    rb_end_results peer = rb_oob_exchange_results(session);
    if (session->resources.conn->connected)
        describe_setup(session, &outcome->setup);
    if (session->results.failure || peer.failure)
        rb_explain(session, &peer, outcome);
    else
        report_figures(session, &peer, outcome);

    outcome->cells[0].flow_label = outcome->cells[1].flow_label =
        session->resources.conn->flow_label;

    outcome->silence.froze = session->results.froze;
    outcome->silence.broke_off = session->results.froze && session->settings.impatient;
    outcome->silence.late_s = (float)session->results.late_s;
    outcome->silence.seconds = (float)session->results.silent_s;
    outcome->silence.ago_s = (float)(rb_now_s() - session->results.silent_since);

    (outcome->cells[0].status == RB_OK ? rb_conn_retire : rb_conn_close)(session->resources.conn);
    free(session->measure.stats);
    free(session->verify.slots);
    RB_EACH (const rb_qp_state, qp, session->resources.qps, session->settings.conn.qps) {
        free(qp->sges);
        free(qp->requests);
    }
    free(session->resources.qps);
    free(session);
}
