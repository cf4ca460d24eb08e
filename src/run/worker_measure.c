/* Carries out a worker's part of a batch. */
#include "worker.h"

/* The way to the other end of a pair. */
typedef struct {
    rb_worker_state *worker;
    uint32_t peer;
} peer_end;

/* A worker has several sessions as an incast's target, and in all-to-all. */
typedef struct {
    rb_worker_state *worker;
    const rb_measure_order *order;
    const rb_assignment *jobs;
    uint32_t count;
    rb_session *sessions[RB_MAX_FAN_IN];
    peer_end ends[RB_MAX_FAN_IN];
} measuring;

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
    if (!room || !rb_worker_await(end->worker, end->peer, RB_PEERS,
                                  wait ? end->worker->deadlines.peer_s : 0, &message))
        return false;
    memcpy(note, message.data, RB_MIN(room, message.bytes));
    return true;
}

static void pass_barrier(rb_worker_state *worker)
{
    rb_comm_arrive(worker->comm);
    if (worker->coordinator.self)
        worker->coordinator.end_barrier(worker->coordinator.self);
    rb_message go;
    rb_worker_await_order(worker, &go);
}

void rb_worker_report_events(rb_worker_state *worker)
{
    rb_open_port *port = &worker->resources.port;
    if (port->event_count)
        rb_worker_report(worker, RB_EVENTS, port->events, port->event_count * sizeof *port->events);
    port->event_count = 0;
}

static void connect_sessions(measuring *work)
{
    rb_worker_state *worker = work->worker;
    RB_EACH (const rb_assignment, job, work->jobs, work->count)
        worker->peers[worker->peer_count++] = job->peer;
    for (uint32_t i = 0; i < work->count; i++) {
        const rb_assignment *job = &work->jobs[i];
        rb_pair_settings settings = work->order->settings[job->settings];
        settings.seed = work->order->seed + job->job * UINT64_C(0x100000001b3);
        /* Either end may lead, and the pair must keep its path. */
        rb_pair ends = {RB_MIN(job->src, job->dst), RB_MAX(job->src, job->dst)};
        settings.conn.flow = ((uint64_t)ends.src << 21 | ends.dst) * RB_MAX_QPS + job->label_index;
        work->ends[i] = (peer_end){worker, job->peer};
        work->sessions[i] = rb_session_open(&worker->resources, &settings, job->lead,
                                            (rb_peer){&work->ends[i], tell, hear});
        if (work->order->waits_to_connect && !i)
            pass_barrier(worker);
        rb_session_connect(work->sessions[i]);
        rb_session_greet(work->sessions[i]);
    }
}

/* Streams start together when warm. A latency under load warms up once the load is on. */
static void warm_up(measuring *work, const rb_pair_settings *settings)
{
    bool waits_for_load = settings->delay_s > 0;
    double load_ends_s = 0;
    if (waits_for_load) {
        pass_barrier(work->worker);
        load_ends_s = rb_now_s() + settings->load_s;
        rb_sleep_on(-1, settings->delay_s);
    }
    if (settings->fanned)
        rb_sessions_stream(work->sessions, work->count, false);
    for (uint32_t i = 0; !settings->fanned && i < work->count; i++)
        rb_session_warm_up(work->sessions[i]);
    if (waits_for_load)
        rb_session_end_within(work->sessions[0], load_ends_s - rb_now_s());
    else if (settings->together)
        pass_barrier(work->worker);
}

/* Returns the bytes of the answer. */
static size_t finish_sessions(measuring *work, char *answer, uint16_t *worst)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < work->count; i++) {
        const rb_assignment *job = &work->jobs[i];
        rb_outcome outcome;
        rb_outcome_blank(&outcome, (rb_pair){job->src, job->dst}, RB_RANK_LOST);
        rb_session_measure(work->sessions[i]);
        rb_session_finish(work->sessions[i], &outcome);
        *worst = RB_MAX(*worst, outcome.cells[0].status);
        if (job->lead)
            bytes += rb_pack_outcome(job->job, &outcome,
                                     work->order->settings[job->settings].bidirectional,
                                     &work->worker->reported_setup, answer + bytes);
    }
    if (*worst == RB_OK)
        return bytes;
    *(rb_outcome_head *)(answer + bytes) = (rb_outcome_head){RB_NONE, .status = (uint8_t)*worst};
    return bytes + sizeof(rb_outcome_head);
}

void rb_worker_measure(rb_worker_state *worker, const rb_message *body)
{
    /* The next message replaces this one. */
    RB_AUTO rb_measure_order *order = memcpy(rb_alloc(body->bytes, 1), body->data, body->bytes);
    size_t shared = sizeof *order + order->settings_count * sizeof *order->settings;
    rb_assignment *jobs = (rb_assignment *)((char *)order + shared);
    *jobs = rb_own_assignment(*jobs); /* only a worker with one job is part of a run */
    measuring work = {worker, order, jobs,
                      .count = (uint32_t)((body->bytes - shared) / sizeof(rb_assignment))};
    const rb_pair_settings *settings = &order->settings[work.jobs->settings];
    bool borrows = work.jobs->cpu != RB_NO_CPU;
    if (borrows) {
        rb_cpus lent = {0};
        rb_cpus_add(&lent, work.jobs->cpu);
        worker->resources.own_core = rb_machine_bind(worker->rank->machine, &lent);
    }
    rb_comm_go_direct(worker->comm, settings->direct);
    connect_sessions(&work);
    if (order->waits_to_time)
        pass_barrier(worker);
    warm_up(&work, settings);
    if (settings->fanned)
        rb_sessions_stream(work.sessions, work.count, true);
    RB_AUTO char *answer =
        rb_resize(NULL, work.count + 1, sizeof(rb_outcome_head) + sizeof(rb_outcome));
    uint16_t worst = RB_OK;
    size_t bytes = finish_sessions(&work, answer, &worst);
    worker->peer_count = 0;
    if (borrows) {
        worker->resources.own_core = false;
        rb_machine_bind(worker->rank->machine, &worker->home);
    }
    if (worst != RB_OK)
        rb_port_refresh(&worker->resources.port);
    rb_worker_report_events(worker);
    rb_worker_report(worker, RB_ANSWER, answer, bytes);
}
