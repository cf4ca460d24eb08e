#!/usr/bin/env bash
# Finding the fabric under test and its rails, with a rank a port and with a rank a host.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

BRIEF=(-D 1ms)
ROCE='layer=roce speed=SDR rate=9.7gbit'

# launched a_rank_a_host|a_rank_a_port ORDER PORTS: after "fabric". PORTS is of a host, under test.
launched() {
    echo "fabric order=$2" >>fabric
    if [[ $1 == a_rank_a_host ]]; then ranks=(--per-host 1); else ranks=(--per-host "$3"); fi
}

tested() {
    jq -r '.endpoints[].device' json | tally
}

remarks() {
    jq -r --arg part "$1" '.remarks[] | select(contains($part))' json
}

# The pairs that were measured, as "node0:sim1-node1:sim0", the lower end first.
pairs() {
    paste -d ' ' <(ends src) <(ends dst) | awk '{ print $1 < $2 ? $1 "-" $2 : $2 "-" $1 }' | distinct
}

ends() {
    paste -d : <(column csv "$1_host" phase=sweep) <(column csv "$1_device" phase=sweep)
}

# Each host's third port is on a subnet that ends inside the host.
nvswitch_hosts() {
    fabric 'hosts 4 ports=3 speed=SDR rate=link' "port *:sim2 board=MANAGEMENT $*" \
        'port node'{0:sim2\ subnet=10,1:sim2\ subnet=11,2:sim2\ subnet=12,3:sim2\ subnet=13}
}

passes_without_sim2() {
    measure "${BRIEF[@]}"
    equal "$(tested)" '4 sim0 4 sim1'
    all_ok 56 test=write_bw
    equal "$(kinds)" ''
    equal "$(remarks 'left out' | wc -l)" 1
    remarks 'left out' | says /dev/stdin 'node0 sim2 .*node1 sim2 .*node2 sim2 .*node3 sim2 .*-d sim2 '
}

management_ports_are_left_out() {
    nvswitch_hosts width=1
    launched "$@" 2
    passes_without_sim2
}

a_front_end_adapter_is_left_out() {
    fabric "hosts 4 ports=3 $ROCE" 'port *:sim2 subnet=1 width=1 rate=2.42gbit board=STORAGE'
    launched "$@" 2
    passes_without_sim2
}

# Four hosts, and a subnet for each cable.
ring() {
    fabric "hosts 4 ports=2 $ROCE"
    for host in {0..3}; do
        printf 'port node%s subnet=%s\n' "$host:sim1" $((host + 1)) "$(((host + 1) % 4)):sim0" $((host + 1))
    done >>fabric
}

a_switchless_ring_passes() {
    ring
    launched "$@" 2
    measure "${BRIEF[@]}"
    equal "$(pairs)" 'node0:sim0-node3:sim1 node0:sim1-node1:sim0 node1:sim1-node2:sim0 node2:sim1-node3:sim0'
    all_ok 8 test=write_bw
    equal "$(kinds)" ''
    remarks 'no switch' | says /dev/stdin 'in a ring'
}

other_slots() {
    fabric 'hosts 5 ports=2 speed=SDR rate=link' 'port *:sim1 subnet=1' 'port node2:sim0 subnet=1' \
        'port node2:sim1 subnet=0'
}

a_host_with_adapters_in_other_slots_is_measured_where_it_is() {
    other_slots
    launched "$@" 2
    measure "${BRIEF[@]}"
    all_ok 40 test=write_bw
    all_ok 4 test=write_bw src_host=node2 src_device=sim0 dst_device=sim1
    equal "$(kinds)" other_slots
    findings other_slots | says /dev/stdin '^node2: '
    equal "$(drained)" ''
}

a_port_with_no_address_is_named() {
    fabric "hosts 4 $ROCE" 'port node2 gids=0/v1/link,1/v2/link'
    launched "$@" 1
    run_but_for_noise 1 "${BRIEF[@]}"
    equal "$(kinds)" no_address
    findings no_address | says /dev/stdin '^node2 sim0 .*no IP address'
    equal "$(drained)" node2
}

# With a rank for every port that is up, there is one too many on each host.
spare_ranks_share_the_ports_under_test() {
    nvswitch_hosts width=1
    measure "${BRIEF[@]}"
    equal "$(jq -r '.endpoints[].device' json | distinct)" 'sim0 sim1'
    equal "$(jq '.endpoints | length' json)" 12
    equal "$(kinds)" ''
}

a_slow_port_of_three_is_blamed_alone() {
    fabric 'hosts 3 ports=3 layer=roce netdev_mbit=2000 rate=link' 'port node1:sim2 rate=200mbit'
    launched "$@" 3
    run 1 -D 5ms --drain-list drain
    equal "$(failures json)" 'port node1'
    jq -r '.findings[] | select(.severity == "fail") | .message' json | says /dev/stdin '^node1 sim2 '
    equal "$(<drain)" node1
}

threads_and_ranks_read_the_same() {
    local way figures=()
    fabric 'fabric latency=50us' 'hosts 2 ports=3 layer=roce netdev_mbit=2000 rate=link'
    for way in a_rank_a_host a_rank_a_port; do
        launched $way normal 3
        measure -D 10ms
        figures+=("$(column csv min_us test=write_lat | least)" "$(column csv gbit_s test=write_bw | best)")
    done
    timed near "${figures[0]}" "${figures[2]}" 2
    timed near "${figures[1]}" "${figures[3]}" 2
}

a_named_test_takes_the_same_rail_on_every_host() {
    other_slots
    ranks=(--per-host 1)
    run 0 ping
    equal "$(jq -r '.endpoints[] | select(.rank) | .host + ":" + .device' json | xargs)" \
        'node0:sim0 node1:sim0 node2:sim1 node3:sim0 node4:sim0'
    all_ok 10
}

silent_ports_with_more_capacity_give_way() {
    nvswitch_hosts speed=HDR
    ranks=(--per-host 1)
    passes_without_sim2
    says out '^PASS: .*4 InfiniBand ports .* reach no other host'
}

a_silent_ethernet_fabric_is_no_pass() {
    nvswitch_hosts speed=HDR layer=roce
    ranks=(--per-host 1)
    run_but_for_noise 3 "${BRIEF[@]}"
    says out '4 RoCE ports with the capacity .* choose the fabric with -d'
}

a_port_that_reaches_nobody_while_its_like_do_fails() {
    nvswitch_hosts width=1
    echo 'port node3:sim1 subnet=9' >>fabric
    ranks=(--per-host 1)
    run 1 "${BRIEF[@]}" -u 10 --drain-list drain
    equal "$(faults)" 'port node3'
    findings unreachable | says /dev/stdin '^node3 sim1 '
}

a_dead_cable_in_a_ring_is_named() {
    ring
    echo "port node1:sim1 $1" >>fabric
    [[ $1 != state=down ]] || echo 'port node2:sim0 state=down' >>fabric
    ranks=(--per-host 1)
    run_but_for_noise 1 "${BRIEF[@]}" -u 10
    all_ok 6 test=write_bw status=ok
    jq -r '.findings[] | select(.severity == "fail") | .message' json >messages
    says messages 'node1 sim1'
    says messages 'node2 sim0'
    equal "$(grep -Eo 'node[0-9] sim[0-9]' messages | distinct)" 'node1 sim1 node2 sim0'
}

# Three DGX Sparks. The halves of a cable are in one subnet, or with STEP 10 each in its own.
a_ring_of_split_ports_passes() {
    local host ends
    fabric "hosts 3 ports=4 $ROCE" 'port *:sim1 half_of=sim0' 'port *:sim3 half_of=sim2'
    for host in {0..2}; do
        ends=("$host:sim"{2,3} "$(((host + 1) % 3)):sim"{0,1})
        printf 'port node%s subnet=%s\n' "${ends[0]}" "$host" "${ends[1]}" $((host + $1)) \
            "${ends[2]}" "$host" "${ends[3]}" $((host + $1))
    done >>fabric
    ranks=(--per-host 1)
    measure "${BRIEF[@]}"
    equal "$(ends src | sort -u | wc -l) $(kinds)" '12 '
    remarks 'no switch' | says /dev/stdin 'in a ring'
}

a_full_mesh_passes() {
    local a b
    fabric "hosts 4 ports=3 $ROCE"
    for a in {0..3}; do
        for ((b = a + 1; b < 4; b++)); do
            printf 'port node%s subnet=%s\n' "$a:sim$((b - 1))" "1$a$b" "$b:sim$a" "1$a$b"
        done
    done >>fabric
    ranks=(--per-host 1)
    measure "${BRIEF[@]}"
    all_ok 12 test=write_bw
    remarks 'no switch' | says /dev/stdin 'in a full mesh'
}

hosts_of_another_build_are_a_class_of_their_own() {
    fabric 'hosts 3 ports=2 speed=DDR rate=link' 'host store0 speed=SDR rate=link board=OLD part=7' \
        'host store1 speed=SDR rate=link board=OLD part=7'
    ranks=(--per-host 1)
    measure "${BRIEF[@]}"
    equal "$(tested)" '5 sim0 3 sim1'
    equal "$(kinds)" ''
}

one_host_short_of_a_port_fails() {
    fabric 'hosts 4 ports=2' 'port node2:sim0 missing=yes'
    ranks=(--per-host 1)
    run_but_for_noise 1 "${BRIEF[@]}"
    equal "$(kinds)" missing_adapter
    equal "$(drained)" node2
}

a_spare_port_in_another_slot_is_no_fault() {
    fabric 'hosts 4 ports=3' 'port node[013]:sim2 state=down' 'port node2:sim0 state=down'
    ranks=(--per-host 1)
    measure "${BRIEF[@]}" --rails within
    all_ok 24 test=write_bw
    equal "$(kinds)" ''
    echo 'port node[01]:sim1 state=down' >>fabric
    run_but_for_noise 1 "${BRIEF[@]}"
    equal "$(drained)" node0,node1
}

# gives STATUS DRAINED FABRIC_LINE...: the acceptance run with a rank a host.
gives() {
    fabric "${@:3}"
    ranks=(--per-host 1)
    run_but_for_noise "$1" -n 32 -u 8
    equal "$(drained)" "$2"
}

hosts_with_different_ports_down_do_not_excuse_each_other() {
    gives 1 node0,node1 'hosts 2 ports=3' 'port node0:sim0 state=down' 'port node1:sim1 state=down'
}

hosts_that_lack_different_adapters_outvote_nobody() {
    gives 1 node0,node1,node2 'hosts 4 ports=3' 'port '{node0:sim0,node1:sim1,node2:sim2}' missing=yes'
    gives 0 '' 'hosts 5 ports=2' 'port node[0-2]:sim1 missing=yes' 'port node3:sim0 missing=yes'
}

boards_in_each_others_place_are_one_model() {
    gives 0 '' 'hosts 4 ports=3' 'port '{'node[01]:sim2',node2,'node3:sim[01]'}' board=SPARE'
    equal "$(tested)" '4 sim0 4 sim1 4 sim2'
    gives 1 node1,node2 'hosts 5 ports=2' 'port node[12]:sim1 board=SPARE state=down'
}

# an_equal_model_outlasts_its_faults STATUS DRAINED TESTED LINE
an_equal_model_outlasts_its_faults() {
    gives "$1" "$2" 'hosts 4 ports=2 speed=SDR' 'port *:sim1 board=OTHER' "$4"
    equal "$(tested)" "$3"
}

# a_fault_does_not_move_the_run_to_ethernet STATUS LINE
a_fault_does_not_move_the_run_to_ethernet() {
    gives "$1" '' 'hosts 4 ports=2 speed=SDR' 'port *:sim1 layer=roce netdev_mbit=8000 part=4117 board=FRONT' "$2"
    says out 'Ports: [34] InfiniBand'
}

# a_replacement_is_tested STATUS DRAINED LINE...
a_replacement_is_tested() {
    gives "$1" "$2" 'hosts 5 ports=2 speed=DDR' "${@:3}"
    equal "$(jq .coverage.ports json) $(kinds | grep -c missing_adapter || :)" '10 0'
}

an_idle_adapter_of_a_smaller_host_replaces_nothing() {
    gives 0 '' 'hosts 3 ports=3' 'host cpu'{0,1}' ports=2 part=4119 board=CPU' 'port cpu[01]:sim1 part=4117 board=IDLE state=down'
}

a_spare_may_be_of_the_storage_model() {
    gives 0 '' 'hosts 4 ports=3' 'port *:sim2 part=4123 board=STORAGE subnet=1' 'port node1:sim0 part=4123 board=STORAGE'
    equal "$(tested)" '4 sim0 4 sim1'
}

an_expected_rail_that_is_down_keeps_the_run_on_its_fabric() {
    fabric 'hosts 3 ports=4 speed=SDR' 'port *:sim[23] layer=roce netdev_mbit=8000 part=4125 board=FRONT' \
        'port *:sim1 state=down'
    ranks=(--per-host 1)
    run_but_for_noise 1 -n 32 --expect-ports 2
    says out 'Ports: 3 InfiniBand'
    echo 'ports = 2' >contract
    run_but_for_noise 1 -n 32 --limits contract
    says out 'Ports: 3 InfiniBand'
}

storage_ports_of_smaller_hosts_replace_nothing() {
    gives 0 '' 'hosts 4 ports=2' 'host gw'{0,1}' ports=2' 'port gw*:sim1 part=4119 board=STORAGE subnet=3'
    equal "$(tested)" '6 sim0 4 sim1'
    remarks 'left out' | says /dev/stdin 'reaching none of those tested'
    fabric 'hosts 4 ports=2' 'host login ports=2' 'port login:sim1 part=4119 board=STORAGE subnet=3'
    printf '%s\n' 'ports = 2' '[hosts login]' 'ports = 1' >contract
    run_but_for_noise 0 -n 32 -u 8 --limits contract
    equal "$(tested)" '5 sim0 4 sim1'
}

a_recheck_says_why_it_leaves_ports_out() {
    local hosts=('hosts 3 ports=2' 'port *:sim1 layer=roce netdev_mbit=1000 part=4117 board=FRONT')
    fabric "${hosts[@]}" 'port node1:sim0 state=down'
    run 1 ping --save first
    fabric "${hosts[@]}"
    run 0 --recheck first
    remarks 'left out' | says /dev/stdin 'as in the earlier run'
}

a_slower_spare_is_tested_and_warned_of() {
    a_replacement_is_tested 0 '' 'port node1:sim1 part=4119 board=OLD speed=SDR'
    says out 'warn  node1 sim1 port 1: slow or narrow link'
}

a_front_end_adapter_does_not_pass_for_a_fabric_that_is_down() {
    local front='port *:sim1 layer=roce speed=SDR board=FRONT pcie_gen=3 pcie_max_gen=3'
    gives 3 '' 'hosts 3 ports=2 speed=SDR' 'port *:sim0 state=down' "$front"
    says out '3 InfiniBand ports, on faster adapters than those tested, are all down'
    gives 0 '' 'hosts 3 ports=2 speed=HDR' 'port *:sim1 state=down' "$front"
    gives 0 '' 'hosts 4 ports=2 speed=DDR' 'port node[123]:sim0 missing=yes' "$front"
    says out '^PASS: .*a faster InfiniBand model, with 1 port, was left out'
}

the_last_port_of_a_dead_leaf_is_not_drained() {
    gives 3 '' 'hosts 4 ports=2' 'port *:sim1 subnet=1' 'port node[012]:sim1 state=down'
    says out 'node3 sim1 port 1: it reaches nobody'
    gives 1 node1 'hosts 2 ports=2' 'port *:sim1 subnet=1' 'port node1:sim1 state=down'
}

the_smaller_side_of_a_partition_is_not_drained() {
    gives 1 '' 'hosts 5 ports=2' 'port node[34] subnet=1 latency=20us'
    equal "$(faults | cut -d' ' -f1)" link
}

a_port_that_no_longer_opens_is_not_resumed() {
    fabric 'hosts 3'
    exits '[013]' launch -n 8 --no-load --save whole
    head -n 4 whole >saved
    fabric 'hosts 3' "port node2 $1"
    refused 'node2 sim0 port 1 no longer opens' launch -n 8 --no-load --resume saved
}

a_port_that_has_lost_its_address_is_not_resumed() {
    fabric 'hosts 3 layer=roce'
    run 0 ping --save saved
    echo 'port node2 gids=0/v1/link,1/v2/link' >>fabric
    refused 'IP address of node2 sim0 port 1 has changed' launch ping --resume saved
}

# a_leaf_that_slurm_hides_drains_nobody FAULT TOPOLOGY_LINE...
a_leaf_that_slurm_hides_drains_nobody() {
    fabric 'fabric latency=1us' 'switch '{a0,a1,b0,b1,s}' latency=0.3us' 'link '{a,b}{0,1}' s' \
        'hosts 6 ports=2' 'port node[0-2]:sim0 switch=a0' 'port node[0-2]:sim1 switch=a1' \
        'port node[3-5]:sim0 switch=b0' 'port node[3-5]:sim1 switch=b1' "$1"
    printf '%s\n' "${@:2}" >topology
    run 1 write_lat -n 200 --topology topology --drain-list drain
    equal "$(<drain)" ''
}

# a_stale_slurm_file_drains_nobody HOSTS_OF_A HOSTS_OF_B: node3 is on b.
a_stale_slurm_file_drains_nobody() {
    fabric 'fabric latency=1us' 'switch '{a,b,c,s}' latency=0.3us' 'link '{a,b,c}' s' 'links b s rate=4gbit' \
        'hosts 9 speed=SDR rate=link' 'port node'{'[0-2] switch=a','[3-5] switch=b','[6-8] switch=c'}
    printf 'SwitchName=%s\n' "a Nodes=$1" "b Nodes=$2" 'c Nodes=node[6-8]' 's Switches=a,b,c' >topology
    run 1 -D 5ms --no-load --topology topology --drain-list drain --save first
    equal "$(<drain)" ''
    equal "$(remarks 'latencies show' | grep -o 'node[0-9]')" node3
    run 1 --recheck first
    equal "$(grep '^ *fail ' stdout | grep -c node)" 0
}

a_resumed_run_keeps_its_choice_of_ports() {
    nvswitch_hosts speed=HDR
    printf '%s\n' 'port *:sim1 subnet=1' 'port node2:sim0 subnet=1' 'port node2:sim1 subnet=0' >>fabric
    ranks=(--per-host 1)
    measure "${BRIEF[@]}"
    awk '/^\{"record":"round"/ && ++rounds > 4 { exit } 1' saved >begun
    mv begun saved
    run_but_for_noise 0 "${BRIEF[@]}" --resume saved
    equal "$(tested)" '4 sim0 4 sim1'
    all_ok 24 test=write_bw
    equal "$(kinds)" other_slots
    equal "$(remarks 'left out' | wc -l)" 1
}

for case in management_ports_are_left_out a_front_end_adapter_is_left_out a_switchless_ring_passes \
    a_host_with_adapters_in_other_slots_is_measured_where_it_is a_port_with_no_address_is_named; do
    check $case a_rank_a_host reversed
    slow_check $case a_rank_a_port normal
    slow_check $case a_rank_a_host normal
    slow_check $case a_rank_a_port reversed
done
long_check spare_ranks_share_the_ports_under_test
slow_check a_slow_port_of_three_is_blamed_alone a_rank_a_host normal
slow_check threads_and_ranks_read_the_same
check a_named_test_takes_the_same_rail_on_every_host
long_check silent_ports_with_more_capacity_give_way
long_check a_silent_ethernet_fabric_is_no_pass
long_check a_port_that_reaches_nobody_while_its_like_do_fails
long_check a_dead_cable_in_a_ring_is_named subnet=9
long_check a_dead_cable_in_a_ring_is_named state=down
slow_check a_ring_of_split_ports_passes 0
long_check a_ring_of_split_ports_passes 10
long_check a_full_mesh_passes
long_check hosts_of_another_build_are_a_class_of_their_own
long_check one_host_short_of_a_port_fails
long_check a_spare_port_in_another_slot_is_no_fault
long_check hosts_with_different_ports_down_do_not_excuse_each_other
long_check boards_in_each_others_place_are_one_model
long_check a_front_end_adapter_does_not_pass_for_a_fabric_that_is_down
long_check the_last_port_of_a_dead_leaf_is_not_drained
slow_check the_smaller_side_of_a_partition_is_not_drained
long_check a_resumed_run_keeps_its_choice_of_ports
long_check a_port_that_has_lost_its_address_is_not_resumed
check a_port_that_no_longer_opens_is_not_resumed open=fail
long_check a_port_that_no_longer_opens_is_not_resumed broken=qp
check a_leaf_that_slurm_hides_drains_nobody 'port node[0-2]:sim1 state=down' 'SwitchName='{'a Nodes=node[0-2]','b Nodes=node[3-5]'}
long_check a_leaf_that_slurm_hides_drains_nobody 'switch a1 latency=5us' 'SwitchName='{'a Nodes=node[0-2]','b Nodes=node[3-5]'}
long_check a_leaf_that_slurm_hides_drains_nobody 'switch a1 latency=5us' 'BlockName=all Nodes=node[0-5]'
long_check a_stale_slurm_file_drains_nobody 'node[0-3]' 'node[4-5]'
check an_equal_model_outlasts_its_faults 1 node3 '4 sim0 3 sim1' 'port node3:sim1 missing=yes'
long_check an_equal_model_outlasts_its_faults 1 node3 '3 sim0 4 sim1' 'port node3:sim0 missing=yes'
long_check an_equal_model_outlasts_its_faults 1 '' '4 sim0 4 sim1' 'port *:sim1 width=1'
long_check an_equal_model_outlasts_its_faults 0 '' '4 sim0 4 sim1' 'port node3:sim1 part=4129 board=NEW'
check a_fault_does_not_move_the_run_to_ethernet 3 'port node3:sim0 missing=yes'
long_check a_fault_does_not_move_the_run_to_ethernet 1 'port *:sim0 width=1'
check a_replacement_is_tested 1 node1,node4 'port node[14]:sim1 part=4129 board=NEW state=down'
long_check a_replacement_is_tested 1 node1,node4 'port node[14]:sim1 part=4129 board=NEW width=1'
long_check a_replacement_is_tested 0 '' 'port node1:sim0 board=NEW' 'port node1:sim1 board=NEWER'
long_check a_slower_spare_is_tested_and_warned_of
long_check hosts_that_lack_different_adapters_outvote_nobody
long_check storage_ports_of_smaller_hosts_replace_nothing
check a_recheck_says_why_it_leaves_ports_out
long_check an_idle_adapter_of_a_smaller_host_replaces_nothing
long_check a_replacement_is_tested 1 node1 'port node1 part=4129 board=NEW' 'port node1:sim1 state=down'
long_check a_spare_may_be_of_the_storage_model
long_check an_expected_rail_that_is_down_keeps_the_run_on_its_fabric
done_testing
