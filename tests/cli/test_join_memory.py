"""A join on a grid goes in tiles if it must, with the same table.

A point in a plane takes 104 bytes of a tile.
"""

import itertools
import resource
from pathlib import Path

import numpy as np
import pytest

from harness import EMULATED, SANITIZED, Warpkin, little_memory, save, walks
from stopping import CHECKPOINTS, signalled


def points(seed, count, dimensions):
    """A twentieth of them are one point, so that tiles share a cell."""
    values = np.random.default_rng(seed).random((count, dimensions)) ** 1.5
    values[::20] = 0.5
    return values


@pytest.mark.parametrize(
    ("dimensions", "words", "room"),
    [
        (1, "a.h5 --eps 0.002", 30_000),
        (2, "a.h5 --eps 0.03", 35_000),
        (2, "a.h5 --eps 0.03 --count", 70_000),
        (6, "a.h5 --eps 0.15 --precision f64", 200_000),
        (3, "a.h5 b.h5 --eps 0.08", 15_000),
        (3, "b.h5 a.h5 --eps 0.08", 50_000),
        (3, "b.h5 a.h5 --eps 0.08 --count", 60_000),
        (5, "a.h5 --eps 0.05 --znorm --count", 120_000),
    ],
)
@pytest.mark.sample(cpu=2)
def test_tiles_change_no_table(warpkin, dimensions, words, room):
    save("a.h5", points(1, 3000, dimensions))
    save("b.h5", points(2, 400, dimensions))
    words = f"join {words} -o -"
    whole = warpkin(words)
    assert (whole.summary["tiles"], whole.summary["index"]) == ("1", "grid")
    assert int(whole.summary["pairs"]) > 3000
    for ranks in (None, 3):
        run = warpkin(f"{words} {little_memory(warpkin.backend, room)}", ranks=ranks)
        assert int(run.summary["tiles"]) > 1
        assert (run.out, run.summary["pairs"]) == (whole.out, whole.summary["pairs"])
        assert int(run.summary["candidates"]) < 1.01 * int(whole.summary["candidates"])


@pytest.mark.parametrize("words", ["x.h5", "x.h5 --count", "few.h5 x.h5"])
@pytest.mark.sample(cpu=0, gpu=1)
def test_a_set_larger_than_its_sample_gets_the_tiles_of_a_dry_run(warpkin, words):
    warpkin("generate expo --count 150000 --length 2 -o x.h5")
    save("few.h5", np.random.default_rng(0).exponential(1 / 40, (9000, 2)))
    words = f"join {words} --eps 0.00005 -o -"
    whole, little = warpkin(words), little_memory(warpkin.backend, 4e6)
    for ranks in (1, 2):
        run = warpkin(f"{words} {little}", ranks=ranks)
        plan = warpkin(f"{words} {little} --dry-run --ranks {ranks}").summary
        assert run.out == whole.out
        assert 2 < int(run.summary["tiles"]) == int(plan["tiles"]) < 16
        assert int(plan["memory_mb"]) % 100 == 72


def test_a_halo_has_only_the_cells_beside_a_tile(warpkin):
    """The first dimension has four cells, so a halo along that alone would be half of the set."""
    save("x.h5", np.random.default_rng(0).integers(0, 4, (40_000, 6)))
    words = "join x.h5 --eps 0.5 --count"
    run = warpkin(f"{words} {little_memory(warpkin.backend, 40_000 * 152 * 0.4)}")
    assert run.summary["pairs"] == warpkin(words).summary["pairs"]


@pytest.mark.parametrize("words", ["a.h5", "a.h5 --count", "b.h5 a.h5"])
@pytest.mark.sample(cpu=1)
def test_a_job_that_is_stopped_may_resume_with_other_memory_and_ranks(warpkin, words):
    save("a.h5", points(1, 130, 2))
    save("b.h5", points(2, 60, 2))
    words, cpu = f"join {words} --eps 0.06 -o -", Warpkin("cpu")
    rooms = [
        little_memory("cpu", 7500),
        little_memory("cpu", 10_000),
        "",
        little_memory("cpu", 8500),
    ]
    whole = warpkin(words).out
    assert int(cpu(f"{words} {rooms[1]} {CHECKPOINTS}").summary["tiles"]) > 1
    for stops in itertools.count():
        run = cpu.attempt(
            f"{words} {rooms[stops % 4]} {CHECKPOINTS}",
            through=signalled(),
            ranks={1: 2, 6: 3, 7: 2, 20: 2}.get(stops),
        )
        if run.code == 0:
            break
        assert (run.code, stops < 500) == (75, True), run.err
    assert (run.out, stops > 8) == (whole, True)


@pytest.mark.parametrize("words", ["x.h5", "few.h5 x.h5 --count"])
def test_a_cell_too_dense_is_refused_with_what_would_do(warpkin, words):
    values = np.random.default_rng(0).random((90_000, 2))
    values[::3] = 0.5
    save("x.h5", values)
    save("few.h5", values[:9])
    words = f"join {words} --eps 0.0001 --count"
    run = warpkin.attempt(f"{words} {little_memory(warpkin.backend, 2e6)}", ranks=2)
    (message,) = run.messages("error")
    assert (run.code, "--index none" in message) == (4, True)
    enough = message.split("give each rank ")[1].split()[0]
    run = warpkin(f"{words} --memory {enough}", ranks=2)
    assert int(run.summary["tiles"]) > 1
    assert run.summary["pairs"] == warpkin(words).summary["pairs"]


@pytest.mark.sample(cpu=1)
def test_the_first_set_s_degrees_count_without_a_grid(warpkin):
    """Its 100,000 points take 1.6 MB, which ranks share."""
    save("x.h5", points(1, 100_000, 2))
    words = f"join x.h5 {save('few.h5', points(2, 9, 2))} --eps 0.01 --index none --count"
    little = f"{words} {little_memory(warpkin.backend, 1e6)}"
    warpkin.refuses(4, ["--memory is too small"], f"{little} -o -")
    assert warpkin(f"{little} -o -", ranks=2).out == warpkin(f"{words} -o -").out
    assert warpkin(little).summary["tiles"] == "1"


def test_a_dense_cell_of_the_first_set_is_cut(warpkin):
    save("same.h5", np.full((5000, 2), 0.5))
    words = f"join same.h5 {save('b.h5', points(2, 40, 2))} --eps 0.01 -o -"
    assert warpkin(f"{words} {little_memory(warpkin.backend, 50_000)}").out == warpkin(words).out


def test_the_size_is_stated_before_any_pair(warpkin):
    words = f"join {save('a.h5', points(1, 3000, 2))} --eps 0.03 -o -"
    merged = ["sh", "-c", 'exec "$@" 2>&1', "sh"]
    run = warpkin(f"{words} {little_memory(warpkin.backend, 35_000)}", through=merged)
    assert run.out.startswith(f"warpkin: {run.summary['pairs']} pairs will take")


@pytest.mark.usefixtures("without_gpu")
def test_a_region_larger_than_the_gpu_goes_in_tiles(warpkin):
    words = f"join {save('x.h5', np.random.default_rng(0).random((12_000, 2)))} --eps 0.002 -o -"
    run = Warpkin("cuda", EMULATED)(words, env={"WARPKIN_EMULATED_MEMORY": "800000"})
    assert int(run.summary["tiles"]) > 2
    assert run.out == warpkin(words).out


@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer cannot start under a memory limit")
@pytest.mark.parametrize("words", ["x.h5", "few.h5 x.h5"])
@pytest.mark.sample(cpu=0, gpu=0)
def test_a_rank_stays_within_its_memory(warpkin, words):
    """Held whole, these points take over 500 MB."""
    limit = 450 << 20
    data = np.zeros((250_000, 128), "i2")
    data[:, :2] = np.random.default_rng(0).integers(-9999, 9999, (250_000, 2))
    data[177_777] = data[5]
    save("x.h5", data)
    save("few.h5", data[:40_000])
    run = Warpkin("cpu")(
        f"join {words} --eps 1 --precision f64 --memory 450M --threads 2 -o -",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
    )
    assert (run.summary["index"], float(run.summary["peak_memory_mb"]) * 1e6 < limit) == (
        "grid",
        True,
    )
    assert "\n5,177777,0\n" in run.out


def test_a_set_that_fits_without_a_grid_is_not_read_again(warpkin):
    """It has room twice over, but not for a grid."""
    save("x.h5", walks(0, 20_000, 50))
    words = f"join {save('few.h5', walks(1, 2, 50))} x.h5 --metric dtw --eps 1 --count"
    words += " --threads 2"  # each has buffers of its own
    counted = ["sh", "-c", '"$@" && cat /proc/$$/io', "sh"]
    run = Warpkin("cpu")(f"{words} {little_memory('cpu', 9e6)}", through=counted)
    assert run.summary["tiles"] == "1"
    assert 1 < int(run.summary["rchar"]) / Path("x.h5").stat().st_size < 1.5
