/* The hosts and ports that the options or the contract say must be there. */
#include "../check.h"
#include "../contract.h"

static void count_hosts(rb_judging *work, const rb_check *check, uint32_t wanted)
{
    rb_evidence evidence = rb_evidence_of(check);
    rb_label quote = rb_label_of("\"hosts = %u\"", wanted);
    evidence.usual = quote.text;
    evidence.measured = work->context->cluster->host_count;
    evidence.limit = wanted;
    if (evidence.measured < wanted)
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, true, evidence);
}

/* The option names a part on purpose, and chosen pairs need only some hosts. */
static void find_absent_hosts(rb_judging *work, const rb_check *check)
{
    const rb_contract *contract = &work->context->limits.contract;
    const char *list = rb_result_setting(work->context->result, "expect-hosts");
    bool by_contract =
        !list && !work->context->pattern->chosen && !work->context->pattern->own_host;
    if (by_contract) {
        count_hosts(work, check, contract->host_count);
        list = contract->hosts;
    }
    rb_label quote = rb_label_of("\"hosts = %.150s%s\"", list ? list : "",
                                 list && strlen(list) > 150 ? "..." : "");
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
    evidence.usual = by_contract ? quote.text : NULL;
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
    const uint32_t *active = work->context->active_ports;
    RB_AUTO uint32_t *hosts = NULL;
    uint32_t count = 0, alike = 0, held = 0;
    rb_label quote;
    for (uint32_t host = 0; host < cluster->host_count; host++) {
        held += !work->context->as_bought[host];
        if (active[host] >= rb_ports_wanted(work->context, host, &quote) ||
            !cluster->hosts[host].port_count)
            continue;
        *RB_APPEND(hosts, count) = host;
        alike += active[host] == active[*hosts];
    }
    /* What all hosts share is one finding, and drains nobody. */
    bool shared = count > 1 && alike == held;
    RB_EACH (const uint32_t, host, hosts, shared ? 1 : count) {
        rb_evidence evidence = rb_evidence_of(check);
        evidence.limit = rb_ports_wanted(work->context, *host, &quote);
        evidence.usual = *quote.text ? quote.text : NULL;
        evidence.measured = active[*host];
        evidence.count = shared ? count : 0;
        rb_finding *known = shared ? NULL : known_reason(work, *host);
        if (known)
            rb_add_evidence(known, evidence);
        else
            rb_add_finding(work, (rb_suspect){shared ? RB_AT_RUN : RB_AT_HARDWARE, .a = *host},
                           true, evidence);
    }
}

const rb_check_code rb_absent_hosts_check = {.find = find_absent_hosts};
const rb_check_code rb_expected_ports_check = {.find = find_short_hosts};
