/* How long a batch takes on a healthy fabric. */
#include "rdmabench/plan.h"

enum {
    MODIFIES = 4,            /* of each QP in a session */
    SETTLING_SAMPLES = 1300, /* with the warm-up's */
    RAMP_MESSAGES = 12,
    BYTES_A_PAIR = 56, /* of answers; orders are mostly runs */
};

const rb_costs rb_hardware_costs = {50e-6, 5e-6, 1e-9, 1e-3, 0.25e-3, 4e-6, 0.5e-6};
/* As measured under emulation. */
static const rb_costs software_costs = {2e-3, 2e-4, 1e-8, 2e-3, 1e-3, 4e-4, 1e-5};
static const double CHECKING_S_A_BYTE = 1e-9;

static double messages_s(const rb_costs *costs, uint32_t count, uint32_t hops)
{
    return count * hops * (costs->hop_s + 2 * costs->message_s);
}

double rb_connecting_s(const rb_costs *costs, const rb_pair_settings *pair, bool kept,
                       uint32_t hops)
{
    const rb_conn_settings *conn = &pair->conn;
    double making_s = rb_conn_is_reusable(conn) ? 0 : 2 * (conn->qps + 2) * costs->create_s;
    return making_s + (kept ? 0 : MODIFIES * conn->qps * costs->modify_s) +
           messages_s(costs, 2U + pair->relayed, hops);
}

static double streaming_s(const rb_costs *costs, const rb_pair_settings *pair, double message_s)
{
    double each_s = fmax(message_s, costs->round_trip_s / 40);
    double in_flight = (double)pair->depth * pair->conn.qps;
    if (pair->ramp_depth)
        in_flight =
            fmin(in_flight, fmin(RB_MOST_IN_FLIGHT / (double)pair->size, RB_DRAIN_S / each_s));
    if (pair->iterations)
        return each_s * (RAMP_MESSAGES + 1.1 * (double)pair->iterations);
    /* The warm-up and the measurement each end by draining. */
    return 1.1 * pair->duration_s + each_s * (RAMP_MESSAGES + 2 * in_flight);
}

double rb_measuring_s(const rb_costs *costs, const rb_pair_settings *pair, double gbit_s,
                      uint32_t hops)
{
    rb_kind kind = rb_kernels[pair->kernel].kind;
    double message_s = (double)pair->size * 8e-9 / gbit_s;
    double each_s = costs->round_trip_s + 2 * message_s;
    if (kind == RB_CHECK)
        each_s = 3 * each_s + (double)pair->size * CHECKING_S_A_BYTE;
    double timed_s =
        1.1 * (pair->iterations ? each_s * (double)pair->iterations : pair->duration_s);
    if (pair->until_settled)
        timed_s = fmin(timed_s, SETTLING_SAMPLES * each_s);
    timed_s =
        kind == RB_BANDWIDTH ? streaming_s(costs, pair, message_s) : fmax(timed_s, pair->load_s);
    return (pair->probe ? 0 : timed_s) + messages_s(costs, 3, hops);
}

double rb_batch_s(const rb_cluster *cluster, const rb_port *port, rb_tree tree,
                  const rb_pair_settings *pair, double pairs)
{
    const rb_costs *costs = port->info.software ? &software_costs : &rb_hardware_costs;
    double gbit_s =
        port->info.software ? 0.3 : rb_expected_gbit_s(cluster, port, port->info.mtu, false);
    uint32_t levels = rb_tree_levels(tree);
    rb_pair_settings own = *pair;
    own.relayed = levels > 1 && pairs > 1;
    own.conn.reuses = !own.fanned;
    uint32_t barriers = (uint32_t)(own.relayed + own.together);
    double children = fmin(rb_tree_fan(tree), 2 * pairs);
    double sessions = own.fanned ? 2 * pairs / cluster->driven_count : 1;
    return 2 * (1 + barriers) * rb_tree_depth(tree) * (costs->hop_s + children * costs->message_s) +
           pairs * (BYTES_A_PAIR * costs->byte_s + (1 + own.bidirectional) * costs->cell_s) +
           sessions *
               (rb_connecting_s(costs, &own, false, levels) +
                rb_connecting_s(costs, &own, rb_keeps_connection(&own), levels)) /
               2 +
           rb_measuring_s(costs, &own, gbit_s > 0 ? gbit_s : 100, levels);
}
