/* A session's beginning and end. */
#include "measuring.h"

#include <stdlib.h>
#include <string.h>

/* Looks between two visits to the slow path, less one: some microseconds' worth. */
static const uint64_t SPIN_MASK = 0x3fff;

static bool polls_memory(const rb_session *session)
{
    return session->kernel->kind == RB_LATENCY && session->kernel->op == RB_WRITE &&
           !session->mode.uses_receives;
}

/* Whatever an earlier test left in the buffers must not look like an arrival. */
static void prepare_buffers(rb_session *session)
{
    memset(session->resources.control->credit, 0, session->settings.link.qps * sizeof(uint64_t));
    memset(session->resources.control->granted, 0, session->settings.link.qps * sizeof(uint64_t));
    for (uint32_t slot = 0; session->kernel->op == RB_ATOMIC && slot < session->mode.layout.outs;
         slot++)
        rb_buffer_fill(session, rb_out_offset(session, slot), &(uint64_t){0}, sizeof(uint64_t));
    if (!polls_memory(session))
        return;
    rb_payload_fill(session, rb_out_offset(session, 0), 0);
    rb_payload_fill(session, rb_out_offset(session, 1), 1);
    rb_payload_fill(session, rb_in_offset(session, 0), 1);
}

static rb_session *session_new(rb_resources *worker, const rb_pair_settings *settings, bool lead,
                               rb_peer peer)
{
    rb_session *session = rb_alloc(1, sizeof *session);
    session->worker = worker;
    session->settings = *settings;
    session->kernel = &rb_kernels[settings->kernel];
    session->resources.peer = peer;
    session->mode.lead = lead;
    session->mode.sends = lead || settings->bidirectional;
    session->mode.unreliable = settings->link.transport != RB_RC;
    session->mode.uses_receives = session->kernel->op == RB_SEND || settings->with_immediate;
    session->mode.fast = worker->clock.cycles && !settings->verify;
    session->wait.asked_at = rb_now_s();

    bool streams = session->mode.streams = session->kernel->kind == RB_BANDWIDTH;
    session->mode.uses_credits =
        streams && session->mode.uses_receives && !session->mode.unreliable;
    session->mode.follower_polls =
        streams ? session->mode.uses_receives : session->kernel->follow != NULL;
    /* A software device works on these same cores, and two ends that spin would delay it. */
    bool in_its_way =
        worker->port.caps.software && (session->mode.follower_polls || settings->bidirectional);
    session->wait.spin_mask =
        worker->own_core && !settings->link.events && !in_its_way ? SPIN_MASK : 0;
    session->resources.buffer = &worker->buffers[streams ? RB_STREAM_BUFFER : RB_STRICT_BUFFER];
    session->mode.layout = rb_buffer_layout(settings);
    const rb_memory_kind *memory = session->resources.buffer->kind;
    const rb_buffer *control =
        &worker->buffers[memory->cpu_can_poll ? RB_STRICT_BUFFER : RB_CONTROL_BUFFER];
    session->resources.control = (rb_control *)control->start;
    session->resources.control_mr = control->mr;
    session->mode.uses_receives |= polls_memory(session) && !memory->cpu_can_poll;
    if (!memory->can_inline)
        session->settings.link.inline_size = 0;
    session->mode.size = settings->size;
    session->mode.header = settings->link.transport == RB_UD ? RB_GRH_BYTES : 0;
    session->mode.window = settings->depth;
    session->mode.burst = settings->batch;
    session->resources.qps = rb_alloc(settings->link.qps, sizeof *session->resources.qps);
    for (uint32_t i = 0; i < settings->link.qps; i++)
        session->resources.qps[i].index = i;
    if (settings->verify)
        session->verify.slots = rb_alloc(session->mode.layout.ins, sizeof *session->verify.slots);
    /* Both are written here, so that no page of them faults while a sample is timed. */
    memset(session->stamps, 0xff, sizeof session->stamps);
    if (lead && !streams) {
        session->measure.stats = rb_alloc(1, sizeof *session->measure.stats);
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

static bool connect_qps(rb_session *session)
{
    rb_connection *conn = session->resources.conn;
    if (!rb_conn_open(conn))
        return fail_to_connect(session);
    rb_oob_message message = {.type = RB_OOB_CONN_INFO, .info = conn->own};
    rb_oob_send(session, &message);
    if (!rb_oob_receive(session, RB_OOB_CONN_INFO))
        return false;
    conn->peer = session->wait.message.info;
    if (!rb_conn_connect(conn, session->settings.deadlines.connect_s))
        return fail_to_connect(session);

    message.type = RB_OOB_READY;
    message.in_order = rb_conn_in_order(conn);
    rb_oob_send(session, &message);
    if (!rb_oob_receive(session, RB_OOB_READY))
        return false;
    session->mode.in_order = message.in_order && session->wait.message.in_order;
    return true;
}

rb_session *rb_session_connect(rb_resources *worker, const rb_pair_settings *settings, bool lead,
                               rb_peer peer)
{
    rb_session *session = session_new(worker, settings, lead, peer);
    rb_keys keys = {(uintptr_t)session->resources.buffer->start,
                    (uintptr_t)session->resources.control, session->resources.buffer->mr->rkey,
                    session->resources.control_mr->rkey};
    session->resources.conn = rb_conn_new(&worker->port, &session->settings.link, lead, keys,
                                          rb_post_first_receives, session);
    session->resources.conn->own.label = worker->label;
    if (!connect_qps(session))
        return session;
    /* Scanning a long message costs more than a completion, which iWARP lacks. */
    if (polls_memory(session) && settings->size > 8 && !session->mode.in_order &&
        worker->port.caps.fabric != RB_IWARP)
        session->mode.uses_receives = true;
    rb_requests_build(session, settings->size);
    /* The lead's goes first, as iWARP requires of the side that connects. */
    rb_exchange_marks(session);
    return session;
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
    const rb_pair_settings *settings = &session->settings;
    const rb_conn_settings *conn = &settings->link;
    setup->size = session->mode.size;
    setup->mtu = session->resources.conn->mtu;
    setup->qps = conn->qps;
    setup->tx_depth = session->mode.window;
    setup->rx_depth = conn->receive_depth;
    setup->post_list = RB_MIN(settings->post_list, session->mode.burst);
    setup->signal_every = session->mode.streams
                              ? RB_MIN(settings->signal_every, session->mode.burst)
                              : settings->signal_every;
    setup->inline_size = conn->inline_size;
    setup->outstanding_reads = conn->reads;
    setup->service_level = conn->service_level;
    setup->traffic_class = conn->traffic_class;
    setup->pkey = conn->use_cm ? 0 : session->worker->port.pkey;
    RB_SET(setup->method, "%s", method_of(session));
    RB_SET(setup->addressing, "%s", session->resources.conn->addressing);
    RB_SET(setup->wait, "%s", conn->events ? "events" : session->wait.spin_mask ? "spin" : "yield");
    setup->new_post_api = setup->extended_cq = conn->new_api;
    setup->srq = conn->srq;
    setup->relaxed_ordering = session->resources.buffer->relaxed;
    setup->huge_pages = session->resources.buffer->huge;
    setup->verified = settings->verify || session->kernel->kind == RB_CHECK;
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
    if (session->results.failure)
        rb_find_cause(session);
    rb_end_results peer = rb_oob_exchange_results(session);
    if (session->resources.conn->connected)
        describe_setup(session, &outcome->setup);
    if (session->results.failure || peer.failure)
        rb_explain(session, &peer, outcome);
    else
        report_figures(session, &peer, outcome);

    rb_conn_close(session->resources.conn);
    free(session->measure.stats);
    free(session->verify.slots);
    free(session->resources.sges);
    free(session->resources.requests);
    free(session->resources.qps);
    free(session);
}
