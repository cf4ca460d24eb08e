/*
 * Messages that take time wait in their sender's queue, and the sender's engine delivers them:
 * in any poll, in the post itself when the peers take turns, and otherwise from a thread.
 */
#include "simnic.h"

#include <signal.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <unistd.h>

static const double LONGEST_SPIN = 200e3; /* in a post */
static const double FINAL_SPIN = 200;   /* in a poll, so that its period does not add to latency */
static const double QUIET = 20e3;       /* a QP silent for so long is not streaming */
static const double STREAM_SLACK = 1e6; /* the thread leaves a stream to the polls for so long */
static const double IDLE_SLACK = 50e6;  /* and what only a poll can see, for so long */
static const double WATCH_PERIOD = 2e6;
static const double RETRY_PERIOD = 100e3; /* of a stall, and of a wait for a receive */

enum {
    SMALL = 4096,   /* up to this size, a lone message is too short to share out a link for */
    TURN_POSTS = 2, /* a turn may be data, then a flag */
};

static struct message *message_at(const struct qp *qp, uint32_t index)
{
    return &qp->queue[index & qp->mask];
}

static struct flow *flow_of(const struct qp *qp, bool back)
{
    return &fabric->flows[2 * slot_of(qp->verbs.qp_num) + back];
}

static void *run_thread(void *argument)
{
    struct engine *engine = argument;
    uint64_t expirations;

    while (read(engine->timer, &expirations, sizeof(expirations)) > 0 || errno == EINTR) {
        engine_lock(engine);
        engine->alarm_at = NEVER;
        if (engine->engaged)
            engine_progress();
        pthread_mutex_unlock(&engine->mutex);
    }
    return NULL;
}

static void start_thread(void)
{
    pthread_t thread;
    sigset_t all, saved;

    held->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    if (held->timer < 0 || pthread_create(&thread, NULL, run_thread, held) != 0)
        violation("internal", "cannot start the device's thread");
    else
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    held->clock_cost = NEVER;
    for (int i = 0; i < 16; i++) {
        double start = now();
        held->clock_cost = earlier(held->clock_cost, now() - start);
    }
}

static void wake_by(double time)
{
    if (time >= held->alarm_at || time >= NEVER / 2)
        return;
    int64_t moment = fabric->origin + (int64_t)time;
    struct itimerspec setting = {.it_value = {moment / 1000000000, moment % 1000000000}};
    held->alarm_at = time;
    timerfd_settime(held->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void engage(void)
{
    if (held->timer < 0)
        start_thread();
    held->engaged = true;
}

void engine_watch(void)
{
    engage();
    held->watch_at = now();
    wake_by(held->watch_at);
}

/*
 * Only the program's thread disengages, as it unlocks, so it may read the flag without the mutex.
 */
void engine_leave(void)
{
    held->engaged = held->busy || held->watch_at < NEVER;
    pthread_mutex_unlock(&held->mutex);
}

static double travel_time(const struct path *path)
{
    return path->latency + (path->jitter > 0 ? path->jitter * random_share() : 0);
}

static void set_due(const struct qp *qp, struct message *message, double sent)
{
    const struct address *address = address_of(qp, message);

    message->due = sent + travel_time(&address->out);
    if (fetches(message->opcode))
        message->due += travel_time(&address->back);
    message->timed = true;
}

static void transmit(struct qp *qp, uint32_t index, double time)
{
    struct message *message = message_at(qp, index);
    const struct path *path = data_path(qp, message);

    if (path->rate == 0 || message->length == 0) {
        set_due(qp, message, time);
    } else if (index == qp->delivered && message->length <= SMALL) {
        set_due(qp, message, time + message->length / path->rate + flow_queueing(path, time));
    } else {
        message->timed = false;
        message->end =
            flow_offer(flow_of(qp, fetches(message->opcode)), path, message->length, time);
    }
}

static void withdraw(const struct qp *qp)
{
    flow_withdraw(flow_of(qp, false));
    flow_withdraw(flow_of(qp, true));
}

/* Stops the queue; what it holds is sent again afterwards. */
static bool hold(struct qp *qp, double until)
{
    withdraw(qp);
    qp->held_until = until;
    qp->resend = true;
    return false;
}

static double ack_timeout(const struct qp *qp)
{
    return qp->attr.timeout ? 4096.0 * (double)(1ULL << qp->attr.timeout) : NEVER;
}

/* Returns whether the message is finished with. */
static bool miss(struct qp *qp, const struct fault *loss, double time)
{
    if (qp->verbs.qp_type != IBV_QPT_RC) {
        held->dropped++;
        return true;
    }
    /* A later message shows the responder the gap; the last one has to time out. */
    if (loss && qp->queued - qp->delivered > 1) {
        bump_counter(qp->shared->port, "hw_counters/packet_seq_err", 1);
        bump_counter(qp->address.out.to, "hw_counters/out_of_sequence", 1);
        qp->tries++;
        return hold(qp, time + loss->delay);
    }
    bump_counter(qp->shared->port, "hw_counters/local_ack_timeout_err", 1);
    qp->tries++;
    return hold(qp, time + ack_timeout(qp));
}

static bool is_cut(const struct qp *qp, const struct address *address, double time)
{
    return fault_blocks(address, FAULT_BLACKHOLE, qp->verbs.qp_type == IBV_QPT_RC, time) ||
           fault_blocks(address, FAULT_DOWN, true, time) ||
           (address->attr.is_global && address->out.gid_shift != gid_shift(qp->port));
}

static bool inject_error(struct qp *qp, struct message *message, const struct fault *error,
                         double time)
{
    message->status = (enum ibv_wc_status)error->status;
    if (error->flush_first && !qp->verbs.srq) {
        qp->shared->state = IBV_QPS_ERR;
        rq_flush(qp->rq, qp);
        message->due = time + error->delay;
    }
    return true;
}

/* Returns whether the message is finished with, for better or worse. */
static bool attempt(struct qp *qp, struct message *message, struct landing *landing, double time)
{
    const struct address *address = address_of(qp, message);
    const struct path *path = data_path(qp, message);

    if (qp->tries > qp->attr.retry_cnt) {
        message->status = IBV_WC_RETRY_EXC_ERR;
        return true;
    }
    if (fabric->fault_count) {
        if (fault_blocks(address, FAULT_STALL, qp->verbs.qp_type == IBV_QPT_RC, time))
            return hold(qp, time + RETRY_PERIOD);
        const struct fault *loss = fault_strikes(FAULT_LOSS, path, message, time);
        if (loss || is_cut(qp, address, time))
            return miss(qp, loss, time);
        landing->error = fault_strikes(FAULT_ERROR, &address->out, message, time);
        if (landing->error && !landing->error->on_receive)
            return inject_error(qp, message, landing->error, time);
        if (message->length) {
            landing->corrupt = fault_strikes(FAULT_CORRUPT, path, message, time);
            landing->reorder = fault_strikes(FAULT_REORDER, path, message, time);
        }
    }
    enum outcome outcome = deliver(qp, message, landing);
    if (outcome == NOT_READY)
        return hold(qp, time + RETRY_PERIOD);
    return outcome == DELIVERED || miss(qp, NULL, time);
}

/* When the oldest undelivered message needs attention. */
static double next_delivery(struct qp *qp, double time, double horizon)
{
    struct message *message = message_at(qp, qp->delivered);

    if (qp->resend) {
        if (time < qp->held_until)
            return qp->held_until;
        qp->resend = false;
        withdraw(qp);
        for (uint32_t i = qp->delivered; i != qp->queued; i++)
            transmit(qp, i, time);
    }
    if (!message->timed) {
        bool back = fetches(message->opcode);
        double sent = flow_reaches(flow_of(qp, back), &qp->views[back], message->end, time);

        if (sent > horizon)
            return sent;
        set_due(qp, message, sent);
    }
    return message->due;
}

static bool has_failed(const struct qp *qp)
{
    return qp->completed != qp->delivered &&
           message_at(qp, qp->delivered - 1)->status != IBV_WC_SUCCESS;
}

/* Delivers what is due by the horizon, each at its time, and returns when the next is due. */
static double deliver_due(struct qp *qp, double time, double horizon)
{
    while (qp->delivered != qp->queued && !has_failed(qp)) {
        struct message *message = message_at(qp, qp->delivered);
        double due = next_delivery(qp, time, horizon);
        bool comes_back = fetches(message->opcode);

        if (due > horizon || qp->resend)
            return due;
        struct landing landing = {0};
        if (due > time && !comes_back)
            landing.not_before = due - 2 * held->clock_cost - placement_lead();
        if (!qp->counted)
            fault_count_message(&address_of(qp, message)->out);
        qp->counted = true;
        if (!attempt(qp, message, &landing, fabric->fault_count ? now() : time))
            return qp->held_until;
        qp->delivered_at = landing.not_before > time ? landing.not_before : time;
        if (qp->verbs.qp_type == IBV_QPT_RC && !comes_back)
            message->due += qp->address.back.latency;
        qp->tries = 0;
        qp->counted = false;
        qp->delivered++;
    }
    return NEVER;
}

/* Returns when the next completion is due. */
static double complete_due(struct qp *qp, double time, double horizon)
{
    while (qp->completed != qp->delivered) {
        const struct message *message = message_at(qp, qp->completed);
        bool failed = message->status != IBV_WC_SUCCESS;

        if (failed || message->flags & IBV_SEND_SIGNALED) {
            if (message->due > horizon)
                return message->due;
            complete(qp, message);
            if (message->due > time)
                wait_until(message->due - 2 * held->clock_cost);
        }
        qp->completed++;
        if (failed)
            qp_enter(qp, IBV_QPS_ERR);
    }
    return NEVER;
}

/* Returns when the thread must look at this QP if the program does not. */
static double serve(struct qp *qp, double time, double horizon)
{
    double delivery = deliver_due(qp, time, horizon);
    double completion = complete_due(qp, time, time + FINAL_SPIN);

    if (qp->send_cq->verbs.channel && qp->send_cq->shared->armed)
        return earlier(delivery, completion);
    if (delivery < NEVER && fetches(message_at(qp, qp->delivered)->opcode))
        delivery += IDLE_SLACK;
    else if (!qp->awaited)
        delivery += STREAM_SLACK;
    return earlier(delivery, completion + (has_failed(qp) ? 0 : IDLE_SLACK));
}

static void unlist_idle(struct engine *engine)
{
    for (struct qp **link = &engine->busy; *link;) {
        struct qp *qp = *link;

        qp->busy = qp->completed != qp->queued;
        if (qp->busy)
            link = &qp->next_busy;
        else
            *link = qp->next_busy;
    }
}

void engine_progress(void)
{
    double time = now();

    if (time >= held->watch_at)
        held->watch_at = fault_announce(held->context, time) ? time + WATCH_PERIOD : NEVER;
    double wake = held->watch_at;
    for (struct qp *qp = held->busy; qp; qp = qp->next_busy)
        wake = earlier(wake, serve(qp, time, time + FINAL_SPIN));
    unlist_idle(held);
    wake_by(wake);
}

void engine_drop(struct qp *qp, bool flush)
{
    for (; qp->completed != qp->queued; qp->completed++) {
        struct message *message = message_at(qp, qp->completed);

        /* What has been delivered keeps its result. */
        if (qp->queued - qp->completed <= qp->queued - qp->delivered)
            message->status = IBV_WC_WR_FLUSH_ERR;
        if (flush)
            complete(qp, message);
    }
    qp->delivered = qp->queued;
    qp->resend = qp->counted = false;
    qp->tries = 0;
    withdraw(qp);
    unlist_idle(qp->engine);
}

void engine_forget_ah(const struct ah *ah)
{
    static const struct ah nowhere = {.address = {.out.to = -1, .back.to = -1}};

    for (const struct qp *qp = held->busy; qp; qp = qp->next_busy)
        for (uint32_t i = qp->completed; i != qp->queued; i++)
            if (message_at(qp, i)->ah == ah)
                message_at(qp, i)->ah = &nowhere;
}

/*
 * A program that has just been answered, or has been quiet, may now spin on its memory and make no
 * call, so the post itself must deliver. One that streams must not be held up.
 */
static bool takes_turn(struct qp *qp, double time)
{
    const struct message *first = message_at(qp, qp->queued);
    uint32_t peer = first->ah ? first->qpn : qp->attr.dest_qp_num;

    if (fetches(first->opcode) || qp->built - qp->delivered > TURN_POSTS)
        return false;
    if (time - qp->delivered_at > QUIET || fabric->qps[slot_of(peer)].posted_at >= qp->delivered_at)
        qp->turns = TURN_POSTS;
    atomic_store_explicit(&qp->shared->posted_at, time, memory_order_relaxed);
    return qp->turns > 0 && qp->turns--;
}

void engine_submit(struct qp *qp, double posted_at)
{
    begin_call(qp->verbs.context);
    engage();
    qp->awaited = takes_turn(qp, posted_at);
    for (; qp->queued != qp->built; qp->queued++) {
        struct message *message = message_at(qp, qp->queued);

        message->copies = qp->copies;
        if (fabric->gpu_count)
            gpu_route(qp, message);
        for (int out = 0; out < 2; out++)
            held->members[out] |= address_of(qp, message)->out.members[out];
        transmit(qp, qp->queued, posted_at);
        held->messages++;
    }
    if (!qp->busy) {
        qp->busy = true;
        qp->next_busy = held->busy;
        held->busy = qp;
    }
    if (qp->verbs.state == IBV_QPS_ERR)
        engine_drop(qp, true);
    else
        wake_by(serve(qp, posted_at, posted_at + (qp->awaited ? LONGEST_SPIN : 0)));
    unlist_idle(held);
    engine_leave();
}
