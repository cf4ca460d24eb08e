#!/usr/bin/env bash
# Each pattern against a link of known rate, and rails, on 4 hosts with 2 ports each.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 8 --rails 2

four=rxe0,rxe1,rxe2,rxe3

# reads_the_limit CELLS OPTION...
reads_the_limit() {
    printf 'node0 node1\nnode2:rxe2, 3\n' >pairs
    towards 1 rate 20mbit
    exits_but_for_noise 0 on_ports $four write_bw -D 150ms --no-retest "${@:2}"
    equal "$(rows out.csv status=ok)" "$1"
    timed near "$(column out.csv gbit_s dst_rank=1 | best)" 0.0197 7
    timed holds "$(column out.csv gbit_s src_rank=1 | best) > 0.04"
}

sum() {
    awk '{ total += $1 } END { print total }'
}

incast_shares_add_up_to_the_port() {
    towards 0 rate 20mbit
    exits_but_for_noise 0 on_ports $four --pattern incast --no-retest
    equal "$(rows out.csv status=ok dst_rank=0)" 3
    column out.csv gbit_s
    timed near "$(column out.csv gbit_s | sum)" 0.0197 7
}

# The queue holds what one sender has in flight, or what all of them have.
an_incast_into_a_queue_of() {
    allow_for_a_busy_host
    for port in 0 1 2 3; do towards $port rate 40mbit limit "$1"; done
    exits '[013]' on_ports $four -D 100ms --limits limits
    cat out
    jq -r '.findings[] | select(.severity == "fail" or (.kind | test("incast"))).kind' out.json >kinds
    [[ $(<kinds) =~ ^($2)$ ]] || fail "it found '$(<kinds)'"
    [[ ! $2 ]] || grep -q 'packets were lost' out
}

all_to_all_shares_a_port() {
    towards 0 rate 20mbit
    exits_but_for_noise 0 on_ports $four --pattern all-to-all --no-retest "$@"
    equal "$(rows out.csv status=ok concurrent_pairs=6)" 12
    timed near "$(jq '.steps[0].all_to_all.ports[0].received_gbit_s' out.json)" 0.0197 15
}

relayed_ranks_connect() {
    exits_but_for_noise 0 on_ports $four,rxe4,rxe5 --tree-width 2 --pattern bisection --rounds 2 -D 100ms --no-retest "$@"
    equal "$(rows out.csv status=ok)" 12
}

bisection_finds_its_slowest_flow() {
    towards 1 rate 5mbit
    exits_but_for_noise 0 on_ports $four --pattern bisection --rounds 2 -s 16k -D 1s --no-retest
    equal "$(rows out.csv status=ok concurrent_pairs=2)" 8
    column out.csv gbit_s dst_rank=1
    timed near "$(column out.csv gbit_s dst_rank=1 | best)" 0.0049 10
    grep -i 'slowest' out
}

# Ranks 0 and 1 reach 2 and 3 through one link, so two of the three matchings load it.
# A message of the load holds the link for 26.6 ms, and 3 to 4 wait ahead: 39.9 to 53.2 ms each way.
loaded_latency_sees_the_queue() {
    local crossing=('src_rank=[01]' 'dst_rank=[23]' status=ok)
    behind_uplink 2 3
    tc -n switch qdisc add dev uplink0 root netem rate 20mbit
    exits_but_for_noise 0 on_ports $four --pattern loaded-latency -s 2 -t 4 -D 1s --no-retest
    equal "$(rows out.csv role=loaded "${crossing[@]}")" 4
    column out.csv median_us role=loaded "${crossing[@]}" | tee medians
    timed holds "$(least <medians) > 37000"
    timed holds "$(best <medians) < 57000"
    timed holds "$(column out.csv min_us role=plain "${crossing[@]}" | best) < 3000"
}

a_fault_on_one_rail_blames_that_port() {
    towards 5 rate 20mbit
    exits 1 on_hosts 0 4 -D 60ms
    equal "$(failures out.json)" 'port node2'
    equal "$(jq -c '. as $run | [.findings[] | select(.severity == "fail") | .endpoints[] |
        $run.endpoints[.] | [.device, .rail]]' out.json)" '[["rxe5",1]]'
    equal "$(rows out.csv test=write_lat phase=sweep)" 28
}

# In the ring, port 2 meets only ports 1 and 3.
a_port_between_two_dead_ones_is_measured() {
    towards 1 loss 100%
    towards 3 loss 100%
    exits 1 on_ports $four,rxe4,rxe5,rxe6,rxe7 ping --pattern ring -u 12 --drain-list drain
    equal "$(<drain)" node1,node3
    holds "$(($(rows out.csv phase=retest status=ok src_rank=2) + $(rows out.csv phase=retest status=ok dst_rank=2))) >= 2"
}

# Field case 20.
rails_that_are_apart_are_no_fault() {
    set_apart 1 3 5 7
    exits_but_for_noise 0 on_hosts 0 4 write_lat -n 20
    equal "$(rows out.csv status=ok phase=sweep)" 12
    equal "$(rows out.csv phase=sweep)" 12
    equal "$(grep -c 'cannot reach each other' out)" 1
}

slow_check reads_the_limit 8 --pattern quick --rounds 2
slow_check reads_the_limit 6 --pattern one-to-all
slow_check reads_the_limit 8 --pattern ring
slow_check reads_the_limit 4 --pairs pairs
check incast_shares_add_up_to_the_port
slow_check an_incast_into_a_queue_of 150 'incast_loss|incast_collapse'
slow_check an_incast_into_a_queue_of 100 incast_collapse
slow_check an_incast_into_a_queue_of 64 incast_collapse
slow_check an_incast_into_a_queue_of 5000 ''
slow_check all_to_all_shares_a_port
slow_check all_to_all_shares_a_port -R
slow_check relayed_ranks_connect send_bw
slow_check relayed_ranks_connect write_bw -R
slow_check bisection_finds_its_slowest_flow
slow_check loaded_latency_sees_the_queue
slow_check a_fault_on_one_rail_blames_that_port
slow_check a_port_between_two_dead_ones_is_measured
slow_check rails_that_are_apart_are_no_fault
done_testing
