/* Chooses the cell that stands for each pair, and finds the worst. */
#include "summary.h"

static double reading(const rb_step *step, const rb_cell *cell, float latency, float bandwidth)
{
    if (cell->status != RB_OK || step->kind == RB_CHECK)
        return NAN;
    return step->kind == RB_LATENCY ? latency : bandwidth;
}

double rb_cell_value(const rb_step *step, const rb_cell *cell)
{
    return reading(step, cell, cell->median_us, cell->gbit_s);
}

double rb_cell_tail(const rb_step *step, const rb_cell *cell)
{
    return reading(step, cell, cell->p99_us, cell->worst_gbit_s);
}

double rb_cell_moment(const rb_step *step, const rb_cell *cell)
{
    return reading(step, cell, cell->max_us, cell->worst_gbit_s);
}

double rb_mmsg_s(double gbit_s, uint64_t size)
{
    return size ? gbit_s * 1e3 / 8 / (double)size : NAN;
}

static double badness(const rb_step *step, const rb_cell *cell, rb_cell_reading *read)
{
    if (cell->status != RB_OK)
        return rb_failure_badness(cell->status);
    double value = read(step, cell);
    if (isnan(value))
        return -INFINITY;
    return step->kind == RB_BANDWIDTH ? -value : value;
}

bool rb_worse_cell(const rb_step *step, const rb_cell *cell, const rb_cell *than,
                   rb_cell_reading *read)
{
    return !than || badness(step, cell, read) > badness(step, than, read);
}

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

static void choose_cells(rb_summary *summary)
{
    const rb_step *step = summary->step;
    const rb_round *rounds = summary->result->rounds;
    uint32_t count;
    summary->shown = rb_number_pairs(
        summary->result, step, step->kind == RB_BANDWIDTH ? RB_BY_POSTER : RB_EITHER_WAY, &count);
    RB_AUTO choice *pairs = rb_alloc(count, sizeof *pairs);
    RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
        choice *pair = &pairs[summary->shown[cell - step->cells]];
        if (pair->current && rounds[pair->current->round].pass != rounds[cell->round].pass)
            close_pass(step, pair);
        if (!pair->current || supersedes(summary, cell, pair->current))
            pair->current = cell;
    }
    /* The pairs' numbers have served, and make room for their cells. */
    RB_EACH (choice, pair, pairs, count) {
        close_pass(step, pair);
        summary->shown[summary->shown_count++] = (uint32_t)(pair->worst - step->cells);
    }
}

static void rank_among_worst(rb_summary *summary, const rb_cell *cell)
{
    size_t place = summary->worst_count;
    summary->worst_count = RB_MIN(place + 1, RB_WORST_PAIRS);
    for (; place && rb_worse_cell(summary->step, cell, summary->worst[place - 1], rb_cell_value);
         place--)
        if (place < RB_WORST_PAIRS)
            summary->worst[place] = summary->worst[place - 1];
    if (place < RB_WORST_PAIRS)
        summary->worst[place] = cell;
}

static void keep_worse_moment(const rb_step *step, const rb_cell *cell, const rb_cell **worst)
{
    if (!isnan(rb_cell_moment(step, cell)) && rb_worse_cell(step, cell, *worst, rb_cell_moment))
        *worst = cell;
}

const rb_cell **rb_port_moments(const rb_summary *summary)
{
    const rb_worker *workers = summary->result->cluster.workers;
    const rb_step *step = summary->step;
    const rb_cell **worst = rb_alloc(summary->result->cluster.port_count, sizeof(const rb_cell *));
    RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
        keep_worse_moment(step, cell, &worst[workers[cell->src].port]);
        keep_worse_moment(step, cell, &worst[workers[cell->dst].port]);
    }
    return worst;
}

rb_setups rb_used_setups(const rb_summary *steps, size_t count)
{
    const rb_result *result = steps->result;
    rb_setups used = {.items = rb_alloc(result->setup_count, sizeof(const rb_setup *))};
    RB_AUTO bool *seen = rb_alloc(result->setup_count, sizeof *seen);
    RB_EACH (const rb_summary, summary, steps, count) {
        RB_EACH (const rb_cell, cell, summary->step->cells, summary->step->cell_count) {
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
    rb_summary summary = {.result = result, .step = step};
    choose_cells(&summary);
    for (size_t i = 0; i < summary.shown_count; i++) {
        const rb_cell *cell = rb_shown_cell(&summary, i);
        summary.retested += result->rounds[cell->round].phase == RB_RETEST;
        summary.unmeasured += is_unmeasured(cell);
        if (step->kind != RB_CHECK || cell->status != RB_OK)
            rank_among_worst(&summary, cell);
    }
    for (size_t i = 0; i < step->cell_count; i++)
        keep_worse_moment(step, &step->cells[i], &summary.worst_moment);
    summary.spread = rb_whole_spread(&summary, rb_cell_value);
    summary.tail = rb_whole_spread(&summary, rb_cell_tail);
    return summary;
}

void rb_summary_free(rb_summary *summary)
{
    free(summary->shown);
}
