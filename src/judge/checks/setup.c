/* Hosts that are built, mapped or routed otherwise than they should be. */
#include "../check.h"

static void find_missing_adapters(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        rb_suspect at = {RB_AT_HARDWARE, .a = rb_host_lacking(&result->cluster, note)};
        rb_evidence evidence = rb_evidence_of(check);
        evidence.found = note->text;
        if (at.a != RB_NONE && !work->context->as_bought[at.a])
            rb_add_finding(work, at, true, evidence);
    }
}

/* Several hosts that lack only a few of the usual ports may still have lost them. */
static bool is_another_build(const rb_context *context, uint32_t host, uint32_t usual)
{
    uint32_t build = context->build[host], ports = context->cluster->hosts[host].port_count;
    return build && (ports > usual || 2 * ports <= usual || build == RB_OTHER_MODEL);
}

static void compare_port_counts(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context;
    const rb_result *result = context->result;
    const rb_cluster *cluster = &result->cluster;
    rb_evidence evidence = rb_evidence_of(check);
    /* A container that only shares another's ports has none to count. */
    for (; evidence.total < cluster->host_count && cluster->hosts[evidence.total].port_count;
         evidence.total++)
        evidence.count += cluster->hosts[evidence.total].port_count == context->usual_port_count;
    evidence.expected = context->usual_port_count;
    for (uint32_t host = 0; host < evidence.total; host++) {
        bool fine = context->as_bought[host] ||
                    cluster->hosts[host].port_count == context->usual_port_count ||
                    is_another_build(context, host, context->usual_port_count);
        for (size_t i = 0; !fine && i < result->note_count; i++)
            fine = rb_host_lacking(cluster, &result->notes[i]) == host; /* it has failed for that */
        evidence.measured = cluster->hosts[host].port_count;
        if (!fine)
            rb_add_finding(work, (rb_suspect){RB_AT_HARDWARE, .a = host}, false, evidence);
    }
}

static void find_few_cables(rb_judging *work, const rb_check *check)
{
    for (uint32_t host = 0; host < work->context->cluster->host_count; host++) {
        rb_evidence evidence = rb_evidence_of(check);
        evidence.measured = work->context->few_cables[host];
        if (work->context->few_cables[host])
            rb_add_finding(work, (rb_suspect){RB_AT_HARDWARE, .a = host}, false, evidence);
    }
}

static void find_other_slots(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (note->kind != RB_NOTE_OTHER_SLOTS || note->endpoint == RB_NONE)
            continue;
        rb_evidence evidence = rb_evidence_of(check);
        evidence.found = note->text;
        uint32_t host = rb_endpoint_at(&result->cluster, note->endpoint).host_index;
        rb_add_finding(work, (rb_suspect){RB_AT_HARDWARE, .a = host}, false, evidence);
    }
}

static void find_unmapped_ports(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = context->result->inputs[RB_TOPOLOGY_INPUT].origin;
    rb_finding *finding = NULL;
    for (uint32_t i = 0; context->topology.switch_count && i < cluster->port_count; i++) {
        if (rb_cable_of(&context->topology, cluster, &cluster->ports[i]))
            continue;
        finding = finding ? finding
                          : rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, false, evidence);
        *RB_APPEND(finding->ports, finding->port_count) = i;
    }
    if (context->moved_count)
        rb_add_port_list(&work->judgement->remarks, cluster,
                         "These are judged on the switch that their latencies show, which is not "
                         "where Slurm's file has them:",
                         context->moved, context->moved_count);
}

static void find_own_ports_apart(rb_judging *work, const rb_check *check)
{
    if (work->context->own_ports_apart)
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, false, rb_evidence_of(check));
}

const rb_check_code rb_missing_adapter_check = {.find = find_missing_adapters};
const rb_check_code rb_port_count_check = {.find = compare_port_counts};
const rb_check_code rb_few_cables_check = {.find = find_few_cables};
const rb_check_code rb_other_slots_check = {.find = find_other_slots};
const rb_check_code rb_topology_check = {.find = find_unmapped_ports};
const rb_check_code rb_host_routing_check = {.find = find_own_ports_apart};
