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
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        RB_EACH (const rb_cell, cell, step->cells, step->cell_count)
            if (is_swept_across(result, cell))
                parent[rb_root_of(parent, cluster->workers[cell->src].port)] =
                    rb_root_of(parent, cluster->workers[cell->dst].port);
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
    uint32_t count;
    RB_AUTO uint32_t *pair_of = rb_number_pairs(
        result, step, step->kind == RB_BANDWIDTH ? RB_BY_FLOW : RB_EITHER_WAY, &count);
    RB_AUTO bool *seen = rb_alloc(count, sizeof *seen);
    uint64_t pairs = 0;
    RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
        bool *own = &seen[pair_of[cell - step->cells]];
        if (*own || !is_swept_across(result, cell) ||
            rb_port_of(cluster, cell->src)->worker != cell->src ||
            rb_port_of(cluster, cell->dst)->worker != cell->dst)
            continue;
        *own = true;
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
        if (step->cell_count && swept < owed)
            rb_add_sentence(&work->judgement->gaps,
                            "%s: the result lacks %" PRIu64 " of %" PRIu64 " pairs. " ADVICE,
                            rb_step_title(step).text, owed - swept, owed);
    }
}
