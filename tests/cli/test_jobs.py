"""The scripts in jobs/."""

import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import MPI_ENVIRONMENT, PROGRAM, ROOT, execute, read_csv, save_mat73, walks

JOBS = ROOT / "jobs"


def test_the_demo_classifies_on_two_ranks(warpkin):
    run = execute([JOBS / "demo.sh", "a demo"], {**MPI_ENVIRONMENT, "WARPKIN": str(PROGRAM)})
    assert run.code == 0, run.err
    assert run.summary["ranks"] == "2"
    assert float(run.summary["accuracy"]) > 0.95
    assert len(read_csv("a demo/predictions.csv")) == 300


@pytest.mark.parametrize("real", [False, True], ids=["generated", "download"])
def test_the_har_experiment(warpkin, request, real):
    data = request.getfixturevalue("shared") / "data/series/har_sample" if real else ""
    env = {"WARPKIN": str(PROGRAM), "SERIES": "120", "SLURM_JOB_ID": ""}
    run = execute(
        [JOBS / "har.sbatch", "out", data, "--radius", 3, "--backend", warpkin.backend], env
    )
    assert run.code == 0, run.err
    for name, folds in [("ten-fold", 10), ("by-subject", 15 if real else 30)]:
        with h5py.File(f"out/{name}.h5") as file:
            assert len(set(file["fold"])) == folds


@pytest.mark.parametrize("real", [False, True], ids=["generated", "download"])
def test_the_ecog_experiment(warpkin, real):
    for name, count in [("train", 278), ("test", 100)]:
        save_mat73(
            f"Competition_{name}.mat", X=walks(count, count, 4, 9), Y=np.arange(count) % 2 * 2.0 - 1
        )
    Path("true_labels.txt").write_text("-1.0000000e+00\n" * 100)
    env = {"WARPKIN": str(PROGRAM), "LENGTH": "6", "SLURM_JOB_ID": ""}
    run = execute(
        [JOBS / "ecog.sbatch", "out", "." if real else "", "--backend", warpkin.backend], env
    )
    assert run.code == 0, run.err
    for metric in ("dtw", "dtw-i"):
        with h5py.File(f"out/{metric}.h5") as file:
            assert (file.attrs["metric"], len(file["test"])) == (metric, 300)
            assert set(file["label"]) == ({-1} if real else {0, 1})


def tools(*real, **scripts):
    """A folder for PATH that has only these programs."""
    folder = Path("bin").resolve()
    folder.mkdir()
    for name in real:
        (folder / name).symlink_to(shutil.which(name))
    for name, body in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    return {"PATH": str(folder), "MAMBA_EXE": "", "CONDA_EXE": "", "HDF5_ROOT": "", "CC": "cc"}


@pytest.mark.parametrize("command", ["classify", "search", "join", "cluster"])
def test_a_batch_script_passes_its_arguments_to_srun(warpkin, command):
    scripts = tools("bash", srun='printf "%s|" "$@"; echo')
    env = {**scripts, "WARPKIN": "w", "SLURM_CPUS_PER_TASK": "8", "SLURM_JOB_ID": "7"}
    run = execute(["bash", JOBS / f"{command}.sbatch", "--train", "a b.h5"], env)
    launch = "-K|--mpi=pmix|--cpus-per-task=8|w"
    assert (run.code, run.err) == (0, f"{launch}|doctor|\n")
    assert run.out == f"{launch}|{command}|--checkpoint|checkpoint-7|--train|a b.h5|\n"


@pytest.mark.parametrize("script", sorted(path.name for path in JOBS.glob("*.sbatch")))
@pytest.mark.parametrize(
    ("launcher", "more"), [("srun -K --mpi=pmi2", " --cpus-per-task=8"), ("mpirun -x A", "")]
)
def test_every_batch_script_takes_another_launcher(warpkin, script, launcher, more):
    echo = 'echo "${0##*/} $*" >>launched'
    scripts = tools("bash", "mkdir", "touch", "rm", "mv", "cat", srun=echo, mpirun=echo, w=":")
    Path("data").mkdir()
    Path("data/data_TRAIN.ts").touch()
    env = {**scripts, "WARPKIN": "w", "SLURM_CPUS_PER_TASK": "8", "SLURM_JOB_ID": "7"}
    run = execute(["bash", JOBS / script, "out", "data"], env | {"WARPKIN_LAUNCHER": launcher})
    assert run.code == 0, run.err
    launched = Path("launched").read_text().splitlines()
    assert {line.split(" w ")[0] for line in launched} == {launcher + more}


@pytest.mark.parametrize("script", sorted(path.name for path in JOBS.glob("*.sbatch")))
def test_a_batch_script_leaves_both_ways_to_ask_for_a_node_s_gpus(script):
    """Since 26.05, Slurm refuses --gres=gpu beside --gpus-per-node, wherever each was given."""
    options = re.findall(r"^#SBATCH (--g[\w-]+)", (JOBS / script).read_text(), re.MULTILINE)
    assert options == ["--gpus-per-task"]


@pytest.mark.parametrize("command", ["classify", "search", "join", "cluster"])
@pytest.mark.parametrize(("doctor", "job", "out"), [(4, 0, ""), (0, 3, ""), (0, 75, "requeue 7\n")])
def test_a_batch_script_requeues_only_a_stopped_job(warpkin, command, doctor, job, out):
    scripts = tools(
        "bash", srun=f'[ "$5" != doctor ] || exit {doctor}; exit {job}', scontrol='echo "$@"'
    )
    run = execute(["bash", JOBS / f"{command}.sbatch"], {**scripts, "SLURM_JOB_ID": "7"})
    assert (run.code, run.out) == (doctor or job, out)


def test_setup_names_the_modules_when_it_cannot_install(warpkin):
    Path("jobs").mkdir()
    shutil.copy(JOBS / "setup.sh", "jobs")
    run = execute(["jobs/setup.sh", "build"], tools("bash", "dirname", "cat", "sed", "head"))
    assert run.code == 1
    assert "Open MPI; HDF5" in run.err
    assert "module load" in run.err
