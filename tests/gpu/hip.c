/* A stand-in for libamdhip64.so, with the one call of the HSA runtime that it brings. */
#include "stand_in.h"

#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))
/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations */
#define CALL(name, parameters) EXPORT unsigned name parameters;
#define TEXT_CALL(name, parameters) EXPORT const char *name parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
#define OPTIONAL_CALL CALL
#define VALUE(name, value) \
    enum {                 \
        name = (value)     \
    };
#include "../../src/memory/rocm.def"

/* headers.sh holds these to hip_runtime_api.h as well. */
#define RESULT(outcome, name, value) [outcome] = {#name, value},
static const struct {
    const char *name;
    unsigned value;
} results[OUTCOMES] = {
    /* clang-format off */
    RESULT(DONE, hipSuccess, 0)
    RESULT(NOT_STARTED, hipErrorNotInitialized, 3)
    RESULT(NO_GPU, hipErrorNoDevice, 100)
    RESULT(NO_SUCH_GPU, hipErrorInvalidDevice, 101)
    RESULT(NO_CONTEXT, hipErrorInvalidContext, 201)
    RESULT(BAD_VALUE, hipErrorInvalidValue, 1)
    RESULT(NO_MEMORY, hipErrorOutOfMemory, 2)
    RESULT(UNSUPPORTED, hipErrorNotSupported, 801)
    RESULT(GPU_FAULT, hipErrorECCNotCorrectable, 214)
    /* clang-format on */
};

const char *hipGetErrorName(unsigned code)
{
    for (int i = 0; i < OUTCOMES; i++)
        if (results[i].value == code)
            return results[i].name;
    return "hipErrorUnknown";
}

unsigned hipGetDeviceCount(int *count)
{
    enum outcome outcome = gpu_start("amd", getenv("ROCR_VISIBLE_DEVICES"));

    return results[outcome == DONE ? gpu_count(count) : outcome].value;
}

unsigned hipDeviceGetPCIBusId(char *text, int size, int number)
{
    return results[gpu_address(number, text, size)].value;
}

unsigned hipSetDevice(int number)
{
    return results[gpu_enter(number)].value;
}

unsigned hipDeviceSynchronize(void)
{
    return results[gpu_synchronize()].value;
}

unsigned hipMalloc(void **memory, size_t bytes)
{
    return results[gpu_allocate(memory, bytes)].value;
}

unsigned hipFree(void *memory)
{
    return results[gpu_free(memory)].value;
}

unsigned hipMemset(void *memory, int value, size_t bytes)
{
    return results[gpu_set(memory, value, bytes)].value;
}

unsigned hipMemcpy(void *to, const void *from, size_t bytes, unsigned kind)
{
    return results[kind == hipMemcpyHostToDevice   ? gpu_copy_in(to, from, bytes)
                   : kind == hipMemcpyDeviceToHost ? gpu_copy_out(to, from, bytes)
                                                   : BAD_VALUE]
        .value;
}

unsigned hsa_amd_portable_export_dmabuf(const void *memory, size_t bytes, int *fd, uint64_t *offset)
{
    return gpu_export(memory, bytes, fd, offset) == DONE ? 0 : 0x1000; /* HSA_STATUS_ERROR */
}
