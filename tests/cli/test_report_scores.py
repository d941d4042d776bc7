"""Reports of predictions: the headline's setting, scores by group, and regressions."""

import h5py
import numpy as np
import pytest
from test_report import classes, columns, copy_sample, replace

from harness import save, walks
from report_page import (
    assert_at,
    assert_histogram,
    attribute,
    draw,
    notes,
    number,
    section,
    table,
    words,
)


def setting(page):
    return words(page.find(".//p[@id='setting']"))


def headlines(page):
    return {words(card.find("dt")): words(card.find("dd")) for card in page.findall(".//dl/div")}


def assert_scores(element, parts, scores, tolerance=0.0051):
    """Each row has the count and the score of its part, which `scores` gives from a mask."""
    rows = table(element)[1:]
    names = np.array([str(part) for part in parts])
    assert sorted(row[0] for row in rows) == sorted(set(names))
    for name, count, score, _ in rows:
        assert number(count) == np.sum(names == name)
        assert number(score) == pytest.approx(scores(names == name), abs=tolerance)


def write_result(summary, **datasets):
    with h5py.File("result.h5", "w") as file:
        file.attrs.update(format="warpkin result", format_version=1, summary=summary)
        file.update(datasets)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-k 5,1,3 --radius 2,none", "k = 5, radius = 2, metric = dtw. That is the first of 6 "),
        ("--metric twe", "k = 1, radius = none, metric = twe:nu=0.001,lambda=1,cost=absolute."),
    ],
)
def test_the_headline_names_its_setting(warpkin, options, expected):
    classes("train.h5", 1, 40, [1, 2, 3])
    warpkin(f"classify --train train.h5 --folds 2 {options} -o result.h5")
    said = setting(draw(warpkin))
    assert expected in said
    assert ("first of" in said) == ("first of" in expected)


def with_groups(path, seed, count, labels, groups):
    with h5py.File(classes(path, seed, count, labels), "r+") as file:
        file["groups"] = np.random.default_rng(seed).choice(groups, count)


def cells(name):
    return columns(name)[0].astype(str)


def accuracy_of(right):
    return lambda rows: 100 * right[rows].mean()


def rmse_of(errors):
    return lambda rows: np.sqrt(np.mean(errors[rows] ** 2))


@pytest.mark.parametrize(
    "groups", [[3, 20, 100, 7], [b"<b>ann", b"a/" * 40 + b"bob", b"a/" * 40 + b"cy"]]
)
@pytest.mark.parametrize("split", ["--folds 2 --by-group", "--test test.h5"])
def test_each_subject_has_its_accuracy(warpkin, groups, split):
    with_groups("train.h5", 1, 60, [1, 2, 3, 4, 5], groups)
    with_groups("test.h5", 2, 70, [1, 2, 3, 4, 5], groups)
    warpkin(f"classify --train train.h5 {split} -k 5,1,3 --radius 1,none -o result.h5")
    drawn = section(draw(warpkin), "groups")
    first = slice(0, len(cells("k")) // 2, 3)
    right = (cells("label") == cells("prediction"))[first]
    assert_scores(drawn, cells("group")[first], accuracy_of(right))
    assert [row[0] for row in table(drawn)[1:]] == list(np.sort(groups).astype(str))


@pytest.mark.parametrize("split", ["--folds 3", "--test test.h5"])
def test_resamples_are_pooled_and_listed(warpkin, split):
    classes("train.h5", 1, 40, [1, 2, 3, 4, 5])
    classes("test.h5", 2, 30, [1, 2, 3, 4, 5])
    options = f"{split} -k 3,1 --radius 1,2 --resamples 4 --probabilities"
    summary = warpkin(f"classify --train train.h5 {options} -o result.h5").summary
    page = draw(warpkin)
    first = (cells("k") == "3") & (cells("radius") == "1")
    right = (cells("label") == cells("prediction"))[first]
    assert_scores(section(page, "resamples"), cells("resample")[first], accuracy_of(right))
    assert_histogram(section(page, "distances"), columns("distance")[0][first][right])
    assert headlines(page)["resample_mean"] == summary["resample_mean"]
    assert headlines(page)["accuracy"] == f"{right.mean():.4f}"
    assert "pool all resamples" in setting(page)


@pytest.mark.parametrize(
    ("options", "ks"),
    [("--metric msm:auto -k auto", 1), ("--metric dtw:auto", 1), ("--metric lcss:auto -k 3,1", 2)],
)
def test_nested_tuning_is_one_setting(warpkin, options, ks):
    classes("train.h5", 1, 60, range(8))
    warpkin(f"classify --train train.h5 --folds 4 --nested {options} -o result.h5")
    page = draw(warpkin)
    right = cells("label") == cells("prediction")
    chosen = [
        f"{metric}, k = {k}, radius = {radius}".replace("= -1", "= none")
        for metric, k, radius in zip(cells("metric"), cells("k"), cells("radius"), strict=True)
    ][::ks]
    assert len(set(chosen)) > 1
    assert_scores(section(page, "tuned"), chosen, accuracy_of(right[::ks]))
    counts = [[number(cell) for cell in row[1:-1]] for row in table(section(page, "confusion"))[1:]]
    assert (np.sum(counts), np.trace(counts)) == (60, right[::ks].sum())
    assert "inside each training part" in setting(page)
    assert section(page, "accuracy") is None
    if ks > 1:
        assert_scores(section(page, "settings"), cells("k"), accuracy_of(right))
    else:
        assert section(page, "settings") is None


def test_the_headline_has_what_tuning_chose_and_the_permutation_test(warpkin):
    classes("train.h5", 1, 40, [1, 2, 3])
    classes("test.h5", 2, 30, [1, 2, 3])
    options = "--metric msm:auto -k auto --permutations 99 -o result.h5"
    summary = warpkin(f"classify --train train.h5 --test test.h5 {options}").summary
    page = draw(warpkin)
    assert f"k = {cells('k')[0]}, radius = none, metric = msm:c=" in setting(page)
    assert "chosen by tuning" in setting(page)
    for name in ("permutations", "permutation_p", "permutation_mean"):
        assert headlines(page)[name] == summary[name]


@pytest.mark.parametrize("classifier", ["centroid", "softmax"])
def test_a_model_has_no_k_and_perhaps_no_distances(warpkin, classifier):
    rng = np.random.default_rng(0)
    label, guess, group = rng.integers(3, size=(3, 50))
    more = {"distance": rng.uniform(size=50)} if classifier == "centroid" else {}
    more |= {"label": label, "prediction": guess, "group": group}
    write_result(f"classifier: {classifier}\n", test=np.arange(50), **more)
    page = draw(warpkin)
    assert setting(page).endswith(f"are for classifier = {classifier}.")
    assert_scores(section(page, "groups"), group, accuracy_of(label == guess))
    assert section(page, "accuracy") is None
    assert ("nearest centroid" in words(page)) == (classifier == "centroid")


def test_a_regression_draws_predictions_against_targets(warpkin):
    with_groups("train.h5", 1, 60, np.linspace(-2, 7, 25), [1, 2, 3])
    options = "--folds 3 --by-group -k 3,1 --radius 2,none -o result.h5"
    summary = warpkin(f"regress --train train.h5 {options}").summary
    page = draw(warpkin)
    assert "regress" in words(page.find(".//h1"))
    assert all(headlines(page)[name] == summary[name] for name in ("rmse", "mae", "r2"))
    target, guess = columns("target", "prediction")
    first, errors = slice(0, 120, 2), guess - target
    scatter = section(page, "scatter")
    assert_at(scatter, "x", attribute(list(scatter.iter("circle")), "cx"), target[first])
    assert_at(scatter, "y", attribute(list(scatter.iter("circle")), "cy"), guess[first])
    assert_histogram(section(page, "errors"), errors[first])
    settings = [f"k = {k}, radius = {r}" for r in (2, "none") for _ in range(60) for k in (3, 1)]
    for name, parts, of_rows in [
        ("groups", cells("group")[first], errors[first]),
        ("settings", settings, errors),
    ]:
        assert_scores(section(page, name), parts, rmse_of(of_rows), 1e-4)


def test_a_regression_without_targets_draws_its_predictions(warpkin):
    classes("train.h5", 1, 30, [0.5, 1.5, 4.25])
    warpkin("regress --train train.h5 -k 2 -o result.h5 --test", save("t.h5", walks(2, 20, 1, 12)))
    page = draw(warpkin)
    assert_histogram(section(page, "predictions"), *columns("prediction"))
    assert section(page, "scatter") is None


def test_without_a_column_of_groups_their_folds_are_scored(warpkin):
    copy_sample("result-v1.h5", summary="by_group: yes\n")
    fold = np.arange(12) // 4
    with h5py.File("result.h5", "r+") as file:
        file.pop("fold", None)
        file["fold"] = fold
    label = columns("label")[0]
    replace(prediction=np.roll(label, 2))
    right = (label == np.roll(label, 2))[::2]
    assert_scores(section(draw(warpkin), "folds"), fold[::2], accuracy_of(right))


def test_of_many_groups_the_worst_are_listed(warpkin):
    rng = np.random.default_rng(0)
    group, guess = rng.integers(300, size=9000), rng.integers(2, size=9000)
    label = np.ones(9000, int)
    write_result("", test=np.arange(9000), label=label, prediction=guess, group=group)
    drawn = section(draw(warpkin), "groups")
    shares = 100 * (np.bincount(group, guess) / np.bincount(group))
    worst = np.argsort(shares, kind="stable")[:120]
    assert [int(row[0]) for row in table(drawn)[1:]] == list(worst)
    assert "120 worst groups" in notes(drawn)
    assert f"counting each once, is {shares.mean():.2f}%" in words(drawn)
    assert_histogram(drawn, shares)


def test_a_large_regression_is_drawn_from_a_sample(warpkin):
    target, guess = np.random.default_rng(0).normal(50, 9, (2, 5001))
    write_result("", test=np.arange(5001), k=np.ones(5001, int), target=target, prediction=guess)
    page = draw(warpkin)
    dots = list(section(page, "scatter").iter("circle"))
    assert_at(section(page, "scatter"), "x", attribute(dots, "cx"), target[::4])
    assert_at(section(page, "scatter"), "y", attribute(dots, "cy"), guess[::4])
    assert "one in every 4" in notes(page)
    assert_histogram(section(page, "errors"), guess - target)
