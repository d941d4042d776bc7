"""A matrix that is large enough for chunks, written by every rank or by rank 0."""

import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import Warpkin, save
from stopping import CHECKPOINTS, files_here, on_rank, stop

# Each series is one whole number, so every squared distance is exact.
POINTS = {
    name: np.random.default_rng(count).integers(0, 1 << 20, count).astype("f8")
    for name, count in {"a": 1100, "b": 531}.items()
}
EXACT = "--squared --precision f64"
# A rank in another folder does not find a checkpoint's staging file by its relative path.
RANK_2_ELSEWHERE = on_rank(2, "cd elsewhere")


@pytest.fixture(autouse=True)
def _inputs(warpkin):
    Path("elsewhere").mkdir()
    for name, points in POINTS.items():
        shutil.copy(save(f"{name}.h5", points[:, None]), "elsewhere")


def job(sets):
    return f"matrix {' '.join(f'{name}.h5' for name in sets)} {EXACT}"


def expected(sets):
    return (POINTS[sets[0]][:, None] - POINTS[sets[-1]]) ** 2


def assert_stored(sets, kind="f8"):
    """Returns the shape of the chunks."""
    with h5py.File("m.h5") as file:
        np.testing.assert_array_equal(file["distance"][:], expected(sets).astype(kind), strict=True)
        return file["distance"].chunks


@pytest.mark.parametrize(
    ("sets", "ranks", "groups", "store"),
    [("a", None, 1, 64), ("a", 4, 2, 32), ("a", 5, 1, 64), ("ba", 3, 1, 32), ("ab", 4, 2, 64)],
)
def test_every_rank_writes_its_own_chunks(warpkin, sets, ranks, groups, store):
    before = files_here()
    words = f"{job(sets)} --query-groups {groups} --store f{store} -o m.h5"
    summary = warpkin(words, ranks=ranks).summary
    assert assert_stored(sets, f"float{store}")
    assert int(summary["writing_ranks"]) == (ranks or 1)
    # To stay busy, a GPU cuts the diagonal of a shard into only eight squares.
    half = 0.5 + 0.5 / (8 * (ranks or 1) / groups) if warpkin.backend == "cuda" else 0.52
    assert int(summary["pairs"]) <= expected(sets).size * (half if sets == "a" else 1)
    assert files_here() == before | {"m.h5"}


def test_whole_rows_stay_contiguous(warpkin):
    warpkin(f"{job('ba')} --query-groups 2 -o m.h5", ranks=2)
    assert assert_stored("ba") is None


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_contiguous_matrix_can_be_mapped(warpkin, ranks):
    warpkin(f"{job('a')} --contiguous -o m.h5", ranks=ranks)
    with h5py.File("m.h5") as file:
        offset = file["distance"].id.get_offset()
    mapped = np.memmap("m.h5", "f8", "r", offset, expected("a").shape)
    np.testing.assert_array_equal(mapped, expected("a"))


def test_csv_is_printed_from_chunks(warpkin):
    assert warpkin(f"{job('b')} -o m.csv", ranks=2).summary["writing_ranks"] == "2"
    np.testing.assert_array_equal(np.loadtxt("m.csv", delimiter=","), expected("b"))


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="this kernel counts no writes")
def test_there_are_fewer_writes_than_chunks(warpkin):
    counting = ["sh", "-c", '"$@" && cat /proc/$$/io', "sh"]
    run = warpkin(f"{job('a')} -o m.h5", through=counting)
    chunks = assert_stored("a")
    assert int(re.search(r"syscw: (\d+)", run.out)[1]) < expected("a").size / np.prod(chunks)


@pytest.mark.parametrize("decoy", [False, True], ids=["no file", "another file"])
def test_rank_0_writes_if_another_cannot_reach_the_file(warpkin, decoy):
    other = Path("elsewhere/saved/warpkin-rows.1")
    if decoy:
        other.parent.mkdir()
        other.write_text("not this job's")
    run = warpkin(f"{job('a')} --checkpoint saved -o m.h5", ranks=3, through=RANK_2_ELSEWHERE)
    assert (run.summary["writing_ranks"], bool(assert_stored("a"))) == ("1", True)
    assert other.read_text() == "not this job's" if decoy else not other.exists()


@pytest.mark.parametrize("more", ["", CHECKPOINTS])
def test_a_failed_write_on_one_rank_ends_all(warpkin, more):
    Path("m.h5").write_text("earlier")
    before = files_here()
    limited = on_rank(2, "ulimit -f 10000")  # blocks of 512 bytes: half of the matrix
    mentions = ["rank 2", "cannot be written", "File too large"]
    warpkin.refuses(4, mentions, f"{job('a')} {more} -o m.h5", ranks=3, through=limited)
    assert (files_here() - {"saved"}, Path("m.h5").read_text()) == (before, "earlier")


@pytest.mark.parametrize("sets", ["a", "ba"])
def test_chunks_resume_on_other_ranks(warpkin, sets):
    """The later runs would choose other chunks, and one has only rank 0 writing."""
    words, cpu = f"{job(sets)} --query-groups 1 -o m.h5", Warpkin("cpu")
    for ranks in (2, None, 5):
        assert stop(cpu, words, ranks=ranks).messages("warning") == []
    resuming = f"{words} --checkpoint saved --checkpoint-every 0.002"
    run = warpkin(resuming, ranks=3, through=RANK_2_ELSEWHERE)
    shared_gpu = [True] * (warpkin.backend == "cuda" and "share the GPU" in run.err)
    assert ["share the GPU" in text for text in run.messages("warning")] == shared_gpu
    assert run.summary["resumed"] == "yes"
    assert assert_stored(sets)


def test_damage_to_another_rank_s_write_is_found(warpkin):
    words = f"{job('ba')} --query-groups 1 -o m.h5"
    stop(Warpkin("cpu"), words, ranks=2)
    staging, cell = Path("saved/warpkin-rows.1"), expected("ba")[0, -2:].tobytes()
    assert cell in staging.read_bytes()
    staging.write_bytes(staging.read_bytes().replace(cell, bytes(len(cell))))
    run = warpkin(f"{words} --checkpoint saved")
    assert ("damaged" in run.messages("warning")[0], run.summary["resumed"]) == (True, "no")
    assert_stored("ba")
