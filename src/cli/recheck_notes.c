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

/* By host: the note of an adapter that it lacks, or NULL. */
static const rb_note **find_gaps(const rb_result *result)
{
    const rb_note **gaps = rb_alloc(result->cluster.host_count, sizeof(rb_note *));
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (rb_host_lacking(&result->cluster, note) != RB_NONE)
            gaps[rb_host_lacking(&result->cluster, note)] = note;
    return gaps;
}

static bool has_same_devices(const rb_result *a, const rb_result *b)
{
    const char *own = rb_result_setting(a, "ib-dev"), *other = rb_result_setting(b, "ib-dev");
    return own && other ? !strcmp(own, other) : own == other;
}

/* In the same words, so that a report of both runs has it once. */
static void note_again(const rb_note *gap, uint32_t worker, rb_result *result)
{
    rb_note *note = rb_result_add_note(result, gap->kind, worker, result->started_ms, gap->text);
    note->value = gap->value;
    RB_SET(note->name, "%s", gap->name);
}

/*
 * Hosts that are short of adapters can look like another build, above all in a small job. So each
 * is held to its own earlier count, and one that lacked an adapter must have gained a port.
 */
static void note_short_hosts(const rb_result *old, rb_result *result)
{
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO const rb_note **before = find_gaps(old);
    RB_AUTO const rb_note **now = find_gaps(result);
    RB_AUTO uint32_t *worker = rb_alloc(cluster->host_count, sizeof *worker);
    for (uint32_t i = cluster->worker_count; i-- > 0;)
        worker[cluster->workers[i].host] = i;
    bool same_devices = has_same_devices(old, result);
    rb_host_names names = rb_host_names_open(result);
    for (uint32_t i = 0; i < old->cluster.host_count; i++) {
        uint32_t host = rb_host_names_find(&names, old->cluster.hosts[i].name);
        const rb_note *gap = before[i];
        if (host >= cluster->host_count || now[host] || !cluster->hosts[host].port_count ||
            (gap && !strcmp(gap->name, RB_HAD_NO_PORT) && !cluster->hosts[host].outsider))
            continue;
        uint32_t had = old->cluster.hosts[i].port_count, has = cluster->hosts[host].port_count;
        if (gap && has <= had && same_devices)
            note_again(gap, worker[host], result);
        else if (gap ? has <= had : has < had && same_devices)
            rb_result_add_note(result, RB_NOTE_UNPAIRED, worker[host], result->started_ms,
                               rb_label_of("this run has only %u of the %u ports that its host "
                                           "should have; see 'rdmabench devices', and -d",
                                           has, had + !!gap)
                                   .text);
    }
    rb_host_names_close(&names);
}

/* Tests and sizes that are given take the place of the earlier run's. */
static void note_skipped_steps(const rb_recheck *recheck, rb_result *result)
{
    const rb_result *old = &recheck->result;
    RB_AUTO rb_text words = {0};
    for (uint32_t i = 0; i < old->step_count; i++)
        if (recheck->owed.failed_steps[i] && !rb_has_step_like(result, old, &old->steps[i]))
            rb_text_add(&words, "%s%s",
                        words.length ? ", " : "This run leaves out what failed before: ",
                        rb_step_title(&old->steps[i]).text);
    if (!words.length)
        return;
    rb_text_add(&words, "; recheck without naming tests or sizes");
    rb_result_add_note(result, RB_NOTE_UNPAIRED, RB_NONE, result->started_ms, words.data);
}

void rb_note_recheck(const rb_recheck *recheck, const rb_plan *plan, rb_result *result)
{
    const rb_result *old = &recheck->result;
    note_lack_of_good_ports(recheck, plan, result);
    note_lost_equals(old, plan, result);
    note_other_gpus(recheck, result);
    note_short_hosts(old, result);
    note_skipped_steps(recheck, result);
    if (plan->surveyed_count) /* until the survey has been made */
        rb_result_add_note(result, RB_NOTE_SURVEY, RB_NONE, result->started_ms, "")->value = true;
    note_owed_load(&recheck->owed, plan, result);
}
