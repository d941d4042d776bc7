"""Runs the tests that are written in C."""

import platform
import re
import shutil

import pytest

from harness import BUILD, ROOT, execute

UNITS = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test_*.c"))
CONFORMANCE = BUILD / "tests" / "conformance"
PARTS = 6  # of the conformance suite, so that workers can share it
# On x86-64 nearly every processor runs one of the other sets.
PORTABLE = pytest.param("portable", marks=[pytest.mark.slow] * (platform.machine() == "x86_64"))
in_parts = pytest.mark.parametrize("part", range(PARTS))


def assert_all_ok(run):
    planned = re.search(r"^1\.\.(\d+)$", run.out, re.MULTILINE)
    assert run.code == 0, run.out + run.err
    assert len(re.findall(r"^ok ", run.out, re.MULTILINE)) == int(planned[1]) > 0


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("third", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in (1, 2))])
@in_parts
@pytest.mark.sample(cpu=3 * PARTS)
def test_cuda_source_conforms_on_the_emulator(third, part):
    """Each third has every third problem of every test."""
    program = BUILD / "tests" / "conformance-emulated"
    assert_all_ok(execute([program, "cuda", 3, 0, part, PARTS, third]))


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("name", UNITS)
@pytest.mark.quick
def test_unit(name):
    assert_all_ok(execute([BUILD / "tests" / name], {"CMOCKA_MESSAGE_OUTPUT": "TAP"}))


@pytest.mark.parametrize("instructions", [PORTABLE, "avx2", "avx512"])
@in_parts
@pytest.mark.sample(cpu=3 * PARTS, gpu=0)
def test_cpu_conforms(instructions, part):
    run = execute([CONFORMANCE, "cpu", 1, 0, part, PARTS], {"WARPKIN_SIMD": instructions})
    if instructions != "portable" and "this processor does not run" in run.out:
        pytest.skip(f"this processor has no {instructions}")
    assert instructions in run.out
    assert_all_ok(run)


@pytest.mark.usefixtures("with_gpu")
@pytest.mark.parametrize("multiprocessors", [0, 1], ids=["whole-card", "as-if-full"])
@in_parts
@pytest.mark.sample(gpu=2 * PARTS)
def test_cuda_conforms(multiprocessors, part):
    assert_all_ok(execute([CONFORMANCE, "cuda", 1, multiprocessors, part, PARTS]))


@pytest.mark.usefixtures("with_gpu")
@pytest.mark.slow
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck", "initcheck"])
@pytest.mark.parametrize("multiprocessors", [0, 1], ids=["whole-card", "as-if-full"])
@in_parts
def test_compute_sanitizer_finds_nothing(tool, multiprocessors, part):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 9]
    step = 1 if tool == "memcheck" else 5
    assert_all_ok(execute([*sanitizer, CONFORMANCE, "cuda", step, multiprocessors, part, PARTS]))
