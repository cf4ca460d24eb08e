#!/usr/bin/env bash
# From the verdict to the signature: tickets, and the report of several runs.
# shellcheck source=tests/sim/runs.sh
. "${0%/*}/runs.sh"
DOWN='port node2:sim0 state=down' NARROW='port node3:sim1 width=1' SLOW='port node1:sim2 rate=2gbit'

cells() {
    jq -s '[.[].cells.src | length] | add' "$1"
}

has_three_tickets() {
    equal "$(grep -c '^  fail  ' "$1")" 3
    grep -A3 '^  fail  node1 sim2 port 1: low bandwidth both ways$' "$1" >ticket
    says ticket 'Where: host node1, device sim2 port 1, PCI 0000:12:00.0, GUID 0x[0-9a-f]{16}, serial MT2326X04711'
    says ticket 'Seen: .*[0-9.]+ Gb/s against [78][0-9.]+ Gb/s'
    says ticket 'Next: Swap the cable'
    holds "$(wc -l <"$1") <= 50"
    says "$1" 'latency matrix'
}

is_signed_off() {
    signs 0 third first second --title 'Hall <2>' --note 'One note.' --note 'Another.' --html page
    states_are node1:sim2 repaired node2:sim0 repaired node3:sim1 repaired
    equal "$(jq -r '.coverage | "\(.ports_measured) of \(.ports)"' json) $(<drain)" '16 of 16 '
    says text '^PASS: no fault on 16 ports of 4 hosts, after 3 runs and 3 repairs; measured [0-9]+ of 120 pairs'
    says page 'Hall &lt;2&gt;'
    says page 'Another\.'
    local result
    for result in first second third; do says page "$(sha256sum <$result | cut -d' ' -f1)"; done
    holds "3 * $(cells second) < $(cells first) && 3 * $(cells third) < $(cells first)"
}

the_whole_job() {
    sixteen_ports
    exits 0 launch devices --write-contract contract
    sixteen_ports "$DOWN" "$NARROW"
    saves first 1 node1:sim2=2 -n 32 --limits contract
    has_three_tickets text
    # With real figures, a remark on noise may take the room of this matrix.
    equal "$(grep -Ec '^ +[0-9]+ +node[0-3] +sim[0-3] +(active|down) ' text)" 16
    sixteen_ports
    saves second 1 node1:sim2=2 --recheck first
    signs 1 first second
    states_are node1:sim2 open node2:sim0 repaired node3:sim1 repaired
    equal "$(<drain)" node1
    saves third 0 --recheck "$1"
    is_signed_off
}

the_whole_job_with_real_figures() {
    local sized='port * rate=link'
    sixteen_ports "$sized" "$DOWN" "$NARROW" "$SLOW"
    run 1 -D 10ms --save first
    has_three_tickets out
    sixteen_ports "$sized" "$SLOW"
    run 1 --recheck first --save second
    signs 1 first second
    states_are node1:sim2 open node2:sim0 repaired node3:sim1 repaired
    sixteen_ports "$sized"
    run 0 --recheck second --save third
    is_signed_off
}

other_clusters_and_methods_are_refused() {
    fabric 'hosts 3 speed=SDR'
    saves first 0 -n 32
    saves other 0 -n 32 -q 2
    refused 'different methods .--qp' "$RDMABENCH" report first other
    saves other 0 -n 32 -s 2M
    refused 'different methods: one has write_lat at 2 B' "$RDMABENCH" report first other
    saves other 3 --pattern bisection -D 2ms --rounds 1
    refused 'contend on purpose' "$RDMABENCH" report first other
    fabric 'host alpha speed=SDR' 'host beta speed=SDR'
    saves other 0 -n 32
    refused 'different clusters, with no host in common' "$RDMABENCH" report first other
    refused 'different clusters' "$RDMABENCH" compare first first other
    fabric 'host node0 speed=SDR guid=0x10' 'host node1 speed=SDR guid=0x20'
    saves other 0 -n 32
    refused 'no adapter has the same GUID' "$RDMABENCH" report first other
}

a_fault_that_comes_later_is_open() {
    fabric 'hosts 4 speed=SDR'
    saves first 0 -n 32
    saves second 1 node1:sim0=4 -n 32
    signs 1 second first
    states_are node1:sim0 open
}

a_run_repairs_nothing_that_a_resumed_one_found_after_it() {
    fabric 'hosts 4 speed=SDR'
    saves between 0 -n 32
    saves resumed 1 node1:sim0=4 -n 32
    jq -c 'if .started_ms then .started_ms -= 3600000 else . end' resumed >first
    signs 1 first between
    states_are node1:sim0 open
    equal "$(<drain)" node1
    saves last 0 -n 32
    signs 0 first between last
}

a_cut_run_is_made_up_for_only_by_its_like() {
    fabric 'hosts 4 speed=SDR'
    saves whole 0 write_bw -n 32 --concurrency 1
    head -n 4 whole >begun
    saves other 0 write_lat -n 32
    signs 3 begun other
    only_hosts node{3..6}
    saves other 0 write_bw -n 32
    signs 3 begun other
    signs 0 begun whole
}

a_short_soak_does_not_make_up_for_a_long_one() {
    fabric 'hosts 3 speed=SDR'
    saves short 0 ping --soak 1s
    saves whole 0 ping --soak 2s
    head -n 6 whole >begun
    signs 3 short begun
    signs 0 begun whole
}

a_link_is_not_repaired_by_others_becoming_as_slow() {
    fabric 'hosts 4 speed=DDR' 'port node1 speed=SDR'
    saves first 1 ping
    fabric 'hosts 4 speed=SDR'
    saves second 0 ping
    signs 1 first second
    equal "$(<drain)" node1
    fabric 'hosts 4 speed=DDR'
    saves third 0 ping
    signs 0 first second third
}

a_host_of_a_dead_switch_is_not_drained_for_missing_the_recheck() {
    printf 'SwitchName=%s\n' 'a Nodes=node[0-2]' 'b Nodes=node[3-6]' >topology
    fabric 'hosts 7 speed=SDR' 'port node[0-2] state=down'
    saves first 1 ping --topology topology
    only_hosts node{1..6}
    saves second 3 --recheck first
    signs 1 first second
    equal "$(<drain)" ''
}

every_verdict_states_its_coverage() {
    fabric 'hosts 6 speed=SDR'
    saves all 0 -n 32
    says text '^PASS: .*measured all 15 pairs'
    saves some 0 -n 32 --pattern ring
    says text '^PASS: .*measured 6 of 15 pairs'
}

what_the_last_run_lacks_is_open() {
    printf '%s\n' 'hosts = node[0-3]' 'ports = 2' >contract
    fabric 'hosts 4 ports=2 speed=SDR'
    saves first 0 -n 32 --limits contract
    fabric "$@"
    saves second 1 -n 32 --limits contract
    signs 1 first second
    equal "$(jq -r '.faults[].state' json | distinct)" open
    fabric 'hosts 4 ports=2 speed=SDR'
    saves third 0 -n 32 --limits contract
    signs 0 first second third
}

a_later_run_loosens_nothing() {
    fabric 'hosts 3 speed=SDR pcie_gen=4 pcie_max_gen=4'
    echo 'pcie_gen = 5' >contract
    saves first 1 -n 32 --limits contract
    saves second 0 -n 32 --max-lat 50
    refused 'different limits; give --limits' "$RDMABENCH" report first second
    signs 1 first second --limits contract
    saves first 1 -n 32 --pattern ring --expect-hosts 'node[0-3]'
    saves second 0 -n 32
    signs 1 first second
    exits 3 "$RDMABENCH" compare first second
}

chosen_pairs_need_only_their_hosts() {
    echo 'hosts = node[0-4]' >contract
    fabric 'hosts 5 speed=SDR' 'port node1 state=down'
    saves first 1 -n 32 --limits contract
    only_hosts node0 node1 node2
    echo 'node1 *' >pairs
    saves second 0 -n 32 --pairs pairs
    signs 0 first second
    states_are node1:sim0 repaired
    exits 0 "$RDMABENCH" compare first second
}

check the_whole_job second
slow_check the_whole_job first
slow_check the_whole_job_with_real_figures
long_check other_clusters_and_methods_are_refused
check a_fault_that_comes_later_is_open
long_check what_the_last_run_lacks_is_open 'hosts 4 ports=2 speed=SDR' 'port *:sim1 missing=yes'
slow_check what_the_last_run_lacks_is_open 'hosts 3 ports=2 speed=SDR'
long_check a_later_run_loosens_nothing
long_check chosen_pairs_need_only_their_hosts
check a_run_repairs_nothing_that_a_resumed_one_found_after_it
check a_cut_run_is_made_up_for_only_by_its_like
long_check a_short_soak_does_not_make_up_for_a_long_one
long_check a_link_is_not_repaired_by_others_becoming_as_slow
long_check a_host_of_a_dead_switch_is_not_drained_for_missing_the_recheck
check every_verdict_states_its_coverage
done_testing
