/* Every topology format: a file is refused with its line, or gives a consistent fabric. */
#include "fuzz.h"

#include "rdmabench/fabric.h"

static void check_attachment(const rb_topology *topology, const rb_attachment *cable)
{
    REQUIRE(cable->switch_index < topology->switch_count);
    rb_port_info port = {.guid = cable->guid, .number = cable->port};
    RB_SET(port.device, "%s", cable->device);
    const rb_attachment *found = rb_topology_find(topology, cable->host, &port);
    if (found && !strcmp(port.device, cable->device))
        REQUIRE(found->switch_index == cable->switch_index);
}

static void check_topology(const rb_topology *topology)
{
    for (uint32_t i = 0; i < topology->switch_count; i++)
        REQUIRE(*topology->switches[i].name);
    for (uint32_t i = 0; i < topology->link_count; i++) {
        const rb_switch_link *link = &topology->links[i];
        REQUIRE(link->a != link->b && RB_MAX(link->a, link->b) < topology->switch_count);
    }
    /* A short host list can stand for very many. */
    for (uint32_t i = 0; i < RB_MIN(topology->attachment_count, 64); i++)
        check_attachment(topology, &topology->attachments[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rb_error error;
    rb_topology topology;
    char *text = rb_decode_text(data, size, ORIGIN, &error);
    if (text && rb_topology_parse(text, ORIGIN, &topology, &error)) {
        check_topology(&topology);
        rb_topology_free(&topology);
    } else {
        require_line(&error);
    }
    free(text);
    return 0;
}
