/* Finds out whether a finished result has lost rounds since it was written. */
#include "check.h"

#define ADVICE "Launch the same run with --resume to measure them."

static bool is_swept_across(const rb_result *result, const rb_cell *cell)
{
    return result->rounds[cell->round].phase == RB_SWEEP &&
           !rb_on_one_host(&result->cluster, cell->src, cell->dst);
}

/* Ports that are joined by any chain of pairs should all have met, in either order. */
static uint64_t count_owed_pairs(const rb_result *result)
{
    const rb_cluster *cluster = &result->cluster;
    uint32_t ports = cluster->driven_count;
    RB_AUTO uint32_t *parent = rb_alloc(2 * (size_t)ports, sizeof *parent);
    uint32_t *size = parent + ports;
    for (uint32_t i = 0; i < ports; i++)
        parent[i] = i;
    uint32_t sets = ports;
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
            uint32_t a = rb_root_of(parent, cluster->workers[cell->src].port),
                     b = rb_root_of(parent, cluster->workers[cell->dst].port);
            if (a != b && is_swept_across(result, cell)) {
                parent[a] = b;
                sets--;
            }
            if (sets == 1)
                break;
        }
    }
    rb_lookup on_host = {0};
    uint64_t pairs = 0;
    for (uint32_t i = 0; i < ports; i++) {
        uint32_t root = rb_root_of(parent, i);
        uint32_t *mates = rb_lookup_slot(&on_host, "%u %u", root,
                                         cluster->workers[cluster->ports[i].worker].host);
        *mates += 1; /* from RB_NONE to 0 */
        pairs += size[root]++ - *mates;
    }
    rb_lookup_free(&on_host);
    return pairs;
}

static uint64_t count_swept_pairs(const rb_result *result, const rb_step *step)
{
    const rb_cluster *cluster = &result->cluster;
    size_t side = cluster->worker_count;
    RB_AUTO uint8_t *seen = rb_alloc(side * side / 8 + 1, 1);
    RB_AUTO bool *first = rb_alloc(side, sizeof *first);
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        first[cluster->ports[i].worker] = true;
    uint64_t pairs = 0;
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        bool swap = step->kind != RB_BANDWIDTH && cell->src > cell->dst;
        size_t bit = swap ? cell->dst * side + cell->src : cell->src * side + cell->dst;
        if (rb_has_bit(seen, bit) || !is_swept_across(result, cell) || !first[cell->src] ||
            !first[cell->dst])
            continue;
        rb_set_bit(seen, bit);
        pairs++;
    }
    return pairs;
}

void rb_report_lacking_cells(const rb_judging *work)
{
    const rb_result *result = work->context->result;
    if (result->sweep_cells < result->sweep_cells_at_end) {
        rb_add_sentence(&work->judgement->gaps,
                        "The result lacks %" PRIu64 " of the %" PRIu64
                        " measurements that the run made. " ADVICE,
                        result->sweep_cells_at_end - result->sweep_cells,
                        result->sweep_cells_at_end);
        return;
    }
    /* Release 0.1.0 did not write that count. */
    if (result->sweep_cells_at_end || !work->context->pattern->complete)
        return;
    uint64_t pairs = count_owed_pairs(result);
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        uint64_t owed = pairs << (step->kind == RB_BANDWIDTH),
                 swept = count_swept_pairs(result, step);
        if (step->cell_count && !rb_is_load_phase(step) && swept < owed)
            rb_add_sentence(&work->judgement->gaps,
                            "%s: the result lacks %" PRIu64 " of %" PRIu64 " pairs. " ADVICE,
                            rb_step_title(step).text, owed - swept, owed);
    }
}
