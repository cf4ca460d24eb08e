/* Chooses the cell that stands for each pair, and finds the worst. */
#include "summary.h"

static bool is_unmeasured(const rb_cell *cell)
{
    return cell->status != RB_OK && !rb_status_is_fault(cell->status);
}

/* Whether `later` stands for a pair in place of `held`, of the same pass. */
static bool supersedes(const rb_summary *summary, const rb_cell *later, const rb_cell *held)
{
    const rb_round *round = &summary->result->rounds[later->round];
    const rb_round *held_round = &summary->result->rounds[held->round];
    if (held->status == RB_CORRUPT || is_unmeasured(later))
        return false;
    if (later->status == RB_CORRUPT || is_unmeasured(held))
        return true;
    if (round->phase == RB_SWEEP)
        return rb_worse_cell(summary->step, later, held, rb_cell_value);
    if (rb_step_runs_together(summary->result, summary->step))
        return false; /* contention is what it measures */
    if (round->concurrent_pairs <= 1)
        return true;
    /* A retest beside other pairs can still collide, so it counts only where the pair recovered. */
    bool held_alone = held_round->phase == RB_RETEST && held_round->concurrent_pairs <= 1;
    return !held_alone && rb_worse_cell(summary->step, held, later, rb_cell_value);
}

typedef struct {
    const rb_cell *current; /* of the pass being read */
    const rb_cell *worst;   /* of the passes before */
} choice;

static void close_pass(const rb_step *step, choice *pair)
{
    if (pair->current && rb_worse_cell(step, pair->current, pair->worst, rb_cell_value))
        pair->worst = pair->current;
    pair->current = NULL;
}

/* Returns the index in `cells` of the one that stands for each of their pairs. */
static uint32_t *choose_among(const rb_summary *summary, rb_cell_list cells, uint32_t *count)
{
    const rb_step *step = summary->step;
    const rb_round *rounds = summary->result->rounds;
    uint32_t *numbers =
        rb_number_pairs(summary->result, step, cells,
                        step->kind == RB_BANDWIDTH ? RB_BY_POSTER : RB_EITHER_WAY, count);
    RB_AUTO choice *pairs = rb_alloc(*count, sizeof *pairs);
    RB_EACH (const rb_cell, cell, cells.items, cells.count) {
        choice *pair = &pairs[numbers[cell - cells.items]];
        if (pair->current && rounds[pair->current->round].pass != rounds[cell->round].pass)
            close_pass(step, pair);
        if (!pair->current || supersedes(summary, cell, pair->current))
            pair->current = cell;
    }
    /* The pairs' numbers have served, and make room for their cells. */
    for (uint32_t i = 0; i < *count; i++) {
        close_pass(step, &pairs[i]);
        numbers[i] = (uint32_t)(pairs[i].worst - cells.items);
    }
    return numbers;
}

/* Of a packed step, whose pairs mostly have one cell and so no choice. */
static void hide_repeats(rb_summary *summary)
{
    const rb_step *step = summary->step;
    RB_AUTO uint32_t *origin = NULL;
    RB_AUTO rb_cell *cells = NULL;
    size_t count = 0, copied = 0;
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        if (rb_is_repeated(step, cell)) {
            *RB_APPEND(origin, count) = (uint32_t)RB_INDEX_OF(cell);
            *RB_APPEND(cells, copied) = rb_cell_at(step, RB_INDEX_OF(cell));
        }
    }
    uint32_t pairs;
    RB_AUTO uint32_t *chosen = choose_among(summary, (rb_cell_list){cells, .count = count}, &pairs);
    for (uint32_t i = 0; origin && i < pairs; i++)
        origin[chosen[i]] = RB_NONE;
    summary->hidden = rb_alloc(step->cell_count / 8 + 1, 1);
    RB_EACH (const uint32_t, index, origin, count)
        if (*index != RB_NONE)
            rb_set_bit(summary->hidden, *index);
    summary->shown_count -= count - pairs;
}

rb_summary rb_choose_shown(const rb_result *result, const rb_step *step)
{
    rb_summary summary = {result, step, .shown_count = step->cell_count};
    if (!step->packed) {
        uint32_t count;
        summary.shown = choose_among(&summary, rb_unpack_cells(step, 0, step->cell_count), &count);
        summary.shown_count = count;
    } else if (step->packed->again) {
        hide_repeats(&summary);
    }
    RB_EACH_SHOWN (cell, &summary, RB_MAINLY_ODD) {
        summary.failed += rb_status_is_fault(cell->status);
        summary.unmeasured += is_unmeasured(cell);
    }
    return summary;
}

static void rank_among_worst(rb_summary *summary, const rb_cell *cell)
{
    size_t place = summary->worst_count;
    summary->worst_count = RB_MIN(place + 1, RB_WORST_PAIRS);
    for (; place && rb_worse_cell(summary->step, cell, &summary->worst[place - 1], rb_cell_value);
         place--)
        if (place < RB_WORST_PAIRS)
            summary->worst[place] = summary->worst[place - 1];
    if (place < RB_WORST_PAIRS)
        summary->worst[place] = *cell;
}

/* `worst` starts as a cell that is not ok. */
static bool keep_worse_moment(const rb_step *step, const rb_cell *cell, rb_cell *worst)
{
    bool worse = !isnan(rb_cell_moment(step, cell)) &&
                 rb_worse_cell(step, cell, worst->status == RB_OK ? worst : NULL, rb_cell_moment);
    if (worse)
        *worst = *cell;
    return worse;
}

rb_cell *rb_port_moments(const rb_summary *summary)
{
    const rb_cluster *cluster = &summary->result->cluster;
    const rb_step *step = summary->step;
    rb_cell *worst = rb_alloc(cluster->port_count, sizeof *worst);
    RB_EACH (rb_cell, cell, worst, cluster->port_count)
        cell->status = RB_UNSUPPORTED;
    RB_EACH_CELL (cell, step, RB_ALL_MEMBERS) {
        keep_worse_moment(step, cell, &worst[cluster->workers[cell->src].port]);
        keep_worse_moment(step, cell, &worst[cluster->workers[cell->dst].port]);
    }
    return worst;
}

rb_setups rb_used_setups(const rb_summary *steps, size_t count)
{
    const rb_result *result = steps->result;
    rb_setups used = {.items = rb_alloc(result->setup_count, sizeof(const rb_setup *))};
    RB_AUTO bool *seen = rb_alloc(result->setup_count, sizeof *seen);
    RB_EACH (const rb_summary, summary, steps, count) {
        RB_EACH_CELL (cell, summary->step, RB_NO_FIGURES) {
            if (cell->setup == RB_NO_SETUP)
                continue;
            used.other_size |= result->setups[cell->setup].size != summary->step->size;
            if (!seen[cell->setup])
                used.items[used.count++] = &result->setups[cell->setup];
            seen[cell->setup] = true;
        }
    }
    return used;
}

rb_summary rb_summarise(const rb_result *result, const rb_step *step)
{
    rb_summary summary = rb_choose_shown(result, step);
    RB_EACH_SHOWN (cell, &summary, RB_ALL_MEMBERS) {
        summary.retested += result->rounds[cell->round].phase == RB_RETEST;
        if (step->kind != RB_CHECK || cell->status != RB_OK)
            rank_among_worst(&summary, cell);
    }
    rb_cell moment = {.status = RB_UNSUPPORTED};
    summary.worst_moment = RB_NONE;
    RB_EACH_CELL (cell, step, rb_members_read(rb_cell_moment))
        if (keep_worse_moment(step, cell, &moment))
            summary.worst_moment = (uint32_t)RB_INDEX_OF(cell);
    summary.spread = rb_whole_spread(&summary, rb_cell_value);
    summary.tail = rb_whole_spread(&summary, rb_cell_tail);
    return summary;
}

void rb_summary_free(rb_summary *summary)
{
    free(summary->shown);
    free(summary->hidden);
}
