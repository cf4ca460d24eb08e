/* Ports that differ from their like. This needs no traffic. */
#include "../check.h"

/* One property of one port. */
typedef struct {
    uint32_t port;
    char among[96]; /* ports are compared where this is equal; by default their adapter's model */
    char text[96];  /* "": unknown */
    double amount;  /* more is better */
} property;

static property property_of(const rb_check *check, const rb_context *context, uint32_t index)
{
    const rb_cluster *cluster = context->cluster;
    const rb_port_info *port = &cluster->ports[index].info;
    const rb_adapter_info *adapter = rb_adapter_of(cluster, &cluster->ports[index]);
    property out = {.port = index};
    RB_SET(out.among, "%d %x %x %s %u", port->fabric, adapter->vendor_id, adapter->part_id,
           adapter->board,
           check->id == RB_CHECK_FIRMWARE ? 0 : context->build[cluster->ports[index].host]);
    if (check->id == RB_CHECK_LINK && port->active && !port->software && port->link_gbit_s > 0) {
        out.amount = port->link_gbit_s;
        RB_SET(out.text, "%ux %s (%.4g Gb/s)", port->lanes, port->speed, port->link_gbit_s);
    } else if (check->id == RB_CHECK_PCIE && !isnan(rb_pcie_gbit_s(adapter))) {
        out.amount = rb_pcie_gbit_s(adapter);
        bool above = rb_is_narrower_above(adapter);
        RB_SET(out.text, "%g GT/s x%u", above ? adapter->upstream.gt_s : adapter->pcie_gt_s,
               above ? adapter->upstream.lanes : adapter->pcie_lanes);
    } else if (check->id == RB_CHECK_MTU && port->active && port->mtu) {
        out.amount = port->mtu;
        RB_SET(out.among, "%d", port->fabric);
        RB_SET(out.text, "%u", port->mtu);
    } else if (check->id == RB_CHECK_TRAFFIC_CLASS && port->active && port->fabric == RB_ROCE) {
        out.amount = port->roce.traffic_class + (port->roce.pfc == RB_PFC_OFF ? 0 : 0.5);
        RB_SET(out.among, "%d", port->fabric);
        if (port->roce.traffic_class)
            RB_SET(out.text, "%u%s", port->roce.traffic_class,
                   port->roce.pfc == RB_PFC_OFF ? " with PFC off" : "");
        else /* it is lossy unless PFC is known to be on */
            RB_SET(out.text, "0%s", port->roce.pfc == RB_PFC_ON ? " (lossless)" : "");
    } else if (check->id == RB_CHECK_FIRMWARE) {
        RB_SET(out.text, "%s", adapter->firmware);
    }
    return out;
}

static int by_value(const void *left, const void *right)
{
    const property *a = left, *b = right;
    int order = strcmp(a->among, b->among);
    order = order ? order : strcmp(a->text, b->text);
    return order ? order : (a->port > b->port) - (a->port < b->port);
}

static size_t run_length(const property *items, size_t count, bool same_text)
{
    size_t length = 1;
    while (length < count && !strcmp(items[length].among, items->among) &&
           (!same_text || !strcmp(items[length].text, items->text)))
        length++;
    return length;
}

/* The commonest value. For a check that can fail, it is the best value that enough ports have. */
static const property *find_usual(const rb_check *check, const property *items, size_t count)
{
    const property *commonest = items, *best = NULL;
    size_t most = 0;
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(items + i, count - i, true);
        if (length > most || (length == most && items[i].amount > commonest->amount)) {
            most = length;
            commonest = &items[i];
        }
        if (check->severity == RB_FAILS && (double)length >= RB_USUAL_LINK_SHARE * (double)count &&
            (!best || items[i].amount > best->amount))
            best = &items[i];
    }
    return best ? best : commonest;
}

/* Ports that differ by whole rails were built that way. */
static bool share_a_rail(const rb_port *ports, const property *odd, size_t odd_count,
                         const property *usual, size_t usual_count)
{
    for (size_t i = 0; i < odd_count; i++)
        for (size_t j = 0; j < usual_count; j++)
            if (ports[odd[i].port].rail == ports[usual[j].port].rail)
                return true;
    return false;
}

/* A port with no expected rate, as on Omni-Path, is still bound by its link and its slot. */
static double ceiling_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu)
{
    double expected = rb_expected_gbit_s(cluster, port, mtu, false);
    if (!isnan(expected) || port->info.software || !(port->info.link_gbit_s > 0))
        return expected;
    return fmin(port->info.link_gbit_s, rb_pcie_gbit_s(rb_adapter_of(cluster, port)));
}

/* The halves of a Socket Direct port each have a PCIe link, and together fill the cable. */
static double whole_ceiling_gbit_s(const rb_cluster *cluster, const rb_port *port, uint32_t mtu)
{
    uint32_t parts = port->info.virtual_function ? 1 : rb_count_parts(cluster, port);
    double own = ceiling_gbit_s(cluster, port, mtu);
    return parts > 1 ? fmin(parts * own, rb_link_payload_gbit_s(&port->info, mtu)) : own;
}

static bool lowers_rate(const rb_cluster *cluster, uint32_t odd, uint32_t usual)
{
    const rb_port *own = &cluster->ports[odd], *other = &cluster->ports[usual];
    uint32_t mtu = other->info.mtu;
    return ceiling_gbit_s(cluster, own, mtu) <
               RB_SLOWER_PORT_SHARE * ceiling_gbit_s(cluster, other, mtu) ||
           (own->info.link_gbit_s < other->info.link_gbit_s &&
            whole_ceiling_gbit_s(cluster, own, mtu) <
                RB_SLOWER_PORT_SHARE * whole_ceiling_gbit_s(cluster, other, mtu));
}

static void report_odd_ports(rb_judging *work, bool fails, rb_evidence evidence, uint32_t *ports,
                             size_t count)
{
    const rb_cluster *cluster = work->context->cluster;
    size_t own = 0; /* the others' narrow link is above the adapter, and is named */
    for (size_t i = 0; i < count; i++) {
        const rb_adapter_info *adapter = rb_adapter_of(cluster, &cluster->ports[ports[i]]);
        rb_label text =
            rb_label_of("%s above the adapter, at %s", evidence.found, adapter->upstream.pci);
        rb_evidence above = evidence;
        above.found = text.text;
        if (evidence.check->id == RB_CHECK_PCIE && fails && rb_is_narrower_above(adapter))
            rb_report_ports(work, true, above, &ports[i], 1);
        else
            ports[own++] = ports[i];
    }
    rb_report_ports(work, fails, evidence, ports, own);
}

/* Fails the port against the ports of the run that is rechecked, if it is as it was there. */
static bool report_unrepaired(rb_judging *work, const rb_check *check, const property *item)
{
    const rb_context *context = work->context;
    const rb_held_part *held =
        rb_find_unrepaired(&context->held, context->cluster, item->port, check->id);
    if (!held)
        return false;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = item->text;
    evidence.usual = held->usual;
    evidence.count = held->count;
    evidence.total = held->total;
    report_odd_ports(work, true, evidence, &(uint32_t){item->port}, 1);
    return true;
}

static void compare_like_ports(rb_judging *work, const rb_check *check, const property *items,
                               size_t count)
{
    const rb_cluster *cluster = work->context->cluster;
    const property *usual = find_usual(check, items, count);
    size_t most = run_length(usual, count - (size_t)(usual - items), true);
    RB_AUTO uint32_t *ports = rb_alloc(count, sizeof *ports);
    rb_evidence evidence = rb_evidence_of(check);
    evidence.usual = usual->text;
    evidence.count = (uint32_t)most;
    evidence.total = (uint32_t)count;
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(items + i, count - i, true);
        if (&items[i] == usual)
            continue;
        for (size_t j = 0; j < length; j++)
            ports[j] = items[i + j].port;
        bool fails = check->severity == RB_FAILS && items[i].amount < usual->amount &&
                     lowers_rate(cluster, ports[0], usual->port) &&
                     ((length == 1 && most > 1) ||
                      (work->context->pattern->own_host &&
                       rb_is_degraded(work->context, &cluster->ports[ports[0]])) ||
                      share_a_rail(cluster->ports, items + i, length, usual, most));
        evidence.found = items[i].text;
        /* A faster minority does not condemn ports that are as they were made. */
        if (fails && 2 * length > count &&
            !rb_is_degraded(work->context, &cluster->ports[ports[0]])) {
            rb_add_shared_finding(work, false, evidence, ports, length);
            continue;
        }
        report_odd_ports(work, fails, evidence, ports, length);
    }
}

static void compare_property(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO property *items = rb_alloc(cluster->port_count, sizeof *items);
    size_t count = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        items[count] = property_of(check, work->context, i);
        count += *items[count].text &&
                 !rb_contract_decides(work->context, &cluster->ports[i], check->kind) &&
                 !report_unrepaired(work, check, &items[count]);
    }
    qsort(items, count, sizeof *items, by_value);
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(items + i, count - i, false);
        compare_like_ports(work, check, items + i, length);
    }
}

/*
 * A board is compared with the others of its chip on that rail, if one host has it or it is far
 * slower. A smaller PCIe link that still fills the port is no concern.
 */
static void compare_boards(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    RB_AUTO property *links = rb_alloc(cluster->port_count, sizeof *links);
    RB_AUTO uint32_t *alike = rb_alloc(cluster->port_count, sizeof *alike);
    RB_AUTO bool *done = rb_alloc(cluster->port_count, sizeof *done);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        links[i] = property_of(check, context, i);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        if (done[i] || !*links[i].text)
            continue;
        double share = context->kin[i] == context->model[i] ? RB_FAR_SLOWER_LINK_SHARE : 1;
        const property *usual = &links[i];
        rb_evidence evidence = rb_evidence_of(check);
        size_t count = 0;
        bool named = rb_contract_decides(context, &cluster->ports[i], check->kind) ||
                     rb_find_unrepaired(&context->held, cluster, i, check->id);
        for (uint32_t j = 0; j < cluster->port_count; j++) {
            if (context->chip[j] != context->chip[i] ||
                cluster->ports[j].rail != cluster->ports[i].rail)
                continue;
            evidence.total++;
            evidence.count += share * links[j].amount > links[i].amount;
            usual = links[j].amount > usual->amount ? &links[j] : usual;
            if (context->model[j] != context->model[i])
                continue;
            named |= links[j].amount > links[i].amount;
            if (!strcmp(links[j].text, links[i].text))
                done[alike[count++] = j] = true;
        }
        evidence.found = links[i].text;
        evidence.usual = usual->text;
        if (!named && evidence.count > RB_MOST_PORTS_SHARE * evidence.total &&
            !rb_is_degraded(context, &cluster->ports[i]) &&
            (check->id == RB_CHECK_LINK || lowers_rate(cluster, i, usual->port)))
            rb_report_ports(work, false, evidence, alike, count);
    }
}

static void compare_links(rb_judging *work, const rb_check *check)
{
    compare_property(work, check);
    compare_boards(work, check);
}

const rb_check_code rb_link_check = {.find = compare_links};
const rb_check_code rb_pcie_check = {.find = compare_links};
const rb_check_code rb_mtu_check = {.find = compare_property};
const rb_check_code rb_traffic_class_check = {.find = compare_property};
const rb_check_code rb_firmware_check = {.find = compare_property};

/* Where no like bond has more members up, the others may never have been cabled. */
static void find_broken_bonds(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    uint32_t most[RB_MOST_RAILS] = {0};
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count)
        most[port->rail] = RB_MAX(most[port->rail], port->info.bond_members);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        const rb_port *port = &cluster->ports[i];
        rb_evidence evidence = rb_evidence_of(check);
        evidence.found = port->info.bond_down;
        if (port->info.active && *port->info.bond_down)
            rb_report_ports(work,
                            port->info.bond_members < most[port->rail] ||
                                rb_find_unrepaired(&work->context->held, cluster, i, check->id),
                            evidence, &i, 1);
    }
}

const rb_check_code rb_bond_check = {.find = find_broken_bonds};
