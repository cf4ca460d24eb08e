/*
 * In all-to-all a slow port or link looks like contention, and may be the usual. So the most
 * suspect flows are measured alone, where their ports' rates apply.
 */
#include "load.h"
#include "suspects.h"

typedef struct {
    rb_pair pair;
    float share; /* of what its slower port is able to carry */
} flow;

typedef struct {
    const rb_context *context;
    flow *flows; /* the slowest first */
    size_t count;
    bool *taken; /* by port */
    rb_pair *chosen;
    uint32_t chosen_count;
} choice;

static int by_share(const void *left, const void *right)
{
    const flow *a = left, *b = right;
    return (a->share > b->share) - (a->share < b->share);
}

/* Those of the step's last pass. Returns the rounds that they ran in. */
static uint32_t list_flows(choice *work, uint32_t step)
{
    const rb_context *context = work->context;
    const rb_result *result = context->result;
    uint32_t rounds = 0;
    RB_EACH (const rb_round, round, result->rounds, result->round_count) {
        if (round->step != step || round->phase != RB_SWEEP || !round->concurrent_pairs ||
            round->pass != result->rounds[result->round_count - 1].pass)
            continue;
        rounds++;
        RB_EACH_CELL_FROM (cell, &result->steps[step], RB_MEMBER(gbit_s), round->first_cell,
                           round->cell_count) {
            float able = fminf(context->able_gbit_s[rb_port_index(context, cell->src)],
                               context->able_gbit_s[rb_port_index(context, cell->dst)]);
            if (cell->status == RB_OK && cell->gbit_s >= 0 && able >= 1 &&
                !rb_on_one_host(context->cluster, cell->src, cell->dst))
                *RB_APPEND(work->flows, work->count) =
                    (flow){{cell->src, cell->dst}, cell->gbit_s / able};
        }
    }
    if (work->count)
        qsort(work->flows, work->count, sizeof *work->flows, by_share);
    return rounds;
}

static void choose(choice *work, rb_pair pair)
{
    bool *from = &work->taken[rb_port_index(work->context, pair.src)],
         *to = &work->taken[rb_port_index(work->context, pair.dst)];
    if (*from || *to)
        return;
    *from = *to = true;
    *RB_APPEND(work->chosen, work->chosen_count) = pair;
}

/* A port's fastest flow is the likeliest to be limited by nothing else. */
static void choose_for_low_ports(choice *work, uint32_t rounds)
{
    uint32_t workers = work->context->cluster->worker_count,
             most = work->chosen_count + RB_SPOT_CHECKS;
    RB_AUTO flow *totals = rb_alloc(2 * (size_t)workers, sizeof *totals); /* sent, and received */
    RB_EACH (const flow, own, work->flows, work->count) {
        flow *sides[] = {&totals[own->pair.src], &totals[workers + own->pair.dst]};
        for (size_t i = 0; i < 2; i++)
            *sides[i] = (flow){own->pair, sides[i]->share + own->share / (float)rounds};
    }
    qsort(totals, 2 * (size_t)workers, sizeof *totals, by_share);
    RB_EACH (const flow, side, totals, 2 * (size_t)workers)
        if (side->pair.src != side->pair.dst && side->share < RB_SPOT_CHECKED_SHARE &&
            work->chosen_count < most)
            choose(work, side->pair);
}

static void choose_slowest(choice *work)
{
    uint32_t most = work->chosen_count + RB_SPOT_CHECKS;
    /* The low ports' fastest flows may have taken every port behind a slow link. */
    memset(work->taken, 0, work->context->cluster->port_count * sizeof *work->taken);
    RB_EACH (const flow, own, work->flows, work->count)
        if (work->chosen_count < most &&
            own->share < RB_SPOT_CHECKED_SHARE * work->flows[work->count - 1].share)
            choose(work, own->pair);
}

void rb_plan_fastest_flow(const rb_matrix *matrix, uint32_t port, rb_doubts *doubts)
{
    const rb_context *context = matrix->context;
    const rb_cell *fastest = NULL;
    RB_EACH (const rb_cell, cell, matrix->cells.items, matrix->own_cells)
        if ((rb_port_index(context, cell->src) == port ||
             rb_port_index(context, cell->dst) == port) &&
            context->result->rounds[cell->round].phase == RB_SWEEP &&
            !rb_on_one_host(context->cluster, cell->src, cell->dst) &&
            cell->gbit_s > (fastest ? fastest->gbit_s : 0))
            fastest = cell;
    if (fastest && !matrix->edges[matrix->edge_of[fastest - matrix->cells.items]].alone)
        *RB_APPEND(doubts->alone, doubts->alone_count) = (rb_pair){fastest->src, fastest->dst};
}

void rb_spot_check(const rb_context *context, uint32_t step, rb_measure_fn *measure, void *caller)
{
    RB_AUTO bool *taken = rb_alloc(context->cluster->port_count, sizeof *taken);
    choice work = {context, .taken = taken};
    uint32_t rounds = list_flows(&work, step);
    choose_for_low_ports(&work, rounds);
    choose_slowest(&work);
    for (uint32_t i = 0; i < work.chosen_count && measure(caller, step, &work.chosen[i], 1); i++)
        continue;
    free(work.flows);
    free(work.chosen);
}
