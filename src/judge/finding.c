/* Adds findings, their evidence, and sentences to a judgement, and frees it. */
#include "check.h"

void rb_add_sentence(rb_strings *list, const char *format, ...)
{
    RB_AUTO char *sentence = NULL;
    RB_WITH_ARGUMENTS(
        sentence = rb_allocated(vasprintf(&sentence, format, arguments) < 0 ? NULL : sentence));
    for (size_t i = 0; i < list->count; i++)
        if (!strcmp(list->items[i], sentence))
            return;
    *RB_APPEND(list->items, list->count) = rb_strdup(sentence);
}

void rb_add_port_list(rb_strings *list, const rb_cluster *cluster, const char *lead,
                      const uint32_t *ports, size_t count)
{
    RB_AUTO rb_text names = {0};
    rb_list_ports(&names, cluster, ports, count, false);
    if (count)
        rb_add_sentence(list, "%s %s.", lead, names.data);
}

void rb_add_gap(rb_judging *judging, const char *lead, const bool *which)
{
    const rb_cluster *cluster = judging->context->cluster;
    RB_AUTO uint32_t *ports = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        if (which[i])
            *RB_APPEND(ports, count) = i;
    rb_add_port_list(&judging->judgement->gaps, cluster, lead, ports, count);
}

rb_evidence rb_evidence_of(const rb_check *check)
{
    return (rb_evidence){check,
                         .source = check->source,
                         .unit = check->unit,
                         .measured = NAN,
                         .expected = NAN,
                         .limit = NAN,
                         .bit_error_rate = NAN,
                         .step = RB_NONE,
                         .cell = RB_NONE,
                         .port = RB_NONE};
}

void rb_add_evidence(rb_finding *finding, rb_evidence evidence)
{
    evidence.found = evidence.found ? rb_strdup(evidence.found) : NULL;
    evidence.usual = evidence.usual ? rb_strdup(evidence.usual) : NULL;
    *RB_APPEND(finding->evidence, finding->evidence_count) = evidence;
}

/* A container may drive a port that belongs to another of its machine. */
static void blame_host(const rb_cluster *cluster, uint32_t host, rb_finding *finding)
{
    RB_AUTO bool *driven = rb_alloc(cluster->port_count, sizeof *driven);
    RB_EACH (const rb_worker, worker, cluster->workers, cluster->worker_count)
        driven[worker->port] |= worker->host == host;
    for (uint32_t port = 0; port < cluster->port_count; port++)
        if (driven[port] || cluster->ports[port].host == host)
            *RB_APPEND(finding->ports, finding->port_count) = port;
}

rb_finding *rb_add_finding(rb_judging *work, rb_suspect at, bool fails, rb_evidence evidence)
{
    static const rb_scope scopes[] = {
        [RB_AT_PAIR] = RB_SCOPE_PAIR,    [RB_AT_PORT] = RB_SCOPE_PORT,
        [RB_AT_HOST] = RB_SCOPE_HOST,    [RB_AT_BLOCK] = RB_SCOPE_LINK,
        [RB_AT_CUT] = RB_SCOPE_LINK,     [RB_AT_SWITCH] = RB_SCOPE_SWITCH,
        [RB_AT_CORE] = RB_SCOPE_LINK,    [RB_AT_FABRIC] = RB_SCOPE_FABRIC,
        [RB_AT_PORTS] = RB_SCOPE_FABRIC, [RB_AT_HARDWARE] = RB_SCOPE_HOST,
        [RB_AT_CABLE] = RB_SCOPE_LINK,   [RB_AT_CABLES] = RB_SCOPE_LINK,
        [RB_AT_RUN] = RB_SCOPE_FABRIC};
    const rb_context *context = work->context;
    rb_finding *finding = RB_APPEND(work->judgement->findings, work->judgement->finding_count);
    *finding = (rb_finding){evidence.check, fails, scopes[at.place], .at = at};
    rb_add_evidence(finding, evidence);
    if (at.place == RB_AT_PORT || at.place == RB_AT_PAIR)
        *RB_APPEND(finding->ports, finding->port_count) = at.a;
    if (at.place == RB_AT_PAIR)
        *RB_APPEND(finding->ports, finding->port_count) = at.b;
    if (finding->scope == RB_SCOPE_HOST)
        blame_host(context->cluster, at.a, finding);
    for (uint32_t port = 0; at.place == RB_AT_SWITCH && port < context->cluster->port_count; port++)
        if (context->group[port] == at.a)
            *RB_APPEND(finding->ports, finding->port_count) = port;
    return finding;
}

void rb_add_switch(rb_finding *finding, const char *name)
{
    for (uint32_t i = 0; i < finding->switch_count; i++)
        if (!strcmp(finding->switches[i], name))
            return;
    *RB_APPEND(finding->switches, finding->switch_count) = rb_strdup(name);
}

uint64_t rb_link_identity(const rb_finding *finding)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < finding->switch_count; i++)
        sum += rb_hash(0, finding->switches[i]);
    RB_EACH (const rb_cable, cable, finding->cables,
             finding->at.place == RB_AT_CABLE ? finding->cable_count : 0)
        sum += rb_hash(cable->ends->port, cable->ends->name);
    return sum;
}

bool rb_blames(const rb_finding *finding, uint32_t port)
{
    RB_EACH (const uint32_t, blamed, finding->ports, finding->port_count)
        if (*blamed == port)
            return true;
    return false;
}

rb_finding *rb_failure_of(const rb_judgement *judgement, uint32_t port)
{
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count)
        if (finding->fails && finding->scope <= RB_SCOPE_HOST && rb_blames(finding, port))
            return finding;
    return NULL;
}

void rb_add_shared_finding(rb_judging *work, bool fails, rb_evidence evidence,
                           const uint32_t *ports, size_t count)
{
    rb_finding *all = rb_add_finding(work, (rb_suspect){.place = RB_AT_PORTS}, fails, evidence);
    RB_EACH (const uint32_t, port, ports, count)
        *RB_APPEND(all->ports, all->port_count) = *port;
}

void rb_report_ports(rb_judging *work, bool fails, rb_evidence evidence, const uint32_t *ports,
                     size_t count)
{
    bool every_port = count > 1 && count == work->context->cluster->port_count;
    if (!fails && (count > RB_MOST_SINGLE_PORTS || every_port)) {
        rb_add_shared_finding(work, false, evidence, ports, count);
        return;
    }
    RB_EACH (const uint32_t, port, ports, count) {
        rb_finding *known = fails ? rb_failure_of(work->judgement, *port) : NULL;
        if (known)
            rb_add_evidence(known, evidence);
        else
            rb_add_finding(work, (rb_suspect){RB_AT_PORT, .a = *port}, fails, evidence);
    }
}

void rb_finding_free(rb_finding *finding)
{
    RB_EACH (rb_evidence, evidence, finding->evidence, finding->evidence_count) {
        free((char *)evidence->found);
        free((char *)evidence->usual);
    }
    free(finding->evidence);
    free(finding->ports);
    RB_EACH (const rb_cable, cable, finding->cables, finding->cable_count) {
        free(cable->ends[0].name);
        free(cable->ends[1].name);
    }
    free(finding->cables);
    rb_strings_free(&(rb_strings){finding->switches, finding->switch_count});
}

void rb_judgement_free(rb_judgement *judgement)
{
    RB_EACH (rb_finding, finding, judgement->findings, judgement->finding_count)
        rb_finding_free(finding);
    rb_strings_free(&judgement->gaps);
    rb_strings_free(&judgement->limits);
    rb_strings_free(&judgement->blind_spots);
    rb_strings_free(&judgement->remarks);
    rb_strings_free(&(rb_strings){judgement->group_names, judgement->group_count});
    free(judgement->findings);
    free(judgement->summary);
    free(judgement->borne_gbit_s);
    free(judgement->group);
    free(judgement->switch_port);
    *judgement = (rb_judgement){0};
}
