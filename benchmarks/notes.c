/* What the two ends of a session say to each other outside the fabric. */
#include "rdmabench/benchmarks.h"

#include <string.h>

void rb_tell(rb_session *session, const rb_session_note *note)
{
    size_t body = sizeof note->count;
    if (note->type == RB_CARD_NOTE)
        body = rb_card_bytes(&session->work.link);
    else if (note->type == RB_LAST_NOTE)
        body = offsetof(rb_tally, why) + strlen(note->tally.why.text) + 1;
    session->peer.tell(session->peer.self, note, offsetof(rb_session_note, card) + body);
}

static void fetch(rb_session *session, bool wait)
{
    if (!session->has_note || !wait) {
        /* With a note in hand there is no room, but asking still shows that this rank lives. */
        session->has_note |= session->peer.hear(session->peer.self, &session->note,
                                                session->has_note ? 0 : sizeof session->note, wait);
    }
    session->asked_at = rb_now_s();
    if (rb_interrupted())
        rb_session_fail(session, RB_FINAL_CAUSE, RB_INTERRUPTED, "the run was interrupted");
    else if (wait && !session->has_note)
        rb_session_fail(session, RB_FINAL_CAUSE, RB_RANK_LOST, "its peer did not answer over MPI");
    else if (session->has_note && session->note.type == RB_LAST_NOTE && session->note.tally.weight)
        rb_session_fail(session, RB_PEER_LEFT, RB_TIMEOUT, "its peer gave up");
}

bool rb_look_up(rb_session *session)
{
    fetch(session, false);
    return !session->tally.weight;
}

bool rb_hear(rb_session *session, rb_note_type type)
{
    fetch(session, true);
    if (session->tally.weight)
        return false;
    if (session->note.type != type)
        return rb_session_fail(session, RB_FINAL_CAUSE, RB_HOST_ERROR,
                               "its peer is at another stage of the test");
    session->has_note = false;
    return true;
}

rb_tally rb_part(rb_session *session)
{
    rb_session_note last = {.type = RB_LAST_NOTE, .tally = session->tally};
    rb_tell(session, &last);
    while (session->tally.status != RB_RANK_LOST && !rb_interrupted()) {
        fetch(session, true);
        if (session->has_note && session->note.type == RB_LAST_NOTE)
            return session->note.tally;
        session->has_note = false;
    }
    fetch(session, false);
    return (rb_tally){0};
}
