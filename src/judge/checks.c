/* What each check reads from a cell, and where it draws the line. */
#include "matrix.h"

#include <math.h>

#define FAIR_SHARE 0.05    /* of an absolute limit: how far inside it a reading is only fair */
#define STALLED_SHARE 0.25 /* of its own mean rate, in a flow's worst window */
#define STARVED_SHARE 0.1  /* of the usual flow's rate */
#define NOTABLE_LOSS_PCT 0.01

static const char cable_advice[] =
    "Check the cable, both transceivers and the error counters at each end.";
static const char rate_advice[] =
    "Check link and PCIe speed, the cable, error counters, rate limits and flow control.";
static const char delay_advice[] =
    "Check the route, cable length, other traffic, and the host's power saving.";
static const char contact_advice[] =
    "Check the cable, the switch port, addresses, routes, partitions and MTU.";
static const char loss_advice[] = "Check error counters, flow control and the receive queue depth.";
static const char pause_advice[] = "Check retransmission and pause counters, and other traffic.";

const rb_check_info rb_checks[RB_CHECKS] = {
    [RB_CHECK_DOWN] = {"port_down", "Check the cable, the switch port and the subnet manager.",
                       .quantity = RB_OF_CONTACT, .sticky = true},
    [RB_CHECK_CORRUPTION] = {"corruption", "Take it out of use; check adapter, PCIe and memory.",
                             .quantity = RB_OF_DATA, .directed = true, .sticky = true},
    [RB_CHECK_FLAP] = {"flap", cable_advice, .quantity = RB_OF_CONTACT, .sticky = true},
    [RB_CHECK_CONNECTION] = {"unreachable", contact_advice, .quantity = RB_OF_CONTACT},
    [RB_CHECK_OUTAGE] = {"outage", cable_advice, .quantity = RB_OF_CONTACT, .sticky = true,
                         .warns = true},
    [RB_CHECK_MAX_LOSS] = {"packet_loss", loss_advice, .quantity = RB_OF_DATA, .directed = true},
    [RB_CHECK_LATENCY] = {"high_latency", delay_advice, .quantity = RB_OF_TIME, .relative = true},
    [RB_CHECK_BANDWIDTH] = {"low_bandwidth", rate_advice, .quantity = RB_OF_RATE, .directed = true,
                            .relative = true},
    [RB_CHECK_MAX_LAT] = {"high_latency", delay_advice, .quantity = RB_OF_TIME},
    [RB_CHECK_MIN_BW] = {"low_bandwidth", rate_advice, .quantity = RB_OF_RATE, .directed = true},
    [RB_CHECK_MAX_P99] = {"latency_tail", pause_advice, .quantity = RB_OF_TIME},
    [RB_CHECK_TAIL] = {"latency_tail", pause_advice, .quantity = RB_OF_TIME, .relative = true},
    [RB_CHECK_STALL] = {"stall", pause_advice, .quantity = RB_OF_RATE, .directed = true},
    [RB_CHECK_BASELINE] = {"regression", "Look for what changed: firmware, settings or cabling.",
                           .quantity = RB_OF_RATE, .sticky = true},
    [RB_CHECK_LOSS] = {"packet_loss", loss_advice, .quantity = RB_OF_DATA, .directed = true,
                       .sticky = true, .warns = true},
    [RB_CHECK_ONE_STALL] = {"stall", pause_advice, .quantity = RB_OF_RATE, .directed = true,
                            .sticky = true, .warns = true},
    [RB_CHECK_STARVATION] = {"starvation", "Check congestion control and switch arbitration.",
                             .quantity = RB_OF_RATE, .directed = true, .sticky = true,
                             .warns = true},
};

const rb_check rb_check_order[] = {RB_CHECK_CORRUPTION, RB_CHECK_CONNECTION, RB_CHECK_OUTAGE,
                                   RB_CHECK_LATENCY,    RB_CHECK_MAX_LAT,    RB_CHECK_TAIL,
                                   RB_CHECK_MAX_P99,    RB_CHECK_BANDWIDTH,  RB_CHECK_MIN_BW,
                                   RB_CHECK_STALL,      RB_CHECK_ONE_STALL,  RB_CHECK_MAX_LOSS,
                                   RB_CHECK_LOSS,       RB_CHECK_STARVATION, RB_CHECKS};

static bool any_fault(const rb_step *step)
{
    for (size_t i = 0; i < step->cell_count; i++)
        if (rb_status_is_fault(step->cells[i].status))
            return true;
    return false;
}

static bool applies(const rb_matrix *matrix, rb_check check)
{
    const rb_step *step = matrix->step;
    const rb_limit_set *limits = &matrix->limits;
    bool latency = step->kind == RB_LATENCY && step->role == RB_PLAIN;
    bool bandwidth = step->kind == RB_BANDWIDTH && step->role == RB_PLAIN;
    bool unreliable = step->transport != RB_RC && step->role == RB_PLAIN;
    switch (check) {
    case RB_CHECK_LATENCY:
    case RB_CHECK_TAIL:
        return latency;
    case RB_CHECK_MAX_LAT:
        return latency && limits->max_lat_us > 0;
    case RB_CHECK_MAX_P99:
        return latency && limits->max_p99_us > 0;
    case RB_CHECK_BANDWIDTH:
        return bandwidth;
    case RB_CHECK_MIN_BW:
        return bandwidth && (limits->min_bw_gbit_s > 0 || matrix->streams);
    case RB_CHECK_STALL:
    case RB_CHECK_ONE_STALL:
        return bandwidth && matrix->streams && !matrix->survey->noisy;
    case RB_CHECK_MAX_LOSS:
        return unreliable && limits->max_loss_pct > 0;
    case RB_CHECK_LOSS:
        return unreliable;
    case RB_CHECK_STARVATION:
        return bandwidth && rb_step_runs_together(matrix->survey->result, step);
    default:
        return any_fault(step);
    }
}

bool rb_matrix_binds(const rb_matrix *matrix)
{
    if (matrix->check == RB_CHECK_MIN_BW)
        return rb_has_min_bw(&matrix->limits);
    return !rb_checks[matrix->check].relative && !rb_checks[matrix->check].warns;
}

/* Without enough samples for a 99th percentile, the slowest one is it. */
static float tail_us(const rb_cell *cell)
{
    return isnan(cell->p99_us) ? cell->max_us : cell->p99_us;
}

static float read_status(rb_check check, rb_status status)
{
    if (status != RB_OK && !rb_status_is_fault(status))
        return NAN;
    if (check == RB_CHECK_CORRUPTION)
        return status == RB_OK ? 0.0F : status == RB_CORRUPT ? 1.0F : NAN;
    if (status == RB_PORT_DEAD)
        return check == RB_CHECK_CONNECTION ? 1.0F : NAN;
    return status == RB_OK || status == RB_CORRUPT ? 0.0F : 2.0F;
}

static bool reads_status(rb_check check)
{
    return check <= RB_CHECK_OUTAGE;
}

static float read_cell(const rb_matrix *matrix, rb_check check, const rb_cell *cell)
{
    const rb_result *result = matrix->survey->result;
    const rb_round *round = &result->rounds[cell->round];
    if (matrix->survey->own_ports_apart && rb_is_between_own_ports(result, cell))
        return NAN;
    if (reads_status(check))
        return read_status(check, cell->status);
    if (cell->status != RB_OK)
        return NAN;
    bool shares = round->phase == RB_SWEEP && rb_step_runs_together(result, matrix->step);
    float flows = shares && result->pattern == RB_INCAST ? (float)round->concurrent_pairs : 1;
    switch (check) {
    case RB_CHECK_LATENCY:
        return rb_survey_latency_us(matrix->survey, cell);
    case RB_CHECK_MAX_LAT:
        return cell->median_us;
    case RB_CHECK_TAIL:
        return tail_us(cell) - cell->median_us;
    case RB_CHECK_MAX_P99:
        return tail_us(cell);
    case RB_CHECK_BANDWIDTH:
        return cell->gbit_s * flows;
    case RB_CHECK_MIN_BW:
        return shares ? NAN : cell->gbit_s;
    case RB_CHECK_STARVATION:
        return shares ? cell->gbit_s * flows : NAN;
    case RB_CHECK_STALL:
    case RB_CHECK_ONE_STALL:
        return shares || !(cell->gbit_s > 0) ? NAN : cell->worst_gbit_s / cell->gbit_s;
    default:
        return cell->lost_pct;
    }
}

static bool is_worse(rb_check check, float value, float than)
{
    return rb_checks[check].quantity == RB_OF_RATE ? value < than : value > than;
}

static void take_reading(const rb_matrix *matrix, rb_edge *edge, uint32_t cell, float value)
{
    rb_check check = matrix->check;
    const rb_round *round = &matrix->survey->result->rounds[matrix->step->cells[cell].round];
    bool retest = round->phase == RB_RETEST, alone = round->concurrent_pairs == 1;
    /* Once one pass of a soak has confirmed a bad pair, no later pass forgives it. */
    edge->closed |= !retest && edge->repeated && is_worse(check, edge->value, edge->limit);
    if (edge->closed)
        return;
    edge->tries = (uint8_t)(edge->tries + (retest && edge->tries < UINT8_MAX));
    edge->alone = (uint8_t)(edge->alone + (retest && alone && edge->alone < UINT8_MAX));
    if (!isfinite(value))
        return;
    bool stands = isnan(edge->value) || is_worse(check, value, edge->value);
    if (retest && !rb_checks[check].sticky) {
        /* A lost connection counts whenever it happens, so there the latest reading stands. */
        stands = isnan(edge->value) || reads_status(check) || is_worse(check, edge->value, value);
        edge->repeated |= alone;
        edge->firm |= alone;
    } else if (stands) {
        edge->tries = edge->alone = 0;
        edge->repeated = false;
        edge->firm = alone;
    }
    if (stands) {
        edge->value = value;
        edge->cell = cell;
    }
}

static void read_edges(rb_matrix *matrix)
{
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        *edge = (rb_edge){edge->from, edge->to, .value = NAN, edge->expected, edge->limit};
    for (uint32_t i = 0; i < matrix->step->cell_count; i++)
        take_reading(matrix, &matrix->edges[matrix->edge_of[i]], i,
                     read_cell(matrix, matrix->check, &matrix->step->cells[i]));
}

void rb_matrix_read(rb_matrix *matrix, rb_check check)
{
    matrix->check = check;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        edge->expected = edge->limit = NAN;
    read_edges(matrix);
}

rb_edge rb_matrix_quote(const rb_matrix *matrix, uint32_t index)
{
    rb_edge edge = matrix->edges[index];
    if (!edge.repeated || edge.closed)
        return edge;
    for (uint32_t i = (uint32_t)matrix->step->cell_count; i-- > edge.cell;) {
        const rb_cell *cell = &matrix->step->cells[i];
        const rb_round *round = &matrix->survey->result->rounds[cell->round];
        if (matrix->edge_of[i] != index || round->phase != RB_RETEST ||
            round->concurrent_pairs != 1)
            continue;
        float value = read_cell(matrix, matrix->check, cell);
        if (is_worse(matrix->check, value, edge.limit)) {
            edge.cell = i;
            edge.value = value;
            break;
        }
    }
    return edge;
}

static void expect_rate(const rb_matrix *matrix, rb_edge *edge)
{
    const rb_limit_set *limits = &matrix->limits;
    if (limits->min_bw_gbit_s > 0) {
        edge->limit = (float)limits->min_bw_gbit_s;
        return;
    }
    double pct = limits->min_bw_pct > 0 ? limits->min_bw_pct : RB_DEFAULT_MIN_BW_PCT;
    edge->expected = (float)rb_cell_expected_gbit_s(matrix->survey->result, matrix->step,
                                                    &matrix->step->cells[edge->cell]);
    edge->limit = (float)(edge->expected * pct / 100);
}

static double fixed_limit(const rb_matrix *matrix)
{
    switch (matrix->check) {
    case RB_CHECK_MAX_LAT:
        return matrix->limits.max_lat_us;
    case RB_CHECK_MAX_P99:
        return matrix->limits.max_p99_us;
    case RB_CHECK_MAX_LOSS:
        return matrix->limits.max_loss_pct;
    case RB_CHECK_LOSS:
        return NOTABLE_LOSS_PCT;
    case RB_CHECK_STALL:
    case RB_CHECK_ONE_STALL:
        return STALLED_SHARE;
    default:
        return 0.5; /* of a status */
    }
}

static void set_limits(rb_matrix *matrix)
{
    if (matrix->check == RB_CHECK_LATENCY) {
        rb_expect_latency(matrix);
    } else if (matrix->check == RB_CHECK_TAIL) {
        rb_expect_tail(matrix);
    } else if (matrix->check == RB_CHECK_BANDWIDTH) {
        rb_expect_bandwidth(matrix);
    } else if (matrix->check == RB_CHECK_STARVATION) {
        rb_expect_bandwidth(matrix);
        for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
            edge->limit = (float)(edge->expected * STARVED_SHARE);
    } else if (matrix->check == RB_CHECK_MIN_BW) {
        for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
            expect_rate(matrix, edge);
    } else {
        float limit = (float)fixed_limit(matrix);
        for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
            edge->limit = limit;
    }
}

/* Whether the time that a rank spent off its CPU is enough to explain a bad reading. */
static bool is_disturbed(const rb_matrix *matrix, const rb_edge *edge, const rb_cell *cell)
{
    double off = cell->off_cpu_pct / 100.0, samples = (double)cell->samples;
    if (matrix->survey->software || !(off > 0))
        return false;
    switch (matrix->check) {
    case RB_CHECK_LATENCY:
    case RB_CHECK_MAX_LAT:
        return off > 0.25 && cell->min_us <= edge->limit;
    case RB_CHECK_TAIL:
    case RB_CHECK_MAX_P99:
        return off * samples * cell->mean_us > fmax(1, samples / 100) * tail_us(cell) / 2;
    case RB_CHECK_BANDWIDTH:
    case RB_CHECK_MIN_BW:
        return off > 0.1 && edge->value >= edge->limit * (1 - off);
    case RB_CHECK_STALL:
    case RB_CHECK_ONE_STALL:
        return off > 0.005;
    default:
        return false;
    }
}

static bool is_firm(const rb_matrix *matrix, const rb_edge *edge)
{
    const rb_cell *cell = &matrix->step->cells[edge->cell];
    const rb_check_info *check = &rb_checks[matrix->check];
    if (cell->status == RB_PORT_DEAD || is_disturbed(matrix, edge, cell))
        return false;
    return edge->firm || check->sticky || reads_status(matrix->check) ||
           (!check->relative && !rb_step_collides(matrix->step));
}

static rb_grade grade_of(rb_check check, const rb_edge *edge)
{
    if (isnan(edge->value) || isnan(edge->limit))
        return RB_UNGRADED;
    if (is_worse(check, edge->value, edge->limit))
        return RB_BAD;
    double fair = rb_checks[check].quantity == RB_OF_RATE ? 1 + FAIR_SHARE : 1 - FAIR_SHARE;
    double good =
        rb_checks[check].relative ? (edge->expected + edge->limit) / 2 : edge->limit * fair;
    return is_worse(check, edge->value, (float)good) ? RB_FAIR : RB_GOOD;
}

static void review_retests(rb_matrix *matrix)
{
    for (uint32_t i = 0; i < matrix->step->cell_count; i++) {
        const rb_cell *cell = &matrix->step->cells[i];
        const rb_edge *edge = &matrix->edges[matrix->edge_of[i]];
        float value = read_cell(matrix, matrix->check, cell);
        bool misread =
            edge->tries && edge->grade != RB_BAD && is_worse(matrix->check, value, edge->limit);
        bool retest = matrix->survey->result->rounds[cell->round].phase == RB_RETEST;
        if (misread && !retest &&
            (!matrix->recovered++ || is_worse(matrix->check, value, matrix->worst_recovered)))
            matrix->worst_recovered = value;
        matrix->unsteady =
            misread && retest && matrix->survey->noisy && rb_checks[matrix->check].relative;
    }
}

bool rb_matrix_grade(rb_matrix *matrix, rb_check check)
{
    if (!applies(matrix, check))
        return false;
    matrix->bad_count = matrix->recovered = 0;
    matrix->margin = 0;
    matrix->unsteady = false;
    rb_matrix_read(matrix, check);
    set_limits(matrix);
    if (matrix->survey->soak) /* again, now that the limits tell which pairs were confirmed */
        read_edges(matrix);
    bool retested = false;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        edge->grade = grade_of(check, edge) & 3U;
        edge->firm = edge->grade == RB_BAD && is_firm(matrix, edge);
        matrix->bad_count += edge->grade == RB_BAD;
        retested |= edge->tries > 0;
    }
    if (retested)
        review_retests(matrix);
    return true;
}
