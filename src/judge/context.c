/* Gathers what the checks share: the parsed inputs, the switches, and how noisy the run was. */
#include "context.h"

static const unsigned MAX_TIERS = 16;

static bool read_inputs(rb_context *context, rb_error *error)
{
    const rb_input *limits = &context->result->inputs[RB_LIMITS_INPUT];
    if (limits->text && !rb_limits_parse(limits->text, limits->origin, &context->limits, error))
        return false;
    if (!rb_has_sound_topology(context->result, error) ||
        !rb_held_parse(context->result, &context->held, error))
        return false;
    const rb_input *baseline = &context->result->inputs[RB_BASELINE_INPUT];
    return !baseline->text ||
           rb_baseline_parse(baseline, context->result, &context->baseline, error);
}

/* Orders ports by rate, and those without one by MTU. */
static double speed_of(const rb_cluster *cluster, const rb_port *port)
{
    double rate = rb_expected_gbit_s(cluster, port, port->info.mtu, false);
    return isnan(rate) ? port->info.mtu * 1e-6 : rate;
}

static void find_tiers(rb_context *context)
{
    const rb_cluster *cluster = context->cluster;
    double floor = -1;
    context->able_gbit_s = rb_alloc(cluster->port_count, sizeof *context->able_gbit_s);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        context->able_gbit_s[i] = (float)speed_of(cluster, &cluster->ports[i]);
    for (unsigned tier = 0; tier < MAX_TIERS; tier++) {
        double slowest = INFINITY;
        for (uint32_t i = 0; i < cluster->port_count; i++) {
            double own = context->able_gbit_s[i];
            if (own > floor) {
                slowest = fmin(slowest, own);
                context->tier[i] = (uint8_t)tier;
            }
        }
        floor = slowest * RB_EQUAL_RATE_FACTOR;
    }
}

static bool is_soak(const rb_result *result)
{
    const char *soak = rb_result_setting(result, "soak");
    return (soak && strtod(soak, NULL) > 0) ||
           (result->round_count && result->rounds[result->round_count - 1].pass);
}

static bool crosses_hosts(const rb_result *result)
{
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        RB_EACH_CELL (cell, step, RB_NO_FIGURES)
            if (!rb_on_one_host(&result->cluster, cell->src, cell->dst))
                return true;
    return false;
}

static bool own_ports_are_apart(const rb_result *result)
{
    bool any = false, failures = false;
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        failures |= rb_has_failures(step);
    RB_EACH (const rb_step, step, result->steps, failures ? result->step_count : 0) {
        RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
            if (!rb_is_between_own_ports(&result->cluster, cell))
                continue;
            if (cell->status == RB_OK || cell->status == RB_CORRUPT)
                return false;
            any |= rb_status_is_silence(cell->status);
        }
    }
    return any;
}

/* All but the groups. */
static rb_worker_facts *find_facts(const rb_context *context)
{
    const rb_cluster *cluster = context->cluster;
    rb_worker_facts *facts = rb_alloc(cluster->worker_count, sizeof *facts);
    for (uint32_t i = 0; i < cluster->worker_count; i++) {
        uint32_t port = cluster->workers[i].port;
        const rb_port_info *info = &cluster->ports[port].info;
        bool noisy = rb_is_noisy(cluster, i);
        facts[i] = (rb_worker_facts){
            port, cluster->workers[i].host, .software = info->software, .noisy = noisy,
            .kind = (uint32_t)context->chip[port] << 16 | (uint32_t)context->kin[port] << 8 |
                    (uint32_t)context->tier[port] << 4 | info->fabric << 2 |
                    (uint32_t)info->software << 1 | noisy};
    }
    return facts;
}

static void find_groups(rb_context *context)
{
    context->facts = find_facts(context);
    uint32_t ports = context->cluster->port_count;
    context->group = rb_alloc(ports, sizeof *context->group);
    context->switch_port = rb_alloc(ports, sizeof *context->switch_port);
    rb_groups_from_topology(context);
    if (!context->group_count)
        rb_infer_groups(context);
    for (uint32_t i = 0; i < ports; i++)
        context->group[i] = RB_MIN(context->group[i], context->group_count);
    RB_EACH (rb_worker_facts, facts, context->facts, context->cluster->worker_count)
        facts->group = context->group[facts->port];
    rb_add_uplink_cuts(context);
}

bool rb_context_open(rb_context *context, const rb_result *result, rb_error *error)
{
    const rb_cluster *cluster = &result->cluster;
    *context = (rb_context){result, cluster, .pattern = &rb_patterns[result->pattern]};
    if (!read_inputs(context, error)) {
        rb_context_close(context);
        return false;
    }
    context->tier = rb_alloc(cluster->port_count, sizeof *context->tier);
    context->software = context->all_noisy = cluster->worker_count;
    for (uint32_t i = 0; i < cluster->worker_count; i++) {
        context->software &= rb_port_of(cluster, i)->info.software;
        context->all_noisy &= rb_is_noisy(cluster, i);
        context->noisy |= rb_is_noisy(cluster, i);
        context->bonds |= rb_port_of(cluster, i)->info.bond_members > 1;
    }
    context->soak = is_soak(result);
    context->sleeps = !context->software && rb_result_setting(result, "events");
    context->crosses_hosts = crosses_hosts(result);
    context->own_ports_apart =
        context->crosses_hosts && !context->pattern->listed && own_ports_are_apart(result);
    find_tiers(context);
    rb_find_builds(context);
    rb_find_wiring(context);
    rb_context plain = *context;
    find_groups(context);
    if (context->topology.hint && !context->inferred) {
        plain.topology = (rb_topology){0};
        find_groups(&plain);
        context->unhinted = memcpy(rb_alloc(1, sizeof plain), &plain, sizeof plain);
        rb_correct_hint(context);
    }
    return true;
}

static void free_groups(rb_context *context)
{
    for (uint32_t i = 0; i < context->cut_count; i++) {
        free(context->cuts[i].inside);
        free(context->cuts[i].switches);
    }
    free(context->cuts);
    free(context->facts);
    free(context->group);
    free(context->switch_port);
    free(context->group_switch);
    free(context->distance);
}

void rb_context_close(rb_context *context)
{
    if (context->unhinted)
        free_groups(context->unhinted);
    free_groups(context);
    free(context->unhinted);
    free(context->moved);
    free(context->model);
    free(context->chip);
    free(context->lone);
    free(context->kin);
    free(context->build);
    free(context->active_ports);
    free(context->few_cables);
    free(context->as_bought);
    free(context->tier);
    free(context->able_gbit_s);
    free(context->shapes);
    free(context->able);
    free(context->ends);
    rb_routes_free(&context->routes);
    rb_baseline_free(&context->baseline);
    rb_held_free(&context->held);
    rb_limits_free(&context->limits);
    free(context->topology.links);
}

rb_label rb_group_name(const rb_context *context, uint32_t group)
{
    if (context->inferred)
        return rb_label_of("group %u", group + 1);
    return rb_label_of("%s", context->topology.switches[context->group_switch[group]].name);
}
