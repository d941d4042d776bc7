#!/usr/bin/env bash
# UCI HAR, cross-validated twice: in ten stratified folds, and leaving out one subject at a time.
# Windows overlap and come from thirty people, so only the second says how well it generalises.
#
#   sbatch jobs/har.sbatch RESULT_FOLDER ["UCI HAR Dataset" [options for classify]]
#
# Without the download, or with "" in its place, it generates SERIES (10299) series of that shape.
# It also runs under bash, on one rank.
#SBATCH --job-name=warpkin-har
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=00:20:00
set -euo pipefail

results=${1:?usage: jobs/har.sbatch RESULT_FOLDER [DATA_FOLDER [options]]}
data=${2:-}
warpkin=${WARPKIN:-build/warpkin}
launch=()
[[ -z ${SLURM_JOB_ID:-} ]] || launch=(srun -K --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
mkdir -p "$results"

if [[ -n $data ]]; then
    "$warpkin" convert "$data" -o "$results/har.h5"
    groups=$results/har.h5:/groups
else
    series=${SERIES:-10299} groups=$results/subjects.txt
    "$warpkin" generate walk --count "$series" --channels 9 --length 128 --classes 6 -o "$results/har.h5"
    for ((i = 0; i < series; i++)); do echo $((1 + i * 30 / series)); done >"$groups"
fi

classify=("${launch[@]}" "$warpkin" classify --train "$results/har.h5" -k "1,3,5" "${@:3}")
"${classify[@]}" --folds 10 -o "$results/ten-fold.h5"
"${classify[@]}" --folds loo --groups "$groups" -o "$results/by-subject.h5"
