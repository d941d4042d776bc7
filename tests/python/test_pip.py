"""pip's ways in, as a new user takes them, on a machine without MPI or HDF5."""

import shutil
import sys
import venv
from pathlib import Path

import pytest

from harness import MPI_ENVIRONMENT, ROOT, execute, save, walks
from package import blocks_of

# Optimisation changes no result. Without -g, ccache serves all builds from the first, in whatever
# folder. tests/test_library_install.py has the same settings.
ENVIRONMENT = {
    "MAKEFLAGS": "CFLAGS=-O0 CUDA=0 MPICC=absent HDF5=0 WERROR=1",
    "WARPKIN_LIBRARY": "",
    "PYTHONPATH": "",
}
LACKING = """
import pytest
from mpi4py import MPI
assert not any(map(warpkin.has, ["cuda", "mpi", "hdf5"]))
with pytest.raises(RuntimeError, match="without MPI"):
    warpkin.knn(X, comm=MPI.COMM_WORLD)
with pytest.raises(RuntimeError, match="HDF5.*built without"):
    warpkin.read("x.h5")
with pytest.raises(RuntimeError, match="without CUDA"):
    warpkin.knn(X, backend="cuda")
"""


def succeed(*words):
    run = execute(words, ENVIRONMENT | MPI_ENVIRONMENT)
    assert run.code == 0, run.out + run.err
    return run.out


def install(source, name):
    """Into a new environment. It sees the tests' packages, so pip needs no network."""
    venv.create(name)
    (packages,) = Path(name).glob("lib/*/site-packages")
    (packages / "tests.pth").write_text("\n".join(p for p in sys.path if p.endswith("-packages")))
    python = f"{name}/bin/python"
    succeed(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", source)
    assert (packages / "warpkin/py.typed").exists()
    return python


@pytest.mark.slow
@pytest.mark.usefixtures("without_gpu", "warpkin")
def test_a_wheel_from_the_sdist_and_a_git_url_both_run_the_readme(shared):
    for package in ("build", "hatchling", "mpi4py"):
        pytest.importorskip(package)
    if not shutil.which("git"):
        pytest.skip("needs git")
    for half in ("TRAIN", "TEST"):
        shutil.copy(shared / f"data/series/GunPoint/GunPoint_{half}.ts", ".")
    save("x.h5", walks(0, 2, 5))
    readme = "".join(blocks_of("README.md"))

    succeed(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    (wheel,), (sdist,) = Path("dist").glob("*.whl"), Path("dist").glob("*.tar.gz")
    assert succeed(install(wheel, "from-wheel"), "-c", readme + LACKING) == "0.9067\n"

    succeed("tar", "-xf", sdist)
    (source,) = Path.cwd().glob("warpkin-*")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add warpkin"]):
        succeed(*git, *words)
    assert succeed(install(f"git+{source.as_uri()}", "from-git"), "-c", readme) == "0.9067\n"
