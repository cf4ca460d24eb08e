/* Messages between the workers of one process, with no MPI. */
#include "unit.h"

#include "rdmabench/comm.h"
#include "rdmabench/host.h"

#include <pthread.h>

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
    rb_comm *comm = rb_comm_start(NULL);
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
    rb_comm *comm = rb_comm_start(NULL);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_threads_messages_keep_their_order),
        cmocka_unit_test(a_wait_takes_only_its_sender_and_channel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
