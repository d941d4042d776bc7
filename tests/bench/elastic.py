"""Times every elastic distance in every cell, beside its kernel's limit and aeon, and with pruning.

    PYTHONPATH=tests python3 tests/bench/elastic.py cpu|cuda [METRIC...]

Rates are in 10^9 cells a second. A kernel's limit is the device's peak rate of lane instructions
over the instructions of one cell, from src/core/recurrence.h. LANE_RATE overrides that peak. The
CPU runs one thread, as aeon does, and aeon's distances must be ours. A GPU also gets several
channels. The pruned rate is that of 1-NN among random walks, and counts every cell of every pair.
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

os.environ.update(NUMBA_NUM_THREADS="1")

import numpy as np

from definition import znorm
from harness import ROOT, Warpkin, execute, save, walks

METRICS = ["adtw", "wdtw", "erp", "lcss", "edr", "twe", "msm", "soft-dtw"]
DEPARTING = {"erp", "edr", "soft-dtw"}  # from aeon; see docs/peers.md
SHAPES = {"cpu": "1x128,1x512", "cuda": "1x128,1x512,3x128,9x128"}
# The norm of several channels also needs the first one's square, and for ERP and TWE a root of five
# instructions. TWE then keeps each norm for the next row.
FOR_THE_NORM = {"erp": 6, "twe": 5, "lcss": 1, "edr": 1}


def cell_instructions(metric, channels):
    """Each further channel takes a subtraction and a multiply-add. MSM has a path for each."""
    table = (ROOT / "src" / "core" / "recurrence.h").read_text()
    one = int(re.search(rf"ROW\({metric.upper().replace('-', '_')},.* (\d+)\)", table)[1])
    if channels == 1 or metric == "msm":
        return one * channels
    return one + 2 * (channels - 1) + FOR_THE_NORM.get(metric, 0)


def lane_rate(summary):
    """An H100 has 132 multiprocessors of 128 lanes. A core runs two AVX-512 instructions a cycle,
    or three narrower ones."""
    if "LANE_RATE" in os.environ:
        return float(os.environ["LANE_RATE"])
    if summary["backend"] == "cuda":
        clock = execute(["nvidia-smi", "--query-gpu=clocks.max.sm", "--format=csv,noheader"])
        return 132 * 128 * 1e6 * float(clock.out.split()[0])
    clock = re.search(r"cpu MHz\s*: (\S+)", Path("/proc/cpuinfo").read_text())
    lanes = 32 if "avx512" in summary["devices"] else 24 if "avx2" in summary["devices"] else 12
    return lanes * 1e6 * float(clock[1]) if clock else np.nan


def aeon_rate(metric, length):
    from aeon import distances  # a GPU host may lack it

    pairwise = getattr(distances, f"{metric.replace('-', '_')}_pairwise_distance")
    series = znorm(walks(0, 2 + 2**12 // length, 1, length))
    pairwise(series[:1], series[1:2])
    started = time.process_time()
    theirs = pairwise(series[:-1], series[1:])
    seconds = time.process_time() - started
    if metric not in DEPARTING:
        options = f"--metric {metric} --precision f64" + " --squared" * ("dtw" in metric)
        run = Warpkin("cpu")(
            f"matrix -o - {options}", save("a.h5", series[:-1]), save("b.h5", series[1:])
        )
        np.testing.assert_allclose(np.loadtxt(run.out.splitlines(), delimiter=","), theirs, 1e-9)
    return theirs.size * length**2 / seconds


def bench(backend, metric, shapes, options):
    run = Warpkin(backend)(f"bench --metric {metric} --shapes {shapes} -o - {options}")
    assert all(row["wrong"] == "0" for row in run.rows)
    return run


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main(backend, *metrics):
    on_cpu = backend == "cpu"
    print_row("Metric", "Shape", "Every cell", "Limit", "Share", *["aeon", "Ratio"] * on_cpu)
    sizes = "--threads 1 --pairs 256x8" if on_cpu else "--seconds 0.02"
    for metric in metrics or METRICS:
        run = bench(backend, metric, SHAPES[backend], f"--no-prune {sizes}")
        peak = lane_rate(run.summary)
        for row in run.rows:
            rate = float(row["cells_per_second"])
            limit = peak / cell_instructions(metric, int(row["channels"]))
            figures = [f"{rate / 1e9:.4g}", f"{limit / 1e9:.4g}", f"{rate / limit:.0%}"]
            if on_cpu:
                theirs = aeon_rate(metric, int(row["length"]))
                figures += [f"{theirs / 1e9:.3g}", f"{rate / theirs:.0f}"]
            print_row(metric, f"{row['channels']} x {row['length']}", *figures)
    print()
    print_row("Metric", "Series x queries of 128", "Every cell", "Pruned")
    sizes = "--threads 1 --pairs 1024x16" if on_cpu else "--pairs 16384x1024"
    for metric in [one for one in metrics or METRICS if one != "soft-dtw"]:
        [row] = bench(backend, metric, "1x128", sizes).rows
        rates = [float(row[f"{kind}cells_per_second"]) / 1e9 for kind in ("", "pruned_")]
        print_row(metric, f"{row['train']} x {row['queries']}", *(f"{one:.4g}" for one in rates))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])
