#!/usr/bin/env bash
# scale.sh [RANKS...]: what a rank holds, and what a round costs beside its traffic, on the
# simulated device. Needs GNU time. Starting 256 ranks on a few cores takes minutes.
# shellcheck source=tests/sim/sim.sh
. "${BASH_SOURCE[0]%/*}/../sim/sim.sh"
set -eo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
(($#)) || set -- 8 64 256

echo '| Ranks | Measurements | QPs | CQs | KiB pinned | MiB resident, median rank | ms a round |'
echo '|---:|---:|---:|---:|---:|---:|---:|'
for count; do
    rm -f usage saved
    fabric "hosts $count"
    # Every rank exits with 0, since mpirun would otherwise kill those that are still reporting.
    wrapper=(sh -c '/usr/bin/time -q -a -o usage -f %M "$@" || :' sh)
    LIMIT_S=3600 run 0 -n 8 -s 4k --no-retest --save saved
    all_ok $((2 * count * (count - 1)))
    echo "| $count | $(rows csv) | $(counted peak_qps) | $(counted peak_cqs)" \
        "| $(($(counted peak_pinned) / 1024))" \
        "| $(($(sort -n usage | sed -n "$((count / 2))p") / 1024))" \
        "| $(jq -s '[.[] | select(.record == "round").time_ms] |
            100 * (last - first) / (length - 1) | round / 100' saved) |"
done
