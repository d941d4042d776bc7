"""What the estimators share: their parameters, and scikit-learn's rules for their inputs."""

from collections.abc import Iterable
from copy import copy as shallow_copy
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._arrays import is_from, is_list_of_series, is_on_device
from ._axes import Axes, roles_in
from ._data import RECOUNTING, Data, Labels, Series, paths_in, run
from ._labels import complete
from ._ranks import Comm, Together, collective_method
from ._results import Result

if TYPE_CHECKING:
    from typing_extensions import Self

Seed: TypeAlias = "int | np.random.RandomState | None"

OPTION_NAMES = {"n_neighbors": "k", "n_clusters": "k"}
# Why `options` must not have these.
REFUSED = {
    **dict.fromkeys(
        [*RECOUNTING, "folds", "resamples"], "since an estimator answers once for each series"
    ),
    **dict.fromkeys(["method", "classifier"], "since the estimator's class decides that"),
    **dict.fromkeys(["labels", "label_file", "train_labels"], "since the labels are y"),
    **dict.fromkeys(
        ["paths", "probabilities", "permutations", "with_labels"],
        "since an estimator's methods decide what they return",
    ),
}


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator):
    """Each field is a parameter. `options` holds any other options of the command line."""

    backend: str = "auto"
    threads: int | None = None
    comm: Comm = None
    options: dict[str, Any] | None = None

    # The parameters that are no options of the library.
    _NOT_OPTIONS: ClassVar = ("comm", "options", "init", "random_state", "copy")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def __sklearn_clone__(self) -> "Self":
        """A clone shares the communicator, which cannot be copied."""
        clone: Self = BaseEstimator.__sklearn_clone__(self._without_comm())
        clone.comm = self.comm
        return clone

    def _without_comm(self) -> "Self":
        alone = shallow_copy(self)
        alone.comm = None
        return alone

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
        for name in ("k", "radius"):
            if is_several(options.get(name)):
                raise ValueError("a count or a radius takes one value here; lists are for classify")
        return options | self._further_options()

    def _further_options(self) -> dict[str, Any]:
        options = {name.replace("-", "_"): one for name, one in (self.options or {}).items()}
        reasons = REFUSED.copy()
        for field in fields(self):
            reason = f"since that is the parameter {field.name}"
            reasons[field.name] = reasons[OPTION_NAMES.get(field.name, field.name)] = reason
        if getattr(self, "random_state", None) is not None:
            reasons["seed"] = "since random_state is given"
        for name in options:
            if name in reasons:
                raise ValueError(f"options cannot have {name!r}, {reasons[name]}")
        if roles_in(options.get("axes"))[:1] not in ([], ["series"]):
            raise ValueError("axes must start with series, since scikit-learn splits that axis")
        return options

    def _axes(self) -> Axes:
        return self._further_options().get("axes")

    def _run(self, command: str, *inputs: Data | None, **changes: Any) -> Result:
        """A change to None takes an option away, since this command may not have it."""
        with Together(self.comm):
            options = self._options() | changes
        for name in changes:
            if changes[name] is None:
                del options[name]
        return run(command, self.comm, options, *inputs)

    def _predict_by(self, model: Data, queries: Data, **options: Any) -> Result:
        return self._run("predict", model, queries, **self._fitted_radius() | options)

    def _fitted_radius(self) -> dict[str, Any]:
        """A percentage was of the longest training series, and the centres may be shorter."""
        radius = getattr(self, "radius", None)
        if str(radius).endswith("%") and radius == self._radius_at_fit:
            return {"radius": self.summary_["radius"]}
        return {}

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
            X, axes = self._series(X, is_training=True), self._axes()
        self._radius_at_fit = getattr(self, "radius", None)
        copy = getattr(self, "copy", None)
        return Data("the training set", X, labels, None, self.comm, is_kept, axes, copy)

    def _queries(self, X: Series) -> Data:
        with Together(self.comm):
            check_is_fitted(self)
            return Data("X", self._series(X, is_training=False), axes=self._axes())

    def _targets(self, y: Labels) -> NDArray[Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        targets: NDArray[Any] = column_or_1d(complete("y", y), warn=True)
        return targets


@dataclass(kw_only=True, repr=False, eq=False)
class DistanceEstimator(Estimator):
    metric: str = "dtw"
    radius: int | str | None = None
    slope: float | None = None
    znorm: bool = False
    squared: bool = False
    sum_roots: bool = False
    precision: str | None = None


class Classifier(ClassifierMixin, Estimator):
    """The library sees each class as its index in `classes_`, so labels may be of any type."""

    classes_: NDArray[Any]

    def _encoded(self, y: Labels) -> NDArray[np.intp]:
        labels: NDArray[Any]
        with Together(self.comm):
            if are_plain_classes(y):
                labels = y
            elif (labels := self._targets(y)).size:
                check_classification_targets(labels)
            classes = np.unique(labels)
        if self.comm is not None:
            # An empty shard's labels may be of another type.
            found = [one for one in self.comm.allgather(classes) if one.size]
            classes = np.unique(np.concatenate(found or [classes]))
        self.classes_ = classes
        return np.searchsorted(classes, labels)

    @collective_method
    def score(self, X: Series, y: Labels, sample_weight: Labels = None) -> float:
        """The accuracy of `predict(X)`."""
        with Together(self.comm):
            labels = complete("y", y)
        return float(super().score(X, labels, sample_weight))


def are_plain_classes(y: Labels) -> bool:
    """Such labels need none of scikit-learn's checks, which take as long as a small fit."""
    return type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"


def is_table(X: Series) -> bool:
    """Whether scikit-learn would take X, or refuse it, as rows of features."""
    if is_list_of_series(X):
        are_rows = all(isinstance(row, list) and not is_list_of_series(row) for row in X)
        return are_rows and len({*map(len, X)}) == 1
    kinds = [("torch", "Tensor"), ("numpy.ma", "MaskedArray"), ("warpkin", "Dataset")]
    is_foreign = any(is_from(package, kind, X) for package, kind in kinds)
    return not (getattr(X, "ndim", 0) > 2 or is_foreign or is_on_device(X))


def is_several(value: object) -> bool:
    if isinstance(value, str):
        return "," in value
    return isinstance(value, Iterable) and np.size(np.asarray(value, object)) > 1


def is_same(value: object, default: object) -> bool:
    return type(value) is type(default) and value == default


def seed_option(random_state: Seed) -> dict[str, int]:
    """None leaves the command line's default, so that results can be repeated."""
    if isinstance(random_state, np.random.RandomState):
        return {"seed": int(random_state.randint(2**31))}
    return {} if random_state is None else {"seed": random_state}
