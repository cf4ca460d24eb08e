/* A stand-in for libcuda.so.1. */
#include "stand_in.h"

#include <ctype.h>
#include <stdlib.h>

struct CUctx_st {
    char unused;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations */
#define CALL(name, parameters) __attribute__((visibility("default"))) unsigned name parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
#define OPTIONAL_CALL CALL
#define VALUE(name, value) \
    enum {                 \
        name = (value)     \
    };
#include "../../src/memory/cuda.def"

/* headers.sh holds these to cuda.h as well. */
#define RESULT(outcome, name, value) [outcome] = {#name, value},
static const struct {
    const char *name;
    unsigned value;
} results[OUTCOMES] = {
    /* clang-format off */
    RESULT(DONE, CUDA_SUCCESS, 0)
    RESULT(NOT_STARTED, CUDA_ERROR_NOT_INITIALIZED, 3)
    RESULT(NO_GPU, CUDA_ERROR_NO_DEVICE, 100)
    RESULT(NO_SUCH_GPU, CUDA_ERROR_INVALID_DEVICE, 101)
    RESULT(NO_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, 201)
    RESULT(BAD_VALUE, CUDA_ERROR_INVALID_VALUE, 1)
    RESULT(NO_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)
    RESULT(UNSUPPORTED, CUDA_ERROR_NOT_SUPPORTED, 801)
    RESULT(GPU_FAULT, CUDA_ERROR_ECC_UNCORRECTABLE, 214)
    /* clang-format on */
};

static struct CUctx_st contexts[64];

unsigned cuInit(unsigned flags)
{
    return results[flags ? BAD_VALUE : gpu_start("nvidia", getenv("CUDA_VISIBLE_DEVICES"))].value;
}

unsigned cuGetErrorName(unsigned code, const char **name)
{
    *name = NULL;
    for (int i = 0; i < OUTCOMES; i++)
        *name = results[i].value == code ? results[i].name : *name;
    return results[*name ? DONE : BAD_VALUE].value;
}

unsigned cuDeviceGetCount(int *count)
{
    return results[gpu_count(count)].value;
}

unsigned cuDeviceGet(int *device, int number)
{
    *device = number;
    return results[gpu_address(number, NULL, 0)].value;
}

/* The real one writes capitals, where sysfs has none. */
unsigned cuDeviceGetPCIBusId(char *text, int size, int device)
{
    enum outcome outcome = gpu_address(device, text, size);

    for (; outcome == DONE && *text; text++)
        *text = (char)toupper((unsigned char)*text);
    return results[outcome].value;
}

unsigned cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device)
{
    *context = &contexts[device];
    return results[gpu_address(device, NULL, 0)].value;
}

unsigned cuCtxSetCurrent(struct CUctx_st *context)
{
    return results[gpu_enter(context ? (int)(context - contexts) : -1)].value;
}

unsigned cuCtxSynchronize(void)
{
    return results[gpu_synchronize()].value;
}

unsigned cuMemAlloc_v2(unsigned long long *address, size_t bytes)
{
    void *memory = NULL;
    enum outcome outcome = gpu_allocate(&memory, bytes);

    *address = (uintptr_t)memory;
    return results[outcome].value;
}

unsigned cuMemFree_v2(unsigned long long address)
{
    return results[gpu_free((void *)(uintptr_t)address)].value;
}

unsigned cuMemsetD8_v2(unsigned long long address, unsigned char value, size_t bytes)
{
    return results[gpu_set((void *)(uintptr_t)address, value, bytes)].value;
}

unsigned cuMemcpyHtoD_v2(unsigned long long to, const void *from, size_t bytes)
{
    return results[gpu_copy_in((void *)(uintptr_t)to, from, bytes)].value;
}

unsigned cuMemcpyDtoH_v2(void *to, unsigned long long from, size_t bytes)
{
    return results[gpu_copy_out(to, (void *)(uintptr_t)from, bytes)].value;
}

unsigned cuMemGetHandleForAddressRange(void *fd, unsigned long long address, size_t bytes,
                                       unsigned type, unsigned long long flags)
{
    if (type != CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD ||
        flags > CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE)
        return results[BAD_VALUE].value;
    return results[gpu_export((void *)(uintptr_t)address, bytes, fd, NULL)].value;
}
