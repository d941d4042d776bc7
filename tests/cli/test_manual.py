"""Runs every command in the manual's sh blocks: a page's commands in order, in one empty folder.

A new example may need a file in INPUTS, a program in STAND_INS, or a rule in `rules`.
tests/python/test_examples.py runs the Python blocks.
"""

import gzip
import os
import re
import shlex
import shutil
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from test_edf_input import save_edf
from test_nanopore_input import save_fast5, squiggle

from harness import MPI_ENVIRONMENT, PROGRAM, ROOT, execute, save, walks

BLOCK = re.compile(r"^ *```(?:sh|bash|shell|console)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
REAL_PROGRAMS = re.compile(r"(build/)?warpkin|jobs/(?!setup)[\w-]+\.(sh|sbatch)|exit")

SKIP_OPTIONS = "while [[ $1 == -* ]]; do [[ $1 != -[cJnNpt] ]] || shift; shift; done"
STAND_INS = {
    # `make test` cannot run inside itself, and the other targets build or install.
    "make": f'exec {shutil.which("make")} -n -C {shlex.quote(str(ROOT))} "$@"',
    "mpirun": f'exec {shutil.which("mpirun")} --oversubscribe "$@"',
    # Slurm too runs a copy of the script.
    "sbatch": f'{SKIP_OPTIONS}\ncp "$1" slurm_script\n'
    'SLURM_JOB_ID=1 SLURM_SUBMIT_DIR=$PWD exec bash slurm_script "${@:2}"',
    "srun": f'{SKIP_OPTIONS}\nexec "$@"',
}


def rules(backend):
    """All that differs between a command as shown and as run."""
    yield r"(generate .*--count) \d{3,}", r"\1 60"
    yield r"(generate .*--length) \d{4,}", r"\1 1000"
    yield r"(profile .*--length) \d{3,}", r"\1 20"
    yield r"(mtss .*-o) 1000 152", r"\1 30 152"
    yield r"(-np |RANKS=)\d+", r"\g<1>2"
    yield r"(?<![\w-])(-H|--?host|--?hostfile|--?machinefile)[ =][^\s'\"]+", "--host localhost:2"
    if backend != "cuda":
        yield r"--backend[ =]cuda", f"--backend {backend}"
        yield r"(mtss .*-i) GPU (\d+) \d+", r"\1 CPU \2"


def made_by(words):
    return lambda name: run_command(f"warpkin {words} -o {name}")


def table(*shape, labelled=False):
    rows = walks(0, *shape)
    labels = [np.arange(len(rows)) % 3] if labelled else []
    return lambda name: np.savetxt(name, np.column_stack([*labels, rows]), "%g", "\t")


def save_ts(name):
    rows = (f"{','.join(map(str, row))}:{i % 2}\n" for i, row in enumerate(walks(0, 6, 20)))
    Path(name).write_text(f"@classLabel true 0 1\n@data\n{''.join(rows)}")


def save_genome(name):
    bases = "".join(np.random.default_rng(0).choice(list("ACGT"), 3000))
    Path(name).write_bytes(gzip.compress(f">chr1\n{bases}\n".encode()))


def save_cued_run(name):
    notes = [f"+{i}\x14\x14\0+{i}\x14T{i % 3}\x14" for i in range(6)]
    notes += [f"+{i}\x14\x14" for i in range(6, 10)]
    save_edf(name, dict(zip("AB", walks(0, 2, 400), strict=True)), "EDF+C", 10, notes)


def save_archive(name):
    Path(name, "Walks").mkdir(parents=True)
    for half in ("TRAIN", "TEST"):
        table(6, 20, labelled=True)(f"{name}/Walks/Walks_{half}.tsv")


def save_model(name):
    levels = np.random.default_rng(0).uniform(60, 130, 4**6)
    rows = zip(product("ACGT", repeat=6), levels, strict=True)
    Path(name).write_text("".join(f"{''.join(kmer)}\t{level}\n" for kmer, level in rows))


SETS = "--train train.h5 --test test.h5"
INPUTS = {
    "train.h5": made_by("generate cbf --count 60 --seed 1"),
    "test.h5": made_by("generate cbf --count 15 --seed 2"),
    "points.h5": made_by("generate expo --count 200 --length 2"),
    "result.h5": made_by(f"classify {SETS}"),
    "neighbours.h5": made_by(f"knn {SETS} -k 3"),
    "distances.h5": made_by("matrix test.h5 train.h5"),
    "matches.h5": made_by("search --subject recording.h5 --query queries.h5 --top 3"),
    "pairs.h5": made_by("join points.h5 --eps 0.01"),
    "recording.h5": lambda name: save(name, walks(0, 1, 1, 4000)),
    "queries.h5": lambda name: save(name, walks(1, 4, 1, 40)),
    "trials.h5": lambda name: save(name, walks(1, 4, 2, 40)),
    "ecog.edf": lambda name: save_edf(name, dict(zip("AB", walks(0, 2, 4000), strict=True))),
    **{f"run{run}.edf": save_cued_run for run in (1, 2, 3)},
    **{f"S001R{run:02}.edf": save_cued_run for run in (4, 8, 12)},
    "ecg.i16": lambda name: walks(0, 4000).astype("<i2").tofile(name),
    "beat.txt": table(40),
    "GunPoint_TRAIN.tsv": table(6, 150, labelled=True),
    "UCRArchive_2018": save_archive,
    **{f"{axis}_MAT": table(30, 152, labelled=True) for axis in "XYZ"},
    **{f"GunPoint_{half}.ts": save_ts for half in ("TRAIN", "TEST")},
    "T_series": table(3907, 3),
    "Q_series": table(421, 3),
    "genome.fa.gz": save_genome,
    "r9.4_450bps_6mer.model": save_model,
    "transcripts.fa": save_genome,
    "5mer_levels_v1.txt": save_model,
    "rna.fast5": lambda name: save_fast5(name, {"a": squiggle(0, 600)}, experiment_type="rna"),
    "reads/": lambda name: save_fast5(f"{name}a.fast5", {"a": squiggle(0, 600)}),
}


def words_of(command):
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return list(lexer)


def commands_in(text):
    lines = "".join(BLOCK.findall(text)).replace("\\\n", " ").splitlines()
    return [line.strip() for line in lines if words_of(line)]


def check_programs(command):
    assert not re.search(r"\$\(|`", command), f"no way to run a command within: {command}"
    words = [word for word in words_of(command) if not re.match(r"\w+=", word)]
    for before, word in pairwise([";", *words]):
        if before in (";", "&&", "||", "|", "&", "("):
            known = word in STAND_INS or REAL_PROGRAMS.fullmatch(word)
            assert known, f"no way to run '{word}' in: {command}"


def run_command(command):
    check_programs(command)
    words = words_of(command)
    outputs = [word for before, word in pairwise(words) if before == "-o" and "." in word]
    for name in words:
        if name in INPUTS and name not in outputs and not Path(name).exists():
            INPUTS[name](name)
    run = execute(["bash", "-o", "pipefail", "-c", command])
    if run.code == 3 and "was built without" in run.err:
        return run.err
    assert run.code == 0, f"{command}\n{run.err}"
    if "--dry-run" not in words:
        assert all(Path(name).exists() for name in outputs), f"{command}\nwrote no result"
    return None


def run_page(text, backend):
    refusals = []
    for command in commands_in(text):
        for pattern, replacement in rules(backend):
            command = re.sub(pattern, replacement, command)
        refusals.append(run_command(command))
    if any(refusals):
        pytest.skip(f"the rest ran, but: {''.join(filter(None, refusals))}")


@pytest.fixture
def _checkout(warpkin, monkeypatch):
    """Makes the test's folder look like a checkout on a cluster, with warpkin also installed."""
    for folder in ("bin", "build"):
        Path(folder).mkdir()
        Path(folder, "warpkin").symlink_to(PROGRAM)
    Path("jobs").symlink_to(ROOT / "jobs")
    for name, script in STAND_INS.items():
        Path("bin", name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=os.pathsep)
    for name, value in MPI_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    for name in ("WARPKIN", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)


pytestmark = pytest.mark.usefixtures("_checkout")
PAGES = {
    page.name: page.read_text()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if commands_in(page.read_text())
    and page.name != "library.md"  # test_library_install.py runs its commands, once installed
}


@pytest.mark.parametrize("page", PAGES)
def test_every_command_of_a_page_runs(backend, page):
    run_page(PAGES[page], backend)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("warpkin --version && frobnicate", "no way to run 'frobnicate'"),
        ("warpkin info train.h5 \\\n  --renamed", "has no option '--renamed'"),
        ("warpkin info unheard-of.h5", "unheard-of.h5"),
        ("sbatch --nodes=2 jobs/classify.sbatch --renamed", "has no option '--renamed'"),
        ("make renamed", "No rule to make target"),
    ],
)
def test_a_rotten_example_is_caught(backend, command, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run_page(f"Text.\n\n```sh\n# a comment\n{command}\n```\n", backend)
