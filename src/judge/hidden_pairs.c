/*
 * A finding takes in all bad pairs that pass its place, whatever is wrong with them. But a port
 * that is slow with every partner does not lose contact with just one, and its repair leaves that
 * pair as it was.
 */
#include "owed.h"

enum {
    ANY_QUANTITY = 0xff
};

/* By port, for the caller to free: a bit for each quantity that its findings account for. */
static uint8_t *find_accounted(const rb_context *context, const rb_judgement *judgement,
                               const bool *throughout)
{
    uint8_t *accounted = rb_alloc(context->cluster->port_count, sizeof *accounted);
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        const rb_check *check = finding->check;
        /* A port that loses packets or contact is bad in any way, and with any of its partners. */
        bool steady =
            check->quantity >= RB_OF_TIME && check->id != RB_CHECK_MAX_LOSS && !check->pause;
        RB_EACH (const uint32_t, port, finding->ports, finding->fails ? finding->port_count : 0)
            if (throughout[*port])
                accounted[*port] |= (uint8_t)(steady ? 1U << check->quantity : ANY_QUANTITY);
    }
    return accounted;
}

static void add_hidden(const rb_matrix *matrix, const bool *throughout, const uint8_t *accounted,
                       bool doubted, uint8_t *hidden)
{
    const rb_context *context = matrix->context;
    /* What a finding has taken in is not retested, so it may have collided, if anything did. */
    bool quiet = !matrix->recovered && !matrix->predicted && !doubted;
    RB_AUTO bool *has_good = rb_alloc(context->cluster->port_count, sizeof *has_good);
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        if (edge->grade == RB_GOOD && !rb_on_one_host(context->cluster, edge->from, edge->to))
            has_good[rb_port_index(context, edge->from)] =
                has_good[rb_port_index(context, edge->to)] = true;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        const uint32_t ends[] = {rb_port_index(context, edge->from),
                                 rb_port_index(context, edge->to)};
        bool own =
            edge->grade == RB_BAD && (edge->firm || quiet) && !rb_is_slight(matrix->check, edge);
        RB_EACH (const uint32_t, end, ends, RB_COUNT(ends))
            own &= !throughout[*end] ||
                   (has_good[*end] && !(accounted[*end] >> matrix->check->quantity & 1));
        if (own)
            rb_set_bit(hidden, rb_pair_bit(context->cluster, ends[0], ends[1]));
    }
}

uint8_t *rb_find_hidden_pairs(const rb_context *context, const rb_judgement *judgement,
                              const bool *throughout, uint32_t step)
{
    uint8_t *hidden = rb_new_pair_bits(context->cluster);
    if (judgement->verdict != RB_FAIL || rb_is_load_phase(&context->result->steps[step]))
        return hidden;
    RB_AUTO uint8_t *accounted = find_accounted(context, judgement, throughout);
    rb_matrix matrix = rb_matrix_open(context, step);
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS)
        if (check->needs && check->severity == RB_FAILS && !check->pause &&
            rb_matrix_grade(&matrix, check) && matrix.bad_count)
            add_hidden(&matrix, throughout, accounted, judgement->gaps.count, hidden);
    rb_matrix_close(&matrix);
    return hidden;
}
