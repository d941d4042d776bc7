"""Searches with known answers: warped, noisy copies of queries planted in a background."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from harness import SHARED, column, save

ECG = SHARED / "data" / "signals" / "ecg" / "subject.i16"
# Queries are of their background's kind, but "ecg" has those of "ar". Pieces of one heartbeat are
# so alike that they truly match each other's copies; "beats" shows that.
BACKGROUNDS = ["white", "ar", "walk", "ecg", "beats"]
KNOWN_FAILURES = ["steps", "spikes"]


def standardised(values):
    return (values - values.mean()) / values.std()


def backgrounds(kind, rng, lengths):
    """Signals of one kind that share no sample."""
    if kind == "ecg":
        return [*backgrounds("beats", rng, lengths[:1]), *backgrounds("ar", rng, lengths[1:])]
    if kind == "beats":
        recording = np.roll(np.fromfile(ECG, "<i2").astype(float), rng.integers(600_000))
        pieces = np.split(recording, np.cumsum(lengths))[:-1]
    elif kind == "steps":
        pieces = [(rng.random(n) < 0.08).cumsum() % 2 + rng.normal(0, 0.1, n) for n in lengths]
    elif kind == "spikes":
        shots = [(rng.random(n) < 0.04) * rng.exponential(1, n) for n in lengths]
        pieces = [lfilter([1], [1, -0.85], one) + rng.normal(0, 0.03, len(one)) for one in shots]
    else:
        memory = {"white": 0, "ar": 0.9, "walk": 1}[kind]
        pieces = [lfilter([1], [1, -memory], rng.standard_normal(n + 50))[50:] for n in lengths]
    return [standardised(piece) for piece in pieces]


def warped(query, rng):
    """One sample in twenty is repeated, and one in twenty left out."""
    return np.repeat(query, rng.choice(3, len(query), p=[0.05, 0.9, 0.05]))


@dataclass
class Planted:
    subject: np.ndarray
    queries: list
    copies: list  # (query, start, end)

    def save(self, folder=Path()):
        subject = save(folder / "subject.h5", self.subject.astype("f4"))
        queries = save(folder / "queries.h5", [query[None] for query in self.queries])
        return ["--subject", subject, "--query", queries]

    def score(self, rows):
        """How many rows are on no copy of their query, and on no copy at all; and the recall."""
        false, stray, found = 0, 0, set()
        names = ("query", "start", "end")
        for query, start, end in zip(*(column(rows, name, int) for name in names), strict=True):
            under = {copy for copy in self.copies if start < copy[2] and copy[1] < end}
            own = {copy for copy in under if copy[0] == query}
            false, stray, found = false + (not own), stray + (not under), found | own
        return false, stray, len(found) / len(self.copies) if self.copies else np.nan


def plant(kind, seed, samples, lengths, copied, noise=(0.1, 0.5)):
    """`copied` lists the query of each copy. Copies lie in slots of their own."""
    rng = np.random.default_rng(seed)
    subject, *queries = backgrounds(kind, rng, [samples, *lengths])
    slot = 2 * max(lengths)
    copies = []
    for query, place in zip(copied, rng.permutation(samples // slot), strict=False):
        copy = warped(queries[query], rng)
        start = place * slot + rng.integers(slot - len(copy))
        subject[start : start + len(copy)] = copy + rng.normal(0, rng.uniform(*noise), len(copy))
        copies.append((query, start, start + len(copy)))
    return Planted(subject, queries, copies)


# Query lengths, and the query of each planted copy. Half of many queries have no copy.
DESIGNS = {
    "80 queries": ([128] * 80, [*range(40)] * 2),
    "mixed lengths": ([96, 128, 200, 300] * 20, [*range(40)] * 2),
    "lone query": ([128], [0] * 3),
    "lone query, no copy": ([128], []),
}


def calibrate(warpkin, kind, design, seeds, *options, samples=100_000, folder=Path()):
    """At q <= 0.05, for each run: the shares of false and of stray discoveries, and the recall."""
    runs = []
    for seed in seeds:
        planted = plant(kind, seed, samples, *DESIGNS[design])
        rows = warpkin("search --fdr 0.05 --quiet -o -", *planted.save(folder), *options).rows
        false, stray, recall = planted.score(rows)
        runs.append((false / max(len(rows), 1), stray / max(len(rows), 1), recall))
    return np.transpose(runs)
