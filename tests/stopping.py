"""Small jobs of every kind that takes checkpoints, and ways to stop them."""

import shlex
import signal
import sys
from pathlib import Path

import h5py
import numpy as np

from harness import save, walks
from planting import plant

# Batches grow with the threads, so on a large host a small job would be done in one.
CHECKPOINTS = "--checkpoint saved --checkpoint-every 0 --threads 1"

JOBS = {
    "classify": "classify --train a.h5 --test b.h5 -k 1,3 --radius 2,none",
    "folds": "classify --train a.h5 --folds 4 -k 1,3 --radius 1,5",
    "radius": "classify --train b.h5 --folds 3 --radius auto",
    "knn": "knn --train a.h5 -k 5",
    "paths": "knn --train a.h5 --test b.h5 -k 2 --paths --rotate",
    "matrix": "matrix a.h5",
    "rectangle": "matrix b.h5 a.h5",
    "top": "search --subject subject.h5 --query queries.h5 --top 3 --paths",
    "fdr": "search --subject subject.h5 --query queries.h5 --max-p 0.2 --surrogates 2 --paths",
    "grid": "join points.h5 --eps 1.5",
    "degrees": "join points.h5 --eps 1.5 --count",
    "two grids": "join points.h5 points.h5 --eps 1",
    "tiles": "join a.h5 --metric dtw --eps 5",
    "tiled degrees": "join a.h5 --metric dtw --eps 5 --count",
}

# In release 8c55c90 these did not exist, or had fewer columns.
NEWER_JOBS = {
    "tuned": "classify --train b.h5 --test a.h5 --metric adtw:auto -k auto --permutations 40",
    "resamples": "classify --train a.h5 --test b.h5 --resamples 3 --probabilities -k 2",
    "nested": "regress --train c.h5 --folds 2 --metric msm:auto --nested",
    "groups": "classify --train a.h5 --folds 3 --groups groups.txt",
}


def save_inputs():
    names = np.array(["walk", "run", "lie down"], "S")
    save("a.h5", walks(0, 54, 12), names[np.arange(54) % 3])
    save("b.h5", walks(1, 24, 12), names[np.arange(24) % 3])
    save("c.h5", walks(1, 24, 12), np.arange(24) / 7)
    np.savetxt("groups.txt", np.arange(54) // 9, "%d")
    save("points.h5", np.random.default_rng(2).exponential(1, (150, 2)))
    planted = plant("ar", 1, 6000, [16, 24, 20, 16, 30, 18], [0, 1, 2, 3, 4, 5] * 3)
    save("subject.h5", [piece[None] for piece in np.split(planted.subject, [1500, 1700])])
    save("queries.h5", [query[None] for query in planted.queries])


def signalled(number=signal.SIGUSR1):
    """Starts a program with the signal pending, so that it stops at its first chance."""
    lines = [
        "import _signal, posix, sys",  # os and signal would triple the time that Python takes
        f"_signal.pthread_sigmask(_signal.SIG_BLOCK, [{number:d}])",
        f"posix.kill(posix.getpid(), {number:d})",
        "posix.execv(sys.argv[1], sys.argv[1:])",
    ]
    return [sys.executable, "-IS", "-c", "; ".join(lines)]


def stop(warpkin, words, times=1, **options):
    for _ in range(times):
        run = warpkin.attempt(f"{words} {CHECKPOINTS}", through=signalled(), **options)
        assert run.code == 75, run.err
    return run


def table_in(name):
    """All of a result that must not depend on the run."""
    if not name.endswith(".h5"):
        return Path(name).read_bytes()
    with h5py.File(name) as file:
        arrays = {key: dataset[:] for key, dataset in file.items()}
        return sorted(file.attrs), {
            key: (cells.dtype, cells.shape, cells.tobytes() if cells.dtype != "O" else [*cells])
            for key, cells in arrays.items()
        }


def undisturbed(warpkin, words, kind):
    warpkin(f"{words} -o whole.{kind}")
    return table_in(f"whole.{kind}")


def files_here():
    return {path.name for path in Path().iterdir()}


def on_rank(rank, script):
    """Runs shell lines before that rank starts."""
    lines = f'[ "$OMPI_COMM_WORLD_RANK" != {rank} ] || {{ {script}; }}; exec "$@"'
    return ["sh", "-c", lines, "sh"]


def signalled_on_rank(rank):
    return on_rank(rank, f'set -- {shlex.join(signalled())} "$@"')
