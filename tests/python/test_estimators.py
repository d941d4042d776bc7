"""The estimators among scikit-learn's own."""

import pickle
import re
from importlib.metadata import files

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import walks
from package import python, wk

pytest.importorskip("sklearn", "1.6")
from sklearn import neighbors
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

ESTIMATORS = {
    "NearestNeighbors": {},
    "KNeighborsClassifier": {},
    "KNeighborsRegressor": {},
    "NearestCentroid": {},
    "SoftmaxClassifier": {},
    "MiniRocketClassifier": {},
    "KMeans": {"n_clusters": 3},
    "KMedoids": {"n_clusters": 3},
}
LABELS = np.array(["up", "down", "flat"])[np.arange(30) % 3]
X = walks(0, 30, 2, 16) + np.resize([3, -3, 0], 30)[:, None, None] * np.arange(16)

warns_of_nothing = pytest.mark.filterwarnings("error::warpkin.WarpkinWarning")


def estimator_of(name, backend):
    return getattr(wk, name)(backend=backend, **ESTIMATORS[name])


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.filterwarnings("ignore:Skipping check", "ignore:invalid value encountered in cast")
@pytest.mark.filterwarnings("ignore:the rows of X are padded")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_checks_pass(name):
    results = check_estimator(estimator_of(name, "cpu").set_params(threads=1), on_fail=None)
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    assert not failed
    assert sum(one["status"] == "passed" for one in results) > 30


@warns_of_nothing
@pytest.mark.sample(gpu=len(ESTIMATORS))
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_pickled_estimator_answers_the_same(backend, name):
    estimator = estimator_of(name, backend)
    method = "kneighbors" if name == "NearestNeighbors" else "predict"
    with pytest.raises(NotFittedError):
        getattr(estimator, method)(X)
    estimator.fit(X[:21], LABELS[:21] if is_classifier(estimator) else np.arange(21))
    expected = getattr(estimator, method)(X[21:])
    assert_array_equal(getattr(pickle.loads(pickle.dumps(estimator)), method)(X[21:]), expected)
    if is_classifier(estimator):
        assert_array_equal(expected, LABELS[21:])
        assert estimator.score(X[:21], LABELS[:21]) == 1


@pytest.mark.parametrize("series", [X, [one[:, : 9 + i % 7] for i, one in enumerate(X)]])
def test_a_grid_search_over_a_pipeline_scores_each_setting(backend, series):
    pipeline = make_pipeline(FunctionTransformer(), wk.KNeighborsClassifier(backend=backend))
    # With all 20 training series voting, a third of the predictions are right, or about so.
    grid = {"kneighborsclassifier__n_neighbors": [20, 1]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(series, LABELS)
    assert search.cv_results_["mean_test_score"][0] < 0.7 < search.best_score_
    assert search.best_params_ == {"kneighborsclassifier__n_neighbors": 1}


@warns_of_nothing
def test_euclidean_neighbours_are_scikit_learns(backend):
    train, test, targets = walks(1, 40, 12), walks(2, 9, 12), walks(3, 40)
    ours = wk.KNeighborsRegressor(4, metric="ed", vote="distance", precision="f64", backend=backend)
    theirs = neighbors.KNeighborsRegressor(4, weights="distance").fit(train, targets)
    assert_allclose(ours.fit(train, targets).predict(test), theirs.predict(test))
    for queries in (test, None):
        assert_allclose(ours.kneighbors(queries), theirs.kneighbors(queries))


def test_kept_series_follow_changed_parameters(backend):
    fitted = wk.NearestNeighbors(2, backend=backend).fit(X)
    for change in [{"znorm": True}, {"radius": 1}, {"metric": "ddtw"}, {"precision": "f64"}]:
        fresh = clone(fitted.set_params(**change)).fit(X)
        assert_array_equal(fitted.kneighbors(-X[:4]), fresh.kneighbors(-X[:4]))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"metric": "cosine"}, "cosine"), ({"n_neighbors": [1, 3]}, "one value")],
)
def test_a_failed_fit_leaves_nothing_fitted(parameters, message):
    estimator = wk.KNeighborsClassifier().fit(X, LABELS)
    with pytest.raises(ValueError, match=message):
        estimator.set_params(**parameters).fit(X, np.arange(30) % 2)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_a_seed_among_the_options_counts_like_a_random_state():
    def labels(**parameters):
        return wk.KMeans(9, iterations=0, **parameters).fit(X).labels_.tolist()

    assert labels(options={"seed": 7}) == labels(random_state=7) != labels()


WITHOUT_LAPACK = """
import ctypes.util, os, warpkin as wk
from harness import walks
ctypes.util.find_library = lambda name: None
os.environ.pop("WARPKIN_LAPACK", None)
X = walks(0, 4, 12)
print(wk.MiniRocketClassifier().fit(X, [0, 1, 1, 0]).predict(X), os.environ["WARPKIN_LAPACK"])
"""


@pytest.mark.usefixtures("without_gpu")
def test_minirocket_takes_scipys_lapack_if_the_system_has_none():
    if not any(file.match("scipy.libs/*") for file in files("scipy")):
        pytest.skip("this SciPy is not from a wheel, so it has no LAPACK of its own")
    assert re.match(r"\[0 1 1 0\] .*scipy_openblas", python("-c", WITHOUT_LAPACK).out)


@pytest.mark.parametrize("form", [np.copy, lambda x: [*x.copy()]])
def test_changing_the_training_set_after_a_fit_changes_nothing(backend, form):
    series = form(X)
    fitted = wk.NearestNeighbors(backend=backend).fit(series)
    for one in series:
        one[...] = 0
    for estimator in (fitted.set_params(radius=3), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(estimator.kneighbors(X[4:6]), [[[0], [0]], [[4], [5]]])


@pytest.mark.parametrize(
    ("copy", "spare", "is_copied"),
    [(None, 0, True), (None, -1, False), (True, -1, True), (False, 0, False)],
)
def test_a_large_set_is_copied_only_if_asked_and_a_list_always(monkeypatch, copy, spare, is_copied):
    monkeypatch.setattr("warpkin._arrays.CHEAP_COPY", X.nbytes + spare)
    series = [*X.copy()]
    fitted = wk.NearestNeighbors(copy=copy).fit(series)
    series[4] += 1
    series.reverse()
    distances, indices = pickle.loads(pickle.dumps(fitted)).kneighbors(X[4:5] + (not is_copied))
    assert (distances.item(), indices.item()) == (0, 4)


@warns_of_nothing
@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_takes_tslearns_layout(name):
    def answers(series, **options):
        fitted = (
            estimator_of(name, "cpu").set_params(options=options).fit(series, np.arange(30) % 3)
        )
        return getattr(fitted, "predict", None) or fitted.kneighbors

    turned = X.swapaxes(1, 2)
    assert_array_equal(answers(turned, axes="series,time,channel")(-turned), answers(X)(-X))


@pytest.mark.parametrize(
    ("tuning", "change"),
    [
        ({"n_neighbors": "auto", "radius": "auto"}, {"n_neighbors": 7, "radius": 5}),
        ({"metric": "erp:auto"}, {"metric": "dtw"}),
    ],
)
def test_tuned_values_are_parameters_and_yield_to_later_ones(tuning, change):
    def neighbours(**parameters):
        return wk.KNeighborsClassifier(**parameters).fit(X, LABELS).kneighbors(-X)

    fitted = wk.KNeighborsClassifier(**tuning).fit(X, LABELS)
    assert_array_equal(fitted.kneighbors(-X), neighbours(**fitted.tuned_))
    assert_array_equal(fitted.set_params(**change).kneighbors(-X), neighbours(**change))
    with pytest.raises(ValueError, match="one value"):
        fitted.set_params(n_neighbors=[1, 3]).predict(X)


@pytest.mark.parametrize("name", ["KNeighborsClassifier", "NearestCentroid", "KMeans"])
@pytest.mark.parametrize("option", ["windows", "channels", "method", "radius", "sum-roots"])
def test_options_that_contradict_an_estimator_are_refused(name, option):
    with pytest.raises(ValueError, match=f"options cannot have '{option.replace('-', '_')}'"):
        getattr(wk, name)(options={option: 2}).fit(X, LABELS)


def test_neighbours_refuse_a_second_count_and_name_both_sets():
    with pytest.raises(ValueError, match="parameter n_neighbors"):
        wk.KNeighborsClassifier(3, options={"k": 1}).fit(X, LABELS)
    with pytest.raises(ValueError, match="the training set has 2 channels, but X has 1"):
        wk.KNeighborsClassifier(metric=None).fit(X, LABELS).predict(X[:, :1])


@warns_of_nothing
@pytest.mark.parametrize("name", ["KMeans", "KMedoids"])
@pytest.mark.parametrize(
    "parameters", [{}, {"metric": "msm"}, {"squared": True}, {"options": {"decimate": 2}}]
)
def test_a_clustering_scores_by_its_inertia_and_transforms_to_distances(backend, name, parameters):
    fitted = getattr(wk, name)(3, backend=backend, **parameters).fit(X)
    assert_allclose(fitted.score(X), -fitted.inertia_, 1e-6)
    assert_allclose(fitted.score(X[:1]) + fitted.score(X[1:]), -fitted.inertia_, 1e-6)
    assert_array_equal(fitted.transform(X).argmin(1), fitted.labels_)
    if "options" not in parameters:
        expected = wk.pairwise_distances(X, fitted.cluster_centers_, backend=backend, **parameters)
        assert_array_equal(fitted.transform(X), expected)


def test_init_is_centres_or_k_means_plus_plus():
    def labels(**parameters):
        return wk.KMeans(3, iterations=0, **parameters).fit(X).labels_.tolist()

    assert labels(init="k-means++", random_state=4) == labels(random_state=4)
    assert labels(init=X[:3], random_state=4) == [0, 1, 2] * 10
    with pytest.raises(ValueError, match="init is 'random'"):
        labels(init="random")
