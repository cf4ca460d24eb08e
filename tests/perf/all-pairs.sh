#!/usr/bin/env bash
# Every pair of 8 rxe ports, by a shell loop over perftest and by rdmabench: 100 latency
# iterations, and 50 messages of 64 KiB each way.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/../lab/lab.sh"
# shellcheck source=tests/perf/perftest.sh
. "$top_srcdir/tests/perf/perftest.sh"
fixed_addresses=()
in_lab --rxe 8
set -eo pipefail
cd "$(mktemp -d)"

shell_loop() {
    local a b
    for ((a = 0; a < 8; a++)); do
        for ((b = a + 1; b < 8; b++)); do
            perftest_pair ib_write_lat $a $b -n 100 | perftest_field 3
            perftest_pair ib_write_bw $a $b -n 50 | perftest_field 5
            perftest_pair ib_write_bw $b $a -n 50 | perftest_field 5
        done
    done
}

# A launch has one -n, so this takes two, and pays for starting twice. Prints the seconds from the
# ranks' first word to their last.
two_launches() {
    local test
    for test in 'write_lat -n 100' 'write_bw -n 50'; do
        # shellcheck disable=SC2086 # a list of words
        completes launch -np 8 "$RDMABENCH" $test --no-retest --csv out.csv --json out.json
        equal "$(rows out.csv status=ok)" "$([[ $test == *lat* ]] && echo 28 || echo 56)"
        paste <(column out.csv samples) <(column out.csv mean_us) <(column out.csv gbit_s) |
            awk -F'\t' '{ print $2 ? $1 * $2 * 2e-6 : $1 * 65536 * 8e-9 / $3 }' >>timed
        jq '(.ended_ms - .started_ms) / 1000' out.json
    done | awk '{ total += $1 } END { print total }'
}

start=$EPOCHREALTIME
equal "$(shell_loop | wc -l)" 84
middle=$EPOCHREALTIME
inside=$(two_launches)
loop=$(calc "$middle - $start")
whole=$(calc "$EPOCHREALTIME - $middle")

heading '8 ports of emulated Soft-RoCE, every pair'
row "seconds, with mpirun's start" "$loop" "$whole"
row 'seconds, without' "$loop" "$inside"
row 'seconds, of the timed traffic alone' "$loop" "$(awk '{ total += $1 } END { print total }' timed)"
