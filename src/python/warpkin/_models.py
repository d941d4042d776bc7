"""The classifiers that fit a model, and then need their training set no more."""

import os
from ctypes.util import find_library
from dataclasses import dataclass
from functools import cache
from importlib.metadata import files
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ._call import warn
from ._data import Data, Labels, Series
from ._estimator import Classifier, DistanceEstimator, Seed, is_table, seed_option
from ._ranks import collective_method
from ._results import Result, SeriesSet, series_in

if TYPE_CHECKING:
    from typing_extensions import Self

KERNEL_LENGTH = 9  # of MiniRocket


@dataclass(kw_only=True, repr=False, eq=False)
class Model(Classifier):
    iterations: int | None = None

    _CLASSIFIER: ClassVar[str]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _fit(self, X: Series, y: Labels, **options: int) -> SeriesSet:
        self.__dict__.pop("_model", None)
        train = self._training_set(X, self._encoded(y))
        self._fit_options = {"classifier": self._CLASSIFIER, **options}
        result = self._run("fit", train, **self._fit_options)
        model = series_in(result)
        self.summary_ = result.summary
        self._model = Data("the model", model, is_kept=True)
        return model

    def _predict(self, X: Series, **options: Any) -> Result:
        queries = self._queries(X)
        return self._predict_by(self._model, queries, **self._fit_options | options)

    @collective_method
    def predict(self, X: Series) -> NDArray[Any]:
        """Each series' class."""
        indices: NDArray[np.int64] = self._predict(X)["prediction"]
        return self.classes_[indices]

    @collective_method
    def predict_proba(self, X: Series) -> NDArray[np.float64]:
        """Each class's probability, in the order of `classes_`."""
        return self._predict(X, probabilities=True)["probabilities"]


@dataclass(kw_only=True, repr=False, eq=False)
class NearestCentroid(Model, DistanceEstimator):
    """Predicts the class of the nearest barycentre, as `--classifier centroid` does.

    Parameters: iterations, and the distance's and the common ones.
    docs/python.md describes them under "Estimators".
    """

    _CLASSIFIER = "centroid"

    @collective_method
    def fit(self, X: Series, y: Labels) -> "Self":
        """Averages each class, into `centroids_`."""
        self.centroids_ = self._fit(X, y)
        return self


class SoftmaxClassifier(Model):
    """Multinomial logistic regression on the samples, as `--classifier softmax`.

    Parameters: iterations, and the common ones.
    docs/python.md describes them under "Estimators".
    """

    _CLASSIFIER = "softmax"

    @collective_method
    def fit(self, X: Series, y: Labels) -> "Self":
        """Fits the weights."""
        self._fit(X, y)
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class MiniRocketClassifier(Model):
    """A linear model on MiniRocket's features, as `--classifier minirocket`.

    Parameters: iterations, znorm, random_state, and the common ones.
    docs/python.md describes them under "Estimators".
    """

    znorm: bool = False
    random_state: Seed = None

    _CLASSIFIER = "minirocket"

    def _series(self, X: Series, is_training: bool) -> Series:
        """scikit-learn's classifiers take a table of any width, but the command line does not."""
        series = super()._series(X, is_training)
        lacking = KERNEL_LENGTH - series.shape[1] if is_table(X) else 0
        if lacking > 0 and is_training:
            warn(f"the rows of X are padded with zeros to {KERNEL_LENGTH} samples, as kernels need")
        return np.pad(series, ((0, 0), (0, lacking))) if lacking > 0 else series

    @collective_method
    def fit(self, X: Series, y: Labels) -> "Self":
        """Fits the biases and the weights."""
        fall_back_on_scipys_lapack()
        self._fit(X, y, **seed_option(self.random_state))
        return self


@cache
def fall_back_on_scipys_lapack() -> None:
    """The system's LAPACK comes first, since it is the one that the command line uses."""
    if not (os.environ.get("WARPKIN_LAPACK") or find_library("openblas") or find_library("lapack")):
        for file in files("scipy") or ():
            if file.match("scipy.libs/libscipy_openblas*.so"):
                os.environ["WARPKIN_LAPACK"] = str(file.locate())
