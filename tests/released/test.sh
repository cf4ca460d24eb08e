#!/usr/bin/env bash
# Results that the released program saved still give what they gave then. See README.md.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
released=$top_srcdir/tests/released

# These two print a line for each difference.
same_csv() {
    jq -nr --rawfile old "$1" --rawfile new "$2" -L "$released" \
        'include "compare"; differences($old | csv; $new | csv)'
}

same_json() {
    jq -nr --slurpfile old "$1" --slurpfile new "$2" -L "$released" \
        'include "compare"; differences($old[0] | without_prose; $new[0] | without_prose)'
}

# The elements and their attributes, without the sentences.
junit_outline() {
    tr '\n' ' ' <"$1" | grep -o '<[^>]*>' | sed 's/ message="[^"]*"//'
}

# The old series that the new file lacks, or gives another value.
lost_series() {
    comm -23 <(grep -v '^# HELP' "$1" | sort) <(sort "$2")
}

gives_its_outputs() {
    local old=$released/outputs/$1
    exits "$(sed -n "s/ report $1.jsonl\$//p" "$released/exit-codes")" \
        "$RDMABENCH" report "$released/results/$1.jsonl" --csv csv --json json --junit xml \
        --prometheus prom --drain-list drain
    {
        same_csv "$old.csv" csv
        same_json "$old.json" json
        lost_series "$old.prom" prom
    } >differences
    equal "$(<differences)" ''
    diff <(junit_outline "$old.xml") <(junit_outline xml)
    diff "$old.drain" drain
}

exits_with() {
    ln -s "$released"/results/* .
    exits "$1" "$RDMABENCH" "${@:2}"
}

# The comparison must be able to fail. notices EDIT COUNT: that edit makes so many differences.
notices() {
    jq "$1" "$released/outputs/half_rate_port.json" >json
    same_json "$released/outputs/half_rate_port.json" json >differences
    equal "$(wc -l <differences)" "$2"
}

the_comparison_sees_changes_and_allows_additions() {
    notices '.findings[0].direction = "outbound"' 1
    notices '.findings[0].ranks += [3]' 1
    notices '.steps[0].gbit_s.min += 1e-6' 1
    notices 'del(.endpoints[0].switch_port)' 1
    notices '.findings[0].advice = ""' 1
    notices '.gaps += ["more"]' 1
    notices '.findings[0] += {message: "other words", measured: 1}' 0
    sed '2s/,ok,/,timeout,/' "$released/outputs/before.csv" >csv
    equal "$(same_csv "$released/outputs/before.csv" csv | wc -l)" 1
}

for file in "$released"/results/*.jsonl; do
    check gives_its_outputs "$(basename "$file" .jsonl)"
done
while read -ra words; do
    ((${#words[@]} == 3)) || check exits_with "${words[@]}"
done <"$released/exit-codes"
check the_comparison_sees_changes_and_allows_additions
done_testing
