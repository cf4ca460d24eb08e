#!/usr/bin/env bash
# What "rdmabench report" takes for synthetic all-pairs runs of growing size. Needs GNU time.
# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"
set -eo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

echo '| Ports | File, MB | Seconds | MiB resident | us a pair |'
echo '|---:|---:|---:|---:|---:|'
for ports in 512 1024 2048; do
    "$top_builddir/tests/synthetic/synthesize" $ports >result
    exits 0 /usr/bin/time -o usage -f '%e %M' "$RDMABENCH" report result
    awk -v ports=$ports -v bytes="$(wc -c <result)" '{ printf "| %d | %.0f | %.2f | %.0f | %.1f |\n",
        ports, bytes / 1e6, $1, $2 / 1024, $1 * 2e6 / ports / (ports - 1) }' usage
done
