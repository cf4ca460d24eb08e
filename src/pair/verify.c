/* --verify: messages go in bursts, each to a slot of its own, and are compared between bursts. */
#include "measuring.h"

/* Each slot's counter gains one in a burst, so an atomic must fetch the burst's number. */
static void prepare_atomics(rb_session *session)
{
    uint64_t epoch = session->verify.epoch, unfetched = UINT64_MAX;
    for (uint32_t slot = 0; slot < session->mode.layout.ins; slot++)
        rb_buffer_fill(session, rb_in_offset(session, slot), &unfetched, sizeof unfetched);
    if (!session->settings.compare_and_swap)
        return;
    RB_EACH (const rb_qp_state, qp, session->resources.qps, session->settings.conn.qps) {
        RB_EACH (struct ibv_send_wr, request, qp->requests, session->settings.batch) {
            request->wr.atomic.compare_add = epoch;
            request->wr.atomic.swap = epoch + 1;
        }
    }
}

void rb_verify_prepare(rb_session *session)
{
    session->verify.slot_count = 0;
    if (session->kernel->op == RB_ATOMIC) {
        prepare_atomics(session);
        return;
    }
    bool alternates = session->kernel->kind == RB_LATENCY && session->kernel->follow;
    uint64_t slot = alternates ? session->verify.epoch % 2 : 0;
    rb_payload_fill(session, rb_out_offset(session, slot), session->verify.epoch);
}

static bool check_word(rb_session *session, uint64_t offset, uint64_t expected, const char *what)
{
    uint64_t found;
    if (!rb_buffer_read(session, offset, &found, &expected, sizeof found))
        return false;
    return found == expected ||
           rb_session_fail(session, RB_FINAL_CAUSE, RB_CORRUPT,
                           "%s is wrong at offset 0: expected 0x%" PRIx64 ", found 0x%" PRIx64,
                           what, expected, found);
}

static bool check_data(rb_session *session, uint32_t slot)
{
    return rb_payload_check(session, rb_in_offset(session, slot), "data that arrived");
}

static bool check_slot(rb_session *session, uint32_t slot)
{
    bool serves = !session->mode.lead || session->settings.bidirectional;
    switch (session->kernel->op) {
    case RB_ATOMIC:
        return (!session->mode.sends || check_word(session, rb_in_offset(session, slot),
                                                   session->verify.epoch, "a fetched value")) &&
               (!serves || check_word(session, rb_out_offset(session, slot),
                                      session->verify.epoch + 1, "the atomics' sum"));
    case RB_READ:
        return !session->mode.sends || check_data(session, slot);
    default:
        return (!serves && session->kernel->kind != RB_LATENCY) || check_data(session, slot);
    }
}

bool rb_verify_check(rb_session *session, uint64_t count)
{
    bool good = true;
    for (uint32_t i = 0; good && i < session->verify.slot_count; i++)
        good = check_data(session, session->verify.slots[i]);
    /* No completion names the slots. A burst is a batch a queue pair, then a batch's tail. */
    uint32_t batch = session->settings.batch;
    for (uint32_t qp = 0; !session->mode.uses_receives && count; qp++) {
        uint32_t used = (uint32_t)RB_MIN(count, batch);
        for (uint32_t i = batch - used; good && i < batch; i++)
            good = check_slot(session, qp * session->mode.layout.ins_per_qp + i);
        count -= used;
    }
    session->verify.epoch++;
    return good;
}
