#!/usr/bin/env bash
# "rdmabench check": one host, with no launcher.
# shellcheck disable=SC2119 # most runs take no options
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

launch() {
    within "${LIMIT_S:-150}" "$SIMRUN" fabric --plain --stats stats -- "$SIMRUN" --as node0 \
        "${wrapper[@]}" "$RDMABENCH" check "$@"
}

# host PORTS [LINE...]
host() {
    fabric 'fabric latency=1us' "hosts 1 ports=$1 speed=SDR rate=link" "${@:2}"
}

# judged STATUS [OPTION...]: with retests, and margins that only the planted faults can break.
judged() {
    printf '%s\n' 'min_bw = 15%' 'bw_margin = 70%' 'lat_margin = 100000%' >limits
    run "$1" --limits limits --drain-list drain "${@:2}"
}

# fails [KIND PORT...]...: these are all the failures, and the host is on the drain list.
fails() {
    equal "$(jq -r '. as $run | .findings[] | select(.severity == "fail") | .kind,
        ([$run.endpoints[.endpoints[]].device] | unique[])' json | xargs)" "$*"
    equal "$(<drain)" node0
}

a_healthy_host_passes_and_leaves_nothing() {
    host 4
    measure
    all_ok 6 test=ping
    all_ok 6 test=write_lat
    all_ok 12 test=write_bw role=plain concurrent_pairs=1
    all_ok 8 test=write_bw role=together bidirectional=1
    found
    states 'checked alone, so the way to other hosts was not tested'
    tail -n 1 out | says /dev/stdin '^PASS: .*4 ports'
    mkdir empty
    cd empty
    "$SIMRUN" ../fabric --plain -- "$SIMRUN" --as node0 "$RDMABENCH" check >../out || :
    says ../out '^(PASS|FAIL|INCOMPLETE): '
    equal "$(ls -A)" ''
}

# A prolog and a job's script both have a launcher's variables.
mpi_is_never_started() {
    host 2
    echo 'void abort(void); void MPI_Init(void) { abort(); } void MPI_Init_thread(void) { abort(); }' |
        "${CC:-cc}" -shared -fPIC -x c -o no-mpi.so -
    LD_PRELOAD=$PWD/no-mpi.so SLURM_PROCID=3 SLURM_NTASKS=8 SLURM_JOB_NODELIST='node[0-7]' SLURM_STEP_ID=0 measure
    equal "$(jq -c '[.mpi_version, .gaps]' json)" '["",[]]'
}

a_slow_port_is_named() {
    host 4 "port node0:sim2 $1=600mbit"
    judged 1
    fails low_bandwidth sim2
    equal "$(tail -n 1 out)" "FAIL: node0 sim2 port 1: low bandwidth$2"
}

a_down_port_is_named() {
    host 4 'port node0:sim1 state=down'
    judged 1
    fails port_down sim1
    equal "$(rows csv test=write_bw role=plain phase=sweep status=ok)" 6
    tail -n 1 out | says /dev/stdin '^FAIL: node0 sim1 port 1: [a-z ]*down$'
}

a_silent_port_is_named() {
    host 4 "$1"
    judged 1
    equal "$(jq -r '. as $run | [.findings[] | select(.severity == "fail") | $run.endpoints[.endpoints[]].device] | join(" ")' json)" sim3
    equal "$(rows csv test=write_bw role=plain status=ok phase=sweep 'src_device=sim[012]' 'dst_device=sim[012]')" 6
}

a_missing_port_is_counted() {
    host 4 'port node0:sim3 missing=yes'
    judged 1 --expect-ports 4
    fails too_few_ports sim0 sim1 sim2
}

a_spare_board_makes_up_the_count() {
    host 4 'port node0:sim1 board=SPARE'
    measure --expect-ports 4
    equal "$(jq .coverage.ports json)" 4
    printf '%s\n' 'ports = 8' '[hosts node0]' 'ports = 4' >contract
    measure --limits contract
    equal "$(jq .coverage.ports json)" 4
    host 5 'port node0:sim[34] board=STORAGE'
    run_but_for_noise 1 --expect-ports 4
    host 5 'port node0:sim4 board=STORAGE' 'port node0:sim1 state=down'
    run_but_for_noise 1 --expect-ports 4
}

a_spare_board_is_allowed_no_delay() {
    host 4 'port node0:sim3 board=SPARE'
    exits '[013]' launch --expect-ports 4 --no-retest --save saved
    put_figures 8
    jq -c 'if .cells.median_us then .cells |= (
        ([.src, .dst] | transpose | map(if any(. == 3) then 5.5 else 1 end)) as $us |
        .min_us = $us | .median_us = $us | .p99_us = $us | .max_us = $us) else . end' assumed >late
    reports 1 late --json json --drain-list drain
    fails high_latency sim3
}

a_host_that_has_lost_every_adapter_fails() {
    host 2 'port * missing=yes'
    exits 1 launch --expect-ports 2 --drain-list drain --save saved
    equal "$(<drain)" node0
    states 'the kernel lists no RDMA device'
    reports 1 saved
    echo 'ports = 2' >contract
    exits 1 launch --limits contract
    equal "$(tail -n 1 out)" 'FAIL: node0: adapter will not open'
    refused 'no RDMA device' launch
}

ports_that_are_now_looped_back_meet_their_baseline() {
    host 4 'port node0:sim[23] subnet=1'
    exits '[013]' launch --no-retest --save saved
    put_figures 8
    mv assumed baseline
    exits '[013]' launch -d sim0,sim2 --no-retest --save saved --force
    put_figures 8
    jq -cs '(.[0].steps | length - 1) as $last | .[] |
        if .cells.gbit_s and .step == $last then .cells[("gbit_s", "worst_gbit_s")][] = 4 else . end' assumed >halved
    reports 0 halved --baseline baseline
}

a_loopback_repairs_no_port_that_reached_nobody() {
    host 4 'port node0:sim1 subnet=1'
    judged 1 --save first
    judged 0 -d sim0,sim1 --save second
    reports 1 first second --drain-list drain
    equal "$(<drain)" node0
}

ports_that_no_longer_meet_leave_a_report_incomplete() {
    host 2
    judged 0 --save first
    judged 0 -d sim0 --save alone
    reports 0 first alone
    host 2 'port node0:sim1 subnet=1'
    judged 0 --save second
    reports 3 first second
    tr '\n' ' ' <text | says /dev/stdin 'reach only +themselves'
}

a_baseline_names_the_missing_port() {
    host 4
    measure
    mv .steady baseline
    host 4 'port node0:sim1 missing=yes'
    judged 1 --baseline baseline
    findings missing_adapter | says /dev/stdin sim1
    equal "$(<drain)" node0
}

a_contract_applies_but_for_its_hosts() {
    host 2 'port node0:sim1 pcie_gen=4'
    printf '%s\n' 'hosts = node[0-63]' 'ports = 2' 'pcie_gen = 5' 'pcie_width = 16' >contract
    run_but_for_noise 1 --limits contract
    found fail pcie node0:sim1
}

ports_that_are_all_slow_drain_their_host() {
    host "$1" 'port * rate=600mbit'
    judged 1
    equal "$(jq -r '[.findings[] | select(.severity == "fail") | .kind] | unique[]' json) $(<drain)" 'low_bandwidth node0'
}

ports_that_are_all_down_drain_their_host() {
    host "$1" 'port * state=down'
    exits 1 launch --drain-list drain
    equal "$(<drain)" node0
    tail -n 1 out | says /dev/stdin '^FAIL: node0.*down'
}

counters_are_read() {
    host 2 'fault counter port=node0:sim1 after_messages=50 counter=counters/symbol_error by=5000'
    run_but_for_noise 1
    found fail error_counters node0:sim1
}

a_lone_port_is_looped_back() {
    host 1
    measure
    equal "$(column csv test status=ok | distinct)" 'ping write_bw write_lat'
    states 'A loopback shows the adapter and its PCIe path, and not the cable'
    tail -n 1 out | says /dev/stdin '^PASS: .*loopback tests no cable'
}

rails_that_are_apart_are_looped_back() {
    host 3 'port node0:sim1 subnet=1' 'port node0:sim2 subnet=2'
    measure
    found
    equal "$(paste -d- <(column csv src_device role=plain) <(column csv dst_device role=plain) | distinct)" \
        'sim0-sim0 sim1-sim1 sim2-sim2'
}

second_connectors_that_are_never_cabled_pass() {
    host 4 'port node0:sim1 pci=0000:10:00.1 state=down' 'port node0:sim3 pci=0000:12:00.1 state=down'
    measure
    found
    run_but_for_noise 1 --expect-ports 4
}

ports_that_are_slow_only_together_are_named() {
    fabric 'fabric latency=1us' 'switch hub rate=2gbit' 'hosts 1 ports=4 speed=SDR rate=2gbit switch=hub'
    judged '[01]' --min-bw 1%
    findings shared_bottleneck | says /dev/stdin 'with all ports at once they carry'
}

# gpu_host PORTS [LINE...]: each port has a GPU on its PCIe switch.
gpu_host() {
    host "$1"
    for ((unit = 0; unit < $1; unit++)); do
        echo "port node0:sim$unit pcie_switch=$((unit + 1))"
        echo "gpu node0 pci=0000:3$unit:00.0 pcie_switch=$((unit + 1))"
    done >>fabric
    printf '%s\n' "${@:2}" >>fabric
}

ports_that_share_a_gpu_drain_nobody() {
    host 2 'gpu node0 pci=0000:20:00.0 rate=8gbit'
    judged 0 --use_cuda
    says out 'warn  node0: ports are slow together'
}

gpu_memory_is_checked_if_asked() {
    gpu_host 4 'gpu node0 pci=0000:32:00.0 rate=600mbit'
    judged 1 --use_cuda
    fails gpu_path sim2
    findings gpu_path | says /dev/stdin 0000:32:00.0
    measure
    states 'There are GPUs, and their memory was not tested'
}

a_variable_does_not_excuse_a_gpu_that_the_driver_has_lost() {
    gpu_host 3 'gpu * far_rate=600mbit' 'gpu * pci=0000:32:00.0 state=unlisted'
    CUDA_VISIBLE_DEVICES=0,1,2 judged 1 --use_cuda
    fails gpu_path sim2
}

both_paths_of_two_ports_are_described() {
    gpu_host 2 'gpu * pci=0000:31:00.0 rate=600mbit pcie_gen=1'
    judged 1 --use_cuda
    findings gpu_path | says /dev/stdin 'host memory is sound.*0000:30:00.0.*0000:31:00.0.*Gen1 x16 \(of Gen5'
}

a_gpu_that_never_answers_is_named() {
    gpu_host 2 "gpu * pci=0000:3$1:00.0 state=stuck"
    run_but_for_noise 1 --use_cuda --stall-timeout 3 --timeout 1
    found fail gpu_broken "node0:sim$1"
    states 'its driver has not answered for 6'
}

a_pair_below_the_users_minimum_fails() {
    host 3 'pair node0:sim0 node0:sim1 rate=500mbit'
    judged 1 --min-bw 1
    fails low_bandwidth sim0 sim1
}

ports_that_must_meet_are_not_looped_back() {
    host 2 'port node0:sim1 subnet=1'
    judged 1 --rails all
    fails unreachable sim0 sim1
}

one_narrow_link_of_two_fails() {
    host 2 'port node0:sim1 width=1'
    run_but_for_noise 1
    found fail link_speed node0:sim1
}

options_of_a_job_are_refused() {
    host 2
    refused 'pattern.*rdmabench check' launch --pattern ring
    refused 'expect-hosts' launch --expect-hosts node0
}

check a_healthy_host_passes_and_leaves_nothing
long_check mpi_is_never_started
check a_slow_port_is_named in_rate ' inbound'
slow_check a_slow_port_is_named rate ' both ways'
check a_down_port_is_named
slow_check a_silent_port_is_named 'fault blackhole port=node0:sim3'
slow_check a_silent_port_is_named 'fault stall port=node0:sim3 after_messages=100'
long_check a_missing_port_is_counted
check a_host_that_has_lost_every_adapter_fails
long_check a_baseline_names_the_missing_port
long_check ports_that_are_now_looped_back_meet_their_baseline
long_check a_contract_applies_but_for_its_hosts
long_check ports_that_are_all_slow_drain_their_host 3
slow_check ports_that_are_all_slow_drain_their_host 1
check ports_that_are_all_down_drain_their_host 4
check ports_that_are_all_down_drain_their_host 1
long_check counters_are_read
check a_lone_port_is_looped_back
long_check rails_that_are_apart_are_looped_back
long_check second_connectors_that_are_never_cabled_pass
long_check ports_that_are_slow_only_together_are_named
slow_check gpu_memory_is_checked_if_asked
long_check a_variable_does_not_excuse_a_gpu_that_the_driver_has_lost
slow_check both_paths_of_two_ports_are_described
slow_check a_gpu_that_never_answers_is_named 0
slow_check a_gpu_that_never_answers_is_named 1
slow_check a_pair_below_the_users_minimum_fails
long_check ports_that_must_meet_are_not_looped_back
long_check one_narrow_link_of_two_fails
check options_of_a_job_are_refused
long_check a_spare_board_makes_up_the_count
long_check a_spare_board_is_allowed_no_delay
long_check a_loopback_repairs_no_port_that_reached_nobody
long_check ports_that_no_longer_meet_leave_a_report_incomplete
long_check ports_that_share_a_gpu_drain_nobody
done_testing
