/* write_lat: each end writes into the other's memory, and polls its own for the answer. */
#include "fastpath.h"

#include <stdatomic.h>

/* The words to poll for a message: its last where bytes land in order, and otherwise all. */
typedef struct {
    const volatile uint64_t *in;
    const uint64_t *out[2];
    size_t first, last;
    uint64_t last_mask;
} watch;

static watch plan_watch(const rb_session *session)
{
    size_t size = session->mode.size, last = (size - 1) / 8, used = size - 8 * last;
    watch plan = {.in = (const uint64_t *)rb_at(session, rb_in_offset(session, 0)),
                  .out = {(const uint64_t *)rb_at(session, rb_out_offset(session, 0)),
                          (const uint64_t *)rb_at(session, rb_out_offset(session, 1))},
                  .first = session->mode.in_order ? last : 0,
                  .last = last};
    memset(&plan.last_mask, 0xff, used);
    return plan;
}

/* Under --verify a wrong byte must be reported, so a word has landed once every byte changed. */
RB_INLINE bool has_landed(const watch *plan, size_t word, uint64_t turn, uint64_t mask, bool exact)
{
    const uint64_t ones = 0x0101010101010101;
    if (exact)
        return !((plan->in[word] ^ plan->out[turn % 2][word]) & mask);
    uint64_t change = (plan->in[word] ^ plan->out[(turn + 1) % 2][word]) | ~mask;
    return !((change - ones) & ~change & ones << 7); /* no byte of `change` is zero */
}

/* Returns 1 once message number `turn` is here, 0 at the peer's mark, -1 on failure. */
RB_INLINE int await_turn(rb_session *session, const watch *plan, uint64_t turn, bool fast)
{
    bool exact = fast || !session->settings.verify;
    for (size_t word = plan->first; word <= plan->last; word++) {
        uint64_t mask = word == plan->last ? plan->last_mask : UINT64_MAX;
        for (uint64_t spins = 0; !has_landed(plan, word, turn, mask, exact);) {
            if (!rb_keep_waiting(session, &spins, 0, RB_WATCH_MEMORY))
                return -1;
            if (rb_phase_is_over(session))
                return 0;
        }
    }
    atomic_signal_fence(memory_order_acquire);
    return 1;
}

RB_INLINE bool lead(rb_session *session, uint64_t count, bool fast, bool new_api)
{
    const watch plan = plan_watch(session);
    rb_qp_state *qp = session->resources.qps;
    uint64_t *stamp = session->stamps, *end = stamp + count;
    *stamp = rb_now(session, fast);
    while (stamp < end) {
        uint64_t turn = qp->posted;
        if (!rb_post_next(session, qp, new_api) || !rb_keep_room(session, qp) ||
            await_turn(session, &plan, turn, fast) < 0)
            return false;
        *++stamp = rb_now(session, fast);
    }
    session->stamped = count;
    return true;
}

RB_INLINE bool follow(rb_session *session, bool fast, bool new_api)
{
    const watch plan = plan_watch(session);
    rb_qp_state *qp = session->resources.qps;
    int landed;
    while ((landed = await_turn(session, &plan, qp->posted, fast)) > 0)
        if (!rb_post_next(session, qp, new_api) || !rb_keep_room(session, qp))
            return false;
    return !landed;
}

/* A write with immediate data completes a receive, so send_lat's loops serve for it. */
bool rb_write_lat_lead(rb_session *session, uint64_t count)
{
    return session->mode.uses_receives ? rb_send_lat_lead(session, count)
                                       : RB_SPECIALISED(session, lead, session, count);
}

bool rb_write_lat_follow(rb_session *session)
{
    return session->mode.uses_receives ? rb_send_lat_follow(session)
                                       : RB_SPECIALISED(session, follow, session);
}
