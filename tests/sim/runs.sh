# shellcheck shell=bash
# Helpers for cases that save one run after another.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"
ranks=(--per-host 1)

sixteen_ports() {
    fabric 'hosts 4 ports=4 speed=SDR serial=MT2326X04711' "$@"
}

# saves RESULT STATUS [PORT=GBIT_S] OPTION...: a run whose figures are then made steady. See had_it_read.
saves() {
    local result=$1 wanted=$2 slow=()
    shift 2
    [[ ${1-} != *:*=* ]] || { slow=("$1") && shift; }
    exits '[013]' launch "$@" --no-retest --save saved --force
    had_it_read "$wanted" 8 "${slow[@]}"
    mv assumed "$result"
}

# signs STATUS RESULT...
signs() {
    reports "$1" "${@:2}" --json json --drain-list drain
}

states_are() {
    equal "$(jq -r '.faults[] | select(.severity == "fail") | (.message | split(" ")[:2] | join(":")) + " " + .state' json |
        sort | xargs)" "$*"
}

only_hosts() {
    local host lines=()
    for host; do lines+=("host $host speed=SDR guid=$((0x0200000000000001 + 256 * ${host#node}))"); done
    fabric "${lines[@]}"
}
