"""Times k-means and k-medoids.

    PYTHONPATH=tests python3 tests/bench/clustering.py cuda|cpu

On a GPU it times whole processes by an outside clock, as medians of three. The phases are the
summary's, and the targets are for an H100 in a host with 16 cores. A shorter form of each job must
give the CPU's table.

On the CPU it compares one core with tslearn, in CPU seconds. Both take the same start and the same
steps in f64, and must end with the same centres. tslearn's time leaves out its start and compiling.
"""

import os
import resource
import sys
import tempfile
import time

import h5py
import numpy as np
from har import save_job as save_har
from whole_process import PHASES

from harness import Warpkin, save, walks

RUNS = 3
WALKS = "cluster walks.h5 -k 10 --iterations 50"
# The words, and the seconds that are required and aimed for.
JOBS = {
    "k-means, 300,000 walks of 48, k 10": (WALKS, 5, 1.5),
    "the same with one step of DBA in an iteration": (f"{WALKS} --dba-steps 1", 5, 1.5),
    "k-means, HAR, k 6": ("cluster har.h5 -k 6 --iterations 50", 3, 1),
    "k-medoids, 20,000 x 128, k 20": ("cluster long.h5 -k 20 --method kmedoids", 3, 1.2),
}


def timed(warpkin, words):
    began = time.monotonic()
    summary = warpkin(f"{words} -q -o r.h5").summary
    phases = [float(summary[f"time_{phase}"]) for phase in PHASES]
    return time.monotonic() - began, int(summary["iterations"]), phases


def time_the_gpu():
    save("walks.h5", walks(0, 300_000, 48).astype("f4"))
    save("long.h5", walks(1, 20_000, 128).astype("f4"))
    save_har()
    print("| Work | Iterations | Whole process | Required | Aim |", " | ".join(PHASES), "|")
    for name, (words, *targets) in JOBS.items():
        runs = sorted(timed(Warpkin("cuda"), words) for _ in range(RUNS))
        whole, iterations, phases = runs[RUNS // 2]
        cells = " | ".join(f"{seconds:.2f}" for seconds in (whole, *targets, *phases))
        print(f"| {name} | {iterations} | {cells} |", flush=True)
        shorter = f"{words} --iterations 2 {'--sample 4000' * ('kmedoids' in words)} -o -"
        assert Warpkin("cuda")(shorter).out == Warpkin("cpu")(shorter).out


def cpu_seconds(words):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    Warpkin("cpu")(f"{words} --threads 1 -q --centers c.h5")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare_with_tslearn(count=2000, k=10, iterations=5):
    from tslearn.clustering import TimeSeriesKMeans

    series = walks(0, count, 48)[..., None]
    save("a.h5", series[..., 0]), save("init.h5", series[:k, :, 0])
    peer = TimeSeriesKMeans(k, metric="dtw", max_iter=iterations, init=series[:k])
    peer.fit(series[: 2 * k])
    began = time.process_time()
    peer.fit(series)
    theirs = time.process_time() - began
    print(f"| {count} walks of 48, k {k}, {iterations} iterations | Seconds | tslearn | Ratio |")
    for precision in ("f32", "f64"):
        words = f"cluster a.h5 -k {k} --init init.h5 --iterations {iterations}"
        ours = np.median([cpu_seconds(f"{words} --precision {precision}") for _ in range(RUNS)])
        print(f"| {precision} | {ours:.3f} | {theirs:.2f} | {theirs / ours:.0f} |", flush=True)
    with h5py.File("c.h5") as file:
        np.testing.assert_allclose(file["X"][:, 0], peer.cluster_centers_[..., 0], atol=1e-11)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        {"cuda": time_the_gpu, "cpu": compare_with_tslearn}[sys.argv[1]]()
