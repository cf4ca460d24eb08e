/* What a pair is held to by its two ends alone: its margin, its expected rate and its floor. */
#include "matrix.h"

static double usual_margin(const rb_matrix *matrix, uint32_t from, uint32_t to)
{
    const rb_cluster *cluster = matrix->context->cluster;
    bool software = rb_is_software_pair(cluster, from, to);
    bool noisy = rb_is_noisy(cluster, from) || rb_is_noisy(cluster, to);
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

double rb_expected_of_cell(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_cluster *cluster = matrix->context->cluster;
    bool one_host = rb_on_one_host(cluster, cell->src, cell->dst);
    if ((one_host && !matrix->context->pattern->own_host) || cell->setup == RB_NO_SETUP)
        return NAN;
    const rb_port *src = rb_port_of(cluster, cell->src), *dst = rb_port_of(cluster, cell->dst);
    const rb_setup *setup = &matrix->context->result->setups[cell->setup];
    uint32_t mtu = setup->mtu ? setup->mtu : RB_MIN(src->info.mtu, dst->info.mtu);
    /* Within a host, the data may go out and come back in by one PCIe link. */
    bool both_ways = matrix->step->bidirectional || one_host;
    double (*expect)(const rb_cluster *, const rb_port *, uint32_t, bool, uint32_t) =
        matrix->step->gpu ? rb_expected_of_gpu_gbit_s : rb_expected_of_qps_gbit_s;
    double a = expect(cluster, src, mtu, both_ways, setup->qps),
           b = expect(cluster, dst, mtu, both_ways, setup->qps);
    return isnan(a) || isnan(b) ? NAN : fmin(RB_MIN(a, b), setup->qps * RB_SINGLE_QP_GBIT_S);
}

static double link_rate(const rb_port *port, const rb_setup *setup)
{
    return rb_link_payload_gbit_s(&port->info, setup->mtu ? setup->mtu : port->info.mtu);
}

bool rb_is_link_bound(const rb_matrix *matrix, const rb_cell *cell)
{
    double expected = rb_expected_of_cell(matrix, cell);
    const rb_cluster *cluster = matrix->context->cluster;
    if (isnan(expected) || matrix->step->bidirectional ||
        rb_share_adapter(cluster, rb_port_of(cluster, cell->src), rb_port_of(cluster, cell->dst)))
        return false;
    const rb_setup *setup = &matrix->context->result->setups[cell->setup];
    double link = fmin(link_rate(rb_port_of(cluster, cell->src), setup),
                       link_rate(rb_port_of(cluster, cell->dst), setup));
    return link <= expected * RB_EQUAL_RATE_FACTOR;
}

double rb_default_floor(const rb_matrix *matrix, const rb_cell *cell, double expected)
{
    if (!rb_is_link_bound(matrix, cell))
        return RB_DEFAULT_MIN_BW_PCT / 100;
    const rb_setup *setup = &matrix->context->result->setups[cell->setup];
    double stream_us = (double)cell->samples * (double)setup->size * 8e-3 / expected;
    bool brief = cell->samples && stream_us < RB_SHORTEST_FULL_STREAM_US;
    return (brief               ? RB_DEFAULT_MIN_BW_PCT
            : matrix->step->gpu ? RB_GPU_MIN_BW_PCT
                                : RB_LINK_MIN_BW_PCT) /
           100;
}
