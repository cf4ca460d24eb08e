#!/usr/bin/env bash
# What rdmabench and perftest each add to a measurement, side by side on the simulated device.
# Needs perftest, valgrind and GNU time, and two idle cores.
# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"
# shellcheck source=tests/perf/perftest.sh
. "$top_srcdir/tests/perf/perftest.sh"
set -eo pipefail
sim=$top_srcdir/tests/simnic
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

echo 'hosts 2' >free
printf 'fabric latency=1us\nhosts 2 rate=32gbit\n' >costly
wrapper=()

# theirs FABRIC TEST ARG... and ours FABRIC TEST ARG...: one run, under the wrapper.
theirs() {
    "$sim/simrun" "$1" --plain --stats stats -- "$sim/simpair" node0 node1 "${wrapper[@]}" \
        "$(command -v "ib_$2")" -F "${@:3}" 2>err
}

ours() {
    completes "$sim/simrun" "$1" --stats stats -- "${wrapper[@]}" "$RDMABENCH" "${@:2}" \
        --no-retest --csv out.csv
}

# instructions TOOL PATTERN TEST ARG...
instructions() {
    local program=$RDMABENCH wrapper=("${callgrind[@]}")
    [[ $1 == ours ]] || program=$(command -v "ib_$3")
    instructions_a_message "$program" "$2" "$1" free "${@:3}"
}

# compare WHAT PICK FIELD FIGURE FABRIC TEST ARG...: five runs each, interleaved.
compare() {
    local run
    rm -f theirs.runs ours.runs
    for ((run = 0; run < 5; run++)); do
        theirs "${@:5}" | perftest_field "$3" >>theirs.runs
        ours "${@:5}"
        column out.csv "$4" src_rank=0 status=ok >>ours.runs
    done
    row "$1" "$(calc "$("$2" <theirs.runs)")" "$(calc "$("$2" <ours.runs)")"
}

median() {
    sort -g | sed -n 3p
}

# usage TOOL FORMAT ITERATIONS: what GNU time says of a read_lat's largest process.
usage() {
    local wrapper=(/usr/bin/time -a -o usage -f "$2")
    rm -f usage
    "$1" free read_lat -n "$3" >/dev/null
    best <usage
}

both() {
    row "$1" "$("$2" theirs "${@:3}")" "$("$2" ours "${@:3}")"
}

echo "$(ib_write_bw --version | head -n 1) of perftest; $("$RDMABENCH" --version)"
heading 'The simulated device, at no cost'
both 'instructions a message, 8-byte write_bw, singly' instructions . write_bw -s 8 -l 1
long_run=$cheap_messages both 'the same in lists of 32' instructions . write_bw -s 8 -l 32 -Q 32
both 'instructions an iteration, read_lat, with statistics' instructions . read_lat
row 'the same, in the timed loop alone' - "$(instructions ours rb_fetch_lat_lead read_lat)" -
compare '8-byte messages, millions a second' median 5 mmsg_s free write_bw -s 8 -n 5000000
compare 'p99.9 of read_lat, us' median 9 p999_us free read_lat -n 100000
for count in 100000 10000000; do
    both "KiB resident, $count iterations of read_lat" usage %M $count
    both "page faults, $count iterations of read_lat" usage %R $count
done
echo
heading 'The simulated device, set to 1 us each way and 32 Gb/s'
compare 'write_lat, median, us (1)' median 5 median_us costly write_lat -n 100000
compare 'send_lat, median, us (1)' median 5 median_us costly send_lat -n 100000
compare 'read_lat, median, us (2)' median 5 median_us costly read_lat -n 100000
compare 'write_bw, Gb/s (32)' median 4 gbit_s costly write_bw -n 20000 --report_gbits
