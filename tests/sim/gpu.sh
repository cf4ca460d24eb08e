#!/usr/bin/env bash
# GPU memory, with the stand-ins of tests/gpu: every test, the choice of GPU, and whom a fault is laid on.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

latencies=write_lat,read_lat,send_lat,atomic_lat
streams=write_bw,read_bw,send_bw,atomic_bw
ranks=(--per-host 1)

# gpu_hosts COUNT [LINE...]: each has a port and a GPU on one PCIe switch.
gpu_hosts() {
    fabric "hosts $1 pcie_switch=1 driver=mlx5_core" 'gpu * pci=0000:3a:00.0 pcie_switch=1' "${@:2}"
}

# Two such switches a host, with the GPUs in the other order.
two_gpu_hosts() {
    fabric "hosts $1 ports=2" 'port *:sim0 pcie_switch=1' 'port *:sim1 pcie_switch=2' \
        'gpu * pci=0000:30:00.0 pcie_switch=2' 'gpu * pci=0000:31:00.0 pcie_switch=1' "${@:2}"
}

# of_ports FIELD: its value at each port of node0, in their order
of_ports() {
    jq -r --arg field "$1" '[.endpoints[] | select(.host == "node0")] | sort_by(.device)[][$field]' json | xargs
}

lists() {
    exits 0 launch devices "$@" --json json
}

# ---- The tests

# every_test_runs OPTION REGISTRATION GPU-SETTING...
every_test_runs() {
    gpu_hosts 2 "gpu * ${*:3}"
    measure $latencies,$streams,ping "$1" --verify -s 8,70000 -n 40
    equal "$(column csv status | distinct) $(column csv memory | distinct)" 'ok gpu'
    equal "$(column csv test | distinct | wc -w)" 9
    equal "$(column csv verified 'test=.*_(lat|bw)' | distinct) $(column csv inline_bytes | distinct)" '1 0'
    equal "$(of_ports gpu_registration)" "${2//_/ }"
    states "GPU memory was registered by ${2//_/ } on 2 ports"
    equal "$(counted leaked_mrs)" 0
}

other_transports_and_queues_run() {
    gpu_hosts 2
    measure "$@" --use_cuda --verify -s 8,2k -n 40
    equal "$(column csv status | distinct) $(column csv memory | distinct)" 'ok gpu'
}

corruption_shows_in_gpu_memory() {
    gpu_hosts 3 'fault corrupt port=node1 dir=in min_size=1k every=1'
    run 1 "$1" --use_cuda --verify -s 4k -n 20
    equal "$(faults)" 'port node1'
    says csv ',corrupt,'
}

longer_loops_make_no_more_calls_to_the_gpu() {
    gpu_hosts 2
    STAND_IN_TRACE=$PWD/short measure $latencies,$streams --use_cuda -s 8 -n 50
    STAND_IN_TRACE=$PWD/long measure $latencies,$streams --use_cuda -s 8 -n 5000
    holds "$(wc -l <short) > 0"
    equal "$(wc -l <long)" "$(wc -l <short)"
}

data_direct_is_used_where_it_is_next_to_the_gpu() {
    gpu_hosts 2 'port * pcie_switch=0' 'port node0 data_direct=1' 'port node1 data_direct=2'
    measure write_bw --use_cuda --verify -n 20
    equal "$(jq -c '[.endpoints[] | .gpu_registration, .gpu_way]' json)" '["data direct","switch","dma-buf","processor"]'
    gpu_hosts 2
    refused 'node0.*no data direct function' launch write_bw --use_cuda --use_data_direct
}

# ---- The choice of GPU

perftests_spellings_choose_a_gpu() {
    local words
    two_gpu_hosts 1
    for words in '--use_cuda=1' '--use_cuda 1' '--use_cuda_bus_id 0000:31:00.0' \
        '--use_cuda_bus_id=00000000:31:00.0' '--use_cuda=1 --use_cuda_dmabuf'; do
        # shellcheck disable=SC2086 # a list of words
        lists $words
        equal "$(of_ports gpu_pci)" '0000:31:00.0 0000:31:00.0'
    done
    lists --use_cuda
    equal "$(of_ports gpu_number)" '1 0'
    CUDA_VISIBLE_DEVICES=1,0 lists --use_cuda
    equal "$(of_ports gpu_number) $(of_ports gpu_pci)" '0 1 0000:31:00.0 0000:30:00.0'
    CUDA_VISIBLE_DEVICES=0 lists --use_cuda
    equal "$(of_ports gpu_pci) $(of_ports gpu_way)" '0000:30:00.0 0000:30:00.0 processor switch'
    found
}

# As Slurm's --gpus-per-task does it.
a_rank_that_sees_one_gpu_gets_the_port_next_to_it() {
    two_gpu_hosts 1
    ranks=()
    # shellcheck disable=SC2016 # each rank expands it
    wrapper=(sh -c 'CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK exec "$@"' sh)
    lists --use_cuda
    equal "$(of_ports rank) $(of_ports gpu_way)" '1 0 switch switch'
}

# Prints "KIND ADDRESS SWITCH NODE" for each GPU and adapter of an NCCL topology file.
functions_of() {
    awk -F'"' '/<cpu / { node = $2 } /<\/pci>/ { inside = 0 }
        /class="0x0604/ { inside = ++switches }
        /class="0x0(302|207)/ { print /class="0x0302/ ? "gpu" : "port", $2, inside + 0, node }' "$1"
}

# describe_layout FILE metal|guest. A guest sees each function in a domain of its own, with no bridges.
describe_layout() {
    functions_of "$1" | sort | awk -v guest="$([[ $2 == guest ]] && echo 1)" '
        {
            place = guest ? "pci=" $2 " bridges=none" : sprintf("pci=0000:%02x:00.0 pcie_switch=%d numa=%d", 16 + NR, $3, $4 % 2)
            lines = lines "\n" ($1 == "gpu" ? "gpu node0 " : "port node0:sim" ports++ " ") place
            sub(/^pci=/, "", place)
            sub(/ .*/, "", place)
            print place, $3 ? "switch" $3 : "node" $4 >"homes"
        }
        END { print "hosts 1 ports=" ports lines }' >fabric
}

# layout_is_followed FILE metal|guest: each port gets a GPU of its own, on its switch or else its node.
layout_is_followed() {
    local port gpu
    describe_layout "$@"
    NCCL_TOPO_FILE=$([[ $2 == metal ]] || echo "$1") lists --use_cuda
    jq -r '.endpoints[] | .pci + " " + .gpu_pci' json >chosen
    equal "$(cut -d' ' -f2 chosen | sort -u | wc -l)" "$(grep -c '^port' fabric)"
    while read -r port gpu; do
        equal "$(sed -n "s/^$gpu //p" homes)" "$(sed -n "s/^$port //p" homes)"
    done <chosen
    found
}

a_real_layout_is_followed() {
    local file=${RDMABENCH_SHARED:-$top_srcdir/../shared}/real/hosts/$1-topo.xml
    [[ -r $file ]] || skip 'the shared layouts are absent'
    layout_is_followed "$file" "$2"
}

# Two switches of two GPUs and two adapters, numbered so that no order of addresses pairs them.
a_crossed_layout_is_followed() {
    local hub gpu
    {
        echo '<system version="1">'
        for hub in 0 1; do
            echo "<cpu numaid=\"$hub\">"
            echo "<pci busid=\"ffff:ff:0$hub.0\" class=\"0x060400\">"
            for gpu in 1 3; do
                echo "<pci busid=\"000$((gpu + hub)):00:00.0\" class=\"0x030200\"/>"
                echo "<pci busid=\"010$((5 - gpu - hub)):00:00.0\" class=\"0x020700\"/>"
            done
            echo '</pci></cpu>'
        done
        echo '</system>'
    } >layout.xml
    layout_is_followed "$PWD/layout.xml" "$1"
    sed -i '$d' layout.xml
    NCCL_TOPO_FILE=$PWD/layout.xml refused 'layout.xml:[0-9]+: no element found' launch --use_cuda
}

# ---- Faults

# judged STATUS LINE...: a real run, with retests, of four hosts on slow links.
judged() {
    gpu_hosts 4 'fabric latency=1us' 'port * rate=2gbit' "${@:2}"
    printf '%s\n' 'min_bw = 1 Mb/s' 'bw_margin = 60%' 'lat_margin = 100000%' >limits
    run "$1" --use_cuda --limits limits -s 64k -D 10ms --drain-list drain
}

failing_kinds() {
    jq -r '.findings[] | select(.severity == "fail") | .kind' json | xargs
}

a_slow_path_to_a_gpu_is_named_with_its_state() {
    judged 1 "gpu node2 $1=200mbit acs=yes pcie_width=4" 'port node2 iommu=on'
    equal "$(failures json) $(failing_kinds) $(<drain)" 'port node2 gpu_path node2'
    findings gpu_path >message
    says message 'host memory is sound.* GPU 0 at 0000:3a:00.0, on the adapter.s PCIe switch, by dma-buf'
    says message 'narrowest link Gen5 x4 \(of Gen5 x16\) at 0000:3a:00.0, ACS on at 0000:31:07.2, IOMMU translating'
}

a_slow_port_is_not_laid_on_its_gpu() {
    judged 1 'port node2 in_rate=200mbit'
    equal "$(failures json) $(failing_kinds)" 'port node2 low_bandwidth'
}

a_slow_port_and_a_slow_path_are_told_apart() {
    judged 1 'port node1 in_rate=200mbit' 'gpu node3 out_rate=200mbit'
    equal "$(jq -r '. as $run | .findings[] | select(.severity == "fail") |
        $run.endpoints[.endpoints[]].host + " " + .kind' json | sort | xargs)" 'node1 low_bandwidth node3 gpu_path'
}

slow_paths_on_every_host_are_one_finding() {
    gpu_hosts 3 'fabric latency=1us' 'port * rate=2gbit' 'gpu * rate=200mbit acs=yes'
    printf '%s\n' 'min_bw = 500 Mb/s' 'bw_margin = 60%' 'lat_margin = 100000%' >limits
    run 1 --use_cuda --limits limits -s 64k -D 10ms --drain-list drain
    equal "$(failing_kinds) $(failures json | cut -d' ' -f1) $(<drain)" 'gpu_path fabric '
    echo 'min_gpu_bw = 50 Mb/s' >>limits
    exits '[03]' "$RDMABENCH" report ./*.jsonl --limits limits
}

a_healthy_acceptance_run_measures_both_memories() {
    two_gpu_hosts 2
    accept 0 --use_cuda
    all_ok 12 test=write_bw memory=host
    all_ok 12 test=write_bw memory=gpu
    all_ok 6 test=ping memory=gpu
    found
    says out 'GPU in +GPU out'
    holds "$(wc -l <out) <= 50"
}

gpus_that_were_not_tested_get_one_line() {
    gpu_hosts 2
    accept 0
    equal "$(grep -c 'There are GPUs, and their memory was not tested: add --use_cuda' out)" 1
    equal "$(column csv memory | distinct)" host
    fabric 'hosts 2'
    accept 0
    ! grep GPU out || fail 'it speaks of GPUs'
}

a_broken_gpu_is_a_finding_and_the_rest_are_measured() {
    gpu_hosts 3 "gpu node1 state=$1"
    accept 1 --use_cuda "${@:3}"
    found fail gpu_broken node1:sim0
    says out "$2"
    all_ok 6 test=write_bw memory=host
    equal "$(column csv src_host test=write_bw memory=gpu status=ok | distinct)" 'node0 node2'
    equal "$(drained)" node1
}

a_gpu_that_the_driver_has_lost_is_named() {
    two_gpu_hosts 3 'gpu node1 pci=0000:31:00.0 state=unlisted'
    accept 0 --use_cuda
    found warn gpu_misplaced node1:sim0
    states 'does not list the nearer one at +0000:31:00.0'
}

# a_host_that_lacks_one_of_two_gpus_is_named WORDS LINE...
a_host_that_lacks_one_of_two_gpus_is_named() {
    gpu_hosts 3 "${@:2}"
    accept 0 --use_cuda
    found warn gpu_count node1:sim0
    states "has 1 GPU $1, against 2 on 2 of 3 hosts"
    states '2 of 5 GPUs were not +tested'
}

# a_far_gpu_that_was_asked_for_drains_nobody STATUS OPTION...
a_far_gpu_that_was_asked_for_drains_nobody() {
    two_gpu_hosts 3 'port * speed=SDR'
    ranks=()
    measure "${@:2}" --use_cuda=0 -n 32
    put_figures 7.9
    jq -cs '.[0] as $run | .[] | if .cells.gbit_s and $run.steps[.step].gpu_memory then
        .cells.gbit_s = ([.cells.src, .cells.dst] | transpose |
            map(if any($run.endpoints[.].gpu_nearer != "") then 3 else 7.9 end))
        else . end' assumed >reading
    reports "$1" reading --json json --drain-list drain
    equal "$(<drain)" ''
    says text 'GPU 0 at'
}

a_repaired_gpu_is_signed_off_only_by_its_memory() {
    gpu_hosts 4 'gpu node1 state=broken'
    accept 1 --use_cuda
    mv .steady first
    gpu_hosts 4
    refused 'it tested GPU memory' launch --recheck first
    accept 0
    mv .steady host-only
    reports 1 first host-only
    run_but_for_noise 0 --recheck first --use_cuda
    reports 0 first .steady
    says text repaired
}

another_gpu_does_not_clear_a_bad_one() {
    local other='gpu * pci=0000:3b:00.0 pcie_switch=1'
    gpu_hosts 4 "$other" 'gpu node1 pci=0000:3a:00.0 state=broken'
    accept 1 --use_cuda=0
    mv .steady first
    run_but_for_noise 3 --recheck first --use_cuda=1
    says out 'node1 .*failed with the GPU at 0000:3a:00.0'
    accept 0 --use_cuda=1
    reports 1 first .steady
}

# ---- Refusals

# is_refused PATTERN LINE OPTION...
is_refused() {
    gpu_hosts 3 "$2"
    refused "$1" launch "${@:3}"
    equal "$(counted messages | tr -d 0)" ''
}

no_way_to_register_is_refused() {
    is_refused 'node1.*GPU 0 at 0000:3a:00.0.*cannot register.*modprobe nvidia-peermem' 'gpu node1 dmabuf=no peermem=no' --use_cuda
    is_refused 'node1.*dma-buf: CUDA_ERROR_NOT_SUPPORTED' 'gpu node1 dmabuf=no' write_bw --use_cuda --use_cuda_dmabuf
}

a_wrong_gpu_is_refused() {
    is_refused 'node0.*there is no GPU 3; choose among 0 at 0000:3a:00.0' '' write_bw --use_cuda=3
    is_refused 'there is no GPU 0000:99:00.0' '' write_bw --use_cuda_bus_id 99:00.0
    CUDA_VISIBLE_DEVICES='' is_refused "finds no GPU \(CUDA_VISIBLE_DEVICES is ''\)" '' --use_cuda
    is_refused 'node2.*another job may be using the GPU' 'gpu node2 state=busy' --use_cuda
    is_refused 'the CPU cannot send GPU memory inline' '' send_lat --use_cuda -I 64
}

a_missing_library_is_refused() {
    ! ldconfig -p 2>/dev/null | grep -q 'libcuda.so.1 ' || skip 'this machine has the real library'
    fabric 'hosts 3' 'gpu node[02] pci=0000:3a:00.0'
    LD_LIBRARY_PATH='' refused "node1.*libcuda.so.1.*install NVIDIA's driver" launch --use_cuda
}

only_some_ranks_asking_is_refused() {
    gpu_hosts 2
    # shellcheck disable=SC2016 # each rank expands it
    wrapper=(sh -c '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || set -- "$@" --use_cuda; exec "$@"' sh)
    refused 'use_cuda' launch write_bw
}

check every_test_runs --use_cuda dma-buf peermem=no
check every_test_runs --use_cuda peer_memory dmabuf=no
check every_test_runs --use_rocm dma-buf vendor=amd peermem=no
check every_test_runs --use_rocm peer_memory vendor=amd dmabuf=no
long_check other_transports_and_queues_run send_lat,send_bw -c UD
long_check other_transports_and_queues_run write_lat,write_bw,send_bw -c UC
long_check other_transports_and_queues_run $streams -b -q 2 --use_srq --use_old_post_send
slow_check other_transports_and_queues_run $latencies -e
check corruption_shows_in_gpu_memory ping
long_check corruption_shows_in_gpu_memory write_bw
long_check longer_loops_make_no_more_calls_to_the_gpu
check data_direct_is_used_where_it_is_next_to_the_gpu
long_check perftests_spellings_choose_a_gpu
long_check a_rank_that_sees_one_gpu_gets_the_port_next_to_it
for kind in metal guest; do
    check a_crossed_layout_is_followed $kind
    for layout in ndv2 ndv4 ndv5; do long_check a_real_layout_is_followed $layout $kind; done
done
check a_slow_path_to_a_gpu_is_named_with_its_state in_rate
slow_check a_slow_path_to_a_gpu_is_named_with_its_state rate
long_check a_slow_port_is_not_laid_on_its_gpu
slow_check a_slow_port_and_a_slow_path_are_told_apart
long_check slow_paths_on_every_host_are_one_finding
check a_healthy_acceptance_run_measures_both_memories
long_check gpus_that_were_not_tested_get_one_line
check a_broken_gpu_is_a_finding_and_the_rest_are_measured broken CUDA_ERROR_ECC_UNCORRECTABLE
long_check a_broken_gpu_is_a_finding_and_the_rest_are_measured garbles 'other bytes'
long_check a_broken_gpu_is_a_finding_and_the_rest_are_measured lost "starting the GPU's driver"
long_check a_broken_gpu_is_a_finding_and_the_rest_are_measured stuck 'has not answered' --stall-timeout 2 --timeout 0.6
long_check a_gpu_that_the_driver_has_lost_is_named
check a_host_that_lacks_one_of_two_gpus_is_named 'on its PCI bus' 'gpu node[02] pci=0000:3b:00.0 pcie_switch=1'
long_check a_host_that_lacks_one_of_two_gpus_is_named 'that its driver lists' 'gpu * pci=0000:3b:00.0 pcie_switch=1' \
    'gpu node1 pci=0000:3b:00.0 state=unlisted'
long_check a_far_gpu_that_was_asked_for_drains_nobody 0 -d sim0
long_check a_far_gpu_that_was_asked_for_drains_nobody 1 write_bw
long_check a_repaired_gpu_is_signed_off_only_by_its_memory
long_check another_gpu_does_not_clear_a_bad_one
check no_way_to_register_is_refused
long_check a_wrong_gpu_is_refused
long_check a_missing_library_is_refused
long_check only_some_ranks_asking_is_refused
done_testing
