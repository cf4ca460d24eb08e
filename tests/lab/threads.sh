#!/usr/bin/env bash
# One rank on each host, which drives the host's three ports from threads; and a check of one host.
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

# check_as_nobody ARG...: node1's, with the rights and the locked memory of an ordinary user.
check_as_nobody() {
    install "$RDMABENCH" /run/rdmabench
    chmod 777 .
    within 200 "$top_srcdir/tests/lab/guest-rsh" node1 "cd $PWD && ulimit -l 8192 &&
        setpriv --reuid nobody --regid nogroup --clear-groups /run/rdmabench check $*"
}

a_user_who_is_not_root_checks_a_host() {
    exits_but_for_noise 0 check_as_nobody --expect-ports 3 --no-retest --csv out.csv
    equal "$(stat -c %U out.csv)" nobody
    equal "$(rows out.csv test=write_bw role=plain status=ok)" 6
    equal "$(column out.csv src_device role=together status=ok | sort -u | xargs)" 'rxe3 rxe4 rxe5'
}

a_check_names_a_slow_port() {
    allow_for_a_busy_host
    towards 5 rate 8mbit
    exits 1 check_as_nobody --limits limits --drain-list drain
    equal "$(tail -n 1 out) $(<drain)" 'FAIL: node1 rxe5 port 1: low bandwidth inbound node1'
}

a_lone_port_is_looped_back() {
    exits_but_for_noise 0 check_as_nobody -d rxe4 --no-retest
    tail -n 1 out | grep 'loopback tests no cable'
}

check a_user_who_is_not_root_checks_a_host
slow_check a_check_names_a_slow_port
slow_check a_lone_port_is_looped_back
slow_check a_slow_port_of_three_is_blamed_alone within
slow_check a_slow_port_of_three_is_blamed_alone all
done_testing
