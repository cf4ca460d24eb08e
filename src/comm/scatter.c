/* Passes the coordinator's orders down the tree, each child's share in one packet. */
#include "internal.h"

void rb_find_children(rb_process *shared)
{
    rb_tree_place place = rb_place_in_tree(shared->tree, shared->rank);
    shared->parent = place.parent;
    shared->subtree_end = place.end;
    for (uint32_t child = shared->rank + 1; child < place.end;
         child = rb_place_in_tree(shared->tree, child).end)
        *RB_APPEND(shared->children, shared->child_count) = child;
    shared->ordered_children = rb_alloc(shared->child_count, sizeof *shared->ordered_children);
}

/* The subtrees of all children but the last are of one size. */
static uint32_t child_above(const rb_process *shared, uint32_t rank)
{
    return shared->child_count > 1
               ? (rank - *shared->children) / (shared->children[1] - *shared->children)
               : 0;
}

static void deliver(rb_comm *by, uint32_t address, rb_bytes order)
{
    rb_deliver_mail(by, address, RB_ORDERS, (rb_message){0, order.length, .data = order.data});
}

/* Parts `first` to `end` of a run, or all of those of one worker. */
typedef struct {
    size_t first, end;
    rb_run_head run;
} share;

static void add_share(rb_bytes *to, const rb_scatter *orders, share own)
{
    void *added = rb_bytes_add(to, (const char *)orders->parts + own.first * orders->part_bytes,
                               (own.end - own.first) * orders->part_bytes);
    if (orders->in_runs)
        memcpy(added, &own.run, sizeof own.run);
}

static void take_own(rb_comm *by, const rb_scatter *orders, share own)
{
    rb_process *shared = by->shared;
    rb_bytes order = {0};
    rb_bytes_add(&order, orders->head, orders->head_bytes);
    if (orders->head_bytes) {
        add_share(&order, orders, own);
        *RB_APPEND(shared->ordered_here, shared->ordered_here_count) = own.run.address;
    }
    deliver(by, own.run.address, order);
}

static void start_packet(rb_bytes *packet, const rb_scatter *orders)
{
    rb_scatter_head head = {(uint32_t)orders->head_bytes, (uint16_t)orders->part_bytes,
                            orders->in_runs};
    rb_bytes_add(packet, &head, sizeof head);
    rb_bytes_add(packet, orders->head, orders->head_bytes);
}

/* Hands on as many of the workers as are in one place, and returns their number. */
static uint16_t hand_on(rb_comm *by, const rb_scatter *orders, share own, rb_bytes *packets)
{
    const rb_process *shared = by->shared;
    uint32_t rank = own.run.address % shared->tree.ranks;
    if (rank < shared->rank || rank >= shared->subtree_end)
        return own.run.count; /* the ranks disagree on the tree, and are about to be refused */
    if (rank == shared->rank) {
        own.run.count = 1;
        take_own(by, orders, own);
        return 1;
    }
    uint32_t child = child_above(shared, rank);
    uint32_t end =
        child + 1 < shared->child_count ? shared->children[child + 1] : shared->subtree_end;
    own.run.count = (uint16_t)RB_MIN(own.run.count, end - rank);
    if (!packets[child].length)
        start_packet(&packets[child], orders);
    add_share(&packets[child], orders, own);
    return own.run.count;
}

static void send_down(rb_comm *by, uint32_t child, rb_bytes packet)
{
    uint32_t rank = by->shared->children[child];
    rb_send_packet(by, (rb_packet){rank, RB_SCATTER_TAG, packet.data, packet.length}, rank);
}

static void scatter(rb_comm *by, const rb_scatter *orders)
{
    rb_process *shared = by->shared;
    RB_AUTO rb_bytes *packets = rb_alloc(shared->child_count, sizeof *packets);
    uint32_t workers = 0;
    shared->ordered_here_count = orders->head_bytes ? 0 : shared->ordered_here_count;
    for (share own = {0}; own.first < orders->count; own.first = own.end) {
        own.run = rb_run_at(orders, own.first);
        while (own.end < orders->count && rb_run_at(orders, own.end).address == own.run.address)
            own.end++;
        workers += own.run.count;
        while (own.run.count) {
            uint16_t some = hand_on(by, orders, own, packets);
            own.run =
                (rb_run_head){own.run.address + some, own.run.count - some, own.run.skipped + some};
        }
    }
    for (uint32_t i = 0; i < shared->child_count; i++) {
        shared->ordered_children[i] =
            orders->head_bytes ? packets[i].length > 0 : shared->ordered_children[i];
        if (packets[i].length)
            send_down(by, i, packets[i]);
    }
    if (orders->head_bytes) {
        shared->ordered_count = workers;
        shared->at_barrier = false;
        shared->owed += shared->rank ? workers : 0;
    }
}

static void release(rb_comm *by, const void *head, size_t head_bytes)
{
    rb_process *shared = by->shared;
    shared->owed += shared->rank ? shared->ordered_count : 0;
    shared->at_barrier = false;
    for (uint32_t i = 0; i < shared->child_count; i++) {
        rb_bytes packet = {0};
        if (!shared->ordered_children[i])
            continue;
        start_packet(&packet, &(rb_scatter){head, .head_bytes = head_bytes});
        send_down(by, i, packet);
    }
    RB_EACH (const uint32_t, address, shared->ordered_here, shared->ordered_here_count) {
        rb_bytes order = {0};
        rb_bytes_add(&order, head, head_bytes);
        deliver(by, *address, order);
    }
}

void rb_comm_scatter(rb_comm *comm, const rb_scatter *orders)
{
    pthread_mutex_lock(&comm->shared->lock);
    scatter(comm, orders);
    pthread_mutex_unlock(&comm->shared->lock);
    comm->active_at = rb_now_s();
}

void rb_comm_release(rb_comm *comm, const void *head, size_t head_bytes)
{
    pthread_mutex_lock(&comm->shared->lock);
    release(comm, head, head_bytes);
    pthread_mutex_unlock(&comm->shared->lock);
    comm->active_at = rb_now_s();
}

void rb_take_orders(rb_comm *by, rb_packet packet)
{
    const rb_scatter_head *head = packet.bytes;
    const char *parts = (const char *)(head + 1) + head->head_bytes;
    if (head->part_bytes)
        scatter(by,
                &(rb_scatter){head + 1, parts, head->head_bytes, head->part_bytes,
                              (packet.size - sizeof *head - head->head_bytes) / head->part_bytes,
                              head->in_runs});
    else
        release(by, head + 1, head->head_bytes);
    free(packet.bytes);
}
