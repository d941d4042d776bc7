"""Times MiniRocket's transform, in samples a second, on a GPU or on one core.

    PYTHONPATH=tests python3 tests/bench/minirocket.py cuda|cpu

It needs build/tests/transform. A sample is one value of one channel. A GPU's time includes copying
the series to it, and a core's is processor time. On the CPU, aeon transforms the same series with
the same biases, in turns with warpkin, and must get the same features. Each time is the least of
several.
"""

import sys
import time

import numpy as np

from harness import walks
from minirocket_peer import transform

SHAPES = [(1, 128), (1, 150), (1, 512), (1, 1024), (9, 128), (64, 128)]
SAMPLES = {"cuda": 2**24, "cpu": 2**15}  # in one channel
TURNS, REPEATS = 3, 3


def aeon_seconds(ours, series):
    peer = ours.as_aeon(series)
    assert np.array_equal(peer.transform(series[: len(ours.counts)]), ours.shares(ours.counts))
    started = time.process_time()
    peer.transform(series)
    return time.process_time() - started


def main(backend):
    print("| Series x channels x length | Samples a second | aeon | Ratio |")
    for channels, length in SHAPES:
        count = SAMPLES[backend] // length // (channels if backend == "cuda" else 1)
        series = walks(0, count, channels, length).astype("f4")
        seconds, peer = np.inf, np.inf
        for _ in range(TURNS if backend == "cpu" else 1):
            ours = transform(backend, series, REPEATS)
            seconds = min(seconds, ours.seconds)
            if backend == "cpu":
                peer = min(peer, aeon_seconds(ours, series))
        beside = f"{series.size / peer:.3g} | {peer / seconds:.1f}" if backend == "cpu" else " | "
        print(f"| {count} x {channels} x {length} | {series.size / seconds:.3g} | {beside} |")
    print(ours.device)


if __name__ == "__main__":
    main(sys.argv[1])
