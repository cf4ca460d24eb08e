#!/usr/bin/env bash
# Large jobs in simulated time. All pairs of 8,192 ports take some minutes, and 6 GB of disk.
# shellcheck source=tests/simtime/simtime.sh
. "${BASH_SOURCE[0]%/*}/../simtime/simtime.sh"
set -eo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# line PATTERN PORTS FAULTS SEED [OPTION...]
line() {
    local json=() located=
    ((!$3)) || json=(--json json)
    simulate '[013]' "${@:2}" --pattern "$1" "${json[@]}"
    ((!$3)) || located="$(comm -12 <(named) <(planted) | wc -l) of $3, and $(comm -23 <(named) <(planted) | wc -l) others"
    echo "| $1 ${*:5} | $2 | $(tail -n 1 out | cut -d: -f1) | $(figure 1) | $(figure 2) | $(figure 3) | $(figure 4) | $located |"
}

echo "| Simulated | Ports | Verdict | Seconds | Rank 0's | Its MiB | Its MPI peers | Ports named |"
echo '|---|---:|---|---:|---:|---:|---:|---|'
line all-pairs 1024 0 1
line all-pairs 8192 0 1
line cover 16384 0 1
for seed in 1 2 3 4 5; do line cover 16384 164 $seed --topology topology; done
for seed in 1 2 3 4 5; do line cover 16384 164 $seed; done
