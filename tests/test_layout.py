"""The rules of docs/design.md on what may use what, checked on the source and its object files."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

from harness import BUILD, ROOT, execute

# A folder may use itself and the folders listed for it.
MAY_USE = {
    "src/core": [],
    "kernels": ["src/core"],
    "mpi": ["src/core"],
    "io": ["src/core"],
    "src/run": ["src/core", "kernels", "mpi", "io"],
    "src/algo": ["src/core", "kernels", "mpi", "src/run"],
    "src/cmd": ["src/core", "kernels", "mpi", "io", "src/run", "src/algo"],
    "src/api": ["src/core", "kernels", "mpi", "io", "src/run", "src/algo", "src/cmd"],
}
SOURCES = sorted(
    path.relative_to(ROOT)
    for folder in MAY_USE
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".h", ".cu", ".cuh")
)
PUBLIC_HEADERS = [Path("src/api/warpkin.h"), Path("src/api/warpkin_mpi.h")]
CHANGES_THE_PROCESS = {
    *("setenv", "putenv", "unsetenv", "signal", "sigaction", "sigprocmask", "setlocale"),
    *(
        "sched_setaffinity",
        "setrlimit",
        "exit",
        "_exit",
        "atexit",
        "chdir",
        "umask",
        "H5dont_atexit",
    ),
    *("MPI_Init", "MPI_Init_thread", "MPI_Finalize", "MPI_Abort"),
}
# These only offer such calls to the program, which alone may use them.
FOR_THE_PROGRAM = {"mpi/process", "io/process"}


def folder_of(path):
    return next(folder for folder in MAY_USE if Path(path).is_relative_to(folder))


def module_of(path):
    """A header and the source file of the same name are one module."""
    return str(path.with_suffix(""))


def symbols(*options):
    """For each source file that has an object of its own in this build, the names that nm lists."""
    objects = {str(BUILD / "obj" / f"{path}.o"): path for path in SOURCES}
    built = [name for name in objects if Path(name).exists()]
    listed = execute(["nm", "--format=posix", "--print-file-name", *options, *built])
    assert listed.code == 0, listed.err
    found = defaultdict(set)
    for line in listed.out.splitlines():
        name, rest = line.rsplit(": ", 1)
        found[objects[name]].add(rest.split()[0])
    return found


@pytest.fixture(scope="module")
def includes():
    def find(name):
        places = (Path(name), Path("src", name), Path("src/api", name))
        return next(path for path in places if (ROOT / path).exists())

    pattern = re.compile(r'^#include "(.+)"', re.MULTILINE)
    return {path: [*map(find, pattern.findall((ROOT / path).read_text()))] for path in SOURCES}


@pytest.fixture(scope="module")
def undefined():
    found = symbols("--undefined-only")
    assert len(found) > len(MAY_USE), "build the program first"
    # nvcc adds atexit to every object, to unregister its kernels, and CUB adds exit where it would
    # otherwise throw.
    return {
        path: names - {"atexit", "exit"} if path.suffix == ".cu" else names
        for path, names in found.items()
    }


@pytest.fixture(scope="module")
def uses(includes, undefined):
    """For each module, the others that it includes or calls."""
    definers = {
        name: path
        for path, names in symbols("--defined-only", "--extern-only").items()
        for name in names
        if not name.startswith(("_Z", "__", "."))  # templates and the compiler's own recur
    }
    edges = defaultdict(set)
    for path in SOURCES:
        called = [definers[name] for name in undefined.get(path, ()) if name in definers]
        edges[module_of(path)] |= {*map(module_of, includes[path] + called)} - {module_of(path)}
    return edges


def test_a_folder_uses_only_those_below_it(uses):
    assert not [
        (user, used)
        for user, others in uses.items()
        for used in others
        if folder_of(used) not in (folder_of(user), *MAY_USE[folder_of(user)])
    ]


@pytest.mark.parametrize("folder", MAY_USE)
def test_no_files_depend_on_each_other_in_a_circle(uses, folder):
    own = {user: used for user, used in uses.items() if folder_of(user) == folder}
    assert len([*graphlib.TopologicalSorter(own).static_order()]) >= len(own) > 0


@pytest.mark.parametrize(
    ("header", "folder"), [("mpi.h", "mpi"), ("hdf5.h", "io"), ("cuda_runtime.h", "kernels/cuda")]
)
def test_one_folder_knows_each_library(header, folder):
    users = [path for path in SOURCES if f"#include <{header}>" in (ROOT / path).read_text()]
    users = [path for path in users if path not in PUBLIC_HEADERS]
    assert users
    assert not [path for path in users if not path.is_relative_to(folder)]


def test_only_the_program_changes_the_process(uses, undefined):
    assert not {
        path: names & CHANGES_THE_PROCESS
        for path, names in undefined.items()
        if names & CHANGES_THE_PROCESS
        and folder_of(path) != "src/cmd"
        and module_of(path) not in FOR_THE_PROGRAM
    }
    assert not [
        user for user in uses if uses[user] & FOR_THE_PROGRAM and folder_of(user) != "src/cmd"
    ]


def names_in(library, *options):
    listed = execute(["nm", "--format=posix", *options, BUILD / library])
    assert listed.code == 0, listed.err
    return {line.split()[0].split("@")[0] for line in listed.out.splitlines() if " " in line}


@pytest.mark.parametrize(("library", "table"), [("libwarpkin.so", "-D"), ("libwarpkin.a", "-g")])
def test_the_library_exports_its_header_and_nothing_else(library, table):
    declared = re.findall(r"\b(warpkin_\w+)\(", (ROOT / PUBLIC_HEADERS[0]).read_text())
    assert names_in(library, table, "--defined-only") == set(declared)


def test_the_library_neither_prints_nor_changes_the_process(undefined):
    forbidden = CHANGES_THE_PROCESS | {"stdout", "stderr", "printf", "puts", "perror", "abort"}
    if any(path.suffix == ".cu" for path in undefined):
        forbidden -= {"atexit", "exit"}  # as in `undefined`
    used = names_in("libwarpkin.a", "--undefined-only")
    assert "calloc" in used
    assert not used & forbidden


def test_algorithms_know_no_streams_and_no_ranks():
    pattern = re.compile(r"\bFILE \*|\bstd(out|err)\b|\bteam(\.|->)(rank|size)\b")
    algorithms = [path for path in SOURCES if folder_of(path) == "src/algo"]
    assert algorithms
    assert not [path for path in algorithms if pattern.search((ROOT / path).read_text())]
