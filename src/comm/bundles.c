/* Passes the workers' reports up the tree, in a bundle for each subtree. */
#include "internal.h"

/* After reports have been added to those that are held. */
static void pass_up(rb_comm *by, rb_bundle_tail added, bool now)
{
    rb_process *shared = by->shared;
    shared->held_tail.answers += added.answers;
    shared->held_tail.arrivals += added.arrivals;
    shared->owed -= shared->rank ? added.answers : 0;
    shared->at_barrier |= added.arrivals > 0;
    bool waits = shared->owed > 0 || (shared->at_barrier && !added.answers);
    if (shared->closing || (shared->rank && waits && !now && !added.urgent))
        return;
    rb_bytes bundle = shared->held;
    rb_bundle_tail tail = shared->held_tail;
    tail.urgent = added.urgent;
    shared->held = (rb_bytes){0};
    shared->held_tail = (rb_bundle_tail){0};
    if (!shared->rank) {
        rb_deliver_mail(by, 0, RB_REPORTS,
                        (rb_message){0, bundle.length, bundle.data, true, tail.arrivals});
        return;
    }
    rb_bytes_add(&bundle, &tail, sizeof tail);
    rb_send_packet(by, (rb_packet){shared->parent, RB_BUNDLE_TAG, bundle.data, bundle.length},
                   shared->parent);
}

void rb_comm_report(rb_comm *comm, rb_haste haste, uint8_t type, const void *body, size_t bytes)
{
    rb_process *shared = comm->shared;
    rb_report_head head = {comm->address, (uint32_t)bytes & 0xffffff, type};
    pthread_mutex_lock(&shared->lock);
    rb_bytes_add(&shared->held, &head, sizeof head);
    rb_bytes_add(&shared->held, body, bytes);
    rb_bytes_add(&shared->held, &(uint64_t){0}, -bytes % 8);
    pass_up(comm, (rb_bundle_tail){haste == RB_AS_ANSWER, .urgent = haste == RB_AT_ONCE},
            haste == RB_NEXT_HOP);
    pthread_mutex_unlock(&shared->lock);
    comm->active_at = rb_now_s();
}

void rb_comm_arrive(rb_comm *comm)
{
    pthread_mutex_lock(&comm->shared->lock);
    pass_up(comm, (rb_bundle_tail){.answers = 1, .arrivals = 1}, false);
    pthread_mutex_unlock(&comm->shared->lock);
    comm->active_at = rb_now_s();
}

bool rb_comm_awaits_answers(rb_comm *comm)
{
    pthread_mutex_lock(&comm->shared->lock);
    bool awaits = comm->shared->owed > 0 || comm->shared->at_barrier;
    pthread_mutex_unlock(&comm->shared->lock);
    return awaits;
}

void rb_take_bundle(rb_comm *by, rb_packet packet)
{
    rb_bundle_tail tail;
    size_t size = packet.size - sizeof tail;
    memcpy(&tail, (char *)packet.bytes + size, sizeof tail);
    if (!by->shared->rank) {
        rb_deliver_mail(by, 0, RB_REPORTS,
                        (rb_message){packet.rank, size, packet.bytes, true, tail.arrivals});
        return;
    }
    rb_bytes_add(&by->shared->held, packet.bytes, size);
    free(packet.bytes);
    pass_up(by, tail, false);
}
