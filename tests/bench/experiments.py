"""Times whole experiments.

PYTHONPATH=tests python3 tests/bench/experiments.py cpu|cuda
"""

import os
import statistics
import sys
import tempfile
import time

from harness import SHARED, Warpkin


def timed(warpkin, words, *more, runs=3):
    """The median seconds of computing, and of the whole process."""
    computing, whole = [], []
    for _ in range(runs):
        start = time.perf_counter()
        computing.append(float(warpkin(words, *more).summary["time_compute"]))
        whole.append(time.perf_counter() - start)
    return statistics.median(computing), statistics.median(whole)


def show(name, seconds):
    print("{}: {:.4f} s computing, {:.2f} s in all".format(name, *seconds), flush=True)


def main(backend):
    warpkin = Warpkin(backend)
    files = sorted((SHARED / "data/series/mtss/rm_1").glob("*_MAT"))
    device = "GPU 3 512" if backend == "cuda" else "CPU 3"
    if files:
        words = f"mtss -t CLASSIFICATION -i {device} 1 -k 10 0 -o 1000 152 -m 0 DTW -d 0 -f"
        show("MTSS's 10-fold example", timed(warpkin, words, *files, runs=5))

    count = 3000 if backend == "cuda" else 300
    warpkin(f"generate cbf --count {count} --length 256 -o x.h5")
    warpkin("generate cbf --count 1 --length 256 --seed 1 -o one.h5")
    radii = ",".join(map(str, range(256)))
    show(
        f"every radius, {count} x 256",
        timed(
            warpkin,
            f"classify --train x.h5 --znorm --folds loo --no-prune --radius {radii}",
            runs=1,
        ),
    )
    show(
        "--radius auto",
        timed(warpkin, "classify --train x.h5 --znorm --test one.h5 --radius auto", runs=1),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1])
