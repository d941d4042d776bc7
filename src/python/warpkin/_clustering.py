"""The estimators of `warpkin cluster`."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin, TransformerMixin

from ._data import Data, Labels, Series, whole
from ._estimator import DistanceEstimator, Seed, seed_option
from ._ranks import Together, collective_method
from ._results import Result, series_in

if TYPE_CHECKING:
    from typing_extensions import Self

# Options of `cluster` that mean nothing once the centres are known.
FOR_FITTING = dict.fromkeys(["k", "restarts", "iterations", "dba_steps", "sample", "seed"])


@dataclass(repr=False, eq=False)
class Clustering(ClusterMixin, TransformerMixin, DistanceEstimator):
    n_clusters: int = 8
    _: KW_ONLY
    init: Series = None
    restarts: int | None = None
    iterations: int | None = None
    random_state: Seed = None

    _METHOD: ClassVar[str]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_centers")

    def _first_centers(self) -> Series:
        if not isinstance(self.init, str):
            return self.init
        if self.init == "k-means++" and self._METHOD == "kmeans":
            return None
        raise ValueError(
            f'init is {self.init!r}; expected the first centres, None, or for KMeans "k-means++"'
        )

    def _fit(self, X: Series) -> Result:
        self.__dict__.pop("_centers", None)
        with Together(self.comm):
            init = self._first_centers()
        # Given the first centres, only drawing a sample is left to chance.
        is_random = init is None or getattr(self, "sample", None)
        seed = seed_option(self.random_state) if is_random else {}
        inputs = self._training_set(X), whole("init", init, self.comm)
        result = self._run("cluster", *inputs, method=self._METHOD, **seed)
        self.summary_ = result.summary
        self.labels_, self.cluster_centers_ = result["cluster"], series_in(result)
        self.inertia_, self.n_iter_ = float(self.summary_["inertia"]), self.summary_["iterations"]
        self._centers = Data("the centres", self.cluster_centers_, is_kept=True)
        return result

    @collective_method
    def predict(self, X: Series) -> NDArray[np.int64]:
        """The cluster of each series' nearest centre."""
        queries = self._queries(X)
        return self._nearest(self._centers, queries)["prediction"]

    @collective_method
    def transform(self, X: Series) -> NDArray[np.float64]:
        """The distances, with a row for each series and a column for each centre."""
        queries = self._queries(X)
        # Unlike a matrix, this does not decimate or normalise the centres again.
        centers = (Data("a centre", [center]) for center in self._centers.series)
        return np.column_stack([self._nearest(one, queries)["distance"] for one in centers])

    @collective_method
    def fit_transform(self, X: Series, y: Labels = None) -> NDArray[np.float64]:
        """With `comm`, X is this rank's shard, and only that is transformed."""
        self.fit(X)
        with Together(self.comm):
            if self.comm is not None and len(X) == 0:
                return np.empty((0, len(self.cluster_centers_)))
            return self._without_comm().transform(X)

    def _nearest(self, centers: Data, queries: Data) -> Result:
        return self._predict_by(centers, queries, classifier="centroid", **FOR_FITTING)


@dataclass(kw_only=True, repr=False, eq=False)
class KMeans(Clustering):
    """k-means, whose centres are barycentres under the distance.

    Parameters: n_clusters, init, restarts, iterations, random_state, dba_steps, and the distance's
    and the common ones. docs/python.md describes them under "Estimators".
    """

    dba_steps: int | None = None

    _METHOD = "kmeans"

    @collective_method
    def fit(self, X: Series, y: Labels = None) -> "Self":
        """Finds `cluster_centers_` and `labels_`."""
        self._fit(X)
        return self

    @collective_method
    def score(self, X: Series, y: Labels = None) -> float:
        """Minus the inertia of X about the fitted centres."""
        queries = self._queries(X)
        options: dict[str, Any] = {"k": len(self._centers.series), "iterations": 0}
        options = FOR_FITTING | self._fitted_radius() | options
        return -float(self._run("cluster", queries, self._centers, **options).summary["inertia"])


@dataclass(kw_only=True, repr=False, eq=False)
class KMedoids(Clustering):
    """k-medoids, whose centres are series of the set.

    Parameters: n_clusters, init, restarts, iterations, random_state, sample, and the distance's
    and the common ones. docs/python.md describes them under "Estimators".
    """

    sample: int | None = None

    _METHOD = "kmedoids"

    @collective_method
    def fit(self, X: Series, y: Labels = None) -> "Self":
        """Finds `medoid_indices_`, `cluster_centers_` and `labels_`. An empty cluster's is -1."""
        result = self._fit(X)
        self.medoid_indices_ = np.full(self.n_clusters, -1)
        self.medoid_indices_[result["cluster"]] = result["medoid"]
        return self

    @collective_method
    def score(self, X: Series, y: Labels = None) -> float:
        """Minus the inertia of X about the fitted medoids."""
        queries = self._queries(X)
        return -float(self._nearest(self._centers, queries)["distance"].sum())
