/* Bandwidth against like pairs, against a minimum, and over a stream's own time. */
#include "../check.h"

/* Whether the cell ran among flows that contend on purpose. Its retests do not. */
static bool contended(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_result *result = matrix->context->result;
    return result->rounds[cell->round].phase == RB_SWEEP &&
           rb_step_runs_together(result, matrix->step);
}

/* What the slower of a cell's two ports should reach, or NAN. */
static double port_rate(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_cluster *cluster = matrix->context->cluster;
    if (rb_on_one_host(cluster, cell->src, cell->dst) || cell->setup == RB_NO_SETUP)
        return NAN;
    const rb_port *src = rb_port_of(cluster, cell->src), *dst = rb_port_of(cluster, cell->dst);
    const rb_setup *setup = &matrix->context->result->setups[cell->setup];
    uint32_t mtu = setup->mtu ? setup->mtu : RB_MIN(src->info.mtu, dst->info.mtu);
    double a =
        rb_expected_of_qps_gbit_s(cluster, src, mtu, matrix->step->bidirectional, setup->qps);
    double b =
        rb_expected_of_qps_gbit_s(cluster, dst, mtu, matrix->step->bidirectional, setup->qps);
    return isnan(a) || isnan(b) ? NAN : fmin(RB_MIN(a, b), setup->qps * RB_SINGLE_QP_GBIT_S);
}

/* Whether it is luck how many of a bond's members the cell's QPs have used. */
static bool is_left_to_a_hash(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_cluster *cluster = matrix->context->cluster;
    if (cell->setup == RB_NO_SETUP)
        return false;
    uint32_t qps = matrix->context->result->setups[cell->setup].qps;
    return qps > 1 && (rb_bond_share(&rb_port_of(cluster, cell->src)->info, qps) < 1 ||
                       rb_bond_share(&rb_port_of(cluster, cell->dst)->info, qps) < 1);
}

/* An incast's flows share one port, so each counts as if all were like it. */
static float read_rate(const rb_matrix *matrix, const rb_cell *cell)
{
    bool shared = matrix->context->pattern->one_target && contended(matrix, cell);
    /* A lucky pair must not set the standard for the others. */
    double sure = is_left_to_a_hash(matrix, cell) ? port_rate(matrix, cell) : NAN;
    return (cell->gbit_s > sure ? (float)sure : cell->gbit_s) *
           (shared ? (float)matrix->context->result->rounds[cell->round].concurrent_pairs : 1);
}

static bool rate_is_disturbed(const rb_edge *edge, const rb_cell *cell RB_UNUSED, double off)
{
    return off > RB_OFF_CPU_BANDWIDTH && edge->value >= edge->limit * (1 - off);
}

static void expect_like_pairs(rb_matrix *matrix)
{
    double base = rb_matrix_margin(matrix), widest = rb_expect_bandwidth(matrix);
    RB_SET(matrix->limit_words.text, "bandwidth may be below that of like pairs by %.0f%%%s%s",
           100 * base,
           matrix->streams || matrix->context->software ? "" : " where the CPU sets the rate",
           100 * widest > 100 * base + 0.5 ? ", widened for this run's noise" : "");
}

/* Back from read_rate() to the rate of one flow. */
static void quote_rate(const rb_context *context RB_UNUSED, const rb_cell *cell,
                       rb_evidence *evidence)
{
    double scale = evidence->measured > 0 ? cell->gbit_s / evidence->measured : 1;
    evidence->measured = cell->gbit_s;
    evidence->expected *= scale;
    evidence->limit *= scale;
}

const rb_check_code rb_bandwidth_check = {read_rate, .expect = expect_like_pairs, rate_is_disturbed,
                                          quote_rate};

static float read_contended(const rb_matrix *matrix, const rb_cell *cell)
{
    return contended(matrix, cell) ? read_rate(matrix, cell) : NAN;
}

static void expect_a_share(rb_matrix *matrix)
{
    rb_expect_bandwidth(matrix);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        edge->limit = (float)(edge->expected * RB_STARVED_SHARE);
}

const rb_check_code rb_starvation_check = {read_contended, .expect = expect_a_share,
                                           .quote = quote_rate};

static float read_uncontended(const rb_matrix *matrix, const rb_cell *cell)
{
    return contended(matrix, cell) ? NAN : cell->gbit_s;
}

/* In Gb/s where the user gave that; else in percent, which expect_port_rate() converts. */
static double min_bw(rb_matrix *matrix)
{
    const rb_limit_set *limits = &matrix->limits;
    if (limits->min_bw_gbit_s > 0 || !matrix->streams)
        return limits->min_bw_gbit_s;
    return limits->min_bw_pct > 0 ? limits->min_bw_pct : RB_DEFAULT_MIN_BW_PCT;
}

static void expect_port_rate(rb_matrix *matrix)
{
    double least = min_bw(matrix);
    bool absolute = matrix->limits.min_bw_gbit_s > 0;
    matrix->binds = rb_has_min_bw(&matrix->limits);
    RB_SET(matrix->limit_words.text, "at least %g%s", least,
           absolute ? " Gb/s" : "% of the expected rate, where it can fill the port");
    for (rb_edge *edge = matrix->edges; !absolute && edge < matrix->end; edge++) {
        edge->expected = (float)port_rate(matrix, &matrix->step->cells[edge->cell]);
        edge->limit = (float)(edge->expected * least / 100);
    }
}

const rb_check_code rb_min_bw_check = {read_uncontended, min_bw, expect_port_rate,
                                       .disturbed = rate_is_disturbed};

/* As a share of the stream's mean. */
static float read_worst_window(const rb_matrix *matrix, const rb_cell *cell)
{
    return contended(matrix, cell) || !(cell->gbit_s > 0) ? NAN : cell->worst_gbit_s / cell->gbit_s;
}

static bool window_is_disturbed(const rb_edge *edge RB_UNUSED, const rb_cell *cell RB_UNUSED,
                                double off)
{
    return off > RB_OFF_CPU_STALL;
}

static void quote_window(const rb_context *context RB_UNUSED, const rb_cell *cell,
                         rb_evidence *evidence)
{
    evidence->measured = cell->worst_gbit_s;
    evidence->expected = cell->gbit_s;
    evidence->limit *= cell->gbit_s;
}

const rb_check_code rb_stall_check = {read_worst_window, .disturbed = window_is_disturbed,
                                      quote_window, &RB_STALLED_SHARE};
const rb_check_code rb_one_stall_check = {read_worst_window, .disturbed = window_is_disturbed,
                                          quote_window, &RB_STALLED_SHARE};
