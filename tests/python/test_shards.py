"""With `comm=`, a shard stays on its rank, in any form, and the others read it there."""

import pytest

from harness import save, walks
from package import python

pytest.importorskip("mpi4py")
START = """
import os, signal, sys, threading, time, warnings, numpy as np, pytest, warpkin as wk
from numpy.testing import assert_array_equal
from harness import walks
from mpi4py import MPI
comm = MPI.COMM_WORLD
on = dict(backend=sys.argv[1])
signal.signal(signal.SIGINT, signal.default_int_handler)
warnings.filterwarnings("ignore", ".* ranks share the GPU")
"""

# The shards are so unequal that every rank's share of the work lies partly on another.
ANY_FORM = """
X, Q = np.round(walks(0, 24, 2, 90) * 8), walks(1, 3, 2, 30) * 8
ragged = [one[:, : 40 + 2 * i] for i, one in enumerate(X)]
holed = np.where(np.arange(90) % 7 == 3, np.nan, X)
mine = [slice(0, 1), slice(1, 21), slice(21, 24)][comm.rank]
own_type = X[mine].astype(["i2", "f4", "f8"][comm.rank])
strided = np.asfortranarray(X[mine][..., ::-1])[..., ::-1]
for function, whole, shard, second, options in [
    (wk.knn, X, own_type, None, dict(k=2, paths=True)),
    (wk.knn, X, strided, Q, dict(windows=(30, 20), znorm=True)),
    (wk.knn, ragged, ragged[mine], None, dict(decimate=2)),
    (wk.knn, holed, holed[mine], Q, dict(missing="interpolate")),
    (wk.search, X, strided, Q, dict(top=4, paths=True)),
    (wk.search, ragged, ragged[mine], Q, dict(method="window", znorm=True, top=3)),
    (wk.search, holed, holed[mine], Q, dict(missing="interpolate", max_p=0.9)),
    (wk.join, X, own_type, None, dict(eps=900, metric="dtw")),
]:
    expected = function(whole, second, **options, **on)
    found = function(shard, second, comm=comm, **options, **on)
    assert list(found) == list(expected)
    for name in expected:
        assert expected[name].size
        assert_array_equal(found[name], expected[name])
"""


def test_shards_of_any_form_give_the_whole_sets_answer(backend):
    python("-c", START + ANY_FORM, backend, ranks=3)


OWN_SHARE = """
import resource
def peak_bytes():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
shard = np.random.default_rng(comm.rank).standard_normal((25_000, 1000), "f4")
query = comm.bcast(shard[7:8], root=2)
options = dict(comm=comm, metric="ed", **on)
wk.knn(shard[:9], query, **options)
before = peak_bytes()
assert wk.knn(shard, query, **options)["neighbor"].tolist() == [50_007]
assert peak_bytes() - before < 1.2 * shard.nbytes
"""


@pytest.mark.usefixtures("without_gpu")
def test_a_rank_holds_only_its_prepared_share_of_the_set(backend):
    python("-c", START + OWN_SHARE, backend, ranks=3)


# Rank 0 has one pair, which would take hours, so it must hear of Ctrl-C in the middle of it.
STOPPED_ELSEWHERE = """
signal.signal(signal.SIGINT, signal.default_int_handler)
long = np.random.default_rng(0).standard_normal((1, 3_000_000), "f4")
if comm.rank == 1:
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
with pytest.raises(KeyboardInterrupt):
    wk.knn([] if comm.rank else long, long[:, ::-1], comm=comm, **on)
assert len(wk.pairwise_distances(walks(comm.rank, 2, 9), comm=comm, **on)) == 4
"""


@pytest.mark.usefixtures("without_gpu")
def test_ctrl_c_on_an_idle_rank_stops_a_busy_one(backend):
    python("-c", START + STOPPED_ELSEWHERE, backend, ranks=2)


# Rank 0's signal comes at lines all through the package's part of a call.
STOPPED_AT_ANY_LINE = """
from itertools import count
from traceback import walk_stack
model = wk.KNeighborsClassifier(comm=comm, **on).fit(walks(comm.rank, 6, 9), np.arange(6) % 2)
query = walks(9, 1, 9)
expected = model.predict(query)
def trace(frame, event, _):
    global lines
    if frame.f_globals.get("__package__") == "warpkin" and event == "line":
        if any(outer.f_code.co_name == "predict" for outer, _ in walk_stack(frame)):
            lines += 1
            if lines == due:
                signal.raise_signal(signal.SIGINT)
    return trace
for due in count(1, 7):
    lines, found = 0, None
    sys.settrace(trace if comm.rank == 0 else None)
    try:
        found = model.predict(query)
    except KeyboardInterrupt:
        pass
    sys.settrace(None)
    if comm.bcast(lines < due):
        break
    assert found is None
assert due > 100 and found == expected
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
"""


@pytest.mark.usefixtures("without_gpu")
def test_ctrl_c_between_the_librarys_calls_stops_all_ranks(backend):
    python("-c", START + STOPPED_AT_ANY_LINE, backend, ranks=2)


IN_A_PIPELINE = """
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
X, y = walks(0, 12, 9), np.arange(12) % 3
mine = [slice(0, 5), slice(5, 5), slice(5, 12)][comm.rank]
def pipeline(**more):
    return clone(make_pipeline(wk.KMeans(4, **on, **more), wk.KNeighborsClassifier(**on, **more)))
queries = walks(1, 20, 9)
found = pipeline(comm=comm.Dup()).fit(X[mine], y[mine]).predict(queries)
assert_array_equal(found, pipeline().fit(X, y).predict(queries))
class FailsOnOneRank(wk.KMeans):
    def transform(self, X):
        if comm.rank == 2:
            raise MemoryError("on one rank")
        return super().transform(X)
with pytest.raises(MemoryError, match="on one rank"):
    FailsOnOneRank(4, comm=comm, **on).fit_transform(X[mine])
"""


@pytest.mark.usefixtures("without_gpu")
def test_a_pipeline_is_cloned_and_passes_each_ranks_shard_on(backend):
    python("-c", START + IN_A_PIPELINE, backend, ranks=3)


FUNNELED = """
import mpi4py
mpi4py.rc.thread_level = "funneled"
"""
NEEDS_THREADS = """
with pytest.raises(ValueError, match="start it with MPI_THREAD_MULTIPLE, or pass files"):
    wk.knn(walks(comm.rank, 5, 9), comm=comm, **on)
path = sys.argv[2]
assert_array_equal(wk.knn(path, comm=comm, **on)["distance"], wk.knn(path)["distance"])
"""


@pytest.mark.usefixtures("without_gpu")
def test_an_mpi_for_one_thread_refuses_shards_but_takes_files(backend, tmp_path):
    path = save(tmp_path / "x.h5", walks(0, 9, 9))
    python("-c", FUNNELED + START + NEEDS_THREADS, backend, path, ranks=2)
