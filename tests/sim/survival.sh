#!/usr/bin/env bash
# Runs that are frozen, killed or out of disk, and resuming them.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

# Only corrupt data and lost pairs fail, so that a run that is cut short is incomplete.
slow_run=(ping -D 0.3 --concurrency 1)

begin() {
    fabric 'hosts 4'
    start "${slow_run[@]}" "$@"
    await_rounds 1
}

is_incomplete_with_its_rounds() {
    reopen 3
    holds "$(rows csv status=ok) >= 1"
    equal "$(rows csv)" "$(grep -c '^{"record":"round".*}$' saved)"
}

a_frozen_rank_is_named() {
    begin --timeout 0.5 --stall-timeout 2 --soak 1h
    signal STOP "$1"
    finish
    holds "$status != 0"
    cat out err | says /dev/stdin "rank $1 (on node$1 .*)?has not answered over MPI"
    is_incomplete_with_its_rounds
}

# a_signal_leaves_a_result NAME RANK|launcher
a_signal_leaves_a_result() {
    begin --soak 1h
    signal "$1" "$2"
    finish
    holds "$status != 0"
    is_incomplete_with_its_rounds
}

a_signalled_rank_ends_the_run_in_good_order() {
    a_signal_leaves_a_result "$@"
    equal "$(jq -r .stop_reason json)" 'interrupted by a signal'
    says out '^INCOMPLETE'
}

a_full_disk_stops_the_run() {
    fabric 'hosts 2'
    start ping -n 1 --soak 1h
    await_rounds 1
    prlimit --pid "$(<pid.0)" --fsize=$(($(wc -c <saved) + 20000))
    finish
    equal "$status" 3
    says out 'cannot write saved: File too large'
    is_incomplete_with_its_rounds
}

# a_resumed_run_has_every_pair_once ROWS OPTION...
a_resumed_run_has_every_pair_once() {
    fabric 'hosts 5'
    start "${@:2}" --no-retest
    await_rounds 2
    signal KILL 0
    finish
    reopen_cut_run
    holds "$(rows csv) < $1"
    cp csv before
    printf '{"record":"round","st' >>saved
    measure "${@:2}" --resume saved
    all_ok "$1"
    equal "$(cut -d, -f1,3,6,35 csv | sort | uniq -d)" ''
    head -n "$(wc -l <before)" csv | cmp - before
    mv csv after
    reopen "$status"
    equal "$(jq -r .ending json)" finished
    cmp csv after
}

resume_refuses_another_run() {
    fabric 'hosts 3'
    run 0 ping -n 2 --save saved
    cp saved before
    refused 'other settings \(--iters: 2 there, 3 here\)' launch ping -n 3 --resume saved
    refused 'other settings \(tests: ' launch send_lat -n 2 --resume saved
    refused 'cannot resume absent' launch ping -n 2 --resume absent
    fabric 'hosts 2'
    refused 'it has 3 ranks and this job has 2' launch ping -n 2 --resume saved
    fabric 'hosts 2' 'host other'
    refused 'other hosts.*node2.* there, other' launch ping -n 2 --resume saved
    fabric 'hosts 3' 'port node1 speed=SDR'
    refused 'link.* of node1 .* has changed' launch ping -n 2 --resume saved
    fabric 'hosts 3' 'port node1 upstream_gen=2 upstream_width=1'
    refused 'PCIe link of node1 .* has changed' launch ping -n 2 --resume saved
    fabric 'hosts 3' 'port node1 firmware=28.30.1000'
    refused 'firmware of node1 .* has changed' launch ping -n 2 --resume saved
    cmp saved before
    fabric 'hosts 3'
    echo 'node0 node1' >listed
    run 0 ping --pairs listed --save saved --force
    echo 'node0 node2' >listed
    refused 'checksum of the pairs' launch ping --pairs listed --resume saved
}

resuming_a_finished_run_measures_nothing() {
    fabric 'hosts 3'
    run 0 ping --save saved
    run 0 ping --resume saved
    all_ok 3
    equal "$(counted messages)" 0
}

# on_node1 SCRIPT: that rank runs it first
on_node1() {
    wrapper=(sh -c "[ \$SIMNIC_HOST != node1 ] || $1; exec \"\$@\"" sh)
}

other_options_are_refused() {
    fabric 'hosts 3'
    on_node1 'set -- "$@" -s 8'
    refused "rank 1 on node1 has other options .*'--size 8'" launch write_lat
    equal "$(counted messages)" 0
}

another_version_is_refused() {
    local version
    version=$("$RDMABENCH" --version | cut -d' ' -f2)
    LC_ALL=C sed "s/${version//./\\.}/${version//[0-9]/9}/g" "$RDMABENCH" >other
    chmod +x other
    fabric 'hosts 2'
    on_node1 'exec ./other ping'
    refused "rank 1 runs rdmabench ${version//[0-9]/9} and rank 0 runs $version" launch ping
}

rails_that_part_before_a_resume_fail() {
    fabric 'hosts 2 ports=2'
    run 0 ping --save whole
    grep -v '"record":"\(end\|note\)"' whole | head -n -2 >saved
    echo 'port *:sim1 subnet=1' >>fabric
    run 1 ping --resume saved --timeout 0.3
    equal "$(rows csv phase=sweep)" 6
}

a_port_that_is_down_at_a_resume_fails() {
    fabric 'hosts 3'
    run 0 ping --save saved
    echo 'port node2 state=down' >>fabric
    run 1 ping --resume saved
    equal "$(faults)" 'port node2'
    exits 1 "$RDMABENCH" report saved
    says out 'no longer active'
}

a_resume_keeps_what_the_inventory_found() {
    fabric 'hosts 3 ports=2' 'port node1:sim1 missing=yes'
    run 1 ping --save whole
    head -n 1 whole >saved
    run 1 ping --resume saved
    reopen 1
    equal "$(findings missing_adapter | wc -l)" 1
}

check a_frozen_rank_is_named 2
long_check a_frozen_rank_is_named 0
long_check a_signal_leaves_a_result INT launcher
long_check a_signal_leaves_a_result TERM launcher
long_check a_signal_leaves_a_result KILL 0
long_check a_signal_leaves_a_result KILL 3
long_check a_signalled_rank_ends_the_run_in_good_order TERM 0
check a_signalled_rank_ends_the_run_in_good_order INT 2
check a_full_disk_stops_the_run
check a_resumed_run_has_every_pair_once 30 write_lat write_bw -D 60ms
long_check a_resumed_run_has_every_pair_once 24 --pattern bisection -s 4k -D 0.3
long_check resume_refuses_another_run
check resuming_a_finished_run_measures_nothing
check other_options_are_refused
check another_version_is_refused
long_check rails_that_part_before_a_resume_fail
check a_resume_keeps_what_the_inventory_found
long_check a_port_that_is_down_at_a_resume_fails
done_testing
