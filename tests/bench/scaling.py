"""Measures how jobs scale, and projects to many GPUs, as tables for docs/performance.md.

    PYTHONPATH=tests python3 tests/bench/scaling.py cuda|cpu [ranks] [shards] [traffic] [path]

ranks    strong scaling on 1 to 8 physical cores, in about 30 s
shards   shards timed on the back end, and the projection; about 20 s on an H100
traffic  the collectives of 2, 8 and 64 ranks, which may share cores; needs Open MPI 4
path     strong scaling from CPU times, for a machine with too few cores

Only `shards` uses the back end. SCALE multiplies the work of a timed job; 0.001 suits `cpu shards`.
"""

import functools
import math
import os
import shutil
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, ROOT, Warpkin, execute

SCALE = float(os.environ.get("SCALE", "1"))
CPU = Warpkin("cpu")

# Of the projection. `traffic` shows the first three: a query's three lists go there and back.
LIST_BYTES, CALLS_PER_BATCH, OTHER_CALLS = 3 * 2 * 24, 9, 50
BATCH_SECONDS, BATCH_BYTES = 0.2, 80 << 20
LATENCY, BANDWIDTH = 2e-4, 5e9
PROJECTED_QUERIES = 1 << 20


def scaled(count):
    """Both sides of a job shrink alike."""
    return max(1, round(count * SCALE**0.5))


def walks(count, channels=1, length=128, seed=0):
    """Fewer are the first of more."""
    path = Path(f"walks-{count}-{channels}-{length}-{seed}.h5")
    if not path.exists():
        shape = f"--count {count} --channels {channels} --length {length}"
        CPU(f"generate walk {shape} --seed {seed} -q -o {path}")
    return path


def against(train, queries, channels=1):
    files = walks(train, channels), walks(queries, channels, seed=1)
    return "classify --znorm --train {} --test {}".format(*files)


def folded(count, channels=1):
    return f"classify --znorm --folds 10 --train {walks(count, channels)}"


def run(warpkin, words, output="result.h5", **options):
    return warpkin(f"{words} -q -o {output}", **options).summary


def working_seconds(summary):
    return float(summary["time_total"]) - float(summary["time_start"])


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def strong_jobs():
    train, queries, series = scaled(32000), scaled(640), scaled(4800)
    return {
        f"1-NN, {train:,} x {queries:,}": against(train, queries),
        f"10-fold, {series:,}": folded(series),
    }


def physical_cores():
    """One hardware thread of each, as far as the system tells."""
    first = {}
    for thread in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{thread}/topology/thread_siblings_list")
        first.setdefault(siblings.read_text() if siblings.exists() else thread, thread)
    return list(first.values())


def pinned_ranks(words, cores):
    pick = f"$(echo {' '.join(map(str, cores))} | cut -d' ' -f$((OMPI_COMM_WORLD_RANK + 1)))"
    return run(
        CPU,
        f"{words} --threads 1",
        ranks=len(cores),
        through=["sh", "-c", f'exec taskset -c {pick} "$@"', "sh"],
        env={
            "OMPI_MCA_hwloc_base_binding_policy": "none",
            "OMPI_MCA_btl": "self,vader",  # shared memory, as is usual within a node
            "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
        },
    )


def pinned_copies(words, cores):
    """The slowest of unconnected processes, which shows what the machine itself allows."""

    def copy(core):
        through = ["taskset", "-c", core]
        return run(CPU, f"{words} --threads 1", through=through, output=f"copy{core}.h5")

    with ThreadPoolExecutor(len(cores)) as pool:
        return max(map(working_seconds, pool.map(copy, cores)))


def ranks(_):
    cores = physical_cores()[:8]
    counts = [count for count in (1, 2, 4, 8) if count <= len(cores)]
    print(f"\nPinned to {cores}, of {len(os.sched_getaffinity(0))} hardware threads.")
    print_head("Job", "Ranks", "Seconds", "Efficiency", "Computing", "Merging", "Strategy")
    for name, words in strong_jobs().items():
        alone = None
        for count in counts:
            runs = [pinned_ranks(words, cores[:count]) for _ in range(3 if count == 8 else 1)]
            middle = statistics.median_low(map(working_seconds, runs))
            summary = next(one for one in runs if working_seconds(one) == middle)
            alone = alone or middle
            phases = (summary[key] for key in ("time_compute", "time_reduce", "strategy"))
            print_row(name, count, f"{middle:.3g}", f"{alone / count / middle:.0%}", *phases)
    print_head("Unconnected copies of one job", "Seconds", "Efficiency")
    words = against(scaled(4000), scaled(600))
    seconds = [pinned_copies(words, cores[:count]) for count in counts]
    for count, slowest in zip(counts, seconds, strict=True):
        print_row(count, f"{slowest:.3g}", f"{seconds[0] / slowest:.0%}")


def project(summary, shard, queries, channels, gpus):
    """Seconds of a rank's reading, computing and messages, and of rank 0's writing."""
    more = PROJECTED_QUERIES / queries
    # A rank reads its shard, and its share of the queries twice: to check and to use them.
    each = float(summary["time_read"]) / (shard + 2 * queries)
    reading = each * (shard + 2 * PROJECTED_QUERIES / gpus) + float(summary["time_load"])
    computing = float(summary["time_compute"]) * more
    query_bytes = channels * 128 * 4
    batches = max(computing / BATCH_SECONDS, PROJECTED_QUERIES * query_bytes / BATCH_BYTES)
    waiting = (OTHER_CALLS + CALLS_PER_BATCH * batches) * 2 * math.log2(gpus) * LATENCY
    sending = PROJECTED_QUERIES * (query_bytes + LIST_BYTES) * (1 - 1 / gpus) / BANDWIDTH
    return reading, computing, waiting + sending, float(summary["time_write"]) * more


def shards(warpkin):
    """Smaller shards get more queries, so that a kernel's first use counts for little."""
    plans = [
        (channels, gpus, max(1, scaled(train) // gpus), scaled(min(fewest * gpus, most)))
        for channels, train, fewest, most in [
            (1, 1 << 19, 2048, 1 << 17),
            (9, 1 << 16, 2048, 1 << 15),
        ]
        for gpus in (1, 2, 8, 64, 512)
    ]
    files = {
        (count, channels, 128, seed)
        for channels, _, *counts in plans
        for seed, count in enumerate(counts)
    }
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda file: walks(*file), files))
    phases = ["time_read", "time_load", "time_compute", "time_write", "time_total", "strategy"]
    print_head("Shape", "Shard", "Series", "Queries", "10^12 cells a second", *phases)
    projections = []
    for channels, gpus, shard, queries in plans:
        summary = run(warpkin, against(shard, queries, channels))
        rate = shard * queries * 128**2 / max(float(summary["time_compute"]), 1e-4) / 1e12
        sizes = (f"1/{gpus}", f"{shard:,}", f"{queries:,}", f"{rate:.3g}")
        print_row(f"{channels} x 128", *sizes, *(summary[phase] for phase in phases))
        projections.append((channels, gpus, project(summary, shard, queries, channels, gpus)))
    print(f"\nA projection, not a measurement: {PROJECTED_QUERIES:,} queries, in seconds.")
    print_head("Shape", "GPUs", "Reading", "Computing", "Messages", "Writing", "All", "Efficiency")
    alone = {channels: sum(parts) for channels, gpus, parts in projections if gpus == 1}
    for channels, gpus, parts in projections:
        seconds = (f"{part:.3g}" for part in (*parts, sum(parts)))
        print_row(f"{channels} x 128", gpus, *seconds, f"{alone[channels] / gpus / sum(parts):.0%}")


@functools.cache
def logging_library():
    library = BUILD / "mpi_log.so"
    built = execute(["mpicc", "-shared", "-fPIC", "-o", library, ROOT / "tests/bench/mpi_log.c"])
    assert built.code == 0, built.err
    return library


def logged(words, count, env=None):
    """Each rank's calls: the name, the bytes, and the CPU seconds before it."""
    through = ["env", f"LD_PRELOAD={logging_library()}"]
    run(CPU, f"{words} --threads 1", ranks=count, through=through, env=env)
    lists = (Path(f"calls.{rank}").read_text().splitlines() for rank in range(count))
    return [
        [(name, int(size), float(seconds)) for name, size, seconds in map(str.split, lines)]
        for lines in lists
    ]


MONITORING = {
    "OMPI_MCA_pml": "ob1,monitoring",
    "OMPI_MCA_pml_monitoring_enable": "1",
    "OMPI_MCA_pml_monitoring_enable_output": "3",
    "OMPI_MCA_pml_monitoring_filename": "wire",
}


def through_rank_0(count):
    """The messages and bytes that it sent or got, inside collectives too."""
    messages = size = 0
    for rank in range(count):
        for line in Path(f"wire.{rank}.prof").read_text().splitlines():
            words = line.split()
            if words[:1] in (["E"], ["I"]) and "0" in words[1:3]:
                size, messages = size + int(words[3]), messages + int(words[5])
    return messages, size


def traffic(_):
    CPU("generate expo --count 200000 --length 2 -q -o points.h5")
    short = walks(131072, length=16), walks(4000, length=16, seed=1)
    signal = f"--subject {walks(1, length=1000000)} --query {walks(100, seed=1)}"
    jobs = {
        "1-NN, 131,072 x 4,000 of 1 x 16": "classify --train {} --test {}".format(*short),
        "10-fold, 10,000, `-k 3`": f"classify -k 3 --folds 10 --train {walks(10000, length=16)}",
        "`search --top 3`, 100 queries": f"search {signal} --top 3",
        "`search --fdr`": f"search {signal} --fdr 0.05",
        "`join --count`, 200,000 points": "join points.h5 --eps 0.0005 --count",
    }
    kinds = ["allreduce", "broadcast", "gather", "allgather", "all-to-all", "send"]
    print("\nOf the last rank: calls x the bytes of the largest.")
    print_head("Job", "Ranks", *kinds, "Through rank 0: messages", "kB")
    for name, words in jobs.items():
        for count in (2, 8, 64):
            calls, largest = Counter(), defaultdict(int)
            for kind, size, _ in logged(words, count, MONITORING)[-1]:
                calls[kind] += 1
                largest[kind] = max(largest[kind], size)
            cells = (f"{calls[kind]} x {largest[kind]:,}" if calls[kind] else "" for kind in kinds)
            messages, size = through_rank_0(count)
            print_row(name, count, *cells, f"{messages:,}", f"{size / 1000:,.0f}")


def path(_):
    """With a core each, ranks would wait at every collective for the slowest."""
    print_head("Job", "Ranks", "CPU seconds: all ranks", "the longest path", "Efficiency")
    for name, words in strong_jobs().items():
        before = os.times()
        run(CPU, f"{words} --threads 1")
        alone = sum(os.times()[2:4]) - sum(before[2:4])
        for count in (2, 4, 8):
            each = [[seconds for *_, seconds in calls] for calls in logged(words, count)]
            longest = sum(map(max, zip(*each, strict=True)))
            seconds = (f"{sum(map(sum, each)):.3g}", f"{longest:.3g}")
            print_row(name, count, *seconds, f"{alone / count / longest:.0%}")


def main(backend, *parts):
    memory = Path("/dev/shm")  # so that no disk is timed
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > 3e9
    with tempfile.TemporaryDirectory(dir=memory if has_room else None) as folder:
        os.chdir(folder)
        for part in (ranks, shards, traffic, path):
            if not parts or part.__name__ in parts:
                part(Warpkin(backend))


if __name__ == "__main__":
    main(*sys.argv[1:])
