/* The workers' ends within one rank: their queues, their sleep, and waking them. */
#include "internal.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Longer than any round of a large run. */
static const double AWAKE_S = 1;

/* Made on first use, since a message may come before its worker has started. */
rb_comm *rb_end_at(rb_process *shared, uint32_t address)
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

void rb_deliver_mail(const rb_comm *by, uint32_t to, rb_channel channel, rb_message message)
{
    rb_comm *comm = rb_end_at(by->shared, to);
    rb_envelope *arrived = *comm->tails[channel] = rb_alloc(1, sizeof *arrived);
    arrived->message = message;
    comm->tails[channel] = &arrived->next;
    if (comm != by)
        rb_wake(by, to);
}

/* In the abstract namespace, so nothing is left behind. */
static struct sockaddr_un waker_of(const rb_comm *comm, uint32_t worker)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    rb_format(address.sun_path + 1, sizeof address.sun_path - 1, "rdmabench-%" PRIx64 "-%u",
              comm->waker_name, worker);
    return address;
}

/* A wake-up that is lost only delays the message until the receiver's next look. */
void rb_wake(const rb_comm *by, uint32_t address)
{
    if (by->waker < 0)
        return;
    struct sockaddr_un waker = waker_of(by, address);
    sendto(by->waker, "", 1, 0, (struct sockaddr *)&waker, sizeof waker);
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

void rb_comm_keep_awake(rb_comm *comm, bool awake)
{
    comm->awake = awake && rb_tree_levels(comm->shared->tree) > 1;
}

/* Naps grow with the wait, so that a wait is overslept by a share of itself at most. */
void rb_nap(rb_comm *comm, double now, double deadline)
{
    bool will_be_woken = comm->all_wake && comm->was_woken;
    double waited = now - comm->active_at;
    if (comm->awake && waited < AWAKE_S)
        return;
    double seconds = will_be_woken ? fmin(fmax(waited / 2, 5e-4), 0.5)
                                   : fmin(fmax(waited / 8, 2e-5), comm->longest_nap_s);
    if (!rb_sleep_on(comm->waker, fmin(seconds, deadline - now)))
        return;
    char byte;
    for (int i = 0; i < 1000 && recv(comm->waker, &byte, 1, 0) > 0; i++)
        comm->was_woken = true;
    comm->active_at = rb_now_s();
}
