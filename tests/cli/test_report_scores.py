"""Reports of predictions: the headline's setting, scores by group, and regressions."""

import h5py
import numpy as np
import pytest
from test_report import classes, columns, copy_sample, replace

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


def test_without_a_column_of_groups_their_folds_are_scored(warpkin):
    copy_sample("result-v1.h5", summary="by_group: yes\n")
    fold = np.arange(12) // 4
    with h5py.File("result.h5", "r+") as file:
        file.pop("fold", None)
        file["fold"] = fold
    label = columns("label")[0]
    replace(prediction=np.roll(label, 2))
    right = (label == np.roll(label, 2))[::2]
    assert_scores(section(draw(warpkin), "folds"), fold[::2], lambda rows: 100 * right[rows].mean())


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
