/* Waits for orders and carries them out, sending heartbeats meanwhile. */
#include "worker.h"

#include "rdmabench/judge.h"

/* The way to the other end of a pair. */
typedef struct {
    rb_worker_state *worker;
    uint32_t peer;
} peer_end;

void rb_worker_heartbeat(rb_worker_state *worker)
{
    double now = rb_now_s();
    if (now - worker->beat_at < worker->deadlines.heartbeat_s)
        return;
    worker->beat_at = now;
    /* A process has one watchdog. If a further worker is stuck, the coordinator ends the job. */
    if (rb_comm_address(worker->comm) < rb_comm_rank_count(worker->comm))
        rb_watchdog(worker->deadlines.stuck_s,
                    worker->coordinator.self ? "rank 0 is stuck in a call to MPI or to the driver"
                                             : NULL,
                    RB_INCOMPLETE);
    for (uint32_t i = 0; i < worker->peer_count; i++)
        rb_comm_send(worker->comm, worker->peers[i], RB_PEERS, NULL, 0, NULL, 0);
    if (worker->coordinator.self)
        worker->coordinator.heartbeat(worker->coordinator.self);
    else if (worker->busy)
        rb_comm_send(worker->comm, 0, RB_REPORTS, NULL, 0, NULL, 0);
}

void rb_worker_abort(rb_worker_state *worker, int status)
{
    rb_watchdog(worker->deadlines.abort_s, NULL, status);
    rb_comm_abort(worker->comm, status);
}

/* Waits for a message that is more than a heartbeat, for as long as those keep coming. */
static bool await_from(rb_worker_state *worker, uint32_t from, rb_channel channel,
                       double patience_s, rb_message *message)
{
    for (double deadline = rb_now_s() + patience_s;;) {
        rb_worker_heartbeat(worker);
        if (rb_interrupted() && !worker->told_of_signal) {
            worker->told_of_signal = true;
            rb_worker_report(worker, RB_SIGNALLED, NULL, 0);
        }
        double slice = RB_MIN(deadline, rb_now_s() + worker->deadlines.wake_s);
        if (rb_comm_receive(worker->comm, from, channel, slice, message)) {
            if (message->bytes)
                return true;
            deadline = rb_now_s() + patience_s;
        } else if (rb_now_s() >= deadline || (channel == RB_PEERS && rb_interrupted())) {
            return false;
        }
    }
}

static rb_order await_order(rb_worker_state *worker, rb_message *body)
{
    double patience_s = worker->deadlines.coordinator_s;
    if (await_from(worker, 0, RB_ORDERS, patience_s, body))
        return (rb_order)rb_unwrap(body);
    fprintf(stderr,
            "rdmabench: rank 0 has not answered over MPI for %s; 'rdmabench report' opens what it "
            "saved\n",
            rb_time_text(patience_s).text);
    rb_worker_abort(worker, RB_INCOMPLETE);
}

static void tell(void *self, const void *note, size_t bytes)
{
    peer_end *end = self;
    rb_comm_send(end->worker->comm, end->peer, RB_PEERS, note, bytes, NULL, 0);
}

static bool hear(void *self, void *note, size_t room, bool wait)
{
    peer_end *end = self;
    rb_message message;
    rb_worker_heartbeat(end->worker);
    if (!room || !await_from(end->worker, end->peer, RB_PEERS,
                             wait ? end->worker->deadlines.peer_s : 0, &message))
        return false;
    memcpy(note, message.data, RB_MIN(room, message.bytes));
    return true;
}

static void pass_barrier(rb_worker_state *worker)
{
    rb_worker_report(worker, RB_AT_BARRIER, NULL, 0);
    if (worker->coordinator.self)
        worker->coordinator.end_barrier(worker->coordinator.self);
    rb_message go;
    await_order(worker, &go);
}

static void report_events(rb_worker_state *worker)
{
    rb_open_port *port = &worker->resources.port;
    if (port->event_count)
        rb_worker_report(worker, RB_EVENTS, port->events, port->event_count * sizeof *port->events);
    port->event_count = 0;
}

/* A worker has several sessions only as the passive target of an incast. */
static void measure(rb_worker_state *worker, const rb_assignment *given, uint32_t count)
{
    const rb_assignment first = given[0];
    RB_AUTO rb_assignment *jobs =
        memcpy(rb_alloc(count, sizeof *jobs), given, count * sizeof *jobs);
    rb_session *sessions[RB_MAX_FAN_IN];
    peer_end ends[RB_MAX_FAN_IN];
    rb_cpus lent = {0};
    rb_cpus_add(&lent, first.cpu);
    if (first.cpu != RB_NONE)
        worker->resources.own_core = rb_machine_bind(worker->rank->machine, &lent);
    for (uint32_t i = 0; i < count; i++)
        worker->peers[worker->peer_count++] = jobs[i].peer;
    for (uint32_t i = 0; i < count; i++) {
        ends[i] = (peer_end){worker, jobs[i].peer};
        sessions[i] = rb_session_connect(&worker->resources, &jobs[i].settings, jobs[i].lead,
                                         (rb_peer){&ends[i], tell, hear});
    }
    /* Streams start together when warm. A latency under load warms up once the load is on. */
    bool waits_for_load = first.settings.delay_s > 0;
    double load_ends_s = 0;
    if (waits_for_load) {
        pass_barrier(worker);
        load_ends_s = rb_now_s() + first.settings.load_s;
        rb_sleep_on(-1, first.settings.delay_s);
    }
    for (uint32_t i = 0; i < count; i++)
        rb_session_warm_up(sessions[i]);
    if (waits_for_load)
        rb_session_end_within(sessions[0], load_ends_s - rb_now_s());
    else if (first.settings.together)
        pass_barrier(worker);

    rb_outcome outcome;
    uint32_t worst = RB_OK;
    for (uint32_t i = 0; i < count; i++) {

        rb_outcome_blank(&outcome, jobs[i].pair, RB_RANK_LOST);
        rb_session_measure(sessions[i]);
        rb_session_finish(sessions[i], &outcome);
        worst = RB_MAX(worst, outcome.cells[0].status);
    }
    worker->peer_count = 0;
    if (first.cpu != RB_NONE) {
        worker->resources.own_core = false;
        rb_machine_bind(worker->rank->machine, &worker->home);
    }
    if (worst != RB_OK)
        rb_port_refresh(&worker->resources.port);
    report_events(worker);
    if (first.lead)
        rb_worker_report(worker, RB_ANSWER, &outcome,
                         first.settings.histogram
                             ? sizeof outcome
                             : offsetof(rb_outcome, detail) + strlen(outcome.detail.text) + 1);
    else
        rb_worker_report(worker, RB_ANSWER, &worst, sizeof worst);
}

static void *serve(void *worker)
{
    while (rb_worker_obey(worker))
        continue;
    rb_worker_close(worker);
    return NULL;
}

static void join_others(rb_worker_state *worker)
{
    bool in_use = false; /* by a thread that tears a connection down */
    RB_EACH (rb_worker_state, other, worker->others, worker->other_count) {
        pthread_join(other->thread, NULL);
        in_use |= other->resources.port.closing > 0;
    }
    if (!in_use)
        free(worker->others);
    worker->other_count = 0;
}

static void close_port(rb_worker_state *worker)
{
    while (worker->resources.port.closing) {
        rb_worker_heartbeat(worker);
        rb_sleep_on(-1, 0.01);
    }
    rb_resources_close(&worker->resources);
    memset(&worker->resources, 0, sizeof worker->resources);
    free(worker->counters);
    worker->counters = NULL;
    worker->counter_count = 0;
    rb_worker_report(worker, RB_ANSWER, NULL, 0);
}

static bool start_thread(rb_worker_state *other, rb_error *error)
{
    if (!rb_comm_allows_threads(other->comm, error))
        return false;
    int failure = pthread_create(&other->thread, NULL, serve, other);
    return !failure || rb_fail(error, "cannot start a thread for each port: %s; see 'ulimit -u'",
                               strerror(failure));
}

static bool start_others(rb_worker_state *worker, uint32_t count, rb_error *error)
{
    join_others(worker);
    worker->others = rb_alloc(count, sizeof *worker->others);
    for (; worker->other_count < count; worker->other_count++) {
        rb_worker_state *other = &worker->others[worker->other_count];
        other->rank = worker->rank;
        other->comm = rb_comm_of_worker(worker->comm, worker->other_count + 1);
        other->deadlines = worker->deadlines;
        if (start_thread(other, error))
            continue;
        /* The coordinator waits for the missing workers too, so answer in their place. */
        for (uint32_t thread = worker->other_count + 1; thread <= count; thread++)
            rb_send(rb_comm_of_worker(worker->comm, thread), 0, RB_REPORTS, RB_PROBLEM, error,
                    sizeof *error);
        return false;
    }
    return true;
}

bool rb_worker_obey(rb_worker_state *worker)
{
    rb_message body;
    rb_error error;
    bool done = true;
    worker->busy = false;
    rb_order order = await_order(worker, &body);
    worker->busy = true;
    if (order == RB_OPEN_PORT) {
        /* The threads come first, so that they inherit the launcher's binding. */
        const rb_open_order *open = body.data;
        done = start_others(worker, open->threads, &error) &&
               rb_worker_open_port(worker, open, &error);
    } else if (order == RB_REGISTER) {
        done = rb_worker_register(worker, body.data, &error);
    } else if (order == RB_MEASURE) {
        measure(worker, body.data, (uint32_t)(body.bytes / sizeof(rb_assignment)));
    } else if (order == RB_TRACE) {
        rb_ttl_probe probe =
            *(const rb_ttl_probe *)body.data; /* a heartbeat may reuse the message */
        rb_ttl_answer answer = rb_trace_path(&probe, rb_worker_heartbeat, worker);
        rb_worker_report(worker, RB_ANSWER, &answer, sizeof answer);
    } else if (order == RB_COUNT) {
        rb_port_refresh(&worker->resources.port);
        report_events(worker);
        rb_worker_count(worker);
    } else if (order == RB_CLOSE_PORT) {
        close_port(worker);
        return rb_comm_address(worker->comm) < rb_comm_rank_count(worker->comm);
    }
    if (!done)
        rb_worker_report(worker, RB_PROBLEM, error.text, strlen(error.text) + 1);
    return order != RB_DISMISS;
}

void rb_worker_close(rb_worker_state *worker)
{
    join_others(worker);
    rb_resources_close(&worker->resources);
    free(worker->counters);
}
