"""Options and fixtures for all tests, and the closing count."""

import pytest

from harness import SHARED, Warpkin


def pytest_addoption(parser):
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda"])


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
def warpkin(backend, tmp_path, monkeypatch):
    """The program, run in an empty folder on the back end under test."""
    monkeypatch.chdir(tmp_path)
    return Warpkin(backend)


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
