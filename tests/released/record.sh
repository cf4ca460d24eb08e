#!/usr/bin/env bash
# record.sh BUILD-FOLDER [NAME...]: saves those results, or all, with a build of the released
# commit, and pins what that build makes of every result. See README.md.
# shellcheck disable=SC2317 # the scenes are called by name
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
top_builddir=$(cd "${1:?usage: record.sh BUILD-FOLDER [NAME...]}" && pwd)
# A result holds its command line, which must name no folder.
export top_builddir PATH=$top_builddir:$PATH OMPI_MCA_odls_base_sigkill_timeout=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

ranks=()
stream=(write_bw -s 64k -n 16 --limits limits)

fabric() {
    printf '%s\n' "$@" >fabric
}

simulate() {
    "$here/../simnic/simrun" fabric "${ranks[@]}" -- rdmabench "$@" --save result.jsonl || :
}

scene_acceptance() {
    fabric 'fabric latency=1ms' 'hosts 3 rate=100mbit'
    simulate -D 200ms --limits limits -H
}

scene_roce_black_hole() {
    fabric 'hosts 4 layer=roce' 'port node1 mtu=1024 firmware=0.9' \
        'fault blackhole port=node2 counter=counters/symbol_error'
    simulate ping -n 2 -u 8
}

scene_rails_with_a_down_port() {
    fabric 'hosts 3 ports=2' 'port *:sim1 subnet=1' 'port node2:sim1 state=down'
    simulate ping -n 2 -u 8
}

scene_missing_adapter() {
    fabric 'hosts 3 ports=2' 'port node1:sim0 missing=yes' 'port node2:sim1 width=1'
    simulate ping -n 2 --rails within
}

scene_shared_ports() {
    fabric 'fabric latency=1ms' 'hosts 2 rate=20mbit'
    ranks=(--per-host 2)
    simulate write_lat "${stream[@]}"
}

scene_ports_with_no_rank() {
    fabric 'hosts 2 ports=2 rate=20mbit'
    ranks=(--per-host 1)
    simulate -s 64k -n 16 --limits limits
}

scene_broken_limits() {
    fabric 'fabric latency=1ms' 'hosts 3 layer=roce' 'port node1 in_latency=40ms'
    printf '%s\n' 'max_lat = 15 ms' '[read_lat 8]' 'max_lat = 30 ms' >limits
    simulate write_lat read_lat -s 8 -n 10 --limits limits
}

scene_slow_uplink() {
    fabric 'switch left' 'switch right' 'link left right rate=8mbit' 'hosts 4 rate=20mbit' \
        'port node[01] switch=left' 'port node[23] switch=right'
    printf 'SwitchName=%s\n' 'left Nodes=node[0-1] Switches=right' 'right Nodes=node[2-3]' >topology
    simulate "${stream[@]}" --topology topology
}

scene_corruption() {
    fabric 'hosts 3' 'fault corrupt port=node2 dir=in min_size=1k offset=777 every=1'
    simulate ping -n 2
}

scene_datagram_loss() {
    fabric 'hosts 2 rate=20mbit' 'fault loss port=node1 dir=in every=10 min_size=1k'
    echo 'max_loss = 2%' >>limits
    simulate send_bw -c UD -s 1k -n 400 --limits limits
}

scene_incast() {
    fabric 'hosts 4 rate=100mbit' 'port node2 in_rate=20mbit'
    simulate --pattern incast --root 2 -s 4k -t 128 -D 1
}

scene_bisection() {
    fabric 'hosts 4 rate=20mbit'
    simulate --pattern bisection --rounds 1 -s 4k -t 128 -D 1
}

scene_loaded_latency() {
    fabric 'fabric latency=2ms queue=25000' 'switch only rate=20mbit' 'hosts 4 switch=only'
    simulate --pattern loaded-latency --rounds 1 -s 2 -q 1 -t 4 -D 0.5 --limits limits
}

scene_soak_with_a_flap() {
    fabric 'fabric latency=5ms' 'hosts 2' 'fault down port=node1 after_messages=20 for=100ms'
    simulate write_lat -n 10 -u 8 --soak 2 --no-retest
}

scene_before() {
    fabric 'hosts 4 rate=20mbit'
    simulate "${stream[@]}"
}

scene_unchanged() {
    scene_before
}

scene_half_rate_port() {
    fabric 'hosts 4 rate=20mbit' 'port node2 in_rate=10mbit'
    simulate "${stream[@]}"
}

# Every pair is as slow as the next, so only the baseline shows it.
scene_all_slower() {
    fabric 'hosts 4 rate=10mbit'
    simulate "${stream[@]}"
}

scene_behind_its_baseline() {
    fabric 'hosts 4 rate=10mbit'
    cp "$here/results/before.jsonl" .
    simulate "${stream[@]}" --baseline before.jsonl
}

scene_one_port_fewer() {
    fabric 'hosts 3 rate=20mbit'
    simulate "${stream[@]}"
}

# It ends in the middle of a record.
scene_cut() {
    { head -n 5 "$here/results/before.jsonl" && printf '{"record":"round","st'; } >result.jsonl
}

scene_soft_roce() {
    "$here/../lab/softlab" --rxe 4 -- sh -c 'tc -n switch qdisc add dev p3 root netem rate 10mbit
        mpirun --hostfile /run/hosts rdmabench --save result.jsonl' || :
}

# exit_code ARG...: a line of the file "exit-codes".
exit_code() {
    local status=0
    rdmabench "$@" >/dev/null 2>&1 || status=$?
    echo "$status $*"
}

pin() {
    local file output
    cd "$here/results"
    for file in *.jsonl; do
        output=../outputs/${file%.jsonl}
        exit_code report "$file"
        rdmabench report "$file" --csv "$output.csv" --json "$output.json" --junit "$output.xml" \
            --prometheus "$output.prom" --drain-list "$output.drain" >/dev/null || :
    done
    for file in unchanged half_rate_port all_slower one_port_fewer cut; do
        exit_code compare before.jsonl $file.jsonl
        exit_code report $file.jsonl --baseline before.jsonl
    done
    exit_code compare half_rate_port.jsonl before.jsonl
    exit_code compare half_rate_port.jsonl half_rate_port.jsonl
    exit_code compare all_slower.jsonl before.jsonl
    exit_code report before.jsonl --baseline all_slower.jsonl
    exit_code report before.jsonl --min-bw 0.01
    exit_code report before.jsonl --min-bw 0.04
    exit_code report acceptance.jsonl --max-lat 500us
    exit_code report broken_limits.jsonl --max-lat 1000ms
}

shift
# shellcheck disable=SC2046 # the names are words
(($#)) || set -- $(compgen -A function scene_ | cut -d_ -f2-)
for name; do
    mkdir "$scratch/$name"
    (
        cd "$scratch/$name"
        # The simulated links are far slower than the rate that their ports report.
        echo 'min_bw = 1 Mb/s' >limits
        "scene_$name" >log 2>&1
        cp result.jsonl "$here/results/$name.jsonl" || cat log
        echo "$name: $(rdmabench report result.jsonl | tail -n 1)"
    )
done
pin >"$here/exit-codes"
