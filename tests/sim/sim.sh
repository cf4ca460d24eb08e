# shellcheck shell=bash
# Sourced by the tests that run the whole program on the simulated device.

# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"
SIMRUN=$top_srcdir/tests/simnic/simrun
# Open MPI otherwise waits for seconds before it ends a job whose status is not 0.
export OMPI_MCA_odls_base_sigkill_timeout=0
# The simulated devices are not on this machine's PCI bus, and reading that is a third of a start.
export HWLOC_COMPONENTS=-linux:pci
ranks=() # options of simrun, such as -np 2
wrapper=() # a command that each rank's goes through

fabric() {
    printf '%s\n' "$@" >fabric
}

# two_leaves [LINE...]: node0 to node2 on leaf a, and the next three on b. "topology" says so.
two_leaves() {
    fabric 'fabric latency=1us' 'switch '{a,b,s}' latency=0.3us' 'link '{a,b}' s count=2' \
        'hosts 3 speed=SDR rate=link switch='{a,b} "$@"
    printf 'SwitchName=%s\n' 'a Nodes=node[0-2]' 'b Nodes=node[3-5]' 's Switches=a,b' >topology
}

launch() {
    within "${LIMIT_S:-150}" "$SIMRUN" fabric --stats stats "${ranks[@]}" -- \
        "${wrapper[@]}" "$RDMABENCH" "$@"
}

# run STATUS ARG...: leaves "csv" and "json" too.
run() {
    rm -f csv json
    exits "$1" launch "${@:2}" --csv csv --json json
    is_finished
}

# A rank that hangs ends the run early, and a fault found by then still gives status 1.
is_finished() {
    grep -q '"ending":"finished"' json || fail "the run ended early: $(jq -r .stop_reason json)"
}

# run_but_for_noise STATUS ARG...: where a busy machine must not matter. Nothing is retested.
run_but_for_noise() {
    rm -f csv json
    exits_but_for_noise "$1" launch "${@:2}" --no-retest --csv csv --json json
    is_finished
}

# Whether the last run is incomplete because a busy machine spoilt its retests. That is a timing miss.
was_disturbed() {
    ((status == 3)) && grep -q 'for want of an undisturbed retest' out && timed holds "$status != 3"
}

# measure ARG...: a run in which nothing but the figures may be wrong.
measure() {
    run_but_for_noise 0 "$@"
}

# all_ok COUNT [COLUMN=PATTERN...]: the sweep has that many such rows, and all are ok.
all_ok() {
    equal "$(column csv status phase=sweep "${@:2}" | tally)" "$1 ok"
}

tally() {
    sort | uniq -c | xargs
}

distinct() {
    sort -u | xargs
}

# says FILE PATTERN
says() {
    grep -Eq -- "$2" "$1" || fail "$1 lacks '$2'"
}

# As failures(), without the findings that rest on timing.
faults() {
    jq '.findings |= map(select(.kind | test("latency|bandwidth|stall|packet_loss") | not))' json |
        failures /dev/stdin
}

# findings KIND: their messages
findings() {
    jq -r --arg kind "$1" '.findings[] | select(.kind == $kind) | .message' json
}

# The kind of each finding
kinds() {
    jq -r '.findings[].kind' json | xargs
}

# The drain list of a run that had its noise taken out
drained() {
    "$RDMABENCH" report .steady --drain-list drain >/dev/null || :
    cat drain
}

# accept STATUS [OPTION...]: a short acceptance run.
accept() {
    run_but_for_noise "$1" -n 32 "${@:2}"
}

# found [SEVERITY KIND PORT]...: these are all the findings.
found() {
    equal "$(jq -r '. as $run | .findings[] | .severity, .kind,
        ([$run.endpoints[.endpoints[]] | .host + ":" + .device] | unique[])' json | xargs)" "$*"
}

# The report, with its paragraphs unwrapped, says this.
states() {
    tr '\n' ' ' <out | says /dev/stdin "$1"
}

# put_figures GBIT_S [PORT=GBIT_S]: leaves in "assumed" the last run, had its streams had that rate, or the
# second at that port. No machine that runs tests reaches these rates, holds one steady, or has a core
# for each worker.
put_figures() {
    local rate=$1 slow=${2:-=0}
    without_noise saved | jq -cs --argjson rate "$rate" --arg port "${slow%=*}" --argjson slow "${slow##*=}" '
        (.[0].endpoints | map(.host + ":" + .device) | index($port)) as $at | .[] |
        if .endpoints then .endpoints[].own_core = true
        elif .cells.gbit_s then
            .cells.gbit_s = ([.cells.src, .cells.dst] | transpose |
                map(if any(. == $at) then $slow else $rate end)) |
            .cells.worst_gbit_s = .cells.gbit_s
        else . end' >assumed
}

# had_it_read STATUS GBIT_S [PORT=GBIT_S] [OPTION...]: judges that.
had_it_read() {
    local status=$1 rate=$2 slow=
    shift 2
    [[ ${1-} != *=* ]] || { slow=$1 && shift; }
    put_figures "$rate" "$slow"
    reports "$status" assumed --json json "$@"
}

# counted KEY: the values that the device saw, over all ranks
counted() {
    tr ' ' '\n' <stats | sed -n "s/^$1=//p" | distinct
}

# Sets "number" below the bound, from the seed in "state". RANDOM differs between versions of bash.
draw() {
    state=$((state * 6364136223846793005 + 1442695040888963407))
    number=$(((state >> 33 & 0x7fffffff) % $1))
}

# Sets "picked" to one of its arguments.
pick() {
    draw $#
    # shellcheck disable=SC2034 # for the caller
    picked=${*:number+1:1}
}

# start ARG...: a run in the background that saves "saved". Rank N leaves its pid in "pid.N".
start() {
    # shellcheck disable=SC2016 # each rank expands these
    local wrapper=(sh -c 'echo $$ >"pid.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"; echo $PPID >pid.launcher
        exec "$@"' sh "${wrapper[@]}")
    launch "$@" --save saved >out 2>err &
    job=$!
}

# await_rounds COUNT: until that many are saved. False if the run ends first.
await_rounds() {
    until [[ -f saved ]] && (($(grep -c '^{"record":"round"' saved || :) >= $1)); do
        kill -0 "$job" 2>/dev/null || return 1
        sleep 0.02
    done
}

# signal NAME RANK|launcher
signal() {
    kill "-$1" "$(<"pid.$2")"
}

# Waits for the run, and leaves its status in "status". No rank may outlive it.
finish() {
    local file state
    status=0
    wait "$job" || status=$?
    ! grep -E "$fatal_words" err || fatal "a rank stopped itself"
    for file in pid.[0-9]*; do
        for _ in {1..100}; do
            state=$(ps -o stat= -p "$(<"$file")") || continue 2
            [[ $state != Z* ]] || continue 2
            sleep 0.1
        done
        kill -KILL "$(<"$file")"
        fail "$file outlived the run"
    done
}

# reopen STATUS: "report" on the saved run, which leaves "csv", "json" and "text".
reopen() {
    reports "$1" saved --csv csv --json json
}

# The same for a run that was cut short, and that is incomplete unless its noise fails it.
reopen_cut_run() {
    reports_but_for_noise 3 saved
    exits '[13]' "$RDMABENCH" report saved --csv csv --json json
}
