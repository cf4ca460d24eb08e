/* What several runs together still leave unmeasured, or have measured and then lost. */
#include "merge.h"

#include "networks.h"

typedef struct {
    const rb_part *parts;
    size_t count;
} runs;

static bool lacks_pairs(const runs *work, const rb_cluster *cluster, const rb_part *cut,
                        const rb_step *step)
{
    RB_AUTO uint8_t *met = rb_new_pair_bits(cluster);
    RB_EACH (const rb_part, part, work->parts, work->count) {
        uint32_t index = rb_find_step(part->result, step);
        const rb_worker *workers = part->result->cluster.workers;
        if (index == RB_NONE)
            continue;
        RB_EACH_CELL (cell, &part->result->steps[index], RB_NO_FIGURES)
            rb_set_bit(met, rb_pair_bit(cluster, part->port[workers[cell->src].port],
                                        part->port[workers[cell->dst].port]));
    }
    for (uint32_t a = 0; a < cut->result->cluster.driven_count; a++)
        for (uint32_t b = 0; b < a; b++)
            if (rb_are_paired(cut->result, a, b) && !cut->throughout[cut->port[a]] &&
                !cut->throughout[cut->port[b]] &&
                !rb_has_bit(met, rb_pair_bit(cluster, cut->port[a], cut->port[b])))
                return true;
    return false;
}

static bool is_whole(const rb_result *result)
{
    return result->ending == RB_FINISHED && result->sweep_cells >= result->sweep_cells_at_end;
}

/* Whether a whole run has loaded every port of this one, but those that were found bad. */
static bool is_loaded_elsewhere(const runs *work, const rb_cluster *cluster, const rb_part *cut)
{
    RB_AUTO bool *loaded = rb_alloc(cluster->port_count, sizeof *loaded);
    const rb_step *last = &cut->result->steps[cut->result->step_count - 1];
    RB_EACH (const rb_part, other, work->parts, work->count)
        if (is_whole(other->result) && rb_find_step(other->result, last) != RB_NONE)
            for (uint32_t i = 0; i < other->result->cluster.driven_count; i++)
                loaded[other->port[i]] = true;
    for (uint32_t i = 0; i < cut->result->cluster.driven_count; i++)
        if (!loaded[cut->port[i]] && !cut->throughout[cut->port[i]])
            return false;
    return true;
}

static bool has_the_tests_of(const rb_result *result, const rb_result *other)
{
    bool has = result->pattern == other->pattern && rb_soak_s(result) >= rb_soak_s(other);
    RB_EACH (const rb_step, step, other->steps, other->step_count)
        has &= rb_is_load_phase(step) || rb_find_step(result, step) != RB_NONE;
    return has;
}

/* Whether other runs have measured what this one did not get to. */
static bool is_made_up_for(const runs *work, const rb_cluster *cluster, const rb_part *cut)
{
    const rb_result *result = cut->result;
    if (rb_has_load_phases(result) && !is_loaded_elsewhere(work, cluster, cut))
        return false;
    RB_EACH (const rb_part, other, work->parts, work->count)
        if (is_whole(other->result) && has_the_tests_of(other->result, result) &&
            rb_has_the_ports_of(other, cut, cluster->port_count))
            return true;
    bool lacking = cut->soak || !rb_patterns[result->pattern].complete;
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        lacking = lacking || (!rb_is_load_phase(step) && lacks_pairs(work, cluster, cut, step));
    return !lacking;
}

static void find_unmeasured(rb_judging *judging, const runs *work)
{
    const rb_cluster *cluster = judging->context->cluster;
    RB_AUTO bool *unmeasured = rb_alloc(cluster->port_count, sizeof *unmeasured);
    RB_EACH (const rb_part, part, work->parts, work->count) {
        const rb_result *result = part->result;
        if (!is_whole(result) && result->pattern != RB_RECHECK &&
            !is_made_up_for(work, cluster, part))
            rb_add_sentence(&judging->judgement->gaps,
                            "%s was not finished, and no other run has all that it lacks. Finish "
                            "it with --resume.",
                            result->file);
        for (uint32_t i = 0; result->acceptance && i < result->cluster.port_count; i++)
            unmeasured[part->port[i]] = true;
    }
    RB_EACH (const rb_step, step, judging->context->result->steps,
             judging->context->result->step_count)
        RB_EACH_CELL (cell, step, RB_ALL_MEMBERS)
            unmeasured[cell->src] = unmeasured[cell->dst] = false;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        unmeasured[i] &= cluster->ports[i].info.active;
    rb_add_gap(
        judging,
        "These were not measured, or only with ports that have since been repaired:", unmeasured);
    rb_find_latecomers(judging, work->parts, work->count, unmeasured);
}

/*
 * A run takes ports that are down on most hosts for unused, and their older readings would stand.
 * Only a run that has another of the host's earlier ports counts: a container may see just one.
 */
static void find_lost_ports(rb_judging *judging, const runs *work)
{
    const rb_cluster *cluster = judging->context->cluster;
    RB_AUTO bool *lost = rb_alloc(cluster->port_count, sizeof *lost);
    RB_AUTO bool *seen = rb_alloc(cluster->port_count, sizeof *seen);
    RB_AUTO bool *driven = rb_alloc(cluster->port_count, sizeof *driven);
    RB_EACH (const rb_part, part, work->parts, work->count) {
        const rb_cluster *own = &part->result->cluster;
        RB_AUTO bool *again = rb_alloc(cluster->host_count, sizeof *again);
        for (uint32_t i = 0; !rb_has_chosen_ports(part->result) && i < own->port_count; i++)
            again[cluster->ports[part->port[i]].host] |= seen[part->port[i]];
        for (uint32_t i = 0; i < cluster->port_count; i++)
            lost[i] |= driven[i] && again[cluster->ports[i].host];
        for (uint32_t i = 0; i < own->port_count; i++) {
            lost[part->port[i]] = false;
            seen[part->port[i]] = true;
            driven[part->port[i]] |= i < own->driven_count;
        }
    }
    rb_add_gap(judging,
               "These were measured, but are down or gone in a later run of their hosts:", lost);
}

static void find_unmeasured_refits(rb_judging *judging, const runs *work)
{
    const rb_cluster *cluster = judging->context->cluster;
    RB_AUTO bool *owed = rb_alloc(cluster->port_count, sizeof *owed);
    RB_AUTO size_t *last_seen = rb_alloc(cluster->port_count, sizeof *last_seen);
    for (size_t run = 0; run < work->count; run++) {
        const rb_part *part = &work->parts[run];
        for (size_t earlier = 0; earlier < run; earlier++) {
            const rb_part *old = &work->parts[earlier];
            RB_AUTO bool *refitted =
                rb_find_refitted(&old->result->cluster, &part->result->cluster);
            for (uint32_t i = 0; i < old->result->cluster.port_count; i++)
                owed[old->port[i]] |= refitted[i] && last_seen[old->port[i]] == earlier;
        }
        for (uint32_t i = 0; i < part->result->cluster.driven_count; i++) {
            last_seen[part->port[i]] = run;
            owed[part->port[i]] &= !part->measured[part->port[i]];
        }
    }
    rb_add_gap(judging,
               "These were not measured after their adapters were moved or replaced:", owed);
}

/* `network` goes by the merged cluster's ports. */
static bool crosses(const rb_part *part, const uint32_t *network)
{
    RB_AUTO uint32_t *own = rb_alloc(part->result->cluster.port_count, sizeof *own);
    for (uint32_t i = 0; i < part->result->cluster.port_count; i++)
        own[i] = network[part->port[i]];
    return rb_has_crossed(part->result, own);
}

static void find_parted_rails(rb_judging *judging, const runs *work)
{
    size_t ports = judging->context->cluster->port_count;
    RB_AUTO uint32_t *network = rb_alloc(ports, sizeof *network);
    RB_EACH (const rb_part, part, work->parts, work->count) {
        if (!rb_has_rails_apart(part->result))
            continue;
        memset(network, 0xff, ports * sizeof *network);
        for (uint32_t i = 0; i < part->result->cluster.driven_count; i++)
            network[part->port[i]] = part->result->cluster.ports[i].network;
        const rb_part *last = NULL;
        RB_EACH (const rb_part, other, work->parts, work->count)
            last = other != part && crosses(other, network) ? other : last;
        if (last && last < part)
            rb_add_sentence(&judging->judgement->gaps,
                            "Rails that reach each other in %s no longer do in %s. Check the "
                            "switches between them, and measure again.",
                            last->result->file, part->result->file);
    }
}

/* With -d, a check loops back the ports whose partners it leaves out. */
static void find_parted_ports(rb_judging *judging, const runs *work)
{
    RB_AUTO bool *parted = rb_alloc(judging->context->cluster->port_count, sizeof *parted);
    RB_EACH (const rb_part, part, work->parts, work->count)
        for (uint32_t i = 0; i < part->result->cluster.driven_count; i++) {
            uint32_t port = part->port[i];
            parted[port] =
                part->cut_off[port] && (parted[port] || !rb_has_chosen_ports(part->result));
        }
    rb_add_gap(
        judging,
        "These were paired with other ports, but reach only themselves in a later check:", parted);
}

void rb_find_gaps_of_runs(rb_judging *judging, const rb_part *parts, size_t count)
{
    const runs work = {parts, count};
    find_unmeasured(judging, &work);
    find_lost_ports(judging, &work);
    find_unmeasured_refits(judging, &work);
    find_parted_rails(judging, &work);
    find_parted_ports(judging, &work);
}
