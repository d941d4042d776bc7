#!/usr/bin/env bash
# Clusters a set by k-means or k-medoids on a Slurm cluster, with one rank for each GPU.
# The program is build/warpkin, unless WARPKIN names another.
#
#   sbatch jobs/cluster.sbatch train.h5 -k 10 --znorm --centers centers.h5 -o clusters.h5
#
# Two minutes before its time is up, the job saves its progress and goes back into the queue.
# WARPKIN_LAUNCHER names another launcher, such as "srun -K --mpi=pmi2" or jobs/slurm-mpirun.sh.
# Each task gets a GPU, so set their number with --ntasks-per-node. Options to sbatch override these:
#SBATCH --job-name=warpkin-cluster
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Load here the modules that warpkin was built with, such as: module load openmpi hdf5

# -K ends every rank if one dies. Since Slurm 22.05, srun does not inherit the cores per task.
read -ra launch <<<"${WARPKIN_LAUNCHER:-srun -K --mpi=pmix}"
[[ ${launch[0]} != *srun ]] || launch+=(--cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
launch+=("${WARPKIN:-build/warpkin}")
"${launch[@]}" doctor >&2
"${launch[@]}" cluster --checkpoint "checkpoint-$SLURM_JOB_ID" "$@" || status=$?
((${status:=0} != 75)) || scontrol requeue "$SLURM_JOB_ID"
exit "$status"
