"""Jobs for both the program and the library. Run under mpirun, it does the library's on ranks."""

import ctypes
import pickle
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import save, walks
from library import STOPPED, Library, RefusedError

THREAD_MULTIPLE = 3


def inputs():
    """Each is its series and its labels."""
    ragged = [walks(i, 2, 9 + 5 * i % 13) for i in range(17)]
    signal = walks(4, 1, 2, 700)
    return {
        "a": (walks(1, 31, 2, 20).astype("f4"), np.array([7, 10, 2])[np.arange(31) % 3]),
        "b": (walks(2, 9, 2, 20), np.array([2, 7, 10])[np.arange(9) % 3]),
        "ragged": (ragged, np.arange(17) % 2),
        "numbers": (walks(1, 31, 2, 20), walks(3, 31)),
        "signal": (signal, None),
        "cut": ([signal[0, :, 40:70] + walks(5, 2, 30) / 9, signal[0, :, 500:519]], None),
        "points": (walks(6, 200, 1, 2), None),
    }


JOBS = [
    ("knn", "-k 3 --paths --radius 20%", "a", "b"),
    ("knn", "-k 2 --metric msm:c=0.5", "ragged", None),
    ("knn", "--rotate --znorm --precision f64", "a", "b"),
    ("knn", "--metric ddtw --decimate 2", "ragged", "b"),
    ("classify", "-k 3 --probabilities --vote distance", "a", "b"),
    ("classify", "--folds 3 --radius auto -k auto", "a", None),
    ("classify", "--classifier softmax --probabilities --iterations 9", "a", "b"),
    ("regress", "-k 2 --folds loo", "numbers", None),
    ("matrix", "--metric dtw-i", "b", "ragged"),
    ("matrix", "--store f32 --squared", "a", None),
    ("search", "--top 3 --paths", "signal", "cut"),
    ("search", "--method window --znorm --radius 3 --top 2", "signal", "cut"),
    ("search", "--method window --metric ddtw --radius 2", "signal", "cut"),
    ("search", "--method seeded --seeds coarse --seed-share 0.5", "signal", "cut"),
    ("search", "--max-p 0.5 --decoys reversed", "signal", "cut"),
    ("profile", "--length 16 --znorm", "signal", None),
    ("profile", "--length 16 --motifs 2 --discords 1", "signal", None),
    ("join", "--eps 0.3", "points", None),
    ("join", "--eps 14 --metric dtw --count", "a", "b"),
    ("average", "--by-label --iterations 3", "ragged", None),
    ("cluster", "-k 3 --znorm --seed 4", "a", None),
    ("cluster", "-k 9 --method kmedoids", "a", "b"),
]
NAMES = {
    **dict.fromkeys(["knn", "classify", "regress"], ("--train", "--test")),
    **dict.fromkeys(["average", "cluster"], ("", "--init")),
    "search": ("--subject", "--query"),
}


def stored(path):
    with h5py.File(path) as file:
        found = {name: file[name][...] for name in file}
    if "values" in found:
        ends = found.pop("offsets")
        found["X"] = np.concatenate(
            [one.T.ravel() for one in np.split(found.pop("values"), ends[1:-1])]
        )
    renamed = {"X": "series", "y": "labels"}
    if np.ndim(found.get("distance")) == 2:
        renamed["distance"] = "distances"
    return {
        renamed.get(name, name): cells.astype(str)
        if cells.dtype.kind in "SO" or name == "y"
        else cells
        for name, cells in found.items()
        if not name.endswith(("_label", "_group"))
    }


def by_the_program(warpkin, job):
    """Its arrays under the library's names, and its summary."""
    function, words, *used = job
    given = [
        f"{option} {save(f'{name}.h5', *inputs()[name])}"
        for option, name in zip(NAMES.get(function, ("", "")), used, strict=True)
        if name
    ]
    more = "--centers centers.h5" if function == "cluster" else ""
    run = warpkin(f"{function} {' '.join(given)} {words} {more} -o out.h5")
    return stored("out.h5") | (stored("centers.h5") if more else {}), run.summary


def assert_same(found, expected):
    assert set(found) - {"lengths"} == set(expected) - {"lengths"}
    for name, cells in expected.items():
        assert (found[name].dtype.kind, found[name].shape) == (cells.dtype.kind, cells.shape), name
        assert found[name].tolist() == cells.tolist(), name


def start_mpi():
    """Returns the library and this process's rank. Open MPI's world has the Fortran handle 0."""
    library, mpi = Library(backend=sys.argv[1]), ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
    with pytest.raises(RefusedError, match="is not running"):
        library.join_ranks(0)
    rank, provided = ctypes.c_int(), ctypes.c_int()
    mpi.MPI_Init_thread(None, None, THREAD_MULTIPLE, ctypes.byref(provided))
    mpi.MPI_Comm_f2c.restype = ctypes.c_void_p
    mpi.MPI_Comm_rank(ctypes.c_void_p(mpi.MPI_Comm_f2c(0)), ctypes.byref(rank))
    library.join_ranks(0)
    return library, mpi, rank.value


def shard_of(library, rank, name):
    """Of three, and the second is empty."""
    series, labels = inputs()[name]
    own = [slice(0, len(series) // 3), slice(0, 0), slice(len(series) // 3, None)][rank]
    whole = library.from_shards(library.data(series[own], None if labels is None else labels[own]))
    library.c.warpkin_data_keep(whole)
    return whole


def fail_together(library, rank):
    """Each failure must reach every rank, and leave the context usable."""
    series = inputs()["a"][0]
    for words, train, message in [
        (f"-k {1 + rank // 2}", series, "-k is 1 on rank 0, but 2 on rank 2"),
        ("--nonsense" if rank == 1 else "", series, "has no option '--nonsense'"),
        ("", series + rank, "not the same on every rank"),
        ("", series[rank:], "not the same on every rank"),
        ("", library.data(series, keep=rank == 2), "kept on only some ranks"),
    ]:
        with pytest.raises(RefusedError, match=message):
            library("knn", words, train, series)
    with pytest.raises(RefusedError, match="from 1 to 2 channels"):
        library.from_shards(library.data(series[:, rank // 2 :]))
    first, second = (library.from_shards(library.data(series + rank + i)) for i in (0, 9))
    for call, message in [
        (lambda: library("knn", "", second if rank == 1 else first), "the same sharded set"),
        (lambda: library("knn", "", series if rank == 1 else first), "the same sharded set"),
        (lambda: Library()("knn", "", first), "is sharded over 3 ranks"),
        (lambda: library.from_shards(first), "this rank's own arrays"),
    ]:
        with pytest.raises(RefusedError, match=message):
            call()
    many = walks(7, 4000, 1, 1000)
    for function, words, second in [("knn", "--no-prune", None), ("matrix", "", many[:2000])]:
        library.should_stop = lambda: rank == 2
        with pytest.raises(RefusedError) as stop:
            library(function, words, many, second)
        assert stop.value.status == STOPPED
    library.should_stop = lambda: False


def run_on_ranks():
    library, mpi, rank = start_mpi()
    fail_together(library, rank)
    data = {name: shard_of(library, rank, name) for name in inputs()}
    found = []
    for function, words, first, second in JOBS:
        results = [library(function, words, data[first], data.get(second)) for _ in range(2)]
        assert_same(*results)
        assert results[0].summary["ranks"] == "3"
        found.append(dict(results[0]))
    for words in ("--classifier centroid", "--classifier softmax --iterations 9"):
        model = library("fit", words, data["a"])["series"]
        found.append(dict(library("predict", f"{words} --probabilities", model, data["b"])))
    Path(f"rank{rank}.pickle").write_bytes(pickle.dumps(found))
    library.c.warpkin_context_free(library.context)
    mpi.MPI_Finalize()


if __name__ == "__main__":
    run_on_ranks()
