#!/usr/bin/env bash
# mixed.sh [FIRST COUNT]: for each seed, a healthy cluster with a random mix of what real hosts have.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

# A kind of fabric: its settings, the devices on one cable, and the Gb/s that a healthy one reads.
KINDS=(
    'speed=NDR;1;390'
    'speed=HDR pcie_gen=4 pcie_max_gen=4;1;190'
    'speed=NDR layer=roce;1;384'
    'speed=EDR layer=roce pcie_gen=3 pcie_max_gen=3 pfc=0x08 dscp=all;1;96'
    'speed=HDR layer=roce pcie_width=4 pcie_max_width=4;2;95'
    'speed=HDR driver=mlx5_core pcie_gen=4 pcie_max_gen=4 pcie_width=8;2;98'
    'speed=EDR layer=roce bond=2;1;190'
    'speed=EDR driver=hfi1;1;30'
    'speed=XDR pcie_gen=6 pcie_max_gen=6;1;770'
    'speed=XDR pcie_gen=6 pcie_max_gen=6 upstream_gen=5;1;400'
    'speed=NDR upstream_gen=4;1;195'
)

one_in() {
    draw "$1"
    ((number == 0))
}

# Sets "order" to 0 ... COUNT-1, shuffled.
shuffle() {
    local i
    order=()
    for ((i = 0; i < $1; i++)); do
        draw $((i + 1))
        order[i]=${order[number]:-}
        order[number]=$i
    done
}

subnet_of() {
    case $cabling in
    joined) echo 0 ;;
    apart) echo "$2" ;;
    ring) echo $((($1 + $2) % hosts)) ;;
    esac
}

# Sets "units" to a host's cables: each is the settings of its devices, with @ for the first's name.
list_units() {
    local rail unit
    units=()
    for ((rail = 0; rail < $2; rail++)); do
        unit="$settings board=FABRIC subnet=$(subnet_of "$1" $rail)"
        ((halves == 1)) || unit+=";$unit half_of=@"
        [[ $extras != *virtual* ]] || unit+=";$settings board=FABRIC_VF subnet=$(subnet_of "$1" $rail) vf_of=@"
        units+=("$unit")
    done
    local vpd=no
    [[ $extras != *root* ]] || vpd=yes
    [[ $extras != *nvswitch* ]] ||
        units+=("speed=EDR board=SWITCH management=$vpd subnet=$((100 + $1))"{,})
    [[ $extras != *front* ]] || units+=('layer=roce speed=QDR board=STORAGE subnet=50')
    [[ $extras != *efa* ]] || units+=('layer=efa speed=NDR')
    [[ $extras != *uncabled* ]] || units+=("$settings board=FABRIC state=down")
    [[ $extras != *gidless* ]] || units+=('layer=roce gid_table=0 board=NO_ROCE')
}

# add_host NUMBER RAILS. Most hosts have their adapters in the slots that the seed "slots" gives.
add_host() {
    local units order devices device first place count=0 lines=() own_state
    list_units "$1" "$2"
    draw 1000
    own_state=$state
    # Were most hosts to have their uncabled port elsewhere, nothing could tell it from a dead one.
    if ((number < 200)) && [[ $extras != *uncabled* || $((2 * (odd_hosts + 1))) -lt $hosts ]]; then
        odd_hosts=$((odd_hosts + 1))
    else
        state=$slots
    fi
    shuffle ${#units[@]}
    state=$own_state
    if [[ $extras == *cloud* ]] && one_in 2; then
        draw $((${#units[@]} + 1))
        order=("${order[@]:0:number}" "${#units[@]}" "${order[@]:number}")
        units+=('layer=roce speed=QDR board=CLOUD subnet=51')
    fi
    for place in "${order[@]}"; do
        IFS=';' read -ra devices <<<"${units[place]}"
        first=sim$count
        for device in "${devices[@]}"; do
            lines+=("port node$1:sim$((count++)) ${device//@/$first}")
        done
    done
    printf '%s\n' "host node$1 ports=$count" "${lines[@]}" >>fabric
}

choose_cluster() {
    local host trait
    pick "${KINDS[@]}"
    IFS=';' read -r settings halves gbit_s <<<"$picked"
    pick 2 3 4 5
    hosts=$picked
    pick 1 2 $((halves == 1 ? 3 : 1))
    rails=$picked
    pick joined apart apart ring
    cabling=$picked
    [[ $cabling != ring ]] || ((hosts > 2 && rails == 2)) || cabling=joined
    for trait in nvswitch root front cloud virtual efa uncabled gidless; do
        ! one_in 3 || extras+=" $trait"
    done
    pick normal reversed
    fabric "fabric order=$picked"
    draw 1000000
    slots=$number
    for ((host = 0; host < hosts; host++)); do add_host $host "$rails"; done
    ports=$((hosts * rails * halves))
    pick 1 1 2 $((rails * halves))
    ranks=(--per-host "$picked")
}

seed() {
    local state=$(($1 * 0x9e3779b97f4a7c15)) number picked
    local settings halves gbit_s hosts rails cabling extras='' slots ports odd_hosts=0
    choose_cluster
    echo "${ranks[*]}; rails $cabling;$extras"
    cat fabric
    run_but_for_noise 0 -n 32 -u 8
    # No machine that runs tests reaches these rates, so each stream is given one, within 1%.
    without_noise saved | jq -c --argjson rate "$gbit_s" 'if .cells.gbit_s then
        .cells.gbit_s = ([.cells.src, .cells.dst] | transpose | map($rate * (1 + (.[0] * 7 + .[1] | sin) / 100))) |
        .cells.worst_gbit_s = .cells.gbit_s else . end' >assumed
    reports 0 assumed --json json --drain-list drain
    equal "$(<drain)" ''
    equal "$(jq -r '[.endpoints[] | [.host, .device, .board]] | unique[][2]' json | tally)" "$ports FABRIC"
    equal "$(paste <(column csv src_host test=write_bw) <(column csv src_device test=write_bw) | sort -u | wc -l)" "$ports"
}

for ((next = ${1:-1}; next < ${1:-1} + ${2:-8}; next++)); do
    if ((next <= 2)); then
        check seed $next
    elif ((next <= 4 || $#)); then
        long_check seed $next
    else
        slow_check seed $next
    fi
done
# No two neighbours have one rail in the same slot.
(($#)) || long_check seed 402
done_testing
