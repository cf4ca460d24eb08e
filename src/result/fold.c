/* Keeps a soak's memory flat by forgetting all but each pair's worst passes. */
#include "rdmabench/result.h"

static const size_t CELLS_BEFORE_FOLDING = 100000;

typedef struct {
    uint64_t unit; /* cells kept or forgotten as one: a pair's, or a round's of contending flows */
    size_t cell;
} entry;

static int by_unit(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->unit != b->unit)
        return a->unit > b->unit ? 1 : -1;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

/* What a limit can be set on. */
typedef enum {
    WHOLE,
    WORST_MOMENT,
    TAIL,
    LOSS,
    ASPECTS
} aspect;

/* Higher is worse; NAN where the cell has no such figure. */
static double badness(const rb_cell *cell, aspect of)
{
    if (cell->status != RB_OK)
        return rb_failure_badness(cell->status);
    bool rate = !isnan(cell->gbit_s);
    switch (of) {
    case WHOLE:
        return rate ? -cell->gbit_s : isnan(cell->median_us) ? 0 : cell->median_us;
    case WORST_MOMENT:
        return rate ? -cell->worst_gbit_s : cell->max_us;
    case TAIL:
        return cell->p99_us;
    default:
        return cell->lost_pct > 0 ? cell->lost_pct : NAN;
    }
}

/*
 * Keeps the pass with the worst reading. That may have been a collision, so it also keeps the pass
 * that stayed worst when retested alone, which is the one that a verdict rests on.
 */
static void keep_worst_passes(const rb_result *result, const rb_cell *cells, const entry *entries,
                              size_t count, aspect of, bool *keep)
{
    uint32_t passes[] = {RB_NONE, RB_NONE};
    double worst[] = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < count;) {
        uint32_t pass = result->rounds[cells[entries[i].cell].round].pass;
        double readings[] = {NAN, NAN};
        for (; i < count; i++) {
            const rb_cell *cell = &cells[entries[i].cell];
            const rb_round *round = &result->rounds[cell->round];
            if (round->pass != pass)
                break;
            readings[0] = fmax(readings[0], badness(cell, of));
            if (round->phase == RB_RETEST && round->concurrent_pairs == 1)
                readings[1] = fmin(readings[1], badness(cell, of));
        }
        for (size_t j = 0; j < RB_COUNT(passes); j++) {
            passes[j] = readings[j] > worst[j] ? pass : passes[j];
            worst[j] = fmax(worst[j], readings[j]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t pass = result->rounds[cells[entries[i].cell].round].pass;
        keep[entries[i].cell] |= pass == passes[0] || pass == passes[1];
    }
}

/* Returns the cells to keep, and empties the step. */
static rb_cell_list fold_step(rb_result *result, rb_step *step)
{
    size_t count = step->cell_count;
    rb_cell_list all = rb_unpack_cells(step, 0, count), kept = {0};
    const rb_cell *cells = all.items;
    RB_AUTO entry *entries = rb_alloc(count, sizeof *entries);
    RB_AUTO bool *keep = rb_alloc(count, sizeof *keep);
    for (size_t i = 0; i < count; i++) {
        const rb_cell *cell = &cells[i];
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
        for (aspect of = WHOLE; of < ASPECTS; of++)
            keep_worst_passes(result, cells, entries + first, end - first, of, keep);
    }
    for (size_t i = 0; i < count; i++) {
        if (keep[i])
            *RB_APPEND(kept.copy, kept.count) = cells[i];
        else
            result->rounds[cells[i].round].cell_count--;
    }
    free(all.copy);
    rb_step_free_cells(step);
    return kept;
}

static void drop_empty_rounds(rb_result *result, const rb_cell_list *by_step)
{
    RB_AUTO size_t *next_cell = rb_alloc(result->step_count, sizeof *next_cell);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < result->round_count; i++) {
        rb_round round = result->rounds[i];
        if (!round.cell_count)
            continue;
        round.first_cell = next_cell[round.step];
        for (size_t j = 0; j < round.cell_count; j++)
            by_step[round.step].copy[next_cell[round.step]++].round = kept;
        result->rounds[kept++] = round;
    }
    result->forgotten_rounds += result->round_count - kept;
    result->round_count = kept;
}

static void drop_unused_details(rb_result *result, const rb_cell_list *by_step)
{
    char **old = result->details;
    uint32_t old_count = result->detail_count;
    RB_AUTO uint32_t *moved_to = rb_alloc(old_count, sizeof *moved_to);
    result->details = NULL;
    result->detail_count = 0;
    RB_EACH (const rb_cell_list, kept, by_step, result->step_count) {
        RB_EACH (rb_cell, cell, kept->copy, kept->count) {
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
    rb_strings_free(&(rb_strings){old, old_count});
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
    RB_AUTO rb_cell_list *kept = rb_alloc(result->step_count, sizeof *kept);
    for (uint32_t i = 0; i < result->step_count; i++)
        kept[i] = fold_step(result, &result->steps[i]);
    drop_empty_rounds(result, kept);
    drop_unused_details(result, kept);
    for (uint32_t i = 0; i < result->step_count; i++) {
        RB_EACH (const rb_cell, cell, kept[i].copy, kept[i].count)
            rb_step_add_cell(&result->steps[i], cell, result->cluster.worker_count);
        result->cells_after_fold += kept[i].count;
        free(kept[i].copy);
    }
    return true;
}
