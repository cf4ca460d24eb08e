/* Waits for orders and carries them out, in a thread for each worker of the rank. */
#include "worker.h"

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
            rb_comm_report(rb_comm_of_worker(worker->comm, thread), RB_AS_ANSWER, RB_PROBLEM, error,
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
    rb_order order = rb_worker_await_order(worker, &body);
    worker->busy = true;
    if (order == RB_OPEN_PORT) {
        /* The threads come first, so that they inherit the launcher's binding. */
        const rb_open_order *open = body.data;
        worker->reported_setup = (rb_setup){0};
        done = start_others(worker, open->threads, &error) &&
               rb_worker_open_port(worker, open, &error);
    } else if (order == RB_REGISTER) {
        done = rb_worker_register(worker, body.data, &error);
    } else if (order == RB_MEASURE) {
        rb_worker_measure(worker, &body);
    } else if (order == RB_ROLL_CALL) {
        rb_worker_report(worker, RB_ANSWER, NULL, 0);
    } else if (order == RB_TRACE) {
        rb_ttl_probe probe =
            ((const rb_trace_order *)body.data)->probe; /* a heartbeat may reuse the message */
        rb_ttl_answer answer = rb_trace_path(&probe, rb_worker_heartbeat, worker);
        rb_worker_report(worker, RB_ANSWER, &answer, sizeof answer);
    } else if (order == RB_COUNT) {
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
