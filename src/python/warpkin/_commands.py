"""The functions. Further keywords are the command line's options, with _ for -."""

import os
from collections.abc import Sequence
from ctypes import byref, c_double
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import series_view
from ._call import Comm, Together, call
from ._data import Data, Labels, Series, paths_in, run, whole
from ._library import Handle, check, encode, library
from ._results import Dataset, Result, dataset_of, result_of

Path: TypeAlias = str | os.PathLike[str]
Radius: TypeAlias = int | str | None


def distance(
    a: Series,
    b: Series,
    metric: str = "dtw",
    radius: Radius = None,
    *,
    comm: Comm = None,
    **options: Any,
) -> float:
    """The distance between two series, each (time,) or (channel, time).

    One pair is not divided among ranks, so each rank of `comm` computes it alone.
    """
    first, second, found = series_view("a", a), series_view("b", b), c_double()
    options.update(metric=metric, radius=radius)
    call(library.warpkin_distance, None, options, first.packed(), second.packed(), byref(found))
    return found.value


def warping_path(
    a: Series,
    b: Series,
    metric: str = "dtw",
    radius: Radius = None,
    *,
    comm: Comm = None,
    **options: Any,
) -> tuple[NDArray[np.int64] | list[NDArray[np.int64]], float]:
    """The best path and its distance. A path has a row (position in a, position in b) per cell.

    Where several channels each have their own path, it is a list of those.
    """
    with Together(comm):
        query, neighbor = Data("a", [a]), Data("b", [b])
    options.update(metric=metric, radius=radius, paths=True)
    result = run("knn", comm, options, neighbor, query)
    paths = [
        np.array([cell.split(":") for cell in path.split()], np.int64)
        for path in result["path"][0].split("|")
    ]
    if "shift" in result:
        for path in paths:
            path[:, 1] = (path[:, 1] + result["shift"][0]) % neighbor.views[0].shape[-1]
    return paths if len(paths) > 1 else paths[0], float(result["distance"][0])


def pairwise_distances(
    X: Series,
    Y: Series = None,
    metric: str = "dtw",
    radius: Radius = None,
    *,
    comm: Comm = None,
    **options: Any,
) -> NDArray[np.floating[Any]]:
    """All distances, with a row for each series of X, and a column for each of Y, or else of X."""
    options.update(metric=metric, radius=radius)
    return run("matrix", comm, options, Data("X", X, comm=comm), whole("Y", Y, comm))["distances"]


def knn(X: Series, queries: Series = None, *, comm: Comm = None, **options: Any) -> Result:
    """The table of `warpkin knn`: each query's k nearest in X, or each series' among the others."""
    return run("knn", comm, options, Data("X", X, comm=comm), whole("queries", queries, comm))


def validate(
    command: str, train: tuple[Series, Labels], test: tuple[Series, Labels], **options: Any
) -> Result:
    comm, groups = options.pop("comm"), options.pop("groups")
    if isinstance(groups, (str, os.PathLike)):
        options["groups"], groups = groups, None
    elif groups is not None:
        options.setdefault("by_group", True)
    if test[0] is None and test[1] is not None:
        raise ValueError("y_test is given without X_test; give both")
    data = Data("X", *train, groups, comm)
    return run(command, comm, options, data, whole("X_test", test[0], comm, test[1]))


def classify(
    X: Series,
    y: Labels = None,
    X_test: Series = None,
    y_test: Labels = None,
    *,
    groups: Labels = None,
    comm: Comm = None,
    **options: Any,
) -> Result:
    """The table and scores of `warpkin classify`, for a test set or with `folds`.

    Each of `groups` is kept within one fold.
    """
    return validate("classify", (X, y), (X_test, y_test), groups=groups, comm=comm, **options)


def regress(
    X: Series,
    y: Labels = None,
    X_test: Series = None,
    y_test: Labels = None,
    *,
    groups: Labels = None,
    comm: Comm = None,
    **options: Any,
) -> Result:
    """Like `classify`, for `warpkin regress`."""
    return validate("regress", (X, y), (X_test, y_test), groups=groups, comm=comm, **options)


def search(subject: Series, queries: Series, *, comm: Comm = None, **options: Any) -> Result:
    """The table of `warpkin search`: where each query occurs in the subject's records."""
    records = Data("subject", subject, comm=comm)
    return run("search", comm, options, records, whole("queries", queries, comm))


class Subject:
    """A long signal that stays prepared on its device between searches. It must not change.

    Its options serve every search, unless that gives them again.
    """

    def __init__(self, subject: Series, *, comm: Comm = None, **options: Any) -> None:
        self._records = Data("subject", subject, comm=comm, is_kept=True)
        self._comm, self._options = comm, options

    def search(self, queries: Series, **options: Any) -> Result:
        """Like the function `search`."""
        found = whole("queries", queries, self._comm)
        return run("search", self._comm, self._options | options, self._records, found)


def profile(signal: Series, length: int, *, comm: Comm = None, **options: Any) -> Result:
    """The table of `warpkin profile`: the nearest other window to each of `length` samples."""
    return run("profile", comm, options | {"length": length}, Data("signal", signal, comm=comm))


def join(X: Series, Y: Series = None, *, eps: float, comm: Comm = None, **options: Any) -> Result:
    """The table of `warpkin join`: the pairs within `eps`. The metric is "ed" by default."""
    options["eps"] = eps
    return run("join", comm, options, Data("X", X, comm=comm), whole("Y", Y, comm))


def average(
    X: Series, y: Labels = None, *, init: Series = None, comm: Comm = None, **options: Any
) -> Dataset:
    """The barycentre of X, as a set of one series; with `y`, one for each class."""
    options.setdefault("by_label", y is not None)
    data = Data("X", X, y, comm=comm)
    return dataset_of(run("average", comm, options, data, whole("init", init, comm)))


def read(path: Path | Sequence[Path], *, comm: Comm = None, **options: Any) -> Dataset:
    """Reads one or more files of any format: `X, y = read(path)`."""
    if not paths_in(path):
        raise TypeError(f"path is of type {type(path).__name__}; expected one path or several")
    return dataset_of(run("read", comm, options, whole("path", path, comm)))


def load_result(path: Path) -> Result:
    """Reads an HDF5 result of the command line."""
    result = Handle(library.warpkin_result_free)
    check(library.warpkin_load_result(encode(os.fsdecode(path)), byref(result.pointer)))
    return result_of(result)
