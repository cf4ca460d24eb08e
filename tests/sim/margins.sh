#!/usr/bin/env bash
# How small a fault is named, and what all ports share.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

four_hosts() {
    fabric 'fabric latency=1us' 'hosts 4 speed=SDR rate=link' "$@"
}

drains() {
    "$RDMABENCH" report "$1" --drain-list drain >/dev/null || :
    equal "$(xargs <drain)" "${*:2}"
}

# ---- Margins

# with_latencies STATUS MIN MEDIAN: judges the last run, had node2 read those on shared cores, and the others 2 and 19 us.
with_latencies() {
    without_noise saved | jq -c --argjson min "$2" --argjson median "$3" '
        if .endpoints then .endpoints[].own_core = false
        elif .cells.min_us then ([.cells.src, .cells.dst] | transpose | map(any(. == 2))) as $own |
            .cells.min_us = ($own | map(if . then $min else 2 end)) |
            .cells[.cells | keys[] | select(test("^(median|mean|p9+|max)_us$"))] = ($own | map(if . then $median else 19 end))
        else . end' >assumed
    reports "$1" assumed --json json
}

on_events_the_median_is_compared() {
    four_hosts
    exits '[013]' launch write_lat -e -n 32 --no-retest --save saved
    with_latencies 0 15 19
    with_latencies 0 2 45
    equal "$(jq '.findings | length' json)" 0
    with_latencies 1 2 200
}

a_level_is_named_from_3_percent_and_fails_from_5() {
    four_hosts
    accept 0
    had_it_read 0 8 node1:sim0=7.85
    found
    had_it_read 0 8 node1:sim0=7.76
    found warn low_bandwidth node1:sim0
    drains assumed
    had_it_read 1 8 node1:sim0=7.6
    found fail low_bandwidth node1:sim0
    drains assumed node1
    had_it_read 1 8 node1:sim0=7.36
    found fail low_bandwidth node1:sim0
    echo 'bw_margin=10' >limits
    had_it_read 0 8 node1:sim0=7.6 --limits limits
    found
}

# had_it_taken US: judges the last run as if node1's pairs took that long, and the others 1 us.
had_it_taken() {
    had_it_read 0 8
    jq -c --argjson late "$1" 'if .cells.median_us then
        ([.cells.src, .cells.dst] | transpose | map(if any(. == 1) then $late else 1 end)) as $us |
        .cells += {min_us: $us, median_us: $us, p99_us: $us, max_us: $us} else . end' assumed >later
    reports 0 later --json json
}

a_level_is_named_from_a_third_of_a_microsecond() {
    four_hosts
    accept 0
    had_it_taken 1.2
    found
    had_it_taken 1.3
    found warn high_latency node1:sim0
    had_it_taken 1.9
    found warn high_latency node1:sim0
}

a_port_8_percent_slow_fails() {
    four_hosts 'port node1 rate=7.36gbit'
    run '[13]' write_bw -s 1M -D 20ms
    timed holds "$(findings low_bandwidth | grep -c '^node1 .* 9[12]% of similar pairs') == 1"
}

a_port_under_a_microsecond_late_is_named() {
    four_hosts 'port node1 latency=0.9us'
    run '[013]' write_lat
    timed holds "$(findings high_latency | grep -c '^node1 ') == 1"
}

a_noisy_run_says_what_it_could_have_seen() {
    four_hosts
    accept 0
        had_it_read 0 8 --verbose
    says text 'a port 3% behind similar ones is named'
    jq -c 'if .cells.gbit_s then .cells.gbit_s = ([.cells.src, .cells.dst] | transpose |
        map(8 - (.[1] - .[0] + 4) % 4 * 0.15)) | .cells.worst_gbit_s = .cells.gbit_s else . end' assumed >noisy
    reports 0 noisy
    says text "this run's noise hides a port less than [0-9]+% behind"
}

the_floor_is_higher_where_the_link_sets_the_rate() {
    fabric 'hosts 4 speed=NDR'
    accept 0 -s 4M -q 2
    had_it_read 0 380
    found
    had_it_read 1 360
    equal "$(jq -r '.findings[].scope' json)" fabric
    drains assumed
    had_it_read 0 360 --min-bw 85%
}

a_software_port_loosens_no_other_margin() {
    fabric 'hosts 5 layer=roce speed=SDR' 'port node4 pcie=no'
    accept 0
    had_it_read 1 9.8 node1:sim0=9.1
    found fail low_bandwidth node1:sim0
}

a_faster_minority_condemns_nobody() {
    fabric 'hosts 6 speed=SDR'
    accept 0
    had_it_read 0 7.5
    jq -c 'if .cells.gbit_s then .cells.gbit_s = ([.cells.src, .cells.dst] | transpose |
        map(if max < 2 then 8 else 7.5 end)) | .cells.worst_gbit_s = .cells.gbit_s else . end' assumed >uneven
    reports 0 uneven --json json
    found
}

a_late_port_is_named_with_no_switches_known() {
    fabric "hosts $1 speed=SDR"
    accept 0 --pattern "$2"
    had_it_taken 3.5
    found warn high_latency node1:sim0
}

another_board_hides_nothing() {
    four_hosts 'port node1 board=OTHER'
    accept 0
    had_it_read 1 8 node1:sim0=7.48
    found fail low_bandwidth node1:sim0
    had_it_taken 1.9
    found warn high_latency node1:sim0
    fabric 'hosts 4 speed=EDR' 'port node1 board=OTHER speed=QDR'
    run 0 ping
    found warn link_speed node1:sim0
}

# another_board_in_a_small_slot SETTINGS FINDING...
another_board_in_a_small_slot() {
    fabric 'hosts 4 speed=EDR' "port node1 board=OTHER $1"
    run 0 ping
    found "${@:2}"
}

# Each half's PCIe link holds it to half the cable's rate anyway.
a_slow_cable_of_two_halves_fails() {
    fabric 'hosts 4 ports=2 speed=EDR pcie_gen=3 pcie_max_gen=3 pcie_width=8 pcie_max_width=8' \
        'port * driver=mlx5_core' 'port *:sim1 half_of=sim0' 'port node2 speed=FDR'
    run 1 ping --drain-list drain
    equal "$(<drain)" node2
}

another_chip_that_lags_is_named() {
    four_hosts 'port node1 part=7'
    accept 0
    had_it_read 0 8 node1:sim0=7.75
    found
    had_it_read 0 8 node1:sim0=7.5
    found warn low_bandwidth node1:sim0
    had_it_read 1 8 node1:sim0=7
    found fail low_bandwidth node1:sim0
}

a_lone_host_of_another_chip_on_a_slower_link_is_named() {
    fabric 'hosts 5 layer=roce netdev_mbit=4000' 'port node2 netdev_mbit=1000 part=7'
    run 0 ping
    found warn link_speed node2:sim0
}

a_slow_link_of_another_model_is_named() {
    fabric 'hosts 5 speed=EDR vendor=0x02c9 part=4119' 'port node[1-3] part=4123 board=NEWER' \
        'port node[12] speed=SDR board=OTHER'
    run 0 ping
    found warn link_speed node1:sim0 warn link_speed node2:sim0
}

uplinks_that_retransmit_fail_on_shared_cores() {
    two_leaves 'fault loss switch=b to=s share=1%'
    run '[013]' write_lat --topology topology
    timed holds "$(failures json | grep -c '^link') == 1"
}

of_three_hosts_the_slow_one_is_no_noise() {
    fabric 'hosts 3 speed=SDR'
    accept 0 --concurrency 1
    had_it_read 1 8 node1:sim0=7.48
    found fail low_bandwidth node1:sim0
}

a_wider_minority_drains_nobody() {
    fabric 'hosts 4 speed=HDR width=2' 'port node0 width=4'
    run 0 ping
    is_one_finding warn link_speed '^3 ports .* 2x HDR'
}

a_narrow_link_fails_where_no_rate_is_expected() {
    fabric 'hosts 5 driver=hfi1' 'port node1 width=1'
    run_but_for_noise 1 ping
    found fail link_speed node1:sim0
}

another_method_excuses_no_late_port() {
    fabric 'hosts 4 speed=SDR' 'port node1 in_order=no'
    accept 0 write_lat -s 64
    equal "$(column csv method | distinct)" 'immediate last byte'
    had_it_taken 2
    found
    jq -c 'if .cells.median_us then (.cells | .min_us, .median_us, .p99_us, .max_us) |=
        map(if . > 1 then 50 else . end) else . end' later >latest
    reports 1 latest --json json
    found fail high_latency node1:sim0
}

a_quicker_minority_drains_nobody() {
    fabric 'hosts 6 speed=SDR'
    accept 0
    had_it_read 0 8
    jq -c 'if .cells.median_us then
        ([.cells.src, .cells.dst] | transpose | map(1 + 1.2 * (map(select(. > 1)) | length))) as $us |
        .cells += {min_us: $us, median_us: $us, p99_us: $us, max_us: $us} else . end' assumed >later
    reports 0 later
    says text 'most ports are 1.2 us later than node[01] '
}

# Four more switches between the halves, which so few pairs do not show.
a_third_tier_of_ethernet_fails_no_sparse_pattern() {
    fabric 'hosts 9 speed=SDR layer=roce'
    measure write_lat -n 32 --pattern "$1"
    had_it_read 0 8
    jq -c 'if .cells.median_us then
        ([.cells.src, .cells.dst] | transpose | map(if (.[0] < 5) == (.[1] < 5) then 1.8 else 6.1 end)) as $us |
        .cells += {min_us: $us, median_us: $us, p99_us: $us, max_us: $us} | ., (.phase = "retest" | .concurrent_pairs = 1)
        elif .record == "end" then del(.sweep_cells) else . end' assumed >later
    reports 0 later
}

the_only_good_sender_is_not_blamed() {
    four_hosts
    accept 0 --concurrency 1
    had_it_read 0 8
    jq -c 'if .cells.gbit_s then .cells.gbit_s = (.cells.src | map(if . == 0 then 8 else 4 end)) |
        .cells.worst_gbit_s = .cells.gbit_s else . end' assumed >uneven
    drains uneven "node1,node2,node3"
}

a_slow_port_on_busy_hosts_is_no_pass() {
    four_hosts
    accept 0 --concurrency 1
    had_it_read 1 8 node1:sim0=7.2
    jq -c 'if .record == "end" then del(.sweep_cells) elif .cells.gbit_s then .cells.off_cpu_pct = 30 |
        ., (.phase = "retest") else . end' assumed >busy
    reports 3 busy
    says text 'neither confirmed nor cleared.* node1 '
}

# The sweep was off the CPU for long enough to explain the shortfall, and the retest, which read the same, was not.
a_calm_retest_settles_a_slight_shortfall() {
    four_hosts 'port node1 part=7'
    accept 0 --concurrency 1
    had_it_read 0 8 node1:sim0=7.5
    jq -c 'if .endpoints then .endpoints[].own_core = false
        elif .cells.gbit_s then .cells.off_cpu_pct = 4 else . end' assumed >busy
    reports 0 busy
    says text 'node1 sim0 port 1 is slightly behind with every partner'
    jq -c 'if .record == "end" then del(.sweep_cells) elif .cells.gbit_s then
        ., (.phase = "retest" | .cells.off_cpu_pct = 0.5) else . end' busy >calm
    reports 0 calm --json json
    found warn low_bandwidth node1:sim0
}

# As when it retransmits, and has no counters to show for it.
long_tails_with_every_partner_on_busy_hosts_are_no_pass() {
    four_hosts
    accept 0 --concurrency 1
    had_it_read 0 8
    jq -c 'if .record == "end" then del(.sweep_cells) elif .cells.median_us then
        ([.cells.src, .cells.dst] | transpose | map(if any(. == 1) then 34000 else 1 end)) as $us |
        .cells += {p99_us: $us, max_us: $us, mean_us: ($us | map(. / 10)), off_cpu_pct: 50} |
        ., (.phase = "retest") else . end' assumed >busy
    reports 3 busy
    says text 'neither confirmed nor cleared.*write_lat.* node1 '
}

a_narrow_partner_clears_no_slow_port() {
    four_hosts 'host node4 speed=SDR width=1'
    accept 1 --concurrency 1
    had_it_read 1 8
    jq -c 'if .cells.gbit_s then .cells.gbit_s = ([.cells.src, .cells.dst] | transpose |
        map(if any(. == 1 or . == 4) then 2 else 8 end)) | .cells.worst_gbit_s = .cells.gbit_s else . end' assumed >uneven
    reports 1 uneven --json json
    findings low_bandwidth | says /dev/stdin '^node1 .* sends and receives .* with all'
}

# ---- What every port shares

# is_one_finding SEVERITY KIND PATTERN
is_one_finding() {
    equal "$(jq -r '.findings[] | .severity, .kind, .scope' json | xargs)" "$1 $2 fabric"
    findings "$2" | says /dev/stdin "$3"
}

all_slots_are_narrow() {
    fabric 'fabric latency=1us' \
        'hosts 4 speed=QDR pcie_gen=1 pcie_width=4 pcie_max_gen=3 pcie_max_width=8 rate=6.6gbit'
    accept 1
    is_one_finding fail pcie 'x4 where 8 GT/s x8 is possible, and carries 21% of the link'
    drains .steady
    had_it_read 0 6.6 --min-bw 6
}

a_low_slot_that_carries_its_link_only_warns() {
    fabric 'hosts 4 speed=QDR pcie_gen=4'
    accept 0
    equal "$(jq -r '.findings[] | .severity, .kind' json | distinct)" 'pcie warn'
}

all_links_are_narrow() {
    fabric 'hosts 5 speed=EDR width=1'
    accept 1
    is_one_finding fail link_speed 'the link is 1x EDR'
    drains .steady
    had_it_read 1 24.8 --min-bw 90%
    had_it_read 0 24.8 --min-bw 24
}

split_cables_are_not_narrow() {
    fabric 'hosts 2 speed=HDR width=2'
    accept 0
    found
}

all_links_are_slower_than_their_adapters() {
    fabric 'hosts 3 speed=EDR vendor=0x02c9 part=4129'
    accept 0
    is_one_finding warn link_speed 'EDR, on adapters that are made for NDR'
    had_it_read 0 98 --min-bw 95
    found
}

all_mtus_are_small() {
    fabric 'hosts 3 layer=roce speed=EDR mtu=1024'
    accept 0
    is_one_finding warn mtu 'the MTU is 1024'
}

an_evenly_slow_fabric_is_one_finding() {
    fabric 'hosts 4 ports=3 speed=SDR'
    ranks=(--per-host 1)
    accept 0
    had_it_read 1 4
    is_one_finding fail low_bandwidth 'runs at 50% of the expected'
    drains assumed
}

# delay FIGURES US: leaves "healthy", of four leaves of eight, and in "changed" those figures are
# later by US, an expression of [src, dst].
delay() {
    "$top_builddir/tests/synthetic/synthesize" 32 >healthy
    jq -c --arg figures "$1" 'if .cells.median_us and .step == 1 then .cells |= (
        ([.src, .dst] | transpose | map('"$2"')) as $more |
        reduce ($figures | split(" "))[] as $key (.; .[$key] |= ([., $more] | transpose | map(add))))
        else . end' healthy >changed
}

between_leaves() {
    delay "$1" "if map(. / 8 | floor) | .[0] == .[1] then 0 else $2 end"
}

long_tails_on_most_ports_are_no_pass() {
    delay 'p99_us max_us' 'if all(. % 8 < 2) then 0 else 500 end'
    reports 1 changed --json json
    equal "$(kinds | tr ' ' '\n' | distinct)" latency_tail
}

two_late_leaves_are_held_to_a_real_latency() {
    delay 'min_us median_us p99_us max_us' 'map(select(. < 16)) | 2 * length'
    reports 1 changed --json json
    holds "$(jq '[.findings[].evidence[0].expected] | min' json) > 0.5"
}

long_tails_between_all_switches_are_no_pass() {
    between_leaves 'p99_us max_us' 200
    exits '[13]' "$RDMABENCH" report changed --drain-list drain
    equal "$(<drain)" ''
}

late_spines_show_against_a_baseline() {
    between_leaves 'min_us median_us p99_us max_us' 'map(select(. % 2 == 0)) | length'
    reports 0 changed --baseline healthy --json json
    equal "$(jq -r '.findings[] | .severity, .scope, .kind' json | xargs)" 'warn fabric regression'
}

a_far_slower_board_is_named() {
    fabric 'hosts 6 layer=roce netdev_mbit=200000 part=4123 board=A' "port node[45] board=B netdev_mbit=$1"
    accept 0
    found "${@:2}"
}

bad_pairs_within_every_host_get_a_remark() {
    fabric 'hosts 2 ports=2 speed=SDR' 'pair node0 node0 latency=500us' 'pair node1 node1 latency=500us'
    run '[013]' write_lat -n 32 --no-retest
    states 'the best pair within a host reads +[0-9]{3}'
}

check long_tails_between_all_switches_are_no_pass
check long_tails_on_most_ports_are_no_pass
check two_late_leaves_are_held_to_a_real_latency
check late_spines_show_against_a_baseline
check a_far_slower_board_is_named 25000 warn link_speed node4:sim0 warn link_speed node5:sim0
long_check a_far_slower_board_is_named 100000
check bad_pairs_within_every_host_get_a_remark
check a_level_is_named_from_3_percent_and_fails_from_5
slow_check a_port_8_percent_slow_fails
check a_level_is_named_from_a_third_of_a_microsecond
slow_check a_port_under_a_microsecond_late_is_named
check a_noisy_run_says_what_it_could_have_seen
check the_floor_is_higher_where_the_link_sets_the_rate
check a_software_port_loosens_no_other_margin
check a_faster_minority_condemns_nobody
check a_late_port_is_named_with_no_switches_known 3 all-pairs
check a_late_port_is_named_with_no_switches_known 8 quick
check another_board_hides_nothing
check a_slow_cable_of_two_halves_fails
check another_board_in_a_small_slot 'upstream_gen=3 upstream_width=4 upstream_max_gen=3 upstream_max_width=4' warn pcie node1:sim0
long_check another_board_in_a_small_slot 'pcie_gen=3 pcie_max_gen=3 pcie_width=8 pcie_max_width=8' warn pcie node1:sim0
long_check another_board_in_a_small_slot 'pcie_gen=4 pcie_max_gen=4'
check another_chip_that_lags_is_named
long_check a_lone_host_of_another_chip_on_a_slower_link_is_named
check a_slow_link_of_another_model_is_named
slow_check uplinks_that_retransmit_fail_on_shared_cores
check of_three_hosts_the_slow_one_is_no_noise
check a_wider_minority_drains_nobody
check a_narrow_link_fails_where_no_rate_is_expected
check another_method_excuses_no_late_port
check a_quicker_minority_drains_nobody
check a_third_tier_of_ethernet_fails_no_sparse_pattern one-to-all
long_check a_third_tier_of_ethernet_fails_no_sparse_pattern quick
check the_only_good_sender_is_not_blamed
check a_slow_port_on_busy_hosts_is_no_pass
check a_calm_retest_settles_a_slight_shortfall
check long_tails_with_every_partner_on_busy_hosts_are_no_pass
check a_narrow_partner_clears_no_slow_port
check all_slots_are_narrow
check a_low_slot_that_carries_its_link_only_warns
check all_links_are_narrow
check split_cables_are_not_narrow
check all_links_are_slower_than_their_adapters
check all_mtus_are_small
long_check an_evenly_slow_fabric_is_one_finding
check on_events_the_median_is_compared
done_testing
