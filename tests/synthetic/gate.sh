#!/usr/bin/env bash
# Fault location on seeded synthetic fabrics. On the rough ones, the bounds are what commit cdeb8e8 reached.
# The model has no clock, so every run gives the same counts.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

# cell ROW COLUMN: of the study's table, where column 3 is the total and 4 is rdmabench's count.
cell() {
    awk -F'|' -v row=" $1 " -v column="$2" '$2 == row { print $column + 0 }' out
}

# locates MOST_PORTS SEEDS FAULTS LOCATED WRONGLY_BLAMED [--rough]
locates() {
    exits 0 "$top_builddir/tests/synthetic/accuracy" "${@:6}" --most-ports "$1" "$2" 1001
    # The bounds hold for these fabrics only.
    equal "$(cell 'Faults located exactly' 3)" "$3"
    holds "$(cell 'Faults located exactly' 4) >= $4"
    holds "$(cell 'Faulty fabrics with a wrong blame' 4) <= $5"
    local row
    for row in 'Healthy fabrics that fail' 'Healthy fabrics left incomplete' \
        'Faulty fabrics that pass without a word'; do
        equal "$row: $(cell "$row" 4)" "$row: 0"
    done
    for row in port host 'leaf switch' fabric; do
        equal "$row: $(cell "... $row" 4)" "$row: $(cell "... $row" 3)"
    done
}

check locates 64 300 464 464 0 --rough
slow_check locates 64 1000 1561 1557 4 --rough
long_check locates 128 300 520 518 0 --rough
long_check locates 64 300 464 464 2
done_testing
