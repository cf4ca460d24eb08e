/* RoCE ports that have no IP address, among ports that have one. */
#include "../check.h"

typedef struct {
    uint32_t with[RB_MOST_RAILS], without[RB_MOST_RAILS], all_with;
} addresses;

static bool is_roce(const rb_port *port)
{
    return port->info.active && port->info.fabric == RB_ROCE;
}

static addresses count_addresses(const rb_cluster *cluster)
{
    addresses count = {0};
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count) {
        (port->info.no_address ? count.without : count.with)[port->rail] += is_roce(port);
        count.all_with += is_roce(port) && !port->info.no_address;
    }
    return count;
}

/* Where most of a rail has none, it may have been built so. */
static bool stands_out(const rb_context *context, const addresses *count, uint32_t port)
{
    uint32_t rail = context->cluster->ports[port].rail;
    return count->with[rail] >= count->without[rail] ||
           rb_find_unrepaired(&context->held, context->cluster, port, RB_CHECK_NO_ADDRESS);
}

static void accuse(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    addresses count = count_addresses(cluster);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        if (cluster->ports[i].info.no_address && stands_out(work->context, &count, i))
            rb_causes_add(&work->causes, (rb_suspect){RB_AT_PORT, .a = i}, check, (rb_symptom){0},
                          true)
                ->settled = true;
}

static void warn(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    addresses count = count_addresses(cluster);
    RB_AUTO uint32_t *ports = NULL;
    size_t lacking = 0;
    for (uint32_t i = 0; count.all_with && i < cluster->port_count; i++)
        if (cluster->ports[i].info.no_address && !stands_out(work->context, &count, i))
            *RB_APPEND(ports, lacking) = i;
    rb_report_ports(work, false, rb_evidence_of(check), ports, lacking);
}

const rb_check_code rb_no_address_check = {.accuse = accuse, .find = warn};
