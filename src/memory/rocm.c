/* AMD's GPUs, through HIP. */
#include "gpu_driver.h"

#include <dlfcn.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations */
#define CALL(name, parameters) static unsigned(*name) parameters;
#define TEXT_CALL(name, parameters) static const char *(*name)parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
#define OPTIONAL_CALL CALL
#define VALUE(name, value) \
    enum {                 \
        name = (value)     \
    };
#include "rocm.def"
#undef CALL
#undef TEXT_CALL
#undef OPTIONAL_CALL
#undef VALUE

static const char *bind(void *library)
{
    const char *missing = NULL;
#define OPTIONAL_CALL(name, parameters) *(void **)&(name) = dlsym(library, #name);
#define CALL(name, parameters) OPTIONAL_CALL(name, parameters) missing = (name) ? missing : #name;
#define TEXT_CALL CALL
#define VALUE(name, value)
#include "rocm.def"
    return missing;
}

static const char *error_name(unsigned code)
{
    return hipGetErrorName(code);
}

static const char *remedy(unsigned code)
{
    if (code == hipErrorInsufficientDriver)
        return "this ROCm needs a newer amdgpu driver";
    return code == hipErrorOutOfMemory ? RB_GPU_IS_BUSY : NULL;
}

static unsigned count_gpus(int *count)
{
    *count = 0;
    unsigned code = hipGetDeviceCount(count);
    return code == hipErrorNoDevice || code == hipErrorInvalidDevice ? 0 : code;
}

static unsigned bus_address(int number, char *text, int size)
{
    return hipDeviceGetPCIBusId(text, size, number);
}

static unsigned enter(int number)
{
    return hipSetDevice(number);
}

static unsigned allocate(void **memory, size_t bytes)
{
    return hipMalloc(memory, bytes);
}

static void free_memory(void *memory)
{
    hipFree(memory);
}

static unsigned zero(void *memory, size_t bytes)
{
    unsigned code = hipMemset(memory, 0, bytes);
    return code ? code : hipDeviceSynchronize();
}

static unsigned copy_in(void *to, const void *from, size_t bytes)
{
    unsigned code = hipMemcpy(to, from, bytes, hipMemcpyHostToDevice);
    return code ? code : hipDeviceSynchronize();
}

static unsigned copy_out(void *to, const void *from, size_t bytes)
{
    return hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost);
}

/* HSA has codes of its own, which HIP cannot name. */
static unsigned export_dmabuf(void *memory, size_t bytes, bool by_pcie RB_UNUSED, int *fd,
                              uint64_t *offset)
{
    return !hsa_amd_portable_export_dmabuf ||
                   hsa_amd_portable_export_dmabuf(memory, bytes, fd, offset)
               ? hipErrorNotSupported
               : 0;
}

const rb_gpu_driver rb_rocm_driver = {
    {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
     "/opt/rocm/lib/libamdhip64.so"},
    {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"},
    "rocm-smi",
    "install ROCm's HIP runtime, or add its folder to LD_LIBRARY_PATH",
    "Use ROCm 5.6 or later on a kernel with CONFIG_DMABUF_MOVE_NOTIFY and CONFIG_PCI_P2PDMA, or an "
    "ib_core that has peer memory",
    bind,
    error_name,
    remedy,
    count_gpus,
    bus_address,
    enter,
    allocate,
    free_memory,
    zero,
    copy_in,
    copy_out,
    export_dmabuf,
};
