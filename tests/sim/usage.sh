#!/usr/bin/env bash
# The commands, bad usage, and launches that leave something out.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

help_and_version_need_no_launcher() {
    exits 0 "$RDMABENCH" --help
    says out 'mpirun .*rdmabench'
    exits 0 "$RDMABENCH" --version
    says out '^rdmabench [0-9]'
    refused 'unknown option --nonsense' "$RDMABENCH" --nonsense
}

# is_refused PATTERN ARG...: once, before any traffic, and leaving no file
is_refused() {
    [[ -f fabric ]] || fabric 'hosts 2'
    refused "$1" launch "${@:2}"
    equal "$(counted messages | tr -d 0)" ''
    equal "$(echo ./*)" './err ./fabric ./out ./stats'
    equal "$(<out)" ''
}

no_device() {
    fabric 'hosts 2' 'port node1 missing=yes'
    ranks=(--per-host 1)
    is_refused 'node1: .*no RDMA device'
}

one_rank() {
    fabric 'hosts 1'
    is_refused 'one rank has nobody'
}

no_file_is_lost() {
    fabric 'hosts 2'
    echo precious | tee saved >table
    refused 'saved exists' launch ping --save saved --csv table
    refused 'cannot open absent' launch ping --save saved --force --csv table --limits absent
    equal "$(cat saved table | tally)" '2 precious'
    run 0 ping --save saved --force
    reopen 0
}

an_output_that_fails_late_is_no_pass() {
    fabric 'hosts 2'
    exits 3 launch ping --csv /dev/full --json json
    says err 'cannot write /dev/full: No space left'
    equal "$(jq -r .verdict json)" pass
}

report_gives_what_the_run_gave() {
    fabric 'hosts 5' 'fault blackhole port=node1' 'port node3 mtu=2048 in_rate=1gbit'
    run 1 -D 5ms -u 8 -H --retest-budget 1 --html html --junit junit --drain-list drain
    mkdir run
    mv out csv json html junit drain run
    exits 1 "$RDMABENCH" report rdmabench-*.jsonl --csv csv --json json --html html \
        --junit junit --drain-list drain
    for file in out csv json html junit drain; do cmp $file run/$file; done
    says drain node1
}

report_applies_new_limits() {
    fabric 'fabric latency=100us' 'hosts 2'
    measure write_lat -n 50
    exits 1 "$RDMABENCH" report saved --max-lat 10
    refused 'would be overwritten' "$RDMABENCH" report saved --csv saved
    refused 'not a result file' "$RDMABENCH" report csv
}

compare_sees_a_break_and_its_repair() {
    fabric 'hosts 4'
    run 0 ping --save good
    echo 'port node2 state=down' >>fabric
    run 1 ping --save bad
    exits 1 "$RDMABENCH" compare good bad
    says out 'new .*node2'
    exits 0 "$RDMABENCH" compare bad good
    says out 'gone .*node2'
}

a_dry_run_sends_and_saves_nothing() {
    fabric 'hosts 5'
    exits 0 launch --dry-run
    says out '^write_bw +RC +1 MiB +20 '
    says out '^Estimated time: '
    equal "$(counted messages) $(echo ./*)" '0 ./err ./fabric ./out ./stats'
}

devices_lists_every_port() {
    fabric 'hosts 2 ports=2'
    exits 0 launch devices --json json
    equal "$(grep -Ec 'node[01] +sim[01] .*active' out)" 4
    equal "$(jq '.endpoints | length' json) $(counted messages)" '4 0'
    equal "$(jq -r .verdict json)" incomplete
}

odd_host_names_stay_text() {
    fabric 'hosts 3' 'fault corrupt port=node0 min_size=1k every=1'
    printf '%s\n' '<script>' '=1+1' 'a,"b' >names
    # shellcheck disable=SC2016 # each rank expands these
    wrapper=(sh -c 'RDMABENCH_HOSTNAME=$(sed -n "$((${SIMNIC_HOST#node} + 1))p" names) exec "$@"' sh)
    run 1 ping --save saved --html html --junit junit --drain-list drain
    jq -r '.endpoints[].host' json | cmp - names
    says csv ",'=1\\+1,.*,\"a,\"\"b\","
    equal "$(cat html junit | grep -c '<script> sim0' || :)" 0
    equal "$(<drain)" %3Cscript%3E
    reopen 1
}

a_dash_is_stdout() {
    fabric 'hosts 2'
    exits 0 launch ping --save -
    says err '^PASS'
    mv out saved
    "$RDMABENCH" report - --json - <saved 2>err | jq -e '.verdict == "pass"'
    refused 'two outputs go to stdout' "$RDMABENCH" report saved --json - --csv -
}

ranks_share_ports() {
    fabric 'hosts 3'
    ranks=(--per-host 3 -np 7)
    measure write_lat write_bw -n 10
    all_ok 21 test=write_lat
    all_ok 6 test=write_bw
}

one_host_is_no_test_of_the_fabric() {
    fabric 'hosts 1'
    ranks=(--per-host 3)
    run_but_for_noise 3 -n 10
    says out 'only one port'
    tail -n 1 out | says /dev/stdin 'fabric was not tested.*ppr:1:node'
    fabric 'hosts 1 ports=2'
    ranks=(--per-host 1)
    measure -n 10
    tail -n 1 out | says /dev/stdin 'on 2 ports.*fabric was not tested'
}

a_named_test_keeps_one_port_a_rank() {
    fabric 'hosts 2 ports=2'
    ranks=(--per-host 1)
    run 0 ping
    all_ok 1
    jq -r '.remarks[]' json | says /dev/stdin '2 active ports have no rank.*ppr:2:node'
}

a_host_without_a_rank_is_a_gap() {
    fabric 'hosts 2'
    wrapper=(env 'SLURM_JOB_NODELIST=node[0-2]')
    run_but_for_noise 3 -n 10
    jq -r '.gaps[]' json | says /dev/stdin 'had no rank: node2.*ppr:1:node'
}

a_skipped_test_is_no_pass() {
    fabric 'hosts 3' 'port node2 atomics=no'
    run_but_for_noise 3 atomic_lat -n 10
    equal "$(column csv status | tally)" '1 ok 2 unsupported'
    says out 'no atomic operations'
}

check help_and_version_need_no_launcher
check no_device
check one_rank
check is_refused 'unknown option --iter;' --iter 5
check is_refused 'cannot write absent/table' --csv absent/table
check is_refused 'cannot write absent/saved' --save absent/saved
check is_refused 'no host has a device .mlx5_9' -d sim0,mlx5_9
check is_refused 'above the device.s limit of 256' write_lat -I 1000
check is_refused 'must fit in the MTU' send_bw -c UD -s 8k
check no_file_is_lost
check an_output_that_fails_late_is_no_pass
check report_gives_what_the_run_gave
check report_applies_new_limits
check compare_sees_a_break_and_its_repair
check a_dry_run_sends_and_saves_nothing
check devices_lists_every_port
check odd_host_names_stay_text
check a_dash_is_stdout
check ranks_share_ports
check one_host_is_no_test_of_the_fabric
check a_named_test_keeps_one_port_a_rank
check a_host_without_a_rank_is_a_gap
check a_skipped_test_is_no_pass
done_testing
