"""The inputs of a call: arrays, files, or the ranks' shards."""

import os
from ctypes import byref
from typing import Any, TypeAlias

from ._arrays import label_view, set_views
from ._call import Comm, Options, Together, call, in_context
from ._library import Handle, check, encode, library, text_list
from ._results import Result, result_of

# An array of NumPy, PyTorch or CuPy, a list of them, or anything that numpy.asarray takes. Where a
# command takes a set, so is a path or a list of paths.
Series: TypeAlias = Any
Labels: TypeAlias = Any


def paths_in(value: Any) -> list[bytes]:
    """Empty unless the value names files."""
    paths = value if isinstance(value, (list, tuple)) else [value]
    if not all(isinstance(path, (str, os.PathLike)) for path in paths):
        return []
    return [encode(os.fsdecode(path)) for path in paths]


class Data(Handle):
    """A warpkin_data, with the arrays that it borrows.

    With `comm`, it is collective, and arrays are this rank's shard. If it `is_kept`, it stays
    prepared on its device between calls.
    """

    def __init__(
        self,
        name: str,
        series: Series,
        labels: Labels = None,
        groups: Labels = None,
        comm: Comm = None,
        is_kept: bool = False,
    ) -> None:
        super().__init__(library.warpkin_data_free)
        self.arguments = name, series, labels, groups, comm, is_kept
        self.is_sharded = False
        if paths := paths_in(series):
            if labels is not None or groups is not None:
                raise ValueError(f"{name} names files; give their labels and groups as files too")
            self.views = []
            check(
                library.warpkin_data_from_files(text_list(paths), len(paths), byref(self.pointer))
            )
        elif comm is None:
            self.views = set_views(name, series)
            self.borrow(name, labels, groups)
        else:
            with Together(comm):
                shard = Data(name, series, labels, groups)
            self.views, self.is_sharded = shard.views, True
            in_context(library.warpkin_data_from_shards, comm, shard.pointer, byref(self.pointer))
        if is_kept:
            library.warpkin_data_keep(self.pointer)

    def borrow(self, name: str, labels: Labels, groups: Labels) -> None:
        arrays = b"".join(view.packed() for view in self.views)
        data = self.pointer
        check(library.warpkin_data_from_arrays(encode(name), arrays, len(self.views), byref(data)))
        if labels is not None:
            view = label_view(f"the labels of {name}", labels)
            check(library.warpkin_data_set_labels(data, view.packed()))
        if groups is not None:
            view = label_view(f"the groups of {name}", groups)
            check(library.warpkin_data_set_groups(data, view.packed()))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        if self.is_sharded:
            raise TypeError("cannot pickle a set that is sharded over the ranks of a communicator")
        name, series, labels, groups, _, is_kept = self.arguments
        return Data, (name, series, labels, groups, None, is_kept)


def whole(name: str, series: Series, comm: Comm, labels: Labels = None) -> Data | None:
    """A set that every rank passes in full, or None."""
    with Together(comm):
        return None if series is None else Data(name, series, labels)


def run(command: str, comm: Comm, options: Options, *inputs: Data | None) -> Result:
    result = Handle(library.warpkin_result_free)
    pointers = [data and data.pointer for data in inputs]
    call(getattr(library, f"warpkin_{command}"), comm, options, *pointers, byref(result.pointer))
    return result_of(result)
