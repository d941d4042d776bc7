"""The inputs of a call: arrays, files, or the ranks' shards."""

import os
from ctypes import byref
from errno import ENOENT
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeAlias

from ._arrays import View, is_list_of_series, set_views, snapshot
from ._axes import Axes, arranged
from ._call import Options, call, in_context
from ._labels import label_view, labels_of
from ._library import Handle, check, decode, encode, library, text_list
from ._ranks import Comm, Together
from ._results import Result, result_of

if TYPE_CHECKING:
    from mpi4py import MPI

# An array of NumPy, PyTorch or CuPy, a list of them, or anything that numpy.asarray takes. Where a
# command takes a set, so is a path or a list of paths.
Series: TypeAlias = Any
Labels: TypeAlias = Any

SEARCH_AXES = ("subject_axes", "query_axes")
# The options for reading that make another number of series than they are given.
RECOUNTING = ("windows", "epochs", "epoch_window", "channels")


def paths_in(value: Any) -> list[bytes]:
    """Empty unless the value names files."""
    paths = value if isinstance(value, (list, tuple)) else [value]
    if not all(isinstance(path, (str, os.PathLike)) for path in paths):
        return []
    return [encode(os.fsdecode(path)) for path in paths]


def check_exists(path: bytes) -> None:
    """It may be FILE:NAME. A call reads the file only later, by its own options."""
    files = accumulate(path.split(b":"), lambda file, more: file + b":" + more)
    if not any(map(os.path.exists, files)):
        raise FileNotFoundError(ENOENT, os.strerror(ENOENT), decode(path))


class Data(Handle):
    """A warpkin_data, with the arrays that it borrows.

    With `comm`, it is collective, and arrays are this rank's shard. If it `is_kept`, it stays
    prepared on its device between calls, and `copy` is as for `snapshot`. `kinds` has the kind of
    dtype of its "labels" and "groups", if they were given as arrays.
    """

    def __init__(
        self,
        name: str,
        series: Series,
        labels: Labels = None,
        groups: Labels = None,
        comm: Comm = None,
        is_kept: bool = False,
        axes: Axes = None,
        copy: bool | None = None,
    ) -> None:
        super().__init__(library.warpkin_data_free)
        self.name, self.axes, self.is_kept = name, axes, is_kept
        self.views: list[View] = []
        self.lists: dict[str, Labels] = {}
        with Together(comm):
            paths = paths_in(series)
            self.is_files, self.is_sharded = bool(paths), comm is not None and not paths
            if paths and (labels is not None or groups is not None):
                raise ValueError(f"{name} names files; give their labels and groups as files too")
            if paths:
                self.open(paths)
            else:
                self.borrow(snapshot(name, series, copy) if is_kept else series)
                self.attach("labels", labels)
                self.attach("groups", groups)
        self.kinds = {what: one.dtype.kind for what, one in self.lists.items() if one.size}
        if comm is not None:
            self.gather(comm)
        if is_kept:
            library.warpkin_data_keep(self.pointer)

    def open(self, paths: list[bytes]) -> None:
        for path in paths:
            check_exists(path)
        self.series: Series = [*map(decode, paths)]
        check(library.warpkin_data_from_files(text_list(paths), len(paths), byref(self.pointer)))

    def borrow(self, series: Series) -> None:
        name, is_list = self.name, is_list_of_series(series)
        self.series, self.views = series, set_views(name, series)
        arrays = b"".join(
            arranged(f"{name}[{index}]" if is_list else name, view, self.axes, is_list).packed()
            for index, view in enumerate(self.views)
        )
        data = byref(self.pointer)
        check(library.warpkin_data_from_arrays(encode(name), arrays, len(self.views), data))

    def attach(self, what: str, given: Labels) -> None:
        if given is not None:
            name = f"the {what} of {self.name}"
            self.lists[what] = labels_of(name, given)
            view = label_view(name, self.lists[what])
            check(getattr(library, f"warpkin_data_set_{what}")(self.pointer, view.packed()))

    def gather(self, comm: "MPI.Intracomm") -> None:
        """Makes one set of the ranks' shards, whose samples stay where they are."""
        are_files, kinds = zip(*comm.allgather((self.is_files, self.kinds)), strict=True)
        if any(are_files) != all(are_files):
            raise ValueError(f"{self.name} names files on only some ranks; do so on all or none")
        for what in ("labels", "groups"):
            if found := [one[what] for one in kinds if what in one]:
                self.kinds[what] = max(found, key=lambda kind: ("buif" + kind).index(kind))
        if self.is_sharded:
            shard = Handle(library.warpkin_data_free)
            shard.pointer.value, self.pointer.value = self.pointer.value, None
            in_context(library.warpkin_data_from_shards, comm, shard.pointer, byref(self.pointer))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        if self.is_sharded:
            raise TypeError("cannot pickle a set that is sharded over the ranks of a communicator")
        lists = self.lists.get("labels"), self.lists.get("groups")
        return Data, (self.name, self.series, *lists, None, self.is_kept, self.axes, False)


def is_given(name: str, value: object, comm: Comm) -> bool:
    """Collective."""
    given = [value is not None] if comm is None else comm.allgather(value is not None)
    if any(given) != all(given):
        raise ValueError(f"{name} is None on only some ranks; pass all of it on each")
    return all(given)


def whole(
    name: str, series: Series, comm: Comm, labels: Labels = None, axes: Axes = None
) -> Data | None:
    """A set that every rank passes in full, or None."""
    with Together(comm):
        data = None if series is None else Data(name, series, labels, axes=axes)
    return data if is_given(name, data, comm) else None


def check_labelled_once(options: Options, inputs: tuple[Data | None, ...]) -> None:
    for own, data in zip(("train_labels", "test_labels"), inputs, strict=False):
        if data and "labels" in data.kinds:
            names = [name for name in (own, "label_file") if options.get(name) is not None]
            if names := names or ["labels"] * (options.get("labels") == "none"):
                raise ValueError(f"{data.name} has labels, which {names[0]} would replace; drop it")


def run(command: str, comm: Comm, options: Options, *inputs: Data | None) -> Result:
    """The arrays among `inputs` have their axes already, so those options go only to files."""
    with Together(comm):
        check_labelled_once(options, inputs)
    options = dict(options)
    if not any(data and data.is_files for data in inputs):
        options.pop("axes", None)
    for name, data in zip(SEARCH_AXES if command == "search" else (), inputs, strict=False):
        if data and not data.is_files:
            options.pop(name, None)
    result = Handle(library.warpkin_result_free)
    pointers = [data and data.pointer for data in inputs]
    call(getattr(library, f"warpkin_{command}"), comm, options, *pointers, byref(result.pointer))
    return result_of(result)
