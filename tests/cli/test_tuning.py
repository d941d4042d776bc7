"""Tuning chooses what a plain search over every setting would, and never sees what it is scored on.

The expected choice comes from a matrix of all distances at each setting, and from NumPy's votes.
"""

from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import archive_sets, column, little_memory, save, walks

COUNT, LENGTH = 30, 20
LABELS = np.arange(COUNT) % 3
GROUPS = np.arange(COUNT) // 6


def series(seed, count=COUNT):
    """Three shapes, shifted and in enough noise for the settings to differ."""
    random = np.random.default_rng(seed)
    phases = np.arange(LENGTH) * (0.4 + 0.15 * LABELS[:count, None]) + random.random((count, 1)) * 3
    return (np.sin(phases) + 0.5 * random.standard_normal((count, LENGTH))).astype("f4")


def save_sets():
    save("a.h5", series(0), LABELS)
    save("b.h5", series(1, 12), LABELS[:12])
    np.savetxt("groups.txt", GROUPS, "%d")


def usual_grid(name, data):
    """The settings of docs/tuning.md, in order, as (--metric, radius)."""
    data = data.astype("f8")
    levels = np.linspace(data.std() / 5, data.std(), 10)
    radii = sorted({step * LENGTH // 36 for step in range(10)})
    euclidean = ((data[:, None] - data[None]) ** 2).sum() / (len(data) * (len(data) - 1))
    decades = [np.linspace(10.0**e, 10.0 ** (e + 1), 26)[1:] for e in (-1, 0, 1)]
    stiffnesses = [1e-5, 1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.05, 0.1, 0.5, 1]
    if name in ("dtw", "ddtw"):
        return [(name, radius) for radius in range(LENGTH)]
    if name in ("erp", "lcss", "edr"):
        key = "g" if name == "erp" else "eps"
        return [(f"{name}:{key}={level:.6g}", radius) for level in levels for radius in radii]
    parameters = {
        "wdtw": [f"g={step / 100}" for step in range(100)],
        "wddtw": [f"g={step / 100}" for step in range(100)],
        "adtw": [f"penalty={euclidean * (step / 100) ** 5:.6g}" for step in range(1, 101)],
        "msm": [f"c={c:.6g}" for c in np.concatenate([np.linspace(0.01, 0.1, 25), *decades])],
        "twe": [f"nu={nu},lambda={v:.6g}" for nu in stiffnesses for v in np.linspace(0, 0.1, 10)],
        "soft-dtw": [f"gamma={gamma:.6g}" for gamma in np.logspace(-3, 1, 15)],
    }
    return [(f"{name}:{text}", "none") for text in parameters[name]]


def distances(warpkin, metric, radius):
    warpkin(f"matrix a.h5 --metric {metric} --radius {radius} --backend reference -o d.h5")
    with h5py.File("d.h5") as file:
        return file["distance"][:]


def nearest(matrix, units, k):
    """Each series' k nearest outside its own unit."""
    return np.argsort(np.where(units[:, None] == units, np.inf, matrix), kind="stable")[:, :k]


def correct(matrix, units, k):
    """A Counter keeps first appearances in order, so a tie goes to the nearest member."""
    votes = [Counter(LABELS[row]).most_common(1)[0][0] for row in nearest(matrix, units, k)]
    return int((votes == LABELS).sum())


METRICS = ["dtw", "ddtw", "wdtw", "wddtw", "adtw", "erp", "lcss", "edr", "msm", "twe", "soft-dtw"]


@pytest.mark.sample(cpu=4, gpu=0)
@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("name", METRICS)
def test_the_choice_is_the_first_best_of_the_usual_grid(warpkin, name):
    save_sets()
    grid = usual_grid(name, series(0))
    matrices = [distances(warpkin, *setting) for setting in grid]
    for options, units, ks in [
        ("", np.arange(COUNT), [1]),
        ("-k 3 --groups groups.txt", GROUPS, [3]),
        ("-k auto", np.arange(COUNT), range(1, 26)),
    ]:
        counts = np.array([[correct(matrix, units, k) for matrix in matrices] for k in ks])
        assert counts.min() < counts.max()
        best_k, best = np.unravel_index(counts.argmax(), counts.shape)
        words = "classify --train a.h5 --test b.h5 -o -"
        tuned = warpkin(f"{words} --metric {name}:auto {options}")
        metric, radius = grid[best]
        fixed = warpkin(f"{words} --metric {metric} --radius {radius} -k {ks[best_k]}")
        assert tuned.out == fixed.out
        for line in ("metric", "radius", "k"):
            assert tuned.summary[line] == fixed.summary[line]
        assert tuned.summary["tuning_accuracy"] == f"{counts.max() / COUNT:.4f}"
        assert tuned.summary["tuning_settings"] == str(len(grid))


@pytest.mark.sample(cpu=3, gpu=6)
@pytest.mark.parametrize("name", [*METRICS, "wdtw-i", "twe-i"])
def test_the_choice_is_the_same_everywhere(warpkin, gpu, name):
    """A regression's error depends on every neighbour's distance at the chosen setting."""
    random = np.random.default_rng(3)
    lengths = random.integers(9, 15, 24) if "w" not in name else [12] * 24
    save("a.h5", [walks(i, 2, n) for i, n in enumerate(lengths)], random.random(24))
    words = f"regress --train a.h5 --folds 3 --metric {name}:auto -k 2 --vote distance -o -"
    runs = [
        warpkin(f"{words} --backend reference"),
        warpkin(words, ranks=3),
        warpkin(f"{words} --query-groups 1 --no-prune", ranks=2),
        warpkin(f"{words} {little_memory(warpkin.backend, 3000)}"),
        gpu(words),
    ]
    assert len({(run.out, run.summary["metric"], run.summary["tuning_rmse"]) for run in runs}) == 1


def test_threads_share_the_candidates_of_a_large_set(warpkin):
    save("a.h5", walks(0, 400, 6), np.arange(400) / 7)
    words = "regress --train a.h5 --folds 2 --metric msm:auto -k 3 --vote distance -o - --threads"
    one, many = warpkin(f"{words} 1"), warpkin(f"{words} 4")
    assert (one.out, one.summary["tuning_rmse"]) == (many.out, many.summary["tuning_rmse"])


def test_k_alone_is_chosen_by_the_least_error(warpkin):
    data = series(0)
    targets = data[:, :5].mean(axis=1).astype("f8")
    save("a.h5", data, targets)
    lists = nearest(distances(warpkin, "dtw", 2), np.arange(COUNT), 25)
    errors = [
        np.sqrt(((targets[lists[:, :k]].mean(1) - targets) ** 2).mean()) for k in range(1, 26)
    ]
    run = warpkin("regress --train a.h5 --folds loo --radius 2 -k auto")
    assert int(run.summary["k"]) == np.argmin(errors) + 1 > 1
    assert float(run.summary["tuning_rmse"]) == pytest.approx(min(errors), 1e-5)
    assert "flatters" in run.err


def test_k_stays_below_what_the_folds_leave(warpkin):
    save("a.h5", series(0)[:6], LABELS[:6])
    assert int(warpkin("classify --train a.h5 --folds 2 -k auto").summary["k"]) <= 3


@pytest.mark.parametrize("groups", ["", "--groups groups.txt"])
def test_nested_tuning_is_a_run_on_each_part(warpkin, groups):
    save_sets()
    tuning = "--metric msm:auto -k auto -o -"
    nested = warpkin(f"classify --train a.h5 --folds 3 --nested {tuning} {groups}", ranks=2)
    assert (nested.summary["tuning"], nested.summary["metric"]) == ("nested", "msm:auto")
    assert all("ranks share the GPU" in text for text in nested.messages("warning"))
    for fold in "012":
        rows = [row for row in nested.rows if row["fold"] == fold]
        held = column(rows, "test", int)
        rest = np.setdiff1d(np.arange(COUNT), held)
        save("rest.h5", series(0)[rest], LABELS[rest])
        save("held.h5", series(0)[held], LABELS[held])
        np.savetxt("groups.txt", GROUPS[rest], "%d")
        alone = warpkin(f"classify --train rest.h5 --test held.h5 {tuning} {groups}")
        assert {row["metric"] for row in rows} == {alone.summary["metric"]}
        assert [*column(rows, "neighbor", int)] == [*rest[column(alone.rows, "neighbor", int)]]
        for name in ("k", "prediction", "distance"):
            assert [row[name] for row in rows] == [row[name] for row in alone.rows]


def test_tuning_across_a_set_s_own_groups_is_warned_of(warpkin, shared):
    sets = archive_sets(shared, "har_sample")
    assert "--by-group" in warpkin("classify --metric ed -k auto", *sets).err
    kept = warpkin("classify --metric ed -k auto --by-group", *sets)
    assert (kept.summary["tuning"], kept.messages("warning")) == ("by group", [])


def test_gunpoint_gets_its_published_window(warpkin, shared):
    """The UCR archive lists a learned window of 0, with 13 errors."""
    summary = warpkin("classify --metric dtw:auto", *archive_sets(shared, "GunPoint")).summary
    assert (summary["radius"], summary["correct"]) == ("0", "137")


def test_long_series_widen_the_precision_or_shorten_the_grid_of_wdtw(warpkin):
    save("a.h5", walks(0, 6, 200), LABELS[:6])
    words = "classify --train a.h5 --folds loo --metric wdtw:auto"
    wide, narrow = warpkin(words), warpkin(f"{words} --precision f32")
    assert (wide.summary["precision"], wide.summary["tuning_settings"]) == ("f64", "100")
    assert narrow.summary["tuning_settings"] == "41"
    assert "only up to 0.4," in narrow.err


def test_a_given_radius_and_cost_stay(warpkin):
    save_sets()
    run = warpkin("classify --train a.h5 --test b.h5 --metric erp:auto,cost=squared --radius 3")
    assert (run.summary["radius"], run.summary["tuning_settings"]) == ("3", "10")
    assert run.summary["metric"].endswith("cost=squared")


@pytest.mark.parametrize("name", ["adtw", "lcss", "erp", "wdtw", "dtw"])
def test_equal_series_of_one_sample_are_tuned_without_nan(warpkin, name):
    save("a.h5", np.ones((4, 1, 1)), [0, 1, 0, 1])
    run = warpkin(f"classify --train a.h5 --folds loo --metric {name}:auto -o -")
    assert "nan" not in (run.out + run.err).lower()


def test_what_cannot_be_tuned_is_refused(warpkin):
    save_sets()
    Path("one.txt").write_text("s\n" * COUNT)
    words = "classify --train a.h5 --test b.h5"
    for code, mention, options in [
        (2, "nothing to tune", "--metric ed:auto"),
        (2, "auto chooses every", "--metric msm:auto,c=1"),
        (2, "chooses the radius", "--metric dtw:auto --radius 3"),
        (2, "chooses the radius", "--metric dtw:auto --slope 2"),
        (2, "--radius auto", "--metric msm:auto --radius auto"),
        (2, "one radius", "-k auto --radius 1,2"),
        (2, "--nested", "-k auto --nested"),
        (2, "--by-group", "--groups groups.txt"),
        (3, "no groups", "-k auto --by-group"),
        (3, "one group", "-k auto --groups one.txt"),
        (3, "outside the largest fold", "--radius auto -k 25 --groups groups.txt"),
    ]:
        warpkin.refuses(code, [mention], f"{words} {options}")
    warpkin.refuses(2, ["tunes by labels", "knn"], "knn --train a.h5 --metric msm:auto")
