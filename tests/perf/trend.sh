#!/usr/bin/env bash
# The memory of "rdmabench compare" on 30 synthetic results, beside that of one report. Needs GNU time.
# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"
set -eo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$top_builddir/tests/synthetic/synthesize" 256 >result
for night in {1..30}; do ln result "night$night"; done
exits 0 /usr/bin/time -o one -f '%e %M' "$RDMABENCH" report result
exits 0 /usr/bin/time -o many -f '%e %M' "$RDMABENCH" compare night* --html page --json json --csv csv
echo '| 256 ports | Seconds | MiB resident | Of one report |'
echo '|---|---:|---:|---:|'
awk 'NR == 1 { first = $2 } { printf "| %s | %.2f | %.1f | %.2f |\n",
    NR == 1 ? "One report" : "The trend of 30 results", $1, $2 / 1024, $2 / first }' one many
