"""Measures the false discovery rate and the recall of `search --fdr 0.05` on planted copies.

    PYTHONPATH=tests python3 tests/bench/calibration.py [RUNS [KIND,KIND... [SEARCH OPTIONS...]]]

Designs with many queries get RUNS runs (200) and a lone query five times as many, one to a core.
The ECG background needs the reference data.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

from harness import Warpkin
from planting import BACKGROUNDS, DESIGNS, ECG, KNOWN_FAILURES, calibrate


def one_run(kind, design, seed, options):
    with tempfile.TemporaryDirectory() as folder:
        arguments = (Warpkin("cpu"), kind, design, [seed], "--threads", 1, *options)
        return calibrate(*arguments, folder=Path(folder))


def main(runs=200, names=None, *options):
    print("| Design | Background | Runs | False share | Standard error | On no copy | Recall |")
    print("|---|---|---|---|---|---|---|")
    kinds = names.split(",") if names else BACKGROUNDS + KNOWN_FAILURES
    kinds = [kind for kind in kinds if kind not in ("ecg", "beats") or ECG.exists()]
    with ProcessPoolExecutor() as pool:
        for design, kind in product(DESIGNS, kinds):
            count = int(runs) * (5 if design.startswith("lone") else 1)
            pending = [pool.submit(one_run, kind, design, seed, options) for seed in range(count)]
            shares, strays, recalls = np.hstack([run.result() for run in pending])
            error = shares.std(ddof=1) / np.sqrt(count)
            figures = (
                f"{shares.mean():.3f} | {error:.3f} | {strays.mean():.3f} | {recalls.mean():.2f}"
            )
            print(f"| {design} | {kind} | {count} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
