"""The estimators of `warpkin cluster`."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin

from ._data import Data, Labels, Series, whole
from ._estimator import DistanceEstimator, Seed, seed_option
from ._results import Result, series_in

if TYPE_CHECKING:
    from typing_extensions import Self

# Options of `cluster` that mean nothing once the centres are known.
FOR_FITTING = dict.fromkeys(["k", "restarts", "iterations", "dba_steps", "sample", "seed"])


@dataclass(repr=False, eq=False)
class Clustering(ClusterMixin, DistanceEstimator):
    n_clusters: int = 8
    _: KW_ONLY
    init: Series = None
    restarts: int | None = None
    iterations: int | None = None
    random_state: Seed = None

    _METHOD: ClassVar[str]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_centers")

    def _fit(self, X: Series) -> Result:
        self.__dict__.pop("_centers", None)
        inputs = self._training_set(X), whole("init", self.init, self.comm)
        result = self._run(
            "cluster", *inputs, method=self._METHOD, **seed_option(self.random_state)
        )
        self.summary_ = result.summary
        self.labels_, self.cluster_centers_ = result["cluster"], series_in(result)
        self.inertia_, self.n_iter_ = float(self.summary_["inertia"]), self.summary_["iterations"]
        self._centers = Data("the centres", self.cluster_centers_, is_kept=True)
        return result

    def predict(self, X: Series) -> NDArray[np.int64]:
        """The cluster of each series' nearest centre."""
        queries = self._queries(X)
        result = self._predict_by(self._centers, queries, classifier="centroid", **FOR_FITTING)
        return result["prediction"]


@dataclass(kw_only=True, repr=False, eq=False)
class KMeans(Clustering):
    """k-means, whose centres are barycentres under the distance."""

    dba_steps: int | None = None

    _METHOD = "kmeans"

    def fit(self, X: Series, y: Labels = None) -> "Self":
        """Finds `cluster_centers_` and `labels_`."""
        self._fit(X)
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class KMedoids(Clustering):
    """k-medoids, whose centres are series of the set."""

    sample: int | None = None

    _METHOD = "kmedoids"

    def fit(self, X: Series, y: Labels = None) -> "Self":
        """Finds `medoid_indices_`, `cluster_centers_` and `labels_`. An empty cluster's is -1."""
        result = self._fit(X)
        self.medoid_indices_ = np.full(self.n_clusters, -1)
        self.medoid_indices_[result["cluster"]] = result["medoid"]
        return self
