"""The estimators that keep their training set, prepared on its device."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ._arrays import View, on_host
from ._data import Data, Labels, Series, is_given
from ._estimator import OPTION_NAMES, Classifier, DistanceEstimator, is_same
from ._labels import complete
from ._ranks import Together, collective_method
from ._results import Result

if TYPE_CHECKING:
    from typing_extensions import Self


def first_series(views: list[View]) -> list[NDArray[Any]]:
    """As a list of one on the host, or of none."""
    if not views or views[0].shape[0] == 0:
        return []
    owner: Any = views[0].owner
    return [on_host(owner[0] if owner.ndim == len(views[0].shape) else owner)]


@dataclass(repr=False, eq=False)
class Neighbors(DistanceEstimator):
    n_neighbors: int | str = 1
    _: KW_ONLY
    rotate: bool = False
    copy: bool | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_train")

    def _fit(self, command: str, X: Series, labels: Labels = None) -> None:
        """One query checks the samples and options, tunes, and leaves the set on its device."""
        self.__dict__.pop("_train", None)
        train = self._training_set(X, labels, is_kept=True)
        with Together(self.comm):
            first = first_series(train.views)
        if self.comm is not None:
            first = next(filter(None, self.comm.allgather(first)), [])
        result = self._run(command, train, Data("X", first, axes=train.axes))
        self._at_fit = {field.name: getattr(self, field.name) for field in fields(self)}
        names = [name for name in ("n_neighbors", "radius") if is_same(self._at_fit[name], "auto")]
        if "auto" in str(self.metric):
            # Some metrics' grids include radii, and WDTW's may need float64.
            names += ["metric", "radius", "precision"]
        chosen = {name: result.summary[OPTION_NAMES.get(name, name)] for name in names}
        self.tuned_ = {name: None if one == "none" else one for name, one in chosen.items()}
        self._train = train

    def _tuned_options(self) -> dict[str, Any]:
        """Leaves out a value once its parameter is set anew, or the metric that it came with."""

        def stands(name: str) -> bool:
            is_own = name == "metric" or is_same(self._at_fit[name], "auto")
            return is_same(getattr(self, name), self._at_fit[name]) and (is_own or stands("metric"))

        return {
            OPTION_NAMES.get(name, name): one for name, one in self.tuned_.items() if stands(name)
        }

    def _query(self, command: str, X: Series, **options: Any) -> Result:
        queries = self._queries(X)
        return self._run(command, self._train, queries, **self._tuned_options() | options)

    @collective_method
    def kneighbors(
        self, X: Series = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]] | NDArray[np.int64]:
        """The distances and indices of each query's neighbours, nearest first.

        Without X the queries are the training series, and none is its own neighbour.
        """
        with Together(self.comm):
            check_is_fitted(self)
        queries = self._queries(X) if is_given("X", X, self.comm) else None
        options = self._tuned_options() | {"vote": None, "ties": None}
        if n_neighbors is not None:
            options["k"] = n_neighbors
        result = self._run("knn", self._train, queries, **options)
        k = result["rank"][-1]
        distances, indices = result["distance"].reshape(-1, k), result["neighbor"].reshape(-1, k)
        return (distances, indices) if return_distance else indices


class NearestNeighbors(Neighbors):
    """Finds exact nearest neighbours, as `warpkin knn` does.

    Parameters: n_neighbors, rotate, copy, and the distance's and the common ones.
    docs/python.md describes them under "Estimators".
    """

    @collective_method
    def fit(self, X: Series, y: Labels = None) -> "Self":
        """Keeps X or a copy, as `copy` says."""
        self._fit("knn", X)
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class KNeighborsClassifier(Classifier, Neighbors):
    """Predicts by a vote of the nearest training series, as `warpkin classify` does.

    Parameters: n_neighbors, vote, ties, rotate, copy, and the distance's and the common ones.
    docs/python.md describes them under "Estimators".
    """

    vote: str = "majority"
    ties: str = "nearest"

    @collective_method
    def fit(self, X: Series, y: Labels) -> "Self":
        """Keeps X or a copy, as `copy` says, and tunes whatever is "auto"."""
        self._fit("classify", X, self._encoded(y))
        return self

    @collective_method
    def predict(self, X: Series) -> NDArray[Any]:
        """Each series' class."""
        indices = self._query("classify", X)["prediction"].astype(np.intp)
        return self.classes_[indices]

    @collective_method
    def predict_proba(self, X: Series) -> NDArray[np.float64]:
        """Each class's share of the vote, in the order of `classes_`.

        In a tie, `predict` follows `ties`, and so may differ from the first largest share.
        """
        result = self._query("classify", X, probabilities=True)
        return np.column_stack([result[f"p_{index}"] for index in range(len(self.classes_))])


@dataclass(kw_only=True, repr=False, eq=False)
class KNeighborsRegressor(RegressorMixin, Neighbors):
    """Predicts the mean target of the nearest training series, as `warpkin regress` does.

    Parameters: n_neighbors, vote, rotate, copy, and the distance's and the common ones.
    docs/python.md describes them under "Estimators".
    """

    vote: str = "majority"

    @collective_method
    def fit(self, X: Series, y: Labels) -> "Self":
        """Keeps X or a copy, as `copy` says, and tunes whatever is "auto"."""
        with Together(self.comm):
            targets = self._targets(y).astype(np.float64)
        self._fit("regress", X, targets)
        return self

    @collective_method
    def predict(self, X: Series) -> NDArray[np.float64]:
        """Each series' target."""
        return self._query("regress", X)["prediction"]

    @collective_method
    def score(self, X: Series, y: Labels, sample_weight: Labels = None) -> float:
        """The coefficient of determination of `predict(X)`."""
        with Together(self.comm):
            targets = complete("y", y)
        return float(super().score(X, targets, sample_weight))
