#!/bin/sh
# Builds libFuzzer targets with ASan and UBSan, and runs them one after another.
# Usage: tests/fuzz/run.sh SECONDS [topology|limits|result]...
# Programs, corpora and failing inputs go to $FUZZ_DIR, by default build-fuzz/ in the source tree.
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

cd "$(dirname "$0")/../.."
work=${FUZZ_DIR:-build-fuzz}
samples=tests/inputs/samples

# Usage: build TARGET [SOURCE...]
build() {
    name=$1
    shift
    # shellcheck disable=SC2046 # pkg-config prints several words
    "${CLANG:-clang}" -std=c11 -g -O1 -D_GNU_SOURCE -DHAVE_LIBYAML -Iinclude \
        -DPACKAGE_VERSION=\"fuzz\" \
        -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
        "tests/fuzz/fuzz_$name.c" src/core/*.c src/fabric/*.c src/host/sysfs.c "$@" \
        $(pkg-config --cflags --libs jansson yaml-0.1) -lm -o "$work/fuzz_$name"
}

for target; do
    corpus=$work/corpus-$target
    longest=4096
    mkdir -p "$corpus"
    case $target in
    topology)
        build topology
        cp "$samples"/*.ibnetdiscover "$samples"/topology.* "$corpus"
        ;;
    limits)
        build limits src/judge/limits.c src/plan/pairs_file.c
        cp "$samples"/*.limits "$samples"/*.pairs "$corpus"
        ;;
    result)
        sh src/report/html/embed.sh src/report/html/*.html src/report/html/*.css \
            src/report/html/*.js >"$work/assets.c"
        # shellcheck disable=SC2046 # a word a file
        build result "$work/assets.c" \
            $(find src/result src/judge src/report -name "*.c")
        cp tests/report/samples/*.jsonl "$corpus"
        # Mutation would hardly invent a contract and a second switch.
        sed 's/"inputs":{/&"limits":{"origin":"f","text":"min_bw 90%\\nmax_lat 2\\nmax_p99 3"},/
            s/node\[0-3\]/node[0-1]\\nSwitchName=s1 Nodes=node[2-3] Switches=s0/' \
            tests/report/samples/format-1.jsonl >"$corpus/contract.jsonl"
        longest=16384
        ;;
    *)
        echo "$0: there is no target named $target" >&2
        exit 2
        ;;
    esac
    "$work/fuzz_$target" -max_total_time="$seconds" -timeout=30 -print_final_stats=1 \
        -max_len="$longest" -artifact_prefix="$work/$target-" "$corpus"
done
