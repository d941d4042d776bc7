"""Tables, summaries, progress and help."""

import contextlib
import csv
import os
import pty
import socket
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import MPI_ENVIRONMENT, MPIRUN, column, read_csv, save, walks

SETS = "--train train.h5 --test test.h5"


@pytest.fixture(autouse=True)
def _sets(warpkin):
    save("train.h5", np.array([[0.0, 0], [1, 1], [2, 2], [9, 9]]), [7, -1, -1, 7])
    save("test.h5", np.array([[0.0, 0], [9, 12]]), [7, 7])


def test_the_classify_table_and_summary(warpkin):
    run = warpkin(f"classify {SETS} -k 1,3 -o result.csv")
    assert Path("result.csv").read_text() == (
        "test,k,radius,label,prediction,neighbor,distance\n"
        "0,1,-1,7,7,0,0\n0,3,-1,7,-1,0,0\n1,1,-1,7,7,3,3\n1,3,-1,7,-1,3,3\n"
    )
    expected = {
        "train_shape": "4 x 1 x 2",
        "test_shape": "2 x 1 x 2",
        "metric": "dtw",
        "radius": "none",
        "precision": "f32",
        "ranks": "1",
        "backend": warpkin.backend,
        "pairs": "8",
        "k": "1,3",
        "correct": "2",
        "accuracy": "1.0000",
        "accuracy_k1": "1.0000",
        "accuracy_k3": "0.0000",
    }
    assert expected.items() <= run.summary.items()
    phases = ["start", "read", "load", "compute", "reduce", "write", "total"]
    assert {"devices", "threads", *(f"time_{phase}" for phase in phases)} <= run.summary.keys()
    assert all(": " in line for line in run.out.splitlines())
    assert run.messages("warning") == []


def test_a_table_on_standard_output_moves_the_summary(warpkin):
    run = warpkin(f"knn {SETS} -k=1 --output=-")
    assert run.out == "query,rank,neighbor,distance\n0,1,0,0\n1,1,3,3\n"
    assert "pairs: 8" in run.err


@pytest.mark.parametrize("k", [1, 128, 150], ids=["short", "one-chunk", "chunks"])
def test_hdf5_holds_what_csv_does(warpkin, k):
    save("x.h5", walks(0, 150, 2, 9))
    save("q.h5", walks(1, 128, 2, 9))
    for name in ("result.csv", "result.h5"):
        warpkin(f"knn --train x.h5 --test q.h5 -k {k} -o {name}")
    rows = read_csv("result.csv")
    assert len(rows) == 128 * k
    with h5py.File("result.h5") as file:
        assert set(file) == set(rows[0])
        for name in file:
            np.testing.assert_array_equal(file[name], column(rows, name))


def test_hdf5_records_the_run_whatever_the_ranks(warpkin):
    warpkin(f"classify {SETS} --radius 1 -o", "a result.h5", ranks=3)
    with h5py.File("a result.h5") as file:
        attributes = dict(file.attrs)
        assert file["prediction"][:].tolist() == file["label"][:].tolist() == [7, 7]
    assert (attributes["format"], attributes["format_version"]) == ("warpkin result", 1)
    assert f"warpkin {attributes['warpkin_version']}\n" == warpkin("--version").out
    assert attributes["command_line"].endswith("--radius 1 -o 'a result.h5'")
    assert "radius 1" in attributes["metric_definition"]
    assert "accuracy: 1.0000" in attributes["summary"]
    assert attributes["train_shape"] == "4 x 1 x 2"
    for role in ("train", "test"):
        assert attributes[f"{role}_checksum"] == warpkin(f"info {role}.h5").summary["checksum"]
    assert attributes["train_checksum"] != attributes["test_checksum"]


def test_labels_stay_text_in_a_spreadsheet(warpkin):
    labels = ["=1+1", "@cmd", "-x", 'a,"b"', "-1", "+1.5", "café"]
    written = ["'=1+1", "'@cmd", "'-x", 'a,"b"', "-1", "1.5", "café"]
    save("x.h5", walks(0, 7, 5), np.array(labels, dtype=h5py.string_dtype()))
    rows = warpkin("classify --train x.h5 --test x.h5 -o -").rows
    assert [row["label"] for row in rows] == [row["prediction"] for row in rows] == written
    warpkin("classify --train x.h5 --test x.h5 -o result.h5")
    with h5py.File("result.h5") as file:
        assert file["prediction"].asstr()[:].tolist() == [*labels[:5], "1.5", "café"]


def test_unlabelled_queries_get_predictions(warpkin):
    save("test.h5", np.array([[1.0, 1]]))
    run = warpkin(f"classify {SETS} -o -")
    assert [(row["label"], row["prediction"]) for row in run.rows] == [("", "-1")]
    assert "accuracy" not in run.summary


def test_a_class_that_cannot_be_predicted_is_reported(warpkin):
    save("test.h5", np.array([[1.0, 1]]), [5])
    assert "'5'" in warpkin(f"classify {SETS}").messages("warning")[0]


def test_replacing_a_result_keeps_its_link_and_permissions(warpkin):
    Path("real.csv").touch(mode=0o600)
    Path("link.csv").symlink_to("real.csv")
    warpkin(f"knn {SETS} -o link.csv")
    assert Path("link.csv").is_symlink()
    assert len(read_csv("real.csv")) == 2
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600


def on_a_terminal(command, env=None):
    reader, terminal = pty.openpty()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=env) as job:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # a closed terminal reads as an error
            while piece := os.read(reader, 4096):
                shown += piece
    os.close(reader)
    assert job.returncode == 0
    return shown


def test_a_terminal_shows_a_bar_unless_quiet(warpkin):
    command = warpkin.command(f"classify {SETS}")
    assert b"\r[..." in on_a_terminal(command)
    assert b"\r[..." in on_a_terminal([*MPIRUN, "-np", "2", *command], os.environ | MPI_ENVIRONMENT)
    assert on_a_terminal([*command, "--quiet"]) == b""
    assert "\r" not in warpkin(f"classify {SETS}").err


def test_auto_keeps_a_tiny_job_on_the_cpu(warpkin):
    summary = warpkin(f"classify {SETS} --backend auto").summary
    assert summary["backend"] == "cpu"
    assert "small" in summary["backend_reason"]


def test_help_covers_every_command(warpkin):
    lines = warpkin("--help").out.splitlines()
    commands = [line.split()[0] for line in lines if line.startswith("  ")]
    assert {"classify", "knn", "info", "generate", "bench"} <= set(commands)
    for command in commands:
        text = warpkin(f"{command} --help").out
        assert text.startswith(f"usage: warpkin {command}")
        example = text.split("\nExample:\n  warpkin ")[1].splitlines()[0]
        if command not in ("bench", "doctor"):  # these need no files, and so would run
            assert warpkin.attempt(example).code in (0, 3), "only its files may be missing"
    assert warpkin("--help", ranks=3).out.count("usage:") == 1


def test_bench_checks_its_answers_and_counts_cells(warpkin):
    run = warpkin("bench --shapes 1x20,5x9 --pairs 30x7 -o -", ranks=2)
    for row, length in zip(run.rows, [20, 9], strict=True):
        assert (row["checked"], row["wrong"]) == ("14", "0")
        cells = float(row["cells_per_second"]) * float(row["seconds"])
        assert cells == pytest.approx(30 * 7 * length**2)
    assert "Tcells/s" in run.summary[f"{warpkin.backend}_5x9"]


@pytest.mark.sample(cpu=0)
def test_bench_times_every_back_end_on_the_same_work(warpkin):
    rows = warpkin("bench --backend auto --shapes 1x64 --pairs 400x50 --prune bounds -o -").rows
    assert [row["backend"] for row in rows][-2:] == ["cpu", "reference"]
    assert rows[0]["backend"] == warpkin.backend or warpkin.backend == "cpu"
    for row in rows:
        assert (row["train"], row["queries"], row["wrong"]) == ("400", "50", "0")
        assert (float(row["pruned_share"]) > 0.3) == (row["backend"] != "reference")


def test_a_result_has_each_rank_s_times(warpkin):
    run = warpkin("knn -o r.h5 --train", save("x.h5", walks(0, 300, 64)), ranks=3)
    with h5py.File("r.h5") as file:
        rows = list(csv.DictReader(file.attrs["rank_times"].splitlines()))
    assert [(row["rank"], row["host"]) for row in rows] == [
        (rank, socket.gethostname()) for rank in "012"
    ]
    for phase in ("start", "read", "load", "compute"):
        assert column(rows, phase).max() == float(run.summary[f"time_{phase}"])


def test_one_long_label_does_not_pad_the_others(warpkin):
    labels = [b"x" * 100_000 if i % 300 == 7 else b"short" for i in range(6000)]
    series = walks(0, 6000, 4)
    save("long.h5", series, np.array(labels, h5py.string_dtype()))
    warpkin("convert long.h5 -o copy.h5")
    warpkin("classify --train copy.h5 --test copy.h5 --metric ed -o r.h5")
    with h5py.File("copy.h5") as copy, h5py.File("r.h5") as result:
        assert [*copy["y"]] == [*result["label"]] == [*result["prediction"]] == labels
    assert max(Path(name).stat().st_size for name in ["copy.h5", "r.h5"]) < 10e6
