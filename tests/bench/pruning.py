"""Times exact 1-NN with and without pruning, as a table for docs/performance.md.

    PYTHONPATH=tests python3 tests/bench/pruning.py cuda|cpu [WORD...]

Only the works whose names hold one of the words are run. Both tables must be the same.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import Warpkin, save
from workloads import is_available, workload

# Name, data, training series and queries (or folds), channels, length, options.
WORKS = [
    ("short", ["ecg", "accelerometer", "walk", "noise"], (16000, 16000), 1, 128, ""),
    ("middle", ["ecg"], (16000, 4000), 1, 256, ""),
    ("long", ["ecg", "accelerometer", "walk", "noise"], (16000, 2000), 1, 512, ""),
    ("band", ["ecg", "accelerometer", "walk", "noise"], (16000, 4000), 1, 512, "--radius 10%"),
    ("three", ["accelerometer"], (16000, 3000), 3, 128, ""),
    ("har", ["accelerometer", "walk", "noise"], (7352, 2947), 9, 128, ""),
    ("folds", ["walk"], (10299, 0), 9, 561, "--folds 10"),
    ("ecog", ["walk", "noise"], (278, 100), 64, 3000, ""),
    ("cifar", ["walk", "noise"], (40000, 10000), 1, 3072, "--metric ed"),
]
RUNS = int(os.environ.get("RUNS", "3"))


def timed(warpkin, words):
    """The summary, the table, and the median seconds of computing and of the whole process."""
    summaries = [warpkin(f"classify -o r.csv {words}").summary]
    while len(summaries) < RUNS and float(summaries[0]["time_total"]) < 3:
        summaries.append(warpkin(f"classify -o r.csv {words}").summary)
    compute, whole = (
        statistics.median(float(one[name]) for one in summaries)
        for name in ("time_compute", "time_total")
    )
    return summaries[0], Path("r.csv").read_bytes(), compute, whole


def time_pytorch(train, queries):
    """The first time and the later ones. Both sets are on the GPU already."""
    import torch

    train, queries = (torch.from_numpy(one[:, 0]).cuda() for one in (train, queries))
    seconds = []
    for _ in range(6):
        torch.cuda.synchronize()
        started = time.perf_counter()
        torch.cdist(queries, train).topk(1, largest=False).indices.cpu()
        seconds.append(time.perf_counter() - started)
    return seconds[0], statistics.median(seconds[1:])


def run_work(warpkin, kind, counts, channels, length, options):
    train, queries = workload(kind, counts, channels, length)
    words = f"{options} --train {save('train.h5', train, np.arange(len(train)) % 2)}"
    if len(queries):
        words += f" --test {save('test.h5', queries)}"
    summary, table, compute, whole = timed(warpkin, words)
    _, plain_table, plain, plain_whole = timed(warpkin, f"{words} --no-prune")
    assert table == plain_table
    pairs = counts[0] * counts[1] or counts[0] * (counts[0] - 1) // 2
    cells = pairs * length * (1 if "ed" in options else length) / 1e12
    print(
        f"| {counts[0]} x {counts[1]} | {channels} x {length} {options} | {kind} "
        f"| {plain:.4f} | {cells / plain:.3g} | {compute:.4f} | {cells / compute:.3g} "
        f"| {plain_whole:.2f} | {whole:.2f} | {summary['strategy']} "
        f"| {float(summary['settled_exactly']):.2%} |",
        flush=True,
    )
    if "ed" in options and warpkin.backend == "cuda" and kind == "walk":
        first, later = time_pytorch(train, queries)
        print(f"PyTorch cdist and topk: {first:.4f} s at first, then {later:.4f} s")


def main(backend, *words):
    print(
        "| Pairs | Shape | Data | Every cell: s | rate | Pruned: s | rate "
        "| Whole: s | pruned | Strategy | Computed |"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, kinds, counts, *rest in WORKS:
            fewer = (
                counts
                if backend == "cuda"
                else (counts[0] // (1 if counts[1] else 20), counts[1] // 50)
            )
            for kind in filter(is_available, kinds):
                if not words or any(word in f"{name}-{kind}" for word in words):
                    run_work(Warpkin(backend), kind, fewer, *rest)


if __name__ == "__main__":
    main(*sys.argv[1:])
