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
    bool streams = rb_kernels[pair->kernel].kind == RB_BANDWIDTH;
    uint64_t *largest = &most->bytes[pair->gpu][streams ? RB_STREAM_BUFFER : RB_STRICT_BUFFER];
    *largest = RB_MAX(*largest, rb_buffer_layout(pair).bytes);
    largest = &most->bytes[false][RB_STRICT_BUFFER];
    *largest = RB_MAX(*largest, sizeof(rb_control));
}

static bool register_all(rb_resources *resources, rb_buffer *buffers, const rb_machine *machine,
                         const rb_memory_options *options, rb_error *error)
{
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

bool rb_resources_register(rb_resources *resources, const rb_machine *machine,
                           const rb_memory_options *options, const rb_memory_need *need,
                           rb_error *error)
{
    const rb_memory_kind *pages = options->huge_pages ? &rb_huge_pages : &rb_host_pages;
    rb_buffer *host = resources->buffers[false], *gpu = resources->buffers[true];
    for (size_t i = 0; i < RB_BUFFERS; i++) {
        bool streamed = i == RB_STREAM_BUFFER;
        host[i] =
            (rb_buffer){pages, RB_MAX(need->bytes[false][i], !streamed), .streamed = streamed};
        gpu[i] =
            (rb_buffer){&rb_gpu_memory, need->bytes[true][i], streamed, .gpu = &resources->gpu};
    }
    return register_all(resources, host, machine, options, error) &&
           (!resources->port.caps.gpu || register_all(resources, gpu, machine, options, error));
}

int32_t rb_resources_memory_node(const rb_resources *resources, const rb_machine *machine)
{
    const rb_buffer *strict = &resources->buffers[false][RB_STRICT_BUFFER];
    const rb_buffer *stream = &resources->buffers[false][RB_STREAM_BUFFER];
    int32_t node = rb_machine_memory_node(machine, strict->start, strict->bytes);
    bool apart =
        stream->bytes && node != rb_machine_memory_node(machine, stream->start, stream->bytes);
    return apart ? -1 : node;
}

void rb_resources_close(rb_resources *resources)
{
    if (resources->port.spare)
        rb_conn_close(resources->port.spare);
    for (size_t gpu = 0; gpu < RB_COUNT(resources->buffers); gpu++) {
        RB_EACH (const rb_buffer, buffer, resources->buffers[gpu], RB_BUFFERS) {
            if (buffer->mr)
                ibv_dereg_mr(buffer->mr);
            if (buffer->start)
                buffer->kind->free(buffer);
        }
    }

    rb_port_close(&resources->port);
}
