/* Which ports of a result reach each other. */
#include "networks.h"

bool rb_has_rails_apart(const rb_result *result)
{
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_RAILS_APART)
            return true;
    return false;
}

bool rb_has_crossed(const rb_result *result, const uint32_t *sets)
{
    const rb_cluster *cluster = &result->cluster;
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
            uint32_t a = sets[cluster->workers[cell->src].port],
                     b = sets[cluster->workers[cell->dst].port];
            if (cell->status == RB_OK && a != b && RB_MAX(a, b) != RB_NONE &&
                !rb_on_one_host(cluster, cell->src, cell->dst))
                return true;
        }
    }
    return false;
}

uint32_t rb_count_networks(const uint32_t *networks, uint32_t port_count)
{
    rb_lookup seen = {0};
    uint32_t count = 0;
    RB_EACH (const uint32_t, network, networks, port_count) {
        uint32_t *slot = rb_lookup_slot(&seen, "%u", *network);
        count += *network != RB_NONE && *slot == RB_NONE;
        *slot = 0;
    }
    rb_lookup_free(&seen);
    return count;
}

uint32_t rb_count_shown_networks(const rb_result *result)
{
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO uint32_t *rails = rb_alloc(cluster->port_count, sizeof *rails);
    RB_AUTO uint32_t *networks = rb_alloc(cluster->port_count, sizeof *networks);
    bool several = false;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        rails[i] = cluster->ports[i].rail;
        networks[i] = cluster->ports[i].network;
        several |= rails[i] != *rails;
    }
    return several && rb_has_crossed(result, rails)
               ? rb_count_networks(networks, cluster->driven_count)
               : 0;
}
