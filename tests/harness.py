"""Running the program, and reading and writing its files."""

import contextlib
import csv
import io
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from deadline import SAMPLE_SECONDS, Deadline

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("WARPKIN_BUILD", ROOT / "build"))
PROGRAM = BUILD / "warpkin"
EMULATED = BUILD / "tests" / "warpkin-emulated"  # its GPU is the emulator
SHARED = Path(os.environ.get("WARPKIN_SHARED", ROOT.parent / "shared")).resolve()
SANITIZED = bool(os.environ.get("WARPKIN_SANITIZED"))

HANG_SECONDS = 300  # as a Deadline counts them
MPIRUN = ["mpirun", "--oversubscribe"]
# Two mpiruns that start at once race to make Open MPI's session folder, so each worker has its own.
SESSIONS = tempfile.TemporaryDirectory(prefix="mpi")
# Ranks talk over loopback. Open MPI itself leaks, so leaks are checked without it.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_orte_tmpdir_base": SESSIONS.name,
    "PRTE_MCA_prte_tmpdir_base": SESSIONS.name,
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    # These only make ranks cheaper to start, and let one that waits give up its core.
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "HWLOC_COMPONENTS": "-x86,-linuxio,-pci,-opencl,-gl",
    "HWLOC_PLUGINS_PATH": "",
    "ASAN_OPTIONS": "detect_leaks=0",
}
# `make test-mpich` builds this program. Its ranks talk through shared memory and loopback.
MPICH = BUILD / "tests" / "warpkin-mpich"
MPICH_MPIRUN = [os.environ.get("MPICH_MPIRUN", "mpirun.mpich"), "-iface", "lo"]
MPICH_ENVIRONMENT = MPI_ENVIRONMENT | {"UCX_TLS": "self,sm,tcp", "UCX_NET_DEVICES": "lo"}
COMPUTING_COMMANDS = {"classify", "regress", "knn", "matrix", "search", "profile", "join", "bench"}
COMPUTING_COMMANDS |= {"cluster", "average"}


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def summary(self):
        lines = (self.out + self.err).splitlines()
        return dict(line.split(": ", 1) for line in lines if ": " in line)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    def messages(self, kind):
        prefix = f"warpkin: {kind}: "
        return [line[len(prefix) :] for line in self.err.splitlines() if line.startswith(prefix)]


def execute(command, env=None, seconds=HANG_SECONDS, **options):
    words = [str(word) for word in command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    deadline = Deadline(seconds)
    with subprocess.Popen(words, env={**os.environ, **(env or {})}, **pipes, **options) as job:
        try:
            while True:
                try:
                    out, err = job.communicate(timeout=SAMPLE_SECONDS)
                    return Run(job.returncode, out.decode(), err.decode(errors="replace"))
                except subprocess.TimeoutExpired:
                    assert not deadline.has_passed(), f"hangs: {' '.join(words)}"
        finally:
            end(job)


def end(job):
    """Asks first, because mpirun ends its ranks only if it gets the chance."""
    job.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        job.wait(5)
    job.kill()


def wait_for(condition, pause=0.02, seconds=HANG_SECONDS):
    deadline = Deadline(seconds)
    while not condition():
        assert not deadline.has_passed()
        time.sleep(pause)


def exit_code(job, seconds):
    wait_for(lambda: job.poll() is not None, seconds=seconds)
    return job.returncode


@dataclass
class Warpkin:
    backend: str
    program: Path = PROGRAM

    def command(self, words, *more):
        """`words` is split at blanks; `more` is passed as it is."""
        arguments = [*words.split(), *more]
        if arguments and arguments[0] in COMPUTING_COMMANDS:
            arguments[1:1] = ["--backend", self.backend]
        return [self.program, *arguments]

    def attempt(self, words, *more, ranks=None, env=None, through=(), **options):
        """Each rank is started `through` a command."""
        command = [*through, *self.command(words, *more)]
        if ranks is None:
            return execute(command, env, **options)
        return execute(
            [*MPIRUN, "-np", ranks, *command], {**MPI_ENVIRONMENT, **(env or {})}, **options
        )

    def attempt_each(self, *lines, env=None):
        """One job, with a rank for each line of words."""
        ranks = [word for words in lines for word in (":", "-np", 1, *self.command(words))]
        return execute([*MPIRUN, *ranks[1:]], {**MPI_ENVIRONMENT, **(env or {})})

    def __call__(self, words, *more, **options):
        run = self.attempt(words, *more, **options)
        assert run.code == 0, run.err
        return run

    def assert_holds(self, series, labels, words, *more):
        """`info` finds in a file what it finds in the same data saved plainly."""
        found = self(f"info {words}", *more).summary
        assert found["checksum"] == self("info", save("plain.h5", series)).summary["checksum"]
        assert found["labels"] == labels
        return found

    def refuses(self, code, mentions, words, *more, **options):
        assert_refused(self.attempt(words, *more, **options), code, mentions)


def assert_refused(run, code, mentions):
    """One message, with a remedy after its cause, and the right exit code."""
    errors = run.messages("error")
    assert len(errors) == 1, run.err
    assert run.code == code, run.err
    for mention in mentions:
        assert mention in errors[0]
    assert "; " in errors[0] or "expected" in errors[0]


def little_memory(backend, room):
    """The option that leaves `room` bytes beside what the program sets aside for a small job."""
    return f"--memory {((64 << 20) + (200e6 if backend == 'cuda' else 0) + room) / 1024}K"


def save(path, series, labels=None, **options):
    """Writes an array as /X, or a list of (channels, length) arrays as /values and /offsets."""
    with h5py.File(path, "w") as file:
        if isinstance(series, list):
            file["values"] = np.concatenate([one.T for one in series])
            file["offsets"] = np.cumsum([0, *(one.shape[1] for one in series)])
        else:
            file.create_dataset("X", data=series, **options)
        if labels is not None:
            file["y"] = labels
    return path


def save_mat73(path, **variables):
    """As MATLAB does: HDF5 after a header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:

        def store(name, value):
            kind = "double"
            if isinstance(value, list):
                kind = "cell"
                items = [store(f"#refs#/{name}{i}", text).ref for i, text in enumerate(value)]
                value = np.array(items, h5py.ref_dtype)[:, None]
            elif isinstance(value, str):
                kind, value = "char", np.array([[ord(letter) for letter in value]], "u2")
            dataset = file.create_dataset(name, data=np.atleast_2d(value).T, compression="gzip")
            text = h5py.h5t.C_S1.copy()  # terminated in name only, unlike h5py's own strings
            text.set_size(len(kind))
            scalar = h5py.h5s.create(h5py.h5s.SCALAR)
            h5py.h5a.create(dataset.id, b"MATLAB_class", text, scalar).write(
                np.array(kind, "S"), text
            )
            if kind == "char":
                dataset.attrs["MATLAB_int_decode"] = np.int32(2)
            return dataset

        for name, value in variables.items():
            store(name, value)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def walks(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape).cumsum(axis=-1)


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(rows, name, kind=float):
    return np.array([kind(row[name]) for row in rows])


def distance_matrix(rows):
    """From a knn table that lists every training series."""
    queries, neighbors = column(rows, "query", int), column(rows, "neighbor", int)
    matrix = np.full((queries.max() + 1, neighbors.max() + 1), np.nan)
    matrix[queries, neighbors] = column(rows, "distance")
    return matrix


def archive_sets(shared, name, train=".ts", test=".ts"):
    folder = shared / "data" / "series" / name
    if name == "har_sample":
        return ["--train", folder / "train", "--test", folder / "test"]
    if name == "mtss_rm_2":
        folder = folder.parent / "mtss" / "rm_2"
        return ["--train", folder / "TRAIN", "--test", folder / "TEST", "--channels", 3]
    return ["--train", folder / f"{name}_TRAIN{train}", "--test", folder / f"{name}_TEST{test}"]
