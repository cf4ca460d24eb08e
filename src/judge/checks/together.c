/* Hosts whose ports are each sound alone, and fall short when all of them stream. */
#include "../check.h"
#include "../load.h"

typedef struct {
    double gbit_s, allowed;
    bool sure; /* nothing unseen can explain a shortfall */
} load;

/* A job streams such ports in turns, so one GPU need not fill them all. */
static bool shares_its_gpu(const rb_cluster *cluster, const rb_port *own)
{
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        if (port != own && port->info.active && !strcmp(port->info.gpu.pci, own->info.gpu.pci))
            return true;
    return false;
}

/* Leaves out the flows of ports that have failed already. */
static load weigh_round(const rb_judging *work, const rb_round *round, const rb_alone *alone)
{
    const rb_cluster *cluster = work->context->cluster;
    const rb_step *step = &work->context->result->steps[round->step];
    load sum = {.sure = true};
    RB_EACH_CELL_FROM (cell, step, RB_ALL_MEMBERS, round->first_cell, round->cell_count) {
        const uint32_t ends[] = {cluster->workers[cell->src].port,
                                 cluster->workers[cell->dst].port};
        if (cell->status != RB_OK || rb_failure_of(work->judgement, ends[0]) ||
            rb_failure_of(work->judgement, ends[1]))
            continue;
        double allowed = INFINITY;
        RB_EACH (const uint32_t, end, ends, RB_COUNT(ends)) {
            const rb_port *port = &cluster->ports[*end];
            allowed = fmin(allowed, fmin(alone[*end].sent, alone[*end].pcie_share));
            sum.sure &= rb_adapter_of(cluster, port)->path_known &&
                        !(step->gpu && shares_its_gpu(cluster, port));
        }
        sum.gbit_s += cell->gbit_s;
        sum.allowed += ends[0] == ends[1] ? allowed / 2 : allowed; /* a loopback has two flows */
        sum.sure &= !rb_cell_is_noisy(work->context, cell) &&
                    !(cell->off_cpu_pct > 100 * RB_OFF_CPU_BANDWIDTH);
    }
    return sum;
}

static void judge_step(rb_judging *work, const rb_check *check, uint32_t index)
{
    const rb_result *result = work->context->result;
    RB_AUTO rb_alone *alone = rb_find_rates_alone(result, &result->steps[index]);
    load best = {0};
    RB_EACH (const rb_round, round, result->rounds, result->round_count) {
        load own = round->step == index && round->phase == RB_SWEEP
                       ? weigh_round(work, round, alone)
                       : (load){0};
        if (own.allowed > 0 && own.gbit_s * best.allowed >= best.gbit_s * own.allowed)
            best = own;
    }
    if (best.gbit_s >= RB_AT_ONCE_NAMED_SHARE * best.allowed)
        return;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.step = index;
    evidence.measured = best.gbit_s;
    evidence.expected = best.allowed;
    evidence.limit = RB_AT_ONCE_FAILING_SHARE * best.allowed;
    rb_add_finding(work, (rb_suspect){.place = RB_AT_HARDWARE},
                   best.sure && best.gbit_s < evidence.limit, evidence);
}

/* A software device's ports share the cores that do their work. */
static void find_shortfalls(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    size_t before = work->judgement->finding_count;
    for (uint32_t i = 0; !work->context->software && i < result->step_count &&
                         work->judgement->finding_count == before;
         i++)
        if (result->steps[i].role == RB_ALL_AT_ONCE &&
            result->steps[i].size >= RB_SMALLEST_STREAM_SIZE)
            judge_step(work, check, i);
}

const rb_check_code rb_together_check = {.find = find_shortfalls};
