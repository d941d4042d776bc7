"""Projects four jobs to many GPUs from what one GPU can time, for docs/performance.md.

    PYTHONPATH=tests python3 tests/bench/projection.py cuda|cpu [neighbors] [search] [har]

neighbors  1-NN of 2^20 queries, in two shapes: the share of one rank of 1, 8, 64 and 512
search     the same for 2^16 queries of 256 in 10^8 samples
har        real HAR at stride 8 in cross-validation, on 64 real ranks that take turns

The shares of 1 and 8 GPUs would take long, and are timed for some of their queries. SCALE
multiplies the work of a job; 0.0001 suits the CPU.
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
FEWEST_TIMED_WHOLE, TIMED_SHARE = (
    64,
    1 / 256,
)  # GPUs; and for fewer, the part of a job that is timed
STEP_SECONDS, BYTES_A_SECOND = 2e-4, 5e9  # assumed of the network
# MPI calls after start-up, as mpi_log.c lists them: outside the rounds; in a round, among all
# ranks; and in a round, within a query group.
KNN_CALLS, SEARCH_CALLS = (13, 7, 4), (16, 6, 1)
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


def seconds_in(summary, *phases):
    return sum(float(summary[f"time_{phase}"]) for phase in phases)


def messages(calls, rounds, grid, queries, sent_bytes):
    """Seconds of a rank's collectives. `sent_bytes` of each query go to all ranks of its group."""
    (others, of_all, of_a_group), (shards, groups) = calls, grid
    own, rounds = queries / groups, math.ceil(rounds)
    waiting = (others + of_all * rounds) * latency(shards * groups)
    waiting += of_a_group * rounds * latency(shards)
    # A query's three lists go there and back within its group, and the last one to rank 0.
    received = own * (sent_bytes + 6 * LIST_BYTES) * (1 - 1 / shards) + (queries - own) * LIST_BYTES
    return waiting + received / BYTES_A_SECOND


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
    is_whole = shards * groups >= FEWEST_TIMED_WHOLE
    return math.ceil(queries * (1 / groups if is_whole else TIMED_SHARE * shards))


def neighbors(warpkin):
    """A GPU's computing hides reading and writing, which need not stay hidden on many ranks. So
    those are timed apart, on the host, and are counted in full."""
    queries = scaled(1 << 20)
    rows_alone = f"classify --train {walks(1, length=1)} --test {walks(queries, length=1, seed=1)}"
    writing = seconds_in(run(CPU, rows_alone), "write")
    for channels, train in [(1, scaled(1 << 19)), (9, scaled(1 << 16))]:
        whole = f"knn --train {zeros(train, channels, 128)} --test {zeros(queries, channels, 128)}"
        bare = run(CPU, f"{against(1, train, channels)} --metric ed")
        each = seconds_in(bare, "read") / (2 * train)  # a query is read to check it, and to use it
        rows = []
        for gpus in GPUS:
            grid = shards, groups = tuple(planned_grid(whole, gpus))
            shard, sampled = math.ceil(train / shards), timed_queries(queries, shards, groups)
            summary = run(warpkin, against(shard, sampled, channels))
            more = queries / groups / sampled
            parts = (
                each * (shard + 2 * queries / gpus) + seconds_in(summary, "load"),
                seconds_in(summary, "compute") * more,
                messages(KNN_CALLS, int(summary["rounds"]) * more, grid, queries, channels * 512),
                writing,
            )
            rows.append((grid, sampled, parts))
        print_projection(f"1-NN of {queries:,} among {train:,} of {channels} x 128", rows)


def search(warpkin, length=256):
    """Every rank reads and indexes all queries, which a search of a tiny subject times."""
    samples, queries = scaled(10**8), scaled(1 << 16)
    words = "search --subject {} --query {}"
    whole = words.format(zeros(1, 1, samples), zeros(queries, 1, length))
    every = run(warpkin, words.format(walks(1, length=length), walks(queries, 1, length, seed=1)))
    rows = []
    for gpus in GPUS:
        grid = shards, groups = tuple(planned_grid(whole, gpus))
        share, sampled = math.ceil(samples / shards), timed_queries(queries, shards, groups)
        summary = run(warpkin, words.format(walks(1, length=share), walks(sampled, 1, length, 1)))
        more = queries / groups / sampled
        parts = (
            seconds_in(every, "read", "load") + seconds_in(summary, "read", "load"),
            seconds_in(summary, "compute") * more,
            messages(SEARCH_CALLS, int(summary["rounds"]) * more, grid, queries, 0),
            seconds_in(every, "write"),
        )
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
