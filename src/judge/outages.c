/* Ports that fail together are their switch's fault, or the subnet manager's, and drain nobody. */
#include "check.h"

static bool is_outage(const rb_finding *finding, rb_check_id id)
{
    /* Of a rail that is silent, the last two ports are left as a pair. */
    rb_scope widest = id == RB_CHECK_CONNECTION ? RB_SCOPE_PAIR : RB_SCOPE_HOST;
    return finding->scope <= widest && finding->evidence->check->id == id;
}

/* Cables do not fail in the same second, whether or not their switch is known. */
static void mark_simultaneous(const rb_judgement *judgement, const rb_cluster *cluster,
                              bool *shared)
{
    RB_EACH (const rb_finding, own, judgement->findings, judgement->finding_count) {
        uint32_t hosts[RB_FEWEST_TO_SHARE], count = 0;
        RB_EACH (const rb_finding, other, judgement->findings,
                 is_outage(own, RB_CHECK_FLAP) ? judgement->finding_count : 0) {
            if (count == RB_COUNT(hosts))
                break;
            if (!is_outage(other, RB_CHECK_FLAP) ||
                fabs((double)own->evidence->time_ms - (double)other->evidence->time_ms) >
                    1e3 * RB_SIMULTANEOUS_S)
                continue;
            uint32_t known = 0;
            hosts[count] = cluster->ports[*other->ports].host;
            while (hosts[known] != hosts[count])
                known++;
            count += known == count;
        }
        RB_EACH (const uint32_t, port, own->ports, count == RB_COUNT(hosts) ? own->port_count : 0)
            shared[*port] = true;
    }
}

static bool *find_shared(const rb_judging *work, rb_check_id id)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    RB_AUTO bool *out = rb_alloc(cluster->port_count, sizeof *out);
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports,
                 is_outage(finding, id) ? finding->port_count : 0)
            out[*port] = true;
    bool *shared = rb_whole_switches(context, out, NULL);
    rb_mark_whole_rails(cluster, out, NULL, shared);
    if (id == RB_CHECK_FLAP)
        mark_simultaneous(work->judgement, cluster, shared);
    return shared;
}

/* Whether it says no more than that those ports were out. */
static bool is_covered(const rb_finding *finding, rb_check_id id, const bool *shared,
                       bool everywhere)
{
    bool covered = finding->port_count || everywhere;
    RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
        covered &= shared[*port];
    return covered && (is_outage(finding, id) || (finding->scope > RB_SCOPE_HOST &&
                                                  finding->check->quantity == RB_OF_CONTACT));
}

static void join(rb_judging *work, rb_check_id id)
{
    rb_judgement *judgement = work->judgement;
    uint32_t total = work->context->cluster->port_count, count = 0;
    RB_AUTO bool *shared = find_shared(work, id);
    RB_AUTO uint32_t *ports = NULL;
    for (uint32_t i = 0; i < total; i++)
        if (shared[i])
            *RB_APPEND(ports, count) = i;
    if (!count)
        return;
    const rb_finding *first = judgement->findings, *end = first + judgement->finding_count;
    while (first < end &&
           (!is_outage(first, id) || first->scope > RB_SCOPE_HOST || !shared[*first->ports]))
        first++;
    if (first == end)
        return;
    rb_evidence evidence = *first->evidence;
    evidence.total = 0; /* its partners say nothing of the others' */
    size_t before = judgement->finding_count, kept = 0;
    rb_add_shared_finding(work, true, evidence, ports, count);
    for (size_t i = 0; i < judgement->finding_count; i++) {
        if (i < before && is_covered(&judgement->findings[i], id, shared, count == total))
            rb_finding_free(&judgement->findings[i]);
        else
            judgement->findings[kept++] = judgement->findings[i];
    }
    judgement->finding_count = kept;
}

void rb_join_outages(rb_judging *work)
{
    join(work, RB_CHECK_DOWN);
    join(work, RB_CHECK_FLAP);
    join(work, RB_CHECK_CONNECTION);
}
