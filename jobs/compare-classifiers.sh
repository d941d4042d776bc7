#!/usr/bin/env bash
# Sets the four classifiers side by side, on the GPU and on the CPU, on MNIST or CIFAR-10.
#
#   jobs/compare-classifiers.sh RESULT_FOLDER DATA_FOLDER [options for classify]
#
# DATA_FOLDER holds MNIST's IDX files, gzipped or not, or CIFAR-10's binary batches, as downloaded.
# With only the test set there, that is cross-validated in five folds.
#
#   BACKENDS      "cuda cpu", or "cpu" on a machine without a GPU
#   CLASSIFIERS   "knn centroid softmax minirocket"
#   METRIC        of knn and centroid: "ed", since an image's pixels are not shifted in time
#   WARPKIN_LAUNCHER   starts the ranks, as in "mpirun -np 4"; by default there is one
set -euo pipefail
shopt -s nullglob

usage='usage: jobs/compare-classifiers.sh RESULT_FOLDER DATA_FOLDER [options for classify]'
results=${1:?$usage} data=${2:?$usage}
warpkin=${WARPKIN:-build/warpkin}
read -ra launch <<<"${WARPKIN_LAUNCHER:-}"
gpus=$(nvidia-smi --list-gpus 2>/dev/null | grep -c '^GPU' || true)
read -ra backends <<<"${BACKENDS:-$( ((gpus == 0)) || echo cuda) cpu}"
read -ra classifiers <<<"${CLASSIFIERS:-knn centroid softmax minirocket}"

# Unpacking MNIST may have left the gzipped file beside the plain one.
train=("$data"/train-images?idx3-ubyte*) test=("$data"/t10k-images?idx3-ubyte*)
train=("${train[@]:0:1}" "$data"/data_batch_*.bin) test=("${test[@]:0:1}" "$data"/test_batch*.bin)
if ((${#test[@]} == 0)); then
    echo "compare-classifiers: $data has no t10k-images-idx3-ubyte or test_batch.bin;" \
        "give the folder of MNIST, or of CIFAR-10's binary version" >&2
    exit 3
fi
mkdir -p "$results"
"$warpkin" convert "${test[@]}" -o "$results/test.h5" >/dev/null
sets=(--train "$results/test.h5" --folds 5)
if ((${#train[@]})); then
    "$warpkin" convert "${train[@]}" -o "$results/train.h5" >/dev/null
    sets=(--train "$results/train.h5" --test "$results/test.h5")
fi

row() { printf '%-11s %-8s %-9s %-9s %s\n' "$@"; }
figure() { sed -n "s/^$2: //p" "$1"; }

status=0
row classifier backend accuracy seconds "same table"
for classifier in "${classifiers[@]}"; do
    options=(--classifier "$classifier" "${sets[@]}" "${@:3}")
    [[ $classifier != knn && $classifier != centroid ]] || options+=(--metric "${METRIC:-ed}")
    for backend in "${backends[@]}"; do
        name=$results/$classifier-$backend same=-
        "${launch[@]}" "$warpkin" classify "${options[@]}" --backend "$backend" -o "$name.csv" >"$name.txt"
        if [[ $backend != "${backends[0]}" ]]; then
            same=yes
            cmp -s "$name.csv" "$results/$classifier-${backends[0]}.csv" || same=NO status=1
        fi
        row "$classifier" "$backend" "$(figure "$name.txt" accuracy)" \
            "$(figure "$name.txt" time_total)" "$same"
    done
done
exit "$status"
