/* The way that a pair's data takes through the switches, by their forwarding tables. */
#pragma once

#include "matrix.h"

enum {
    RB_LONGEST_PATH = 2 * (RB_MOST_LEGS + 2) /* there and back, with the ports' own cables */
};

/* Legs are numbered as in rb_route_table, and each port's own cable follows the links. */
typedef struct {
    uint32_t count;
    uint32_t legs[RB_LONGEST_PATH];
} rb_path;

static inline uint32_t rb_leg_count(const rb_context *context)
{
    return 2 * (context->topology.link_count + context->cluster->port_count);
}

static inline bool rb_is_link(const rb_context *context, uint32_t leg)
{
    return leg / 2 < context->topology.link_count;
}

/* Adds the way between two workers. Where it is unknown, adds their own cables and gives false. */
static inline bool rb_add_path(const rb_context *context, uint32_t from, uint32_t to, rb_path *path)
{
    uint32_t a = rb_port_index(context, from), b = rb_port_index(context, to);
    path->legs[path->count++] = 2 * (context->topology.link_count + a);
    path->legs[path->count++] = 2 * (context->topology.link_count + b) + 1;
    uint32_t count = a == b ? RB_NONE
                            : rb_route(&context->routes, context->ends[a].switch_index,
                                       &context->ends[b], path->legs + path->count);
    path->count += count == RB_NONE ? 0 : count;
    return count != RB_NONE;
}

/* Sets the path of a flow, and with `and_back` that of its answers too. */
static inline bool rb_find_path(const rb_context *context, rb_pair flow, bool and_back,
                                rb_path *path)
{
    path->count = 0;
    bool known = rb_add_path(context, flow.src, flow.dst, path);
    return and_back ? rb_add_path(context, flow.dst, flow.src, path) && known : known;
}

static inline bool rb_is_directed(const rb_matrix *matrix)
{
    return matrix->check->directed && matrix->step->kind == RB_BANDWIDTH;
}

/* The legs that the last check's reading of an edge depends on. */
static inline bool rb_edge_path(const rb_matrix *matrix, const rb_edge *edge, rb_path *path)
{
    return rb_find_path(matrix->context, (rb_pair){edge->from, edge->to}, !rb_is_directed(matrix),
                        path);
}

/* Whether a healthy pair shows that this leg does not explain a bad edge. */
static inline bool rb_is_cleared(const rb_matrix *matrix, uint32_t leg, const rb_edge *edge)
{
    return matrix->carried[leg] >= (matrix->check->quantity == RB_OF_RATE ? edge->limit : 1);
}

/* Whether other flows cannot explain a bad edge, going by its retests or by the routes. */
static inline bool rb_is_trusted(const rb_matrix *matrix, const rb_edge *edge)
{
    if (edge->firm || edge->alone || matrix->check->quantity == RB_OF_CONTACT)
        return edge->firm;
    return !rb_step_collides(matrix->step) ||
           matrix->sharing[rb_index_in_step(matrix, edge->cell)] == 1;
}

/* paths.c. Each needs routes. */
/* Expects no more of a stream than the links on its path are built to carry. */
void rb_allow_for_slower_links(const rb_matrix *matrix, rb_edge *edge);
/* Sets `sharing`, and `carried` from the edges. The second adds a pair to that. */
void rb_open_legs(rb_matrix *matrix);
rb_edge_visitor rb_clear_legs;
/* Then takes the grade off edges that collided as the routes predict. */
void rb_excuse_collisions(rb_matrix *matrix);
