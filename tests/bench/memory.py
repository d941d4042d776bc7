"""Peak memory per rank against its bound: twice the shard, 300 MB, and the CUDA context.

PYTHONPATH=tests python3 tests/bench/memory.py cpu|cuda
"""

import math
import os
import sys
import tempfile

from harness import Warpkin

# Training series, queries, channels, length.
SHAPES = {"UCI HAR": (7352, 2947, 9, 128), "ECoG": (278, 100, 64, 3000)}


def generate(warpkin, train, test, channels, length):
    for seed, (name, count) in enumerate([("train", train), ("test", test)]):
        shape = f"--count {count} --channels {channels} --length {length}"
        warpkin(f"generate walk {shape} --seed {seed} -o {name}.h5")


def peak_mb(warpkin, ranks):
    # The band only shortens the run.
    command = "classify --train train.h5 --test test.h5 -k 5 --radius 2 --no-prune -o result.h5"
    return int(warpkin(command, ranks=ranks).summary["peak_memory_mb"])


def main(backend):
    warpkin = Warpkin(backend)
    generate(warpkin, 5, 1, 1, 8)
    context = peak_mb(warpkin, 1) - peak_mb(Warpkin("cpu"), 1) if backend == "cuda" else 0
    print(f"CUDA context: {context} MB\nshape,scale,ranks,shard_mb,peak_mb,bound_mb")
    within = True
    for name, (train, test, channels, length) in SHAPES.items():
        for scale in (1, 10):
            queries = test * scale if backend == "cuda" else test // 10
            generate(warpkin, train * scale, queries, channels, length)
            for ranks in (1, 4):
                shard = math.ceil(train * scale / ranks) * channels * length * 4 / 1e6
                peak, bound = peak_mb(warpkin, ranks), 2 * shard + 300 + context
                print(f"{name},{scale},{ranks},{shard:.0f},{peak},{bound:.0f}", flush=True)
                within &= peak <= bound
    return 0 if within else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(sys.argv[1]))
