#!/usr/bin/env bash
# What goes wrong for people who test fabrics. README.md lists the cases.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

case_1_gid_tables_in_other_orders() {
    fabric 'hosts 3 layer=roce' 'port node1 gids=0/v2/ipv4,1/v1/ipv4,2/v2/link,3/v1/link' \
        'port node2 gids=0/v1/ipv4,1/v2/ipv6,2/v2/ipv4'
    run 0 ping
    equal "$(column csv addressing | tally)" '3 RoCE v2 IPv4'
    equal "$(jq '.endpoints[].gid_index' json | xargs)" '3 0 2'
}

case_2_sparse_gid_tables() {
    fabric 'hosts 2 layer=roce' 'port node0 gids=4/v1/link,7/v2/ipv4' \
        'port node1 gids=10/v1/ipv4,11/v2/ipv4'
    run 0 ping
    equal "$(counted gid_index)" '11 7'
}

case_3_a_flap_moves_the_gid() {
    fabric 'hosts 3 layer=roce' 'fault down port=node1 after_messages=10 for=1ms gid_shift=8'
    run_but_for_noise 1 ping write_lat -n 10
    equal "$(faults)" 'port node1'
    all_ok 3 test=write_lat
    findings flap | says /dev/stdin '^node1 '
    says stats 'host=node1 .*gid_index=[0-9,]*11'
}

case_4_a_port_needs_a_grh() {
    fabric 'hosts 3' 'port node1 grh_required=yes'
    measure send_lat -n 10 -c "$1"
    all_ok 3
}

case_5_mtus_differ() {
    fabric 'hosts 3' 'port node2 mtu=1024'
    run 0 ping
    equal "$(column csv mtu_bytes dst_host=node2 | distinct)" 1024
    equal "$(column csv mtu_bytes dst_host=node1)" 4096
    findings mtu | says /dev/stdin '^node2 .*MTU is 1024'
}

case_6_infiniband_and_ethernet_ports() {
    fabric 'hosts 2 ports=2' 'port *:sim1 layer=roce'
    run 0 ping -d sim0,sim1
    all_ok 2
    equal "$(rows csv src_device=sim0 dst_device=sim1)" 0
    echo 'node0:sim0 node1:sim1' >listed
    refused 'node0 sim0 .*node1 sim1' launch ping -d sim0,sim1 --pairs listed
}

case_7_a_narrow_port_is_named_before_traffic() {
    fabric 'hosts 3' 'port node1 width=1'
    exits 1 launch devices
    says out 'node1 sim0 port 1: slow or narrow link'
    says out 'Seen: link is 1x QDR'
    equal "$(counted messages)" 0
}

case_8_too_little_locked_memory() {
    fabric 'hosts 3' 'port node1 memlock=65536'
    # shellcheck disable=SC2016 # each rank expands these
    wrapper=(bash -c '[[ $SIMNIC_HOST != node1 ]] || ulimit -l 64; exec "$@"' bash)
    refused 'node1 .*[0-9]+ (bytes|KiB).*ulimit -l' launch
    says err '64 KiB|65536'
    equal "$(counted messages)" 0
}

case_11_no_figure_comes_from_the_cpu_frequency() {
    fabric 'fabric latency=5ms' 'hosts 2'
    measure read_lat -n 20
    timed near "$(column csv min_us)" 10000 10
    equal "$(grep -Ec 'cpuinfo|cpufreq' "$RDMABENCH" || :)" 0
}

case_14_sizes_past_the_limit() {
    fabric 'hosts 2' 'port node1 max_msg=1m'
    refused 'node1 .*limit of 1048576' launch write_bw -s 2M
    refused 'limit of 1073741824' launch write_bw -s 5G
    equal "$(counted messages)" 0
}

# Every size finds the bytes of the one before, and a marker of one byte wraps at 256.
case_15_a_reused_buffer_shows_no_false_arrival() {
    fabric 'fabric latency=150us' 'hosts 2'
    measure write_lat -s 64,1,2,8,9,63 -n 300
    all_ok 6
    holds "$(column csv mean_us | least) >= 149"
}

case_16_one_pair_times_out() {
    fabric 'hosts 4' 'fault stall port=node1 peer=node3'
    run 1 ping --timeout 1 --no-retest
    equal "$(column csv status src_host=node1 dst_host=node3)" timeout
    equal "$(rows csv status=ok)" 5
    equal "$(failures json)" 'pair node1 node3'
}

case_17_status_12_in_words() {
    fabric 'hosts 2 layer=roce mtu=1024' 'fault blackhole port=node1'
    run 1 ping -u 8
    local words
    for words in 'retry counter exceeded' 'status 12' 'check the cables' 'node0 sim0 port 1' \
        'node1 sim0 port 1' '::ffff:.*::ffff:' 'MTU 1024'; do
        sed -n '2s/.*"at /at /p' csv | says /dev/stdin "$words"
    done
}

case_18_the_worst_window_shows_a_stall() {
    fabric 'hosts 2 rate=40mbit' 'fault stall port=node1 after_messages=600 for=30ms'
    measure write_bw -s 4k -t 8 -n 1800
    timed holds "$(column csv worst_gbit_s dst_host=node1) < 0.6 * $(column csv gbit_s dst_host=node1)"
}

case_19_a_size_reads_alike_alone_and_in_a_sweep() {
    fabric 'hosts 2 rate=20mbit'
    measure write_bw -s 1k:8k -n 100
    local swept
    swept=$(column csv gbit_s size_bytes=8192 | best)
    measure write_bw -s 8k -n 100
    timed near "$(column csv gbit_s | best)" "$swept" 10
}

case_21_partitions_by_value() {
    fabric 'host node0 pkeys=0x7fff,0x8001,0x8002' 'host node1 pkeys=0x7fff,0x8002,0x0003,0x8001'
    run 0 ping --pkey 0x8002
    equal "$(column csv pkey)" $((0x8002))
    refused 'node0 .*0x8005' launch ping --pkey 0x8005
    fabric 'host node0 pkeys=0x7fff,0x8001' 'host node1 pkeys=0x7fff,0x0003,0x8001'
    run 0 ping
}

case_22_service_level_and_traffic_class() {
    fabric 'hosts 2 layer=roce'
    run 0 ping -S 3 --tclass 106
    equal "$(counted sl) $(counted tclass)" '3 106'
    equal "$(column csv service_level) $(column csv traffic_class)" '3 106'
    refused '-S cannot be applied under rdma_cm' launch ping -S 3 -R
}

case_23_relaxed_ordering_is_an_option() {
    fabric 'hosts 2'
    measure write_lat write_bw -n 10
    equal "$(column csv relaxed_ordering | xargs)" '0 1 1'
    local flags
    flags=$(counted mr_flags)
    measure write_lat write_bw -n 10 --disable_pcie_relaxed
    equal "$(column csv relaxed_ordering | xargs)" '0 0 0'
    [[ $(counted mr_flags) != "$flags" ]]
}

case_24_a_device_without_rc() {
    fabric 'hosts 2 rc=no'
    refused 'no RC transport; send_lat and send_bw can run with -c UD' launch
    measure send_lat send_bw -c UD -n 100
    all_ok 3
    equal "$(column csv signal_every | distinct)" 1
}

case_6_the_larger_fabric_is_tested_and_hosts_without_it_are_named() {
    fabric 'hosts 2 ports=3 speed=HDR' 'port *:sim[12] layer=roce speed=EDR width=1'
    run 0 ping
    equal "$(column csv src_device)" sim0
    fabric 'hosts 4 speed=HDR' 'port node[23] layer=roce speed=EDR'
    run 3 ping
    says out 'node3 sim0 port 1: its host has no InfiniBand port'
}

case_21_different_partitions_are_named() {
    fabric 'host node0 pkeys=0xffff,0x8001' 'host node1 pkeys=0x8002'
    run 1 ping -u 8
    says csv 'different partitions .*--pkey'
}

# A host that may run the subnet manager is often the only full member of the default partition.
case_21_each_pair_finds_a_partition_that_it_shares() {
    fabric 'hosts 4 pkeys=0x7fff,0x8001' 'port node1 pkeys=0xffff,0x8001' \
        'port node2 pkeys=0x8009,0x7fff,0x8001'
    run 0 ping
    equal "$(column csv pkey | sort -u)" $((0x8001))
    run 0 send_lat -c UD -n 100
    fabric 'hosts 3 pkeys=0xffff' 'port node1 pkeys=0x8001,0x7fff'
    run 0 ping
}

hosts_that_refuse_their_own_packets_only_warn() {
    fabric 'hosts 2 ports=2 layer=roce' 'fault blackhole port=node0:sim0 peer=node0:sim1' \
        'fault blackhole port=node1:sim0 peer=node1:sim1'
    run 0 ping -u 8
    equal "$(rows csv status=ok)" 4
    findings host_routing | says /dev/stdin 'no two Ethernet ports'
}

check case_1_gid_tables_in_other_orders
long_check case_2_sparse_gid_tables
check case_3_a_flap_moves_the_gid
long_check case_4_a_port_needs_a_grh RC
check case_4_a_port_needs_a_grh UD
check case_5_mtus_differ
check case_6_infiniband_and_ethernet_ports
check case_7_a_narrow_port_is_named_before_traffic
check case_8_too_little_locked_memory
long_check case_11_no_figure_comes_from_the_cpu_frequency
long_check case_14_sizes_past_the_limit
long_check case_15_a_reused_buffer_shows_no_false_arrival
long_check case_16_one_pair_times_out
check case_17_status_12_in_words
long_check case_18_the_worst_window_shows_a_stall
long_check case_19_a_size_reads_alike_alone_and_in_a_sweep
long_check case_21_partitions_by_value
check case_22_service_level_and_traffic_class
long_check case_23_relaxed_ordering_is_an_option
check case_24_a_device_without_rc
long_check case_6_the_larger_fabric_is_tested_and_hosts_without_it_are_named
check case_21_different_partitions_are_named
long_check case_21_each_pair_finds_a_partition_that_it_shares
check hosts_that_refuse_their_own_packets_only_warn
done_testing
