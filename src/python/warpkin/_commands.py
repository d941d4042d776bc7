"""The functions. Further keywords are the command line's options, with _ for -."""

import os
from collections.abc import Sequence
from ctypes import byref, c_double
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import series_view
from ._axes import Axes, arranged, roles_in
from ._call import Options, call
from ._data import RECOUNTING, Data, Labels, Series, paths_in, run, whole
from ._labels import restored
from ._library import Handle, check, encode, library
from ._ranks import Comm, Together, collective, collective_method
from ._results import Dataset, Result, dataset_of, result_of

Path: TypeAlias = str | os.PathLike[str]
Radius: TypeAlias = int | str | None


def two_sets(
    X: Series, name: str, other: Series, comm: Comm, options: Options
) -> tuple[Data, Data | None]:
    axes = options.get("axes")
    return Data("X", X, comm=comm, axes=axes), whole(name, other, comm, axes=axes)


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
    if (axes := options.pop("axes", None)) is not None:
        first, second = arranged("a", first, axes, True), arranged("b", second, axes, True)
    options["metric"] = metric
    if radius is not None:
        options["radius"] = radius
    call(library.warpkin_distance, None, options, first.packed(), second.packed(), byref(found))
    return found.value


@collective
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
        for name in (*RECOUNTING, "k", "paths"):
            if options.get(name) is not None:
                raise ValueError(f"{name} cannot apply to the path of one pair; drop it")
        axes = options.get("axes")
        query, neighbor = Data("a", [a], axes=axes), Data("b", [b], axes=axes)
    options.update(metric=metric, radius=radius, paths=True)
    try:
        result = run("knn", comm, options, neighbor, query)
    except ValueError as error:
        raise ValueError(str(error).replace("drop --paths", "choose another metric")) from None
    paths = [
        np.array([cell.split(":") for cell in path.split()], np.int64)
        for path in result["path"][0].split("|")
    ]
    if "shift" in result:
        for path in paths:
            length = path[-1, 1] + 1  # as compared, so after any decimation
            path[:, 1] = (path[:, 1] + result["shift"][0]) % length
    return paths if len(paths) > 1 else paths[0], float(result["distance"][0])


@collective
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
    return run("matrix", comm, options, *two_sets(X, "Y", Y, comm, options))["distances"]


@collective
def knn(X: Series, queries: Series = None, *, comm: Comm = None, **options: Any) -> Result:
    """The table of `warpkin knn`: each query's k nearest in X, or each series' among the others."""
    return run("knn", comm, options, *two_sets(X, "queries", queries, comm, options))


def validate(
    command: str, train: tuple[Series, Labels], test: tuple[Series, Labels], **options: Any
) -> Result:
    comm, groups = options.pop("comm"), options.pop("groups")
    if isinstance(groups, (str, os.PathLike)):
        options["groups"], groups = groups, None
    elif groups is not None:
        options.setdefault("by_group", True)
    with Together(comm):
        if test[0] is None and test[1] is not None:
            raise ValueError("y_test is given without X_test; give both")
    data = Data("X", *train, groups, comm, axes=options.get("axes"))
    queries = whole("X_test", test[0], comm, test[1], options.get("axes"))
    result = run(command, comm, options, data, queries)
    scored = queries or data
    kinds = {"group": scored.kinds.get("groups")}
    if command == "classify":
        kinds.update(prediction=data.kinds.get("labels"), label=scored.kinds.get("labels"))
    result.update(
        {name: restored(result[name], kind) for name in result if (kind := kinds.get(name))}
    )
    return result


@collective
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


@collective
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


def axes_of(role: str, options: Options) -> Axes:
    own: Axes = options.get(f"{role}_axes")
    return options.get("axes") if own is None else own


@collective
def search(subject: Series, queries: Series, *, comm: Comm = None, **options: Any) -> Result:
    """The table of `warpkin search`: where each query occurs in the subject's records."""
    records = Data("subject", subject, comm=comm, axes=axes_of("subject", options))
    found = whole("queries", queries, comm, axes=axes_of("query", options))
    return run("search", comm, options, records, found)


class Subject:
    """A long signal that stays prepared on its device between searches.

    Its options serve every search, unless that gives them again. `copy=None` copies arrays of up
    to 256 MiB in all. Arrays that are not copied must not change.
    """

    @collective
    def __init__(
        self, subject: Series, *, copy: bool | None = None, comm: Comm = None, **options: Any
    ) -> None:
        axes = axes_of("subject", options)
        self._records = Data("subject", subject, comm=comm, is_kept=True, axes=axes, copy=copy)
        self.comm, self._options = comm, options

    @collective_method
    def search(self, queries: Series, **options: Any) -> Result:
        """Like the function `search`."""
        records, options = self._records, self._options | options
        with Together(self.comm):
            for name in {"comm", "copy"} & {*options}:
                raise TypeError(f"{name} is for the whole Subject; give it there")
            axes = axes_of("subject", options)
            if not records.is_files and roles_in(axes) != roles_in(records.axes):
                raise ValueError("a Subject's axes are fixed; give them there, or give query_axes")
        found = whole("queries", queries, self.comm, axes=axes_of("query", options))
        return run("search", self.comm, options, records, found)


@collective
def profile(signal: Series, length: int, *, comm: Comm = None, **options: Any) -> Result:
    """The table of `warpkin profile`: the nearest other window to each of `length` samples."""
    data = Data("signal", signal, comm=comm, axes=options.get("axes"))
    return run("profile", comm, options | {"length": length}, data)


@collective
def join(X: Series, Y: Series = None, *, eps: float, comm: Comm = None, **options: Any) -> Result:
    """The table of `warpkin join`: the pairs within `eps`. The metric is "ed" by default."""
    options["eps"] = eps
    return run("join", comm, options, *two_sets(X, "Y", Y, comm, options))


@collective
def average(
    X: Series, y: Labels = None, *, init: Series = None, comm: Comm = None, **options: Any
) -> Dataset:
    """The barycentre of X, as a set of one series; with `y`, one for each class."""
    options.setdefault("by_label", y is not None)
    data = Data("X", X, y, comm=comm, axes=options.get("axes"))
    result = run("average", comm, options, data, whole("init", init, comm))
    averages = dataset_of(result)
    if "labels" in result and "labels" in data.kinds:
        averages.y = restored(result["labels"], data.kinds["labels"])
    return averages


@collective
def read(path: Path | Sequence[Path], *, comm: Comm = None, **options: Any) -> Dataset:
    """Reads one or more files of any format: `X, y = read(path)`."""
    with Together(comm):
        if not paths_in(path):
            raise TypeError(f"path is of type {type(path).__name__}; expected one path or several")
    return dataset_of(run("read", comm, options, whole("path", path, comm)))


def load_result(path: Path) -> Result:
    """Reads an HDF5 result of the command line."""
    result = Handle(library.warpkin_result_free)
    check(library.warpkin_load_result(encode(os.fsdecode(path)), byref(result.pointer)))
    return result_of(result)
