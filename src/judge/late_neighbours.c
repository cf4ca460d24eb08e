/*
 * Late ports in `cover` with no switches known. A port's quickest partners are its neighbours,
 * which mostly share its switch. One that is on another switch is late to them too, but distant
 * ports are then hardly farther from it than from them. A late port is as much later to all.
 */
#include "like_pairs.h"

/* A merged result may have hundreds, and the search grows with their fourth power. */
static const uint32_t MOST_PARTNERS = 12;

typedef struct {
    uint32_t port;
    float us;
    uint8_t class;
} partner;

typedef struct {
    uint32_t *first; /* by port: in `partners` */
    partner *partners;
    float *best_us, *worst_us; /* by port */
    double seated_us; /* a port whose best is beyond this may share no switch with any partner */
} meetings;

static bool counts(const rb_context *context, const rb_edge *edge)
{
    return !isnan(edge->value) && rb_edge_span(context, edge) == RB_UNKNOWN_PATH &&
           !rb_edge_is_noisy(context, edge);
}

static meetings list_meetings(const rb_matrix *matrix)
{
    const rb_context *context = matrix->context;
    uint32_t ports = context->cluster->driven_count;
    meetings met = {rb_alloc(ports + 2, sizeof *met.first),
                    rb_alloc(2 * (size_t)matrix->edge_count, sizeof *met.partners),
                    rb_alloc(ports, sizeof(float)), .worst_us = rb_alloc(ports, sizeof(float))};
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        met.first[rb_port_index(context, edge->from) + 2] += counts(context, edge);
        met.first[rb_port_index(context, edge->to) + 2] += counts(context, edge);
    }
    for (uint32_t i = 0; i < ports; i++) {
        met.first[i + 2] += met.first[i + 1];
        met.best_us[i] = met.worst_us[i] = NAN;
    }
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        uint32_t ends[] = {rb_port_index(context, edge->from), rb_port_index(context, edge->to)};
        for (size_t i = 0; counts(context, edge) && i < 2; i++) {
            met.partners[met.first[ends[i] + 1]++] =
                (partner){ends[1 - i], edge->value, edge->class};
            met.best_us[ends[i]] = fminf(met.best_us[ends[i]], edge->value);
            met.worst_us[ends[i]] = fmaxf(met.worst_us[ends[i]], edge->value);
        }
    }
    return met;
}

#define EACH_PARTNER(name, met, of)                                   \
    RB_EACH (const partner, name, (met)->partners + (met)->first[of], \
             RB_MIN((met)->first[(of) + 1] - (met)->first[of], MOST_PARTNERS))

static bool is_neighbour(const meetings *met, uint32_t port, const partner *other)
{
    return other->us - met->best_us[port] < RB_LEAVING_A_LEAF_US;
}

static bool are_neighbours(const meetings *met, uint32_t port, uint32_t other)
{
    EACH_PARTNER (own, met, port)
        if (own->port == other)
            return is_neighbour(met, port, own);
    return false;
}

/*
 * The least that the port's neighbours take to a distant partner of it, or to that one's
 * neighbours; with no `distant`, to any other port. NAN if they met none.
 */
static float beside_us(const meetings *met, uint32_t port, const partner *distant)
{
    float least_us = NAN;
    EACH_PARTNER (neighbour, met, port) {
        EACH_PARTNER (theirs, met, neighbour->port)
            if (is_neighbour(met, port, neighbour) && theirs->port != port &&
                theirs->class == (distant ? distant : neighbour)->class &&
                (!distant || theirs->port == distant->port ||
                 are_neighbours(met, distant->port, theirs->port)))
                least_us = fminf(least_us, theirs->us);
    }
    return least_us;
}

/* The least by which its distant partners are later to it than to its neighbours; or NAN. */
static float lag_afar_us(const meetings *met, uint32_t port)
{
    float least_us = NAN;
    EACH_PARTNER (other, met, port)
        if (!is_neighbour(met, port, other) && met->best_us[other->port] < met->seated_us)
            least_us = fminf(least_us, other->us - beside_us(met, port, other));
    return least_us;
}

static float *find_delays(const meetings *met, uint32_t ports, double margin_us)
{
    float *delays = rb_alloc(ports, sizeof *delays);
    for (uint32_t port = 0; port < ports; port++)
        delays[port] = lag_afar_us(met, port);
    /* Parallel cables between switches may differ in length. */
    double chance_us =
        RB_LEVEL_SIGMAS * rb_spread_around(delays, ports, rb_known_quantile(delays, ports, 0.5));
    for (uint32_t port = 0; port < ports; port++) {
        float near_us = met->best_us[port] - beside_us(met, port, NULL), far_us = delays[port];
        bool late = near_us > margin_us &&
                    far_us > fmax(fmax(margin_us, chance_us), near_us - RB_LEAVING_A_LEAF_US);
        delays[port] = late ? near_us : 0;
    }
    return delays;
}

float *rb_find_late_neighbours(const rb_matrix *matrix, double *margin_us)
{
    uint32_t ports = matrix->context->cluster->driven_count;
    meetings met = list_meetings(matrix);
    float usual_us = rb_known_quantile(met.best_us, ports, 0.5);
    *margin_us = fmax(RB_NAMED_US * RB_LEVEL_PRECISION, RB_NAMED_SHARE * usual_us);
    met.seated_us = usual_us + *margin_us;
    double chance_us = RB_LEVEL_SIGMAS * rb_spread_around(met.best_us, ports, usual_us);
    *margin_us = fmax(*margin_us, chance_us);
    bool in_cabled_order =
        rb_known_quantile(met.best_us, ports, RB_IN_CABLED_ORDER) < met.seated_us &&
        rb_known_quantile(met.worst_us, ports, 0.5) - usual_us >
            fmax(RB_LEAVING_A_LEAF_US, chance_us);
    float *delays = in_cabled_order ? find_delays(&met, ports, *margin_us) : NULL;
    free(met.first);
    free(met.partners);
    free(met.best_us);
    free(met.worst_us);
    return delays;
}
