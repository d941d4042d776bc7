"""Results do not depend on ranks, threads or back end, and ranks share a node sensibly."""

import os
from pathlib import Path

import numpy as np
import pytest

from harness import (
    EMULATED,
    MPI_ENVIRONMENT,
    MPIRUN,
    SANITIZED,
    Warpkin,
    assert_refused,
    column,
    execute,
    save,
    walks,
)

SETS = "--train train.h5 --test test.h5"
CORES = len(os.sched_getaffinity(0))


def tied_sets(count, channels, length):
    """Few distinct values, so that many distances are equal."""
    save("train.h5", np.round(walks(1, count, channels, length) / 2), np.arange(count) % 4)
    save("test.h5", np.round(walks(2, 23, channels, length) / 2), np.arange(23) % 4)


@pytest.mark.parametrize(
    ("shape", "command"),
    [
        ((101, 1, 6), f"classify {SETS} -k 1,4,101"),
        ((45, 3, 70), f"knn {SETS} -k 7 --znorm --radius 10%"),
        ((45, 9, 33), "knn --train train.h5 -k 44 --znorm --precision f64"),
        ((1500, 1, 5), f"knn {SETS} -k 1000 --metric ed"),
        ((3, 2, 20), f"classify {SETS} -k 3 --znorm"),
    ],
    ids=["ties", "band", "self", "large-k", "empty-shards"],
)
@pytest.mark.sample(cpu=2)
def test_tables_are_byte_identical(warpkin, shape, command):
    tied_sets(*shape)
    expected = warpkin(f"{command} -o - --backend reference").out
    assert expected.count("\n") > 23
    for threads in (1, 3):
        assert warpkin(f"{command} -o - --backend cpu --threads {threads}").out == expected
    for ranks in (1, 2, 3, 8):
        run = warpkin(f"{command} -o result.csv", ranks=ranks)
        assert Path("result.csv").read_text() == expected
        assert (run.summary["ranks"], run.summary["backend"]) == (str(ranks), warpkin.backend)


@pytest.mark.parametrize(
    "lengths", [[9000, 3, 5, 9000, 4], list(range(20, 220))], ids=["few", "many"]
)
@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_ranks_gather_a_large_batch_and_merge_long_lists(warpkin, lengths, precision):
    """With few queries, some ranks have none of them to read."""
    save("train.h5", np.round(walks(1, 40, 2, 12)))
    save("test.h5", [walks(seed, 2, length) for seed, length in enumerate(lengths)])
    words = f"knn {SETS} -k 30 --znorm --precision {precision} -o -"
    expected = warpkin(f"{words} --backend reference").out
    for ranks in (2, 7):
        assert warpkin(words, ranks=ranks).out == expected


def test_ranks_may_use_different_back_ends(warpkin):
    tied_sets(60, 2, 30)
    command = warpkin.command(f"knn {SETS} -k 5 --znorm -o -")
    run = execute(
        [*MPIRUN, "-np", 1, *command, ":", "-np", 2, *command, "--backend", "reference"],
        MPI_ENVIRONMENT,
    )
    assert run.out == warpkin(f"knn {SETS} -k 5 --znorm -o -").out
    assert run.summary["backend"] == f"{warpkin.backend}, reference"


@pytest.mark.sample(cpu=1)
def test_queries_stream_in_batches(warpkin):
    """These lists of neighbours take several batches."""
    train, test = np.arange(3000.0)[:, None], np.arange(900.0)[:, None] * 3 + 0.25
    save("train.h5", train, np.zeros(3000))
    save("test.h5", test)
    rows = warpkin(f"classify {SETS} -k 3000 -o -", ranks=3).rows
    assert column(rows, "test", int).tolist() == list(range(900))
    assert column(rows, "neighbor", int).tolist() == list(range(0, 2700, 3))


@pytest.mark.skipif(SANITIZED, reason="the sanitizers' own memory would be measured")
@pytest.mark.sample(cpu=0)
def test_a_rank_holds_its_shard_and_one_batch(warpkin):
    warpkin("generate noise --count 4 --length 10000 -o small.h5")
    warpkin("generate noise --count 10000 --length 10000 -o large.h5")  # 400 MB

    def peak(train, test, where="host"):
        words = f"classify --metric ed --train {train} --test {test} --prepare {where}"
        run = warpkin(words, ranks=4)
        return int(run.summary["peak_memory_mb"])

    idle = peak("small.h5", "small.h5")
    assert 90 < peak("large.h5", "small.h5") - idle < 200
    assert peak("small.h5", "large.h5") - idle < 200
    if warpkin.backend == "cuda":  # a GPU that prepares its shard leaves no copy on the host
        assert peak("large.h5", "small.h5", "auto") - idle < 45
    Path("large.h5").unlink()


@pytest.mark.skipif(SANITIZED, reason="the sanitizers' own memory would be measured")
@pytest.mark.parametrize(
    "shape", ["--count 12 --length 1000000", "--count 16 --channels 60000 --length 16"]
)
@pytest.mark.sample(cpu=1)
def test_threads_stay_within_the_memory_bound(warpkin, shape):
    warpkin(f"generate noise {shape} -o x.h5")
    run = warpkin("knn --train x.h5 --radius 2 --threads 16 --backend cpu -o result.h5", ranks=1)
    assert int(run.summary["peak_memory_mb"]) < 2 * Path("x.h5").stat().st_size / 1e6 + 300


@pytest.mark.parametrize("flags", [[], ["--bind-to", "none"]], ids=["default", "unbound"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_ranks_divide_the_cores(warpkin, flags, ranks):
    tied_sets(4, 1, 4)
    alone = int(warpkin(f"classify {SETS}").summary["threads"])
    command = warpkin.command(f"classify {SETS} --backend cpu")
    run = execute([*MPIRUN, *flags, "-np", ranks, *command], MPI_ENVIRONMENT)
    # Open MPI 5 does not tell a rank whether its binding was asked for, so there it is kept.
    kept = not flags and any("--bind-to none" in text for text in run.messages("warning"))
    is_version_4 = " 4." in execute(["mpirun", "--version"]).out
    assert int(run.summary["threads"]) == max(1, alone // ranks) or (kept and not is_version_4)


@pytest.mark.skipif(CORES < 2, reason="needs a core to leave idle")
def test_a_requested_binding_is_kept_with_a_warning(warpkin):
    tied_sets(4, 1, 4)
    command = warpkin.command(f"classify {SETS} --backend cpu")
    run = execute([*MPIRUN, "--bind-to", "hwthread", "-np", 1, *command], MPI_ENVIRONMENT)
    assert run.summary["threads"] == "1"
    assert "--bind-to none" in run.messages("warning")[0]


def test_threads_can_be_chosen(warpkin):
    tied_sets(4, 1, 4)
    env = {"OMP_NUM_THREADS": "5"}
    assert warpkin(f"classify {SETS}", env=env).summary["threads"] == "5"
    assert warpkin(f"classify {SETS} --threads 3", env=env).summary["threads"] == "3"


def test_sharing_a_gpu_is_reported_once(warpkin):
    tied_sets(4, 1, 4)
    run = warpkin(f"classify {SETS}", ranks=3, env={"CUDA_VISIBLE_DEVICES": "0"})
    warnings = [text for text in run.messages("warning") if "3 ranks share the GPU" in text]
    assert len(warnings) == (warpkin.backend == "cuda")


@pytest.mark.parametrize(("mig", "advice"), [("0", "all of its node's"), ("1", "under MIG")])
@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_the_advice_for_a_shared_gpu_fits_the_card(mig, advice):
    tied_sets(4, 1, 4)
    run = Warpkin("cuda", EMULATED)(f"classify {SETS}", ranks=2, env={"WARPKIN_EMULATED_MIG": mig})
    [warning] = run.messages("warning")
    assert advice in warning


def test_each_task_may_run_a_job_of_its_own(warpkin):
    tied_sets(9, 1, 4)
    own = [
        "sh",
        "-c",
        'exec "$@" -k $((OMPI_COMM_WORLD_RANK + 1)) -o $OMPI_COMM_WORLD_RANK.csv',
        "sh",
    ]
    run = warpkin(f"knn {SETS}", ranks=2, through=own, env={"WARPKIN_INDEPENDENT": "1"})
    assert run.out.count("ranks: 1\n") == 2
    assert int(run.summary["threads"]) <= max(1, os.cpu_count() // 2)
    for rank in (0, 1):
        assert Path(f"{rank}.csv").read_text() == warpkin(f"knn {SETS} -k {rank + 1} -o -").out


def test_a_lone_task_needs_no_pmi(warpkin):
    """As under `srun -n 1 --mpi=pmi2`, with an Open MPI that was built without PMI."""
    tied_sets(4, 1, 4)
    slurm = {"SLURM_JOBID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "1"}
    warpkin(f"classify {SETS}", env=slurm | {"PMI_SIZE": "1", "PMI_RANK": "0", "PMI_FD": "9"})


def test_unconnected_copies_are_refused(warpkin):
    tied_sets(4, 1, 4)
    plain_srun = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    warpkin.refuses(
        2, ["4 copies", "--mpi=pmix", "INDEPENDENT"], f"classify {SETS}", env=plain_srun
    )
    other = warpkin.attempt(f"classify {SETS}", env={**plain_srun, "SLURM_PROCID": "3"})
    assert (other.code, other.err) == (2, "")
    warpkin(f"classify {SETS}", env={**plain_srun, "SLURM_STEP_NUM_TASKS": "1"})


@pytest.mark.parametrize("fault", ["missing", "longer", "stale"])
def test_a_fault_on_one_rank_ends_them_all(warpkin, fault):
    tied_sets(10, 1, 4)
    Path("elsewhere").mkdir()
    if fault != "missing":
        count = 11 if fault == "longer" else 10
        save("elsewhere/train.h5", walks(0, count, 1, 4), np.arange(count) % 4)
    command = warpkin.command("knn --train train.h5 -o result.csv")
    elsewhere = ["-np", 1, "--wdir", Path("elsewhere").resolve(), *command]
    run = execute([*MPIRUN, "-np", 2, *command, ":", *elsewhere], MPI_ENVIRONMENT)
    assert_refused(run, 3, ["train.h5", "every"])
    assert not Path("result.csv").exists()
