/* Notes what a recheck's job cannot clear, and what it still owes. */
#include "cli.h"

static void note_owed_load(const rb_owed *owed, const rb_plan *plan, rb_result *result)
{
    const rb_cluster *cluster = &result->cluster;
    if (owed->incast_senders)
        rb_result_add_note(result, RB_NOTE_LOAD_OWED, RB_NONE, result->started_ms,
                           "an incast collapsed before")
            ->value = owed->incast_senders;
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        if (plan->past[i].owed_gbit_s > 0)
            rb_result_add_note(result, RB_NOTE_LOAD_OWED, cluster->ports[i].worker,
                               result->started_ms,
                               "its host was slow with all ports at once before")
                ->value = (uint64_t)(plan->past[i].owed_gbit_s * 1e3);
}

/* Ports that failed together, as those of one switch do, may work only with each other. */
static void note_lack_of_good_ports(const rb_recheck *recheck, const rb_plan *plan,
                                    rb_result *result)
{
    bool before = false, now = false;
    for (uint32_t i = 0; i < recheck->result.cluster.driven_count; i++)
        before |= recheck->owed.ports[i].standing == RB_WAS_GOOD;
    for (uint32_t i = 0; i < result->cluster.driven_count; i++)
        now |= plan->past[i].standing != RB_SUSPECT;
    if (before && !now)
        rb_result_add_note(result, RB_NOTE_UNPAIRED, RB_NONE, result->started_ms,
                           "No port in this job was good before; add two or three good hosts");
}

static void note_lost_equals(const rb_result *old, const rb_plan *plan, rb_result *result)
{
    RB_AUTO bool *lost = rb_find_lost_equals(old, result, plan->past);
    RB_AUTO uint32_t *ports = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < result->cluster.driven_count; i++)
        if (lost[i])
            *RB_APPEND(ports, count) = i;
    RB_AUTO rb_text words = {0};
    rb_text_add(
        &words,
        "No partner in this job is fast enough to clear these; add a good host like theirs: ");
    rb_list_ports(&words, &result->cluster, ports, count, false);
    if (count)
        rb_result_add_note(result, RB_NOTE_UNPAIRED, RB_NONE, result->started_ms, words.data);
}

static void note_other_gpus(const rb_recheck *recheck, rb_result *result)
{
    const rb_cluster *before = &recheck->result.cluster, *cluster = &result->cluster;
    RB_AUTO uint32_t *place = rb_find_places(before, cluster);
    for (uint32_t i = 0; i < before->port_count; i++) {
        const rb_gpu_info *failed = &before->ports[i].info.gpu;
        if (!recheck->owed.ports[i].gpu_failed || place[i] >= cluster->driven_count ||
            rb_stands_for_gpu(&cluster->ports[place[i]].info.gpu, failed))
            continue;
        RB_AUTO rb_text words = {0};
        rb_text_add(&words,
                    "it failed with the GPU at %s, which this job does not use; see that the "
                    "driver lists that one, and choose it as before",
                    failed->pci);
        rb_result_add_note(result, RB_NOTE_UNPAIRED, cluster->ports[place[i]].worker,
                           result->started_ms, words.data);
    }
}

/* The commonest number of ports on hosts that have more of the same model; or 0. */
static uint32_t fuller_count(const rb_cluster *cluster, const rb_port *own)
{
    uint32_t hosts[RB_MAX_PORTS + 1] = {0}, best = 0;
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count) {
        uint32_t count = cluster->hosts[port->host].port_count;
        if (count > cluster->hosts[own->host].port_count && count <= RB_MAX_PORTS &&
            rb_same_model(&port->info, rb_adapter_of(cluster, port), &own->info,
                          rb_adapter_of(cluster, own)))
            hosts[count]++;
    }
    for (uint32_t count = 1; count <= RB_MAX_PORTS; count++)
        best = hosts[count] / count > (best ? hosts[best] / best : 0) ? count : best;
    return best;
}

/* A port of the host whose adapter the note misses; NULL for any other note. */
static const rb_port *port_beside_gap(const rb_result *result, const rb_note *note)
{
    return note->kind == RB_NOTE_MISSING_ADAPTER && note->endpoint != RB_NONE
               ? &result->cluster.ports[rb_endpoint_port(&result->cluster, note->endpoint)]
               : NULL;
}

/* A second such host, or a new model, makes one that still lacks an adapter look like another
 * build. */
static void note_still_missing(const rb_result *old, rb_result *result)
{
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO uint32_t *place = rb_find_places(&old->cluster, cluster);
    RB_AUTO bool *noted = rb_alloc(cluster->host_count, sizeof *noted);
    uint32_t most = 0; /* -d may have narrowed every host */
    RB_EACH (const rb_host, host, cluster->hosts, cluster->host_count)
        most = RB_MAX(most, host->port_count);
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (port_beside_gap(result, note))
            noted[port_beside_gap(result, note)->host] = true;
    RB_EACH (const rb_note, note, old->notes, old->note_count) {
        const rb_port *before = port_beside_gap(old, note);
        if (!before || place[before - old->cluster.ports] >= cluster->driven_count)
            continue;
        const rb_port *now = &cluster->ports[place[before - old->cluster.ports]];
        uint32_t own = cluster->hosts[now->host].port_count,
                 due = fuller_count(&old->cluster, before);
        if (noted[now->host] || own >= RB_MIN(due, most))
            continue;
        noted[now->host] = true;
        rb_label text =
            rb_label_of("it still has %u of the %u ports that similar hosts had", own, due);
        rb_result_add_note(result, RB_NOTE_MISSING_ADAPTER, now->worker, result->started_ms,
                           text.text)
            ->value = note->value;
    }
}

void rb_note_recheck(const rb_recheck *recheck, const rb_plan *plan, rb_result *result)
{
    const rb_result *old = &recheck->result;
    note_lack_of_good_ports(recheck, plan, result);
    note_lost_equals(old, plan, result);
    note_other_gpus(recheck, result);
    note_still_missing(old, result);
    note_owed_load(&recheck->owed, plan, result);
}
