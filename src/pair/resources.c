/* The port and the registered buffers that a worker keeps for the whole run. */
#include "measuring.h"

rb_layout rb_buffer_layout(const rb_pair_settings *pair)
{
    const rb_kernel *kernel = &rb_kernels[pair->kernel];
    bool streams = kernel->kind == RB_BANDWIDTH;
    /* The cache line or page before each slot has room for a datagram's header. */
    uint64_t unit = pair->size >= 4096 ? 4096 : 64;
    rb_layout layout = {.stride = rb_round_up(pair->size, unit) + unit, .outs = streams ? 1 : 2};
    layout.first = rb_round_up(streams ? 0 : sizeof(rb_control), 4096) + unit;
    layout.ins_per_qp = pair->verify ? pair->batch + 1 : 0;
    /* An adapter serialises writes to one address, so small ones are spread over 16 slots. */
    layout.ins = pair->verify ? layout.ins_per_qp * pair->conn.qps : streams && unit == 64 ? 16 : 1;
    if (kernel->op == RB_ATOMIC)
        layout.outs = RB_MAX(layout.ins, 2);
    layout.bytes = layout.first + (layout.outs + layout.ins) * layout.stride;
    return layout;
}

void rb_pair_need(const rb_pair_settings *pair, rb_memory_need *most)
{
    uint64_t bytes = rb_buffer_layout(pair).bytes;
    uint64_t *largest =
        rb_kernels[pair->kernel].kind == RB_BANDWIDTH ? &most->stream : &most->strict;
    *largest = RB_MAX(*largest, bytes);
    most->strict = RB_MAX(most->strict, sizeof(rb_control));
}

bool rb_resources_register(rb_resources *resources, const rb_machine *machine,
                           const rb_memory_options *options, const rb_memory_need *need,
                           rb_error *error)
{
    const rb_memory_kind *kind = rb_memory_kind_for(options);
    rb_buffer *buffers = resources->buffers;
    buffers[RB_STRICT_BUFFER] = (rb_buffer){kind, .bytes = RB_MAX(need->strict, 1)};
    buffers[RB_STREAM_BUFFER] = (rb_buffer){kind, .bytes = need->stream, .streamed = true};
    buffers[RB_CONTROL_BUFFER] =
        (rb_buffer){&rb_host_pages, .bytes = kind->cpu_can_poll ? 0 : sizeof(rb_control)};
    size_t all = 0;
    RB_EACH (rb_buffer, buffer, buffers, RB_BUFFERS) {
        if (buffer->bytes && !buffer->kind->allocate(buffer, machine, options, error))
            return false;
        all += buffer->bytes;
    }
    RB_EACH (rb_buffer, buffer, buffers, RB_BUFFERS) {
        bool relaxed = buffer->streamed && !options->strict_ordering;
        if (buffer->bytes && !rb_port_register(&resources->port, buffer, relaxed, all, error))
            return false;
    }
    return true;
}

int32_t rb_resources_memory_node(const rb_resources *resources, const rb_machine *machine)
{
    const rb_buffer *strict = &resources->buffers[RB_STRICT_BUFFER];
    const rb_buffer *stream = &resources->buffers[RB_STREAM_BUFFER];
    int32_t node = strict->kind->numa_node(machine, strict->start, strict->bytes);
    bool apart =
        stream->bytes && node != stream->kind->numa_node(machine, stream->start, stream->bytes);
    return apart ? -1 : node;
}

void rb_resources_close(rb_resources *resources)
{
    RB_EACH (const rb_buffer, buffer, resources->buffers, RB_BUFFERS) {
        if (buffer->mr)
            ibv_dereg_mr(buffer->mr);
        if (buffer->start)
            buffer->kind->free(buffer);
    }
    rb_port_close(&resources->port);
}
