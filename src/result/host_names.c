/* Finds a run's hosts by any of their names. */
#include "rdmabench/result.h"

rb_host_names rb_host_names_open(const rb_result *result)
{
    rb_host_names names = {0};
    const rb_cluster *cluster = &result->cluster;
    for (uint32_t i = 0; i < cluster->host_count; i++) {
        rb_lookup_add_host(&names.own, cluster->hosts[i].name, i);
        if (*cluster->hosts[i].node_name)
            rb_lookup_add_host(&names.nodes, cluster->hosts[i].node_name, i);
    }
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_OTHER_NAME && note->endpoint != RB_NONE && note->text)
            rb_lookup_add_host(&names.pods, note->text,
                               rb_endpoint_at(cluster, note->endpoint).host_index);
    return names;
}

uint32_t rb_host_names_find(const rb_host_names *names, const char *name)
{
    uint32_t host = rb_lookup_find_host(&names->nodes, name);
    host = host == RB_NONE ? rb_lookup_find_host(&names->own, name) : host;
    return host == RB_NONE ? rb_lookup_find_host(&names->pods, name) : host;
}

void rb_host_names_close(rb_host_names *names)
{
    rb_lookup_free(&names->own);
    rb_lookup_free(&names->nodes);
    rb_lookup_free(&names->pods);
}
