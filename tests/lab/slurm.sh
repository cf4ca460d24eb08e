#!/usr/bin/env bash
# The commands of docs/slurm.md, taken from that page, under a real Slurm.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 6 --rails 2

manual=$top_srcdir/docs/slurm.md
"$top_srcdir/tests/lab/guest-slurm" || exit 99

# The manual must keep MPI off the fabric by itself. Login nodes often let a job lock this little.
unset OMPI_MCA_{pml,osc,btl,btl_tcp_if_include,oob_tcp_if_include,plm_rsh_agent}
ulimit -S -l 64

# The rdmabench that the manual finds: short runs, in which no figure can be bad enough to fail.
mkdir /run/bin
printf '%s\n' 'bw_margin = 100%' 'lat_margin = 1000000%' >/run/limits
cat >/run/bin/rdmabench <<END
#!/bin/sh
case \$1 in
report) ;;
check) set -- "\$@" -s 4k -t 8 --no-retest --limits /run/limits ;;
*) set -- "\$@" -n 20 -s 4k -t 8 --no-retest --limits /run/limits ;;
esac
exec "$RDMABENCH" "\$@" --json out.json --csv out.csv
END
chmod +x /run/bin/rdmabench
PATH=/run/bin:$PATH

commands_under() {
    awk -v heading="## $1" '/^## / { here = $0 == heading }
        /^```/ { inside = $0 == "```sh"; next } here && inside' "$manual" | grep . ||
        fatal "the manual has no commands under '$1'"
}

in_new_shell() {
    within "${LIMIT_S:-300}" bash -ec "$1"
}

# in_shell COMMANDS: in a shell that is set up as the manual says.
in_shell() {
    in_new_shell "$(commands_under 'Set up the shell')"$'\n'"$1"
}

recipe() {
    in_shell "$(commands_under "$1")"
}

# ends_but_for_noise STATUS COMMAND...: as exits_but_for_noise, for a command that is run as it is.
ends_but_for_noise() {
    exits '[013]' "${@:2}"
    reports "$status" ./*.jsonl
    take_out_noise "$1" ./*.jsonl
}

# measured PORT...: exactly these sent a stream and received one.
measured() {
    local end
    for end in src dst; do
        equal "$(column out.csv ${end}_device test=write_bw status=ok | sort -u | xargs)" "$*"
    done
}

# of_hosts FIELD: its value at each host, in their order.
of_hosts() {
    jq -r --arg field "$1" '[.endpoints[] | [.host, .[$field]]] | unique | map(.[1]) | join(" ")' out.json
}

drained() {
    sinfo -h -N -t drain -o %N | xargs
}

# A case that fails may leave a job or a drained node, which the next would wait for.
restore() {
    heal
    scancel --me
    [[ ! $(drained) ]] || scontrol update NodeName="$(drained | tr ' ' ,)" State=RESUME
}

# Prints the job's exit code. `sbatch --wait` may sleep for 32 s before it looks again.
await_job() {
    local began=$SECONDS
    until [[ $(scontrol -o show job "$1") =~ JobState=(COMPLETED|FAILED).*\ ExitCode=([0-9]+):0 ]]; do
        ((SECONDS - began < ${LIMIT_S:-300})) || fail "job $1 did not end: $(squeue)" || return
        sleep 2
    done
    echo "${BASH_REMATCH[2]}"
}

every_block_of_the_manual_has_a_case() {
    local heading
    awk '/^## / { heading = substr($0, 4) } /^(```.|    )/ { print heading }' "$manual" >headings
    test -s headings
    while read -r heading; do
        grep -Eq "(recipe|commands_under) (\"$heading\"|'$heading')" "$top_srcdir/tests/lab/slurm.sh" ||
            fail "no case runs '$heading'"
    done <headings
}

a_bare_srun_tests_every_port() {
    ends_but_for_noise 0 in_new_shell "$(commands_under 'A first run')"
    grep '^PASS.* 6 ports of 3 hosts' out
    equal "$(jq .rank_count out.json)" 3
    measured rxe0 rxe1 rxe2 rxe3 rxe4 rxe5
}

a_faulty_host_is_drained_by_its_node_name() {
    unplug 3
    trap restore EXIT
    exits 1 recipe 'Test every port'
    equal "$(failures out.json)" 'port node1.lab.test'
    equal "$(<drain.txt)" gpu2
    measured rxe0 rxe1 rxe2 rxe4 rxe5

    # Slurm's two leaves are really one switch. They place the hosts, and change no blame.
    exits 1 recipe "Use Slurm's topology"
    equal "$(of_hosts switch)" 'leaf1 leaf1 leaf2'
    equal "$(failures out.json)" 'port node1.lab.test'
    exits 1 rdmabench report run.jsonl --topology /etc/slurm/topology.conf
    equal "$(of_hosts switch)" 'leaf1 leaf1 leaf2'

    # Every process of a step inherits SLURM_PROCID, whether or not it is a rank.
    # shellcheck disable=SC2016 # the task expands it
    exits 1 srun --nodes=2 sh -c '[ "$SLURM_PROCID" != 1 ] || rdmabench report run.jsonl'
    grep '^FAIL' out

    exits 0 recipe 'Drain the nodes that failed'
    equal "$(drained)" gpu2
    exits 1 recipe 'Fail the nodes that are absent'
    jq -r '.findings[] | select(.severity == "fail") | .message' out.json >messages
    equal "$(grep -o 'gpu[0-9]' messages)" gpu2

    exits 0 recipe 'Put them back'
    equal "$(drained)" ''
}

a_healthy_batch_job_drains_nobody() {
    trap restore EXIT
    cp "$top_srcdir/examples/acceptance.sbatch" .
    exits 0 in_new_shell "$(commands_under 'Submit a batch job')"
    local job
    job=$(grep -o '[0-9]*$' out)
    status=$(await_job "$job")
    cp "rdmabench-$job.txt" out
    reports "$status" "rdmabench-$job.jsonl"
    take_out_noise 0 "rdmabench-$job.jsonl"
    equal "$(jq .rank_count out.json)" 3
    measured rxe0 rxe1 rxe2 rxe3 rxe4 rxe5
    test -s "rdmabench-$job.html" -a -e "rdmabench-$job.drain"

    reports_but_for_noise 0 "rdmabench-$job.jsonl" --drain-list drain.txt
    exits 0 recipe 'Drain the nodes that failed'
    equal "$(drained)" ''
}

part_of_an_allocation_passes() {
    ends_but_for_noise 0 recipe 'Test part of an allocation'
    measured rxe0 rxe1 rxe4 rxe5
}

mpirun_in_an_allocation_passes() {
    ends_but_for_noise 0 recipe 'Launch with mpirun'
    equal "$(of_hosts node_name)" 'gpu1 gpu2 gpu3'
    measured rxe0 rxe1 rxe2 rxe3 rxe4 rxe5
}

a_launch_that_mpi_cannot_wire_is_refused() {
    exits 2 in_shell "srun --nodes=2 --mpi=$1 rdmabench"
    grep '^rdmabench: .*nothing was tested.*--mpi=pmix' err
    equal "$(echo *) $(jq -r .verdict out.json)" 'err out out.csv out.json incomplete'
    equal "$(<out)" ''
}

# Other MPIs start each task as a job of its own, as Open MPI 4 does if it does not notice Slurm.
# Each could then pass on its own host's two ports.
tasks_that_start_alone_are_refused() {
    exits 2 in_shell 'srun --nodes=2 --mpi=none env -u SLURM_NODELIST -u SLURM_JOBID rdmabench'
    equal "$(grep -c '^rdmabench: the launcher started 2 processes.*--mpi=' err)" 2
    equal "$(<out)" ''
}

# srun gives each host of a step a task. mpirun's step is that of its daemons, which need not.
a_host_of_the_step_without_a_rank_leaves_the_run_incomplete() {
    ends_but_for_noise 3 in_shell 'salloc --nodes=3 --exclusive mpirun -np 2 --map-by node rdmabench'
    grep 'had no rank: gpu3;' out
}

a_batch_job_with_a_task_a_port_drains_two_faulty_hosts() {
    unplug 1
    unplug 4
    trap restore EXIT
    exits 1 sbatch --wait --nodes=3 --ntasks-per-node=2 "$top_srcdir/examples/acceptance.sbatch"
    equal "$(jq .rank_count out.json)" 6
    cp rdmabench-*.drain drain.txt
    exits 0 recipe 'Drain the nodes that failed'
    equal "$(drained)" 'gpu1 gpu3'
}

# Here mpirun runs on the first node, with that node's name in its environment.
mpirun_in_a_batch_job_drains_by_node_name() {
    unplug 5
    trap restore EXIT
    exits 1 in_shell "sbatch --wait --nodes=3 --exclusive \
        --wrap 'mpirun --map-by ppr:1:node rdmabench --drain-list drain.txt'"
    equal "$(of_hosts node_name)" 'gpu1 gpu2 gpu3'
    equal "$(<drain.txt)" gpu3
}

a_run_takes_slurms_topology() {
    ends_but_for_noise 0 in_shell 'srun --nodes=3 rdmabench --topology /etc/slurm/topology.conf'
    equal "$(of_hosts switch)" 'leaf1 leaf1 leaf2'
}

# The prolog stays, so this case comes last.
a_prolog_drains_a_faulty_node_with_the_reason() {
    trap restore EXIT
    commands_under 'Check a node before each job' >/run/prolog
    chmod +x /run/prolog
    ln -s /run/bin/rdmabench /usr/local/bin/
    echo Prolog=/run/prolog >>/etc/slurm/slurm.conf
    scontrol reconfigure
    unplug 3
    exits '[0-9]+' srun --nodelist=gpu2 true
    equal "$(sinfo -h -N -t drain -o '%N %E')" 'gpu2 FAIL: node1.lab.test rxe3 port 1: port is down'
    exits 0 srun --nodelist=gpu1 true
    equal "$(drained)" gpu2
    equal "$(column /run/slurm/gpu1/out.csv src_device test=write_bw status=ok | sort -u | xargs)" 'rxe0 rxe1'
}

check every_block_of_the_manual_has_a_case
check a_bare_srun_tests_every_port
check a_faulty_host_is_drained_by_its_node_name
slow_check a_healthy_batch_job_drains_nobody
slow_check part_of_an_allocation_passes
slow_check mpirun_in_an_allocation_passes
check a_launch_that_mpi_cannot_wire_is_refused none
check tasks_that_start_alone_are_refused
slow_check a_launch_that_mpi_cannot_wire_is_refused pmi2
slow_check a_host_of_the_step_without_a_rank_leaves_the_run_incomplete
slow_check a_run_takes_slurms_topology
slow_check mpirun_in_a_batch_job_drains_by_node_name
slow_check a_batch_job_with_a_task_a_port_drains_two_faulty_hosts
check a_prolog_drains_a_faulty_node_with_the_reason
done_testing
