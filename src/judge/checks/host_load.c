/* Hosts of an acceptance run whose ports are each sound alone, and fall short when all stream. */
#include "../check.h"
#include "../load.h"

static rb_evidence evidence_for(const rb_check *check, const rb_host_load *host)
{
    rb_evidence evidence = rb_evidence_of(check);
    evidence.measured = host->best.gbit_s;
    evidence.expected = host->expected * host->best.alone_gbit_s;
    evidence.limit = host->failing * host->best.alone_gbit_s;
    return evidence;
}

static bool has_failed(const rb_judging *work, const rb_host_loads *loads, uint32_t host)
{
    for (uint32_t i = loads->lists.first[host]; i < loads->lists.first[host + 1]; i++)
        if (rb_failure_of(work->judgement, loads->lists.ports[i]))
            return true;
    return false;
}

/* Its leaf's uplinks could be the limit, unless a host on that leaf has carried more. */
static bool may_be_its_leaf(const rb_host_loads *loads, uint32_t host)
{
    bool shares = false;
    for (uint32_t other = 0; other < loads->context->cluster->host_count; other++) {
        if (other == host || !rb_are_neighbours(loads, host, other))
            continue;
        if (rb_can_witness(loads, host, other))
            return false;
        shares = true;
    }
    /*
     * A topology file shows a switch of the host's own to be the fabric's. Latencies do not, but a
     * sparse pattern may have missed its neighbours.
     */
    return shares || loads->near || (rb_knows_leaves(loads->context) && !loads->context->inferred);
}

static void report_untraced(rb_judging *work, const rb_check *check, const rb_host_loads *loads,
                            const uint32_t *hosts, uint32_t count)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO uint32_t *ports = NULL;
    uint32_t port_count = 0, worst = *hosts;
    RB_EACH (const uint32_t, host, hosts, count) {
        for (uint32_t i = loads->lists.first[*host]; i < loads->lists.first[*host + 1]; i++)
            *RB_APPEND(ports, port_count) = loads->lists.ports[i];
        if (rb_load_share(&loads->hosts[*host].best) < rb_load_share(&loads->hosts[worst].best))
            worst = *host;
    }
    rb_evidence evidence = evidence_for(check, &loads->hosts[worst]);
    evidence.count = count;
    evidence.total = cluster->host_count;
    evidence.found = cluster->hosts[worst].name;
    if (!work->context->noisy)
        rb_add_shared_finding(work, false, evidence, ports, port_count);
    else
        rb_add_sentence(
            &work->judgement->remarks,
            "With all ports streaming at once, %u of %u hosts carried less than alone. Their "
            "ranks share cores, so that was not judged.",
            count, cluster->host_count);
}

/* A host that had no equal to stream with has not been seen at its full rate. */
static void note_who_bore_it(rb_judging *work, const rb_host_loads *loads)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO uint32_t *spared = NULL;
    uint32_t count = 0;
    work->judgement->borne_gbit_s = rb_alloc(cluster->port_count, sizeof(float));
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        uint32_t host = cluster->ports[i].host;
        const rb_host_load *own = &loads->hosts[host];
        if (!rb_falls_short(own) && !rb_was_spared(loads, host))
            work->judgement->borne_gbit_s[i] = (float)own->best.gbit_s;
        if (i == loads->lists.ports[loads->lists.first[host]] && !has_failed(work, loads, host) &&
            own->best.alone_gbit_s < RB_AT_ONCE_FAILING_SHARE * own->able_gbit_s)
            *RB_APPEND(spared, count) = i;
    }
    RB_AUTO rb_text names = {0};
    rb_list_ports(&names, cluster, spared, count, true);
    if (count)
        rb_add_sentence(&work->judgement->remarks,
                        "No partner was able to load all the ports of these hosts at once: %s.",
                        names.data);
}

static void find_hosts(rb_judging *work, const rb_check *check)
{
    rb_host_loads loads;
    if (!rb_host_loads_open(&loads, work->context))
        return;
    for (uint32_t host = 0; host < work->context->cluster->host_count; host++) {
        const rb_host_load *own = &loads.hosts[host];
        if (!rb_falls_short(own) || has_failed(work, &loads, host))
            continue;
        rb_evidence evidence = evidence_for(check, own);
        evidence.count = rb_count_witnesses(&loads, host);
        evidence.usual = own->by_its_like ? "similar hosts would"
                                          : "they carry alone and their PCIe links allow";
        bool fails = evidence.measured < evidence.limit;
        if (evidence.count < 2 || may_be_its_leaf(&loads, host) || (!fails && work->context->noisy))
            continue;
        rb_add_finding(work, (rb_suspect){RB_AT_HARDWARE, .a = host}, fails, evidence);
        if (own->slowed)
            rb_add_sentence(&work->judgement->remarks,
                            "%s became slow only during the load phases, so the cause may also be "
                            "one port or cable. Measure it again now.",
                            work->context->cluster->hosts[host].name);
    }
    note_who_bore_it(work, &loads);
    rb_host_loads_close(&loads);
}

static bool is_named(const rb_judgement *judgement, uint32_t host)
{
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        if (finding->check->id == RB_CHECK_HOST_LOAD && finding->at.a == host)
            return true;
    return false;
}

static void find_untraced(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    rb_host_loads loads;
    if (!rb_host_loads_open(&loads, work->context))
        return;
    RB_AUTO uint32_t *hosts = NULL;
    uint32_t count = 0, open = RB_NONE;
    for (uint32_t host = 0; host < cluster->host_count; host++) {
        const rb_host_load *own = &loads.hosts[host];
        if (!rb_falls_short(own) || has_failed(work, &loads, host) ||
            is_named(work->judgement, host))
            continue;
        *RB_APPEND(hosts, count) = host;
        if (!rb_was_loaded_alone(&loads, host) && rb_load_share(&own->best) < own->failing)
            open = host;
    }
    /* A few that stand out would have failed, had there been time to retest them. */
    if (open != RB_NONE && rb_stand_out(&loads, count))
        rb_add_sentence(
            &work->judgement->gaps,
            "%s was slow with all its ports at once, and was not retested. " RB_RETEST_ADVICE,
            cluster->hosts[open].name);
    if (count)
        report_untraced(work, check, &loads, hosts, count);
    rb_host_loads_close(&loads);
}

const rb_check_code rb_host_load_check = {.find = find_hosts};
const rb_check_code rb_shared_load_check = {.find = find_untraced};
