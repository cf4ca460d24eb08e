#!/usr/bin/env bash
# "rdmabench check" of 8 simulated ports, beside a loop over perftest that measures the same pairs.
# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"
# shellcheck source=tests/perf/perftest.sh
. "$top_srcdir/tests/perf/perftest.sh"
set -eo pipefail
shopt -s inherit_errexit
sim=$top_srcdir/tests/simnic

# pair PROGRAM FROM TO, with perftest's defaults
pair() {
    local port=$((20000 + $$ % 10000))
    "$SIMRUN" --as node0 "$1" -F -p $port -d "sim$3" >/dev/null &
    until grep -qs ":$(printf %04X $port) [0:]* 0A" /proc/net/tcp{,6}; do sleep 0.005; done
    "$SIMRUN" --as node0 "$1" -F -p $port -d "sim$2" 127.0.0.1 | perftest_field 3
    wait $!
}

if [[ ${1-} == loop ]]; then
    for a in {0..7}; do
        for ((b = a + 1; b < 8; b++)); do
            pair ib_write_lat "$a" $b
            pair ib_write_bw "$a" $b
            pair ib_write_bw $b "$a"
        done
    done
    exit
fi

script=$(readlink -f "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# seconds LINE COMMAND...: on the host, with that line in its description
seconds() {
    local start=$EPOCHREALTIME
    printf '%s\n' 'fabric latency=1us' 'hosts 1 ports=8 speed=SDR rate=link' "$1" >fabric
    completes "$sim/simrun" fabric --plain -- "${@:2}"
    calc "$EPOCHREALTIME - $start"
}

# check_seconds LINE: the median of five
check_seconds() {
    for _ in {1..5}; do
        seconds "$1" "$sim/simrun" --as node0 "$RDMABENCH" check --csv csv
        holds "$(rows csv test=write_bw role=plain phase=sweep status=ok) >= 42"
    done | sort -g | sed -n 3p
}

loop=$(seconds '' "$script" loop)
equal "$(wc -l <out)" 84
healthy=$(check_seconds '')
heading 'Seconds for 8 simulated ports of 8 Gb/s'
row 'all healthy' "$loop" "$healthy"
echo
heading 'Seconds for a check, with one port dead' healthy faulty
row 'it is down' "$healthy" "$(check_seconds 'port node0:sim3 state=down')"
row 'it drops every packet' "$healthy" "$(check_seconds 'fault blackhole port=node0:sim3')"
row 'it is stalled' "$healthy" "$(check_seconds 'fault stall port=node0:sim3')"
