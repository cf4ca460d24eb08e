#!/usr/bin/env bash
# One rank on each host, which drives the host's three ports from threads.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 9 --rails 3

a_slow_port_of_three_is_blamed_alone() {
    allow_for_a_busy_host
    towards 5 rate 8mbit
    exits 1 launch --hostfile /run/hosts --map-by ppr:1:node "$RDMABENCH" -D 40ms --rails "$1" \
        --limits limits --json out.json --csv out.csv --drain-list drain
    equal "$(jq -c '[.rank_count, (.endpoints | length)]' out.json)" '[3,9]'
    equal "$(column out.csv src_device test=write_bw status=ok | sort -u | wc -l)" 9
    equal "$(jq -r '. as $run | .findings[] | select(.severity == "fail") |
        .scope, ($run.endpoints[.endpoints[]] | .host, .device)' out.json | xargs)" 'port node1 rxe5'
    equal "$(<drain)" node1
}

check a_slow_port_of_three_is_blamed_alone within
slow_check a_slow_port_of_three_is_blamed_alone all
done_testing
