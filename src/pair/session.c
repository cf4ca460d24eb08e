/* A session's beginning and end. */
#include "rdmabench/pair.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Looks between two visits to the slow path, less one: some microseconds' worth. */
static const uint64_t SPIN_MASK = 0x3fff;

static bool polls_memory(const rb_session *session)
{
    return session->kernel->kind == RB_LATENCY && session->kernel->op == RB_WRITE &&
           !session->uses_receives;
}

static void prepare_receives(rb_session *session)
{
    session->header = session->settings.link.transport == RB_UD ? RB_GRH_BYTES : 0;
    uint64_t room =
        session->kernel->op == RB_SEND ? session->size : sizeof session->control->message;
    session->receive_sge =
        (struct ibv_sge){(uintptr_t)rb_at(session, rb_in_offset(session, 0)) - session->header,
                         (uint32_t)room + session->header, session->region->mr->lkey};
    for (size_t i = 0; i < RB_POLL; i++)
        session->receives[i] =
            (struct ibv_recv_wr){.next = i + 1 < RB_POLL ? &session->receives[i + 1] : NULL,
                                 .sg_list = &session->receive_sge,
                                 .num_sge = 1};
}

/* Whatever an earlier test left in the buffers must not look like an arrival. */
static void prepare_buffers(rb_session *session)
{
    memset(session->control->credit, 0, session->settings.link.qps * sizeof(uint64_t));
    memset(session->control->granted, 0, session->settings.link.qps * sizeof(uint64_t));
    if (session->kernel->op == RB_ATOMIC)
        memset(rb_at(session, rb_out_offset(session, 0)), 0,
               session->layout.outs * session->layout.stride);
    if (!polls_memory(session))
        return;
    rb_payload_fill(session, rb_at(session, rb_out_offset(session, 0)), 0);
    rb_payload_fill(session, rb_at(session, rb_out_offset(session, 1)), 1);
    rb_payload_fill(session, rb_at(session, rb_in_offset(session, 0)), 1);
}

static rb_session *session_new(rb_resources *resources, const rb_pair_settings *settings, bool lead,
                               rb_peer peer)
{
    rb_session *session = rb_alloc(1, sizeof *session);
    session->resources = resources;
    session->settings = *settings;
    session->kernel = &rb_kernels[settings->kernel];
    session->peer = peer;
    session->lead = lead;
    session->unreliable = settings->link.transport != RB_RC;
    session->uses_receives = session->kernel->op == RB_SEND || settings->with_immediate;
    session->fast = resources->clock.cycles && !settings->verify;
    session->asked_at = rb_now_s();

    bool streams = session->kernel->kind == RB_BANDWIDTH;
    session->uses_credits = streams && session->uses_receives && !session->unreliable;
    session->follower_polls = streams ? session->uses_receives : session->kernel->follow != NULL;
    /* A software device works on these same cores, and two ends that spin would delay it. */
    bool in_its_way =
        resources->port.caps.software && (session->follower_polls || settings->bidirectional);
    session->spin_mask =
        resources->own_core && !settings->link.events && !in_its_way ? SPIN_MASK : 0;
    session->region = streams ? &resources->stream : &resources->strict;
    session->layout = rb_buffer_layout(settings);
    session->control = (rb_control *)resources->strict.buffer.start;
    session->size = settings->size;
    session->window = settings->depth;
    session->burst = settings->batch;
    session->qps = rb_alloc(settings->link.qps, sizeof *session->qps);
    if (settings->verify)
        session->arrived_slots = rb_alloc(session->layout.ins, sizeof *session->arrived_slots);
    /* Both are written here, so that no page of them faults while a sample is timed. */
    session->stamps = rb_alloc(RB_CHUNK + 1, sizeof *session->stamps);
    memset(session->stamps, 0xff, (RB_CHUNK + 1) * sizeof *session->stamps);
    if (lead && !streams) {
        session->stats = rb_alloc(1, sizeof *session->stats);
        rb_stats_reset(session->stats);
    }
    prepare_receives(session);
    prepare_buffers(session);
    return session;
}

static bool check(rb_session *session, rb_status status, const rb_error *why)
{
    rb_failure failure = status == RB_CONNECT_FAILED ? RB_CAUSE : RB_FINAL_CAUSE;
    return status == RB_OK || rb_session_fail(session, failure, status, "%s", why->text);
}

static bool connect_qps(rb_session *session)
{
    rb_connection *conn = session->conn;
    rb_error why;
    if (!check(session, rb_conn_open(conn, &why), &why))
        return false;
    rb_oob_message message = {.type = RB_OOB_CONN_INFO, .info = conn->own};
    rb_oob_send(session, &message);
    if (!rb_oob_receive(session, RB_OOB_CONN_INFO))
        return false;
    conn->peer = session->message.info;
    if (!check(session, rb_conn_connect(conn, session->settings.deadlines.connect_s, &why), &why))
        return false;

    message.type = RB_OOB_READY;
    message.in_order = rb_conn_in_order(conn, IBV_WR_RDMA_WRITE);
    rb_oob_send(session, &message);
    if (!rb_oob_receive(session, RB_OOB_READY))
        return false;
    session->in_order = message.in_order && session->message.in_order;
    return true;
}

rb_session *rb_session_connect(rb_resources *resources, const rb_pair_settings *settings, bool lead,
                               rb_peer peer)
{
    rb_session *session = session_new(resources, settings, lead, peer);
    rb_keys keys = {(uintptr_t)session->region->buffer.start, (uintptr_t)session->control,
                    session->region->mr->rkey, resources->strict.mr->rkey};
    session->conn =
        rb_conn_new(&resources->port, &settings->link, lead, keys, rb_post_first_receives, session);
    session->conn->own.label = resources->label;
    if (!connect_qps(session))
        return session;
    /* Scanning a long message costs more than a completion, which iWARP lacks. */
    if (polls_memory(session) && settings->size > 8 && !session->in_order &&
        resources->port.caps.fabric != RB_IWARP)
        session->uses_receives = true;
    rb_requests_build(session, settings->size);
    /* The lead's goes first, as iWARP requires of the side that connects. */
    rb_exchange_marks(session);
    return session;
}

static const char *method_of(const rb_session *session)
{
    if (session->kernel->kind == RB_BANDWIDTH)
        return session->settings.proven_by_read ? "read behind"
               : session->unreliable            ? "receiver count"
                                                : "completion";
    if (!polls_memory(session))
        return session->kernel->op == RB_WRITE ? "immediate" : "completion";
    return session->size <= 8 ? "direct" : session->in_order ? "last byte" : "whole message";
}

static void describe_setup(const rb_session *session, rb_setup *setup)
{
    const rb_pair_settings *settings = &session->settings;
    const rb_conn_settings *conn = &settings->link;
    setup->size = session->size;
    setup->mtu = session->conn->mtu;
    setup->qps = conn->qps;
    setup->tx_depth = session->window;
    setup->rx_depth = conn->receive_depth;
    setup->post_list = RB_MIN(settings->post_list, session->burst);
    setup->signal_every = session->kernel->kind == RB_BANDWIDTH
                              ? RB_MIN(settings->signal_every, session->burst)
                              : settings->signal_every;
    setup->inline_size = conn->inline_size;
    setup->outstanding_reads = conn->reads;
    setup->service_level = conn->service_level;
    setup->traffic_class = conn->traffic_class;
    setup->pkey = conn->use_cm ? 0 : session->resources->port.pkey;
    RB_SET(setup->method, "%s", method_of(session));
    RB_SET(setup->addressing, "%s", session->conn->addressing);
    RB_SET(setup->wait, "%s", conn->events ? "events" : session->spin_mask ? "spin" : "yield");
    setup->new_post_api = setup->extended_cq = conn->new_api;
    setup->srq = conn->srq;
    setup->relaxed_ordering = session->region->relaxed;
    setup->huge_pages = session->region->buffer.huge;
    setup->verified = settings->verify || session->kernel->kind == RB_CHECK;
}

float rb_lost_pct(const rb_end_results *sender, const rb_end_results *receiver)
{
    return rb_figure(100 * fmax(0, 1 - (double)receiver->arrived / (double)sender->sent));
}

static double off_cpu_share(const rb_end_results *results)
{
    return results->polled_s > 0 ? fmax(0, 1 - results->on_cpu_s / results->polled_s) : NAN;
}

static void report_figures(const rb_session *session, const rb_end_results *peer,
                           rb_outcome *outcome)
{
    outcome->cells[0].status = outcome->cells[1].status = RB_OK;
    if (!session->lead || session->settings.probe)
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
                rb_conn_path(session->conn).text);
    }
}

void rb_session_finish(rb_session *session, rb_outcome *outcome)
{
    session->uses_credits = false; /* nothing may follow the last marks */
    /* On iWARP, leaving while the peer's last writes are in flight is an error at the peer. */
    if (!session->results.failure && rb_exchange_marks(session))
        rb_await_controls(session);
    if (session->results.failure)
        rb_find_cause(session);
    rb_end_results peer = rb_oob_exchange_results(session);
    if (session->conn->connected)
        describe_setup(session, &outcome->setup);
    if (session->results.failure || peer.failure)
        rb_explain(session, &peer, outcome);
    else
        report_figures(session, &peer, outcome);

    rb_conn_close(session->conn);
    free(session->stats);
    free(session->stamps);
    free(session->arrived_slots);
    free(session->sges);
    free(session->requests);
    free(session->qps);
    free(session);
}
