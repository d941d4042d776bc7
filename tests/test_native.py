"""Runs the tests that are written in C."""

import re
import shutil

import pytest

from harness import BUILD, ROOT, SANITIZED, execute

UNITS = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test_*.c"))
CONFORMANCE = BUILD / "tests" / "conformance"


def assert_all_ok(run):
    planned = re.search(r"^1\.\.(\d+)$", run.out, re.MULTILINE)
    assert run.code == 0, run.out + run.err
    assert len(re.findall(r"^ok ", run.out, re.MULTILINE)) == int(planned[1]) > 0


@pytest.mark.usefixtures("without_gpu")
def test_cuda_source_conforms_on_the_emulator():
    assert_all_ok(
        execute([BUILD / "tests" / "conformance-emulated", "cuda", 3 if SANITIZED else 1])
    )


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("name", UNITS)
def test_unit(name):
    assert_all_ok(execute([BUILD / "tests" / name], {"CMOCKA_MESSAGE_OUTPUT": "TAP"}))


@pytest.mark.parametrize("instructions", ["portable", "avx2", "avx512"])
def test_cpu_conforms(instructions):
    run = execute([CONFORMANCE, "cpu"], {"WARPKIN_SIMD": instructions})
    if instructions != "portable" and "this processor does not run" in run.out:
        pytest.skip(f"this processor has no {instructions}")
    assert instructions in run.out
    assert_all_ok(run)


@pytest.mark.usefixtures("with_gpu")
@pytest.mark.parametrize("multiprocessors", [0, 1], ids=["whole-card", "as-if-full"])
def test_cuda_conforms(multiprocessors):
    assert_all_ok(execute([CONFORMANCE, "cuda", 1, multiprocessors]))


@pytest.mark.usefixtures("with_gpu")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck", "initcheck"])
@pytest.mark.parametrize("multiprocessors", [0, 1], ids=["whole-card", "as-if-full"])
def test_compute_sanitizer_finds_nothing(tool, multiprocessors):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 9]
    assert_all_ok(
        execute([*sanitizer, CONFORMANCE, "cuda", 1 if tool == "memcheck" else 5, multiprocessors])
    )
