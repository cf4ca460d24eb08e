/* ping: data goes out by read and comes back by write, and both ends compare every byte. */
#include "fastpath.h"

enum {
    SOURCE, /* at the follower, where the data rests */
    SINK
};

/* The lead names a buffer with this. The follower's reply names none, and says that it is done. */
typedef struct {
    uint64_t address, key, iteration;
} buffer_info;

static buffer_info info_of(const rb_session *session, bool lead, uint64_t start, uint32_t key,
                           uint32_t slot)
{
    return (buffer_info){lead ? start + rb_out_offset(session, slot) : 0, lead ? key : 0,
                         session->verify.epoch};
}

static bool send_info(rb_session *session, uint32_t slot)
{
    buffer_info own = info_of(session, session->mode.lead, (uintptr_t)rb_at(session, 0),
                              session->resources.buffer->mr->rkey, slot);
    memcpy(session->resources.control->message, &own, sizeof own);
    struct ibv_sge sge;
    struct ibv_send_wr request =
        rb_control_request(session, session->resources.qps, IBV_WR_SEND, &sge,
                           session->resources.control->message, sizeof own);
    return rb_post_control(session, session->resources.qps, &request);
}

/* As rb_await_message(). The send before it has completed too, so its buffer is free. */
static int receive_info(rb_session *session, uint32_t slot, buffer_info *peer)
{
    const rb_keys *keys = &session->resources.conn->peer.keys;
    buffer_info expected = info_of(session, !session->mode.lead, keys->data, keys->data_key, slot);
    struct ibv_wc completion;
    int found = rb_await_message(session, &completion);
    if (found <= 0)
        return found;
    if (!rb_buffer_read(session, rb_in_offset(session, 0), peer, &expected, sizeof *peer) ||
        !rb_take_receives(session, &completion, 1) || !rb_await_controls(session))
        return -1;
    if (!memcmp(peer, &expected, sizeof expected))
        return 1;
    rb_session_fail(session, RB_FINAL_CAUSE, RB_CORRUPT,
                    "a send arrived with other bytes than were sent, in iteration %llu",
                    (unsigned long long)session->verify.epoch);
    return -1;
}

bool rb_ping_lead(rb_session *session, uint64_t count)
{
    session->stamps[0] = rb_now(session, false);
    for (session->stamped = 0; session->stamped < count; session->verify.epoch++) {
        buffer_info reply;
        rb_payload_fill(session, rb_out_offset(session, SOURCE), session->verify.epoch);
        if (!send_info(session, SOURCE) || receive_info(session, SOURCE, &reply) <= 0 ||
            !send_info(session, SINK) || receive_info(session, SINK, &reply) <= 0 ||
            !rb_payload_check(session, rb_out_offset(session, SINK), "data written to it"))
            return false;
        session->stamps[++session->stamped] = rb_now(session, false);
    }
    return true;
}

/* Reads or writes the lead's buffer. The send that follows a write is ordered behind it. */
static bool transfer(rb_session *session, enum ibv_wr_opcode opcode, const buffer_info *peer)
{
    rb_qp_state *qp = session->resources.qps;
    struct ibv_sge sge = {(uintptr_t)rb_at(session, rb_out_offset(session, SOURCE)),
                          (uint32_t)session->mode.size, session->resources.buffer->mr->lkey};
    struct ibv_send_wr request = {.sg_list = &sge,
                                  .num_sge = 1,
                                  .opcode = opcode,
                                  .wr.rdma = {peer->address, (uint32_t)peer->key}};
    if (opcode == IBV_WR_RDMA_WRITE)
        return rb_post_list(session, qp->verbs, &request);
    return rb_post_control(session, qp, &request) && rb_await_controls(session);
}

bool rb_ping_follow(rb_session *session)
{
    buffer_info peer;
    int found;
    for (; (found = receive_info(session, SOURCE, &peer)) > 0; session->verify.epoch++)
        if (!transfer(session, IBV_WR_RDMA_READ, &peer) ||
            !rb_payload_check(session, rb_out_offset(session, SOURCE), "data that it read") ||
            !send_info(session, SOURCE) || receive_info(session, SINK, &peer) <= 0 ||
            !transfer(session, IBV_WR_RDMA_WRITE, &peer) || !send_info(session, SOURCE))
            return false;
    return !found;
}
