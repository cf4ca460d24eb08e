#!/usr/bin/env bash
# Faults on real drivers: the figures that they give, and who is blamed. With FULL=1 these are
# plain runs on 8 hosts; otherwise a few shorter ones on 6, with every rank on one.
# The slow cases keep the default margins, so they need an idle machine.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
hosts=6
[[ ! ${FULL:-} ]] || hosts=8
in_lab --rxe $hosts

accept() {
    if [[ $FULL ]]; then
        on_hosts 0 $hosts "$@"
    else
        on_ports rxe0,rxe1,rxe2,rxe3,rxe4,rxe5 -D 60ms --timeout 2s "$@"
    fi
}

# blames FAILURES OPTION...: FAILURES are those that `failures` prints, joined by commas.
blames() {
    local expected=$((${#1} > 0)) outcome=0
    exits $expected accept "${@:2}" --save run.jsonl || outcome=$?
    [[ ! ${KEEP:-} ]] || cp run.jsonl "$KEEP/${FUNCNAME[1]}-$(date +%s).jsonl"
    jq -r '.findings[] | "\(.severity): \(.message)"' out.json
    equal "$(failures out.json | paste -sd,)" "$1"
    grep -q '"ending":"finished"' out.json
    return $outcome
}

failure_has() {
    equal "$(jq -r "[.findings[] | select(.severity == \"fail\") | .$1] | join(\" \")" out.json)" "$2"
}

others_are_ok() {
    local others="[^$1]"
    equal "$(rows out.csv "src_rank=$others" "dst_rank=$others" phase=sweep role=plain status=ok)" \
        $((2 * (hosts - 1) * (hosts - 2)))
}

a_healthy_fabric_passes() {
    blames ''
}

delay_on_a_port() {
    towards 2 delay 5ms
    blames 'port node2'
}

# a_delay_reads_as_half_of_itself MS. The emulator needs about a millisecond more for a packet that
# has waited, under perftest too, so a short delay has little room.
a_delay_reads_as_half_of_itself() {
    towards 2 delay "$1ms"
    exits_but_for_noise 0 on_ports rxe0,rxe1,rxe2 write_lat -n $((2000 / $1)) --no-retest
    local healthy delayed
    healthy=$(column out.csv min_us dst_rank=1)
    delayed=$(column out.csv min_us dst_rank=2 | least)
    echo "the minimum rose from $healthy to $delayed us"
    timed near "$(awk "BEGIN { print $delayed - $healthy }")" $((500 * $1)) 20
}

a_limit_inbound() {
    towards 3 rate 10mbit
    allow_for_a_busy_host
    blames 'port node3' --limits limits
    failure_has direction inbound
    column out.csv gbit_s test=write_bw dst_rank=3 | xargs echo into the port:
    timed near "$(column out.csv gbit_s test=write_bw dst_rank=3 | best)" 0.00985 7
    timed holds "$(column out.csv gbit_s test=write_bw src_rank=3 | best) > 0.06"
}

a_fault_is_repaired_and_signed_off() {
    towards 3 rate 10mbit
    allow_for_a_busy_host
    blames 'port node3' --limits limits
    exits 1 accept --recheck run.jsonl --save still.jsonl
    reports 1 run.jsonl still.jsonl
    heal
    exits 0 accept --recheck run.jsonl --save repaired.jsonl
    reports 0 run.jsonl still.jsonl repaired.jsonl --json out.json
    equal "$(jq -r '.faults[] | select(.severity == "fail").state' out.json)" repaired
    equal "$(jq .coverage.ports_measured out.json)" $hosts
    jq -s '[.[].cells.src | length] | add' run.jsonl | xargs echo cells of the run:
    jq -s '[.[].cells.src | length] | add' repaired.jsonl | xargs echo cells of the recheck:
}

a_limit_outbound() {
    from_port 1 rate 20mbit
    blames 'port node1'
    failure_has direction outbound
}

# a_third_of_the_rate towards|from_port DIRECTION: of what a healthy run has just read.
a_third_of_the_rate() {
    local third
    exits '[013]' accept write_bw -s 1M --no-retest
    third=$(jq '.steps[0].gbit_s.median * 1e6 / 3 | round' out.json)
    echo "limited to $third kb/s"
    "$1" 3 rate "${third}kbit"
    blames 'port node3'
    failure_has direction "$2"
}

loss_on_a_port() {
    towards 4 loss 5%
    blames 'port node4'
}

# Field cases 16 and 17.
a_black_hole() {
    towards 2 loss 100%
    allow_for_a_busy_host
    blames 'port node2' --limits limits
    others_are_ok 2
    grep -q 'retry counter exceeded.*check the cables.*node0 rxe0.*192.0.2.1.*node2 rxe2.*MTU 4096' out.csv
}

a_port_down() {
    unplug 5
    blames 'port node5'
    others_are_ok 5
}

one_bad_pair() {
    between 1 4 rate 20mbit
    blames 'pair node1 node4'
}

two_bad_ports() {
    towards 0 rate 20mbit
    towards 3 delay 5ms
    blames 'port node0,port node3'
}

# Three switches in a row; the first two share a bridge, since their link costs nothing.
a_slow_uplink() {
    local last=$((hosts - 1)) port
    cat >topology.conf <<END
SwitchName=left Nodes=node[0-1] Switches=middle
SwitchName=middle Nodes=node[2-$((last - 2))] Switches=right
SwitchName=right Nodes=node[$((last - 1))-$last]
END
    behind_uplink $((last - 1)) $last
    for port in 0 1; do tc -n switch qdisc add dev uplink$port root netem rate 20mbit; done
    blames 'link middle right' --topology topology.conf
}

# Field case 5.
an_odd_mtu_is_named() {
    trap heal EXIT
    ip link set h3 mtu 1500
    exits_but_for_noise 0 accept
    jq -r '.findings[].message' out.json | grep 'node3 rxe3.*MTU'
    equal "$(rows out.csv status=ok)" "$(rows out.csv)"
    equal "$(column out.csv mtu_bytes src_rank=3 | sort -u)" 1024
}

# main-job.sh has a healthy run too.
(($#)) || slow_check a_healthy_fabric_passes
for ((run = 0; run < ${1:-0}; run++)); do check a_healthy_fabric_passes; done
slow_check delay_on_a_port
check a_delay_reads_as_half_of_itself 20
slow_check a_delay_reads_as_half_of_itself 5
check a_limit_inbound
slow_check a_fault_is_repaired_and_signed_off
slow_check a_limit_outbound
slow_check a_third_of_the_rate towards inbound
slow_check a_third_of_the_rate from_port outbound
slow_check loss_on_a_port
check a_black_hole
slow_check a_port_down
slow_check one_bad_pair
slow_check two_bad_ports
slow_check a_slow_uplink
slow_check an_odd_mtu_is_named
done_testing
