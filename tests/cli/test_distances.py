"""Seeded problems against the definition, and what each option does to a distance."""

import numpy as np
import pytest

from definition import dtw_matrix, znorm
from harness import column, distance_matrix, save, walks


def all_distances(warpkin, train, test, options=""):
    save("train.h5", train)
    save("test.h5", test)
    run = warpkin(f"knn --train train.h5 --test test.h5 -k {len(train)} -o - {options}")
    return distance_matrix(run.rows)


@pytest.mark.parametrize("seed", range(24))
def test_distances_follow_the_definition(warpkin, seed):
    random = np.random.default_rng(seed)
    channels, length = random.integers(1, 8), random.integers(1, 50)
    lengths = random.integers(1, length + 1, 9) if seed % 3 == 0 else [length] * 9
    series = [random.standard_normal((channels, n)).cumsum(axis=1) for n in lengths]
    radius = [None, 0, 1, 7][seed % 4]
    options = "" if radius is None else f"--radius {radius}"
    measured = series
    if seed % 5 == 0:
        measured, options = [znorm(one) for one in series], options + " --znorm"
    expected = dtw_matrix(measured[6:], measured[:6], radius)
    for more, tolerance in [("", 1e-5), ("--precision f64", 1e-12), ("--backend reference", 1e-5)]:
        found = all_distances(warpkin, series[:6], series[6:], f"{options} {more}")
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("channels", [1, 4, 5])
def test_euclidean_is_radius_zero(warpkin, channels):
    train, test = walks(1, 20, channels, 37), walks(2, 9, channels, 37)
    found = all_distances(warpkin, train, test, "--metric ed")
    expected = np.sqrt(((test[:, None] - train[None]) ** 2).sum(axis=(2, 3)))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    np.testing.assert_array_equal(found, all_distances(warpkin, train, test, "--radius 0"))


def test_squared_leaves_out_the_root(warpkin):
    train, test = np.array([[0.0, 0, 0]]), np.array([[1.0, 2, 2]])
    assert all_distances(warpkin, train, test) == 3
    assert all_distances(warpkin, train, test, "--squared") == 9


@pytest.mark.parametrize(
    ("given", "length", "used"),
    [
        ("29%", 100, "29"),
        ("10%", 159, "15"),
        ("2.5%", 200, "5"),
        ("0%", 9, "0"),
        ("none", 9, "none"),
    ],
)
def test_a_percentage_is_floored_exactly_and_reported(warpkin, given, length, used):
    save("x.h5", walks(0, 2, length))
    assert warpkin(f"knn --train x.h5 -o - --radius {given}").summary["radius"] == used


def test_a_constant_series_normalises_to_zeros(warpkin):
    train = np.stack([np.full(150, 0.1), np.full(150, -7e9), walks(0, 150)])
    found = all_distances(warpkin, train, np.zeros((1, 150)), "--znorm --metric ed --squared")
    np.testing.assert_allclose(found, [[0, 0, 150]], rtol=1e-5)


def test_normalising_comes_before_rounding_to_f32(warpkin):
    series = walks(0, 3, 40)
    found = all_distances(warpkin, series + 1e9, series, "--znorm")
    assert np.all(np.diag(found) < 1e-5)


@pytest.mark.parametrize("scale", [1e25, 1e-25])
def test_extreme_scales_need_f64(warpkin, scale):
    series = walks(0, 3, 1, 12)
    found = all_distances(warpkin, series * scale, series * scale, "--precision f64")
    np.testing.assert_allclose(found, dtw_matrix(series, series) * scale, rtol=1e-12)
    warpkin.refuses(3, ["train.h5", "f64"], "knn --train train.h5 --test test.h5")


def test_a_few_faint_series_get_a_warning(warpkin):
    save("x.h5", walks(0, 4, 9) * [[1], [1e-25], [1e-25], [1e-25]])
    assert "3 series" in warpkin("knn --train x.h5 -o -").messages("warning")[0]
    assert warpkin("knn --train x.h5 -o - --precision f64").messages("warning") == []


def test_neighbours_need_no_labels(warpkin):
    save("x.h5", np.array([[0.0], [3]]), np.full((2, 2), np.nan))
    assert column(warpkin("knn --train x.h5 -o -").rows, "distance").tolist() == [3, 3]


def test_the_largest_accepted_values_stay_finite(warpkin):
    series = np.full((1, 10), 1.1e18)
    np.testing.assert_allclose(all_distances(warpkin, series, -series), 2.2e18 * 10**0.5, rtol=1e-6)


def test_without_a_test_set_a_series_is_not_its_own_neighbour(warpkin):
    save("x.h5", np.array([[0.0], [0], [0], [0], [5]]))
    rows = warpkin("knn --train x.h5 -k 2 -o -").rows
    assert column(rows, "neighbor", int).tolist() == [1, 2, 0, 2, 0, 1, 0, 1, 0, 1]
    assert column(rows, "rank", int).tolist() == [1, 2] * 5


def test_a_very_long_series(warpkin):
    """A slowed copy warps onto its original at no cost; one changed sample costs its square."""
    original = np.arange(20_000.0)[None] % 1000 * 8
    slowed = np.repeat(original, [1, 2] * 10_000, axis=1)
    slowed[0, -1] += 3
    assert all_distances(warpkin, [original], [slowed]) == 3
