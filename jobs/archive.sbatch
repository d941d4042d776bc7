#!/usr/bin/env bash
# Classifies every set of the UCR or UEA archive under each distance, into RESULT_FOLDER/results.csv.
#
#   sbatch jobs/archive.sbatch RESULT_FOLDER ARCHIVE_FOLDER [DISTANCE...] [options for classify]
#   sbatch jobs/archive.sbatch out UCRArchive_2018 ed dtw "dtw --radius 10%" msm:auto --znorm
#
# A set is a folder NAME with NAME_TRAIN and NAME_TEST. SETS="GunPoint Wafer" chooses some. A distance is
# a value of --metric (dtw by default), perhaps with options of its own. A set that fails gets a row
# that says why. The same command again does only what is left, and tries the failures again.
# It also runs under bash, on one rank. WARPKIN_LAUNCHER is as for classify.sbatch.
#SBATCH --job-name=warpkin-archive
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
shopt -s nullglob nocaseglob

fail() {
    echo "archive: error: $*" >&2
    exit 2
}

(($# >= 2)) || fail "usage: jobs/archive.sbatch RESULT_FOLDER ARCHIVE_FOLDER [DISTANCE...] [options]"
[[ -d $2 ]] || fail "$2 is not a folder; unpack the archive, and name its folder"
results=$1 archive=$(CDPATH='' cd -- "$2" && pwd -P)
shift 2
distances=()
while (($#)) && [[ $1 != -* ]]; do
    distances+=("$1")
    shift
done
((${#distances[@]})) || distances=(dtw)
for option; do
    [[ ! $option =~ ^(--(metric|train|test|checkpoint|output|dry-run)|-o)(=|$) ]] ||
        fail "${option%%=*} cannot serve all runs; drop it, and name distances before the options"
done
warpkin=${WARPKIN:-build/warpkin}
read -ra launch <<<"${WARPKIN_LAUNCHER:-srun -K --mpi=pmix}"
[[ ${launch[0]} != *srun ]] || launch+=(--cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
[[ -n ${SLURM_JOB_ID:-} ]] || launch=()

# file_of FOLDER TRAIN|TEST prints that half of a set, if it is there. The archives often hold it in
# several formats, and beside it files of single channels or of equalised lengths.
file_of() {
    local ending file
    for ending in {.ts,.tsv,.txt,.arff,.csv}{,.gz} ""; do
        for file in "$1/${1##*/}"[_]"$2$ending"; do
            printf %s "$file"
            return
        done
    done
}

sets=()
if [[ -n ${SETS:-} ]]; then
    read -ra sets <<<"$SETS"
    sets=("${sets[@]/#/"$archive"/}")
elif [[ -n $(file_of "$archive" TRAIN) ]]; then
    sets=("$archive")
else
    for folder in "$archive"/*/; do
        if [[ -n $(file_of "${folder%/}" TRAIN)$(file_of "${folder%/}" TEST) ]]; then
            sets+=("${folder%/}")
        else
            echo "archive: passing over $folder, which is not a set" >&2
        fi
    done
fi
((${#sets[@]})) || fail "$archive has no NAME/NAME_TRAIN; name the folder that holds the sets' folders"

# Finished rows are reused, so they must come from the same data and options. Those that never change
# a result may differ.
settings="$archive $*"
neutral=' (--(backend|threads|memory|prune|prepare|query-groups|checkpoint-every)[ =][^ ]+|--quiet|--no-prune)'
while [[ $settings =~ $neutral ]]; do settings=${settings/"${BASH_REMATCH[0]}"/}; done
settings=${settings% }
mkdir -p "$results"
kept=("$results"/*/*.ok "$results"/*/*.checkpoint)
[[ -s $results/settings && ${#kept[@]} != 0 ]] || printf '%s\n' "$settings" >"$results/settings"
[[ $(<"$results/settings") == "$settings" ]] ||
    fail "$results was begun with '$(<"$results/settings")'; give those again, or another folder"

from_summary=(accuracy balanced_accuracy correct metric radius k resample_mean resample_deviation
    permutation_p train_shape test_shape time_total)

# Prints a row of CSV. An apostrophe keeps a spreadsheet from running text as a formula.
print_row() {
    local field separator=
    for field; do
        [[ $field != [=+@-]* ]] || field="'$field"
        [[ $field != *[,\"$'\n']* ]] || field=\"${field//\"/\"\"}\"
        printf %s "$separator$field"
        separator=,
    done
    echo
}

# record_run SET DISTANCE STEM STATUS makes the row of a run from its summary and its log.
record_run() {
    local line name outcome=ok error="" warnings="" fields=()
    local -A summary=()
    while IFS= read -r line; do
        [[ $line != ?*": "* ]] || summary[${line%%: *}]=${line#*: }
    done <"$3.txt"
    while IFS= read -r line; do
        [[ $line != *"warpkin: error: "* ]] || error=${line#*warpkin: error: }
        [[ $line != *"warpkin: warning: "* ]] || warnings+=${warnings:+ | }${line#*warpkin: warning: }
    done <"$3.log"
    (($4 == 0)) || outcome=failed error=${error:-"exit code $4; see $3.log"}
    for name in "${from_summary[@]}"; do fields+=("${summary[$name]:-}"); done
    print_row "$1" "$2" "$outcome" "${fields[@]}" "$warnings" "$error" >"$3.partial"
    mv "$3.partial" "$3.$outcome"
    echo "$1, $2: ${error:-accuracy ${summary[accuracy]:-unknown}}"
}

# Sets `stem`, which the files of one run are named after.
name_run() { stem=$results/${1##*/}/${2//[^[:alnum:].=+-]/_}; }

# The table keeps the rows of earlier commands, so `runs` lists every run in the order first asked for.
touch "$results/runs"
for folder in "${sets[@]}"; do
    for distance in "${distances[@]}"; do
        name_run "$folder" "$distance"
        grep -qxFe "${stem#"$results"/}" "$results/runs" || echo "${stem#"$results"/}" >>"$results/runs"
    done
done

write_table() {
    local run row
    {
        print_row set distance status "${from_summary[@]}" warnings error
        while IFS= read -r run; do
            for row in "$results/$run".o[k] "$results/$run".faile[d]; do cat "$row"; done
        done <"$results/runs"
    } >"$results/results.partial"
    mv "$results/results.partial" "$results/results.csv"
}
trap write_table EXIT

# Most runs are short, so Slurm's warning of the time limit would often fall between two of them. It
# therefore comes to this shell (B:), which passes it on. TERM and INT are passed on as USR1 too,
# since srun answers those by killing its ranks before they can save their progress.
signal="" running=""
pass_on() {
    signal=$1
    [[ -z $running ]] || kill -s USR1 "$running" 2>/dev/null || true
}
trap 'pass_on USR1' USR1
trap 'pass_on TERM' TERM INT

stop() {
    echo "archive: stopped; the same command resumes" >&2
    write_table
    [[ $signal == TERM || -z ${SLURM_JOB_ID:-} ]] || scontrol requeue "$SLURM_JOB_ID"
    exit 75
}

# classify FOLDER DISTANCE STEM [options] sets `status`. The archives' missing values are interpolated,
# and their padding is dropped by the reader.
classify() {
    local train test metric
    train=$(file_of "$1" TRAIN) test=$(file_of "$1" TEST)
    read -ra metric <<<"$2"
    "${launch[@]}" "$warpkin" classify --train "${train:-$1/${1##*/}_TRAIN}" \
        --test "${test:-$1/${1##*/}_TEST}" --missing interpolate "${@:4}" --metric "${metric[@]}" \
        --checkpoint "$3.checkpoint" -o "$3.h5" >"$3.txt" 2>"$3.log" &
    running=$!
    [[ -z $signal ]] || pass_on "$signal"
    # A signal ends the first wait, and only the second gives the status.
    until wait "$running" || ! kill -0 "$running" 2>/dev/null; do :; done
    status=0
    wait "$running" || status=$?
    running=""
}

failures=0
for folder in "${sets[@]}"; do
    mkdir -p "$results/${folder##*/}"
    for distance in "${distances[@]}"; do
        name_run "$folder" "$distance"
        [[ ! -f $stem.ok ]] || continue
        [[ -z $signal ]] || stop
        # A requeued job does not repeat its own failures, which might take all of its time.
        tried=$stem.tried-${SLURM_JOB_ID:-}
        if [[ ! -f $tried || -z ${SLURM_RESTART_COUNT:-} ]]; then
            rm -f "$stem.failed" "$stem".tried-*
            classify "$folder" "$distance" "$stem" "$@"
            [[ $status == 0 || ($status != 75 && -z $signal) ]] || stop
            record_run "${folder##*/}" "$distance" "$stem" "$status"
            [[ $status == 0 || -z ${SLURM_JOB_ID:-} ]] || : >"$tried"
        fi
        [[ -f $stem.ok ]] || ((++failures))
    done
done
echo "table: $results/results.csv"
((failures == 0)) || echo "archive: $failures of the runs failed; the table says why" >&2
((failures == 0))
