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
