# shellcheck shell=bash
# Sourced by the tests that run the program under count.c.

# shellcheck source=tests/sim/sim.sh
. "${BASH_SOURCE[0]%/*}/../sim/sim.sh"

# count_with BUILD-FOLDER
count_with() {
    # shellcheck disable=SC2016 # each rank expands these
    wrapper=(sh -c 'export LD_PRELOAD="$LD_PRELOAD:$0"; exec "$@"' "$1/tests/mpi/libcount.so")
}

# messages sent|received: the source, destination, tag and size of each
messages() {
    sed -n "s/^$1 //p" mpi.* | sort
}

# How the ranks left MPI, and any rule that they broke.
endings() {
    sed '/^sent /d; /^received /d' mpi.* | tally
}

# all_received RANKS
all_received() {
    equal "$(endings)" "$1 finalized"
    equal "$(messages sent | cut -d' ' -f1 | sort -u | wc -l)" "$1"
    diff <(messages sent) <(messages received)
}
