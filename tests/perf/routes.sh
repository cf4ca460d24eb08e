#!/usr/bin/env bash
# What routes add to "rdmabench report", for a synthetic run of 2,048 ports with one slow cable. Needs GNU time.
# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"
set -eo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The least seconds of three runs, and their KiB.
measure() {
    for _ in 1 2 3; do
        exits 1 /usr/bin/time -q -o usage -f '%e %M' "$RDMABENCH" report result "$@"
        cat usage
    done | least
}

"$top_builddir/tests/synthetic/cables" --write 2048 >result
without=$(measure)
with=$(measure --routes routes)
grep -q 'fail  leaf3 port 35 to spine2 port 4: ' out
echo '| Report of 2,048 ports | Seconds | MiB resident |'
echo '|---|---:|---:|'
awk '{ printf "| With the cabling | %.2f | %.0f |\n| With routes too | %.2f | %.0f |\n| Ratio | %.2f | %.2f |\n",
    $1, $2 / 1024, $3, $4 / 1024, $3 / $1, $4 / $2 }' <<<"$without $with"
