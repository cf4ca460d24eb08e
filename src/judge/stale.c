/*
 * A fault that begins during a step leaves good readings from before it. Whichever ports happened
 * to be measured later then look like its cause, unless some good pairs are measured again.
 */
#include "grading.h"
#include "suspects.h"

typedef struct {
    const rb_matrix *matrix;
    uint32_t port;
    rb_direction direction;
    float lag; /* half of the suspect's */
} inquiry;

/* As a share of a rate, or in us; lost contact is 1 or more. */
static float lag_of(const rb_matrix *matrix, const rb_edge *edge, float value)
{
    if (matrix->check->quantity == RB_OF_RATE)
        return 1 - value / edge->expected;
    return matrix->check->quantity == RB_OF_TIME ? value - edge->expected : value;
}

static bool has_port(const inquiry *work, const rb_edge *edge, rb_direction direction)
{
    return rb_passes(work->matrix->context, edge, &(rb_suspect){RB_AT_PORT, .a = work->port},
                     direction);
}

/* A pair of other ports on the suspect's switch, which has read well. */
static bool is_control(const inquiry *work, const rb_edge *edge)
{
    const rb_context *context = work->matrix->context;
    return rb_group_of(context, edge->from) == context->group[work->port] &&
           edge->grade == RB_GOOD && rb_edge_is_near(context, edge) &&
           rb_tests_ports(context, edge) && !has_port(work, edge, RB_NO_DIRECTION) &&
           lag_of(work->matrix, edge, edge->value) < work->lag;
}

/* The round of the suspect's first bad pair, or RB_NONE. */
static uint32_t first_bad_round(const inquiry *work, bool nearby)
{
    const rb_matrix *matrix = work->matrix;
    for (uint32_t i = 0; i < matrix->own_cells; i++) {
        const rb_edge *edge = &matrix->edges[matrix->edge_of[i]];
        const rb_cell *cell = &matrix->cells.items[i];
        if (edge->grade == RB_BAD && has_port(work, edge, RB_NO_DIRECTION) &&
            (!nearby || rb_edge_is_near(matrix->context, edge)) &&
            (matrix->check->quantity != RB_OF_CONTACT || cell->status != RB_OK))
            return cell->round;
    }
    return RB_NONE;
}

/* How many retests of controls have read badly since that round; RB_NONE if any has read well. */
static uint32_t count_bad_controls(const inquiry *work, uint32_t since)
{
    const rb_matrix *matrix = work->matrix;
    uint32_t count = 0;
    for (uint32_t i = matrix->own_cells; i-- > 0 && matrix->cells.items[i].round >= since;) {
        const rb_edge *edge = &matrix->edges[matrix->edge_of[i]];
        if (!is_control(work, edge))
            continue;
        float lag = lag_of(matrix, edge, rb_read_cell(matrix, &matrix->cells.items[i]));
        if (lag < work->lag)
            return RB_NONE;
        count += lag >= work->lag && edge->alone;
    }
    return count;
}

/* Each try takes another pair, since a second bad port may be in one. */
static const rb_edge *choose_control(const inquiry *work, const rb_scores *scores)
{
    const rb_matrix *matrix = work->matrix;
    const rb_edge *best = NULL;
    int32_t least = INT32_MAX;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (!is_control(work, edge))
            continue;
        int32_t doubt =
            edge->tries +
            scores->ports[rb_port_index(matrix->context, edge->from)].near[RB_LEAVING].bad +
            scores->ports[rb_port_index(matrix->context, edge->to)].near[RB_ENTERING].bad;
        best = doubt < least ? edge : best;
        least = RB_MIN(least, doubt);
    }
    return best;
}

static bool have_others_slowed(const inquiry *work, const rb_scores *scores, uint32_t since,
                               rb_doubts *doubts)
{
    uint32_t bad = count_bad_controls(work, since);
    if (bad >= (work->matrix->context->noisy ? RB_UNSTEADY_PAIR_RETESTS : RB_PAIR_RETESTS))
        return bad != RB_NONE;
    const rb_edge *control = choose_control(work, scores);
    if (control)
        *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){control->from, control->to};
    return false;
}

/* Whether a retest has shown the suspect to be good on its own switch still. It asks for one. */
static bool is_still_good_nearby(const inquiry *work, rb_doubts *doubts)
{
    const rb_matrix *matrix = work->matrix;
    const rb_edge *untried = NULL;
    bool tried = false;
    for (uint32_t i = 0; i < matrix->own_cells; i++) {
        const rb_edge *edge = &matrix->edges[matrix->edge_of[i]];
        const rb_cell *cell = &matrix->cells.items[i];
        if (edge->grade != RB_GOOD || !rb_edge_is_near(matrix->context, edge) ||
            !rb_tests_ports(matrix->context, edge) || !has_port(work, edge, work->direction) ||
            !rb_asks_enough(matrix, work->port,
                            rb_port_index(matrix->context, edge->from) +
                                rb_port_index(matrix->context, edge->to) - work->port))
            continue;
        bool retest = matrix->context->result->rounds[cell->round].phase == RB_RETEST;
        if (retest && lag_of(matrix, edge, rb_read_cell(matrix, cell)) < work->lag)
            return true;
        tried |= retest;
        untried = edge;
    }
    if (untried && !tried)
        *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){untried->from, untried->to};
    return false;
}

bool rb_seek_sign_of_life(const rb_matrix *matrix, uint32_t port, rb_doubts *doubts)
{
    if (matrix->check->quantity != RB_OF_CONTACT || matrix->check->sticky)
        return false;
    inquiry work = {matrix, .port = port};
    uint32_t since = first_bad_round(&work, false);
    const rb_edge *best = NULL;
    for (uint32_t i = 0; i < matrix->own_cells; i++) {
        const rb_edge *edge = &matrix->edges[matrix->edge_of[i]];
        if (edge->grade != RB_GOOD || !rb_tests_ports(matrix->context, edge) ||
            !has_port(&work, edge, RB_NO_DIRECTION))
            continue;
        if (matrix->cells.items[i].round > since)
            return true;
        best = !best || rb_edge_is_near(matrix->context, edge) ? edge : best;
    }
    if (best)
        *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){best->from, best->to};
    return false;
}

/* Whether other hosts of its switch have failed too, and none of them has worked since. */
static bool have_others_died(const inquiry *work)
{
    const rb_context *context = work->matrix->context;
    const rb_result *result = context->result;
    uint32_t since = first_bad_round(work, false), group = context->group[work->port],
             host = context->cluster->ports[work->port].host;
    bool failed = false;
    for (uint32_t i = result->round_count; since != RB_NONE && --i > since;) {
        const rb_round *round = &result->rounds[i];
        RB_EACH_CELL_FROM (cell, &result->steps[round->step], RB_NO_FIGURES, round->first_cell,
                           round->cell_count) {
            const rb_worker_facts *a = &context->facts[cell->src], *b = &context->facts[cell->dst];
            if (a->host == b->host ||
                (group < context->group_count && a->group != group && b->group != group))
                continue;
            if (cell->status == RB_OK)
                return false;
            failed |= cell->status != RB_PORT_DEAD && rb_status_is_silence(cell->status) &&
                      a->host != host && b->host != host;
        }
    }
    return failed;
}

rb_suspect rb_allow_for_change(const rb_scores *scores, rb_suspect port, const rb_edge *example,
                               rb_doubts *doubts)
{
    const rb_matrix *matrix = scores->matrix;
    const rb_context *context = matrix->context;
    const rb_check *check = matrix->check;
    bool contact = check->quantity == RB_OF_CONTACT,
         figure = check->quantity == RB_OF_RATE || check->quantity == RB_OF_TIME;
    inquiry work = {matrix, port.a, port.direction, lag_of(matrix, example, example->value) / 2};
    if (check->sticky || context->soak || !(work.lag > 0) ||
        !(contact || (figure && !rb_step_runs_together(context->result, matrix->step))))
        return port;
    const rb_suspect fabric = {.place = RB_AT_FABRIC};
    uint32_t since = first_bad_round(&work, true), group = context->group[port.a];
    if (since == RB_NONE && is_still_good_nearby(&work, doubts))
        return context->group_count > 1 ? (rb_suspect){.place = RB_AT_CORE} : fabric;
    /* With few pairs and no switches known, those that fail may all cross one dead link. */
    if (!context->group_count && !context->pattern->complete && !context->pattern->own_host &&
        rb_seek_sign_of_life(matrix, port.a, doubts))
        return fabric;
    if (contact ? have_others_died(&work)
                : since != RB_NONE && have_others_slowed(&work, scores, since, doubts))
        return context->group_count > 1 && group < context->group_count
                   ? (rb_suspect){RB_AT_SWITCH, .a = group}
                   : fabric;
    return port;
}
