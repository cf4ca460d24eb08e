#!/usr/bin/env bash
# Interleaves rdmabench with perftest on a healthy pair of rxe ports, and compares their best
# figures. Minimum latencies should agree within 20% and rates within 25%.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/../lab/lab.sh"
# shellcheck source=tests/perf/perftest.sh
. "$top_srcdir/tests/perf/perftest.sh"
fixed_addresses=()
in_lab --rxe 2
set -eo pipefail
cd "$(mktemp -d)"

latencies=(write_lat send_lat read_lat atomic_lat)
streams=(write_bw send_bw read_bw atomic_bw)

for ((run = 0; run < ${1:-5}; run++)); do
    for test in "${latencies[@]}" "${streams[@]}"; do
        # Long enough to dilute the emulator's cold start, which perftest times and we do not.
        count=4000 field=3 figure=min_us options=()
        [[ $test == *_lat ]] || count=20000 field=5 figure=mmsg_s options=(-l 1)
        [[ $test != [wsr]*_bw ]] || count=1000
        perftest_pair "ib_$test" 0 1 -n $count | perftest_field $field >>"theirs.$test"
        completes on_ports rxe0,rxe1 "$test" -n $count "${options[@]}" --no-retest
        column out.csv $figure src_rank=0 status=ok >>"ours.$test"
    done
done

for test in "${latencies[@]}" "${streams[@]}"; do
    echo "$test: perftest $(xargs <"theirs.$test"); rdmabench $(xargs <"ours.$test")"
done
heading "Best of ${1:-5}, emulated Soft-RoCE"
for test in "${latencies[@]}"; do
    row "$test, minimum, us" "$(least <"theirs.$test")" "$(calc "$(least <"ours.$test")")"
done
for test in "${streams[@]}"; do
    unit=Mb/s scale=$((65536 * 8))
    [[ $test != atomic_bw ]] || unit='thousands a second' scale=1000
    row "$test, $unit" "$(calc "$(best <"theirs.$test") * $scale")" "$(calc "$(best <"ours.$test") * $scale")"
done
