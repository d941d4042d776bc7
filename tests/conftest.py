"""Options and fixtures for all tests, which target runs which, and the closing count."""

import os
import random
from collections import defaultdict

import pytest

from harness import EMULATED, SHARED, Warpkin

# A GPU makes only about ten contexts a second, however many workers ask, and a test case needs
# several. So unless a test says otherwise, `make test-gpu` runs this many of its cases.
GPU_SAMPLE = 3
# Workers and ranks outnumber the cores, so an OpenMP thread that spun at a barrier would take the
# core of the thread that it waits for.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def pytest_addoption(parser):
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda"])


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    """Marks cases as slow or quick; pyproject.toml says what the marks mean."""
    on_gpu = config.getoption("--backend") == "cuda"
    functions = defaultdict(list)
    for item in items:
        functions[item.path, item.originalname].append(item)
    for (_, name), cases in functions.items():
        sample = cases[0].get_closest_marker("sample")
        counts = sample.kwargs if sample else {}
        kept = counts.get("gpu", GPU_SAMPLE) if on_gpu else counts.get("cpu", len(cases))
        random.Random(name).shuffle(cases)  # a regular step could miss a whole parameter
        for case in cases[kept:]:
            case.add_marker("slow")
        if "cpu" not in counts and not cases[0].get_closest_marker("slow"):
            cases[0].add_marker("quick")
    # Long tests go first, so that no worker is left alone with one at the end. The conformance
    # suites are the longest.
    items.sort(key=lambda item: "conforms" not in item.originalname)
    items.sort(key=lambda item: not any(map(item.get_closest_marker, ["sample", "slow"])))


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped = (
        len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")
    )
    print(
        f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else "")
    )


@pytest.fixture(scope="session")
def backend(request):
    return request.config.getoption("--backend")


@pytest.fixture
def warpkin(request, backend, tmp_path, monkeypatch):
    """The program, run in an empty folder on the back end under test."""
    monkeypatch.chdir(tmp_path)
    if backend == "cuda" and not request.node.get_closest_marker("slow"):
        # With one hardware queue a context is made in less than half the time. Streams then overlap
        # less, so the conformance suite and the slow tests keep the usual number.
        monkeypatch.setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1")
    return Warpkin(backend)


@pytest.fixture
def gpu(warpkin):
    """The CUDA back end: on the GPU if that is under test, and otherwise on the emulator."""
    return warpkin if warpkin.backend == "cuda" else Warpkin("cuda", EMULATED)


@pytest.fixture
def with_gpu(backend):
    if backend != "cuda":
        pytest.skip("needs a GPU, so 'make test-gpu' runs it")


@pytest.fixture
def without_gpu(backend):
    if backend == "cuda":
        pytest.skip("needs no GPU, so 'make test' runs it")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "expected").is_dir():
        pytest.skip(f"no reference data at {SHARED}; WARPKIN_SHARED names its folder")
    return SHARED
