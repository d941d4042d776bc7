"""The installed library: the manual's programs, built with pkg-config, and a bare build."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import BUILD, MPI_ENVIRONMENT, MPIRUN, ROOT, SANITIZED, execute, save, walks
from library import Library, RefusedError

pytestmark = pytest.mark.skipif(SANITIZED, reason="it would need the sanitizers' libraries")
MANUAL = (ROOT / "docs/library.md").read_text()


def succeed(command, env=None):
    run = execute(command, env)
    assert run.code == 0, run.err
    return run.out


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    settings = [f"BUILD={BUILD}", "CC=false", "QUICK=1", f"PREFIX={prefix}"]
    succeed(["make", "-s", "-C", ROOT, *settings, "install"], {"MAKEFLAGS": "", "DESTDIR": ""})
    return {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}


@pytest.mark.sample(cpu=1)
def test_the_manuals_programs_print_what_it_says(warpkin, installed):
    (serial, ranks), (printed, printed_on_ranks) = blocks("c"), blocks("text")
    Path("example.c").write_text(serial)
    Path("ranks.c").write_text(ranks)
    shared, static, with_mpi = "".join(blocks("bash")).replace("\\\n", " ").splitlines()
    strict = " -std=c99 -Wall -Wextra -Wno-missing-field-initializers -pedantic -Werror"
    for line, path in [(shared, installed), (static, {"LD_LIBRARY_PATH": ""})]:
        succeed(["bash", "-c", line + strict], installed)
        assert succeed(["./example"], path) == printed
    succeed(["bash", "-c", with_mpi + strict], installed)
    assert succeed([*MPIRUN, "-np", 3, "./ranks"], MPI_ENVIRONMENT | installed) == printed_on_ranks


def test_the_header_is_c_plus_plus_too():
    succeed(["c++", "-fsyntax-only", "-Wall", "-Werror", "-x", "c++", ROOT / "src/api/warpkin.h"])


@pytest.mark.slow
def test_a_build_without_mpi_and_hdf5_computes_and_says_what_it_lacks(warpkin):
    """The kernels use neither, so their objects are borrowed."""
    build = Path("build").resolve()
    kernels = [*BUILD.glob("obj/simd/*.o")]
    shutil.copytree(BUILD / "obj/simd", build / "obj/simd", ignore=shutil.ignore_patterns("*.d"))
    borrowed = [f"--old-file={build}/obj/simd/{path.name}" for path in kernels]
    settings = [f"BUILD={build}", "MPICC=absent", "HDF5=0", "CUDA=0", "CFLAGS=-O0", "WERROR=1"]
    succeed(["make", "-C", ROOT, *settings, *borrowed, "library"], {"MAKEFLAGS": ""})
    assert not re.search("libmpi|hdf5|matio", succeed(["ldd", build / "libwarpkin.so"]))
    bare, series = Library(build / "libwarpkin.so"), walks(0, 20, 2, 9)
    assert [bare.c.warpkin_has(name) for name in (b"mpi", b"hdf5", b"cuda")] == [0, 0, 0]
    np.save("set.npy", series)
    for function, words in [("knn", "-k 2"), ("join", "--eps 6 --index grid"), ("cluster", "-k 2")]:
        expected = Library()(function, words, series)["distance"]
        assert bare(function, words, "set.npy")["distance"].tolist() == expected.tolist() != []
    for call, lacking in [
        (lambda: bare.join_ranks(0), "without MPI"),
        (lambda: bare("read", "", save("set.h5", series)), "set.h5: needs HDF5"),
        (lambda: bare.load("set.h5"), "set.h5: needs HDF5"),
        (lambda: bare("knn", "", bare.data(series, on_device=8)), "without CUDA"),
    ]:
        with pytest.raises(RefusedError, match=lacking):
            call()
