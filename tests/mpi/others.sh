#!/usr/bin/env bash
# The main job under other MPIs than the one that configure found. An absent MPI is skipped.
# shellcheck source=tests/mpi/count.sh
. "${0%/*}/count.sh"

open_mpi_5=${OPEN_MPI_5:-$top_builddir/open-mpi-5} # where quickstart.sh puts it
declare -A compiler=([MPICH]=mpicc.mpich [Open_MPI_5]=$open_mpi_5/bin/mpicc)
declare -A launcher=([MPICH]=mpiexec.mpich [Open_MPI_5]=$open_mpi_5/bin/mpirun)
builds=$(mktemp -d)
trap 'rm -rf "$builds"' EXIT

# Only comm/mpi.c is compiled with MPI's flags, so the main build's other objects will do.
build() (
    mkdir -p "$builds/$1"
    cd "$builds/$1"
    unset MAKEFLAGS
    mapfile -t options < <("$top_builddir/config.status" --config | grep -o -- '--enable-[a-z]*')
    "$top_srcdir/configure" --quiet "${options[@]}" MPICC="${compiler[$1]}"
    make objects/src/comm/mpi.o tests/mpi/libcount.so
    cp "$top_builddir/librdmabench.a" .
    ar rs librdmabench.a objects/src/comm/mpi.o
    make --assume-old=librdmabench.a rdmabench
)

# use MPI RANKS-A-HOST [STATEMENT]
use() {
    command -v "${compiler[$1]}" >/dev/null || skip "${compiler[$1]} is not installed"
    [[ -x $builds/$1/rdmabench ]] || build "$1"
    export RDMABENCH=$builds/$1/rdmabench SIMRUN_MPIEXEC=${launcher[$1]}
    count_with "$builds/$1"
    ranks=(--per-host "$2")
    fabric 'fabric latency=20us' 'hosts 2 ports=2' "${@:3}"
}

# ends_cleanly MPI RANKS-A-HOST VERDICT: UCX's warnings would follow the verdict.
ends_cleanly() {
    says json "\"${1//_/.*}"
    tail -n 1 out | says /dev/stdin "^$3"
    all_received $((2 * $2))
}

a_healthy_fabric_passes() {
    use "$1" "$2"
    measure -n 10 -s 64
    ends_cleanly "$1" "$2" 'PASS: no fault on 4 ports of 2 hosts'
}

a_slowed_port_is_blamed() {
    use "$1" "$2" 'port node1:sim1 latency=2ms'
    printf '%s\n' 'lat_margin = 3000%' 'bw_margin = 100%' >limits
    run 1 -n 10 -s 64 --limits limits --drain-list drain
    equal "$(failures json)" 'port node1'
    findings high_latency | says /dev/stdin '^node1 sim1 '
    equal "$(<drain)" node1
    ends_cleanly "$1" "$2" 'FAIL: 1 fault on 4 ports of 2 hosts'
}

for mpi in MPICH Open_MPI_5; do
    for ranks_a_host in 1 2; do
        check a_healthy_fabric_passes $mpi $ranks_a_host
        check a_slowed_port_is_blamed $mpi $ranks_a_host
    done
done
done_testing
