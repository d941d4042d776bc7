"""How quickly `convert` takes in text, with the file in the page cache.

PYTHONPATH=tests python3 tests/bench/reading.py
"""

import os
import statistics
import tempfile
from pathlib import Path

import numpy as np

from harness import Warpkin, walks

MEGABYTES = 200


def samples():
    rows = walks(0, 500, 784)
    pixels = np.where(rows > 10, rows * 9 % 256, 0).astype(int)  # mostly zeros, as in MNIST

    def lines(values, spec, separator, before="", after=""):
        return "".join(
            before + separator.join(format(value, spec) for value in row) + after + "\n"
            for row in values.tolist()
        )

    return {
        "UCR .tsv, 8 digits": ("", lines(rows, ".8g", "\t", "1\t")),
        "UCR .txt, exponents": ("", lines(rows, "16.7e", "", "1")),
        "CSV, 17 digits": ("", lines(rows, ".17g", ",", "1,")),
        "CSV, pixels": ("", lines(pixels, "d", ",", "1,")),
        ".ts, 8 digits": ("@classLabel true 1\n@data\n", lines(rows, ".8g", ",", after=":1")),
        ".arff, 8 digits": (
            "@attribute a real\n" * 784 + "@attribute c {1}\n@data\n",
            lines(rows, ".8g", ",", after=",1"),
        ),
    }


def rates(threads):
    """MB/s of reading and parsing alone, and with writing the HDF5 file to disk."""
    command = f"convert text --precision f32 --threads {threads} -o out.h5"
    runs = [Warpkin("cpu")(command).summary for _ in range(3)]
    seconds = [
        statistics.median(float(run[name]) for run in runs) for name in ("time_read", "time_total")
    ]
    return "{:.0f} ({:.0f})".format(*(Path("text").stat().st_size / time / 1e6 for time in seconds))


if __name__ == "__main__":
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(f"text: MB/s read (and written) on 1 thread, on {cores}")
        for name, (header, body) in samples().items():
            Path("text").write_text(header + body * (MEGABYTES * 10**6 // len(body)))
            print(f"{name}: {rates(1)}, {rates(cores)}", flush=True)
