#!/bin/sh
# Builds libFuzzer targets with ASan and UBSan, and runs them one after another.
# Usage: tests/fuzz/run.sh SECONDS [topology|routes|limits|result]...
# Programs, corpora and failing inputs go to $FUZZ_DIR, by default build-fuzz/ in the source tree.
set -eu

case ${1:-} in
'' | *[!0-9]* | 0*)
    echo "usage: $0 SECONDS [topology|routes|limits|result]..." >&2
    exit 2
    ;;
esac
seconds=$1
shift
[ $# -gt 0 ] || set -- topology routes limits result

cd "$(dirname "$0")/../.."
work=${FUZZ_DIR:-build-fuzz}
samples=tests/inputs/samples
top=$PWD
clang=${CLANG:-clang}
flags='-g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all'

# The product's own Makefile builds the instrumented library, so no source is listed here.
mkdir -p "$work"
[ -x configure ] || ./autogen.sh
[ -f "$work/Makefile" ] || (cd "$work" &&
    "$top/configure" --quiet --with-yaml --without-ibnetdisc CC="$clang" CFLAGS="$flags -fsanitize=fuzzer-no-link")
make -s -C "$work" -j"$(nproc)" librdmabench.a

for target; do
    corpus=$work/corpus-$target
    longest=4096
    mkdir -p "$corpus"
    case $target in
    topology)
        cp "$samples"/*.ibnetdiscover "$samples"/topology.* "$corpus"
        ;;
    routes)
        cp "$samples"/*.routes "$corpus"
        echo 'LFT 0xa0 0000010304' >"$corpus/short"
        ;;
    limits)
        cp "$samples"/*.limits "$samples"/*.pairs "$corpus"
        ;;
    result)
        cp tests/report/samples/*.jsonl "$corpus"
        # Mutation would hardly invent a contract and a second switch.
        sed 's/"inputs":{/&"limits":{"origin":"f","text":"min_bw 90%\\nmax_lat 2\\nmax_p99 3"},/
            s/node\[0-3\]/node[0-1]\\nSwitchName=s1 Nodes=node[2-3] Switches=s0/' \
            tests/report/samples/format-1.jsonl >"$corpus/contract.jsonl"
        # Nor flow labels, some of which are bad.
        jq -cn 'inputs, (range(36) | (. % 12) as $i | ($i % 3) as $spine |
            {record: "path", step: 1, src: 0, dst: 2, label_index: $i, udp_port: $i, status: "ok",
             gbit_s: (if $spine == 0 then 1 else 9 end), routers: "a s\($spine) b"}),
            {record: "train", src: 0, dst: 2, ttl: 2, probes: 192, answered: 170, train_ms: 1}' \
            tests/report/samples/format-1.jsonl >"$corpus/labels.jsonl"
        longest=16384
        ;;
    *)
        echo "$0: there is no target named $target" >&2
        exit 2
        ;;
    esac
    # shellcheck disable=SC2046,SC2086 # the flags are several words
    "$clang" -std=c11 $flags -fsanitize=fuzzer -include "$work/config.h" -Iinclude \
        "tests/fuzz/fuzz_$target.c" "$work/librdmabench.a" \
        $(pkg-config --libs hwloc nettle yajl yaml-0.1) -lm -o "$work/fuzz_$target"
    "$work/fuzz_$target" -max_total_time="$seconds" -timeout=30 -print_final_stats=1 \
        -max_len="$longest" -artifact_prefix="$work/$target-" "$corpus"
done
