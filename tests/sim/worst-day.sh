#!/usr/bin/env bash
# No output is left green by a run that fails or dies, and no dead port outlasts a deadline.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"
outputs=(--prometheus prom --json json --junit xml --html html --csv csv)

yesterday_passed() {
    fabric 'hosts 3'
    exits 0 launch ping "${outputs[@]}"
    outputs_say pass
}

outputs_say() {
    equal "$(jq -r .verdict json)" "$1"
    equal "$(sed -n 's/^rdmabench_verdict{.*verdict="\([a-z]*\)".*} 1$/\1/p' prom)" "$1"
    says html "${1^^}"
    [[ $1 == pass ]] || says xml '<(failure|error)'
}

all_ports_down_is_a_failure() {
    yesterday_passed
    fabric "hosts 3 $1"
    exits 1 launch "${outputs[@]}" --drain-list drain
    outputs_say fail
    equal "$(jq -r '.findings[].scope' json) $(<drain)" 'fabric '
}

# an_outage_of_many_drains_nobody KIND LINE
an_outage_of_many_drains_nobody() {
    fabric 'hosts 3 ports=2' "$2"
    ranks=(--per-host 1)
    accept 1 -d sim0,sim1 -u 8 --timeout 0.3
    equal "$(findings "$1" | wc -l) $(drained)" '1 '
}

a_warning_hides_no_outage_in_a_soak() {
    fabric 'fabric latency=1us' 'hosts 6 speed=SDR rate=link' 'port node2 latency=0.7us' \
        'fault error port=node2 status=12 min_size=512k count=1'
    run 1 -D 10ms --soak 4s
    findings outage | says /dev/stdin node2
}

ports_that_flap_at_once_drain_nobody() {
    fabric 'hosts 6' 'fault down port=node[345] after_messages=1'
    run 1 ping --timeout 0.3 --no-retest
    timed holds "$(findings flap | grep -c '^3 ports') == 1"
}

a_refused_run_leaves_no_pass_to_monitoring() {
    yesterday_passed
    exits 2 launch ping --prometheus prom --json json --html absent/page
    says prom 'verdict="incomplete".* 1$'
    equal "$(jq -r .verdict json)" pass
}

no_adapter_leaves_no_pass() {
    yesterday_passed
    fabric 'hosts 3 missing=yes'
    ranks=(--per-host 1)
    exits 2 launch "${outputs[@]}"
    outputs_say incomplete
}

a_killed_run_leaves_no_pass() {
    yesterday_passed
    start write_bw -D 2s "${outputs[@]}"
    until [[ -s saved ]]; do sleep 0.02; done
    signal KILL 0
    finish
    outputs_say incomplete
    equal "$(rows csv)" 0
}

a_closed_stdout_loses_no_output() {
    yesterday_passed
    fabric 'hosts 3' 'port node1 state=down'
    wrapper=(bash -c 'exec > >(:); wait $!; exec "$@"' bash)
    exits '[12]' launch ping "${outputs[@]}"
    outputs_say fail
}

a_result_that_lacks_a_round_is_incomplete() {
    fabric 'hosts 4'
    run 0 ping --save saved
    sed "$(grep -n '^{"record":"round"' saved | sed -n '2s/:.*//p')d" saved >holed
    reports 3 holed
    says text 'lacks [12] of the 6'
    sed "$(grep -n '^{"record":"round"' "$top_srcdir/tests/released/results/before.jsonl" | sed -n '2s/:.*//p')d" \
        "$top_srcdir/tests/released/results/before.jsonl" >holed
    reports 3 holed
}

# ---- Deadlines

a_deep_queue_keeps_the_timeout() {
    fabric 'fabric latency=1us' 'hosts 2 speed=SDR rate=link' 'fault stall port=node1'
    LIMIT_S=40 run 1 write_bw -s 8M -q 64 --timeout 0.5 --no-retest
    column csv detail status=timeout | says /dev/stdin 'nothing arrived for [0-9.]+ m?s'
}

a_resume_measures_host_errors_again() {
    fabric 'hosts 3'
    run 0 ping --save whole
    cpus=$(jq -r '.endpoints[].cpus' json | distinct)
    jq -c 'select(.record != "end") | if .cells then .cells.status = "host_error"
        elif .endpoints then .endpoints[].cpus = "999" else . end' whole >saved
    run 0 ping --resume saved
    equal "$(rows csv status=ok)" 3
    reopen 0
    equal "$(jq -r '.endpoints[].cpus' json | distinct)" "$cpus"
}

a_bidirectional_retest_keeps_its_flow_label() {
    fabric 'hosts 3 layer=roce speed=SDR rate=link' 'pair node0 node2 rate=1gbit' 'pair node2 node0 rate=1gbit'
    run '[13]' write_bw -b -s 256k -D 5ms --no-retest --save saved
    labels=$(counted flow_label)
    run '[13]' write_bw -b -s 256k -D 5ms
    holds "$(rows csv phase=retest) > 0"
    equal "$(counted flow_label)" "$labels"
}

the_survivor_of_three_has_not_lost_contact() {
    fabric 'hosts 3' "fault $1 port=node[12] after_messages=10"
    run 1 ping --timeout 0.3 --drain-list drain
    equal "$(grep -c 'lost contact' out || :) $(grep -c node0 drain || :)" '0 0'
}

a_broken_device_is_not_blamed_on_locked_memory() {
    fabric 'hosts 3' 'port node1 broken=qp'
    wrapper=(bash -c 'ulimit -l 8192; exec "$@"' bash)
    run 1 ping
    states 'node1 .*queue pair'
    equal "$(cat out err | grep -c ulimit || :)" 0
}

check all_ports_down_is_a_failure state=down
check all_ports_down_is_a_failure open=fail
check an_outage_of_many_drains_nobody port_down 'port *:sim1 state=down'
check an_outage_of_many_drains_nobody flap 'fault down port=*:sim1 after_messages=30'
long_check a_warning_hides_no_outage_in_a_soak
long_check ports_that_flap_at_once_drain_nobody
check an_outage_of_many_drains_nobody unreachable 'fault blackhole port=*:sim1'
check a_refused_run_leaves_no_pass_to_monitoring
check no_adapter_leaves_no_pass
check a_killed_run_leaves_no_pass
check a_closed_stdout_loses_no_output
check a_result_that_lacks_a_round_is_incomplete
long_check a_deep_queue_keeps_the_timeout
check a_resume_measures_host_errors_again
long_check a_bidirectional_retest_keeps_its_flow_label
long_check the_survivor_of_three_has_not_lost_contact stall
check the_survivor_of_three_has_not_lost_contact down
check a_broken_device_is_not_blamed_on_locked_memory
done_testing
