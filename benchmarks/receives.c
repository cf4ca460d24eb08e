/* The receive side: reposting, credits, and the empty messages that mark a test's phases. */
#include "fastpath.h"

#include <endian.h>

enum {
    LOSSY_COPIES = 4, /* of a mark */
    MOST_CHORES = RB_SPARE_SENDS / 2,
};

static bool post_receives(rb_session *session, const rb_lane *lane, uint32_t count)
{
    struct ibv_recv_wr *first = &session->receives[RB_POLL - count], *bad;
    int failure = session->link->srq ? ibv_post_srq_recv(session->link->srq, first, &bad)
                                     : ibv_post_recv(lane->qp, first, &bad);
    return !failure || rb_bad_call(session, "post a receive", failure);
}

/* To be verified, each message of a burst must land in a slot of its own. */
static void aim_receive(rb_session *session, rb_lane *lane)
{
    const rb_layout *layout = &session->layout;
    uint64_t index = (uint64_t)(lane - session->lanes);
    uint64_t slot = session->link->srq
                        ? session->lanes[0].next_slot++ % layout->ins
                        : index * layout->lane_ins + lane->next_slot++ % layout->lane_ins;
    session->receives[RB_POLL - 1].wr_id = slot;
    session->receive_piece.addr =
        (uintptr_t)rb_at(session, rb_in_offset(session, slot)) - session->header;
}

static bool repost(rb_session *session, rb_lane *lane, uint32_t count)
{
    bool apart = session->work.verify && session->kernel->op == RB_SEND;
    for (uint32_t some; count; count -= some) {
        some = apart ? 1 : RB_MIN(count, RB_POLL);
        if (apart)
            aim_receive(session, lane);
        if (!post_receives(session, lane, some))
            return false;
    }
    return true;
}

bool rb_prime_receives(void *context, uint32_t queue)
{
    rb_session *session = context;
    rb_lane *lane = &session->lanes[queue];
    lane->qp = session->link->queues[queue].qp;
    lane->extended = session->link->queues[queue].extended;
    if (lane->primed && session->link->srq)
        return true; /* the queue pair was made anew, but its receives are still there */
    lane->primed = true;
    return repost(session, lane, session->work.link.receive_depth);
}

/* An adapter acknowledges a send before the receiver has reposted, so only credits pace it. */
bool rb_grant_credit(rb_session *session, rb_lane *lane)
{
    size_t index = (size_t)(lane - session->lanes);
    uint64_t *granted = &session->control->granted[index];
    if (!session->credited || lane->reposted - *granted < session->work.link.receive_depth / 4 ||
        lane->chores >= MOST_CHORES)
        return true;
    *granted = lane->reposted;
    struct ibv_sge piece;
    struct ibv_send_wr request =
        rb_control_request(session, lane, &piece, granted, sizeof *granted);
    request.opcode = IBV_WR_RDMA_WRITE;
    request.wr.rdma.remote_addr = session->link->peer.keys.control + index * sizeof *granted;
    request.wr.rdma.rkey = session->link->peer.keys.control_key;
    return rb_post_chore(session, lane, &request);
}

static rb_lane *find_lane(rb_session *session, uint32_t qp_number)
{
    uint32_t lanes = session->work.link.qps;
    for (uint32_t i = 1; i < lanes && session->lanes[session->last_lane].qp->qp_num != qp_number;
         i++)
        session->last_lane = (session->last_lane + 1) % lanes;
    return &session->lanes[session->last_lane];
}

/* Where marks can be lost they carry their number. */
static void take_mark(rb_session *session, rb_lane *lane, const struct ibv_wc *completion)
{
    lane->peer_marks = session->lossy ? RB_MAX(lane->peer_marks, be32toh(completion->imm_data))
                                      : lane->peer_marks + 1;
    session->peer_marks = lane->peer_marks;
    for (uint32_t i = 0; i < session->work.link.qps; i++)
        session->peer_marks = RB_MIN(session->peer_marks, session->lanes[i].peer_marks);
}

static void note_landing(rb_session *session, const struct ibv_wc *completion)
{
    uint32_t slot = (uint32_t)completion->wr_id;
    if (completion->opcode == IBV_WC_RECV_RDMA_WITH_IMM && session->kernel->kind == RB_BANDWIDTH)
        slot = be32toh(completion->imm_data);
    if (session->landed_count < session->layout.ins)
        session->landed[session->landed_count++] = slot % session->layout.ins;
}

bool rb_take_receives(rb_session *session, const struct ibv_wc *completions, int count)
{
    bool good = count >= 0 || rb_bad_call(session, "poll for completions", count);
    for (int i = 0; i < count; i++)
        if (RB_UNLIKELY(completions[i].status != IBV_WC_SUCCESS))
            good = rb_bad_completion(session, completions[i].status, completions[i].vendor_err);
    uint64_t before = session->tally.arrived;
    for (int first = 0, end = 0; good && first < count; first = end) {
        rb_lane *lane = find_lane(session, completions[first].qp_num);
        for (; end < count && completions[end].qp_num == completions[first].qp_num; end++) {
            if (!rb_is_message(session, &completions[end])) {
                take_mark(session, lane, &completions[end]);
                continue;
            }
            session->tally.arrived++;
            if (session->landed)
                note_landing(session, &completions[end]);
        }
        lane->reposted += (uint64_t)(end - first);
        good = repost(session, lane, (uint32_t)(end - first)) && rb_grant_credit(session, lane);
        if (good && lane->chores >= MOST_CHORES / 2)
            good = rb_reap_sends(session) >= 0;
    }
    if (session->lossy && session->tally.arrived > before) {
        session->last_arrival = rb_now(session, false);
        session->first_arrival =
            session->first_arrival ? session->first_arrival : session->last_arrival;
    }
    return good;
}

int rb_reap_receives(rb_session *session)
{
    struct ibv_wc completions[RB_POLL];
    int count = ibv_poll_cq(session->link->receive_cq, RB_POLL, completions);
    return !count || rb_take_receives(session, completions, count) ? count : -1;
}

bool rb_serve(rb_session *session)
{
    for (uint64_t spins = 1; !rb_is_marked(session); spins++) {
        int count = rb_reap_receives(session);
        if (count < 0 || (!count && !rb_keep_waiting(session, spins, RB_WATCH_RECEIVES)))
            return false;
        spins = count ? 0 : spins;
    }
    return true;
}

static bool send_marks(rb_session *session)
{
    RB_EACH (rb_lane, lane, session->lanes, session->work.link.qps) {
        struct ibv_sge piece;
        struct ibv_send_wr request = rb_control_request(session, lane, &piece, NULL, 0);
        if (session->lossy) {
            request.opcode = IBV_WR_SEND_WITH_IMM;
            request.imm_data = htobe32(session->marks + 1);
        }
        if (lane->chores >= MOST_CHORES / 2 && !rb_await_chores(session))
            return false;
        for (int copy = 0; copy < (session->lossy ? LOSSY_COPIES : 1); copy++)
            if (!rb_post_chore(session, lane, &request))
                return false;
    }
    return true;
}

bool rb_exchange_marks(rb_session *session)
{
    /* The first marks must arrive, to show that there is a path. Later ones may be lost. */
    session->give_up_s = session->lossy && session->lead && session->marks
                             ? session->work.deadlines.lost_marks_s
                             : 0;
    bool good = session->lead ? send_marks(session) && rb_serve(session) && rb_await_chores(session)
                              : rb_serve(session) && send_marks(session);
    session->marks++;
    session->give_up_s = 0;
    session->gave_up = false;
    return good;
}
