"""Times every elastic distance on one channel, in every cell, beside its kernel's limit and aeon.

    PYTHONPATH=tests python3 tests/bench/elastic.py cpu|cuda [METRIC...]

Rates are in 10^9 cells a second. A kernel's limit is the device's peak rate of lane instructions
over the instructions of one cell in src/core/recurrence.h; LANE_RATE overrides that peak. The CPU
runs one thread, as aeon does, and also times 1-NN with abandoning. aeon's distances must be ours.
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
LENGTHS = [128, 512]


def cell_instructions(metric):
    table = (ROOT / "src" / "core" / "recurrence.h").read_text()
    return int(re.search(rf"ROW\({metric.upper().replace('-', '_')},.* (\d+)\)", table)[1])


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
    started = time.perf_counter()
    theirs = pairwise(series[:-1], series[1:])
    seconds = time.perf_counter() - started
    if metric not in DEPARTING:
        options = f"--metric {metric} --precision f64" + " --squared" * ("dtw" in metric)
        run = Warpkin("cpu")(
            f"matrix -o - {options}", save("a.h5", series[:-1]), save("b.h5", series[1:])
        )
        np.testing.assert_allclose(np.loadtxt(run.out.splitlines(), delimiter=","), theirs, 1e-9)
    return theirs.size * length**2 / seconds


def main(backend, *metrics):
    on_cpu = backend == "cpu"
    print(
        "| Metric | Length | Every cell | Limit | Share |" + " Abandoning | aeon | Ratio |" * on_cpu
    )
    shapes = ",".join(f"1x{length}" for length in LENGTHS)
    options = "--threads 1 --pairs 512x16" if on_cpu else "--no-prune --seconds 0.02"
    for metric in metrics or METRICS:
        run = Warpkin(backend)(f"bench --metric {metric} --shapes {shapes} -o - {options}")
        limit = lane_rate(run.summary) / cell_instructions(metric)
        for row in run.rows:
            assert row["wrong"] == "0"
            rate = float(row["cells_per_second"])
            figures = [f"{rate / 1e9:.4g}", f"{limit / 1e9:.4g}", f"{rate / limit:.0%}"]
            if on_cpu:
                theirs = aeon_rate(metric, int(row["length"]))
                pruned = float(row["pruned_cells_per_second"])
                figures += [f"{pruned / 1e9:.3g}", f"{theirs / 1e9:.3g}", f"{rate / theirs:.0f}"]
            print(f"| {metric} | {row['length']} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])
