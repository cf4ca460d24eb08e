/* The figures of a cell that the outputs show, and which of two cells is worse. */
#include "summary.h"

static double reading(const rb_step *step, const rb_cell *cell, float latency, float bandwidth)
{
    if (cell->status != RB_OK || step->kind == RB_CHECK)
        return NAN;
    return step->kind == RB_LATENCY ? latency : bandwidth;
}

double rb_cell_value(const rb_step *step, const rb_cell *cell)
{
    return reading(step, cell, cell->median_us, cell->gbit_s);
}

double rb_cell_tail(const rb_step *step, const rb_cell *cell)
{
    return reading(step, cell, cell->p99_us, cell->worst_gbit_s);
}

double rb_cell_moment(const rb_step *step, const rb_cell *cell)
{
    return reading(step, cell, cell->max_us, cell->worst_gbit_s);
}

rb_members rb_members_read(rb_cell_reading *read)
{
    return read == rb_cell_value  ? RB_MEMBER(median_us) | RB_MEMBER(gbit_s)
           : read == rb_cell_tail ? RB_MEMBER(p99_us) | RB_MEMBER(worst_gbit_s)
                                  : RB_MEMBER(max_us) | RB_MEMBER(worst_gbit_s);
}

double rb_mmsg_s(double gbit_s, uint64_t size)
{
    return size ? gbit_s * 1e3 / 8 / (double)size : NAN;
}

double rb_cell_badness(const rb_step *step, const rb_cell *cell, rb_cell_reading *read)
{
    if (cell->status != RB_OK)
        return rb_failure_badness(cell->status);
    double value = read(step, cell);
    if (isnan(value))
        return -INFINITY;
    return step->kind == RB_BANDWIDTH ? -value : value;
}

bool rb_worse_cell(const rb_step *step, const rb_cell *cell, const rb_cell *than,
                   rb_cell_reading *read)
{
    return !than || rb_cell_badness(step, cell, read) > rb_cell_badness(step, than, read);
}
