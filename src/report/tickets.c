/* The parts of a finding that make it a ticket: a headline, where it is, and the next step. */
#include "words.h"

#include "rdmabench/report.h"

rb_label rb_headline(const rb_finding *finding)
{
    static const char *const titles[][2] = {
        {"port_down", "port is down"},
        {"will_not_open", "adapter will not open"},
        {"no_address", "no IP address"},
        {"flap", "link flapped"},
        {"corruption", "data is corrupted"},
        {"unreachable", "transfers fail"},
        {"latency_tail", "long latency tail"},
        {"intermittent", "intermittent slowness"},
        {"regression", "worse than the baseline"},
        {"bond", "bond has a member down"},
        {"link_speed", "slow or narrow link"},
        {"pcie", "slow or narrow PCIe link"},
        {"mtu", "wrong MTU"},
        {"traffic_class", "other traffic class"},
        {"firmware", "other firmware"},
        {"placement", "on a remote NUMA node"},
        {"port_count", "unusual number of ports"},
        {"error_counters", "error counters rose"},
        {"event", "adapter reported an event"},
        {"gpu_broken", "GPU is broken"},
        {"gpu_path", "bad path to the GPU"},
        {"gpu_misplaced", "no GPU next to it"},
        {"shared_bottleneck", "ports are slow together"},
        {"incast_collapse", "collapse under incast"},
        {"incast_loss", "loss under incast"},
        {"bad_path", "bad path"},
        {"paths_untried", "not all paths were tried"},
        {"miscabled", "in another rail's leaf"},
        {"missing_uplink", "uplinks are missing"},
        {"unconfirmed", "low readings not retested"},
    };
    static const char *const ways[] = {"", " inbound", " outbound", " both ways"};
    const rb_check *check = finding->check;
    rb_label title = rb_label_of("%s", check->kind);
    for (char *at = title.text; (at = strchr(at, '_'));)
        *at = ' ';
    for (size_t i = 0; i < RB_COUNT(titles); i++)
        if (!strcmp(titles[i][0], check->kind))
            title = rb_label_of("%s", titles[i][1]);
    bool directed = finding->scope <= RB_SCOPE_HOST && check->quantity == RB_OF_RATE;
    return rb_label_of("%s%s", title.text, ways[directed ? finding->at.direction : 0]);
}

static void add_known(rb_text *text, const char *name, const char *value)
{
    if (value && *value)
        rb_text_add(text, ", %s %s", name, value);
}

char *rb_place_text(const rb_result *result, const rb_judgement *judgement, uint32_t index)
{
    const rb_port *port = &result->cluster.ports[index];
    const rb_adapter_info *adapter = rb_adapter_of(&result->cluster, port);
    rb_text text = {0};
    rb_text_add(&text, "host %s, device %s port %u", result->cluster.hosts[port->host].name,
                port->info.device, port->info.number);
    add_known(&text, "PCI", port->info.pci);
    if (port->info.guid)
        rb_text_add(&text, ", GUID 0x%016" PRIx64, port->info.guid);
    add_known(&text, "serial", adapter->serial);
    if (!judgement->inferred && rb_switch_name(judgement, index)) {
        add_known(&text, "switch", rb_switch_name(judgement, index));
        if (judgement->switch_port[index])
            rb_text_add(&text, " port %u", judgement->switch_port[index]);
    }
    if (port->info.active && port->info.lanes && !port->info.software)
        rb_text_add(&text, "; link %ux %s", port->info.lanes, port->info.speed);
    if (adapter->pcie_lanes)
        rb_text_add(&text, "; PCIe Gen%u x%u", rb_pcie_generation(adapter->pcie_gt_s),
                    adapter->pcie_lanes);
    if (*port->info.gpu.pci)
        rb_text_add(&text, "; %s", rb_gpu_label(&port->info.gpu).text);
    return rb_text_take(&text);
}

uint32_t rb_ticket_ports(const rb_finding *finding)
{
    bool own = finding->scope <= RB_SCOPE_PAIR && finding->at.place != RB_AT_HARDWARE;
    return own ? finding->port_count : 0;
}

/* What readings show of more than one port calls for other steps than a cable's. */
static const char *wide_advice(rb_scope scope)
{
    if (scope == RB_SCOPE_HOST)
        return "Look at what the host's adapters share: the BIOS, the IOMMU, the driver and power "
               "saving.";
    if (scope == RB_SCOPE_PAIR)
        return "Trace the route between the two (ibtracert, traceroute), and read the counters of "
               "the switch ports on it.";
    if (scope == RB_SCOPE_FABRIC)
        return "Look at what all ports share: the switches' settings, rate limits, flow control, "
               "the BIOS, and any limit that you set.";
    return "Read the speed, width and error counters of those switches' ports (iblinkinfo, "
           "ibqueryerrors), and their logs.";
}

const char *rb_advice(const rb_finding *finding)
{
    const rb_check *check = finding->check;
    const rb_evidence *main = finding->evidence;
    if (check->id == RB_CHECK_DOWN && main->found)
        return !strcmp(main->found, "initializing") || !strcmp(main->found, "armed")
                   ? "Its link is up, so the cable works: check that a subnet manager runs, and "
                     "read its log."
                   : "It has no link: reseat or swap the cable, and see that the switch port is "
                     "enabled.";
    RB_EACH (const rb_evidence, evidence, finding->evidence,
             check->own_fault ? 0 : finding->evidence_count)
        if (evidence->check->explains)
            return evidence->check->remedy;
    if (finding->at.place == RB_AT_CABLE && check->id != RB_CHECK_BAD_LINK)
        return finding->cable_count > 1
                   ? "Read the error counters at both ends of each; reseat or replace the cable "
                     "that has errors. Or run with more hosts, whose routes may tell them apart."
                   : "Read the error counters at both ends, and reseat or replace the cable. Until "
                     "then, disable one of its ports, so that traffic goes round it.";
    bool of_speed =
        check->needs && (check->quantity == RB_OF_RATE || check->quantity == RB_OF_TIME);
    return of_speed && check->severity == RB_FAILS && finding->scope != RB_SCOPE_PORT
               ? wide_advice(finding->scope)
               : check->remedy;
}
