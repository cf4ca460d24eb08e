#!/usr/bin/env bash
# Ranks that relay for each other, as in a large job, and queue pairs that serve again.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

# every_flow_runs CELLS OPTION...: the flows of a round overlap, so they wait at barriers.
every_flow_runs() {
    fabric 'hosts 6'
    measure --tree-width 2 --pattern bisection --rounds 2 -D 30ms "${@:2}"
    all_ok "$1"
}

threads_are_reached_through_their_rank() {
    fabric 'hosts 5 ports=2'
    ranks=(--per-host 1)
    measure --tree-width 2 -n 8 -H
    all_ok 45 test=write_lat
    all_ok 90 test=write_bw
    says out '^PASS'
}

# With a core each, all pairs of a round run at once, and their orders come as runs.
workers_derive_their_jobs() {
    fabric 'hosts 9'
    wrapper=(env -u HWLOC_COMPONENTS 'HWLOC_SYNTHETIC=core:16 pu:1' HWLOC_THISSYSTEM=0)
    exits '[013]' launch write_bw -s 4k -n 4 --tree-width 2 --no-retest --csv csv
    all_ok 72 concurrent_pairs=4
    equal "$(paste <(column csv src_rank) <(column csv dst_rank) | sort -u | wc -l)" 72
}

many_segments_keep_in_step() {
    fabric 'hosts 6 speed=SDR rate=link'
    measure --tree-width 2 --pattern bisection --rounds 1 "$1" -D 600ms --timeout 0.5 --stall-timeout 2
    all_ok 6
    timed near "$(column csv gbit_s | least)" 8 15
}

# Its peer is waiting for its address, and it for the barrier.
a_port_that_goes_down_before_a_barrier_hangs_nothing() {
    fabric 'hosts 4' 'fault down port=node1 after_messages=50'
    LIMIT_S=60 run 1 --pattern bisection --rounds 3 -D 20ms -u 10 --timeout 1 "$@"
    equal "$(faults)" 'port node1'
}

# Rank 7 gets its orders through rank 5, and its mail through ranks 4 and 6.
a_lost_rank_is_named_and_not_its_subtree() {
    fabric 'hosts 8'
    echo 'node0 node7' >pairs
    start --tree-width 2 ping --pairs pairs --soak 1h --timeout 0.5 --stall-timeout 2
    await_rounds 2
    signal STOP "$1"
    finish
    equal "$status" 3
    says out "lost rank $1 on node$1 sim0 port 1: it has not answered"
}

a_rank_that_is_lost_in_a_long_round_is_named() {
    fabric 'hosts 6 rate=100mbit'
    LIMIT_S=30 start --tree-width 2 --pattern bisection -s 4k -D 1000s --timeout 0.5 --stall-timeout 2
    until [[ -s saved ]]; do sleep 0.05; done
    sleep 0.5
    signal STOP 4
    finish
    equal "$status" 3
    says out 'lost rank 4 on node4 sim0 port 1: it has not answered'
}

unreliable_flows_overlap() {
    fabric 'switch s rate=400mbit' 'hosts 8 switch=s'
    measure write_bw -c UC --tree-width 2 --pattern bisection --rounds 3 -s 4k -D 200ms
    all_ok 24
    timed near "$(jq '[.steps[0].bisection[].total_gbit_s] | max' json)" 0.4 15
}

ranks_that_disagree_on_the_tree_are_refused() {
    fabric 'hosts 8'
    # shellcheck disable=SC2016 # each rank expands these
    wrapper=(sh -c 'exec "$@" --tree-width $((2 + ${OMPI_COMM_WORLD_RANK:-$PMI_RANK}))' sh)
    refused 'other options than rank 0' launch ping
}

# Opening a port makes some too.
queue_pairs_serve_again() {
    local opening
    fabric 'hosts 5 create_time=1ms modify_time=250us'
    exits 0 launch write_bw --dry-run
    opening=$(counted made_qps)
    measure write_bw -n 8 -q 2
    all_ok 20
    equal "$(counted made_qps)" $((opening + 2))
}

check every_flow_runs 12 write_bw
long_check every_flow_runs 36 send_bw read_bw atomic_bw
long_check every_flow_runs 12 send_bw -c UD
check threads_are_reached_through_their_rank
check workers_derive_their_jobs
long_check many_segments_keep_in_step write_bw
long_check many_segments_keep_in_step send_bw
check a_port_that_goes_down_before_a_barrier_hangs_nothing
long_check a_port_that_goes_down_before_a_barrier_hangs_nothing --tree-width 2
check a_lost_rank_is_named_and_not_its_subtree 4
check a_lost_rank_is_named_and_not_its_subtree 5
slow_check a_lost_rank_is_named_and_not_its_subtree 6
slow_check a_lost_rank_is_named_and_not_its_subtree 7
long_check a_rank_that_is_lost_in_a_long_round_is_named
long_check unreliable_flows_overlap
slow_check ranks_that_disagree_on_the_tree_are_refused
check queue_pairs_serve_again
done_testing
