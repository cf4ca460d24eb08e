/* Messages between the workers of one process, and with a scripted rank in place of MPI. */
#include "unit.h"

#include "rdmabench/comm.h"
#include "rdmabench/host.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum {
    SENDERS = 4,
    EACH = 2000
};

static void *count_up(void *comm)
{
    for (uint32_t i = 0; i < EACH; i++)
        rb_comm_send(comm, 0, RB_REPORTS, &i, sizeof i, NULL, 0);
    return NULL;
}

static void each_threads_messages_keep_their_order(void **state)
{
    (void)state;
    rb_comm *comm = rb_comm_start(NULL, 0);
    pthread_t threads[SENDERS];
    uint32_t next[SENDERS + 1] = {0};
    for (uint32_t i = 0; i < SENDERS; i++)
        assert_false(pthread_create(&threads[i], NULL, count_up, rb_comm_of_worker(comm, i + 1)));
    for (uint32_t i = 0; i < SENDERS * EACH; i++) {
        rb_message message;
        assert_true(rb_comm_receive(comm, RB_NONE, RB_REPORTS, rb_now_s() + 60, &message));
        assert_in_range(message.from, 1, SENDERS);
        assert_int_equal(*(const uint32_t *)message.data, next[message.from]++);
    }
    for (uint32_t i = 0; i < SENDERS; i++)
        pthread_join(threads[i], NULL);
    rb_comm_stop(comm);
}

static void a_wait_takes_only_its_sender_and_channel(void **state)
{
    (void)state;
    rb_comm *comm = rb_comm_start(NULL, 0);
    rb_message message;
    rb_comm_send(rb_comm_of_worker(comm, 1), 0, RB_PEERS, "a", 1, NULL, 0);
    rb_comm_send(rb_comm_of_worker(comm, 2), 0, RB_PEERS, "b", 1, "c", 2);
    assert_false(rb_comm_receive(comm, RB_NONE, RB_ORDERS, 0, &message));
    assert_true(rb_comm_receive(comm, 2, RB_PEERS, 0, &message));
    assert_string_equal(message.data, "bc");
    assert_false(rb_comm_receive(comm, 2, RB_PEERS, rb_now_s() + 0.01, &message));
    assert_true(rb_comm_receive(comm, RB_NONE, RB_PEERS, 0, &message));
    assert_int_equal(message.from, 1);
    rb_comm_stop(comm);
}

static int open_files(void)
{
    int count = 0;
    for (int file = 0; file < 256; file++)
        count += fcntl(file, F_GETFD) >= 0;
    return count;
}

static void a_new_thread_takes_over_the_waker(void **state)
{
    (void)state;
    int before = open_files();
    rb_comm *comm = rb_comm_start(NULL, 0);
    uint64_t name = rb_date_ms() << 22 | (uint64_t)getpid();
    for (int i = 0; i < 2; i++) {
        rb_comm_share_cores(rb_comm_of_worker(comm, 1), name, 2, true);
        assert_int_equal(open_files(), before + 1);
    }
    rb_comm_stop(comm);
    assert_int_equal(open_files(), before);
}

/* Rank 1 of 2. It has sent a heartbeat, which arrives only after it has heard `delay` sums. */
static struct {
    bool threads, heartbeat_taken;
    uint32_t delay, balances, sums;
    int64_t last_sum;
} other;

static bool other_start(uint32_t *rank, uint32_t *rank_count)
{
    *rank = 0;
    *rank_count = 2;
    return other.threads;
}

static void other_send(rb_packet packet)
{
    assert_int_equal(packet.tag, RB_CLOSING);
    other.last_sum = *(int64_t *)packet.bytes;
    other.sums++;
    free(packet.bytes);
}

static bool other_poll(rb_packet *packet)
{
    if (other.sums == other.delay && !other.heartbeat_taken) {
        *packet = (rb_packet){1, RB_PEERS, NULL, 0};
        return other.heartbeat_taken = true;
    }
    if (other.balances > other.sums)
        return false;
    other.balances++;
    *packet = (rb_packet){1, RB_CLOSING, rb_alloc(1, sizeof(int64_t)), sizeof(int64_t)};
    *(int64_t *)packet->bytes = 1;
    return true;
}

static void other_stop(void)
{
    assert_true(other.heartbeat_taken);
    assert_int_equal(other.last_sum, 0);
    assert_int_equal(other.sums, other.delay + 1);
    assert_int_equal(other.balances, other.sums);
}

static const rb_comm_backend scripted = {
    .start = other_start, .send = other_send, .poll = other_poll, .stop = other_stop};

static void stopping_waits_for_a_late_message(void **state)
{
    (void)state;
    for (uint32_t delay = 0; delay < 4; delay++) {
        memset(&other, 0, sizeof other);
        other.delay = delay;
        rb_comm_stop(rb_comm_start(&scripted, 0));
        assert_true(other.sums);
    }
}

static void threads_need_the_backends_consent(void **state)
{
    (void)state;
    for (int threads = 0; threads < 2; threads++) {
        rb_error error = {0};
        memset(&other, 0, sizeof other);
        other.threads = threads;
        rb_comm *comm = rb_comm_start(&scripted, 0);
        assert_int_equal(rb_comm_allows_threads(comm, &error), threads);
        assert_int_equal(!strstr(error.text, "start a rank for each port"), threads);
        rb_comm_stop(comm);
    }
}

static void mail_gives_no_rank_more_than_60_peers(void **state)
{
    (void)state;
    const uint32_t sizes[] = {64, 65, 1000, 8192, 65536};
    RB_EACH (const uint32_t, ranks, sizes, RB_COUNT(sizes)) {
        rb_tree tree = rb_tree_of(*ranks, 0);
        for (uint32_t from = 0; from < *ranks; from += 1 + *ranks / 13) {
            RB_AUTO bool *is_peer = rb_alloc(*ranks, sizeof *is_peer);
            uint32_t peers = 0;
            for (uint32_t to = 0; to < *ranks; to++) {
                uint32_t at = from, first = rb_tree_next_hop(tree, from, to);
                peers += to != from && !is_peer[first];
                is_peer[first] = true;
                for (uint32_t hops = rb_tree_levels(tree); hops; hops--)
                    assert_in_range(at = rb_tree_next_hop(tree, at, to), 0, *ranks - 1);
                assert_int_equal(at, to);
            }
            assert_in_range(peers, 1, *ranks == 64 ? 63 : 60);
        }
    }
}

static void every_rank_is_in_the_tree_once(void **state)
{
    (void)state;
    const rb_tree trees[] = {{1, 64}, {2, 2}, {8, 2}, {10, 3}, {64, 64}, {65, 16}, {8192, 16}};
    RB_EACH (const rb_tree, tree, trees, RB_COUNT(trees)) {
        uint32_t reached = 1;
        for (uint32_t rank = 0; rank < tree->ranks; rank++) {
            uint32_t children = 0, child = rank + 1, hops = 0;
            for (; child < rb_place_in_tree(*tree, rank).end;
                 child = rb_place_in_tree(*tree, child).end) {
                assert_int_equal(rb_place_in_tree(*tree, child).parent, rank);
                children++;
            }
            assert_int_equal(child, rb_place_in_tree(*tree, rank).end);
            assert_in_range(children, 0, tree->ranks == 64 ? 63 : 5);
            reached += children;
            for (uint32_t at = rank; at; at = rb_place_in_tree(*tree, at).parent)
                assert_in_range(++hops, 1, rb_tree_depth(*tree));
        }
        assert_int_equal(reached, tree->ranks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_threads_messages_keep_their_order),
        cmocka_unit_test(a_wait_takes_only_its_sender_and_channel),
        cmocka_unit_test(a_new_thread_takes_over_the_waker),
        cmocka_unit_test(stopping_waits_for_a_late_message),
        cmocka_unit_test(mail_gives_no_rank_more_than_60_peers),
        cmocka_unit_test(every_rank_is_in_the_tree_once),
        cmocka_unit_test(threads_need_the_backends_consent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
