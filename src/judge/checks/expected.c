/* The hosts and ports that the user says must be there. */
#include "../check.h"

static void find_absent_hosts(rb_judging *work, const rb_check *check)
{
    const char *list = rb_result_setting(work->context->result, "expect-hosts");
    rb_strings expected = {0};
    rb_error error;
    if (list && !rb_hostlist_expand(list, &expected, &error))
        rb_add_sentence(&work->judgement->gaps, "--expect-hosts: %s", error.text);
    rb_host_names names = rb_host_names_open(work->context->result);
    rb_lookup met = {0};
    rb_evidence evidence = rb_evidence_of(check);
    RB_AUTO rb_text absent = {0}; /* all of them, since they are written nowhere else */
    RB_EACH (char *const, name, expected.items, expected.count) {
        uint32_t *slot = rb_lookup_slot(&met, "%s", *name);
        if (*slot != RB_NONE)
            continue;
        *slot = evidence.total++;
        if (rb_host_names_find(&names, *name) == RB_NONE)
            rb_text_add(&absent, "%s%s", evidence.count++ ? "," : "", *name);
    }
    evidence.found = absent.data;
    if (evidence.count)
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, true, evidence);
    rb_lookup_free(&met);
    rb_host_names_close(&names);
    rb_strings_free(&expected);
}

/* The failure that tells why a host is short of ports, if there is one. */
static rb_finding *known_reason(const rb_judging *work, uint32_t host)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_EACH (rb_finding, finding, work->judgement->findings, work->judgement->finding_count) {
        rb_check_id id = finding->check->id;
        if (finding->fails && finding->port_count && cluster->ports[*finding->ports].host == host &&
            (id == RB_CHECK_DOWN || id == RB_CHECK_WILL_NOT_OPEN || id == RB_CHECK_MISSING_ADAPTER))
            return finding;
    }
    return NULL;
}

static void find_short_hosts(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    const char *setting = rb_result_setting(work->context->result, "expect-ports");
    uint64_t wanted;
    if (!setting || !rb_parse_count(setting, &wanted))
        return;
    RB_AUTO uint32_t *active = rb_alloc(cluster->host_count, sizeof *active);
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count)
        active[port->host] += port->info.active;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.limit = (double)wanted;
    bool all_alike = cluster->host_count > 1;
    for (uint32_t host = 0; host < cluster->host_count; host++)
        all_alike &= active[host] == active[0];
    for (uint32_t host = 0; host < (all_alike ? 1 : cluster->host_count); host++) {
        if (active[host] >= wanted || !cluster->hosts[host].port_count)
            continue;
        evidence.measured = active[host];
        evidence.count = all_alike ? cluster->host_count : 0;
        rb_finding *known = all_alike ? NULL : known_reason(work, host);
        /* What all hosts share is one finding, and drains nobody. */
        if (known)
            rb_add_evidence(known, evidence);
        else
            rb_add_finding(work, (rb_suspect){all_alike ? RB_AT_RUN : RB_AT_HARDWARE, .a = host},
                           true, evidence);
    }
}

const rb_check_code rb_absent_hosts_check = {.find = find_absent_hosts};
const rb_check_code rb_expected_ports_check = {.find = find_short_hosts};
