/* Chooses the cell that stands for each pair, and finds the worst. */
#include "summary.h"

#include <math.h>
#include <stdlib.h>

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

double rb_cell_badness(const rb_step *step, const rb_cell *cell, rb_cell_reading *read)
{
    if (cell->status != RB_OK)
        return rb_failure_badness(cell->status);
    double value = read(step, cell);
    return isnan(value) ? -1e30 : step->kind == RB_BANDWIDTH ? -value : value;
}

static bool is_worse(const rb_step *step, const rb_cell *cell, const rb_cell *than)
{
    return !than ||
           rb_cell_badness(step, cell, rb_cell_value) > rb_cell_badness(step, than, rb_cell_value);
}

static bool taught_nothing(const rb_cell *cell)
{
    return cell->status != RB_OK && !rb_status_is_fault(cell->status);
}

/* Whether `later` stands for a pair in place of `held`, of the same pass. */
static bool supersedes(const rb_summary *summary, const rb_cell *later, const rb_cell *held)
{
    const rb_round *round = &summary->result->rounds[later->round];
    const rb_round *held_round = &summary->result->rounds[held->round];
    if (held->status == RB_CORRUPT || taught_nothing(later))
        return false;
    if (later->status == RB_CORRUPT || taught_nothing(held))
        return true;
    if (round->phase == RB_SWEEP)
        return is_worse(summary->step, later, held);
    if (rb_step_runs_together(summary->result, summary->step))
        return false; /* contention is what it measures */
    if (round->concurrent_pairs <= 1)
        return true;
    /* A retest in company can still collide, so it counts only where the pair recovered. */
    bool held_alone = held_round->phase == RB_RETEST && held_round->concurrent_pairs <= 1;
    return !held_alone && is_worse(summary->step, held, later);
}

static rb_pair pair_of(const rb_step *step, const rb_cell *cell)
{
    bool swap = step->kind != RB_BANDWIDTH && cell->src > cell->dst;
    return swap ? (rb_pair){cell->dst, cell->src} : (rb_pair){cell->src, cell->dst};
}

/* Returns the step's cells by source, each source's in the order of time; `ends` says where. */
static uint32_t *sort_by_source(const rb_step *step, uint32_t workers, size_t *ends)
{
    uint32_t *order = rb_alloc(step->cell_count, sizeof *order);
    for (size_t i = 0; i < step->cell_count; i++)
        ends[pair_of(step, &step->cells[i]).src + 1]++;
    for (uint32_t worker = 0; worker < workers; worker++)
        ends[worker + 1] += ends[worker];
    for (size_t i = 0; i < step->cell_count; i++)
        order[ends[pair_of(step, &step->cells[i]).src]++] = (uint32_t)i;
    return order;
}

typedef struct {
    const rb_cell *current; /* of the pass being read */
    const rb_cell *worst;   /* of the passes before */
} choice;

static void close_pass(const rb_step *step, choice *pair)
{
    if (pair->current && is_worse(step, pair->current, pair->worst))
        pair->worst = pair->current;
    pair->current = NULL;
}

/* Overwrites `shown` up to `end`, behind the place that it reads. */
static void choose_in_row(rb_summary *summary, size_t first, size_t end, choice *by_partner,
                          uint32_t *partners)
{
    const rb_step *step = summary->step;
    const rb_round *rounds = summary->result->rounds;
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        const rb_cell *cell = rb_shown_cell(summary, i);
        choice *pair = &by_partner[pair_of(step, cell).dst];
        if (!pair->current)
            partners[count++] = pair_of(step, cell).dst;
        else if (rounds[pair->current->round].pass != rounds[cell->round].pass)
            close_pass(step, pair);
        if (!pair->current || supersedes(summary, cell, pair->current))
            pair->current = cell;
    }
    for (size_t i = 0; i < count; i++) {
        choice *pair = &by_partner[partners[i]];
        close_pass(step, pair);
        summary->shown[summary->shown_count++] = (uint32_t)(pair->worst - step->cells);
        pair->worst = NULL;
    }
}

static void choose_cells(rb_summary *summary)
{
    uint32_t workers = summary->result->cluster.worker_count;
    size_t *ends = rb_alloc(workers + 1, sizeof *ends);
    choice *by_partner = rb_alloc(workers, sizeof *by_partner);
    uint32_t *partners = rb_alloc(workers, sizeof *partners);
    summary->shown = sort_by_source(summary->step, workers, ends);
    for (uint32_t worker = 0; worker < workers; worker++)
        choose_in_row(summary, worker ? ends[worker - 1] : 0, ends[worker], by_partner, partners);
    free(partners);
    free(by_partner);
    free(ends);
}

static void rank_among_worst(rb_summary *summary, const rb_cell *cell)
{
    size_t place = summary->worst_count;
    summary->worst_count = RB_MIN(place + 1, RB_WORST_PAIRS);
    for (; place && is_worse(summary->step, cell, summary->worst[place - 1]); place--)
        if (place < RB_WORST_PAIRS)
            summary->worst[place] = summary->worst[place - 1];
    if (place < RB_WORST_PAIRS)
        summary->worst[place] = cell;
}

static void keep_worse_moment(const rb_step *step, const rb_cell *cell, const rb_cell **worst)
{
    if (!isnan(rb_cell_moment(step, cell)) &&
        (!*worst || rb_cell_badness(step, cell, rb_cell_moment) >
                        rb_cell_badness(step, *worst, rb_cell_moment)))
        *worst = cell;
}

const rb_cell **rb_port_moments(const rb_summary *summary)
{
    const rb_worker *workers = summary->result->cluster.workers;
    const rb_step *step = summary->step;
    const rb_cell **worst = rb_alloc(summary->result->cluster.port_count, sizeof(const rb_cell *));
    for (size_t i = 0; i < step->cell_count; i++) {
        const rb_cell *cell = &step->cells[i];
        keep_worse_moment(step, cell, &worst[workers[cell->src].port]);
        keep_worse_moment(step, cell, &worst[workers[cell->dst].port]);
    }
    return worst;
}

static rb_pair in_one_group(const rb_summary *summary, const rb_cell *cell)
{
    (void)summary, (void)cell;
    return (rb_pair){0, RB_NONE};
}

static rb_spread whole_spread(const rb_summary *summary, rb_cell_reading *read)
{
    rb_spread *spreads = rb_spreads(summary, read, in_one_group, 1), whole = spreads[0];
    free(spreads);
    return whole;
}

rb_summary rb_summarise(const rb_result *result, const rb_step *step)
{
    rb_summary summary = {.result = result, .step = step};
    choose_cells(&summary);
    for (size_t i = 0; i < summary.shown_count; i++) {
        const rb_cell *cell = rb_shown_cell(&summary, i);
        summary.retested += result->rounds[cell->round].phase == RB_RETEST;
        summary.unmeasured += taught_nothing(cell);
        if (step->kind != RB_CHECK || cell->status != RB_OK)
            rank_among_worst(&summary, cell);
    }
    for (size_t i = 0; i < step->cell_count; i++)
        keep_worse_moment(step, &step->cells[i], &summary.worst_moment);
    summary.spread = whole_spread(&summary, rb_cell_value);
    summary.tail = whole_spread(&summary, rb_cell_tail);
    return summary;
}

void rb_summary_free(rb_summary *summary)
{
    free(summary->shown);
}
