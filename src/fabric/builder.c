/* Adds switches and cables to a topology, up to its limits. */
#include "formats.h"

bool rb_topology_add_switch(rb_topology *topology, const rb_lines *lines, const char *name,
                            uint64_t guid)
{
    if (topology->switch_count == RB_TOPOLOGY_MAX_SWITCHES)
        return rb_lines_fail(lines, "more than the limit of %d switches", RB_TOPOLOGY_MAX_SWITCHES);
    if (strlen(name) > RB_MAX_NAME_BYTES)
        return rb_lines_fail(lines, "a name is longer than %d bytes", RB_MAX_NAME_BYTES);
    *RB_APPEND(topology->switches, topology->switch_count) =
        (rb_switch){rb_strdup(name), .guid = guid};
    return true;
}

static bool room_for_cable(const rb_topology *topology, const rb_lines *lines)
{
    return topology->link_count + topology->attachment_count < RB_TOPOLOGY_MAX_CABLES ||
           rb_lines_fail(lines, "more than the limit of %d cables", RB_TOPOLOGY_MAX_CABLES);
}

bool rb_topology_add_link(rb_topology *topology, const rb_lines *lines, rb_switch_link link)
{
    if (!room_for_cable(topology, lines))
        return false;
    *RB_APPEND(topology->links, topology->link_count) = link;
    return true;
}

bool rb_topology_attach(rb_topology *topology, const rb_lines *lines, rb_attachment attachment)
{
    if (!room_for_cable(topology, lines))
        return false;
    attachment.host = rb_strdup(attachment.host);
    attachment.device = rb_strdup(attachment.device);
    *RB_APPEND(topology->attachments, topology->attachment_count) = attachment;
    return true;
}
