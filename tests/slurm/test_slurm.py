"""The shipped job scripts, submitted to a real Slurm."""

import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import (
    MPICH,
    MPICH_ENVIRONMENT,
    PROGRAM,
    ROOT,
    Run,
    execute,
    read_csv,
    save,
    wait_for,
    walks,
)
from stopping import JOBS, files_here, save_inputs

pytestmark = pytest.mark.skipif(
    "WARPKIN_TEST_CLUSTER" not in os.environ, reason="needs Slurm, so 'make test-slurm' runs it"
)


def slurm(*command, **env):
    run = execute(command, {**MPICH_ENVIRONMENT, "WARPKIN": str(PROGRAM), **env})
    assert run.code == 0, run.err
    return run.out.strip()


def submit(script, words, *options, **env):
    return slurm(
        "sbatch",
        "--parsable",
        "-o",
        "log",
        *options,
        ROOT / "jobs" / f"{script}.sbatch",
        *words.split(),
        **env,
    )


def facts(job):
    return dict(re.findall(r"(\w+)=(\S+)", slurm("scontrol", "show", "job", job)))


def finish(job):
    wait_for(lambda: facts(job)["JobState"] in ("COMPLETED", "FAILED", "CANCELLED"))
    return Run(int(facts(job)["ExitCode"].split(":")[0]), Path("log").read_text(), "")


@pytest.mark.parametrize("name", ["folds", "fdr", "grid"])
def test_a_script_gives_the_table_of_one_rank(warpkin, name):
    save_inputs()
    warpkin(f"{JOBS[name]} -o whole.csv")
    before = files_here()
    command, words = JOBS[name].split(maxsplit=1)
    run = finish(submit(command, f"{words} -o r.csv"))
    assert (run.code, run.summary["ranks"], run.summary["verdict"]) == (0, "4", "PASS"), run.out
    assert Path("r.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert files_here() == before | {"r.csv", "log"}


MPIRUN = {"WARPKIN_LAUNCHER": str(ROOT / "jobs/slurm-mpirun.sh")}


def test_srun_with_pmi2_and_gpus_by_gres(warpkin):
    save_inputs()
    warpkin(f"{JOBS['folds']} -o whole.csv")
    words = JOBS["folds"].removeprefix("classify")
    env = {"WARPKIN": str(MPICH), "WARPKIN_LAUNCHER": "srun -K --mpi=pmi2"}
    run = finish(
        submit("classify", f"{words} -o r.csv", "--ntasks-per-node=1", "--gres=gpu:1", **env)
    )
    assert (run.code, run.summary["ranks"], run.summary["launcher"]) == (0, "2", "PMI"), run.out
    assert Path("r.csv").read_bytes() == Path("whole.csv").read_bytes()


def stand_in(body):
    """A script in the program's place."""
    Path("program").write_text(f"#!/bin/sh\n{body}\n")
    Path("program").chmod(0o755)
    return str(Path("program").resolve())


@pytest.mark.parametrize(
    ("env", "seen"), [({}, ["0", "1"]), (MPIRUN, ["0,1"] * 2)], ids=["srun", "mpirun"]
)
def test_a_rank_can_take_a_gpu_of_its_own(warpkin, env, seen):
    program = stand_in('[ "$1" = doctor ] || echo "$SLURMD_NODENAME $CUDA_VISIBLE_DEVICES"')
    run = finish(submit("classify", "", "--gpus-per-node=2", WARPKIN=program, **env))
    assert sorted(run.out.splitlines()) == [f"{n} {gpus}" for n in ("n1", "n2") for gpus in seen]


def test_copies_on_two_nodes_are_compared(warpkin):
    for node in ("n1", "n2"):
        Path(node).mkdir()
        save(f"{node}/x.h5", walks(0, 400, 128), [0, 1] * 200)
    program = stand_in(f'cd "$SLURMD_NODENAME" && exec {PROGRAM} "$@"')
    shutil.copy("n1/x.h5", "n2")
    with h5py.File("n2/x.h5", "r+") as file:
        file["X"][200, 0] += 1
    run = finish(submit("classify", "--train x.h5 --folds 2", WARPKIN=program))
    assert (run.code, "x.h5: is not the same file" in run.out) == (3, True), run.out
    shutil.copy("n1/x.h5", "n2")
    run = finish(submit("classify", "--train x.h5 --folds 2 --metric ed", WARPKIN=program))
    assert (run.code, "train_hashed_mb" in run.summary) == (0, True), run.out


def test_each_task_may_run_a_job_of_its_own(warpkin):
    save_inputs()
    line = f"{PROGRAM} {JOBS['knn']} -o $SLURM_PROCID.csv"
    slurm("srun", "--nodes=2", "--ntasks=3", "sh", "-c", line, WARPKIN_INDEPENDENT="1")
    tables = {Path(f"{task}.csv").read_text() for task in range(3)}
    assert tables == {warpkin(f"{JOBS['knn']} -o -").out}


def has_step_daemons(job):
    search = execute(["pgrep", "--full", rf"^slurmstepd: \[{job}\."])
    assert search.code in (0, 1), search.err
    return search.code == 0


def warn_and_requeue(job, checkpoint, *recipients):
    wait_for(Path(checkpoint, "warpkin-manifest.1").exists)
    slurm("scancel", "--signal=USR1", *recipients, job)
    wait_for(lambda: facts(job)["JobState"] not in ("RUNNING", "COMPLETING"))
    assert (facts(job)["JobState"], facts(job)["Restarts"]) == ("PENDING", "1"), Path(
        "log"
    ).read_text()
    # A step's daemon can outlive its job by seconds. It then deletes the PMIx folder of its step
    # number, which the restarted job uses again. Slurm's usual delay of two minutes hides that.
    wait_for(lambda: not has_step_daemons(job))
    slurm("scontrol", "update", f"job={job}", "StartTime=now+2")  # within a second, nodes refuse it


SLOWLY = "--backend reference --checkpoint-every 0.1"


def test_a_warned_job_requeues_itself_and_finishes(warpkin):
    words = f"--train {save('x.h5', walks(0, 500, 128), [0, 1] * 250)} --folds 5"
    warpkin(f"classify {words} -o whole.csv")
    job = submit("classify", f"{words} {SLOWLY} -o r.csv")
    warn_and_requeue(job, f"checkpoint-{job}")
    run = finish(job)
    assert (run.code, run.summary.get("resumed")) == (0, "yes"), run.out
    assert "warpkin: stopped: " in run.out
    assert Path("r.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_the_warning_reaches_the_ranks_of_mpirun(warpkin):
    words = f"--train {save('x.h5', walks(0, 2000, 128), [0, 1] * 1000)} --folds 5"
    job = submit("classify", f"{words} {SLOWLY}", **MPIRUN)
    warn_and_requeue(job, f"checkpoint-{job}")
    slurm("scancel", job)
    assert "warpkin: stopped: " in finish(job).out


def test_a_requeued_experiment_skips_its_finished_steps(warpkin):
    job = slurm(
        "sbatch",
        "--parsable",
        "-o",
        "log",
        ROOT / "jobs/har.sbatch",
        "out",
        "",
        *SLOWLY.split(),
        SERIES="120",
    )
    warn_and_requeue(job, "out/checkpoint-by-subject")
    run = finish(job)
    assert (run.code, re.findall("^resumed: (.*)", run.out, re.MULTILINE)) == (0, ["no", "yes"]), (
        run.out
    )
    assert sorted(os.listdir("out")) == ["by-subject.h5", "har.h5", "subjects.txt", "ten-fold.h5"]


def test_a_requeued_archive_goes_on_within_its_set(warpkin):
    for name, count in [("A", 10), ("B", 350), ("C", 10)]:
        Path("sets", name).mkdir(parents=True)
        for seed, half in enumerate(("TRAIN", "TEST")):
            rows = np.column_stack([np.arange(count) % 2, walks(seed, count, 128)])
            np.savetxt(f"sets/{name}/{name}_{half}.tsv", rows, delimiter="\t")
    job = submit("archive", f"out sets {SLOWLY}")
    warn_and_requeue(job, "out/B/dtw.checkpoint", "--batch")
    run = finish(job)
    assert (run.code, re.findall(r"^(\w), dtw", run.out, re.MULTILINE)) == (0, [*"ABC"]), run.out
    assert "resumed: yes" in Path("out/B/dtw.txt").read_text()
    assert [row["status"] for row in read_csv("out/results.csv")] == ["ok"] * 3


def test_the_ecog_script_runs(warpkin):
    assert finish(submit("ecog", "out", LENGTH="6")).code == 0
    with h5py.File("out/dtw-i.h5") as file:
        assert len(file["test"]) == 300


def test_a_cancelled_job_stays_cancelled_and_keeps_its_progress(warpkin):
    words = f"--train {save('x.h5', walks(0, 2000, 128), [0, 1] * 1000)} --folds 5 -o r.csv"
    job = submit("classify", f"{words} {SLOWLY}")
    wait_for(Path(f"checkpoint-{job}/warpkin-manifest.1").exists)
    slurm("scancel", job)
    finish(job)
    assert (facts(job)["JobState"], "r.csv" in files_here()) == ("CANCELLED", False)
    assert warpkin(f"classify {words} --checkpoint checkpoint-{job}").summary["resumed"] == "yes"


def test_a_failed_job_has_warpkin_s_exit_code(warpkin):
    run = finish(submit("classify", "--train absent.h5 --folds 2"))
    assert (run.code, run.out.count("warpkin: error: ")) == (3, 1), run.out
