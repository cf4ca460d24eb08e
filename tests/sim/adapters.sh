#!/usr/bin/env bash
# Each kind of port in docs/adapters.md, healthy and faulty, and the rate that it is held to.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

a_rank_a_host() {
    ranks=(--per-host 1)
    "$@"
}

# tested PORT...: exactly these have streamed.
tested() {
    equal "$(paste -d: <(column csv src_host test=write_bw status=ok) \
        <(column csv src_device test=write_bw status=ok) | distinct)" "$*"
}

# left_out PATTERN: of the one remark on ports outside the fabric.
left_out() {
    jq -r '.remarks[] | select(test("left out"))' json >remark
    equal "$(wc -l <remark)" 1
    says remark "$1"
}

# is_held_to GBIT_S: the last run's ports pass at 86% of that, and fail against it at 84%.
is_held_to() {
    had_it_read 0 "$(jq -n "0.86 * $1")"
    found
    had_it_read 1 "$(jq -n "0.84 * $1")"
    near "$(jq '[.findings[].evidence[] | select(.check == "min_bw").expected] | max' json)" "$1" 0.1
}

# ---- Ports that are not the fabric

# The management ports come first, have more capacity, and end inside their host.
nvswitch_hosts() {
    fabric 'hosts 3 ports=3 speed=NDR' 'port *:sim[01] management=yes' 'port node0:sim[01] subnet=10' \
        'port node1:sim[01] subnet=11' 'port node2:sim[01] subnet=12' "$@"
}

nvswitch_ports_are_left_out_in_any_state() {
    nvswitch_hosts 'port node0:sim0 state=down' 'port node1:sim1 open=fail'
    accept 0
    tested node{0,1,2}:sim2
    found
    left_out 'node2 sim1 port 1 \(for managing NVSwitches; -d sim0,sim1 selects them\)'
}

nvswitch_ports_do_not_excuse_a_port_that_reaches_nobody() {
    nvswitch_hosts 'port node1:sim2 subnet=11'
    accept 1 -u 8
    found fail unreachable node1:sim2
    tested node{0,2}:sim2
}

nvswitch_ports_do_not_stand_in_for_a_missing_adapter() {
    nvswitch_hosts "port *:sim[01] board=$1" 'port node1:sim2 missing=yes'
    accept 1 -u 8
    equal "$(jq -r '.findings[].kind' json) $(faults | cut -d' ' -f2)" 'missing_adapter node1'
    all_ok 2 test=write_bw src_device=sim2 dst_device=sim2
}

front_end_adapters_are_tested_only_when_named() {
    fabric 'hosts 3 ports=3 layer=roce speed=NDR' 'port *:sim0 subnet=1 speed=EDR board=STORAGE' \
        'port node1:sim0 state=down'
    accept 0
    tested node{0,1,2}:sim{1,2}
    found
    left_out 'RoCE, 100 Gb/s, board STORAGE; -d sim0 selects them'
    accept 1 -d sim0
    found fail port_down node1:sim0
    tested node{0,2}:sim0
}

# The function is first, absent, in the middle and last.
cloud_hosts() {
    fabric 'hosts 4 ports=3 speed=NDR' 'port node1:sim2 missing=yes' \
        'port '{node0:sim0,node2:sim1,node3:sim2}' layer=roce speed=EDR board=CLOUD' "$@"
}

a_clouds_function_is_left_out_wherever_it_stands() {
    cloud_hosts
    accept 0
    tested node0:sim{1,2} node1:sim{0,1} node2:sim{0,2} node3:sim{0,1}
    found
    left_out ': node0 sim0 port 1, node2 sim1 port 1, node3 sim2 port 1 \(RoCE.*names differ by host'
}

a_clouds_function_does_not_stand_in_for_a_missing_adapter() {
    cloud_hosts 'port node2:sim2 missing=yes'
    accept 1
    found fail missing_adapter node2:sim0
}

a_clouds_function_that_will_not_open_fails_nobody() {
    fabric 'hosts 3 ports=2 speed=NDR' 'port node1:sim0 board=CLOUD layer=roce speed=EDR open=fail' \
        'port node[02]:sim0 missing=yes'
    accept 0
    found
    left_out 'node1 sim0 port 1 \(will not open'
}

virtual_hosts() {
    fabric 'hosts 3 ports=4 layer=roce' 'port *:sim0 representors=2' 'port *:sim[12] vf_of=sim0' \
        'port *:sim3 gid_table=0' "$@"
}

a_cable_with_many_devices_is_tested_once() {
    virtual_hosts 'port node1:sim1 open=fail'
    accept 0
    tested node{0,1,2}:sim0
    equal "$(jq '.endpoints[].port' json | distinct)" 1
    found
    left_out 'virtual functions; -d sim1,sim2 selects them'
}

a_cable_with_many_devices_fails_once() {
    virtual_hosts 'port node1:sim[012] state=down'
    accept 1
    found fail port_down node1:sim0
}

a_virtual_function_is_held_to_its_physical_functions_lanes() {
    fabric 'hosts 2 ports=2 layer=roce speed=NDR pcie_gen=4 pcie_max_gen=4' 'port *:sim1 vf_of=sim0'
    accept 0 -d sim1
    tested node{0,1}:sim1
    is_held_to 209.2
}

a_port_with_no_gid_table_or_no_address_among_its_like_is_named() {
    fabric 'hosts 4 ports=2 layer=roce' 'port node1:sim1 gid_table=0' 'port node2:sim0 gids=0/v1/link,1/v2/link'
    accept 1
    equal "$(faults | cut -d' ' -f2 | distinct)" 'node1 node2'
    findings missing_adapter | says /dev/stdin '^node1: it lacks the port of rail 1'
    findings no_address | says /dev/stdin '^node2 sim0 port 1: it has no IP address'
}

# A DGX Spark: 200 Gb/s as two devices of four lanes each.
spark_hosts() {
    fabric 'hosts 3 ports=2 layer=roce speed=HDR pcie_width=4 pcie_max_width=4' 'port *:sim1 half_of=sim0' "$@"
}

halves_are_held_to_their_own_lanes() {
    spark_hosts
    accept 0
    tested node{0,1,2}:sim{0,1}
    is_held_to 104.6
    had_it_read 0 97.3 node1:sim1=92.6
    found warn low_bandwidth node1:sim1
    had_it_read 1 97.3 node1:sim1=60
    found fail low_bandwidth node1:sim1
}

a_half_with_fewer_lanes_is_named() {
    spark_hosts 'port node1:sim1 pcie_width=2'
    accept 1
    found fail pcie node1:sim1
}

# Two Sparks with one cable. Each PCIe link carries a half of both ports, and the other port is unused.
a_split_port_with_no_cable_is_unused() {
    fabric 'hosts 2 ports=4 layer=roce speed=HDR pcie_width=4 pcie_max_width=4' \
        'port *:sim0 pci=0000:01:00.0' 'port *:sim1 pci=0000:01:00.1' 'port *:sim[02] state=down' \
        'port *:sim2 pci=0002:01:00.0 half_of=sim0' 'port *:sim3 pci=0002:01:00.1 half_of=sim1'
    accept 0
    tested node{0,1}:sim{1,3}
    is_held_to 104.6
}

# Each half says that it could have all sixteen lanes.
infiniband_halves_are_not_taken_for_narrow_slots() {
    fabric 'hosts 2 ports=2 driver=mlx5_core speed=HDR pcie_gen=4 pcie_max_gen=4 pcie_width=8' \
        'port *:sim1 half_of=sim0'
    accept 0
    is_held_to 104.6
    fabric 'hosts 2 ports=2 driver=mlx5_core speed=HDR pcie_gen=4 pcie_max_gen=4 pcie_width=8'
    run 1 ping
    findings pcie | says /dev/stdin 'x8 where 16 GT/s x16 is possible'
}

# a_bond_is_filled_and_held_to_its_sum MEMBERS QPS
a_bond_is_filled_and_held_to_its_sum() {
    fabric "hosts 2 layer=roce speed=EDR bond=$1"
    accept 0
    equal "$(column csv qps test=write_bw | distinct)" "$2"
    equal "$(counted out_members) $(counted in_members)" "$1 $1"
    is_held_to "$1 * 98.04"
    had_it_read 1 $((($1 - 1) * 98))
}

luck_within_a_host_sets_no_standard() {
    fabric 'hosts 2 ports=2 layer=roce speed=EDR bond=2'
    exits '[013]' launch write_bw -q 4 -s 1M -n 8 --no-retest --save saved
    had_it_read 0 196 node1:sim0=98
    found
    had_it_read 1 196 node1:sim0=40
}

few_qps_are_held_to_one_member() {
    fabric 'hosts 4 layer=roce speed=EDR bond=2'
    accept 0 -q 4 -s 1M
    equal "$(column csv qps test=write_bw | distinct)" 4
    is_held_to 98.04
    had_it_read 0 196 node1:sim0=98
    found
}

a_bond_that_hashes_no_udp_port_is_held_to_one_member() {
    fabric 'hosts 2 layer=roce speed=EDR bond=2 bond_hash=layer2'
    accept 0
    equal "$(counted out_members)" 1
    is_held_to 98.04
}

a_member_that_is_down_is_named() {
    fabric 'hosts 3 layer=roce speed=EDR bond=2' 'port node1 bond_down=1'
    accept 1
    found fail bond node1:sim0
    says out 'Seen: its bond has a member down \(sim0p0\)'
    tested node{0,1,2}:sim0
}

a_backup_adds_no_rate_and_its_loss_only_warns() {
    fabric 'hosts 2 layer=roce speed=EDR bond=2 bond_mode=active-backup' 'port node1 bond_down=1'
    accept 0
    had_it_read 0 98
    found warn bond node1:sim0
}

efa_is_named_as_unsupported() {
    fabric 'hosts 2 layer=efa'
    refused 'node0 sim0 port 1: EFA is not supported.* -c UD' launch
    measure send_lat -c UD -n 10
    all_ok 1
    states 'Ports: 2 EFA '
}

efa_beside_another_fabric_is_left_out() {
    fabric 'hosts 2 ports=2' 'port *:sim0 layer=efa speed=NDR'
    accept 0
    tested node{0,1}:sim1
    left_out 'EFA, which is not supported'
}

omni_path_ports_are_judged_against_each_other() {
    fabric 'hosts 4 driver=hfi1 speed=EDR'
    accept 0
        had_it_read 0 30 --verbose
    says text 'No expected rate applies'
    had_it_read 1 30 node2:sim0=15
    found fail low_bandwidth node2:sim0
}

# Only node0 may run the fabric manager.
omni_path_keeps_out_of_the_management_partition() {
    fabric 'hosts 2 driver=hfi1 pkeys=0x8001,0x7fff' 'port node0 pkeys=0x8001,0x7fff,0xffff'
    run 0 ping
    equal "$(column csv pkey)" $((0x8001))
}

# ---- What limits a port

a_port_is_held_to_the_narrowest_link_of_its_path() {
    fabric 'hosts 2 speed=NDR upstream_gen=4'
    accept 0
    is_held_to 209.2
}

a_narrow_link_above_one_adapter_is_named() {
    fabric 'hosts 3 speed=NDR upstream_gen=5' 'port node1 upstream_width=4 upstream_max_width=16'
    accept 1
    found fail pcie node1:sim0
    says out 'PCIe link is 32 GT/s x4 above the adapter, at 0000:90:00.0'
}

an_emulated_bridge_excuses_no_rate() {
    fabric 'hosts 2 speed=NDR upstream_gen=3 upstream_width=1 bridges=emulated'
    accept 0
    is_held_to 397.1
}

connectx_8_is_held_to_its_link_to_the_host() {
    fabric 'hosts 3 speed=XDR pcie_gen=6 pcie_max_gen=6 upstream_gen=5'
    accept 0
    is_held_to 418.4
    had_it_read 1 418 node1:sim0=300
    found fail low_bandwidth node1:sim0
}

xdr_is_not_taken_for_ndr() {
    fabric 'hosts 3 speed=XDR pcie_gen=6 pcie_max_gen=6'
    accept 0
    states '3 InfiniBand \(4x XDR, 800 Gb/s'
    is_held_to 794.2
    echo 'port node1 speed=NDR' >>fabric
    accept 1
    found fail link_speed node1:sim0
}

an_ethernet_port_is_held_to_its_interfaces_speed() {
    fabric 'hosts 2 layer=roce speed=EDR netdev_mbit=200000'
    accept 0
    is_held_to 196.1
}

# operators_floors_pass SPEED LAYER PCIE_GENERATION FLOOR...: by default, and bind when they are given.
operators_floors_pass() {
    fabric "hosts 2 speed=$1 layer=$2 pcie_gen=$3 pcie_max_gen=$3"
    accept 0
    local floor
    for floor in "${@:4}"; do
        had_it_read 0 "$floor"
        found
        had_it_read 0 "$floor" --min-bw "$floor"
        had_it_read 1 $((floor - 1)) --min-bw "$floor"
    done
}

# ---- Adapters that will not open

adapters_that_will_not_open_are_named_and_the_rest_measured() {
    fabric 'hosts 4 ports=2' 'port node0:sim0 open=fail' 'port node1:sim1 broken=query' \
        'port node2:sim0 broken=pd' 'port node3:sim1 broken=qp'
    accept 1
    equal "$(jq -r '.findings[].kind' json | tally)" '4 will_not_open'
    equal "$(findings will_not_open | cut -d' ' -f1,2 | distinct)" 'node0 sim0 node1 sim1 node2 sim0 node3 sim1'
    tested node0:sim1 node1:sim0 node2:sim1 node3:sim0
    states ' 4 that will not open'
}

the_first_ranks_only_adapter_will_not_open() {
    fabric 'hosts 3' 'port node0 open=fail'
    accept 1
    found fail will_not_open node0:sim0
    tested node{1,2}:sim0
}

withheld_adapters_are_not_listed() {
    fabric 'hosts 2 ports=9' 'port *:sim[0-7] open=withheld'
    local began=$SECONDS
    accept 0
    ((SECONDS - began < 40)) # what trying to open them would take
    equal "$(jq -r '.endpoints[].device' json | xargs)" 'sim8 sim8'
    found
}

# ---- RoCE

# The classes that the device saw, by host.
classes() {
    sort stats | sed -E 's/.* tclass=([^ ]*).*/\1/' | xargs
}

roce_uses_the_lossless_class_unless_an_option_says_otherwise() {
    fabric 'hosts 2 layer=roce pfc=0x08 dscp=all'
    run 0 ping
    equal "$(classes) $(column csv traffic_class)" '106 106 106'
    states 'traffic class 106 \(from DCB\), priority 3, PFC on on 2 ports'
    found
    run 0 ping --tclass 0
    equal "$(classes) $(column csv traffic_class)" '0 0 0'
    states 'traffic class 0, as asked'
}

each_host_takes_the_first_class_that_it_has() {
    fabric 'hosts 4 layer=roce pfc=0x08 dscp=all' 'port node0 tclass=98' 'port node[01] cm_tos=102' \
        'port node2 pfc=0x20' 'port node3 pfc=0x09'
    run 0 ping
    equal "$(classes)" '98 102 162 0'
    states '98 \(from tc\), priority 3.* 102 \(from rdma_cm\), priority 3.* 162 \(from DCB\), priority 5'
}

the_drivers_class_beats_the_option_and_dcb() {
    fabric 'hosts 2 layer=roce tclass=106'
    run 0 ping --tclass 0
    equal "$(classes) $(column csv traffic_class)" '106 106 106'
    states 'class 0 was asked for, but one from tc overrides it'
    fabric 'hosts 2 layer=roce pfc=0x08 dscp=all tclass=0'
    run 0 ping
    states 'traffic class 0 \(from tc\), priority 0, PFC off'
}

# a_host_without_pfc_is_named SETTINGS
a_host_without_pfc_is_named() {
    fabric "hosts 3 layer=roce dscp=all $1" 'port node1 pfc=0'
    run 0 ping
    found warn traffic_class node1:sim0
    states 'PFC off on 1 port'
}

# A pod on a macvlan: the host's addresses come first in the table.
gids_of_another_namespace_are_passed_over() {
    fabric 'hosts 2 layer=roce gids=1/v2/link/foreign,3/v2/ipv4/foreign,5/v2/link,7/v2/ipv4'
    run 0 ping
    equal "$(counted gid_index)" 7
    refused 'slot 3 of its GID table is empty' launch ping -x 3
}

a_neighbour_that_resolves_late_is_tried_again() {
    fabric 'hosts 2 layer=roce' 'fault resolve port=node1 count=3'
    measure send_lat -c "$1" -n 10
    all_ok 1
}

a_late_neighbour_moves_no_rail() {
    fabric 'hosts 3 ports=2 layer=roce' 'port *:sim1 subnet=1' 'fault resolve port=node1:sim0 count=3'
    accept 0 -u 8
    found
    all_ok 12 test=write_bw
}

a_neighbour_that_never_resolves_fails_its_port() {
    fabric 'hosts 3 layer=roce' 'fault resolve port=node1'
    run 1 ping --no-retest
    found fail unreachable node1:sim0
    says out 'cannot find a route to the peer: Connection timed out'
    equal "$(rows csv status=ok)" 1
}

# As in the kernel, a try takes long. A second one would not fit, so the fault's end is never seen.
tries_end_within_the_timeout() {
    fabric 'hosts 2 layer=roce' 'fault resolve port=node1 delay=1100ms count=1'
    run 1 ping --no-retest --timeout 2
    equal "$(failures json)" 'pair node0 node1'
}

long_check nvswitch_ports_are_left_out_in_any_state
check a_rank_a_host nvswitch_ports_are_left_out_in_any_state
long_check a_rank_a_host nvswitch_ports_do_not_excuse_a_port_that_reaches_nobody
long_check a_rank_a_host nvswitch_ports_do_not_stand_in_for_a_missing_adapter BRIDGE
long_check a_rank_a_host nvswitch_ports_do_not_stand_in_for_a_missing_adapter SIMULATED
long_check front_end_adapters_are_tested_only_when_named
long_check a_rank_a_host front_end_adapters_are_tested_only_when_named
long_check a_clouds_function_is_left_out_wherever_it_stands
check a_rank_a_host a_clouds_function_is_left_out_wherever_it_stands
long_check a_rank_a_host a_clouds_function_does_not_stand_in_for_a_missing_adapter
long_check a_rank_a_host a_clouds_function_that_will_not_open_fails_nobody
long_check a_cable_with_many_devices_is_tested_once
check a_rank_a_host a_cable_with_many_devices_is_tested_once
long_check a_rank_a_host a_cable_with_many_devices_fails_once
long_check a_rank_a_host a_virtual_function_is_held_to_its_physical_functions_lanes
check a_rank_a_host a_port_with_no_gid_table_or_no_address_among_its_like_is_named
long_check halves_are_held_to_their_own_lanes
check a_rank_a_host halves_are_held_to_their_own_lanes
long_check a_rank_a_host a_half_with_fewer_lanes_is_named
long_check a_rank_a_host a_split_port_with_no_cable_is_unused
long_check infiniband_halves_are_not_taken_for_narrow_slots
check a_bond_is_filled_and_held_to_its_sum 2 64
long_check a_bond_is_filled_and_held_to_its_sum 4 256
long_check few_qps_are_held_to_one_member
check luck_within_a_host_sets_no_standard
check a_bond_that_hashes_no_udp_port_is_held_to_one_member
check a_member_that_is_down_is_named
long_check a_backup_adds_no_rate_and_its_loss_only_warns
check efa_is_named_as_unsupported
long_check efa_beside_another_fabric_is_left_out
check omni_path_keeps_out_of_the_management_partition
check omni_path_ports_are_judged_against_each_other
check a_port_is_held_to_the_narrowest_link_of_its_path
check a_narrow_link_above_one_adapter_is_named
long_check an_emulated_bridge_excuses_no_rate
check connectx_8_is_held_to_its_link_to_the_host
long_check xdr_is_not_taken_for_ndr
long_check an_ethernet_port_is_held_to_its_interfaces_speed
check operators_floors_pass NDR ib 5 390 380
long_check operators_floors_pass HDR ib 4 190 180
long_check operators_floors_pass NDR roce 5 384
long_check operators_floors_pass HDR roce 4 192
long_check operators_floors_pass EDR roce 3 96
long_check adapters_that_will_not_open_are_named_and_the_rest_measured
check a_rank_a_host adapters_that_will_not_open_are_named_and_the_rest_measured
long_check the_first_ranks_only_adapter_will_not_open
long_check a_rank_a_host withheld_adapters_are_not_listed
check roce_uses_the_lossless_class_unless_an_option_says_otherwise
long_check each_host_takes_the_first_class_that_it_has
check the_drivers_class_beats_the_option_and_dcb
check a_host_without_pfc_is_named 'pfc=0x08 tclass=106'
long_check a_host_without_pfc_is_named pfc=0x01
check gids_of_another_namespace_are_passed_over
check a_neighbour_that_resolves_late_is_tried_again RC
long_check a_neighbour_that_resolves_late_is_tried_again UD
long_check a_rank_a_host a_late_neighbour_moves_no_rail
check a_neighbour_that_never_resolves_fails_its_port
long_check tries_end_within_the_timeout
done_testing
