/* Matches the job's hosts with the names that its launcher knows them by. */
#include "hosts.h"

/* A launcher that copies its own environment to every host gives them all one NodeName. */
static void take_node_names(const rb_seen *seen, rb_cluster *cluster)
{
    rb_lookup owners = {0};
    for (uint32_t i = 0; i < seen->host_count; i++)
        rb_lookup_claim(rb_lookup_slot(&owners, "%s", seen->hosts[i].info->node_name), i);
    for (uint32_t i = 0; i < seen->host_count; i++)
        if (rb_lookup_get(&owners, "%s", seen->hosts[i].info->node_name) == i)
            RB_SET(cluster->hosts[i].node_name, "%s", seen->hosts[i].info->node_name);
    rb_lookup_free(&owners);
}

void rb_match_allocation(const rb_seen *seen, rb_result *result)
{
    take_node_names(seen, &result->cluster);
    rb_host_names names = rb_host_names_open(result);
    rb_lookup met = {0};
    rb_listing idle = {0};
    uint32_t listed = 0;
    RB_EACH (char *const, name, seen->request.allocation.items, seen->request.allocation.count) {
        uint32_t *slot = rb_lookup_slot(&met, "%s", *name);
        if (*slot != RB_NONE)
            continue; /* a list of slots */
        *slot = listed++;
        if (rb_host_names_find(&names, *name) == RB_NONE)
            rb_listing_add(&idle, *name);
    }
    RB_AUTO rb_text text = {0};
    rb_text_add(&text, "hosts of the allocation had no rank: ");
    /* A scheduler may know the hosts by other names than they know themselves. */
    size_t count = idle.count;
    bool any = count && listed > seen->host_count;
    rb_listing_end(&idle, &text);
    rb_text_add(&text, "; %s", rb_launch_advice(&result->cluster).text);
    if (any)
        rb_result_add_note(result, RB_NOTE_HOST_UNTESTED, RB_NONE, result->started_ms, text.data)
            ->value = count;
    rb_lookup_free(&met);
    rb_host_names_close(&names);
}
