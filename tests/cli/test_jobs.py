"""The scripts in jobs/."""

import shutil
from pathlib import Path

from harness import MPI_ENVIRONMENT, PROGRAM, ROOT, execute, read_csv

JOBS = ROOT / "jobs"


def test_the_demo_classifies_on_two_ranks(warpkin):
    run = execute([JOBS / "demo.sh", "a demo"], {**MPI_ENVIRONMENT, "WARPKIN": str(PROGRAM)})
    assert run.code == 0, run.err
    assert run.summary["ranks"] == "2"
    assert float(run.summary["accuracy"]) > 0.95
    assert len(read_csv("a demo/predictions.csv")) == 300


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


def test_the_batch_script_passes_its_arguments_to_srun(warpkin):
    env = {**tools("bash", srun='printf "%s\\n" "$@"'), "WARPKIN": "w", "SLURM_CPUS_PER_TASK": "8"}
    run = execute(["bash", JOBS / "classify.sbatch", "--train", "a b.h5"], env)
    assert run.out.splitlines() == [
        "-K",
        "--mpi=pmix",
        "--cpus-per-task=8",
        "w",
        "classify",
        "--train",
        "a b.h5",
    ]


def test_setup_names_the_modules_when_it_cannot_install(warpkin):
    Path("jobs").mkdir()
    shutil.copy(JOBS / "setup.sh", "jobs")
    run = execute(["jobs/setup.sh", "build"], tools("bash", "dirname", "cat", "sed", "head"))
    assert run.code == 1
    assert "Open MPI; HDF5" in run.err
    assert "module load" in run.err
