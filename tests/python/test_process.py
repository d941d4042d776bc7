"""The package as one part of a Python process: threads, signals, forks, memory, other libraries."""

import ctypes
import gc
import io
import itertools
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import save, walks
from package import python, wk

X, Q = walks(0, 40, 2, 24), walks(1, 12, 2, 24)


def test_threads_may_call_at_once_and_share_what_is_kept(backend):
    fitted = wk.NearestNeighbors(3, backend=backend).fit(X)
    subject = wk.Subject([np.hstack(X)], backend=backend, method="window", znorm=True)

    def answers(index):
        with pytest.raises(ValueError, match=f"unknown{index}"):
            wk.distance(X[0], X[1], metric=f"unknown{index}")
        return np.hstack(
            [
                wk.distance(X[index], Q[index], backend=backend),
                wk.pairwise_distances([Q[index]], X, radius=index, backend=backend)[0],
                fitted.kneighbors([Q[index]])[0][0],
                subject.search([Q[index]])["distance"],
            ]
        )

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal([*pool.map(answers, [*range(12)] * 3)], [*map(answers, range(12))] * 3)


# On a CPU each call would take many minutes. The other thread can send the
# signal only if the call has released the GIL.
INTERRUPTED = """
import os, signal, sys, threading, time, numpy as np, warpkin as wk
signal.signal(signal.SIGINT, signal.default_int_handler)
noise, on = np.random.default_rng(0).standard_normal(8_000_000, "f4"), dict(backend=sys.argv[1])
{setup}
def interrupt():
    began = time.process_time()
    while time.process_time() < began + 0.3:
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGINT)
if "comm" not in on or on["comm"].rank == 1:
    threading.Thread(target=interrupt).start()
try:
    {call}
except KeyboardInterrupt:
    print("stopped", wk.distance([0, 3], [4, 3], **on))
"""
ENDLESS = {
    "knn": "wk.knn(noise.reshape(-1, 400), metric='twe', rotate=True, **on)",
    "matrix": "wk.pairwise_distances(noise.reshape(-1, 4000), **on)",
    "one pair": "wk.distance(noise[:3_000_000], noise[-3_000_000:], **on)",
    "path": "wk.warping_path(noise[:60_000], noise[-60_000:], metric='twe', radius='99%', **on)",
    "average": "wk.average(noise.reshape(-1, 8000), iterations=1000, **on)",
    "profile": "wk.profile(noise[:2_000_000], 300, metric='msm', **on)",
    "search": "wk.search(noise, noise.reshape(-1, 500), query_norm='each', **on)",
}


@pytest.mark.sample(cpu=3, gpu=2)
@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_call(backend, name):
    run = python("-c", INTERRUPTED.format(setup="", call=ENDLESS[name]), backend)
    assert (run.out, run.err) == ("stopped 4.0\n", "")


# In each, a single task of one thread would take many minutes.
LONG_TASKS = {
    "elastic pair": "wk.distance(noise[:1_000_000], noise[-1_000_000:], 'msm', **on)",
    "windows": "wk.search(noise, noise[:20_000] + 1, method='window', **on)",
    "free ends": "wk.search(noise, noise[:3_000_000], **on)",
}


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("name", LONG_TASKS)
def test_ctrl_c_stops_a_task_on_the_cpu(name):
    run = python("-c", INTERRUPTED.format(setup="", call=LONG_TASKS[name]), "cpu")
    assert (run.out, run.err) == ("stopped 4.0\n", "")


@pytest.mark.usefixtures("without_gpu")
def test_a_stopped_estimator_still_answers_rightly():
    noise = np.random.default_rng(0).standard_normal((4000, 200))
    fitted = wk.NearestNeighbors(backend="cpu", metric="ed", rotate=True).fit(noise[:500])
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            fitted.kneighbors(np.tile(noise, (10, 1)))
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert_array_equal(fitted.kneighbors(np.roll(noise[7:9], 5, 1)), [[[0], [0]], [[7], [8]]])


@pytest.mark.slow
def test_ctrl_c_on_one_rank_stops_all(backend):
    pytest.importorskip("mpi4py")
    setup = "from mpi4py import MPI; on['comm'] = MPI.COMM_WORLD"
    call = "wk.profile(noise[:400_000], 30, metric='twe', **on)"
    run = python("-c", INTERRUPTED.format(setup=setup, call=call), backend, ranks=2)
    assert run.out.count("stopped") == 2


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal


@pytest.mark.parametrize(
    ("where", "is_shown"),
    [("terminal", True), ("notebook", True), ("log", False), ("quiet", False)],
)
def test_progress_is_drawn_where_someone_watches_and_then_erased(monkeypatch, where, is_shown):
    monkeypatch.setattr("warpkin._call.SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr("warpkin._call.SECONDS_BETWEEN_BARS", 0)
    monkeypatch.setattr("sys.stderr", Screen(where in ("terminal", "quiet")))
    if where == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    wk.knn(walks(0, 100, 100), backend="cpu", quiet=where == "quiet")
    lines = sys.stderr.getvalue().split("\r")
    assert any("%, " in line and line.startswith("[") for line in lines) == is_shown
    assert not "".join(lines[-2:]).strip()


FORKED = """
import multiprocessing, sys, warpkin as wk
from harness import walks
X = walks(0, 300, 40)
subject = wk.Subject(X, backend=sys.argv[1], threads=2, query_norm="none", stay=1, skip=1)
def answers(seed):
    near = wk.knn(X, backend=sys.argv[1], threads=2)["distance"]
    return [*near, *subject.search(walks(seed, 20))["distance"]]
expected = [answers(1), answers(2)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    try:
        print("same" if pool.map(answers, [1, 2]) == expected else "different")
    except RuntimeError as error:
        print("refused", error)
assert answers(1) == expected[0]
"""


def test_after_a_fork_the_cpu_works_and_the_gpu_is_refused(backend):
    out = python("-c", FORKED, backend).out
    assert out == "same\n" if backend == "cpu" else out.startswith("refused")


class MallocInfo(ctypes.Structure):
    NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in NAMES.split())


def allocated_bytes():
    """By malloc and by Python."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocInfo
    heap = mallinfo2()
    return heap.uordblks + heap.hblkhd + 16 * sys.getallocatedblocks()


@pytest.mark.filterwarnings("ignore::warpkin.WarpkinWarning")
@pytest.mark.usefixtures("without_gpu")
def test_ten_thousand_calls_leak_nothing():
    """tests/cli/test_library_process.py does the same for device memory."""
    if not hasattr(ctypes.CDLL(None), "mallinfo2"):
        pytest.skip("needs glibc 2.33 or later, to count the heap")
    on, few, one = dict(backend="cpu", threads=1), X[:6, :, :8], Q[:1, :, :8]
    fitted = wk.KNeighborsClassifier(**on).fit(few, ["a", "b"] * 3)
    subject = wk.Subject(X[:1], **on)

    def refused():
        with pytest.raises(ValueError, match="interpolate"):
            wk.knn(few, one * np.nan, **on)

    kept_calls = [
        lambda: wk.distance(few[0], one[0], **on),
        lambda: fitted.predict(one),
        lambda: subject.search(one),
    ]
    other_calls = [
        lambda: wk.pairwise_distances(few, **on),
        lambda: wk.warping_path(few[0], one[0], **on),
        lambda: wk.NearestNeighbors(**on).fit(few),
        lambda: wk.join(few, eps=9, **on),
        lambda: wk.profile(X[:1], 4, **on),
        lambda: wk.KMeans(2, iterations=1, **on).fit(few),
        lambda: wk.knn(few, header=True, **on),
        refused,
    ]
    calls = itertools.cycle(kept_calls * 4 + other_calls)

    def usage_after(count):
        for call in itertools.islice(calls, count):
            call()
        return allocated_bytes()

    before = usage_after(800)
    assert usage_after(10_000) - before < 16_000  # malloc's least block, lost by one call in 20


USES = {
    "warpkin": "assert warpkin.knn(path, threads=2, backend=backend)['neighbor'][0] == nearest",
    "h5py": "h5py.File(path).close()",
    "sklearn.cluster": "sklearn.cluster.KMeans(2).fit(numpy.eye(600))",
    "mpi4py.MPI": "assert mpi4py.MPI.COMM_WORLD.allreduce(1) == 1",
    "torch": "assert torch.ones(1000, 1000, device=backend).sum() == 1e6",
}


@pytest.mark.sample(cpu=1, gpu=2)
@pytest.mark.parametrize("first", USES)
def test_other_libraries_may_be_imported_and_used_in_any_order(backend, tmp_path, first):
    """PyTorch takes part only where it is installed."""
    pytest.importorskip(first.split(".")[0])
    names = [name for name in USES if find_spec(name.split(".")[0])]
    names = names[names.index(first) :] + names[: names.index(first)]
    path, nearest = str(save(tmp_path / "x.h5", X)), wk.knn(X)["neighbor"][0]
    lines = [f"import numpy; path, backend, nearest = {path!r}, {backend!r}, {nearest}"]
    lines += [f"import {name}; {USES[name]}" for name in names]
    lines += [USES[name] for name in reversed(names)]
    lines += ["warpkin.knn(path, comm=mpi4py.MPI.COMM_WORLD)"] * ("mpi4py.MPI" in names)
    assert python("-c", "\n".join(lines)).err == ""


def test_functions_do_not_wait_for_scikit_learn_to_load():
    code = "import sys, warpkin; print(warpkin.distance([1], [3]), 'sklearn' in sys.modules)"
    assert python("-c", code).out == "2.0 False\n"
