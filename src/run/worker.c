#include "worker.h"

#include "rdmabench/judge.h"

#include <stdlib.h>
#include <string.h>

/* The end of a pair at which a rank stands. */
typedef struct {
    rb_worker *worker;
    uint32_t peer;
} line;

void rb_worker_report(rb_worker *worker, rb_report type, const void *body, size_t bytes)
{
    rb_send(worker->comm, 0, RB_REPORTS, type, body, bytes);
}

/* Rank 0 falls silent while it judges and writes, for up to this long a cell. */
static const double JUDGING_S = 5e-5;

static double rank_0_patience_s(const rb_worker *worker)
{
    return 2 * worker->wishes->stall_s + JUDGING_S * (double)worker->cells +
           (worker->equipped ? 0 : RB_STARTING_S);
}

void rb_worker_pulse(rb_worker *worker)
{
    double now = rb_now_s();
    if (now - worker->pulsed_at < worker->wishes->stall_s / 8)
        return;
    worker->pulsed_at = now;
    rb_watchdog(2 * rank_0_patience_s(worker) + 30,
                worker->director ? "rank 0 is stuck in a call to MPI or to the driver" : NULL,
                RB_INCOMPLETE);
    for (uint32_t i = 0; i < worker->peer_count; i++)
        rb_comm_send(worker->comm, worker->peers[i], RB_NOTES, NULL, 0, NULL, 0);
    if (worker->director) {
        for (uint32_t rank = 1; rank < rb_comm_size(worker->comm); rank++)
            rb_comm_send(worker->comm, rank, RB_ORDERS, NULL, 0, NULL, 0);
    } else if (worker->busy) {
        rb_comm_send(worker->comm, 0, RB_REPORTS, NULL, 0, NULL, 0);
    }
}

/* Waits for a message that is more than a sign of life, for as long as those keep coming. */
static bool await_from(rb_worker *worker, uint32_t from, rb_channel channel, double patience_s,
                       rb_message *message)
{
    for (double deadline = rb_now_s() + patience_s;;) {
        rb_worker_pulse(worker);
        if (rb_interrupted() && !worker->told_of_signal) {
            worker->told_of_signal = true;
            rb_worker_report(worker, RB_SIGNALLED, NULL, 0);
        }
        double slice = RB_MIN(deadline, rb_now_s() + RB_MIN(0.5, worker->wishes->stall_s / 8));
        if (rb_comm_receive(worker->comm, from, channel, slice, message)) {
            if (message->bytes)
                return true;
            deadline = rb_now_s() + patience_s;
        } else if (rb_now_s() >= deadline || (channel == RB_NOTES && rb_interrupted())) {
            return false;
        }
    }
}

rb_order rb_worker_await(rb_worker *worker, rb_message *body)
{
    /* Rank 1 gives up first, so that this is said once. */
    double patience_s = rank_0_patience_s(worker) + (rb_comm_rank(worker->comm) == 1 ? 0 : 10);
    if (await_from(worker, 0, RB_ORDERS, patience_s, body))
        return (rb_order)rb_unwrap(body);
    fprintf(stderr,
            "rdmabench: rank 0 has not answered over MPI for %s; 'rdmabench report' opens what it "
            "saved\n",
            rb_time_text(patience_s).text);
    rb_comm_abort(RB_INCOMPLETE);
}

static void tell(void *self, const void *note, size_t bytes)
{
    line *end = self;
    rb_comm_send(end->worker->comm, end->peer, RB_NOTES, note, bytes, NULL, 0);
}

static bool hear(void *self, void *note, size_t room, bool wait)
{
    line *end = self;
    rb_message message;
    rb_worker_pulse(end->worker);
    if (!room || !await_from(end->worker, end->peer, RB_NOTES,
                             wait ? end->worker->wishes->stall_s : 0, &message))
        return false;
    memcpy(note, message.data, RB_MIN(room, message.bytes));
    return true;
}

static void pass_gate(rb_worker *worker)
{
    rb_worker_report(worker, RB_AT_GATE, NULL, 0);
    if (worker->director)
        worker->open_gate(worker->director);
    rb_message go;
    rb_worker_await(worker, &go);
}

static void report_events(rb_worker *worker)
{
    rb_open_port *port = &worker->rig.port;
    if (port->event_count)
        rb_worker_report(worker, RB_EVENTS, port->events, port->event_count * sizeof *port->events);
    port->event_count = 0;
}

/* A rank has several sessions only as the passive target of an incast. */
static void measure(rb_worker *worker, const rb_assignment *given, uint32_t count)
{
    const rb_assignment first = given[0];
    rb_assignment *jobs = memcpy(rb_alloc(count, sizeof *jobs), given, count * sizeof *jobs);
    rb_session *sessions[RB_MAX_FAN_IN];
    line lines[RB_MAX_FAN_IN];
    rb_cpus lent = {0};
    rb_cpus_add(&lent, first.cpu);
    if (first.cpu != RB_NONE)
        worker->rig.own_core = rb_machine_bind(worker->machine, &lent);
    for (uint32_t i = 0; i < count; i++)
        worker->peers[worker->peer_count++] = jobs[i].peer;
    for (uint32_t i = 0; i < count; i++) {
        lines[i] = (line){worker, jobs[i].peer};
        sessions[i] = rb_session_connect(&worker->rig, &jobs[i].work, jobs[i].lead,
                                         (rb_peer){&lines[i], tell, hear});
    }
    /* Streams start together when warm. A latency under load warms up once the load is on. */
    bool waits_for_load = first.work.delay_s > 0;
    double load_ends_s = 0;
    if (waits_for_load) {
        pass_gate(worker);
        load_ends_s = rb_now_s() + first.work.load_s;
        rb_sleep_on(-1, first.work.delay_s);
    }
    for (uint32_t i = 0; i < count; i++)
        rb_session_warm_up(sessions[i]);
    if (waits_for_load)
        rb_session_end_within(sessions[0], load_ends_s - rb_now_s());
    else if (first.work.together)
        pass_gate(worker);

    rb_outcome outcome;
    uint32_t worst = RB_OK;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t own = rb_comm_rank(worker->comm);
        rb_outcome_blank(&outcome, (rb_pair){own, jobs[i].peer}, RB_RANK_LOST);
        rb_session_measure(sessions[i]);
        rb_session_finish(sessions[i], &outcome);
        worst = RB_MAX(worst, outcome.cells[0].status);
    }
    worker->peer_count = 0;
    if (first.cpu != RB_NONE) {
        worker->rig.own_core = false;
        rb_machine_bind(worker->machine, &worker->home);
    }
    free(jobs);
    if (worst != RB_OK)
        rb_port_refresh(&worker->rig.port);
    report_events(worker);
    if (first.lead)
        rb_worker_report(worker, RB_ANSWER, &outcome,
                         first.work.histogram
                             ? sizeof outcome
                             : offsetof(rb_outcome, detail) + strlen(outcome.detail.text) + 1);
    else
        rb_worker_report(worker, RB_ANSWER, &worst, sizeof worst);
}

bool rb_worker_obey(rb_worker *worker)
{
    rb_message body;
    worker->busy = false;
    rb_order order = rb_worker_await(worker, &body);
    worker->busy = true;
    switch (order) {
    case RB_TAKE_SEAT:
        rb_worker_take_seat(worker, body.data);
        break;
    case RB_EQUIP:
        rb_worker_equip(worker, body.data);
        break;
    case RB_MEASURE:
        measure(worker, body.data, (uint32_t)(body.bytes / sizeof(rb_assignment)));
        break;
    case RB_COUNT:
        rb_port_refresh(&worker->rig.port);
        report_events(worker);
        rb_worker_count(worker);
        break;
    default:
        break;
    }
    return order != RB_DISMISS;
}
