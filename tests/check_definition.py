"""The decoy check as docs/significance.md defines it, for free ends in one record, with reversed
decoys and no normalisation."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.stats import false_discovery_control

import search_definition as defined

WORD = 2**64


def mix(x):
    x = (x % WORD ^ x % WORD >> 30) * 0xBF58476D1CE4E5B9 % WORD
    x = (x ^ x >> 27) * 0x94D049BB133111EB % WORD
    return x ^ x >> 31


def drawn_place(stream, places):
    """The second number of a SplitMix64 stream of seed 0. The first chooses the record."""
    return mix(mix(mix(1) + stream) + 2 * 0x9E3779B97F4A7C15) % places


def bin_of(scores):
    fraction, exponent = np.frexp(1 + np.abs(np.round(scores * 4096) / 4096))
    steps = (exponent + 2 * fraction - 2) * 4096
    return np.where(scores < 0, -1 - steps, steps)


@dataclass
class Series:
    """A query or an excerpt, with a bin for each of its tiles."""

    length: int
    span: range
    ends: np.ndarray
    bins: np.ndarray
    quartiles: np.ndarray  # of the log cost for each sample
    values: np.ndarray

    @classmethod
    def search(cls, values, subject, place=None):
        length = len(values)
        with np.errstate(divide="ignore"):  # an excerpt costs nothing at its own place
            tests = defined.tile_tests(defined.bounded, values[None], [subject[None]])
        costs, _, ends, _, scores = np.transpose(tests)
        span = range(0) if place is None else range(place, place + length)
        if span:
            scores[(place - length < ends) & (ends <= place + 3 * length)] = np.inf
        quartiles = np.log(np.percentile(np.unique(costs), [25, 50, 75]) / length)
        return cls(length, span, ends.astype(int), bin_of(scores), quartiles, values)

    def nearest(self, excerpts, describe):
        others = [one for one in excerpts if not set(one.span) & set(self.span)]
        distances = np.array([((describe(one) - describe(self)) ** 2).sum() for one in others])
        return [(distances[i], others[i]) for i in np.argsort(distances, kind="stable")]

    def by_quartiles(self):
        return np.array([*self.quartiles, np.log(self.length)])

    def by_spread(self):
        low, median, high = self.quartiles
        return np.array([median, np.log(high - low), np.log(self.length)])

    def by_form(self):
        steps = np.diff(self.values, prepend=self.values[0])
        square = (steps**2).mean()
        roughness, evenness = square / self.values.var(), np.abs(steps).mean() / np.sqrt(square)
        return np.array([*self.by_spread(), np.log(roughness), 3 * np.log(evenness)])

    def remoteness(self, excerpts):
        return self.nearest(excerpts, Series.by_quartiles)[2][0]

    def usual_bin(self, excerpts):
        like = self.nearest(excerpts, Series.by_spread)[:15]
        return np.median([one.bins.min() for _, one in like])


def called(values, tests, level):
    """Benjamini and Hochberg's procedure, if the other tests fail."""
    ranked = np.sort(values)
    return values <= max(
        ranked[ranked * tests <= level * np.arange(1, len(ranked) + 1)], default=-1
    )


def cut_excerpts(subject, targets, owners, ends, fdr):
    counts = np.bincount(owners)
    fewest = max(4, ceil(2 / (fdr * len(targets))))
    each = max(fewest, min(ceil(1 / fdr), ceil(2 * (counts**2).sum() / (fdr * counts.sum() ** 2))))
    covered = np.zeros(len(subject), bool)
    for owner, end in zip(owners, ends, strict=True):
        covered[max(end - targets[owner].length, 0) : end] = True
    for number, length in enumerate(np.repeat(sorted(one.length for one in targets), each)):
        draws = [drawn_place(16 * number + i, len(subject) - int(length) + 1) for i in range(16)]
        place = next((at for at in draws if not covered[at : at + length].any()), draws[-1])
        yield Series.search(subject[place : place + length], subject, place)


def find_unlike(targets, excerpts):
    usual = np.array([one.remoteness(excerpts) for one in excerpts])
    p = np.array([1 + (usual >= one.remoteness(excerpts)).sum() for one in targets])
    p = p / (1 + len(excerpts))
    return called(p, len(p), 0.05 * (len(p) / 2) / (1 + (p > 0.5).sum())) & (p <= 0.5)


def choose_controls(targets, excerpts, owners, fdr):
    counts = np.bincount(owners)
    fewest = 1.5 * (counts**2).sum() / (fdr * counts.sum() ** 2) * len(targets)
    if len(targets) < 40 or fewest >= len(excerpts):
        return excerpts
    forms = np.array([one.by_form() for one in targets + excerpts])
    distances = ((forms[:, None] - forms[: len(targets)]) ** 2).sum(axis=-1)
    np.fill_diagonal(distances, np.inf)
    own, theirs = np.split(np.sort(distances)[:, 2], [len(targets)])
    kept = np.sort(theirs)[max(len(theirs) // 2, int(fewest))]
    limit = max(2 * np.quantile(own, 0.95, method="lower"), kept)
    return [one for one, remoteness in zip(excerpts, theirs, strict=True) if remoteness <= limit]


def beat_excerpts(bins, bests, owners, queries, fdr, share):
    """Which candidates pass one comparison, if `queries` are not exempt."""
    rivals = (bests[None] <= bins[:, None]).sum(axis=1)
    fewest = np.array([rivals[owners == owner].min() for owner in np.unique(owners)])
    passing = called((1 + fewest) / (1 + len(bests)), queries, fdr)
    if passing.sum() == 1:
        passing &= fewest == 0
    by_chance = -np.log(1 - (1 + rivals) / (2 + len(bests)))
    return np.isin(owners, np.unique(owners)[passing]) & called(by_chance, queries, fdr * share)


def check(subject, queries, fdr, exempts):
    """The (query, end) of each candidate that passes, and the summary's figures."""
    targets = [Series.search(query, subject) for query in queries]
    decoys = np.concatenate([Series.search(query[::-1], subject).bins for query in queries])
    owners = np.repeat(range(len(targets)), [len(one.bins) for one in targets])
    ends, bins = (np.concatenate([getattr(one, x) for one in targets]) for x in ("ends", "bins"))
    p = (1 + (decoys[None] <= bins[:, None]).sum(axis=1)) / (1 + len(decoys))
    tiles, is_candidate = np.bincount(owners), false_discovery_control(p) <= fdr
    owners, ends, bins, p = (values[is_candidate] for values in (owners, ends, bins, p))

    excerpts = list(cut_excerpts(subject, targets, owners, ends, fdr))
    is_exempt = find_unlike(targets, excerpts) & exempts
    controls = choose_controls(targets, excerpts, owners, fdr)
    passes, checked = np.zeros(len(owners), bool), ~is_exempt[owners]
    passes[~checked] = called(p[~checked], tiles[is_exempt].sum(), fdr)
    for origin, share in [(lambda _: 0, 0.6), (lambda series: series.usual_bin(excerpts), 1)]:
        relative = bins - np.array([origin(one) for one in targets])[owners]
        bests = np.array([one.bins.min() - origin(one) for one in controls])
        passes[checked] |= beat_excerpts(
            relative[checked], bests, owners[checked], (~is_exempt).sum(), fdr, share
        )
    figures = {
        "excerpts": len(excerpts),
        "candidates": len(owners),
        "candidates_removed": (~passes).sum(),
        "queries_exempted": is_exempt.sum(),
    }
    return set(zip(owners[passes], ends[passes], strict=True)), figures
