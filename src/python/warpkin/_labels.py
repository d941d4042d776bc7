"""Labels and groups, on their way to the library and back."""

from ctypes import addressof
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import View, is_from, on_host, view_of
from ._library import HOST, TEXT, encode, text_list

NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def is_missing(label: object) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA is neither equal nor unequal
        return True


def complete(name: str, value: Any) -> NDArray[Any]:
    """As an array on the host. None, NaN, NaT, NA and masked entries are refused."""
    labels = on_host(value)
    if labels.dtype.kind in "OT" or (labels.dtype.kind in "SU" and isinstance(value, list | tuple)):
        # Among texts in a list, NumPy has made "nan" of NaN.
        missing = np.array([*map(is_missing, np.asarray(value, object).flat)], bool)
    else:
        missing = np.ravel(labels != labels)
    if is_from("numpy.ma", "MaskedArray", value):
        missing |= np.broadcast_to(value.mask, value.shape).ravel()
    if missing.any():
        raise ValueError(
            f"{name}: entry {missing.argmax()} is missing (None, NaN or masked); give it, or drop "
            "that series"
        )
    return labels


def labels_of(name: str, value: Any) -> NDArray[Any]:
    labels = complete(name, value)
    if labels.ndim != 1:
        raise ValueError(f"{name} has shape {labels.shape}; expected an entry for each series")
    if labels.dtype == object and all(isinstance(label, NUMBERS) for label in labels):
        numbers = np.array(labels.tolist())
        # As floats, large integers could merge.
        return numbers if numbers.tolist() == labels.tolist() else labels
    return labels


def label_view(name: str, labels: NDArray[Any]) -> View:
    if labels.dtype.kind in "biuf":
        return view_of(name, np.ascontiguousarray(labels))
    texts = text_list([one if isinstance(one, bytes) else encode(str(one)) for one in labels])
    return View(texts, addressof(texts), TEXT, HOST, labels.shape, (0,))


def restored(column: NDArray[Any], kind: str) -> NDArray[Any]:
    """A result's labels, as the kind of dtype that they were given in.

    The library knows them only by their spelling, and returns integers if all look like one.
    """
    if kind in "iu":
        return column if column.dtype != object else np.array([*map(int, column)], f"{kind}8")
    if kind in "bf":
        return column.astype(np.float64).astype(bool if kind == "b" else np.float64)
    return column if column.dtype == object else column.astype(str).astype(object)
