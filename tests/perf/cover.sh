#!/usr/bin/env bash
# cover.sh [HOSTS...]: cover, really run on the simulated device, with a rank for each host of 8 ports.
# shellcheck source=tests/sim/sim.sh
. "${BASH_SOURCE[0]%/*}/../sim/sim.sh"
# shellcheck source=tests/perf/perftest.sh
. "$top_srcdir/tests/perf/perftest.sh"
set -eo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
(($#)) || set -- 16 128

echo '| Simulated ports | Pairs | Verdict | Seconds | ms a pair | Against the first |'
echo '|---:|---:|---|---:|---:|---:|'
ranks=(--per-host 1)
for hosts; do
    fabric 'fabric latency=1us' "hosts $hosts ports=8 speed=SDR rate=link"
    LIMIT_S=3600 exits '[013]' launch --pattern cover -D 10ms --csv csv --json json
    is_finished
    pairs=$(rows csv test=ping phase=sweep)
    each=$(jq "(.ended_ms - .started_ms) / $pairs" json)
    first=${first:-$each}
    printf '| %d | %d | %s | %.0f | %.1f | %.2f |\n' $((8 * hosts)) "$pairs" "$(jq -r .verdict json)" \
        "$(calc "$each * $pairs / 1000")" "$each" "$(calc "$each / $first")"
done
