# shellcheck shell=bash
# Sourced by the tests that run the whole program: TAP, and looking into a run's outputs.
# A case is a function. It runs in a scratch folder, and its first failed command fails it.

top_srcdir=${top_srcdir:-$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)}
top_builddir=$(cd "${top_builddir:-$top_srcdir/build}" && pwd)
RDMABENCH=${RDMABENCH:-$top_builddir/rdmabench}
export top_srcdir top_builddir RDMABENCH
# A sanitizer's own status is 1, which is also that of a failed fabric. Open MPI leaks.
export ASAN_OPTIONS=exitcode=98:detect_leaks=0:verify_asan_link_order=0
export UBSAN_OPTIONS=exitcode=98:print_stacktrace=1
cases_run=0

say_where() {
    local i=1
    while [[ ${BASH_SOURCE[i]} == */lib.sh && ${BASH_SOURCE[i + 1]:-} ]]; do i=$((i + 1)); done
    echo "failed at ${BASH_SOURCE[i]##*/}:${BASH_LINENO[i - 1]}, in ${FUNCNAME[i]}" >&2
}

# run_case CASE [ARG...]. Any file in .fatal fails the case. Ranks report there by themselves,
# since mpirun returns the status of one rank only.
run_case() (
    set -eEo pipefail
    trap say_where ERR
    cd "$case_folder"
    mkdir .fatal
    ASAN_OPTIONS+=:log_path=$case_folder/.fatal/sanitizer
    UBSAN_OPTIONS+=:log_path=$case_folder/.fatal/sanitizer
    export OMPI_MCA_opal_stacktrace_output=file:$case_folder/.fatal/crash
    "$@"
) >"$case_folder/.log" 2>&1 </dev/null

# fatal WORDS...: fails the case, whatever status it expected.
fatal() {
    echo "$*" >&2
    [[ ! ${case_folder:-} ]] || echo "$*" >>"$case_folder/.fatal/seen"
}

# What a rank can only tell on stderr: gcc's UBSan ignores log_path, and the watchdog has no file.
fatal_words='Sanitizer|runtime error: |is stuck in a call'

# attempt CASE [ARG...]: sets "outcome" to passed, failed, skipped or mistimed, and "reason".
attempt() {
    local case_folder status
    case_folder=$(mktemp -d)
    run_case "$@"
    status=$?
    if compgen -G "$case_folder/.fatal/*" >/dev/null ||
        grep -Eqs "$fatal_words" "$case_folder"/{.log,err}; then
        outcome=failed
    elif ((status == 77)); then
        outcome=skipped reason=$(tail -n 1 "$case_folder/.log")
    elif ((status != 0)); then
        outcome=failed
    elif [[ -e $case_folder/.mistimed ]]; then
        outcome=mistimed reason=$(head -n 1 "$case_folder/.mistimed")
    else
        outcome=passed
    fi
    if [[ $outcome == failed || $outcome == mistimed || ${VERBOSE:-} ]]; then
        [[ ! -e /run/job/command ]] || dmesg | tail -n 5 >>"$case_folder/.log"
        (
            cd "$case_folder" || exit
            tail -v -n 150 .log out err
            head -v -n 40 .fatal/*
        ) 2>/dev/null | sed 's/^/# /'
    fi
    rm -rf "$case_folder"
}

# tap RESULT NAME [DIRECTIVE]
tap() {
    echo "$1 $((++cases_run)) - ${2//_/ }${3:+ # $3}"
}

is_chosen() {
    [[ $* =~ ${ONLY:-.} ]]
}

# try_case CASE [ARG...]. With ONLY set, runs just the cases that match it; with VERBOSE, shows all.
# A case is tried again only if nothing but its "timed" assertions failed.
try_case() {
    local outcome reason attempts_left=${ATTEMPTS:-3} case_began=$SECONDS
    is_chosen "$@" || return 0
    attempt "$@"
    while [[ $outcome == mistimed ]] && ((--attempts_left > 0)); do
        echo "# timing retry: ${*//_/ }: $reason" # quickstart.sh counts these lines
        attempt "$@"
    done
    ((SECONDS - case_began < 3)) || echo "# $((SECONDS - case_began)) s: $*" # to keep the suite short
    case $outcome in
    passed) tap ok "$*" ;;
    skipped) tap ok "$*" "SKIP $reason" ;;
    *) tap 'not ok' "$*" ;;
    esac
}

# check CASE [ARG...]. SANITIZED_LATER=1 leaves out those that "make check-sanitized" will run.
check() {
    [[ ${SANITIZED_LATER:-} && $0 == *tests/sim/* ]] || try_case "$@"
}

# long_check CASE [ARG...]: not with QUICK=1, unless ONLY asks for it.
long_check() {
    if [[ ${ONLY:-} || ! ${QUICK:-} ]]; then try_case "$@"; else tap ok "$*" 'SKIP too long for QUICK=1'; fi
}

# slow_check CASE [ARG...]: only with FULL=1, or where ONLY asks for it.
slow_check() {
    if [[ ${ONLY:-}${FULL:-} ]]; then try_case "$@"; else tap ok "$*" 'SKIP slow; FULL=1 runs it'; fi
}

done_testing() {
    if ((cases_run)); then
        echo "1..$cases_run"
    else
        echo "1..0 # SKIP no case was chosen"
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

# within SECONDS PROGRAM [ARG...]: returns its status. Some ends are never an answer to expect.
within() {
    local began=$SECONDS status=0
    timeout -k 10 "$@" || status=$?
    case $status in
    124 | 137) ((SECONDS - began < $1)) || fatal "it hung for $1 s: ${*:2}" ;;
    97) fatal "it broke a rule of the device: ${*:2}" ;;
    98) fatal "a sanitizer stopped it: ${*:2}" ;;
    13[2-69]) fatal "it crashed with signal $((status - 128)): ${*:2}" ;;
    esac
    return "$status"
}

# exits STATUS COMMAND...: leaves its stdout in "out", its stderr in "err" and its status in "status".
exits() {
    local expected=$1
    shift
    declare -F "$1" >/dev/null || set -- within "${LIMIT_S:-300}" "$@"
    status=0
    "$@" >out 2>err || status=$?
    [[ ! $(<err) =~ $fatal_words ]] || fatal "stderr has '${BASH_REMATCH[0]}': $(<err)"
    [[ $status =~ ^($expected)$ ]] || fail "exit status $status, not $expected: $*"
}

# reports STATUS RESULT [OPTION...]: the verdict of a saved result. It leaves the text in "text".
reports() {
    local found=0
    within 300 "$RDMABENCH" report "${@:2}" >text || found=$?
    ((found == $1)) || fail "the status of 'report ${*:2}' is $found, not $1: $(tail -n 12 text)"
}

# without_noise RESULT: the same result, had every pair been equally quick and lost nothing.
without_noise() {
    local value='(\[[^]]*\]|[^,}]*)'
    sed -E -e '/"kind":"short_freeze"/d' -e '/^\{"record":"round"/!b' \
        -e "s/\"((min|median|mean|p99|p999|max)_us)\":$value/\"\\1\":1/g" \
        -e "s/\"((worst_)?gbit_s)\":$value/\"\\1\":1000/g" \
        -e "s/\"(stdev_us|lost_pct|off_cpu_pct)\":$value/\"\\1\":0/g" "$1"
}

# reports_but_for_noise STATUS RESULT [OPTION...]
reports_but_for_noise() {
    without_noise "$2" >.steady
    reports "$1" .steady "${@:3}"
}

# take_out_noise STATUS RESULT: as above. "out", and "json" or "out.json", keep the run's figures and
# get the steady verdict, so that no case can assert on a gap or a finding that noise has made.
take_out_noise() {
    local file verdict='/^== (Remarks|Not tested|Findings)$|^(PASS|FAIL|INCOMPLETE): /,$'
    reports_but_for_noise "$1" "$2" --json .steady.json
    sed -Ei "${verdict}d" out
    sed -En "${verdict}p" text >>out
    for file in json out.json; do
        [[ -e $file ]] || continue
        jq -cs '.[0] + (.[1] | {verdict, summary, findings, gaps, remarks})' $file .steady.json >.merged
        mv .merged $file
    done
}

# exits_but_for_noise STATUS COMMAND...: for a run whose figures a busy machine may spoil, and with
# them its verdict. The run must end as its saved result says, and that result must give STATUS once
# the noise is taken out. The result is "saved".
exits_but_for_noise() {
    local save=(--save saved --force)
    [[ " $* " != *' --resume saved '* ]] || save=()
    exits '[013]' "${@:2}" "${save[@]}"
    reports "$status" saved
    take_out_noise "$1" saved
}

# timed near|holds ARG...: an assertion on a figure that a busy machine can move. The case goes on
# after a miss, so that a retry hides no other failure. A missing figure is no miss.
timed() {
    local words found=0
    [[ $1 == near || $1 == holds ]] || fail "only a figure can be timed, not '$1'" || return
    words=$("$@" 2>&1) || found=$?
    ((found != 0)) || return 0
    echo "$words" >&2
    ((found == 1)) && echo "$words" >>"$case_folder/.mistimed"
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
    holds "(($1) - ($2)) ^ 2 <= (($2) * $3 / 100) ^ 2" 2>/dev/null && return
    local found=$?
    echo "'$1' is not within $3% of '$2'" >&2
    return "$found"
}

# holds EXPRESSION, in awk's arithmetic. Returns 1 if it is false, and 2 if it lacks a number.
holds() {
    local found=0
    # To awk, a word such as jq's "null" is 0.
    if [[ $1 =~ [a-df-zA-Z] ]]; then found=2; else awk "BEGIN { exit ($1) ? 0 : 3 }" || found=$?; fi
    ((found != 0)) || return 0
    echo "this does not hold: $1" >&2
    return $((found == 3 ? 1 : 2))
}

# column FILE NAME [COLUMN=PATTERN...]: that column of a CSV's matching rows. A quoted cell keeps
# its quotes, and may hold commas.
column() {
    awk -F, -v wanted="$2" -v conditions="${*:3}" '
        NR == 1 {
            for (i = 1; i <= NF; i++) { sub(/\r$/, "", $i); at[$i] = i }
            count = split(conditions, condition, " ")
            next
        }
        {
            sub(/\r$/, "")
            split("", cell)
            for (i = n = 1; i <= NF; i++) {
                cell[n] = cell[n] $i
                if (gsub(/"/, "&", cell[n]) % 2) cell[n] = cell[n] ","; else n++
            }
            for (i = 1; i <= count; i++) {
                split(condition[i], part, "=")
                if (!(part[1] in at) || cell[at[part[1]]] !~ "^(" part[2] ")$") next
            }
            if (wanted in at) print cell[at[wanted]]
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
