# shellcheck shell=bash
# Sourced by the tests that run the whole program: TAP, and looking into a run's outputs.
# A case is a function. It runs in a scratch folder, and its first failed command fails it.

top_srcdir=${top_srcdir:-$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)}
top_builddir=$(cd "${top_builddir:-$top_srcdir/build}" && pwd)
RDMABENCH=${RDMABENCH:-$top_builddir/rdmabench}
export top_srcdir top_builddir RDMABENCH
export ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 # Open MPI leaks
cases_run=0 attempts=1
# A shared host can stall ranks for longer than any margin. A case that needed this says so.
[[ ${FULL:-}${ONLY:-}$* ]] || attempts=2
# shellcheck disable=SC2034 # for cases that look at the cells, where noise may sway the verdict
any_verdict='0|1|3'

# run_case FOLDER CASE [ARG...]
run_case() (
    set -eEo pipefail
    trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
    cd "$1"
    "${@:2}"
) >"$1/.log" 2>&1 </dev/null

# check CASE [ARG...]. With ONLY set, runs just the cases that match it; with VERBOSE, shows all.
check() {
    local name=${*//_/ } folder outcome attempt
    [[ $* =~ ${ONLY:-.} ]] || return 0
    for ((attempt = 1; ; attempt++)); do
        folder=$(mktemp -d)
        run_case "$folder" "$@"
        outcome=$?
        if ((outcome != 0 && outcome != 77)) || [[ ${VERBOSE:-} ]]; then
            [[ ! -e /run/job/command ]] || dmesg | tail -n 5 >>"$folder/.log"
            (cd "$folder" && tail -n 150 .log out err 2>/dev/null) | sed 's/^/# /'
        fi
        ((outcome != 0 && outcome != 77 && attempt < attempts)) || break
        rm -rf "$folder"
        name+=" (second attempt)"
    done
    cases_run=$((cases_run + 1))
    case $outcome in
    0) echo "ok $cases_run - $name" ;;
    77) echo "ok $cases_run - $name # SKIP $(tail -n 1 "$folder/.log")" ;;
    *) echo "not ok $cases_run - $name" ;;
    esac
    rm -rf "$folder"
}

# slow_check CASE [ARG...]: only with FULL=1, or where ONLY asks for it.
slow_check() {
    [[ ! ${FULL:-}${ONLY:-} ]] || check "$@"
}

done_testing() {
    if ((cases_run)); then
        echo "1..$cases_run"
    else
        echo "1..0 # SKIP no case was chosen; FULL=1 adds the slower ones"
    fi
}

skip() {
    echo "$*"
    exit 77
}

fail() {
    echo "$*" >&2
    return 1
}

# exits STATUS COMMAND...: leaves its stdout in "out" and its stderr in "err".
exits() {
    local expected=$1 found=0
    shift
    "$@" >out 2>err || found=$?
    [[ $found =~ ^($expected)$ ]] || fail "exit status $found, not $expected: $*"
}

# refused PATTERN COMMAND...: exits 2 and says so once.
refused() {
    local pattern=$1
    shift
    exits 2 "$@"
    equal "$(grep -c '^rdmabench: ' err)" 1
    grep -Eq -- "^rdmabench: .*$pattern" err || fail "the message lacks '$pattern'"
}

equal() {
    [[ $1 == "$2" ]] || fail "found '$1', expected '$2'"
}

# near VALUE EXPECTED PERCENT
near() {
    awk -v found="$1" -v expected="$2" -v percent="$3" \
        'BEGIN { exit !(found != "" && (found - expected) ^ 2 <= (expected * percent / 100) ^ 2) }' ||
        fail "$1 is not within $3% of $2"
}

# holds EXPRESSION, in awk's arithmetic
holds() {
    awk "BEGIN { exit !($1) }" || fail "this does not hold: $1"
}

# column FILE NAME [COLUMN=PATTERN...]: that column of a CSV's matching rows. Only the last column,
# the detail, may hold commas.
column() {
    awk -F, -v wanted="$2" -v conditions="${*:3}" '
        NR == 1 {
            for (i = 1; i <= NF; i++) { sub(/\r$/, "", $i); at[$i] = i }
            count = split(conditions, condition, " ")
            next
        }
        {
            sub(/\r$/, "")
            for (i = 1; i <= count; i++) {
                split(condition[i], part, "=")
                if (!(part[1] in at) || $at[part[1]] !~ "^(" part[2] ")$") next
            }
            if (wanted in at) print $at[wanted]
        }' "$1"
}

# rows FILE [COLUMN=PATTERN...]: how many match
rows() {
    column "$1" test "${@:2}" | wc -l
}

best() {
    sort -g | tail -n 1
}

least() {
    sort -g | sed -n 1p
}

# failures JSON: a line for each failing finding: its scope, then the hosts or switches blamed.
failures() {
    jq -r '. as $run | .findings[] | select(.severity == "fail") | [.scope] +
        (if .scope == "link" or .scope == "switch" then .switches
         else [.endpoints[] | $run.endpoints[.].host] end | sort) | join(" ")' "$1" | sort
}
