/* Giving orders and gathering answers, without ever waiting for good on a worker. */
#include "coordinator.h"

typedef struct rb_gathering {
    rb_answer_fn *take; /* may be NULL */
    void *context;
    uint32_t at_barrier_count;
    double since, look_at, patience_s;
    uint32_t troubled, first_troubled;
    rb_error problem;
} gathering;

static const double LOOK_FOR_LOST_S = 0.1;

static void scatter(rb_coordinator *coordinator, uint64_t order, rb_scatter orders)
{
    size_t words = 1 + (orders.head_bytes + 7) / 8;
    RB_AUTO uint64_t *head = rb_alloc(words, sizeof *head);
    *head = order;
    if (orders.head_bytes)
        memcpy(head + 1, orders.head, orders.head_bytes);
    orders.head = head;
    orders.head_bytes = words * sizeof *head;
    rb_comm_scatter(coordinator->worker.comm, &orders);
}

void rb_send_orders(rb_coordinator *coordinator, rb_order order, rb_scatter orders)
{
    scatter(coordinator, order, orders);
    for (size_t i = 0; i < orders.count; i++) {
        rb_run_head run = rb_run_at(&orders, i);
        RB_EACH (rb_worker_record, record,
                 &coordinator->workers[coordinator->worker_at[run.address]], run.count) {
            coordinator->awaited_count += !record->awaited;
            record->awaited = true;
        }
    }
}

static uint32_t *list_addresses(const rb_coordinator *coordinator)
{
    uint32_t *addresses = rb_alloc(coordinator->worker_count, sizeof *addresses);
    for (uint32_t worker = 0; worker < coordinator->worker_count; worker++)
        addresses[worker] = coordinator->workers[worker].address;
    return addresses;
}

void rb_order_everyone(rb_coordinator *coordinator, rb_order order, const void *head, size_t bytes)
{
    RB_AUTO uint32_t *addresses = list_addresses(coordinator);
    rb_send_orders(coordinator, order,
                   (rb_scatter){head, addresses, bytes, sizeof *addresses,
                                .count = coordinator->worker_count});
}

void rb_order_ports(rb_coordinator *coordinator, rb_order order)
{
    const rb_cluster *cluster = &coordinator->result->cluster;
    RB_AUTO uint32_t *addresses = rb_alloc(cluster->driven_count, sizeof *addresses);
    rb_scatter orders = {.parts = addresses, .part_bytes = sizeof *addresses};
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        if (!*port->info.open_error)
            addresses[orders.count++] = coordinator->workers[port->worker].address;
    rb_send_orders(coordinator, order, orders);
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

static void take_report(rb_coordinator *coordinator, gathering *round, rb_report type,
                        const rb_message *body, double now)
{
    uint32_t worker = coordinator->worker_at[body->from];
    rb_worker_record *record = &coordinator->workers[worker];
    record->heard_at = now;
    if (type == RB_EVENTS) {
        note_events(coordinator, worker, body);
    } else if (type == RB_SIGNALLED) {
        rb_stop_for_signal(coordinator);
    } else if (type <= RB_PROBLEM && record->awaited) {
        record->awaited = false;
        coordinator->awaited_count--;
        if (type == RB_ANSWER && round->take) {
            round->take(round->context, worker, body);
        } else if (type == RB_PROBLEM && (!round->troubled++ || worker < round->first_troubled)) {
            round->first_troubled = worker;
            rb_fail(&round->problem, "%s", (const char *)body->data);
        }
    }
}

static void take_reports(rb_coordinator *coordinator, gathering *round, rb_message *message)
{
    double now = rb_now_s();
    round->at_barrier_count += message->arrivals;
    if (!message->is_bundle && message->bytes)
        take_report(coordinator, round, (rb_report)rb_unwrap(message), message, now);
    for (const rb_report_head *head; message->is_bundle && (head = rb_next_report(message));)
        take_report(coordinator, round, (rb_report)head->type,
                    &(rb_message){head->from, head->bytes, .data = head + 1}, now);
}

static double silence_s(const rb_coordinator *coordinator, const gathering *round, uint32_t worker)
{
    return rb_now_s() - fmax(coordinator->workers[worker].heard_at, round->since);
}

/* A lost rank silences its subtree. Those that relay an awaited worker's answer send heartbeats. */
static uint32_t find_culprit(const rb_coordinator *coordinator, const gathering *round,
                             uint32_t worker)
{
    rb_tree tree = rb_comm_tree(coordinator->worker.comm);
    uint32_t rank = coordinator->workers[worker].address % tree.ranks;
    if (!coordinator->result) { /* hellos come as mail */
        while ((rank = rb_tree_next_hop(tree, rank, 0)))
            worker = coordinator->hellos[rank] ? worker : rank;
        return worker;
    }
    while ((rank = rb_place_in_tree(tree, rank).parent))
        worker = silence_s(coordinator, round, rank) > round->patience_s / 2 ? rank : worker;
    return worker;
}

/* A worker that only waits for a lost one goes on sending heartbeats, and is not blamed. */
static void find_lost(rb_coordinator *coordinator, const gathering *round)
{
    RB_AUTO bool *is_lost = rb_alloc(coordinator->worker_count, sizeof *is_lost);
    for (uint32_t worker = 1; worker < coordinator->worker_count; worker++)
        if (coordinator->workers[worker].awaited &&
            silence_s(coordinator, round, worker) >= round->patience_s)
            is_lost[find_culprit(coordinator, round, worker)] = true;
    uint32_t lost = 0, first = 0;
    rb_label words =
        rb_label_of("it has not answered over MPI for %s", rb_time_text(round->patience_s).text);
    for (uint32_t worker = 1; worker < coordinator->worker_count; worker++) {
        if (!is_lost[worker])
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

/* Reports that have piled up are all read before anyone is taken for lost. */
static void listen_until(rb_coordinator *coordinator, double deadline)
{
    gathering *round = coordinator->gathering;
    rb_message message;
    for (; coordinator->awaited_count > round->at_barrier_count &&
           rb_comm_receive(coordinator->worker.comm, RB_NONE, RB_REPORTS, deadline, &message);
         deadline = 0)
        take_reports(coordinator, round, &message);
    if (!coordinator->broken && rb_now_s() >= round->look_at) {
        find_lost(coordinator, round);
        round->look_at = rb_now_s() + LOOK_FOR_LOST_S;
    }
}

/* Until every worker has answered, or is at the barrier. */
static void listen_for_all(rb_coordinator *coordinator)
{
    while (coordinator->awaited_count > coordinator->gathering->at_barrier_count &&
           !coordinator->broken) {
        rb_worker_heartbeat(&coordinator->worker);
        if (coordinator->broken)
            return;
        if (rb_interrupted())
            rb_stop_for_signal(coordinator);
        else
            listen_until(coordinator, rb_now_s() + LOOK_FOR_LOST_S);
    }
}

static void end_barrier(void *self)
{
    rb_coordinator *coordinator = self;
    gathering *round = coordinator->gathering;
    listen_for_all(coordinator);
    /* Where the job is ending, only worker 0 itself needs to be let through. */
    if (coordinator->broken)
        scatter(coordinator, RB_GO,
                (rb_scatter){.parts = &(uint32_t){0},
                             .part_bytes = sizeof(uint32_t),
                             coordinator->workers[0].awaited});
    else
        rb_comm_release(coordinator->worker.comm, &(uint64_t){RB_GO}, sizeof(uint64_t));
    round->at_barrier_count = 0;
}

bool rb_gather(rb_coordinator *coordinator, rb_answer_fn *take, void *context)
{
    gathering round = {take, context, .since = rb_now_s()};
    round.patience_s =
        rb_deadlines_for(coordinator->rank.timeouts, 0, coordinator->running, 0).worker_s;
    round.look_at = round.since + round.patience_s;
    coordinator->gathering = &round;
    if (coordinator->workers[0].awaited && coordinator->hellos[0])
        rb_worker_obey(&coordinator->worker);
    else
        for (uint32_t i = 0; i < coordinator->barriers; i++)
            end_barrier(coordinator);
    coordinator->barriers = 0;
    listen_for_all(coordinator);
    coordinator->gathering = NULL;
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
    RB_AUTO uint32_t *addresses = list_addresses(coordinator);
    rb_comm_scatter(coordinator->worker.comm,
                    &(rb_scatter){NULL, addresses + 1, 0, sizeof *addresses,
                                  .count = coordinator->worker_count - 1});
    /* Those below a lost rank would give up on this one before a long measurement has ended. */
    if (!coordinator->worker.peer_count || coordinator->broken)
        return;
    listen_until(coordinator, 0);
    if (coordinator->broken)
        rb_interrupt();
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
    worker->comm = rb_comm_start(backend, options->tree_width);
    rb_tree tree = rb_comm_tree(worker->comm);
    coordinator->rank.timeouts.levels = RB_MAX(rb_tree_levels(tree), rb_tree_depth(tree));
    if (backend)
        rb_guard_started();
    worker->deadlines =
        rb_deadlines_for(coordinator->rank.timeouts, rb_comm_address(worker->comm), false, 0);
    rb_catch_signals();
    size_t bytes = rb_take_inventory(&coordinator->rank, shared_options, problem);
    rb_send(worker->comm, 0, RB_REPORTS, RB_ANSWER, coordinator->rank.hello, bytes);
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
    coordinator->awaited_count = ranks;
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
        rb_send(coordinator->worker.comm, coordinator->workers[worker].address, RB_ORDERS,
                RB_DISMISS, NULL, 0);
    for (uint32_t rank = 0; rank < coordinator->rank_count; rank++)
        free(coordinator->hellos[rank]);
    rb_seen_free(coordinator->seen);
    rb_strings_free(&coordinator->allocation);
    free(coordinator->inventories);
    free(coordinator->hellos);
    free(coordinator->workers);
    free(coordinator->worker_at);
    free(coordinator->caps);
    free(coordinator->bindings);
    free(coordinator->setups);
    leave_job(coordinator, status);
}
