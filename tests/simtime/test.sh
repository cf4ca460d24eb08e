#!/usr/bin/env bash
# The coordinator, the schedule and the judge at sizes that no other test reaches.
# shellcheck source=tests/simtime/simtime.sh
. "${0%/*}/simtime.sh"

all_pairs_meet_once() {
    simulate 0 160 0 1 --csv csv
    equal "$(tail -n 1 out)" 'PASS: no fault on 160 ports of 20 hosts; measured all 12720 pairs'
    equal "$(rows csv test=write_bw phase=sweep)" 25440
    equal "$(figure 4)" 28 # 24 for mail, and four more of its five children
}

# Both add up the same costs, one by formula and one message by message.
the_dry_run_agrees() {
    simulate 0 256 0 1 --no-retest --min-bw 80%
    local seconds
    seconds=$(figure 1)
    exits 0 "$top_builddir/tests/simtime/simtime" 256 0 1 --dry-run
    timed near "$(sed -n 's/^Estimated time: \([0-9.]*\) s.*/\1/p' out)" "$seconds" 15
}

# faults_are_located PORTS FAULTS OPTION...
faults_are_located() {
    simulate 1 "$1" "$2" 7 --topology topology --json json "${@:3}"
    equal "$(named)" "$(planted)"
    equal "$(jq '.findings | length' json)" "$2"
    reports 1 saved --json again
    equal "$(jq -c .findings again)" "$(jq -c .findings json)"
}

check all_pairs_meet_once
check the_dry_run_agrees
check faults_are_located 4096 40 --pattern cover
long_check faults_are_located 768 6
done_testing
