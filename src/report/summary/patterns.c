/* The figures of bisection, incast, loaded latency and soaks. */
#include "summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint32_t plan_round, target, pass, cell;
} flow;

static int by_crowd(const void *left, const void *right)
{
    const flow *a = left, *b = right;
    const uint32_t keys[][2] = {{a->plan_round, b->plan_round},
                                {a->target, b->target},
                                {a->pass, b->pass},
                                {a->cell, b->cell}};
    for (size_t i = 0; i < RB_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static double badness(const rb_step *step, const rb_cell *cell)
{
    return rb_cell_badness(step, cell, rb_cell_value);
}

static bool belongs(const flow *one, const rb_crowd *crowd)
{
    return one->plan_round == crowd->plan_round && one->target == crowd->target;
}

/* The crowd that the flows start with. A failed flow counts, with a rate of nothing. */
static rb_crowd first_crowd(const rb_step *step, const flow *flows, size_t count)
{
    rb_crowd crowd = {flows->plan_round, flows->pass, flows->target,
                      .slowest = &step->cells[flows->cell]};
    double squares = 0;
    for (; count-- && belongs(flows, &crowd) && flows->pass == crowd.pass; flows++) {
        const rb_cell *cell = &step->cells[flows->cell];
        double rate = fmax(rb_cell_value(step, cell), 0);
        crowd.flows++;
        crowd.failed += cell->status != RB_OK;
        crowd.total_gbit_s += rate;
        squares += rate * rate;
        if (badness(step, cell) > badness(step, crowd.slowest))
            crowd.slowest = cell;
    }
    crowd.fairness =
        squares > 0 ? crowd.total_gbit_s * crowd.total_gbit_s / (double)crowd.flows / squares : NAN;
    return crowd;
}

rb_crowd *rb_crowds(const rb_summary *summary, size_t *count)
{
    const rb_result *result = summary->result;
    const rb_step *step = summary->step;
    bool incast = result->pattern == RB_INCAST;
    *count = 0;
    if (step->kind != RB_BANDWIDTH || (!incast && result->pattern != RB_BISECTION))
        return NULL;
    flow *flows = rb_alloc(step->cell_count, sizeof *flows);
    size_t flow_count = 0;
    for (uint32_t i = 0; i < step->cell_count; i++) {
        const rb_round *round = &result->rounds[step->cells[i].round];
        if (round->phase == RB_SWEEP)
            flows[flow_count++] =
                (flow){round->plan_round, incast ? step->cells[i].dst : RB_NONE, round->pass, i};
    }
    qsort(flows, flow_count, sizeof *flows, by_crowd);
    rb_crowd *crowds = NULL, *last = NULL;
    for (size_t done = 0; done < flow_count;) {
        rb_crowd crowd = first_crowd(step, flows + done, flow_count - done);
        if (!last || !belongs(&flows[done], last))
            *(last = RB_APPEND(crowds, *count)) = crowd;
        else if (badness(step, crowd.slowest) > badness(step, last->slowest))
            *last = crowd;
        done += crowd.flows;
    }
    free(flows);
    return crowds;
}

bool rb_same_series(const rb_step *a, const rb_step *b)
{
    return !strcmp(a->test, b->test) && a->kind == b->kind && a->role == b->role &&
           a->transport == b->transport && a->bidirectional == b->bidirectional;
}

bool rb_find_load_effect(const rb_summary *summary, rb_load_effect *effect)
{
    const rb_result *result = summary->result;
    rb_step wanted = *summary->step;
    wanted.role = RB_PLAIN;
    for (uint32_t i = 0; summary->step->role == RB_LOADED && i < result->step_count; i++) {
        if (!rb_same_series(&result->steps[i], &wanted) || result->steps[i].size != wanted.size)
            continue;
        rb_summary quiet = rb_summarise(result, &result->steps[i]);
        *effect = (rb_load_effect){quiet.spread.median, quiet.tail.median,
                                   summary->spread.median / quiet.spread.median,
                                   summary->tail.median / quiet.tail.median};
        rb_summary_free(&quiet);
        return true;
    }
    return false;
}

uint64_t rb_pass_count(const rb_result *result)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < result->round_count; i++)
        count = RB_MAX(count, (uint64_t)result->rounds[i].pass + 1);
    return count;
}

uint64_t rb_last_time_ms(const rb_result *result)
{
    uint64_t last = RB_MAX(result->started_ms, result->ended_ms);
    for (uint32_t i = 0; i < result->round_count; i++)
        last = RB_MAX(last, result->rounds[i].time_ms);
    return last;
}
