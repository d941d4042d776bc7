"""jobs/archive.sbatch, on folders that are laid out as the UCR and UEA archives unpack."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import PROGRAM, ROOT, execute, exit_code, read_csv, wait_for, walks
from stopping import signalled

SCRIPT = ROOT / "jobs/archive.sbatch"
ALONE = {"WARPKIN": str(PROGRAM), "SLURM_JOB_ID": "", "SETS": ""}


def archive(warpkin, *words, folder="the archive", **env):
    return execute([SCRIPT, "out", folder, *words, "--backend", warpkin.backend], ALONE | env)


def results(*names):
    return [tuple(row[name] for name in names) for row in read_csv("out/results.csv")]


def save_set(name, series=None, ending=".tsv", separator="\t", stem=None):
    """Both halves, each series after its label."""
    folder = Path("the archive", name)
    folder.mkdir(parents=True)
    for seed, half in enumerate(("TRAIN", "TEST")):
        values = walks(seed, 40, 9) if series is None else series[seed]
        rows = np.column_stack([np.arange(len(values)) % 2, values])
        np.savetxt(folder / f"{stem or folder.name}_{half}{ending}", rows, "%.17g", separator)
    return folder


def script(name, body):
    Path(name).write_text(f"#!/usr/bin/env bash\n{body}\n")
    Path(name).chmod(0o755)
    return str(Path(name).resolve())


def test_real_sets_get_their_published_counts(warpkin, shared):
    series = shared / "data/series"
    for name, ending in [("GunPoint", "txt"), ("BasicMotions", "arff"), ("JapaneseVowels", "ts")]:
        Path("the archive", name).mkdir(parents=True)
        for path in (series / name).glob(f"*.{ending}"):
            shutil.copy(path, Path("the archive", name))
    for other in ("BasicMotionsDimension1_TRAIN.arff", "BasicMotions_eq_TRAIN.ts"):
        Path("the archive/BasicMotions", other).write_text("not the set")
    twe = "twe:nu=0.0001,lambda=0,cost=squared"
    run = archive(warpkin, "dtw", "dtw --radius 4", twe)
    assert run.code == 0, run.err
    expected = read_csv(shared / "expected/accuracy.csv")
    counts = {(row["set"], row["measure"]): row["correct_k1"] for row in expected}
    found = {row[:2]: row[2:] for row in results("set", "distance", "correct", "radius", "status")}
    assert len(found) == 9
    assert found["GunPoint", "dtw"] == (counts["GunPoint", "dtw_full"], "none", "ok")
    assert found["GunPoint", "dtw --radius 4"] == (counts["GunPoint", "dtw_r4"], "4", "ok")
    assert found["GunPoint", twe][0] == "143"  # as in elastic_1nn.csv
    for name in ("BasicMotions", "JapaneseVowels"):
        assert found[name, "dtw"][0] == counts[name, "dtwd_full"]


def test_the_layouts_of_the_ucr_archive(warpkin):
    gaps = [walks(seed, 40, 9) for seed in (0, 1)]
    for values in gaps:
        values[::2, 6:] = values[::3, 2] = values[::5, 0] = np.nan
    save_set("Gaps", gaps)
    save_set("Missing_value_and_variable_length_datasets_adjusted/Gaps")
    save_set("Of2015", ending="", separator=",")
    save_set("StarlightCurves", stem="StarLightCurves")
    run = archive(warpkin)
    assert (run.code, "passing over" in run.err) == (0, True), run.err
    assert results("set", "distance", "train_shape") == [
        ("Gaps", "dtw", "40 x 1 x 6..9"),
        ("Of2015", "dtw", "40 x 1 x 9"),
        ("StarlightCurves", "dtw", "40 x 1 x 9"),
    ]
    assert archive(warpkin, "ed", SETS="Of2015").code == 0
    assert results("set", "distance")[2:] == [("StarlightCurves", "dtw"), ("Of2015", "ed")]
    shutil.rmtree("out")
    assert "--metric" in archive(warpkin, "dtw", "--metric", "msm").err
    assert archive(warpkin, "--znorm", "msm", folder="the archive/Gaps/").code == 1
    assert archive(warpkin, folder="the archive/Gaps/").code == 0
    assert results("set") == [("Gaps",)]


def test_failures_get_rows_and_only_they_are_run_again(warpkin):
    broken, halved = save_set('=A,"1"') / '=A,"1"_TEST.tsv', save_set("B") / "B_TEST.tsv"
    save_set("C")
    whole = broken.read_text()
    broken.write_text(whole.replace("\t", "\tx", 1))
    halved.unlink()
    counted = script("counted", f'echo "$3" >>calls; exec {PROGRAM} "$@"')
    assert archive(warpkin, "ed", "--header", "no", WARPKIN=counted).code == 1
    assert results("set", "status") == [('\'=A,"1"', "failed"), ("B", "failed"), ("C", "ok")]
    assert [error.count("_TEST") > 0 for (error,) in results("error")] == [True, True, False]
    for path in (broken, halved):
        path.write_text(whole)
    assert archive(warpkin, "ed", "--header", "no", "--threads", 1, WARPKIN=counted).code == 0
    assert len(set(results("status", "accuracy", "error"))) == 1
    calls = Path("calls").read_text().splitlines()
    assert [Path(call).parent.name[0] for call in calls] == [*"=BC=B"]


def test_a_tuned_distance_has_what_was_chosen(warpkin):
    folder = save_set("A")
    assert archive(warpkin, "msm:auto", "dtw:auto -k auto", "ed --resamples 3").code == 0
    for row in read_csv("out/results.csv"):
        sets = "--train", folder / "A_TRAIN.tsv", "--test", folder / "A_TEST.tsv"
        summary = warpkin(f"classify --metric {row['distance']}", *sets).summary
        for name in ("metric", "radius", "k", "accuracy", "resample_mean"):
            assert row[name] == summary.get(name, "") != "auto"


def test_warnings_are_in_the_table(warpkin):
    save_set("A")
    assert archive(warpkin, "--dtype", "u8").code == 0
    assert results("warnings")[0][0].startswith("'--dtype has no effect")


def test_rows_of_other_options_or_data_are_never_reused(warpkin):
    save_set("A")
    assert archive(warpkin).code == 0
    table = Path("out/results.csv").read_text()
    shutil.copytree("the archive", "another")
    for run in (archive(warpkin, "--znorm"), archive(warpkin, folder="another")):
        assert (run.code, "was begun with" in run.err) == (2, True)
    assert Path("out/results.csv").read_text() == table


@pytest.mark.parametrize(("folder", "cause"), [(".", "has no NAME/"), ("absent", "not a folder")])
def test_a_folder_without_sets_is_refused(warpkin, folder, cause):
    save_set("A")
    run = archive(warpkin, folder=folder)
    assert (run.code, cause in run.err, Path("out").exists()) == (2, True, False)


def test_a_stopped_run_resumes_from_its_checkpoint(warpkin):
    for name in "AB":
        save_set(name)
    stopper = " ".join(f'"{word}"' for word in signalled())
    stops = script(
        "stops",
        f'[[ $3 != */B_* ]] || set -- "$@" --checkpoint-every 0\n'
        f'[[ $3 != */B_* ]] || exec {stopper} {PROGRAM} "$@"\nexec {PROGRAM} "$@"',
    )
    assert archive(warpkin, "--threads", 1, WARPKIN=stops).code == 75
    assert results("set") == [("A",)]
    assert archive(warpkin).code == 0
    assert "resumed: yes" in Path("out/B/dtw.txt").read_text()
    first, second = results("status", "correct")
    assert first == second


@pytest.mark.parametrize(("number", "requeues"), [(signal.SIGUSR1, True), (signal.SIGTERM, False)])
@pytest.mark.parametrize("status", [0, 75])
def test_a_signal_stops_the_job_even_if_the_run_ends_well(warpkin, number, requeues, status):
    for name in "AB":
        save_set(name)
    script("scontrol", 'echo "$@" >asked')
    waits = script("waits", f"trap 'exit {status}' USR1; touch began; while :; do sleep 0.02; done")
    env = {"SLURM_JOB_ID": "7", "WARPKIN_LAUNCHER": waits, "PATH": f".:{os.environ['PATH']}"}
    with subprocess.Popen([SCRIPT, "out", "the archive"], env=os.environ | ALONE | env) as job:
        wait_for(Path("began").exists)
        job.send_signal(number)
        assert exit_code(job, 60) == 75
    assert results("set") == [("A",)] * (status == 0)
    assert Path("asked").exists() == requeues


def test_a_requeued_job_does_not_repeat_its_own_failures(warpkin):
    save_set("A")
    fails = script("fails", "echo >>calls; exit 137")
    for job, restarts, calls in [("7", "", 1), ("7", "1", 1), ("8", "1", 2)]:
        env = {"SLURM_JOB_ID": job, "SLURM_RESTART_COUNT": restarts, "WARPKIN_LAUNCHER": fails}
        assert archive(warpkin, **env).code == 1
        assert len(Path("calls").read_text()) == calls
        assert results("error")[0][0].startswith("exit code 137")
