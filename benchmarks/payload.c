/* Fills and checks payloads, which differ by pair, epoch and offset so that stale data shows. */
#include "fastpath.h"

static const double LATE_DATA_S = 0.01;

enum {
    PIECE_BYTES = 16 << 10 /* made and compared at a time, so that they stay in the cache */
};

bool rb_buffer_fill(rb_session *session, uint64_t offset, const void *from, size_t bytes)
{
    const rb_buffer *buffer = session->resources.buffer;
    rb_error why;
    return buffer->kind->fill(buffer, offset, from, bytes, &why) ||
           rb_session_fail(session, RB_FINAL_CAUSE, RB_HOST_ERROR, "%s", why.text);
}

static bool read_back(rb_session *session, uint64_t offset, void *to, size_t bytes)
{
    const rb_buffer *buffer = session->resources.buffer;
    rb_error why;
    return buffer->kind->read_back(buffer, offset, to, bytes, &why) ||
           rb_session_fail(session, RB_FINAL_CAUSE, RB_HOST_ERROR, "%s", why.text);
}

/*
 * A completion goes to the host and the data to the GPU, and PCIe keeps no order between the two.
 */
bool rb_buffer_read(rb_session *session, uint64_t offset, void *to, const void *expected,
                    size_t bytes)
{
    if (!read_back(session, offset, to, bytes))
        return false;
    if (!session->settings.gpu || !memcmp(to, expected, bytes))
        return true;
    rb_sleep_on(-1, LATE_DATA_S);
    return read_back(session, offset, to, bytes);
}

/* Makes the payload's piece that starts at byte `at`. Returns its length, 0 past the end. */
static size_t make_piece(const rb_session *session, uint64_t epoch, uint64_t at, uint64_t *words)
{
    const uint64_t top_bits = 0x8080808080808080; /* they hold the epoch's parity */
    uint64_t seed = session->settings.seed + epoch * 0x632be59bd9b4e019, state = rb_random(&seed);
    size_t bytes = RB_MIN(session->mode.size - at, PIECE_BYTES);
    for (size_t i = 0; i < (bytes + 7) / 8; i++) {
        uint64_t bits = state + (at / 8 + i) * 0x9e3779b97f4a7c15;
        bits ^= bits >> 29;
        words[i] = epoch % 2 ? bits | top_bits : bits & ~top_bits;
    }
    return bytes;
}

void rb_payload_fill(rb_session *session, uint64_t offset, uint64_t epoch)
{
    uint64_t words[PIECE_BYTES / 8];
    for (uint64_t at = 0, bytes; (bytes = make_piece(session, epoch, at, words)); at += bytes)
        rb_buffer_fill(session, offset + at, words, bytes);
}

bool rb_payload_check(rb_session *session, uint64_t offset, const char *what)
{
    uint64_t words[PIECE_BYTES / 8], epoch = session->verify.epoch;
    unsigned char found[PIECE_BYTES], *expected = (unsigned char *)words;
    for (uint64_t at = 0, bytes; (bytes = make_piece(session, epoch, at, words)); at += bytes) {
        if (!rb_buffer_read(session, offset + at, found, expected, bytes))
            return false;
        for (size_t i = memcmp(found, expected, bytes) ? 0 : bytes; i < bytes; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): make_piece wrote all these bytes */
            if (found[i] != expected[i])
                return rb_session_fail(session, RB_FINAL_CAUSE, RB_CORRUPT,
                                       "%s is wrong at offset %" PRIu64
                                       ": expected 0x%02x, found 0x%02x",
                                       what, at + i, expected[i], found[i]);
    }
    return true;
}
