/* What the stand-ins for the GPU vendors' libraries share. See README.md. */
#ifndef GPU_STAND_IN_H
#define GPU_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum outcome {
    DONE,
    NOT_STARTED,
    NO_GPU,
    NO_SUCH_GPU,
    NO_CONTEXT,
    BAD_VALUE,
    NO_MEMORY,
    UNSUPPORTED,
    GPU_FAULT,
    OUTCOMES
};

/* `visible` is the value of the variable that hides GPUs, or NULL. */
enum outcome gpu_start(const char *vendor, const char *visible);
enum outcome gpu_count(int *count);
enum outcome gpu_address(int number, char *text, int size);
/* -1 leaves the thread without a GPU. */
enum outcome gpu_enter(int number);
enum outcome gpu_allocate(void **memory, size_t bytes);
enum outcome gpu_free(void *memory);
/* These two take effect only at the thread's next synchronization or copy out. */
enum outcome gpu_set(void *memory, int value, size_t bytes);
enum outcome gpu_copy_in(void *to, const void *from, size_t bytes);
enum outcome gpu_copy_out(void *to, const void *from, size_t bytes);
enum outcome gpu_synchronize(void);
/* With `offset`, the dma-buf is of the whole allocation, and that says where the range begins. */
enum outcome gpu_export(const void *memory, size_t bytes, int *fd, uint64_t *offset);

#endif
