/* Whom to blame for ports that are behind their baseline. */
#include "check.h"

/*
 * Whether it can have taken a port's best partners. Among all pairs, one bad port or pair cannot.
 */
static bool can_move_levels(const rb_matrix *matrix, const rb_cause *cause)
{
    rb_place place = cause->at.place;
    bool narrow = place == RB_AT_PORT || place == RB_AT_PAIR;
    bool measured = rb_main_symptom(cause)->check->source != RB_BASELINE &&
                    rb_main_symptom(cause)->check->needs;
    return narrow ? cause->fails && !matrix->context->pattern->complete
                  : measured && (cause->fails || place < RB_AT_CORE);
}

/*
 * By port, for the caller to free: the index of a cause elsewhere that some of its pairs pass, or
 * RB_NONE. A level rests on few pairs, so that cause may be what has moved it.
 */
static uint32_t *find_other_causes(const rb_judging *work, const rb_matrix *matrix)
{
    const rb_context *context = work->context;
    size_t bytes = context->cluster->port_count * sizeof(uint32_t);
    uint32_t *other = memset(rb_alloc(bytes, 1), 0xff, bytes);
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count) {
        /* Failed pairs have no edge. */
        RB_EACH (const rb_cell, cell, matrix->cells.items,
                 can_move_levels(matrix, cause) ? matrix->own_cells : 0) {
            if (!rb_passes(context, &(rb_edge){cell->src, .to = cell->dst}, &cause->at,
                           RB_NO_DIRECTION))
                continue;
            const uint32_t ends[] = {rb_port_index(context, cell->src),
                                     rb_port_index(context, cell->dst)};
            RB_EACH (const uint32_t, end, ends, RB_COUNT(ends))
                if ((cause->at.place != RB_AT_PORT || cause->at.a != *end) &&
                    (cause->fails || other[*end] == RB_NONE))
                    other[*end] = (uint32_t)(cause - work->causes.items);
        }
    }
    return other;
}

/*
 * By port, for the caller to free: it has lost a good part of what the least of the `ports` has,
 * with its best partner too. A switch's delay near the margin takes only some ports across it.
 */
static bool *find_lagging(const rb_cluster *cluster, const rb_causes *ports, const rb_lag *lags)
{
    bool *lagging = rb_alloc(cluster->port_count, sizeof *lagging);
    float least = INFINITY;
    RB_EACH (const rb_cause, port, ports->items, ports->count)
        least = fminf(least, lags[port->at.a].level);
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        lagging[i] = fminf(lags[i].level, lags[i].best) > RB_COMMON_LAG_SHARE * least;
    return lagging;
}

/* By port, for the caller to free: in a sparse pattern, a partner among the `ports` is worse. */
static bool *find_dragged(const rb_matrix *matrix, const rb_causes *ports, const rb_lag *lags)
{
    const rb_context *context = matrix->context;
    RB_AUTO float *lag = rb_alloc(context->cluster->port_count, sizeof *lag);
    bool *dragged = rb_alloc(context->cluster->port_count, sizeof *dragged);
    RB_EACH (const rb_cause, port, ports->items, ports->count)
        lag[port->at.a] = fminf(lags[port->at.a].level, lags[port->at.a].slowest);
    for (const rb_edge *edge = matrix->edges; !context->pattern->complete && edge < matrix->end;
         edge++) {
        uint32_t from = rb_port_index(context, edge->from), to = rb_port_index(context, edge->to);
        dragged[from] |= lag[to] > lag[from];
        dragged[to] |= lag[from] > lag[to];
    }
    return dragged;
}

/*
 * By port, for the caller to free: no port is much faster now, so it may only have lost the
 * partners that were as fast as itself.
 */
static bool *find_unmatched(const rb_cluster *cluster, const rb_causes *ports, const rb_lag *lags)
{
    bool *unmatched = rb_alloc(cluster->port_count, sizeof *unmatched);
    float top = 0;
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        top = fmaxf(top, lags[i].gbit_s);
    RB_EACH (const rb_cause, port, ports->items, ports->count > 1 ? ports->count : 0) {
        const rb_lag *own = &lags[port->at.a];
        unmatched[port->at.a] = own->gbit_s > 0 && !own->downgraded &&
                                1 - own->gbit_s / top < RB_BEST_FOLLOWS_SHARE * own->best;
    }
    return unmatched;
}

/* Its neighbours' own failures may be all that a healthy port shows. */
static bool has_failed_neighbour(const rb_judging *work, uint32_t port, bool on_switch)
{
    const rb_context *context = work->context;
    const rb_port *ports = context->cluster->ports;
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count)
        if (cause->fails && cause->at.place == RB_AT_PORT && rb_main_symptom(cause)->check->needs &&
            (on_switch ? context->group[cause->at.a] == context->group[port]
                       : ports[cause->at.a].rail == ports[port].rail))
            return true;
    return false;
}

void rb_accuse_behind(rb_judging *work, const rb_check *check, const rb_matrix *matrix,
                      const rb_causes *ports, const rb_lag *lags)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    if (!ports->count)
        return;
    RB_AUTO uint32_t *other = find_other_causes(work, matrix);
    RB_AUTO bool *dragged = find_dragged(matrix, ports, lags);
    RB_AUTO bool *unmatched = find_unmatched(cluster, ports, lags);
    bool all_unmatched = true;
    RB_EACH (const rb_cause, port, ports->items, ports->count)
        all_unmatched &= unmatched[port->at.a];
    RB_AUTO bool *lagging = find_lagging(cluster, ports, lags);
    RB_AUTO bool *unknown = rb_alloc(cluster->port_count, sizeof *unknown);
    RB_AUTO bool *on_rail = rb_alloc(cluster->port_count, sizeof *on_rail);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        unknown[i] = i >= cluster->driven_count || isnan(lags[i].level);
    RB_AUTO bool *on_switch = rb_whole_switches(context, lagging, unknown);
    rb_mark_whole_rails(cluster, lagging, unknown, on_rail);
    rb_mark_rows(context, lagging, on_rail);
    RB_EACH (const rb_cause, port, ports->items, ports->count) {
        uint32_t own = port->at.a;
        rb_suspect at = port->at;
        const rb_cause *known = rb_cause_at(&work->causes, &at);
        bool shared = on_switch[own] || on_rail[own];
        if (known && (known->fails || !(shared || dragged[own] || unmatched[own]))) {
            /* This is one more of its symptoms. */
        } else if (other[own] != RB_NONE) {
            if (work->causes.items[other[own]].fails)
                continue;
            at = work->causes.items[other[own]].at;
        } else if (shared) {
            if (has_failed_neighbour(work, own, on_switch[own]))
                continue;
            at = on_switch[own] && context->group_count > 1
                     ? (rb_suspect){RB_AT_SWITCH, .a = context->group[own]}
                     : (rb_suspect){.place = RB_AT_FABRIC};
        } else if (all_unmatched) {
            at = (rb_suspect){.place = RB_AT_FABRIC};
        } else if (dragged[own] || unmatched[own]) {
            continue;
        }
        rb_causes_add(&work->causes, at, check, port->symptoms[check->id], true);
    }
}
