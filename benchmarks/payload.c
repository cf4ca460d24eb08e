/* Payloads that differ by pair, epoch and offset, so that stale or misplaced data shows. */
#include "rdmabench/session.h"

#include <inttypes.h>
#include <string.h>

static uint64_t first_state(const rb_session *session, uint64_t epoch)
{
    uint64_t state = session->settings.seed + epoch * 0x632be59bd9b4e019;
    return rb_random(&state);
}

/* The top bit of every byte is the epoch's parity. */
static uint64_t word_at(uint64_t state, uint64_t index, uint64_t epoch)
{
    const uint64_t top_bits = 0x8080808080808080;
    uint64_t bits = state + index * 0x9e3779b97f4a7c15;
    bits ^= bits >> 29;
    return epoch % 2 ? bits | top_bits : bits & ~top_bits;
}

/* Slots are whole words long, so the last word may pass the message's end. */
void rb_payload_fill(const rb_session *session, uint64_t offset, uint64_t epoch)
{
    char *to = session->resources.region->buffer.start + offset;
    uint64_t state = first_state(session, epoch);
    for (uint64_t i = 0; i < (session->mode.size + 7) / 8; i++)
        ((uint64_t *)to)[i] = word_at(state, i, epoch);
}

bool rb_payload_check(rb_session *session, uint64_t at, const char *what)
{
    const char *found = session->resources.region->buffer.start + at;
    uint64_t epoch = session->verify.epoch;
    uint64_t state = first_state(session, epoch);
    for (uint64_t i = 0; i < (session->mode.size + 7) / 8; i++) {
        uint64_t word = word_at(state, i, epoch);
        if (((const uint64_t *)found)[i] == word)
            continue;
        unsigned char expected[8];
        memcpy(expected, &word, sizeof word);
        for (uint64_t offset = 8 * i; offset < RB_MIN(8 * i + 8, session->mode.size); offset++)
            if ((unsigned char)found[offset] != expected[offset % 8])
                return rb_session_fail(
                    session, RB_FINAL_CAUSE, RB_CORRUPT,
                    "%s is wrong at offset %" PRIu64 ": expected 0x%02x, found 0x%02x", what,
                    offset, expected[offset % 8], (unsigned char)found[offset]);
    }
    return true;
}
