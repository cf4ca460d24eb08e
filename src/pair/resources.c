/* The port and the registered buffers that a worker keeps for the whole run. */
#include "rdmabench/pair.h"

bool rb_resources_register(rb_resources *resources, const rb_machine *machine,
                           const rb_memory_options *options, const rb_memory_need *need,
                           rb_error *error)
{
    int32_t node = options->numa_node;
    bool huge = options->huge_pages;
    /* Small streams fit a few pages, and should not need megabytes of locked memory. */
    rb_pages stream_pages = need->stream >= 1 << 20 ? RB_HUGE_IF_FREE : RB_SMALL_PAGES;
    if (!rb_buffer_open(&resources->strict.buffer, machine, RB_MAX(need->strict, 1),
                        huge ? RB_HUGE_PAGES : RB_SMALL_PAGES, node, error) ||
        (need->stream && !rb_buffer_open(&resources->stream.buffer, machine, need->stream,
                                         huge ? RB_HUGE_PAGES : stream_pages, node, error)))
        return false;
    size_t all = resources->strict.buffer.bytes + resources->stream.buffer.bytes;
    return rb_region_register(&resources->strict, &resources->port, false, all, error) &&
           (!need->stream || rb_region_register(&resources->stream, &resources->port,
                                                !options->strict_ordering, all, error));
}

int32_t rb_resources_memory_node(const rb_resources *resources, const rb_machine *machine)
{
    const rb_buffer *strict = &resources->strict.buffer, *stream = &resources->stream.buffer;
    int32_t node = rb_machine_memory_node(machine, strict->start, strict->bytes);
    bool apart =
        stream->bytes && node != rb_machine_memory_node(machine, stream->start, stream->bytes);
    return apart ? -1 : node;
}

void rb_resources_close(rb_resources *resources)
{
    rb_region_close(&resources->stream);
    rb_region_close(&resources->strict);
    rb_port_close(&resources->port);
}
