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
           !session->consumes;
}

static void prepare_receives(rb_session *session)
{
    session->header = session->work.link.transport == RB_UD ? RB_GRH_BYTES : 0;
    uint64_t room =
        session->kernel->op == RB_SEND ? session->size : sizeof session->control->message;
    session->receive_piece =
        (struct ibv_sge){(uintptr_t)rb_at(session, rb_in_offset(session, 0)) - session->header,
                         (uint32_t)room + session->header, session->region->mr->lkey};
    for (size_t i = 0; i < RB_POLL; i++)
        session->receives[i] =
            (struct ibv_recv_wr){.next = i + 1 < RB_POLL ? &session->receives[i + 1] : NULL,
                                 .sg_list = &session->receive_piece,
                                 .num_sge = 1};
}

/* Whatever an earlier test left in the buffers must not look like an arrival. */
static void prepare_buffers(rb_session *session)
{
    memset(session->control->credit, 0, session->work.link.qps * sizeof(uint64_t));
    memset(session->control->granted, 0, session->work.link.qps * sizeof(uint64_t));
    if (session->kernel->op == RB_ATOMIC)
        memset(rb_at(session, rb_out_offset(session, 0)), 0,
               session->layout.outs * session->layout.stride);
    if (!polls_memory(session))
        return;
    rb_pattern_fill(session, rb_at(session, rb_out_offset(session, 0)), 0);
    rb_pattern_fill(session, rb_at(session, rb_out_offset(session, 1)), 1);
    rb_pattern_fill(session, rb_at(session, rb_in_offset(session, 0)), 1);
}

static rb_session *session_new(rb_resources *rig, const rb_pair_settings *work, bool lead,
                               rb_peer peer)
{
    rb_session *session = rb_alloc(1, sizeof *session);
    session->rig = rig;
    session->work = *work;
    session->kernel = &rb_kernels[work->kernel];
    session->peer = peer;
    session->lead = lead;
    session->lossy = work->link.transport != RB_RC;
    session->consumes = session->kernel->op == RB_SEND || work->with_immediate;
    session->fast = rig->clock.cycles && !work->verify;
    session->asked_at = rb_now_s();

    bool streams = session->kernel->kind == RB_BANDWIDTH;
    session->credited = streams && session->consumes && !session->lossy;
    session->attended = streams ? session->consumes : session->kernel->follow != NULL;
    /* A software device works on these same cores, and two ends that spin would delay it. */
    bool in_its_way = rig->port.caps.software && (session->attended || work->bidirectional);
    session->spin_mask = rig->own_core && !work->link.events && !in_its_way ? SPIN_MASK : 0;
    session->region = streams ? &rig->stream : &rig->strict;
    session->layout = rb_work_layout(work);
    session->control = (rb_control *)rig->strict.buffer.start;
    session->size = work->size;
    session->window = work->depth;
    session->burst = work->batch;
    session->lanes = rb_alloc(work->link.qps, sizeof *session->lanes);
    if (work->verify)
        session->landed = rb_alloc(session->layout.ins, sizeof *session->landed);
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
    rb_weight weight = status == RB_CONNECT_FAILED ? RB_CAUSE : RB_FINAL_CAUSE;
    return status == RB_OK || rb_session_fail(session, weight, status, "%s", why->text);
}

static bool connect_link(rb_session *session)
{
    rb_link *link = session->link;
    rb_error why;
    if (!check(session, rb_link_open(link, &why), &why))
        return false;
    rb_session_note note = {.type = RB_CARD_NOTE, .card = link->own};
    rb_tell(session, &note);
    if (!rb_hear(session, RB_CARD_NOTE))
        return false;
    link->peer = session->note.card;
    if (!check(session, rb_link_connect(link, session->work.deadlines.connect_s, &why), &why))
        return false;

    note.type = RB_READY_NOTE;
    note.in_order = rb_link_in_order(link, IBV_WR_RDMA_WRITE);
    rb_tell(session, &note);
    if (!rb_hear(session, RB_READY_NOTE))
        return false;
    session->in_order = note.in_order && session->note.in_order;
    return true;
}

rb_session *rb_session_connect(rb_resources *rig, const rb_pair_settings *work, bool lead,
                               rb_peer peer)
{
    rb_session *session = session_new(rig, work, lead, peer);
    rb_keys keys = {(uintptr_t)session->region->buffer.start, (uintptr_t)session->control,
                    session->region->mr->rkey, rig->strict.mr->rkey};
    session->link = rb_link_new(&rig->port, &work->link, lead, keys, rb_prime_receives, session);
    session->link->own.label = rig->label;
    if (!connect_link(session))
        return session;
    /* Scanning a long message costs more than a completion, which iWARP lacks. */
    if (polls_memory(session) && work->size > 8 && !session->in_order &&
        rig->port.caps.fabric != RB_IWARP)
        session->consumes = true;
    rb_requests_build(session, work->size);
    /* The lead's goes first, as iWARP requires of the side that connects. */
    rb_exchange_marks(session);
    return session;
}

static const char *method_of(const rb_session *session)
{
    if (session->kernel->kind == RB_BANDWIDTH)
        return session->work.proven_by_read ? "read behind"
               : session->lossy             ? "receiver count"
                                            : "completion";
    if (!polls_memory(session))
        return session->kernel->op == RB_WRITE ? "immediate" : "completion";
    return session->size <= 8 ? "direct" : session->in_order ? "last byte" : "whole message";
}

static void describe_setup(const rb_session *session, rb_setup *setup)
{
    const rb_pair_settings *work = &session->work;
    const rb_link_spec *link = &work->link;
    setup->size = session->size;
    setup->mtu = session->link->mtu;
    setup->qps = link->qps;
    setup->tx_depth = session->window;
    setup->rx_depth = link->receive_depth;
    setup->post_list = RB_MIN(work->post_list, session->burst);
    setup->signal_every = session->kernel->kind == RB_BANDWIDTH
                              ? RB_MIN(work->signal_every, session->burst)
                              : work->signal_every;
    setup->inline_size = link->inline_size;
    setup->outstanding_reads = link->reads;
    setup->service_level = link->service_level;
    setup->traffic_class = link->traffic_class;
    setup->pkey = link->use_cm ? 0 : session->rig->port.pkey;
    RB_SET(setup->method, "%s", method_of(session));
    RB_SET(setup->addressing, "%s", session->link->addressing);
    RB_SET(setup->wait, "%s", link->events ? "events" : session->spin_mask ? "spin" : "yield");
    setup->new_post_api = setup->extended_cq = link->new_api;
    setup->srq = link->srq;
    setup->relaxed_ordering = session->region->relaxed;
    setup->huge_pages = session->region->buffer.huge;
    setup->verified = work->verify || session->kernel->kind == RB_CHECK;
}

float rb_lost_pct(const rb_tally *sender, const rb_tally *receiver)
{
    return rb_figure(100 * fmax(0, 1 - (double)receiver->arrived / (double)sender->sent));
}

static double off_cpu_share(const rb_tally *tally)
{
    return tally->polled_s > 0 ? fmax(0, 1 - tally->on_cpu_s / tally->polled_s) : NAN;
}

static void report_figures(const rb_session *session, const rb_tally *peer, rb_outcome *outcome)
{
    outcome->cells[0].status = outcome->cells[1].status = RB_OK;
    if (!session->lead || session->work.probe)
        return;
    rb_meter_of(session)->figures(session, peer, outcome);
    for (int i = 0; i <= session->work.bidirectional; i++) {
        rb_cell *cell = &outcome->cells[i];
        if (session->kernel->kind != RB_CHECK)
            cell->off_cpu_pct = rb_figure(
                round(1000 * fmax(off_cpu_share(&session->tally), off_cpu_share(peer))) / 10);
        if (cell->samples)
            continue;
        *cell = rb_cell_blank((rb_pair){cell->src, cell->dst}, RB_UNREACHABLE);
        rb_fail(&outcome->detail, "every message was lost. Path: %s",
                rb_link_path(session->link).text);
    }
}

void rb_session_finish(rb_session *session, rb_outcome *outcome)
{
    session->credited = false; /* nothing may follow the last marks */
    /* On iWARP, leaving while the peer's last writes are in flight is an error at the peer. */
    if (!session->tally.weight && rb_exchange_marks(session))
        rb_await_chores(session);
    if (session->tally.weight)
        rb_find_cause(session);
    rb_tally peer = rb_part(session);
    if (session->link->connected)
        describe_setup(session, &outcome->setup);
    if (session->tally.weight || peer.weight)
        rb_explain(session, &peer, outcome);
    else
        report_figures(session, &peer, outcome);

    rb_link_close(session->link);
    free(session->stats);
    free(session->stamps);
    free(session->landed);
    free(session->pieces);
    free(session->requests);
    free(session->lanes);
    free(session);
}
