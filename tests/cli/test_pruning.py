"""Pruning never changes a table, however hostile the data; and it does prune."""

import numpy as np
import pytest

from definition import znorm
from harness import EMULATED, Warpkin, save, walks

STAGES = ("by_bounds", "by_screen", "by_abandoning", "exactly")


def hostile(kind, seed, count, channels, length):
    rng = np.random.default_rng(seed)
    series = walks(seed, count, channels, length).astype("f4")
    if kind in ("duplicates", "one step apart"):
        series = walks(0, 9, channels, length).astype("f4")[rng.integers(9, size=count)]
    if kind == "one step apart":
        series = np.where(rng.random(series.shape) < 0.02, np.nextafter(series, 0), series)
    if kind == "spike":
        series[count // 2, 0, length // 2] = 1e13
    return {
        "offset": series + 1e6,
        "microvolts": series * 4e3,
        "volts": series * 1e-9,
        "uneven channels": series * 1e4 ** (np.arange(channels) % 3 - 1)[:, None],
        "constant": np.zeros_like(series),
    }.get(kind, series)


KINDS = [
    "duplicates",
    "one step apart",
    "offset",
    "microvolts",
    "volts",
    "spike",
    "uneven channels",
    "constant",
]
SETTINGS = [
    (1, 70, "knn -k 3 --test b.h5"),
    (1, 128, "knn -k 1 --radius 9"),
    (1, 33, "knn -k 2 --test b.h5 --precision f64"),
    (3, 40, "classify -k 1,5 --folds 4"),
    (3, 40, "knn -k 2 --metric dtw-i --sum-roots --test b.h5"),
    (9, 50, "classify --folds loo --radius 5,none"),
    (20, 24, "knn -k 4 --test b.h5"),
    (9, 30, "classify --folds 3 --precision f64"),
    (5, 16, "classify --folds 3 --radius auto"),
    (3, 100, "knn -k 3 --metric ed --test b.h5"),
    (1, 16, "knn -k 2 --rotate --test b.h5"),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("channels", "length", "words"), SETTINGS)
@pytest.mark.sample(cpu=8, gpu=12)
def test_pruning_changes_no_table(warpkin, kind, channels, length, words):
    save("a.h5", hostile(kind, 1, 300, channels, length), np.arange(300) % 3)
    save("b.h5", hostile(kind, 2, 40, channels, length))
    plain = warpkin(f"{words} --train a.h5 -o - --no-prune")
    assert (plain.summary["strategy"], plain.summary["settled_exactly"]) == (
        "every cell",
        "1.000000",
    )
    for way in ("bounds", "screen" if warpkin.backend == "cuda" else "auto"):
        assert warpkin(f"{words} --train a.h5 -o - --prune {way}").out == plain.out


@pytest.mark.sample(cpu=1)
def test_unequal_lengths(warpkin):
    rng = np.random.default_rng(0)
    save("a.h5", [walks(i, 2, rng.integers(20, 90)) for i in range(400)])
    for options in ("", "--radius 4", "--metric dtw-i"):
        words = f"knn -k 3 --train a.h5 -o - {options}"
        plain = warpkin(words, "--no-prune").out
        assert warpkin(words, "--prune", "bounds", ranks=3).out == plain
        assert warpkin(words, "--prune", "screen").out == plain


def begun(run):
    return sum(float(run.summary[f"settled_{stage}"]) for stage in STAGES[2:])


@pytest.mark.parametrize("words", ["knn -k 1 --test b.h5", "classify -k 3 --folds 10 --radius 10%"])
def test_the_program_chooses_to_prune_walks_and_says_how(warpkin, words):
    count = 30_000 if warpkin.backend == "cuda" else 2000
    save("a.h5", znorm(walks(0, count, 128)), np.arange(count) % 3)
    save("b.h5", znorm(walks(1, count // 10, 128)))
    run = warpkin(f"{words} --train a.h5 -o -")
    assert run.summary["strategy"] != "every cell"
    assert sum(float(run.summary[f"settled_{stage}"]) for stage in STAGES) == pytest.approx(
        1, abs=1e-5
    )
    assert begun(run) < 0.4
    assert run.out == warpkin(f"{words} --train a.h5 -o - --no-prune").out


@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_few_more_than_k_pairs_of_a_series_are_computed():
    """In thin slices, each would fill every column's list anew."""
    count, k = 128, 10
    save("a.h5", walks(0, count, 1, 16))
    words = f"knn --train a.h5 -k {k} --prune screen -o -"
    run = Warpkin("cuda", EMULATED)(words)
    assert k <= begun(run) * int(run.summary["pairs"]) / count + 0.01 < 1.2 * k
    assert run.out == Warpkin("cpu")(words).out


@pytest.mark.usefixtures("with_gpu")
def test_a_gpu_keeps_the_limits_of_many_neighbours_tight(warpkin):
    count, k = 10_000, 100
    words = f"knn --train {save('a.h5', walks(0, count, 9, 128))} -k {k} -o -"
    run = warpkin(words)
    assert begun(run) * int(run.summary["pairs"]) / count < 2.5 * k
    assert run.out == warpkin(f"{words} --no-prune").out


@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_the_radii_share_one_screen():
    save("a.h5", walks(0, 40, 3, 12), np.arange(40) % 3)
    words = "classify --train a.h5 --folds 4 --radius auto -o -"
    run, plain = Warpkin("cuda", EMULATED)(f"{words} --prune screen"), Warpkin("cpu")(words)
    assert (run.out, run.summary["radius_accuracy"]) == (
        plain.out,
        plain.summary["radius_accuracy"],
    )
    assert begun(run) < 0.1
    assert int(run.summary["pairs"]) < 1.1 * int(plain.summary["pairs"])


def mixed(series, channels, noise):
    """Makes `channels` from the few of `series`, as electrodes pick up a few sources."""
    weights = np.random.default_rng(0).standard_normal((channels, series.shape[1]))
    many = weights @ series
    return many * (1 + noise * np.random.default_rng(len(series)).standard_normal(many.shape))


def rough(seed, count, sources, length):
    """Series of unlike levels, too rough for boxes."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((count, sources, length)) + rng.standard_normal((count, sources, 1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("noise", [0, 1e-7])
@pytest.mark.parametrize(
    "words",
    [
        "knn -k 2 --test b.h5",
        "knn -k 1 --test b.h5 --precision f64",
        "classify --folds 5 --radius 6",
        "knn -k 1 --test b.h5 --metric dtw-i --sum-roots",
    ],
)
@pytest.mark.sample(cpu=4, gpu=4)
def test_channels_that_are_nearly_copies_change_no_table(warpkin, kind, noise, words):
    save("a.h5", mixed(hostile(kind, 1, 200, 3, 40), 16, noise), np.arange(200) % 3)
    save("b.h5", mixed(hostile(kind, 2, 60, 3, 40), 16, noise))
    plain = warpkin(f"{words} --train a.h5 -o - --no-prune").out
    for way in ("bounds", "screen") if warpkin.backend == "cuda" else ("bounds",):
        assert warpkin(f"{words} --train a.h5 -o - --prune {way}").out == plain


@pytest.mark.usefixtures("warpkin", "without_gpu")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("noise", [0, 1e-7])
@pytest.mark.parametrize(
    ("length", "words"),
    [
        (33, "knn -k 2 --test b.h5"),
        (20, "knn -k 1 --test b.h5 --precision f64"),
        (34, "classify --folds 3 --radius 5"),
        (9, "classify --folds 3 --radius auto"),
    ],
)
@pytest.mark.sample(cpu=6)
def test_the_gpus_cascade_changes_no_table(kind, noise, length, words):
    save("a.h5", mixed(hostile(kind, 1, 18, 3, length), 16, noise), np.arange(18) % 3)
    save("b.h5", mixed(hostile(kind, 2, 5, 3, length), 16, noise))
    gpu = Warpkin("cuda", EMULATED)
    run = gpu(f"{words} --train a.h5 -o - --prune bounds")
    if "auto" not in words:  # which may end at radius 0, where there is no cascade
        assert run.summary["strategy"].endswith("11 principal components, then a screen")
    assert run.out == gpu(f"{words} --train a.h5 -o - --no-prune").out


def smooth_and_mixed(count, length):
    """Twenty sources, of which the first few are strong, in 64 channels."""
    sources = znorm(walks(0, count, 20, length)) / np.arange(1, 21)[:, None] ** 0.5
    return mixed(sources, 64, 0.01).astype("f4")


@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_each_stage_of_the_gpus_cascade_settles_pairs():
    series = smooth_and_mixed(34, 40)
    words = f"knn --train {save('a.h5', series[:30])} --test {save('b.h5', series[30:])} -o -"
    run = Warpkin("cuda", EMULATED)(f"{words} --prune bounds")
    bounds, screen, _, exactly = (float(run.summary[f"settled_{stage}"]) for stage in STAGES)
    assert bounds > 0.5
    assert screen > 0
    assert bounds + screen + exactly == pytest.approx(1, abs=1e-5)
    assert run.out == Warpkin("cpu")(words).out


@pytest.mark.usefixtures("with_gpu")
def test_a_gpu_chooses_to_project_long_series_of_a_few_sources(warpkin):
    series = smooth_and_mixed(600, 2000)
    words = f"knn --train {save('a.h5', series[:320])} --test {save('b.h5', series[320:])} -o -"
    run = warpkin(words)
    assert "principal components" in run.summary["strategy"]
    assert begun(run) < 0.03
    assert run.out == warpkin(f"{words} --no-prune").out


@pytest.mark.parametrize("words", ["--test b.h5 --threads 1", "--radius 60 --threads 5"])
def test_the_cpu_projects_channels_that_share_a_few_sources(warpkin, words):
    """The pairs are long enough that the threads share a query's."""
    series = mixed(rough(0, 125, 5, 200), 64, 0.05)
    series = [one[:, i % 9 :] for i, one in enumerate(series)]
    save("a.h5", series[:100])
    save("b.h5", series[100:])
    run = warpkin(f"knn --train a.h5 -o - {words}")
    assert run.out == warpkin(f"knn --train a.h5 -o - {words} --no-prune").out
    if warpkin.backend == "cpu":
        assert "principal components" in run.summary["strategy"]
        assert begun(run) < 0.5


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("words", ["knn -k 1", "classify -k 2 --folds 3"])
def test_many_threads_prune_long_pairs_of_one_set_as_well_as_one_does(warpkin, words):
    """Many threads take many rows at once, before any column has a limit."""
    series = mixed(rough(0, 120, 3, 160), 64, 0.05)
    words += f" --train {save('a.h5', series, np.arange(120) % 3)} -o -"
    one, many = (warpkin(f"{words} --threads {threads}") for threads in (1, 16))
    assert one.out == many.out == warpkin(f"{words} --no-prune").out
    assert "principal components" in many.summary["strategy"]
    assert begun(many) < 1.15 * begun(one)


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("words", ["knn -k 1", "classify -k 2 --folds 3 --precision f64"])
@pytest.mark.sample(cpu=4)
def test_guesses_for_the_columns_of_long_pairs_change_no_table(warpkin, kind, words):
    save("a.h5", mixed(hostile(kind, 1, 33, 3, 256), 16, 1e-7), np.arange(33) % 3)
    words += " --train a.h5 -o - --threads 4"
    assert warpkin(f"{words} --prune bounds").out == warpkin(f"{words} --no-prune").out


@pytest.mark.parametrize("sources", [4, 32])
@pytest.mark.sample(cpu=1)
def test_noise_is_not_projected(warpkin, sources):
    """Not even if its channels are correlated: all its pairs cost nearly the same."""
    rng = np.random.default_rng(0)
    noise = mixed(rng.standard_normal((204, sources, 300)), 32, 0)
    noise += 0.25 * noise.std() * rng.standard_normal(noise.shape) * (1 + sources // 4)
    save("a.h5", noise[:200])
    save("b.h5", noise[200:])
    assert "principal" not in warpkin("knn --train a.h5 --test b.h5 -o r.csv").summary["strategy"]


@pytest.mark.usefixtures("without_gpu")
def test_boxes_are_chosen_although_similar_series_lie_together(warpkin):
    """As overlapping windows do. A sample of adjacent series would show no near neighbours."""
    shapes = walks(0, 5, 128)
    noise = 0.05 * np.random.default_rng(1).standard_normal((1532, 128))
    save("a.h5", np.repeat(shapes, 300, axis=0) + noise[:1500])
    save("b.h5", shapes[0] + noise[1500:])
    run = warpkin("knn --train a.h5 --test b.h5 -o -")
    assert "boxes" in run.summary["strategy"]
    assert begun(run) < 0.3


@pytest.mark.sample(cpu=1)
def test_boxes_are_not_chosen_for_noise(warpkin):
    warpkin("generate noise --count 2000 --length 64 -o a.h5")
    assert "boxes" not in warpkin("knn --train a.h5 -o r.csv").summary["strategy"]


@pytest.mark.usefixtures("with_gpu")
@pytest.mark.parametrize(("kind", "strategy"), [("noise", "every cell"), ("walk", "screen")])
def test_long_trials_are_screened_unless_they_are_noise(warpkin, kind, strategy):
    for seed, count in enumerate((278, 100)):
        warpkin(
            f"generate {kind} --count {count} --channels 64 --length 3000 --seed {seed}",
            "-o",
            f"{seed}.h5",
        )
    chosen = warpkin("knn --train 0.h5 --test 1.h5 --znorm -o r.csv").summary["strategy"]
    assert strategy in chosen
    assert "principal" not in chosen


def test_ranks_prune_by_each_others_neighbours(warpkin):
    """Only the first rank has anything near the queries, so the others alone would prune little."""
    rng = np.random.default_rng(0)
    series = rng.standard_normal((8400, 32)) + 5 * (np.arange(8400) >= 2100)[:, None]
    save("a.h5", series)
    save("b.h5", rng.standard_normal((50, 32)))
    save("far.h5", series[2100:4200])
    words = "knn -k 2 --test b.h5 --prune bounds -o - --train"
    assert begun(warpkin(words, "far.h5")) > 0.4
    run = warpkin(words, "a.h5", ranks=4)
    assert begun(run) < 0.35
    assert run.out == warpkin(words, "a.h5", "--no-prune").out
