/* A mailbox for each worker of this rank. Only messages for other ranks go through the backend. */
#include "internal.h"

#include <unistd.h>

/* For ranks of a version that does not settle. Any watchdog over rb_comm_stop() is longer. */
static const double SETTLE_S = 25;

rb_comm *rb_comm_start(const rb_comm_backend *backend, uint32_t tree_width)
{
    rb_process *shared = rb_alloc(1, sizeof *shared);
    uint32_t ranks = 1;
    *shared = (rb_process){backend, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (backend)
        shared->one_thread = !backend->start(&shared->rank, &ranks);
    shared->tree = rb_tree_of(ranks, tree_width);
    rb_find_children(shared);
    return rb_end_at(shared, shared->rank);
}

bool rb_comm_allows_threads(const rb_comm *comm, rb_error *error)
{
    return !comm->shared->one_thread ||
           rb_fail(error, "this MPI allows no thread for each port (it lacks "
                          "MPI_THREAD_SERIALIZED); start a rank for each port, or use another MPI");
}

rb_comm *rb_comm_of_worker(rb_comm *comm, uint32_t thread)
{
    rb_process *shared = comm->shared;
    pthread_mutex_lock(&shared->lock);
    comm = rb_end_at(shared, thread * shared->tree.ranks + shared->rank);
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
    return comm->shared->tree.ranks;
}

rb_tree rb_comm_tree(const rb_comm *comm)
{
    return comm->shared->tree;
}

void rb_comm_go_direct(rb_comm *comm, bool direct)
{
    comm->direct = direct;
}

void rb_comm_send(rb_comm *comm, uint32_t to, rb_channel channel, const void *head,
                  size_t head_bytes, const void *body, size_t body_bytes)
{
    rb_process *shared = comm->shared;
    char *bytes = rb_alloc(head_bytes + body_bytes + sizeof(rb_relay_tail), 1);
    bool direct = channel == RB_CLOSING || (comm->direct && channel == RB_PEERS);
    uint32_t width = direct ? RB_MAX(shared->tree.ranks, 2) : shared->tree.width;
    if (head_bytes)
        memcpy(bytes, head, head_bytes);
    if (body_bytes)
        memcpy(bytes + head_bytes, body, body_bytes);
    pthread_mutex_lock(&shared->lock);
    rb_route_mail(comm, (rb_relay_tail){comm->address, to, channel, width}, bytes,
                  head_bytes + body_bytes);
    pthread_mutex_unlock(&shared->lock);
    comm->active_at = rb_now_s();
}

static bool take_in_one(rb_comm *comm)
{
    rb_packet arrived;
    if (!comm->shared->backend || !comm->shared->backend->poll(&arrived))
        return false;
    rb_take_packet(comm, arrived);
    comm->active_at = rb_now_s();
    return true;
}

/* Takes in what the backend has, for any worker or rank, until the wanted message is there. */
static rb_envelope *take(rb_comm *comm, uint32_t from, rb_channel channel)
{
    rb_process *shared = comm->shared;
    rb_envelope **at = &comm->queues[channel], *found;
    pthread_mutex_lock(&shared->lock);
    while (!(found = *at) || (from != RB_NONE && found->message.from != from)) {
        if (found)
            at = &found->next;
        else if (!take_in_one(comm))
            break;
    }
    if (found && !(*at = found->next))
        comm->tails[channel] = at;
    pthread_mutex_unlock(&shared->lock);
    return found;
}

bool rb_comm_receive(rb_comm *comm, uint32_t from, rb_channel channel, double deadline,
                     rb_message *message)
{
    RB_AUTO rb_envelope *found = NULL;
    while (!(found = take(comm, from, channel))) {
        double now = rb_now_s();
        if (now >= deadline)
            return false;
        rb_nap(comm, now, deadline);
    }
    free(comm->received);
    *message = found->message;
    comm->received = (void *)message->data;
    comm->active_at = rb_now_s();

    return true;
}

/* The sum of all ranks' balances, which goes up the tree and down again. False at the deadline. */
static bool sum_balances(rb_comm *comm, double deadline, int64_t *sum)
{
    rb_process *shared = comm->shared;
    rb_message message;
    *sum = shared->balance;
    RB_EACH (const uint32_t, child, shared->children, shared->child_count) {
        if (!rb_comm_receive(comm, *child, RB_CLOSING, deadline, &message) ||
            message.bytes != sizeof *sum)
            return false;
        *sum += *(const int64_t *)message.data;
    }
    if (shared->rank) {
        rb_comm_send(comm, shared->parent, RB_CLOSING, sum, sizeof *sum, NULL, 0);
        if (!rb_comm_receive(comm, shared->parent, RB_CLOSING, deadline, &message) ||
            message.bytes != sizeof *sum)
            return false;
        *sum = *(const int64_t *)message.data;
    }
    RB_EACH (const uint32_t, child, shared->children, shared->child_count)
        rb_comm_send(comm, *child, RB_CLOSING, sum, sizeof *sum, NULL, 0);
    return true;
}

/*
 * MPI must not end with a message on its way, and UCX warns of one on stdout. A rank that is here
 * sends nothing more that counts, so once the balances add up to 0, everything has been received.
 * The tree's own packets go the same way as the sums, and so arrive before them.
 */
static void settle(rb_comm *comm)
{
    double deadline = rb_now_s() + SETTLE_S;
    int64_t on_their_way;
    comm->shared->closing = true;
    do {
        while (take_in_one(comm))
            continue;
    } while (sum_balances(comm, deadline, &on_their_way) && on_their_way && rb_now_s() < deadline);
}

void rb_comm_stop(rb_comm *comm)
{
    rb_process *shared = comm->shared;
    if (shared->backend) {
        settle(rb_end_at(shared, shared->rank));
        shared->backend->stop();
    }
    while ((comm = shared->ends)) {
        shared->ends = comm->next;
        for (size_t i = 0; i < RB_CHANNELS; i++)
            for (rb_envelope *unread; (unread = comm->queues[i]); free(unread)) {
                comm->queues[i] = unread->next;
                free((void *)unread->message.data);
            }
        if (comm->waker >= 0)
            close(comm->waker);
        free(comm->received);
        free(comm);
    }
    free(shared->children);
    free(shared->ordered_children);
    free(shared->ordered_here);
    free(shared->held.data);
    free(shared);
}
