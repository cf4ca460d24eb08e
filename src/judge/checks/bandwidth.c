/* Bandwidth against like pairs, against a minimum, and over a stream's own time. */
#include "../check.h"

/* Whether the cell ran among flows that contend on purpose. Its retests do not. */
static bool contended(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_result *result = matrix->context->result;
    return rb_step_runs_together(result, matrix->step) &&
           result->rounds[cell->round].phase == RB_SWEEP;
}

/* Whether it is luck how many of a bond's members the cell's QPs have used. */
static bool is_left_to_a_hash(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_cluster *cluster = matrix->context->cluster;
    if (!matrix->context->bonds || cell->setup == RB_NO_SETUP)
        return false;
    uint32_t qps = matrix->context->result->setups[cell->setup].qps;
    return qps > 1 && (rb_bond_share(&rb_port_of(cluster, cell->src)->info, qps) < 1 ||
                       rb_bond_share(&rb_port_of(cluster, cell->dst)->info, qps) < 1);
}

/* What the members that it is sure of carry. A pair within a host has no expected rate. */
static double sure_gbit_s(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_setup *setup = &matrix->context->result->setups[cell->setup];
    const uint32_t ends[] = {cell->src, cell->dst};
    double sure = rb_expected_of_cell(matrix, cell);
    RB_EACH (const uint32_t, end, ends, isnan(sure) ? RB_COUNT(ends) : 0) {
        const rb_port_info *port = &rb_port_of(matrix->context->cluster, *end)->info;
        sure = fmin(sure, rb_link_payload_gbit_s(port, setup->mtu ? setup->mtu : port->mtu) *
                              rb_bond_share(port, setup->qps));
    }
    return sure > 0 ? sure : NAN;
}

/* The flows that share a port with it, in an incast or a fan. */
static float count_sharers(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_context *context = matrix->context;
    /* Senders that their CPU holds back take nothing from each other. */
    bool fill_target = context->pattern->one_target && matrix->streams;
    if (!(fill_target || context->pattern->fans) || !contended(matrix, cell))
        return 1;
    float pairs = (float)context->result->rounds[cell->round].concurrent_pairs;
    return context->pattern->fans ? fmaxf(1, 2 * pairs / (float)context->cluster->driven_count)
                                  : pairs;
}

/* Each of those counts as if all were like it. */
static float read_rate(const rb_matrix *matrix, const rb_cell *cell)
{
    /* A lucky pair must not set the standard for the others. */
    double sure = is_left_to_a_hash(matrix, cell) ? sure_gbit_s(matrix, cell) : NAN;
    float gbit_s = cell->gbit_s > sure ? (float)sure : cell->gbit_s,
          all = gbit_s * count_sharers(matrix, cell);
    if (!(all > gbit_s))
        return all;
    /* A flow gains what others leave, and senders may be slower than their target. */
    const float *able = matrix->context->able_gbit_s;
    float most = fminf(able[rb_port_index(matrix->context, cell->src)],
                       able[rb_port_index(matrix->context, cell->dst)]);
    return most >= 1 && all > most ? fmaxf(most, gbit_s) : all;
}

static float lowest_rate(const rb_cell *least, const rb_cell *most RB_UNUSED)
{
    return least->gbit_s;
}

static bool rate_is_disturbed(const rb_edge *edge, const rb_cell *cell RB_UNUSED, double off)
{
    if (edge->value >= edge->wide)
        return edge->value >= edge->limit * (1 - off);
    return off > RB_OFF_CPU_BANDWIDTH && edge->value >= edge->wide * (1 - off);
}

static rb_label level_words(double margin)
{
    if (!(margin > 0))
        return (rb_label){""};
    if (margin <= RB_NAMED_SHARE)
        return rb_label_of(
            "a port %.0f%% behind similar ones is named, and one %.0f%% behind fails; ",
            100 * RB_NAMED_SHARE, 100 * RB_FAILING_SHARE);
    return rb_label_of("this run's noise hides a port less than %.0f%% behind similar ones; ",
                       ceil(100 * margin - 0.01));
}

static void expect_like_pairs(rb_matrix *matrix)
{
    bool widened = rb_expect_bandwidth(matrix);
    RB_SET(matrix->limit_words.text, "%sone reading may be below similar pairs by %s%s%s",
           level_words(matrix->level_margin).text, rb_margin_words(matrix).text,
           matrix->streams || matrix->context->software ? "" : " where the CPU sets the rate",
           widened ? ", widened for noise" : "");
}

/* Back from read_rate() to the rate of one flow. */
static void quote_rate(const rb_context *context, const rb_cell *cell, rb_evidence *evidence)
{
    float read =
        read_rate(&(rb_matrix){context, .step = &context->result->steps[evidence->step]}, cell);
    double scale = read > 0 ? cell->gbit_s / read : 1;
    evidence->measured *= scale;
    evidence->expected *= scale;
    evidence->limit *= scale;
}

const rb_check_code rb_bandwidth_check = {
    read_rate,        .expect = expect_like_pairs,         rate_is_disturbed,
    quote_rate,       .expect_of = rb_expect_bandwidth_of, lowest_rate,
    RB_MEMBER(gbit_s)};

static float read_contended(const rb_matrix *matrix, const rb_cell *cell)
{
    return contended(matrix, cell) ? read_rate(matrix, cell) : NAN;
}

static void expect_a_share(rb_matrix *matrix)
{
    rb_expect_bandwidth(matrix);
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        edge->limit = edge->wide = (float)(edge->expected * RB_STARVED_SHARE);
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

static void expect_port_rate_of(const rb_matrix *matrix, rb_edge *edge, const rb_cell *cell)
{
    if (matrix->limits.min_bw_gbit_s > 0)
        return;
    double expected, floor = rb_default_floor(matrix, cell, &expected);
    edge->expected = (float)expected;
    edge->wide = (float)(edge->expected * matrix->limit / 100);
    edge->limit = matrix->binds ? edge->wide : (float)(edge->expected * floor);
}

static void expect_port_rate(rb_matrix *matrix)
{
    double least = min_bw(matrix);
    bool absolute = matrix->limits.min_bw_gbit_s > 0;
    matrix->binds = rb_has_min_bw(&matrix->limits);
    bool raised = false;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        expect_port_rate_of(matrix, edge, rb_edge_cell(matrix, edge));
        raised |= edge->limit > edge->wide * RB_EQUAL_RATE_FACTOR;
    }
    if (raised)
        RB_SET(matrix->limit_words.text,
               "at least %g%% of the expected rate where the link sets that, and %g%% elsewhere",
               matrix->step->gpu ? RB_GPU_MIN_BW_PCT : RB_LINK_MIN_BW_PCT, least);
    else
        RB_SET(matrix->limit_words.text, "at least %g%s", least,
               absolute ? " Gb/s" : "% of the expected rate, where it can fill the port");
}

const rb_check_code rb_min_bw_check = {read_uncontended,
                                       min_bw,
                                       expect_port_rate,
                                       .disturbed = rate_is_disturbed,
                                       .expect_of = expect_port_rate_of,
                                       lowest_rate,
                                       RB_MEMBER(gbit_s) | RB_MEMBER(samples)};

/* As a share of the stream's mean. */
static float read_worst_window(const rb_matrix *matrix, const rb_cell *cell)
{
    bool steady = !contended(matrix, cell) && !rb_cell_is_noisy(matrix->context, cell);
    return steady && cell->gbit_s > 0 ? cell->worst_gbit_s / cell->gbit_s : NAN;
}

static float lowest_window(const rb_cell *least, const rb_cell *most)
{
    return least->worst_gbit_s / most->gbit_s;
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

const rb_check_code rb_stall_check = {read_worst_window,
                                      .disturbed = window_is_disturbed,
                                      quote_window,
                                      &RB_STALLED_SHARE,
                                      .worst_within = lowest_window,
                                      RB_MEMBER(gbit_s) | RB_MEMBER(worst_gbit_s)};
extern const rb_check_code rb_one_stall_check __attribute__((alias("rb_stall_check")));
