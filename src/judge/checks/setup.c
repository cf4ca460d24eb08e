/* Hosts that are built, mapped or routed otherwise than they should be. */
#include "../check.h"

/* The host whose adapter the note misses, or RB_NONE. */
static uint32_t host_lacking(const rb_cluster *cluster, const rb_note *note)
{
    return note->kind == RB_NOTE_MISSING_ADAPTER && note->endpoint != RB_NONE
               ? rb_endpoint_at(cluster, note->endpoint).host_index
               : RB_NONE;
}

static void find_missing_adapters(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        rb_suspect at = {RB_AT_HARDWARE, .a = host_lacking(&result->cluster, note)};
        rb_evidence evidence = rb_evidence_of(check);
        evidence.found = note->text;
        if (at.a != RB_NONE)
            rb_add_finding(work, at, true, evidence);
    }
}

static void compare_port_counts(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO uint32_t *having = rb_alloc(cluster->port_count + 2, sizeof *having);
    uint32_t usual = 1, hosts = 0;
    /* A container that only shares another's ports has none to count. */
    for (; hosts < cluster->host_count && cluster->hosts[hosts].port_count; hosts++)
        having[cluster->hosts[hosts].port_count]++;
    for (uint32_t i = 1; i <= cluster->port_count; i++)
        usual = having[i] >= having[usual] ? i : usual;
    for (uint32_t host = 0; host < hosts; host++) {
        bool fine = cluster->hosts[host].port_count == usual;
        for (size_t i = 0; !fine && i < result->note_count; i++)
            fine = host_lacking(cluster, &result->notes[i]) == host; /* it has failed for that */
        rb_evidence evidence = rb_evidence_of(check);
        evidence.measured = cluster->hosts[host].port_count;
        evidence.expected = usual;
        evidence.count = having[usual];
        evidence.total = hosts;
        if (!fine)
            rb_add_finding(work, (rb_suspect){RB_AT_HARDWARE, .a = host}, false, evidence);
    }
}

static void find_unmapped_ports(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = context->result->inputs[RB_TOPOLOGY_INPUT].origin;
    rb_finding *finding = NULL;
    for (uint32_t i = 0; context->topology.switch_count && i < context->cluster->port_count; i++) {
        if (!context->inferred && context->group[i] != context->group_count)
            continue;
        finding = finding ? finding
                          : rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, false, evidence);
        *RB_APPEND(finding->ports, finding->port_count) = i;
    }
}

static void find_own_ports_apart(rb_judging *work, const rb_check *check)
{
    if (work->context->own_ports_apart)
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, false, rb_evidence_of(check));
}

const rb_check_code rb_missing_adapter_check = {.find = find_missing_adapters};
const rb_check_code rb_port_count_check = {.find = compare_port_counts};
const rb_check_code rb_topology_check = {.find = find_unmapped_ports};
const rb_check_code rb_host_routing_check = {.find = find_own_ports_apart};
