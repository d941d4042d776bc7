"""Real data against answers that other tools computed."""

import numpy as np
import pytest

from harness import archive_sets, column, distance_matrix, read_csv

TABLES = {
    "ArrowHead": ["dtw_full", "dtw_r25", "ed"],
    "GunPoint": ["dtw_full", "dtw_r15", "dtw_r4", "ed"],
    "ItalyPowerDemand": ["dtw_full", "dtw_r2", "ed"],
    "BasicMotions": ["dtwd_full", "dtwd_full_znorm", "dtwd_r10", "ed", "ed_znorm"],
    "FingerMovements": ["dtwd_full", "dtwd_full_znorm", "dtwd_r5", "ed", "ed_znorm"],
    "JapaneseVowels": ["dtwd_full", "dtwd_r3"],
    "har_sample": ["dtwd_full", "dtwd_full_znorm", "dtwd_r12", "ed"],
    "mtss_rm_2": ["dtwd_full", "dtwd_r15", "ed"],
}
BLOCKS = {
    "BasicMotions": ["dtwd_full", "dtwd_full_znorm", "dtwd_r10"],
    "FingerMovements": ["dtwd_full"],
    "JapaneseVowels": ["dtwd_full", "dtwd_r3"],
    "mtss_rm_2": ["dtwd_full"],
    "GunPoint": ["dtw_full", "dtw_r15", "ed"],
}
# Neighbours closer together than this may change places.
TOLERANCE = {"f32": 1e-5, "f64": 1e-12}


def cases(measures_by_set):
    return [(name, measure) for name, measures in measures_by_set.items() for measure in measures]


def options_for(measure):
    kind, *details = measure.split("_")
    options = ["--metric", "ed" if kind == "ed" else "dtw"]
    for detail in details:
        if detail == "znorm":
            options.append("--znorm")
        elif detail != "full":
            options += ["--radius", detail[1:]]
    return options


@pytest.mark.parametrize("precision", TOLERANCE)
@pytest.mark.parametrize(("name", "measure"), cases(TABLES))
def test_neighbours_and_predictions(warpkin, shared, name, measure, precision):
    expected = read_csv(shared / "expected" / "knn" / f"{name}.{measure}.csv")
    options = [*archive_sets(shared, name), *options_for(measure), "--precision", precision]
    clear = column(expected, "gap") > TOLERANCE[precision]
    assert clear.mean() > 0.95

    found = column(warpkin("knn -k 5 -o -", *options).rows, "neighbor", int).reshape(-1, 5)
    wanted = np.stack([column(expected, f"nn{rank}", int) for rank in range(1, 6)], axis=1)
    np.testing.assert_array_equal(found[clear], wanted[clear])

    rows = warpkin("classify -k 1,3,5 -o -", *options).rows
    for place, k in enumerate([1, 3, 5]):
        predicted = column(rows[place::3], "prediction", str)
        np.testing.assert_array_equal(predicted[clear], column(expected, f"k{k}", str)[clear])
    np.testing.assert_array_equal(column(rows[::3], "label", str), column(expected, "label", str))
    np.testing.assert_allclose(column(rows[::3], "distance"), column(expected, "dist1"), rtol=1e-5)


@pytest.mark.parametrize(("name", "measure"), cases(BLOCKS))
def test_distances_to_the_last_digits(warpkin, shared, name, measure):
    expected = np.loadtxt(shared / "expected" / "blocks" / f"{name}.{measure}.csv", delimiter=",")
    sets = archive_sets(shared, name)
    count = warpkin("info", sets[1], *sets[4:]).summary["series"]
    rows = warpkin("knn --precision f64 -o - -k", count, *sets, *options_for(measure)).rows
    np.testing.assert_allclose(distance_matrix(rows)[:10, :10], expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "accuracy"),
    [
        ("GunPoint", "0.9067"),
        ("ArrowHead", "0.7029"),
        ("BasicMotions", "0.9750"),
        ("FingerMovements", "0.5300"),
    ],
)
def test_published_accuracy_under_mpirun(warpkin, shared, name, accuracy):
    assert warpkin("classify", *archive_sets(shared, name), ranks=2).summary["accuracy"] == accuracy


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("GunPoint", ".txt", ".txt"),
        ("GunPoint", ".arff", ".ts"),
        ("ArrowHead", ".arff", ".arff"),
        ("ItalyPowerDemand", ".arff", ".arff"),
        ("BasicMotions", ".arff", ".arff"),
        ("GunPoint", ".tsv", ".ts"),
        ("ArrowHead", ".tsv", ".ts"),
    ],
)
def test_every_form_gives_the_table_of_the_ts_form(warpkin, shared, name, train, test):
    table = warpkin("classify -k 1,3 -o -", *archive_sets(shared, name, train, test)).out
    assert table == warpkin("classify -k 1,3 -o -", *archive_sets(shared, name)).out
