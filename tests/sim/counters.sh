#!/usr/bin/env bash
# What each kind of counter does to the verdict.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

# rises STATUS COUNTER BY [LINE...]: once, at node1.
rises() {
    fabric 'hosts 3 layer=roce speed=EDR' "port node1 ${2/#[bp]*/ethtool\/rx_packets}=0" \
        "fault counter port=node1 counter=$2 by=$3 after_messages=5" "${@:4}"
    run "$1" ping --save saved
}

symbol_errors_fail_their_port() {
    fabric 'fabric latency=1us' 'hosts 4 speed=SDR rate=link' \
        'fault counter port=node1 counter=counters/symbol_error by=5000 period=200ms for=10ms'
    accept 1 -s 1M
    found fail error_counters node1:sim0
    findings error_counters | says /dev/stdin 'symbol_error \+[0-9]{4,}, an error rate of [0-9.]+e-[0-9]+'
    equal "$(drained)" node1
}

# fails COUNTER WORDS
fails() {
    rises 1 "$1" 40
    found fail error_counters node1:sim0
    findings error_counters | says /dev/stdin "$2 \\+40"
}

warns() {
    rises 0 "$@"
    found warn error_counters node1:sim0
}

congestion_is_a_remark() {
    rises 0 "$1" 100000
    found
    states "Congestion, which is no fault by itself, was counted \\(such as ${1#*/}"
}

corrected_bits_are_nothing() {
    rises 0 ethtool/rx_corrected_bits_phy 100000
    found
}

errors_within_the_bit_error_rate_do_not_fail() {
    rises 1 counters/symbol_error 40
    jq -c 'if .cells.samples then .cells.samples = 1e8 else . end' saved >longer
    reports 0 longer --json json
    found warn error_counters node1:sim0
}

a_saturated_counter_warns() {
    fabric 'hosts 3' 'port node1 counters/symbol_error=65535'
    run 0 ping
    found warn saturated_counter node1:sim0
}

old_errors_are_nothing() {
    fabric 'hosts 3' 'port node1 counters/symbol_error=5000'
    run 0 ping
    found
}

damage_at_every_port_drains_nobody() {
    fabric 'hosts 4' 'fault counter port=* counter=counters/port_rcv_errors by=40 after_messages=5'
    run 1 ping --drain-list drain
    equal "$(jq -r '.findings[].scope' json) $(<drain)" 'fabric '
}

damage_that_is_passed_on_hides_no_source() {
    fabric 'hosts 4' 'fault counter port=* counter=counters/port_rcv_errors by=4 after_messages=5' \
        "fault counter port=node1 counter=$1 by=5000 after_messages=5"
    run 1 ping --drain-list drain
    equal "$(jq -r '.findings[].scope' json | distinct) $(<drain)" 'fabric port node1'
}

damage_on_a_whole_leaf_drains_nobody() {
    two_leaves 'fault counter port=node[345] counter=counters/port_rcv_errors by=40 after_messages=5'
    run 1 ping --topology topology --drain-list drain
    equal "$(failures json) $(<drain)" 'fabric node3 node4 node5 '
}

a_fatal_error_fails_its_port() {
    fabric 'hosts 3' 'fault event type=device_fatal port=node1 after_messages=20'
    run 1 ping --timeout 0.3
    equal "$(failures json)" 'port node1'
}

a_killed_run_has_saved_its_errors() {
    fabric 'hosts 3' 'fault counter port=node1 counter=counters/symbol_error by=5000 after_messages=5'
    start write_bw -D 400ms --no-retest
    await_rounds 3
    signal KILL 0
    finish
    reopen 1
    equal "$(faults)" 'port node1'
}

check symbol_errors_fail_their_port
check fails hw_counters/rx_icrc_encapsulated rx_icrc_encapsulated
check fails netdev/rx_crc_errors 'rx_crc_errors of sim[0-9]p0'
check fails ethtool/rx_fec_uncorrectable_blocks 'rx_fec_uncorrectable_blocks of sim[0-9]p0'
check fails pcie/aer_dev_nonfatal 'aer_dev_nonfatal of 0000:10:00.0'
check fails bridge/aer_dev_fatal 'aer_dev_fatal of 0000:00:[0-9a-f.]+'
check warns pcie/aer_dev_correctable 40
check warns counters/symbol_error 1
check congestion_is_a_remark counters/port_xmit_wait
long_check fails ethtool/rx_align_err_frames 'rx_align_err_frames of sim[0-9]p0'
check fails ethtool/rx_jabbers_phy 'rx_jabbers_phy of sim[0-9]p0'
check congestion_is_a_remark ethtool/rx_prio3_pause
check congestion_is_a_remark ethtool/rx_discards_phy
check corrected_bits_are_nothing
check errors_within_the_bit_error_rate_do_not_fail
check a_saturated_counter_warns
check old_errors_are_nothing
check damage_at_every_port_drains_nobody
check damage_that_is_passed_on_hides_no_source counters/symbol_error
check damage_that_is_passed_on_hides_no_source counters/port_rcv_errors
check damage_on_a_whole_leaf_drains_nobody
check a_fatal_error_fails_its_port
long_check a_killed_run_has_saved_its_errors
done_testing
