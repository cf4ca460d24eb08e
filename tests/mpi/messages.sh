#!/usr/bin/env bash
# Every MPI message is received before the job ends, as count.c sees it.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/../sim/sim.sh"

# shellcheck disable=SC2016 # each rank expands these
wrapper=(sh -c 'export LD_PRELOAD="$LD_PRELOAD:$0"; exec "$@"' "$top_builddir/tests/mpi/libcount.so")

# messages sent|received: the source, destination, tag and size of each
messages() {
    sed -n "s/^$1 //p" mpi.* | sort
}

# all_received RANKS
all_received() {
    equal "$(grep -hv '^sent \|^received ' mpi.* | tally)" "$1 finalized"
    equal "$(messages sent | cut -d' ' -f1 | sort -u | wc -l)" "$1"
    diff <(messages sent) <(messages received)
}

# Whether a heartbeat is late is chance, so each run has many ranks and heartbeats.
often=(--timeout 300ms --stall-timeout 1s)

a_run_that_passes() {
    fabric 'hosts 4'
    measure write_bw -D 200ms "${often[@]}"
    all_received 4
}

check a_run_that_passes
done_testing
