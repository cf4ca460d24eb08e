/*
 * A pair's later cells replace its earlier ones. A port that was bad with every partner needs only
 * a few good ones to be rid of all its earlier cells and notes. What a soak found in its traffic,
 * only a soak as long replaces.
 */
#include "merge.h"

#include "equals.h"

typedef struct {
    rb_part *parts;
    size_t count;
    rb_result *merged;
    const rb_cluster *cluster;
} merging;

static bool is_soak(const rb_result *result)
{
    return rb_result_setting(result, "soak");
}

static bool is_measured(const rb_cell *cell)
{
    return cell->status == RB_OK || rb_status_is_fault(cell->status);
}

/* A port may also die or slow down only after hours, as it does with heat. */
static bool needs_a_soak(const rb_finding *finding)
{
    RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count) {
        rb_check_id id = evidence->check->id;
        if (evidence->check->sticky || id == RB_CHECK_FLAP || id == RB_CHECK_FREEZE ||
            id == RB_CHECK_DAMAGE || (evidence->check->needs && finding->fails))
            return true;
    }
    return false;
}

static void study_findings(rb_part *part, uint32_t ports)
{
    bool **flags[] = {&part->blamed,  &part->fails,    &part->throughout, &part->passing,
                      &part->renewed, &part->measured, &part->in_failure, &part->cut_off};
    for (size_t i = 0; i < RB_COUNT(flags); i++)
        *flags[i] = rb_alloc(ports, sizeof **flags[i]);
    RB_AUTO bool *throughout =
        rb_find_bad_throughout(part->judgement, part->result->cluster.port_count);
    for (uint32_t i = 0; i < part->result->cluster.port_count; i++)
        part->throughout[part->port[i]] |= throughout[i];
    part->soak = is_soak(part->result);
    memset(part->renewed, true, ports);
    memset(part->measured, part->result->step_count > 0, ports);
    RB_EACH (const rb_finding, finding, part->judgement->findings, part->judgement->finding_count) {
        bool passing = part->soak && needs_a_soak(finding);
        if (passing && !finding->port_count)
            memset(part->passing, true, ports);
        RB_EACH (const uint32_t, own, finding->ports, finding->port_count) {
            uint32_t port = part->port[*own];
            part->blamed[port] |= finding->at.place != RB_AT_RUN;
            part->fails[port] |= finding->fails && finding->scope <= RB_SCOPE_HOST;
            part->in_failure[port] |= part->fails[port] || (finding->fails && throughout[*own]);
            part->passing[port] |= passing;
        }
    }
}

void rb_part_free(rb_part *part)
{
    free(part->port);
    free(part->blamed);
    free(part->fails);
    free(part->in_failure);
    free(part->throughout);
    free(part->passing);
    free(part->cut_off);
    free(part->renewed);
    free(part->measured);
}

/* What the runs after the one at hand have measured in a step: any of them, and the soaks. */
typedef struct {
    uint8_t *flows[2]; /* a bit for each ordered pair of ports */
    bool *ports[2];
} later_runs;

static size_t flow_bit(const merging *work, const rb_step *step, rb_pair ports)
{
    return step->kind == RB_BANDWIDTH ? (size_t)ports.src * work->cluster->port_count + ports.dst
                                      : rb_pair_bit(work->cluster, ports.src, ports.dst);
}

/* The different partners that a port has had, up to two. */
typedef struct {
    uint32_t first, count;
    float fastest_gbit_s;
    bool sound; /* one of them has failed in no earlier run */
} partners;

static void meet(partners *own, uint32_t partner, const float *rates, const bool *failed)
{
    own->sound |= !failed[partner];
    own->fastest_gbit_s = RB_MAX(own->fastest_gbit_s, rates[partner]);
    own->count += !own->count || (own->count == 1 && own->first != partner);
    own->first = partner;
}

/* A loopback, or a partner that is faulty or on the same host, shows nothing of a port's cable. */
static bool is_telling(const merging *work, const rb_part *part, const rb_cell *cell, uint32_t port,
                       uint32_t partner)
{
    bool crosses = work->cluster->host_count == 1 ||
                   work->cluster->ports[port].host != work->cluster->ports[partner].host;
    return part->fails[port] ||
           (cell->status == RB_OK && crosses && !part->fails[partner] && !part->cut_off[port]);
}

/* By port, for the caller to free. */
static bool *find_failed_before(const merging *work, const rb_part *part)
{
    bool *failed = rb_alloc(work->cluster->port_count, sizeof *failed);
    for (const rb_part *earlier = work->parts; earlier < part; earlier++)
        for (uint32_t i = 0; i < work->cluster->port_count; i++)
            failed[i] |= earlier->in_failure[i];
    return failed;
}

/* Ports that failed cannot vouch for each other, unless there is no other. */
static bool could_meet_a_sound_port(const merging *work, const bool *failed, uint32_t port)
{
    const rb_port *ports = work->cluster->ports;
    for (uint32_t i = 0; i < work->cluster->port_count; i++)
        if (!failed[i] && ports[i].info.active && ports[i].host != ports[port].host &&
            rb_are_paired(work->merged, port, i))
            return true;
    return false;
}

static void take_in(const merging *work, rb_part *part, const rb_step *step, later_runs *later)
{
    RB_AUTO partners *sent = rb_alloc(work->cluster->port_count, sizeof *sent);
    RB_AUTO partners *received = rb_alloc(work->cluster->port_count, sizeof *received);
    RB_AUTO float *rates = rb_port_rates(work->cluster);
    RB_AUTO bool *failed = find_failed_before(work, part);
    RB_EACH_CELL (cell, step, RB_ALL_MEMBERS) {
        if (!is_measured(cell))
            continue;
        rb_pair ports = rb_merged_pair(part, cell->src, cell->dst);
        if (is_telling(work, part, cell, ports.src, ports.dst))
            meet(&sent[ports.src], ports.dst, rates, failed);
        if (is_telling(work, part, cell, ports.dst, ports.src))
            meet(step->kind == RB_BANDWIDTH ? &received[ports.dst] : &sent[ports.dst], ports.src,
                 rates, failed);
        for (size_t soak = 0; soak <= part->long_soak; soak++)
            rb_set_bit(later->flows[soak], flow_bit(work, step, ports));
    }
    /* One pair has a wide margin, within which a slight fault would pass. */
    uint32_t needed = work->cluster->host_count > 2 ? 2 : 1;
    bool streams = rb_step_streams(part->result, step);
    for (uint32_t i = 0; i < work->cluster->port_count; i++) {
        bool measured =
            sent[i].count >= needed && (step->kind != RB_BANDWIDTH || received[i].count >= needed);
        if (measured && streams && !part->fails[i] &&
            !rb_is_equal(sent[i].fastest_gbit_s, rates[i]))
            measured = rb_find_equal(work->merged, rates, i) == RB_NONE;
        if (measured && failed[i] && !part->in_failure[i] && !sent[i].sound)
            measured = !could_meet_a_sound_port(work, failed, i);
        part->measured[i] &= measured;
        for (size_t soak = 0; soak <= part->long_soak; soak++)
            later->ports[soak][i] |= measured;
    }
}

static bool is_renewed(const rb_part *part, const later_runs *later, uint32_t port)
{
    return part->throughout[port] && later->ports[part->passing[port]][port];
}

static bool stands(const merging *work, const rb_part *part, const rb_step *step,
                   const rb_cell *cell, const later_runs *later, const uint8_t *hidden)
{
    const rb_cluster *own = &part->result->cluster;
    rb_pair ports = rb_merged_pair(part, cell->src, cell->dst);
    bool soak = part->passing[ports.src] || part->passing[ports.dst];
    /* What a recheck did not get to is still open, and no gap of its own. */
    return ports.src != ports.dst &&
           (is_measured(cell) || !rb_patterns[part->result->pattern].chosen) &&
           !rb_has_bit(later->flows[soak], flow_bit(work, step, ports)) &&
           (!(is_renewed(part, later, ports.src) || is_renewed(part, later, ports.dst)) ||
            (hidden && rb_has_bit(hidden, rb_pair_bit(own, own->workers[cell->src].port,
                                                      own->workers[cell->dst].port))));
}

/* NULL where no port stands for its pairs, or no later run could replace them. */
static uint8_t *find_hidden(const merging *work, const rb_part *part, uint32_t step)
{
    rb_context context;
    rb_error error;
    if (part + 1 == work->parts + work->count ||
        !memchr(part->throughout, true, work->cluster->port_count) ||
        !rb_context_open(&context, part->result, &error))
        return NULL;
    RB_AUTO bool *throughout = rb_find_bad_throughout(part->judgement, context.cluster->port_count);
    uint8_t *hidden = rb_find_hidden_pairs(&context, part->judgement, throughout, step);
    rb_context_close(&context);
    return hidden;
}

static void copy_cells(const merging *work, const rb_part *part, const rb_step *step,
                       uint32_t index, const bool *kept)
{
    const rb_result *from = part->result;
    uint32_t round = RB_NONE;
    RB_EACH_CELL (cell, step, RB_ALL_MEMBERS) {
        if (!kept[RB_INDEX_OF(cell)])
            continue;
        if (round != cell->round) {
            rb_round copy = from->rounds[round = cell->round];
            copy.step = index;
            rb_result_add_round(work->merged, copy);
        }
        rb_cell copy = *cell;
        rb_pair ports = rb_merged_pair(part, cell->src, cell->dst);
        copy.src = ports.src;
        copy.dst = ports.dst;
        rb_result_add_cell(work->merged, copy,
                           cell->setup == RB_NO_SETUP ? NULL : &from->setups[cell->setup],
                           cell->detail == RB_NONE ? NULL : from->details[cell->detail]);
    }
}

/* Goes back in time to see what stands, and then forwards to copy it. */
static void merge_step(const merging *work, uint32_t index)
{
    uint32_t ports = work->cluster->port_count;
    RB_AUTO bool **kept = rb_alloc(work->count, sizeof *kept);
    later_runs later;
    for (size_t soak = 0; soak < 2; soak++) {
        later.flows[soak] = rb_new_pair_bits(work->cluster);
        later.ports[soak] = rb_alloc(ports, sizeof *later.ports[soak]);
    }
    for (size_t i = work->count; i-- > 0;) {
        rb_part *part = &work->parts[i];
        uint32_t own = rb_find_step(part->result, &work->merged->steps[index]);
        if (own == RB_NONE)
            continue;
        const rb_step *step = &part->result->steps[own];
        RB_AUTO uint8_t *hidden = find_hidden(work, part, own);
        kept[i] = rb_alloc(step->cell_count, sizeof **kept);
        RB_EACH_CELL (cell, step, RB_ALL_MEMBERS)
            kept[i][RB_INDEX_OF(cell)] = stands(work, part, step, cell, &later, hidden);
        for (uint32_t port = 0; port < ports; port++)
            part->renewed[port] &= later.ports[part->passing[port]][port];
        take_in(work, part, step, &later);
    }
    for (size_t i = 0; i < work->count; i++) {
        const rb_result *from = work->parts[i].result;
        if (kept[i])
            copy_cells(work, &work->parts[i],
                       &from->steps[rb_find_step(from, &work->merged->steps[index])], index,
                       kept[i]);
        free(kept[i]);
    }
    for (size_t soak = 0; soak < 2; soak++) {
        free(later.flows[soak]);
        free(later.ports[soak]);
    }
}

/* A later run in which it could not rise has not measured the port. */
static bool count_again(const merging *work, rb_part *part, uint32_t port, const char *counter)
{
    bool counted = false;
    for (rb_part *later = part + 1; later < work->parts + work->count; later++) {
        for (uint32_t i = 0; i < later->result->cluster.port_count; i++)
            later->measured[port] &=
                later->port[i] != port || !rb_is_blind(later->result, i, counter);
        counted |= later->measured[port];
    }
    return counted;
}

/* A counter that has stopped at its top shows no more errors, whatever the cable does. */
static void keep_uncounted_damage(const merging *work, rb_part *part)
{
    RB_EACH (const rb_finding, finding, part->judgement->findings, part->judgement->finding_count)
        RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count)
            if (evidence->check->id == RB_CHECK_DAMAGE &&
                !count_again(work, part, part->port[evidence->port], evidence->found))
                part->renewed[part->port[evidence->port]] = false;
}

static uint32_t count_active(const merging *work, const rb_part *part, uint32_t host)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < part->result->cluster.port_count; i++)
        count += work->cluster->ports[part->port[i]].host == host &&
                 part->result->cluster.ports[i].info.active;
    return count;
}

static bool has_gained_ports(const merging *work, const rb_part *part, uint32_t host)
{
    for (const rb_part *later = part + 1; later < work->parts + work->count; later++)
        if (count_active(work, later, host) > count_active(work, part, host))
            return true;
    return false;
}

/* A host that had only a port of another network gains none by its repair, but another model. */
static bool has_its_own_model(const merging *work, const rb_part *part, const rb_note *note,
                              uint32_t port)
{
    rb_endpoint then = rb_endpoint_at(&part->result->cluster, note->endpoint);
    const rb_port *now = &work->cluster->ports[port];
    return !strcmp(note->name, RB_HAD_NO_PORT) && part->renewed[port] &&
           !rb_same_model(&now->info, rb_adapter_of(work->cluster, now), &then.found.port,
                          &then.found.adapter);
}

/* `port` is the note's, or RB_NONE. */
static bool still_holds(const merging *work, const rb_part *part, const rb_note *note,
                        uint32_t port)
{
    bool chosen = rb_patterns[part->result->pattern].chosen;
    if (note->kind == RB_NOTE_HOST_UNTESTED)
        return !chosen && work->cluster->host_count <
                              part->result->cluster.host_count + RB_MAX(note->value, 1U);
    if (note->kind == RB_NOTE_INCAST_COUNTER || note->kind == RB_NOTE_LOAD_OWED)
        return false;
    if (port == RB_NONE)
        return !chosen;
    if (note->kind == RB_NOTE_MISSING_ADAPTER)
        return !has_gained_ports(work, part, work->cluster->ports[port].host) &&
               !has_its_own_model(work, part, note, port);
    /* A failure elsewhere made a healthy port's retry counters rise. */
    if ((note->kind == RB_NOTE_COUNTER || note->kind == RB_NOTE_EVENT) && !part->blamed[port])
        return false;
    return note->kind == RB_NOTE_OTHER_NAME || !part->renewed[port];
}

static void copy_notes(const merging *work, const rb_part *part)
{
    const rb_cluster *own = &part->result->cluster;
    RB_EACH (const rb_note, note, part->result->notes, part->result->note_count) {
        rb_note copy = *note;
        if (note->endpoint != RB_NONE)
            copy.endpoint = part->port[rb_endpoint_port(own, note->endpoint)];
        if (note->peer != RB_NONE)
            copy.peer = part->port[rb_endpoint_port(own, note->peer)];
        if (!still_holds(work, part, note, copy.endpoint))
            continue;
        if (note->kind == RB_NOTE_MISSING_ADAPTER || note->kind == RB_NOTE_OTHER_SLOTS) {
            rb_result_note_once(work->merged, &copy);
            continue;
        }
        copy.text = rb_strdup(note->text);
        *RB_APPEND(work->merged->notes, work->merged->note_count) = copy;
    }
}

static void add_steps(rb_result *merged, const rb_result *from)
{
    RB_EACH (const rb_step, step, from->steps, from->step_count) {
        /* A load phase means nothing in pieces, so a sign-off carries its findings over. */
        if (rb_is_load_phase(step) || rb_find_step(merged, step) != RB_NONE)
            continue;
        rb_step *copy = RB_APPEND(merged->steps, merged->step_count);
        *copy = *step;
        copy->loose = NULL;
        copy->packed = NULL;
        copy->cell_count = 0;
    }
}

static const rb_result *find_widest(const merging *work)
{
    const rb_result *widest = work->parts->result;
    RB_EACH (const rb_part, part, work->parts, work->count)
        widest = part->result->sweep_cells > widest->sweep_cells ? part->result : widest;
    return widest;
}

static void describe_whole(const merging *work, const rb_result *base)
{
    rb_result *merged = work->merged;
    const rb_result *last = work->parts[work->count - 1].result;
    RB_EACH (const rb_part, part, work->parts, work->count) {
        const rb_result *own = part->result;
        const rb_input *baseline = &own->inputs[RB_BASELINE_INPUT];
        if (baseline->text && !base->inputs[RB_BASELINE_INPUT].text)
            rb_result_set_input(merged, RB_BASELINE_INPUT, baseline->origin, baseline->text);
        merged->acceptance |= own->acceptance;
        add_steps(merged, own);
    }
    RB_EACH (const rb_setting, setting, base->settings, base->setting_count)
        rb_result_add_setting(merged, setting->name, setting->value);
    RB_EACH (const rb_part, part, work->parts, work->count)
        if (is_soak(part->result))
            rb_result_add_setting(merged, "soak", rb_result_setting(part->result, "soak"));
    for (rb_input_kind kind = 0; kind <= RB_BASELINE_INPUT; kind++)
        if (base->inputs[kind].text)
            rb_result_set_input(merged, kind, base->inputs[kind].origin, base->inputs[kind].text);
    /* The cabling is as the last run saw it, however few hosts that had. */
    for (rb_input_kind kind = RB_TOPOLOGY_INPUT; kind <= RB_ROUTES_INPUT; kind++)
        if (last->inputs[kind].text && (kind == RB_TOPOLOGY_INPUT || !base->inputs[kind].text))
            rb_result_set_input(merged, kind, last->inputs[kind].origin, last->inputs[kind].text);
    RB_SET(merged->version, "%s", last->version);
    merged->command = rb_strdup(base->command);
    merged->pattern = base->pattern;
    merged->started_ms = work->parts->result->started_ms;
    merged->ended_ms = RB_MAX(last->ended_ms, last->started_ms);
    merged->ending = RB_FINISHED;
}

/* The few pairs that replace those of a bad switch do not show its ports to be one group. */
static void keep_groups(const merging *work, const rb_result *base)
{
    RB_EACH (const rb_part, part, work->parts, work->count) {
        if (part->result != base || !rb_rests_on_inferred_groups(part->judgement))
            continue;
        RB_AUTO char *text =
            rb_held_text(&(rb_held){.group = part->judgement->group}, base, work->cluster);
        rb_result_set_input(work->merged, RB_HELD_INPUT, "the widest run", text);
    }
}

static bool make_cluster(const merging *work, rb_error *error)
{
    rb_roll roll = {0};
    bool good = true;
    RB_EACH (rb_part, part, work->parts, good ? work->count : 0) {
        part->port = rb_roll_add(&roll, &part->result->cluster, error);
        good = part->port || rb_fail(error, "%s cannot be combined with %s: %s", part->result->file,
                                     work->parts->result->file, error->text);
    }
    rb_roll_to_cluster(&roll, &work->merged->cluster);
    free(roll.ports);
    return good;
}

static void weigh_soaks(const merging *work)
{
    double wanted_s = 0;
    RB_EACH (rb_part, part, work->parts, work->count) {
        const rb_result *own = part->result;
        double asked_s = rb_soak_s(own),
               ran_s = (double)(rb_last_time_ms(own) - own->started_ms) / 1e3;
        if (!part->soak)
            continue;
        part->long_soak = (own->ending == RB_FINISHED ? asked_s : ran_s) >= wanted_s;
        if (memchr(part->passing, true, work->cluster->port_count))
            wanted_s = fmax(wanted_s, asked_s);
    }
}

static void find_cut_off(const merging *work)
{
    RB_AUTO bool *paired = rb_alloc(work->cluster->port_count, sizeof *paired);
    RB_EACH (rb_part, part, work->parts, work->count) {
        RB_AUTO bool *now = rb_alloc(work->cluster->port_count, sizeof *now);
        RB_EACH (const rb_step, step, part->result->steps, part->result->step_count) {
            RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
                rb_pair ports = rb_merged_pair(part, cell->src, cell->dst);
                if (ports.src != ports.dst)
                    now[ports.src] = now[ports.dst] = true;
                else
                    part->cut_off[ports.src] = paired[ports.src];
            }
        }
        for (uint32_t i = 0; i < work->cluster->port_count; i++) {
            part->cut_off[i] &= !now[i];
            paired[i] |= now[i];
        }
    }
}

bool rb_merge(rb_part *parts, size_t count, const rb_result *base, rb_result *merged,
              rb_error *error)
{
    merging work = {parts, count, merged, &merged->cluster};
    if (!make_cluster(&work, error))
        return false;
    base = base ? base : find_widest(&work);
    describe_whole(&work, base);
    keep_groups(&work, base);
    RB_EACH (rb_part, part, parts, count) {
        part->base = part->result == base;
        study_findings(part, merged->cluster.port_count);
    }
    weigh_soaks(&work);
    find_cut_off(&work);
    for (uint32_t step = 0; step < merged->step_count; step++)
        merge_step(&work, step);
    RB_EACH (rb_part, part, parts, count) {
        keep_uncounted_damage(&work, part);
        copy_notes(&work, part);
    }
    rb_merge_paths(parts, count, merged);
    merged->sweep_cells_at_end = merged->sweep_cells;
    return true;
}
