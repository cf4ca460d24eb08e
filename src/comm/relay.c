/* Passes mail on from rank to rank, and sorts the packets that arrive. */
#include "internal.h"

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
    rb_send_packet(by,
                   from_here && hop == last
                       ? (rb_packet){hop, threads * RB_CHANNELS + way.channel, bytes, size}
                       : (rb_packet){hop, RB_RELAYED_TAG, bytes, size + sizeof way},
                   hop == last ? way.to : hop);
}

void rb_take_packet(rb_comm *by, rb_packet packet)
{
    const rb_process *shared = by->shared;
    uint32_t threads = packet.tag / RB_CHANNELS, ranks = shared->tree.ranks;
    rb_relay_tail way = {threads / RB_MOST_THREADS * ranks + packet.rank,
                         threads % RB_MOST_THREADS * ranks + shared->rank,
                         .channel = packet.tag % RB_CHANNELS};
    if (packet.tag == RB_SCATTER_TAG) {
        rb_take_orders(by, packet);
    } else if (packet.tag == RB_BUNDLE_TAG) {
        rb_take_bundle(by, packet);
    } else {
        if (packet.tag == RB_RELAYED_TAG)
            memcpy(&way, (char *)packet.bytes + (packet.size -= sizeof way), sizeof way);
        rb_route_mail(by, way, packet.bytes, packet.size);
    }
}
