"""Describes arrays of NumPy, PyTorch and CuPy to the library, without a copy if it can be done."""

import struct
import sys
from ctypes import addressof, c_char
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._library import CUDA, HOST, TYPES

# A warpkin_array, by its number of axes. Packing one is quicker than filling a ctypes Structure.
LAYOUTS = {axes: struct.Struct("NPiiq" + 2 * f"{axes}q{8 * (3 - axes)}x") for axes in (1, 2, 3)}
TYPE_OF = {np.dtype(name): code for name, code in TYPES.items()}
# The most bytes that are copied unasked, which takes about a tenth of a second.
CHEAP_COPY = 256 << 20


class View(NamedTuple):
    owner: object  # keeps the elements alive
    address: int
    type: int
    memory: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes

    def packed(self) -> bytes:
        _, address, kind, memory, shape, strides = self
        layout = LAYOUTS[len(shape)]
        return layout.pack(layout.size, address, kind, memory, len(shape), *shape, *strides)


def is_from(package: str, kind: str, value: object) -> bool:
    """Like isinstance, but it imports nothing: without the package there is no such value."""
    return isinstance(value, getattr(sys.modules.get(package), kind, ()))


def is_on_device(value: Any) -> bool:
    if is_from("torch", "Tensor", value):
        return bool(value.is_cuda)
    return hasattr(value, "__cuda_array_interface__")


def on_host(value: Any) -> NDArray[Any]:
    """For labels, which the library takes only on the host."""
    if is_from("torch", "Tensor", value):
        value = value.detach().cpu()
    return np.asarray(value.get() if is_from("cupy", "ndarray", value) else value)


def numbers_of(name: str, value: Any) -> NDArray[Any]:
    """As an array of a type that the library reads. Masked samples become NaN, which is missing."""
    if is_from("numpy.ma", "MaskedArray", value) and np.ma.is_masked(value):
        value = value.astype(np.result_type(value, np.float32)).filled(np.nan)
    if hasattr(value, "toarray"):
        raise TypeError(f"{name} is sparse; pass {name}.toarray()")
    if is_from("warpkin", "Dataset", value):
        raise TypeError(f"{name} is a Dataset; pass its X, or unpack it as X, y")
    array = np.asarray(value)
    if array.dtype in TYPE_OF:
        return array
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} holds {array.dtype.name}; expected real numbers")
    native = array.dtype.newbyteorder("=")
    if native in TYPE_OF:
        return array.astype(native)
    return array.astype(np.float32 if array.itemsize < 4 else np.float64)


def device_view(name: str, value: Any) -> View:
    if is_from("cupy", "ndarray", value) and value.dtype.char in "e?":
        value = value.astype(np.float32)
    interface = value.__cuda_array_interface__
    dtype = np.dtype(interface["typestr"])
    if dtype not in TYPE_OF or interface.get("mask") is not None:
        raise ValueError(f"{name} holds {dtype.name} on a GPU; expected real numbers, unmasked")
    # The library has its own streams, so whatever still writes the array must finish first.
    if is_from("torch", "Tensor", value):
        sys.modules["torch"].cuda.synchronize(value.device)
    elif is_from("cupy", "ndarray", value):
        value.device.synchronize()
    elif interface.get("stream") is not None:
        raise TypeError(f"cannot wait for the CUDA stream of {name}; pass cupy.asarray({name})")
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if strides is None:
        strides = [dtype.itemsize * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    return View(value, interface["data"][0], TYPE_OF[dtype], CUDA, shape, tuple(strides))


def address_of(array: NDArray[Any]) -> int:
    """`array.ctypes` serves any array, but would add a tenth to the time of a small distance."""
    if array.flags.carray and array.size:
        return addressof(c_char.from_buffer(array.data))
    return array.ctypes.data


def view_of(name: str, value: Any) -> View:
    if type(value) is not np.ndarray or value.dtype not in TYPE_OF:
        if is_from("torch", "Tensor", value):
            is_short_float = value.is_floating_point() and value.element_size() < 4
            is_bool = value.dtype == sys.modules["torch"].bool
            value = value.detach().float() if is_short_float or is_bool else value.detach()
        if is_on_device(value):
            return device_view(name, value)
        value = numbers_of(name, value)
    return View(value, address_of(value), TYPE_OF[value.dtype], HOST, value.shape, value.strides)


def set_view(name: str, value: Any) -> View:
    view = view_of(name, value)
    if not 1 <= len(view.shape) <= 3:
        raise ValueError(
            f"{name} has shape {view.shape}; expected (series, channel, time), (series, time), "
            "(time,), or a list of series"
        )
    if not any(view.strides) and all(view.shape):
        # To the library, strides that are all zero mean C order, and not one number repeated.
        repeated: Any = view.owner
        view = view_of(name, repeated * 1)
    return view


def series_view(name: str, value: Any) -> View:
    """One series, as a set of one."""
    owner, address, kind, memory, shape, strides = view_of(name, value)
    if not 1 <= len(shape) <= 2:
        raise ValueError(f"{name} has shape {shape}; expected (time,) or (channel, time)")
    # The first axis is never stepped along. Its stride only keeps them from all being zero.
    return View(owner, address, kind, memory, (1, *shape), (1, *strides))


def is_list_of_series(value: Any) -> bool:
    """Unlike a list of numbers. pandas and NumPy keep such a list as one axis of objects."""
    is_of_objects = getattr(value, "ndim", 0) == 1 and getattr(value, "dtype", None) == "O"
    if not (isinstance(value, (list, tuple)) or is_of_objects):
        return False
    first: object = next(iter(value), [])
    return isinstance(first, (list, tuple)) or getattr(first, "ndim", 0) > 0


def set_views(name: str, value: Any) -> list[View]:
    if is_list_of_series(value):
        return [series_view(f"{name}[{index}]", one) for index, one in enumerate(value)]
    return [set_view(name, value)]


def snapshot(name: str, value: Any, copy: bool | None) -> Any:
    """The set, in a list of our own if it is a list, and with its own samples if `copy` says so.

    None copies a set of up to CHEAP_COPY bytes.
    """
    views = set_views(name, value)
    if copy is None:
        sizes = {code: dtype.itemsize for dtype, code in TYPE_OF.items()}
        is_small = sum(prod(view.shape) * sizes[view.type] for view in views) <= CHEAP_COPY
        copy = is_small and all(copier_of(view.owner) for view in views)
    arrays = [view.owner for view in views]
    if copy:
        if not all(map(copier_of, arrays)):
            raise TypeError(f"cannot copy {name}; pass cupy.asarray({name}), or copy=False")
        arrays = [copier_of(array)() for array in arrays]
    return arrays if is_list_of_series(value) else arrays[0]


def copier_of(array: object) -> Any:
    return getattr(array, "clone", None) or getattr(array, "copy", None)
