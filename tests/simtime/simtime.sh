# shellcheck shell=bash
# Sourced by the test and the benchmark that run in simulated time.

# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"

# simulate STATUS PORTS FAULTS SEED [OPTION...]
simulate() {
    exits "$1" "$top_builddir/tests/simtime/simtime" "${@:2}" --save saved --force
}

# The ports that the findings in "json" name, and those that were planted.
named() {
    jq -r '. as $run | .findings[] | select(.scope == "port") | $run.endpoints[.endpoints[]] |
        .host + ":" + .device' json | sort -u
}

planted() {
    cut -d' ' -f1 planted | sort
}

# figure 1|2|3|4: the seconds in all, and rank 0's seconds, MiB and MPI peers
figure() {
    sed -n '/^simulated:/{s/rank 0//; s/[^0-9. ]//g; p}' err | awk "{ print \$$1 }"
}
