/* Where buffers live. */
#ifndef RDMABENCH_MEMORY_H
#define RDMABENCH_MEMORY_H

#include "rdmabench/host.h"

RB_INLINE uint64_t rb_round_up(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

typedef enum {
    RB_SMALL_PAGES,
    RB_HUGE_IF_FREE, /* transparent */
    RB_HUGE_PAGES,   /* from the reserved pool, or an error */
} rb_pages;

typedef struct {
    char *start;
    size_t bytes;
    bool huge;
} rb_buffer;

/* Zeroed and touched, on `node` if the cgroup allows; -1 leaves that to the kernel. */
bool rb_buffer_open(rb_buffer *buffer, const rb_machine *machine, size_t bytes, rb_pages pages,
                    int32_t node, rb_error *error);
void rb_buffer_close(rb_buffer *buffer);

#endif
