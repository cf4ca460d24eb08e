/*
 * Covers the bad pairs with cables, greedily. Ports' own cables compete too, so that a bad port's
 * pairs are not laid on a link that only they cross.
 */
#include "cover.h"

#include "paths.h"

/* Leaves the path with the legs that no healthy pair clears. False if it crosses no known link. */
static bool find_open_legs(const rb_matrix *matrix, const rb_edge *edge, rb_path *path)
{
    bool known = rb_edge_path(matrix, edge, path), far = false;
    uint32_t kept = 0;
    RB_EACH (const uint32_t, leg, path->legs, path->count) {
        far |= rb_is_link(matrix->context, *leg);
        if (!rb_is_cleared(matrix, *leg, edge))
            path->legs[kept++] = *leg;
    }
    path->count = kept;
    return known && far;
}

static bool has_cable(const uint32_t *legs, size_t count, uint32_t cable)
{
    RB_EACH (const uint32_t, leg, legs, count)
        if (*leg / 2 == cable)
            return true;
    return false;
}

/* There and back may cross one cable both ways. */
static void count_cables(const uint32_t *legs, size_t count, uint32_t *on_cable, int32_t times)
{
    for (size_t i = 0; i < count; i++)
        if (!has_cable(legs, i, legs[i] / 2))
            on_cable[legs[i] / 2] += (uint32_t)times;
}

static uint32_t busiest(const uint32_t *on_cable, uint32_t count)
{
    uint32_t best = 0;
    for (uint32_t i = 0; i < count; i++) /* ports come last, and win ties */
        best = on_cable[i] >= on_cable[best] ? i : best;
    return best;
}

uint32_t rb_most_on_a_cable(const rb_matrix *matrix, const uint32_t *edges, size_t count)
{
    RB_AUTO uint32_t *on_cable = rb_alloc(rb_leg_count(matrix->context) / 2, sizeof *on_cable);
    RB_EACH (const uint32_t, index, edges, count) {
        rb_path path;
        if (!matrix->edges[*index].covered && find_open_legs(matrix, &matrix->edges[*index], &path))
            count_cables(path.legs, path.count, on_cable, 1);
    }
    return on_cable[busiest(on_cable, matrix->context->topology.link_count)];
}

/* Keeps the legs of `common` whose cables `legs` has too. */
static void intersect(rb_path *common, const uint32_t *legs, size_t count)
{
    uint32_t kept = 0;
    RB_EACH (const uint32_t, leg, common->legs, common->count)
        if (has_cable(legs, count, *leg / 2))
            common->legs[kept++] = *leg;
    common->count = kept;
}

static rb_candidates links_of(const rb_context *context, const rb_path *path)
{
    rb_candidates found = {0};
    for (uint32_t i = 0; i < path->count && found.count < RB_MOST_CANDIDATES; i++)
        if (rb_is_link(context, path->legs[i]) && !has_cable(path->legs, i, path->legs[i] / 2))
            found.links[found.count++] = path->legs[i] / 2;
    return found;
}

rb_candidates rb_common_cables(const rb_matrix *matrix, const uint32_t *edges, size_t count)
{
    rb_path common = {0}, path;
    for (size_t i = 0; i < count && (!i || common.count); i++) {
        if (!find_open_legs(matrix, &matrix->edges[edges[i]], &path))
            return (rb_candidates){0};
        if (i)
            intersect(&common, path.legs, path.count);
        else
            common = path;
    }
    return links_of(matrix->context, &common);
}

/* A trusted bad edge that some cable could explain. */
typedef struct {
    size_t first; /* of its open legs */
    uint32_t count;
    uint32_t picks; /* that it crosses */
} witness;

typedef struct {
    const rb_matrix *matrix;
    witness *witnesses;
    uint32_t *legs;
    size_t witness_count, leg_count;
    uint32_t picks[RB_MOST_BAD_CABLES], pick_count;
} covering;

static bool crosses(const covering *work, const witness *seen, uint32_t cable)
{
    return has_cable(work->legs + seen->first, seen->count, cable);
}

/* Returns how many edges no cable could explain. */
static size_t find_witnesses(covering *work, const uint32_t *edges, size_t count)
{
    size_t unexplained = 0;
    RB_EACH (const uint32_t, index, edges, count) {
        const rb_edge *edge = &work->matrix->edges[*index];
        rb_path path;
        if (edge->covered || !rb_is_trusted(work->matrix, edge) ||
            !find_open_legs(work->matrix, edge, &path))
            continue;
        unexplained += !path.count && !rb_is_slight(work->matrix->check, edge);
        if (path.count)
            *RB_APPEND(work->witnesses, work->witness_count) =
                (witness){work->leg_count, .count = path.count};
        RB_EACH (const uint32_t, leg, path.legs, path.count)
            *RB_APPEND(work->legs, work->leg_count) = *leg;
    }
    return unexplained;
}

/* False if it takes too many. */
static bool pick_cables(covering *work)
{
    uint32_t cables = rb_leg_count(work->matrix->context) / 2;
    RB_AUTO uint32_t *on_cable = rb_alloc(cables, sizeof *on_cable);
    RB_EACH (const witness, seen, work->witnesses, work->witness_count)
        count_cables(work->legs + seen->first, seen->count, on_cable, 1);
    for (size_t left = work->witness_count; left;) {
        uint32_t best = busiest(on_cable, cables);
        if ((size_t)on_cable[best] * (RB_MOST_BAD_CABLES - work->pick_count) < left)
            return false;
        left -= on_cable[best];
        work->picks[work->pick_count++] = best;
        RB_EACH (witness, seen, work->witnesses, work->witness_count)
            if (crosses(work, seen, best) && !seen->picks++)
                count_cables(work->legs + seen->first, seen->count, on_cable, -1);
    }
    return true;
}

/* A healthy cable is picked first if all of its many pairs cross bad ones too. */
static void drop_needless_picks(covering *work)
{
    uint32_t kept = 0;
    RB_EACH (const uint32_t, pick, work->picks, work->pick_count) {
        bool needed = false;
        for (size_t i = 0; i < work->witness_count && !needed; i++)
            needed = work->witnesses[i].picks == 1 && crosses(work, &work->witnesses[i], *pick);
        RB_EACH (witness, seen, work->witnesses, needed ? 0 : work->witness_count)
            seen->picks -= crosses(work, seen, *pick);
        if (needed)
            work->picks[kept++] = *pick;
    }
    work->pick_count = kept;
}

/* Any cable would do that has all the pairs which only this pick explains. */
static void add_suspect(const covering *work, uint32_t pick, rb_cover *cover)
{
    const rb_context *context = work->matrix->context;
    rb_path common = {.count = 1, {2 * pick}};
    rb_suspect at = {RB_AT_CABLE, .a = pick};
    bool first = true;
    RB_EACH (const witness, seen, work->witnesses, work->witness_count) {
        if (seen->picks > 1 || !crosses(work, seen, pick))
            continue;
        RB_EACH (const uint32_t, leg, work->legs + seen->first, seen->count) {
            if (*leg / 2 == pick && rb_is_directed(work->matrix))
                at.direction |= *leg % 2 ? RB_INBOUND : RB_OUTBOUND;
            if (*leg / 2 != pick && first)
                common.legs[common.count++] = *leg;
        }
        intersect(&common, work->legs + seen->first, seen->count);
        first = false;
    }
    RB_EACH (const uint32_t, leg, common.legs, common.count)
        if (!rb_is_link(context, *leg))
            return; /* a port is as likely, and is tried as any other suspect */
    *RB_APPEND(cover->suspects, cover->count) = (rb_cable_suspect){at, links_of(context, &common)};
}

static bool ends_at(const rb_context *context, const rb_cable_suspect *suspect, uint32_t index)
{
    const rb_switch_link *link = &context->topology.links[suspect->at.a];
    return suspect->at.place == RB_AT_CABLE && (link->a == index || link->b == index);
}

/* Many bad cables of a switch that has no good one are one fault. */
static void join_by_switch(const rb_matrix *matrix, rb_cover *cover)
{
    const rb_topology *topology = &matrix->context->topology;
    RB_AUTO bool *works = rb_alloc(topology->switch_count, sizeof *works);
    for (uint32_t leg = 0; leg < 2 * topology->link_count; leg++)
        if (matrix->carried[leg] > 0)
            works[topology->links[leg / 2].a] = works[topology->links[leg / 2].b] = true;
    for (uint32_t index = 0; index < topology->switch_count; index++) {
        uint32_t own = 0, kept = 0;
        RB_EACH (const rb_cable_suspect, suspect, cover->suspects, works[index] ? 0 : cover->count)
            own += ends_at(matrix->context, suspect, index);
        if (own <= RB_MOST_CABLES_OF_A_SWITCH)
            continue;
        RB_EACH (const rb_cable_suspect, suspect, cover->suspects, cover->count)
            if (!ends_at(matrix->context, suspect, index))
                cover->suspects[kept++] = *suspect;
        cover->suspects[kept] = (rb_cable_suspect){
            .at = {RB_AT_CABLES, index,
                   .direction = rb_is_directed(matrix) ? RB_BOTH_WAYS : RB_NO_DIRECTION}};
        cover->count = kept + 1;
    }
}

rb_cover rb_find_cover(const rb_matrix *matrix, const uint32_t *edges, size_t count)
{
    covering work = {.matrix = matrix};
    size_t unexplained = find_witnesses(&work, edges, count);
    rb_cover cover = {.contradicted =
                          unexplained >= RB_FEWEST_OFF_ROUTE &&
                          (double)unexplained >= RB_OFF_ROUTE_SHARE * (double)work.witness_count};
    if (!cover.contradicted && pick_cables(&work)) {
        drop_needless_picks(&work);
        RB_EACH (const uint32_t, pick, work.picks, work.pick_count)
            if (rb_is_link(matrix->context, 2 * *pick))
                add_suspect(&work, *pick, &cover);
        join_by_switch(matrix, &cover);
    }
    free(work.witnesses);
    free(work.legs);
    return cover;
}

bool rb_crosses_another(const rb_matrix *matrix, const rb_cover *cover,
                        const rb_cable_suspect *suspect, const rb_edge *edge)
{
    RB_EACH (const rb_cable_suspect, other, cover->suspects, cover->count)
        if (other != suspect && rb_passes(matrix->context, edge, &other->at, other->at.direction))
            return true;
    return false;
}
