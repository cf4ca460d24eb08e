#!/usr/bin/env bash
# One bad link among equal-cost paths, on Linux routers: 2 leaves of 2 hosts each, and 3 spines.
# Usage: clos.sh [RUNS]. With RUNS, the healthy, lossy and limited cases run so often, and no other.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 4

spines=(0 1 2)

# router NAME. It hashes on addresses and UDP ports, and answers every probe.
router() {
    ip netns add "$1"
    ip netns exec "$1" sh -c 'cd /proc/sys/net/ipv4 && echo 1 >ip_forward && echo 0 >icmp_ratelimit &&
        echo 3 >fib_multipath_hash_policy && echo 0x37 >fib_multipath_hash_fields'
}

# Leaf L is 203.0.113.(L+1) to its hosts. On their link, it is 198.18.S.(4L+1) and spine S has the next.
build_clos() {
    local leaf spine port ways
    for spine in "${spines[@]}"; do router "spine$spine"; done
    for leaf in 0 1; do
        router "leaf$leaf"
        ways=
        for spine in "${spines[@]}"; do
            ip -n "leaf$leaf" -batch - <<END
link add up$spine mtu 4200 type veth peer name down$leaf mtu 4200 netns spine$spine
addr add 198.18.$spine.$((4 * leaf + 1))/30 dev up$spine
link set up$spine up
END
            ip -n "spine$spine" -batch - <<END
addr add 198.18.$spine.$((4 * leaf + 2))/30 dev down$leaf
link set down$leaf up
route add 192.0.2.$((2 * leaf + 1)) via 198.18.$spine.$((4 * leaf + 1))
route add 192.0.2.$((2 * leaf + 2)) via 198.18.$spine.$((4 * leaf + 1))
END
            ways+=" nexthop via 198.18.$spine.$((4 * leaf + 2))"
        done
        ip -n "leaf$leaf" -batch - <<<"route add default $ways"
        for port in $((2 * leaf)) $((2 * leaf + 1)); do
            ip -n switch link set "p$port" netns "leaf$leaf"
            ip -n "leaf$leaf" -batch - <<END
link set p$port address 02:00:00:00:01:00 up
addr add 203.0.113.$((leaf + 1))/32 dev p$port
route add 192.0.2.$((port + 1)) dev p$port
END
            ip -batch - <<END
route replace 192.0.2.0/24 via 203.0.113.$((leaf + 1)) dev h$port onlink table $((1000 + port))
neigh add 203.0.113.$((leaf + 1)) lladdr 02:00:00:00:01:00 dev h$port nud permanent
END
            await_state "$port" ACTIVE
        done
    done
}

mend() {
    local leaf spine
    for leaf in 0 1; do
        for spine in "${spines[@]}"; do
            tc -n "leaf$leaf" qdisc del dev "up$spine" root 2>/dev/null || true
            tc -n "spine$spine" qdisc del dev "down$leaf" root 2>/dev/null || true
        done
    done
    on_routers 'echo 0 >/proc/sys/net/ipv4/icmp_ratelimit; ip rule del pref 1 2>/dev/null || true'
}

on_routers() {
    local name
    for name in leaf0 leaf1 "${spines[@]/#/spine}"; do ip netns exec "$name" sh -c "$1"; done
}

# spoil LEAF SPINE both|up|down NETEM...
spoil() {
    trap mend EXIT
    [[ $3 == down ]] || tc -n "leaf$1" qdisc add dev "up$2" root netem "${@:4}"
    [[ $3 == up ]] || tc -n "spine$2" qdisc add dev "down$1" root netem "${@:4}"
}

accept() {
    local outcome=0
    if [[ $FULL$ONLY${script_arguments[*]} ]]; then
        exits "$1" on_hosts 0 4 --save run.jsonl --force "${@:2}" || outcome=$?
    else
        exits "$1" on_ports rxe0,rxe1,rxe2,rxe3 write_bw -D 40ms --save run.jsonl "${@:2}" || outcome=$?
        # A busy host can spoil single pairs too.
        jq '.findings |= map(select(.kind == "bad_path"))' out.json >paths.json && mv paths.json out.json
    fi
    [[ ! ${KEEP:-} ]] || cp run.jsonl "$KEEP/${FUNCNAME[1]}-$(date +%s).jsonl"
    jq -r '.findings[] | "\(.severity): \(.message)"' out.json
    return $outcome
}

# The cables of each failure, a line for each.
failed_cables() {
    jq -r '.findings[] | select(.severity == "fail") | [.cables[] | [.ends[].name] | join("-")] | sort | join(" ")' out.json
}

a_healthy_clos_passes() {
    accept 0
    equal "$(jq -r 'select(.record == "path" and .src == 0).routers | split(" ")[1]' run.jsonl | sort -u | wc -l)" 3
}

# the_link_is_named LEAF SPINE both|up|down NETEM...
the_link_is_named() {
    spoil "$@"
    accept 1
    local found
    found=$(failed_cables)
    # Seen from the other leaf, the spine has its other address.
    [[ $3 != down ]] || found=${found/%.$((6 - 4 * $1))/.$((4 * $1 + 2))}
    equal "$found" "203.0.113.$(($1 + 1))-198.18.$2.$((4 * $1 + 2))"
}

# As Linux does by default. The spine is still found, but not which of its two links is at fault.
routers_that_answer_once_a_second_leave_two_candidates() {
    spoil 1 2 both rate 20mbit
    on_routers 'echo 1000 >/proc/sys/net/ipv4/icmp_ratelimit'
    accept 1
    equal "$(failed_cables)" '203.0.113.1-198.18.2.2 203.0.113.2-198.18.2.6'
}

silent_routers_give_the_share_of_paths() {
    spoil 0 1 both rate 10mbit
    on_routers 'ip rule add pref 1 iif lo ipproto icmp blackhole'
    printf 'SwitchName=%s\n' 'left Nodes=node[0-1]' 'right Nodes=node[2-3]' >topology.conf
    accept 1 --topology topology.conf
    equal "$(failures out.json)" 'link left right'
    grep -Eq '[1-6][0-9]% of the paths from node. rxe. port 1 to node. rxe. port 1 are bad' out.json
}

a_repair_is_signed_off() {
    the_link_is_named 0 2 both rate 20mbit
    mv run.jsonl first.jsonl
    accept 1 --recheck first.jsonl
    mv run.jsonl still.jsonl
    reports 1 first.jsonl still.jsonl
    mend
    accept 0 --recheck first.jsonl
    reports 0 first.jsonl still.jsonl run.jsonl
}

build_clos
for ((run = 0; run < ${1:-0}; run++)); do
    check a_healthy_clos_passes
    check the_link_is_named $((run % 2)) $((run % 3)) both loss 5%
    check the_link_is_named $((run % 2)) $((run % 3)) both rate 20mbit
done
if (($# == 0)); then
    check the_link_is_named 1 1 both rate 20mbit
    slow_check a_healthy_clos_passes
    slow_check the_link_is_named 0 2 both loss 5%
    slow_check the_link_is_named 0 0 up loss 5%
    slow_check the_link_is_named 1 0 down loss 5%
    slow_check the_link_is_named 1 2 down rate 20mbit
    slow_check routers_that_answer_once_a_second_leave_two_candidates
    slow_check silent_routers_give_the_share_of_paths
    slow_check a_repair_is_signed_off
fi
done_testing
