/* The rate that healthy hardware reaches. */
#include "survey.h"

#include <math.h>

enum {
    SMALLEST_STREAM_SIZE = 64 << 10,
    BYTES_TO_FILL_A_PORT = 1 << 20,
    FASTEST_SINGLE_QP_GBIT_S = 250,
};

/* A slow link cuts the ramp short, so the step is known by its fullest setup. */
bool rb_step_streams(const rb_result *result, const rb_step *step)
{
    if (step->kind != RB_BANDWIDTH || step->size < SMALLEST_STREAM_SIZE)
        return false;
    RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
        if (cell->setup == RB_NO_SETUP)
            continue;
        const rb_setup *setup = &result->setups[cell->setup];
        double depth = setup->tx_depth;
        if (step->from_dst && setup->outstanding_reads)
            depth = fmin(depth, setup->outstanding_reads);
        if (!setup->verified && (double)step->size * depth * setup->qps >= BYTES_TO_FILL_A_PORT)
            return true;
    }
    return false;
}

double rb_cell_expected_gbit_s(const rb_result *result, const rb_step *step, const rb_cell *cell)
{
    const rb_endpoint *src = &result->endpoints[cell->src], *dst = &result->endpoints[cell->dst];
    if (src->host_index == dst->host_index || cell->setup == RB_NO_SETUP)
        return NAN;
    const rb_setup *setup = &result->setups[cell->setup];
    uint32_t mtu = setup->mtu ? setup->mtu : RB_MIN(src->port.mtu, dst->port.mtu);

    double a = rb_expected_gbit_s(&src->port, &src->adapter, mtu, step->bidirectional);
    double b = rb_expected_gbit_s(&dst->port, &dst->adapter, mtu, step->bidirectional);
    if (isnan(a) || isnan(b))
        return NAN;
    return fmin(RB_MIN(a, b), (double)setup->qps * FASTEST_SINGLE_QP_GBIT_S);
}
