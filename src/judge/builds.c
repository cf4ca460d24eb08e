/* Sorts ports into models and hosts into builds, so that each is compared only with its like. */
#include "context.h"

#include "contract.h"

static bool has_same_chip(const rb_cluster *cluster, const rb_port *a, const rb_port *b)
{
    const rb_adapter_info *own = rb_adapter_of(cluster, a), *other = rb_adapter_of(cluster, b);
    return a->info.fabric == b->info.fabric && own->vendor_id == other->vendor_id &&
           own->part_id == other->part_id;
}

static void find_models(rb_context *context)
{
    const rb_cluster *cluster = context->cluster;
    const rb_port *examples[UINT8_MAX];
    uint8_t count = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        const rb_port *port = &cluster->ports[i];
        uint8_t model = 0;
        while (model < count &&
               !rb_same_model(&port->info, rb_adapter_of(cluster, port), &examples[model]->info,
                              rb_adapter_of(cluster, examples[model])))
            model++;
        if (model == count && count < RB_COUNT(examples))
            examples[count++] = port;
        context->model[i] = model;
        while (context->chip[i] < model &&
               !has_same_chip(cluster, port, examples[context->chip[i]]))
            context->chip[i]++;
    }
}

static void find_kin(rb_context *context)
{
    const rb_cluster *cluster = context->cluster;
    uint32_t owner[UINT8_MAX + 1], of_chip[UINT8_MAX + 1];
    memset(owner, 0xff, sizeof owner);
    memset(of_chip, 0xff, sizeof of_chip);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        rb_lookup_claim(&owner[context->model[i]], context->pattern->own_host
                                                       ? cluster->ports[i].adapter
                                                       : cluster->ports[i].host);
    context->lone = rb_alloc(cluster->port_count, sizeof *context->lone);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        context->lone[i] = owner[context->model[i]] != RB_AMBIGUOUS;
        if (!context->lone[i])
            of_chip[context->chip[i]] = RB_MIN(of_chip[context->chip[i]], context->model[i]);
    }
    context->kin = rb_alloc(cluster->port_count, sizeof *context->kin);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        uint32_t other = context->lone[i] ? of_chip[context->chip[i]] : RB_NONE;
        context->kin[i] = other == RB_NONE ? context->model[i] : (uint8_t)other;
    }
}

static uint32_t commonest(const uint32_t *counts, uint32_t size)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < size; i++)
        best = counts[i] >= counts[best] ? i : best;
    return best;
}

double rb_ports_wanted(const rb_context *context, uint32_t host, rb_label *quote)
{
    const char *setting = rb_result_setting(context->result, "expect-ports");
    return rb_ports_due(&context->limits.contract, &context->cluster->hosts[host],
                        setting ? (uint32_t)strtoul(setting, NULL, 10) : 0, quote);
}

/* It takes -d to test both, and that may have meant an adapter whose name has passed on. */
static bool is_beside_its_physical_function(const rb_cluster *cluster, const rb_port *own)
{
    RB_EACH (const rb_port, port, cluster->ports,
             own->info.virtual_function ? cluster->port_count : 0)
        if (port->host == own->host && rb_on_one_cable(&own->info, &port->info) &&
            !port->info.virtual_function)
            return true;
    return false;
}

static void find_hosts_as_bought(rb_context *context)
{
    const rb_cluster *cluster = context->cluster;
    uint32_t *active = context->active_ports = rb_alloc(cluster->host_count, sizeof *active);
    context->as_bought = rb_alloc(cluster->host_count, sizeof *context->as_bought);
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count)
        active[port->host] += port->info.active && !is_beside_its_physical_function(cluster, port);
    for (uint32_t i = 0; i < cluster->host_count; i++) {
        const rb_section *own = rb_section_of(&context->limits.contract, &cluster->hosts[i]);
        context->as_bought[i] =
            own && own->text[RB_TERM_PORTS] && active[i] >= own->least[RB_TERM_PORTS];
    }
    /* A host that is checked alone has only the stated number to tell a spare port by. */
    if (context->pattern->own_host && cluster->host_count) {
        rb_label quote;
        double wanted = rb_ports_wanted(context, 0, &quote);
        *context->as_bought = wanted > 0 && *active >= wanted;
    }
}

static bool has_too_few_cables(const rb_host_cables *own, const rb_host_cables *all, uint32_t count)
{
    uint32_t alike = 0, better = 0;
    RB_EACH (const rb_host_cables, other, all, own->cables < own->ports ? count : 0) {
        alike += other->ports == own->ports;
        better += other->ports == own->ports && other->cables > own->cables &&
                  own->gbit_s < RB_SLOWER_PORT_SHARE * other->gbit_s;
    }
    return 2 * better > alike;
}

/* Where a number of ports means cables on most hosts, two halves of one do not make it up. */
static void discount_halves(rb_context *context)
{
    uint32_t count = context->cluster->host_count;
    RB_AUTO rb_host_cables *all = rb_alloc(count, sizeof *all);
    rb_host_ports lists = rb_host_ports_open(context->cluster);
    for (uint32_t i = 0; i < count; i++)
        all[i] = rb_cables_of_host(&lists, i);
    rb_host_ports_close(&lists);
    context->few_cables = rb_alloc(count, sizeof *context->few_cables);
    for (uint32_t i = 0; i < count; i++) {
        if (context->as_bought[i] || !has_too_few_cables(&all[i], all, count))
            continue;
        context->few_cables[i] = all[i].cables;
        context->active_ports[i] -= all[i].ports - all[i].cables;
    }
}

void rb_find_builds(rb_context *context)
{
    const rb_result *result = context->result;
    const rb_cluster *cluster = context->cluster;
    context->model = rb_alloc(cluster->port_count, sizeof *context->model);
    context->chip = rb_alloc(cluster->port_count, sizeof *context->chip);
    context->build = rb_alloc(cluster->host_count, sizeof *context->build);
    find_models(context);
    find_kin(context);
    find_hosts_as_bought(context);
    discount_halves(context);
    uint32_t of_model[UINT8_MAX + 1] = {0};
    for (uint32_t i = 0; i < cluster->port_count; i++)
        of_model[context->model[i]]++;
    uint32_t usual_model = commonest(of_model, RB_COUNT(of_model));
    RB_AUTO bool *has_usual = rb_alloc(cluster->host_count, sizeof *has_usual);
    RB_AUTO bool *lacking = rb_alloc(cluster->host_count, sizeof *lacking);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        has_usual[cluster->ports[i].host] |= context->model[i] == usual_model;
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (rb_host_lacking(cluster, note) != RB_NONE)
            lacking[rb_host_lacking(cluster, note)] = true;
    RB_AUTO uint32_t *having =
        rb_alloc(cluster->port_count + 1, sizeof *having); /* so many ports */
    for (uint32_t i = 0; i < cluster->host_count; i++)
        having[cluster->hosts[i].port_count] += has_usual[i] && !lacking[i];
    context->usual_port_count = commonest(having, cluster->port_count + 1);
    for (uint32_t i = 0; i < cluster->host_count; i++) {
        uint32_t ports = cluster->hosts[i].port_count;
        if (!has_usual[i])
            context->build[i] = RB_OTHER_MODEL;
        else if (ports != context->usual_port_count && having[ports] > 1 && !lacking[i])
            context->build[i] = ports;
    }
}
