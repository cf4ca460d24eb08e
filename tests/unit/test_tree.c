/* Orders, barriers and answers through a whole tree of ranks, all in this process. */
#include "unit.h"

#include "rdmabench/comm.h"

enum {
    RANKS = 100
};

typedef struct {
    rb_packet *packets;
    size_t count, taken;
} inbox;

static struct {
    rb_comm *comms[RANKS];
    inbox inboxes[RANKS];
    uint32_t current;      /* the rank whose code is running */
    size_t packets, bytes; /* that rank 0 has sent and received */
} net;

static bool start(uint32_t *rank, uint32_t *rank_count)
{
    *rank = net.current;
    *rank_count = RANKS;
    return true;
}

static void send_packet(rb_packet packet)
{
    inbox *to = &net.inboxes[packet.rank];
    net.packets += !packet.rank || !net.current;
    net.bytes += !packet.rank || !net.current ? packet.size : 0;
    packet.rank = net.current;
    *RB_APPEND(to->packets, to->count) = packet;
}

static bool poll_packet(rb_packet *packet)
{
    inbox *own = &net.inboxes[net.current];
    if (own->taken == own->count)
        return false;
    *packet = own->packets[own->taken++];
    return true;
}

static const rb_comm_backend backend = {.start = start, .send = send_packet, .poll = poll_packet};

static rb_comm *as(uint32_t rank)
{
    return net.comms[net.current = rank];
}

static int start_ranks(void **state RB_UNUSED)
{
    for (net.current = 0; net.current < RANKS; net.current++)
        net.comms[net.current] = rb_comm_start(&backend, 0);
    return 0;
}

/* Children come after their parent, so one turn each takes an order all the way down. */
static const void *order_of(uint32_t rank)
{
    rb_message message;
    return rb_comm_receive(as(rank), 0, RB_ORDERS, 0, &message) ? message.data : NULL;
}

/* Returns the arrivals that reach rank 0, and marks the workers whose answers do. */
static uint32_t collect(bool *answered)
{
    rb_message message;
    uint32_t arrivals = 0;
    for (uint32_t rank = RANKS - 1; rank; rank--)
        assert_null(order_of(rank));
    while (rb_comm_receive(as(0), RB_NONE, RB_REPORTS, 0, &message)) {
        arrivals += message.arrivals;
        for (const rb_report_head *head; (head = rb_next_report(&message));)
            answered[head->from] = true;
    }
    return arrivals;
}

typedef struct {
    rb_run_head run;
    uint64_t first;
} part;

static void go_through_a_round(const part *parts, size_t count)
{
    const uint64_t head = 7, go = 8;
    bool ordered[RANKS] = {0}, answered[RANKS] = {0};
    uint32_t workers = 0, last = 0;
    for (size_t i = 0; i < count; i++) {
        memset(ordered + parts[i].run.address, true, parts[i].run.count);
        workers += parts[i].run.count;
    }
    rb_comm_scatter(as(0), &(rb_scatter){&head, parts, sizeof head, sizeof *parts, count, true});
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        const uint64_t *order = order_of(rank);
        assert_int_equal(order != NULL, ordered[rank]);
        if (!order)
            continue;
        const part *own = (const part *)(order + 1);
        assert_int_equal(*order, head);
        assert_int_equal(own->run.count, 1);
        assert_int_equal(own->first + own->run.skipped, rank);
        last = rank;
    }
    for (uint32_t rank = 0; rank < last; rank++)
        if (ordered[rank])
            rb_comm_arrive(as(rank));
    uint32_t arrivals = collect(answered);
    assert_true(arrivals < workers);
    rb_comm_arrive(as(last));
    assert_int_equal(arrivals + collect(answered), workers);

    /* A rank that fell silent here would be taken for lost in place of one below it. */
    assert_true(rb_comm_awaits_answers(as(rb_place_in_tree(rb_comm_tree(as(0)), last).parent)));
    rb_comm_release(as(0), &go, sizeof go);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        const uint64_t *order = order_of(rank);
        assert_int_equal(order ? *order : 0, ordered[rank] ? go : 0);
        if (order)
            rb_comm_report(as(rank), RB_AS_ANSWER, 0, NULL, 0);
    }
    assert_int_equal(collect(answered), 0);
    assert_memory_equal(answered, ordered, sizeof ordered);
    for (uint32_t rank = 0; rank < RANKS; rank++)
        assert_false(rb_comm_awaits_answers(as(rank)));
}

static void only_those_with_an_order_pass_its_barrier(void **state RB_UNUSED)
{
    go_through_a_round((part[]){{{50, 50, 0}, 50}, {{0, 50, 0}, 0}}, 2);
    go_through_a_round((part[]){{{3, 40, 0}, 3}, {{97, 1, 0}, 97}, {{60, 2, 0}, 60}}, 3);
    go_through_a_round((part[]){{{99, 1, 0}, 99}}, 1);
}

static void rank_0_pays_for_its_children_and_the_answers_only(void **state RB_UNUSED)
{
    net.packets = net.bytes = 0;
    go_through_a_round(&(part){{0, RANKS, 0}, 0}, 1);
    assert_int_equal(net.packets, 4 * 5);
    assert_in_range(net.bytes, 1, RANKS * sizeof(rb_report_head) + 32 * net.packets);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_those_with_an_order_pass_its_barrier),
        cmocka_unit_test(rank_0_pays_for_its_children_and_the_answers_only),
    };
    return cmocka_run_group_tests(tests, start_ranks, NULL);
}
