#!/usr/bin/env bash
# Every MPI message is received before MPI ends, and threads take turns in it, as count.c sees it.
# shellcheck source=tests/mpi/count.sh
. "${0%/*}/count.sh"
count_with "$top_builddir"

# The calls that are left carry no message.
every_call_is_watched() {
    equal "$(comm -23 <(nm -Du "$RDMABENCH" | grep -o 'MPI_[A-Za-z_]*' | sort) \
        <(nm -D --defined-only "$top_builddir/tests/mpi/libcount.so" | grep -o 'MPI_.*' | sort) |
        xargs)" 'MPI_Comm_rank MPI_Comm_size MPI_Get_count MPI_Get_library_version'
}

a_run_that_passes() {
    fabric 'hosts 4'
    measure -n 10 -s 64
    all_received 4
}

a_run_that_fails() {
    fabric 'hosts 3 ports=2' 'fault error port=node1:sim1 status=12 after_messages=20'
    ranks=(--per-host "$1")
    run_but_for_noise 1 -n 10 -s 64
    all_received $((3 * $1))
}

# In base 3, a rank of 9 differs in one digit from 4 others. The tree has four more links: from
# rank 0 to 4 and 7, from 1 to 3, and from 4 to 6.
a_rank_talks_to_few_others() {
    fabric 'hosts 9'
    measure -n 10 -s 64 --tree-width 3
    all_received 9
    equal "$(messages sent | cut -d' ' -f1,2 | sort -u | cut -d' ' -f1 | uniq -c | awk '{ print $1 }' | xargs)" \
        '6 5 4 5 6 4 5 5 4'
}

# a_refused_run PATTERN ARG...
a_refused_run() {
    fabric 'hosts 3 ports=2'
    ranks=(--per-host 1)
    refused "$1" launch "${@:2}"
    all_received 3
}

# The first plan takes the three ports of each host that turn out to reach no other host.
a_run_that_plans_again() {
    fabric 'hosts 2 ports=5' 'port *:sim[0-2] board=MANAGEMENT' 'port node0:sim[0-2] subnet=10' \
        'port node1:sim[0-2] subnet=11'
    ranks=(--per-host "$1")
    exits 0 launch --dry-run
    says out 'on 6 ports'
    all_received $((2 * $1))
    measure -n 10 -s 64
    says out '^PASS: .* on 4 ports'
    all_received $((2 * $1))
}

begin_a_soak() {
    fabric 'hosts 3 ports=2'
    ranks=(--per-host 1)
    start -n 10 -s 64 --soak 1h
    await_rounds 1
}

a_run_that_fills_its_disk() {
    begin_a_soak
    prlimit --pid "$(<pid.0)" --fsize=$(($(wc -c <saved) + 50000))
    finish
    says out 'cannot write saved: File too large'
    all_received 3
}

# A rank may be in mid-measurement, so the job is aborted, and no rank waits in MPI_Finalize.
an_interrupted_run() {
    begin_a_soak
    signal TERM "$1"
    finish
    says out 'interrupted by a signal'
    equal "$(endings)" '1 aborted'
}

threads_are_refused_where_mpi_allows_none() {
    export COUNT_FUNNELED=1
    a_refused_run 'lacks MPI_THREAD_SERIALIZED.*start a rank for each port'
    ranks=()
    measure -n 10 -s 64
    all_received 6
}

check every_call_is_watched
check a_run_that_passes
check a_rank_talks_to_few_others
check a_run_that_fails 1
long_check a_run_that_fails 2
check a_refused_run 'unknown option' --nonsense
check a_refused_run 'limit of 256' -I 1000
check a_run_that_plans_again 1
long_check a_run_that_plans_again 3
long_check a_run_that_fills_its_disk
check an_interrupted_run 0
long_check an_interrupted_run 2
check threads_are_refused_where_mpi_allows_none
done_testing
