/* Where buffers live: each kind of memory is a table of operations. */
#pragma once

#include "rdmabench/host.h"

RB_INLINE uint64_t rb_round_up(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

typedef struct {
    int32_t numa_node; /* the one nearest to the port, or the user's; -1: the kernel chooses */
    bool huge_pages, strict_ordering;
} rb_memory_options;

typedef struct {
    const struct rb_memory_kind *kind;
    size_t bytes;
    bool streamed; /* bandwidth tests use it, and nobody polls it */
    char *start;   /* the CPU goes there only if the kind says that it can */
    struct ibv_mr *mr;
    bool huge, relaxed; /* it got huge pages, and relaxed ordering */
} rb_buffer;

struct ibv_pd;
typedef struct rb_memory_kind {
    bool cpu_can_poll, can_inline;
    /* Gives `start` at least `bytes` of zeroed memory, as near to the port as can be had. */
    bool (*allocate)(rb_buffer *buffer, const rb_machine *machine, const rb_memory_options *options,
                     rb_error *error);
    void (*free)(const rb_buffer *buffer);
    /* These three return NULL on failure, with errno set. The copies are called as memcpy() is. */
    struct ibv_mr *(*reg_mr)(const rb_buffer *buffer, struct ibv_pd *pd, unsigned access);
    void *(*fill)(void *to, const void *from, size_t bytes);
    void *(*read_back)(void *to, const void *from, size_t bytes);
    /* The NUMA node where the memory lies; -1 if unknown, or on several nodes. */
    int32_t (*numa_node)(const rb_machine *machine, void *start, size_t bytes);
} rb_memory_kind;

extern const rb_memory_kind rb_host_pages;
const rb_memory_kind *rb_memory_kind_for(const rb_memory_options *options);
