#!/usr/bin/env bash
# Every kernel on every transport of both drivers, and the protocol rules that they do not enforce.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 2 --siw 4

rxe=rxe0,rxe1
siw=siw2,siw3
sends=send_lat,send_bw
writes=write_lat,write_bw
reads=read_lat,read_bw,ping
atomics=atomic_lat,atomic_bw

all_ok() {
    local test
    for test in ${1//,/ }; do
        holds "$(rows out.csv "test=$test" status=ok) > 0"
    done
    equal "$(rows out.csv status=ok)" "$(rows out.csv)"
    equal "$(rows out.csv samples=0)" 0
}

# runs DEVICES TESTS OPTION...
runs() {
    exits_but_for_noise 0 on_ports "$1" "$2" -n 40 --no-retest "${@:3}"
    all_ok "$2"
}

# combination DEVICES TESTS TRANSPORT ADDRESSING WAIT
combination() {
    local options=(-c "$3")
    [[ $4 != rdma_cm ]] || options+=(-R)
    [[ $5 != events ]] || options+=(-e)
    runs "$1" "$2" "${options[@]}"
    equal "$(rows out.csv "transport=$3" "addressing=$4.*" "wait=${5/poll/spin|yield}")" "$(rows out.csv)"
    # Two ends that spin leave the driver no core, which halves the rate.
    equal "$(rows out.csv 'test=send_.*' wait=spin)" 0
}

is_refused() {
    refused "$1" on_ports "${@:2}"
}

is_refused_anywhere() {
    refused "$1" "$RDMABENCH" "${@:2}"
}

what_a_device_lacks_is_skipped_by_name() {
    exits_but_for_noise 3 on_ports $siw send_lat,$atomics,write_lat -e -n 10
    equal "$(column out.csv test status=unsupported | uniq | xargs)" "atomic_lat atomic_bw write_lat"
    equal "$(rows out.csv test=send_lat phase=sweep status=ok)" 1
    grep -q 'atomic_lat.*no atomic operations' out.json
    grep -q 'write_lat.*immediate data' out.json
}

long_messages_are_seen_whole() {
    runs "$1" write_lat -s 1,8,9,5000
    equal "$(column out.csv method | xargs)" "direct direct $2 $2"
}

# A spare copy of a mark, found by a wait's first look, must not spoil that wait's deadline.
no_wait_times_out_early() {
    runs $rxe send_lat -c UC -e -s "$(seq -s, 1 100)"
}

loss_is_counted() {
    towards 1 loss 20%
    exits 1 on_ports $rxe "$2" -c "$1" -s 1k -n 100 -t 8 --no-retest
    all_ok "$2"
    local lost
    for lost in $(column out.csv lost_pct src_rank=0); do holds "$lost > 3 && $lost < 50"; done
}

a_black_hole_ends() {
    towards "${1: -1}" loss 100%
    exits 1 on_ports "$@" --timeout 500ms --no-retest
    equal "$(rows out.csv status=ok)" 0
}

a_limited_link_reads_its_limit() {
    towards "${1: -1}" rate 20mbit
    from_port "${1: -1}" rate 20mbit
    exits_but_for_noise 0 on_ports "$1" write_bw send_bw read_bw -D 500ms
    local test
    for test in write_bw send_bw read_bw; do
        column out.csv gbit_s "test=$test"
        timed near "$(column out.csv gbit_s "test=$test" | best)" 0.0197 7
    done
}

the_acceptance_run_passes_on_four_iwarp_hosts() {
    allow_for_a_busy_host
    exits 0 on_hosts 2 4 --limits limits
    equal "$(rows out.csv phase=sweep role=plain status=ok addressing=rdma_cm)" $((6 + 6 + 12))
    equal "$(rows out.csv test=incast_bw status=ok addressing=rdma_cm)" 3
}

# 34 sizes on 6 pairs.
two_hundred_iwarp_connections_close_cleanly() {
    exits_but_for_noise 0 on_ports siw2,siw3,siw4,siw5 write_bw -b -n 50 --no-retest -s "$(seq -s, 4000 100 7300)"
    equal "$(rows out.csv)" $((2 * 204))
    all_ok write_bw
    equal "$(jq '[.notes[] | select(.kind == "event")] | length' out.json)" 0
}

traced() {
    mkdir logs
    RANK_ENV=("LD_PRELOAD=$top_builddir/tests/trace/libtrace.so" "TRACE_DIR=$PWD/logs" "$@")
}

# keeps_the_rules DEVICES TESTS COUNTS OPTION...: COUNTS are the checks that must have been made.
keeps_the_rules() {
    traced
    runs "$1" "$2" "${@:4}"
    sort -n logs/* | awk -v ping="$([[ $2 == ping ]] && echo 1)" -f "$top_srcdir/tests/trace/rules.awk" | tee counts
    local count
    for count in connections matched_sends closes ${3//,/ }; do grep -Eq "\b$count=[1-9]" counts; done
}

an_error_is_told_ahead_of_its_flushes() {
    traced TRACE_BAD_RKEY=12
    exits 1 on_ports $rxe write_bw -n 200 -t 64 --no-retest
    grep -Eq '^[^ ]+ [^ ]+ wc [^ ]+ [^ ]+ 5 ' logs/*
    equal "$(grep -c 'completion_error.*remote access error (completion status 10' out.csv)" 2
    equal "$(grep -c 'status 5' out.csv)" 0
}

a_stranger_is_rejected() {
    traced "TRACE_LISTEN_WAIT=$PWD/go"
    on_ports "$1" write_lat -R -n 40 --timeout 20s >out 2>err &
    local run=$! listener='' try bytes strangers=()
    for ((try = 0; try < 300 && ! ${#listener}; try++)); do
        sleep 0.1
        listener=$(cat logs/* 2>/dev/null | awk '$3 == "listen" { print $4, $5 }' || true)
    done
    for bytes in 0 56; do
        # shellcheck disable=SC2086 # an address and a port
        "$top_builddir/tests/trace/stranger" "$2" $listener $bytes >"stranger$bytes" &
        strangers+=($!)
    done
    sleep 2
    touch go
    wait "$run"
    all_ok write_lat
    for try in "${strangers[@]}"; do wait "$try"; done
    cat stranger*
    equal "$(cat logs/* | grep -c ' reject ')" 2
    equal "$(cat stranger* | grep -c 'private_data=.*[1-9a-f]')" 0
}

# RC and UD meet each way to connect and each way to wait; FULL=1 has every combination.
check combination $rxe $writes,$sends,$reads,$atomics RC RoCE poll
check combination $rxe $writes,$sends,$reads,$atomics RC rdma_cm events
slow_check combination $rxe $writes,$sends,$reads,$atomics RC RoCE events
slow_check combination $rxe $writes,$sends,$reads,$atomics RC rdma_cm poll
check combination $rxe $sends UD RoCE events
slow_check combination $rxe $sends UD rdma_cm poll
slow_check combination $rxe $sends UD RoCE poll
slow_check combination $rxe $sends UD rdma_cm events
check combination $rxe $writes,$sends UC RoCE poll
slow_check combination $rxe $writes,$sends UC RoCE events
check combination $siw $writes,$sends,$reads RC rdma_cm poll
slow_check combination $siw write_bw,$sends,$reads RC rdma_cm events

for test in ${reads//,/ } ${atomics//,/ }; do
    slow_check is_refused_anywhere "$test cannot run on UC" "$test" -c UC
    slow_check is_refused_anywhere "$test cannot run on UD" "$test" -c UD
done
for test in ${writes//,/ }; do check is_refused_anywhere "$test cannot run on UD" "$test" -c UD; done
check is_refused_anywhere 'rdma_cm cannot connect UC' send_lat -c UC -R
check is_refused 'send_bw.*must fit in the MTU of 4096' $rxe send_bw -c UD -s 8k
check is_refused 'send_lat.*siw2.*no UC transport' $siw send_lat -c UC
check is_refused 'send_lat.*siw2.*no UD transport' $siw send_lat -c UD
slow_check is_refused '-I 600 is above.*limit of 512' $rxe write_lat -I 600
slow_check is_refused '-S cannot be applied under rdma_cm' $rxe write_lat -R -S 3
slow_check is_refused 'rxe0.* is RoCE and .*siw2.* is iWARP' rxe0,siw2 write_lat
check what_a_device_lacks_is_skipped_by_name

check runs $rxe $writes,$sends,$reads,$atomics --verify -b -q 3 -A CMP_AND_SWAP --use_srq
slow_check runs $rxe $writes,$sends,$atomics --write_with_imm --use_old_post_send -s 100 -l 4 -Q 2 -m 1024 \
    -u 16 -o 4 --tclass 32 --pkey 0xffff -x 1 -H
slow_check runs $rxe $sends -c UD -R -q 2 -b --verify -T 32
check runs $siw $writes,$sends,$reads --verify -b -q 2 --use_srq
slow_check long_messages_are_seen_whole $rxe immediate
slow_check long_messages_are_seen_whole $siw 'whole message'
slow_check loss_is_counted UC $writes
check no_wait_times_out_early
check loss_is_counted UD $sends
slow_check a_black_hole_ends $rxe send_lat -c UD
slow_check a_black_hole_ends $rxe write_lat -R
check a_black_hole_ends $siw write_bw
slow_check a_limited_link_reads_its_limit $rxe
slow_check a_limited_link_reads_its_limit $siw
slow_check the_acceptance_run_passes_on_four_iwarp_hosts
slow_check two_hundred_iwarp_connections_close_cleanly

check keeps_the_rules $rxe $writes,$sends,$atomics receives -r 16 -q 2 -b
check keeps_the_rules $siw $writes,$sends accepts -r 16 -s 100
slow_check keeps_the_rules $rxe ping ping_writes
check keeps_the_rules $siw ping ping_writes,accepts
check an_error_is_told_ahead_of_its_flushes
check a_stranger_is_rejected $rxe 192.0.2.1
slow_check a_stranger_is_rejected $siw 192.0.2.5
done_testing
