"""Projects four jobs to many GPUs from what one GPU can time, for docs/performance.md.

    PYTHONPATH=tests python3 tests/bench/projection.py cuda|cpu [neighbors] [search] [har]

neighbors  1-NN of 2^20 queries, in two shapes: the share of one rank of 1, 8, 64 and 512
search     the same for 2^16 queries of 256 in 10^8 samples
har        real HAR at stride 8 in cross-validation, on 64 real ranks that take turns

A share that would take long is timed for some of its queries. SCALE multiplies the work of a job;
0.0001 suits the CPU.
"""

import math
import sys

import har
import numpy as np
from scaling import (
    CPU,
    SCALE,
    against,
    logged,
    print_head,
    print_row,
    run,
    scaled,
    scratch_folder,
    walks,
    working_seconds,
)

from harness import Warpkin

GPUS = (1, 8, 64, 512)
TIMED_SHARE = 1 / 64  # of a job, at most
STEP_SECONDS, BYTES_A_SECOND = 2e-4, 5e9  # assumed of the network
# MPI calls after start-up, as mpi_log.c lists them for k-NN: outside the rounds; in a round, among
# all ranks; and in a round, within a query group.
OTHER_CALLS, CALLS_OF_ALL, CALLS_OF_A_GROUP = 13, 7, 4
ROUND_SECONDS, ROUND_BYTES = 0.2, 80 << 20
LIST_BYTES = 24


def latency(ranks):
    return 2 * math.log2(ranks) * STEP_SECONDS


def zeros(count, channels, length):
    """A sparse file, since the choice of a grid looks only at the shape."""
    name = f"zeros-{count}-{channels}-{length}.npy"
    np.lib.format.open_memmap(name, "w+", "f4", (count, channels, length))
    return name


def planned_grid(words, gpus):
    summary = CPU(f"{words} --dry-run --ranks {gpus}").summary
    return map(int, summary["rank_grid"].split(" x "))


def project(summary, timed, job, grid):
    """Seconds of a rank's reading, computing and messages, and of rank 0's writing.

    `timed` is (values in the shard, queries) as timed, and `job` is (queries, values in each)."""
    (shard, sampled), (queries, query_values), (shards, groups) = timed, job, grid
    own = queries / groups
    if "cells" in summary:  # in a search every rank reads every query, and none is sent
        timed_read, read, sent = sampled, queries, 0
    else:  # a rank reads its part of the queries twice: to check and to use them
        timed_read, read, sent = 2 * sampled, 2 * own / shards, query_values * 4
    each = float(summary["time_read"]) / (shard + timed_read * query_values)
    reading = each * (shard + read * query_values) + float(summary["time_load"])
    computing = float(summary["time_compute"]) * own / sampled
    rounds = math.ceil(max(computing / ROUND_SECONDS, own * query_values * 4 / ROUND_BYTES))
    waiting = (OTHER_CALLS + CALLS_OF_ALL * rounds) * latency(shards * groups)
    waiting += CALLS_OF_A_GROUP * rounds * latency(shards)
    # A query's three lists go there and back within its group, and the last one to rank 0.
    received = own * (sent + 6 * LIST_BYTES) * (1 - 1 / shards) + (queries - own) * LIST_BYTES
    writing = float(summary["time_write"]) * queries / sampled
    return reading, computing, waiting + received / BYTES_A_SECOND, writing


def print_projection(name, rows):
    """Each row is a grid, the queries that were timed, and the parts of its seconds."""
    parts = ["Reading", "Computing", "Messages", "Writing", "All"]
    print(f"\nA projection, not a measurement: {name}, in seconds.")
    print_head("GPUs", "Grid", "Queries timed", *parts, "Efficiency")
    alone = sum(rows[0][2])
    for (shards, groups), sampled, seconds in rows:
        cells = (f"{part:.3g}" for part in (*seconds, sum(seconds)))
        efficiency = alone / (shards * groups) / sum(seconds)
        print_row(shards * groups, f"{shards} x {groups}", sampled, *cells, f"{efficiency:.0%}")


def timed_queries(queries, shards, groups):
    return math.ceil(queries * min(1 / groups, TIMED_SHARE * shards))


def neighbors(warpkin):
    queries = scaled(1 << 20)
    for channels, train in [(1, scaled(1 << 19)), (9, scaled(1 << 16))]:
        whole = f"knn --train {zeros(train, channels, 128)} --test {zeros(queries, channels, 128)}"
        rows, values = [], channels * 128
        for gpus in GPUS:
            grid = shards, groups = tuple(planned_grid(whole, gpus))
            shard, sampled = math.ceil(train / shards), timed_queries(queries, shards, groups)
            summary = run(warpkin, against(shard, sampled, channels))
            # A GPU's computing hides reading and writing, which need not stay hidden on many ranks.
            bare = run(CPU, f"{against(1, sampled, channels)} --metric ed")
            summary["time_read"] = float(bare["time_read"]) * (1 + shard / (2 * sampled))
            summary["time_write"] = bare["time_write"]
            timed, job = (shard * values, sampled), (queries, values)
            rows.append((grid, sampled, project(summary, timed, job, grid)))
        print_projection(f"1-NN of {queries:,} among {train:,} of {channels} x 128", rows)


def search(warpkin, length=256):
    samples, queries = scaled(10**8), scaled(1 << 16)
    whole = f"search --subject {zeros(1, 1, samples)} --query {zeros(queries, 1, length)}"
    rows = []
    for gpus in GPUS:
        grid = shards, groups = tuple(planned_grid(whole, gpus))
        share, sampled = math.ceil(samples / shards), timed_queries(queries, shards, groups)
        files = walks(1, length=share), walks(sampled, length=length, seed=1)
        summary = run(warpkin, "search --subject {} --query {}".format(*files))
        parts = project(summary, (share, sampled), (queries, length), grid)
        rows.append((grid, sampled, parts))
    print_projection(f"a search for {queries:,} queries of {length} in {samples:,} samples", rows)


def cross_validation(warpkin, gpus=64):
    """Ranks wait at every collective for the slowest. Within one set their shares differ, and they
    prune by each other's limits, so no job on one rank can stand for them."""
    words = har.save_job(stride=round(8 / SCALE**0.5))
    alone = working_seconds(run(warpkin, words))
    calls = logged(warpkin, words, gpus)
    # The ranks of a node compare their GPUs once those are open, which ends the start.
    start = max(i for i, (name, *_) in enumerate(calls[0]) if name == "on-node") + 1
    steps = list(zip(*(each[start:] for each in calls), strict=True))
    working = sum(max(seconds for *_, seconds in step) for step in steps)
    received = sum(2 * max(size for _, size, _ in step) for step in steps)
    messages = len(steps) * latency(gpus) + received / BYTES_A_SECOND
    print("\nA projection, not a measurement: real HAR with each subject left out, in seconds.")
    print_head("GPUs", "One GPU", "The slowest rank of each step", "Messages", "Efficiency")
    seconds = (f"{part:.3g}" for part in (alone, working, messages))
    print_row(gpus, *seconds, f"{alone / gpus / (working + messages):.0%}")


if __name__ == "__main__":
    backend, *wanted = sys.argv[1:]
    with scratch_folder():
        for name, part in {
            "neighbors": neighbors,
            "search": search,
            "har": cross_validation,
        }.items():
            if name in wanted or not wanted:
                part(Warpkin(backend))
