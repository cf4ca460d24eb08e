/* Where buffers live: each kind of memory is a table of operations. */
#pragma once

#include "rdmabench/host.h"

RB_INLINE uint64_t rb_round_up(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

typedef enum {
    RB_NO_GPU,
    RB_CUDA,
    RB_ROCM
} rb_gpu_vendor;

typedef struct {
    int32_t numa_node; /* the one nearest to the port, or the user's; -1: the kernel chooses */
    bool huge_pages, strict_ordering;

    rb_gpu_vendor vendor;
    uint32_t gpu;                      /* by its number; RB_NONE: each port's nearest */
    const char *gpu_address;           /* or by this, unless NULL */
    bool dmabuf, by_pcie, data_direct; /* each is demanded */
} rb_memory_options;

/* A GPU that one thread has opened. It stays open until the process ends. */
typedef struct {
    const struct rb_gpu_driver *driver; /* NULL: none */
    rb_registration way;
    bool by_pcie;
} rb_gpu;

typedef struct {
    const struct rb_memory_kind *kind;
    size_t bytes;
    bool streamed; /* bandwidth tests use it, and nobody polls it */
    char *start;   /* the CPU must not go there if it is a GPU's */
    struct ibv_mr *mr;
    bool huge, relaxed; /* it got huge pages, and relaxed ordering */
    const rb_gpu *gpu;  /* whose memory it is, or NULL */
    void *allocation;   /* there, what holds `start` */
} rb_buffer;

struct ibv_pd;
typedef struct rb_memory_kind {
    /* Gives `start` at least `bytes` of zeroed memory, as near to the port as can be had. */
    bool (*allocate)(rb_buffer *buffer, const rb_machine *machine, const rb_memory_options *options,
                     rb_error *error);
    void (*free)(const rb_buffer *buffer);
    /* NULL on failure, with errno set. */
    struct ibv_mr *(*reg_mr)(const rb_buffer *buffer, struct ibv_pd *pd, unsigned access);
    bool (*fill)(const rb_buffer *buffer, uint64_t offset, const void *from, size_t bytes,
                 rb_error *error);
    bool (*read_back)(const rb_buffer *buffer, uint64_t offset, void *to, size_t bytes,
                      rb_error *error);
} rb_memory_kind;

extern const rb_memory_kind rb_host_pages, rb_huge_pages, rb_gpu_memory;

/* ---- gpu_list.c, gpu_memory.c and data_direct.c ---- */

enum {
    RB_MAX_GPUS = 64
};

typedef struct {
    uint32_t number;
    char pci[16];
} rb_listed_gpu;

/* Those that a rank may use. */
typedef struct {
    rb_listed_gpu items[RB_MAX_GPUS];
    uint32_t count;
    bool chosen, hidden; /* an option has picked one; a variable may have kept others back */
    rb_label broken;     /* why there are none, if that is a fault of the host */
} rb_gpus;

/* Before any thread or queue pair is made. */
void rb_gpu_prepare_drivers(void);
/* Here and below, a driver that takes longer than `patience_s` counts as broken. */
bool rb_gpus_list(const rb_memory_options *options, double patience_s, rb_gpus *gpus,
                  rb_error *error);
/*
 * Tries the memory of the GPU that `info` names, and finds a way to register it; with `direct`, by
 * data direct first. A broken GPU is no failure: `info` then has its error.
 */
bool rb_gpu_open(rb_gpu *gpu, const rb_memory_options *options, struct ibv_pd *pd, bool direct,
                 double patience_s, rb_gpu_info *info, rb_error *error);

struct ibv_context;
/* Sets the port's `data_direct`, if it has such a function. */
void rb_data_direct_find(struct ibv_context *context, rb_found_port *found);
