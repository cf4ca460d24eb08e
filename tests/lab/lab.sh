# shellcheck shell=bash
# Sourced by the lab's tests, each of which boots one guest and runs its cases there.
# shellcheck source=tests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"

softlab=$top_srcdir/tests/lab/softlab

need_lab() {
    if [[ ${SKIP_LAB:-} ]] || ! "$softlab" ready; then
        echo "1..0 # SKIP no lab here; 'tests/lab/softlab setup' makes one"
        exit 0
    fi
}

# At fixed addresses the emulator reuses its translation of a program, which then starts in half the
# time. A script that times starts, or needs ranks whose addresses differ, empties this.
fixed_addresses=(setarch --addr-no-randomize)

# in_lab SOFTLAB_OPTION...: outside the guest, runs the calling script again inside it.
in_lab() {
    local script
    [[ ! -e /run/job/command ]] || return 0
    need_lab
    script=$(readlink -f "$0")
    cd "$top_builddir" || exit
    exec "$softlab" --timeout 3000 "$@" -- env top_srcdir="$top_srcdir" RDMABENCH="$RDMABENCH" \
        top_builddir="$top_builddir" ONLY="${ONLY:-}" VERBOSE="${VERBOSE:-}" FULL="${FULL:-}" \
        KEEP="${KEEP:-}" ATTEMPTS="${ATTEMPTS:-}" \
        "${fixed_addresses[@]}" "$script" "${script_arguments[@]}"
}
script_arguments=("$@")

launch() {
    within "${LIMIT_S:-300}" mpirun "$@"
}

# on_hosts FIRST COUNT ARG...: a rank on each port of those hosts, with out.csv and out.json.
on_hosts() {
    sed -n "$(($1 + 1)),$(($1 + $2))p" /run/hosts >hosts
    launch --hostfile hosts "$RDMABENCH" "${@:3}" --csv out.csv --json out.json
}

# on_ports DEVICES ARG...: the same on one host that sees every port, which starts much sooner.
# Each rank goes by the name of the host that has its port.
on_ports() {
    local device contexts=()
    for device in ${1//,/ }; do
        contexts+=(: -np 1 env "RDMABENCH_HOSTNAME=node${device#???}" "${RANK_ENV[@]}"
            "$RDMABENCH" -d "$device" "${@:2}" --csv out.csv --json out.json)
    done
    launch "${contexts[@]:1}"
}
RANK_ENV=()

# Writes "limits". On a busy host a healthy pair has read a fifth of the others' rate, retests
# included. The default margins are held to saved results in tests/released, and by FULL=1.
allow_for_a_busy_host() {
    printf '%s\n' 'bw_margin = 85%' 'lat_margin = 2000%' >limits
}

# towards PORT NETEM... and from_port PORT NETEM...: a fault that lasts until the case ends.
towards() {
    trap heal EXIT
    tc -n switch qdisc replace dev "p$1" root netem "${@:2}"
}

from_port() {
    trap heal EXIT
    tc qdisc replace dev "h$1" root netem "${@:2}"
}

# between SOURCE DESTINATION NETEM...: only that pair's packets, one way.
between() {
    trap heal EXIT
    tc -n switch -batch - <<END
qdisc replace dev p$2 root handle 1: prio bands 2 priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
qdisc add dev p$2 parent 1:2 netem ${*:3}
filter add dev p$2 parent 1: protocol ip u32 match ip src 192.0.2.$(($1 + 1))/32 flowid 1:2
END
}

unplug() {
    trap heal EXIT
    ip -n switch link set "p$1" down
    await_state "$1" DOWN
}

# set_apart PORT...: moves them to a second switch, with no way to the first.
set_apart() {
    trap heal EXIT
    {
        echo "link add bridge1 up type bridge"
        printf 'link set p%s master bridge1\n' "$@"
    } | ip -n switch -batch -
}

# behind_uplink PORT...: the same, with a cable from uplink0 on the first switch to uplink1.
behind_uplink() {
    set_apart "$@"
    ip -n switch -batch - <<END
link add uplink0 mtu 4200 type veth peer name uplink1 mtu 4200
link set uplink0 master bridge0 up
link set uplink1 master bridge1 up
END
}

await_state() {
    local try
    for ((try = 0; try < 100; try++)); do
        ! grep -q "$2" /sys/class/infiniband/???"$1"/ports/1/state || return 0
        sleep 0.1
    done
    fail "port $1 is not $2"
}

all_ports() {
    local device
    for device in /sys/class/infiniband/*; do echo "${device##*/???}"; done
}

heal() {
    local port
    for port in $(all_ports); do echo "qdisc del dev p$port root"; done |
        tc -n switch -force -batch - 2>/dev/null || true
    for port in $(all_ports); do echo "qdisc del dev h$port root"; done |
        tc -force -batch - 2>/dev/null || true
    for port in $(all_ports); do echo "link set p$port master bridge0 up"; done |
        ip -n switch -batch -
    for port in $(all_ports); do echo "link set h$port mtu 4200"; done | ip -batch -
    ip -n switch link del bridge1 2>/dev/null || true
    ip -n switch link del uplink0 2>/dev/null || true
    for port in $(all_ports); do await_state "$port" ACTIVE; done
}
