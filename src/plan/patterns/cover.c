/*
 * cover: each port meets two neighbours, which test the port alone, and two distant ports. With
 * routes, pairs are added until every cable that any pair could load has been loaded both ways.
 */
#include "pattern.h"

enum {
    PARTNERS = 4,
    NEAR_ROUNDS = 2,
    MOST_FAR_ROUNDS = 6,
    MOST_TRIES = 64, /* for a partner along the line */
};

typedef struct {
    uint64_t key; /* by which they are lined up */
    const rb_port *port;
    rb_attachment end;
    uint32_t island;
    uint32_t busy_in;                  /* a round, from 1 */
    uint32_t *partners, partner_count; /* places in the line */
    uint32_t next_leaf;                /* the ways from those before it have all been loaded */
} seat;

typedef struct {
    rb_rounds *rounds;
    const rb_cluster *cluster;
    const rb_topology *topology;
    rb_routes routes;
    seat *line;
    uint32_t count;
    uint32_t *loaded_in; /* by leg: the last round that did, from 1; NULL without routes */
} covering;

static uint32_t this_round(const covering *work)
{
    return work->rounds->end_count + 1;
}

static bool can_meet(const covering *work, uint32_t a, uint32_t b)
{
    const seat *own = &work->line[a], *other = &work->line[b];
    RB_EACH (const uint32_t, partner, own->partners, own->partner_count)
        if (*partner == b)
            return false;
    return a != b && other->busy_in != this_round(work) && own->island == other->island &&
           (own->port->host != other->port->host || work->cluster->host_count == 1);
}

static uint32_t find_legs(const covering *work, uint32_t from, uint32_t to, uint32_t *legs)
{
    uint32_t count = work->loaded_in ? rb_route(&work->routes, work->line[from].end.switch_index,
                                                &work->line[to].end, legs)
                                     : 0;
    return count == RB_NONE ? 0 : count;
}

static void meet(covering *work, uint32_t a, uint32_t b)
{
    for (int way = 0; way < 2; way++) {
        uint32_t from = way ? b : a, to = way ? a : b, legs[RB_MOST_LEGS];
        seat *own = &work->line[from];
        own->busy_in = this_round(work);
        *RB_APPEND(own->partners, own->partner_count) = to;
        for (uint32_t i = find_legs(work, from, to, legs); i-- > 0;)
            work->loaded_in[legs[i]] = this_round(work);
    }
    rb_lay_pair(work->rounds, (rb_pair){work->line[a].port->worker, work->line[b].port->worker});
}

/*
 * The ports that lack partners look for one from a distance on in `order`: on their leaf, or later
 * in their island. Halves and quarters pair off with nobody left over.
 */
static void pair_along(covering *work, const uint32_t *order, uint32_t turn)
{
    static const uint32_t parts[MOST_FAR_ROUNDS] = {2, 4, 3, 5, 6, 7};
    for (uint32_t first = 0, end = 0; first < work->count; first = end) {
        while (end < work->count && work->line[end].island == work->line[first].island &&
               (turn >= NEAR_ROUNDS ||
                work->line[end].end.switch_index == work->line[first].end.switch_index))
            end++;
        uint32_t size = end - first, near = turn < NEAR_ROUNDS;
        uint32_t distance = near ? 1 : size / parts[turn - NEAR_ROUNDS];
        for (uint32_t i = near * turn; i < size + near * turn; i++) {
            uint32_t own = order[first + i % size];
            for (uint32_t more = 0; more < RB_MIN(size, MOST_TRIES); more++) {
                uint32_t other = order[first + (i + distance + more) % size];
                if (work->line[own].busy_in == this_round(work) ||
                    work->line[own].partner_count >= PARTNERS)
                    break;
                if (can_meet(work, own, other))
                    meet(work, own, other);
            }
        }
    }
    rb_end_round(work->rounds);
}

typedef enum {
    NEEDLESS,
    TAKEN, /* it has a leg that is owed, but would collide in this round */
    WANTED
} worth;

static worth worth_of(const covering *work, uint32_t from, uint32_t to)
{
    uint32_t legs[RB_MOST_LEGS];
    bool owed = false, taken = false;
    for (uint32_t i = find_legs(work, from, to, legs); i-- > 0;) {
        owed |= !work->loaded_in[legs[i]];
        taken |= work->loaded_in[legs[i]] == this_round(work);
    }
    return !owed ? NEEDLESS : taken ? TAKEN : WANTED;
}

static uint32_t end_of_leaf(const covering *work, uint32_t first)
{
    uint32_t end = first;
    while (end < work->count &&
           work->line[end].end.switch_index == work->line[first].end.switch_index)
        end++;
    return end;
}

/* A route depends on its destination, and only on the leaf of its source. */
static void load_ways_to(covering *work, uint32_t to, const uint32_t *leaves, uint32_t leaf_count)
{
    seat *own = &work->line[to];
    for (uint32_t i = own->next_leaf; i < leaf_count && own->busy_in != this_round(work); i++) {
        uint32_t leaf = (i + to) % leaf_count;
        worth found = worth_of(work, leaves[leaf], to);
        own->next_leaf += found == NEEDLESS && i == own->next_leaf;
        for (uint32_t from = leaves[leaf]; found == WANTED && from < leaves[leaf + 1]; from++) {
            if (can_meet(work, to, from)) {
                meet(work, from, to);
                return;
            }
        }
    }
}

static void load_cables(covering *work)
{
    RB_AUTO uint32_t *leaves = rb_alloc(work->count + 1, sizeof *leaves); /* where each begins */
    uint32_t leaf_count = 0;
    for (; leaves[leaf_count] < work->count; leaf_count++)
        leaves[leaf_count + 1] = end_of_leaf(work, leaves[leaf_count]);
    do {
        for (uint32_t to = 0; to < work->count; to++)
            load_ways_to(work, to, leaves, leaf_count);
    } while (rb_end_round(work->rounds));
}

/* Routes that do not fit the topology are left out. */
static void read_routes(covering *work)
{
    const rb_input *routes = &work->rounds->result->inputs[RB_ROUTES_INPUT];
    rb_error error;
    if (routes->text &&
        rb_routes_parse(routes->text, routes->origin, work->topology, &work->routes, &error))
        work->loaded_in = rb_alloc(2 * (size_t)work->topology->link_count, sizeof *work->loaded_in);
}

static void take_seat(covering *work, const rb_port *port, uint32_t island)
{
    const rb_attachment *cable = rb_cable_of(work->topology, work->cluster, port);
    seat *own = &work->line[work->count++];
    *own = (seat){.port = port, .end = {.switch_index = RB_NONE}, .island = island};
    if (cable)
        own->end = work->loaded_in
                       ? rb_routed_end(&work->routes, work->topology, work->cluster, port)
                       : *cable;
    own->key = (uint64_t)island << 44 | (uint64_t)(own->end.switch_index + 1) << 26 |
               (uint64_t)port->rail << 16 | port->host;
}

static int by_key(const void *left, const void *right)
{
    const seat *a = left, *b = right;
    return a->key != b->key ? rb_by_value(&a->key, &b->key)
                            : (a->port > b->port) - (a->port < b->port);
}

/* Rail by rail, half the line further on is the same host again. */
static int by_host(const void *left, const void *right, void *line)
{
    const seat *a = (seat *)line + *(const uint32_t *)left,
               *b = (seat *)line + *(const uint32_t *)right;
    bool one_leaf = a->island == b->island && a->end.switch_index == b->end.switch_index;
    return one_leaf && a->port->host != b->port->host ? (a->port->host > b->port->host) * 2 - 1
                                                      : by_key(a, b);
}

static void lay_out(rb_rounds *rounds, const uint32_t *island_of)
{
    const rb_cluster *cluster = &rounds->result->cluster;
    RB_AUTO seat *line = rb_alloc(cluster->driven_count, sizeof *line);
    covering work = {rounds, cluster, &rounds->result->topology, .line = line};
    read_routes(&work);
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        take_seat(&work, port, island_of[port->worker]);
    qsort(line, work.count, sizeof *line, by_key);
    RB_AUTO uint32_t *order = rb_alloc(work.count, sizeof *order);
    for (uint32_t i = 0; i < work.count; i++)
        order[i] = i;
    for (uint32_t turn = 0; turn < NEAR_ROUNDS; turn++)
        pair_along(&work, order, turn);
    if (work.loaded_in)
        load_cables(&work);
    qsort_r(order, work.count, sizeof *order, by_host, line);
    for (uint32_t turn = NEAR_ROUNDS; turn < NEAR_ROUNDS + MOST_FAR_ROUNDS; turn++)
        pair_along(&work, order, turn);
    RB_EACH (seat, own, line, work.count)
        free(own->partners);
    if (work.loaded_in)
        rb_routes_free(&work.routes);
    free(work.loaded_in);
}

const rb_pattern_code rb_cover_pattern = {.lay_out = lay_out};
