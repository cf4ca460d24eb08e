/* Ports that fall short of what they could be, even if all their like do too. This needs no
 * traffic. */
#include "../check.h"

static bool is_named_for(const rb_judgement *judgement, const char *kind, uint32_t port)
{
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        if (!strcmp(finding->check->kind, kind) && rb_blames(finding, port))
            return true;
    return false;
}

typedef bool port_test(const rb_context *context, const rb_port *port);

/* The ports that pass the test, and that no finding of the check's kind names yet. */
static uint32_t *find_ports(const rb_judging *work, const rb_check *check, port_test *test,
                            uint32_t *count)
{
    const rb_cluster *cluster = work->context->cluster;
    uint32_t *ports = NULL;
    *count = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        if (test(work->context, &cluster->ports[i]) &&
            !rb_contract_decides(work->context, &cluster->ports[i], check->kind) &&
            !is_named_for(work->judgement, check->kind, i))
            *RB_APPEND(ports, *count) = i;
    return ports;
}

static void warn_of(rb_judging *work, const rb_check *check, port_test *test, const char *found)
{
    uint32_t count;
    RB_AUTO uint32_t *ports = find_ports(work, check, test, &count);
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = found;
    rb_report_ports(work, false, evidence, ports, count);
}

static bool is_remote(const rb_context *context, const rb_port *port)
{
    return port->worker != RB_NONE &&
           context->cluster->workers[port->worker].placement.locality == RB_REMOTE;
}

static bool is_trained_low(const rb_context *context, const rb_port *port)
{
    const rb_adapter_info *adapter = rb_adapter_of(context->cluster, port);
    return adapter->pcie_lanes && adapter->pcie_gt_s > 0 &&
           (adapter->pcie_gt_s < adapter->pcie_max_gt_s ||
            adapter->pcie_lanes * rb_count_parts(context->cluster, port) < adapter->pcie_max_lanes);
}

static bool is_trained_low_above(const rb_context *context, const rb_port *port)
{
    const rb_adapter_info *adapter = rb_adapter_of(context->cluster, port);
    return adapter->upstream.lanes && (adapter->upstream.gt_s < adapter->upstream.max_gt_s ||
                                       adapter->upstream.lanes < adapter->upstream.max_lanes);
}

static void find_remote(rb_judging *work, const rb_check *check)
{
    warn_of(work, check, is_remote, NULL);
}

static void find_low_training(rb_judging *work, const rb_check *check)
{
    warn_of(work, check, is_trained_low, NULL);
    warn_of(work, check, is_trained_low_above,
            "a PCIe link above the adapter is slower or narrower than both its ends can do");
}

/* Whether the user's minimum shows that they know of a rate so far below the full one. */
static bool is_accepted(const rb_context *context, double gbit_s, double full_gbit_s)
{
    RB_EACH (const rb_limit_rule, rule, context->limits.rules, context->limits.count) {
        double least = fmax(rule->set.min_bw_gbit_s, rule->set.min_bw_pct / 100 * full_gbit_s);
        if (least > 0 && least <= gbit_s && !rule->size)
            return true;
    }
    return false;
}

static bool are_whole_rails(const rb_cluster *cluster, const uint32_t *ports, uint32_t count)
{
    RB_AUTO bool *out = rb_alloc(cluster->port_count, sizeof *out);
    RB_AUTO bool *shared = rb_alloc(cluster->port_count, sizeof *shared);
    RB_EACH (const uint32_t, port, ports, count)
        out[*port] = true;
    rb_mark_whole_rails(cluster, out, NULL, shared);
    return !memcmp(out, shared, cluster->port_count * sizeof *out);
}

/* What most ports or whole rails have is one finding. A few such ports are of a model of their own.
 */
static void report_narrow(rb_judging *work, rb_evidence evidence, const uint32_t *ports,
                          uint32_t count)
{
    const rb_cluster *cluster = work->context->cluster;
    bool fails = !is_accepted(work->context, evidence.measured, evidence.expected);
    if (count > 1 && (count > RB_MOST_PORTS_SHARE * cluster->port_count ||
                      are_whole_rails(cluster, ports, count)))
        rb_add_shared_finding(work, fails, evidence, ports, count);
    else
        rb_report_ports(work, fails, evidence, ports, count);
}

static double link_gbit_s(const rb_port *port)
{
    return rb_link_payload_gbit_s(&port->info, port->info.mtu);
}

static double slot_gbit_s(const rb_cluster *cluster, const rb_port *port)
{
    return rb_pcie_gbit_s(rb_adapter_of(cluster, port)) * rb_count_parts(cluster, port);
}

static bool has_narrow_slot(const rb_context *context, const rb_port *port)
{
    const rb_cluster *cluster = context->cluster;
    bool above = rb_is_narrower_above(rb_adapter_of(cluster, port));
    return port->info.active && (above ? is_trained_low_above : is_trained_low)(context, port) &&
           slot_gbit_s(cluster, port) < RB_SLOWER_PORT_SHARE * link_gbit_s(port);
}

static void find_narrow_slots(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    uint32_t count;
    RB_AUTO uint32_t *ports = find_ports(work, check, has_narrow_slot, &count);
    if (!count)
        return;
    const rb_port *port = &cluster->ports[*ports];
    const rb_adapter_info *own = rb_adapter_of(cluster, port);
    rb_label found = rb_label_of("%g GT/s x%u", own->pcie_gt_s, own->pcie_lanes),
             able = rb_label_of("%g GT/s x%u", own->pcie_max_gt_s, own->pcie_max_lanes);
    if (rb_is_narrower_above(own)) {
        found =
            rb_label_of("%g GT/s x%u above the adapter", own->upstream.gt_s, own->upstream.lanes);
        able = rb_label_of("%g GT/s x%u", own->upstream.max_gt_s, own->upstream.max_lanes);
    }
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = found.text;
    evidence.usual = able.text;
    evidence.measured = slot_gbit_s(cluster, port);
    evidence.expected = link_gbit_s(port);
    report_narrow(work, evidence, ports, count);
}

/* From 1 for SDR; 0 if unknown. */
static uint32_t generation_of(const char *speed)
{
    static const char *const speeds[] = {"SDR", "DDR", "QDR", "FDR10", "FDR",
                                         "EDR", "HDR", "NDR", "XDR",   NULL};
    return rb_name_index(speeds, speed) + 1;
}

static bool is_infiniband(const rb_port *port)
{
    return port->info.active && port->info.fabric == RB_INFINIBAND &&
           generation_of(port->info.speed);
}

/* Ethernet has links of any width. */
static bool has_narrow_link(const rb_context *context RB_UNUSED, const rb_port *port)
{
    return is_infiniband(port) && rb_lanes_short_by(&port->info) > 1;
}

bool rb_is_degraded(const rb_context *context, const rb_port *port)
{
    return has_narrow_link(context, port) || has_narrow_slot(context, port);
}

static void find_narrow_links(rb_judging *work, const rb_check *check)
{
    uint32_t count;
    RB_AUTO uint32_t *ports = find_ports(work, check, has_narrow_link, &count);
    if (!count)
        return;
    const rb_port *port = &work->context->cluster->ports[*ports];
    rb_label found = rb_label_of("%ux %s", port->info.lanes, port->info.speed);
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = found.text;
    evidence.measured = link_gbit_s(port);
    evidence.expected = evidence.measured * rb_lanes_short_by(&port->info);
    report_narrow(work, evidence, ports, count);
}

/* Verbs do not tell which speeds a port supports, so this goes by the part. "" if unknown. */
static const char *best_speed(const rb_adapter_info *adapter)
{
    static const struct {
        uint32_t part;
        const char *speed;
    } connectx[] = {{4115, "EDR"}, {4119, "EDR"}, {4121, "EDR"},
                    {4123, "HDR"}, {4129, "NDR"}, {4131, "XDR"}};
    bool mellanox = adapter->vendor_id == 0x02c9 || adapter->vendor_id == 0x15b3;
    for (size_t i = 0; mellanox && i < RB_COUNT(connectx); i++)
        if (adapter->part_id == connectx[i].part)
            return connectx[i].speed;
    return "";
}

static bool has_slow_link(const rb_context *context, const rb_port *port)
{
    return is_infiniband(port) &&
           generation_of(port->info.speed) <
               generation_of(best_speed(rb_adapter_of(context->cluster, port)));
}

static bool has_small_mtu(const rb_context *context RB_UNUSED, const rb_port *port)
{
    return port->info.active && !port->info.software && port->info.mtu &&
           port->info.mtu < RB_LARGEST_SHORT_MESSAGE;
}

/* One of the ports, if most pass the test and the user has not accepted the rate that they have. */
static const rb_port *shared_by_most(const rb_judging *work, const rb_check *check, port_test *test)
{
    const rb_cluster *cluster = work->context->cluster;
    uint32_t count;
    RB_AUTO uint32_t *ports = find_ports(work, check, test, &count);
    if (!count || count <= RB_MOST_PORTS_SHARE * cluster->port_count)
        return NULL;
    const rb_port *port = &cluster->ports[*ports];
    return is_accepted(work->context, link_gbit_s(port), INFINITY) ? NULL : port;
}

static float usual_gbit_s(const rb_cluster *cluster)
{
    RB_AUTO float *rates = rb_alloc(cluster->port_count, sizeof *rates);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        rates[i] = cluster->ports[i].info.active ? -cluster->ports[i].info.link_gbit_s : NAN;
    return -rb_known_quantile(rates, cluster->port_count, 0.5);
}

/* A newer adapter on an older switch is as fast as the others, and no fault. */
static void warn_of_slowest(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    float usual = usual_gbit_s(cluster);
    uint32_t count, kept = 0;
    RB_AUTO uint32_t *ports = find_ports(work, check, has_slow_link, &count);
    RB_EACH (const uint32_t, port, ports, count)
        if (cluster->ports[*port].info.link_gbit_s < usual)
            ports[kept++] = *port;
    if (!kept)
        return;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = cluster->ports[*ports].info.speed;
    evidence.usual = best_speed(rb_adapter_of(cluster, &cluster->ports[*ports]));
    rb_report_ports(work, false, evidence, ports, kept);
}

static bool has_a_rate(const rb_context *context RB_UNUSED, const rb_port *port)
{
    return port->info.active && !port->info.software && port->info.link_gbit_s > 0;
}

/* A host that is slower throughout is of another build, but one older adapter may be a spare. */
static void warn_of_slow_spares(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    float usual = usual_gbit_s(cluster);
    RB_AUTO bool *has_usual = rb_alloc(cluster->host_count, sizeof *has_usual);
    rb_evidence evidence = rb_evidence_of(check);
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count) {
        bool is_usual = port->info.active && port->info.link_gbit_s == usual;
        has_usual[port->host] |= is_usual;
        evidence.count += is_usual;
        evidence.total += port->info.active;
    }
    uint32_t count, kept = 0;
    RB_AUTO uint32_t *ports = find_ports(work, check, has_a_rate, &count);
    RB_EACH (const uint32_t, index, ports, count) {
        const rb_port *port = &cluster->ports[*index];
        bool only = work->context->lone[*index] && cluster->hosts[port->host].port_count == 1;
        if ((has_usual[port->host] || only) && port->info.link_gbit_s < usual)
            ports[kept++] = *index;
    }
    if (!kept)
        return;
    rb_label found = rb_label_of("%.4g Gb/s", cluster->ports[*ports].info.link_gbit_s),
             others = rb_label_of("%.4g Gb/s", usual);
    evidence.found = found.text;
    evidence.usual = others.text;
    rb_report_ports(work, false, evidence, ports, kept);
}

static void find_slow_links(rb_judging *work, const rb_check *check)
{
    warn_of_slowest(work, check);
    const rb_port *port = shared_by_most(work, check, has_slow_link);
    if (!port)
        return;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = port->info.speed;
    evidence.usual = best_speed(rb_adapter_of(work->context->cluster, port));
    rb_add_finding(work, (rb_suspect){.place = RB_AT_FABRIC}, false, evidence);
}

static void find_small_mtu(rb_judging *work, const rb_check *check)
{
    const rb_port *port = shared_by_most(work, check, has_small_mtu);
    if (!port)
        return;
    rb_label found = rb_label_of("%u", port->info.mtu);
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = found.text;
    evidence.measured = link_gbit_s(port);
    evidence.expected = rb_link_payload_gbit_s(&port->info, RB_LARGEST_SHORT_MESSAGE);
    rb_add_finding(work, (rb_suspect){.place = RB_AT_FABRIC}, false, evidence);
}

const rb_check_code rb_narrow_slots_check = {.find = find_narrow_slots};
const rb_check_code rb_narrow_links_check = {.find = find_narrow_links};
const rb_check_code rb_slow_links_check = {.find = find_slow_links};
const rb_check_code rb_slow_spare_check = {.find = warn_of_slow_spares};
const rb_check_code rb_small_mtu_check = {.find = find_small_mtu};
const rb_check_code rb_pcie_training_check = {.find = find_low_training};
const rb_check_code rb_placement_check = {.find = find_remote};
