/* Ports that were absent or bad in one run must have had its tests in another. */
#include "merge.h"

#include "load.h"

/* An acceptance run, or one that was told which hosts or ports to expect. */
static bool sets_the_tests(const rb_part *part)
{
    bool lacks = false;
    RB_EACH (const rb_finding, finding, part->judgement->findings, part->judgement->finding_count)
        lacks |= finding->fails && rb_is_a_lack(finding);
    return !rb_patterns[part->result->pattern].chosen && (part->result->acceptance || lacks);
}

/* By port, for the caller to free: the part did not have it, and not by choice. */
static bool *find_lacked(const rb_cluster *cluster, const rb_part *part)
{
    const rb_cluster *own = &part->result->cluster;
    RB_AUTO bool *narrowed = rb_alloc(cluster->host_count, sizeof *narrowed);
    bool *lacked = rb_alloc(cluster->port_count, sizeof *lacked);
    for (uint32_t i = 0; i < own->port_count; i++)
        narrowed[cluster->ports[part->port[i]].host] = rb_has_chosen_ports(part->result);
    for (uint32_t i = 0; i < cluster->port_count; i++)
        lacked[i] = cluster->ports[i].info.active && !narrowed[cluster->ports[i].host];
    for (uint32_t i = 0; i < own->driven_count; i++)
        lacked[part->port[i]] &= !own->ports[i].info.active;
    return lacked;
}

static void mark_untested(const rb_result *merged, const rb_step *step, const bool *lacked,
                          bool *untested)
{
    const rb_cluster *cluster = &merged->cluster;
    RB_AUTO bool *tested = rb_alloc(cluster->port_count, sizeof *tested);
    RB_EACH_CELL (cell, &merged->steps[rb_find_step(merged, step)], RB_NO_FIGURES)
        if (cluster->host_count == 1 || !rb_on_one_host(cluster, cell->src, cell->dst))
            tested[cell->src] = tested[cell->dst] = true;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        untested[i] |= lacked[i] && !tested[i] && (!step->gpu || cluster->ports[i].info.host_gpus);
}

static void find_untested(rb_judging *judging, const rb_part *part, bool *listed)
{
    const rb_cluster *cluster = judging->context->cluster;
    RB_AUTO bool *lacked = find_lacked(cluster, part);
    RB_AUTO bool *untested = rb_alloc(cluster->port_count, sizeof *untested);
    if (!memchr(lacked, true, cluster->port_count))
        return;
    RB_EACH (const rb_step, step, part->result->steps, part->result->step_count)
        if (!rb_is_load(step) && step->cell_count)
            mark_untested(judging->context->result, step, lacked, untested);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        untested[i] &= !listed[i];
        listed[i] |= untested[i];
    }
    RB_AUTO rb_text lead = {0};
    rb_text_add(&lead,
                "These were absent from %s, and have not had all its tests; run --recheck on it:",
                part->result->file);
    rb_add_gap(judging, lead.data, untested);
}

/* By host, for the caller to free: the most of its active ports that one run had. */
static uint32_t *count_ports(const rb_cluster *cluster, const rb_part *parts, size_t count)
{
    uint32_t *most = rb_alloc(cluster->host_count, sizeof *most);
    RB_EACH (const rb_part, part, parts, count) {
        RB_AUTO uint32_t *had = rb_alloc(cluster->host_count, sizeof *had);
        RB_EACH (const uint32_t, index, part->port, part->result->cluster.port_count) {
            const rb_port *port = &cluster->ports[*index];
            had[port->host] += port->info.active;
            most[port->host] = RB_MAX(most[port->host], had[port->host]);
        }
    }
    return most;
}

/* A host counts as loaded in a run that had all its ports, and failed none of them. */
static void mark_loaded(const rb_cluster *cluster, const rb_part *part, const rb_step *step,
                        const uint32_t *ports, bool *loaded)
{
    const rb_cluster *own = &part->result->cluster;
    RB_AUTO uint32_t *sound = rb_alloc(cluster->host_count, sizeof *sound);
    RB_AUTO bool *met = rb_alloc(own->host_count, sizeof *met);
    RB_EACH_CELL (cell, step, RB_NO_FIGURES)
        met[own->workers[cell->src].host] = true;
    for (uint32_t i = 0; i < own->driven_count; i++) {
        uint32_t host = cluster->ports[part->port[i]].host;
        if (!met[own->ports[i].host] && rb_patterns[part->result->pattern].chosen)
            continue;
        sound[host] += own->ports[i].info.active && !part->in_failure[part->port[i]];
        loaded[host] |= sound[host] >= ports[host];
    }
}

static void find_unloaded(rb_judging *judging, const rb_part *parts, size_t count,
                          const bool *listed)
{
    const rb_cluster *cluster = judging->context->cluster;
    RB_AUTO uint32_t *ports = count_ports(cluster, parts, count);
    RB_AUTO bool *settled = rb_alloc(cluster->host_count, sizeof *settled);
    RB_AUTO bool *owed = rb_alloc(cluster->port_count, sizeof *owed);
    const rb_part *first = NULL;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        settled[cluster->ports[i].host] |= listed[i];
    RB_EACH (const rb_part, part, parts, count) {
        uint32_t step = rb_find_load_phase(part->result, RB_HOST_LOAD);
        if (step == RB_NONE)
            continue;
        first = first ? first : part;
        mark_loaded(cluster, part, &part->result->steps[step], ports, settled);
    }
    if (!first)
        return;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        owed[i] = ports[cluster->ports[i].host] > 1 && !settled[cluster->ports[i].host];
    RB_AUTO rb_text lead = {0};
    rb_text_add(&lead,
                "Since a repair, or since they were added, these have not streamed together as "
                "the other hosts' ports did; run --recheck on %s, without --no-load:",
                first->result->file);
    rb_add_gap(judging, lead.data, owed);
}

void rb_find_latecomers(rb_judging *judging, const rb_part *parts, size_t count, bool *listed)
{
    RB_EACH (const rb_finding, finding, judging->judgement->findings,
             judging->judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports, finding->fails ? finding->port_count : 0)
            listed[*port] = true;
    RB_EACH (const rb_part, part, parts, count)
        if (sets_the_tests(part))
            find_untested(judging, part, listed);
    find_unloaded(judging, parts, count, listed);
}
