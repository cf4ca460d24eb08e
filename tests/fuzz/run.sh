#!/bin/sh
# Builds libFuzzer targets with ASan and UBSan, and runs them one after another.
# Usage: tests/fuzz/run.sh SECONDS [topology|limits|result]...
# Programs, corpora and failing inputs go to $FUZZ_DIR, by default build-fuzz/.
set -eu

case ${1:-} in
'' | *[!0-9]* | 0*)
    echo "usage: $0 SECONDS [topology|limits|result]..." >&2
    exit 2
    ;;
esac
seconds=$1
shift
[ $# -gt 0 ] || set -- topology limits result

top=$(cd "$(dirname "$0")/../.." && pwd)
work=${FUZZ_DIR:-$top/build-fuzz}
samples=$top/tests/inputs/samples

# Usage: build TARGET [SOURCE...]
build() {
    name=$1
    shift
    # shellcheck disable=SC2046 # pkg-config prints several words
    "${CLANG:-clang}" -std=c11 -g -O1 -D_GNU_SOURCE -DHAVE_LIBYAML -I"$top/include" \
        -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
        "$top/tests/fuzz/fuzz_$name.c" "$top"/src/core/*.c "$top"/src/analysis/input/*.c "$@" \
        $(pkg-config --cflags --libs jansson yaml-0.1) -lm -o "$work/fuzz_$name"
}

for target; do
    corpus=$work/corpus-$target
    mkdir -p "$corpus"
    case $target in
    topology)
        build topology
        cp "$samples"/*.ibnetdiscover "$samples"/topology.* "$corpus"
        ;;
    limits)
        build limits
        cp "$samples"/*.limits "$samples"/*.pairs "$corpus"
        ;;
    result)
        build result "$top"/src/analysis/*.c "$top"/src/report/*.c
        cp "$top"/tests/fuzz/*.jsonl "$corpus"
        ;;
    *)
        echo "$0: there is no target named $target" >&2
        exit 2
        ;;
    esac
    "$work/fuzz_$target" -max_total_time="$seconds" -timeout=30 -print_final_stats=1 \
        -artifact_prefix="$work/$target-" "$corpus"
done
