/* What a GPU vendor's library must do. Its calls return 0, or the vendor's code of the error. */
#pragma once

#include "rdmabench/memory.h"

typedef struct rb_gpu_driver {
    const char *libraries[6];  /* tried in turn */
    const char *visibility[5]; /* variables that hide GPUs, the usual one first */
    const char *lister, *how_to_install, *how_to_register;
    /* Returns the name of a call that the library lacks, or NULL. */
    const char *(*bind)(void *library);
    const char *(*error_name)(unsigned code);
    /* What to do about an error that is no fault of the GPU; NULL for any other. */
    const char *(*remedy)(unsigned code);

    unsigned (*count)(int *count); /* it also starts the driver */
    unsigned (*bus_address)(int number, char *text, int size);
    /* The calls below act on the GPU that their thread has entered. */
    unsigned (*enter)(int number);

    unsigned (*allocate)(void **memory, size_t bytes);
    void (*free)(void *memory);
    /* These three return once the bytes are there. */
    unsigned (*zero)(void *memory, size_t bytes);
    unsigned (*copy_in)(void *to, const void *from, size_t bytes);
    unsigned (*copy_out)(void *to, const void *from, size_t bytes);
    unsigned (*export_dmabuf)(void *memory, size_t bytes, bool by_pcie, int *fd, uint64_t *offset);
} rb_gpu_driver;

extern const rb_gpu_driver rb_cuda_driver, rb_rocm_driver;

#define RB_GPU_IS_BUSY "another job may be using the GPU: wait for it, or choose another GPU"

/* gpu_list.c */
const rb_gpu_driver *rb_gpu_driver_of(rb_gpu_vendor vendor);
/*
 * Sorts a failed call. If the GPU is at fault, it says so in `broken` and returns true. Otherwise
 * it fails, with the remedy.
 */
bool rb_gpu_failed(const rb_gpu_driver *driver, const char *doing, unsigned code, rb_label *broken,
                   rb_error *error);

/* The same for a call that rb_call_within() has given up. */
bool rb_gpu_is_stuck(double patience_s, rb_label *broken, rb_error *error);

/* data_direct.c. As ibv_reg_dmabuf_mr(). */
struct ibv_mr *rb_data_direct_reg_mr(struct ibv_pd *pd, uint64_t offset, size_t bytes,
                                     uint64_t address, int fd, unsigned access);
