"""Bad input gets one message, the right exit code, and leaves an earlier result alone."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import SANITIZED, save, wait_for, walks

EARLIER = "an earlier result\n"
GOOD = "classify --train good.h5 --test good.h5"


@pytest.fixture(autouse=True)
def _files(warpkin):
    series, labels = walks(0, 12, 2, 30), np.arange(12) % 2
    save("good.h5", series, labels)
    save("unlabelled.h5", series)
    save("three.h5", walks(0, 5, 3, 30))
    save("shorter.h5", walks(0, 5, 2, 29))
    for name, value in [("nan.h5", np.nan), ("inf.h5", np.inf)]:
        series[11, 1, 17] = value
        save(name, series, labels)
    Path("cut.h5").write_bytes(Path("good.h5").read_bytes()[:5000])
    Path("empty.ts").touch()
    Path("folder.csv").mkdir()
    os.mkfifo("pipe.csv")
    for name in ("result.csv", "result.h5"):
        Path(name).write_text(EARLIER)


def assert_nothing_changed():
    assert Path("result.csv").read_text() == Path("result.h5").read_text() == EARLIER
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("options", "code", "mentions"),
    [
        ("--train absent.h5 --test good.h5", 3, ["absent.h5", "No such file"]),
        ("--train cut.h5 --test good.h5", 3, ["cut.h5", "truncated"]),
        (
            "--train nan.h5 --test good.h5",
            3,
            ["nan.h5", "series 11, channel 1, position 17", "NaN"],
        ),
        ("--train good.h5 --test nan.h5", 3, ["nan.h5", "series 11"]),
        ("--train good.h5 --test three.h5", 3, ["good.h5 has 2 channels", "three.h5 has 3"]),
        ("--train good.h5 --test good.h5 -k 1,13", 3, ["-k 13", "12 series", "good.h5"]),
        ("--train good.h5 --test good.h5 --metric cosine", 2, ["cosine", "dtw", "ed"]),
        ("--train good.h5 --test good.h5 --fast", 2, ["--fast", "--help"]),
        ("--train good.h5 --test good.h5 -o absent/r.csv", 4, ["absent/r.csv", "folder"]),
        ("--train unlabelled.h5 --test good.h5", 3, ["unlabelled.h5", "no labels"]),
    ],
)
def test_every_rank_stops_with_one_message(warpkin, ranks, options, code, mentions):
    warpkin.refuses(code, mentions, f"classify -o result.csv {options}", ranks=ranks)
    assert_nothing_changed()


@pytest.mark.parametrize(
    ("command", "code", "mentions"),
    [
        ("clasify", 2, ["clasify"]),
        ("classify --train good.h5", 2, ["--test", "--folds"]),
        ("knn -k 1", 2, ["--train"]),
        ("info", 2, ["FILE"]),
        (f"{GOOD} -k 1 stray", 2, ["stray"]),
        (f"{GOOD} --rad 3", 2, ["--rad"]),
        (f"{GOOD} --train good.h5", 2, ["twice"]),
        (f"{GOOD} --radius", 2, ["--radius", "needs a value"]),
        (f"{GOOD} --radius --znorm", 2, ["--radius", "needs a value"]),
        (f"{GOOD} --radius -1", 2, ["--radius '-1'"]),
        (f"{GOOD} --radius 0.1", 2, ["10%"]),
        (f"{GOOD} --radius 100.5%", 2, ["100.5%"]),
        (f"{GOOD} --radius 3 --metric ed", 2, ["--radius"]),
        (f"{GOOD} --znorm=no", 2, ["--znorm"]),
        (f"{GOOD} -k 0", 2, ["-k '0'"]),
        (f"{GOOD} -k 1,,3", 2, ["1,,3"]),
        (f"{GOOD} -k 3,3", 2, ["once"]),
        (f"{GOOD} -k 99999999999999999999", 2, ["-k"]),
        (f"{GOOD} --threads 0", 2, ["--threads"]),
        (f"{GOOD} --precision f16", 2, ["f32 or f64"]),
        (f"{GOOD} -o result.txt", 2, [".csv"]),
        (f"{GOOD} -o ./good.h5", 2, ["is an input"]),
        (f"{GOOD} -o folder.csv", 4, ["folder.csv"]),
        (f"{GOOD} -o pipe.csv", 4, ["pipe.csv"]),
        ("knn --train good.h5 -k 12", 3, ["11 other series"]),
        ("knn --train good.h5 --test shorter.h5 --metric ed", 3, ["one length", "5 x 2 x 29"]),
        ("info inf.h5", 3, ["infinite"]),
        ("info empty.ts", 3, ["empty.ts", "empty"]),
        ("info pipe.csv", 3, ["pipe"]),
        ("info good.h5:/Z", 3, ["no array Z", "/X, /y"]),
        ("generate sine -o result.h5", 2, ["sine", "cbf"]),
        ("generate cbf", 2, ["-o"]),
        ("generate cbf -o result.csv", 2, [".h5"]),
        ("generate walk --length 999999999999 -o result.h5", 2, ["limits"]),
        ("generate walk --count 1000000000000 --length 1000 -o result.h5", 4, ["GB"]),
        ("bench --shapes 128", 2, ["3x152"]),
    ],
)
def test_mistakes_are_named(warpkin, command, code, mentions):
    warpkin.refuses(code, mentions, command)
    assert_nothing_changed()


def test_a_fault_in_the_last_query_is_found_before_any_is_answered(warpkin):
    save("train.h5", np.arange(3000.0)[:, None], np.zeros(3000))
    save("test.h5", np.array([[1.0]] * 2000 + [[np.nan]]))  # several batches at this k
    run = warpkin.attempt("classify --train train.h5 --test test.h5 -k 3000 -o -")
    assert run.code == 3
    assert run.rows == []


def test_cuda_without_a_gpu_is_an_error_and_auto_says_why(warpkin):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    warpkin.refuses(4, ["no GPU", "--backend cpu"], f"{GOOD} --backend cuda", env=hidden, ranks=2)
    summary = warpkin("bench --backend auto --shapes 1x8 --seconds 0", env=hidden).summary
    assert summary["backend"] == "cpu"
    assert "no GPU" in summary["backend_reason"]


@pytest.mark.parametrize("limit", [100, 3000, 100_000])
@pytest.mark.parametrize(
    "command",
    [
        "knn --train many.h5 -k 99 --backend cpu -o result.csv",
        "knn --train many.h5 -k 99 --backend cpu -o result.h5",
        "generate walk -o result.h5",
    ],
)
def test_a_failed_write_leaves_the_earlier_result(warpkin, command, limit):
    save("many.h5", walks(0, 400, 4))

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    warpkin.refuses(4, ["result.", "cannot be written"], command, preexec_fn=limit_file_size)
    assert_nothing_changed()


@pytest.mark.parametrize("output", ["", "-o -"])
def test_a_full_standard_output_is_an_error(warpkin, output):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            warpkin.command(f"{GOOD} {output}"), stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 4
    assert b"standard output" in done.stderr


@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer cannot start under a memory limit")
def test_running_out_of_memory_is_explained(warpkin):
    np.lib.format.open_memmap("vast.npy", "w+", "f4", (1_000_000, 1000))  # a sparse file

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    command = "knn --train vast.npy --backend cpu --threads 1 -o result.csv"
    warpkin.refuses(4, ["out of memory", "more ranks"], command, preexec_fn=limit_memory)
    assert_nothing_changed()


def test_a_stopped_job_leaves_the_earlier_result(warpkin):
    save("slow.h5", walks(0, 200, 5000))
    command = warpkin.command("knn --train slow.h5 --backend reference -o result.h5")
    with subprocess.Popen(command) as job:
        try:
            wait_for(lambda: has_opened_its_result(job))
        finally:
            job.terminate()
    assert job.returncode == -signal.SIGTERM
    assert_nothing_changed()


def has_opened_its_result(job):
    """Before it opens its input, a job only tries the result's folder."""
    try:
        files = " ".join(os.readlink(path) for path in Path(f"/proc/{job.pid}/fd").iterdir())
    except FileNotFoundError:  # a file that was closed meanwhile
        return False
    return "slow.h5" in files and re.search(r"/#\d+ |/.warpkin-partial-", files)
