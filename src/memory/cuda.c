/* NVIDIA's GPUs, through the driver's own library. */
#include "gpu_driver.h"

#include <dlfcn.h>

struct CUctx_st;

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations */
#define CALL(name, parameters) static unsigned(*name) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
#define OPTIONAL_CALL CALL
#define VALUE(name, value) \
    enum {                 \
        name = (value)     \
    };
#include "cuda.def"
#undef CALL
#undef OPTIONAL_CALL
#undef VALUE

static const char *bind(void *library)
{
    const char *missing = NULL;
#define OPTIONAL_CALL(name, parameters) *(void **)&(name) = dlsym(library, #name);
#define CALL(name, parameters) OPTIONAL_CALL(name, parameters) missing = (name) ? missing : #name;
#define VALUE(name, value)
#include "cuda.def"
    return missing;
}

static const char *error_name(unsigned code)
{
    const char *name = NULL;
    return cuGetErrorName(code, &name) ? NULL : name;
}

static const char *remedy(unsigned code)
{
    switch (code) {
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
        return RB_GPU_IS_BUSY;
    case CUDA_ERROR_STUB_LIBRARY:
        return "this libcuda.so.1 is the toolkit's stub: take its folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return "libcuda.so.1 does not match the kernel's driver: reload the driver, or reboot";
    default:
        return NULL;
    }
}

static unsigned count_gpus(int *count)
{
    unsigned code = cuInit(0);
    *count = 0;
    if (code == CUDA_ERROR_NO_DEVICE || code == CUDA_ERROR_INVALID_DEVICE)
        return 0;
    return code ? code : cuDeviceGetCount(count);
}

static unsigned bus_address(int number, char *text, int size)
{
    int device;
    unsigned code = cuDeviceGet(&device, number);
    return code ? code : cuDeviceGetPCIBusId(text, size, device);
}

static unsigned enter(int number)
{
    int device;
    struct CUctx_st *context = NULL;
    unsigned code = cuDeviceGet(&device, number);
    code = code ? code : cuDevicePrimaryCtxRetain(&context, device);
    return code ? code : cuCtxSetCurrent(context);
}

static unsigned allocate(void **memory, size_t bytes)
{
    unsigned long long address = 0;
    unsigned code = cuMemAlloc_v2(&address, bytes);
    *memory = (void *)(uintptr_t)address;
    return code;
}

static void free_memory(void *memory)
{
    cuMemFree_v2((uintptr_t)memory);
}

static unsigned zero(void *memory, size_t bytes)
{
    unsigned code = cuMemsetD8_v2((uintptr_t)memory, 0, bytes);
    return code ? code : cuCtxSynchronize();
}

/*
 * The copy returns once the driver has staged the bytes, and the adapter would not wait for them.
 */
static unsigned copy_in(void *to, const void *from, size_t bytes)
{
    unsigned code = cuMemcpyHtoD_v2((uintptr_t)to, from, bytes);
    return code ? code : cuCtxSynchronize();
}

static unsigned copy_out(void *to, const void *from, size_t bytes)
{
    return cuMemcpyDtoH_v2(to, (uintptr_t)from, bytes);
}

static unsigned export_dmabuf(void *memory, size_t bytes, bool by_pcie, int *fd, uint64_t *offset)
{
    *offset = 0;
    if (!cuMemGetHandleForAddressRange)
        return CUDA_ERROR_NOT_SUPPORTED;
    return cuMemGetHandleForAddressRange(fd, (uintptr_t)memory, bytes,
                                         CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
                                         by_pcie ? CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE : 0);
}

const rb_gpu_driver rb_cuda_driver = {
    {"libcuda.so.1"},
    {"CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"},
    "nvidia-smi",
    "install NVIDIA's driver, and in a container pass the GPUs in",
    "Run 'modprobe nvidia-peermem', or for dma-buf use NVIDIA's open kernel modules on Linux 5.12 "
    "or later",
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
