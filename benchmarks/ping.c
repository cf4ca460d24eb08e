/* ping: data goes out by read and comes back by write, and both ends compare every byte. */
#include "fastpath.h"

#include <string.h>

enum {
    SOURCE, /* at the follower, where the data rests */
    SINK
};

/* Names a buffer; as a reply, says that the follower is done with it. */
typedef struct {
    uint64_t address, key, iteration;
} advert;

static char *buffer(const rb_session *session, uint32_t slot)
{
    return rb_at(session, rb_out_offset(session, slot));
}

static bool send_advert(rb_session *session, uint32_t slot)
{
    advert own = {(uintptr_t)buffer(session, slot), session->region->mr->rkey, session->epoch};
    own = session->lead ? own : (advert){.iteration = session->epoch};
    memcpy(session->control->message, &own, sizeof own);
    struct ibv_sge piece;
    struct ibv_send_wr request =
        rb_control_request(session, session->lanes, &piece, session->control->message, sizeof own);
    return rb_post_chore(session, session->lanes, &request);
}

/* As rb_await_message(). The send before it has completed too, so its buffer is free. */
static int receive_advert(rb_session *session, advert *peer)
{
    struct ibv_wc completion;
    int found = rb_await_message(session, &completion);
    if (found <= 0)
        return found;
    memcpy(peer, rb_at(session, rb_in_offset(session, 0)), sizeof *peer);
    if (!rb_take_receives(session, &completion, 1) || !rb_await_chores(session))
        return -1;
    const rb_keys *keys = &session->link->peer.keys;
    bool placed = peer->address == keys->data + rb_out_offset(session, SOURCE) ||
                  peer->address == keys->data + rb_out_offset(session, SINK);
    if (peer->iteration == session->epoch &&
        (session->lead ? !peer->address && !peer->key : placed && peer->key == keys->data_key))
        return 1;
    rb_session_fail(session, RB_FINAL_CAUSE, RB_CORRUPT,
                    "a send arrived with other bytes than were sent, in iteration %llu",
                    (unsigned long long)session->epoch);
    return -1;
}

bool rb_ping_lead(rb_session *session, uint64_t count)
{
    session->stamps[0] = rb_now(session, false);
    for (session->stamped = 0; session->stamped < count; session->epoch++) {
        advert reply;
        rb_pattern_fill(session, buffer(session, SOURCE), session->epoch);
        if (!send_advert(session, SOURCE) || receive_advert(session, &reply) <= 0 ||
            !send_advert(session, SINK) || receive_advert(session, &reply) <= 0 ||
            !rb_pattern_check(session, buffer(session, SINK), session->epoch, "data written to it"))
            return false;
        session->stamps[++session->stamped] = rb_now(session, false);
    }
    return true;
}

static struct ibv_send_wr transfer(const rb_session *session, enum ibv_wr_opcode opcode,
                                   const advert *peer, struct ibv_sge *piece)
{
    struct ibv_send_wr request = rb_control_request(
        session, session->lanes, piece, buffer(session, SOURCE), (uint32_t)session->size);
    request.opcode = opcode;
    request.wr.rdma.remote_addr = peer->address;
    request.wr.rdma.rkey = (uint32_t)peer->key;
    return request;
}

bool rb_ping_follow(rb_session *session)
{
    advert peer;
    struct ibv_sge piece;
    int found;
    for (; (found = receive_advert(session, &peer)) > 0; session->epoch++) {
        struct ibv_send_wr request = transfer(session, IBV_WR_RDMA_READ, &peer, &piece);
        if (!rb_post_chore(session, session->lanes, &request) || !rb_await_chores(session) ||
            !rb_pattern_check(session, buffer(session, SOURCE), session->epoch,
                              "data that it read") ||
            !send_advert(session, SOURCE) || receive_advert(session, &peer) <= 0)
            return false;
        /* The send is ordered behind the write, so nothing waits between them. */
        request = transfer(session, IBV_WR_RDMA_WRITE, &peer, &piece);
        if (!rb_post_list(session, session->lanes->qp, &request) || !send_advert(session, SOURCE))
            return false;
    }
    return !found;
}
