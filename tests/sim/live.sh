#!/usr/bin/env bash
# --topology live, on a subnet that ibsim simulates and OpenSM routes. They talk over a Unix socket.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

PATH+=:/usr/sbin:$top_builddir/opensm/usr/sbin
umad2sim=$(compgen -G '/usr/lib*/*/umad2sim/libumad2sim.so')
if [[ ! $umad2sim ]] || ! hash ibsim opensm ibroute 2>/dev/null || ! grep -q 'define HAVE_IBNETDISC' "$top_builddir/config.h"; then
    echo '1..0 # SKIP it needs ibsim, opensm, infiniband-diags and a build with libibnetdisc'
    exit 0
fi
result=$top_srcdir/tests/report/samples/format-1.jsonl

on_subnet() {
    LD_PRELOAD=$umad2sim within 60 "$@"
}

# Three leaves of four hosts, with two cables to each of two spines. One of those is 1x.
describe_subnet() {
    local leaf spine port host width
    for host in {0..11}; do
        printf 'Hca 1 "node%s sim0"\n[1] "leaf%s"[%s]\n\n' "$host" $((host / 4)) $((host % 4 + 1))
    done
    for leaf in 0 1 2; do
        echo "Switch 12 \"leaf$leaf\""
        for port in {0..3}; do
            width=$((leaf == 1 && port == 2 ? 1 : 4))
            echo "[$((port + 1))] \"node$((4 * leaf + port)) sim0\"[1]"
            echo "[$((port + 5))] \"spine$((port / 2))\"[$((2 * leaf + port % 2 + 1))] w=$width"
        done
        echo
    done
    for spine in 0 1; do
        echo "Switch 8 \"spine$spine\""
        for port in {0..5}; do
            width=$((spine == 1 && port == 2 ? 1 : 4))
            echo "[$((port + 1))] \"leaf$((port / 2))\"[$((2 * spine + port % 2 + 5))] w=$width"
        done
        echo
    done
}

# await TEXT FILE
await() {
    for _ in {1..200}; do
        ! grep -q "$1" "$2" || return 0
        sleep 0.05
    done
    fail "$2 lacks '$1'"
}

# start_subnet FILE. ibsim's console is descriptor 9.
start_subnet() {
    export IBSIM_SOCKNAME=rdmabench-$BASHPID
    mkfifo console
    ibsim -s "$1" <console >ibsim.log 2>&1 &
    # shellcheck disable=SC2064 # its id is known now
    trap "kill $!" EXIT
    exec 9>console
    await "@$IBSIM_SOCKNAME:ctl" /proc/net/unix
    OSM_CACHE_DIR=$PWD OSM_TMP_DIR=$PWD LD_LIBRARY_PATH=$(compgen -G "$top_builddir/opensm/usr/lib/*-linux-*" || :) \
        on_subnet opensm --once -f opensm.log
}

# same_as_the_tools FILE
same_as_the_tools() {
    local lid
    start_subnet "$1"
    on_subnet ibnetdiscover >cables
    sed -n 's/^Switch.* lid \([0-9]*\) lmc.*/\1/p' cables | while read -r lid; do on_subnet ibroute "$lid"; done >routes
    local list=$top_builddir/tests/inputs/list_subnet
    "$list" cables routes | sort >expected
    on_subnet "$list" | sort >found
    diff expected found
    equal "$(cut -d ' ' -f 1 found | tally)" "$2"
}

a_small_subnet_reads_as_the_tools_print_it() {
    describe_subnet >subnet
    same_as_the_tools subnet '12 host 12 link 60 route'
}

a_real_subnet_reads_as_the_tools_print_it() {
    local capture=$top_srcdir/../shared/topologies/ndr-superpod.ibnetdiscover
    [[ -r $capture ]] || skip '../shared/topologies is absent'
    sed 's/4xNDR/4xHDR/' "$capture" >subnet # the fastest that ibsim knows
    SIM_HOST=$(grep -m 1 '^Ca.* mlx5_' subnet | grep -o 'H-[0-9a-f]*') same_as_the_tools subnet '542 host 532 link 21680 route'
}

a_narrow_cable_is_named_with_its_counters() {
    describe_subnet >subnet
    start_subnet subnet
    echo 'PerformanceSet "spine1"[3] PortCounters.SymbolErrorCounter=77' >&9
    await 'has been set' ibsim.log
    exits 1 on_subnet "$RDMABENCH" report "$result" --topology live --json json
    findings link_speed | says /dev/stdin \
        '^leaf1 port 7 to spine1 port 3: the capture has it at 1x SDR.*spine1 port 3 has counted SymbolErrorCounter 77 '
}

one_rank_asks_and_the_result_keeps_the_answer() {
    describe_subnet >subnet
    start_subnet subnet
    fabric 'hosts 6 speed=SDR'
    # shellcheck disable=SC2016 # each rank expands these
    wrapper=(sh -c '[ "$OMPI_COMM_WORLD_RANK" != 0 ] || LD_PRELOAD=$LD_PRELOAD:$0; exec "$@"' "$umad2sim")
    run 1 ping --topology live --save saved
    reopen 1
    findings link_speed | says /dev/stdin '^leaf1 port 7 to spine1 port 3: .*no error is counted at either end'
    equal "$(head -n 1 saved | jq -r .inputs.routes.text | grep -c '^LFT')" 5
}

without_a_subnet_it_says_what_to_run() {
    [[ ! -e /sys/class/infiniband_mad ]] || skip 'this machine may have a real one'
    refused "topology live: .*run 'ibnetdiscover >cables' and 'dump_fts >routes'" "$RDMABENCH" report "$result" --topology live
}

long_check a_small_subnet_reads_as_the_tools_print_it
slow_check a_real_subnet_reads_as_the_tools_print_it
long_check a_narrow_cable_is_named_with_its_counters
long_check one_rank_asks_and_the_result_keeps_the_answer
check without_a_subnet_it_says_what_to_run
done_testing
