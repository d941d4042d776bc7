"""libwarpkin through ctypes, with nothing between the tests and warpkin.h."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p

import numpy as np

from harness import BUILD

LIBRARY = BUILD / "libwarpkin.so"
EMULATED_LIBRARY = BUILD / "tests" / "libwarpkin-emulated.so"
TYPES = ["", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
TEXT, CUDA, STOPPED = 11, 1, 75
WITH_ONE_INPUT = ("profile", "fit", "read")


class Array(ctypes.Structure):
    _fields_ = (
        *[("size", c_size_t), ("values", c_void_p), ("type", c_int32), ("memory", c_int32)],
        *[("axes", c_int64), ("shape", c_int64 * 3), ("strides", c_int64 * 3)],
    )


Warn = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
Progress = ctypes.CFUNCTYPE(None, c_void_p, c_double)
ShouldStop = ctypes.CFUNCTYPE(c_int, c_void_p)


class Callbacks(ctypes.Structure):
    _fields_ = (
        *[("size", c_size_t), ("state", c_void_p), ("warn", Warn), ("progress", Progress)],
        ("should_stop", ShouldStop),
    )


class RefusedError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status, self.message = status, message


def describe(array, on_device=None):
    """`on_device` is the address on a GPU of the array's first element."""
    return Array(
        ctypes.sizeof(Array),
        on_device or array.ctypes.data,
        TYPES.index(array.dtype.str[1:]),
        CUDA if on_device else 0,
        array.ndim,
        array.shape[:3],
        array.strides[:3],
    )


def texts(words):
    return (c_char_p * (len(words) + 1))(*(str(word).encode() for word in words))


def as_options(words):
    """From a command line's: '-k 3 --znorm' gives k=3 and znorm."""
    return [part.strip("- ").replace(" ", "=") for part in f" {words}".split(" -")[1:]]


def to_numpy(array):
    shape = array.shape[: array.axes]
    if array.type == TEXT:
        return np.array(
            [t.decode() for t in ctypes.cast(array.values, POINTER(c_char_p))[: shape[0]]]
        )
    kind = np.dtype(TYPES[array.type])
    stored = ctypes.string_at(array.values, int(np.prod(shape)) * kind.itemsize)
    return np.ndarray(shape, kind, stored, strides=array.strides[: array.axes])


class Data:
    def __init__(self, library, borrowed):
        self.free, self.borrowed = library.c.warpkin_data_free, borrowed
        self._as_parameter_ = self.pointer = c_void_p()

    def __del__(self):
        self.free(self.pointer)


class Result(dict):
    """The arrays, with `texts` and `summary`."""


class Library:
    def __init__(self, path=LIBRARY, backend="cpu"):
        self.c, self.backend = ctypes.CDLL(str(path)), backend
        self.context, self.warnings, self.shares = c_void_p(), [], []
        self.should_stop = lambda: False
        for name in ("message", "result_array_name", "result_text_name", "result_text"):
            getattr(self.c, f"warpkin_{name}").restype = c_char_p
        self.c.warpkin_result_array.restype = POINTER(Array)
        self.callbacks = Callbacks(
            ctypes.sizeof(Callbacks),
            None,
            Warn(lambda _, message: self.warnings.append(message.decode())),
            Progress(lambda _, done: self.shares.append(done)),
            ShouldStop(lambda _: self.should_stop()),
        )
        self.check(self.c.warpkin_context_create(byref(self.callbacks), byref(self.context)))

    def check(self, status):
        if status:
            raise RefusedError(status, self.c.warpkin_message().decode())

    def join_ranks(self, handle):
        self.c.warpkin_context_free(self.context)
        create = self.c.warpkin_context_create_ranks
        self.check(create(byref(self.callbacks), c_int64(handle), byref(self.context)))

    def data(self, series, labels=None, name="data", keep=False, on_device=None):
        """From an array, a list of (channels, length) arrays, or a file's name."""
        made = Data(self, series)
        out = byref(made.pointer)
        if isinstance(series, str):
            self.check(self.c.warpkin_data_from_files(texts([series]), c_int64(1), out))
        else:
            each = [one[None] for one in series] if isinstance(series, list) else [series]
            arrays = (Array * len(each))(*(describe(one, on_device) for one in each))
            self.check(
                self.c.warpkin_data_from_arrays(name.encode(), arrays, c_int64(len(each)), out)
            )
        if labels is not None:
            self.check(self.c.warpkin_data_set_labels(made, byref(describe(labels))))
        if keep:
            self.c.warpkin_data_keep(made)
        return made

    def from_shards(self, shard):
        made = Data(self, shard.borrowed)
        self.check(self.c.warpkin_data_from_shards(self.context, shard, byref(made.pointer)))
        return made

    def options(self, words, function=""):
        backend = [] if function == "read" else [f"backend={self.backend}"]
        return texts([*backend, *as_options(words)])

    def __call__(self, function, words, first, second=None):
        inputs = [first] if function in WITH_ONE_INPUT else [first, second]
        inputs = [x if x is None or isinstance(x, Data) else self.data(x) for x in inputs]
        result, call = c_void_p(), getattr(self.c, f"warpkin_{function}")
        self.check(call(self.context, self.options(words, function), *inputs, byref(result)))
        return self.take(result)

    def distance(self, words, a, b):
        found, arrays = c_double(), [byref(describe(one)) for one in (a, b)]
        self.check(
            self.c.warpkin_distance(self.context, self.options(words), *arrays, byref(found))
        )
        return found.value

    def load(self, path):
        result = c_void_p()
        self.check(self.c.warpkin_load_result(str(path).encode(), byref(result)))
        return self.take(result)

    def take(self, result):
        def names(kind):
            name_at = getattr(self.c, f"warpkin_result_{kind}_name")
            return filter(None, (name_at(result, c_int64(index)) for index in range(100)))

        array, text = self.c.warpkin_result_array, self.c.warpkin_result_text
        taken = Result({name.decode(): to_numpy(array(result, name)[0]) for name in names("array")})
        taken.texts = {name.decode(): text(result, name).decode() for name in names("text")}
        taken.summary = dict(line.split(": ", 1) for line in taken.texts["summary"].splitlines())
        self.c.warpkin_result_free(result)
        return taken
