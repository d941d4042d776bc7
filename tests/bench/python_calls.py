"""Times the Python package.

    PYTHONPATH=tests python3 tests/bench/python_calls.py cpu|cuda

cpu:  one small distance; and 1-NN from fit to predict beside aeon's and tslearn's, on one thread,
      in CPU seconds. The peers' code is compiled first, and their predictions must be ours.
cuda: single queries against a fitted set; and real HAR from arrays beside the command.
"""

import os
import sys
import tempfile
import time
from statistics import median

if sys.argv[1:] == ["cpu"]:
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from har import cut_windows

from harness import SHARED, Warpkin, save, walks
from package import wk
from workloads import workload


def timed(function, *arguments, clock=time.perf_counter, **options):
    started = clock()
    result = function(*arguments, **options)
    return clock() - started, result


def show(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def time_small_calls():
    a, b = walks(0, 2, 100)

    def thousand(**options):
        for _ in range(1000):
            wk.distance(a, b, **options)

    for options in ({}, {"radius": "10%", "znorm": True}):
        times = [timed(thousand, clock=time.process_time, **options)[0] for _ in range(9)]
        show(f"distance of two series of 100, {options}", f"{median(times) * 1e3:.1f} us")


def time_peers():
    from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier as Aeon
    from tslearn.neighbors import KNeighborsTimeSeriesClassifier as Tslearn

    def by_warpkin(train, labels, test):
        return wk.KNeighborsClassifier(backend="cpu", threads=1).fit(train, labels).predict(test)

    def by_aeon(train, labels, test):
        return Aeon(n_neighbors=1, distance="dtw").fit(train, labels).predict(test)

    def by_tslearn(train, labels, test):
        return Tslearn(n_neighbors=1).fit(train.swapaxes(1, 2), labels).predict(test.swapaxes(1, 2))

    for name in ("GunPoint", "ArrowHead", "BasicMotions"):
        folder = SHARED / "data/series" / name
        train, labels = wk.read(folder / f"{name}_TRAIN.ts")
        test = wk.read(folder / f"{name}_TEST.ts").X
        runs = []
        for classify in (by_warpkin, by_aeon, by_tslearn):
            classify(train, labels, test[:1])
            runs.append(timed(classify, train, labels, test, clock=time.process_time))
            assert np.array_equal(runs[-1][1], runs[0][1])
        ours, aeon, tslearn = (seconds for seconds, _ in runs)
        ratios = f"aeon {aeon / ours:.0f} times that, tslearn {tslearn / ours:.0f}"
        show(f"1-NN on {name}", f"{ours * 1e3:.1f} ms; {ratios}")


def time_single_queries():
    train, queries = workload("walk", (100_000, 300), 1, 128)
    model = wk.KNeighborsClassifier(backend="cuda").fit(train, np.arange(len(train)) % 10)
    runs = [timed(model.predict, query[None]) for query in queries]
    assert np.array_equal(np.hstack([found for _, found in runs]), model.predict(queries))
    middle, high = np.percentile([seconds * 1e3 for seconds, _ in runs], [50, 99])
    show("one query against 100,000 x 128", f"{middle:.2f} ms; 99th percentile {high:.2f} ms")


def time_har(stride):
    windows, activities, subjects = cut_windows(stride)
    windows = windows.astype("f4")
    np.savetxt("subjects.txt", subjects, "%d")
    words = "classify --groups subjects.txt --folds loo -o r.h5 --train"
    command = float(
        Warpkin("cuda")(words, save("har.h5", windows, activities)).summary["time_compute"]
    )
    options = dict(groups=subjects, folds="loo", backend="cuda")
    seconds, result = timed(wk.classify, windows, activities, **options)
    assert np.array_equal(result["distance"], wk.load_result("r.h5")["distance"])
    ratio = f"{seconds / command:.2f} times the command's computing, {command:.3f} s"
    show(f"real HAR, {len(windows)} x 9 x 128, each subject left out", f"{seconds:.3f} s; {ratio}")
    phases = (f"{name} {value}" for name, value in result.summary.items() if "time_" in name)
    show("its phases", ", ".join(phases))


def main(backend):
    if backend == "cpu":
        time_small_calls()
        time_peers()
    else:
        time_single_queries()
        time_har(stride=64)
        time_har(stride=8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(sys.argv[1])
