/* Each port's levels in a step, which are what two runs are compared by. */
#include "check.h"
#include "networks.h"

/* A bin for each port's sending, and the next for its receiving. */
static void by_port(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    if (rb_tests_ports(matrix->context, edge)) {
        bins[0] = 2 * rb_port_index(matrix->context, edge->from);
        bins[1] =
            2 * rb_port_index(matrix->context, edge->to) + (matrix->step->kind == RB_BANDWIDTH);
    }
}

/* Rank 0 is the best, and any beyond the last the worst. 0 if the bin is empty. */
static float reading_at(const rb_bins *bins, size_t bin, size_t rank)
{
    size_t size = rb_bin_size(bins, bin);
    return size ? fabsf(rb_select(bins->values + bins->first[bin], size, RB_MIN(rank, size - 1)))
                : 0;
}

static float level_of(const rb_bins *bins, size_t bin, bool median)
{
    size_t last = rb_bin_size(bins, bin) - 1;
    return reading_at(bins, bin,
                      median ? last / 2 : RB_MIN(RB_BASELINE_BEST - 1, last / RB_BASELINE_BEST));
}

static uint64_t hash_name(const char *host, const char *device, uint32_t number)
{
    return rb_hash(0,
                   rb_label_of("%u %s %.*s", number, device, (int)strcspn(host, "."), host).text);
}

/* The same for the same pairs of ports, whatever their ranks. They go by their baseline's names. */
static uint64_t checksum_pairs(const rb_matrix *matrix)
{
    const rb_cluster *cluster = matrix->context->cluster;
    RB_AUTO uint64_t *names = rb_alloc(cluster->port_count, sizeof *names);
    uint64_t sum = 0;
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count)
        names[port - cluster->ports] =
            hash_name(cluster->hosts[port->host].name, port->info.device, port->info.number);
    const rb_baseline *baseline = &matrix->context->baseline;
    RB_EACH (const rb_old_port, old, baseline->ports, baseline->port_count)
        if (old->now != RB_NONE)
            names[old->now] = hash_name(old->host, old->device, old->number);
    /* A sample differs with the retests and the order of the ranks, so there every pair counts. */
    RB_EACH_CELL_FROM (cell, matrix->step, RB_NO_FIGURES, 0,
                       matrix->origin ? matrix->step->cell_count : 0)
        if (cell->status == RB_OK && matrix->context->result->rounds[cell->round].phase == RB_SWEEP)
            sum += rb_random(&(uint64_t){names[rb_port_index(matrix->context, cell->src)] +
                                         names[rb_port_index(matrix->context, cell->dst)]});
    for (const rb_edge *edge = matrix->edges; !matrix->origin && edge < matrix->end; edge++)
        sum += rb_random(&(uint64_t){names[cluster->workers[edge->from].port] +
                                     names[cluster->workers[edge->to].port]});
    return sum;
}

/*
 * Keeps the pairs that the other run is likely to have too. A retest may give a port a new and
 * faster partner, and so may a host that has joined since the run `old`, which may be NULL.
 */
static void keep_comparable_pairs(rb_matrix *matrix, const rb_step_levels *old)
{
    const rb_context *context = matrix->context;
    RB_AUTO bool *swept = rb_alloc(matrix->edge_count, sizeof *swept);
    for (size_t i = 0; i < matrix->own_cells; i++)
        swept[matrix->edge_of[i]] |=
            context->result->rounds[matrix->cells.items[i].round].phase == RB_SWEEP;
    bool any_port = !old || !old->pairs || !context->pattern->complete;
    matrix->end = matrix->edges;
    RB_EACH (const rb_edge, edge, matrix->edges, matrix->edge_count)
        if (swept[edge - matrix->edges] && !isnan(edge->value) &&
            (any_port || (rb_has_figures(old, rb_port_index(context, edge->from)) &&
                          rb_has_figures(old, rb_port_index(context, edge->to)))))
            *matrix->end++ = *edge;
}

/* A slowest sample is no percentile, and varies too much. */
static float read_tail(const rb_matrix *matrix RB_UNUSED, const rb_cell *cell)
{
    return cell->p99_us - cell->median_us;
}

static void find_tails(rb_matrix *matrix, rb_step_levels *levels)
{
    size_t ports = matrix->context->cluster->port_count;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        edge->value = read_tail(matrix, rb_edge_cell(matrix, edge));
    rb_bins bins = rb_bins_fill(matrix, 2 * ports, by_port);
    for (size_t i = 0; i < ports; i++) /* 0 stands for unknown */
        levels->ports[i].tail =
            rb_bin_size(&bins, 2 * i) ? fmaxf(level_of(&bins, 2 * i, false), 1e-3F) : 0;
    rb_bins_free(&bins);
}

rb_step_levels rb_find_step_levels(rb_matrix *matrix, const rb_step_levels *old)
{
    /* These stand in for rows of rb_checks, since that table refers to this file. */
    static const rb_check latency = {.code = &rb_latency_check, .quantity = RB_OF_TIME};
    static const rb_check bandwidth = {.code = &rb_bandwidth_check, .quantity = RB_OF_RATE};
    const rb_context *context = matrix->context;
    const rb_step *step = matrix->step;
    size_t ports = context->cluster->port_count;
    rb_matrix_read(matrix, step->kind == RB_LATENCY ? &latency : &bandwidth);
    keep_comparable_pairs(matrix, old);
    rb_bins bins = rb_bins_fill(matrix, 2 * ports, by_port);
    rb_step_levels levels = {rb_alloc(ports, sizeof *levels.ports),
                             .pairs = checksum_pairs(matrix)};
    /* The best of contending flows took from the others, so there the median is the level. */
    bool together = rb_step_runs_together(context->result, step);
    for (size_t i = 0; i < ports; i++)
        levels.ports[i] =
            (rb_levels){level_of(&bins, 2 * i, together),
                        level_of(&bins, 2 * i + 1, together),
                        .median = rb_step_collides(step) ? 0 : level_of(&bins, 2 * i, true),
                        .slowest = rb_step_collides(step) ? 0 : reading_at(&bins, 2 * i, SIZE_MAX),
                        .best_sends = reading_at(&bins, 2 * i, 0),
                        .best_receives = reading_at(&bins, 2 * i + 1, 0)};
    rb_bins_free(&bins);
    if (!rb_step_collides(step))
        find_tails(matrix, &levels);
    return levels;
}

char *rb_baseline_text(const rb_result *result)
{
    rb_result bare = *result; /* its own inputs do not matter here, and so cannot be malformed */
    memset(bare.inputs, 0, sizeof bare.inputs);
    rb_context context;
    rb_error error;
    rb_text text = {0};
    rb_text_add(&text, RB_BASELINE_HEADING(5));
    if (!rb_context_open(&context, &bare, &error))
        return rb_text_take(&text);
    uint32_t networks = rb_count_shown_networks(result);
    for (uint32_t step = 0; step < result->step_count; step++) {
        if (!rb_has_levels(&result->steps[step]))
            continue;
        rb_matrix matrix = rb_matrix_open(&context, step);
        rb_step_levels levels = rb_find_step_levels(&matrix, NULL);
        rb_baseline_write(&text, result, matrix.step, &levels, networks);
        free(levels.ports);
        rb_matrix_close(&matrix);
    }
    rb_context_close(&context);
    return rb_text_take(&text);
}
