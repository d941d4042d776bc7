"""What the estimators share: their parameters, and scikit-learn's rules for their inputs."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._arrays import is_from, is_list_of_series, is_on_device, on_host
from ._call import Comm, Together
from ._data import Data, Labels, Series, paths_in, run
from ._results import Result

Seed: TypeAlias = "int | np.random.RandomState | None"

OPTION_NAMES = {"n_neighbors": "k", "n_clusters": "k"}


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator):
    """Each field is a parameter. `options` holds any other options of the command line."""

    backend: str = "auto"
    threads: int | None = None
    comm: Comm = None
    options: dict[str, Any] | None = None

    # The parameters that are no options of the library.
    _NOT_OPTIONS: ClassVar = ("comm", "options", "init", "random_state")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _options(self) -> dict[str, Any]:
        """Leaves out a parameter at its default, since an option that has no effect is reported."""
        options = {
            OPTION_NAMES.get(field.name, field.name): getattr(self, field.name)
            for field in fields(self)
            if field.name not in self._NOT_OPTIONS
            and (
                field.name in OPTION_NAMES or not is_same(getattr(self, field.name), field.default)
            )
        }
        return options | (self.options or {})

    def _run(self, command: str, *inputs: Data | None, **options: Any) -> Result:
        return run(command, self.comm, self._options() | options, *inputs)

    def _predict_by(self, model: Data, queries: Data, **options: Any) -> Result:
        # A percentage was of the longest training series, and the centres may be shorter.
        if str(self._options().get("radius")).endswith("%"):
            options["radius"] = self.summary_["radius"]
        return self._run("predict", model, queries, **options)

    def _series(self, X: Series, is_training: bool) -> Series:
        """A table on the host is checked as scikit-learn does; other sets may be of any length."""
        if paths_in(X):
            raise TypeError("X names files; an estimator takes arrays, as warpkin.read gives them")
        if is_table(X):
            least = 0 if is_training and self.comm is not None else 1
            return validate_data(
                self, X, reset=is_training, ensure_all_finite=False, ensure_min_samples=least
            )
        if is_training:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
        return X

    def _training_set(self, X: Series, labels: Labels = None, is_kept: bool = False) -> Data:
        with Together(self.comm):
            X = self._series(X, is_training=True)
        return Data("X", X, labels, comm=self.comm, is_kept=is_kept)

    def _queries(self, X: Series) -> Data:
        with Together(self.comm):
            check_is_fitted(self)
            return Data("X", self._series(X, is_training=False))

    def _targets(self, y: Labels) -> NDArray[Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        targets: NDArray[Any] = column_or_1d(on_host(y), warn=True)
        return targets


@dataclass(kw_only=True, repr=False, eq=False)
class DistanceEstimator(Estimator):
    metric: str = "dtw"
    radius: int | str | None = None
    slope: float | None = None
    rotate: bool = False
    znorm: bool = False
    squared: bool = False
    sum_roots: bool = False
    precision: str | None = None


class Classifier(ClassifierMixin, Estimator):
    """The library sees each class as its index in `classes_`, so labels may be of any type."""

    classes_: NDArray[Any]

    def _encoded(self, y: Labels) -> NDArray[np.intp]:
        with Together(self.comm):
            labels = self._targets(y)
            if labels.size:
                check_classification_targets(labels)
        classes = np.unique(labels)
        if self.comm is not None:
            # An empty shard's labels may be of another type.
            found = [one for one in self.comm.allgather(classes) if one.size]
            classes = np.unique(np.concatenate(found or [classes]))
        self.classes_ = classes
        return np.searchsorted(classes, labels)

    def score(self, X: Series, y: Labels, sample_weight: Labels = None) -> float:
        """The accuracy of `predict(X)`."""
        return float(super().score(X, on_host(y), sample_weight))


def is_table(X: Series) -> bool:
    """Whether scikit-learn would take X, or refuse it, as rows of features."""
    if is_list_of_series(X):
        are_rows = all(isinstance(row, list) and not is_list_of_series(row) for row in X)
        return are_rows and len({*map(len, X)}) == 1
    is_foreign = is_from("torch", "Tensor", X) or is_from("numpy.ma", "MaskedArray", X)
    return not (getattr(X, "ndim", 0) > 2 or is_foreign or is_on_device(X))


def is_same(value: object, default: object) -> bool:
    return type(value) is type(default) and value == default


def seed_option(random_state: Seed) -> dict[str, int]:
    """None leaves the command line's default, so that results can be repeated."""
    if isinstance(random_state, np.random.RandomState):
        return {"seed": int(random_state.randint(2**31))}
    return {} if random_state is None else {"seed": random_state}
