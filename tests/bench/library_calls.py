"""What a call of the library costs, and how soon it stops. The argument is cpu or cuda."""

import ctypes
import sys
import time

import numpy as np

from harness import walks
from library import STOPPED, Library, RefusedError, describe


def median_seconds(call, count):
    def timed():
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    return np.median([timed() for _ in range(count)])


def time_distance():
    library, (a, b), found = Library(backend="auto"), walks(0, 2, 100), ctypes.c_double()
    arguments = [None, None, *map(ctypes.byref, (describe(a), describe(b), found))]
    seconds = median_seconds(lambda: library.c.warpkin_distance(*arguments), 5000)
    print(f"distance of two series of 100: {seconds * 1e6:.1f} us")


def time_kept(library, function, kept, query, count=200):
    result, call = ctypes.c_void_p(), getattr(library.c, f"warpkin_{function}")
    arguments = [None, library.options(""), kept, library.data(query), ctypes.byref(result)]

    def once():
        library.check(call(*arguments))
        library.c.warpkin_result_free(result)

    first, later = median_seconds(once, 1), median_seconds(once, count)
    shape = " x ".join(map(str, kept.borrowed.shape))
    print(f"{function}, one query, kept {shape}: {later * 1e3:.3f} ms; at first {first * 1e3:.1f}")


def time_stopping(library, function, words, *shapes):
    """The longest time between two questions to should_stop, in a call's first three seconds."""
    inputs, asked = [walks(i, *shape).astype("f4") for i, shape in enumerate(shapes)], []
    library.should_stop = lambda: asked.append(time.perf_counter()) or asked[-1] > asked[0] + 3
    asked.append(time.perf_counter())
    try:
        library(function, words, *inputs)
    except RefusedError as error:
        if error.status != STOPPED:
            raise
    print(f"{function} {words} {shapes}: {np.diff([*asked, time.perf_counter()]).max():.2f} s")


def main(backend):
    library = Library(backend=backend)
    time_distance()
    for count in (100, 100_000):
        train = library.data(walks(0, count, 128).astype("f4"), np.arange(count) % 3, keep=True)
        for function in ("knn", "classify"):
            time_kept(library, function, train, walks(1, 1, 128))
    subject = library.data(walks(0, 1, 1_000_000), keep=True)
    time_kept(library, "search", subject, walks(1, 1, 128), 20)
    time_stopping(library, "knn", "", (5000, 2000), (1000, 2000))
    time_stopping(library, "knn", "--no-prune", (30_000, 200))
    time_stopping(library, "matrix", "", (3000, 2000))
    time_stopping(library, "search", "", (1, 20_000_000), (100, 2000))
    time_stopping(library, "profile", "--length 500", (1, 100_000))
    time_stopping(library, "join", "--eps 9 --count", (2_000_000, 2))
    time_stopping(library, "cluster", "-k 20", (5000, 500))


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "cpu")
