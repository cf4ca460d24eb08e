/* In place of src/run/worker_setup.c and worker_measure.c, for every rank. */
#include "simtime.h"

/* Assumed, as the costs of a batch are. */
static const double OPENING_S = 0.5, REGISTERING_S = 0.05, COUNTING_S = 0.03;
static const double PORT_GBIT_S = 193;

static const rb_costs *const costs = &rb_hardware_costs;
static const char *options;
static uint32_t last_peer[RB_MOST_ENDPOINTS];
static rb_setup *reported; /* by rank */

static rb_found_port port_of(uint32_t index)
{
    rb_found_port found = rb_endpoint_at(&job.described.cluster, index).found;
    RB_SET(found.port.pci, "0000:%02x:00.0", 16 + index % job.model.rails);
    if (job.model.port_faults[index].effect == DOWN) {
        found.port.active = false;
        RB_SET(found.port.state, "down");
    }
    return found;
}

/* A host has a rank for each port, and each rank lists them all. */
rb_hello *hello_of(uint32_t rank, size_t *bytes)
{
    uint32_t rails = job.model.rails, host = rank / rails;
    rb_hello *hello = rb_alloc(1, *bytes = sizeof *hello + rails * sizeof *hello->ports);
    rb_host_info *info = &hello->inventory.host;
    RB_SET(hello->version, "%s", PACKAGE_VERSION);
    RB_SET(hello->options, "%s", options);
    RB_SET(info->name, "%s", job.described.cluster.hosts[host].name);
    RB_SET(info->boot_id, "%u", host);
    info->allowed = info->bound = info->cores = (rb_cpus){{UINT64_MAX}};
    hello->inventory.port_count = rails;
    for (uint32_t i = 0; i < rails; i++)
        hello->ports[i] = (rb_visible_port){port_of(host * rails + i), info->cores, .chosen = true};
    return hello;
}

size_t answer_order(uint32_t rank, rb_order order, const void *part, void *room, double *seconds)
{
    if (order == RB_OPEN_PORT) {
        if (((const rb_open_order *)part)->binding.port != rank % job.model.rails)
            abort(); /* the model has worker N on port N */
        rb_opened *opened = memset(room, 0, sizeof *opened);
        opened->found = port_of(rank);
        opened->caps = (rb_caps){.atomics = true,
                                 .mtu = 4096,
                                 .max_qp = 131072,
                                 .max_qp_wr = 32768,
                                 .max_cqe = 4194303,
                                 .max_reads = 16,
                                 .max_message = 1 << 30,
                                 .transports[RB_RC] = {true, true, 256}};
        reported[rank] = (rb_setup){0};
        *seconds = OPENING_S;
        return sizeof *opened;
    }
    if (order == RB_REGISTER) {
        *(rb_registered *)room = (rb_registered){{"63", true, 0, RB_LOCAL}, true};
        *seconds = REGISTERING_S;
        return sizeof(rb_registered);
    }
    *(rb_counter *)room = (rb_counter){.name = "symbol_error"};
    *seconds = order == RB_COUNT ? COUNTING_S : 0;
    return order == RB_COUNT ? sizeof(rb_counter) : 0;
}

/* As rb_figure() does, in a fraction of its time. */
static void round_figure(float *figure)
{
    double scale = 1;
    if (!(*figure > 0))
        return;
    while (*figure * scale < 1e5)
        scale *= 10;
    *figure = (float)(round(*figure * scale) / scale);
}

/* Real cells differ in every figure, which sets the room and the time that they take. */
static void finish_outcome(rb_outcome *outcome, const rb_pair_settings *settings)
{
    static uint64_t random;
    outcome->setup.qps = settings->conn.qps;
    for (int way = 0; way <= settings->bidirectional; way++) {
        rb_cell *cell = &outcome->cells[way];
        uint64_t draw = rb_random(&random);
        if (cell->status == RB_OK && rb_kernels[settings->kernel].kind != RB_CHECK) {
            cell->interval_pct = (float)(0.1 + (double)(draw & 0xfffff) / 4e6);
            cell->off_cpu_pct = (float)(draw >> 20 & 1) / 10;
            cell->samples = cell->gbit_s > 0
                                ? 1 + (uint64_t)(cell->gbit_s * 1e9 / 8 * settings->duration_s /
                                                 (double)settings->size)
                                : 1024;
        }
        for (float *figure = &cell->min_us; figure <= &cell->off_cpu_pct; figure++)
            round_figure(figure);
    }
}

static void time_batch(simulated_batch *batch, double slowest_gbit_s, bool silent)
{
    static rb_conn_settings spare;
    const rb_pair_settings *settings = batch->order->settings;
    rb_pair_settings first = *settings;
    first.conn.reuses &=
        spare.reuses && spare.qps == first.conn.qps && spare.inline_size == first.conn.inline_size;
    bool kept = first.conn.keep_key && first.conn.keep_key == spare.keep_key;
    RB_EACH (const rb_assignment, end, batch->ends, batch->end_count) {
        kept &= last_peer[end->run.address] == end->peer;
        last_peer[end->run.address] = end->peer;
    }
    spare = settings->conn;
    uint32_t hops = rb_tree_levels(job.tree), sessions = 1;
    for (size_t i = 1, own = 1; i < batch->end_count; i++) {
        own = batch->ends[i].run.address == batch->ends[i - 1].run.address ? own + 1 : 1;
        sessions = RB_MAX(sessions, own);
    }
    first.conn.reuses &= sessions == 1;
    batch->connecting_s = sessions * rb_connecting_s(costs, &first, kept, hops);
    if (silent) /* seven tries, each of four times the QP's timeout at most */
        batch->connecting_s += fmin(7 * 4 * ldexp(4.096e-6, (int)settings->conn.qp_timeout),
                                    settings->deadlines.idle_s);
    batch->measuring_s = rb_measuring_s(costs, settings, slowest_gbit_s, hops);
}

void measure_batch(simulated_batch *batch)
{
    static rb_step steps[64];
    RB_AUTO rb_job *jobs = rb_alloc(batch->end_count / 2, sizeof *jobs);
    uint32_t count = (uint32_t)batch->end_count / 2;
    job.described.steps = steps;
    for (uint32_t i = 0; i < batch->order->settings_count; i++) {
        const rb_pair_settings *settings = &batch->order->settings[i];
        steps[i].kind = settings->probe ? RB_CHECK : rb_kernels[settings->kernel].kind;
        steps[i].size = settings->size;
        steps[i].bidirectional = settings->bidirectional;
    }
    RB_EACH (const rb_assignment, end, batch->ends, batch->end_count)
        jobs[end->job] = (rb_job){end->settings, {end->src, end->dst}};
    for (uint32_t i = 0; i < count; i++)
        rb_outcome_blank(&batch->outcomes[i], jobs[i].pair, RB_OK);
    job.traffic.run(job.traffic.self, &(rb_batch){jobs, .count = count}, batch->outcomes);
    double slowest_gbit_s = PORT_GBIT_S;
    bool silent = false;
    for (uint32_t i = 0; i < count; i++) {
        finish_outcome(&batch->outcomes[i], &batch->order->settings[jobs[i].step]);
        slowest_gbit_s = fmin(slowest_gbit_s, batch->outcomes[i].cells->gbit_s);
        silent |= rb_status_is_silence(batch->outcomes[i].cells->status);
    }
    time_batch(batch, slowest_gbit_s, silent);
}

size_t answer_batch(const simulated_batch *batch, const rb_assignment *ends, size_t count,
                    void *room)
{
    size_t bytes = 0;
    RB_EACH (const rb_assignment, end, ends, count)
        if (end->lead)
            bytes += rb_pack_outcome(end->job, &batch->outcomes[end->job],
                                     batch->order->settings[end->settings].bidirectional,
                                     &reported[end->run.address], (char *)room + bytes);
    return bytes;
}

/* ---- Rank 0's own worker ---- */

size_t rb_take_inventory(rb_rank_state *rank, const char *shared_options,
                         const char *problem RB_UNUSED)
{
    size_t bytes;
    options = shared_options;
    reported = rb_alloc(job.tree.ranks, sizeof *reported);
    rank->hello = hello_of(0, &bytes);
    return bytes;
}

bool rb_devices_match(const char *list RB_UNUSED, const rb_port_info *port RB_UNUSED)
{
    return false;
}

static bool obey(rb_worker_state *worker, rb_order order, const void *part)
{
    rb_opened room;
    double seconds;
    size_t bytes = answer_order(0, order, part, &room, &seconds);
    clock_wait_until(rb_now_s() + seconds);
    rb_worker_report(worker, RB_ANSWER, &room, bytes);
    return true;
}

bool rb_worker_open_port(rb_worker_state *worker, const rb_open_order *order,
                         rb_error *error RB_UNUSED)
{
    return obey(worker, RB_OPEN_PORT, order);
}

bool rb_worker_register(rb_worker_state *worker, const rb_register_order *order,
                        rb_error *error RB_UNUSED)
{
    worker->deadlines = rb_deadlines_for(worker->rank->timeouts, 0, true, order->cells);
    return obey(worker, RB_REGISTER, order);
}

void rb_worker_count(rb_worker_state *worker)
{
    obey(worker, RB_COUNT, NULL);
}

void rb_worker_measure(rb_worker_state *worker, const rb_message *body)
{
    static _Alignas(8) char room[RB_MAX_FAN_IN * (sizeof(rb_outcome_head) + sizeof(rb_outcome))];
    const rb_measure_order *order = body->data;
    size_t shared = sizeof *order + order->settings_count * sizeof *order->settings;
    uint32_t barriers = order->waits_to_connect + order->waits_to_time + order->settings->together;
    clock_stop();
    join_batch(order, (const rb_assignment *)((const char *)order + shared),
               (body->bytes - shared) / sizeof(rb_assignment));
    for (clock_wait_until(end_own_stage()); barriers--; clock_wait_until(end_own_stage())) {
        clock_start();
        rb_comm_arrive(worker->comm);
        worker->coordinator.end_barrier(worker->coordinator.self);
        rb_worker_await_order(worker, &(rb_message){0});
        clock_stop();
    }
    size_t bytes = own_answer(room);
    clock_start();
    rb_worker_report(worker, RB_ANSWER, room, bytes);
}
