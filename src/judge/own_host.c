/* The verdict of a check of one host, where nothing is shared with other hosts. */
#include "check.h"

static bool is_looped(const rb_cluster *cluster, uint32_t port)
{
    RB_EACH (const rb_worker, worker, cluster->workers, cluster->worker_count)
        if (worker->port == port && worker != &cluster->workers[cluster->ports[port].worker])
            return true;
    return false;
}

bool rb_loops_back(const rb_result *result)
{
    return result->step_count && result->cluster.worker_count > result->cluster.driven_count;
}

static bool is_users_limit(const rb_context *context, const rb_evidence *seen)
{
    if (seen->source != RB_PORT_RATE)
        return seen->source == RB_LIMIT || seen->source == RB_BASELINE;
    rb_limit_set set = rb_limits_of_step(&context->limits, &context->result->steps[seen->step]);
    return rb_has_min_bw(&set);
}

/*
 * Where all ports but one are late, the best pairs have one late end and the others two. Those
 * best pairs then clear nobody.
 */
static bool has_two_late_ends(const rb_context *context, const rb_evidence *seen)
{
    return seen->check->id == RB_CHECK_LATENCY && seen->expected > RB_LATE_END_US &&
           context->result->steps[seen->step].size < RB_SMALLEST_STREAM_SIZE &&
           fabs(seen->measured / seen->expected - 2) < RB_LATE_ENDS_TOLERANCE;
}

/* Whether each of a pair's ports did well with a third. */
static bool is_between_switches(const rb_judging *work, const rb_finding *finding)
{
    const rb_cluster *cluster = work->context->cluster;
    uint32_t others = 0;
    RB_EACH (const rb_evidence, seen, finding->evidence, finding->evidence_count)
        if (is_users_limit(work->context, seen) || has_two_late_ends(work->context, seen))
            return false;
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        others += !rb_blames(finding, i) && cluster->ports[i].info.active &&
                  !rb_failure_of(work->judgement, i) &&
                  cluster->ports[i].network == cluster->ports[*finding->ports].network;
    return others && finding->check->source == RB_LIKE_PAIRS;
}

static void give_to_host(const rb_judging *work, rb_finding *finding)
{
    const rb_cluster *cluster = work->context->cluster;
    if (finding->scope == RB_SCOPE_PAIR && is_between_switches(work, finding)) {
        finding->fails = false;
        return;
    }
    finding->scope = RB_SCOPE_HOST;
    if (finding->port_count)
        return;
    finding->at = (rb_suspect){RB_AT_HOST, .direction = finding->at.direction};
    for (uint32_t i = 0; i < cluster->port_count; i++)
        *RB_APPEND(finding->ports, finding->port_count) = i;
}

void rb_conclude_own_host(rb_judging *work)
{
    const rb_cluster *cluster = work->context->cluster;
    rb_judgement *judgement = work->judgement;
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count)
        if (finding->fails && finding->scope > RB_SCOPE_HOST)
            give_to_host(work, finding);
    RB_AUTO uint32_t *looped = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; rb_loops_back(work->context->result) && i < cluster->driven_count; i++)
        if (is_looped(cluster, i))
            *RB_APPEND(looped, count) = i;
    rb_add_port_list(&judgement->remarks, cluster,
                     "A loopback shows the adapter and its PCIe path, and not the cable or the "
                     "switch port. These reach no other port of the host, and were looped back:",
                     looped, count);
    rb_add_sentence(&judgement->remarks,
                    "This host was checked alone, so the way to other hosts was not tested.");
}
