"""Sweeps exact k-NN among walks along one setting at a time, and names the cliffs.

    make build/tests/repeat
    PYTHONPATH=tests python3 tests/bench/sweep.py cuda|cpu [WORD...] [--seconds S] [--threads N]

Each point gets as many pairs as take about S seconds without pruning, and is then timed with
pruning too. Both tables must be the same. A neighbour explains the time that a point's work would
take at the neighbour's rate, plus that of the smallest job. A point that takes over three times
what one of its neighbours explains is timed again, and is a cliff if it still does. All jobs run in
one process, so a time leaves out the first use of most kernels.
"""

import argparse
import math
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from harness import BUILD, Run, save
from stopping import table_in

CLIFF = 3
MOST_VALUES = {"cpu": 1 << 23, "cuda": 1 << 26}  # in one set
MOST_ROWS = {"cpu": 1 << 19, "cuda": 1 << 20}  # in one table
FIRST_RATE = {"cpu": 1e10, "cuda": 3e12}  # a low guess of the work done in a second
LONGEST_OVERRUN = 30  # times the budget; a point whose smallest job takes longer is left out
SHORTEST_SECONDS = 0.002  # times below this say nothing
MODES = {"every cell": "--no-prune", "pruned": ""}


@dataclass(frozen=True)
class Point:
    channels: int = 1
    length: int = 128
    train: int = 0  # 0 for as many as the budget allows
    queries: int = 0
    k: int = 1
    radius: int | None = None
    spread: float = 1  # the longest series over the shortest
    query_length: int = 0  # 0 for the training series' lengths

    def lengths(self, count, is_query=False):
        longest = (is_query and self.query_length) or self.length
        shortest = max(1, round(longest / self.spread))
        return np.random.default_rng(int(is_query)).integers(shortest, longest + 1, count)

    @property
    def pair_work(self):
        """Arithmetic operations: those of the cells in the band, and of selecting the pair."""
        n, m = (self.lengths(1000, is_query).astype(float) for is_query in (False, True))
        outside = 0 if self.radius is None else np.maximum(np.minimum(n, m) - self.radius - 1, 0)
        return float(np.mean(n * m - outside * (outside + 1))) * (2 * self.channels + 1) + 32

    @property
    def work(self):
        return self.train * self.queries * self.pair_work


def line(setting, values, **fixed):
    return [(f"{setting} {value}", Point(**fixed, **{setting: value})) for value in values]


CHANNELS = [1, 2, 3, 4, 5, 8, 9, 16, 28, 64, 128, 256]
LENGTHS = [8, 16, 32, 64, 128, 256, 512, 1024, 3000, 10**4, 3 * 10**4, 10**5, 3 * 10**5, 10**6]
COUNTS = [1, 3, 10, 30, 100, 1000, 10**4, 10**5]
RADII = [0, 1, 2, 4, 8, 16, 32, 52, 53, 128, 256, None]
LINES = {
    "channels": line("channels", CHANNELS),
    "channels of one pair": line("channels", CHANNELS, length=5000, train=1, queries=1),
    "length": line("length", LENGTHS),
    "length, 9 channels": line("length", LENGTHS, channels=9),
    "length, radius 100": line("length", LENGTHS[4:], radius=100),
    "training set": line("train", COUNTS),
    "queries": line("queries", COUNTS),
    "few long series": line("train", [1, 2, 4, 7, 8, 9, 16, 17, 33], length=10**4, queries=1),
    "k": line("k", [1, 3, 10, 32, 33, 100, 300, 1000], train=4000),
    "band": line("radius", RADII, length=512),
    "band, 9 channels": line("radius", RADII, length=512, channels=9),
    "band of one pair": line("radius", [0, 3, 10, 30, 100, 1000], length=10**6, train=1, queries=1),
    "unequal": line("spread", [1, 1.1, 2, 10, 100], length=512),
    "unequal, radius 10": line("spread", [1, 1.01, 1.1, 2, 10, 100], length=512, radius=10),
    "unequal sets": line("query_length", [8, 32, 128, 1024, 8192, 10**5], length=1024),
}


@cache
def long_walk(seed, size):
    steps = np.random.default_rng(seed).standard_normal(size, "f4")
    return steps.cumsum(out=steps)


def save_walks(path, point, count, is_query, most_values):
    """They are pieces of one long walk, since every series is normalised."""
    lengths = point.lengths(count, is_query)
    shape = (count, point.channels, lengths.max())
    size = math.prod(shape)
    walks = long_walk(int(is_query), max(size, most_values))[:size].reshape(shape)
    is_equal = lengths.min() == lengths.max()
    save(path, walks if is_equal else [one[:, :n] for one, n in zip(walks, lengths, strict=True)])


class Program:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([BUILD / "tests/repeat"], **pipes, text=True)

    def summary_of(self, words):
        print(words, file=self.process.stdin, flush=True)
        lines = []
        for line in self.process.stdout:
            lines.append(line)
            if line.startswith("exit: "):
                break
        assert lines[-1:] == ["exit: 0\n"], words
        return Run(0, "".join(lines), "").summary

    def cpu_seconds(self):
        """Of its first thread."""
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9


class Sweep:
    def __init__(self, options):
        self.options, self.saved, self.program = options, None, Program()
        self.rate = FIRST_RATE[options.backend]
        smallest = Point(length=8, train=1, queries=1)
        self.time(smallest, "pruned")
        self.floor = max(self.time(smallest, "pruned"), SHORTEST_SECONDS)

    def time(self, point, mode):
        """Seconds of computing. The table is left in a file named after the mode."""
        if self.saved != point:
            most = MOST_VALUES[self.options.backend]
            save_walks("a.h5", point, point.train, False, most)
            save_walks("b.h5", point, point.queries, True, most)
            self.saved = point
        words = f"knn --train a.h5 --test b.h5 --znorm -k {point.k} {MODES[mode]}"
        words += f" --radius {point.radius}" * (point.radius is not None)
        words += f" --threads {self.options.threads}" * bool(self.options.threads)
        words += f" --backend {self.options.backend} -q -o {mode.split()[0]}.h5"
        before = self.program.cpu_seconds() if self.options.cpu_time else 0
        summary = self.program.summary_of(words)
        seconds = float(summary["time_compute"])
        if self.options.cpu_time:
            seconds *= min((self.program.cpu_seconds() - before) / float(summary["time_total"]), 1)
        return seconds

    def sized(self, point):
        """The point with as many series as the latest rate fits into the budget."""
        backend = self.options.backend
        pairs = self.options.seconds * self.rate / point.pair_work
        longest = max(point.length, point.query_length)
        most = max(1, MOST_VALUES[backend] // (point.channels * longest))
        wanted = pairs / point.queries if point.queries else 4 * math.sqrt(pairs)
        train = point.train or max(1, int(min(wanted, pairs, most)))
        queries = max(1, int(min(pairs / train, most, MOST_ROWS[backend] / point.k)))
        return replace(point, train=train, queries=point.queries or queries)

    def measure(self, unsized):
        """The sized point and its seconds in each mode, or None if it is beyond the budget."""
        budget, point, seconds = self.options.seconds, None, 0.0
        for _ in range(3):
            resized = self.sized(unsized)
            if resized.work / self.rate > LONGEST_OVERRUN * budget:
                return None
            if resized == point or seconds > budget / 2:
                break
            point, seconds = resized, self.time(resized, "every cell")
            self.rate = point.work / max(seconds, self.floor)
        times = {"every cell": seconds, "pruned": self.time(point, "pruned")}
        assert table_in("pruned.h5") == table_in("every.h5"), point
        return point, times

    def slowness(self, measured, index, mode):
        """The point's time over the least that one of its neighbours explains."""
        _, point, times = measured[index]
        neighbors = measured[max(index - 1, 0) : index] + measured[index + 1 : index + 2]
        explained = [other[mode] * point.work / near.work for _, near, other in neighbors]
        return times[mode] / (self.floor + min(explained, default=math.inf))

    def run_line(self, title, points):
        """Prints the line's rows, and returns its cliffs."""
        self.rate, measured, cliffs = FIRST_RATE[self.options.backend], [], []
        for name, unsized in points:
            if result := self.measure(unsized):
                measured.append((name, *result))
            else:
                print(f"| {title} | {name} | beyond the budget |")
        for index, (name, point, times) in enumerate(measured):
            row = f"| {title} | {name} | {point.train} x {point.queries} |"
            for mode in MODES:
                if self.slowness(measured, index, mode) > CLIFF:
                    times[mode] = min(times[mode], self.time(point, mode))
                slowness = self.slowness(measured, index, mode)
                rate = point.work / max(times[mode], 1e-4) / 1e9
                row += f" {times[mode]:.4f} | {rate:.3g} | {slowness:.1f} |"
                if slowness > CLIFF:
                    cliffs.append(f"{title}: {name}, {mode}: {slowness:.1f} times")
            print(row, flush=True)
        return cliffs


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("backend", choices=["cuda", "cpu"])
    parser.add_argument("words", nargs="*", help="run only the lines whose names hold one")
    parser.add_argument("--seconds", type=float, default=0.3, help="the budget of a point")
    parser.add_argument("--threads", type=int)
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="with --threads 1 on a busy machine: scale each time by the share of a core it had",
    )
    options = parser.parse_args()
    columns = "s | 10^9 operations a second | times what a neighbour explains"
    print(f"| Line | Point | Pairs | Every cell: {columns} | Pruned: {columns} |")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sweep, cliffs = Sweep(options), []
        for title, points in LINES.items():
            if not options.words or any(word in title for word in options.words):
                cliffs += sweep.run_line(title, points)
    print(f"\nCliffs: {len(cliffs)}", *cliffs, sep="\n")


if __name__ == "__main__":
    main()
