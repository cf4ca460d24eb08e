#!/usr/bin/env bash
# Cables by name: captures, routes, flow labels, and ports in another rail's leaf.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

guid() {
    printf '0x%016x' "$1"
}

# cable SWITCH PORT SW|CA NUMBER PORT NAME NAME: a line of `ibnetdiscover -p`. LIDs and GUIDs are the numbers.
cable() {
    echo "SW $1 $2 $(guid "$1") 4x SDR - $3 $4 $5 $(guid "$4") ( '$6' - '$7' )"
}

# Leaves 100 to 102 have two hosts each, and spines 200 and 201 carry what goes to the first and to
# the second of them. Leaves "fabric", "cables" and "routes".
fat_tree() {
    local leaf spine host
    fabric 'fabric latency=1us' 'switch '{leaf{0,1,2},spine{0,1}}' latency=0.3us' 'link leaf'{0,1,2}' spine'{0,1}
    for host in {0..5}; do
        leaf=$((host / 2))
        echo "host node$host speed=SDR rate=link switch=leaf$leaf lid=$((host + 1)) guid=$(guid $((host + 1)))" >>fabric
        cable $((100 + leaf)) $((host % 2 + 1)) CA $((host + 1)) 1 "leaf$leaf" "node$host sim0"
        cable $((100 + leaf)) $((host % 2 + 3)) SW $((200 + host % 2)) $((leaf + 1)) "leaf$leaf" "spine$((host % 2))"
    done >cables
    for leaf in 0 1 2; do
        echo "Unicast lids [0x0-0x6] of switch Lid $((100 + leaf)) guid $(guid $((100 + leaf))) (leaf$leaf):"
        for host in {0..5}; do
            printf '0x%04x %03d\n' $((host + 1)) $((host % 2 + (host / 2 == leaf ? 1 : 3)))
            ((host / 2 == leaf)) || echo "route leaf$leaf node$host spine$((host % 2))" >>fabric
        done
    done >routes
    for spine in 200 201; do
        echo "Unicast lids [0x0-0x6] of switch Lid $spine guid $(guid $spine) (spine):"
        for host in {0..5}; do printf '0x%04x %03d\n' $((host + 1)) $((host / 2 + 1)); done
    done >>routes
    printf '%s\n' "$@" >>fabric
}

failed_cables() {
    jq -r '.findings[] | select(.severity == "fail") | [.cables[] | [.ends[] | "\(.name):\(.port)"] | join("-")] | join(" ")' json
}

a_slow_cable_is_named_and_the_result_keeps_the_routes() {
    fat_tree 'links leaf1 spine1 rate=1gbit'
    echo 'bw_margin = 70%' >limits
    run 1 write_bw -D 10ms --limits limits --topology cables --routes routes --save saved
    equal "$(failed_cables)" leaf1:4-spine1:2
    equal "$(jq -c '.findings[0].cables[0].ends[1]' json)" '{"name":"spine1","guid":"0x00000000000000c9","lid":201,"port":2}'
    rm cables routes
    reports 1 saved --json json --drain-list drain
    equal "$(failed_cables)" leaf1:4-spine1:2
    equal "$(<drain)" ''
}

# leaf1_reads STATUS US US: judges the last run, had each end on leaf1 and its uplinks added these.
leaf1_reads() {
    put_figures 8
    jq -c --argjson port "$2" --argjson uplink "$3" 'if .cells.median_us then .cells |= (
        ([.src, .dst] | transpose | map(map(. / 2 | floor) | (map(select(. == 1)) | length) as $ends |
            1.2 + $ends * $port + if .[0] == .[1] then 0 else 0.6 + $ends * $uplink end)) as $us |
        .min_us = $us | .median_us = $us | .p99_us = $us | .max_us = $us) else . end' assumed >late
    reports "$1" late --json json
}

another_board_on_a_leaf_does_not_excuse_its_uplinks() {
    fat_tree 'port node[23] board=NEW'
    exits '[013]' launch write_lat -n 32 --no-retest --topology cables --routes routes --save saved
    leaf1_reads 0 1.5 0
    equal "$(jq '.findings | length' json)" 0
    leaf1_reads 1 0 2.5
    failed_cables | says /dev/stdin 'leaf1:3-spine0:2'
}

# reroute A B: what spine0 and spine1 carried now goes by spineA and spineB. Leaves "new-routes".
reroute() {
    awk -v first="$1" -v second="$2" '/^Unicast/ { leaf = /\(leaf/ }
        leaf && $2 == "003" { $2 = "00" first + 3; print; next }
        leaf && $2 == "004" { $2 = "00" second + 3 } 1' routes >new-routes
    sed -i -e "/^route /s/spine0/spine$1/; t" -e "/^route /s/spine1/spine$2/" fabric
}

new_routes_do_not_repair_a_cable() {
    local fault='fault blackhole switch=leaf2 to=spine0' again=(--recheck first --routes new-routes)
    fat_tree "$fault"
    run 1 ping --timeout 300ms --topology cables --routes routes --save first
    reroute 1 0
    run 1 "${again[@]}" --save swapped
    equal "$(failed_cables)" leaf2:3-spine0:3
    reports 1 first swapped --drain-list drain
    equal "$(<drain)" ''

    fat_tree "$fault"
    reroute 1 1
    run 3 "${again[@]}" --save avoided
    says out 'leaves (leaf2|spine0) by the cable that failed'
    reports 1 first avoided

    fat_tree
    reroute 1 0
    run 0 "${again[@]}" --save repaired
    reports 0 first avoided repaired
}

a_port_that_met_no_neighbour_is_not_drained_for_its_cable() {
    fat_tree 'links leaf1 spine1 rate=1gbit'
    echo 'bw_margin = 70%' >limits
    printf '%s\n' 'node'{0,4}' node'{2,3} 'node0 node4' >pairs
    local once=(write_bw -D 10ms --limits limits --topology cables --pairs pairs --concurrency 1)
    run 1 "${once[@]}" --no-retest --drain-list drain
    says out 'met no host on their own switch.*node3'
    equal "$(<drain)" ''
    fat_tree 'port node3 in_rate=1gbit'
    run 1 "${once[@]}" --drain-list drain
    equal "$(<drain)" node3
}

a_dead_cable_is_named() {
    fat_tree 'fault blackhole switch=leaf2 to=spine0'
    run 1 ping --timeout 300ms --topology cables --routes routes
    equal "$(failed_cables)" leaf2:3-spine0:3
}

each_run_keeps_its_own_capture() {
    fat_tree
    sed '/leaf1.*spine1/s/4x/1x/' cables >narrow
    echo 'SwitchName=all Nodes=node[0-5]' >slurm
    local name
    for name in cables narrow slurm cables; do
        [[ ! -e $name.jsonl ]] || mv "$name.jsonl" first.jsonl
        exits '[01]' launch ping --topology "$name" --save "$name.jsonl"
    done
    exits 1 "$RDMABENCH" compare first.jsonl narrow.jsonl
    reports 1 narrow.jsonl slurm.jsonl
    reports 0 narrow.jsonl slurm.jsonl cables.jsonl --json json
    equal "$(jq -r '.faults[] | .kind, .state' json | xargs)" 'link_speed repaired'
}

bad_routes_are_refused_before_any_traffic() {
    fat_tree
    refused 'routes need the cabling too' launch --routes routes
    sed -i '$s/003/001/' routes
    refused 'routes: the route to LID 6 on node5 is a loop: .*(leaf0 port 4 to spine1|spine1 port 1 to leaf0)' \
        launch --topology cables --routes routes
    equal "$(counted messages)" 0
}

a_down_port_is_not_given_its_neighbours_cable() {
    fabric 'hosts 3 ports=2 speed=SDR' 'port node1:sim1 state=down'
    local port=0 name
    for name in node0\ HCA-{1,2} 'node1 HCA-1' node2\ HCA-{1,2}; do
        port=$((port + 1))
        cable 100 $port CA $((900 + port)) 1 leaf "$name"
    done >cables
    run_but_for_noise 1 ping --topology cables
    findings port_down | says /dev/stdin '^node1 sim1 port 1: '
}

# rails COUNT [LINE...]: six hosts, and a leaf for each rail.
rails() {
    local rail
    fabric 'fabric latency=1us' 'switch spine latency=300ns' "hosts 6 ports=$1 speed=SDR rate=link"
    for ((rail = 0; rail < $1; rail++)); do
        printf '%s\n' "switch leaf$rail latency=300ns" "link leaf$rail spine count=6" "port *:sim$rail switch=leaf$rail"
    done >>fabric
    printf '%s\n' "${@:2}" >>fabric
}

# "HOST:DEVICE RAIL" for each port that is in the leaf of that other rail
strays() {
    findings miscabled | sed -E 's/^(node.) (sim.).*in the leaf of rail (.).*/\1:\2 \3/' | xargs
}

# latencies_show RAILS STRAYS [LINE...]. A busy machine can blur 0.6 us, which names nobody.
latencies_show() {
    rails "$1" "${@:3}"
    run '[013]' write_lat --no-retest
    [[ ! $(strays) ]] || equal "$(strays)" "$2"
    timed holds "$(strays | wc -w) == $(wc -w <<<"$2")"
}

a_capture_shows_a_stray_port() {
    local host rail leaf
    rails 3
    for host in {0..5}; do
        for rail in 0 1 2; do
            leaf=$((host == 4 && rail == 2 ? 0 : rail))
            cable $((100 + leaf)) $((3 * host + rail + 1)) CA $((3 * host + rail + 1)) 1 "leaf$leaf" "node$host sim$rail"
            echo "port node$host:sim$rail guid=$(guid $((3 * host + rail + 1)))" >>fabric
        done
    done >cables
    measure ping --pattern quick --topology cables
    equal "$(strays)" 'node4:sim2 0'
}

# The simulated device has no routers to ask.
one_slow_path_of_four_gives_the_leaves_and_the_share() {
    fabric 'fabric latency=1us ecmp=yes' 'switch '{a,b,s{0..3}}' latency=0.3us' 'link '{a,b}' s'{0..3} \
        'hosts 2 layer=roce speed=SDR rate=9.7gbit switch='{a,b} 'links a s2 rate=1gbit'
    printf 'SwitchName=%s\n' 'a Nodes=node[0-1]' 'b Nodes=node[2-3]' >topology
    echo 'bw_margin = 70%' >limits
    run 1 write_bw -D 5ms --limits limits --topology topology --save first
    equal "$(failures json)" 'link a b'
    findings bad_path | says /dev/stdin '[1-4][0-9]% of the paths from node. sim0 port 1 to node. sim0 port 1 are bad'
    equal "$(rows csv flow_label=)" 0
    # Both directions of a pair have the same labels.
    holds "$(column csv flow_label 'detail=one.QP' src_host=node0 | sort -u | wc -l) >= 48"
    holds "$(column csv flow_label 'detail=one.QP' src_host=node2 | sort -u | wc -l) >= 48"
    # A pair's own label may take the slow path, and then it fails.
    run '[13]' --recheck first --no-retest
    states 'a path that failed before may not +have +been +tried'
}

a_survey_of_other_leaves_repairs_no_path() {
    local host leaves=(a b c) first
    printf 'SwitchName=%s\n' 'a Nodes=node[0-1]' 'b Nodes=node[2-3]' 'c Nodes=node[4-5]' >topology
    echo 'bw_margin = 70%' >limits
    for first in 0 2; do
        fabric 'fabric latency=1us ecmp=yes' 'switch '{a,b,c,s{0..3}}' latency=0.3us' 'link '{a,b,c}' s'{0..3} \
            'links a s2 rate=1gbit'
        for ((host = first; host < first + 4; host++)); do
            echo "host node$host layer=roce speed=SDR rate=9.7gbit switch=${leaves[host / 2]} guid=$(guid $((host + 1)))"
        done >>fabric
        exits '[013]' launch write_bw -D 5ms --limits limits --topology topology --save from$first
    done
    reports 1 from0 from2 --json json
    equal "$(jq -r '.faults[] | select(.kind == "bad_path") | .state' json)" open
}

each_rail_of_slurms_switches_is_surveyed() {
    fabric 'hosts 4 ports=2 layer=roce'
    printf 'SwitchName=%s\n' 'a Nodes=node[0-1]' 'b Nodes=node[2-3]' >topology
    exits '[013]' launch write_bw -D 2ms --pattern ring --topology topology --save saved
    equal "$(jq -rs '.[0] as $run | .[] | select(.record == "path") | $run.endpoints[.src] |
        (.host < "node2" | tostring) + .device' saved | sort -u | wc -l)" 4
}

roce_without_known_leaves_says_so() {
    fabric 'hosts 3 layer=roce'
    exits '[013]' launch write_bw -n 8
    states 'no leaves are known or could be traced'
}

check a_slow_cable_is_named_and_the_result_keeps_the_routes
slow_check a_dead_cable_is_named
long_check a_port_that_met_no_neighbour_is_not_drained_for_its_cable
long_check new_routes_do_not_repair_a_cable
check another_board_on_a_leaf_does_not_excuse_its_uplinks
long_check each_run_keeps_its_own_capture
long_check bad_routes_are_refused_before_any_traffic
long_check a_down_port_is_not_given_its_neighbours_cable
long_check latencies_show 2 'node2:sim0 1 node2:sim1 0' 'port node2:sim0 switch=leaf1' 'port node2:sim1 switch=leaf0'
slow_check latencies_show 3 'node4:sim2 0' 'port node4:sim2 switch=leaf0'
slow_check latencies_show 2 ''
slow_check latencies_show 3 ''
long_check a_capture_shows_a_stray_port
slow_check a_survey_of_other_leaves_repairs_no_path
long_check each_rail_of_slurms_switches_is_surveyed
long_check roce_without_known_leaves_says_so
slow_check one_slow_path_of_four_gives_the_leaves_and_the_share
done_testing
