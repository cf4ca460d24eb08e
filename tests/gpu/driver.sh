#!/usr/bin/env bash
# test_driver on the stand-ins, and on this machine's GPUs if it has any.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

program=$top_builddir/tests/gpu/test_driver

# passes VENDOR ADDRESS...
passes() {
    exits 0 "$program" "$1"
    equal "$(sed -n 's/^# GPU at //p' out | sort | xargs)" "${*:2}"
    CUDA_VISIBLE_DEVICES='' ROCR_VISIBLE_DEVICES='' exits 2 "$program" "$1"
    grep -q 'finds no GPU' out || fail 'hidden GPUs are not said to be absent'
}

# a_stand_in_passes VENDOR MAKER
a_stand_in_passes() {
    printf '%s\n' "$2 0000:"{3a,c1}':00.0 ok yes' >gpus
    STAND_IN_GPUS=gpus LD_LIBRARY_PATH=$top_builddir/tests/gpu passes "$1" 0000:{3a,c1}:00.0
}

a_real_nvidia_gpu_passes() {
    nvidia-smi --query-gpu=pci.bus_id --format=csv,noheader >listed 2>/dev/null || skip 'no NVIDIA GPU'
    # shellcheck disable=SC2046 # a list of words
    passes cuda $(sed 's/^0000//' listed | tr A-F a-f | sort)
}

check a_stand_in_passes cuda nvidia
check a_stand_in_passes rocm amd
check a_real_nvidia_gpu_passes
done_testing
