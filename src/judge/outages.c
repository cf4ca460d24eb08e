/* Ports that fail together are their switch's fault, or the subnet manager's, and drain nobody. */
#include "check.h"

static bool is_outage(const rb_finding *finding, rb_check_id id)
{
    /* Of a rail that is silent, the last two ports are left as a pair. */
    rb_scope widest = id == RB_CHECK_CONNECTION ? RB_SCOPE_PAIR : RB_SCOPE_HOST;
    return finding->scope <= widest && finding->evidence->check->id == id;
}

/* Marks the ports of each set of which all are `out`, on more than one host. Sets go by port. */
static void mark_whole_sets(const rb_cluster *cluster, const uint32_t *set, uint32_t set_count,
                            const bool *out, bool *shared)
{
    RB_AUTO struct {
        uint32_t hosts, last_host;
        bool any_up;
    } *sets = rb_alloc(set_count + 1, sizeof *sets);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        uint32_t own = RB_MIN(set[i], set_count), host = cluster->ports[i].host;
        sets[own].hosts += !sets[own].hosts || sets[own].last_host != host;
        sets[own].last_host = host;
        sets[own].any_up |= !out[i];
    }
    for (uint32_t i = 0; i < cluster->port_count; i++)
        shared[i] |= set[i] < set_count && !sets[set[i]].any_up && sets[set[i]].hosts > 1;
}

static void mark_whole_rails(const rb_cluster *cluster, const bool *out, bool *shared)
{
    RB_AUTO uint32_t *rails = rb_alloc(cluster->port_count, sizeof *rails);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        rails[i] = cluster->ports[i].rail;
    mark_whole_sets(cluster, rails, RB_MOST_RAILS, out, shared);
}

bool *rb_whole_switches(const rb_context *context, const bool *out)
{
    bool *shared = rb_alloc(context->cluster->port_count, sizeof *shared);
    mark_whole_sets(context->cluster, context->group, context->group_count, out, shared);
    return shared;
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
    bool *shared = rb_whole_switches(context, out);
    mark_whole_rails(cluster, out, shared);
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

static bool is_own(const rb_finding *finding, rb_check_id id)
{
    return finding->check->id == id && finding->scope <= RB_SCOPE_HOST && finding->fails;
}

typedef void marker(const rb_cluster *cluster, const bool *out, bool *shared);

/* The ports of failures up to the `widest` scope are out. Returns the joint finding, or NULL. */
static const rb_finding *join_marked(rb_judging *work, rb_check_id id, rb_scope widest,
                                     marker *mark)
{
    const rb_cluster *cluster = work->context->cluster;
    rb_judgement *judgement = work->judgement;
    RB_AUTO bool *out = rb_alloc(2 * (size_t)cluster->port_count, sizeof *out);
    bool *shared = out + cluster->port_count;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports,
                 finding->check->id == id && finding->fails && finding->scope <= widest
                     ? finding->port_count
                     : 0)
            out[*port] = true;
    mark(cluster, out, shared);
    rb_finding *all = NULL;
    size_t kept = 0;
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count) {
        bool joins = is_own(finding, id);
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            joins &= shared[*port];
        if (joins && all) {
            RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
                *RB_APPEND(all->ports, all->port_count) = *port;
            rb_finding_free(finding);
            continue;
        }
        judgement->findings[kept++] = *finding;
        if (joins) {
            all = &judgement->findings[kept - 1];
            all->at = (rb_suspect){.place = RB_AT_PORTS};
            all->scope = RB_SCOPE_FABRIC;
            all->evidence->total = 0; /* its partners say nothing of the others' */
        }
    }
    judgement->finding_count = kept;
    return all;
}

void rb_join_rails(rb_judging *work, rb_check_id id)
{
    join_marked(work, id, RB_SCOPE_HOST, mark_whole_rails);
}

/* A host may be left out of a row, since its pairs with both neighbours are theirs too. */
static uint32_t count_row(const bool *out, int64_t hosts, int64_t from, int64_t step)
{
    uint32_t count = 0;
    for (int64_t at = from + step, last = from;
         at >= 0 && at < hosts && (at - last) * step <= 2 && count < RB_FEWEST_IN_A_ROW;
         at += step) {
        count += out[at];
        last = out[at] ? at : last;
    }
    return count;
}

/* Marks the ports of one rail on hosts that follow each other in the launch. */
static void mark_rows(const rb_cluster *cluster, const bool *out, bool *shared)
{
    size_t hosts = cluster->host_count;
    RB_AUTO bool *rails = rb_alloc((RB_MOST_RAILS + 1) * hosts, sizeof *rails); /* each by host */
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        rails[RB_MIN(cluster->ports[i].rail, RB_MOST_RAILS) * hosts + cluster->ports[i].host] |=
            out[i];
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_port *port = &cluster->ports[i];
        const bool *row = rails + RB_MIN(port->rail, RB_MOST_RAILS) * hosts;
        shared[i] |= out[i] && 1 + count_row(row, cluster->host_count, port->host, -1) +
                                       count_row(row, cluster->host_count, port->host, 1) >=
                                   RB_FEWEST_IN_A_ROW;
    }
}

void rb_join_rows(rb_judging *work)
{
    static const rb_check_id ids[] = {RB_CHECK_LATENCY, RB_CHECK_BANDWIDTH, RB_CHECK_MIN_BW,
                                      RB_CHECK_BASELINE};
    const rb_context *context = work->context;
    if (context->group_count || context->pattern->complete ||
        (context->pattern->chosen && !context->held.rows))
        return;
    RB_EACH (const rb_check_id, id, ids, RB_COUNT(ids)) {
        const rb_finding *all = join_marked(work, *id, RB_SCOPE_PAIR, mark_rows);
        if (all)
            rb_add_port_list(
                &work->judgement->remarks, context->cluster,
                "These are next to each other in the launch, so their switch may be at "
                "fault, and they are not drained. Give --topology to tell:",
                all->ports, all->port_count);
    }
}
