"""Stopping and resuming never changes a table."""

import fcntl
import itertools
import shutil
import signal
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import ROOT, Warpkin, save, walks
from stopping import (
    CHECKPOINTS,
    JOBS,
    NEWER_JOBS,
    files_here,
    save_inputs,
    signalled,
    signalled_on_rank,
    stop,
    table_in,
    undisturbed,
)

KNN = "knn --train a.h5 --test b.h5 -k 2 -o r.csv"
# Summary lines that are about the answer, not about the work of the last run.
ANSWERS = ("accuracy", "correct", "confusion", "fold_", "radius", "matches", "tests", "decoy_tests")
ANSWERS += ("metric", "k", "tuning", "permutation", "resample", "rmse", "mae", "r2")


@pytest.fixture(autouse=True)
def _inputs(warpkin):
    save_inputs()


def answers(run, words):
    names = (*ANSWERS, "pairs") if words.startswith("join") else ANSWERS
    return {name: value for name, value in run.summary.items() if name.startswith(names)}


def stop_until_done(words, launch):
    """Resumes and stops until the job is done. Returns the last run, and the number of stops."""
    for stops in itertools.count():
        warpkin, ranks = launch(stops)
        before = files_here()
        run = warpkin.attempt(f"{words} {CHECKPOINTS} -o r.csv", through=signalled(), ranks=ranks)
        if run.code == 0:
            return run, stops
        assert (run.code, stops < 500) == (75, True), run.err
        assert "saved" in run.messages("stopped")[0]
        assert files_here() == before | {"saved"}
    return None


@pytest.mark.parametrize("job", JOBS | NEWER_JOBS)
@pytest.mark.sample(cpu=3)
def test_a_job_that_is_stopped_at_every_chance_gives_the_same_table(warpkin, job):
    words, cpu = (JOBS | NEWER_JOBS)[job], Warpkin("cpu")
    whole = warpkin(f"{words} -o whole.csv")
    last, stops = stop_until_done(words, lambda _: (cpu, None))
    assert (stops >= 5, Path("whole.csv").read_text().count("\n") > 10) == (True, True)
    assert Path("r.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert last.summary["resumed"] == "yes"
    assert "saved" not in files_here()

    Path("r.csv").unlink()
    changes = {0: 3, 1: 2, stops // 4 + 2: 4, stops // 2 + 1: 3, 3 * stops // 4: 2}
    backends = [Warpkin("reference"), cpu, cpu]
    mixed, _ = stop_until_done(
        words, lambda i: (warpkin if i in changes else backends[i % 3], changes.get(i))
    )
    assert Path("r.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert answers(mixed, words) == answers(last, words) == answers(whole, words)


@pytest.mark.parametrize("job", ["knn", "matrix"])
def test_a_resumed_job_repeats_little(warpkin, job):
    cpu = Warpkin("cpu")
    whole = int(cpu(f"{JOBS[job]} -o r.h5").summary["pairs"])
    stop(cpu, f"{JOBS[job]} -o r.h5", times=12)
    assert (
        0 < int(warpkin(f"{JOBS[job]} -o r.h5 {CHECKPOINTS}", ranks=3).summary["pairs"]) < whole / 2
    )


@pytest.mark.parametrize("job", ["paths", "matrix", "fdr", "grid"])
def test_hdf5_is_the_same_too(warpkin, job):
    warpkin(f"{JOBS[job]} -o whole.h5")
    stop(Warpkin("cpu"), f"{JOBS[job]} -o r.h5", times=4)
    warpkin(f"{JOBS[job]} -o r.h5 --checkpoint saved --threads 3 -q", ranks=2)
    with h5py.File("whole.h5") as whole, h5py.File("r.h5") as resumed:
        assert whole.attrs.get("score_counts") == resumed.attrs.get("score_counts")
        for name in whole:
            np.testing.assert_array_equal(whole[name], resumed[name])


def test_sigterm_stops_and_a_signal_to_one_rank_stops_all(warpkin):
    words = f"{JOBS['knn']} {CHECKPOINTS}"
    assert warpkin.attempt(words, through=signalled(signal.SIGTERM)).code == 75
    run = warpkin.attempt(words, through=signalled_on_rank(2), ranks=3)
    assert (run.code, len(run.messages("stopped"))) == (75, 1)


def test_checkpoints_come_by_themselves_and_go_at_the_end(warpkin):
    Path("saved").mkdir()
    Path("saved/notes.1").write_text("mine")
    found = Warpkin("cpu")(f"{KNN} {CHECKPOINTS}").summary
    assert (found["resumed"], int(found["checkpoints"]) > 3) == ("no", True)
    assert [path.name for path in Path("saved").iterdir()] == ["notes.1"]
    assert warpkin(f"{KNN} --checkpoint saved").summary["checkpoints"] == "0"


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        (KNN.replace("-k 2", "-k 3"), "with '-k 2'"),
        (f"{KNN} --znorm", "without '--znorm'"),
        (f"{KNN} --paths", "columns"),
        (KNN.replace("b.h5", "changed.h5"), "second input"),
        (KNN.replace("knn", "classify"), "command knn"),
    ],
)
def test_a_checkpoint_of_other_inputs_or_options_is_refused_and_kept(warpkin, words, mention):
    changed = walks(1, 24, 12)
    changed[23, 11] += 1e-9
    save("changed.h5", changed, np.arange(24))
    stop(Warpkin("cpu"), KNN, times=2)
    warpkin.refuses(3, ["saved", mention], f"{words} {CHECKPOINTS}", ranks=2)
    shutil.move("a.h5", "moved.h5")
    assert warpkin(f"{KNN.replace('a.h5', 'moved.h5')} {CHECKPOINTS}").summary["resumed"] == "yes"


def test_other_labels_are_other_inputs(warpkin):
    stop(warpkin, JOBS["classify"])
    save("a.h5", walks(0, 54, 12), np.array(["walk", "run", "lie down"], "S")[np.arange(54) // 18])
    warpkin.refuses(3, ["labels"], f"{JOBS['classify']} {CHECKPOINTS}")


def cut(data):
    return data[:-3]


def flip(data):
    return data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]


@pytest.mark.parametrize("damage", [cut, flip, None])
@pytest.mark.parametrize("name", ["manifest.1", "tracked.3", "rows.1"])
def test_a_torn_checkpoint_falls_back_to_the_one_before(warpkin, name, damage):
    cpu = Warpkin("cpu")
    whole = int(cpu(KNN.replace("r.csv", "whole.csv")).summary["pairs"])
    stop(cpu, KNN, times=2)
    shutil.copytree("saved", "second")
    stop(cpu, KNN)
    path = Path(f"saved/warpkin-{name}")
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    run = warpkin(f"{KNN} {CHECKPOINTS}")
    assert Path("r.csv").read_bytes() == Path("whole.csv").read_bytes()
    if (name, damage) == ("rows.1", None):
        assert (int(run.summary["pairs"]), run.summary["resumed"]) == (whole, "no")
    else:
        assert (
            whole
            > int(run.summary["pairs"])
            == int(cpu(f"{KNN} --checkpoint second").summary["pairs"])
        )
    assert bool(run.messages("warning")) == ((name, damage) != ("manifest.1", None))


def test_a_later_version_is_refused(warpkin):
    stop(warpkin, KNN)
    path = Path("saved/warpkin-manifest.1")
    body = path.read_bytes().rpartition(b"crc32")[0].replace(b"checkpoint 2", b"checkpoint 99")
    path.write_bytes(b"%bcrc32 %d\n" % (body, zlib.crc32(body)))
    warpkin.refuses(3, ["version 99"], f"{KNN} {CHECKPOINTS}")


def test_a_folder_that_cannot_serve_is_refused_first(warpkin):
    warpkin.refuses(4, ["absent/saved"], f"{KNN} --checkpoint absent/saved", ranks=2)
    warpkin.refuses(4, ["a.h5", "choose another"], f"{KNN} --checkpoint a.h5")
    warpkin.refuses(2, ["--checkpoint DIR"], f"{KNN} --checkpoint-every 5")
    Path("saved").mkdir()
    with open("saved/warpkin-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        warpkin.refuses(2, ["another job"], f"{KNN} {CHECKPOINTS}")
    assert "r.csv" not in files_here()


@pytest.mark.parametrize(
    "words", ["matrix x.h5 x.h5 -o r.csv", "join x.h5 x.h5 --eps 99 --index none -o -"]
)
@pytest.mark.sample(cpu=1)
def test_a_long_last_stage_stops_at_a_signal(warpkin, words):
    save("x.h5", walks(0, 1100, 2))
    words += " --checkpoint saved"
    for _ in range(20):
        run = warpkin.attempt(words, through=signalled())
        if "was being written" in run.err:
            break
    assert (run.code, "was being written" in run.err, "r.csv" in files_here()) == (75, True, False)


def test_a_signal_to_one_rank_stops_a_listing(warpkin):
    words = f"{JOBS['grid']} -o r.csv"
    warpkin(f"{JOBS['grid']} -o whole.csv")
    while not any(path.read_text().count("\n") > 1 for path in Path("saved").glob("*rows*")):
        stop(Warpkin("cpu"), words)
    run = warpkin.attempt(f"{words} {CHECKPOINTS}", through=signalled_on_rank(1), ranks=3)
    assert (run.code, len(run.messages("stopped"))) == (75, 1)
    warpkin(f"{words} {CHECKPOINTS}")
    assert Path("r.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.parametrize("job", JOBS)
def test_a_checkpoint_of_version_1_resumes(warpkin, job):
    """The archive holds the inputs, and each job as it was stopped near its end."""
    shutil.unpack_archive(ROOT / "tests" / "formats" / "checkpoints-v1.zip")
    words = f"{Path(job, 'command').read_text()} -o -"
    run = warpkin(words, "--checkpoint", job)
    assert (run.summary["resumed"], run.out) == ("yes", warpkin(words).out)


def staging_file():
    [path] = Path("saved").glob("warpkin-rows.*")
    return path


@pytest.mark.parametrize("kind", ["csv", "h5"])
def test_the_checkpoint_s_file_becomes_the_result(warpkin, kind):
    words, whole = f"{JOBS['paths']} -o link.{kind}", undisturbed(warpkin, JOBS["paths"], kind)
    real = Path(f"real.{kind}")
    real.touch(mode=0o600)
    Path(f"link.{kind}").symlink_to(real)
    stop(Warpkin("cpu"), words, times=2)
    with staging_file().open() as held:  # so that its inode number is not used again
        assert real.stat().st_size == 0
        warpkin(f"{words} {CHECKPOINTS}")
        assert real.samefile(f"/proc/self/fd/{held.fileno()}")
    assert (table_in(real.name), real.stat().st_mode & 0o777) == (whole, 0o600)


def test_a_linked_copy_of_the_folder_cannot_change_the_result(warpkin):
    whole = undisturbed(warpkin, JOBS["paths"], "csv")
    stop(Warpkin("cpu"), f"{JOBS['paths']} -o r.csv")
    Path("copy").hardlink_to(staging_file())
    warpkin(f"{JOBS['paths']} -o r.csv {CHECKPOINTS}")
    Path("copy").write_text("")
    assert table_in("r.csv") == whole


def test_a_table_resumes_only_in_its_own_format(warpkin):
    stop(Warpkin("cpu"), KNN)
    warpkin.refuses(3, ["a result in CSV"], f"{KNN.replace('r.csv', 'r.h5')} {CHECKPOINTS}")
    run = warpkin(f"{KNN.replace('r.csv', '-')} {CHECKPOINTS}")
    assert (run.summary["resumed"], run.out) == ("yes", warpkin(KNN.replace("r.csv", "-")).out)


def test_a_matrix_resumes_in_any_format(warpkin):
    whole = undisturbed(warpkin, JOBS["matrix"], "h5")
    stop(Warpkin("cpu"), f"{JOBS['matrix']} -o r.csv", times=3)
    run = warpkin(f"{JOBS['matrix']} -o r.h5 {CHECKPOINTS}")
    assert (run.summary["resumed"], table_in("r.h5")) == ("yes", whole)


@pytest.mark.parametrize("job", ["paths", "classify", "matrix", "chunks"])
def test_hdf5_goes_back_to_its_checkpoint_from_whatever_came_after(warpkin, job):
    """The staging file holds a whole run, as if that was killed just before renaming it."""
    save("x.h5", walks(0, 2000, 2))
    words, cpu = JOBS.get(job, "knn --train x.h5 --test x.h5 -k 600"), Warpkin("cpu")
    whole = undisturbed(warpkin, words, "h5")
    stop(cpu, f"{words} -o r.h5", times=3)
    shutil.copytree("saved", "copy")
    cpu(f"{words} -o later.h5 --checkpoint copy")
    shutil.move("later.h5", staging_file())
    run = warpkin(f"{words} -o r.h5 --checkpoint saved")
    assert (run.summary["resumed"], run.messages("warning")) == ("yes", [])
    assert table_in("r.h5") == whole


@pytest.mark.parametrize("place", ["its own", "another"])
@pytest.mark.parametrize(("job", "kind"), [("paths", "csv"), ("paths", "h5"), ("matrix", "h5")])
def test_a_run_killed_just_after_moving_its_result_resumes(warpkin, job, kind, place):
    """The file at the result's path replaces the staging file only if the same job wrote it."""
    words, cpu = f"{JOBS[job]} -o r.{kind}", Warpkin("cpu")
    whole = undisturbed(warpkin, JOBS[job], kind)
    stop(cpu, words, times=3)
    shutil.copytree("saved", "copy")
    cpu(f"{words} --checkpoint copy" if place == "its own" else f"{words} --znorm")
    staging_file().unlink()
    before = Path(f"r.{kind}").read_bytes()
    run = stop(cpu, words)
    assert Path(f"r.{kind}").read_bytes() == before
    assert len(run.messages("warning")) == (place == "another")
    warpkin(f"{words} --checkpoint saved")
    assert table_in(f"r.{kind}") == whole


@pytest.mark.parametrize("age", ["earlier", "later"])
@pytest.mark.parametrize("job", ["paths", "rectangle"])
def test_a_damaged_distance_in_hdf5_is_found(warpkin, job, age):
    words, cpu = f"{JOBS[job]} -o r.h5", Warpkin("cpu")
    whole = undisturbed(warpkin, JOBS[job], "h5")
    with h5py.File("whole.h5") as file:
        distances = [one.tobytes() for one in file["distance"][:].ravel()]
    stop(cpu, words)
    earlier = staging_file().read_bytes()
    stop(cpu, words)
    both = staging_file().read_bytes()
    one = next(one for one in distances if one in both and (one in earlier) == (age == "earlier"))
    staging_file().write_bytes(both.replace(one, bytes([one[0] ^ 1]) + one[1:]))
    run = warpkin(f"{words} {CHECKPOINTS}")
    assert "damaged" in run.messages("warning")[0]
    assert (run.summary["resumed"] == "yes", table_in("r.h5")) == (age == "later", whole)
