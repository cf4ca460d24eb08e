/* Passes messages on from rank to rank: singly, as orders down the tree, and as bundles up it. */
#include "internal.h"

/* Returns the room, and leaves as much again as the tail of any packet takes. */
RB_INLINE char *extend(rb_bytes *bytes, size_t more)
{
    if (bytes->length + more + sizeof(rb_relay_tail) > bytes->capacity) {
        bytes->capacity = 2 * (bytes->length + more) + sizeof(rb_relay_tail);
        bytes->data = rb_resize(bytes->data, bytes->capacity, 1);
    }
    bytes->length += more;
    return bytes->data + bytes->length - more;
}

RB_INLINE void append(rb_bytes *bytes, const void *more, size_t size)
{
    char *room = extend(bytes, size);
    if (size)
        memcpy(room, more, size);
}

void rb_find_children(rb_process *shared)
{
    uint32_t end = rb_subtree_end(shared->tree, shared->rank);
    shared->child_of = rb_alloc(end - shared->rank, sizeof *shared->child_of);
    for (uint32_t rank = shared->rank + 1, next = rank; rank < end; rank++) {
        if (rank == next) {
            *RB_APPEND(shared->children, shared->child_count) = rank;
            next = rb_subtree_end(shared->tree, rank);
        }
        shared->child_of[rank - shared->rank] = (uint16_t)(shared->child_count - 1);
    }
    shared->child_of[0] = (uint16_t)shared->child_count;
}

static void send_packet(rb_comm *by, rb_packet packet, uint32_t to_wake)
{
    by->shared->backend->send(packet);
    rb_wake(by, to_wake);
}

void rb_route_mail(rb_comm *by, rb_relay_tail way, void *bytes, size_t size)
{
    rb_process *shared = by->shared;
    uint32_t ranks = shared->tree.ranks, last = way.to % ranks;
    bool from_here = way.from % ranks == shared->rank, to_here = last == shared->rank;
    shared->balance += way.channel == RB_CLOSING ? 0 : from_here - to_here;
    if (to_here) {
        rb_deliver_mail(by, way.to, (rb_channel)way.channel,
                        (rb_message){way.from, size, .data = bytes});
        return;
    }
    uint32_t hop = rb_tree_next_hop((rb_tree){ranks, way.width}, shared->rank, last);
    uint32_t threads = way.from / ranks * RB_MOST_THREADS + way.to / ranks;
    memcpy((char *)bytes + size, &way, sizeof way);
    send_packet(by,
                from_here && hop == last
                    ? (rb_packet){hop, threads * RB_CHANNELS + way.channel, bytes, size}
                    : (rb_packet){hop, RB_RELAYED_TAG, bytes, size + sizeof way},
                hop == last ? way.to : hop);
}

static uint32_t address_in(const rb_scatter *orders, size_t part)
{
    return *(const uint32_t *)((const char *)orders->parts + part * orders->part_bytes);
}

static void deliver_order(rb_comm *by, const rb_scatter *orders, size_t first, size_t end)
{
    rb_bytes order = {0};
    append(&order, orders->head, orders->head_bytes);
    append(&order, (const char *)orders->parts + first * orders->part_bytes,
           orders->head_bytes ? (end - first) * orders->part_bytes : 0);
    rb_deliver_mail(by, address_in(orders, first), RB_ORDERS,
                    (rb_message){0, order.length, .data = order.data});
}

static void scatter(rb_comm *by, const rb_scatter *orders)
{
    rb_process *shared = by->shared;
    RB_AUTO rb_bytes *packets = rb_alloc(shared->child_count, sizeof *packets);
    for (size_t first = 0, end = 0; first < orders->count; first = end) {
        uint32_t address = address_in(orders, first);
        while (end < orders->count && address_in(orders, end) == address)
            end++;
        uint32_t child =
            shared
                ->child_of[(address < shared->tree.ranks ? address : address % shared->tree.ranks) -
                           shared->rank];
        shared->owed += orders->head_bytes && shared->rank;
        if (child == shared->child_count) {
            deliver_order(by, orders, first, end);
            continue;
        }
        if (!packets[child].length) {
            rb_scatter_head head = {(uint32_t)orders->head_bytes, (uint32_t)orders->part_bytes};
            append(&packets[child], &head, sizeof head);
            append(&packets[child], orders->head, orders->head_bytes);
        }
        append(&packets[child], (const char *)orders->parts + first * orders->part_bytes,
               (end - first) * orders->part_bytes);
    }
    /* The last children have the deepest subtrees. */
    for (uint32_t i = shared->child_count; i-- > 0;)
        if (packets[i].length)
            send_packet(by,
                        (rb_packet){shared->children[i], RB_SCATTER_TAG, packets[i].data,
                                    packets[i].length},
                        shared->children[i]);
}

void rb_comm_scatter(rb_comm *comm, const rb_scatter *orders)
{
    pthread_mutex_lock(&comm->shared->lock);
    scatter(comm, orders);
    pthread_mutex_unlock(&comm->shared->lock);
    comm->active_at = rb_now_s();
}

/* After reports have been added to those that are held. */
static void pass_up(rb_comm *by, rb_bundle_tail added, bool now)
{
    rb_process *shared = by->shared;
    shared->held_answers += added.answers;
    shared->owed -= shared->rank ? added.answers : 0;
    if (shared->closing || (shared->rank && shared->owed > 0 && !now && !added.urgent))
        return;
    rb_bytes bundle = shared->held;
    rb_bundle_tail tail = {shared->held_answers, added.urgent};
    shared->held = (rb_bytes){0};
    shared->held_answers = 0;
    if (!shared->rank) {
        rb_deliver_mail(by, 0, RB_REPORTS, (rb_message){0, bundle.length, bundle.data, true});
        return;
    }
    append(&bundle, &tail, sizeof tail);
    uint32_t parent = rb_tree_next_hop(shared->tree, shared->rank, 0);
    send_packet(by, (rb_packet){parent, RB_BUNDLE_TAG, bundle.data, bundle.length}, parent);
}

void rb_comm_report(rb_comm *comm, rb_haste haste, uint8_t type, const void *body, size_t bytes)
{
    rb_process *shared = comm->shared;
    rb_report_head head = {comm->address, (uint32_t)bytes & 0xffffff, type};
    pthread_mutex_lock(&shared->lock);
    append(&shared->held, &head, sizeof head);
    append(&shared->held, body, bytes);
    append(&shared->held, &(uint64_t){0}, -bytes % 8);
    pass_up(comm, (rb_bundle_tail){haste == RB_AS_ANSWER, haste == RB_AT_ONCE},
            haste == RB_NEXT_HOP);
    pthread_mutex_unlock(&shared->lock);
    comm->active_at = rb_now_s();
}

bool rb_comm_awaits_answers(rb_comm *comm)
{
    pthread_mutex_lock(&comm->shared->lock);
    bool awaits = comm->shared->owed > 0;
    pthread_mutex_unlock(&comm->shared->lock);
    return awaits;
}

static void take_bundle(rb_comm *by, rb_packet packet)
{
    rb_bundle_tail tail;
    size_t size = packet.size - sizeof tail;
    memcpy(&tail, (char *)packet.bytes + size, sizeof tail);
    if (!by->shared->rank) {
        rb_deliver_mail(by, 0, RB_REPORTS, (rb_message){packet.rank, size, packet.bytes, true});
        return;
    }
    append(&by->shared->held, packet.bytes, size);
    free(packet.bytes);
    pass_up(by, tail, false);
}

static void take_orders(rb_comm *by, rb_packet packet)
{
    const rb_scatter_head *head = packet.bytes;
    const char *parts = (const char *)(head + 1) + head->head_bytes;
    scatter(by, &(rb_scatter){head + 1, parts, head->head_bytes, head->part_bytes,
                              (packet.size - sizeof *head - head->head_bytes) / head->part_bytes});
    free(packet.bytes);
}

void rb_take_packet(rb_comm *by, rb_packet packet)
{
    const rb_process *shared = by->shared;
    uint32_t threads = packet.tag / RB_CHANNELS, ranks = shared->tree.ranks;
    rb_relay_tail way = {threads / RB_MOST_THREADS * ranks + packet.rank,
                         threads % RB_MOST_THREADS * ranks + shared->rank,
                         .channel = packet.tag % RB_CHANNELS};
    if (packet.tag == RB_SCATTER_TAG) {
        take_orders(by, packet);
    } else if (packet.tag == RB_BUNDLE_TAG) {
        take_bundle(by, packet);
    } else {
        if (packet.tag == RB_RELAYED_TAG)
            memcpy(&way, (char *)packet.bytes + (packet.size -= sizeof way), sizeof way);
        rb_route_mail(by, way, packet.bytes, packet.size);
    }
}
