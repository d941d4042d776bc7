"""The Python package of this checkout, on the library under test, here and in child processes."""

import os
import re
import sys

import pytest

from harness import BUILD, MPI_ENVIRONMENT, MPIRUN, ROOT, SANITIZED, execute

if SANITIZED:
    pytest.skip("Python cannot load a library with AddressSanitizer", allow_module_level=True)
SOURCE = ROOT / "src/python"
os.environ["WARPKIN_LIBRARY"] = str(BUILD.resolve() / "libwarpkin.so")
sys.path.insert(0, str(SOURCE))

import warpkin as wk  # noqa: E402

__all__ = ["blocks_of", "python", "wk"]
ENVIRONMENT = MPI_ENVIRONMENT | {"PYTHONPATH": f"{SOURCE}{os.pathsep}{ROOT / 'tests'}"}


def python(*words, ranks=None):
    """Runs Python, which must succeed. mpi4py's runner ends all ranks if one raises."""
    launch = [sys.executable] if ranks is None else [*MPIRUN, "-np", ranks, sys.executable]
    runner = [] if ranks is None else ["-m", "mpi4py"]
    threads = {} if ranks is None else {"OMP_NUM_THREADS": "1"}
    run = execute([*launch, *runner, *words], ENVIRONMENT | threads)
    assert run.code == 0, run.out + run.err
    return run


def blocks_of(page, language="python"):
    """The code on a page of the manual."""
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
