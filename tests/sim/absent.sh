#!/usr/bin/env bash
# Hosts and ports that should be there, and the names that launchers give them.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

# named VARIABLE=TEXT...: in each rank's environment, with its host's number for %.
named() {
    # shellcheck disable=SC2016 # each rank expands these
    wrapper=(bash -c 'for word in $0; do export "${word//%/${SIMNIC_HOST#node}}"; done; exec "$@"' "$*")
}

an_expected_host_without_a_rank_fails() {
    fabric 'hosts 3'
    run 0 ping --expect-hosts 'NODE[0-1],node2.example.org'
    run 1 ping --expect-hosts 'node[0-4]' --drain-list drain
    findings absent_host | says /dev/stdin 'node3,node4'
    equal "$(<drain)" ''
}

a_host_with_fewer_ports_than_expected_fails() {
    fabric 'hosts 2 ports=2' 'host node2' 'host node3'
    ranks=(--per-host 1)
    run_but_for_noise 1 -D 1ms --expect-ports 2
    equal "$(faults | xargs)" 'host node2 host node3'
    equal "$(drained)" node2,node3
}

# a_name_that_has_passed_on_hides_no_gap WHAT_THE_THIRD_PORT_IS
a_name_that_has_passed_on_hides_no_gap() {
    ranks=(--per-host 1)
    fabric 'hosts 2 ports=3' 'host node2 ports=2' "port node[01]:sim2 $1" "port node2:sim1 $1"
    run 1 ping -d sim0,sim1 --drain-list drain
    findings missing_adapter | says /dev/stdin 'its sim1 is the one at 0000:80:00.0'
    equal "$(<drain)" node2
    run 0 ping -d sim0
}

a_virtual_function_is_no_second_port() {
    ranks=(--per-host 1)
    fabric 'hosts 3 ports=2' 'port node2:sim1 vf_of=sim0'
    run 1 ping -d sim0,sim1 --expect-ports 2 --drain-list drain
    equal "$(<drain)" node2
}

a_port_that_all_hosts_lack_drains_nobody() {
    fabric 'hosts 3 ports=2' 'port *:sim1 state=down'
    ranks=(--per-host 1)
    run 0 ping --expect-ports 1
    run 1 ping --expect-ports 2 --drain-list drain
    equal "$(kinds)" too_few_ports
    equal "$(<drain)" ''
}

a_bad_expectation_is_refused() {
    fabric 'hosts 2'
    refused "$1" launch "$@"
}

a_step_is_held_to_its_own_hosts() {
    fabric 'hosts 2'
    wrapper=(env 'SLURM_JOB_NODELIST=node[0-7]' 'SLURM_STEP_NODELIST=node[0-1]')
    measure -D 1ms
    wrapper=(env 'SLURM_JOB_NODELIST=node[0-7]' 'SLURM_STEP_NODELIST=node[0-2]')
    run_but_for_noise 3 -D 1ms
    jq -r '.gaps[]' json | says /dev/stdin 'had no rank: node2;'
    wrapper=(env 'SLURM_JOB_NODELIST=node[0-2]' 'SLURM_STEP_NODELIST=node[0-1]' SLURM_STEP_ID=4294967290)
    run_but_for_noise 3 -D 1ms
}

pods_of_one_machine_count_its_ports_once() {
    fabric 'hosts 2'
    ranks=(--per-host 2)
    # shellcheck disable=SC2016 # each rank expands these
    wrapper=(sh -c 'RDMABENCH_HOSTNAME=pod${OMPI_COMM_WORLD_RANK:-$PMI_RANK} exec "$@"' sh)
    measure -D 1ms --expect-hosts 'pod[0-3]'
    says out '^PASS: no fault on 2 ports of 2 hosts'
    says out 'pod1 shares the ports of pod0'
    all_ok 2 test=write_bw
}

# the_drain_list_has NAME VARIABLE=TEXT...
the_drain_list_has() {
    fabric 'hosts 3' 'fault corrupt port=node1 min_size=1k every=1'
    named "${@:2}"
    run 1 ping --drain-list drain
    equal "$(<drain)" "$1"
}

a_report_speaks_in_any_task_of_a_step() {
    fabric 'hosts 3' 'port node1 state=down'
    run 1 ping --save saved
    exits 1 env SLURM_PROCID=1 "$RDMABENCH" report saved
    says out '^FAIL: '
    exits 0 env SLURM_PROCID=1 "$RDMABENCH" compare saved saved
    says out node1
}

check an_expected_host_without_a_rank_fails
check a_host_with_fewer_ports_than_expected_fails
long_check a_port_that_all_hosts_lack_drains_nobody
long_check a_bad_expectation_is_refused --expect-hosts 'node[3-'
long_check a_bad_expectation_is_refused --expect-ports 0
long_check a_step_is_held_to_its_own_hosts
check a_name_that_has_passed_on_hides_no_gap 'part=4123 board=STORAGE pci=0000:80:00.0'
long_check a_name_that_has_passed_on_hides_no_gap pci=0000:80:00.0
long_check a_virtual_function_is_no_second_port
check pods_of_one_machine_count_its_ports_once
check the_drain_list_has gpu-1 'RDMABENCH_HOSTNAME=ip-10-0-0-%.example.org' 'SLURMD_NODENAME=gpu-%'
long_check the_drain_list_has n1 'RDMABENCH_HOSTNAME=n%.example.org'
long_check the_drain_list_has node1 SLURMD_NODENAME=node0
check a_report_speaks_in_any_task_of_a_step
done_testing
