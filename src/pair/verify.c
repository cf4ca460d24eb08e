/* --verify: messages go in bursts, each to a slot of its own, and are compared between bursts. */
#include "rdmabench/pair.h"

#include <inttypes.h>

static bool sends_data(const rb_session *session)
{
    return session->lead || session->settings.bidirectional;
}

static uint64_t *word_in(const rb_session *session, uint64_t offset)
{
    return (uint64_t *)rb_at(session, offset);
}

/* Each slot's counter gains one a burst, so it holds the epoch before the burst. */
static void prepare_atomics(rb_session *session)
{
    for (uint32_t slot = 0; slot < session->layout.ins; slot++) {
        *word_in(session, rb_in_offset(session, slot)) = UINT64_MAX;
        if (!session->epoch)
            *word_in(session, rb_out_offset(session, slot)) = 0;
    }
    for (uint32_t qp = 0; session->settings.compare_and_swap && qp < session->settings.link.qps;
         qp++) {
        for (uint32_t i = 0; i < session->settings.batch; i++) {
            session->qps[qp].requests[i].wr.atomic.compare_add = session->epoch;
            session->qps[qp].requests[i].wr.atomic.swap = session->epoch + 1;
        }
    }
}

void rb_verify_prepare(rb_session *session)
{
    session->arrived_count = 0;
    if (session->kernel->op == RB_ATOMIC) {
        prepare_atomics(session);
        return;
    }
    bool alternates = session->kernel->kind == RB_LATENCY && session->kernel->follow;
    uint64_t slot = alternates ? session->epoch % 2 : 0;
    rb_payload_fill(session, rb_at(session, rb_out_offset(session, slot)), session->epoch);
}

static bool check_word(rb_session *session, uint64_t offset, uint64_t expected, const char *what)
{
    uint64_t found = *word_in(session, offset);
    return found == expected ||
           rb_session_fail(session, RB_FINAL_CAUSE, RB_CORRUPT,
                           "%s is wrong at offset 0: expected 0x%" PRIx64 ", found 0x%" PRIx64,
                           what, expected, found);
}

static bool check_data(rb_session *session, uint32_t slot)
{
    return rb_payload_check(session, rb_at(session, rb_in_offset(session, slot)), session->epoch,
                            "data that arrived");
}

static bool check_slot(rb_session *session, uint32_t slot)
{
    bool serves = !session->lead || session->settings.bidirectional;
    switch (session->kernel->op) {
    case RB_ATOMIC:
        return (!sends_data(session) || check_word(session, rb_in_offset(session, slot),
                                                   session->epoch, "a fetched value")) &&
               (!serves || check_word(session, rb_out_offset(session, slot), session->epoch + 1,
                                      "the atomics' sum"));
    case RB_READ:
        return !sends_data(session) || check_data(session, slot);
    default:
        return (!serves && session->kernel->kind != RB_LATENCY) || check_data(session, slot);
    }
}

bool rb_verify_check(rb_session *session, uint64_t count)
{
    bool good = true;
    for (uint32_t i = 0; good && i < session->arrived_count; i++)
        good = check_data(session, session->arrived_slots[i]);
    /* Without completions to tell, a burst filled the lanes in order, the last by its tail. */
    uint32_t batch = session->settings.batch;
    for (uint32_t qp = 0; !session->uses_receives && count; qp++) {
        uint32_t used = (uint32_t)RB_MIN(count, batch);
        for (uint32_t i = batch - used; good && i < batch; i++)
            good = check_slot(session, qp * session->layout.ins_per_qp + i);
        count -= used;
    }
    session->epoch++;
    return good;
}
