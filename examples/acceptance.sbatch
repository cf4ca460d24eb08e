#!/bin/bash
# The acceptance run as a Slurm job, with one task for each host:
#   sbatch --nodelist='node[01-64]' acceptance.sbatch [OPTION...]
# The options go to rdmabench, and the job ends with its exit code.
#SBATCH --job-name=rdmabench
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=01:00:00
#SBATCH --output=rdmabench-%j.txt
set -u

# MPI only carries addresses and results. It stays on TCP over the management network, so that a
# broken port is a finding and not the end of the job. Name that network's interface here.
management=${MANAGEMENT_INTERFACE:-eth0}
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=$management
export OMPI_MCA_osc=^ucx OMPI_MCA_coll=^hcoll,ucc
# The same for MPICH, over UCX or libfabric.
export UCX_TLS=self,sm,tcp UCX_NET_DEVICES=$management FI_PROVIDER=tcp FI_TCP_IFACE=$management

# rdmabench picks a core near each port. `srun --mpi=list` shows the choices; MPICH takes pmi2.
name=rdmabench-$SLURM_JOB_ID
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpu-bind=none rdmabench --save "$name.jsonl" \
    --html "$name.html" --drain-list "$name.drain" "$@"
