/* A port shows its rate only with a partner that is about as fast: its equal. */
#include "equals.h"

float *rb_port_rates(const rb_cluster *cluster)
{
    float *rates = rb_alloc(cluster->port_count, sizeof *rates);
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_port *port = &cluster->ports[i];
        if (port->info.active)
            rates[i] = (float)fmax(rb_expected_gbit_s(cluster, port, port->info.mtu, false), 0);
    }
    return rates;
}

uint32_t rb_find_equal(const rb_result *result, const float *rates, uint32_t port)
{
    const rb_cluster *cluster = &result->cluster;
    for (uint32_t i = 1; i < cluster->port_count; i++) {
        uint32_t other = (port + i) % cluster->port_count;
        if (rb_is_equal(rates[other], rates[port]) &&
            cluster->ports[other].host != cluster->ports[port].host &&
            rb_are_paired(result, port, other))
            return other;
    }
    return RB_NONE;
}

static bool owes_equals(const rb_context *context, const rb_step *step)
{
    return rb_is_sparse_sweep(context, step) && rb_step_streams(context->result, step);
}

/* Both are by port, for the caller to free. */
typedef struct {
    float *rates;    /* 0 for a port that has not streamed, and so is no proven partner */
    bool *unmatched; /* it has streamed, but only with slower ports */
} matches;

static matches find_matches(const rb_context *context, const rb_step *step)
{
    uint32_t ports = context->cluster->port_count;
    RB_AUTO float *fastest = rb_alloc(ports, sizeof *fastest);
    matches met = {rb_port_rates(context->cluster), rb_alloc(ports, sizeof *met.unmatched)};
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        uint32_t a = rb_port_index(context, cell->src), b = rb_port_index(context, cell->dst);
        if (cell->status == RB_OK && !rb_on_one_host(context->cluster, cell->src, cell->dst)) {
            fastest[a] = RB_MAX(fastest[a], met.rates[b]);
            fastest[b] = RB_MAX(fastest[b], met.rates[a]);
        }
    }
    for (uint32_t i = 0; i < ports; i++) {
        met.rates[i] = fastest[i] > 0 ? met.rates[i] : 0;
        met.unmatched[i] = !rb_is_equal(fastest[i], met.rates[i]);
    }
    return met;
}

/* Each turn pairs off ports that no other pair of it has. */
static bool match_turn(const rb_context *context, uint32_t index, rb_measure_fn *measure,
                       void *caller)
{
    const rb_cluster *cluster = context->cluster;
    const rb_step *step = &context->result->steps[index];
    matches met = find_matches(context, step);
    RB_AUTO float *rates = met.rates;
    RB_AUTO bool *unmatched = met.unmatched;
    RB_AUTO rb_pair *pairs = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        uint32_t other =
            unmatched[i] && rates[i] > 0 ? rb_find_equal(context->result, rates, i) : RB_NONE;
        if (other == RB_NONE)
            continue;
        rates[i] = rates[other] = 0;
        *RB_APPEND(pairs, count) =
            (rb_pair){cluster->ports[i].worker, cluster->ports[other].worker};
    }
    if (!count || !measure(caller, index, pairs, count))
        return false;
    RB_EACH (rb_pair, pair, pairs, count)
        *pair = (rb_pair){pair->dst, pair->src};
    return step->bidirectional || measure(caller, index, pairs, count);
}

void rb_meet_equals(const rb_context *context, rb_measure_fn *measure, void *caller)
{
    for (uint32_t step = 0; step < context->result->step_count; step++)
        for (int turn = 0;
             turn < RB_ENOUGH_PARTNERS && owes_equals(context, &context->result->steps[step]);
             turn++)
            if (!match_turn(context, step, measure, caller))
                break;
}

void rb_report_unmatched(const rb_judging *work)
{
    const rb_context *context = work->context;
    RB_EACH (const rb_step, step, context->result->steps, context->result->step_count) {
        if (!owes_equals(context, step))
            continue;
        matches met = find_matches(context, step);
        RB_AUTO float *rates = met.rates;
        RB_AUTO bool *unmatched = met.unmatched;
        RB_AUTO uint32_t *ports = NULL;
        size_t count = 0;
        for (uint32_t i = 0; i < context->cluster->driven_count; i++)
            if (unmatched[i] && !rb_failure_of(work->judgement, i) &&
                rb_find_equal(context->result, rates, i) != RB_NONE)
                *RB_APPEND(ports, count) = i;
        rb_add_port_list(
            context->pattern->covers ? &work->judgement->gaps : &work->judgement->remarks,
            context->cluster,
            "These have streamed only with slower ports, and were not retested with their like:",
            ports, count);
    }
}

bool *rb_find_lost_equals(const rb_result *before, const rb_result *after, const rb_port_past *past)
{
    RB_AUTO float *then = rb_port_rates(&before->cluster);
    RB_AUTO float *now = rb_port_rates(&after->cluster);
    RB_AUTO uint32_t *place = rb_find_places(&before->cluster, &after->cluster);
    bool *lost = rb_alloc(after->cluster.port_count, sizeof *lost);
    bool streams = false;
    RB_EACH (const rb_step, step, before->steps, before->step_count)
        streams |= rb_step_streams(before, step);
    for (uint32_t i = 0; streams && i < before->cluster.port_count; i++) {
        if (place[i] >= after->cluster.driven_count || past[place[i]].standing != RB_SUSPECT)
            continue;
        float old = then[i];
        then[i] = now[place[i]]; /* a repair may have changed it */
        lost[place[i]] = then[i] > 0 && rb_find_equal(after, now, place[i]) == RB_NONE &&
                         rb_find_equal(before, then, i) != RB_NONE;
        then[i] = old;
    }
    return lost;
}
