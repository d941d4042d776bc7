"""Times whole processes whose input takes longer to feed than to compute on.

    PYTHONPATH=tests python3 tests/bench/whole_process.py cuda|cpu [FOLDER]

Seconds are by an outside clock, with the input in the page cache; the phases are the summary's, in
the median of three runs. It needs 4.1 GB in FOLDER, whose default is TMPDIR. SCALE multiplies the
size of each input, and OPTIONS are added to each job, such as `--prepare host`. The targets are for
an H100 in a host with 16 cores.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import Warpkin

SCALE = float(os.environ.get("SCALE", "1"))
OPTIONS = os.environ.get("OPTIONS", "")
RUNS = 3
PHASES = ["start", "read", "load", "compute", "reduce", "write", "total"]


def save_noise(name, shape, kind="f4", seed=0):
    """A block of odd size is repeated, so that no two series are equal."""
    values = np.random.default_rng(seed).standard_normal(9_999_991, "f4")
    block = (values if kind == "f4" else np.clip(128 + 40 * values, 0, 255)).astype(kind)
    count = int(np.prod(shape))
    with open(name, "wb") as file:
        if name.endswith(".npy"):
            header = {"descr": block.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        for first in range(0, count, block.size):
            block[: count - first].tofile(file)
    return name


def scaled(count):
    return max(1, round(count * SCALE))


def search():
    subject, query = save_noise("a.f32", (scaled(10**9),)), save_noise("b.npy", (1, 256), seed=1)
    return f"search --subject {subject} --query {query}"


def neighbors(train, queries, shape, options, kind="f4"):
    a = save_noise("a.npy", (scaled(train), *shape), kind)
    b = save_noise("b.npy", (scaled(queries), *shape), kind, seed=1)
    return f"knn --train {a} --test {b} {options}"


# The target is in seconds. Without one, it is 0.45 s, the computing, and the input at 10 GB/s.
JOBS = {
    "one query of 256 in 10^9 float32 samples": (search, 0.9),
    "one query against 10^6 x 1,023": (lambda: neighbors(10**6, 1, (1023,), "--znorm"), 1.0),
    "Euclidean, 40,000 x 10,000 x 3,072 bytes": (
        lambda: neighbors(40_000, 10_000, (3072,), "--metric ed", "u1"),
        0.55,
    ),
    "278 x 100 of 64 x 3000": (lambda: neighbors(278, 100, (64, 3000), "--znorm"), None),
    "1,000 x 10^6 of 1 x 128": (lambda: neighbors(1000, 10**6, (128,), "--znorm"), None),
}


def timed(warpkin, words):
    began = time.monotonic()
    summary = warpkin(f"{words} {OPTIONS} -q -o r.h5").summary
    return time.monotonic() - began, [float(summary[f"time_{phase}"]) for phase in PHASES]


def main(warpkin):
    print("| Work | Whole process | Target |", " | ".join(PHASES), "|")
    for name, (save, stated) in JOBS.items():
        for old in Path().iterdir():
            old.unlink()
        words = save()
        os.sync()
        size = sum(path.stat().st_size for path in Path().iterdir())
        whole, phases = sorted(timed(warpkin, words) for _ in range(RUNS))[RUNS // 2]
        target = stated or 0.45 + phases[PHASES.index("compute")] + size / 10e9
        cells = " | ".join(f"{seconds:.2f}" for seconds in (whole, target, *phases))
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    backend, *place = sys.argv[1:]
    with tempfile.TemporaryDirectory(dir=Path(place[0]).resolve() if place else None) as folder:
        os.chdir(folder)
        main(Warpkin(backend))
