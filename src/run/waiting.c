/* A worker's waits, during which it sends heartbeats and its rank relays for others. */
#include "worker.h"

#include "rdmabench/judge.h"

void rb_worker_heartbeat(rb_worker_state *worker)
{
    double now = rb_now_s();
    if (now - worker->beat_at < worker->deadlines.heartbeat_s)
        return;
    worker->beat_at = now;
    /* A process has one watchdog. If a further worker is stuck, the coordinator ends the job. */
    bool is_first = rb_comm_address(worker->comm) < rb_comm_rank_count(worker->comm);
    if (is_first)
        rb_watchdog(worker->deadlines.stuck_s,
                    worker->coordinator.self ? "rank 0 is stuck in a call to MPI or to the driver"
                                             : NULL,
                    RB_INCOMPLETE);
    for (uint32_t i = 0; i < worker->peer_count; i++)
        rb_comm_send(worker->comm, worker->peers[i], RB_PEERS, NULL, 0, NULL, 0);
    if (worker->coordinator.self)
        worker->coordinator.heartbeat(worker->coordinator.self);
    else if (worker->busy || (is_first && rb_comm_awaits_answers(worker->comm)))
        rb_worker_report(worker, RB_HEARTBEAT, NULL, 0);
}

void rb_worker_abort(rb_worker_state *worker, int status)
{
    rb_watchdog(worker->deadlines.abort_s, NULL, status);
    rb_comm_abort(worker->comm, status);
}

bool rb_worker_await(rb_worker_state *worker, uint32_t from, rb_channel channel, double patience_s,
                     rb_message *message)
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

rb_order rb_worker_await_order(rb_worker_state *worker, rb_message *body)
{
    double patience_s = worker->deadlines.coordinator_s;
    if (rb_worker_await(worker, 0, RB_ORDERS, patience_s, body))
        return (rb_order)rb_unwrap(body);
    fprintf(stderr,
            "rdmabench: rank 0 has not answered over MPI for %s; 'rdmabench report' opens what it "
            "saved\n",
            rb_time_text(patience_s).text);
    rb_worker_abort(worker, RB_INCOMPLETE);
}
