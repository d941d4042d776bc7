"""However the same samples are laid out, they give the same distances, which are right."""

import gc
import itertools
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import save, walks
from package import wk

TYPES = ["f2", "f4", "f8", "g", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "O"]


def plain_dtw(a, b):
    cost = np.full((a.shape[1] + 1, b.shape[1] + 1), np.inf)
    cost[0, 0] = 0
    for i, j in np.ndindex(a.shape[1], b.shape[1]):
        least = min(cost[i, j], cost[i, j + 1], cost[i + 1, j])
        cost[i + 1, j + 1] = least + np.sum((a[:, i] - b[:, j]) ** 2)
    return np.sqrt(cost[-1, -1])


def scrambled(rng, values, kind):
    """The values with random byte order, alignment, order of axes, gaps and directions."""
    dtype = np.dtype(kind) if kind in "O?g" else np.dtype(kind).newbyteorder(rng.choice(["<", ">"]))
    order, steps = rng.permutation(values.ndim), rng.choice([-2, -1, 1, 3], values.ndim)
    shape = (np.array(values.shape) * abs(steps))[order]
    if kind == "O":
        room = np.empty(shape, dtype)
    else:
        spare = np.full(shape.prod() * dtype.itemsize + 1, 255, "u1")
        room = np.ndarray(shape, dtype, spare, offset=rng.integers(2))
    view = room.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = values
    view.flags.writeable = bool(rng.integers(2))
    return view


@pytest.mark.parametrize("kind", TYPES)
def test_any_type_and_layout_gives_the_same_distances(backend, kind):
    rng = np.random.default_rng(TYPES.index(kind))
    options = dict(backend=backend, precision="f64")
    for _ in range(8):
        shape = rng.integers([2, 1, 1], [6, 4, 9])
        values = rng.integers(-100 * (kind[0] in "fi"), 2 if kind == "?" else 100, shape) * 1.0
        expected = [[plain_dtw(a, b) for b in values] for a in values]
        array = scrambled(rng, values, kind)
        assert_array_equal(wk.pairwise_distances(array, **options), expected)
        pieces = [scrambled(rng, one, kind) for one in values]
        assert_array_equal(wk.pairwise_distances(pieces, array, **options), expected)
        assert wk.distance(pieces[0], array[1], **options) == expected[0][1]
        assert_array_equal(array, values)


@pytest.mark.parametrize("seed", range(4))
def test_a_list_may_have_unequal_lengths(backend, seed):
    rng = np.random.default_rng(seed)
    series = [rng.integers(-9, 9, (1 + seed, n)) for n in rng.permutation(12)[:5] + 1]
    expected = [[plain_dtw(a, b) for b in series] for a in series]
    objects = np.empty(5, object)
    for index, one in enumerate(series):
        objects[index] = one
    for form in (series, tuple(series), objects, [one.tolist() for one in series]):
        assert_array_equal(wk.pairwise_distances(form, backend=backend, precision="f64"), expected)


def test_unequal_lengths_are_read_as_a_list(tmp_path):
    series = [walks(n, 2, n) for n in (5, 9, 1)]
    found, labels = wk.read(save(tmp_path / "a.h5", series, ["b", "é", "b"]))
    assert labels.tolist() == ["b", "é", "b"]
    for one, expected in zip(found, series, strict=True):
        assert_array_equal(one, expected)


@pytest.mark.parametrize("repeated", [np.float64(3), np.arange(7.0), walks(0, 4, 1, 1)])
def test_a_broadcast_array_is_read_as_it_looks(backend, repeated):
    array, other = np.broadcast_to(repeated, (4, 2, 7)), walks(1, 3, 2, 7)
    expected = wk.pairwise_distances(array.copy(), other, backend=backend)
    assert_array_equal(wk.pairwise_distances(array, other, backend=backend), expected)
    assert wk.distance(array[0], other[0], backend=backend) == expected[0, 0]


def test_an_array_of_a_known_type_is_not_copied():
    signal = walks(0, 4, 200_000)[::-1, ::2]
    tracemalloc.start()
    wk.pairwise_distances(signal, metric="ed", backend="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < signal.nbytes / 20


def test_a_result_outlives_everything_else():
    series = walks(0, 30, 8)
    expected = wk.knn(series, k=9)["distance"].copy()
    kept = wk.knn(series, k=9)["distance"][::2]
    gc.collect()
    for _ in range(5):
        wk.knn(series + series**2, k=9)
    assert_array_equal(kept, expected[::2])


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([], "no series"),
        (np.empty((0, 5)), "no series"),
        (np.empty((3, 0)), "X"),
        (np.empty((3, 0, 5)), "X"),
        ([np.ones(3), np.ones(0)], "X"),
        ([np.ones((2, 3)), np.ones((3, 3))], "channel"),
        ([np.ones(3), np.ones((1, 1, 3))], r"X\[1\] has shape"),
        (np.ones((2, 2, 2, 2)), "shape"),
        (3.0, "shape"),
        (None, "shape"),
        (np.ones((2, 3), complex), "complex"),
        (np.array([["a", "b"]]), "str"),
        (np.array([[0, 1], [2, np.inf]]), "series 1"),
        ("a\0b.h5", "null character"),
    ],
)
def test_bad_input_is_refused_by_its_cause(bad, message):
    with pytest.raises(ValueError, match=message):
        wk.pairwise_distances(bad)


@pytest.mark.parametrize("hide", [lambda x, at: np.where(at, np.nan, x), np.ma.masked_array])
def test_a_missing_sample_is_refused_or_interpolated(backend, hide):
    ramps = np.arange(24).reshape(3, 8) * [[1], [2], [-1]]
    holed = hide(ramps, ramps == 20)
    with pytest.raises(ValueError, match=r"series 1.*interpolate"):
        wk.pairwise_distances(holed, backend=backend)
    with pytest.raises(ValueError, match="interpolate"):
        wk.distance(holed[1], ramps[0], backend=backend)
    filled = wk.pairwise_distances(holed, missing="interpolate", backend=backend)
    assert_array_equal(filled, wk.pairwise_distances(ramps, backend=backend))


@pytest.mark.parametrize("options", [{}, {"rotate": True}, {"metric": "dtw-i"}])
def test_a_path_costs_its_distance(backend, options):
    a, b = walks(0, 2, 14), walks(1, 2, 11)
    path, distance = wk.warping_path(a, b, backend=backend, **options)
    paths = path if options.get("metric") else [path, path]
    cost = sum(np.sum((x[p[:, 0]] - y[p[:, 1]]) ** 2) for x, y, p in zip(a, b, paths, strict=True))
    assert_allclose(distance, np.sqrt(cost), 1e-5)
    assert distance == wk.distance(a, b, backend=backend, **options)


def test_labels_of_the_wrong_number_are_refused():
    with pytest.raises(ValueError, match="5 series"):
        wk.classify(walks(0, 5, 8), [0, 1, 0, 1], folds=2)


@pytest.mark.parametrize(
    "read",
    [
        wk.pairwise_distances,
        wk.read,
        wk.Subject,
        wk.load_result,
        lambda path: wk.Subject(f"{path}:X"),
        lambda path: wk.classify(walks(0, 4, 8), train_labels=path, folds=2),
    ],
)
def test_an_absent_file_is_not_found(read):
    with pytest.raises(FileNotFoundError, match=r"absent\.h5"):
        read("absent.h5")


@pytest.mark.filterwarnings("error::warpkin.WarpkinWarning")
@pytest.mark.parametrize("order", [*itertools.permutations(range(3))])
def test_axes_name_the_order_of_a_sets_axes(backend, tmp_path, order):
    X, y = walks(0, 6, 2, 9), [0, 1] * 3
    axes, turned = np.array(["series", "channel", "time"])[[*order]], X.transpose(order)
    np.save(tmp_path / "x.npy", turned)
    for call in (
        lambda x, **on: wk.pairwise_distances(x, x, **on),
        lambda x, **on: wk.classify(x, y, folds=3, **on)["distance"],
        lambda x, **on: wk.profile(x, 4, **on)["distance"],
        lambda x, **on: wk.average(x, **on).X,
    ):
        assert_array_equal(call(turned, axes=axes, backend=backend), call(X, backend=backend))
    mixed = wk.pairwise_distances(tmp_path / "x.npy", turned, axes=axes, backend=backend)
    assert_array_equal(mixed, wk.pairwise_distances(X, backend=backend))


@pytest.mark.filterwarnings("error::warpkin.WarpkinWarning")
def test_axes_serve_single_series_lists_and_subjects(backend):
    a, b, on = walks(0, 2, 14), walks(1, 2, 11), dict(backend=backend, precision="f64")
    assert wk.distance(a.T, b.T, axes="time,channel", **on) == plain_dtw(a, b)
    assert wk.warping_path(a.T, b.T, axes="time,channel", **on)[1] == plain_dtw(a, b)
    for axes in ("time,channel", "series,time,channel"):
        assert wk.pairwise_distances([a.T, b.T], axes=axes, **on)[0, 1] == plain_dtw(a, b)
    on, query = dict(backend=backend, method="window"), a[:, 5:10]
    subject = wk.Subject(a.T, subject_axes="time,channel", **on)
    for found in (wk.search(a, query, axes="channel,time", **on), subject.search([query])):
        assert (found["start"].tolist(), found["distance"].tolist()) == ([5], [0])
    with pytest.raises(ValueError, match="fixed"):
        subject.search([query], subject_axes="channel,time")
    for axes in ("time", "time,time", "rows,time", "time,series", "series,channel,channel,time"):
        with pytest.raises(ValueError, match="axes is"):
            wk.distance(a, b, axes=axes)


@pytest.mark.parametrize(
    "names", [["1.1", "1.10"], ["007", "7"], ["1", "2"], [False, True], [0.5, 2.0], [3, 2**53 + 1]]
)
@pytest.mark.parametrize("form", [list, np.array, lambda names: np.array(names, object)])
def test_labels_and_groups_come_back_as_they_were_given(names, form):
    X = np.array([[0, 0], [9, 9], [1, 1], [8, 8]])
    y, groups = names * 2, [names[0]] * 2 + [names[1]] * 2
    result = wk.classify(X, form(y), groups=form(groups), folds=2)
    for name, expected in dict(label=y, prediction=y, group=groups).items():
        assert repr(result[name].tolist()) == repr(expected)
    assert repr(wk.average(X, form(y)).y.tolist()) == repr(names)


def test_missing_labels_are_refused():
    pandas = pytest.importorskip("pandas")
    texts = ["a", "b", None, "b"]
    for y in (
        texts,
        ["a", "b", np.nan, "b"],
        [0, 1, np.nan, 1],
        pandas.Series(texts),
        pandas.Series(texts, dtype="string"),
        pandas.Series(texts, dtype="category"),
        np.ma.masked_equal([0, 1, 2, 1], 2),
    ):
        with pytest.raises(ValueError, match="entry 2 is missing"):
            wk.classify(np.eye(4), y, folds=2)
        with pytest.raises(ValueError, match="entry 2 is missing"):
            wk.KNeighborsClassifier().fit(np.eye(4), y)


@pytest.mark.parametrize("name", ["labels", "label_file", "train_labels", "test_labels"])
def test_an_option_cannot_replace_given_labels(name):
    with pytest.raises(ValueError, match=f"which {name} would replace"):
        wk.classify(np.eye(2), [0, 1], np.eye(2), [0, 1], **{name: "none"})


def test_a_rotated_path_counts_decimated_samples():
    a, b = [0, 0, 1, 5, 2, 0, 0, 0], [2, 0, 0, 0, 0, 0, 1, 5]
    path, distance = wk.warping_path(a, b, rotate=True, decimate=2)
    assert (path.tolist(), distance) == ([[0, 2], [1, 3], [2, 0], [3, 1]], 0)


def test_messages_speak_of_the_call():
    with pytest.raises(ValueError, match="choose another metric"):
        wk.warping_path([0, 1], [1, 0], "erp")
    with pytest.raises(ValueError, match="windows cannot apply"):
        wk.warping_path([0, 1], [1, 0, 1, 0], windows=2)
    with pytest.raises(ValueError, match=r"the subject is .* the set of queries is"):
        wk.search(walks(0, 1, 2, 30), walks(1, 1, 3, 5))
    with pytest.raises(ValueError, match="has 2 series; give as many labels, not 3"):
        wk.classify(walks(0, 2, 5), [0, 1, 1], folds=2)
    with pytest.raises(ValueError, match=r"but the training set is 2 x 1 x 2\.\.3; use"):
        wk.SoftmaxClassifier().fit([[0, 1], [0, 1, 2]], [0, 1])
    packed = wk.average(walks(0, 2, 5))
    for function in (wk.pairwise_distances, wk.NearestNeighbors().fit):
        with pytest.raises(TypeError, match="is a Dataset; pass its X"):
            function(packed)


@pytest.mark.filterwarnings("error")
def test_only_a_file_is_suspected_of_having_a_label_among_its_samples(tmp_path):
    train, query = walks(0, 3, 9), walks(1, 1, 10)
    wk.knn(train, query)
    with pytest.warns(wk.WarpkinWarning, match="a label may have been read as a sample"):
        wk.knn(train, save(tmp_path / "query.h5", query))


def test_a_subject_keeps_its_samples_when_the_callers_change():
    signal = np.arange(30.0)
    subject = wk.Subject(signal, method="window")
    signal[:] = 0
    assert subject.search([7, 8, 9])["start"].tolist() == [7]
    with pytest.raises(TypeError, match="comm"):
        subject.search([7, 8, 9], comm=None)
