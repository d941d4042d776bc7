"""Each function and estimator beside its command. As a script, each rank checks them all.

python same_numbers.py BACKEND, in a folder that holds the results of `CASES`
"""

import sys

import h5py
import numpy as np
from numpy.testing import assert_array_equal

from harness import save, walks
from package import wk

X, Q = walks(1, 21, 2, 30), walks(2, 7, 2, 30)
CLASSES, TARGETS, GROUPS = np.arange(21) % 3, walks(3, 21), np.arange(21) // 6
RAGGED = [one[:, : 12 + index] for index, one in enumerate(walks(4, 9, 2, 30))]
SIGNAL = walks(5, 3, 2, 200)
SETS = "--train x.h5 --test q.h5"
CASES = {}


def save_inputs():
    save("x.h5", X, CLASSES)
    save("targets.h5", X, TARGETS)
    np.savetxt("groups.txt", GROUPS, "%d")
    for name, series in dict(q=Q, ragged=RAGGED, signal=SIGNAL, a=X[:1], b=Q[:1]).items():
        save(f"{name}.h5", series)


class Caller:
    """`options` go to every call, and `mine` cuts a rank's shard. Of three, the second is empty."""

    def __init__(self, backend, comm=None):
        self.options = {"backend": backend, "comm": comm}
        self.rank = comm.rank if comm else None

    def mine(self, *sets):
        cuts = {None: slice(None), 0: slice(2), 1: slice(0), 2: slice(2, None)}
        return [one[cuts[self.rank]] for one in sets]


def case(words):
    """The function returns some of the arrays that the command stores; a Result must have all."""

    def register(function):
        CASES[function.__name__] = f"{words} -o {function.__name__}.out.h5", function

    return register


@case("matrix x.h5 q.h5 --metric msm:c=0.5 --radius 20%")
def pairwise_distances(on):
    return {"distance": wk.pairwise_distances(*on.mine(X), Q, "msm:c=0.5", "20%", **on.options)}


@case("matrix ragged.h5 --store f32 --precision f64 --znorm")
def one_set_of_unequal_lengths(on):
    options = dict(store="f32", precision="f64", znorm=True, **on.options)
    return {"distance": wk.pairwise_distances(*on.mine(RAGGED), **options)}


@case("matrix a.h5 b.h5 --radius 10% --znorm")
def distance(on):
    return {"distance": [[wk.distance(X[0], Q[0], radius="10%", znorm=True, **on.options)]]}


@case("knn --train b.h5 --test a.h5 --radius 4 --paths")
def warping_path(on):
    path, found = wk.warping_path(X[0], Q[0], radius=4, **on.options)
    return {"path": [" ".join(f"{i}:{j}" for i, j in path)], "distance": [found]}


@case("knn --train ragged.h5 --test q.h5 -k 2 --rotate --paths")
def knn(on):
    return wk.knn(*on.mine(RAGGED), Q, k=2, rotate=True, paths=True, **on.options)


@case("classify --train x.h5 --groups groups.txt --folds loo -k 1,3 --permutations 20")
def classify(on):
    *shard, groups = on.mine(X, CLASSES, GROUPS)
    return wk.classify(*shard, groups=groups, folds="loo", k=[1, 3], permutations=20, **on.options)


@case("regress --train targets.h5 --folds 3 -k 2 --radius 3,none")
def regress(on):
    return wk.regress(*on.mine(X, TARGETS), folds=3, k=2, radius=[3, None], **on.options)


@case("search --subject signal.h5 --query q.h5 --top 2 --method window --znorm")
def search(on):
    return wk.search(*on.mine(SIGNAL), Q, top=2, method="window", znorm=True, **on.options)


@case("search --subject signal.h5 --query q.h5 --top 3 --query-norm none --stay 9 --skip 9")
def subject(on):
    kept = wk.Subject(*on.mine(SIGNAL), top=1, query_norm="none", stay=9, skip=9, **on.options)
    kept.search(Q[:1], method="window", query_norm=None, stay=None, skip=None, znorm=True)
    kept.search(Q[2:4])
    return kept.search(Q, top=3)


@case("profile signal.h5 --length 12 --radius 2 --motifs 2 --discords 2")
def profile(on):
    return wk.profile(*on.mine(SIGNAL), 12, radius=2, motifs=2, discords=2, **on.options)


@case("join x.h5 --metric dtw --eps 25")
def join(on):
    return wk.join(*on.mine(X), eps=25, metric="dtw", **on.options)


@case("join x.h5 q.h5 --eps 35 --count")
def join_of_two_sets(on):
    return wk.join(*on.mine(X), Q, eps=35, count=True, **on.options)


@case("average x.h5 --by-label --iterations 3")
def average(on):
    centers, labels = wk.average(*on.mine(X, CLASSES), iterations=3, **on.options)
    return {"X": centers, "y": labels}


@case("convert x.h5 --decimate 3")
def read(on):
    return dict(zip("Xy", wk.read("x.h5", decimate=3, comm=on.options["comm"]), strict=True))


@case("knn --train x.h5 -k 3 --metric ddtw")
def nearest_neighbors(on):
    fitted = wk.NearestNeighbors(metric="ddtw", **on.options).fit(*on.mine(X))
    distances, indices = fitted.kneighbors(n_neighbors=3)
    return {"distance": distances.ravel(), "neighbor": indices.ravel()}


def predictions(estimator, on):
    fitted = estimator.set_params(**on.options).fit(*on.mine(X, CLASSES))
    shares = {f"p_{label}": one for label, one in enumerate(fitted.predict_proba(Q).T)}
    return {"prediction": fitted.predict(Q), **shares}


@case(f"classify {SETS} -k 4 --vote distance --slope 2 --probabilities")
def k_neighbors_classifier(on):
    return predictions(wk.KNeighborsClassifier(4, vote="distance", slope=2), on)


@case(f"classify {SETS} -k auto --metric erp:auto --probabilities")
def tuned_classifier(on):
    return predictions(wk.KNeighborsClassifier("auto", metric="erp:auto"), on)


@case("regress --train targets.h5 --test q.h5 -k 3 --radius auto")
def k_neighbors_regressor(on):
    fitted = wk.KNeighborsRegressor(3, radius="auto", **on.options).fit(*on.mine(X, TARGETS))
    return {"prediction": fitted.predict(Q)}


@case(f"classify {SETS} --classifier centroid --znorm --iterations 2 --probabilities")
def nearest_centroid(on):
    return predictions(wk.NearestCentroid(znorm=True, iterations=2), on)


@case(f"classify {SETS} --classifier softmax --iterations 9 --probabilities")
def softmax_classifier(on):
    return predictions(wk.SoftmaxClassifier(iterations=9), on)


@case(f"classify {SETS} --classifier minirocket --seed 5 --iterations 3 --probabilities")
def minirocket_classifier(on):
    return predictions(wk.MiniRocketClassifier(random_state=5, iterations=3), on)


@case("cluster x.h5 -k 3 --seed 2 --restarts 2 --znorm")
def k_means(on):
    fitted = wk.KMeans(3, random_state=2, restarts=2, znorm=True, **on.options).fit(*on.mine(X))
    assert_array_equal(fitted.predict(X), fitted.labels_)
    assert fitted.inertia_ == wk.load_result("k_means.out.h5").summary["inertia"]
    return {"cluster": fitted.labels_}


@case("cluster ragged.h5 -k 2 --method kmedoids --metric twe --radius 20%")
def k_medoids(on):
    fitted = wk.KMedoids(2, metric="twe", radius="20%", **on.options).fit(*on.mine(RAGGED))
    assert_array_equal(fitted.predict(RAGGED), fitted.labels_)
    return {"cluster": fitted.labels_, "medoid": fitted.medoid_indices_[fitted.labels_]}


def check(name, caller):
    found = CASES[name][1](caller)
    with h5py.File(f"{name}.out.h5") as file:
        assert not isinstance(found, wk.Result) or set(found) == set(file), name
        for column, values in found.items():
            stored = file[column].asstr() if file[column].dtype.kind in "SO" else file[column]
            assert stored[...].size > 0, (name, column)
            assert_array_equal(np.asarray(values), stored[...], f"{name}: {column}", strict=False)


if __name__ == "__main__":
    from mpi4py import MPI

    for name in CASES:
        check(name, Caller(sys.argv[1], MPI.COMM_WORLD))
    print(f"checked {len(CASES)}")
