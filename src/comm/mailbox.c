/* A mailbox for each worker of this rank. Only messages for other ranks go through the backend. */
#include "rdmabench/comm.h"
#include "rdmabench/host.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/*
 * A tag holds the two ends' threads and the channel. Between first workers it is the bare channel,
 * as in every version, so that a job of mixed versions can be refused.
 */
static const uint32_t MOST_THREADS = 256;
/* For ranks of a version that does not settle. Any watchdog over rb_comm_stop() is longer. */
static const double SETTLE_S = 25;

typedef struct envelope {
    struct envelope *next;
    rb_message message;
} envelope;

typedef struct {
    const rb_comm_backend *backend;
    pthread_mutex_t lock; /* over the backend and every queue */
    uint32_t rank, rank_count;
    rb_comm *ends;   /* a list */
    int64_t balance; /* packets sent less packets received, but for RB_CLOSING */
    bool one_thread;
} process;

struct rb_comm {
    process *shared;
    rb_comm *next;
    uint32_t address;
    envelope *queues[RB_CHANNELS], **tails[RB_CHANNELS];
    void *received;   /* the bytes of the last message */
    double active_at; /* when something last came or went */
    double longest_nap_s;
    int waker; /* a local socket by which senders wake this end, or -1 */
    uint64_t waker_name;
    bool all_wake, was_woken;
};

/* Made on first use, since a message may come before its worker has started. */
static rb_comm *end_at(process *shared, uint32_t address)
{
    rb_comm *comm = shared->ends;
    while (comm && comm->address != address)
        comm = comm->next;
    if (comm)
        return comm;
    comm = rb_alloc(1, sizeof *comm);
    /* Naps are long until it is known how many workers share a core. */
    *comm = (rb_comm){
        shared, shared->ends, address, .active_at = rb_now_s(), .longest_nap_s = 0.05, .waker = -1};
    for (size_t i = 0; i < RB_CHANNELS; i++)
        comm->tails[i] = &comm->queues[i];
    return shared->ends = comm;
}

rb_comm *rb_comm_start(const rb_comm_backend *backend)
{
    process *shared = rb_alloc(1, sizeof *shared);
    *shared = (process){backend, PTHREAD_MUTEX_INITIALIZER, .rank_count = 1};
    if (backend)
        shared->one_thread = !backend->start(&shared->rank, &shared->rank_count);
    return end_at(shared, shared->rank);
}

bool rb_comm_allows_threads(const rb_comm *comm, rb_error *error)
{
    return !comm->shared->one_thread ||
           rb_fail(error, "this MPI allows no thread for each port (it lacks "
                          "MPI_THREAD_SERIALIZED); start a rank for each port, or use another MPI");
}

rb_comm *rb_comm_of_worker(rb_comm *comm, uint32_t thread)
{
    process *shared = comm->shared;
    pthread_mutex_lock(&shared->lock);
    comm = end_at(shared, thread * shared->rank_count + shared->rank);
    pthread_mutex_unlock(&shared->lock);
    return comm;
}

void rb_comm_abort(rb_comm *comm, int status)
{
    pthread_mutex_lock(&comm->shared->lock);
    if (comm->shared->backend)
        comm->shared->backend->abort(status);
    _exit(status);
}

uint32_t rb_comm_address(const rb_comm *comm)
{
    return comm->address;
}

uint32_t rb_comm_rank_count(const rb_comm *comm)
{
    return comm->shared->rank_count;
}

/* In the abstract namespace, so nothing is left behind. */
static struct sockaddr_un waker_of(const rb_comm *comm, uint32_t worker)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    rb_format(address.sun_path + 1, sizeof address.sun_path - 1, "rdmabench-%" PRIx64 "-%u",
              comm->waker_name, worker);
    return address;
}

void rb_comm_share_cores(rb_comm *comm, uint64_t name, double workers_a_core, bool everyone)
{
    if (comm->waker >= 0)
        close(comm->waker);
    comm->waker = -1;
    comm->was_woken = false;
    comm->longest_nap_s = 1e-3 * fmax(1, workers_a_core);
    if (workers_a_core <= 1)
        return;
    comm->waker_name = name;
    comm->all_wake = everyone;
    comm->waker = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = waker_of(comm, comm->address);
    if (comm->waker >= 0 && bind(comm->waker, (struct sockaddr *)&address, sizeof address)) {
        close(comm->waker);
        comm->waker = -1;
    }
}

static void deliver(process *shared, rb_packet packet)
{
    uint32_t channel = packet.tag % RB_CHANNELS, threads = packet.tag / RB_CHANNELS;
    rb_comm *comm = end_at(shared, threads % MOST_THREADS * shared->rank_count + shared->rank);
    envelope *arrived = *comm->tails[channel] = rb_alloc(1, sizeof *arrived);
    arrived->message = (rb_message){threads / MOST_THREADS * shared->rank_count + packet.rank,
                                    packet.size, packet.bytes};
    comm->tails[channel] = &arrived->next;
}

void rb_comm_send(rb_comm *comm, uint32_t to, rb_channel channel, const void *head,
                  size_t head_bytes, const void *body, size_t body_bytes)
{
    process *shared = comm->shared;
    size_t bytes = head_bytes + body_bytes;
    uint32_t ranks = shared->rank_count,
             threads = comm->address / ranks * MOST_THREADS + to / ranks;
    rb_packet packet = {to % ranks, threads * RB_CHANNELS + channel, rb_alloc(bytes, 1), bytes};
    if (head_bytes)
        memcpy(packet.bytes, head, head_bytes);
    if (body_bytes)
        memcpy((char *)packet.bytes + head_bytes, body, body_bytes);
    pthread_mutex_lock(&shared->lock);
    if (packet.rank == shared->rank) {
        deliver(shared, packet);
    } else {
        shared->balance += channel != RB_CLOSING;
        shared->backend->send(packet);
    }
    pthread_mutex_unlock(&shared->lock);
    comm->active_at = rb_now_s();
    if (comm->waker < 0)
        return;
    /* A wake-up that is lost only delays the message until the receiver's next look. */
    struct sockaddr_un address = waker_of(comm, to);
    sendto(comm->waker, "", 1, 0, (struct sockaddr *)&address, sizeof address);
}

static bool take_in_one(process *shared)
{
    rb_packet arrived;
    if (!shared->backend || !shared->backend->poll(&arrived))
        return false;
    shared->balance -= arrived.tag % RB_CHANNELS != RB_CLOSING;
    deliver(shared, arrived);
    return true;
}

/* Takes in what the backend has, for any worker of this rank, until the wanted message is there. */
static envelope *take(rb_comm *comm, uint32_t from, rb_channel channel)
{
    process *shared = comm->shared;
    envelope **at = &comm->queues[channel], *found;
    pthread_mutex_lock(&shared->lock);
    while (!(found = *at) || (from != RB_NONE && found->message.from != from)) {
        if (found)
            at = &found->next;
        else if (!take_in_one(shared))
            break;
    }
    if (found && !(*at = found->next))
        comm->tails[channel] = at;
    pthread_mutex_unlock(&shared->lock);
    return found;
}

/* Naps grow with the wait, so that a wait is overslept by a share of itself at most. */
static void nap(rb_comm *comm, double now, double deadline)
{
    bool will_be_woken = comm->all_wake && comm->was_woken;
    double waited = now - comm->active_at;
    double seconds = will_be_woken ? fmin(fmax(waited / 2, 5e-4), 0.5)
                                   : fmin(fmax(waited / 8, 2e-5), comm->longest_nap_s);
    if (!rb_sleep_on(comm->waker, fmin(seconds, deadline - now)))
        return;
    char byte;
    for (int i = 0; i < 1000 && recv(comm->waker, &byte, 1, 0) > 0; i++)
        comm->was_woken = true;
    comm->active_at = rb_now_s();
}

bool rb_comm_receive(rb_comm *comm, uint32_t from, rb_channel channel, double deadline,
                     rb_message *message)
{
    RB_AUTO envelope *found = NULL;
    while (!(found = take(comm, from, channel))) {
        double now = rb_now_s();
        if (now >= deadline)
            return false;
        nap(comm, now, deadline);
    }
    free(comm->received);
    *message = found->message;
    comm->received = (void *)message->data;
    comm->active_at = rb_now_s();

    return true;
}

/* The sum of all ranks' balances, which rank 0 adds up. False at the deadline. */
static bool sum_balances(rb_comm *comm, double deadline, int64_t *sum)
{
    process *shared = comm->shared;
    uint32_t awaited = shared->rank ? 1 : shared->rank_count - 1;
    *sum = shared->rank ? 0 : shared->balance;
    if (shared->rank)
        rb_comm_send(comm, 0, RB_CLOSING, &shared->balance, sizeof shared->balance, NULL, 0);
    for (rb_message message; awaited; awaited--) {
        if (!rb_comm_receive(comm, RB_NONE, RB_CLOSING, deadline, &message) ||
            message.bytes != sizeof *sum)
            return false;
        *sum += *(const int64_t *)message.data;
    }
    for (uint32_t rank = 1; !shared->rank && rank < shared->rank_count; rank++)
        rb_comm_send(comm, rank, RB_CLOSING, sum, sizeof *sum, NULL, 0);
    return true;
}

/*
 * MPI must not end with a message on its way, and UCX warns of one on stdout. A rank that is here
 * sends nothing more that counts, so once the balances add up to 0, everything has been received.
 */
static void settle(rb_comm *comm)
{
    double deadline = rb_now_s() + SETTLE_S;
    int64_t on_their_way;
    do {
        while (take_in_one(comm->shared))
            continue;
    } while (sum_balances(comm, deadline, &on_their_way) && on_their_way && rb_now_s() < deadline);
}

void rb_comm_stop(rb_comm *comm)
{
    process *shared = comm->shared;
    if (shared->backend) {
        settle(end_at(shared, shared->rank));
        shared->backend->stop();
    }
    while ((comm = shared->ends)) {
        shared->ends = comm->next;
        for (size_t i = 0; i < RB_CHANNELS; i++)
            for (envelope *unread; (unread = comm->queues[i]); free(unread)) {
                comm->queues[i] = unread->next;
                free((void *)unread->message.data);
            }
        if (comm->waker >= 0)
            close(comm->waker);
        free(comm->received);
        free(comm);
    }
    free(shared);
}
