/* Ports that differ from their like, or from what they could be. This needs no traffic. */
#include "../check.h"

/* One property of one port. */
typedef struct {
    uint32_t port;
    char among[80]; /* ports are compared where this is equal; by default their adapter's model */
    char text[96];  /* "": unknown */
    double amount;  /* more is better */
} property;

static property property_of(const rb_check *check, const rb_cluster *cluster, uint32_t index)
{
    const rb_port_info *port = &cluster->ports[index].info;
    const rb_adapter_info *adapter = rb_adapter_of(cluster, &cluster->ports[index]);
    property out = {.port = index};
    RB_SET(out.among, "%d %x %x %s", port->fabric, adapter->vendor_id, adapter->part_id,
           adapter->board);
    if (check->id == RB_CHECK_LINK && port->active && !port->software && port->link_gbit_s > 0) {
        out.amount = port->link_gbit_s;
        RB_SET(out.text, "%ux %s (%.4g Gb/s)", port->lanes, port->speed, port->link_gbit_s);
    } else if (check->id == RB_CHECK_PCIE && !isnan(rb_pcie_gbit_s(adapter))) {
        out.amount = rb_pcie_gbit_s(adapter);
        RB_SET(out.text, "%g GT/s x%u", adapter->pcie_gt_s, adapter->pcie_lanes);
    } else if (check->id == RB_CHECK_MTU && port->active && port->mtu) {
        out.amount = port->mtu;
        RB_SET(out.among, "%d", port->fabric);
        RB_SET(out.text, "%u", port->mtu);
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

/* Where a port has failed already, a new failure joins that finding as its likely reason. */
static void report_ports(rb_judging *work, bool fails, rb_evidence evidence, const uint32_t *ports,
                         size_t count)
{
    rb_finding *all =
        count > RB_MOST_SINGLE_PORTS && !fails
            ? rb_add_finding(work, (rb_suspect){.place = RB_AT_PORTS}, false, evidence)
            : NULL;
    RB_EACH (const uint32_t, port, ports, count) {
        rb_finding *known = fails ? rb_failure_of(work->judgement, *port) : NULL;
        if (all)
            *RB_APPEND(all->ports, all->port_count) = *port;
        else if (known)
            rb_add_evidence(known, evidence);
        else
            rb_add_finding(work, (rb_suspect){RB_AT_PORT, .a = *port}, fails, evidence);
    }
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

static bool lowers_rate(const rb_cluster *cluster, uint32_t odd, uint32_t usual)
{
    uint32_t mtu = cluster->ports[usual].info.mtu;
    return rb_expected_gbit_s(cluster, &cluster->ports[odd], mtu, false) <
           RB_SLOWER_PORT_SHARE * rb_expected_gbit_s(cluster, &cluster->ports[usual], mtu, false);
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
                      share_a_rail(cluster->ports, items + i, length, usual, most));
        evidence.found = items[i].text;
        report_ports(work, fails, evidence, ports, length);
    }
}

static void compare_property(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO property *items = rb_alloc(cluster->port_count, sizeof *items);
    size_t count = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        items[count] = property_of(check, cluster, i);
        count += items[count].text[0] != '\0';
    }
    qsort(items, count, sizeof *items, by_value);
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(items + i, count - i, false);
        compare_like_ports(work, check, items + i, length);
    }
}

const rb_check_code rb_link_check = {.find = compare_property};
const rb_check_code rb_pcie_check = {.find = compare_property};
const rb_check_code rb_mtu_check = {.find = compare_property};
const rb_check_code rb_firmware_check = {.find = compare_property};

static bool is_named_for(const rb_judgement *judgement, const char *kind, uint32_t port)
{
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        if (!strcmp(finding->check->kind, kind) && rb_blames(finding, port))
            return true;
    return false;
}

/* Whether the port is placed, or its PCIe link trained, worse than it could be. */
static bool falls_short(const rb_check *check, const rb_cluster *cluster, const rb_port *port)
{
    if (check->id == RB_CHECK_PLACEMENT)
        return port->worker != RB_NONE &&
               cluster->workers[port->worker].placement.locality == RB_REMOTE;
    const rb_adapter_info *adapter = rb_adapter_of(cluster, port);
    return !isnan(rb_pcie_gbit_s(adapter)) && (adapter->pcie_gt_s < adapter->pcie_max_gt_s ||
                                               adapter->pcie_lanes < adapter->pcie_max_lanes);
}

static void find_shortfalls(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO uint32_t *ports = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        if (falls_short(check, cluster, &cluster->ports[i]) &&
            !is_named_for(work->judgement, check->kind, i))
            *RB_APPEND(ports, count) = i;
    report_ports(work, false, rb_evidence_of(check), ports, count);
}

const rb_check_code rb_pcie_training_check = {.find = find_shortfalls};
const rb_check_code rb_placement_check = {.find = find_shortfalls};
