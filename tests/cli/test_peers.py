"""aeon as the oracle, on the data that it ships."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from harness import column, distance_matrix


@pytest.fixture(scope="module")
def aeon(backend):
    if backend == "cuda":
        pytest.importorskip("aeon", reason="aeon is not installed on this GPU host")
    for part in ("datasets", "distances"):
        importlib.import_module(f"aeon.{part}")
    return importlib.import_module("aeon")


@pytest.mark.parametrize(
    ("name", "metric", "percent"),
    [
        ("GunPoint", "dtw", None),
        ("GunPoint", "dtw", 10),
        ("GunPoint", "ed", None),
        ("ItalyPowerDemand", "dtw", 25),
        ("BasicMotions", "dtw", None),
        ("BasicMotions", "dtw", 10),
        ("BasicMotions", "ed", None),
        ("JapaneseVowels", "dtw", None),
    ],
)
def test_distances_and_predictions_agree_with_aeon(warpkin, aeon, name, metric, percent):
    folder = Path(aeon.datasets.__file__).parent / "data" / name
    paths = [folder / f"{name}_{part}.ts" for part in ("TRAIN", "TEST")]
    (train, labels), (test, _) = (aeon.datasets.load_from_ts_file(str(path)) for path in paths)
    if metric == "ed":
        expected = aeon.distances.squared_pairwise_distance(test, train)
    else:
        window = None if percent is None else percent / 100
        expected = aeon.distances.dtw_pairwise_distance(test, train, window=window)

    options = ["--train", paths[0], "--test", paths[1], "--metric", metric, "--squared"]
    options += [] if percent is None else ["--radius", f"{percent}%"]
    rows = warpkin(f"knn -k {len(train)} --precision f64 -o -", *options).rows
    np.testing.assert_allclose(distance_matrix(rows), expected, rtol=1e-12)
    predicted = column(warpkin("classify -o -", *options).rows, "prediction", str.lower)
    np.testing.assert_array_equal(predicted, labels[expected.argmin(axis=1)])
