#include "survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TIERS = 16,
    LARGEST_SHORT_MESSAGE = 4096
};

static bool read_inputs(rb_survey *survey, rb_error *error)
{
    const rb_input *limits = &survey->result->inputs[RB_LIMITS_INPUT];
    const rb_input *topology = &survey->result->inputs[RB_TOPOLOGY_INPUT];
    if (limits->text && !rb_limits_parse(limits->text, limits->origin, &survey->limits, error))
        return false;
    return !topology->text ||
           rb_topology_parse(topology->text, topology->origin, &survey->topology, error);
}

/* Orders ports by rate, and those without one by MTU. */
static double pace(const rb_endpoint *end)
{
    const rb_port_info *port = &end->port;
    double rate = rb_expected_gbit_s(port, &end->adapter, port->mtu, false);
    return isnan(rate) ? port->mtu * 1e-6 : rate;
}

static void find_tiers(rb_survey *survey)
{
    const rb_result *result = survey->result;
    double floor = -1;
    for (unsigned tier = 0; tier < MAX_TIERS; tier++) {
        double slowest = INFINITY;
        for (uint32_t i = 0; i < result->endpoint_count; i++) {
            double own = pace(&result->endpoints[i]);
            if (own > floor) {
                slowest = fmin(slowest, own);
                survey->tier[i] = (uint8_t)tier;
            }
        }
        floor = slowest * 1.01;
    }
}

static bool is_soak(const rb_result *result)
{
    for (size_t i = 0; i < result->setting_count; i++)
        if (!strcmp(result->settings[i].name, "soak") &&
            strtod(result->settings[i].value, NULL) > 0)
            return true;
    return result->round_count && result->rounds[result->round_count - 1].pass;
}

static bool crosses_hosts(const rb_result *result)
{
    const rb_endpoint *ends = result->endpoints;
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        RB_EACH (const rb_cell, cell, step->cells, step->cell_count)
            if (ends[cell->src].host_index != ends[cell->dst].host_index)
                return true;
    return false;
}

bool rb_is_between_own_ports(const rb_result *result, const rb_cell *cell)
{
    const rb_endpoint *a = &result->endpoints[cell->src], *b = &result->endpoints[cell->dst];
    return a->host_index == b->host_index && a->speaker != b->speaker &&
           a->port.fabric != RB_INFINIBAND;
}

static bool own_ports_are_apart(const rb_result *result)
{
    bool any = false;
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        RB_EACH (const rb_cell, cell, step->cells, step->cell_count) {
            if (!rb_is_between_own_ports(result, cell))
                continue;
            if (cell->status == RB_OK || cell->status == RB_CORRUPT)
                return false;
            any |= rb_status_is_silence(cell->status);
        }
    }
    return any;
}

static bool is_noisy(const rb_endpoint *endpoint)
{
    return endpoint->port.software || !endpoint->placement.own_core;
}

bool rb_survey_open(rb_survey *survey, const rb_result *result, rb_error *error)
{
    *survey = (rb_survey){.result = result};
    if (!read_inputs(survey, error)) {
        rb_survey_close(survey);
        return false;
    }
    survey->group = rb_alloc(result->endpoint_count, sizeof *survey->group);
    survey->switch_port = rb_alloc(result->endpoint_count, sizeof *survey->switch_port);
    survey->tier = rb_alloc(result->endpoint_count, sizeof *survey->tier);
    for (uint32_t i = 0; i < result->rank_count; i++) {
        const rb_endpoint *endpoint = &result->endpoints[i];
        survey->port_count += endpoint->speaker == i;
        survey->software |= endpoint->port.software;
        survey->noisy |= is_noisy(endpoint);
    }
    survey->soak = is_soak(result);
    survey->crosses_hosts = crosses_hosts(result);
    survey->own_ports_apart =
        survey->crosses_hosts && result->pattern != RB_LISTED_PAIRS && own_ports_are_apart(result);
    find_tiers(survey);
    rb_survey_map_topology(survey);
    if (!survey->group_count)
        rb_survey_infer_groups(survey);
    return true;
}

void rb_survey_close(rb_survey *survey)
{
    for (uint32_t i = 0; i < survey->cut_count; i++) {
        free(survey->cuts[i].inside);
        free(survey->cuts[i].switches);
    }
    free(survey->cuts);
    free(survey->group);
    free(survey->switch_port);
    free(survey->group_switch);
    free(survey->distance);
    free(survey->tier);
    rb_limits_free(&survey->limits);
    rb_topology_free(&survey->topology);
}

rb_label rb_group_name(const rb_survey *survey, uint32_t group)
{
    rb_label name;
    if (survey->inferred)
        RB_SET(name.text, "group %u", group + 1);
    else
        RB_SET(name.text, "%s", survey->topology.switches[survey->group_switch[group]].name);
    return name;
}

bool rb_pair_is_noisy(const rb_survey *survey, uint32_t a, uint32_t b)
{
    return is_noisy(&survey->result->endpoints[a]) || is_noisy(&survey->result->endpoints[b]);
}

float rb_survey_latency_us(const rb_survey *survey, const rb_cell *cell)
{
    bool noisy = rb_pair_is_noisy(survey, cell->src, cell->dst);
    return noisy && !isnan(cell->min_us) ? cell->min_us : cell->median_us;
}

bool rb_step_collides(const rb_step *step)
{
    return step->kind == RB_BANDWIDTH ||
           (step->kind == RB_LATENCY && step->size > LARGEST_SHORT_MESSAGE);
}
