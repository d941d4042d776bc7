"""Loads libwarpkin, and declares what warpkin.h does. ctypes releases the GIL around each call."""

import ctypes
import os
import weakref
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p
from errno import ENOENT
from pathlib import Path

OK, BAD_USAGE, BAD_INPUT, STOPPED = 0, 2, 3, 75
HOST, CUDA = 0, 1
# enum warpkin_type, by NumPy's name for the type.
TYPES = {
    **{"f4": 1, "f8": 2},
    **{"i1": 3, "i2": 4, "i4": 5, "i8": 6},
    **{"u1": 7, "u2": 8, "u4": 9, "u8": 10},
}
TEXT = 11
# A message gives an input's role and then its name, and an array is named after its role.
ROLES = {"the subject subject ": "the subject ", "the query queries ": "the set of queries "}


class Array(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("values", c_void_p),
        ("type", c_int32),
        ("memory", c_int32),
        ("axes", c_int64),
        ("shape", c_int64 * 3),
        ("strides", c_int64 * 3),
    )


Warn = ctypes.CFUNCTYPE(None, ctypes.py_object, c_char_p)
Progress = ctypes.CFUNCTYPE(None, ctypes.py_object, c_double)
ShouldStop = ctypes.CFUNCTYPE(c_int, ctypes.py_object)


class Callbacks(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("state", ctypes.py_object),
        ("warn", Warn),
        ("progress", Progress),
        ("should_stop", ShouldStop),
    )


def load() -> ctypes.CDLL:
    package = Path(__file__).resolve().parent
    path = package / "libwarpkin.so"
    if package.match("src/python/warpkin"):
        path = package.parents[2] / "build" / path.name
    try:
        return ctypes.CDLL(os.environ.get("WARPKIN_LIBRARY") or str(path))
    except OSError as error:
        raise ImportError(
            f"cannot load libwarpkin: {error}; in a checkout run 'make', and otherwise load the "
            "modules that it was built with, or install it again on this machine"
        ) from None


library = load()


def declare(names: str, returned: type | None, *arguments: type) -> None:
    for name in names.split():
        function = getattr(library, f"warpkin_{name}")
        function.restype, function.argtypes = returned, arguments


# The others take only pointers and return a status, as ctypes assumes.
declare("message version", c_char_p)
declare("context_create_ranks", c_int, c_void_p, c_int64, c_void_p)
declare("context_free data_keep data_free result_free", None, c_void_p)
declare("data_from_arrays", c_int, c_char_p, c_void_p, c_int64, c_void_p)
declare("data_from_files", c_int, c_void_p, c_int64, c_void_p)
declare("result_array_name result_text_name", c_char_p, c_void_p, c_int64)
declare("result_array", POINTER(Array), c_void_p, c_char_p)
declare("result_text", c_char_p, c_void_p, c_char_p)

VERSION: str = library.warpkin_version().decode()


def has(feature: str) -> bool:
    """Whether the library was built with "cuda", "mpi" or "hdf5"."""
    return bool(library.warpkin_has(encode(feature)))


def encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a null character, which would end it early")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def text_list(texts: list[bytes]) -> "ctypes.Array[c_char_p]":
    """With NULL after the last."""
    return (c_char_p * (len(texts) + 1))(*texts)


def check(status: int) -> None:
    if status == STOPPED:
        raise KeyboardInterrupt("stopped on another rank")
    if status != OK:
        message = library.warpkin_message().decode(errors="replace")
        if status == BAD_INPUT and os.strerror(ENOENT) in message:
            raise FileNotFoundError(message)
        for role, reworded in ROLES.items():
            message = message.replace(role, reworded)
        raise (ValueError if status in (BAD_USAGE, BAD_INPUT) else RuntimeError)(message)


class Handle:
    """Owns the data or result that the library stores in `pointer`, and frees it with `free`."""

    def __init__(self, free: "ctypes._NamedFuncPointer") -> None:
        self.pointer = c_void_p()
        # At exit, a daemon thread may still be using it.
        weakref.finalize(self, free, self.pointer).atexit = False
