"""Times exact 1-NN without a band on one thread, beside the Python peers at their best.

    PYTHONPATH=tests python3 tests/bench/peers.py [SHAPE...]

Each peer gets the whole training set, as many of the queries as fit a few seconds, and all the
pruning that it has without a band: only dtaidistance has any. Its neighbours must be ours.
"""

import os
import sys
import tempfile
import time

os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import numpy as np
from aeon.distances import dtw_pairwise_distance
from dtaidistance import dtw_cc
from tslearn.metrics import cdist_dtw

from harness import Warpkin, save
from workloads import is_available, workload

SECONDS, QUERIES = 4, 200
WORKS = [
    (["ecg", "walk"], 16000, 1, 128),
    (["ecg", "walk"], 8000, 1, 512),
    (["accelerometer", "walk"], 7352, 9, 128),
]


def by_aeon(query, train):
    return np.sqrt(dtw_pairwise_distance(query[None], train[0])[0])


def by_tslearn(query, train):
    return cdist_dtw(query.T[None], train[1])[0]


def by_dtaidistance(query, train):
    """Its C kernel, which drops every cell above the best distance so far, without its wrappers."""
    several = len(query) > 1
    kernel = dtw_cc.distance_ndim if several else dtw_cc.distance
    query = np.ascontiguousarray(query.T) if several else query[0]
    best, distances = 0, []
    for series in train[1] if several else train[0][:, 0]:
        distances.append(kernel(query, series, max_dist=best))
        best = min(best or np.inf, distances[-1])
    return np.array(distances)


def time_peer(peer, train, queries, rows):
    """Pairs a second. One without pruning needs only part of the training set to show its rate."""
    count = len(train) if peer is by_dtaidistance else 2**27 // train[0].size // train.shape[2]
    layouts = [
        np.ascontiguousarray(one[:count], float) for one in (train, train.transpose(0, 2, 1))
    ]
    peer(queries[0].astype(float), [one[:2] for one in layouts])
    started, done = time.perf_counter(), 0
    while time.perf_counter() - started < SECONDS * (
        4 if peer is by_dtaidistance else 1
    ) and done < len(queries):
        distances = peer(queries[done].astype(float), layouts)
        ours = float(rows[done]["distance"])
        assert distances.min() > ours * (1 - 1e-4)
        assert int(rows[done]["neighbor"]) >= count or distances.min() < ours * (1 + 1e-4)
        done += 1
    return done * len(layouts[0]) / (time.perf_counter() - started)


def main(*shapes):
    print("| Training set | Data | warpkin | aeon | tslearn | dtaidistance | Ratio |")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for kinds, count, channels, length in WORKS:
            if shapes and f"{channels}x{length}" not in shapes:
                continue
            for kind in filter(is_available, kinds):
                train, queries = workload(kind, (count, QUERIES * 128 // length), channels, length)
                run = Warpkin("cpu")(
                    "knn --threads 1 -o - --train",
                    save("a.h5", train),
                    "--test",
                    save("b.h5", queries),
                )
                rates = [count * len(queries) / float(run.summary["time_compute"])]
                rates += [
                    time_peer(peer, train, queries, run.rows)
                    for peer in (by_aeon, by_tslearn, by_dtaidistance)
                ]
                figures = " | ".join(f"{rate * length**2 / 1e9:.3g}" for rate in rates)
                print(
                    f"| {count} x {channels} x {length} | {kind} | {figures} "
                    f"| {rates[0] / max(rates[1:]):.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
