/* Keeps a soak's memory flat by forgetting all but each pair's worst passes. */
#include "rdmabench/result.h"

#include <math.h>
#include <stdlib.h>

enum {
    CELLS_BEFORE_FOLDING = 100000
};

typedef struct {
    uint64_t unit; /* the cells that are kept or forgotten as one: a pair's, or a cut's */
    size_t cell;
} entry;

static int by_unit(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->unit != b->unit)
        return a->unit > b->unit ? 1 : -1;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

/* Higher is worse: as a whole, or in its worst moment. */
static double badness(const rb_cell *cell, bool moment)
{
    if (cell->status != RB_OK)
        return cell->status == RB_CORRUPT ? 3e30 : rb_status_is_fault(cell->status) ? 2e30 : 1e30;
    if (!isnan(cell->gbit_s))
        return moment && !isnan(cell->worst_gbit_s) ? -cell->worst_gbit_s : -cell->gbit_s;
    return isnan(cell->median_us) ? 0 : moment ? cell->max_us : cell->median_us;
}

static void keep_worst_pass(const rb_result *result, const rb_step *step, const entry *entries,
                            size_t count, bool moment, bool *keep)
{
    uint32_t pass = 0;
    double worst = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        const rb_cell *cell = &step->cells[entries[i].cell];
        if (badness(cell, moment) > worst) {
            worst = badness(cell, moment);
            pass = result->rounds[cell->round].pass;
        }
    }
    for (size_t i = 0; i < count; i++)
        keep[entries[i].cell] |= result->rounds[step->cells[entries[i].cell].round].pass == pass;
}

static void fold_step(rb_result *result, rb_step *step)
{
    size_t count = step->cell_count;
    entry *entries = rb_alloc(count, sizeof *entries);
    bool *keep = rb_alloc(count, sizeof *keep);
    for (size_t i = 0; i < count; i++) {
        const rb_cell *cell = &step->cells[i];
        const rb_round *round = &result->rounds[cell->round];
        bool whole_round = rb_step_runs_together(result, step) && round->phase == RB_SWEEP;
        rb_pair unit =
            whole_round ? (rb_pair){RB_NONE, round->plan_round} : (rb_pair){cell->src, cell->dst};
        entries[i] = (entry){(uint64_t)unit.src << 32 | unit.dst, i};
    }
    qsort(entries, count, sizeof *entries, by_unit);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].unit == entries[first].unit)
            end++;
        keep_worst_pass(result, step, entries + first, end - first, false, keep);
        keep_worst_pass(result, step, entries + first, end - first, true, keep);
    }
    step->cell_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (keep[i])
            step->cells[step->cell_count++] = step->cells[i];
        else
            result->rounds[step->cells[i].round].cell_count--;
    }
    free(keep);
    free(entries);
}

static void drop_empty_rounds(rb_result *result)
{
    size_t *next_cell = rb_alloc(result->step_count, sizeof *next_cell);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < result->round_count; i++) {
        rb_round round = result->rounds[i];
        if (!round.cell_count)
            continue;
        round.first_cell = next_cell[round.step];
        for (size_t j = 0; j < round.cell_count; j++)
            result->steps[round.step].cells[next_cell[round.step]++].round = kept;
        result->rounds[kept++] = round;
    }
    result->round_count = kept;
    free(next_cell);
}

static void drop_unused_details(rb_result *result)
{
    char **old = result->details;
    uint32_t old_count = result->detail_count, *moved_to = rb_alloc(old_count, sizeof *moved_to);
    result->details = NULL;
    result->detail_count = 0;
    RB_EACH (rb_step, step, result->steps, result->step_count) {
        for (size_t i = 0; i < step->cell_count; i++) {
            rb_cell *cell = &step->cells[i];
            if (cell->detail == RB_NONE)
                continue;
            if (old[cell->detail]) {
                moved_to[cell->detail] = result->detail_count;
                *RB_APPEND(result->details, result->detail_count) = old[cell->detail];
                old[cell->detail] = NULL;
            }
            cell->detail = moved_to[cell->detail];
        }
    }
    for (uint32_t i = 0; i < old_count; i++)
        free(old[i]);
    free(old);
    free(moved_to);
}

bool rb_result_fold(rb_result *result, uint32_t pass)
{
    if (!result->round_count || pass <= result->rounds[result->round_count - 1].pass)
        return false;
    size_t cells = 0;
    for (uint32_t i = 0; i < result->step_count; i++)
        cells += result->steps[i].cell_count;
    if (cells < result->cells_after_fold + CELLS_BEFORE_FOLDING)
        return false;
    result->cells_after_fold = 0;
    for (uint32_t i = 0; i < result->step_count; i++) {
        fold_step(result, &result->steps[i]);
        result->cells_after_fold += result->steps[i].cell_count;
    }
    drop_empty_rounds(result);
    drop_unused_details(result);
    return true;
}
