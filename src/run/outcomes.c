/* An outcome on its way to the coordinator, without the parts that are still blank. */
#include "protocol.h"

enum {
    FIRST = offsetof(rb_cell, min_us),
    WORDS = (offsetof(rb_cell, flow_label) - FIRST) / 4 + 1
};

/* No shorter wait is a freeze, or the rest of one. */
static const float SHORTEST_SILENCE_S = 0.005F;

RB_INLINE const char *get(const char *at, void *part, size_t bytes)
{
    memcpy(part, at, bytes);
    return at + bytes;
}

static uint16_t find_words(const rb_cell *cells, bool both)
{
    rb_cell blank = rb_cell_blank((rb_pair){0}, RB_OK);
    uint32_t words = 0;
    for (size_t way = 0; way <= both; way++)
        for (size_t i = 0; i < WORDS; i++)
            if (memcmp((const char *)&cells[way] + FIRST + 4 * i,
                       (const char *)&blank + FIRST + 4 * i, 4) != 0)
                words |= 1U << i;
    return (uint16_t)words;
}

size_t rb_pack_outcome(uint32_t job, const rb_outcome *outcome, bool bidirectional, rb_setup *last,
                       void *room)
{
    rb_outcome_head head = {job,
                            (uint8_t)outcome->cells[0].status,
                            bidirectional,
                            !rb_same_setup(last, &outcome->setup),
                            outcome->silence.seconds > SHORTEST_SILENCE_S || outcome->silence.froze,
                            *outcome->detail.text != '\0',
                            outcome->has_histogram,
                            find_words(outcome->cells, bidirectional)};
    char *at = mempcpy(room, &head, sizeof head);
    RB_EACH (const rb_cell, cell, outcome->cells, 1U + bidirectional) {
        at = mempcpy(at, &cell->samples, sizeof cell->samples);
        if (cell > outcome->cells)
            at = mempcpy(at, &cell->status, sizeof cell->status);
        for (uint32_t rest = head.words; rest; rest &= rest - 1)
            at = mempcpy(at, (const char *)cell + FIRST + 4 * (size_t)__builtin_ctz(rest), 4);
    }
    if (head.has_silence)
        at = mempcpy(at, &outcome->silence, sizeof outcome->silence);
    if (head.has_setup)
        at = mempcpy(at, memcpy(last, &outcome->setup, sizeof *last), sizeof *last);
    if (head.has_detail)
        at = mempcpy(at, outcome->detail.text, strlen(outcome->detail.text) + 1);
    if (head.has_histogram)
        at = mempcpy(at, outcome->histogram, sizeof outcome->histogram);
    at = mempcpy(at, &(uint32_t){0}, (size_t)((char *)room - at) % 4);
    return (size_t)(at - (char *)room);
}

const rb_outcome_head *rb_unpack_outcome(const rb_outcome_head *head, rb_setup *last,
                                         rb_outcome *outcome)
{
    const char *at = (const char *)(head + 1);
    outcome->cells[0].status = outcome->cells[1].status = head->status;
    RB_EACH (rb_cell, cell, outcome->cells, 1U + head->has_reverse) {
        at = get(at, &cell->samples, sizeof cell->samples);
        if (cell > outcome->cells)
            at = get(at, &cell->status, sizeof cell->status);
        for (uint32_t rest = head->words; rest; rest &= rest - 1)
            at = get(at, (char *)cell + FIRST + 4 * (size_t)__builtin_ctz(rest), 4);
    }
    if (head->has_silence)
        at = get(at, &outcome->silence, sizeof outcome->silence);
    if (head->has_setup)
        at = get(at, last, sizeof *last);
    outcome->setup = *last;
    if (head->has_detail)
        at = get(at, outcome->detail.text, strlen(at) + 1);
    if ((outcome->has_histogram = head->has_histogram))
        at = get(at, outcome->histogram, sizeof outcome->histogram);
    return (const rb_outcome_head *)(at + (size_t)((const char *)head - at) % 4);
}
