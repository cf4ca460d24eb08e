/* Finds the ports that share some trouble with all of their switch, their rail or their row. */
#include "check.h"

/* Marks the ports of each set of which all are `out`, on more than one host. Sets go by port. */
static void mark_whole_sets(const rb_cluster *cluster, const uint32_t *set, uint32_t set_count,
                            const bool *out, const bool *unknown, bool *shared)
{
    RB_AUTO struct {
        uint32_t hosts, last_host;
        bool any_up;
    } *sets = rb_alloc(set_count + 1, sizeof *sets);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        uint32_t own = RB_MIN(set[i], set_count), host = cluster->ports[i].host;
        if (unknown && unknown[i])
            continue;
        sets[own].hosts += !sets[own].hosts || sets[own].last_host != host;
        sets[own].last_host = host;
        sets[own].any_up |= !out[i];
    }
    for (uint32_t i = 0; i < cluster->port_count; i++)
        shared[i] |= out[i] && set[i] < set_count && !sets[set[i]].any_up && sets[set[i]].hosts > 1;
}

void rb_mark_unlisted_leaves(const rb_context *context, const bool *out, const bool *unknown,
                             bool *shared)
{
    const rb_cluster *cluster = context->cluster;
    const rb_context *plain = context->unhinted;
    if (!plain)
        return;
    RB_AUTO uint32_t *leaves = rb_alloc(cluster->port_count, sizeof *leaves);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        leaves[i] = cluster->ports[i].rail < RB_MOST_RAILS
                        ? context->group[i] * RB_MOST_RAILS + cluster->ports[i].rail
                        : RB_NONE;
    mark_whole_sets(cluster, leaves, context->group_count * RB_MOST_RAILS, out, unknown, shared);
    mark_whole_sets(cluster, plain->group, plain->group_count, out, unknown, shared);
}

bool *rb_whole_switches(const rb_context *context, const bool *out, const bool *unknown)
{
    bool *shared = rb_alloc(context->cluster->port_count, sizeof *shared);
    mark_whole_sets(context->cluster, context->group, context->group_count, out, unknown, shared);
    rb_mark_unlisted_leaves(context, out, unknown, shared);
    return shared;
}

void rb_mark_whole_rails(const rb_cluster *cluster, const bool *out, const bool *unknown,
                         bool *shared)
{
    RB_AUTO uint32_t *rails = rb_alloc(cluster->port_count, sizeof *rails);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        rails[i] = cluster->ports[i].rail;
    mark_whole_sets(cluster, rails, RB_MOST_RAILS, out, unknown, shared);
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

void rb_mark_rows(const rb_context *context, const bool *out, bool *shared)
{
    const rb_cluster *cluster = context->cluster;
    if (context->group_count || (context->pattern->chosen && !context->held.rows))
        return;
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
