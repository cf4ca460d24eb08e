/* In place of MPI: takes what rank 0 sends to its children, and answers for their subtrees. */
#include "simtime.h"

#include "../../src/comm/internal.h"

enum {
    MOST_CHILDREN = 1024,
    ANSWER_ROOM = RB_MAX_FAN_IN * (sizeof(rb_outcome_head) + sizeof(rb_outcome))
};

static const rb_costs *const costs = &rb_hardware_costs;

typedef struct {
    rb_packet packet;
    double at_s;
} arrival;

typedef struct {
    uint32_t rank;
    size_t first, count; /* of the batch's ends */
} subtree;

static arrival arrivals[MOST_CHILDREN];
static size_t arrival_count;
static uint32_t next_hello = 1;

static simulated_batch batch;
static subtree subtrees[MOST_CHILDREN], own;
static size_t subtree_count;
static double starts_at_s,
    ends_at_s; /* the batch's present stage, at the last rank to hear of it */
static bool stage_is_ordered;
static _Alignas(8) char answer[ANSWER_ROOM];

/*
 * From a child of rank 0 to the last rank below it, or back. Each level holds all that is below it.
 */
static double subtree_s(uint32_t child, size_t bytes)
{
    double seconds = costs->hop_s;
    uint32_t fan = rb_tree_fan(job.tree);
    for (uint32_t span = rb_place_in_tree(job.tree, child).end - child; span > 1;
         span = (span + fan - 2) / fan) {
        seconds += costs->hop_s + fan * costs->message_s + (double)bytes * costs->byte_s;
        bytes /= fan;
    }
    return seconds;
}

static void add_report(rb_bytes *bundle, uint32_t from, rb_report type, size_t bytes)
{
    rb_bytes_add(bundle, &(rb_report_head){from, bytes & 0xffffff, type}, sizeof(rb_report_head));
    rb_bytes_add(bundle, answer, rb_round_up(bytes, 8));
}

static void send_up(uint32_t child, rb_bytes bundle, uint32_t at_barrier, double ready_at_s)
{
    rb_bytes_add(&bundle, &(rb_bundle_tail){.arrivals = at_barrier}, sizeof(rb_bundle_tail));
    arrivals[arrival_count++] = (arrival){{child, RB_BUNDLE_TAG, bundle.data, bundle.length},
                                          ready_at_s + subtree_s(child, bundle.length)};
}

static size_t count_own_ends(const rb_assignment *ends, size_t most)
{
    size_t count = 1;
    while (count < most && ends[count].run.address == ends->run.address)
        count++;
    return count;
}

/* A pair's ends are in any two subtrees, so a stage ends everywhere as late as anywhere. */
static void run_stage(void)
{
    if (!batch.stage)
        measure_batch(&batch);
    bool last = ++batch.stage == batch.stages;
    ends_at_s =
        starts_at_s + (batch.stage == 1 ? batch.connecting_s : 0) + (last ? batch.measuring_s : 0);
    RB_EACH (const subtree, child, subtrees, subtree_count) {
        rb_bytes bundle = {0};
        uint32_t at_barrier = 0;
        for (size_t done = 0, some; done < child->count; done += some) {
            const rb_assignment *ends = &batch.ends[child->first + done];
            some = count_own_ends(ends, child->count - done);
            if (last)
                add_report(&bundle, ends->run.address, RB_ANSWER,
                           answer_batch(&batch, ends, some, answer));
            at_barrier += !last;
        }
        send_up(child->rank, bundle, at_barrier, ends_at_s);
    }
    stage_is_ordered = false;
}

static subtree add_ends(uint32_t rank, const rb_measure_order *order, const rb_assignment *ends,
                        size_t count)
{
    size_t bytes = sizeof *order + order->settings_count * sizeof *order->settings;
    if (!stage_is_ordered) {
        batch.order = memcpy(rb_resize(batch.order, bytes, 1), order, bytes);
        batch.end_count = subtree_count = batch.stage = 0;
        batch.stages =
            1 + order->waits_to_connect + order->waits_to_time + order->settings->together;
    }
    stage_is_ordered = true;
    size_t first = batch.end_count;
    RB_EACH (const rb_assignment, run, ends, count) {
        for (uint16_t i = 0; i < run->run.count; i++) {
            rb_assignment end = *run;
            end.run = (rb_run_head){run->run.address + i, 1, run->run.skipped + i};
            batch.ends[batch.end_count++] = rb_own_assignment(end);
        }
    }
    return (subtree){rank, first, batch.end_count - first};
}

void join_batch(const rb_measure_order *order, const rb_assignment *jobs, size_t count)
{
    own = add_ends(0, order, jobs, count);
}

double end_own_stage(void)
{
    starts_at_s = fmax(starts_at_s, rb_now_s());
    run_stage();
    return ends_at_s;
}

size_t own_answer(void *room)
{
    return answer_batch(&batch, batch.ends + own.first, own.count, room);
}

static void take_orders(rb_packet packet)
{
    const rb_scatter_head *head = packet.bytes;
    const uint64_t *type = (const uint64_t *)(head + 1);
    const char *parts = (const char *)type + head->head_bytes;
    size_t count = (packet.size - sizeof *head - head->head_bytes) / RB_MAX(head->part_bytes, 1);
    if (!head->head_bytes)
        return;
    double heard_at_s = rb_now_s() + subtree_s(packet.rank, packet.size), seconds = 0;
    starts_at_s = fmax(starts_at_s, heard_at_s);
    if (*type == RB_MEASURE) {
        subtree child = add_ends(packet.rank, (const rb_measure_order *)(type + 1),
                                 (const rb_assignment *)parts, count);
        subtrees[subtree_count++] = child;
    } else if (*type == RB_GO) {
        stage_is_ordered = true;
    } else {
        rb_bytes bundle = {0};
        for (size_t i = 0; i < count; i++, parts += head->part_bytes) {
            uint32_t rank = *(const uint32_t *)parts;
            add_report(&bundle, rank, RB_ANSWER,
                       answer_order(rank, (rb_order)*type, parts, answer, &seconds));
        }
        send_up(packet.rank, bundle, 0, heard_at_s + seconds);
    }
}

static void count_packet(rb_packet packet)
{
    job.is_peer[packet.rank] = true;
    clock_spend(costs->message_s + (double)packet.size * costs->byte_s);
}

static void send_packet(rb_packet packet)
{
    clock_stop();
    count_packet(packet);
    if (packet.tag == RB_SCATTER_TAG)
        take_orders(packet);
    /* Every rank has sent a hello and been dismissed, so each subtree's balance is 0. */
    if (packet.tag == RB_ORDERS && packet.rank == 1)
        for (uint32_t child = 1; child < job.tree.ranks;
             child = rb_place_in_tree(job.tree, child).end)
            arrivals[arrival_count++] =
                (arrival){{child, RB_CLOSING, rb_alloc(1, sizeof(int64_t)), sizeof(int64_t)}, 0};
    free(packet.bytes);
    clock_start();
}

static rb_packet hello_packet(uint32_t rank)
{
    size_t bytes;
    RB_AUTO rb_hello *hello = hello_of(rank, &bytes);
    rb_relay_tail way = {rank, 0, RB_REPORTS, job.tree.width};
    char *data = rb_alloc(sizeof(uint64_t) + bytes + sizeof way, 1);
    memcpy(data + sizeof(uint64_t), hello, bytes);
    memcpy(data + sizeof(uint64_t) + bytes, &way, sizeof way);
    return (rb_packet){rb_tree_next_hop(job.tree, 0, rank), RB_RELAYED_TAG, data,
                       sizeof(uint64_t) + bytes + sizeof way};
}

static arrival *first_arrival(void)
{
    arrival *first = NULL;
    RB_EACH (arrival, next, arrivals, arrival_count)
        first = !first || next->at_s < first->at_s ? next : first;
    return first;
}

double next_packet_at_s(void)
{
    return arrival_count ? first_arrival()->at_s : INFINITY;
}

static bool poll_packet(rb_packet *packet)
{
    clock_stop();
    if (stage_is_ordered)
        run_stage();
    arrival *first = first_arrival();
    bool found = next_hello < job.tree.ranks || (first && first->at_s <= rb_now_s());
    if (next_hello < job.tree.ranks) {
        *packet = hello_packet(next_hello++);
    } else if (found) {
        *packet = first->packet;
        *first = arrivals[--arrival_count];
    }
    if (found)
        count_packet(*packet);
    clock_start();
    return found;
}

static bool start(uint32_t *rank, uint32_t *rank_count)
{
    *rank = 0;
    *rank_count = job.tree.ranks;
    batch.ends = rb_alloc((size_t)job.tree.ranks * RB_MAX_FAN_IN, sizeof *batch.ends);
    batch.outcomes = rb_alloc((size_t)job.tree.ranks * RB_MAX_FAN_IN / 2, sizeof *batch.outcomes);
    return true;
}

static void stop(void)
{
}

static void version(char *text, size_t size)
{
    rb_format(text, size, "simulated, in simulated time");
}

const rb_comm_backend rb_mpi_backend = {start, send_packet, poll_packet, stop, exit, version};
