#!/usr/bin/env bash
# What a verdict keeps of earlier moments: a soak's freezes, and a baseline's ports.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

# ---- Freezes

# froze SEVERITY SECONDS: node2, and no other port.
froze() {
    jq '.findings |= map(select(.kind == "freeze"))' json >only
    mv only json
    found "$1" freeze node2:sim0
    findings freeze | says /dev/stdin 'froze for [0-9.]+ s at 20[0-9-]+ [0-9:]+ UTC'
    timed near "$(jq '.findings[0].evidence[] | select(.check == "freeze").measured' json)" "$2" 15
}

# a_soak_remembers_a_freeze START SECONDS SOAK
a_soak_remembers_a_freeze() {
    fabric 'fabric latency=1us' 'hosts 4 speed=SDR rate=link' "fault stall port=node2 $1 for=$2s"
    run 1 --soak "$3" -D 20ms
    froze fail "$2"
}

a_freeze_in_warm_up_is_named() {
    fabric 'hosts 4' 'fault stall port=node2 after_messages=3 for=2s'
    run_but_for_noise 0 write_lat -n 100
    froze warn 2
}

# a_frozen_switch_drains_nobody PLACE
a_frozen_switch_drains_nobody() {
    two_leaves "fault stall $1 at=1500ms for=2s"
    run 1 --soak 3s -D 10ms --no-retest --drain-list drain --min-bw 1%
    timed holds "$(findings freeze | wc -l) > 0"
    equal "$(jq '[.findings[] | select(.kind == "freeze" and .scope == "port")] | length' json)" 0
}

one_short_freeze_in_a_soak_warns() {
    fabric 'hosts 3 speed=SDR'
    measure write_bw -s 1M -n 8 --soak 200ms
    had_it_read 0 8
    { echo '{"record":"note","kind":"short_freeze","endpoint":1,"peer":2,"value":250,"time_ms":1700000000000,"text":""}'
        tail -n 1 assumed; } >>assumed.tail
    cat assumed assumed.tail >frozen
    reports 0 frozen --json json
    found warn freeze node1:sim0 node2:sim0
}

short_freezes_add_up() {
    fabric 'hosts 4 speed=SDR rate=link' 'fault stall port=node2 at=100ms for=200ms period=300ms'
    run_but_for_noise 0 write_bw -D 120ms
        exits '[013]' "$RDMABENCH" report saved --json json
    timed holds "$(jq -r '.findings[].message' json | grep -c '^node2 sim0 port 1: .*froze .*the longest of') == 1"
}

a_freeze_of_every_port_is_the_fabrics() {
    fabric 'hosts 4 speed=SDR rate=link' 'fault stall port=* at=500ms for=2500ms'
    run 1 write_bw --soak 2s -D 20ms --no-retest
    timed holds "$(jq -r '.findings[].message' json | grep -c '^the whole fabric') == 1"
}

a_freeze_fails_an_incast_soak() {
    fabric 'hosts 3 speed=SDR rate=link' 'fault stall port=node2 at=500ms for=2500ms'
    run 1 --pattern incast --soak 2s -D 50ms --no-retest
    findings freeze | says /dev/stdin node2
}

a_dip_outlives_a_good_retest() {
    fabric 'hosts 3 speed=SDR rate=link'
    run '[013]' write_bw -s 1M -D 5ms --soak 1s --save saved
    had_it_read 0 8
    found
    jq -cs '(map(.cells.gbit_s) | map(. != null) | index(true)) as $first |
        .[:$first][], (.[$first] | .concurrent_pairs = 32 | .cells += {gbit_s: 0.5, worst_gbit_s: 0.5}),
        (.[$first] | .phase = "retest"), .[$first + 1:][]' assumed >dipped
    reports 0 dipped --json json
    findings intermittent | says /dev/stdin 'fell to 500 Mb/s at 20'
}

# ---- Baselines

# against STATUS LINE...: a run on that fabric, held to the baseline.
against() {
    fabric "${@:2}"
    ranks=(--per-host 1)
    accept "$1" --baseline baseline
}

baseline_of() {
    fabric "$@"
    ranks=(--per-host 1)
    accept 0
    mv .steady baseline
}

a_host_that_has_gone_fails() {
    baseline_of 'hosts 4'
    against 1 'hosts 3'
    findings absent_host | says /dev/stdin 'not in this run: node3'
    accept 0 --baseline baseline --expect-hosts 'node[0-2]'
}

a_rail_that_has_gone_fails() {
    baseline_of 'hosts 3 ports=2'
    against 1 'hosts 3 ports=2' "port *:sim1 $1"
    findings missing_adapter | says /dev/stdin '3 ports of the baseline are gone or down: node0 sim1'
    equal "$(drained)" ''
    accept 1 --baseline baseline -i 1
}

a_rail_that_has_gone_is_not_signed_off() {
    baseline_of 'hosts 3 ports=2'
    fabric 'hosts 3 ports=2' 'port *:sim1 state=down'
    accept 0
    mv .steady later
    reports 3 baseline later
    says text 'down or gone in a later run.*sim1'
    fabric 'hosts 3 ports=2'
    accept 0 -d sim0
    reports 0 baseline .steady
    accept 0
    reports 0 baseline later .steady
}

rails_that_have_parted_fail() {
    baseline_of 'hosts 3 ports=2'
    against 1 'hosts 3 ports=2' 'port *:sim1 subnet=1'
    findings regression | says /dev/stdin 'no longer do: the ports make 2 networks where it has 1'
    equal "$(drained)" ''
    mv .steady parted
    accept 0
    mv .steady apart
    accept 0 --baseline apart
    reports 3 baseline apart
    says text 'Rails that reach each other in baseline no longer do in apart'
    fabric 'hosts 3 ports=2'
    accept 0
    reports 0 baseline parted apart .steady
}

a_renamed_host_is_still_compared() {
    fabric 'hosts 3 speed=SDR' "host node17 speed=SDR"
    accept 0
    had_it_read 0 8
    mv assumed baseline
    fabric 'hosts 3 speed=SDR' "host $1 speed=SDR"
    accept 0
    had_it_read 0 8 --baseline baseline
    found
    had_it_read 1 8 "$1:sim0=6" --baseline baseline
    equal "$(jq -r '.findings[].evidence[].check' json | grep -c '^baseline$')" 1
    equal "$(failures json)" "port $1"
}

a_replaced_adapter_is_mentioned() {
    baseline_of 'hosts 3'
    against 0 'hosts 3' 'port node1 guid=0x1234'
    states 'Adapters have been replaced since the baseline, going by their GUIDs: node1 sim0'
}

a_longer_tail_is_a_regression() {
    fabric 'hosts 4'
    measure write_lat -n 1000
    mv .steady baseline
    jq -c 'if .cells.p99_us then ([.cells.src, .cells.dst] | transpose | map(if any(. == 1) then 90 else 1 end)) as $tail |
        .cells += {p99_us: $tail, p999_us: $tail, max_us: $tail} else . end' baseline >later
    reports 1 later --baseline baseline --json json
    equal "$(failures json)" 'port node1'
    equal "$(jq -r '.findings[].evidence[].check' json | grep -c '^baseline_tail$')" 1
}

slow_check a_soak_remembers_a_freeze at=4s 3 12s
long_check a_soak_remembers_a_freeze at=1s 2 4s
long_check a_freeze_in_warm_up_is_named
slow_check a_frozen_switch_drains_nobody 'switch=b to=s'
slow_check a_frozen_switch_drains_nobody switch=b
check one_short_freeze_in_a_soak_warns
long_check short_freezes_add_up
slow_check a_freeze_of_every_port_is_the_fabrics
slow_check a_freeze_fails_an_incast_soak
long_check a_dip_outlives_a_good_retest
check a_host_that_has_gone_fails
check a_rail_that_has_gone_fails missing=yes
check a_rail_that_has_gone_fails state=down
long_check a_rail_that_has_gone_is_not_signed_off
long_check rails_that_have_parted_fail
check a_renamed_host_is_still_compared node17.example.org
check a_renamed_host_is_still_compared gpu-17
check a_replaced_adapter_is_mentioned
check a_longer_tail_is_a_regression
done_testing
