#!/usr/bin/env bash
# What the product and the stand-ins declare, against the vendors' own headers.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

headers=${GPU_HEADERS:-$top_builddir/gpu-headers} # where quickstart.sh puts them

# finds HEADER: adds its folder to "folders".
finds() {
    local file
    file=$(find "$headers" -path "*/include/$1" 2>/dev/null | head -n 1) || :
    [[ $file ]] || skip "$1 is not in $headers"
    folders+=(-isystem "${file%/"$1"}")
}

compiles() {
    "${CC:-cc}" -std=gnu11 -fsyntax-only -D__HIP_PLATFORM_AMD__ "${folders[@]}" -x c -
}

# assert_table TABLE STAND-IN HEADER...
assert_table() {
    printf '#include <%s>\n' "${@:3}"
    cat <<'END'
#define SAME(name, type) _Static_assert(__builtin_types_compatible_p(__typeof__(name), type), #name);
#define CALL(name, parameters) SAME(name, unsigned parameters)
#define OPTIONAL_CALL CALL
#define TEXT_CALL(name, parameters) SAME(name, const char *parameters)
#define VALUE(name, value) _Static_assert(name == value, #name);
#define RESULT(outcome, name, value) VALUE(name, value)
END
    cat "$top_srcdir/src/memory/$1"
    grep '^ *RESULT(' "$top_srcdir/tests/gpu/$2"
}

# agrees SED-SCRIPT...: "assertions" holds, and does not after any one of those changes.
agrees() {
    local change
    compiles <assertions
    for change; do
        ! sed "$change" assertions | compiles 2>/dev/null || fail "'$change' went unnoticed"
    done
}

cuda_is_as_in_its_header() {
    finds cuda.h
    assert_table cuda.def cuda.c cuda.h >assertions
    agrees 's/(unsigned long long \*, size_t)/(unsigned long long *, unsigned)/' 's/NO_DEVICE, 100/NO_DEVICE, 38/'
}

hip_and_hsa_are_as_in_their_headers() {
    finds hip/hip_runtime_api.h
    finds hsa/hsa_ext_amd.h
    assert_table rocm.def hip.c hip/hip_runtime_api.h hsa/hsa_ext_amd.h >assertions
    agrees 's/int \*, uint64_t \*/int *, uint32_t */' 's/DeviceToHost, 2/DeviceToHost, 3/'
}

data_direct_is_as_in_rdma_core() {
    finds infiniband/mlx5dv.h
    cat - "$top_srcdir/src/memory/data_direct.h" <<<'#include <infiniband/mlx5dv.h>' | grep -v '#pragma' >assertions
    cat >>assertions <<'END'
rb_direct_path_fn mlx5dv_get_data_direct_sysfs_path;
rb_direct_reg_fn mlx5dv_reg_dmabuf_mr;
_Static_assert((int)RB_ACCESS_DATA_DIRECT == (int)MLX5DV_REG_DMABUF_ACCESS_DATA_DIRECT, "access");
END
    agrees 's/int fd, //' 's/DIRECT = 1/DIRECT = 2/'
}

the_cpu_faults_on_the_memory_of_a_stand_in() {
    cat >touch.c <<'END'
#include <signal.h>
#include <stddef.h>
#include <unistd.h>
unsigned hipGetDeviceCount(int *), hipSetDevice(int), hipMalloc(char **, size_t);
unsigned cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *),
    cuMemAlloc_v2(char **, size_t);
static void faulted(int number) { _exit(number); }
int main(int argc, char **argv)
{
    char *memory;
    void *context;
    if (argc > 1 ? hipGetDeviceCount(&argc) || hipSetDevice(0) || hipMalloc(&memory, 8)
                 : cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
                       cuMemAlloc_v2(&memory, 8))
        return 1;
    signal(SIGSEGV, faulted);
    return *(volatile char *)memory * 0;
}
END
    "${CC:-cc}" -o touch touch.c "$top_builddir"/tests/gpu/{libcuda.so.1,libamdhip64.so}
    printf '%s 0000:30:00.0 ok yes\n' nvidia amd >gpus
    STAND_IN_GPUS=gpus exits 11 ./touch
    STAND_IN_GPUS=gpus exits 11 ./touch hip
}

check cuda_is_as_in_its_header
check hip_and_hsa_are_as_in_their_headers
check data_direct_is_as_in_rdma_core
check the_cpu_faults_on_the_memory_of_a_stand_in
done_testing
