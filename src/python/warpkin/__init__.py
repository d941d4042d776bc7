"""Exact dynamic time warping on arrays, on CPUs, GPUs and MPI ranks; see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._call import WarpkinWarning
from ._commands import (
    Subject,
    average,
    classify,
    distance,
    join,
    knn,
    load_result,
    pairwise_distances,
    profile,
    read,
    regress,
    search,
    warping_path,
)
from ._library import VERSION, has
from ._results import Dataset, Result

if TYPE_CHECKING:
    from ._clustering import KMeans, KMedoids
    from ._models import MiniRocketClassifier, NearestCentroid, SoftmaxClassifier
    from ._neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

__version__ = VERSION
__all__ = [
    "Dataset",
    "KMeans",
    "KMedoids",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "MiniRocketClassifier",
    "NearestCentroid",
    "NearestNeighbors",
    "Result",
    "SoftmaxClassifier",
    "Subject",
    "WarpkinWarning",
    "average",
    "classify",
    "distance",
    "has",
    "join",
    "knn",
    "load_result",
    "pairwise_distances",
    "profile",
    "read",
    "regress",
    "search",
    "warping_path",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name):
        """Estimators are imported on first use, because scikit-learn takes a second to import."""
        for module in ("._neighbors", "._models", "._clustering") if name in __all__ else ():
            if estimator := getattr(import_module(module, __name__), name, None):
                return estimator
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
