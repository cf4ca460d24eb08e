#!/usr/bin/env bash
# Every kernel on the strict device as InfiniBand, and the data checks.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

latencies=write_lat,read_lat,send_lat,atomic_lat
streams=write_bw,read_bw,send_bw,atomic_bw

no_leaks() {
    equal "$(for kind in qps cqs mrs pinned others; do counted "leaked_$kind"; done | distinct)" 0
}

# runs TESTS [OPTION...]: a size that goes inline, and a full packet
runs() {
    fabric 'hosts 2'
    measure "$@" -s 2,4k -D 5ms
    equal "$(column csv status | distinct)" ok
    equal "$(column csv test | distinct)" "$(tr , '\n' <<<"$1" | distinct)"
    equal "$(column csv addressing | distinct)" LID
    no_leaks
}

options_take_effect() {
    runs $streams -q 3 -t 64 -r 128 -l 4 -Q 8 -I 0 -m 1024 -o 2 --use_srq --use_old_post_send
    local name expected=(qps=3 tx_depth=64 post_list=4 signal_every=8 inline_bytes=0
        mtu_bytes=1024 outstanding_reads=2 srq=1 new_post_api=0 rx_depth=128)
    for name in "${expected[@]}"; do
        equal "${name%=*}=$(column csv "${name%=*}" | distinct)" "$name"
    done
    equal "$(counted mtu)" 1024
}

a_device_without_the_new_calls_gets_the_old() {
    fabric 'hosts 2' 'port node1 extended=no max_inline=0 max_wr=64 max_rd_atomic=1'
    measure $latencies,$streams,ping -D 5ms
    all_ok 13
    equal "$(column csv new_post_api | distinct)" 0
}

sixty_four_ranks_pass_with_the_resources_of_eight() {
    local kind few=
    fabric 'hosts 64'
    ranks=(-np 8)
    measure -n 8 -s 4k
    for kind in qps cqs pinned; do few+=" $(counted peak_$kind)"; done
    ranks=()
    LIMIT_S=900 measure -n 8 -s 4k
    all_ok 2016 test=ping
    all_ok 2016 test=write_lat
    all_ok 4032 test=write_bw
    equal "$(faults)" ''
    equal "$(wc -l <stats)" 64
    equal " $(counted peak_qps) $(counted peak_cqs) $(counted peak_pinned)" "$few" # field case 9
    no_leaks
}

ping_catches_corruption() {
    fabric 'hosts 4' 'fault corrupt port=node2 dir=in min_size=1k offset=777 every=1'
    run 1 ping
    equal "$(failures json)" 'port node2'
    equal "$(rows csv phase=sweep status=corrupt)" 3
    equal "$(rows csv phase=sweep status=ok)" 3
    says csv 'at node2 sim0 port 1: .*offset 777\b.*expected 0x[0-9a-f]+, found 0x[0-9a-f]+'
}

# verify_catches_corruption TESTS SIZE OFFSET [OPTION...]
verify_catches_corruption() {
    fabric 'hosts 2' "fault corrupt port=node1 min_size=$2 offset=$3 every=7"
    run 1 "$1" --verify -s "$2" -n 200 --no-retest "${@:4}"
    equal "$(column csv status | distinct)" corrupt
    equal "$(column csv test | distinct)" "$(tr , '\n' <<<"$1" | distinct)"
    equal "$(grep -Ec "at node[01] sim0 port 1: .*offset $3\b.*expected 0x.*, found 0x" csv)" \
        "$(rows csv)"
    equal "$(failures json)" 'pair node0 node1'
}

# The last byte lands 2 ms before the rest, on the way out and on the way back.
reordering_never_ends_an_iteration_early() {
    fabric 'hosts 2 in_order=no' 'fault reorder port=node1 delay=2ms min_size=9'
    measure write_lat -s 9,64,4k -n 20 "$@"
    all_ok 3
    holds "$(column csv mean_us | least) >= 1900"
}

an_error_is_told_ahead_of_its_flushes() {
    fabric 'hosts 2' 'fault error port=node0 status=10 after_messages=100 flush_first=yes count=1'
    run 1 "$1" -n 1000 --no-retest
    equal "$(rows csv status=completion_error)" 1
    says csv ',"?at node0 sim0 port 1: remote access error \(completion status 10'
}

an_asynchronous_event_is_told() {
    fabric 'hosts 2' 'fault event type=qp_fatal port=node1 after_messages=100'
    run 1 "$@" --no-retest
    says csv 'node1 sim0 port 1: .*asynchronous event: local work queue catastrophic error'
}

loss_is_counted() {
    fabric 'hosts 2 rate=100mbit' 'fault loss port=node1 dir=in every=10 min_size=1k'
    measure send_bw -c "$1" -s 1k -n 400
    near "$(column csv lost_pct dst_host=node1)" 10 20
    equal "$(column csv lost_pct dst_host=node0)" 0
}

check runs $latencies,$streams,ping
check runs $latencies,$streams -e
check runs $latencies,$streams --verify
check runs $latencies,$streams --use_old_post_send -A CMP_AND_SWAP
check runs $streams -b -q 2 -l 1
check runs $streams -b -q 2 -e --verify -A CMP_AND_SWAP
check runs write_lat,send_lat,write_bw,send_bw --write_with_imm --use_srq
check runs write_lat,send_lat,write_bw,send_bw -c UC
check runs write_lat,send_lat,write_bw,send_bw -c UC -b -e --verify
check runs send_lat,send_bw -c UD
check runs send_lat,send_bw -c UD -b -q 2 --use_srq --verify
check options_take_effect
check a_device_without_the_new_calls_gets_the_old
check ping_catches_corruption
check verify_catches_corruption write_lat,read_lat,send_lat,write_bw,read_bw,send_bw 1024 777
check verify_catches_corruption write_lat,write_bw 1024 1023 --write_with_imm
check verify_catches_corruption send_lat,send_bw 1024 0 -c UD
check verify_catches_corruption atomic_lat,atomic_bw 8 0
long_check verify_catches_corruption atomic_lat,atomic_bw 8 0 -A CMP_AND_SWAP
long_check reordering_never_ends_an_iteration_early
check reordering_never_ends_an_iteration_early --verify
long_check an_error_is_told_ahead_of_its_flushes send_lat
check an_error_is_told_ahead_of_its_flushes send_bw
check an_error_is_told_ahead_of_its_flushes write_lat
check an_asynchronous_event_is_told send_lat -n 100000
check an_asynchronous_event_is_told write_bw -D 1s -u 18
long_check loss_is_counted UC
check loss_is_counted UD
long_check sixty_four_ranks_pass_with_the_resources_of_eight
done_testing
