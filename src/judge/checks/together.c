/* Hosts whose ports are each sound alone, and fall short when all of them stream. */
#include "../check.h"

/* By port, in Gb/s: the best that it sent alone, or 0. */
static float *find_rates_alone(const rb_result *result, const rb_step *together)
{
    float *rates = rb_alloc(result->cluster.port_count, sizeof *rates);
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        if (step->role != RB_PLAIN || step->kind != RB_BANDWIDTH || step->gpu != together->gpu ||
            step->size != together->size)
            continue;
        RB_EACH_CELL (cell, step, RB_MEMBER(gbit_s)) {
            float *rate = &rates[result->cluster.workers[cell->src].port];
            *rate = cell->status == RB_OK ? fmaxf(*rate, cell->gbit_s) : *rate;
        }
    }
    return rates;
}

/* A port's share of the links that it has in common with others of its host, or NAN. */
static double pcie_share_gbit_s(const rb_cluster *cluster, const rb_port *own, bool gpu)
{
    const rb_adapter_info *adapter = rb_adapter_of(cluster, own);
    const rb_gpu_info *its = &own->info.gpu;
    uint32_t on_adapter = 0, on_uplink = 0, on_gpu = 0, on_cable = 0;
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count) {
        if (port->host != own->host || (!port->info.active && port != own))
            continue;
        on_adapter += rb_share_adapter(cluster, own, port);
        on_uplink += !strcmp(rb_adapter_of(cluster, port)->upstream.pci, adapter->upstream.pci);
        on_gpu += !strcmp(port->info.gpu.pci, its->pci);
        on_cable += port == own || (own->info.physical_port &&
                                    port->info.physical_port == own->info.physical_port);
    }
    double share =
        on_cable > 1 ? rb_link_payload_gbit_s(&own->info, own->info.mtu) / on_cable : NAN;
    if (gpu)
        share =
            fmin(share, rb_pcie_duplex_gbit_s(rb_awake_gt_s(&its->link), its->link.lanes) / on_gpu);
    if (!gpu || its->way != RB_VIA_SWITCH)
        share = fmin(share, rb_pcie_duplex_gbit_s(adapter->upstream.gt_s, adapter->upstream.lanes) /
                                on_uplink);
    if (!gpu || its->registration != RB_BY_DATA_DIRECT)
        share = fmin(share,
                     rb_pcie_duplex_gbit_s(adapter->pcie_gt_s, adapter->pcie_lanes) / on_adapter);
    return share;
}

typedef struct {
    double gbit_s, allowed;
    bool sure; /* nothing unseen can explain a shortfall */
} load;

/* Leaves out the flows of ports that have failed already. */
static load weigh_round(const rb_judging *work, const rb_round *round, const float *alone)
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
            allowed = fmin(allowed, fmin(alone[*end], pcie_share_gbit_s(cluster, port, step->gpu)));
            sum.sure &= rb_adapter_of(cluster, port)->path_known;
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
    RB_AUTO float *alone = find_rates_alone(result, &result->steps[index]);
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
