"""The doctor passes sound ranks, and finds the faults that the emulated GPU is told to have."""

import math
import os
import socket
from pathlib import Path

import h5py
import pytest

from harness import EMULATED, MPI_ENVIRONMENT, MPIRUN, assert_refused, execute, read_csv

RULES = ["midpoint", "trapezoid", "simpson"]
HOST = socket.gethostname()
CORES = os.sched_getaffinity(0)


def doctor(warpkin, words="", **options):
    return warpkin(f"doctor --backend {warpkin.backend} {words}", **options)


def emulated(*faults, words="", env=None):
    """A rank for each of `faults`, such as "FLIP=0 FLIP_AFTER=SelectJob", or "" for none."""
    command = []
    for fault in faults:
        settings = [f"WARPKIN_EMULATED_{setting}" for setting in fault.split()]
        program = [EMULATED, "doctor", "--threads", 1, "-o", "ranks.csv", *words.split()]
        command += [":", "-np", 1, "env", *settings, *program]
    if len(faults) == 1:
        run = execute(command[3:], env)
    else:
        run = execute([*MPIRUN, *command[1:]], {**MPI_ENVIRONMENT, **(env or {})})
    return run, read_csv("ranks.csv")


def verdicts(run, *names):
    return [run.summary[name].split(";")[0] for name in names]


def areas(run):
    return [float(run.summary[rule].split("; ")[1]) for rule in RULES]


def numbers(listed):
    runs = [[int(end) for end in run.split("-")] for run in listed.split(",")]
    return {number for run in runs for number in range(run[0], run[-1] + 1)}


def test_a_sound_device_passes(warpkin):
    run = doctor(warpkin, "--threads 2 -o -")
    assert verdicts(run, "dtw", "integral", *RULES, "rank_0", "verdict") == ["PASS"] * 7
    assert areas(run) == pytest.approx([math.atan(500) / math.pi] * 3, rel=0, abs=1e-14)
    assert [run.summary[name] for name in ("launcher", "slow", "failed")] == ["none"] * 3
    [row] = run.rows
    assert (row["host"], row["backend"], row["threads"]) == (HOST, warpkin.backend, "2")
    assert numbers(row["cores"]) == CORES or row["cores"].endswith("...")
    assert row["against"] == {"cuda": "cpu", "cpu": "reference"}[warpkin.backend]
    assert bool(row["gpu"]) == (warpkin.backend == "cuda")
    screen = "PASS" if warpkin.backend == "cuda" else "none"
    assert [row["screen"], *verdicts(run, "screen")] == [screen] * 2
    assert all(float(row[name]) > 0 for name in row if "_second" in name)


@pytest.mark.sample(cpu=1)
def test_the_integral_does_not_depend_on_ranks_or_back_end(warpkin):
    run = doctor(warpkin, "-o ranks.h5", ranks=3)
    assert run.summary["launcher"] == "mpirun"
    assert areas(run) == areas(warpkin("doctor --backend reference"))
    assert warpkin.backend == "cuda" or areas(run) == areas(emulated("")[0])
    with h5py.File("ranks.h5") as file:
        assert list(file["rank"]) == [0, 1, 2]
        assert list(file["dtw"]) == list(file["integral"]) == [b"PASS"] * 3
        assert "verdict: PASS" in file.attrs["summary"]


@pytest.mark.parametrize(
    ("fault", "dtw", "integral", "midpoint"),
    [
        ("FLIP=0 FLIP_AFTER=SelectJob", "FAIL", "PASS", "PASS"),
        ("FLIP=0 FLIP_AFTER=IntegralJob", "PASS", "FAIL", "PASS"),
        ("FLIP=30 FLIP_AFTER=IntegralJob", "PASS", "FAIL", "FAIL"),
    ],
)
@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_one_wrong_bit_fails(fault, dtw, integral, midpoint):
    run, [row] = emulated(fault)
    assert_refused(run, 4, [f"rank 0 on {HOST}", "differ from the cpu back end's"])
    assert verdicts(run, "dtw", "integral", "midpoint") == [dtw, integral, midpoint]
    assert verdicts(run, "simpson", "verdict") == ["PASS", "FAIL"]
    assert (row["status"], row["dtw"], row["integral"]) == ("FAIL", dtw, integral)


@pytest.mark.parametrize(
    ("fault", "screen"),
    [
        ("TENSOR_BITS=18", "PASS"),
        ("TENSOR_BITS=16", "FAIL"),
        ("TENSOR_BITS=16 TENSOR_JOB=WarpgroupJob", "FAIL"),
        ("TENSOR_BITS=16 TENSOR_JOB=PairScreenJob", "FAIL"),
        ("TENSOR_BITS=16 WGMMA=0", "FAIL"),
    ],
)
@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_tensor_cores_may_round_only_as_the_screen_assumes(fault, screen):
    run, [row] = emulated(fault)
    assert verdicts(run, "dtw", "integral", "screen", "verdict") == ["PASS", "PASS", screen, screen]
    assert row["screen"] == screen
    if screen == "FAIL":
        assert_refused(run, 4, [f"rank 0 on {HOST}", "tensor cores are above"])


@pytest.mark.parametrize(
    ("fault", "words", "cause"),
    [
        ("MEMORY=1000", "", "out of memory"),
        ("BUSY=1", "", "busy"),
        ("BUSY=1", "--backend cuda", "busy"),
    ],
)
@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_a_failed_rank_is_listed_with_the_others(fault, words, cause):
    run, rows = emulated("", fault, "", words=words)
    assert_refused(run, 4, [f"rank 1 on {HOST}", cause])
    assert [row["status"] == "FAIL" for row in rows] == [False, True, False]
    assert cause in rows[1]["fault"]
    assert run.summary["rank_1"].startswith(f"FAIL; {HOST}; ")
    for line in run.summary["rank_0"], run.summary["rank_2"]:
        assert f"; {HOST}; emulated GPU, GPU-656d756c-6174-6564-0000-000000000000; driver " in line
        assert "for CUDA 13.0; 1 thread on core" in line
    assert "unfinished on 1 of 3 ranks" in run.summary["dtw"]


@pytest.mark.usefixtures("warpkin", "without_gpu")
@pytest.mark.sample(cpu=1)
def test_a_slow_rank_and_a_shared_gpu_are_only_warnings():
    run, rows = emulated("", "SLOWDOWN=12", "")
    assert (run.code, run.summary["verdict"]) == (0, "PASS")
    assert rows[1]["status"] == "SLOW"
    assert float(rows[1]["relative_speed"]) < 0.7
    assert "PASS" in (rows[0]["status"], rows[2]["status"])  # load may truly slow one of them
    assert 1 in numbers(run.summary["slow"].split()[1])
    warnings = "\n".join(run.messages("warning"))
    assert f"{run.summary['slow']} ran slowly" in warnings
    assert "3 ranks share the GPU" in warnings


@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_unlike_devices_are_not_compared():
    ranks = [["-np", 1, EMULATED, "doctor", "--backend", name] for name in ("cuda", "cpu")]
    run = execute([*MPIRUN, *ranks[0], ":", *ranks[1]], MPI_ENVIRONMENT)
    assert (run.code, run.summary["slow"]) == (0, "none")
    assert any(f"rank 1 on {HOST} had no GPU" in text for text in run.messages("warning"))


@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_many_ranks_are_folded_into_groups():
    run, rows = emulated("", *["BUSY=1"] * 18, words="--backend cuda")
    assert_refused(run, 4, [f"ranks 1-18 on {HOST}"])
    assert len(rows) == 19
    assert [name for name in run.summary if name.startswith("rank_")] == [
        f"rank_{rank}" for rank in range(1, 17)
    ]
    assert run.summary["group_1"].startswith(f"PASS; rank 0 on {HOST}; emulated GPU")
    assert run.summary["group_2"].startswith(f"FAIL; ranks 17-18 on {HOST}; no device")
    assert "group_3" not in run.summary


def test_starved_threads_are_warned_of(warpkin):
    threads = len(CORES) + 1
    run = warpkin("doctor --backend cpu", env={"OMP_NUM_THREADS": str(threads)})
    assert f"rank 0 has {threads} threads" in run.messages("warning")[0]


@pytest.mark.skipif(len(CORES) < 2, reason="needs a core to leave idle")
def test_a_binding_is_shown(warpkin):
    command = warpkin.command("doctor --backend cpu -o -")
    run = execute([*MPIRUN, "--bind-to", "hwthread", "-np", 1, *command], MPI_ENVIRONMENT)
    assert int(run.rows[0]["cores"]) in CORES
    assert "--bind-to none" in run.messages("warning")[0]


def test_a_wrong_launcher_is_named(warpkin):
    plain_srun = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    warpkin.refuses(2, ["4 copies", "--mpi=pmix"], "doctor -o ranks.csv", env=plain_srun)
    assert not Path("ranks.csv").exists()
    forgotten = doctor(warpkin, env={"SLURM_NTASKS": "4"})
    assert "4 tasks, but only this process" in forgotten.messages("warning")[0]
