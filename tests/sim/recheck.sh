#!/usr/bin/env bash
# What --recheck measures again, and what it takes to clear a fault.
# shellcheck source=tests/sim/runs.sh
. "${0%/*}/runs.sh"
STORAGE='part=4123 board=STORAGE pci=0000:80:00.0'

six_hosts_with_two_down() {
    fabric 'hosts 6 speed=SDR' 'port node[14] state=down'
    saves first 1 -n 32
}

a_port_that_was_never_measured_again_stays_failed() {
    six_hosts_with_two_down
    only_hosts node5 node4 node0 node2
    saves second 3 --recheck first
    says text 'not in this job: node1 sim0'
    signs 1 first second
    states_are node1:sim0 open node4:sim0 repaired
    equal "$(<drain)" node1
}

a_replaced_adapter_is_a_repair() {
    six_hosts_with_two_down
    fabric 'hosts 6 speed=SDR' 'port node1 guid=0x1234'
    saves second 0 --recheck first
    signs 0 first second
    equal "$(jq .coverage.ports json)" 6
}

another_model_does_not_mend_a_slow_cable() {
    fabric 'hosts 4 speed=DDR' 'port node1 speed=SDR'
    saves first 1 -n 32
    echo 'port node1 part=4129 board=NEW guid=0x1234' >>fabric
    saves second 1 --recheck first
    equal "$(failures json | grep ^port)" 'port node1'
    signs 1 first second
    equal "$(<drain)" node1
}

# 7.5 Gb/s is above the floor, and on a rarer chip by itself only a warning.
another_chip_does_not_mend_a_slight_shortfall() {
    fabric 'hosts 6 speed=SDR'
    saves first 1 node1:sim0=7.5 -D 1ms
    echo 'port node1 part=4129 board=NEW guid=0x1234' >>fabric
    saves second 1 node1:sim0=7.5 --recheck first
    signs 1 first second
    equal "$(<drain)" node1
}

a_host_that_still_lacks_an_adapter_is_not_another_build() {
    fabric 'hosts 4 ports=2 speed=SDR' 'port node1:sim1 missing=yes'
    ranks=(--per-host 1)
    saves first 1 -n 32
    echo "$1" >>fabric
    saves second 1 --recheck first
    equal "$(jq -r '.findings[] | select(.severity == "fail") | .kind' json)" missing_adapter
    saves third 1 --recheck second
    fabric 'hosts 4 ports=2 speed=SDR'
    saves fourth 0 --recheck third
}

# the_missing_adapter_is_back STATUS 'LINE;LINE...' PORT [LINE_AFTERWARDS]
the_missing_adapter_is_back() {
    local lines
    IFS=';' read -ra lines <<<"$2"
    ranks=(--per-host 1)
    fabric "${lines[@]}" "port $3 missing=yes"
    saves first "$1" -n 32 --no-load
    fabric "${lines[@]}" "${@:4}"
    saves second 0 --recheck first
    signs 0 first second
}

a_storage_port_does_not_make_up_for_a_missing_adapter() {
    local lines=('hosts 6 ports=2 speed=SDR' 'port *:sim1 layer=roce netdev_mbit=8000 part=4117 board=FRONT')
    ranks=(--per-host 1)
    fabric "${lines[@]}" 'port node2:sim0 missing=yes'
    saves first 1 node1:sim0=4 -n 32
    saves front 0 -n 32 -d sim1
    signs 1 first front
    lines=('hosts 6 ports=3 speed=SDR' 'port *:sim2 part=4117 board=STORAGE')
    fabric "${lines[@]}" 'port node2:sim[01] missing=yes'
    saves first 1 -n 32 --no-load
    fabric "${lines[@]}" 'port node[24]:sim[01] missing=yes'
    saves second 1 --recheck first
    signs 1 first second
    equal "$(<drain)" node2
    equal "$(jq -r '.findings[] | select(.severity == "fail") | .kind' json)" missing_adapter
}

# Two fabric ports and one for storage, but on node3, where the lines say what there is.
with_storage() {
    fabric 'hosts 3 ports=3 speed=SDR' "host node3 speed=SDR ports=$1" \
        "port node[0-2]:sim2 $STORAGE" "${@:2}"
}

# a_name_that_passes_on_repairs_nothing WHAT_SIM1_IS_THEN
a_name_that_passes_on_repairs_nothing() {
    with_storage 3 "port node3:sim2 $STORAGE guid=0x112" 'port node3:sim1 state=down'
    saves first 1 -n 32 --no-load
    with_storage 2 "port node3:sim1 $1 guid=0x112"
    refused 'not in this job: node3 sim1 port 1; see .rdmabench devices' launch --recheck first
}

a_port_that_has_another_name_is_found() {
    with_storage 3 "port node3:sim2 $STORAGE guid=0x112" 'port node3:sim1 guid=0x111 state=down'
    saves first 1 -n 32 --no-load
    with_storage 3 "port node3:sim1 $STORAGE guid=0x112" 'port node3:sim2 guid=0x111 pci=0000:11:00.0'
    saves second 0 --recheck first
    signs 0 first second
    states_are node3:sim1 repaired
    equal "$(jq -r '.endpoints[] | select(.host == "node3") | .device' json | xargs)" 'sim0 sim2'
}

hosts_that_lose_an_adapter_in_repair_are_not_cleared() {
    ranks=(--per-host 1)
    fabric 'hosts 5 ports=2 speed=SDR' 'port node[12]:sim1 state=down'
    saves first 1 -n 32
    fabric 'hosts 5 ports=2 speed=SDR' 'port node[12]:sim0 missing=yes'
    saves second 3 --recheck first
    says text 'node1 .* only 1 of the 2 ports'
}

another_test_does_not_clear_a_slow_port() {
    fabric 'hosts 4 speed=SDR'
    saves first 1 node1:sim0=4 -n 32
    saves second 3 --recheck first write_lat
    says text 'leaves out what failed before: write_bw at 1 MiB'
}

# Swapping two adapters is a usual way to find out whether one is at fault.
a_swapped_adapter_is_measured_in_its_new_host() {
    fabric 'hosts 8 speed=SDR' 'port node1 guid=1 state=down' 'port node7 guid=7'
    saves first 1 -n 32
    fabric 'hosts 8 speed=SDR' 'port node1 guid=7' 'port node7 guid=1'
    saves second 0 --recheck first
    signs 0 first second
    echo 'fault blackhole port=node7' >>fabric
    saves second 1 --recheck first -u 8
    signs 1 first second
    equal "$(<drain)" node7
    fabric 'hosts 7 speed=SDR' 'port node1 guid=7'
    saves second 3 --recheck first
    says text 'not in this job: node7 sim0'
    signs 3 first second
    says text 'after their adapters were moved or replaced: node7 sim0 port 1\.'
}

an_adapter_that_changed_slots_is_measured() {
    fabric 'hosts 5 ports=2 speed=SDR' 'port node4:sim0 guid=1 state=down' 'port node4:sim1 guid=2'
    saves first 1 -n 32
    fabric 'hosts 5 ports=2 speed=SDR' 'port node4:sim0 guid=2' 'port node4:sim1 guid=1' \
        'fault blackhole port=node4:sim0'
    saves second 1 --recheck first -u 8
}

# saves_at RESULT LINE STATUS GBIT_S [PORT=GBIT_S]: a sparse run with its retests, made steady.
saves_at() {
    fabric 'hosts 6 speed=SDR rate=link' "$2"
    exits '[013]' launch -D 3ms --pattern one-to-all --root "${root-node0}" --no-load --save saved --force
    had_it_read "${@:3}"
    mv assumed "$1"
}

a_fabric_that_slows_between_runs_drains_nobody() {
    fabric 'hosts 6 speed=SDR'
    saves first 0 -n 32
    saves_at second 'port * rate=6gbit' 1 6
    signs 1 first second
    equal "$(<drain)" ''
    says text 'fail  the whole fabric: '
}

# rechecked_at STATUS SPEED GBIT_S LATER_SPEED LATER_GBIT_S: node2 was slow, and is mended.
rechecked_at() {
    fabric "hosts 6 speed=$2"
    exits '[013]' launch -n 32 --no-retest --save saved
    had_it_read 1 "$3" node2:sim0=4
    mv assumed first
    fabric "hosts 6 speed=$4"
    exits '[013]' launch --recheck first --no-retest --save saved --force
    had_it_read "$1" "$5"
    mv assumed second
}

a_fabric_that_gains_before_the_recheck_drains_nobody() {
    rechecked_at 0 SDR 8 DDR 16
    signs 3 first second
    says text 'passed in first are poor beside later ones'
    equal "$(<drain)" ''
}

a_fabric_that_loses_before_the_recheck_shows_no_repair() {
    rechecked_at 3 DDR 16 SDR 8
    says text 'pairs that were good now miss the earlier run.s limits too'
    signs 1 first second
}

a_fabric_that_is_half_rechecked_drains_nobody() {
    saves_at first 'port * rate=6gbit' 1 6
    root=node3 saves_at second 'port node3 rate=4gbit' 1 8 node3:sim0=4
    signs 1 first second
    equal "$(<drain)" node3
    fabric 'hosts 6 speed=SDR'
    saves third 0 -n 32
    signs 0 first second third
}

older_good_readings_do_not_spare_a_port() {
    fabric 'fabric latency=1us' 'hosts 6 speed=SDR rate=link'
    saves first 0 -n 32
    printf 'port %s\n' 'node2 rate=4gbit' 'node4 latency=8us' >>fabric
    run 1 -D 10ms --pattern one-to-all --root node4 --no-load --save second
    signs 1 first second
    says drain node2
}

a_host_that_was_absent_is_rechecked() {
    echo 'hosts = node[0-4]' >contract
    fabric 'hosts 4 speed=SDR'
    saves first 1 -n 32 --limits contract
    refused 'nothing to recheck.*add that host' launch --recheck first
    only_hosts node0 node1 node4
    saves second 0 --recheck first
    signs 0 first second
    equal "$(jq .coverage.ports_measured json)" 5
}

# what_was_absent_owes_every_test LINE OPTION...: the first run lacks what that line says.
what_was_absent_owes_every_test() {
    printf '%s\n' 'hosts = node[0-3]' 'ports = 2' >contract
    fabric "$1"
    saves first 1 -n 32 --limits contract
    fabric 'hosts 4 ports=2 speed=SDR'
    echo 'node3:sim0 node0:sim0' >pairs
    saves some 0 -n 32 "${@:2}"
    signs 3 first some
    says text 'absent from first, and have not had all its tests.*node3 sim1'
    saves all 0 --recheck first
    signs 0 first some all
}

an_adapter_that_is_back_is_rechecked() {
    fabric 'hosts 4 ports=2 speed=SDR' 'port node1:sim0 missing=yes'
    saves first 1 -n 32
    saves still 1 --recheck first
    signs 1 first still
    fabric 'hosts 4 ports=2 speed=SDR'
    saves second 0 --recheck first
    signs 0 first still second
    equal "$(jq .coverage.ports_measured json)" 8
}

a_bad_pair_is_rechecked_as_it_was() {
    fabric 'hosts 8 speed=SDR' 'fault corrupt port=node2 peer=node6 min_size=1k' "$@"
    saves first 1 -n 32
    equal "$(failures json)" 'pair node2 node6'
    saves second 1 --recheck first
    signs 1 first second
    fabric 'hosts 8 speed=SDR'
    saves third 0 --recheck second
    signs 0 first second third
}

a_recheck_needs_a_port_that_was_good() {
    fabric 'hosts 6 speed=SDR' 'port node[0-2] state=down'
    saves first 1 -n 32
    only_hosts node0 node1 node2
    saves second 3 --recheck first
    says text 'No port in this job was good before'
    signs 1 first second
}

a_counter_that_cannot_rise_clears_nothing() {
    local rises='fault counter port=node2 counter=counters/symbol_error by=50 after_messages=10'
    fabric 'hosts 4 speed=SDR' "$rises"
    saves first 1 -n 32
    fabric 'hosts 4 speed=SDR' 'port node2 counters/symbol_error=65535'
    saves second 3 --recheck first
    says text 'node2 sim0 port 1 failed on symbol_error before'
    signs 1 first second
    fabric 'hosts 4 speed=SDR' 'port node2 counters=no'
    saves third 3 --recheck second
    says text 'No error counters could be read: node2'
    signs 1 first second third
    fabric 'hosts 4 speed=SDR'
    saves fourth 0 --recheck third
    signs 0 first second third fourth
}

a_recheck_keeps_the_baseline_that_was_missed() {
    fabric 'hosts 4 speed=SDR'
    saves earlier 0 -n 32
    put_figures 9
    mv assumed better
    saves first 1 -n 32 --baseline better
    saves second 1 --recheck first
    equal "$(kinds)" regression
}

a_run_with_an_older_baseline_text_is_resumed() {
    fabric 'hosts 3 speed=SDR'
    saves earlier 0 -n 32 --no-load
    saves whole 0 -n 32 --no-load --baseline earlier
    head -n -3 whole | sed -E '1s/baseline 5/baseline 3/; 1s/( [0-9.]+){3} ([0-9a-f]{16} 1 sim0)/ \2/g' >saved
    exits '[013]' launch -n 32 --no-load --no-retest --baseline earlier --resume saved
    had_it_read 0 8
    says saved 'rdmabench baseline 3'
}

a_recheck_finishes_a_run_that_was_cut() {
    fabric 'hosts 5 speed=SDR'
    saves whole 0 -n 32
    head -n $(($(wc -l <whole) * 2 / 3)) whole >first
    signs 3 first first
    saves second 0 --recheck first
    signs 0 first second
    says text 'all 10 pairs'
}

a_run_that_was_cut_in_its_load_phases_is_not_signed_without_them() {
    fabric 'hosts 5 speed=SDR'
    saves whole 0 -n 32
    head -n -4 whole >first
    signs 3 first first
    saves plain 0 -n 32 write_bw -s 1M
    signs 3 first plain
    saves second 0 --recheck first
    signs 0 first second
}

only_a_soak_clears_what_a_soak_found() {
    fabric 'hosts 4 speed=SDR' 'fault counter port=node1 counter=counters/symbol_error by=5000 after_messages=5'
    saves first 1 -n 32 --soak 100ms
    fabric 'hosts 4 speed=SDR'
    saves plain 0 -n 32
        signs 1 first plain
    exits 3 "$RDMABENCH" compare first plain
    saves short 0 --recheck first --soak 1ms
    signs 1 first short

    saves second 0 --recheck first
    signs 0 first plain second
}

a_short_run_does_not_clear_a_port_that_died_in_a_soak() {
    fabric 'hosts 4 speed=SDR' 'fault blackhole port=node2 after_messages=300'
    saves first 1 write_lat -n 32 --soak 300ms
    fabric 'hosts 4 speed=SDR'
    saves plain 0 write_lat -n 32
    signs 1 first plain
    saves second 0 --recheck first
    signs 0 first second
}

ports_of_one_finding_cannot_clear_each_other() {
    fabric 'hosts 6 speed=SDR' 'fault counter port=node[0-3] counter=counters/symbol_error by=5000 after_messages=5'
    saves first 1 -n 32 --no-load
    equal "$(jq '[.findings[].scope]' -c json)" '["fabric"]'
    fabric 'hosts 6 speed=SDR'
    only_hosts node0 node1 node2 node3
    saves second 3 --recheck first
    signs 1 first second
}

# bad_parts_are_no_standard_in_a_recheck KIND GOOD BAD: the settings of all ports, and of four
bad_parts_are_no_standard_in_a_recheck() {
    fabric "hosts 9 speed=SDR $2" "port node[0-3] $3"
    saves first 1 ping
    fabric "hosts 7 speed=SDR $2" "port node[0-3] $3"
    saves second 1 --recheck first
    found fail "$1" node0:sim0 fail "$1" node1:sim0 fail "$1" node2:sim0 fail "$1" node3:sim0
    fabric "hosts 7 speed=SDR $2" "port node0 $3" 'port node[1-6] board=other'
    saves third 1 --recheck second
    equal "$(failures json)" 'port node0'
    fabric "hosts 7 speed=SDR $2"
    saves fourth 0 --recheck third
}

# Among its like, a bond with a member down may never have had that cable, and only warns.
a_broken_bond_is_no_standard_in_a_recheck() {
    local hosts='hosts 3 layer=roce speed=SDR bond=2'
    fabric "$hosts" 'port node0 bond_down=1'
    saves first 1 ping
    fabric "$hosts bond_down=1"
    saves second 1 --recheck first
    equal "$(failures json)" 'port node0'
    fabric "$hosts"
    saves third 0 --recheck second
}

a_slight_fault_is_held_to_the_whole_fabric() {
    fabric 'hosts 6 speed=SDR'
    saves first 1 node1:sim0=7.5 -n 32
    only_hosts node0 node1
        refused 'one partner is too few' launch --recheck first
    saves second 0 node1:sim0=7.5 -n 32
    signs 1 first second
    only_hosts node0 node1 node2
    exits '[013]' launch --recheck first --no-retest --save saved --force
    put_figures 8 node1:sim0=7.5
    signs 1 first assumed

}

rechecks_are_refused_with_the_reason() {
    six_hosts_with_two_down
    refused 'would not compare .--qp: not given there, 8 here' launch --recheck first -q 8
    refused 'chooses its own pairs' launch --recheck first --pattern quick
    refused 'cannot read absent' launch --recheck absent
    only_hosts node0 node2
    refused 'not in this job: node1 sim0 port 1, node4 sim0' launch --recheck first
    fabric 'host alpha' 'host beta'
    refused 'different clusters' launch --recheck first
}

check a_port_that_was_never_measured_again_stays_failed
long_check a_replaced_adapter_is_a_repair
long_check another_model_does_not_mend_a_slow_cable
long_check the_missing_adapter_is_back 1 'hosts 3 ports=3 speed=SDR;hosts 3 ports=2 speed=SDR' node4:sim1
long_check the_missing_adapter_is_back 1 'hosts 4 ports=2 speed=SDR' node1:sim1 'port node1:sim1 part=4129 board=NEW'
long_check the_missing_adapter_is_back 3 'hosts 4 ports=2 speed=SDR;port *:sim1 layer=roce netdev_mbit=1000 part=4117 board=FRONT' node1:sim0
long_check the_missing_adapter_is_back 1 'hosts 4 ports=3 speed=SDR;port *:sim2 subnet=2 part=4117 board=STORAGE' 'node1:sim[01]'
long_check a_storage_port_does_not_make_up_for_a_missing_adapter
check a_name_that_passes_on_repairs_nothing "$STORAGE"
long_check a_name_that_passes_on_repairs_nothing vf_of=sim0
long_check a_port_that_has_another_name_is_found
long_check hosts_that_lose_an_adapter_in_repair_are_not_cleared
long_check another_test_does_not_clear_a_slow_port
long_check a_host_that_still_lacks_an_adapter_is_not_another_build 'port node1:sim0 part=4129 board=NEW guid=0x1234'
long_check a_host_that_still_lacks_an_adapter_is_not_another_build 'port node2:sim1 missing=yes'
long_check another_chip_does_not_mend_a_slight_shortfall
long_check a_fabric_that_slows_between_runs_drains_nobody
long_check a_fabric_that_gains_before_the_recheck_drains_nobody
long_check a_fabric_that_loses_before_the_recheck_shows_no_repair
long_check a_fabric_that_is_half_rechecked_drains_nobody
long_check older_good_readings_do_not_spare_a_port
long_check a_swapped_adapter_is_measured_in_its_new_host
long_check an_adapter_that_changed_slots_is_measured
long_check a_host_that_was_absent_is_rechecked
check what_was_absent_owes_every_test 'hosts 3 ports=2 speed=SDR' ping
long_check what_was_absent_owes_every_test 'hosts 3 ports=2 speed=SDR' --pairs pairs
long_check what_was_absent_owes_every_test 'hosts 4 speed=SDR' ping
long_check an_adapter_that_is_back_is_rechecked
long_check a_bad_pair_is_rechecked_as_it_was 'port node2 firmware=28.36.1010'
long_check a_recheck_needs_a_port_that_was_good
long_check a_counter_that_cannot_rise_clears_nothing
long_check a_recheck_keeps_the_baseline_that_was_missed
long_check a_run_with_an_older_baseline_text_is_resumed
long_check a_recheck_finishes_a_run_that_was_cut
long_check a_run_that_was_cut_in_its_load_phases_is_not_signed_without_them
long_check only_a_soak_clears_what_a_soak_found
long_check a_short_run_does_not_clear_a_port_that_died_in_a_soak
long_check ports_of_one_finding_cannot_clear_each_other
long_check bad_parts_are_no_standard_in_a_recheck link_speed speed=DDR speed=SDR
slow_check bad_parts_are_no_standard_in_a_recheck pcie '' 'upstream_gen=2 upstream_width=1 upstream_max_gen=2 upstream_max_width=1'
slow_check bad_parts_are_no_standard_in_a_recheck no_address layer=roce gids=0/v1/link,1/v2/link
long_check a_broken_bond_is_no_standard_in_a_recheck
long_check a_slight_fault_is_held_to_the_whole_fabric
long_check rechecks_are_refused_with_the_reason
done_testing
