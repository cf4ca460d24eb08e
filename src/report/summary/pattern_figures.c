/* The figures of bisection, incast, loaded latency and soaks. */
#include "summary.h"

typedef struct {
    uint32_t plan_round, target, pass, cell;
} flow;

static int by_group(const void *left, const void *right)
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

static bool belongs(const flow *one, const rb_flow_group *group)
{
    return one->plan_round == group->plan_round && one->target == group->target;
}

/* The group that the flows start with. A failed flow counts, with a rate of nothing. */
static rb_flow_group first_group(const rb_step *step, const flow *flows, size_t count)
{
    rb_flow_group group = {flows->plan_round, flows->pass, flows->target,
                           .slowest = rb_cell_at(step, flows->cell)};
    double squares = 0;
    for (; count-- && belongs(flows, &group) && flows->pass == group.pass; flows++) {
        rb_cell own = rb_cell_at(step, flows->cell);
        const rb_cell *cell = &own;
        double rate = fmax(rb_cell_value(step, cell), 0);
        group.flows++;
        group.failed += cell->status != RB_OK;
        group.total_gbit_s += rate;
        squares += rate * rate;
        if (rb_worse_cell(step, cell, &group.slowest, rb_cell_value))
            group.slowest = own;
    }
    group.fairness = rb_fairness(group.total_gbit_s, squares, (double)group.flows);
    return group;
}

rb_flow_group *rb_flow_groups(const rb_summary *summary, size_t *count)
{
    const rb_result *result = summary->result;
    const rb_step *step = summary->step;
    bool incast = rb_patterns[result->pattern].one_target;
    *count = 0;
    if (step->kind != RB_BANDWIDTH || !rb_patterns[result->pattern].contends ||
        rb_patterns[result->pattern].fans)
        return NULL;
    RB_AUTO flow *flows = rb_alloc(step->cell_count, sizeof *flows);
    size_t flow_count = 0;
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        const rb_round *round = &result->rounds[cell->round];
        if (round->phase == RB_SWEEP)
            flows[flow_count++] = (flow){round->plan_round, incast ? cell->dst : RB_NONE,
                                         round->pass, (uint32_t)RB_INDEX_OF(cell)};
    }
    qsort(flows, flow_count, sizeof *flows, by_group);
    rb_flow_group *groups = NULL, *last = NULL;
    for (size_t done = 0; done < flow_count;) {
        rb_flow_group group = first_group(step, flows + done, flow_count - done);
        if (!last || !belongs(&flows[done], last))
            *(last = RB_APPEND(groups, *count)) = group;
        else if (rb_worse_cell(step, &group.slowest, &last->slowest, rb_cell_value))
            *last = group;
        done += group.flows;
    }
    return groups;
}

bool rb_find_load_effect(const rb_summary *summary, rb_load_effect *effect)
{
    const rb_result *result = summary->result;
    rb_step wanted = *summary->step;
    wanted.role = RB_PLAIN;
    uint32_t index = rb_find_step(result, &wanted);
    if (summary->step->role != RB_LOADED || index == RB_NONE)
        return false;
    rb_summary quiet = rb_summarise(result, &result->steps[index]);
    *effect = (rb_load_effect){quiet.spread.median, quiet.tail.median,
                               summary->spread.median / quiet.spread.median,
                               summary->tail.median / quiet.tail.median};
    rb_summary_free(&quiet);
    return true;
}

uint64_t rb_pass_count(const rb_result *result)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < result->round_count; i++)
        count = RB_MAX(count, (uint64_t)result->rounds[i].pass + 1);
    return count;
}
