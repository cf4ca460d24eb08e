/* Trouble that all pairs within hosts share, which comparing them with each other cannot show. */
#include "check.h"

void rb_report_pairs_in_hosts(const rb_judging *work)
{
    const rb_result *result = work->context->result;
    const rb_cluster *cluster = &result->cluster;
    bool possible = !work->context->software && cluster->worker_count > cluster->host_count;
    RB_EACH (const rb_step, step, result->steps, possible ? result->step_count : 0) {
        if (!rb_has_levels(step) || rb_step_runs_together(result, step))
            continue;
        bool rate = step->kind == RB_BANDWIDTH;
        float best[2] = {NAN, NAN}; /* between hosts, and within one */
        RB_EACH_CELL (cell, step, RB_MEMBER(gbit_s) | RB_MEMBER(median_us)) {
            float *own = &best[rb_on_one_host(cluster, cell->src, cell->dst)];
            if (cell->status == RB_OK)
                *own = rate ? fmaxf(*own, cell->gbit_s) : fminf(*own, cell->median_us);
        }
        if (rate ? RB_IN_HOST_FACTOR * best[1] < best[0]
                 : best[1] > RB_IN_HOST_FACTOR * best[0] + RB_UNKNOWN_PATH_US)
            rb_add_sentence(
                &work->judgement->remarks,
                "In %s, the best pair within a host reads %.3g %s, and the best between "
                "hosts %.3g. Check the hosts' routing rules, and the links between rails.",
                rb_step_title(step).text, best[1], rate ? "Gb/s" : "us", best[0]);
    }
}
