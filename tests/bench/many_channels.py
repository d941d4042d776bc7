"""Times exact 1-NN with 3 to 64 channels, as a table for docs/performance.md.

    ECOG=FOLDER PYTHONPATH=tests python3 tests/bench/many_channels.py cuda|cpu [WORD...]

Only the works whose names hold one of the words are run. With COMPARE=1 each also runs with
--no-prune, whose table must be the same. Noise always does, to show what a useless trial costs.
A rate counts every cell of each pair once, in 10^12 a second. The whole process is timed by an
outside clock. Times are medians of RUNS processes (default 3). SCALE multiplies the counts of
generated series.

ECOG names a folder with ECoG_ch1.mat to ECoG_ch64.mat, a macaque's recording at 1,000 Hz (Shimoda,
Nagasaka, Chao and Fujii 2012), or with its trials as ecog_train.npy and ecog_test.npy. Without it
that work is skipped.
"""

import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import har
import numpy as np
from scipy.io import loadmat

from harness import SHARED, Warpkin

RUNS = int(os.environ.get("RUNS", "3"))
SCALE = float(os.environ.get("SCALE", "1"))
COMPARE = os.environ.get("COMPARE", "0") != "0"
ECOG = Path(os.environ["ECOG"]).resolve() if "ECOG" in os.environ else None

ECOG_CHANNELS, ECOG_LENGTH = 64, 3000
# For each set, its trials and the samples over which they are spread.
ECOG_SETS = {"ecog_train.npy": (278, 0, 88_000), "ecog_test.npy": (100, 88_000, 120_000)}


def cut_ecog():
    """The raw channels are nearly one signal, so their mean is taken off."""
    end = max(end for *_, end in ECOG_SETS.values())
    channels = range(1, ECOG_CHANNELS + 1)
    raw = np.array(
        [loadmat(ECOG / f"ECoG_ch{c}.mat")[f"ECoGData_ch{c}"][0, :end] for c in channels]
    )
    recording = (raw - raw.mean(axis=0)).astype("f4")
    for name, (count, first, end) in ECOG_SETS.items():
        starts = np.linspace(first, end - ECOG_LENGTH, count).astype(int)
        np.save(name, np.array([recording[:, at : at + ECOG_LENGTH] for at in starts]))


def ecog():
    if not ECOG:
        return None
    files = [ECOG / name for name in ECOG_SETS]
    if not all(path.exists() for path in files):
        cut_ecog()
        files = ECOG_SETS
    return "knn --znorm --train {} --test {}".format(*files)


def eeg():
    runs = " ".join(map(str, sorted((SHARED / "data/signals/eeg").glob("*.edf"))))
    return f"classify --znorm --train {runs} --epochs all --epoch-window 0:4 --folds loo"


def generated(kind, train, queries, channels, length):
    for seed, count in enumerate((train, queries)):
        shape = f"--count {max(1, round(count * SCALE))} --channels {channels} --length {length}"
        Warpkin("cpu")(f"generate {kind} {shape} --seed {seed} -q -o {seed}.h5")
    return "knn --znorm --train 0.h5 --test 1.h5"


# For each back end and work, a function that saves the input and returns the command.
WORKS = {
    "cuda": {
        "har": partial(har.save_job, stride=8),
        "walks-9": partial(generated, "walk", 100_000, 30_000, 9, 128),
        "walks-3": partial(generated, "walk", 50_000, 10_000, 3, 152),
        "walks-28": partial(generated, "walk", 50_000, 20_000, 28, 50),
        "walks-64": partial(generated, "walk", 1200, 800, 64, 3000),
        "ecog": ecog,
        "noise": partial(generated, "noise", 278, 100, 64, 3000),
    },
    "cpu": {
        "ecog": ecog,
        "eeg": eeg,
        "noise": partial(generated, "noise", 278, 100, 64, 300),
    },
}


def timed(warpkin, words):
    """The summary, the table, and the median seconds of computing and of the whole process."""
    computing, whole = [], []
    for _ in range(RUNS):
        began = time.monotonic()
        summary = warpkin(f"{words} -o r.csv").summary
        whole.append(time.monotonic() - began)
        computing.append(float(summary["time_compute"]))
    return summary, Path("r.csv").read_bytes(), *map(statistics.median, (computing, whole))


def shape(summary, name):
    return [int(size) for size in summary[name].split(" x ")]


def run_work(warpkin, name, words):
    summary, table, computing, whole = timed(warpkin, words)
    count, channels, length = shape(summary, "train_shape")
    pairs = (
        count * shape(summary, "test_shape")[0] if "--test" in words else count * (count - 1) // 2
    )
    unpruned = ""
    if COMPARE or name == "noise":
        _, plain_table, plain, _ = timed(warpkin, f"{words} --no-prune")
        assert table == plain_table, name
        unpruned = f"{plain:.3f}"
    print(
        f"| {name} | {pairs:,} | {channels} x {length} | {computing:.3f} "
        f"| {pairs * length**2 / computing / 1e12:.3g} | {whole:.2f} | {summary['strategy']} "
        f"| {float(summary['settled_exactly']):.2%} | {unpruned} |",
        flush=True,
    )


def main(backend, *wanted):
    print(
        "| Work | Pairs | Shape | Computing, s | Rate | Whole process, s | Strategy | Exact "
        "| Computing with --no-prune, s |"
    )
    for name, save in WORKS[backend].items():
        if wanted and not any(word in name for word in wanted):
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            if words := save():
                run_work(Warpkin(backend), name, words)
            else:
                print(f"| {name} | skipped: ECOG names no folder |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
