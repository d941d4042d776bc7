"""Times the Python package.

    PYTHONPATH=tests python3 tests/bench/python_calls.py cpu|cuda

cpu:  one small distance; and 1-NN from fit to predict beside aeon's and tslearn's, on one core and
      on all. The peers' code is compiled first, and their predictions must be ours.
cuda: single queries against a fitted set; real HAR from arrays beside the command; and the device
      memory that 10,000 calls take, which needs a card that nothing else uses.
both: how long calls go on after Ctrl-C.
"""

import ctypes
import os
import signal
import sys
import tempfile
import time
from statistics import median

import numpy as np
import pytest
from har import cut_windows

from harness import SHARED, Warpkin, save, walks
from package import wk
from workloads import workload

CORES = len(os.sched_getaffinity(0))


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def show(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def time_small_calls():
    a, b = walks(0, 2, 100)

    def thousand(**options):
        for _ in range(1000):
            wk.distance(a, b, **options)

    for options in ({}, {"radius": "10%", "znorm": True}):
        times = [timed(thousand, **options)[0] for _ in range(9)]
        show(f"distance of two series of 100, {options}", f"{median(times) * 1e3:.1f} us")


def labelled_sets():
    for name in ("GunPoint", "ArrowHead", "BasicMotions"):
        folder = SHARED / "data/series" / name
        yield name, *wk.read(folder / f"{name}_TRAIN.ts"), wk.read(folder / f"{name}_TEST.ts").X
    windows, activities, _ = cut_windows(stride=64)
    yield "HAR, 298 x 30 windows", windows[::35], activities[::35], windows[17::350]


def time_peers(jobs):
    from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier as Aeon
    from tslearn.neighbors import KNeighborsTimeSeriesClassifier as Tslearn

    def by_warpkin(train, labels, test):
        return wk.KNeighborsClassifier(backend="cpu", threads=jobs).fit(train, labels).predict(test)

    def by_aeon(train, labels, test):
        return Aeon(n_neighbors=1, distance="dtw", n_jobs=jobs).fit(train, labels).predict(test)

    def by_tslearn(train, labels, test):
        model = Tslearn(n_neighbors=1, n_jobs=jobs)
        return model.fit(train.swapaxes(1, 2), labels).predict(test.swapaxes(1, 2))

    for name, train, labels, test in labelled_sets():
        expected, medians = by_warpkin(train, labels, test), []
        for classify in (by_warpkin, by_aeon, by_tslearn):
            classify(train, labels, test[:1])
            runs = [timed(classify, train, labels, test) for _ in range(5)]
            assert all(np.array_equal(found, expected) for _, found in runs)
            medians.append(median(seconds for seconds, _ in runs))
        ours, aeon, tslearn = medians
        ratios = f"aeon {aeon / ours:.0f} times that, tslearn {tslearn / ours:.0f}"
        show(f"1-NN on {name}, {jobs} cores", f"{ours * 1e3:.1f} ms; {ratios}")


def time_single_queries():
    train, queries = workload("walk", (100_000, 300), 1, 128)
    model = wk.KNeighborsClassifier(backend="cuda").fit(train, np.arange(len(train)) % 10)
    runs = [timed(model.predict, query[None]) for query in queries]
    assert np.array_equal(np.hstack([found for _, found in runs]), model.predict(queries))
    middle, high = np.percentile([seconds * 1e3 for seconds, _ in runs], [50, 99])
    show("one query against 100,000 x 128", f"{middle:.2f} ms; 99th percentile {high:.2f} ms")


def pruning(summary):
    return f"{summary['strategy']}, {summary['settled_exactly']} of the pairs exact"


def time_har(stride, runs):
    windows, activities, subjects = cut_windows(stride)
    windows = windows.astype("f4")
    np.savetxt("subjects.txt", subjects, "%d")
    save("har.h5", windows, activities)
    words = "classify --groups subjects.txt --folds loo -o r.h5 --train har.h5"
    summaries = [Warpkin("cuda")(words).summary for _ in range(runs)]
    command = median(float(summary["time_compute"]) for summary in summaries)
    what = f"real HAR, {len(windows)} x 9 x 128, each subject left out"
    show(f"{what}: the command's computing", f"{command:.3f} s; {pruning(summaries[0])}")
    for run in range(runs):
        options = dict(groups=subjects, folds="loo", backend="cuda")
        seconds, result = timed(wk.classify, windows, activities, **options)
        assert np.array_equal(result["distance"], wk.load_result("r.h5")["distance"])
        phases = (f"{name[5:]} {one}" for name, one in result.summary.items() if "time_" in name)
        details = f"{', '.join(phases)}; {pruning(result.summary)}"
        show(f"call {run + 1}", f"{seconds:.3f} s, {seconds / command:.2f} times that; {details}")


def measure_device_leak():
    def free_bytes():
        driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        assert driver.cuCtxSetCurrent(context) == 0
        assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        return free.value

    series = walks(0, 1000, 64)
    fitted = wk.NearestNeighbors(backend="cuda").fit(series)
    subject = wk.Subject(series.ravel(), backend="cuda", method="window")
    kept_calls = [fitted.kneighbors] * 16 + [subject.search] * 3
    calls = [*kept_calls, lambda query: wk.knn(series, query, backend="cuda")]

    def free_after(count):
        for i in range(count):
            calls[i % len(calls)](series[i % 100, None])
        return free_bytes()

    before = free_after(100)
    show("device memory taken by 10,000 calls", f"{before - free_after(10_000)} bytes")


def time_stopping(backend):
    noise = np.random.default_rng(0).standard_normal(30_000_000, "f4")
    with open("large.csv", "w") as file:
        file.writelines([",".join(map(str, noise[:100])) + "\n"] * 400_000)
    on = dict(backend=backend, quiet=True)
    calls = {
        "knn": lambda: wk.knn(noise.reshape(-1, 100), **on),
        "pairwise_distances": lambda: wk.pairwise_distances(noise.reshape(-1, 5000), **on),
        "search": lambda: wk.search(noise, noise[:3_000_000].reshape(-1, 500), **on),
        "profile": lambda: wk.profile(noise[:2_000_000], 300, **on),
        "KMeans": lambda: wk.KMeans(100, backend=backend).fit(noise.reshape(-1, 1000)),
        "warping_path": lambda: wk.warping_path(noise[:100_000], noise[-100_000:], **on),
        "read": lambda: [wk.read("large.csv", labels="none") for _ in range(100)],
    }
    if backend == "cpu":  # a GPU cannot leave the pairs that it has started
        calls["one elastic pair"] = lambda: wk.distance(
            noise[:400_000], noise[-400_000:], "msm", **on
        )
        calls["average"] = lambda: wk.average(noise[:360_000].reshape(12, -1), **on)
        calls["windows"] = lambda: wk.search(noise, noise[:5000] + 1, method="window", **on)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for name, call in calls.items():
        signal.setitimer(signal.ITIMER_REAL, 1)
        due = time.perf_counter() + 1
        with pytest.raises(KeyboardInterrupt):
            call()
        show(f"{name}, after Ctrl-C", f"{time.perf_counter() - due:.2f} s")


def main(backend):
    if backend == "cpu":
        time_small_calls()
        for jobs in sorted({1, CORES}):
            time_peers(jobs)
    else:
        time_single_queries()
        time_har(stride=64, runs=5)
        time_har(stride=8, runs=2)
        measure_device_leak()
    time_stopping(backend)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(sys.argv[1])
