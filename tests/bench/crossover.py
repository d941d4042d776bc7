"""Finds the size below which all cores finish before the GPU, for docs/performance.md.

    PYTHONPATH=tests python3 tests/bench/crossover.py

A time is the whole process of 1-NN among walks, with as many queries as training series.
"""

import os
import tempfile
from pathlib import Path

from harness import Warpkin, save
from workloads import workload

SHAPES = [(1, 128, 500), (9, 128, 250)]  # channels, length, and the first count to try


def race(channels, length, count, options):
    """The seconds on the CPU and on the GPU."""
    train, queries = workload("walk", (count, count), channels, length)
    words = f"knn {options} --train {save('a.h5', train)} --test {save('b.h5', queries)} -o"
    runs = [Warpkin(backend)(words, f"{backend}.csv") for backend in ("cpu", "cuda")]
    assert Path("cpu.csv").read_bytes() == Path("cuda.csv").read_bytes()
    return [float(run.summary["time_total"]) for run in runs]


def main():
    print("| Shape | Options | Series and queries | CPU | GPU |")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for channels, length, fewest in SHAPES:
            for options in ("--no-prune", ""):
                count, cpu, gpu = fewest, 0, 1
                while cpu < gpu:
                    cpu, gpu = race(channels, length, count, options)
                    print(
                        f"| {channels} x {length} | {options} | {count} | {cpu:.2f} | {gpu:.2f} |"
                    )
                    count *= 2


if __name__ == "__main__":
    main()
