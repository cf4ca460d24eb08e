/*
 * What the routes say of a matrix: which legs are healthy, and which low readings are collisions.
 */
#include "paths.h"

void rb_allow_for_slower_links(const rb_matrix *matrix, rb_edge *edge)
{
    const rb_context *context = matrix->context;
    if (matrix->check->needs != RB_BANDWIDTH_TEST || matrix->binds)
        return;
    const rb_port_info *port = &rb_port_of(context->cluster, edge->from)->info;
    rb_path path;
    double least = INFINITY, own = rb_cable_gbit_s(port->lanes, port->speed);
    rb_edge_path(matrix, edge, &path);
    RB_EACH (const uint32_t, leg, path.legs, path.count) {
        const rb_cable_rate *able = rb_is_link(context, *leg) ? &context->able[*leg / 2] : NULL;
        if (able && able->lanes)
            least = fmin(least, rb_cable_gbit_s(able->lanes, able->speed));
    }
    float most = (float)(rb_link_payload_gbit_s(port, port->mtu) * least / own);
    if (least < own && most < edge->expected) {
        edge->expected = most;
        edge->limit = edge->wide = fminf(edge->wide, most * (float)RB_DEFAULT_MIN_BW_PCT / 100);
    }
}

/* `flows` is by leg, and comes and goes as zeros. */
static void count_round(rb_matrix *matrix, const rb_round *round, rb_path *paths, uint32_t *flows)
{
    const rb_step *step = matrix->step;
    bool known = round->cell_count >= round->concurrent_pairs;
    RB_EACH_CELL_FROM (cell, step, RB_NO_FIGURES, round->first_cell, round->cell_count) {
        size_t i = RB_INDEX_OF(cell) - round->first_cell;
        known &= rb_find_path(matrix->context, rb_flow(step, cell->src, cell->dst),
                              step->kind != RB_BANDWIDTH, &paths[i]);
        RB_EACH (const uint32_t, leg, paths[i].legs, paths[i].count)
            flows[*leg]++;
    }
    for (size_t i = 0; i < round->cell_count; i++) {
        uint32_t most = 1;
        RB_EACH (const uint32_t, leg, paths[i].legs, paths[i].count)
            most = RB_MAX(most, flows[*leg]);
        matrix->sharing[round->first_cell + i] =
            most > 1 ? (uint8_t)RB_MIN(most, UINT8_MAX) : known;
    }
    RB_EACH (const rb_path, path, paths, round->cell_count)
        RB_EACH (const uint32_t, leg, path->legs, path->count)
            flows[*leg] = 0;
}

static void count_sharing(rb_matrix *matrix)
{
    const rb_result *result = matrix->context->result;
    matrix->sharing = rb_alloc(matrix->step->cell_count, sizeof *matrix->sharing);
    if (!rb_step_collides(matrix->step) || rb_step_runs_together(result, matrix->step))
        return;
    size_t most = 0;
    RB_EACH (const rb_round, round, result->rounds, result->round_count)
        most = RB_MAX(most, round->cell_count);
    RB_AUTO rb_path *paths = rb_alloc(most, sizeof *paths);
    RB_AUTO uint32_t *flows = rb_alloc(rb_leg_count(matrix->context), sizeof *flows);
    RB_EACH (const rb_round, round, result->rounds, result->round_count)
        if (round->step == matrix->step_index)
            count_round(matrix, round, paths, flows);
}

void rb_clear_legs(void *self, const rb_edge *edge)
{
    rb_matrix *matrix = self;
    if (edge->grade != RB_GOOD || !rb_tests_ports(matrix->context, edge))
        return;
    rb_path path;
    float carried = matrix->check->quantity == RB_OF_RATE ? edge->value : 1;
    rb_edge_path(matrix, edge, &path);
    RB_EACH (const uint32_t, leg, path.legs, path.count)
        matrix->carried[*leg] = RB_MAX(matrix->carried[*leg], carried);
}

void rb_open_legs(rb_matrix *matrix)
{
    if (!matrix->sharing)
        count_sharing(matrix);
    free(matrix->carried);
    matrix->carried = rb_alloc(rb_leg_count(matrix->context), sizeof *matrix->carried);
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        rb_clear_legs(matrix, edge);
}

/* It got its share of a link, and other pairs have shown each part of its path to be healthy. */
static bool has_only_collided(const rb_matrix *matrix, const rb_edge *edge)
{
    rb_path path;
    uint8_t flows = matrix->sharing[rb_index_in_step(matrix, edge->cell)];
    if (edge->firm || flows < 2 || edge->value * (float)flows < edge->wide * (1 - RB_EVEN_SPLIT) ||
        !rb_edge_path(matrix, edge, &path))
        return false;
    RB_EACH (const uint32_t, leg, path.legs, path.count)
        if (!rb_is_cleared(matrix, *leg, edge))
            return false;
    return true;
}

void rb_excuse_collisions(rb_matrix *matrix)
{
    if (matrix->check->needs != RB_BANDWIDTH_TEST || matrix->binds)
        return;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        if (edge->grade == RB_BAD && has_only_collided(matrix, edge)) {
            edge->grade = RB_UNGRADED;
            matrix->bad_count--;
            matrix->predicted++;
        }
    }
}
