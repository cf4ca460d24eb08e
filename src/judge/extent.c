/* How much of the fabric a result covers. */
#include "owed.h"

static bool was_tried(const rb_cell *cell)
{
    return cell->status == RB_OK || (rb_status_is_fault(cell->status) &&
                                     cell->status != RB_PORT_DOWN && cell->status != RB_PORT_DEAD);
}

static rb_coverage cover_step(const rb_cluster *cluster, const rb_step *step)
{
    rb_coverage covered = {0};
    RB_AUTO uint8_t *met = rb_new_pair_bits(cluster);
    RB_AUTO bool *seen = rb_alloc(cluster->port_count, sizeof *seen);
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        uint32_t a = cluster->workers[cell->src].port, b = cluster->workers[cell->dst].port;
        size_t bit = rb_pair_bit(cluster, a, b);
        if (!was_tried(cell) || rb_has_bit(met, bit))
            continue;
        rb_set_bit(met, bit);
        covered.pairs_measured += a != b;
        seen[a] = seen[b] = true;
    }
    for (uint32_t i = 0; i < cluster->port_count; i++)
        covered.ports_measured += seen[i];
    return covered;
}

/* A test counts by its fullest size, and the run by its least complete test. */
rb_coverage rb_find_coverage(const rb_context *context)
{
    const rb_result *result = context->result;
    const rb_cluster *cluster = context->cluster;
    rb_coverage least = {0};
    bool any = false;
    RB_AUTO bool *done = rb_alloc(result->step_count, sizeof *done);
    for (uint32_t first = 0; first < result->step_count; first++) {
        if (done[first] || result->steps[first].role != RB_PLAIN)
            continue;
        rb_coverage most = {0};
        for (uint32_t i = first; i < result->step_count; i++) {
            if (!rb_same_series(&result->steps[first], &result->steps[i]))
                continue;
            rb_coverage own = cover_step(cluster, &result->steps[i]);
            most = own.pairs_measured >= most.pairs_measured ? own : most;
            done[i] = true;
        }
        least = !any || most.pairs_measured < least.pairs_measured ? most : least;
        any = true;
    }
    rb_lookup networks = {0};
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count) {
        if (rb_is_spare(context, port))
            continue;
        uint32_t *before = rb_lookup_slot(&networks, "%d %u", port->info.fabric, port->network);
        least.pairs += ++*before; /* from RB_NONE to 0 */
        least.ports++;
    }
    rb_lookup_free(&networks);
    least.pairs = RB_MAX(least.pairs, least.pairs_measured);
    return least;
}
