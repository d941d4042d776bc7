"""The library in a process that is not its own: stopping, threads, fork, leaks and locales."""

import ctypes
import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import ROOT, SANITIZED, column, execute, save, walks
from library import EMULATED_LIBRARY, STOPPED, Library, RefusedError
from library_cases import JOBS, assert_same, inputs

pytestmark = pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")


@pytest.fixture
def library(warpkin):
    return Library(backend=warpkin.backend)


def succeeds_alone(function, *arguments):
    """Runs a function of this file in a new process."""
    code = f"import test_library_process as tests; tests.{function.__name__}(*{arguments!r})"
    # mallinfo counts freed blocks in malloc's per-thread cache as in use, so that is turned off.
    env = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    env["PYTHONPATH"] = f"{ROOT}/tests:{ROOT}/tests/cli"
    run = execute([sys.executable, "-c", code], env)
    assert (run.code, run.out, run.err) == (0, "", "")


@pytest.mark.parametrize(
    ("function", "words", "first", "second"),
    [
        ("knn", "--no-prune", (20_000, 200), (20_000, 200)),
        ("knn", "--no-prune", (30_000, 200), None),
        ("matrix", "", (2000, 2000), (2000, 2000)),
        ("search", "", (1, 4_000_000), (2000, 2000)),
        ("profile", "--length 500 --no-prune", (1, 100_000), None),
        ("join", "--eps 1 --metric dtw --no-prune", (30_000, 200), None),
        ("join", "--eps 9 --count --index grid", (2_000_000, 2), None),
        ("cluster", "-k 200 --method kmedoids", (3000, 2000), None),
    ],
)
def test_a_call_of_hours_stops_when_asked(library, function, words, first, second):
    library.should_stop = lambda: True
    with pytest.raises(RefusedError) as stop:
        library(function, words, walks(0, *first), second and walks(1, *second))
    assert stop.value.status == STOPPED
    assert max(library.shares, default=0) < 1


def test_one_long_query_is_compared_in_slices_with_the_same_answer(warpkin, library, without_gpu):
    train, query = walks(0, 500, 1, 4000).astype("f4"), walks(1, 1, 1, 4000)
    job = "knn -k 3 --no-prune --threads 1"
    rows = warpkin(
        job, "-o", "-", "--train", save("a.h5", train), "--test", save("b.h5", query)
    ).rows
    asked = []
    library.should_stop = lambda: bool(asked.append(library.shares[-1:]))
    found = library(*job.split(" ", 1), train, query)
    assert found["neighbor"].tolist() == column(rows, "neighbor", int).tolist()
    assert found["distance"].tolist() == column(rows, "distance").tolist()
    assert [0] in asked  # within the only unit


def test_callbacks_come_on_the_calling_thread_and_may_call_again(library):
    series, labels = inputs()["a"]
    kept, threads, refusals = library.data(series, labels, keep=True), set(), []
    inner = Library(backend=library.backend)

    class Shares(list):
        def append(self, done):
            super().append(done)
            threads.add(threading.get_ident())
            assert inner.distance("", series[0, 0], series[0, 0]) == 0
            try:
                inner("knn", "", kept, series)
            except RefusedError as error:
                refusals.append(error.message)

    library.shares = Shares()
    assert library("classify", "", kept, series)["prediction"].tolist() == labels.tolist()
    assert (library.shares[0], library.shares[-1], threads) == (0, 1, {threading.get_ident()})
    assert set(refusals) == {"a callback cannot use kept data, as its own call does"}


def test_threads_share_a_context_and_data(library):
    data = {name: library.data(*given, keep=True) for name, given in inputs().items()}
    data["b"] = library.data(save("b.h5", *inputs()["b"]))

    def run(job):
        return library(job[0], job[1], data[job[2]], data.get(job[3]))

    expected = [run(job) for job in JOBS]
    with ThreadPoolExecutor(4) as pool:
        for found, one in zip(pool.map(run, JOBS * 3), expected * 3, strict=True):
            assert_same(found, one)


def fork_after_a_call(backend):
    library, series = Library(backend=backend), walks(0, 300, 40)
    kept = library.data(series, keep=True)
    expected = library("knn", "--threads 2", kept, series)
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
        assert_same(library("knn", "--threads 2", kept, series), expected)
        return
    if backend == "cuda":
        with pytest.raises(RefusedError, match="GPU"):
            library("knn", "--threads 2", kept, series)
    assert_same(library("knn", "--threads 2 --backend cpu", kept, series), expected)
    assert "a forked process can use only one thread" in library.warnings[-1]
    del kept
    os._exit(0)


def test_a_forked_process_works_or_says_why_not(warpkin):
    succeeds_alone(fork_after_a_call, warpkin.backend)


class HeapFigures(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in (*"abcd", "mapped", *"fg", "used", *"ij")]


def host_bytes():
    """What malloc has handed out, which on the emulator includes the device's memory."""
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapFigures
    return mallinfo().used + mallinfo().mapped


def call_often(path, backend, calls, jobs):
    library = Library(path, backend) if path else Library(backend=backend)
    given = inputs()
    series, queries = given["a"][0], given["b"][0][:1]
    kept, subject = library.data(*given["a"], keep=True), library.data(series, keep=True)

    def work(calls):
        for _ in range(calls // 5):
            library("classify", "--probabilities", kept, queries)
            library("search", "--paths", subject, queries)
            library("knn", "--paths", library.data(series[:3], keep=True), queries)
            library.distance("", queries, queries)
            with pytest.raises(RefusedError):
                library("knn", "", kept, queries * np.nan)
        for function, words, *used in JOBS * jobs:
            library(function, words, *(name and library.data(*given[name]) for name in used))
        library.shares.clear()
        library.warnings.clear()

    work(100)
    before = host_bytes()
    work(calls)
    assert host_bytes() - before < 24 * calls // 5  # the least that malloc gives, once a round


@pytest.mark.sample(cpu=1)
def test_ten_thousand_calls_leak_nothing(warpkin, without_gpu):
    succeeds_alone(call_often, None, "cpu", 10_000, 5)


@pytest.mark.slow
def test_the_emulated_gpu_leaks_nothing(warpkin, without_gpu):
    succeeds_alone(call_often, str(EMULATED_LIBRARY), "cuda", 1000, 0)


def test_ten_thousand_calls_leak_no_device_memory(library, with_gpu):
    """Other tests share the card, so this allows for them. A leak of one buffer a call is 20 GB."""

    def free_bytes():
        left, total = ctypes.c_size_t(), ctypes.c_size_t()
        driver = ctypes.CDLL("libcuda.so.1")
        assert driver.cuMemGetInfo_v2(ctypes.byref(left), ctypes.byref(total)) == 0
        return left.value

    series = walks(0, 4000, 128).astype("f4")
    kept = library.data(series, keep=True)
    library("knn", "", kept, series[:1])
    before = free_bytes()
    for i in range(10_000):
        assert library("knn", "", kept, series[i % 4000])["neighbor"] == i % 4000
    assert before - free_bytes() < 10e9


def load_and_compute():
    library = Library(backend="auto")
    assert library.distance("", np.arange(3), np.arange(3)) == 0
    library("knn", "", walks(0, 9, 9))
    has_started = ctypes.c_int()
    assert library.c.MPI_Initialized(ctypes.byref(has_started)) == has_started.value == 0


def test_loading_and_small_calls_start_no_mpi_and_print_nothing(warpkin):
    succeeds_alone(load_and_compute)
