/* The port and the registered buffers that a worker keeps for the whole run. */
#include "measuring.h"

rb_layout rb_buffer_layout(const rb_pair_settings *settings)
{
    const rb_kernel *kernel = &rb_kernels[settings->kernel];
    bool streams = kernel->kind == RB_BANDWIDTH;
    /* A line or a page before each slot takes a datagram's header. */
    uint64_t unit = settings->size >= 4096 ? 4096 : 64;
    rb_layout layout = {.stride = rb_round_up(settings->size, unit) + unit,
                        .outs = streams ? 1 : 2};
    layout.first = rb_round_up(streams ? 0 : sizeof(rb_control), 4096) + unit;
    layout.ins_per_qp = settings->verify ? settings->batch + 1 : 0;
    /* An adapter serialises small writes to one address. */
    layout.ins = settings->verify        ? layout.ins_per_qp * settings->link.qps
                 : streams && unit == 64 ? 16
                                         : 1;
    if (kernel->op == RB_ATOMIC)
        layout.outs = RB_MAX(layout.ins, 2);
    layout.bytes = layout.first + (layout.outs + layout.ins) * layout.stride;
    return layout;
}

void rb_pair_need(const rb_pair_settings *settings, rb_memory_need *most)
{
    uint64_t bytes = rb_buffer_layout(settings).bytes;
    uint64_t *region =
        rb_kernels[settings->kernel].kind == RB_BANDWIDTH ? &most->stream : &most->strict;
    *region = RB_MAX(*region, bytes);
    most->strict = RB_MAX(most->strict, sizeof(rb_control));
}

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
