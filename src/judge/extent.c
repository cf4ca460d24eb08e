/* How much of the fabric a result covers. */
#include "owed.h"
#include "paths.h"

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

/* By the sweep of the last stream. */
static void count_partners_and_cables(const rb_context *context, rb_coverage *covered)
{
    const rb_cluster *cluster = context->cluster;
    const rb_step *stream = NULL;
    RB_EACH (const rb_step, step, context->result->steps, context->result->step_count)
        stream = step->kind == RB_BANDWIDTH && step->role == RB_PLAIN ? step : stream;
    if (!stream)
        return;
    RB_AUTO uint8_t *met = rb_new_pair_bits(cluster);
    RB_AUTO uint32_t *partners = rb_alloc(cluster->port_count, sizeof *partners);
    RB_AUTO bool *loaded = rb_alloc(rb_leg_count(context), sizeof *loaded);
    RB_EACH_CELL (cell, stream, RB_NO_FIGURES) {
        uint32_t a = rb_port_index(context, cell->src), b = rb_port_index(context, cell->dst);
        rb_path path;
        if (context->ends && cell->status == RB_OK &&
            rb_find_path(context, rb_flow(stream, cell->src, cell->dst), false, &path))
            RB_EACH (const uint32_t, leg, path.legs, path.count)
                loaded[*leg] = true;
        if (rb_has_bit(met, rb_pair_bit(cluster, a, b)) || !was_tried(cell))
            continue;
        rb_set_bit(met, rb_pair_bit(cluster, a, b));
        partners[a]++;
        partners[b]++;
    }
    RB_EACH (const uint32_t, own, partners, cluster->driven_count)
        if (*own && (!covered->fewest_partners || *own < covered->fewest_partners))
            covered->fewest_partners = *own;
    covered->cables = context->ends ? context->topology.link_count : 0;
    for (size_t i = 0; i < covered->cables; i++)
        covered->cables_loaded += loaded[2 * i] && loaded[2 * i + 1];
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
    if (context->pattern->covers)
        count_partners_and_cables(context, &least);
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
