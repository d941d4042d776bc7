"""Synthetic data."""

import h5py
import numpy as np
import pytest
from scipy import stats


def generate(warpkin, options):
    warpkin(f"generate {options} -o x.h5")
    with h5py.File("x.h5") as file:
        return file["X"][:], file["y"][:]


@pytest.mark.parametrize("kind", ["cbf", "walk", "noise", "expo", "uniform"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 3, 2), (5, 1, 301)])
def test_any_shape(warpkin, kind, shape):
    series, labels = generate(
        warpkin, "{} --count {} --channels {} --length {}".format(kind, *shape)
    )
    assert (series.shape, series.dtype) == (shape, np.float32)
    assert np.isfinite(series).all()
    assert labels.tolist() == [i % 3 for i in range(shape[0])]


def test_a_series_depends_on_its_seed_and_index_alone(warpkin):
    many, _ = generate(warpkin, "cbf --count 3000 --length 1000 --seed 4 --threads 3")
    few, _ = generate(warpkin, "cbf --count 2500 --length 1000 --seed 4 --threads 1")
    other, _ = generate(warpkin, "cbf --count 10 --length 1000 --seed 5")
    np.testing.assert_array_equal(many[:2500], few)
    assert len(np.unique(np.concatenate([many, other]), axis=0)) == 3010


def test_noise_is_white_and_a_walk_sums_it(warpkin):
    noise, _ = generate(warpkin, "noise --count 200 --channels 2 --length 500 --precision f64")
    walk, _ = generate(warpkin, "walk --count 200 --channels 2 --length 500 --precision f64")
    np.testing.assert_allclose([noise.mean(), noise.std()], [0, 1], atol=0.01)
    assert abs((noise[..., 1:] * noise[..., :-1]).mean()) < 0.01
    np.testing.assert_array_equal(walk, noise.cumsum(axis=2))


@pytest.mark.parametrize(
    ("kind", "law"), [("expo", stats.expon(0, 1 / 40)), ("uniform", stats.uniform())]
)
def test_points_follow_their_law(warpkin, kind, law):
    points = generate(warpkin, f"{kind} --count 50000 --length 2")[0][:, 0]
    assert stats.kstest(points.ravel(), law.cdf).pvalue > 0.01
    assert abs(np.corrcoef(points.T)[0, 1]) < 0.02


def test_cbf_has_its_three_shapes(warpkin):
    series, labels = generate(warpkin, "cbf --count 900")
    early, late = (
        [series[labels == label, 0, window].mean() for label in range(3)]
        for window in (slice(32, 36), slice(44, 48))
    )
    assert early[0] == pytest.approx(6, abs=0.3)
    assert late[0] == pytest.approx(6, abs=0.3)
    assert early[1] < late[1] < late[2] < early[2] < early[0]
