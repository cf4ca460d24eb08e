/* Ports that are less than the contract says. This needs no traffic. */
#include "../contract.h"
#include "../check.h"

#include <strings.h>

typedef enum {
    MEETS,
    UNKNOWN,
    NEWER,
    FALLS_SHORT
} outcome;

typedef struct {
    outcome outcome;
    const rb_section *section;
    rb_label found;
    double measured, limit;
} reading;

static reading read_firmware(const rb_section *section, const char *firmware)
{
    const char *term = section->text[RB_TERM_FIRMWARE], *version = term + strspn(term, ">= ");
    size_t length = strlen(version);
    /* "28.39" stands for each of its builds. */
    bool same = !strncasecmp(firmware, version, length) && strchr(". -", firmware[length]);
    int order = same ? 0 : strverscmp(firmware, version);
    return (reading){!*firmware                  ? UNKNOWN
                     : order < 0                 ? FALLS_SHORT
                     : order > 0 && *term != '>' ? NEWER
                                                 : MEETS,
                     section, rb_label_of("firmware is %s", firmware), NAN, NAN};
}

static double least_rate(const rb_context *context, const rb_port *port, const rb_section *section)
{
    const rb_section *width = rb_term_of(&context->limits.contract,
                                         &context->cluster->hosts[port->host], RB_TERM_LINK_WIDTH);
    double lanes = !section->rate_of_a_lane ? 1 : width ? width->least[RB_TERM_LINK_WIDTH] : 4;
    return section->least[RB_TERM_LINK_RATE] * lanes;
}

static reading read_term(const rb_context *context, const rb_port *port, rb_term term)
{
    const rb_port_info *info = &port->info;
    const rb_adapter_info *adapter = rb_adapter_of(context->cluster, port);
    const rb_section *section =
        rb_term_of(&context->limits.contract, &context->cluster->hosts[port->host], term);
    if (!section || !info->active)
        return (reading){MEETS};
    if (term == RB_TERM_FIRMWARE)
        return read_firmware(section, adapter->firmware);
    reading own = {.section = section,
                   .measured = rb_term_figure(context->cluster, port, term),
                   .limit = term == RB_TERM_LINK_RATE ? least_rate(context, port, section)
                                                      : section->least[term]};
    own.outcome = !(own.measured > 0) ? UNKNOWN : own.measured < own.limit ? FALLS_SHORT : MEETS;
    if (term == RB_TERM_MTU)
        own.found = rb_label_of("the MTU is %u", info->mtu);
    else if (term < RB_TERM_MTU)
        own.found = rb_label_of("the link is %ux %s (%g Gb/s)", info->lanes, info->speed,
                                rb_nominal_gbit_s(info));
    else
        own.found = rb_label_of("PCIe is generation %u x%u", rb_pcie_generation(adapter->pcie_gt_s),
                                adapter->pcie_lanes);
    return own;
}

/* What most ports lack is one finding, and drains nobody. */
static void report(rb_judging *work, const rb_check *check, rb_term term, const uint32_t *ports,
                   uint32_t count)
{
    const rb_cluster *cluster = work->context->cluster;
    bool shared =
        count > 1 && cluster->host_count > 1 && count > RB_MOST_PORTS_SHARE * cluster->port_count;
    for (uint32_t i = 0; i < count; i++) {
        reading own = read_term(work->context, &cluster->ports[ports[i]], term);
        rb_label quote = rb_quote_term(own.section, term);
        rb_evidence evidence = rb_evidence_of(check);
        evidence.found = own.found.text;
        evidence.usual = quote.text;
        evidence.measured = own.measured;
        evidence.limit = own.limit;
        if (own.outcome == NEWER)
            rb_report_ports(work, false, evidence, ports, count);
        else if (shared)
            rb_add_shared_finding(work, true, evidence, ports, count);
        else
            rb_report_ports(work, true, evidence, &ports[i], 1);
        if (shared || own.outcome == NEWER)
            return;
    }
}

static void hold_to(rb_judging *work, const rb_check *check, rb_term term)
{
    const rb_context *context = work->context;
    RB_AUTO uint32_t *ports = rb_alloc(context->cluster->port_count, sizeof *ports);
    for (outcome sought = FALLS_SHORT; sought > MEETS; sought--) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < context->cluster->port_count; i++) {
            const rb_port *port = &context->cluster->ports[i];
            /* A lane less is also a lower rate. */
            if (read_term(context, port, term).outcome == sought &&
                (term != RB_TERM_LINK_RATE ||
                 read_term(context, port, RB_TERM_LINK_WIDTH).outcome != FALLS_SHORT))
                ports[count++] = i;
        }
        rb_label lead = rb_label_of("The contract's %s was not checked, since it cannot be read on",
                                    rb_term_names[term]);
        if (sought == UNKNOWN)
            rb_add_port_list(&work->judgement->gaps, context->cluster, lead.text, ports, count);
        else
            report(work, check, term, ports, count);
    }
}

static void state_contract(rb_judging *work)
{
    const rb_contract *contract = &work->context->limits.contract;
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO rb_text lines = {0};
    RB_AUTO rb_text words = {0};
    rb_contract_write(contract, false, &lines);
    rb_contract_write(contract, true, &lines);
    for (char *rest = lines.data, *line; (line = strsep(&rest, "\n")) && *line;)
        rb_text_add(&words, "%s%s", words.length ? "; " : "", line);
    if (words.length)
        rb_add_sentence(&work->judgement->limits, "The contract: %s.", words.data);
    bool part = rb_result_setting(work->context->result, "expect-hosts");
    RB_AUTO bool *used = rb_alloc(contract->section_count, sizeof *used);
    RB_EACH (const rb_host, host, cluster->hosts, cluster->host_count)
        if (rb_section_of(contract, host))
            used[rb_section_of(contract, host) - contract->sections] = true;
    for (uint32_t i = 0; !work->context->pattern->chosen && i < contract->section_count; i++)
        if (!used[i])
            rb_add_sentence(part ? &work->judgement->remarks : &work->judgement->gaps,
                            "The contract's section for %s names no host of this run. Correct it, "
                            "or test a part with --expect-hosts.",
                            contract->sections[i].hosts);
}

static void find_links(rb_judging *work, const rb_check *check)
{
    state_contract(work);
    hold_to(work, check, RB_TERM_LINK_WIDTH);
    hold_to(work, check, RB_TERM_LINK_RATE);
}

static void find_slots(rb_judging *work, const rb_check *check)
{
    hold_to(work, check, RB_TERM_PCIE_GEN);
    hold_to(work, check, RB_TERM_PCIE_WIDTH);
}

static void find_mtus(rb_judging *work, const rb_check *check)
{
    hold_to(work, check, RB_TERM_MTU);
}

static void find_firmware(rb_judging *work, const rb_check *check)
{
    hold_to(work, check, RB_TERM_FIRMWARE);
}

bool rb_contract_decides(const rb_context *context, const rb_port *port, const char *kind)
{
    const rb_contract *contract = &context->limits.contract;
    const rb_host *host = &context->cluster->hosts[port->host];
    if (!strcmp(kind, "link_speed"))
        return rb_term_of(contract, host, RB_TERM_LINK_RATE);
    if (!strcmp(kind, "pcie")) /* it says nothing of the links above the adapter */
        return rb_term_of(contract, host, RB_TERM_PCIE_GEN) &&
               rb_term_of(contract, host, RB_TERM_PCIE_WIDTH) &&
               !rb_is_narrower_above(rb_adapter_of(context->cluster, port));
    uint32_t term = rb_name_index(rb_term_names, kind);
    return term != RB_NONE && rb_term_of(contract, host, (rb_term)term);
}

const rb_check_code rb_contract_link_check = {.find = find_links};
const rb_check_code rb_contract_pcie_check = {.find = find_slots};
const rb_check_code rb_contract_mtu_check = {.find = find_mtus};
const rb_check_code rb_contract_firmware_check = {.find = find_firmware};
