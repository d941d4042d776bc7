"""Times tuning each distance by leave-one-out, as a table for docs/performance.md.

    PYTHONPATH=tests python3 tests/bench/tuning.py cuda|cpu [METRIC...]

The series are z-normalised cylinders, bells and funnels, 5,000 x 256 on a GPU and 500 x 256 on the
CPU. Each figure is a single run, and the whole process is timed by an outside clock. A last line
gives the time of 10,000 permutations.
"""

import os
import sys
import tempfile
import time

from harness import Warpkin

METRICS = ("msm", "dtw", "wdtw", "adtw", "erp", "lcss", "twe")


def timed(warpkin, options):
    began = time.monotonic()
    summary = warpkin(f"classify --train a.h5 --folds loo --znorm {options}").summary
    return summary, time.monotonic() - began


def main(backend, *wanted):
    warpkin, count = Warpkin(backend), 5000 if backend == "cuda" else 500
    warpkin(f"generate cbf --count {count} --length 256 -q -o a.h5")
    print("| Metric | Choice | Share of all settings' pairs | Computing, s | Whole process, s |")
    for name in wanted or METRICS:
        summary, whole = timed(warpkin, f"--metric {name}:auto")
        share = int(summary["pairs"]) / (count**2 * int(summary["tuning_settings"]))
        print(
            f"| {name} | {summary['metric']}, radius {summary['radius']} | {share:.1%} "
            f"| {float(summary['time_compute']):.2f} | {whole:.2f} |",
            flush=True,
        )
    plain, tested = (
        timed(warpkin, f"--radius 10% {more}") for more in ("", "--permutations 10000")
    )
    computing = [float(summary["time_compute"]) for summary, _ in (plain, tested)]
    print("Computing, s: {:.3f} without permutations, and {:.3f} with them".format(*computing))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])
