"""A join's table does not depend on ranks, threads or devices, and ranks share its work evenly."""

import resource
from pathlib import Path

import numpy as np
import pytest

from harness import Warpkin, save, walks


def skewed_points(seed, count, dimensions):
    """A fifth of them are one point, so that ranks share a cell."""
    points = np.random.default_rng(seed).exponential(1, (count, dimensions))
    points[::5] = 0.5
    return points


@pytest.mark.parametrize(
    ("dimensions", "words"),
    [
        (1, "a.h5 --eps 0.01"),
        (2, "a.h5 --eps 0.2"),
        (2, "a.h5 --eps 0.2 --count"),
        (5, "a.h5 --eps 0.8 --precision f64"),
        (3, "a.h5 b.h5 --eps 0.4"),
        (3, "b.h5 a.h5 --eps 0.4 --count"),
        (3, "a.h5 --eps 0.4 --index none"),
        (12, "a.h5 --eps 2 --metric dtw --count"),
        (12, "a.h5 b.h5 --eps 2 --metric dtw --radius 2"),
    ],
)
@pytest.mark.sample(cpu=1)
def test_one_table_everywhere(warpkin, dimensions, words):
    save("a.h5", skewed_points(1, 700, dimensions))
    save("b.h5", skewed_points(2, 300, dimensions))
    words = f"join -o - {words}"
    alone = warpkin(words)
    assert int(alone.summary["pairs"]) > 8500
    for ranks in (2, 3, 7):
        assert warpkin(words, ranks=ranks).out == alone.out
    assert warpkin(words, "--no-prune").out == alone.out
    assert Warpkin("cpu")(words, "--threads", 3).out == alone.out
    assert Warpkin("reference")(words).out == alone.out


@pytest.mark.parametrize("share", [None, 0, 0.4, 1])
def test_gpu_and_threads_share_the_work(gpu, share):
    words = f"join --eps 0.2 --threads 3 -o - {save('a.h5', skewed_points(1, 1500, 2))}"
    run = gpu(words, *([] if share is None else ["--gpu-share", share]))
    assert run.out == Warpkin("reference")(words).out
    if share is not None:
        assert float(run.summary["gpu_share"]) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(
    ("dimensions", "words"), [(2, "--eps 0.002"), (6, "--eps 0.012"), (2, "x.h5 --eps 0.001")]
)
@pytest.mark.sample(cpu=1)
def test_ranks_have_even_loads_on_skewed_data(warpkin, dimensions, words):
    warpkin(f"generate expo --count 100000 --length {dimensions} -o x.h5")
    found = warpkin(f"join x.h5 --count {words}", ranks=7).summary
    assert int(found["candidates_busiest_rank"]) < 1.15 * int(found["candidates_idlest_rank"])


def test_ranks_have_even_loads_within_one_set_of_series(warpkin):
    found = warpkin(
        "join --metric dtw --eps 1 --count", save("x.h5", walks(0, 4000, 8)), ranks=3
    ).summary
    assert int(found["candidates_busiest_rank"]) < 1.15 * int(found["candidates_idlest_rank"])
    assert int(found["candidates"]) < 0.55 * 4000**2


@pytest.mark.parametrize("index", ["grid", "none"])
def test_a_failed_write_ends_every_rank(warpkin, index):
    save("x.h5", np.zeros((3000, 1)))
    Path("p.csv").write_text("earlier")
    warpkin.refuses(
        4,
        ["p.csv", "cannot be written"],
        f"join x.h5 --eps 1 --backend cpu --index {index} -o p.csv",
        ranks=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (25 << 20, 25 << 20)),
    )
    assert Path("p.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))
