/* Giving orders and gathering answers, without ever waiting for good on a worker. */
#include "coordinator.h"

typedef struct {
    rb_answer_fn *take; /* NULL: wait for the workers to reach the barrier instead */
    void *context;
    uint32_t waiting;
    uint32_t troubled, first_troubled;
    rb_error problem;
} gathering;

void rb_send_order(rb_coordinator *coordinator, uint32_t worker, rb_order order, const void *body,
                   size_t bytes)
{
    rb_send(coordinator->worker.comm, coordinator->workers[worker].address, RB_ORDERS, order, body,
            bytes);
    coordinator->workers[worker].awaited = true;
    coordinator->workers[worker].at_barrier = false;
}

void rb_stop_for(rb_coordinator *coordinator, const char *who, uint32_t others, const char *problem)
{
    coordinator->host_failed = true;
    if (others)
        rb_fail(&coordinator->stop, "%s, and %u more %s%s: %s", who, others,
                coordinator->backend ? "rank" : "port", rb_plural(others), problem);
    else
        rb_fail(&coordinator->stop, "%s: %s", who, problem);
}

void rb_stop_for_signal(rb_coordinator *coordinator)
{
    coordinator->broken = true;
    rb_fail(&coordinator->stop, "interrupted by a signal");
}

static rb_label name_of(const rb_coordinator *coordinator, uint32_t worker)
{
    if (coordinator->result)
        return rb_worker_label(&coordinator->result->cluster, worker);
    return rb_label_of("rank %u", worker);
}

/* Workers on one port see the same events. */
static void note_events(rb_coordinator *coordinator, uint32_t worker, const rb_message *body)
{
    rb_result *result = coordinator->result;
    uint32_t first = rb_port_of(&result->cluster, worker)->worker;
    const rb_event *events = body->data;
    for (const rb_event *event = events; event < events + body->bytes / sizeof *event; event++)
        if (first == worker || !event->flap)
            rb_result_add_note(result, event->flap ? RB_NOTE_FLAP : RB_NOTE_EVENT, first,
                               event->time_ms, event->text);
}

static void take_report(rb_coordinator *coordinator, gathering *round, rb_message *message)
{
    uint32_t worker = coordinator->worker_at[message->from];
    rb_worker_record *record = &coordinator->workers[worker];
    rb_report type = (rb_report)rb_unwrap(message);
    if (type == RB_EVENTS) {
        note_events(coordinator, worker, message);
    } else if (type == RB_SIGNALLED) {
        rb_stop_for_signal(coordinator);
    } else if (type == RB_AT_BARRIER) {
        record->at_barrier = true;
        round->waiting -= !round->take;
    } else if (record->awaited && round->take) {
        record->awaited = false;
        round->waiting--;
        if (type == RB_ANSWER) {
            round->take(round->context, worker, message);
        } else if (!round->troubled++ || worker < round->first_troubled) {
            round->first_troubled = worker;
            rb_fail(&round->problem, "%s", (const char *)message->data);
        }
    }
}

static bool is_awaited(const rb_worker_record *record, const gathering *round)
{
    return record->awaited && (round->take || !record->at_barrier);
}

/* A worker that only waits for a lost one goes on sending heartbeats, and is not blamed. */
static void find_lost(rb_coordinator *coordinator, const gathering *round, double patience_s)
{
    double now = rb_now_s();
    uint32_t lost = 0, first = 0;
    rb_label words =
        rb_label_of("it has not answered over MPI for %s", rb_time_text(patience_s).text);
    for (uint32_t worker = 1; worker < coordinator->worker_count; worker++) {
        const rb_worker_record *record = &coordinator->workers[worker];
        if (!is_awaited(record, round) || now - record->heard_at < patience_s)
            continue;
        first = lost++ ? first : worker;
        if (coordinator->running)
            rb_result_add_note(coordinator->result, RB_NOTE_RANK_LOST, worker, rb_date_ms(),
                               words.text);
    }
    if (!lost)
        return;
    rb_error who;
    rb_fail(&who, coordinator->result ? "lost rank %u on %s" : "lost rank %u",
            coordinator->workers[first].address % coordinator->rank_count,
            name_of(coordinator, first).text);
    rb_stop_for(coordinator, who.text, lost - 1, words.text);
    coordinator->broken = true;
}

static void listen_for(rb_coordinator *coordinator, gathering *round)
{
    double patience_s =
        rb_deadlines_for(coordinator->rank.timeouts, 0, coordinator->running, 0).worker_s;
    for (uint32_t worker = 0; worker < coordinator->worker_count; worker++) {
        round->waiting += is_awaited(&coordinator->workers[worker], round);
        coordinator->workers[worker].heard_at = rb_now_s();
    }
    while (round->waiting && !coordinator->broken) {
        rb_worker_heartbeat(&coordinator->worker);
        rb_message message;
        if (rb_interrupted()) {
            rb_stop_for_signal(coordinator);
        } else if (rb_comm_receive(coordinator->worker.comm, RB_NONE, RB_REPORTS, rb_now_s() + 0.1,
                                   &message)) {
            coordinator->workers[coordinator->worker_at[message.from]].heard_at = rb_now_s();
            if (message.bytes)
                take_report(coordinator, round, &message);
            if (message.bytes)
                continue;
        }
        find_lost(coordinator, round, patience_s);
    }
}

static void end_barrier(void *self)
{
    rb_coordinator *coordinator = self;
    listen_for(coordinator, &(gathering){0});
    /* Where the job is ending, only worker 0 itself needs to be let through. */
    for (uint32_t worker = coordinator->broken ? 1 : coordinator->worker_count; worker-- > 0;)
        if (coordinator->workers[worker].awaited)
            rb_send(coordinator->worker.comm, coordinator->workers[worker].address, RB_ORDERS,
                    RB_GO, NULL, 0);
}

bool rb_gather(rb_coordinator *coordinator, rb_answer_fn *take, void *context)
{
    if (coordinator->workers[0].awaited && coordinator->hellos[0])
        rb_worker_obey(&coordinator->worker);
    else if (coordinator->with_barrier)
        end_barrier(coordinator);
    gathering round = {.take = take, .context = context};
    listen_for(coordinator, &round);
    if (round.troubled && !coordinator->broken)
        rb_stop_for(coordinator, name_of(coordinator, round.first_troubled).text,
                    round.troubled - 1, round.problem.text);
    return !round.troubled && !coordinator->broken;
}

void rb_keep_workers_waiting(void *coordinator)
{
    rb_worker_heartbeat(&((rb_coordinator *)coordinator)->worker);
}

static void send_heartbeats(void *self)
{
    rb_coordinator *coordinator = self;
    for (uint32_t worker = 1; worker < coordinator->worker_count; worker++)
        rb_comm_send(coordinator->worker.comm, coordinator->workers[worker].address, RB_ORDERS,
                     NULL, 0, NULL, 0);
}

static void leave_job(rb_coordinator *coordinator, int status)
{
    /* The outputs are closed by now, so a stuck MPI_Finalize must not cost the status. */
    rb_watchdog(coordinator->worker.deadlines.stop_s, NULL, status);
    rb_worker_close(&coordinator->worker);
    rb_machine_close(coordinator->rank.machine);
    rb_pci_map_close(&coordinator->rank.pci);
    rb_comm_stop(coordinator->worker.comm);
    if (!coordinator->rank.options->memory.vendor) /* a GPU's library can hang in exit() too */
        rb_watchdog(0, NULL, status);
    free(coordinator->rank.hello);
    free(coordinator);
}

rb_coordinator *rb_join_job(const rb_comm_backend *backend, const rb_worker_options *options,
                            rb_timeouts timeouts, const char *shared_options, const char *problem)
{
    rb_complete_timeouts(&timeouts);
    rb_label mpi = {0};
    if (options->memory.vendor)
        rb_gpu_prepare_drivers();
    if (backend) {
        backend->version(mpi.text, sizeof mpi.text);
        rb_guard_start(mpi.text, RB_EXIT_USAGE);
    }
    rb_watchdog(rb_deadlines_for(timeouts, rb_launcher_rank() > 0, false, 0).start_s,
                backend ? "MPI did not start; check that it uses the management network"
                        : "the driver of an adapter or a GPU does not answer",
                RB_EXIT_USAGE);
    rb_coordinator *coordinator = rb_alloc(1, sizeof *coordinator);
    rb_worker_state *worker = &coordinator->worker;
    coordinator->rank = (rb_rank_state){options, .timeouts = timeouts};
    worker->rank = &coordinator->rank;
    worker->comm = rb_comm_start(backend);
    if (backend)
        rb_guard_started();
    worker->deadlines = rb_deadlines_for(timeouts, rb_comm_address(worker->comm), false, 0);
    rb_catch_signals();
    size_t bytes = rb_take_inventory(&coordinator->rank, shared_options, problem);
    rb_worker_report(worker, RB_ANSWER, coordinator->rank.hello, bytes);
    if (rb_comm_address(worker->comm)) {
        while (rb_worker_obey(worker))
            continue;
        leave_job(coordinator, 0);
        return NULL;
    }
    worker->coordinator.self = coordinator;
    worker->coordinator.heartbeat = send_heartbeats;
    worker->coordinator.end_barrier = end_barrier;
    /* Until the ports are shared out, each rank has its first worker only. */
    uint32_t ranks = coordinator->worker_count = coordinator->rank_count =
        rb_comm_rank_count(worker->comm);
    coordinator->backend = backend;
    coordinator->workers = rb_alloc(ranks, sizeof *coordinator->workers);
    coordinator->worker_at = rb_alloc(ranks, sizeof *coordinator->worker_at);
    coordinator->hellos = rb_alloc(ranks, sizeof(rb_hello *));
    for (uint32_t rank = 0; rank < ranks; rank++) {
        coordinator->workers[rank] = (rb_worker_record){rank, .awaited = true};
        coordinator->worker_at[rank] = rank;
    }
    return coordinator;
}

bool rb_hosts_have_failed(const rb_coordinator *coordinator)
{
    return coordinator->host_failed || coordinator->broken;
}

void rb_end_job(rb_coordinator *coordinator, int status)
{
    if (coordinator->broken)
        rb_worker_abort(&coordinator->worker, status);
    for (uint32_t worker = 1; worker < coordinator->worker_count; worker++)
        rb_send_order(coordinator, worker, RB_DISMISS, NULL, 0);
    for (uint32_t rank = 0; rank < coordinator->rank_count; rank++)
        free(coordinator->hellos[rank]);
    rb_seen_free(coordinator->seen);
    rb_strings_free(&coordinator->allocation);
    free(coordinator->inventories);
    free(coordinator->hellos);
    free(coordinator->workers);
    free(coordinator->worker_at);
    free(coordinator->caps);
    leave_job(coordinator, status);
}
