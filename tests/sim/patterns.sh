#!/usr/bin/env bash
# Patterns, rails and soaks, on links so slow that a busy machine still fills them.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

stream=(write_bw -s 16k -n 20)

# The sweep's directions, such as "0>1 1>0".
flows() {
    paste -d'>' <(column csv src_rank phase=sweep) <(column csv dst_rank phase=sweep) | sort | xargs
}

# reads_the_limit FLOWS OPTION...: a stall can only lower a figure, so the best of two counts.
reads_the_limit() {
    fabric 'hosts 4 rate=400mbit' 'port node1 in_rate=20mbit'
    printf 'node0 node1\n3 1\n1 0\n' >listed
    measure "${stream[@]}" "${@:2}"
    [[ $(flows) =~ ^$1$ ]] || fail "the flows are $(flows)"
    timed near "$(column csv gbit_s dst_host=node1 | best)" 0.02 15
    timed holds "$(column csv gbit_s src_host=node1 | best) > 0.04"
}

# Each sender reads the same, alone or not, as where it is slower than the target or its CPU is.
a_smaller_round_of_an_incast_is_not_slow() {
    fabric 'hosts 8'
    measure --pattern incast --fan-in 2 -D 5ms "$@"
    equal "$(column csv concurrent_pairs test=write_bw | tally)" '1 1 6 2'
}

incast_shares_add_up() {
    fabric 'hosts 5 rate=100mbit' 'port node2 in_rate=20mbit'
    measure --pattern incast --root 2 -s 4k -t 128 -D 1.5
    equal "$(flows)" '0>2 1>2 3>2 4>2'
    timed near "$(jq '.steps[0].incast[0].total_gbit_s' json)" 0.02 15
    timed holds "$(jq '.steps[0].incast[0].fairness' json) > 0.8"
}

bisection_cuts_between_switches() {
    fabric 'switch left' 'switch right' 'link left right rate=10mbit' 'hosts 4 rate=100mbit' \
        'port node[02] switch=left' 'port node[13] switch=right'
    printf 'SwitchName=%s\n' 'left Nodes=node[0,2]' 'right Nodes=node[1,3]' \
        'top Switches=left,right' >topology.conf
    measure --pattern bisection --topology topology.conf --rounds 2 -s 4k -t 128 -D 1
    all_ok 8
    equal "$(rows csv 'src_rank=0|2' 'dst_rank=1|3')" 4
    timed near "$(jq '.steps[0].bisection[].total_gbit_s' json | best)" 0.02 15
}

# A message takes 2 ms, and waits 10 ms (25 kB at 20 Mbit/s) behind each of the load's two flows.
loaded_latency_is_a_ratio() {
    fabric 'fabric latency=2ms queue=25000' 'switch only rate=20mbit' 'hosts 4 switch=only'
    measure --pattern loaded-latency --rounds 1 -q 1 -t 2 -D 2
    all_ok 2 role=loaded
    says out 'the streams that make the load are not judged'
    holds "$(column csv median_us role=plain | least) >= 2000"
    column csv median_us role=loaded
    timed near "$(column csv median_us role=loaded | least)" 22000 20
    timed holds "$(jq '[.steps[].load_effect.median_ratio | numbers][0]' json) > 1.5"
}

# Nothing moves for 23 ms in every 25, so at most moments a message would wait for milliseconds.
a_moment_without_a_queue_does_not_set_the_loaded_median() {
    fabric 'hosts 4' 'fault stall port=* for=23ms period=25ms'
    measure --pattern loaded-latency --rounds 1 -q 1 -t 2 -s 2 -D 2s
    equal "$(rows csv role=loaded status=ok)" 2
    column csv median_us role=loaded
    timed holds "$(column csv median_us role=loaded | least) > 1500"
}

no_latency_counts_as_loaded_after_the_load() {
    fabric 'fabric latency=100ms' 'hosts 4'
    run_but_for_noise 3 --pattern loaded-latency --rounds 1 -q 1 -t 2 -s 2 -D 20ms
    equal "$(column csv status role=loaded | tally)" '2 unsupported'
    jq -r '.gaps[]' json | says /dev/stdin 'the load ended.*longer -D'
}

a_port_that_no_round_includes_is_no_pass() {
    fabric 'hosts 3'
    run 3 ping --pattern quick --rounds 1
    says out 'node. sim0 port 1: no round of the pattern included it'
}

rails_that_meet_are_all_paired() {
    fabric 'hosts 2 ports=2'
    measure write_lat -n 10
    all_ok 6
    equal "$(jq -c '[.steps[0].rails[].rail]' json)" '[0,1,null]'
}

field_case_20_rails_apart_are_found_by_a_probe() {
    fabric 'hosts 3 ports=2' 'port *:sim1 subnet=1'
    measure write_lat -n 10 -u 8
    all_ok 6
    equal "$(rows csv src_device=sim0 dst_device=sim1)" 0
    equal "$(grep -c 'cannot reach each other' out)" 1
    equal "$(faults)" ''
}

a_missing_adapter_shifts_no_rail() {
    fabric 'hosts 3 ports=3' 'port node1:sim0 missing=yes'
    run_but_for_noise 1 write_lat -n 10 --rails within
    all_ok 7
    equal "$(jq -r '.endpoints[] | select(.host == "node1") | .rail' json | distinct)" '1 2'
    equal "$(faults)" 'host node1 node1'
    says out 'spine links may be untested'
}

# a_fault_on_one_rail_blames_that_port STATEMENT
a_fault_on_one_rail_blames_that_port() {
    fabric 'hosts 4 ports=2' "$1"
    run 1 ping -n 2 -u 8
    equal "$(failures json)" 'port node2'
    says out 'node2 sim1 port 1: '
    equal "$(column csv status 'src_rank=[^5]' 'dst_rank=[^5]' | tally)" '21 ok'
}

a_dead_port_costs_few_timeouts() {
    fabric 'hosts 10' 'fault blackhole port=node3'
    run 1 ping read_lat -n 1 -u 8 --no-retest
    equal "$(faults)" 'port node3'
    all_ok 72 'src_rank=[^3]' 'dst_rank=[^3]'
    equal "$(rows csv status=unreachable) $(rows csv status=port_dead)" '7 11'
}

a_soak_dates_a_flap() {
    fabric 'hosts 3' 'fault down port=node1 after_messages=20 for=100ms'
    run 1 write_lat -n 10 -u 8 --soak 1 --save saved --no-retest
    equal "$(faults)" 'port node1'
    findings flap | says /dev/stdin '^node1 .*20[0-9]{2}-[0-9]{2}-[0-9]{2}'
    equal "$(jq '.started_ms as $start | .ended_ms as $last | [.notes[] | select(.kind == "flap") |
        .time_ms >= $start and .time_ms <= $last] | length > 0 and all' json)" true
}

a_soak_checks_data() {
    fabric 'hosts 3' 'fault corrupt port=node1 min_size=1k count=1'
    run 1 write_lat -n 10 --soak 0.5 --save saved --no-retest
    equal "$(rows csv status=corrupt test=ping)" 1
    findings corruption | says /dev/stdin node1
}

every_pattern_can_soak() {
    fabric 'hosts 4'
    measure "$@" -s 4k --soak 1ms
    equal "$(column csv status | distinct)" ok
    holds "$(rows csv test=ping) >= 2"
}

a_slow_leaf_of_a_real_fabric_is_one_finding() {
    local file=${RDMABENCH_SHARED:-$top_srcdir/../shared}/topologies/ndr-superpod.ibnetdiscover leaf
    [[ -r $file ]] || skip 'the shared topology is absent'
    # Two ports on each of five leaves, under all the spines.
    "$top_srcdir/tests/simnic/from-ibnetdiscover" "$file" | awk '
        $1 == "switch" || $1 == "link"
        $1 == "port" && $2 ~ /:sim0$/ && ($NF in ports || leaves++ < 5) && ports[$NF]++ < 2 {
            sub(/:sim0$/, "", $2); $1 = "host"; print
        }' >fabric
    leaf=$(sed -n '$s/.*switch=//p' fabric)
    printf '%s\n' 'fabric latency=1ms' "switch $leaf latency=30ms" >>fabric
    echo 'lat_margin = 800%' >limits
    run 1 write_lat -n 3 --topology "$file" --limits limits --no-retest
    equal "$(failures json)" "switch $leaf"
}

a_dead_port_does_not_hold_up_every_cut() {
    fabric 'hosts 6' 'fault blackhole port=node2'
    run_but_for_noise 1 --pattern bisection --rounds 8 -s 4k -D 5ms -u 8
    holds "$(rows csv status=port_dead) > 0"
}

a_limit_that_cannot_be_checked_is_refused() {
    fabric 'hosts 2'
    refused '--min-bw cannot be checked' launch --pattern bisection --min-bw 100
    refused '--max-lat cannot be checked' launch write_bw --max-lat 2
    echo 'min_bw = 90%' >limits
    measure --pattern bisection -D 5ms --limits limits
    says out 'minimum bandwidth in the limits was not checked'
}

long_check reads_the_limit '0>1 0>2 0>3 1>0 1>2 1>3 2>0 2>1 2>3 3>0 3>1 3>2' --pattern all-pairs
check reads_the_limit '(.>. ?){8}' --pattern quick --rounds 2 --seed 7
long_check reads_the_limit '0>1 1>0 1>2 1>3 2>1 3>1' --pattern one-to-all --root 1
long_check reads_the_limit '0>1 0>3 1>0 1>2 2>1 2>3 3>0 3>2' --pattern ring
check reads_the_limit '0>1 1>0 1>3 3>1' --pairs listed
long_check incast_shares_add_up
long_check bisection_cuts_between_switches
long_check loaded_latency_is_a_ratio
slow_check a_moment_without_a_queue_does_not_set_the_loaded_median
slow_check no_latency_counts_as_loaded_after_the_load
check a_port_that_no_round_includes_is_no_pass
check rails_that_meet_are_all_paired
check field_case_20_rails_apart_are_found_by_a_probe
check a_missing_adapter_shifts_no_rail
check a_fault_on_one_rail_blames_that_port 'fault blackhole port=node2:sim1'
check a_fault_on_one_rail_blames_that_port 'port node2:sim1 state=down'
long_check a_dead_port_costs_few_timeouts
check a_soak_dates_a_flap
check a_soak_checks_data
check every_pattern_can_soak --pattern incast --root 1 -D 5ms
check every_pattern_can_soak --pattern bisection --rounds 1 -D 5ms
# The load must outlast the warm-up, also where a rank loses its core for some tenths of a second.
check every_pattern_can_soak --pattern loaded-latency --rounds 1 -D 1s
long_check a_slow_leaf_of_a_real_fabric_is_one_finding
slow_check a_dead_port_does_not_hold_up_every_cut
check a_limit_that_cannot_be_checked_is_refused
check a_smaller_round_of_an_incast_is_not_slow
long_check a_smaller_round_of_an_incast_is_not_slow -s 64
done_testing
