/* The hosts, adapters and ways between rails of a baseline that have gone, or been replaced. */
#include "../check.h"
#include "../networks.h"

/* A baseline with no port in common is of another cluster, which its own check says. */
static uint32_t count_old_ports(const rb_baseline *baseline)
{
    RB_EACH (const rb_old_port, port, baseline->ports, baseline->port_count)
        if (port->now != RB_NONE)
            return baseline->port_count;
    return 0;
}

static void find_gone_hosts(rb_judging *work, const rb_check *check)
{
    const rb_baseline *baseline = &work->context->baseline;
    rb_lookup hosts = {0};
    rb_evidence evidence = rb_evidence_of(check);
    RB_AUTO rb_text absent = {0};
    uint32_t count = work->context->pattern->own_host ? 0 : count_old_ports(baseline);
    RB_EACH (const rb_old_port, port, baseline->ports, count) /* a renamed host has not gone */
        if (!port->gone || port->host_now != RB_NONE)
            *rb_lookup_slot(&hosts, "%s", port->host) = 0;
    RB_EACH (const rb_old_port, port, baseline->ports, count) {
        uint32_t *slot = rb_lookup_slot(&hosts, "%s", port->host);
        if (*slot == RB_NONE)
            rb_text_add(&absent, "%s%s", evidence.count++ ? "," : "", port->host);
        *slot = 0;
    }
    rb_lookup_free(&hosts);
    evidence.found = absent.data;
    if (evidence.count && (work->context->result->pattern == RB_RECHECK ||
                           rb_result_setting(work->context->result, "expect-hosts")))
        rb_add_sentence(&work->judgement->remarks, "Hosts of the baseline that this run lacks: %s.",
                        absent.data);
    else if (evidence.count)
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, true, evidence);
}

/* The host that the port was on, by its name or else by the GUID of another of its ports. */
static uint32_t host_of(const rb_context *context, const rb_old_port *port)
{
    const rb_baseline *baseline = &context->baseline;
    RB_EACH (const rb_old_port, mate, baseline->ports,
             port->host_now == RB_NONE ? baseline->port_count : 0)
        if (!mate->gone && mate->now != RB_NONE && !strcmp(mate->host, port->host))
            return context->cluster->ports[mate->now].host;
    return port->host_now;
}

static void blame_host(rb_judging *work, uint32_t host, rb_evidence evidence)
{
    RB_EACH (rb_finding, finding, work->judgement->findings, work->judgement->finding_count) {
        if (finding->fails && finding->at.place == RB_AT_HARDWARE && finding->at.a == host) {
            rb_add_evidence(finding, evidence);
            return;
        }
    }
    rb_add_finding(work, (rb_suspect){RB_AT_HARDWARE, .a = host}, true, evidence);
}

static void report_gone_ports(rb_judging *work, const rb_check *check, const uint32_t *hosts,
                              uint32_t host_count)
{
    const rb_result *result = work->context->result;
    const rb_baseline *baseline = &work->context->baseline;
    const char *number = rb_result_setting(result, "ib-port");
    bool chosen = number;
    for (uint32_t i = 0; number && i < baseline->port_count; i++)
        chosen &= hosts[i] == RB_NONE || baseline->ports[i].number != strtoul(number, NULL, 10);
    chosen |= rb_result_setting(result, "ib-dev") != NULL;
    bool shared = host_count > 1 && host_count > RB_MOST_PORTS_SHARE * result->cluster.host_count;
    rb_evidence evidence = rb_evidence_of(check);
    rb_listing list = {0};
    for (uint32_t i = 0; i < baseline->port_count; i++) {
        const rb_old_port *port = &baseline->ports[i];
        if (hosts[i] == RB_NONE)
            continue;
        rb_label name = rb_label_of("%s %s port %u", port->host, port->device, port->number);
        evidence.found = name.text;
        if (chosen || shared)
            rb_listing_add(&list, name.text);
        else
            blame_host(work, hosts[i], evidence);
    }
    RB_AUTO rb_text names = {0};
    evidence.count = (uint32_t)list.count;
    rb_listing_end(&list, &names);
    evidence.found = names.data;
    if (chosen)
        rb_add_sentence(&work->judgement->remarks, "Ports of the baseline that this run lacks: %s.",
                        names.data);
    else if (shared)
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, true, evidence);
}

static void find_gone_ports(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context;
    uint32_t count = count_old_ports(&context->baseline), host_count = 0;
    RB_AUTO uint32_t *hosts =
        rb_alloc(count, sizeof *hosts); /* by old port: the host that lacks it */
    RB_AUTO bool *lacks = rb_alloc(context->cluster->host_count, sizeof *lacks);
    rb_listing replaced = {0};
    for (uint32_t i = 0; i < count; i++) {
        const rb_old_port *port = &context->baseline.ports[i];
        if (port->replaced)
            rb_listing_add(
                &replaced,
                rb_label_of("%s %s port %u", port->host, port->device, port->number).text);
        hosts[i] = port->gone ? host_of(context, port) : RB_NONE;
        if (hosts[i] == RB_NONE)
            continue;
        host_count += !lacks[hosts[i]];
        lacks[hosts[i]] = true;
    }
    if (host_count)
        report_gone_ports(work, check, hosts, host_count);
    if (!replaced.count)
        return;
    RB_AUTO rb_text names = {0};
    rb_listing_end(&replaced, &names);
    rb_add_sentence(&work->judgement->remarks,
                    "Adapters have been replaced since the baseline, going by their GUIDs: %s.",
                    names.data);
}

static void find_parted_rails(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    if (!context->baseline.networks || !rb_has_rails_apart(context->result))
        return;
    RB_AUTO uint32_t *networks = rb_alloc(cluster->port_count, sizeof *networks);
    memset(networks, 0xff, cluster->port_count * sizeof *networks);
    RB_EACH (const rb_old_port, port, context->baseline.ports, context->baseline.port_count)
        if (port->now < cluster->driven_count)
            networks[port->now] = cluster->ports[port->now].network;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.count = rb_count_networks(networks, cluster->port_count);
    evidence.total = context->baseline.networks;
    /* In a report of several runs, a later one may have found them joined again. */
    if (evidence.count > evidence.total && !rb_has_crossed(context->result, networks))
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, true, evidence);
}

const rb_check_code rb_parted_rails_check = {.find = find_parted_rails};
const rb_check_code rb_gone_hosts_check = {.find = find_gone_hosts};
const rb_check_code rb_gone_ports_check = {.find = find_gone_ports};
