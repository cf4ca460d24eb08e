#!/usr/bin/env bash
# released.sh [REPEATS]: what this build costs, as ratios to the released commit built the same way.
# Needs valgrind, GNU time, the git history, and Jansson, which that commit uses.
# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"
# shellcheck source=tests/perf/perftest.sh
. "$top_srcdir/tests/perf/perftest.sh"
set -eo pipefail
shopt -s inherit_errexit
commit=cdeb8e8 repeats=${1:-5}
released=$top_builddir/released-$commit
declare -A programs=([old]=$released/rdmabench [new]=$RDMABENCH)

# With this build's compiler and flags. It is kept until they change.
build_released() {
    local arguments
    arguments=$("$top_builddir/config.status" --config)
    [[ ! -e $released/built-with || $(<"$released/built-with") != "$arguments" ]] || return 0
    echo "Building $commit in $released" >&2
    rm -rf "$released"
    mkdir "$released"
    git -C "$top_srcdir" archive $commit | tar -x -C "$released"
    (cd "$released" && ./autogen.sh && eval "./configure $arguments" &&
        MAKEFLAGS=-j$(nproc) && export MAKEFLAGS && make && make tests/synthetic/synthesize) \
        >"$released/log" 2>&1 ||
        fail "$commit did not build; see $released/log"
    echo "$arguments" >"$released/built-with"
}

# counted_run TEST ARG...
counted_run() {
    completes "$top_srcdir/tests/simnic/simrun" free --stats stats -- "${callgrind[@]}" "$program" \
        "$@" --no-retest
}

# instructions WHAT TEST ARG...: a waiting rank adds a few, so the least of two runs counts.
instructions() {
    local run build program
    rm -f {old,new}.runs
    for run in 1 2; do
        for build in old new; do
            program=${programs[$build]}
            instructions_a_message "$program" . counted_run "${@:2}" >>$build.runs
        done
    done
    row "$1" "$(least <old.runs)" "$(least <new.runs)"
}

# report WHAT STATUS ARG...: a busy machine only adds time, so the least counts.
report() {
    local run build
    rm -f {old,new}.runs
    for ((run = 0; run < repeats; run++)); do
        for build in old new; do
            exits "$2" /usr/bin/time -q -a -o $build.runs -f '%e %U %S %M' "${programs[$build]}" \
                report "${@:3}"
        done
    done
    # shellcheck disable=SC2016 # these are awk's
    {
        least_of "$1, seconds" '$1'
        least_of "$1, CPU seconds" '$2 + $3'
        least_of "$1, MiB resident" '$4 / 1024'
    }
}

# least_of WHAT EXPRESSION
least_of() {
    row "$1" "$(awk "{ print $2 }" old.runs | least)" "$(awk "{ print $2 }" new.runs | least)"
}

if ! git -C "$top_srcdir" cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "No ratios to the released commit: this source has no git history with $commit."
    exit 0
fi
build_released
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
echo 'hosts 2' >free

heading 'Against the released commit; lower is better' $commit 'this build'
instructions 'instructions a message, 8-byte write_bw, singly' write_bw -s 8 -l 1
long_run=$cheap_messages instructions 'the same, in the default lists' write_bw -s 8
instructions 'instructions an iteration, read_lat, with statistics' read_lat
"$released/tests/synthetic/synthesize" 1024 >healthy
"$released/tests/synthetic/synthesize" 1024 slow-port >faulty
report 'report, 1,024 healthy ports' 0 healthy
report 'report, one slow port, CSV, JSON and HTML' 1 faulty --csv csv --json json --html html
"$released/tests/synthetic/synthesize" 2048 >healthy
"$released/tests/synthetic/synthesize" 2048 slow-port >faulty
report 'report, 2,048 healthy ports' 0 healthy
report 'report, 2,048 ports, one of them slow' 1 faulty
