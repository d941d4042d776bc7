"""Sets dry runs beside real ones, and times checkpoints, as tables for docs/performance.md.

PYTHONPATH=tests python3 tests/bench/scheduling.py cuda|cpu

SCALE multiplies the number of queries; about 200 suits a GPU. PHASES=1 adds each phase's time.
"""

import os
import sys
import tempfile
from pathlib import Path

from harness import Warpkin

SCALE = float(os.environ.get("SCALE", "1"))
SETS = {
    "train": "walk --count 8000 --length 128",
    "test": f"walk --count {int(500 * SCALE)} --length 128 --seed 1",
    "har": f"walk --count {int(1200 * SCALE**0.5)} --channels 9 --length 128",
    "square": f"walk --count {int(350 * SCALE**0.5)} --length 1024",
    "long": "walk --count 1 --length 1000000",
    "points": f"expo --count {int(1_500_000 * SCALE**0.4)} --length 2",
    "fewer": "expo --count 1500000 --length 2",
}
JOBS = [
    "classify --train train.h5 --test test.h5 -k 1,3 --no-prune",
    "classify --train har.h5 --folds 10 --no-prune",
    "knn --train train.h5 --test test.h5 --radius 10% --paths --no-prune",
    "knn --train train.h5 --test test.h5",
    "knn --train train.h5 --metric ed -k 100 --no-prune",
    "matrix square.h5",
    "search --subject long.h5 --query test.h5",
    "search --subject long.h5 --query test.h5 --fdr 0.05 --decoys reversed",
    "join train.h5 test.h5 --metric dtw --eps 20 --no-prune",
    "join points.h5 --eps 0.002 --count",
    "join fewer.h5 --eps 0.0002",
]


def summary_of(warpkin, words):
    summary = warpkin(f"{words} -q -o result.h5").summary
    Path("result.h5").unlink(missing_ok=True)  # or the next run would pay for replacing it
    os.sync()
    return summary


def compare(warpkin, words):
    """Checkpoints come every second, which is 300 times as often as by default."""
    plan, plain, saving = (
        summary_of(warpkin, f"{words} {more}")
        for more in ("--dry-run", "", "--checkpoint saved --checkpoint-every 1")
    )
    count, spent = int(saving["checkpoints"]), float(saving["time_checkpoint"])
    print(
        f"| `{words}` | {plan['estimate']} | {float(plan['estimated_total']):.3g} "
        f"| {float(plain['time_total']):.3g} | {float(saving['time_total']):.3g} "
        f"| {count} | {1000 * spent / max(count, 1):.1f} "
        f"| {plan['memory_mb']} | {plain['peak_memory_mb']} |",
        flush=True,
    )
    if os.environ.get("PHASES"):
        for summary in (plan, plain, saving):
            print({name: summary[name] for name in summary if name.startswith(("time", "estim"))})


def main(backend):
    print(
        "| Job | Estimate | Seconds: estimated | taken | with checkpoints | Checkpoints "
        "| ms for each | MB: estimated | taken |"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, words in SETS.items():
            Warpkin("cpu")(f"generate {words} -o {name}.h5")
        for words in JOBS:
            compare(Warpkin(backend), words)


if __name__ == "__main__":
    main(*sys.argv[1:])
