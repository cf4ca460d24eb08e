/* What a pair is held to by its two ends alone: its margin, its expected rate and its floor. */
#include "matrix.h"

static double usual_margin(const rb_matrix *matrix, uint32_t from, uint32_t to)
{
    const rb_worker_facts *facts = matrix->context->facts;
    bool software = facts[from].software || facts[to].software;
    bool noisy = facts[from].noisy || facts[to].noisy;
    if (matrix->step->kind == RB_LATENCY)
        return software ? RB_SOFTWARE_LATENCY_MARGIN
               : noisy  ? RB_NOISY_LATENCY_MARGIN
                        : RB_LATENCY_MARGIN;
    return software           ? RB_SOFTWARE_BANDWIDTH_MARGIN
           : !matrix->streams ? RB_CPU_BOUND_MARGIN
           : noisy            ? RB_NOISY_BANDWIDTH_MARGIN
                              : RB_BANDWIDTH_MARGIN;
}

double rb_given_margin(const rb_matrix *matrix)
{
    bool latency = matrix->step->kind == RB_LATENCY;
    return (latency ? matrix->limits.lat_margin_pct : matrix->limits.bw_margin_pct) / 100;
}

double rb_margin(const rb_matrix *matrix, uint32_t from, uint32_t to)
{
    double given = rb_given_margin(matrix);
    return given > 0 ? given : usual_margin(matrix, from, to);
}

double rb_healthy_margin(const rb_matrix *matrix, uint32_t from, uint32_t to)
{
    return fmin(rb_margin(matrix, from, to), usual_margin(matrix, from, to));
}

rb_label rb_margin_words(const rb_matrix *matrix)
{
    double least = INFINITY, most = 0;
    for (uint32_t i = 0; i < matrix->context->cluster->worker_count; i++) {
        least = fmin(least, rb_margin(matrix, i, i));
        most = fmax(most, rb_margin(matrix, i, i));
    }
    if (least < most)
        return rb_label_of("%.0f%% (up to %.0f%% on shared cores or software devices)", 100 * least,
                           100 * most);
    return rb_label_of("%.0f%%", 100 * least);
}

/* What one end of a cell should reach. Most of its cells ask the same, so that is remembered. */
RB_INLINE struct rb_port_rate rate_of(const rb_matrix *matrix, const rb_cell *cell, uint32_t worker)
{
    const rb_context *context = matrix->context;
    const rb_cluster *cluster = context->cluster;
    const rb_setup *setup = &context->result->setups[cell->setup];
    uint32_t mtu = setup->mtu ? setup->mtu
                              : RB_MIN(rb_port_of(cluster, cell->src)->info.mtu,
                                       rb_port_of(cluster, cell->dst)->info.mtu);
    /* Within a host, the data may go out and come back in by one PCIe link. */
    bool both_ways = matrix->step->bidirectional ||
                     context->facts[cell->src].host == context->facts[cell->dst].host;
    uint64_t of = (uint64_t)setup->qps << 32 | (uint64_t)mtu << 3 | (setup->mtu ? 4U : 0) |
                  (both_ways ? 2U : 0) | 1;
    if (matrix->rates && matrix->rates[worker].of == of)
        return matrix->rates[worker];
    const rb_port *port = rb_port_of(cluster, worker);
    struct rb_port_rate rate = {
        of,
        (matrix->step->gpu ? rb_expected_of_gpu_gbit_s
                           : rb_expected_of_qps_gbit_s)(cluster, port, mtu, both_ways, setup->qps),
        rb_link_payload_gbit_s(&port->info, setup->mtu ? setup->mtu : port->info.mtu)};
    if (matrix->rates)
        matrix->rates[worker] = rate;
    return rate;
}

/* Returns the expected rate, and sets whether a link sets that. */
RB_INLINE double find_expected(const rb_matrix *matrix, const rb_cell *cell, bool *link_bound)
{
    const rb_context *context = matrix->context;
    const rb_cluster *cluster = context->cluster;
    bool one_host = context->facts[cell->src].host == context->facts[cell->dst].host;
    *link_bound = false;
    if ((one_host && !context->pattern->own_host) || cell->setup == RB_NO_SETUP)
        return NAN;
    struct rb_port_rate a = rate_of(matrix, cell, cell->src), b = rate_of(matrix, cell, cell->dst);
    if (isnan(a.expected_gbit_s) || isnan(b.expected_gbit_s))
        return NAN;
    double expected = RB_MIN(RB_MIN(a.expected_gbit_s, b.expected_gbit_s),
                             context->result->setups[cell->setup].qps * RB_SINGLE_QP_GBIT_S);
    double most = expected * RB_EQUAL_RATE_FACTOR;
    *link_bound = !matrix->step->bidirectional &&
                  (a.link_gbit_s <= most || b.link_gbit_s <= most) &&
                  !(one_host && rb_share_adapter(cluster, rb_port_of(cluster, cell->src),
                                                 rb_port_of(cluster, cell->dst)));
    return expected;
}

double rb_expected_of_cell(const rb_matrix *matrix, const rb_cell *cell)
{
    return find_expected(matrix, cell, &(bool){false});
}

bool rb_is_link_bound(const rb_matrix *matrix, const rb_cell *cell)
{
    bool link_bound;
    find_expected(matrix, cell, &link_bound);
    return link_bound;
}

double rb_default_floor(const rb_matrix *matrix, const rb_cell *cell, double *expected)
{
    bool link_bound;
    *expected = find_expected(matrix, cell, &link_bound);
    if (!link_bound)
        return RB_DEFAULT_MIN_BW_PCT / 100;
    double bits =
        (double)cell->samples * (double)matrix->context->result->setups[cell->setup].size * 8;
    bool brief = cell->samples && bits < RB_SHORTEST_FULL_STREAM_US * 1e3 * *expected;
    return brief               ? RB_DEFAULT_MIN_BW_PCT / 100
           : matrix->step->gpu ? RB_GPU_MIN_BW_PCT / 100
                               : RB_LINK_MIN_BW_PCT / 100;
}
