#!/usr/bin/env bash
# Many flows at once: the load phases, all-to-all, and also cover and lists of QPs.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

# uplink_hosts PORTS [LINE...]: four hosts on a leaf, and a switch that carries one port's rate.
uplink_hosts() {
    fabric 'fabric latency=1us' 'switch leaf' 'switch pcie rate=8gbit' "link pcie leaf count=$1" \
        "hosts 4 ports=$1 speed=SDR rate=link switch=leaf" "${@:2}"
}

# two_to_one HOSTS PORTS: a leaf has so many hosts, and uplinks for half of their ports.
two_to_one() {
    fabric 'fabric latency=1us' 'switch '{a,b,s} 'link '{a,b}" s count=$(($1 * $2 / 2)) rate=8gbit" \
        "hosts $1 ports=$2 speed=SDR rate=link switch="{a,b}
}

# The findings of the load phases in a run that is judged with all of its noise.
loaded() {
    exits '[013]' launch --pattern cover -D 10ms --json json --csv csv --save saved --force
    is_finished
    jq -r '. as $run | .findings[] | select(.kind | test("bottleneck|under_load|incast")) |
        [.severity, .scope, .kind] + ([$run.endpoints[.endpoints[]].host] | unique) | join(" ")' json >found
    cat found
}

# dead_pairs_under_load_drain_nobody HOSTS [FULL]: limited members of a partition reach only its full one.
dead_pairs_under_load_drain_nobody() {
    fabric "hosts $1 speed=SDR pkeys=0x7fff" "port ${2:-node0} pkeys=0xffff"
    exits 1 launch -n 32 -u 8 --drain-list drain
    equal "$(<drain)" ''
}

a_shared_uplink_names_its_host() {
    uplink_hosts "$1" 'port node2 switch=pcie'
    loaded
    timed holds "$(grep -cx 'fail host shared_bottleneck node2' found || :) == 1"
    equal "$(grep -v node2 found)" ''
}

healthy_hosts_at_both_ends_of_the_launch_meet() {
    local host
    fabric 'fabric latency=1us' 'switch leaf' 'hosts 5 ports=2 speed=SDR rate=link switch=leaf'
    for host in 1 2 3; do
        printf '%s\n' "switch p$host rate=8gbit" "link p$host leaf count=2" "port node$host switch=p$host"
    done >>fabric
    loaded
    timed holds "$(grep -c '^fail host shared_bottleneck node[123]$' found || :) >= 2"
    equal "$(grep 'node[04]' found)" ''
}

a_slow_partner_clears_nobody() {
    uplink_hosts 2 'port node2 switch=pcie' 'port node3 width=1'
    loaded
    timed holds "$(grep -cx 'fail host shared_bottleneck node2' found || :) == 1"
}

a_slow_host_that_is_not_retested_is_a_gap() {
    had_the_load_read 'if .role == "host_load" and (.src == 3 or .dst == 3) then 2 else .rate end'
    exits 3 "$RDMABENCH" report reading
    says out 'node3 was slow with all its ports at once, and was not retested'
}

its_healthy_twin_names_nobody() {
    uplink_hosts 2
    loaded
    equal "$(<found)" ''
    all_ok 20 test=load_bw
    all_ok 6 test=incast_bw
}

an_oversubscribed_fabric_names_nobody() {
    two_to_one "$1" 2
    loaded
    equal "$(<found)" ''
}

load_blames_nobody() {
    exits '[013]' launch -D 10ms --json json "$@"
    equal "$(jq -r '.findings[] | select(.kind | test("bottleneck|incast")) | .message' json)" ''
}

a_small_neighbour_does_not_clear_a_leaf() {
    fabric 'fabric latency=1us' 'switch '{a,b,s} 'link '{a,b}' s rate=8gbit' \
        'hosts 3 ports=2 speed=SDR rate=link switch=a' 'hosts 1 ports=2 speed=SDR rate=link switch=b' \
        'host store'{0,1}' speed=SDR rate=link switch=b'
    printf 'SwitchName=%s\n' 'a Nodes=node[0-2]' 'b Nodes=node3,store[0-1]' 's Switches=a,b' >topology
    load_blames_nobody --pattern cover --topology topology
}

hosts_of_one_slow_leaf_clear_each_other() {
    fabric 'fabric latency=1us' 'switch '{a,b,s} 'link a s count=2 rate=8gbit' 'link b s rate=8gbit' \
        'hosts 6 ports=2 speed=SDR rate=link switch=a' 'port node[05] switch=b'
    load_blames_nobody --pattern cover
}

halves_of_one_port_are_not_held_to_two_cables() {
    fabric 'fabric latency=1us' 'hosts 6 ports=2 speed=SDR rate=link driver=mlx5_core' \
        'port node[01] board=socketdirect' 'port node[01]:sim1 half_of=sim0'
    load_blames_nobody --pattern cover
}

# a_cable_of_two_halves_is_judged_under_load GBIT_S STATUS SEVERITY: what each half of node2 carries,
# where those of the others carry 3.3. It is retested with each of them.
a_cable_of_two_halves_is_judged_under_load() {
    fabric 'hosts 4 ports=2 speed=SDR driver=mlx5_core pcie_gen=1 pcie_width=2 pcie_max_gen=1 pcie_max_width=2' \
        'port *:sim1 half_of=sim0'
    measure -n 8
    put_figures 3.3
    jq -cs --argjson slow "$1" '(.[0].steps | map(.role) | index("host_load")) as $step | .[] |
        if .record == "end" then
            ((0, 2, 6) as $at | {record: "round", $step, phase: "retest", pass: 0, plan_round: 0,
                concurrent_pairs: 4, time_ms: .ended_ms, setups: [], details: [],
                cells: {src: [4, 5, $at, $at + 1], dst: [$at, $at + 1, 4, 5], status: "ok", samples: 9, gbit_s: $slow}}), .
        elif .record == "round" and .step == $step then
            .cells.gbit_s = ([.cells.src, .cells.dst] | transpose | map(if any(. == 4 or . == 5) then $slow else 3.3 end))
        else . end' assumed >reading
    reports "$2" reading --json json --drain-list drain
    equal "$(jq -r '.findings[] | select(.kind | test("bottleneck|under_load")) | .severity' json)" "$3"
    equal "$(<drain)" "$([[ $3 != fail ]] || echo node2)"
}

# halves_do_not_make_up_two_ports SPEED STATUS KINDS: of the one cable that node2 has
halves_do_not_make_up_two_ports() {
    fabric 'hosts 4 ports=2 speed=SDR driver=mlx5_core' "port node2 speed=$1 board=SPLIT" 'port node2:sim1 half_of=sim0'
    run "$2" ping --expect-ports 2 --drain-list drain --save saved
    equal "$(kinds)" "$3"
    equal "$(<drain)" "${3:+node2}"
    printf '%s\n' '[hosts node2]' 'ports = 2' >contract
    reports 0 saved --limits contract --json json
    equal "$(kinds)" ''
}

# senders_may_share_a_link SPEED
senders_may_share_a_link() {
    fabric 'fabric latency=1us' 'switch '{new,old} 'link new old rate=8gbit' \
        'hosts 1 speed=QDR rate=link switch=new' "hosts 8 speed=$1 rate=link switch=old" \
        'hosts 1 speed=QDR rate=link switch=new' \
        'fault counter port=* period=50ms for=1ms counter=counters/port_xmit_wait by=1000'
    load_blames_nobody --pattern ring
}

dead_uplinks_drain_no_sender() {
    fabric 'fabric latency=1us' 'switch '{a,b,s} 'link '{a,b}' s count=4 rate=8gbit' \
        'hosts 4 speed=SDR rate=link switch='{a,b} 'fault blackhole switch=b to=s'
    exits 1 launch --pattern cover -D 10ms -u 8 --json json
    equal "$(jq '[.findings[] | select(.kind == "unreachable" and .scope == "port")] | length' json)" 0
}

# a_light_recheck_clears_no_host OPTION [LINE...]
a_light_recheck_clears_no_host() {
    uplink_hosts 2 'port node2 switch=pcie' 'host cpu'{0,1}' speed=SDR rate=link switch=leaf'
    loaded
    timed holds "$(grep -cx 'fail host shared_bottleneck node2' found || :) == 1"
    fabric 'fabric latency=1us' 'switch leaf' 'switch pcie rate=16gbit' 'link pcie leaf count=2' \
        'host node2 ports=2 speed=SDR rate=link switch=pcie' "${@:2}"
    exits '[13]' launch --recheck saved --save again "$1"
    says out 'node2 was slow with all its ports at once, and has been neither'
    exits 1 "$RDMABENCH" report saved again --json json
    says json shared_bottleneck
    exits 0 launch --recheck again --dry-run
    says out load_bw
}

# a_repaired_host_is_loaded HOSTS: its bad port hid what its ports share.
a_repaired_host_is_loaded() {
    local shared=('fabric latency=1us' 'switch leaf' 'switch pcie rate=8gbit' 'link pcie leaf count=2'
        "hosts $1 ports=2 speed=SDR rate=link switch=leaf" 'port node2 switch=pcie')
    fabric "${shared[@]}" 'port node2:sim1 state=down'
    exits 1 launch --pattern cover -D 10ms --save first
    fabric "${shared[@]}"
    exits '[013]' launch --recheck first --no-load --save light
    exits '[13]' "$RDMABENCH" report first light
    says out 'have not streamed together.*node2 sim0 port 1, node2 sim1 port 1'
    exits '[013]' launch --recheck first --save again --csv csv
    holds "$(rows csv test=load_bw src_host=node2) >= 2 && $(rows csv test=incast_bw) == 0"
    timed holds "$(grep -c 'fail  node2: ports are slow together' out || :) == 1"
}

a_host_that_is_racked_apart_is_not_named() {
    fabric 'fabric latency=1us' 'switch '{a,b,s}' latency=200ns' 'link '{a,b}' s rate=8gbit' \
        'hosts 8 ports=2 speed=SDR rate=link switch=b' 'port node[015] switch=a'
    load_blames_nobody --pattern cover
}

swapped_cables_are_no_bottleneck() {
    fabric 'fabric latency=1us' 'switch '{a,b} 'link a b rate=8gbit' 'hosts 5 ports=2 speed=SDR rate=link switch=a' \
        'port *:sim1 switch=b' 'port node2:sim0 switch=b' 'port node2:sim1 switch=a'
    load_blames_nobody --pattern cover
}

the_phases_can_be_left_out() {
    fabric 'hosts 3'
    measure -n 8 "$@"
    equal "$(column csv test | distinct)" 'ping write_bw write_lat'
}

a_soak_has_them_once() {
    fabric 'hosts 3'
    measure -n 8 --soak 500ms
    all_ok 2 test=incast_bw
    equal "$(column csv test | tail -n 1)" incast_bw
}

# Leaves in "reading" a run on own cores whose streams read 7.9 Gb/s, and whose load phases are as the
# jq filter makes each cell, given {phase, role, src, dst, rate}. Each of their rounds is then retested twice.
had_the_load_read() {
    fabric 'hosts 4 speed=SDR'
    measure -n 8
    put_figures 7.9
    jq -cs --arg note "${2:-}" '.[0].steps as $steps | .[] |
        if .record == "end" and $note != "" then {record: "note", kind: "incast_counter", endpoint: 1,
            time_ms: 1, value: 70, name: $note, text: ""}, .
        elif .record == "round" and $steps[.step].role != "plain" then
            (., (select($steps[.step].role == "incast") | .phase = "retest" | (., .))) |
            .phase as $phase | $steps[.step].role as $role | .cells.worst_gbit_s = null |
            .cells.gbit_s = ([.cells.src, .cells.dst] | transpose | map({$phase, $role, src: .[0], dst: .[1],
                rate: (if $role == "incast" then 2.6 else 7.9 end)} | '"$1"'))
        else . end' assumed >reading
}

a_collapse_is_one_finding() {
    had_the_load_read 'if .role == "incast" then 0.3 else .rate end' "$1"
    reports 1 reading --json json --drain-list drain
    equal "$(kinds)" incast_collapse
    findings incast_collapse | says /dev/stdin "3 ports that stream to node0 .* 11% of .*$2"
    equal "$(<drain)" ''
}

one_low_reading_of_a_lone_sender_excuses_nothing() {
    had_the_load_read 'if .role == "incast" then 0.3 else .rate end'
    jq -c 'if .record == "end" then {record: "round", step: 4, phase: "retest",
        pass: 0, plan_round: 0, concurrent_pairs: 1, time_ms: .ended_ms,
        cells: {src: [1], dst: [0], status: "ok", samples: 9, gbit_s: 1}, setups: [], details: []}, . else . end' reading >lone
    reports 1 lone --json json
    equal "$(kinds)" incast_collapse
}

an_incast_that_recovers_alone_passes() {
    had_the_load_read 'if .role == "incast" and .phase == "sweep" then 0.3 else .rate end'
    reports 0 reading --json json
    equal "$(kinds)" ''
}

# a_starved_sender STATUS [COUNTER]
a_starved_sender() {
    had_the_load_read 'if .role != "incast" then .rate elif .src == 3 then 0.3 else 3.8 end' "${2:-}"
    reports "$1" reading
    ((!$1)) || says text 'the slowest gets 11% of its share'
}

loss_without_a_collapse_warns() {
    had_the_load_read .rate packet_seq_err
    reports 0 reading --json json
    equal "$(kinds)" incast_loss
}

hosts_that_are_all_slow_are_one_warning() {
    had_the_load_read 'if .role == "host_load" then 4 else .rate end'
    reports 0 reading --json json
    equal "$(kinds)" slow_under_load
}

only_load_clears_what_load_found() {
    had_the_load_read 'if .role == "incast" then 0.3 else .rate end'
    mv reading first
    measure -n 8 --no-load
    put_figures 7.9
    exits 1 "$RDMABENCH" report first assumed --json json
    equal "$(kinds)" incast_collapse
    exits 3 launch --recheck first --no-load
    says out 'An incast of 3 senders collapsed before'
    measure --recheck first
    all_ok 3 test=incast_bw
    put_figures 7.9
    exits 0 "$RDMABENCH" report first assumed
}

an_earlier_release_is_resumed_without_them() {
    fabric 'hosts 3'
    measure -n 8 --no-load
    head -n -3 saved | sed '1s/{"name":"no-load","value":"yes"},\?//; 1s/,\]/]/' >shortened
    mv shortened saved
    measure -n 8 --resume saved
    all_ok 6 test=write_bw
}

# Of a port's 8 Gb/s, 4 go to the other leaf, whose 16 flows share 16 Gb/s, and 4 stay on its own.
all_to_all_reads_the_known_total() {
    # At a low rate the queues outlast the time for which a busy machine keeps a rank waiting.
    fabric 'fabric latency=1us' 'switch '{a,b,s} 'link '{a,b}' s count=2 rate=1gbit' \
        'hosts 4 speed=SDR rate=1gbit switch='{a,b}
    measure --pattern all-to-all -D 500ms
    all_ok 56
    equal "$(counted peak_qps)" 7
    timed near "$(jq '.steps[0].all_to_all.total_gbit_s' json)" 8 5
    timed near "$(column csv gbit_s 'src_rank=[0-3]' 'dst_rank=[4-7]' | awk '{ sum += $1 } END { print sum }')" 2 5
    timed near "$(jq '.steps[0].all_to_all.ports[5].sent_gbit_s' json)" 1 5
    timed near "$(jq '.steps[0].all_to_all.fairness' json)" 0.98 2
}

all_to_all_is_held_against_its_cables() {
    fabric 'hosts 4 speed=SDR'
    {
        for leaf in 1 2; do
            echo "Switch 8 \"S-000000000000000$leaf\" # \"leaf$leaf\""
            echo "[1] \"S-000000000000000$((3 - leaf))\"[1] # \"leaf$((3 - leaf))\" lid 1 1xSDR"
            for host in $((2 * leaf - 2)) $((2 * leaf - 1)); do
                echo "[$((host + 2))] \"H-00000000000000a$host\"[1](a$host) # \"node$host sim0\" lid 1 4xSDR"
            done
        done
    } >topology
    exits '[013]' launch --pattern all-to-all -D 20ms --topology topology --no-retest --json json
    near "$(jq '.steps[0].all_to_all.uplinks_gbit_s' json)" 3.97 1
    near "$(jq '.steps[0].all_to_all.allowed_gbit_s' json)" 31.77 1
    states 'Between leaves they carry'
}

# all_to_all_finds_what_looks_like_contention DRAINED UPLINK_RATE [LINE...]
all_to_all_finds_what_looks_like_contention() {
    fabric 'fabric latency=1us' 'switch '{a,b,s} 'link a s rate=8gbit' "link b s rate=$2" \
        'hosts 4 speed=SDR rate=link switch='{a,b} "${@:3}"
    exits '[13]' launch --pattern all-to-all -D 20ms --json json --drain-list drain
    ! was_disturbed || return 0
    says out 'fail .*low bandwidth'
    equal "$(grep -vx "$1" drain)" ''
    [[ ! $1 ]] || timed holds "$(grep -c . drain) == 1"
}

all_to_all_has_a_bounded_number_of_qps() {
    fabric 'hosts 6'
    measure --pattern all-to-all --peers 2 -D 20ms
    all_ok 12
    equal "$(counted peak_qps)" 2
    refused 'peers does not apply' launch --peers 2
    refused 'runs plain write_bw' launch --pattern all-to-all send_bw
}

a_soak_of_all_to_all_checks_every_pairs_data() {
    fabric 'hosts 4'
    measure --pattern all-to-all --soak 1ms -D 10ms
    says out 'measured all 6 pairs'
}

all_to_all_outlives_a_dead_port() {
    fabric 'hosts 4' 'fault blackhole port=node2 after_messages=20'
    run 1 --pattern all-to-all -D 50ms -u 10 --timeout 1
    equal "$(faults)" 'port node2'
    all_ok 6 'src_rank=[^2]' 'dst_rank=[^2]'
}

cover_gives_each_port_four_partners() {
    fabric 'hosts 5 ports=2' 'fault corrupt port=node3:sim1 every=1'
    run_but_for_noise 1 --pattern cover -n 8 --timeout 0.5
    equal "$(faults)" 'port node3'
    says out 'measured 2[0-2] of 45 pairs, each port with 4 partners or more'
}

only_its_like_can_clear_a_fast_port() {
    local fast='speed=QDR board=B2 part=4123'
    fabric 'fabric latency=1us' 'hosts 12 speed=SDR rate=link' "port node[159] $fast rate=link" 'port node5 rate=8gbit'
    exits '[13]' launch --pattern cover -D 10ms --no-load --no-retest
    says out 'only with slower ports.*node5'
    exits '[13]' launch --pattern cover -D 10ms --no-load --save first
    ! was_disturbed || return 0
    says out 'fail .*node5.*low bandwidth'
    fabric 'fabric latency=1us' 'host node'{0,2,3}' speed=SDR rate=link' "host node5 $fast rate=8gbit"
    exits '[13]' launch --recheck first --save again
    says out 'fast enough to clear these.*node5'
    exits 1 "$RDMABENCH" report first again
    says out 'fail .*node5'
}

a_port_between_two_bad_ones_gets_another_partner() {
    fabric 'fabric latency=1us' 'hosts 8 speed=SDR rate=link' 'port node[234] rate=4gbit'
    exits '[13]' launch --pattern ring -D 5ms --no-load --drain-list drain
    was_disturbed || equal "$(<drain)" node2,node3,node4
}

a_port_between_two_bad_ones_is_owed() {
    fabric 'hosts 8' 'fault corrupt port=node[24] every=1'
    exits 1 launch ping --pattern ring --save first
    equal "$(grep 'met only ports that failed' out)" ''
    jq -c 'select(.phase != "retest" or all(.cells.src[], .cells.dst[]; . != 3))' first >unproven
    exits 1 "$RDMABENCH" report unproven
    says out 'met only ports that failed.*node3'
    fabric 'hosts 3'
    exits 3 launch --recheck unproven
    says out 'not in this job.*node3'
}

qps_are_swept() {
    fabric 'hosts 2 layer=roce speed=SDR width=1 rate=link bond=2'
    measure write_bw -q 1,2:4,64 -D 20ms --prometheus metrics --matrix m.csv
    equal "$(column csv qps phase=sweep | tally)" '2 1 2 2 2 4 2 64'
    says out 'By the number of QPs'
    equal "$(grep -v '^#' metrics | cut -d' ' -f1 | sort | uniq -d)" ''
    equal "$(echo m.*)" 'm.write_bw.q1.csv m.write_bw.q2.csv m.write_bw.q4.csv m.write_bw.q64.csv'
    timed near "$(column csv gbit_s qps=64 | best)" 4 10
    refused 'from 1 to 1024' launch write_bw -q 1:2000
    refused 'apply to bandwidth tests' launch write_lat -q 1,2
}

a_long_run_says_how_long_cover_takes() {
    fabric 'hosts 12'
    exits 0 launch --dry-run -D 2s
    states 'Estimated time: 7 min.* --pattern cover would take 2 min'
    start -D 2s
    await_rounds 1
    signal TERM 0
    finish
    says err '^rdmabench: this run will take about 7 min.* --pattern cover would take 2 min'
}

long_check a_shared_uplink_names_its_host 2
slow_check a_shared_uplink_names_its_host 3
long_check healthy_hosts_at_both_ends_of_the_launch_meet
long_check a_slow_partner_clears_nobody
long_check a_slow_host_that_is_not_retested_is_a_gap
check its_healthy_twin_names_nobody
long_check an_oversubscribed_fabric_names_nobody 2
slow_check an_oversubscribed_fabric_names_nobody 3
long_check a_small_neighbour_does_not_clear_a_leaf
long_check hosts_of_one_slow_leaf_clear_each_other
long_check halves_of_one_port_are_not_held_to_two_cables
check a_cable_of_two_halves_is_judged_under_load 2.5 1 fail
long_check a_cable_of_two_halves_is_judged_under_load 2.8 0 warn
long_check a_cable_of_two_halves_is_judged_under_load 3.1 0 ''
check halves_do_not_make_up_two_ports SDR 1 'too_few_ports port_count'
long_check halves_do_not_make_up_two_ports DDR 0 ''
long_check senders_may_share_a_link SDR
slow_check senders_may_share_a_link QDR
long_check dead_uplinks_drain_no_sender
slow_check a_light_recheck_clears_no_host --force 'host node1 ports=2 speed=SDR rate=link switch=leaf'
long_check a_light_recheck_clears_no_host --force 'host cpu'{0,1}' speed=SDR rate=link switch=leaf'
long_check a_repaired_host_is_loaded 4
slow_check a_repaired_host_is_loaded 7
slow_check a_light_recheck_clears_no_host --no-load 'host node'{0,1,3}' ports=2 speed=SDR rate=link switch=leaf'
slow_check a_host_that_is_racked_apart_is_not_named
long_check swapped_cables_are_no_bottleneck
check the_phases_can_be_left_out --no-load
long_check the_phases_can_be_left_out --concurrency 1
long_check a_soak_has_them_once
check a_collapse_is_one_finding packet_seq_err 'packets were lost \(packet_seq_err \+70\), and no pause'
long_check a_collapse_is_one_finding 'rx_prio3_pause of eth0' 'no loss was counted, but senders were paused'
long_check one_low_reading_of_a_lone_sender_excuses_nothing
long_check an_incast_that_recovers_alone_passes
long_check a_starved_sender 0
long_check a_starved_sender 1 out_of_sequence
long_check loss_without_a_collapse_warns
check hosts_that_are_all_slow_are_one_warning
check only_load_clears_what_load_found
long_check an_earlier_release_is_resumed_without_them
long_check all_to_all_reads_the_known_total
check all_to_all_is_held_against_its_cables
long_check all_to_all_finds_what_looks_like_contention node3 8gbit 'port node3 rate=2gbit'
slow_check all_to_all_finds_what_looks_like_contention node3 8gbit 'port node3 rate=4gbit' # needs an idle machine
long_check all_to_all_finds_what_looks_like_contention '' 500mbit
check all_to_all_has_a_bounded_number_of_qps
long_check a_soak_of_all_to_all_checks_every_pairs_data
check all_to_all_outlives_a_dead_port
long_check cover_gives_each_port_four_partners
long_check only_its_like_can_clear_a_fast_port
long_check dead_pairs_under_load_drain_nobody 5
slow_check dead_pairs_under_load_drain_nobody 7
check dead_pairs_under_load_drain_nobody 6 node2
slow_check dead_pairs_under_load_drain_nobody 8 node1
slow_check a_port_between_two_bad_ones_gets_another_partner
check a_port_between_two_bad_ones_is_owed
check qps_are_swept
long_check a_long_run_says_how_long_cover_takes
done_testing
